//! Fast division by a number that the host knows. It multiplies by a reciprocal, since a GPU is slow to divide.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Divisor {
    value: u32,
    /// `2^(31 + shift) / value`, rounded up.
    reciprocal: u32,
    shift: u32,
}

impl Divisor {
    /// Precomputes the reciprocal of `value`, which is clamped to the range from 1 to 2^31.
    #[cfg(feature = "std")]
    pub fn new(value: u64) -> Self {
        let value = value.clamp(1, 1 << 31);
        let shift = value.next_power_of_two().ilog2();
        Self { value: value as u32, reciprocal: (1u64 << (31 + shift)).div_ceil(value) as u32, shift }
    }

    #[inline(always)]
    pub fn value(&self) -> u32 {
        self.value
    }

    /// The quotient and the remainder of a `number` that is under 2^31.
    #[inline(always)]
    pub fn divide(&self, number: u32) -> (u32, u32) {
        let quotient = (((u64::from(2 * number) * u64::from(self.reciprocal)) >> 32) as u32).wrapping_shr(self.shift);
        (quotient, number - quotient * self.value)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let value = (random.u32(..=1 << 31) >> random.u32(..32)).max(1);
            let last_multiple = (u32::MAX >> 1) / value * value;
            for number in
                [0, value - 1, last_multiple.saturating_sub(1), last_multiple, u32::MAX >> 1, random.u32(..1 << 31)]
            {
                assert_eq!(super::Divisor::new(value.into()).divide(number), (number / value, number % value));
            }
        }
    }
}
