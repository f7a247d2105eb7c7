//! The instruction set of any CPU: plain Rust, which the compiler vectorises as it can.

use std::array;

use typenum::{U2, U4};

use super::register::bits;
use super::vectors::Vectors;
use crate::backend::arithmetic;
use crate::tensor::{Float, Scalar, ScalarKind};

#[derive(Clone, Copy)]
pub struct Portable;

type Register = [f32; 4];
type Half = [u16; 4];

impl Portable {
    pub(super) fn detect() -> Option<Self> {
        Some(Self)
    }
}

impl Vectors for Portable {
    type Register = Register;
    type Half = Half;
    type Singles = U4;
    type Doubles = U2;
    type Octets = U2;

    /// Without an FMA instruction, `mul_add` is a call.
    const FUSES: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

    #[inline(never)]
    fn enable(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn splat<T: Scalar>(self, value: T) -> Register {
        if const { size_of::<T>() == 4 } { bits([value; 4]) } else { bits([value; 2]) }
    }

    #[inline]
    fn multiply_add<T: Scalar>(self, a: Register, b: Register, c: Register) -> Register {
        match T::KIND {
            ScalarKind::F64 => each_lane::<f64, 2>(a, b, c),
            _ => each_lane::<T, 4>(a, b, c),
        }
    }

    #[inline]
    fn dot2(self, a: Register, b: Register, sums: Register) -> Register {
        let ([a, b], sums): ([[i16; 8]; 2], [i32; 4]) = (bits([a, b]), bits(sums));
        let product = |index: usize| i32::from(a[index]) * i32::from(b[index]);
        let sum = |lane: usize| sums[lane].wrapping_add(product(2 * lane).wrapping_add(product(2 * lane + 1)));
        bits([sum(0), sum(1), sum(2), sum(3)])
    }

    #[inline]
    fn to_f32<T: Float>(self, values: Half) -> Register {
        values.map(|value| arithmetic::to_f32::<T>(bits(value)))
    }

    #[inline]
    fn round_to<T: Float>(self, values: Register) -> Half {
        values.map(|value| bits(arithmetic::round_to::<T>(value)))
    }

    #[inline]
    fn to_i16(self, values: Half) -> Register {
        bits(bits::<_, [i8; 8]>(values).map(i16::from))
    }

    #[inline]
    fn weave(self, a: Half, b: Half) -> Half {
        let both: [[u8; 8]; 2] = bits([a, b]);
        bits(array::from_fn::<_, 8, _>(|index| both[index % 2][index / 2]))
    }

    #[inline(always)]
    fn exchange(self, bytes: usize, a: Register, b: Register) -> [Register; 2] {
        match bytes {
            4 => [[a[0], b[0], a[2], b[2]], [a[1], b[1], a[3], b[3]]],
            _ => [[a[0], a[1], b[0], b[1]], [a[2], a[3], b[2], b[3]]],
        }
    }
}

#[inline(always)]
fn each_lane<T: Scalar, const LANES: usize>(a: Register, b: Register, c: Register) -> Register {
    let [a, b, mut c]: [[T; LANES]; 3] = bits([a, b, c]);
    for lane in 0..LANES {
        c[lane] = multiply_add::<Portable, T>(a[lane], b[lane], c[lane]);
    }
    bits(c)
}

/// One lane's `a * b + c`, rounded as by the vectors of `V`.
#[inline(always)]
pub(super) fn multiply_add<V: Vectors, T: Scalar>(a: T, b: T, c: T) -> T {
    if V::FUSES {
        arithmetic::multiply_add([a, b, c], f32::mul_add, f64::mul_add)
    } else {
        arithmetic::multiply_add([a, b, c], |a, b, c| a * b + c, |a, b, c| a * b + c)
    }
}
