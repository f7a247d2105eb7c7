//! The warp iterator that loads with `ldmatrix`.

use core::marker::PhantomData;
use core::panic::Location;

use typenum::{U8, U16};

use super::cursor::{Cursor, along};
use super::traits::Walk;
use super::{Predicates, TileIterator};
use crate::backend::{Ampere, Pointer, Shared, Site};
use crate::layout::{Layout, MatrixLines, TensorOpOperand, ThreadMap};
use crate::rule::rule;
use crate::shape::{Axis, Count, Extent, MatrixCoord};
use crate::tensor::{Element, Fragment, View};
use crate::{Sealed, unroll};

/// A warp-level tile iterator that loads a tensor core's operand from shared memory with `ldmatrix`. It needs sm_80.
///
/// `new` takes the lane, and bounds are not checked. The iterator starts with the tile at its origin, and each step
/// moves one whole tile along K. At position `p`, element `e` of lane `l` is at
///
/// ```text
/// layout(origin + p * step + M::initial_offset(l) + M::element_offset(e))
/// ```
///
/// where `step` is the tile's depth along K, and 0 along the other axis. So its fragments equal an
/// [`MmaTileIterator`](super::MmaTileIterator)'s with the same map, but each instruction loads four 8 x 8 matrices. The
/// whole warp must load together. Predicates zero elements after the load, and do not keep them from being read.
///
/// A warp walks two tiles of `TensorOpA<U16, U16>`. Each cell is its position, and [the map](crate::layout::TensorOpA)
/// shows which lane holds it.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-ldmatrix"))]
///
/// ```
/// # use warploom::{backend::{Ampere, Simulator}, iterator::MatrixLoadIterator, layout::TensorOpA};
/// # use warploom::{prelude::*, typenum::{U8, U16}};
/// #[warploom::kernel(threads = 32, shared_bytes = 512)]
/// fn fragments<B: Ampere>(thread: B, a: Global<B, u16>, out: GlobalMut<B, u16>) {
///     let (lane, own) = (thread.thread_index(), 8 * i64::from(thread.thread_index()));
///     let tile = View::<_, RowMajor>::packed(thread.shared(), MatrixCoord::new(16, 16));
///     tile.pointer.offset(own).store(a.offset(own).load::<U8>());
///     thread.barrier();
///     let tiles = MatrixLoadIterator::<B, u16, _, TensorOpA<U16, U16>>::new(tile, lane, MatrixCoord::default());
///     out.offset(own).store(tiles.load());
/// }
///
/// let (a, mut out) = (Vec::from_iter(0..256), [0; 256]);
/// assert!(Fragments::simulate(&Simulator::new(), 1, &a, &mut out).is_clean());
/// // Lane 0 gets the first two elements of each 8 x 8 matrix.
/// assert_eq!(out[..8], [0, 1, 128, 129, 8, 9, 136, 137]);
/// ```
///
/// [`Ampere`] has an example that multiplies such fragments.
///
/// # Compile-time rules
///
/// - The map's tile is 32 bytes deep along K.
/// - The layout keeps aligned runs of 16 bytes together, as
///   [`TensorOpMultiplicand`](crate::layout::TensorOpMultiplicand) does.
/// - Lines run along K, unless an element is 2 bytes, which is the only size that `ldmatrix` transposes.
/// - A layout that is made for one size of element gets elements of that size.
#[doc(alias = "ldsm")]
#[doc(alias = "MmaTensorOpMultiplicandTileIterator", alias = "ldmatrix")]
pub struct MatrixLoadIterator<B: Ampere, T, L, M> {
    lines: Cursor<Shared<B, T>, L, MatrixLines<M, L>>,
    /// The offset from the line whose address this lane gives `ldmatrix` to the first element of the lane's fragment.
    to_fragment: MatrixCoord,
}

impl<B: Ampere, T: Copy, L: Copy, M> Copy for MatrixLoadIterator<B, T, L, M> {}

impl<B: Ampere, T: Copy, L: Copy, M> Clone for MatrixLoadIterator<B, T, L, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Ampere, T, L, M> Sealed for MatrixLoadIterator<B, T, L, M> {}

/// Counts the `ldmatrix` instructions that load a fragment.
struct Loads<T, L, M>(PhantomData<(T, L, M)>);

impl<T, L: Layout, M: TensorOpOperand> Loads<T, L, M> {
    /// Whether `ldmatrix` must transpose, because lines do not run along K.
    const TRANSPOSED: bool = L::STRIDED_FIRST == (M::Axis::RANK == 0);
}

impl<T, L: Layout, M: TensorOpOperand> Count for Loads<T, L, M> {
    const COUNT: usize = {
        let (bytes, depth) = (size_of::<T>(), M::PARTITION.tile[M::Axis::RANK] as usize);
        rule!(bytes * depth == 32, "an instruction is 32 bytes deep, not {} elements of {}", depth, bytes);
        rule!(bytes == 2 || !Self::TRANSPOSED, "a matrix load transposes elements of 2 bytes, not {}", bytes);
        if let Some(run) = L::VALUE.linear_run(0, 1, 1) {
            let run = run as usize * bytes;
            rule!(run.is_multiple_of(16), "a matrix load needs runs of 16 bytes, not {}", run);
        }
        M::Length::VALUE * bytes / 16
    };
}

impl<B: Ampere, T: Element, L: Layout<Coord = MatrixCoord>, M: TensorOpOperand> MatrixLoadIterator<B, T, L, M> {
    /// Does `load_at`, and has the simulator attribute the accesses to the source line `site`.
    #[inline(always)]
    pub(crate) fn load_for(&self, site: Site, offset: MatrixCoord) -> Fragment<T, M::Length> {
        let (mut lines, mut fragment) = (self.lines, Fragment::<T, M::Length>::zero());
        lines.move_by(L::to_pitch_linear(offset));
        unroll!(B, Loads<T, L, M>, |load| {
            let line = lines.pointer(Cursor::<Shared<B, T>, L, MatrixLines<M, L>>::element(load));
            let words = line.thread().load_matrices_at::<u16, U8>(site, line.cast(), Loads::<T, L, M>::TRANSPOSED);
            bytemuck::cast_slice_mut(&mut fragment)[16 * load..][..16].copy_from_slice(&words.recast::<u8, U16>());
        });
        fragment
    }
}

impl<B: Ampere, T: Element, L: Layout<Coord = MatrixCoord>, M: TensorOpOperand> TileIterator
    for MatrixLoadIterator<B, T, L, M>
{
    type View = View<Shared<B, T>, L>;
    type Coord = MatrixCoord;
    type Fragment = Fragment<T, M::Length>;
    const WALK: Walk = Cursor::<Shared<B, T>, L, M>::walk(M::Axis::RANK);

    #[inline(always)]
    fn new(view: Self::View, lane: u32, origin: MatrixCoord) -> Self {
        let to_fragment = M::initial_offset(lane) - MatrixLines::<M, L>::initial_offset(lane);
        Self { lines: Cursor::new(view.pointer, view.layout, lane, origin), to_fragment }
    }

    #[inline(always)]
    fn coordinate(&self, index: usize) -> MatrixCoord {
        L::from_pitch_linear(self.lines.position()) + self.to_fragment + M::element_offset(index)
    }

    #[inline(always)]
    fn load_with(&self, offset: MatrixCoord, predicates: Predicates) -> Self::Fragment {
        let mut fragment = self.load_for(Location::caller(), offset);
        if predicates != Predicates::ALL {
            unroll!(B, M::Length, |index| if !predicates.allows(index / M::ELEMENTS_PER_ACCESS) {
                fragment[index] = T::zero();
            });
        }
        fragment
    }

    #[inline(always)]
    fn step(&mut self, count: i32) {
        self.move_tiles(along(M::Axis::RANK, count));
    }

    #[inline(always)]
    fn move_tiles(&mut self, tiles: MatrixCoord) {
        self.lines.move_tiles(L::to_pitch_linear(tiles));
    }

    #[inline(always)]
    fn move_elements(&mut self, elements: i64) {
        self.lines.move_elements(elements);
    }
}
