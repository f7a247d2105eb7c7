//! What stands before a layout: swizzles, a pointer and an origin, each followed by `o`.

use super::scanner::Scanner;
use crate::layout::error::{attempt, ensure, narrow};
use crate::layout::value::{MAX_LEAVES, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, Swizzle, each};

#[derive(Clone, Copy)]
pub struct Prefix {
    swizzle: Swizzle,
    origin: i64,
}

impl Prefix {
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
    const fn point_to(&mut self, bits: i64, address: i128) -> Result<(), LayoutError> {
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
        let mut prefix = Prefix { swizzle: Swizzle::IDENTITY, origin: 0 };
        loop {
            let (start, before) = (self.start(), *self);
            match self.name() {
                name @ (b"Sw" | b"S" | b"Swizzle" | b"SW_" | b"Linear") => {
                    let swizzle = attempt!(self.swizzle(start, name));
                    attempt!(self.since(start, prefix.check_before(&swizzle)));
                    prefix.swizzle = prefix.swizzle.after(&swizzle);
                    // CuTe prints a swizzled pointer as `Sw<3,4,3>_smem_ptr[16b](0x7f00)`.
                    if self.take("_") {
                        continue;
                    }
                }
                [.., b'p', b't', b'r'] => {
                    let (bits, address) = attempt!(self.pointer());
                    attempt!(self.since(start, prefix.point_to(bits, address)));
                }
                b"" if let Ok(origin) = self.number()
                    && self.take_composition() =>
                {
                    let sum = narrow(prefix.origin as i128 + origin as i128);
                    prefix.origin = attempt!(self.since(start, sum));
                    continue;
                }
                _ => {
                    *self = before;
                    return Ok(prefix);
                }
            }
            if !self.take_composition() {
                return Err(self.unexpected("expected `o` and a layout, as in `Sw<3,3,3> o (8,64):(64,1)`"));
            }
        }
    }

    const fn swizzle(&mut self, start: usize, name: &[u8]) -> Result<Swizzle, LayoutError> {
        let numbers = if let b"SW_" = name {
            let mut list = Tree::EMPTY;
            while list.length < 3 {
                attempt!(list.push(elements(attempt!(self.number()), 0)));
            }
            list
        } else if self.take("(") {
            attempt!(self.numbers(")", "expected `,` or `)`"))
        } else {
            attempt!(self.parameters())
        };
        self.since(start, if let b"Linear" = name { linear(&numbers) } else { standard(&numbers) })
    }

    /// `[16b](unset)` or `[16b](0x7f00)`: the bits in an element, and the address.
    const fn pointer(&mut self) -> Result<(i64, i128), LayoutError> {
        const COMPLAINT: &str = "expected a pointer, such as `smem_ptr[16b](unset)`";
        attempt!(self.expect("[", COMPLAINT));
        let bits = attempt!(self.number());
        if !(self.take("b") && self.take("]") && self.take("(")) {
            return Err(self.unexpected(COMPLAINT));
        }
        let address = if self.take("unset") || self.take("(nil)") {
            0
        } else {
            self.take("0x");
            attempt!(self.digits(16))
        };
        attempt!(self.expect(")", COMPLAINT));
        Ok((bits, address))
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
