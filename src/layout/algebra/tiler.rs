//! Operations mode by mode.

use core::fmt;

use crate::layout::error::{attempt, ensure};
use crate::layout::value::{MAX_LEAVES, REST, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, Swizzle, each, or_refuse};

/// A tiler, by which a layout is divided or multiplied: one layout for the whole of it, or a tiler for each mode.
///
/// The second kind is written `<4:1,8:2>`, or `<4,8>` for strides of 1. Modes past its last are kept as they are.
///
/// ```
/// use warploom::layout::{LayoutValue, Tiler};
///
/// let [four, eight] = ["4:1", "8:1"].map(|text| Tiler::whole(&LayoutValue::of(text)));
/// let tiles = LayoutValue::of("(12,32):(1,12)").zipped_divide(&Tiler::by_mode(&[four?, eight?])?)?;
/// assert_eq!(tiles.to_string(), "((4,8),(3,4)):((1,12),(4,96))");
/// assert_eq!(tiles, LayoutValue::of("zipped_divide((12,32):(1,12), <4,8>)"));
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[doc(alias = "make_tile")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tiler {
    tree: Tree,
    /// For each leaf, how many of the outermost brackets around it mean "by mode".
    levels: [u8; MAX_LEAVES],
    /// Only a tiler for the whole layout has one.
    swizzle: Swizzle,
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Compose,
    Divide,
    Multiply,
}

impl Tiler {
    /// The tiler that keeps its mode as it is, written `_`.
    pub const KEEP: Self =
        Self { tree: Tree::list(&[elements(REST, 0)]), levels: [0; MAX_LEAVES], swizzle: Swizzle::IDENTITY };

    /// The tiler that applies `layout`, which may have a swizzle, to all modes as one.
    ///
    /// # Errors
    ///
    /// If `layout` has an origin, or is [open](LayoutValue#open-layouts).
    pub const fn whole(layout: &LayoutValue) -> Result<Self, LayoutError> {
        Ok(Self { tree: *attempt!(layout.unswizzled().as_plain()), swizzle: layout.swizzle, ..Self::KEEP })
    }

    /// The tiler that applies each of `parts` to its own mode.
    ///
    /// # Errors
    ///
    /// If a part has a swizzle, or the parts together break the [limits](LayoutValue#limits) of a layout.
    pub const fn by_mode(parts: &[Self]) -> Result<Self, LayoutError> {
        let mut list = Self::NO_PARTS;
        each!(index, 0..parts.len(), { attempt!(list.push(&parts[index])) });
        list.enclosed()
    }

    pub(in crate::layout) const NO_PARTS: Self = Self { tree: Tree::EMPTY, ..Self::KEEP };

    pub(in crate::layout) const fn push(&mut self, part: &Self) -> Result<(), LayoutError> {
        ensure!(part.swizzle.is_identity(), "a tiler for one mode cannot have a swizzle");
        let first = self.tree.length;
        attempt!(self.tree.append(&part.tree));
        each!(leaf, 0..part.tree.length, { self.levels[first + leaf] = part.levels[leaf] + 1 });
        Ok(())
    }

    pub(in crate::layout) const fn enclosed(self) -> Result<Self, LayoutError> {
        if self.tree.length == 0 { Ok(Self::KEEP) } else { Ok(Self { tree: attempt!(self.tree.enclosed()), ..self }) }
    }

    /// The tiler's layout, if that has a swizzle. Such a tiler acts on more than the tree.
    pub(super) const fn swizzled(&self) -> Option<LayoutValue> {
        if self.swizzle.is_identity() { None } else { Some(self.layout()) }
    }

    const fn layout(&self) -> LayoutValue {
        LayoutValue { swizzle: self.swizzle, ..or_refuse(LayoutValue::plain(Ok(self.tree))) }
    }

    pub(super) const fn apply(&self, operation: Operation, tree: &Tree) -> Result<Tree, LayoutError> {
        if self.keeps() {
            return Ok(*tree);
        }
        if self.is_whole() {
            return match operation {
                Operation::Compose => tree.compose(&self.tree),
                Operation::Divide => tree.divide(&self.tree),
                Operation::Multiply => tree.multiply(&self.tree),
            };
        }
        let mut modes = Tree::EMPTY;
        each!(mode, 0..attempt!(self.modes_of(tree)), {
            attempt!(modes.append(&attempt!(self.part(mode).apply(operation, &tree.mode(mode)))))
        });
        modes.enclosed()
    }

    pub(super) const fn keeps(&self) -> bool {
        self.is_whole() && self.tree.leaves[0].size == REST
    }

    pub(super) const fn is_whole(&self) -> bool {
        self.levels[0] == 0
    }

    pub(super) const fn parts(&self) -> usize {
        self.tree.rank()
    }

    /// The rank of `tree`, if it has a mode for each of the tiler's parts.
    pub(super) const fn modes_of(&self, tree: &Tree) -> Result<usize, LayoutError> {
        ensure!(
            self.parts() <= tree.rank(),
            "a tiler of {} modes does not fit a layout of {}",
            self.parts(),
            tree.rank()
        );
        Ok(tree.rank())
    }

    pub(super) const fn part(&self, mode: usize) -> Self {
        if mode >= self.parts() {
            return Self::KEEP;
        }
        let (mut part, first) = (Self { tree: self.tree.mode(mode), ..Self::KEEP }, self.tree.leaves_of(mode).start);
        each!(leaf, 0..part.tree.length, { part.levels[leaf] = self.levels[first + leaf] - 1 });
        part
    }
}

impl fmt::Debug for Tiler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.keeps() {
            return formatter.write_str("_");
        }
        if self.is_whole() {
            return write!(formatter, "{}", self.layout());
        }
        for mode in 0..self.parts() {
            write!(formatter, "{}{:?}", if mode == 0 { "<" } else { "," }, self.part(mode))?;
        }
        formatter.write_str(">")
    }
}
