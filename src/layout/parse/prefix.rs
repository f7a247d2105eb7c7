//! What stands before a layout: swizzles, a pointer and an origin, each followed by `o` or given as an argument.

use super::scanner::Scanner;
use super::tensor::Pointer;
use super::tuple::Bracket;
use crate::layout::error::{attempt, ensure, narrow, refusal};
use crate::layout::{LayoutError, LayoutValue, Swizzle};

#[derive(Clone, Copy)]
pub struct Prefix {
    swizzle: Swizzle,
    origin: i64,
}

impl Prefix {
    pub const NONE: Self = Self { swizzle: Swizzle::IDENTITY, origin: 0 };

    pub const fn apply(&self, layout: &LayoutValue) -> Result<LayoutValue, LayoutError> {
        if self.swizzle.is_identity() && self.origin == 0 {
            return Ok(*layout);
        }
        attempt!(self.check_before(&layout.swizzle));
        attempt!(layout.with(Ok(*attempt!(layout.as_closed())), layout.origin as i128 + self.origin as i128))
            .swizzled(&self.swizzle)
    }

    const fn check_before(&self, swizzle: &Swizzle) -> Result<(), LayoutError> {
        ensure!(self.origin == 0 || swizzle.is_identity(), "the origin {} must come after every swizzle", self.origin);
        Ok(())
    }

    /// A swizzle that stands before a pointer acts on its address, which counts bytes.
    pub const fn point_to(&mut self, pointer: &Pointer) -> Result<(), LayoutError> {
        let Pointer { bits, address, swizzle } = *pointer;
        self.swizzle = self.swizzle.after(&swizzle);
        ensure!(bits > 0, "an element cannot have {} bits", bits);
        ensure!(self.origin == 0, "the origin {} must come after the pointer", self.origin);
        let block = 1i128 << (u32::BITS - self.swizzle.involved().leading_zeros());
        ensure!(address % block == 0, "the address is not a multiple of {}, the bytes that its swizzle spans", block);
        self.swizzle = attempt!(self.swizzle.recast(8, bits));
        Ok(())
    }
}

impl Scanner<'_> {
    pub(super) const fn prefix(&mut self) -> Result<Prefix, LayoutError> {
        let mut prefix = Prefix::NONE;
        loop {
            let (start, mut ahead) = (self.start(), *self);
            if let Some(swizzle) = attempt!(self.swizzle_of_elements()) {
                attempt!(self.since(start, prefix.check_before(&swizzle)));
                prefix.swizzle = prefix.swizzle.after(&swizzle);
                // CuTe prints a swizzled pointer as `Sw<3,4,3>_smem_ptr[16b](0x7f00)`.
                if self.take("_") {
                    continue;
                }
            } else if let Some(pointer) = attempt!(self.pointer()) {
                attempt!(self.since(start, prefix.point_to(&pointer)));
            } else if let Ok(origin) = ahead.number()
                && { ahead }.take_composition()
            {
                *self = ahead;
                prefix.origin = attempt!(self.since(start, narrow(prefix.origin as i128 + origin as i128)));
            } else {
                return Ok(prefix);
            }
            if !self.take_composition() {
                return Err(self.unexpected("expected `o` and a layout, as in `Sw<3,3,3> o (8,64):(64,1)`"));
            }
        }
    }

    /// The arguments of `ComposedLayout` or `make_composed_layout`, which stand for `inner o offset o outer`. With no
    /// offset, they are the arguments of `composition`.
    pub(super) const fn composed_layout(&mut self, start: usize, bracket: Bracket) -> Result<LayoutValue, LayoutError> {
        let (mut prefix, mut pointer, mut layouts, mut given) = (Prefix::NONE, None, [None; 2], 0);
        loop {
            match attempt!(self.argument(&["inner", "offset", "outer"], &mut given)) {
                0 if self.is_lone_swizzle() => prefix.swizzle = attempt!(self.swizzle_of_elements()).unwrap(),
                0 => layouts[0] = Some(attempt!(self.expression())),
                1 if self.is_offset() => match attempt!(self.pointer()) {
                    None => prefix.origin = attempt!(self.number()),
                    found => pointer = found,
                },
                _ if layouts[1].is_some() => return Err(self.unexpected("there is an argument too many")),
                _ => layouts[1] = Some(attempt!(self.expression())),
            }
            if attempt!(self.list_ends(bracket)) {
                break;
            }
        }
        if let Some(pointer) = &pointer {
            attempt!(self.since(start, prefix.point_to(pointer)));
        }
        let composed = match &layouts {
            [None, Some(second)] if given & 1 == 1 => prefix.apply(second),
            [Some(first), Some(second)] => first.compose(&attempt!(self.since(start, prefix.apply(second)))),
            _ => Err(refusal!("a composed layout has a swizzle or a layout, an offset, and a layout")),
        };
        self.since(start, composed)
    }

    /// Whether an offset is next. A number is a layout too, but only as the last argument, and not by keyword.
    const fn is_offset(&self) -> bool {
        let mut ahead = *self;
        !matches!({ *self }.pointer(), Ok(None)) || (ahead.number().is_ok() && (ahead.take(",") || self.follows(b'=')))
    }
}
