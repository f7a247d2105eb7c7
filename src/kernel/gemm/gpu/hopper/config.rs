//! The kernel's two sizes of tile, and what they make of a block's shared memory and its share of the work.

use core::marker::PhantomData;

use typenum::{U4, U6, U16, U128, U256};

use super::CONSUMERS;
use crate::backend::{Hopper, Pointer, Shared, WARPGROUP_SIZE};
use crate::iterator::Pipeline;
use crate::kernel::gemm::gpu::schedule::{Schedule, Work};
use crate::kernel::gemm::gpu::staging::PATCH_BYTES;
use crate::kernel::gemm::gpu::tensor_core::TensorCoreGemm;
use crate::layout::{
    AsColumnMajor, AsRowMajor, ColumnMajor, Layout, MmaMap, RowMajor, Swizzled128, TensorOpC, WARP_SIZE,
};
use crate::shape::{Extent, GemmCoord, MatrixCoord, MatrixShape, PitchLinearCoord};
use crate::tensor::View;

/// The rows of a block's tile, and the columns of B that each block of a cluster loads for all.
pub const SIDE: i32 = 128;

pub type TileOfA<T> = MatrixShape<U128, <T as TensorCoreGemm>::Line>;
pub type TileOfB<T> = MatrixShape<<T as TensorCoreGemm>::Line, U128>;

/// The size of either.
pub const TILE_BYTES: u32 = 128 * SIDE as u32;

pub trait Config: 'static {
    const NAME: &'static str;

    /// The blocks of a cluster take tiles one below another, and share their B.
    const CLUSTER: u32;

    /// Roughly how long one stage takes on an H100.
    const STEP_NANOSECONDS: u64;

    /// A warp's 16 rows.
    type Sums: MmaMap;

    type Stages: Extent;
}

/// Tiles of 128 x 256, which make the most of each load.
pub struct Wide;

/// Tiles of 128 x 128, for a product with too few wide ones to fill the card.
pub struct Narrow;

impl Config for Wide {
    const NAME: &'static str = "wide";
    const CLUSTER: u32 = 2;
    const STEP_NANOSECONDS: u64 = 750;
    type Sums = TensorOpC<U16, U256>;
    type Stages = U4;
}

impl Config for Narrow {
    const NAME: &'static str = "narrow";
    const CLUSTER: u32 = 1;
    const STEP_NANOSECONDS: u64 = 450;
    type Sums = TensorOpC<U16, U128>;
    type Stages = U6;
}

/// A cluster's tile.
pub const fn tile<T: TensorCoreGemm, C: Config>() -> GemmCoord {
    GemmCoord::new(SIDE * C::CLUSTER as i32, SIDE * C::CLUSTER as i32, T::Line::VALUE as i32)
}

/// The order of an operand, which it keeps in shared memory.
pub trait Order: Layout<Coord = MatrixCoord> {
    type Over<L: Layout<Coord = PitchLinearCoord>>: Layout<Coord = MatrixCoord>;
}

impl Order for RowMajor {
    type Over<L: Layout<Coord = PitchLinearCoord>> = AsRowMajor<L>;
}

impl Order for ColumnMajor {
    type Over<L: Layout<Coord = PitchLinearCoord>> = AsColumnMajor<L>;
}

pub type Staged<O, T> = <O as Order>::Over<Swizzled128<T>>;

pub const fn stage_bytes<C: Config>() -> u32 {
    (1 + C::CLUSTER) * TILE_BYTES
}

/// Each consumer warp has two patches, and fills one while the other is stored.
const PATCHES: usize = (2 * CONSUMERS * WARPGROUP_SIZE / WARP_SIZE) as usize;

const fn patches_start<C: Config>() -> usize {
    C::Stages::VALUE * stage_bytes::<C>() as usize
}

pub const fn shared_bytes<C: Config>() -> usize {
    patches_start::<C>() + PATCHES * PATCH_BYTES + 2 * C::Stages::VALUE * size_of::<u64>()
}

/// A block's shared memory: the stages, each A and then B; the patches; and the barriers.
pub struct Memory<B, T, C, Left, Right> {
    pub thread: B,
    types: PhantomData<(T, C, Left, Right)>,
}

impl<B: Hopper, T: TensorCoreGemm, C: Config, Left: Order, Right: Order> Memory<B, T, C, Left, Right> {
    #[inline(always)]
    pub fn new(thread: B) -> Self {
        Self { thread, types: PhantomData }
    }

    /// A stage's A, from `row` on.
    #[inline(always)]
    pub fn a(&self, stage: u32, row: i32) -> View<Shared<B, T>, Staged<Left, T>> {
        self.view(stage * stage_bytes::<C>(), TileOfA::<T>::EXTENT, MatrixCoord::new(row, 0))
    }

    /// A stage's B, from `column` on.
    #[inline(always)]
    pub fn b(&self, stage: u32, column: i32) -> View<Shared<B, T>, Staged<Right, T>> {
        self.view(stage * stage_bytes::<C>() + TILE_BYTES, tile::<T, C>().kn(), MatrixCoord::new(0, column))
    }

    /// The first of the two patches of this consumer warp.
    #[inline(always)]
    pub fn patches(&self, warp: u32) -> Shared<B, u8> {
        self.byte(patches_start::<C>() as u32 + 2 * warp * PATCH_BYTES as u32)
    }

    #[inline(always)]
    pub fn pipeline(&self) -> Pipeline<B, C::Stages> {
        Pipeline::new(self.byte((patches_start::<C>() + PATCHES * PATCH_BYTES) as u32).cast())
    }

    /// The block's place in its cluster.
    #[inline(always)]
    pub fn rank(&self) -> u32 {
        if C::CLUSTER > 1 { self.thread.cluster_rank() } else { 0 }
    }

    /// Calls `visit` with each of the block's tiles, and the stages that it takes.
    #[inline(always)]
    pub fn for_each_tile(&self, schedule: &Schedule, size: GemmCoord, mut visit: impl FnMut(Work, u32)) {
        let clusters = self.thread.grid().x / C::CLUSTER;
        let mut index = self.thread.block_index().x / C::CLUSTER;
        while index < schedule.count {
            let mut work = schedule.work(index, size, tile::<T, C>());
            work.origin.m += SIDE * self.rank() as i32;
            visit(work, ((work.limit.k - work.origin.k) as u32).div_ceil(T::Line::VALUE as u32));
            index += clusters;
        }
    }

    #[inline(always)]
    fn byte(&self, offset: u32) -> Shared<B, u8> {
        self.thread.shared().offset(offset.into())
    }

    #[inline(always)]
    fn view<L: Layout<Coord = MatrixCoord>>(
        &self,
        start: u32,
        extent: MatrixCoord,
        origin: MatrixCoord,
    ) -> View<Shared<B, T>, L> {
        let layout = L::packed(extent);
        // An origin is a multiple of 64. Saying so lets the swizzle fold away.
        let origin = MatrixCoord::new(origin.row & !63, origin.column & !63);
        View::new(self.byte(start).cast::<T>().offset(layout.offset(origin)), layout, extent - origin)
    }
}
