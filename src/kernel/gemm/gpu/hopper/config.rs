//! The kernel's sizes of tile, and the layout of a block's shared memory for each.

use typenum::{U0, U1, U2, U3, U4, U5, U6, U24, U32, U40, U64, U128, U256};

use super::factors::Factors;
use crate::backend::Hopper;
use crate::kernel::gemm::gpu::tensor_core::Line;
use crate::layout::{MatrixLayout, RowMajor, Swizzled128};
use crate::shape::{Extent, Least};
use crate::tile::{SharedArray, SharedStorage, SharedTile};

/// The columns of D that one consumer takes, which are the rows of its `wgmma`.
pub const PART: i32 = 64;

pub trait Config: 'static {
    const NAME: &'static str;

    /// The most rows that a tile can have. A launch picks any multiple of 16 up to this.
    type Rows: Extent;

    /// The tile's columns, in parts.
    type Parts: Extent;

    type Consumers: Extent;
    type Stages: Extent;

    /// Each consumer's buffers for results.
    type Buffers: Extent;

    /// The vectors that a thread has at a time in the staged epilogue. More hide the latency of loading C.
    type Vectors: Extent;

    /// 0 makes the producer a lone warp.
    type ProducerRegisters: Extent;

    const BLOCKS_PER_SM: u32 = if Self::ProducerRegisters::VALUE == 0 { 2 } else { 1 };

    /// Whether the consumers take whole tiles in turn, so that one's epilogue runs during the other's main loop.
    const IS_PING_PONG: bool = Self::Consumers::VALUE > Self::Parts::VALUE;

    /// Whether a consumer stores results during its next main loop. If not, its buffers hold them all.
    const OVERLAPS: bool = !Self::IS_PING_PONG && Self::Rows::VALUE * Self::Parts::VALUE > 256;
}

macro_rules! configs {
    ($($(#[$doc:meta])* $config:ident = $name:literal: $($part:ident $extent:ty),*;)*) => {$(
        $(#[$doc])*
        pub struct $config;

        impl Config for $config {
            const NAME: &'static str = $name;
            $(type $part = $extent;)*
        }
    )*};
}

configs! {
    /// Two blocks fit on a multiprocessor, so the next launch can start beside this one.
    Small = "small": Rows U64, Parts U1, Consumers U1, Stages U6, Buffers U2, Vectors U4, ProducerRegisters U0;
    /// It has twice as many tiles as `Large`, for a D that would not fill the card.
    Medium = "medium": Rows U128, Parts U2, Consumers U2, Stages U5, Buffers U4, Vectors U4, ProducerRegisters U40;
    /// It fills the card for some widths that `Medium` does not. For FP8, two consumers multiply while one promotes.
    Wide = "wide": Rows U128, Parts U3, Consumers U3, Stages U4, Buffers U2, Vectors U2, ProducerRegisters U32;
    /// It reuses each load the most.
    Large = "large": Rows U256, Parts U2, Consumers U2, Stages U4, Buffers U2, Vectors U4, ProducerRegisters U24;
    /// It hides an epilogue of any kind, but loads more.
    PingPong = "ping_pong": Rows U256, Parts U1, Consumers U2, Stages U4, Buffers U4, Vectors U4, ProducerRegisters U40;
    /// A stage of int4 is twice as deep as any other, and unpacking it takes more threads.
    PackedSmall = "small": Rows U32, Parts U2, Consumers U2, Stages U5, Buffers U1, Vectors U1, ProducerRegisters U0;
    /// It is for int4 with more rows.
    PackedMedium = "medium": Rows U128, Parts U2, Consumers U2, Stages U4, Buffers U3, Vectors U4, ProducerRegisters U40;
    /// It is to `PackedMedium` as `Wide` is to `Medium`.
    PackedWide = "wide": Rows U128, Parts U3, Consumers U3, Stages U4, Buffers U1, Vectors U2, ProducerRegisters U32;
}

pub type Swizzle<T, O> = <O as MatrixLayout>::With<Swizzled128<T>>;
pub type LayoutOfA<F> = Swizzle<<F as Factors>::A, <F as Factors>::Left>;
pub type LayoutOfB<F> = Swizzle<<F as Factors>::B, <F as Factors>::Right>;

/// The part of B that one consumer multiplies in one step.
pub type Part<B, F> = SharedTile<B, <F as Factors>::B, Line<<F as Factors>::B>, <F as Factors>::Lines, LayoutOfB<F>>;

#[derive(SharedStorage)]
pub struct Stage<B: Hopper, F: Factors, C: Config> {
    pub a: SharedTile<B, F::A, C::Rows, F::Depth, LayoutOfA<F>>,
    pub b: SharedArray<Part<B, F>, C::Parts>,
}

/// 8 KiB, for 32 rows of a part's sums, or 64 rows of its 16-bit results.
pub type Buffer<B> = SharedArray<SharedTile<B, u32, U32, U64>, U1>;

/// Where a consumer's threads pass each other the scales of FP8's rows. It fills one while the other is read.
pub type RowScales<B, C> = SharedArray<SharedTile<B, f32, U1, Least<<C as Config>::Rows, U128>, RowMajor>, U2>;

#[derive(SharedStorage)]
pub struct Memory<B: Hopper, F: Factors, C: Config> {
    pub stages: SharedArray<Stage<B, F, C>, C::Stages>,
    pub buffers: SharedArray<SharedArray<Buffer<B>, C::Buffers>, C::Consumers>,
    pub row_scales: SharedArray<RowScales<B, C>, C::Consumers>,
    /// Their counts depend on the cluster, so they are no `Ring`'s.
    pub mbarriers: SharedTile<B, u64, U1, U32, RowMajor>,
}
