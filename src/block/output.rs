//! A tensor that the host divides among the blocks.

use core::cell::Cell;
use core::marker::PhantomData;

use typenum::{B1, U0, U1};

use super::handle::{Block, Call};
use super::matrix::GlobalMatrix;
use super::parameter::{Kind, Parameter, Role, Slot, borrows};
use super::raw::RawTensor;
use super::{Tile, Window};
use crate::Sealed;
use crate::rule::rule;
use crate::shape::{Bit, Extent, Natural};
use crate::tensor::Element;

/// How much of an axis of an [`Output`] each block owns: an [`Extent`], or the [`Whole`] axis.
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// use warploom::block::Span;
///
/// /// Marks the first column of each block's part.
/// #[program(gpu(C = [U2, Whole]))]
/// fn mark<B: Block, C: Span>(block: B, out: Output<B, i32, U1, C>) {
///     out.store_at(block.window::<U1, U1>(), Tile::splat(block, 1));
/// }
///
/// let (mut in_pairs, mut whole) = ([0; 5], [0; 5]);
/// Mark::<U2>::run(&Simulator::new(), Tensor::row_major(&mut in_pairs, (5,)))?;
/// Mark::<Whole>::run(&Simulator::new(), Tensor::row_major(&mut whole, (5,)))?;
/// assert_eq!((in_pairs, whole), ([1, 0, 1, 0, 1], [1, 0, 0, 0, 0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// An extent must not be 0.
pub trait Span: Sealed + 'static {
    /// The extent, or 0 for the whole axis.
    #[doc(hidden)]
    type Number: Natural;

    /// Whether the span is anything but 1.
    #[doc(hidden)]
    type IsWide: Bit;

    #[doc(hidden)]
    const LENGTH: usize;
}

/// The [`Span`] that gives each block a whole axis of an [`Output`], such as a row of any length.
///
/// The block then loops over its part in [windows](Window::across), with [`Output::load_at`] and [`Output::store_at`].
/// On a GPU, name the windows' size in the attribute's `tile(..)`, so that the threads are laid out for it.
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// /// Divides each row by its sum, in two passes.
/// #[program(tile(1, 4))]
/// fn normalise<B: Block>(block: B, x: Output<B, f32, U1, Whole>) {
///     let windows = block.window::<U1, U4>().across(0..x.columns());
///     let mut total = PerRow::<B, f32, U1>::zeros(block);
///     for window in windows.clone() {
///         total += x.load_at(window).rows().sum();
///     }
///     for window in windows {
///         x.store_at(window, x.load_at(window) / &total);
///     }
/// }
///
/// let mut x = [3.0; 10];
/// Normalise::run(&Simulator::new(), Tensor::row_major(&mut x, (1, 10)))?;
/// assert_eq!(x, [0.1; 10]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub enum Whole {}

impl Sealed for Whole {}

impl Span for Whole {
    type Number = U0;
    type IsWide = B1;
    const LENGTH: usize = 0;
}

impl<E: Extent> Span for E {
    type Number = E::Number;
    type IsWide = <<E::Number as Natural>::Half as Natural>::IsPositive;
    #[doc(hidden)]
    const LENGTH: usize = {
        rule!(E::VALUE > 0, "a block's part of an output cannot be empty");
        E::VALUE
    };
}

/// A program's writable parameter: a matrix of `T`, of which each block owns a part of `R` rows and `C` columns.
///
/// The first output sets the grid, with a block for each part in each batch. Any other output must divide into as many
/// parts. A block can also load its part, to update it in place, and its accesses happen in the program's order. It can
/// touch only its own part: an element outside that loads as 0, and is not stored.
///
/// `R` and `C` are [`Span`]s. If `shapes(..)` gives the output one axis, it is a column, as `Output<B, T, U8>` is. It
/// is a row only if `R` is `U1` and `C` is not.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// /// Two blocks cover the three rows. Each doubles its rows in place, and stores their new sums.
/// #[program(shapes(x[m, _ <= 4], sums[m]))]
/// fn double<B: Block>(x: Output<B, i32, U2, U4>, sums: Output<B, i32, U2>) {
///     let doubled = x.load() * 2;
///     sums.store(doubled.rows().sum());
///     x.store(doubled);
/// }
///
/// let (mut x, mut sums) = ([1, 2, 3, 4, 5, 6], [0; 3]);
/// Double::run(&Simulator::new(), Tensor::row_major(&mut x, (3, 2)), Tensor::row_major(&mut sums, (3,)))?;
/// assert_eq!((x, sums), ([2, 4, 6, 8, 10, 12], [6, 14, 22]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// A program has at least one `Output` or [`AtomicOutput`](super::AtomicOutput). `shapes(..)` names at most two axes
/// for either.
#[doc(alias = "grid")]
pub struct Output<B, T, R, C = U1> {
    block: B,
    /// The block's own part, which starts at `origin`.
    part: GlobalMatrix<T>,
    origin: [i32; 2],
    extents: [i32; 2],
    last: Cell<Access>,
    shape: PhantomData<(R, C)>,
}

/// The last access since a barrier.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    None,
    Load,
    Store,
}

impl<B: Block, T: Element, R: Span, C: Span> Output<B, T, R, C> {
    /// The number of rows in the whole matrix, and not only in the block's part.
    #[inline(always)]
    pub fn rows(&self) -> i32 {
        self.extents[0]
    }

    /// The number of columns in the whole matrix, and not only in the block's part.
    #[inline(always)]
    pub fn columns(&self) -> i32 {
        self.extents[1]
    }

    /// Loads the tile in `window`, whose position is in the whole matrix. Outside the block's part it loads 0.
    #[inline(always)]
    #[track_caller]
    pub fn load_at<H: Extent, W: Extent>(&self, window: Window<H, W>) -> Tile<B, T, H, W> {
        self.load_within(self.relative(window))
    }

    /// Stores `tile` in `window`, whose position is in the whole matrix. Only the block's part is written.
    #[doc(alias = "tl.store")]
    #[inline(always)]
    #[track_caller]
    pub fn store_at<H: Extent, W: Extent>(&self, window: Window<H, W>, tile: Tile<B, T, H, W>) {
        self.store_within(self.relative(window), tile);
    }

    #[inline(always)]
    fn relative<H: Extent, W: Extent>(&self, window: Window<H, W>) -> Window<H, W> {
        window.moved([-self.origin[0], -self.origin[1]])
    }

    #[inline(always)]
    #[track_caller]
    fn load_within<H: Extent, W: Extent>(&self, window: Window<H, W>) -> Tile<B, T, H, W> {
        let (block, call, from) = (self.block, Call::here(), self.part.until(window.end));
        self.order(call, Access::Load);
        Tile { block, values: block.load::<T, H, W, false>(call, from, window.origin, None, T::zero()) }
    }

    #[inline(always)]
    #[track_caller]
    fn store_within<H: Extent, W: Extent>(&self, window: Window<H, W>, tile: Tile<B, T, H, W>) {
        self.order(Call::here(), Access::Store);
        self.block.store::<T, H, W>(Call::here(), self.part.until(window.end), window.origin, &tile.values);
    }

    /// Different threads may access one element, so a barrier separates any two accesses but a pair of loads.
    #[inline(always)]
    fn order(&self, call: Call, next: Access) {
        match (self.last.replace(next), next) {
            (Access::None, _) | (Access::Load, Access::Load) => {}
            _ => self.block.barrier(call),
        }
    }
}

impl<B: Block, T: Element, R: Extent, C: Extent> Output<B, T, R, C> {
    /// The window of the block's part, with which to load the matching tile of an input.
    #[inline(always)]
    pub fn window(&self) -> Window<R, C> {
        Window::at(self.origin)
    }

    /// Loads the block's part, with 0 past the edges of the matrix.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self) -> Tile<B, T, R, C> {
        self.load_within(Window::at([0, 0]))
    }

    /// Stores `tile` in the block's part. Elements past the edges of the matrix are masked off.
    #[doc(alias = "tl.store", alias = "tl.store_tensor_descriptor")]
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, tile: Tile<B, T, R, C>) {
        self.store_within(Window::at([0, 0]), tile);
    }
}

impl<B: Block, T: Element, R: Span, C: Span> Parameter<B> for Output<B, T, R, C> {
    type Element = T;
    type State = Self;
    type Operands = U0;
    type IsOutput = B1;
    type Rows = R::Number;
    type Columns = C::Number;
    type Vector = <C::IsWide as Bit>::Pick<<T::PerVector as Extent>::Number, U0>;
    const ROLE: Role = Role::of::<T>(Kind::Output { part: [R::LENGTH, C::LENGTH] });

    borrows!(Write, mut);

    #[inline(always)]
    fn prepare(block: B, _: Call, tensor: &RawTensor, Slot { place, aligned_to, .. }: Slot) -> Self {
        let whole = tensor.matrix::<T>().assuming(aligned_to);
        let origin = [place.tile[0] * R::LENGTH as i32, place.tile[1] * C::LENGTH as i32];
        let end = |length: usize| if length == 0 { i32::MAX } else { length as i32 };
        let part = whole.starting_at(origin, C::LENGTH).until([end(R::LENGTH), end(C::LENGTH)]);
        Self { block, part, origin, extents: whole.extents, last: Cell::new(Access::None), shape: PhantomData }
    }

    #[inline(always)]
    fn receive(_: Call, state: &mut Self) -> Self {
        Self { last: Cell::new(Access::None), ..*state }
    }
}
