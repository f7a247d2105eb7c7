//! Matrix multiply-accumulate.

use super::handle::{Block, Call, Stream};
use super::{Staged, Tile};
use crate::Sealed;
use crate::layout::{ColumnMajor, MatrixLayout, RowMajor};
use crate::rule::rule;
use crate::shape::Extent;
use crate::tensor::Float;

/// An operand of [`mma`]: a [`Staged`] tile, on the left also a [`Tile`], or a reference to either.
///
/// The right operand is always a `Staged` tile, which comes from an [`Operand`](super::Operand). A `Tile` on the left
/// can be the result of any computation, such as attention's weights:
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// /// `d = relu(a) b`.
/// #[program(shapes(a[m, k <= 16], b[k, n], d[m, n]))]
/// fn project<B: Block>(block: B, a: Input<B, f32>, mut b: Operand<B, f16, U16, U64>, d: Output<B, f32, U64, U64>) {
///     let [row, column] = block.origin();
///     let left = a.load(Window::<U64, U16>::at([row, 0])).max(0.0).cast::<f16>();
///     d.store(mma(left, b.tile([0, column])));
/// }
///
/// let (a, b) = (Tensor::row_major(&[3.0, -9.0][..], (1, 2)), Tensor::row_major(&[f16::ONE; 16][..], (2, 8)));
/// let mut d = [0.0; 8];
/// Project::run(&Simulator::new(), a, b, Tensor::row_major(&mut d, (1, 8)))?;
/// assert_eq!(d, [3.0; 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tile of `{T}` that `mma` takes",
    note = "both operands have one type of element: `cast` a tile of `f32`"
)]
pub trait Multiplicand<B: Block, T: Float>: Sealed + Sized {
    #[doc(hidden)]
    type Rows: Extent;

    #[doc(hidden)]
    type Columns: Extent;

    #[doc(hidden)]
    fn block(&self, _: Call) -> B;

    #[doc(hidden)]
    fn multiply<N: Extent, const ADDS: bool>(
        self,
        _: Call,
        accumulator: &mut B::Values<f32, Self::Rows, N>,
        right: impl InSharedMemory<B, T>,
    );
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tile of `{T}` from an `Operand`",
    note = "the right operand of `mma` comes from a parameter of that type"
)]
pub trait InSharedMemory<B: Block, T: Float>: Multiplicand<B, T> {
    type Order: MatrixLayout;

    fn stage(&self, _: Call) -> B::Stage<T>;

    /// Starts the next load. It is called while the MMA is in flight, when the block has nothing else to do.
    fn refill(&mut self, _: Call) {}

    /// Frees the stage. It is called once the MMA has been waited for.
    fn release(self, _: Call) {}
}

impl<B: Block, T: Float, R: Extent, C: Extent, S: Extent, L> Sealed for Staged<'_, B, T, R, C, S, L> {}

macro_rules! staged {
    ($($order:ident: $rows:ty, $columns:ty;)*) => {$(
        staged!(@ Staged<'_, B, T, R, C, S, $order>, $order, $rows, $columns, {
            #[inline(always)]
            fn refill(&mut self, call: Call) {
                self.pipeline.get_mut().refill(call);
            }

            #[inline(always)]
            fn release(self, call: Call) {
                self.pipeline.into_inner().release(call);
            }
        });
        staged!(@ &Staged<'_, B, T, R, C, S, $order>, $order, $rows, $columns, {});
    )*};
    (@ $staged:ty, $order:ident, $rows:ty, $columns:ty, { $($hooks:tt)* }) => {
        #[diagnostic::do_not_recommend]
        impl<B: Block, T: Float, R: Extent, C: Extent, S: Extent> Multiplicand<B, T> for $staged {
            type Rows = $rows;
            type Columns = $columns;

            #[inline(always)]
            fn block(&self, _: Call) -> B {
                self.block
            }

            #[inline(always)]
            fn multiply<N: Extent, const ADDS: bool>(
                self,
                call: Call,
                accumulator: &mut B::Values<f32, $rows, N>,
                right: impl InSharedMemory<B, T>,
            ) {
                self.block.mma::<T, $rows, N, ADDS>(call, accumulator, self, right);
            }
        }

        #[diagnostic::do_not_recommend]
        impl<B: Block, T: Float, R: Extent, C: Extent, S: Extent> InSharedMemory<B, T> for $staged {
            type Order = $order;

            #[inline(always)]
            fn stage(&self, _: Call) -> B::Stage<T> {
                self.stage
            }

            $($hooks)*
        }
    };
}

staged! {
    RowMajor: R, C;
    ColumnMajor: C, R;
}

macro_rules! in_registers {
    ($($tile:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<B: Block, T: Float, R: Extent, C: Extent> Multiplicand<B, T> for $tile {
            type Rows = R;
            type Columns = C;

            #[inline(always)]
            fn block(&self, _: Call) -> B {
                self.block
            }

            #[inline(always)]
            fn multiply<N: Extent, const ADDS: bool>(
                self,
                call: Call,
                accumulator: &mut B::Values<f32, R, N>,
                right: impl InSharedMemory<B, T>,
            ) {
                self.block.mma_from_registers::<T, R, N, C, ADDS>(call, accumulator, &self.values, right);
            }
        }
    )*};
}

in_registers!(Tile<B, T, R, C>, &Tile<B, T, R, C>);

/// The matrix product (MMA) of two tiles of `f16`, `bf16` or `f32`, accumulated in `f32`.
///
/// `right` is a tile of an [`Operand`](super::Operand), and `left` is such a tile or a [`Tile`]. To add the product to
/// an accumulator, call [`Tile::mma`].
///
/// On a GPU this needs sm_80 or later. 16-bit elements go to the tensor cores, by `wgmma` on Hopper and by `mma.sync`
/// elsewhere, and `f32` goes to plain FMAs.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// /// `d = a b cᵀ`, where `b` and `c` have at most 64 columns.
/// #[program(shapes(a[m, k], b[k, _ <= 64], c[n, _ <= 64], d[m, n]))]
/// fn chain<B: Block>(
///     block: B,
///     mut a: Operand<B, f16, U64, U64, U3>,
///     mut b: Operand<B, f16, U64, U64, U3>,
///     mut c: Operand<B, f16, U32, U64>,
///     d: Output<B, f32, U64, U32>,
/// ) {
///     let ([row, column], depth) = (block.origin(), 0..a.columns());
///     let (mut a, mut b, mut sums) = (a.across(row, depth.clone()), b.down(depth, 0), Tile::zeros(block));
///     while let (Some(a), Some(b)) = (a.next(), b.next()) {
///         sums.mma(a, b);
///     }
///     d.store(mma(sums.cast::<f16>(), c.tile([column, 0]).transposed()));
/// }
///
/// let (ones, mut d) = (&[f16::ONE; 1600][..], [0.0; 2]);
/// let [a, b, c] = [(1, 200), (200, 8), (2, 8)].map(|extents| Tensor::row_major(ones, extents));
/// Chain::run(&Simulator::new(), a, b, c, Tensor::row_major(&mut d, (1, 2)))?;
/// assert_eq!(d, [1600.0; 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// - `left` has as many columns as `right` has rows. A CPU takes any such shapes.
/// - On a GPU the product has as many rows as the program's tile, which are 64, 128 or 256.
/// - On a GPU the product has 32, 64, 128 or 256 columns, and the program cannot set `warps`.
#[doc(alias = "dot", alias = "wgmma", alias = "matmul", alias = "tl.dot", alias = "gemm")]
#[inline(always)]
#[track_caller]
pub fn mma<B: Block, T: Float, Left: Multiplicand<B, T>, Right: InSharedMemory<B, T>>(
    left: Left,
    right: Right,
) -> Tile<B, f32, Left::Rows, Right::Columns> {
    const { check_depths(Left::Columns::VALUE, Right::Rows::VALUE) }
    let (call, block) = (Call::here(), left.block(Call::here()));
    let mut values = block.allocate::<Left::Rows, Right::Columns>(call);
    left.multiply::<Right::Columns, false>(call, &mut values, right);
    Tile { block, values }
}

impl<B: Block, R: Extent, C: Extent> Tile<B, f32, R, C> {
    /// Adds the matrix product of two tiles to this accumulator. The shapes follow the rules of [`mma`].
    ///
    /// [`Operand`](super::Operand) has an example.
    #[doc(alias = "tl.dot")]
    #[inline(always)]
    #[track_caller]
    pub fn mma<T: Float, Left: Multiplicand<B, T, Rows = R>, Right: InSharedMemory<B, T, Columns = C>>(
        &mut self,
        left: Left,
        right: Right,
    ) {
        const { check_depths(Left::Columns::VALUE, Right::Rows::VALUE) }
        left.multiply::<C, true>(Call::here(), &mut self.values, right);
    }
}

#[track_caller]
const fn check_depths(left: usize, right: usize) {
    rule!(
        left == right,
        "a tile of {} columns cannot multiply one of {} rows: is a `transposed` missing?",
        left,
        right
    );
}
