//! The one value behind every layout type.

mod bits;
mod cosize;
mod digits;
mod over;
mod print;
mod tile;
mod tree;

pub(super) use digits::{Digit, Digits};
pub(super) use tree::{Leaf, MAX_DEPTH, MAX_LEAVES, REST, Tree, elements, lines};

use super::error::{attempt, ensure, narrow};
use super::{LayoutError, Swizzle, each, or_refuse};

/// A CuTe layout, `shape:stride`, as a plain value whose algebra is all `const fn`.
///
/// Each [`Layout`](super::Layout) type has one. Each entry of the shape is a *mode*, which may be made of further
/// modes. An index is split into one digit for each, first mode fastest. `swizzle o origin o shape:stride` adds an
/// origin and a [swizzle](Swizzle):
///
/// ```text
/// at(index) = swizzle(origin + the sum of each digit times its stride)
/// ```
///
/// The picture is of `(4,(2,4)):(2,(1,8))`, with mode 0 down the page. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("nested-layout"))]
///
/// ```
/// use warploom::layout::{LayoutValue, Tiler};
///
/// const NESTED: LayoutValue = LayoutValue::of("(4,(2,4)):(2,(1,8))");
/// for index in 0..32 {
///     assert_eq!(NESTED.at(index), Some(index % 4 * 2 + index / 4 % 2 + index / 8 * 8));
/// }
///
/// // Take row 1 of a swizzled matrix, and cut it into vectors of 8.
/// let row = LayoutValue::of("Sw<3,3,3> o (8,64):(64,1)").slice(&[Some(1), None])?;
/// let vectors = row.logical_divide(&Tiler::whole(&LayoutValue::of("8:1"))?)?;
/// assert_eq!(vectors.to_string(), "Sw<3,3,3> o 64 o (8,8):(1,8)");
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
///
/// Each operation states its law, and obeys it at every index or returns a [`LayoutError`]. The manual has [an example
/// of each](crate::manual::algebra#operations).
///
/// # Limits
///
/// A layout has at most 64 modes, nested at most 16 deep. Each has a size of at least 1, and sizes and offsets fit an
/// `i64`. An operation returns an error if its result would break these limits.
///
/// # Open layouts
///
/// The values of the library's own types are *open*: they leave the extent and one stride to run time, as in
/// `(?,?):(1,ld)`, and may swizzle the coordinate before all else. [`over`](Self::over) closes one for the algebra. The
/// algebra returns an error for an operand that is open, or that still swizzles its coordinate.
///
/// ```
/// use warploom::layout::{Layout, VoltaCongruous};
/// use warploom::shape::PitchLinearCoord;
///
/// const OFFSET: i64 = VoltaCongruous::VALUE.offset(PitchLinearCoord::new(16, 0), 64);
/// assert_eq!(OFFSET, 72);
/// assert_eq!(VoltaCongruous::VALUE.over(PitchLinearCoord::new(64, 8), 64)?.at(16), Some(72));
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[doc(alias = "ComposedLayout", alias = "make_composed_layout")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LayoutValue {
    pub(super) xors: [Xor; 2],
    pub(super) xor_count: usize,
    pub(super) tree: Tree,
    pub(super) origin: i64,
    pub(super) swizzle: Swizzle,
    /// The only element size that the layout is meant for, if it has one.
    pub(super) element_bytes: Option<usize>,
    /// The width of a panel, if this is one of the layouts that Hopper's hardware knows.
    pub(super) panel_bytes: Option<usize>,
}

/// XORs `bits` bits of the coordinate into others. No bit is both read and changed, so it is its own inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Xor {
    pub from: Bit,
    pub into: Bit,
    pub bits: u32,
}

/// An axis, and a bit of the coordinate along it.
type Bit = (usize, u32);

impl LayoutValue {
    /// The layout `1:0`, of one element.
    const POINT: Self = Self {
        xors: [Xor { from: (0, 0), into: (0, 0), bits: 0 }; 2],
        xor_count: 0,
        tree: Tree::POINT,
        origin: 0,
        swizzle: Swizzle::IDENTITY,
        element_bytes: None,
        panel_bytes: None,
    };

    /// The layout with one mode for each size. [`nest`](Self::nest) makes deeper ones.
    ///
    /// # Errors
    ///
    /// If `shape` and `stride` differ in length, or the layout would break the [limits](Self#limits).
    pub const fn new(shape: &[i64], stride: &[i64]) -> Result<Self, LayoutError> {
        ensure!(shape.len() == stride.len(), "a shape of {} modes has {} strides", shape.len(), stride.len());
        let mut list = Tree::EMPTY;
        each!(index, 0..shape.len(), { attempt!(list.push(elements(shape[index], stride[index]))) });
        Self::plain(Ok(list.into_mode()))
    }

    /// The layout that has `modes` as its modes.
    ///
    /// # Errors
    ///
    /// If one of `modes` has a swizzle or an origin, or is [open](Self#open-layouts).
    #[doc(alias = "make_layout")]
    pub const fn nest(modes: &[Self]) -> Result<Self, LayoutError> {
        let mut list = Tree::EMPTY;
        each!(index, 0..modes.len(), { attempt!(list.append(attempt!(modes[index].as_plain()))) });
        Self::plain(list.enclosed())
    }

    /// The layout under a further swizzle: `swizzle o self`.
    ///
    /// **Law:** `result(i) == swizzle.apply(self(i))`.
    ///
    /// # Errors
    ///
    /// If the layout is [open](Self#open-layouts).
    pub const fn swizzled(&self, swizzle: &Swizzle) -> Result<Self, LayoutError> {
        attempt!(self.as_closed());
        Ok(Self { swizzle: swizzle.after(&self.swizzle), ..*self })
    }

    /// How many modes the layout has, not counting those within others.
    pub const fn rank(&self) -> usize {
        self.tree.rank()
    }

    /// How many indices the layout has. `None` if it is open.
    pub const fn size(&self) -> Option<i64> {
        if self.is_open() { None } else { Some(self.tree.size()) }
    }

    /// The offset of `index`. `None` if that is not in `0..size`.
    #[doc(alias = "crd2idx")]
    pub const fn at(&self, mut index: i64) -> Option<i64> {
        if !matches!(self.size(), Some(size) if 0 <= index && index < size) {
            return None;
        }
        if self.xor_count > 0 {
            let width = self.tree.mode(0).size();
            let coord = self.swizzled_coordinate(index, width);
            index = coord[0] as i64 + coord[1] as i64 * width;
        }
        Some(self.swizzle.apply(self.origin + self.tree.offset(index) as i64))
    }

    /// The coordinate of `index` among lines of `width`, after the swizzle of coordinates.
    pub(crate) const fn swizzled_coordinate(&self, index: i64, width: i64) -> [i32; 2] {
        let mut coord = [(index % width) as i32, (index / width) as i32];
        Xor::apply_all(&self.xors, self.xor_count, &mut coord);
        coord
    }

    pub(crate) const fn is_open(&self) -> bool {
        self.tree.leaves[self.tree.length - 1].size == REST
    }

    /// The layout without its swizzle.
    pub(super) const fn unswizzled(&self) -> Self {
        Self { swizzle: Swizzle::IDENTITY, ..*self }
    }

    /// The layout that is just `tree`.
    pub(super) const fn plain(tree: Result<Tree, LayoutError>) -> Result<Self, LayoutError> {
        Self::POINT.with(tree, 0)
    }

    /// Another tree and origin under the same swizzle. Every closed value is checked here.
    pub(super) const fn with(&self, tree: Result<Tree, LayoutError>, origin: i128) -> Result<Self, LayoutError> {
        let tree = attempt!(tree);
        each!(index, 0..tree.length, {
            ensure!(tree.leaves[index].size > 0, "a mode has at least 1 place, not {}", tree.leaves[index].size)
        });
        let [least, greatest] = attempt!(tree.bounds());
        attempt!(narrow(origin + least as i128));
        attempt!(narrow(origin + greatest as i128));
        Ok(Self { tree, origin: origin as i64, panel_bytes: None, ..*self })
    }

    pub(super) const fn require_extent(&self) -> Result<(), LayoutError> {
        ensure!(!self.is_open(), "this layout leaves its extent to run time: give it one with `over`");
        Ok(())
    }

    /// The tree, if the algebra can work on it under the swizzle.
    pub(super) const fn as_closed(&self) -> Result<&Tree, LayoutError> {
        attempt!(self.require_extent());
        ensure!(
            self.xor_count == 0,
            "at this stride the layout swizzles its coordinate, which the algebra cannot split"
        );
        Ok(&self.tree)
    }

    /// The tree, if the layout is closed and has no swizzle or origin.
    pub(super) const fn as_plain(&self) -> Result<&Tree, LayoutError> {
        ensure!(self.swizzle.is_identity(), "this operand cannot have a swizzle: apply it to the result");
        ensure!(self.origin == 0, "this operand must start at offset 0, not {}", self.origin);
        self.as_closed()
    }

    /// An open layout, from the leaves of each axis. The last of each has the size [`REST`].
    pub(super) const fn open(contiguous: &[Leaf], strided: &[Leaf]) -> Self {
        let tree = Tree::pair(&Tree::list(contiguous).into_mode(), &Tree::list(strided).into_mode());
        Self { tree: or_refuse(tree), ..Self::POINT }
    }

    pub(super) const fn xor(mut self, from: Bit, into: Bit, bits: u32) -> Self {
        self.xors[self.xor_count] = Xor { from, into, bits };
        self.xor_count += 1;
        self
    }

    pub(super) const fn for_element_bytes(self, bytes: usize) -> Self {
        Self { element_bytes: Some(bytes), ..self }
    }

    pub(super) const fn in_panels(self, bytes: usize) -> Self {
        Self { panel_bytes: Some(bytes), ..self }
    }
}

impl Xor {
    #[inline(always)]
    pub const fn apply_all(xors: &[Self; 2], count: usize, coord: &mut [i32; 2]) {
        let mut index = 0;
        while index < count {
            let Self { from, into, bits } = xors[index];
            coord[into.0] ^= ((coord[from.0] >> from.1) & ((1 << bits) - 1)) << into.1;
            index += 1;
        }
    }
}
