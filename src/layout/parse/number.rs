//! Numbers, as CuTe prints them and as C++ and Python spell them.

use super::scanner::Scanner;
use super::tuple::Bracket;
use crate::layout::LayoutError;
use crate::layout::error::{attempt, narrow, refusal};
use crate::layout::value::{Tree, elements};

pub const COORDINATES: LayoutError =
    refusal!("this gives coordinates, as the tensor of a TMA copy does, and a layout here gives offsets");

impl Scanner<'_> {
    /// Reads `8`, `_8`, `Int<8>` and the like, or a product of them.
    pub(super) const fn number(&mut self) -> Result<i64, LayoutError> {
        let (start, mut product) = (self.start(), attempt!(self.constant()));
        while self.take("*") {
            let factor = attempt!(self.constant());
            product = attempt!(self.since(start, narrow(product as i128 * factor as i128)));
            self.mark_code();
        }
        if self.take("@") { self.since(start, Err(COORDINATES)) } else { Ok(product) }
    }

    /// Whether a number is next, or something that stands for one.
    pub(super) const fn is_number(&self) -> bool {
        let mut ahead = *self;
        match ahead.name() {
            b"" => matches!(ahead.rest(), [b'_' | b'-' | b'?' | b'0'..=b'9', ..] | [0xe2, 0x88, 0x92, ..]),
            name => is_wrapper(name) || is_integer_type(name),
        }
    }

    const fn constant(&mut self) -> Result<i64, LayoutError> {
        let (start, mut ahead) = (self.start(), *self);
        let number = if is_wrapper(ahead.name()) && matches!(ahead.rest(), [b'<' | b'(', ..]) {
            *self = ahead;
            attempt!(self.wrapped())
        } else {
            attempt!(self.integer(start))
        };
        self.skip_value();
        Ok(number)
    }

    /// Reads what follows a wrapper's name: `<8>`, `<int, 8>`, `<(int)8>` or `(8)`.
    const fn wrapped(&mut self) -> Result<i64, LayoutError> {
        attempt!(self.enter());
        let (close, mut ahead) = (self.open_bracket().unwrap(), *self);
        if ahead.take_integer_type() && ahead.take(",") {
            *self = ahead;
        }
        let number = attempt!(self.parameter());
        attempt!(self.close(close));
        self.mark_code();
        self.leave();
        Ok(number)
    }

    /// Reads an integer. CuTe writes `_` before a compile-time one, and its Python DSL `?` for a run-time one.
    const fn integer(&mut self, start: usize) -> Result<i64, LayoutError> {
        let result = match self.name() {
            b"" if self.take("?") => {
                if self.take("{") {
                    self.skip_while(b" =0123456789divu");
                    self.take("}");
                }
                Err(refusal!("`?` is an extent, a stride or an offset known only at run time: put a number for it"))
            }
            b"" => {
                self.take("_");
                let sign = if self.take("-") || self.take("−") { -1 } else { 1 };
                let magnitude = attempt!(self.digits(10));
                self.skip_while(b"uUlL");
                narrow(sign * magnitude)
            }
            b"ScaledBasis" | b"E" if matches!(self.rest(), [b'<', ..]) => Err(COORDINATES),
            name if is_integer_type(name) => {
                Err(refusal!("this type holds an extent or a stride known only at run time: put a number for it"))
            }
            _ => Err(refusal!("expected a number: a name from a program has no value here")),
        };
        self.since(start, result)
    }

    /// Takes all the words of a type such as `long unsigned int`.
    const fn take_integer_type(&mut self) -> bool {
        let (mut ahead, mut found) = (*self, false);
        while is_integer_type(ahead.name()) {
            (*self, found) = (ahead, true);
        }
        found
    }

    /// A template's number, which a profiler writes after its type, as in `(int)3`.
    pub(super) const fn parameter(&mut self) -> Result<i64, LayoutError> {
        let mut ahead = *self;
        if ahead.take("(") && ahead.take_integer_type() && ahead.take(")") {
            *self = ahead;
        }
        self.number()
    }

    /// The numbers of a template, as in `<3,3,3>`, as the sizes of a list. It is empty if there is no `<`.
    pub(super) const fn parameters(&mut self) -> Result<Tree, LayoutError> {
        if self.take("<") { self.numbers(Bracket::Angle) } else { Ok(Tree::EMPTY) }
    }

    pub(super) const fn numbers(&mut self, bracket: Bracket) -> Result<Tree, LayoutError> {
        let (start, mut list) = (self.start(), Tree::EMPTY);
        loop {
            let number = attempt!(self.parameter());
            attempt!(self.since(start, list.push(elements(number, 0))));
            if attempt!(self.list_ends(bracket)) {
                return Ok(list);
            }
        }
    }
}

const fn is_wrapper(name: &[u8]) -> bool {
    matches!(name, b"Int" | b"C" | b"constant" | b"integral_constant" | b"Int32" | b"Int64")
}

const fn is_integer_type(name: &[u8]) -> bool {
    matches!(name, b"int" | b"long" | b"short" | b"unsigned" | b"signed" | b"size_t")
        || matches!(name, b"int32_t" | b"int64_t" | b"uint32_t" | b"uint64_t")
}
