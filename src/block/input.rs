//! A tensor that a program reads.

use core::marker::PhantomData;

use typenum::{B0, U0, U1};

use super::handle::{Block, Call};
use super::matrix::GlobalMatrix;
use super::parameter::{Kind, Parameter, Role, Slot, borrows};
use super::raw::{AXES, RawTensor};
use super::{PerColumn, PerRow, Tile, Window};
use crate::rule::rule;
use crate::shape::Extent;
use crate::tensor::Element;

/// A program's read-only parameter: a tensor of `T` with `RANK` axes, from 0 to 5, that any block may read anywhere.
///
/// Any further axes of the host's tensor come first, and are batch axes. A block sees only its own batch. An element
/// outside the tensor loads as the fill value, which is 0 unless one is given.
///
/// | `RANK` | to read it |
/// |---|---|
/// | 0, a scalar | `get` |
/// | 1, a vector | `get`, [`per_row`](Input::per_row), [`per_column`](Input::per_column) |
/// | 2, a matrix (the default) | [`load`](Input::load), [`load_or`](Input::load_or), [`gather`](Input::gather) |
/// | 2 to 5 | `at`, which indexes the first axis and gives an input of the next lower rank |
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// /// Looks up each token's embedding in one of several tables, and adds a bias.
/// #[program(shapes(which[], tables[_, _, n], tokens[m], bias[n], out[m, n]))]
/// fn embed<B: Block>(
///     which: Input<B, i32, 0>,
///     tables: Input<B, f32, 3>,
///     tokens: Input<B, i32, 1>,
///     bias: Input<B, f32, 1>,
///     out: Output<B, f32, U8, U128>,
/// ) {
///     let (table, window) = (tables.at(which.get()), out.window());
///     out.store(table.gather_rows(&tokens.per_row(window), window, -1.0) + bias.per_column(window));
/// }
///
/// let (tables, mut out) = (Tensor::row_major(&[0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0][..], (2, 2, 2)), [0.0; 6]);
/// let (which, tokens) = (Tensor::row_major(&[1][..], (1,)), Tensor::row_major(&[1, 7, 0][..], (3,)));
/// let bias = Tensor::row_major(&[10.0, 20.0][..], (2,));
/// Embed::run(&Simulator::new(), which, tables, tokens, bias, Tensor::row_major(&mut out, (3, 2)))?;
/// assert_eq!(out, [13.0, 24.0, 9.0, 19.0, 11.0, 22.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// `shapes(..)` must name exactly `RANK` axes for it. Only a matrix may be left out of that list.
#[derive(Clone, Copy)]
pub struct Input<B, T, const RANK: usize = 2> {
    block: B,
    address: u64,
    start: i64,
    /// The tensor's own axes come last. The entries before them are unused.
    strides: [i64; AXES],
    extents: [i32; AXES],
    aligned_to: usize,
    element: PhantomData<T>,
}

impl<B: Block, T: Element, const RANK: usize> Input<B, T, RANK> {
    /// The extents of the tensor's own axes, without the batch axes.
    #[inline(always)]
    pub fn extents(&self) -> [i32; RANK] {
        let columns = self.matrix().extents[1];
        core::array::from_fn(|axis| if axis + 1 == RANK { columns } else { self.extents[AXES - RANK + axis] })
    }

    #[inline(always)]
    fn matrix(&self) -> GlobalMatrix<T> {
        let ([.., down, along], [.., rows, columns]) = (self.strides, self.extents);
        let (down, rows) = if RANK < 2 { (0, 1) } else { (down, rows) };
        GlobalMatrix::new(self.address, self.start, [down as i32, along as i32], [rows, columns])
            .assuming(self.aligned_to)
    }

    #[inline(always)]
    #[track_caller]
    fn tile<R: Extent, C: Extent>(&self, from: GlobalMatrix<T>, origin: [i32; 2], fill: T) -> Tile<B, T, R, C> {
        Tile { block: self.block, values: self.block.load::<T, R, C, true>(Call::here(), from, origin, None, fill) }
    }

    #[inline(always)]
    #[track_caller]
    fn parts<N: Extent, R: Extent, C: Extent>(
        &self,
        window: Window<R, C>,
        mut each: impl FnMut(usize, Tile<B, T, R, C>),
    ) {
        const { check_factor(N::VALUE) }
        let (block, spread) = (self.block, |column: i32| column.saturating_mul(N::VALUE as i32));
        let from = self.matrix().until([window.end[0], spread(window.end[1])]);
        block.deinterleave::<T, R, C, N>(
            Call::here(),
            from,
            [window.row(), spread(window.column())],
            #[inline(always)]
            |part, values| each(part, Tile { block, values }),
        );
    }
}

#[track_caller]
const fn check_factor(factor: usize) {
    rule!(factor.is_power_of_two() && factor <= 512, "the length of a run is a power of two up to 512, not {}", factor);
}

impl<B: Block, T: Element> Input<B, T, 0> {
    /// Loads the scalar. The program may branch on it, or loop that many times.
    #[doc(alias = "tl.load")]
    #[inline(always)]
    #[track_caller]
    pub fn get(&self) -> T {
        self.block.read(Call::here(), self.matrix(), [0, 0])
    }
}

impl<B: Block, T: Element> Input<B, T, 1> {
    /// Loads the element at `index`, or 0 if there is none. The program may branch on it, or loop that many times.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: i32) -> T {
        self.block.read(Call::here(), self.matrix(), [0, index])
    }

    /// Loads a column vector, with the element at the index of each row of `window`, or 0 if there is none.
    #[inline(always)]
    #[track_caller]
    pub fn per_row<R: Extent>(&self, window: Window<R, impl Extent>) -> PerRow<B, T, R> {
        self.per_row_or(window, T::zero())
    }

    /// As [`per_row`](Self::per_row), with `fill` past the vector's ends. For indices that is usually -1, as in the
    /// example of [`scatter_add_rows`](super::AtomicOutput::scatter_add_rows).
    #[inline(always)]
    #[track_caller]
    pub fn per_row_or<R: Extent>(&self, window: Window<R, impl Extent>, fill: impl Element) -> PerRow<B, T, R> {
        let fill = self.block.convert(Call::here(), fill);
        self.tile(self.matrix().transposed().until([window.end[0], i32::MAX]), [window.row(), 0], fill)
    }

    /// Loads a row vector, with the element at the index of each column of `window`, or 0 if there is none.
    #[doc(alias = "bias")]
    #[inline(always)]
    #[track_caller]
    pub fn per_column<C: Extent>(&self, window: Window<impl Extent, C>) -> PerColumn<B, T, C> {
        self.per_column_or(window, T::zero())
    }

    /// As [`per_column`](Self::per_column), with `fill` past the vector's ends.
    ///
    /// ```
    /// # use warploom::block::prelude::*;
    /// # use warploom::{backend::Simulator, tensor::Tensor};
    /// #[program(shapes(short[_], long[_, _]))]
    /// fn pad<B: Block>(short: Input<B, i32, 1>, long: Output<B, i32, U1, U4>) {
    ///     long.store(short.per_column_or(long.window(), -1));
    /// }
    ///
    /// let mut long = [0; 5];
    /// Pad::run(&Simulator::new(), Tensor::row_major(&[7, 8][..], (2,)), Tensor::row_major(&mut long, (5,)))?;
    /// assert_eq!(long, [7, 8, -1, -1, -1]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn per_column_or<C: Extent>(&self, window: Window<impl Extent, C>, fill: impl Element) -> PerColumn<B, T, C> {
        let fill = self.block.convert(Call::here(), fill);
        self.tile(self.matrix().until([i32::MAX, window.end[1]]), [0, window.column()], fill)
    }

    /// Loads `N` adjacent elements for each column of `window`, and splits them into `N` row vectors.
    ///
    /// It calls `each` as a matrix's [`deinterleave`](Input::deinterleave) does.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a power of two, up to 512.
    #[inline(always)]
    #[track_caller]
    pub fn deinterleave_columns<N: Extent, C: Extent>(
        &self,
        window: Window<impl Extent, C>,
        each: impl FnMut(usize, PerColumn<B, T, C>),
    ) {
        let mut row = Window::<U1, C>::at([0, window.column()]);
        row.end[1] = window.end[1];
        self.parts::<N, U1, C>(row, each);
    }
}

impl<B: Block, T: Element> Input<B, T, 2> {
    /// The number of rows in the matrix.
    #[inline(always)]
    pub fn rows(&self) -> i32 {
        self.extents()[0]
    }

    /// The number of columns in the matrix.
    #[inline(always)]
    pub fn columns(&self) -> i32 {
        self.extents()[1]
    }

    /// The transposed matrix, as a view of the same memory.
    ///
    /// ```
    /// # use warploom::block::prelude::*;
    /// # use warploom::{backend::Simulator, tensor::Tensor};
    /// #[program(shapes(x[m, n], y[n, m]))]
    /// fn transpose<B: Block>(x: Input<B, i32>, y: Output<B, i32, U2, U2>) {
    ///     y.store(x.transposed().load(y.window()));
    /// }
    ///
    /// let (x, mut y) = (Tensor::row_major(&[1, 2, 3, 4, 5, 6][..], (2, 3)), [0; 6]);
    /// Transpose::run(&Simulator::new(), x, Tensor::row_major(&mut y, (3, 2)))?;
    /// assert_eq!(y, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "tl.trans")]
    #[inline(always)]
    pub fn transposed(mut self) -> Self {
        self.strides.swap(AXES - 2, AXES - 1);
        self.extents.swap(AXES - 2, AXES - 1);
        Self { aligned_to: 0, ..self }
    }

    /// Loads the tile in `window`, with 0 for each element outside the matrix.
    #[doc(alias = "tl.load")]
    #[inline(always)]
    #[track_caller]
    pub fn load<R: Extent, C: Extent>(&self, window: Window<R, C>) -> Tile<B, T, R, C> {
        self.tile(self.matrix().until(window.end), window.origin, T::zero())
    }

    /// Loads the tile in `window`, with `fill` for each element outside the matrix.
    ///
    /// `fill` is [cast](Tile::cast) to `T`. Choose one that a later reduction ignores:
    ///
    /// ```
    /// # use warploom::block::prelude::*;
    /// # use warploom::{backend::Simulator, tensor::Tensor};
    /// #[program(shapes(x[m, _ <= 4], top[m]), tile(1, 4))]
    /// fn row_max<B: Block>(block: B, x: Input<B, f32>, top: Output<B, f32, U1>) {
    ///     top.store(x.load_or(block.window::<U1, U4>(), f32::NEG_INFINITY).rows().max());
    /// }
    ///
    /// let (x, mut top) = (Tensor::row_major(&[-5.0, -2.0, -7.0][..], (1, 3)), [0.0]);
    /// RowMax::run(&Simulator::new(), x, Tensor::row_major(&mut top, (1,)))?;
    /// assert_eq!(top, [-2.0]); // With `load`, the fourth column's 0 would win.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "tl.load", alias = "masked load")]
    #[inline(always)]
    #[track_caller]
    pub fn load_or<R: Extent, C: Extent>(&self, window: Window<R, C>, fill: impl Element) -> Tile<B, T, R, C> {
        self.tile(self.matrix().until(window.end), window.origin, self.block.convert(Call::here(), fill))
    }

    /// Gathers whole rows: row `i` of the tile is row `rows[i]` of the matrix, in the columns of `window`.
    ///
    /// An element outside the matrix loads as `fill`.
    #[doc(alias = "index_select", alias = "embedding")]
    #[inline(always)]
    #[track_caller]
    pub fn gather_rows<R: Extent, C: Extent>(
        &self,
        rows: &PerRow<B, i32, R>,
        window: Window<impl Extent, C>,
        fill: impl Element,
    ) -> Tile<B, T, R, C> {
        let (block, call, from) = (self.block, Call::here(), self.matrix().until([i32::MAX, window.end[1]]));
        let fill = block.convert(call, fill);
        Tile { block, values: block.load::<T, R, C, true>(call, from, [0, window.column()], Some(&rows.values), fill) }
    }

    /// Gathers single elements: each comes from the row and the column that `rows` and `columns` give for it.
    ///
    /// An element outside the matrix loads as `fill`. This is slower than the other loads, which move whole vectors.
    /// [`AtomicOutput`](super::AtomicOutput) has an example.
    #[doc(alias = "tl.load", alias = "tl.gather")]
    #[inline(always)]
    #[track_caller]
    pub fn gather<R: Extent, C: Extent>(
        &self,
        rows: &Tile<B, i32, R, C>,
        columns: &Tile<B, i32, R, C>,
        fill: impl Element,
    ) -> Tile<B, T, R, C> {
        let (block, call, places) = (self.block, Call::here(), [&rows.values, &columns.values]);
        Tile { block, values: block.gather::<T, R, C>(call, self.matrix(), places, block.convert(call, fill)) }
    }

    /// Loads `N` adjacent elements for each column of `window`, and splits them into `N` tiles.
    ///
    /// Column `c` of the window stands for the matrix's `N` columns from `N * c` on. This calls `each` with 0 and the
    /// tile of the first elements of those runs, then with 1 and the tile of the second elements, and so on.
    ///
    /// ```
    /// use warploom::block::prelude::*;
    /// use warploom::{backend::Simulator, tensor::Tensor};
    ///
    /// /// The squared magnitudes of complex numbers, times a scale that each four of them share.
    /// #[program(shapes(z[m, pairs], scales[m, n / 4], out[m, n]))]
    /// fn power<B: Block>(block: B, z: Input<B, f32>, scales: Input<B, f32>, out: Output<B, f32, U1, U256>) {
    ///     let mut sum = Tile::zeros(block);
    ///     z.deinterleave::<U2, _, _>(out.window(), |_, part| sum += &part * &part);
    ///     out.store(sum * scales.load_repeated::<U4, _, _>(out.window()));
    /// }
    ///
    /// let (z, mut out) = ([3.0, 4.0].repeat(5), [0.0; 5]);
    /// let (z, scales) = (Tensor::row_major(&z[..], (10,)), Tensor::row_major(&[1.0, 2.0][..], (2,)));
    /// Power::run(&Simulator::new(), z, scales, Tensor::row_major(&mut out, (5,)))?;
    /// assert_eq!(out, [25.0, 25.0, 25.0, 25.0, 50.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `N` is a power of two, up to 512.
    #[doc(alias = "split", alias = "tl.split")]
    #[inline(always)]
    #[track_caller]
    pub fn deinterleave<N: Extent, R: Extent, C: Extent>(
        &self,
        window: Window<R, C>,
        each: impl FnMut(usize, Tile<B, T, R, C>),
    ) {
        self.parts::<N, R, C>(window, each);
    }

    /// Loads a tile in which each element is repeated over `N` columns, as for the scales of a quantised matrix.
    ///
    /// Column `c` of the window gets column `c / N` of the matrix. The window's first column is rounded down to a
    /// multiple of `N`. [`deinterleave`](Self::deinterleave) has an example.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a power of two, up to 512.
    #[doc(alias = "repeat_interleave")]
    #[inline(always)]
    #[track_caller]
    pub fn load_repeated<N: Extent, R: Extent, C: Extent>(&self, window: Window<R, C>) -> Tile<B, T, R, C> {
        const { check_factor(N::VALUE) }
        let (block, shift) = (self.block, N::VALUE.ilog2());
        let from = self.matrix().until([window.end[0], (window.end[1].saturating_sub(1) >> shift).saturating_add(1)]);
        let values = block.load_repeated::<T, R, C, N>(Call::here(), from, [window.row(), window.column() >> shift]);
        Tile { block, values }
    }
}

macro_rules! at {
    ($($rank:literal => $less:literal),*) => {$(
        impl<B: Block, T: Element> Input<B, T, $rank> {
            /// Indexes the first axis. If `index` is out of range, every load from the result gives the fill value.
            #[inline(always)]
            pub fn at(&self, index: i32) -> Input<B, T, $less> {
                let Self { block, address, start, strides, mut extents, aligned_to, element } = *self;
                let (stride, extent) = (strides[AXES - $rank], extents[AXES - $rank]);
                extents[AXES - 1] *= i32::from((0..extent).contains(&index));
                let start = start.wrapping_add(stride.wrapping_mul(index.into()));
                Input { block, address, start, strides, extents, aligned_to, element }
            }
        }
    )*};
}

at!(2 => 1, 3 => 2, 4 => 3, 5 => 4);

macro_rules! parameters {
    ($($rank:literal: $vector:ty),*) => {$(
        impl<B: Block, T: Element> Parameter<B> for Input<B, T, $rank> {
            type Element = T;
            type State = Self;
            type Operands = U0;
            type IsOutput = B0;
            type Rows = U0;
            type Columns = U0;
            type Vector = $vector;
            const ROLE: Role = Role::of::<T>(Kind::Input { rank: $rank });

            borrows!(Read);

            #[inline(always)]
            fn prepare(block: B, _: Call, &RawTensor { inner, outer, start }: &RawTensor, slot: Slot) -> Self {
                let ([first, second, third], [down, along]) = (outer.strides, inner.strides);
                let strides = [first, second, third, down.into(), along.into()];
                let ([first, second, third], [rows, columns]) = (outer.extents, inner.extents);
                let (extents, aligned_to) = ([first, second, third, rows, columns], slot.aligned_to);
                Self { block, address: inner.address, start, strides, extents, aligned_to, element: PhantomData }
            }

            #[inline(always)]
            fn receive(_: Call, state: &mut Self) -> Self {
                *state
            }
        }
    )*};
}

type PerVector<T> = <<T as Element>::PerVector as Extent>::Number;

parameters!(0: U0, 1: U0, 2: PerVector<T>, 3: PerVector<T>, 4: PerVector<T>, 5: PerVector<T>);
