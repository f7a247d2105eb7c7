//! The shapes of tiles.

use core::marker::PhantomData;

use super::{Extent, GemmCoord, MatrixCoord, Over, PitchLinearCoord, Times};

/// The shape of a tile in memory's own axes: `S` lines (strided), each of `C` adjacent elements (contiguous).
///
/// ```
/// use warploom::shape::PitchLinearShape;
/// use warploom::typenum::{U8, U128};
///
/// type Tile = PitchLinearShape<U128, U8>;
/// assert_eq!((Tile::EXTENT.contiguous, Tile::EXTENT.strided, Tile::COUNT), (128, 8, 1024));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PitchLinearShape<C, S>(PhantomData<(C, S)>);

impl<C: Extent, S: Extent> PitchLinearShape<C, S> {
    /// The extents as a value.
    pub const EXTENT: PitchLinearCoord = PitchLinearCoord::new(C::VALUE as i32, S::VALUE as i32);
    /// The number of elements.
    pub const COUNT: usize = C::VALUE * S::VALUE;
}

/// The shape of a tile of `R` rows and `C` columns, however it is stored.
///
/// ```
/// use warploom::shape::{MatrixCoord, MatrixShape};
/// use warploom::typenum::{U16, U64};
///
/// type Tile = MatrixShape<U16, U64>;
/// assert_eq!((Tile::EXTENT, Tile::COUNT), (MatrixCoord::new(16, 64), 1024));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct MatrixShape<R, C>(PhantomData<(R, C)>);

impl<R: Extent, C: Extent> MatrixShape<R, C> {
    /// The extents as a value.
    pub const EXTENT: MatrixCoord = MatrixCoord::new(R::VALUE as i32, C::VALUE as i32);
    /// The number of elements.
    pub const COUNT: usize = R::VALUE * C::VALUE;
}

/// The shape of a GEMM tile or an MMA: an `M` x `K` tile of A times a `K` x `N` tile of B.
///
/// ```
/// use warploom::shape::{GemmShape, MatrixCoord};
/// use warploom::typenum::{U8, U16};
///
/// type Instruction = GemmShape<U16, U8, U16>;
/// assert_eq!(Instruction::EXTENT.kn(), MatrixCoord::new(16, 8)); // The extent of B.
/// assert_eq!(2 * Instruction::COUNT, 4096); // Floating-point operations.
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct GemmShape<M, N, K>(PhantomData<(M, N, K)>);

impl<M: Extent, N: Extent, K: Extent> GemmShape<M, N, K> {
    /// The extents as a value.
    pub const EXTENT: GemmCoord = GemmCoord::new(M::VALUE as i32, N::VALUE as i32, K::VALUE as i32);
    /// The number of multiply-adds.
    pub const COUNT: usize = M::VALUE * N::VALUE * K::VALUE;
}

/// A tile shape whose elements are divided evenly among `Threads` threads.
///
/// Thread maps use it to find the length of their fragments.
///
/// ```
/// use warploom::shape::{MatrixShape, SharedBy};
/// use warploom::tensor::Fragment;
/// use warploom::typenum::{U8, U16, U32};
///
/// type PerLane = <MatrixShape<U16, U8> as SharedBy<U32>>::Share;
/// assert_eq!(Fragment::<f32, PerLane>::zero().len(), 4);
/// ```
pub trait SharedBy<Threads> {
    /// The number of elements that each thread gets. It rounds down: refusing a remainder is left to the thread map,
    /// whose error can print decimal numbers.
    type Share: Extent;
}

impl<C: Extent, S: Extent, Threads: Extent> SharedBy<Threads> for PitchLinearShape<C, S> {
    type Share = Over<Times<C, S>, Threads>;
}

impl<R: Extent, C: Extent, Threads: Extent> SharedBy<Threads> for MatrixShape<R, C> {
    type Share = Over<Times<R, C>, Threads>;
}
