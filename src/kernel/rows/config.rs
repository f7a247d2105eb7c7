//! How much of a row each thread holds.

use typenum::{U0, U1, U2, U8, U32, U48, U64, U128};

use crate::iterator::{Aligned, Alignment};
use crate::layout::{Layout, TensorLayout};
use crate::shape::{Extent, MatrixCoord, Times};
use crate::tensor::Float;

/// The layout of a thread's elements in a tile, where the accesses of a group's threads are interleaved.
type Interleaved<T, C> = TensorLayout<(U1, (<C as Config<T>>::Access, U32)), (U0, (U1, AccessStride<T, C>))>;
/// The elements from one of a thread's accesses to its next.
pub type AccessStride<T, C> = Times<<C as Config<T>>::Group, <C as Config<T>>::Access>;

/// A configuration of the kernel. A row is cut into tiles. Each tile goes to one *group* of threads, and a *team* of
/// groups takes the row.
pub trait Config<T>: 'static {
    const NAME: &'static str;
    const THREADS: u32;

    /// Whether it takes a residual, an input that is aligned otherwise than the output, or long rows. Those take
    /// registers which a wide tile needs.
    const IS_GENERAL: bool;

    /// Whether a row may have elements before its first aligned vector, and after its last.
    const EDGES: bool;

    /// The elements in a tile, and the threads in a group.
    type Width: Extent;
    type Group: Extent;

    /// The elements in each access.
    type Access: Extent;

    /// The elements that a thread adds to its statistic together, and those that it rescales together: whole accesses.
    type Chunk: Extent;
    type Batch: Extent;

    /// The running sums that a thread keeps within a chunk.
    type Lanes: Extent;

    /// The number of elements at the start of a row that every thread reads, to estimate the mean.
    type Sample: Extent;

    /// Where a thread's elements of a tile lie.
    type Own: Layout<Coord = MatrixCoord>;

    type Alignment: Alignment;
}

/// Four vectors for each thread, for a GPU where every row is aligned. A group of eight threads accesses whole cache lines.
pub struct NarrowRows;

/// Six vectors, and otherwise as [`NarrowRows`].
pub struct MediumRows;

/// Eight vectors, and otherwise as [`NarrowRows`].
pub struct WideRows;

/// Small tiles and small blocks, which spread few or short aligned rows over most threads and multiprocessors.
pub struct FewRows;

/// As [`NarrowRows`], for rows of any alignment.
pub struct NarrowOddRows;

/// As [`WideRows`], for rows of any alignment.
pub struct WideOddRows;

/// The configuration of argmax on a CPU.
#[cfg(feature = "std")]
pub struct OneThread;

macro_rules! on_gpu {
    ($($config:ty = $name:literal: $threads:literal threads, $width:ty, general $general:literal, edges $edges:literal;)*) => {$(
        impl<T: Float> Config<T> for $config {
            const NAME: &'static str = $name;
            const THREADS: u32 = $threads;
            const IS_GENERAL: bool = $general;
            const EDGES: bool = $edges;
            type Width = $width;
            type Group = U8;
            type Access = T::PerVector;
            type Chunk = T::PerVector;
            type Lanes = U2;
            type Batch = U8;
            type Sample = U8;
            type Own = Interleaved<T, Self>;
            type Alignment = Aligned;
        }
    )*};
}

on_gpu! {
    NarrowRows = "narrow": 512 threads, Times<T::PerVector, U32>, general true, edges false;
    MediumRows = "medium": 512 threads, Times<T::PerVector, U48>, general false, edges false;
    WideRows = "wide": 512 threads, Times<T::PerVector, U64>, general false, edges false;
    FewRows = "few": 128 threads, U128, general true, edges false;
    NarrowOddRows = "narrow_odd": 256 threads, Times<T::PerVector, U32>, general true, edges true;
    WideOddRows = "wide_odd": 256 threads, Times<T::PerVector, U64>, general false, edges true;
}

#[cfg(feature = "std")]
impl<T: Float> Config<T> for OneThread {
    const NAME: &'static str = "cpu";
    const THREADS: u32 = 1;
    const IS_GENERAL: bool = true;
    const EDGES: bool = false;
    type Width = U64;
    type Group = U1;
    type Access = typenum::U16;
    type Chunk = U64;
    type Lanes = typenum::U16;
    type Batch = typenum::U16;
    type Sample = typenum::U16;
    type Own = crate::layout::RowMajor;
    type Alignment = crate::iterator::AnyAlignment;
}
