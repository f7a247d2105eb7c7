//! Transposing 4 x 4 accesses of bytes in registers.

use core::marker::PhantomData;

use bytemuck::{bytes_of, cast_slice_mut, pod_read_unaligned};

use super::traits::{Residue, Walk};
use super::{Alignment, Masked, PredicatedTileIterator, Predicates, TileIterator, TileIteratorMut, TileOrder};
use crate::backend::{Backend, Pointer, PointerMut};
use crate::layout::{Layout, ThreadMap};
use crate::rule::rule;
use crate::shape::{Axis, Count, Extent};
use crate::tensor::{Element, Fragment, View};
use crate::{Sealed, unroll};

/// A tile iterator that transposes each 4 x 4 access of bytes in registers, as `dp4a` operands need.
///
/// It wraps a [`PredicatedTileIterator`] with a [`ThreadTile2d`](crate::layout::ThreadTile2d) map, and visits the same
/// tiles in the same order, with the same bounds. It transposes each access after a load, and back before a store. So
/// for access `a`, and `x` and `y` from 0 to 3,
///
/// ```text
/// fragment[16 * a + 4 * x + y] = inner_fragment[16 * a + 4 * y + x]
/// ```
///
/// which is element `x` of the access's line `y`, as [`StridedFirst`](crate::layout::StridedFirst) describes. That
/// brings four elements along K together for [`dot4`](Backend::dot4) when lines do not run along K.
///
/// One thread walks four accesses along the columns. Each cell is `position:index in the fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-transposing"))]
///
/// ```
/// # use warploom::{backend::Simulator, iterator::Transposing, layout::ThreadTile2d};
/// # use warploom::{prelude::*, typenum::{U1, U4}};
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, ThreadTile2d<PitchLinearShape<U4, U4>, U1>, Rows>;
///
/// #[warploom::kernel(threads = 1)]
/// fn by_columns<B: Backend>(_thread: B, x: Global<B, u8>, out: GlobalMut<B, u8>) {
///     let view = View::packed(x, MatrixCoord::new(4, 4));
///     out.store(Transposing::<Tiles<_>>::new(view, 0, MatrixCoord::default()).load());
/// }
///
/// let (x, mut out) = (Vec::from_iter(0..16), [0; 16]);
/// assert!(ByColumns::simulate(&Simulator::new(), 1, &x, &mut out).is_clean());
/// assert_eq!(out[..8], [0, 4, 8, 12, 1, 5, 9, 13]);
/// ```
///
/// # Compile-time rules
///
/// An access is 4 x 4 elements, and an element is one byte.
#[doc(alias = "PredicatedTileIterator2dThreadTile")]
#[derive(Clone, Copy)]
pub struct Transposing<I>(I);

impl<I> Sealed for Transposing<I> {}

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder> TileIterator
    for Transposing<PredicatedTileIterator<P, L, M, A, V, O>>
{
    type View = View<P, L>;
    type Coord = L::Coord;
    type Fragment = Fragment<P::Element, M::Length>;
    const WALK: Walk = PredicatedTileIterator::<P, L, M, A, V, O>::WALK;

    #[inline(always)]
    fn new(view: View<P, L>, thread: u32, origin: L::Coord) -> Self {
        const { check_accesses(Self::WALK.access, size_of::<P::Element>()) }
        Self(TileIterator::new(view, thread, origin))
    }

    #[inline(always)]
    fn residue(&self) -> Residue {
        self.0.residue()
    }

    #[inline(always)]
    fn require_residue_at(&self, residue: Residue) {
        self.0.require_residue_at(residue);
    }

    #[inline(always)]
    fn coordinate(&self, index: usize) -> L::Coord {
        self.0.coordinate(index / 16 * 16 + index % 4 * 4 + index / 4 % 4)
    }

    #[inline(always)]
    fn load_with(&self, offset: L::Coord, predicates: Predicates) -> Self::Fragment {
        transpose_accesses(self.0.thread(), self.0.load_with(offset, predicates))
    }

    #[inline(always)]
    fn step(&mut self, count: i32) {
        self.0.step(count);
    }

    #[inline(always)]
    fn move_tiles(&mut self, tiles: L::Coord) {
        self.0.move_tiles(tiles);
    }

    #[inline(always)]
    fn move_elements(&mut self, elements: i64) {
        self.0.move_elements(elements);
    }
}

impl<P: PointerMut, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder> TileIteratorMut
    for Transposing<PredicatedTileIterator<P, L, M, A, V, O>>
{
    #[inline(always)]
    fn store_with(&self, offset: L::Coord, predicates: Predicates, fragment: Self::Fragment) {
        self.0.store_with(offset, predicates, transpose_accesses(self.0.thread(), fragment));
    }
}

impl<I: Masked> Masked for Transposing<I>
where
    Self: TileIterator,
{
    #[inline(always)]
    fn tile_count(&self) -> i32 {
        self.0.tile_count()
    }

    #[inline(always)]
    fn mask(&self) -> Predicates {
        self.0.mask()
    }

    #[inline(always)]
    fn set_mask(&mut self, mask: Predicates) {
        self.0.set_mask(mask);
    }

    #[inline(always)]
    fn restore_mask(&mut self, saved: &Self) {
        self.0.restore_mask(&saved.0);
    }
}

#[track_caller]
const fn check_accesses([width, height]: [i32; 2], bytes: usize) {
    rule!(
        width == 4 && height == 4 && bytes == 1,
        "only accesses of 4 x 4 elements of 1 byte can be transposed, not {} x {} of {}",
        width,
        height,
        bytes,
    );
}

struct Accesses<N>(PhantomData<N>);

impl<N: Extent> Count for Accesses<N> {
    const COUNT: usize = N::VALUE / 16;
}

#[inline(always)]
fn transpose_accesses<B: Backend, T: Element, N: Extent>(thread: B, mut fragment: Fragment<T, N>) -> Fragment<T, N> {
    unroll!(B, Accesses<N>, |access| {
        // With wider elements, a `recast` would add compile errors of its own to the one from `check_accesses`.
        let bytes = &mut cast_slice_mut::<T, u8>(&mut fragment)[16 * access..][..16];
        let lines: [u32; 4] = pod_read_unaligned(bytes);
        // Interleave the bytes of each pair of lines, then interleave the pairs.
        let left = [0, 2].map(|line| thread.permute_bytes(lines[line], lines[line + 1], [0, 4, 1, 5]));
        let right = [0, 2].map(|line| thread.permute_bytes(lines[line], lines[line + 1], [2, 6, 3, 7]));
        let columns = [
            thread.permute_bytes(left[0], left[1], [0, 1, 4, 5]),
            thread.permute_bytes(left[0], left[1], [2, 3, 6, 7]),
            thread.permute_bytes(right[0], right[1], [0, 1, 4, 5]),
            thread.permute_bytes(right[0], right[1], [2, 3, 6, 7]),
        ];
        bytes.copy_from_slice(bytes_of(&columns));
    });
    fragment
}
