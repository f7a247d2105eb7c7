//! A tensor core's arithmetic.

use half::{bf16, f16};

use crate::backend::Site;
use crate::backend::ampere::Format;
use crate::backend::sim::run::Context;
use crate::tensor::{F8E4M3, F8E5M2};

/// A row of A or a column of B: the elements along K that one MMA takes. A 16-bit format uses only the first half.
pub type Line = [f32; 32];

impl Format {
    pub(super) fn bytes(self) -> usize {
        if matches!(self, Self::F16 | Self::Bf16) { 2 } else { 1 }
    }

    /// The elements in `bytes`, each of which an `f32` holds exactly.
    pub(super) fn decode(self, bytes: &[u8]) -> impl Iterator<Item = f32> {
        bytes.chunks(self.bytes()).map(move |element| match self {
            Self::F16 => f16::from_ne_bytes([element[0], element[1]]).to_f32(),
            Self::Bf16 => bf16::from_ne_bytes([element[0], element[1]]).to_f32(),
            Self::I8 => element[0].cast_signed().into(),
            Self::E4M3 => F8E4M3::from_bits(element[0]).to_f32(),
            Self::E5M2 => F8E5M2::from_bits(element[0]).to_f32(),
        })
    }

    /// Adds the dot product of `a` and `b` to an accumulator element. `sum` and the result are the element's bits.
    fn accumulate(self, sum: u32, a: &Line, b: &Line) -> u32 {
        let products = a.iter().zip(b).map(|(a, b)| a * b);
        match self {
            // A dot product of `i8` stays under 2^20, and so is exact in `f32`.
            Self::I8 => sum.wrapping_add_signed(products.sum::<f32>() as i32),
            _ => products.take(32 / self.bytes()).fold(f32::from_bits(sum), |sum, product| sum + product).to_bits(),
        }
    }
}

impl Context<'_> {
    #[inline]
    pub(super) fn accumulate(&self, site: Site, format: Format, sum: &mut u32, a: &Line, b: &Line) {
        let before = std::mem::replace(sum, format.accumulate(*sum, a, b));
        if format != Format::I8 {
            self.trace_mma(site, a, b, [before, *sum].map(f32::from_bits));
        }
    }
}
