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
pub trait Span: Sealed + 'static {
    /// It is 0 for the whole axis.
    #[doc(hidden)]
    type Number: Natural;

    /// Whether it is anything but 1.
    #[doc(hidden)]
    type IsWide: Bit;

    #[doc(hidden)]
    const LENGTH: usize;
}

/// The [`Span`] of an axis that is not divided. [`Window`] has an example.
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
    const LENGTH: usize = {
        rule!(E::VALUE > 0, "a block's part of an output cannot be empty");
        E::VALUE
    };
}

/// A program's parameter: a matrix, of which each block owns `R` rows of `C` columns. It can be read too, to update it
/// in place.
///
/// The first output sets the grid, and any other must divide into as many parts. A block can touch only its own part:
/// whatever lies outside that loads as 0, and is not stored. Its accesses happen in the program's order.
///
/// An output that is declared with one axis is a column, unless `R` alone is `U1`. [`Lines`](super::Lines) has an
/// example of that, and [the module](super) one of a matrix.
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
    /// How many rows the whole matrix has.
    #[inline(always)]
    pub fn rows(&self) -> i32 {
        self.extents[0]
    }

    /// How many columns the whole matrix has.
    #[inline(always)]
    pub fn columns(&self) -> i32 {
        self.extents[1]
    }

    /// The tile in `window`, which counts from the corner of the whole matrix.
    #[inline(always)]
    #[track_caller]
    pub fn load_at<H: Extent, W: Extent>(&self, window: Window<H, W>) -> Tile<B, T, H, W> {
        self.load_within(self.relative(window))
    }

    /// Stores `tile` in `window`, which counts from the corner of the whole matrix.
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

    /// Two accesses to one element may be different threads', so a barrier parts any two but a pair of loads.
    #[inline(always)]
    fn order(&self, call: Call, next: Access) {
        match (self.last.replace(next), next) {
            (Access::None, _) | (Access::Load, Access::Load) => {}
            _ => self.block.barrier(call),
        }
    }
}

impl<B: Block, T: Element, R: Extent, C: Extent> Output<B, T, R, C> {
    /// Where the block's part lies.
    #[inline(always)]
    pub fn window(&self) -> Window<R, C> {
        Window::at(self.origin)
    }

    /// What the block's part holds now.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self) -> Tile<B, T, R, C> {
        self.load_within(Window::at([0, 0]))
    }

    /// Stores the block's part.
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
