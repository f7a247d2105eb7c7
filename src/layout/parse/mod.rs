//! Layouts from text, at compile time or at run time. It reads and evaluates in one pass, so it needs no heap.

mod call;
mod named;
mod prefix;
mod scanner;

use scanner::{Entries, Scanner};

use super::error::{attempt, ensure, narrow};
use super::value::Tree;
use super::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// Reads and evaluates an expression. What CuTe prints can be pasted in as it is, with any spacing.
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
    ///
    /// Expressions nest at most 16 deep. An error gives its [`place`](LayoutError::place) in `text`.
    pub const fn parse(text: &str) -> Result<Self, LayoutError> {
        let mut scanner = Scanner::new(text);
        let layout = attempt!(scanner.expression());
        if scanner.rest().is_empty() { Ok(layout) } else { Err(scanner.unexpected("expected `o` or the end")) }
    }

    /// [`parse`](Self::parse) for a `const`: a refusal becomes a compile error that gives the rule and the place.
    ///
    /// # Panics
    ///
    /// With that message.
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
        let start = self.start();
        match self.rest() {
            [b'a'..=b'z' | b'A'..=b'Z', ..] => {
                let name = self.name();
                if let [b'(', ..] = self.rest() { self.call(start, name) } else { self.named(start, name) }
            }
            [b'(' | b'_' | b'-' | b'0'..=b'9', ..] => self.literal(),
            _ => Err(self.unexpected("expected a layout, such as `(4,8):(1,4)`")),
        }
    }

    const fn literal(&mut self) -> Result<LayoutValue, LayoutError> {
        let start = self.start();
        let shape = attempt!(self.tuple(Entries::Numbers));
        let tree =
            if self.take(":") { with_strides(shape, &attempt!(self.tuple(Entries::Numbers))) } else { packed(shape) };
        self.since(start, LayoutValue::plain(tree))
    }
}

const fn with_strides(mut shape: Tree, strides: &Tree) -> Result<Tree, LayoutError> {
    ensure!(shape.length == strides.length, "a shape of {} sizes has {} strides", shape.length, strides.length);
    each!(index, 0..shape.length, {
        let (leaf, stride) = (&mut shape.leaves[index], strides.leaves[index]);
        ensure!(
            leaf.opens == stride.opens && leaf.closes == stride.closes,
            "the shape and the stride nest differently"
        );
        leaf.stride = stride.size;
    });
    Ok(shape)
}

const fn packed(mut shape: Tree) -> Result<Tree, LayoutError> {
    let mut stride = 1;
    each!(index, 0..shape.length, {
        shape.leaves[index].stride = stride;
        stride = attempt!(narrow(stride as i128 * shape.leaves[index].size as i128));
    });
    Ok(shape)
}
