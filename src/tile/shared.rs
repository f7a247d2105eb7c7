//! A tile in shared memory.

use core::marker::PhantomData;
use core::panic::Location;

use typenum::{U8, U16, U64};

use super::storage::{Footprint, Place};
use super::{SharedStorage, Tile};
use crate::backend::{Ampere, Backend, Global, Hopper, Pointer, Shared, TensorCoreElement, WARPGROUP_SIZE};
use crate::iterator::{
    Aligned, MatrixLoadIterator, PredicatedTileIterator, Predicates, RegularTileIterator, TileIterator,
    TileIteratorMut, TileOrder,
};
use crate::layout::{AsMatrix, AsRowMajor, Layout, MatrixLayout, Swizzled128, TensorOpOperand, ThreadMap, WarpgroupC};
use crate::rule::rule;
use crate::shape::{Axis, Extent, MatrixCoord, MatrixShape, Over, PitchLinearCoord, Rows};
use crate::tensor::{Element, Float, View};
use crate::unroll;

/// A tile in shared memory: `R` rows and `C` columns of `T`, in the layout `L`.
///
/// The default layout is the 128-byte swizzle that TMA and `wgmma` take. A value only points to the memory, which
/// [`SharedStorage`](trait@SharedStorage) gives out. No method here has a barrier: put one between a store and another
/// thread's load.
///
/// ```
/// use warploom::backend::{Backend, GlobalMut, Simulator};
/// use warploom::layout::TensorOpC;
/// use warploom::tensor::Tensor;
/// use warploom::tile::{SharedStorage, SharedTile, Tile};
/// use warploom::typenum::{U16, U32};
///
/// type Square<B> = SharedTile<B, i32, U32, U32>;
///
/// #[warploom::kernel(threads = 32, shared_bytes = Square::<B>::BYTES)]
/// fn corner<B: Backend>(thread: B, out: Tensor<GlobalMut<B, i32>, (i32, i32)>) {
///     let square = Square::new(thread);
///     square.store(Tile::<B, i32, TensorOpC<U32, U32>>::from_fn(thread, |row, column| 100 * row + column));
///     thread.barrier();
///     square.transposed().part::<U16, U16>(1, 0).load::<TensorOpC<U16, U16>>().store(out, [0, 0]);
/// }
///
/// let mut out = [0; 4];
/// assert!(Corner::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (2, 2))).is_clean());
/// assert_eq!(out, [16, 116, 17, 117]);
/// ```
///
/// # Compile-time rules
///
/// - The tile is a whole number of its layout's atoms. For the default layout, those are 8 rows of 128 bytes.
/// - A thread map that loads, stores or copies the tile has the tile's shape. Take a [`part`](Self::part) for a smaller
///   map.
#[doc(alias = "st", alias = "smem", alias = "__shared__")]
pub struct SharedTile<B: Backend, T, R, C, L = AsRowMajor<Swizzled128<T>>> {
    pointer: Shared<B, T>,
    /// The layout of the whole tile, of which this may be a part.
    layout: L,
    /// The first element's offset from `pointer`, for moves that are not whole periods of the layout.
    pub(super) origin: MatrixCoord,
    shape: PhantomData<(R, C)>,
}

impl<B: Backend, T: Copy, R, C, L: Copy> Copy for SharedTile<B, T, R, C, L> {}

impl<B: Backend, T: Copy, R, C, L: Copy> Clone for SharedTile<B, T, R, C, L> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend, T: Element, R: Extent, C: Extent, L: MatrixLayout> SharedStorage for SharedTile<B, T, R, C, L> {
    type Backend = B;

    const FOOTPRINT: Footprint = footprint::<T, L>(Self::EXTENT);

    #[inline(always)]
    fn at(place: Place<B>) -> Self {
        Self {
            pointer: place.bytes.cast(),
            layout: L::packed(Self::EXTENT),
            origin: MatrixCoord::default(),
            shape: PhantomData,
        }
    }
}

#[track_caller]
const fn footprint<T, L: Layout>(MatrixCoord { row, column }: MatrixCoord) -> Footprint {
    let extent = if L::STRIDED_FIRST { PitchLinearCoord::new(column, row) } else { PitchLinearCoord::new(row, column) };
    let (atom, size) = (L::VALUE.atom(), size_of::<T>());
    rule!(
        !L::VALUE.is_open() || extent.contiguous % atom.contiguous == 0 && extent.strided % atom.strided == 0,
        "a shared tile of {} lines of {} is not whole atoms of its layout, which are {} lines of {}: name a narrower \
         swizzle as its last parameter, or `RowMajor`",
        extent.strided,
        extent.contiguous,
        atom.strided,
        atom.contiguous,
    );
    L::VALUE.check_tile(extent);
    let bytes = L::VALUE.capacity(extent, L::VALUE.packed_stride(extent)) as usize * size;
    Footprint { payload: (row * column) as usize * size, ..Footprint::of(bytes, L::VALUE.alignment_bytes()) }
}

impl<B: Backend, T: Element, R: Extent, C: Extent, L: MatrixLayout> SharedTile<B, T, R, C, L> {
    /// The tile's numbers of rows and columns.
    pub const EXTENT: MatrixCoord = MatrixShape::<R, C>::EXTENT;

    /// The transpose, in the same memory.
    #[inline(always)]
    pub fn transposed(self) -> SharedTile<B, T, C, R, L::Transposed> {
        let origin = MatrixCoord::new(self.origin.column, self.origin.row);
        SharedTile { pointer: self.pointer, layout: self.layout.transposed(), origin, shape: PhantomData }
    }

    /// The subtile of `Height` x `Width` at this `row` and `column`, which count in subtiles.
    ///
    /// The simulator checks that it lies within the tile.
    ///
    /// # Compile-time rules
    ///
    /// `Height` divides `R`, and `Width` divides `C`.
    #[doc(alias = "subtile", alias = "local_tile")]
    #[inline(always)]
    #[track_caller]
    pub fn part<Height: Extent, Width: Extent>(self, row: u32, column: u32) -> SharedTile<B, T, Height, Width, L> {
        const { check_part(Self::EXTENT, MatrixShape::<Height, Width>::EXTENT) }
        let is_inside = (row as usize) < R::VALUE / Height::VALUE && (column as usize) < C::VALUE / Width::VALUE;
        self.thread().expect(is_inside, "a part lies within its tile");
        self.moved(MatrixShape::<Height, Width>::EXTENT, [row, column])
    }

    /// The first `Height` rows and `Width` columns, which need not divide the tile as a [`part`](Self::part) does.
    ///
    /// [`Pending::mma_into_first`](super::Pending::mma_into_first) has an example.
    ///
    /// # Compile-time rules
    ///
    /// `Height` is at most `R`, and `Width` at most `C`.
    #[inline(always)]
    pub fn first<Height: Extent, Width: Extent>(self) -> SharedTile<B, T, Height, Width, L> {
        const {
            let fits = Height::VALUE <= R::VALUE && Width::VALUE <= C::VALUE;
            rule!(fits, "a {} x {} tile has no first {} x {}", R::VALUE, C::VALUE, Height::VALUE, Width::VALUE);
        }
        SharedTile { pointer: self.pointer, layout: self.layout, origin: self.origin, shape: PhantomData }
    }

    /// Loads the tile into registers, under the thread map `M`.
    #[inline(always)]
    #[track_caller]
    pub fn load<M: ThreadMap>(self) -> Tile<B, T, M> {
        const { check_shape(Self::EXTENT, AsMatrix::<M>::PARTITION.tile, false) }
        Tile::from_fragment(self.thread(), self.tiles::<AsMatrix<M>>().load())
    }

    /// Stores `tile` from registers to this shared memory.
    #[inline(always)]
    #[track_caller]
    pub fn store<M: ThreadMap>(self, tile: Tile<B, T, M>) {
        const { check_shape(Self::EXTENT, AsMatrix::<M>::PARTITION.tile, false) }
        let predicates = if Tile::<B, T, M>::is_first_copy(tile.thread) { Predicates::ALL } else { Predicates::NONE };
        self.tiles::<AsMatrix<M>>().store_if(predicates, tile.values);
    }

    /// A [`View`] of the memory, for an iterator, and the coordinate in that view of the tile's first element.
    #[inline(always)]
    pub fn view(self) -> (View<Shared<B, T>, L>, MatrixCoord) {
        (View::new(self.pointer, self.layout, self.origin + Self::EXTENT), self.origin)
    }

    #[inline(always)]
    pub(super) fn thread(self) -> B {
        self.pointer.thread()
    }

    /// The view that starts at the tile's first element, for TMA and `wgmma`, which do the swizzle themselves.
    #[inline(always)]
    pub(super) fn aligned_view(self) -> View<Shared<B, T>, L> {
        View::new(self.pointer.offset(self.layout.offset(self.origin)), self.layout, Self::EXTENT)
    }

    /// The tile that starts `steps` times `step` further on. Whole periods go into the pointer, where they cost least.
    #[inline(always)]
    pub(super) fn moved<Height, Width>(self, step: MatrixCoord, steps: [u32; 2]) -> SharedTile<B, T, Height, Width, L> {
        let [step, distance] =
            [step, MatrixCoord::new(steps[0] as i32 * step.row, steps[1] as i32 * step.column)].map(L::to_pitch_linear);
        let whole = |step: i32, period: Option<i32>| i32::from(period.is_some_and(|period| step % period == 0));
        let periods = PitchLinearCoord::new(
            distance.contiguous * whole(step.contiguous, L::PERIOD[0]),
            distance.strided * whole(step.strided, L::PERIOD[1]),
        );
        let (pointer, origin) = (
            self.pointer.offset(self.layout.distance(periods)),
            self.origin + L::from_pitch_linear(distance - periods),
        );
        SharedTile { pointer, layout: self.layout, origin, shape: PhantomData }
    }

    #[inline(always)]
    pub(super) fn tiles<M: ThreadMap>(self) -> RegularTileIterator<Shared<B, T>, L, M, Rows> {
        RegularTileIterator::within_tile(self.view().0, self.thread().thread_index(), self.origin)
    }
}

impl<B: Ampere, T: Element, R: Extent, C: Extent, L: MatrixLayout> SharedTile<B, T, R, C, L> {
    /// Loads the tile into registers by `ldmatrix`, as an operand of `mma.sync`. It needs sm_80.
    #[doc(alias = "ldmatrix", alias = "ldsm")]
    #[inline(always)]
    #[track_caller]
    pub fn load_matrices<M: TensorOpOperand>(self) -> Tile<B, T, M> {
        Tile::new(self.thread(), self.matrices::<M>().load())
    }

    #[inline(always)]
    pub(super) fn matrices<M: TensorOpOperand>(self) -> MatrixLoadIterator<B, T, L, M> {
        const { check_shape(Self::EXTENT, M::PARTITION.tile, false) }
        MatrixLoadIterator::new(self.view().0, self.thread().thread_index(), self.origin)
    }

    /// Starts a `cp.async` copy of the iterator's current tile into this shared memory. It needs sm_80.
    ///
    /// The iterator's map shares out the copy. A [`Ring`](super::Ring) commits the copies and waits for them, and has
    /// an example.
    ///
    /// # Compile-time rules
    ///
    /// The source has the shared tile's order, since `cp.async` cannot transpose, and its map has the tile's shape.
    #[doc(alias = "cp.async")]
    #[inline(always)]
    #[track_caller]
    pub fn copy_async<Source: Layout, M: ThreadMap>(
        self,
        tiles: &PredicatedTileIterator<
            Global<B, T>,
            Source,
            M,
            impl Axis<Coord = Source::Coord>,
            Aligned,
            impl TileOrder,
        >,
    ) {
        const {
            rule!(
                Source::STRIDED_FIRST == L::STRIDED_FIRST,
                "`cp.async` cannot transpose: give the shared tile the matrix's order"
            )
        }
        const { check_shape(Self::EXTENT, M::PARTITION.in_memory_order(L::STRIDED_FIRST).tile, L::STRIDED_FIRST) }
        self.tiles::<M>().copy_async(tiles);
    }
}

impl<B: Hopper, T: Float + TensorCoreElement, C: Extent, L: MatrixLayout> SharedTile<B, T, U64, C, L> {
    /// Stores a warpgroup's tile of 16-bit elements by `stmatrix`, 16 bytes to a lane in either order. It needs sm_90.
    ///
    /// [`Pending::mma_into_first`](super::Pending::mma_into_first) has an example.
    ///
    /// # Compile-time rules
    ///
    /// `C` is a multiple of 16.
    #[doc(alias = "stmatrix", alias = "stsm", alias = "SM90_U32x4_STSM_N", alias = "SM90_U16x8_STSM_T")]
    #[inline(always)]
    #[track_caller]
    pub fn store_matrices(self, tile: Tile<B, T, WarpgroupC<C>>) {
        const { rule!(C::VALUE.is_multiple_of(16), "`stmatrix` stores 16 columns at a time, not {}", C::VALUE % 16) }
        let (site, index) = (Location::caller(), (tile.thread.pin(tile.thread.thread_index()) % WARPGROUP_SIZE) as i32);
        let matrix = MatrixCoord::new(index / 32 * 16 + (index & 8), (index & 16) / 2);
        let line = if L::STRIDED_FIRST { MatrixCoord::new(index % 8, 0) } else { MatrixCoord::new(0, index % 8) };
        unroll!(B, Over<C, U16>, |square| {
            let square_of_tile = self.part::<U64, U16>(0, square as u32);
            let row = square_of_tile.pointer.offset(self.layout.offset(square_of_tile.origin + matrix + line));
            tile.thread.store_matrices(site, row.cast(), tile.values.part::<U8>(square).recast(), !L::STRIDED_FIRST);
        });
    }
}

#[track_caller]
const fn check_part(whole: MatrixCoord, part: MatrixCoord) {
    let divides = part.row > 0 && part.column > 0 && whole.row % part.row == 0 && whole.column % part.column == 0;
    rule!(divides, "parts of {} x {} do not divide a {} x {} tile", part.row, part.column, whole.row, whole.column);
}

#[track_caller]
const fn check_shape(shared: MatrixCoord, held: [i32; 2], is_turned: bool) {
    let [rows, columns] = if is_turned { [held[1], held[0]] } else { held };
    rule!(
        shared.row == rows && shared.column == columns,
        "the shared tile is {} x {}, but the thread map's tile is {} x {}: take a `part` of the larger",
        shared.row,
        shared.column,
        rows,
        columns,
    );
}
