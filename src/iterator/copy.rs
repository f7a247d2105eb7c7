//! Asynchronous copies (`cp.async`) from one iterator's tile to another's.

use core::marker::PhantomData;
use core::panic::Location;

use typenum::{U4, U8, U16};

use super::cursor::Vectors;
use super::{Aligned, PredicatedTileIterator, RegularTileIterator, TileOrder};
use crate::backend::{Ampere, Global, Pointer, Shared};
use crate::layout::{Layout, ThreadMap};
use crate::rule::rule;
use crate::shape::{Axis, Count, Extent};
use crate::tensor::Element;
use crate::unroll;

impl<B: Ampere, T: Element, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>>
    RegularTileIterator<Shared<B, T>, L, M, A>
{
    /// Starts copying the tile of `from` to this tile with `cp.async`, through no register. It needs sm_80.
    ///
    /// The result is the same as `self.store(from.load())`, so an element outside `from`'s view becomes zero. The rules
    /// of [`copy_async`](Ampere::copy_async) apply: commit the copies, and wait for them.
    ///
    /// ```
    /// # use warploom::{backend::{Ampere, Simulator}, prelude::*, typenum::{U0, U1, U2, U4, U8}};
    /// type Map = Stripmined<PitchLinearShape<U8, U1>, U2, U4>;
    /// type Source<P> = PredicatedTileIterator<P, RowMajor, Map, Rows, Aligned>;
    /// type Staged<P> = RegularTileIterator<P, RowMajor, Map, Rows>;
    ///
    /// #[warploom::kernel(threads = 2, shared_bytes = 32)]
    /// fn stage<B: Ampere>(thread: B, x: Global<B, i32>, out: GlobalMut<B, i32>) {
    ///     let (index, origin) = (thread.thread_index(), MatrixCoord::default());
    ///     let staged = Staged::new(View::packed(thread.shared(), MatrixCoord::new(1, 8)), index, origin);
    ///     staged.copy_async(&Source::new(View::packed(x, MatrixCoord::new(1, 4)), index, origin));
    ///     thread.commit_copies();
    ///     thread.wait_for_copies::<U0>();
    ///     out.offset(4 * i64::from(index)).store(staged.load());
    /// }
    ///
    /// let mut out = [-1; 8];
    /// assert!(Stage::simulate(&Simulator::new(), 1, &[1, 2, 3, 4], &mut out).is_clean());
    /// assert_eq!(out, [1, 2, 3, 4, 0, 0, 0, 0]);
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// An access is 4, 8 or 16 bytes, and both layouts keep its elements together.
    #[doc(alias = "cp.async", alias = "cp_async", alias = "cp_async_zfill")]
    #[inline(always)]
    #[track_caller]
    pub fn copy_async<Source: Layout, K: Axis<Coord = Source::Coord>, O: TileOrder>(
        &self,
        from: &PredicatedTileIterator<Global<B, T>, Source, M, K, Aligned, O>,
    ) {
        let site = Location::caller();
        unroll!(B, Copies<Shared<B, T>, Source, L, M>, |access| {
            let first = access * M::ELEMENTS_PER_ACCESS;
            let (to, from) = (self.pointer(first), from.vector(first));
            match const { M::ELEMENTS_PER_ACCESS * size_of::<T>() } {
                4 => to.thread().copy_async_at::<T, U4>(site, to, from.pointer, from.enabled),
                8 => to.thread().copy_async_at::<T, U8>(site, to, from.pointer, from.enabled),
                _ => to.thread().copy_async_at::<T, U16>(site, to, from.pointer, from.enabled),
            }
        });
    }
}

/// Counts the `cp.async` instructions that copy a fragment: one for each access.
struct Copies<P, From, To, M>(PhantomData<(P, From, To, M)>);

impl<P: Pointer, From: Layout, To: Layout, M: ThreadMap> Count for Copies<P, From, To, M> {
    const COUNT: usize = {
        let (access, bytes) = (M::ELEMENTS_PER_ACCESS, M::ELEMENTS_PER_ACCESS * size_of::<P::Element>());
        rule!(matches!(bytes, 4 | 8 | 16), "an asynchronous copy moves 4, 8 or 16 bytes, not {}", bytes);
        let (from, to) = (Vectors::<P, From, M, true>::LENGTH, Vectors::<P, To, M, true>::LENGTH);
        rule!(
            from == access && to == access,
            "the layouts keep {} and {} of an access's {} elements together",
            from,
            to,
            access
        );
        M::Length::VALUE / access
    };
}
