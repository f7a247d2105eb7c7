//! A layout as a tile uses it: a function of (contiguous, strided) and a run-time stride.

use super::{Digits, LayoutValue, Tree};
use crate::layout::error::{attempt, ensure};
use crate::layout::{Formula, LayoutError, each, or_refuse};
use crate::rule::rule;
use crate::shape::PitchLinearCoord;

/// As the layout of a tile, mode 0 is the contiguous axis and all the others together are the strided one. A closed
/// layout takes no notice of `stride`.
///
/// These methods panic on a value that [`LayoutOf`](crate::layout::LayoutOf) would refuse.
impl LayoutValue {
    /// The offset of the element at `coord`. Along each axis, the last mode goes on past its size.
    ///
    /// # Panics
    ///
    /// If the value breaks [the rules of a layout type](crate::layout::LayoutOf#compile-time-rules).
    #[track_caller]
    pub const fn offset(&self, coord: PitchLinearCoord, stride: i64) -> i64 {
        self.formula().offset(coord, stride)
    }

    /// The coordinate, with no negative component, whose element is at `offset`.
    ///
    /// It is `None` if there is none. A closed layout looks only within its extent. An open one needs a positive
    /// `stride`, and counts padding at the end of a line as part of it, since it does not know where its lines end.
    ///
    /// # Panics
    ///
    /// If the value breaks [the rules of a layout type](crate::layout::LayoutOf#compile-time-rules).
    #[track_caller]
    pub const fn inverse(&self, offset: i64, stride: i64) -> Option<PitchLinearCoord> {
        if self.is_open() {
            return self.formula().inverse(offset, stride);
        }
        let (digits, width) = (Digits::of(&self.tree), self.atom().contiguous as i64);
        let least = self.origin + or_refuse(self.tree.bounds())[0];
        let distance = self.swizzle.inverse().apply(offset) as i128 - least as i128;
        let Some(index) = digits.index_at(distance, digits.length) else { return None };
        let coord = self.swizzled_coordinate(index, width);
        Some(PitchLinearCoord::new(coord[0], coord[1]))
    }

    /// How many elements to allocate for `extent`, rounded up to whole [atoms](Self::atom): whole lines of an open
    /// layout, and the [`cosize`](Self::cosize) of a closed one.
    ///
    /// With a negative stride it is as many, but they start before offset 0.
    ///
    /// # Panics
    ///
    /// If the value breaks [the rules of a layout type](crate::layout::LayoutOf#compile-time-rules), or if the count
    /// overflows.
    #[track_caller]
    pub const fn capacity(&self, extent: PitchLinearCoord, stride: i64) -> i64 {
        if self.is_open() || extent.contiguous <= 0 || extent.strided <= 0 {
            return self.formula().capacity(extent, stride);
        }
        let (extent, mut axes) = ([extent.contiguous as u64, extent.strided as u64], self.tree.axes());
        each!(axis, 0..2, {
            let (size, mut leaves) = (axes[axis].size() as u64, axes[axis].coalesced_endless());
            leaves.leaves[leaves.length - 1].size = extent[axis].next_multiple_of(size) as i64 / leaves.block();
            axes[axis] = leaves;
        });
        let stretched = or_refuse(self.with(Tree::pair(&axes[0], &axes[1]), self.origin as i128));
        stretched.cosize().expect("the capacity overflows")
    }

    /// The smallest stride at which no two elements of `extent` share an offset. It is 0 for a closed layout.
    ///
    /// # Panics
    ///
    /// If the value breaks [the rules of a layout type](crate::layout::LayoutOf#compile-time-rules).
    #[track_caller]
    pub const fn packed_stride(&self, extent: PitchLinearCoord) -> i64 {
        self.formula().packed_stride(extent)
    }

    /// The smallest tile that an open layout stores with no gaps, or the whole extent of a closed one.
    ///
    /// # Panics
    ///
    /// If the value breaks [the rules of a layout type](crate::layout::LayoutOf#compile-time-rules).
    #[track_caller]
    pub const fn atom(&self) -> PitchLinearCoord {
        let [contiguous, strided] = if self.is_open() { self.formula().block } else { or_refuse(self.tile_extent()) };
        PitchLinearCoord::new(contiguous, strided)
    }

    #[track_caller]
    const fn formula(&self) -> Formula {
        or_refuse(Formula::of(self))
    }

    /// The sizes of a closed layout's two axes.
    pub(in crate::layout) const fn extent(&self) -> [i64; 2] {
        let width = self.tree.mode(0).size();
        [width, self.tree.size() / width]
    }

    /// The sizes of the two axes, if the layout is closed and they fit 32-bit coordinates.
    pub(in crate::layout) const fn tile_extent(&self) -> Result<[i32; 2], LayoutError> {
        attempt!(self.require_extent());
        let [width, height] = self.extent();
        ensure!(
            (width | height) >> 31 == 0,
            "a tile of {} x {} elements is too large for 32-bit coordinates",
            width,
            height
        );
        Ok([width as i32, height as i32])
    }
}

/// What iterators, thread maps and back ends ask at compile time.
impl LayoutValue {
    pub(in crate::layout) const fn fits_element(&self, given: usize) -> Result<(), LayoutError> {
        if let Some(bytes) = self.element_bytes {
            ensure!(given == bytes, "this layout is for elements of {} bytes, not {}", bytes, given);
        }
        Ok(())
    }

    pub(super) const fn fits_tile(&self, tile: PitchLinearCoord) -> Result<(), LayoutError> {
        let (atom, PitchLinearCoord { contiguous, strided }) = (self.atom(), tile);
        let numbers = &[atom.contiguous as i64, atom.strided as i64, contiguous as i64, strided as i64];
        if !self.is_open() && (contiguous > atom.contiguous || strided > atom.strided) {
            Err(LayoutError::new("a layout of {} x {} elements does not hold a {} x {} tile", numbers))
        } else if self.is_open() && (contiguous % atom.contiguous != 0 || strided % atom.strided != 0) {
            Err(LayoutError::new("the layout's atom of {} x {} elements does not divide a {} x {} tile", numbers))
        } else {
            Ok(())
        }
    }

    #[track_caller]
    pub(crate) const fn check_element_bytes(&self, given: usize) {
        or_refuse(self.fits_element(given))
    }

    #[track_caller]
    pub(crate) const fn check_tile(&self, tile: PitchLinearCoord) {
        or_refuse(self.fits_tile(tile))
    }

    /// The width of a panel, for TMA or `wgmma` on elements of `element_bytes`.
    #[track_caller]
    pub(crate) const fn panel_bytes(&self, element_bytes: usize) -> usize {
        rule!(self.panel_bytes.is_some(), "bulk copies and a warpgroup's products need a `Swizzled` layout");
        self.check_element_bytes(element_bytes);
        self.panel_bytes.unwrap()
    }

    /// The alignment of a tile's address: a panel's atom for the hardware's swizzles, and otherwise a row of the banks,
    /// so that its conflicts are the ones that were analysed.
    pub(crate) const fn alignment_bytes(&self) -> usize {
        if let Some(bytes) = self.panel_bytes { 8 * bytes } else { crate::layout::BANK_ROW_BYTES }
    }

    /// A move by a multiple of this changes every element's offset by the same amount.
    pub(crate) const fn period(&self) -> [i32; 2] {
        self.formula().period
    }

    /// How many moves by `step` along `axis` each raise the offset by just `distance`, from starts that are aligned
    /// in memory too. `None` is any number.
    pub(crate) const fn linear_run(&self, axis: usize, step: i32, distance: i32) -> Option<i32> {
        const ANY: i32 = 1 << 30;
        let (formula, mut extent) = (self.formula(), [1; 2]);
        let run = if let Some(run) = formula.linear_run(axis, step, distance) { run } else { ANY };
        extent[axis] = run;
        match 1 << (run | formula.alignment(extent)).trailing_zeros() {
            ANY => None,
            run => Some(run),
        }
    }

    /// Whether the layout numbers any packed extent from 0 with no gap and no swizzle.
    pub(crate) const fn is_plain_lines(&self) -> bool {
        self.is_open() && self.xor_count == 0
    }
}
