//! The SIMD operations that only a CPU's kernels need.

use std::marker::PhantomData;

use bytemuck::cast;
use typenum::{U2, U4, U16};

use super::register::{Registers, get, set};
use super::thread::{HostAddress, SimdThread};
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

/// The fragment of `$count` lanes that have this value, in vector registers.
macro_rules! lanewise {
    ($thread:expr, $count:ty, |$lane:ident| $value:expr) => {
        $thread.in_registers($crate::tensor::Fragment::<_, $count>::from_fn(
            #[inline(always)]
            |$lane| $value,
        ))
    };
}
pub(crate) use lanewise;

/// A CPU's thread. Each fragment that its methods take is one register, unless they say otherwise.
pub trait Simd: Backend {
    /// The lanes of 4 bytes in a register.
    type Singles: Extent;

    /// The lanes of 8 bytes in a register.
    type Doubles: Extent;

    /// An eighth of the number of registers.
    type Octets: Extent;

    /// Whether [`dot_bytes`](Self::dot_bytes) takes the bytes of its first factor as unsigned, as x86 does.
    const DOT_BYTES_IS_UNSIGNED: bool;

    fn host_pointer(address: Self::GlobalAddress) -> *mut u8;

    /// Fetches a cache line into the L2 cache, which has room for many more requests than the L1 cache has.
    fn prefetch_to_l2(self, address: Self::GlobalAddress);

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

    /// `sums[i]` plus the dot product of the four bytes of the words `i` of each factor, wrapping.
    fn dot_bytes<W: Element, N: Extent>(self, factors: [Fragment<W, N>; 2], sums: Fragment<W, N>) -> Fragment<W, N>;

    /// `sums[i]` plus the dot product of the two `bf16` of the words `i` of each factor. Subnormals count as zeros.
    fn dot_bf16<W: Element, N: Extent>(self, factors: [Fragment<W, N>; 2], sums: Fragment<W, N>) -> Fragment<W, N>;

    /// Rounds two registers to one of `bf16`, and flushes subnormals. Only a level that has [`dot_bf16`](Self::dot_bf16) has it.
    fn round_to_bf16<N: Extent>(self, values: [Fragment<f32, N>; 2]) -> Fragment<u32, N>;

    /// Makes a word of four bytes for each lane, from that lane of as many rows as fill it.
    #[inline(always)]
    fn zip<T: Element, N: Extent>(self, row: impl Fn(i32) -> Fragment<T, N>) -> Fragment<u32, N> {
        let mut words = Fragment::zero();
        unroll!(Self, InWord<T>, |index| {
            let place = if cfg!(target_endian = "little") { index } else { InWord::<T>::COUNT - 1 - index };
            let (row, earlier) = (row(index as i32), words);
            let bits = lanewise!(self, N, |lane| match size_of::<T>() {
                1 => u32::from(cast::<T, u8>(row[lane])),
                2 => u32::from(cast::<T, u16>(row[lane])),
                _ => cast(row[lane]),
            });
            words = lanewise!(self, N, |lane| earlier[lane] | bits[lane] << (8 * size_of::<T>() * place));
        });
        words
    }

    /// The lane of `table` that the low bits of each of `indices` name.
    fn permute<N: Extent>(self, table: Fragment<f32, N>, indices: Fragment<u32, N>) -> Fragment<f32, N>;

    /// Sign-extends `values`, which are half a register.
    fn to_i16<N: Extent>(self, values: Fragment<i8, N>) -> Fragment<i16, N>;

    /// Interleaves the elements of two lines. Each line is a quarter of a register.
    fn weave<N: Extent>(self, lines: [Fragment<i8, N>; 2]) -> Fragment<i8, Times<N, U2>>;

    /// Combines the lanes of a fragment of any number of registers, in the order of [`Fragment::reduce`].
    #[inline(always)]
    fn across(self, values: Fragment<f32, U16>, combine: impl Fn(f32, f32) -> f32) -> f32 {
        let mut values = values;
        unroll!(Self, U4, |step| {
            let (earlier, distance) = (values, 8 >> step);
            let partners = lanewise!(self, U16, |lane| earlier[lane ^ distance]);
            values = lanewise!(self, U16, |lane| combine(earlier[lane], partners[lane]));
        });
        values[0]
    }

    /// A CPU has one address space.
    fn as_global(address: Self::SharedAddress) -> Self::GlobalAddress;

    /// Transposes a square whose rows are registers.
    fn transpose<T: Element, N: Extent>(self, square: &mut Fragment<T, Times<N, N>>);
}

impl<V: Vectors> Simd for SimdThread<V> {
    type Singles = V::Singles;
    type Doubles = V::Doubles;
    type Octets = V::Octets;
    const DOT_BYTES_IS_UNSIGNED: bool = V::DOT_BYTES_IS_UNSIGNED;

    #[inline(always)]
    fn as_global(address: HostAddress<V>) -> HostAddress<V> {
        address
    }

    #[inline(always)]
    fn host_pointer(address: HostAddress<V>) -> *mut u8 {
        address.pointer
    }

    #[inline(always)]
    fn prefetch_to_l2(self, address: HostAddress<V>) {
        self.vectors.prefetch_to_l2(address.pointer);
    }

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
    fn dot_bytes<W: Element, N: Extent>(self, [a, b]: [Fragment<W, N>; 2], sums: Fragment<W, N>) -> Fragment<W, N> {
        fragment_of(self.vectors.dot_bytes(get(&a, 0), get(&b, 0), get(&sums, 0)))
    }

    #[inline(always)]
    fn dot_bf16<W: Element, N: Extent>(self, [a, b]: [Fragment<W, N>; 2], sums: Fragment<W, N>) -> Fragment<W, N> {
        fragment_of(self.vectors.dot_bf16(get(&a, 0), get(&b, 0), get(&sums, 0)))
    }

    #[inline(always)]
    fn round_to_bf16<N: Extent>(self, [low, high]: [Fragment<f32, N>; 2]) -> Fragment<u32, N> {
        fragment_of(self.vectors.round_to_bf16(get(&high, 0), get(&low, 0)))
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

/// The elements in four bytes.
struct InWord<T>(PhantomData<T>);

impl<T> Count for InWord<T> {
    const COUNT: usize = 4 / size_of::<T>();
}

/// How often `N` can be halved.
struct Halvings<N>(PhantomData<N>);

impl<N: Extent> Count for Halvings<N> {
    const COUNT: usize = N::VALUE.ilog2() as usize;
}
