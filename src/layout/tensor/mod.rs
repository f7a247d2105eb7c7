//! Layouts whose extents and strides are each a type or a run-time value.

mod checked;
mod matrix;
mod reach;
mod reshape;
mod views;

use core::fmt;

pub use checked::{Checked, TensorError};

use super::value::{Leaf, Tree, elements};
use super::{LayoutError, LayoutValue};
use crate::rule::rule;
use crate::shape::{Dims, Extent, times, unroll};

/// A strided layout of any rank, in which each of the extents `E` and strides `S` is a type or a run-time value.
///
/// It is the layout of a [`Tensor`](crate::tensor::Tensor), and works on the host and in a kernel. `E` and `S` are
/// tuples. What the types give takes no room, and folds away.
///
/// ```text
/// offset(coord) = origin + the sum of each component times its mode's stride
/// ```
///
/// Where a mode is itself a tuple, its component is split into digits, first fastest. A layout of rank 2 is a
/// [`Layout`](super::Layout) over (row, column), so any iterator can walk it.
///
/// The picture is of the extents `(4, (2, 4))` with the strides `(2, (1, 8))`. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("nested-layout"))]
///
/// ```
/// use warploom::layout::TensorLayout;
/// use warploom::typenum::{U0, U1, U4, U8};
///
/// let nested = TensorLayout::new((4, (2, 4)), (2i64, (1i64, 8i64)));
/// assert_eq!(nested.offset([3, 5]), 3 * 2 + 5 % 2 + 5 / 2 * 8);
///
/// // CuTe writes this (6,_8):(100,_1).
/// let rows = TensorLayout::new((6, U8::new()), (100i64, U1::new()));
/// assert_eq!(rows.offset([2, 3]), 203);
///
/// let halves = rows.divide::<U1, U4>().ok()?;
/// assert_eq!(halves.to_string(), "(6,(_4,_2)):(100,(_1,_4))");
/// assert_eq!(halves.index::<U0>(5).ok()?.offset([7]), 507);
/// assert!(rows.divide::<U0, U4>().ok().is_err());
/// # Ok::<(), warploom::layout::TensorError>(())
/// ```
#[doc(alias = "make_layout", alias = "dynamic")]
#[derive(Clone, Copy)]
pub struct TensorLayout<E, S = <E as Dims>::Strides> {
    extents: E,
    strides: S,
    origin: i64,
}

impl<E: Dims> TensorLayout<E> {
    /// The layout with no padding whose last extent is the fastest, as in C and NumPy.
    #[doc(alias = "LayoutRight")]
    #[inline(always)]
    pub fn row_major(extents: E) -> Self {
        let stride = |leaf: usize| product(extents, leaf + 1..E::Leaves::VALUE);
        Self::new(extents, Dims::from_leaves(0, &stride))
    }

    /// The layout with no padding whose first extent is the fastest, as in Fortran and CuTe.
    #[doc(alias = "LayoutLeft")]
    #[inline(always)]
    pub fn column_major(extents: E) -> Self {
        Self::new(extents, Dims::from_leaves(0, &|leaf| product(extents, 0..leaf)))
    }
}

impl<E: Dims, S: Dims> TensorLayout<E, S> {
    /// The layout with these extents and strides. A stride may be negative or 0.
    ///
    /// # Compile-time rules
    ///
    /// There is a stride for each extent, in the same brackets.
    #[inline(always)]
    pub fn new(extents: E, strides: S) -> Self {
        const { check_nesting::<E, S>() }
        Self { extents, strides, origin: 0 }
    }

    /// The same layout, with its first element at the offset `origin`.
    #[must_use]
    #[inline(always)]
    pub fn starting_at(self, origin: i64) -> Self {
        Self { origin, ..self }
    }

    /// The extent of each mode: the shape.
    #[inline(always)]
    pub fn extents(self) -> E {
        self.extents
    }

    /// The stride of each mode, in elements.
    #[inline(always)]
    pub fn strides(self) -> S {
        self.strides
    }

    /// The offset of the first element.
    #[inline(always)]
    pub fn origin(self) -> i64 {
        self.origin
    }

    /// The offset of the element at `coord`. Each mode goes on past its size, in both directions.
    #[inline(always)]
    pub fn offset(self, coord: impl Into<E::Coord>) -> i64 {
        self.origin.wrapping_add(self.distance(coord.into().as_ref()))
    }

    /// The same layout, with every number a run-time value.
    #[inline(always)]
    pub fn into_dynamic(self) -> TensorLayout<E::Dynamic> {
        self.retyped()
    }

    /// Converts the layout to a [`LayoutValue`], for the algebra, the checks and the pictures.
    ///
    /// # Errors
    ///
    /// If an extent is less than 1, or the layout breaks another of the [limits](LayoutValue#limits) of a value.
    pub fn to_value(self) -> Result<LayoutValue, LayoutError> {
        let mut tree = if E::OUTLINE.count == 0 { Tree::POINT } else { Tree::EMPTY };
        for (index, leaf) in E::OUTLINE.leaves[..E::OUTLINE.count].iter().enumerate() {
            let plain = elements(self.extents.leaf(index), self.strides.leaf(index));
            tree.push(Leaf { opens: leaf.opens, closes: leaf.closes, ..plain })?;
        }
        LayoutValue::plain(Ok(tree))?.with(Ok(tree), self.origin.into())
    }

    /// The same layout in other types, which must agree with its numbers.
    #[inline(always)]
    pub(crate) fn retyped<F: Dims, T: Dims>(self) -> TensorLayout<F, T> {
        let extents = F::from_leaves(0, &|leaf| self.extents.leaf(leaf));
        TensorLayout::new(extents, T::from_leaves(0, &|leaf| self.strides.leaf(leaf))).starting_at(self.origin)
    }

    /// What a move by `coord` adds to the origin.
    #[inline(always)]
    fn distance(self, coord: &[i32]) -> i64 {
        let (mut rest, mut distance) = (0, 0i64);
        for_each_leaf::<E>(
            #[inline(always)]
            |leaf| {
                let outline = &const { E::OUTLINE };
                if leaf == 0 || outline.ends_mode(leaf - 1) {
                    rest = coord[outline.leaves[leaf].mode];
                }
                let mut digit = rest;
                if !outline.ends_mode(leaf) {
                    (rest, digit) = split(rest, self.extents.leaf(leaf) as i32, outline.leaves[leaf].fixed.is_some());
                }
                distance = distance.wrapping_add(i64::from(digit).wrapping_mul(self.strides.leaf(leaf)));
            },
        );
        distance
    }
}

/// The quotient, rounded down, and the remainder. It has no path that panics.
#[inline(always)]
fn split(value: i32, size: i32, is_fixed: bool) -> (i32, i32) {
    let size = size.max(1);
    let quotient = if is_fixed { super::formula::floor_div(value, size) } else { value.div_euclid(size) };
    (quotient, value.wrapping_sub(quotient.wrapping_mul(size)))
}

#[inline(always)]
fn for_each_leaf<E: Dims>(body: impl FnMut(usize)) {
    unroll::<E::Leaves>(body);
}

/// The product of some of the numbers in `dims`.
#[inline(always)]
fn product<E: Dims>(dims: E, leaves: core::ops::Range<usize>) -> i64 {
    let mut product = 1i64;
    for_each_leaf::<E>(
        #[inline(always)]
        |leaf| product = times(product, if leaves.contains(&leaf) { dims.leaf(leaf) } else { 1 }),
    );
    product
}

#[track_caller]
const fn check_nesting<E: Dims, S: Dims>() {
    rule!(
        E::OUTLINE.is_nested_like(&S::OUTLINE),
        "a layout needs a stride for each extent, in the same brackets: it has {} extents and {} strides",
        E::OUTLINE.count,
        S::OUTLINE.count,
    );
}

/// Prints the layout as CuTe does, with `_` before each number that is a type.
impl<E: Dims, S: Dims> fmt::Display for TensorLayout<E, S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.origin != 0 {
            write!(formatter, "Sw<0,0,0> o {} o ", self.origin)?;
        }
        write_dims(formatter, self.extents)?;
        formatter.write_str(":")?;
        write_dims(formatter, self.strides)
    }
}

impl<E: Dims, S: Dims> fmt::Debug for TensorLayout<E, S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn write_dims<D: Dims>(formatter: &mut fmt::Formatter<'_>, dims: D) -> fmt::Result {
    if D::OUTLINE.count == 0 {
        return formatter.write_str("()");
    }
    D::OUTLINE.leaves[..D::OUTLINE.count].iter().enumerate().try_for_each(|(index, leaf)| {
        let (comma, mark) = (if index > 0 { "," } else { "" }, if leaf.fixed.is_some() { "_" } else { "" });
        let (opens, closes) = (usize::from(leaf.opens), usize::from(leaf.closes));
        write!(formatter, "{comma}{:(<opens$}{mark}{}{:)<closes$}", "", dims.leaf(index), "")
    })
}
