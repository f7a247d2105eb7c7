//! The types and functions with which CuTe's C++ and Python make a layout.

use super::scanner::Scanner;
use super::tuple::{Bracket, Entries};
use crate::layout::error::{attempt, ensure, narrow};
use crate::layout::value::{Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

impl Scanner<'_> {
    /// Reads `shape:stride`, or a shape alone.
    pub(super) const fn literal(&mut self) -> Result<LayoutValue, LayoutError> {
        let start = self.start();
        let shape = attempt!(self.tuple(Entries::Numbers));
        let tree =
            if self.take(":") { with_strides(shape, &attempt!(self.tuple(Entries::Numbers))) } else { shape.packed(1) };
        self.since(start, LayoutValue::plain(tree))
    }

    /// Reads the arguments of `Layout` or `make_layout`. For `make_ordered_layout`, the second is an order.
    pub(super) const fn shape_and_stride(
        &mut self,
        start: usize,
        bracket: Bracket,
        is_ordered: bool,
    ) -> Result<LayoutValue, LayoutError> {
        let (mut shape, mut strides, mut given) = (Tree::EMPTY, Strides::Left, 0);
        loop {
            match attempt!(self.argument(&["shape", if is_ordered { "order" } else { "stride" }], &mut given)) {
                0 => shape = attempt!(self.tuple(Entries::Numbers)),
                _ => strides = attempt!(self.strides()),
            }
            if attempt!(self.list_ends(bracket)) {
                return self.since(start, LayoutValue::plain(strides.of(shape, is_ordered)));
            }
        }
    }

    /// CuTe's `make_layout` takes a shape and its strides, or layouts to nest. Bare tuples are layouts here, and
    /// so are nested where they can be. Any sign of C++ or Python makes them a shape and its strides.
    pub(super) const fn make_layout(&mut self, start: usize) -> Result<LayoutValue, LayoutError> {
        let (mut ahead, mut as_cute) = (*self, *self);
        let is_shape = !ahead.keyword().is_empty()
            || (ahead.tuple(Entries::Numbers).is_ok() && matches!(ahead.rest(), [b',' | b')', ..]));
        if !is_shape {
            return self.nested(start);
        }
        let made = as_cute.shape_and_stride(start, Bracket::Round, false);
        if !as_cute.has_code_since(start) {
            let nested = self.nested(start);
            if let (Ok(nested), Ok(_)) = (&nested, &made)
                && nested.tree.length > 1
            {
                self.doubts.nested_tuples = Some(self.place_since(start));
            }
            if nested.is_ok() || made.is_err() {
                return nested;
            }
        }
        *self = as_cute;
        made
    }

    /// `tile_to_shape(atom, shape, order)`: the blocked product that fills `shape` with copies of `atom`.
    pub(super) const fn tile_to_shape(&mut self, start: usize) -> Result<LayoutValue, LayoutError> {
        let (atom, mut shape, mut order, mut given) = (attempt!(self.expression()), Tree::EMPTY, Strides::Left, 0);
        while !attempt!(self.list_ends(Bracket::Round)) {
            match attempt!(self.argument(&["trg_shape", "order"], &mut given)) {
                0 => shape = attempt!(self.tuple(Entries::Numbers)),
                _ => order = attempt!(self.strides()),
            }
        }
        self.since(start, tile_to_shape(&atom, &shape, &order))
    }

    const fn strides(&mut self) -> Result<Strides, LayoutError> {
        let mut ahead = *self;
        let strides = match ahead.name() {
            b"LayoutLeft" | b"GenColMajor" | b"None" => Strides::Left,
            b"LayoutRight" | b"GenRowMajor" => Strides::Right,
            _ => return Ok(Strides::Given(attempt!(self.tuple(Entries::Numbers)))),
        };
        *self = ahead;
        self.mark_code();
        self.skip_value();
        Ok(strides)
    }
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "a `const fn` has no heap")]
enum Strides {
    /// No gaps, with the first leaf fastest.
    Left,
    /// No gaps, with the last leaf fastest.
    Right,
    Given(Tree),
}

impl Strides {
    /// Gives `shape` these strides. If `is_ordered`, the given numbers only say which leaves are faster.
    const fn of(&self, mut shape: Tree, is_ordered: bool) -> Result<Tree, LayoutError> {
        ensure!(shape.length > 0, "the shape is missing");
        match self {
            Self::Left => return shape.packed(1),
            Self::Right => each!(index, 0..shape.length, { shape.leaves[index].stride = -(index as i64) }),
            Self::Given(strides) if is_ordered => shape = attempt!(with_strides(shape, strides)),
            Self::Given(strides) => return with_strides(shape, strides),
        }
        let mut packed = shape;
        each!(index, 0..shape.length, {
            let (order, mut stride) = (shape.leaves[index].stride, 1);
            each!(other, 0..shape.length, {
                let leaf = shape.leaves[other];
                ensure!(other == index || leaf.stride != order, "an order gives two modes the place {}", order);
                if leaf.stride < order {
                    stride = attempt!(narrow(stride as i128 * leaf.size as i128));
                }
            });
            packed.leaves[index].stride = stride;
        });
        Ok(packed)
    }
}

const fn with_strides(mut shape: Tree, strides: &Tree) -> Result<Tree, LayoutError> {
    ensure!(shape.length == strides.length, "a shape of {} sizes has {} strides", shape.length, strides.length);
    each!(index, 0..shape.length, {
        let (leaf, stride) = (&mut shape.leaves[index], strides.leaves[index]);
        ensure!(
            leaf.opens == stride.opens && leaf.closes == stride.closes,
            "the shape and the stride nest differently"
        );
        leaf.stride = stride.size;
    });
    Ok(shape)
}

const fn tile_to_shape(atom: &LayoutValue, shape: &Tree, order: &Strides) -> Result<LayoutValue, LayoutError> {
    ensure!(shape.length > 0, "the shape is missing");
    let (tile, shape) = (attempt!(atom.as_closed()), attempt!(LayoutValue::plain(shape.packed(1))).tree);
    ensure!(tile.rank() <= shape.rank(), "a tile of {} modes does not fit a shape of {}", tile.rank(), shape.rank());
    let mut counts = Tree::EMPTY;
    each!(mode, 0..shape.rank(), {
        let (part, whole) = (tile.mode(mode).size(), shape.mode(mode).size());
        ensure!(whole % part == 0, "the tile's extent of {} does not divide {}, in mode {}", part, whole, mode);
        attempt!(counts.push(elements(whole / part, 0)));
    });
    atom.blocked_product(&attempt!(LayoutValue::plain(order.of(attempt!(counts.enclosed()), true))))
}
