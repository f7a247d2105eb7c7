//! A tile that a block holds.

use typenum::U1;

use super::elementwise::{Broadcast, ByPlace, Closure, Fits, Operation, UNUSED};
use super::handle::{Block, Call};
use crate::shape::Extent;
use crate::tensor::Element;

/// A block program's tile: `R` rows and `C` columns of `T`, which one block holds and computes on as a whole.
///
/// A tile comes from a load, or from [`zeros`](Self::zeros), [`splat`](Self::splat) or [`from_fn`](Self::from_fn).
/// Tiles of any [`Number`](super::Number) have arithmetic, and those of `f32` have functions such as
/// [`exp`](Self::exp).
///
/// An operator's result has the shape of its left side. The right is anything that [broadcasts](Broadcast) to that. A
/// tile is `Clone` but not `Copy`: methods borrow it, and operators take either it or a reference, as in `&x * &x`.
///
/// A closure sees only elements. It must be `move` if it captures anything, and can capture only plain data.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Cpu, tensor::Tensor};
///
/// #[program]
/// fn table<B: Block>(block: B, limit: i32, out: Output<B, f32, U4, U4>) {
///     let products = Tile::from_fn(block, |row, column| row * column);
///     let bits = (&products << 1 | 1).map(move |value| value.min(limit));
///     out.store(bits.mask(|row, column| column <= row, -1).cast::<f32>() * 0.5);
/// }
///
/// let mut out = [0.0; 9];
/// Table::run(&Cpu::new(), 8, Tensor::row_major(&mut out, (3, 3)))?;
/// assert_eq!(out, [0.5, -0.5, -0.5, 0.5, 1.5, -0.5, 0.5, 2.5, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// - On a GPU each extent is a power of two, and each thread holds at most 512 elements.
/// - On a CPU a tile has 1 to 2²⁸ elements.
/// - An operand of an operator or a method must [broadcast](Broadcast#compile-time-rules) to the tile's shape.
#[doc(alias = "tl.tensor")]
#[must_use]
pub struct Tile<B: Block, T: Element, R: Extent, C: Extent> {
    pub(super) block: B,
    pub(super) values: B::Values<T, R, C>,
}

/// A column vector, with one value for each of `R` rows. It broadcasts along the rows of a [`Tile`].
///
/// It comes from a reduction of [`Tile::rows`], or from [`Input::per_row`](super::Input::per_row).
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// #[program(shapes(x[_, _ <= 4]))]
/// fn subtract_max<B: Block>(x: Output<B, i32, U2, U4>) {
///     let tile = x.load();
///     let top: PerRow<B, i32, U2> = tile.rows().max();
///     x.store(tile - top);
/// }
///
/// let mut x = [1, 3, 20, 10];
/// SubtractMax::run(&Simulator::new(), Tensor::row_major(&mut x, (2, 2)))?;
/// assert_eq!(x, [-2, 0, 0, -10]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "tl.expand_dims")]
pub type PerRow<B, T, R> = Tile<B, T, R, U1>;

/// A row vector, with one value for each of `C` columns. It broadcasts down the columns of a [`Tile`].
///
/// It comes from a reduction of [`Tile::columns`], or from [`Input::per_column`](super::Input::per_column).
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// #[program(shapes(bias[n], x[_, n]))]
/// fn add_bias<B: Block>(bias: Input<B, i32, 1>, x: Output<B, i32, U2, U4>) {
///     let bias: PerColumn<B, i32, U4> = bias.per_column(x.window());
///     x.store(x.load() + bias);
/// }
///
/// let mut x = [1, 2, 3, 4];
/// AddBias::run(&Simulator::new(), Tensor::row_major(&[10, 20][..], (2,)), Tensor::row_major(&mut x, (2, 2)))?;
/// assert_eq!(x, [11, 22, 13, 24]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "tl.expand_dims")]
pub type PerColumn<B, T, C> = Tile<B, T, U1, C>;

impl<B: Block, T: Element, R: Extent, C: Extent> Clone for Tile<B, T, R, C> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { block: self.block, values: self.values.clone() }
    }
}

impl<B: Block, T: Element, R: Extent, C: Extent> Tile<B, T, R, C> {
    /// A tile of zeros.
    #[doc(alias = "tl.zeros", alias = "tl.zeros_like")]
    #[inline(always)]
    pub fn zeros(block: B) -> Self {
        Self::splat(block, T::zero())
    }

    /// A tile filled by broadcasting `value`, which is a scalar, a [`PerRow`] or a [`PerColumn`].
    #[doc(alias = "full", alias = "broadcast_to", alias = "tl.full", alias = "tl.broadcast_to")]
    #[inline(always)]
    pub fn splat<X: Broadcast<B, T>>(block: B, value: X) -> Self {
        let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
        Self::combined(block, (&value, UNUSED, UNUSED), Closure(|value, _, _| value))
    }

    /// A tile whose elements are `element(row, column)`.
    ///
    /// The indices count from the tile's corner. Add [`Block::origin`] for indices in the whole matrix.
    #[doc(alias = "arange", alias = "iota", alias = "tl.arange")]
    #[inline(always)]
    pub fn from_fn(block: B, element: impl Fn(i32, i32) -> T + Copy + Sync + 'static) -> Self {
        Self::combined(block, (UNUSED, UNUSED, UNUSED), ByPlace(move |_, row, column| element(row, column)))
    }

    /// Applies `function` to each element.
    #[inline(always)]
    pub fn map<U: Element>(&self, function: impl Fn(T) -> U + Copy + Sync + 'static) -> Tile<B, U, R, C> {
        Tile::combined(self.block, (self, UNUSED, UNUSED), Closure(move |value, _, _| function(value)))
    }

    /// Applies `function` to each element, with its row and its column within the tile.
    #[inline(always)]
    pub fn map_at<U: Element>(&self, function: impl Fn(T, i32, i32) -> U + Copy + Sync + 'static) -> Tile<B, U, R, C> {
        Tile::combined(self.block, (self, UNUSED, UNUSED), ByPlace(function))
    }

    /// Applies `function` to each element and the matching element of `other`, which [broadcasts](Broadcast).
    #[inline(always)]
    pub fn zip_map<X: Broadcast<B, V>, V: Element, U: Element>(
        &self,
        other: X,
        function: impl Fn(T, V) -> U + Copy + Sync + 'static,
    ) -> Tile<B, U, R, C> {
        let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
        Tile::combined(self.block, (self, &other, UNUSED), Closure(move |value, other, _| function(value, other)))
    }

    /// Keeps each element for which `keep(row, column)` holds, and replaces the others with `fill`.
    ///
    /// The indices count from the tile's corner.
    #[doc(alias = "tl.where", alias = "masked_fill")]
    #[inline(always)]
    pub fn mask(&self, keep: impl Fn(i32, i32) -> bool + Copy + Sync + 'static, fill: T) -> Self {
        self.map_at(move |value, row, column| if keep(row, column) { value } else { fill })
    }

    /// Picks the element of `then` where this tile's element is not zero, and that of `otherwise` elsewhere.
    ///
    /// Tiles have no comparison operators, so make the condition with [`map`](Self::map) or [`zip_map`](Self::zip_map):
    ///
    /// ```
    /// # use warploom::block::prelude::*;
    /// # use warploom::{backend::Simulator, tensor::Tensor};
    /// #[program]
    /// fn leaky_relu<B: Block>(x: Output<B, f32, U1, U4>) {
    ///     let tile = x.load();
    ///     let is_positive = tile.map(|value| i32::from(value > 0.0));
    ///     x.store(is_positive.select(&tile, &tile * 0.25));
    /// }
    ///
    /// let mut x = [-4.0, 3.0];
    /// LeakyRelu::run(&Simulator::new(), Tensor::row_major(&mut x, (2,)))?;
    /// assert_eq!(x, [-1.0, 3.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "where", alias = "tl.where")]
    #[inline(always)]
    pub fn select<X: Broadcast<B, U>, Y: Broadcast<B, U>, U: Element>(
        &self,
        then: X,
        otherwise: Y,
    ) -> Tile<B, U, R, C> {
        let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
        let () = Fits::<R, C, Y::Rows, Y::Columns>::CHECKED;
        let pick = |condition: T, then, otherwise| if condition.is_zero() { otherwise } else { then };
        Tile::combined(self.block, (self, &then, &otherwise), Closure(pick))
    }

    /// Converts each element to `U`, by [`Math::cast`](crate::backend::Math::cast).
    #[doc(alias = "to", alias = "tl.cast")]
    #[inline(always)]
    pub fn cast<U: Element>(&self) -> Tile<B, U, R, C> {
        Tile { block: self.block, values: self.block.cast::<T, U, R, C>(Call::here(), &self.values) }
    }

    /// The element at `[row, column]` as a scalar, or 0 if that is outside the tile. The program may branch on it.
    ///
    /// ```
    /// use warploom::block::prelude::*;
    /// use warploom::{backend::Simulator, tensor::Tensor};
    ///
    /// /// Halves a row until its sum is under 1.
    /// #[program]
    /// fn shrink<B: Block>(x: Output<B, f32, U1, U512>) {
    ///     let mut row = x.load();
    ///     while row.rows().sum().get([0, 0]) >= 1.0 {
    ///         row *= 0.5;
    ///     }
    ///     x.store(row);
    /// }
    ///
    /// let mut x = [2.0, 4.0];
    /// Shrink::run(&Simulator::new(), Tensor::row_major(&mut x, (2,)))?;
    /// assert_eq!(x, [0.25, 0.5]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "item")]
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, [row, column]: [i32; 2]) -> T {
        if (0..R::VALUE as i32).contains(&row) && (0..C::VALUE as i32).contains(&column) {
            self.block.element::<T, R, C>(Call::here(), &self.values, [row, column])
        } else {
            T::zero()
        }
    }

    /// In the simulator, prints the tile as a matrix, under `name`. On a card or a CPU it does nothing.
    ///
    /// ```
    /// use warploom::block::prelude::*;
    /// use warploom::{backend::Simulator, tensor::Tensor};
    ///
    /// #[program]
    /// fn show<B: Block>(block: B, out: Output<B, i32, U2, U2>) {
    ///     let places = Tile::from_fn(block, |row, column| 2 * row + column);
    ///     places.print("places");
    ///     out.store(places);
    /// }
    ///
    /// let report = Show::run(&Simulator::new(), Tensor::row_major(&mut [0; 4], (2, 2)))?;
    /// assert!(report.printed().ends_with("places, 2 x 2:\n 0 1\n 2 3\n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "device_print", alias = "tl.device_print")]
    #[inline(always)]
    #[track_caller]
    pub fn print(&self, name: &str) {
        self.block.print::<T, R, C>(Call::here(), name, &self.values);
    }

    #[inline(always)]
    pub(super) fn combined<X: Element, Y: Element, Z: Element>(
        block: B,
        operands: (&impl Broadcast<B, X>, &impl Broadcast<B, Y>, &impl Broadcast<B, Z>),
        operation: impl Operation<X, Y, Z, Output = T>,
    ) -> Self {
        Self { block, values: block.combine::<R, C, X, Y, Z, _>(Call::here(), operands, operation) }
    }
}
