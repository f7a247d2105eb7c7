//! The operations by name, and their arguments.

use super::scanner::Scanner;
use super::tuple::{Bracket, Entries};
use crate::layout::error::{attempt, ensure, refusal};
use crate::layout::value::{MAX_LEAVES, Tree};
use crate::layout::{LayoutError, LayoutValue, Tiler};
use crate::shape::PitchLinearCoord;

#[derive(Clone, Copy)]
enum Function {
    Coalesce,
    Complement,
    Compose,
    LeftInverse,
    RightInverse,
    LogicalDivide,
    ZippedDivide,
    TiledDivide,
    LogicalProduct,
    BlockedProduct,
    RakedProduct,
    Slice,
    Select,
    Recast,
    Over,
}

impl Function {
    const fn named(name: &[u8]) -> Result<Self, LayoutError> {
        Ok(match name {
            b"coalesce" => Self::Coalesce,
            b"complement" => Self::Complement,
            b"compose" | b"composition" => Self::Compose,
            b"left_inverse" => Self::LeftInverse,
            b"right_inverse" => Self::RightInverse,
            b"logical_divide" => Self::LogicalDivide,
            b"zipped_divide" => Self::ZippedDivide,
            b"tiled_divide" => Self::TiledDivide,
            b"logical_product" => Self::LogicalProduct,
            b"blocked_product" => Self::BlockedProduct,
            b"raked_product" => Self::RakedProduct,
            b"slice" | b"slice_" => Self::Slice,
            b"select" => Self::Select,
            b"recast" => Self::Recast,
            b"over" => Self::Over,
            _ => {
                return Err(refusal!(
                    "unknown operation: there are coalesce, compose, complement, left_inverse, right_inverse, \
                     logical_divide, zipped_divide, tiled_divide, logical_product, blocked_product, raked_product, \
                     slice, select, nest, recast, over, make_layout, make_ordered_layout, make_composed_layout and \
                     tile_to_shape"
                ));
            }
        })
    }
}

impl Scanner<'_> {
    pub(super) const fn call(&mut self, start: usize, name: &[u8]) -> Result<LayoutValue, LayoutError> {
        let function = attempt!(self.since(start, Function::named(name)));
        self.take("(");
        if matches!(function, Function::Compose) && self.is_lone_swizzle() {
            return self.composed_layout(start, Bracket::Round);
        }
        let layout = attempt!(self.expression());
        let result = match function {
            Function::Compose | Function::BlockedProduct | Function::RakedProduct => self.by_layout(function, &layout),
            Function::LogicalDivide | Function::ZippedDivide | Function::TiledDivide | Function::LogicalProduct => {
                self.by_tiler(function, &layout)
            }
            _ => self.by_numbers(function, &layout),
        };
        // An error in an argument has its own place. An error in the operation is blamed on the whole call.
        if !matches!(&result, Err(error) if error.place().is_some()) {
            self.take(",");
            attempt!(self.close(Bracket::Round));
        }
        self.since(start, result)
    }

    const fn by_layout(&mut self, function: Function, layout: &LayoutValue) -> Result<LayoutValue, LayoutError> {
        attempt!(self.comma());
        if matches!(function, Function::Compose) {
            return self.composed(layout);
        }
        let arrangement = &attempt!(self.expression());
        match function {
            Function::BlockedProduct => layout.blocked_product(arrangement),
            _ => layout.raked_product(arrangement),
        }
    }

    const fn by_tiler(&mut self, function: Function, layout: &LayoutValue) -> Result<LayoutValue, LayoutError> {
        attempt!(self.comma());
        attempt!(self.argument(&["tiler"], &mut 0));
        let tiler = &attempt!(self.tiler());
        match function {
            Function::LogicalDivide => layout.logical_divide(tiler),
            Function::ZippedDivide => layout.zipped_divide(tiler),
            Function::TiledDivide => layout.tiled_divide(tiler),
            _ => layout.logical_product(tiler),
        }
    }

    const fn by_numbers(&mut self, function: Function, layout: &LayoutValue) -> Result<LayoutValue, LayoutError> {
        match function {
            Function::Coalesce => layout.coalesce(),
            Function::LeftInverse => layout.left_inverse(),
            Function::RightInverse => layout.right_inverse(),
            Function::Complement => layout.complement(if self.take(",") { attempt!(self.number()) } else { 1 }),
            Function::Slice => {
                attempt!(self.comma());
                layout.slice_at(&attempt!(self.tuple(Entries::NumbersOrKept)))
            }
            Function::Recast => {
                let from_bits = attempt!(self.next_number());
                layout.recast(from_bits, attempt!(self.next_number()))
            }
            Function::Over => {
                attempt!(self.comma());
                let extent = attempt!(self.tuple(Entries::Numbers));
                over(layout, &extent, if self.take(",") { Some(attempt!(self.number())) } else { None })
            }
            _ => {
                let (mut modes, mut count) = ([0; MAX_LEAVES], 0);
                while count == 0 || (count < MAX_LEAVES && matches!(self.rest(), [b',', ..])) {
                    (modes[count], count) = (attempt!(self.next_number()) as usize, count + 1);
                }
                layout.select(modes.split_at(count).0)
            }
        }
    }

    const fn next_number(&mut self) -> Result<i64, LayoutError> {
        attempt!(self.comma());
        self.number()
    }

    /// `outer`, composed with the layout or the tiler that is next.
    pub(super) const fn composed(&mut self, outer: &LayoutValue) -> Result<LayoutValue, LayoutError> {
        if self.is_lone_swizzle() {
            // As in CuTe, a swizzle alone acts on the indices of `outer`, and the result keeps its shape.
            let swizzle = attempt!(self.swizzle_of_elements()).unwrap();
            outer.compose(&LayoutValue {
                swizzle,
                ..attempt!(LayoutValue::plain(attempt!(outer.as_closed()).packed(1)))
            })
        } else if self.is_by_mode() {
            outer.compose_by_mode(&attempt!(self.tiler()))
        } else {
            outer.compose(&attempt!(self.expression()))
        }
    }

    pub(super) const fn nested(&mut self, start: usize) -> Result<LayoutValue, LayoutError> {
        let mut modes = Tree::EMPTY;
        loop {
            let mode = attempt!(self.expression());
            let tree = attempt!(self.since(start, mode.as_plain()));
            attempt!(self.since(start, modes.append(tree)));
            if attempt!(self.list_ends(Bracket::Round)) {
                return self.since(start, LayoutValue::plain(modes.enclosed()));
            }
        }
    }

    const fn comma(&mut self) -> Result<(), LayoutError> {
        self.expect(",", "expected `,` and another argument")
    }

    /// Whether a tiler by mode is next. As in CuTe, a tuple with no strides is one.
    const fn is_by_mode(&self) -> bool {
        let mut ahead = *self;
        if { *self }.open_tuple().is_some() {
            !(ahead.tuple(Entries::Numbers).is_ok() && (ahead.take(":") || ahead.take_composition()))
        } else {
            ahead.take("<") || ahead.take_kept()
        }
    }

    const fn tiler(&mut self) -> Result<Tiler, LayoutError> {
        let start = self.start();
        if self.take_kept() {
            return Ok(Tiler::KEEP);
        }
        if !self.is_by_mode() {
            let layout = attempt!(self.expression());
            return self.since(start, Tiler::whole(&layout));
        }
        attempt!(self.enter());
        let bracket = if let Some(bracket) = self.open_tuple() { bracket } else { self.open_bracket().unwrap() };
        let mut parts = Tiler::NO_PARTS;
        loop {
            let part = attempt!(self.tiler());
            attempt!(self.since(start, parts.push(&part)));
            if attempt!(self.list_ends(bracket)) {
                self.leave();
                return self.since(start, parts.enclosed());
            }
        }
    }
}

const fn over(layout: &LayoutValue, extent: &Tree, stride: Option<i64>) -> Result<LayoutValue, LayoutError> {
    ensure!(extent.length == 2, "an extent is (contiguous, strided), not {} numbers", extent.length);
    let [width, height] = [extent.leaves[0].size, extent.leaves[1].size];
    ensure!(
        (width | height) >> 31 == 0,
        "an extent of {} x {} is negative or too large for 32-bit coordinates",
        width,
        height
    );
    ensure!(layout.is_open(), "this layout has an extent and strides of its own");
    let extent = PitchLinearCoord::new(width as i32, height as i32);
    layout.over(extent, if let Some(stride) = stride { stride } else { layout.packed_stride(extent) })
}
