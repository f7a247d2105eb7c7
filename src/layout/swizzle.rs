//! Permutations of offsets that XOR some of their bits into others.

use core::fmt;

use super::error::ensure;
use super::{LayoutError, each};

const BITS: usize = u32::BITS as usize;

/// An XOR swizzle: a permutation of offsets that spreads accesses over the banks of shared memory.
///
/// It is linear in an offset's low 32 bits: `apply(a ^ b) == apply(a) ^ apply(b)`. For `Sw<B,M,S>` with `S` > 0:
///
/// ```text
/// apply(offset) = offset ^ (((offset >> (M + S)) % (1 << B)) << M)
/// ```
///
/// The picture is of `Sw<3,0,3>`. The cell in row `r` and column `c` gives `apply(8 * r + c)`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("swizzle"))]
///
/// ```
/// use warploom::layout::Swizzle;
///
/// let swizzle = Swizzle::new(3, 0, 3)?;
/// for offset in 0..64 {
///     assert_eq!(swizzle.apply(offset), offset ^ ((offset >> 3) % 8));
/// }
/// assert_eq!(swizzle, Swizzle::linear(&[1, 2, 4, 9, 18, 36])?);
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
///
/// It acts on offsets in **elements**. Hopper's 128-byte swizzle is `Sw<3,4,3>` on bytes, and so `Sw<3,3,3>` on 2-byte
/// elements and `Sw<3,2,3>` on 4-byte ones. [`LayoutValue::recast`](super::LayoutValue::recast) converts.
#[doc(alias = "Sw", alias = "make_swizzle")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Swizzle {
    /// For each bit of an offset, the bits that it flips.
    flips: [u32; BITS],
    /// The bits of an offset that flip at least one bit.
    sources: u32,
}

impl Swizzle {
    /// The swizzle that leaves every offset as it is.
    pub const IDENTITY: Self = Self { flips: [0; BITS], sources: 0 };

    /// CuTe's `Sw<bits,base,shift>`: XORs `bits` bits, from bit `base + shift` up, into those from bit `base` up.
    ///
    /// With a negative `shift`, the bits from `base` up go into those from `base - shift` up. The two ranges must not
    /// overlap.
    ///
    /// # Errors
    ///
    /// If `bits` or `base` is negative, if the ranges overlap, or if either reaches past an offset's low 32 bits.
    pub const fn new(bits: i64, base: i64, shift: i64) -> Result<Self, LayoutError> {
        ensure!(bits >= 0 && base >= 0, "Sw<{},{},{}> has a negative count of bits or base", bits, base, shift);
        ensure!(
            shift.unsigned_abs() >= bits as u64,
            "Sw<{},{},{}> reads bits that it changes: the shift must be at least the count of bits",
            bits,
            base,
            shift,
        );
        let top = bits as u128 + base as u128 + shift.unsigned_abs() as u128;
        ensure!(top <= BITS as u128, "Sw<{},{},{}> is past the limit of an offset's low 32 bits", bits, base, shift);
        let (from, into) = if shift < 0 { (base, base - shift) } else { (base + shift, base) };
        let mut swizzle = Self::IDENTITY;
        each!(bit, 0..bits, { swizzle.flip((from + bit) as usize, 1 << (into + bit)) });
        Ok(swizzle)
    }

    /// The swizzle that takes the offsets 1, 2, 4 and so on to `images`, and leaves higher bits alone. It is written
    /// `Linear<1,2,4,...>`, and must be one to one.
    ///
    /// # Errors
    ///
    /// If there are more than 32 images, or if two offsets would have one image.
    pub const fn linear(images: &[u32]) -> Result<Self, LayoutError> {
        ensure!(images.len() <= BITS, "a swizzle of {} bits is past the limit of 32", images.len());
        let mut swizzle = Self::IDENTITY;
        each!(bit, 0..images.len(), { swizzle.flip(bit, images[bit] ^ 1 << bit) });
        ensure!(swizzle.try_inverse().is_some(), "a swizzle must be one to one, but some of these images XOR to 0");
        Ok(swizzle)
    }

    /// Swizzles `offset`. A negative offset is taken in two's complement.
    pub const fn apply(&self, offset: i64) -> i64 {
        let (mut swizzled, mut bits) = (offset, offset as u32 & self.sources);
        while bits != 0 {
            swizzled ^= self.flips[bits.trailing_zeros() as usize] as i64;
            bits &= bits - 1;
        }
        swizzled
    }

    /// Makes `bit` of an offset flip `others` as well. The caller keeps the swizzle one to one.
    pub(super) const fn flip(&mut self, bit: usize, others: u32) {
        self.flips[bit] ^= others;
        self.sources = self.sources & !(1 << bit) | ((self.flips[bit] != 0) as u32) << bit;
    }

    pub(super) const fn flipped_by(&self, bit: usize) -> u32 {
        self.flips[bit]
    }

    pub(super) const fn is_identity(&self) -> bool {
        self.sources == 0
    }

    /// The bits of an offset that the swizzle may change.
    pub(super) const fn targets(&self) -> u32 {
        let mut targets = 0;
        each!(bit, 0..BITS, { targets |= self.flips[bit] });
        targets
    }

    /// The bits of an offset that the swizzle reads or may change.
    pub(super) const fn involved(&self) -> u32 {
        self.sources | self.targets()
    }

    /// The size of the aligned blocks that no offset leaves.
    pub(super) const fn block(&self) -> i64 {
        1 << (u32::BITS - self.targets().leading_zeros())
    }

    /// The swizzle with only the flips that `sources` make. The caller keeps it one to one.
    pub(super) const fn with_sources(&self, sources: u32) -> Self {
        let mut kept = Self::IDENTITY;
        each!(bit, 0..BITS, { kept.flip(bit, self.flips[bit] * (sources >> bit & 1)) });
        kept
    }

    /// A swizzle that agrees on `0..=greatest`, without the flips of bits above those offsets and their images.
    pub(super) const fn up_to(&self, greatest: i64) -> Self {
        let (mut reached, mut bit) = (greatest, 0);
        while bit < BITS && reached >> bit != 0 {
            (reached, bit) = (reached | self.flips[bit] as i64, bit + 1);
        }
        self.with_sources(((1u64 << bit) - 1) as u32)
    }

    /// A count of offsets from 0, which are all below `bound` and all go below it. It grows by whole aligned blocks.
    pub(super) const fn count_below(&self, bound: i64) -> i64 {
        let (mut count, mut bits) = (0, bound.ilog2() + 1);
        while bits > 0 {
            bits -= 1;
            let mut greatest = self.apply(count);
            each!(bit, 0..bits, { greatest |= self.apply(1 << bit) });
            if greatest < bound && 1 << bits <= bound - count {
                count += 1 << bits;
            }
        }
        count
    }

    /// The bits, base and shift, if the swizzle is an `Sw<B,M,S>`.
    pub(super) const fn standard(&self) -> Option<[i64; 3]> {
        let (from, into) = (self.sources.trailing_zeros() % u32::BITS, self.targets().trailing_zeros() % u32::BITS);
        let (bits, base) = (self.sources.count_ones() as i64, if from < into { from } else { into } as i64);
        let shift = from as i64 - into as i64;
        let Ok(standard) = Self::new(bits, base, shift) else { return None };
        each!(bit, 0..BITS, {
            if standard.flips[bit] != self.flips[bit] {
                return None;
            }
        });
        Some([bits, base, shift])
    }

    /// The swizzle that applies `first`, and then `self`.
    pub(super) const fn after(&self, first: &Self) -> Self {
        let mut both = Self::IDENTITY;
        each!(bit, 0..BITS, { both.flip(bit, (self.apply(first.apply(1 << bit)) ^ 1 << bit) as u32) });
        both
    }

    pub(super) const fn inverse(&self) -> Self {
        self.try_inverse().expect("a swizzle is one to one")
    }

    /// Finds the inverse, if there is one, by Gauss-Jordan elimination on pairs of an image and its offset.
    pub(super) const fn try_inverse(&self) -> Option<Self> {
        let mut pairs = [(0u32, 0u32); BITS];
        each!(bit, 0..BITS, { pairs[bit] = (self.flips[bit] ^ 1 << bit, 1 << bit) });
        each!(bit, 0..BITS, {
            let mut pivot = bit;
            while pairs[pivot].0 >> bit & 1 == 0 {
                pivot += 1;
                if pivot == BITS {
                    return None;
                }
            }
            pairs.swap(bit, pivot);
            each!(other, 0..BITS, {
                if other != bit && pairs[other].0 >> bit & 1 == 1 {
                    pairs[other] = (pairs[other].0 ^ pairs[bit].0, pairs[other].1 ^ pairs[bit].1);
                }
            });
        });
        let mut inverse = Self::IDENTITY;
        each!(bit, 0..BITS, { inverse.flip(bit, pairs[bit].1 ^ 1 << bit) });
        Some(inverse)
    }

    /// The same permutation of memory, where offsets count units of `to` bits and not of `from`.
    pub(super) const fn recast(&self, from: i64, to: i64) -> Result<Self, LayoutError> {
        if self.is_identity() {
            return Ok(*self);
        }
        let (narrower, wider) = if from < to { (from, to) } else { (to, from) };
        ensure!(
            wider % narrower == 0 && (wider / narrower).count_ones() == 1,
            "a swizzle cannot be recast from {} bits to {}: their ratio is not a power of two",
            from,
            to,
        );
        let (places, involved) = ((wider / narrower).ilog2(), self.involved());
        let (left, right) = if from < to { (0, places) } else { (places, 0) };
        ensure!(involved.trailing_zeros() >= right, "the swizzle would split elements of {} bits", to);
        ensure!(involved.leading_zeros() >= left, "the recast swizzle is past the limit of an offset's low 32 bits");
        let mut recast = Self::IDENTITY;
        each!(bit, right..BITS as u32 - left, {
            recast.flip((bit + left - right) as usize, self.flips[bit as usize] << left >> right)
        });
        Ok(recast)
    }
}

/// Prints `Sw<B,M,S>` if the swizzle has that form, and otherwise `Linear<...>`.
impl fmt::Display for Swizzle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some([bits, base, shift]) = self.standard() {
            return write!(formatter, "Sw<{bits},{base},{shift}>");
        }
        for bit in 0..=self.sources.ilog2() {
            write!(formatter, "{}{}", if bit == 0 { "Linear<" } else { "," }, self.apply(1 << bit))?;
        }
        formatter.write_str(">")
    }
}

impl fmt::Debug for Swizzle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
