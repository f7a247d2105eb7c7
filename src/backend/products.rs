//! The `wgmma` accumulator, and the descriptors and instructions that multiply two tiles into it.

use core::marker::PhantomData;
use core::panic::Location;

use typenum::{U2, U4, U8};

use super::ampere::{Format, MultipliesWith};
use super::{Backend, Hopper, Pointer, Shared, Site, TensorCoreElement};
use crate::layout::{Layout, RowMajor};
use crate::rule::rule;
use crate::shape::{Count, Extent, MatrixCoord, Times};
use crate::tensor::{Element, Fragment, View};
use crate::unroll;

/// The accumulator of a `wgmma` that may be in flight: `N` registers in each thread of a warpgroup.
///
/// It cannot be read or written. Only [`finish_products`](Hopper::finish_products), which waits, turns it back into a
/// fragment, so code that touches it too early does not compile. `T` is the type of the operands.
///
/// ```
/// use warploom::backend::{Accumulator, Hopper, Simulator};
/// use warploom::half::f16;
/// # use warploom::layout::{AsRowMajor, Swizzled128};
/// # use warploom::prelude::*;
/// # use warploom::typenum::{U32, U64};
///
/// #[warploom::kernel(threads = 128, shared_bytes = 64 * 64 * 2)]
/// fn square_plus_half<B: Hopper>(thread: B, out: GlobalMut<B, f32>) {
///     let ones = View::<_, AsRowMajor<Swizzled128<f16>>>::packed(thread.shared(), MatrixCoord::new(64, 64));
///     let own = 32 * i64::from(thread.thread_index());
///     ones.pointer.offset(own).store(Fragment::<f16, U32>::from_fn(|_| f16::ONE));
///     thread.fence_stores();
///     thread.barrier();
///
///     let mut accumulator: Accumulator<f16, U32> = thread.begin_products(Fragment::from_fn(|_| 0.5));
///     thread.multiply_async::<U64, _, _>(&mut accumulator, ones, ones);
///     out.offset(own).store(thread.finish_products(accumulator));
/// }
///
/// let mut out = [0.0; 64 * 64];
/// assert!(SquarePlusHalf::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out, [64.5; 64 * 64]);
/// ```
///
/// # Compile-time rules
///
/// `N` is a multiple of 8, up to 128.
#[must_use = "the sums come back only from `finish_products`"]
pub struct Accumulator<T, N: Extent> {
    words: Fragment<u32, N>,
    /// The latest `wgmma` group that adds to the accumulator.
    last_group: Option<u64>,
    element: PhantomData<T>,
}

impl<T, N: Extent> Accumulator<T, N> {
    #[inline(always)]
    pub(crate) fn new(words: Fragment<u32, N>) -> Self {
        const {
            let is_valid = matches!(N::VALUE, 8..=128) && N::VALUE.is_multiple_of(8);
            rule!(is_valid, "a thread holds a multiple of 8 sums, up to 128, not {}", N::VALUE);
        }
        Self { words, last_group: None, element: PhantomData }
    }

    /// Hands `sums` to the tensor cores.
    #[inline(always)]
    pub(crate) fn begin<S: Element>(thread: impl Hopper, sums: Fragment<S, N>) -> Self {
        Self::new(pin(thread, sums.recast()))
    }

    /// Lends the first `M` registers to `multiply`, as an accumulator of their own.
    #[inline(always)]
    pub(crate) fn with_first<M: Extent>(&mut self, multiply: impl FnOnce(&mut Accumulator<T, M>)) {
        let mut first = Accumulator::new(self.words.part(0));
        multiply(&mut first);
        self.words.set_part(0, first.words);
        self.last_group = first.last_group;
    }

    /// Turns the accumulator back into a fragment, while the `Pending` latest groups go on.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn finish<Pending: Extent, S: Element>(self, thread: impl Hopper) -> Fragment<S, N> {
        thread.wait_for_products::<Pending>();
        thread.check_finished(Location::caller(), self.last_group, Pending::VALUE);
        pin(thread, self.words).recast()
    }
}

/// Keeps the compiler from moving work on these registers to while a `wgmma` is in flight.
#[inline(always)]
fn pin<B: Backend, N: Extent>(thread: B, mut words: Fragment<u32, N>) -> Fragment<u32, N> {
    unroll!(B, N, |index| words[index] = thread.pin(words[index]));
    words
}

/// The constant operands of a `wgmma`.
pub trait Product {
    /// The formats of A and of B.
    const FORMATS: [Format; 2];
    /// Whether the lines of A, and of B, run along M or N.
    const TRANSPOSED: [bool; 2];
}

/// The `wgmma` instructions that cover a depth of `K`, at 32 bytes each.
struct Steps<K, T, U, Left, Right>(PhantomData<(K, T, U, Left, Right)>);

impl<K, T: MultipliesWith<U>, U, Left: Layout, Right: Layout> Product for Steps<K, T, U, Left, Right> {
    const FORMATS: [Format; 2] = T::FORMATS;
    const TRANSPOSED: [bool; 2] = [!Left::STRIDED_FIRST, Right::STRIDED_FIRST];
}

impl<K: Extent, T: MultipliesWith<U>, U, Left: Layout, Right: Layout> Count for Steps<K, T, U, Left, Right> {
    const COUNT: usize = {
        let (bytes, [a, b]) = (size_of::<T>(), Self::TRANSPOSED);
        rule!(bytes == 2 || !(a || b), "a warpgroup's product needs the lines of 8-bit operands to run along K");
        rule!(
            K::VALUE > 0 && K::VALUE * bytes % 32 == 0,
            "a depth of {} is not a multiple of {}",
            K::VALUE,
            32 / bytes
        );
        K::VALUE * bytes / 32
    };
}

#[inline(always)]
pub(crate) fn multiply<
    B: Hopper,
    K: Extent,
    T: MultipliesWith<U>,
    U: Element,
    N: Extent,
    Left,
    Right,
    const ADDS: bool,
>(
    site: Site,
    sums: &mut Accumulator<impl Sized, N>,
    a: View<Shared<B, T>, Left>,
    b: View<Shared<B, U>, Right>,
) where
    Left: Layout<Coord = MatrixCoord>,
    Right: Layout<Coord = MatrixCoord>,
{
    let (thread, first) = (a.pointer.thread(), [descriptor(a), descriptor(b)]);
    thread.open_group();
    unroll!(B, Steps<K, T, U, Left, Right>, |step| {
        let k = (32 * step / size_of::<T>()) as i32;
        let (in_a, in_b) = (MatrixCoord::new(0, k), MatrixCoord::new(k, 0));
        let descriptors = [descriptor_at(first[0], a, in_a), descriptor_at(first[1], b, in_b)];
        if !ADDS && step == 0 {
            thread.wgmma::<Steps<K, T, U, Left, Right>, N, ADDS>(site, &mut sums.words, descriptors);
        } else {
            thread.wgmma::<Steps<K, T, U, Left, Right>, N, true>(site, &mut sums.words, descriptors);
        }
    });
    sums.last_group = Some(thread.close_group(site));
}

#[inline(always)]
pub(crate) fn multiply_held<
    B: Hopper,
    T: TensorCoreElement,
    M: Extent,
    N: Extent,
    Right: Layout<Coord = MatrixCoord>,
>(
    site: Site,
    sums: &mut Accumulator<impl Sized, N>,
    mut a: Fragment<T, M>,
    b: View<Shared<B, T>, Right>,
) {
    type Held<M, T, Right> = Steps<Times<U2, M>, T, T, RowMajor, Right>;
    const { rule!(size_of::<T>() == 2, "an operand in registers has elements of 2 bytes, not {}", size_of::<T>()) }
    let (thread, first) = (b.pointer.thread(), descriptor(b));
    let words = |a: &Fragment<T, M>, step: usize| a.part::<U8>(step).recast::<u32, U4>();
    unroll!(B, Held<M, T, Right>, |step| a.set_part::<U8>(step, pin(thread, words(&a, step)).recast()));
    thread.open_group();
    unroll!(B, Held<M, T, Right>, |step| {
        let (a, b) = (words(&a, step), descriptor_at(first, b, MatrixCoord::new(16 * step as i32, 0)));
        thread.wgmma_held::<Held<M, T, Right>, N>(site, &mut sums.words, [a[0], a[1], a[2], a[3]], b);
    });
    sums.last_group = Some(thread.close_group(site));
}

/// The descriptor of the part of `view` from `origin` on.
#[inline(always)]
fn descriptor_at<P: Pointer, L: Layout>([low, high]: [u32; 2], view: View<P, L>, origin: L::Coord) -> u64 {
    let distance = view.layout.offset(origin) as usize * size_of::<P::Element>() / 16;
    u64::from(high) << 32 | u64::from(low + distance as u32)
}

/// The two words of a matrix descriptor. It counts in 16 bytes: where the view starts, how far it is to the next panel,
/// and how far to the next eight lines.
#[inline(always)]
fn descriptor<B: Hopper, T: Element, L: Layout>(view: View<Shared<B, T>, L>) -> [u32; 2] {
    let panel = const { L::VALUE.panel_bytes(size_of::<T>()) as u32 };
    let start = view.pointer.thread().shared_offset(view.pointer.address()) % (1 << 18) / 16;
    let swizzle = 8 - panel.ilog2();
    [start | (view.layout.stride() as u32 * panel / 16) << 16, (8 * panel / 16) | swizzle << 30]
}
