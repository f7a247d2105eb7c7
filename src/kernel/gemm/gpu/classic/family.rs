//! The trait for what differs between the kernels `simt`, `volta` and `dp4a`.

use super::operand::Fed;
use super::route::Route;
use crate::backend::Volta;
use crate::kernel::GemmElement;
use crate::layout::{MmaMap, ThreadMap};
use crate::shape::{Extent, GemmCoord};
use crate::tensor::Fragment;

/// The tiles and the instruction of a kernel.
pub trait Family: 'static {
    const NAME: &'static str;

    type Element: GemmElement;

    /// The thread map of a warp's accumulator. Warps fill the block's tile column by column.
    type Sums: MmaMap;

    /// The number of multiplying steps that cover the depth of the block's tile.
    type Steps: Extent;

    /// The block's tile: the part of the GEMM that it computes from one stage of shared memory.
    const TILE: GemmCoord;

    const BLOCKS_PER_SM: u32;

    /// The occupancy without aligned accesses, where each element on its way from global memory takes a whole register.
    const UNALIGNED_BLOCKS_PER_SM: u32 = Self::BLOCKS_PER_SM;

    /// The size of an aligned access to A or B.
    const ACCESS_BYTES: u32;

    /// Adds the product of one step's operands to `sums`.
    fn multiply<B: Volta, Left: Route, Right: Route>(
        thread: B,
        a: Fed<Self::Element, Left>,
        b: Fed<Self::Element, Right>,
        sums: &mut Sums<Self>,
    );
}

/// One thread's part of the accumulator.
pub type Sums<F> =
    Fragment<<<F as Family>::Element as GemmElement>::Scalar, <<F as Family>::Sums as ThreadMap>::Length>;
