//! Swizzles, as CuTe prints them and as C++ and Python spell them.

use super::scanner::Scanner;
use super::tuple::Bracket;
use crate::layout::error::{attempt, ensure};
use crate::layout::value::{MAX_LEAVES, Tree, elements};
use crate::layout::{LayoutError, Swizzle, each};

impl Scanner<'_> {
    /// Whether the next argument is a swizzle with no layout.
    pub(super) const fn is_lone_swizzle(&self) -> bool {
        let mut ahead = *self;
        matches!(ahead.swizzle(), Ok(Some(_))) && matches!(ahead.rest(), [] | [b',' | b')' | b'>', ..])
    }

    /// Takes a swizzle, if one is next, and notes if its unit is ambiguous. The Python DSL prints a swizzle alike
    /// whether it counts elements, or bytes once it is put on a pointer.
    pub(super) const fn swizzle_of_elements(&mut self) -> Result<Option<Swizzle>, LayoutError> {
        let (start, name) = (self.start(), { *self }.name());
        let Some(swizzle) = attempt!(self.swizzle()) else { return Ok(None) };
        let mut ahead = *self;
        let has_pointer =
            (ahead.take("_") || ahead.take(",") || ahead.take_composition()) && matches!(ahead.pointer(), Ok(Some(_)));
        if has_pointer || !matches!(name, b"S" | b"make_swizzle") {
            return Ok(Some(swizzle));
        }
        self.doubts.swizzle_unit = Some(self.place_since(start));
        let Some(bits) = self.element_bits else { return Ok(Some(swizzle)) };
        Ok(Some(attempt!(self.since(start, swizzle.recast(8, bits.get() as i64)))))
    }

    /// Takes a swizzle, if one is next.
    pub(super) const fn swizzle(&mut self) -> Result<Option<Swizzle>, LayoutError> {
        let (start, before, name) = (self.start(), *self, self.name());
        let mut numbers = Tree::EMPTY;
        match name {
            b"SW_" => each!(_index, 0..3, { attempt!(numbers.push(elements(attempt!(self.number()), 0))) }),
            b"Sw" | b"S" | b"Swizzle" | b"make_swizzle" | b"Linear" => {
                numbers = attempt!(if self.take("(") { self.swizzle_arguments() } else { self.parameters() })
            }
            _ => {
                *self = before;
                return Ok(None);
            }
        }
        Ok(Some(attempt!(self.since(start, if let b"Linear" = name { linear(&numbers) } else { standard(&numbers) }))))
    }

    /// Numbers in order, or the three of Python's `make_swizzle` and `Swizzle` by their keywords.
    const fn swizzle_arguments(&mut self) -> Result<Tree, LayoutError> {
        let (mut ahead, mut list, mut given) = (*self, Tree::EMPTY, 0);
        if let Ok(numbers) = ahead.numbers(Bracket::Round) {
            *self = ahead;
            return Ok(numbers);
        }
        loop {
            let names = if let [_] = { *self }.keyword() { ["b", "m", "s"] } else { ["bits", "base", "shift"] };
            let position = attempt!(self.argument(&names, &mut given));
            (list.leaves[position].size, list.length) = (attempt!(self.number()), list.length + 1);
            if attempt!(self.list_ends(Bracket::Round)) {
                return Ok(list);
            }
        }
    }
}

const fn standard(numbers: &Tree) -> Result<Swizzle, LayoutError> {
    ensure!(numbers.length == 3, "a swizzle has 3 numbers, as in `Sw<3,3,3>`, not {}", numbers.length);
    Swizzle::new(numbers.leaves[0].size, numbers.leaves[1].size, numbers.leaves[2].size)
}

const fn linear(numbers: &Tree) -> Result<Swizzle, LayoutError> {
    ensure!(numbers.length > 0, "a linear swizzle lists the images of 1, 2, 4 and so on, as in `Linear<1,2,5>`");
    let mut images = [0; MAX_LEAVES];
    each!(bit, 0..numbers.length, {
        let image = numbers.leaves[bit].size;
        ensure!(image >> u32::BITS == 0, "the image {} is outside an offset's low 32 bits", image);
        images[bit] = image as u32;
    });
    Swizzle::linear(images.split_at(numbers.length).0)
}
