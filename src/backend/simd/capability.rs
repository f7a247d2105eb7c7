//! The SIMD operations that only a CPU's kernels need.

use std::marker::PhantomData;

use typenum::U2;

use super::register::{Registers, get, set};
use super::thread::SimdThread;
use super::vectors::Vectors;
use crate::backend::Backend;
use crate::shape::{Count, Extent, Times};
use crate::tensor::{Element, Fragment, Scalar};
use crate::unroll;

/// Code that is compiled for each instruction set, as a function of its own. Mark `run` `#[inline(always)]`.
pub trait Routine<B> {
    fn run(self, thread: B);
}

/// As [`unroll!`], for a body of a few instructions. That is optimised once and then copied, which compiles several
/// times faster than the other order.
macro_rules! repeat {
    ($thread:expr, $count:ty, |$index:pat_param| $body:expr) => {
        $thread.repeat::<$count>(
            #[inline(always)]
            |$index: usize| $body,
        )
    };
}
pub(crate) use repeat;

/// A CPU's thread. Each fragment that its methods take is one register, unless they say otherwise.
pub trait Simd: Backend {
    /// The lanes of 4 bytes in a register.
    type Singles: Extent;

    /// The lanes of 8 bytes in a register.
    type Doubles: Extent;

    /// An eighth of the number of registers.
    type Octets: Extent;

    /// What [`repeat!`] expands to.
    fn repeat<N: Count>(self, body: impl FnMut(usize));

    /// Runs `body`, which must be inlined, as a function of its own that has these instructions.
    fn apart(self, body: impl FnOnce());

    /// Forces `values` into vector registers. The compiler then vectorises the code before and after separately, and
    /// does not give up on a long chain of operations.
    fn in_registers<T: Element, N: Extent>(self, values: Fragment<T, N>) -> Fragment<T, N>;

    fn splat<T: Scalar, N: Extent>(self, value: T) -> Fragment<T, N>;

    /// `sums[i] + a[i] * b[i]` for each `i`.
    fn multiply_add_lanes<T: Scalar, N: Extent>(
        self,
        factors: [Fragment<T, N>; 2],
        sums: Fragment<T, N>,
    ) -> Fragment<T, N>;

    /// `sums[i]` plus the dot product of the pairs `i` of `a` and `b`, wrapping.
    fn dot2<N: Extent>(self, factors: [Fragment<i16, Times<N, U2>>; 2], sums: Fragment<i32, N>) -> Fragment<i32, N>;

    /// The lane of `table` that the low bits of each of `indices` name.
    fn permute<N: Extent>(self, table: Fragment<f32, N>, indices: Fragment<u32, N>) -> Fragment<f32, N>;

    /// Sign-extends `values`, which are half a register.
    fn to_i16<N: Extent>(self, values: Fragment<i8, N>) -> Fragment<i16, N>;

    /// Interleaves the elements of two lines. Each line is a quarter of a register.
    fn weave<N: Extent>(self, lines: [Fragment<i8, N>; 2]) -> Fragment<i8, Times<N, U2>>;

    /// Transposes a square whose rows are registers.
    fn transpose<T: Element, N: Extent>(self, square: &mut Fragment<T, Times<N, N>>);
}

impl<V: Vectors> Simd for SimdThread<V> {
    type Singles = V::Singles;
    type Doubles = V::Doubles;
    type Octets = V::Octets;

    #[inline(always)]
    fn repeat<N: Count>(self, mut body: impl FnMut(usize)) {
        unroll!(Self, N, |index| self.vectors.call(&mut body, index));
    }

    #[inline(always)]
    fn apart(self, body: impl FnOnce()) {
        self.vectors.enable(body);
    }

    #[inline(always)]
    fn in_registers<T: Element, N: Extent>(self, mut values: Fragment<T, N>) -> Fragment<T, N> {
        if const { (N::VALUE * size_of::<T>()).is_multiple_of(size_of::<V::Register>()) } {
            unroll!(Self, Registers<V::Register, T, N>, |index| {
                let register = self.vectors.whole(get(&values, index));
                set(&mut values, index, register);
            });
        }
        values
    }

    #[inline(always)]
    fn splat<T: Scalar, N: Extent>(self, value: T) -> Fragment<T, N> {
        fragment_of(self.vectors.splat(value))
    }

    #[inline(always)]
    fn multiply_add_lanes<T: Scalar, N: Extent>(
        self,
        [a, b]: [Fragment<T, N>; 2],
        sums: Fragment<T, N>,
    ) -> Fragment<T, N> {
        fragment_of(self.vectors.multiply_add::<T>(get(&a, 0), get(&b, 0), get(&sums, 0)))
    }

    #[inline(always)]
    fn dot2<N: Extent>(self, [a, b]: [Fragment<i16, Times<N, U2>>; 2], sums: Fragment<i32, N>) -> Fragment<i32, N> {
        fragment_of(self.vectors.dot2(get(&a, 0), get(&b, 0), get(&sums, 0)))
    }

    #[inline(always)]
    fn permute<N: Extent>(self, table: Fragment<f32, N>, indices: Fragment<u32, N>) -> Fragment<f32, N> {
        fragment_of(self.vectors.permute(get(&table, 0), get(&indices, 0)))
    }

    #[inline(always)]
    fn to_i16<N: Extent>(self, values: Fragment<i8, N>) -> Fragment<i16, N> {
        fragment_of(self.vectors.to_i16(get(&values, 0)))
    }

    #[inline(always)]
    fn weave<N: Extent>(self, [a, b]: [Fragment<i8, N>; 2]) -> Fragment<i8, Times<N, U2>> {
        fragment_of(self.vectors.weave(get(&a, 0), get(&b, 0)))
    }

    /// Transposes the 2 x 2 arrangements of ever smaller blocks.
    #[inline(always)]
    fn transpose<T: Element, N: Extent>(self, square: &mut Fragment<T, Times<N, N>>) {
        unroll!(Self, Halvings<N>, |halving| {
            let block = N::VALUE >> (1 + halving);
            repeat!(self, N, |row| if row & block == 0 {
                let rows = self.vectors.exchange(block * size_of::<T>(), get(square, row), get(square, row + block));
                set(square, row, rows[0]);
                set(square, row + block, rows[1]);
            });
        });
    }
}

#[inline(always)]
fn fragment_of<R: bytemuck::Pod, T: Element, N: Extent>(register: R) -> Fragment<T, N> {
    const { assert!(Registers::<R, T, N>::COUNT == 1) }
    let mut fragment = Fragment::zero();
    set(&mut fragment, 0, register);
    fragment
}

/// How often `N` can be halved.
struct Halvings<N>(PhantomData<N>);

impl<N: Extent> Count for Halvings<N> {
    const COUNT: usize = N::VALUE.ilog2() as usize;
}
