//! A tensor that every block may add to.

use typenum::{B0, U0};

use super::handle::{Block, Call};
use super::matrix::{GlobalMatrix, moved};
use super::parameter::{Kind, Parameter, Role, Slot, borrows};
use super::raw::RawTensor;
use super::{PerRow, Tile, Window};
use crate::backend::AtomicElement;
use crate::shape::Extent;

/// A program's parameter for atomic additions: a matrix of `f32`, `i32` or `u32` that any block may add to anywhere.
///
/// The launch does not clear it first. An addition outside the matrix is skipped. The order of the additions is
/// arbitrary, so sums of floats may differ between runs. If `shapes(..)` gives it one axis it is a row, and several
/// batches may share it.
///
/// In a program with no [`Output`](super::Output), the grid covers the function's first tensor parameter, with a block
/// for each `tile(R, C)` of it. A vector there is one row, so `R` must then be 1, or the program does not compile.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// /// Counts the items of each class.
/// #[program(shapes(items[_, _], class_of[1, _], counts[_]), tile(1, 256))]
/// fn histogram<B: Block>(block: B, items: Input<B, i32>, class_of: Input<B, i32>, counts: AtomicOutput<B, u32>) {
///     let (items, zeros) = (items.load_or(block.window::<U1, U256>(), -1), Tile::zeros(block));
///     counts.scatter_add(&zeros, &class_of.gather(&zeros, &items, -1), Tile::splat(block, 1));
/// }
///
/// let (items, class_of) = (Tensor::row_major(&[0, 1, 2, 2, 9][..], (5,)), Tensor::row_major(&[1, 0, 1][..], (3,)));
/// let mut counts = [0; 2];
/// Histogram::run(&Simulator::new(), items, class_of, Tensor::row_major(&mut counts, (2,)))?;
/// assert_eq!(counts, [1, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "atomic_add", alias = "atomicAdd", alias = "tl.histogram")]
#[derive(Clone, Copy)]
pub struct AtomicOutput<B, T> {
    block: B,
    matrix: GlobalMatrix<T>,
}

impl<B: Block, T: AtomicElement> AtomicOutput<B, T> {
    /// Atomically adds `tile` to the elements in `window`.
    ///
    /// ```
    /// # use warploom::block::prelude::*;
    /// # use warploom::{backend::Simulator, tensor::Tensor};
    /// /// Each block adds up the columns of its own two rows.
    /// #[program(shapes(x[m, n], totals[n]), tile(2, 4))]
    /// fn column_sums<B: Block>(block: B, x: Input<B, i32>, totals: AtomicOutput<B, i32>) {
    ///     let window = block.window::<U2, U4>();
    ///     totals.add(Window::at([0, window.column()]), x.load(window).columns().sum());
    /// }
    ///
    /// let (x, mut totals) = (Tensor::row_major(&[1, 10, 2, 20, 3, 30][..], (3, 2)), [0; 2]);
    /// ColumnSums::run(&Simulator::new(), x, Tensor::row_major(&mut totals, (2,)))?;
    /// assert_eq!(totals, [6, 60]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "tl.atomic_add")]
    #[inline(always)]
    #[track_caller]
    pub fn add<R: Extent, C: Extent>(&self, window: Window<R, C>, tile: Tile<B, T, R, C>) {
        let origin = window.origin;
        let rows = Tile::from_fn(self.block, move |row, column| moved(origin, [row, column])[0]);
        let columns = Tile::from_fn(self.block, move |row, column| moved(origin, [row, column])[1]);
        Self { matrix: self.matrix.until(window.end), ..*self }.scatter_add(&rows, &columns, tile);
    }

    /// Atomically adds whole rows: row `i` of `tile` goes to row `rows[i]` of the matrix, in the columns of `window`.
    ///
    /// This is the backward pass of [`gather_rows`](super::Input::gather_rows). An index of -1 skips its row.
    ///
    /// ```
    /// # use warploom::block::prelude::*;
    /// # use warploom::{backend::Simulator, tensor::Tensor};
    /// #[program(shapes(x[m, n], ids[m], table[_, n]), tile(8, 128))]
    /// fn index_add<B: Block>(block: B, x: Input<B, f32>, ids: Input<B, i32, 1>, table: AtomicOutput<B, f32>) {
    ///     let window = block.window::<U8, U128>();
    ///     table.scatter_add_rows(&ids.per_row_or(window, -1), window, x.load(window) + 0.5);
    /// }
    ///
    /// let (x, mut table) = (Tensor::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..], (3, 2)), [0.0; 6]);
    /// let ids = Tensor::row_major(&[2, 1, 2][..], (3,));
    /// IndexAdd::run(&Simulator::new(), x, ids, Tensor::row_major(&mut table, (3, 2)))?;
    /// assert_eq!(table, [0.0, 0.0, 3.5, 4.5, 7.0, 9.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "index_add", alias = "embedding_backward")]
    #[inline(always)]
    #[track_caller]
    pub fn scatter_add_rows<R: Extent, C: Extent>(
        &self,
        rows: &PerRow<B, i32, R>,
        window: Window<impl Extent, C>,
        tile: Tile<B, T, R, C>,
    ) {
        let (origin, matrix) = (window.origin, self.matrix.until([i32::MAX, window.end[1]]));
        let columns = Tile::from_fn(self.block, move |row, column| moved(origin, [row, column])[1]);
        Self { matrix, ..*self }.scatter_add(&Tile::splat(self.block, rows), &columns, tile);
    }

    /// Atomically adds each element of `tile` at the row and the column that `rows` and `columns` give for it.
    ///
    /// Every element is added, even one that was loaded from past a ragged edge. A plain load gives such an element the
    /// index 0, so load the indices with a fill of -1, as by [`load_or`](super::Input::load_or).
    #[doc(alias = "tl.atomic_add")]
    #[inline(always)]
    #[track_caller]
    pub fn scatter_add<R: Extent, C: Extent>(
        &self,
        rows: &Tile<B, i32, R, C>,
        columns: &Tile<B, i32, R, C>,
        tile: Tile<B, T, R, C>,
    ) {
        self.block.atomic_add::<T, R, C>(Call::here(), self.matrix, [&rows.values, &columns.values], &tile.values);
    }
}

impl<B: Block, T: AtomicElement> Parameter<B> for AtomicOutput<B, T> {
    type Element = T;
    type State = Self;
    type Operands = U0;
    type IsOutput = B0;
    type Rows = U0;
    type Columns = U0;
    type Vector = U0;
    const ROLE: Role = Role::of::<T>(Kind::Atomic);

    borrows!(Write, mut);

    #[inline(always)]
    fn prepare(block: B, _: Call, tensor: &RawTensor, _: Slot) -> Self {
        Self { block, matrix: tensor.matrix() }
    }

    #[inline(always)]
    fn receive(_: Call, state: &mut Self) -> Self {
        *state
    }
}
