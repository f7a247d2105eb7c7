//! How much of a row each thread holds.

use typenum::{U0, U1, U8, U16, U32, U128, U192, U256, U512};

use crate::iterator::{Aligned, Alignment, AnyAlignment};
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

    /// Whether a row may have more tiles than a team has groups. That takes registers which a large tile needs.
    const LONG_ROWS: bool;

    /// The elements in a tile, and the threads in a group.
    type Width: Extent;
    type Group: Extent;

    /// The elements in each access.
    type Access: Extent;

    /// The elements that a thread works on together: whole accesses.
    type Batch: Extent;

    /// The number of elements at the start of a row that every thread reads, to estimate the mean.
    type Sample: Extent;

    /// Where a thread's elements of a tile lie.
    type Own: Layout<Coord = MatrixCoord>;

    type Alignment: Alignment;
}

/// Tiles of 128 elements, for a GPU where every row is aligned. A group of eight threads accesses whole cache lines.
pub struct Rows128;

/// Tiles of 192 elements, and otherwise as [`Rows128`].
pub struct Rows192;

/// Tiles of 256 elements, and otherwise as [`Rows128`].
pub struct Rows256;

/// The configuration for a GPU with rows of any alignment.
pub struct AnyRows;

/// The configuration for a CPU.
#[cfg(feature = "std")]
pub struct OneThread;

macro_rules! configs {
    ($($config:ty = $name:literal: $threads:literal threads, long rows $long:literal, $width:ty, $group:ty, $access:ty, $batch:ty, $sample:ty, $own:ty, $alignment:ty;)*) => {$(
        impl<T: Float> Config<T> for $config {
            const NAME: &'static str = $name;
            const THREADS: u32 = $threads;
            const LONG_ROWS: bool = $long;
            type Width = $width;
            type Group = $group;
            type Access = $access;
            type Batch = $batch;
            type Sample = $sample;
            type Own = $own;
            type Alignment = $alignment;
        }
    )*};
}

configs! {
    Rows128 = "128": 512 threads, long rows true, U128, U8, T::PerVector, U8, U8, Interleaved<T, Self>, Aligned;
    Rows192 = "192": 512 threads, long rows false, U192, U8, T::PerVector, U8, U8, Interleaved<T, Self>, Aligned;
    Rows256 = "256": 512 threads, long rows false, U256, U8, T::PerVector, U8, U8, Interleaved<T, Self>, Aligned;
    AnyRows = "any": 512 threads, long rows true, U512, U32, U1, U16, U8, Interleaved<T, Self>, AnyAlignment;
}

#[cfg(feature = "std")]
configs!(OneThread = "cpu": 1 threads, long rows true, typenum::U64, U1, U16, U16, U16, crate::layout::RowMajor, AnyAlignment;);
