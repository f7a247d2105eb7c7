//! The kernel: one source for GPUs, CPUs and the simulator.

use core::marker::PhantomData;

use typenum::{U1, U16, U64, U256};

use super::patch::transpose_patch;
use crate::backend::{Backend, Global, GlobalMut};
use crate::iterator::{
    Aligned, Alignment, AnyAlignment, PredicatedTileIterator, RegularTileIterator, TileIterator, TileIteratorMut,
};
use crate::kernel::lines::{Lines, divide};
use crate::layout::{RowMajor, Stripmined, ThreadMap};
use crate::shape::{Extent, MatrixCoord, PitchLinearCoord, PitchLinearShape, Rows, SharedBy};
use crate::tensor::{Element, View};

/// A block's tile is a square of *patches*, each a square of elements that one thread transposes in its registers.
pub trait Config: 'static {
    /// The patches along a tile.
    const WIDTH: usize;

    /// The elements along a patch.
    const SIDE: usize;

    /// Which thread takes which patches.
    type Patches: ThreadMap<Coord = PitchLinearCoord>;

    /// A patch, as one access for each line.
    type Patch: ThreadMap;

    type Alignment: Alignment;
}

pub struct Squares<Width, Side, Threads, V>(PhantomData<(Width, Side, Threads, V)>);

impl<Width: Extent, Side: Extent, Threads: Extent, V: Alignment> Config for Squares<Width, Side, Threads, V>
where
    PitchLinearShape<Width, Width>: SharedBy<Threads>,
    PitchLinearShape<Side, Side>: SharedBy<U1>,
{
    const WIDTH: usize = Width::VALUE;
    const SIDE: usize = Side::VALUE;
    type Patches = Stripmined<PitchLinearShape<Width, Width>, Threads>;
    type Patch = Stripmined<PitchLinearShape<Side, Side>, U1, Side>;
    type Alignment = V;
}

/// For a GPU, where every line is aligned. `Side` elements are 16 bytes.
pub type ByVector<Side> = Squares<U16, Side, U256, Aligned>;

/// For a GPU, with any lines.
pub type ByElement = Squares<U64, U1, U256, AnyAlignment>;

/// For a CPU.
#[cfg(feature = "std")]
pub type OneThread = Squares<U16, typenum::U4, U1, AnyAlignment>;

/// The tiles along the lines, and across them.
#[inline(always)]
pub fn tile_counts<C: Config>(extent: MatrixCoord) -> [u32; 2] {
    [extent.column, extent.row].map(|extent| (extent as u32).div_ceil((C::WIDTH * C::SIDE) as u32))
}

/// From one row of patches to the next in shared memory. The padding spreads a column of them over the banks.
const fn pitch<T, C: Config>() -> usize {
    let word = 4usize.div_ceil(size_of::<T>());
    C::WIDTH * C::SIDE + if C::SIDE > word { C::SIDE } else { word }
}

type Patch<P, C> = PredicatedTileIterator<P, RowMajor, <C as Config>::Patch, Rows, <C as Config>::Alignment>;

/// Patches change places through shared memory, so that a warp both reads and writes along lines.
#[warploom::kernel(threads = C::Patches::THREADS, shared_bytes = C::SIDE * C::WIDTH * pitch::<T, C>() * size_of::<T>())]
pub fn transpose_tile<B: Backend, T: Element, C: Config>(
    thread: B,
    x: Global<B, T>,
    y: GlobalMut<B, T>,
    source: Lines,
    destination: Lines,
) {
    let [along, across] = tile_counts::<C>(source.extent);
    let (rest, tile_row) = divide(thread.block_index().x, across);
    let (batch, tile_column) = divide(rest, along);
    let (x, y) = (source.view(x, batch), destination.view(y, batch));

    let (side, pitch) = (C::SIDE as i32, pitch::<T, C>() as i32);
    let origin = |tile_row: u32, tile_column: u32, patch: PitchLinearCoord| {
        let first = |tile: u32, patch: i32| (tile as i32 * C::WIDTH as i32 + patch) * side;
        MatrixCoord::new(first(tile_row, patch.strided), first(tile_column, patch.contiguous))
    };
    // All the patches lie side by side, so that neighbouring threads make neighbouring accesses.
    let staging = View::packed(thread.shared(), MatrixCoord::new(side, C::WIDTH as i32 * pitch));
    let staged = |row: i32, column: i32| {
        let origin = MatrixCoord::new(0, row * pitch + column * side);
        RegularTileIterator::<_, RowMajor, C::Patch, Rows>::new(staging, 0, origin)
    };
    let own_patches = (0..<C::Patches as ThreadMap>::Length::VALUE)
        .map(|index| C::Patches::initial_offset(thread.thread_index()) + C::Patches::element_offset(index));

    for patch in own_patches.clone() {
        let values = Patch::<_, C>::new(x, 0, origin(tile_row, tile_column, patch)).load();
        staged(patch.contiguous, patch.strided).store(transpose_patch(thread, values));
    }
    thread.barrier();
    for patch in own_patches {
        let values = staged(patch.strided, patch.contiguous).load();
        Patch::<_, C>::new(y, 0, origin(tile_column, tile_row, patch)).store(values);
    }
}
