//! Pointers, and the tensors that are printed around a layout.

use super::number::COORDINATES;
use super::prefix::Prefix;
use super::scanner::{Scanner, strip_prefix};
use super::tuple::Bracket;
use crate::layout::error::{attempt, ensure, refusal};
use crate::layout::{LayoutError, LayoutValue, Swizzle};

#[derive(Clone, Copy)]
pub struct Pointer {
    /// The bits in an element.
    pub bits: i64,
    /// The address, or 0 where the text gives none.
    pub address: i128,
    /// The swizzle of the address, which counts bytes.
    pub swizzle: Swizzle,
}

const EXPECTED_POINTER: &str = "expected a pointer, such as `smem_ptr[16b](unset)`";

impl Scanner<'_> {
    /// Takes a pointer, if one is next.
    pub(super) const fn pointer(&mut self) -> Result<Option<Pointer>, LayoutError> {
        let (before, mut pointer) = (*self, Pointer { bits: 1, address: 0, swizzle: Swizzle::IDENTITY });
        match self.name() {
            b"smem_ptr_flag" => {}
            b"smem_ptr_flag_bits" => {
                attempt!(self.expect("<", EXPECTED_POINTER));
                pointer.bits = attempt!(self.parameter());
                attempt!(self.close(Bracket::Angle));
            }
            // C++ prints `smem_ptr[16b](0x7f00)`.
            [.., b'p', b't', b'r'] if self.take("[") => {
                pointer.bits = attempt!(self.number());
                if !(self.take("b") && self.take("]")) {
                    return Err(self.unexpected(EXPECTED_POINTER));
                }
                if self.take("(") {
                    pointer.address = attempt!(self.address());
                    attempt!(self.expect(")", EXPECTED_POINTER));
                }
            }
            // The Python DSL prints `ptr<f16, smem>` as it compiles, and `raw_ptr(0x7f00: f16, smem)` as it runs.
            [.., b'p', b't', b'r'] => {
                let Some(bracket) = self.open_bracket() else { return Err(self.unexpected(EXPECTED_POINTER)) };
                if let Bracket::Round = bracket {
                    pointer.address = attempt!(self.address());
                    attempt!(self.expect(":", EXPECTED_POINTER));
                }
                attempt!(self.attributes(&mut pointer));
                attempt!(self.close(bracket));
            }
            _ => {
                *self = before;
                return Ok(None);
            }
        }
        self.skip_value();
        self.is_tensor = true;
        Ok(Some(pointer))
    }

    /// Reads an address. People who quote a printed tensor often put dots or a name in its place.
    const fn address(&mut self) -> Result<i128, LayoutError> {
        let mut ahead = *self;
        ahead.take("0x");
        if let Ok(address) = ahead.digits(16)
            && matches!(ahead.rest(), [b')' | b':' | b'@', ..])
        {
            *self = ahead;
            return Ok(address);
        }
        let is_unset = self.take("(nil)") || self.take("...") || self.take("…") || !self.word().is_empty();
        if is_unset { Ok(0) } else { Err(self.unexpected("expected an address, or `unset`")) }
    }

    /// Reads `f16, smem, align<1024>, S<3,4,3>`, of which only the type is always there.
    const fn attributes(&mut self, pointer: &mut Pointer) -> Result<(), LayoutError> {
        self.skip_spaces();
        self.skip_while(b"bfistu");
        let Ok(bits @ 1..=128) = self.digits(10) else { return Err(self.unexpected("expected a type, such as `f16`")) };
        pointer.bits = bits as i64;
        self.word();
        loop {
            let mut ahead = *self;
            if !ahead.take(",") {
                return Ok(());
            }
            if ahead.is_lone_swizzle() {
                pointer.swizzle = attempt!(ahead.swizzle()).unwrap().after(&pointer.swizzle);
            } else if ahead.word().is_empty() || ahead.parameters().is_err() || ahead.take_composition() {
                return Ok(());
            }
            *self = ahead;
        }
    }

    /// The layout of `tensor<pointer o layout>`, `tensor(pointer o layout, data=...)`, `Tensor<0x7f00@gmem o layout>`
    /// or C++'s `Tensor<Engine, Layout>`.
    pub(super) const fn tensor(&mut self, start: usize, bracket: Bracket) -> Result<LayoutValue, LayoutError> {
        let mut ahead = *self;
        if let [b'(', ..] = self.rest() {
            return self.since(start, Err(COORDINATES));
        } else if ahead.address().is_ok() && ahead.take("@") && !ahead.word().is_empty() && ahead.take_composition() {
            *self = ahead;
        } else if let [.., b'E', b'n', b'g', b'i', b'n', b'e'] = { *self }.name() {
            let skipped = self.skip_engine();
            attempt!(self.since(start, skipped));
        }
        let layout = attempt!(self.expression());
        if self.take(",") && matches!(self.keyword(), b"data") {
            self.skip_all();
        } else {
            attempt!(self.close(bracket));
        }
        Ok(layout)
    }

    const fn skip_engine(&mut self) -> Result<(), LayoutError> {
        let mut depth = 0i64;
        while depth > 0 || !self.take(",") {
            let name = self.name();
            ensure!(
                strip_prefix(name, "swizzle").is_none() && strip_prefix(name, "Swizzle").is_none(),
                "this engine swizzles bytes: write it as in `Sw<3,4,3> o smem_ptr[16b] o Layout<...>`"
            );
            match () {
                () if !name.is_empty() || self.digits(10).is_ok() => {}
                () if self.open_bracket().is_some() => depth += 1,
                () if self.take(">") || self.take(")") => depth -= 1,
                () if self.take(",") || self.take("*") || self.take("&") || self.take("_") => {}
                () => return Err(refusal!("expected the tensor's engine, a comma and its layout")),
            }
        }
        Ok(())
    }

    /// Reads MLIR's `memref<f16, smem, S<3,4,3>, "layout">`.
    pub(super) const fn memref(&mut self, start: usize, bracket: Bracket) -> Result<LayoutValue, LayoutError> {
        let (mut prefix, mut pointer) = (Prefix::NONE, Pointer { bits: 1, address: 0, swizzle: Swizzle::IDENTITY });
        attempt!(self.attributes(&mut pointer));
        attempt!(self.since(start, prefix.point_to(&pointer)));
        attempt!(self.expect(",", "expected `,` and a layout"));
        let layout = attempt!(self.expression());
        attempt!(self.close(bracket));
        self.since(start, prefix.apply(&layout))
    }
}
