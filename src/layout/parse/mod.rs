//! Layouts from text, at compile time or at run time. It reads and evaluates in one pass, so it needs no heap.

mod call;
mod constructor;
mod named;
mod number;
mod prefix;
mod scanner;
mod surroundings;
mod swizzle;
mod tensor;
mod tuple;

use core::num::NonZeroU32;

use scanner::Scanner;
use tuple::Bracket;

use super::error::attempt;
use super::{LayoutError, LayoutValue};

/// The ambiguities in a text, for warnings: the start and the end of the last one of each kind.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Doubts {
    /// A swizzle of the Python DSL's, which may have been meant to count bytes.
    pub swizzle_unit: Option<(usize, usize)>,
    /// A `make_layout` of bare tuples, which may have been meant as a shape and its strides.
    pub nested_tuples: Option<(usize, usize)>,
}

impl LayoutValue {
    /// Parses and evaluates a layout expression. CuTe's code, and what it prints, can be pasted in as they are.
    ///
    /// | text | is |
    /// |---|---|
    /// | `(8,(4,2)):(1,(16,-8))`, `(_8,_64):(_64,_1)` | a shape and its strides |
    /// | `(8,64)`, `8` | a shape with no gaps, first mode fastest |
    /// | `Sw<3,3,3> o A`, `Linear<1,2,5> o A` | `A` under a [`Swizzle`](super::Swizzle) |
    /// | `Sw<3,3,3> o 64 o A` | the same, with an origin inside the swizzle |
    /// | `Sw<3,4,3> o smem_ptr[16b](unset) o A` | a swizzle of bytes, on elements of 16 bits |
    /// | `A o B`, `compose(A, B)` | their composition |
    /// | `coalesce(A)`, `complement(A, 24)`, `recast(A, 16, 32)`, ... | the method of that name |
    /// | `zipped_divide(A, <4,8:2,_>)`, `compose(A, (4,8))` | a [`Tiler`](super::Tiler) by mode |
    /// | `slice(A, (1,(_,2)))`, `select(A, 1, 0)`, `nest(A, B)` | modes fixed, picked or put together |
    /// | `VoltaTensorOpMultiplicandCrosswise<16,32>` | an open layout, by CUTLASS's name |
    /// | `over(A, (32,128))`, `over(A, (32,128), 136)` | an open layout at an extent, packed or with a stride |
    /// | `Layout<Shape<_8,_4>,Stride<_4,_1>>`, `ComposedLayout<Swizzle<3,3,3>,_0,A>` | CuTe's types |
    /// | `make_layout(make_shape(8, 4), LayoutRight{})`, `cute.make_layout((8,4), stride=(4,1))` | its calls |
    /// | `ptr[16b](0x7f00) o A:`, `tensor<ptr<f16, smem> o A>` | the layout of a printed tensor |
    ///
    /// Quotes, comments, a label such as `using Tile =` and a last `;` are skipped. A `?`, or any other number that is
    /// known only at run time, is refused.
    ///
    /// # Errors
    ///
    /// If `text` is not such an expression, if it nests more than 16 deep, or if one of its operations returns an
    /// error. The error gives its [`place`](LayoutError::place) in `text`.
    pub const fn parse(text: &str) -> Result<Self, LayoutError> {
        Ok(attempt!(Self::parse_with_doubts(text, None)).0)
    }

    /// Parses, and finds the ambiguities that the command warns of. With `element_bits`, the Python DSL's swizzles
    /// count bytes.
    #[doc(hidden)]
    pub const fn parse_with_doubts(
        text: &str,
        element_bits: Option<NonZeroU32>,
    ) -> Result<(Self, Doubts), LayoutError> {
        let mut scanner = Scanner::new(text, element_bits);
        scanner.skip_label();
        let layout = attempt!(scanner.expression());
        scanner.skip_ending();
        match scanner.rest() {
            [] => Ok((layout, scanner.doubts)),
            _ => Err(scanner.unexpected("expected `o` or the end")),
        }
    }

    /// [`parse`](Self::parse) for a `const`: a refusal becomes a compile error that gives the rule and the place.
    ///
    /// # Panics
    ///
    /// If [`parse`](Self::parse) returns an error.
    #[track_caller]
    pub const fn of(text: &str) -> Self {
        let error = match Self::parse(text) {
            Ok(layout) => return layout,
            Err(error) => error,
        };
        let (place, mut message) = (error.place().unwrap(), error.message());
        // One character would be hard to find, so quote on from it.
        let end = if place.end - place.start > 1 { place.end } else { text.len() };
        if place.start == end {
            message.push(b", at the end");
        } else {
            message.push(b", at `");
            message.push(text.as_bytes().split_at(end).0.split_at(place.start).1);
            message.push(b"`");
        }
        panic!("{}", message.as_str())
    }
}

impl core::str::FromStr for LayoutValue {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        Self::parse(text)
    }
}

impl Scanner<'_> {
    const fn expression(&mut self) -> Result<LayoutValue, LayoutError> {
        attempt!(self.enter());
        let start = self.start();
        let prefix = attempt!(self.prefix());
        let outer_start = self.start();
        let mut layout = attempt!(self.term());
        if self.take_composition() {
            let composed = self.composed(&layout);
            layout = attempt!(self.since(outer_start, composed));
        }
        self.leave();
        self.since(start, prefix.apply(&layout))
    }

    const fn take_composition(&mut self) -> bool {
        self.take("o") || self.take("∘")
    }

    const fn term(&mut self) -> Result<LayoutValue, LayoutError> {
        if self.is_number() || { *self }.open_tuple().is_some() {
            return self.literal();
        }
        let (start, name) = (self.start(), self.name());
        if name.is_empty() {
            return Err(self.unexpected("expected a layout, such as `(4,8):(1,4)`"));
        }
        let before = *self;
        let layout = attempt!(match (name, self.open_bracket()) {
            (b"Layout", Some(bracket)) => self.shape_and_stride(start, bracket, false),
            (b"make_ordered_layout", Some(bracket)) => self.shape_and_stride(start, bracket, true),
            (b"make_layout", Some(Bracket::Round)) => self.make_layout(start),
            (b"nest", Some(Bracket::Round)) => self.nested(start),
            (b"tile_to_shape", Some(Bracket::Round)) => self.tile_to_shape(start),
            (b"ComposedLayout" | b"make_composed_layout", Some(bracket)) => self.composed_layout(start, bracket),
            (b"decltype", Some(bracket)) | (b"layout" | b"composed_layout", Some(bracket @ Bracket::Angle)) => {
                self.enclosed(bracket)
            }
            (b"tensor" | b"Tensor", Some(bracket)) => self.tensor(start, bracket),
            (b"memref", Some(bracket)) => self.memref(start, bracket),
            (b"ArithTuple" | b"coord_tensor", _) => self.since(start, Err(number::COORDINATES)),
            (_, bracket) => {
                *self = before;
                if let Some(Bracket::Round) = bracket { self.call(start, name) } else { self.named(start, name) }
            }
        });
        self.skip_value();
        Ok(layout)
    }

    const fn enclosed(&mut self, bracket: Bracket) -> Result<LayoutValue, LayoutError> {
        let layout = attempt!(self.expression());
        attempt!(self.close(bracket));
        Ok(layout)
    }
}
