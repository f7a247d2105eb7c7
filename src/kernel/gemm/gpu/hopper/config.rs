//! The kernel's two sizes of tile, and the layout of a block's shared memory for each.

use typenum::{U1, U2, U4, U6, U8, U128};

use crate::backend::Hopper;
use crate::kernel::gemm::gpu::staging::Patch;
use crate::kernel::gemm::gpu::tensor_core::{Line, Order, TensorCoreGemm};
use crate::layout::{MatrixLayout, Swizzled128};
use crate::shape::{Extent, GemmCoord, Times};
use crate::tile::{ByTma, Ring, SharedArray, SharedStorage, SharedTile};

pub trait Config: 'static {
    const NAME: &'static str;

    /// Roughly how long one stage takes on an H100.
    const STEP_NANOSECONDS: u64;

    /// The blocks of a cluster take tiles of 128 rows, one below another. Each multicasts 128 columns of B.
    type Cluster: Extent;

    type Stages: Extent;
}

/// Tiles of 128 x 256, which reuse each load the most.
pub struct Wide;

/// Tiles of 128 x 128, for a GEMM with too few wide tiles to fill the card.
pub struct Narrow;

impl Config for Wide {
    const NAME: &'static str = "wide";
    const STEP_NANOSECONDS: u64 = 750;
    type Cluster = U2;
    type Stages = U4;
}

impl Config for Narrow {
    const NAME: &'static str = "narrow";
    const STEP_NANOSECONDS: u64 = 450;
    type Cluster = U1;
    type Stages = U6;
}

/// The side of a cluster's tile of D.
pub type Side<C> = Times<<C as Config>::Cluster, U128>;

/// A cluster's tile.
pub const fn tile<T: TensorCoreGemm, C: Config>() -> GemmCoord {
    GemmCoord::new(Side::<C>::VALUE as i32, Side::<C>::VALUE as i32, Line::<T>::VALUE as i32)
}

pub type Swizzle<T, O> = <O as MatrixLayout>::With<Swizzled128<T>>;

#[derive(SharedStorage)]
pub struct Stage<B: Hopper, T: TensorCoreGemm, C: Config, Left: Order, Right: Order> {
    pub a: SharedTile<B, T, U128, Line<T>, Swizzle<T, Left>>,
    pub b: SharedTile<B, T, Line<T>, Side<C>, Swizzle<T, Right>>,
}

#[derive(SharedStorage)]
#[expect(clippy::type_complexity, reason = "it is the ring's whole configuration")]
pub struct Memory<B: Hopper, T: TensorCoreGemm, C: Config, Left: Order, Right: Order> {
    pub ring: Ring<Stage<B, T, C, Left, Right>, C::Stages, ByTma<U2, C::Cluster>>,
    /// The epilogue's staging. Each consumer warp has two patches, and fills one while the other is stored.
    pub patches: SharedArray<SharedArray<Patch<B, T::Destination>, U2>, U8>,
}
