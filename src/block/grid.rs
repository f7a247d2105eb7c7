//! Which tile of which batch each block takes.

use crate::shape::Divisor;

/// The most batch axes that a launch has.
pub const BATCH_AXES: usize = 4;

/// The mapping from a block's number to its tile and its batch.
///
/// The number has these digits, fastest first: the batch within a group, the row of tiles within a band, the column of
/// tiles, the band, and the group. So blocks that run together share rows and columns in the L2 cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Grid {
    group: Divisor,
    band: Divisor,
    /// The last band and the last group may reach past these counts.
    rows: u32,
    batches: u32,
    columns: Divisor,
    bands: Divisor,
    /// This flag is 0 if every batch axis but the last has an extent of 1.
    has_outer_axes: u32,
}

/// The extent of each batch axis but the first.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OuterAxes([Divisor; BATCH_AXES - 1]);

impl OuterAxes {
    #[cfg(feature = "std")]
    pub(super) fn new([_, batch @ ..]: [u32; BATCH_AXES]) -> Self {
        Self(batch.map(|extent| Divisor::new(extent.into())))
    }

    #[inline(always)]
    pub(super) fn split(&self, batch: i32) -> [i32; BATCH_AXES] {
        let (rest, fourth) = self.0[2].divide(batch as u32);
        let (rest, third) = self.0[1].divide(rest);
        let (first, second) = self.0[0].divide(rest);
        [first as i32, second as i32, third as i32, fourth as i32]
    }
}

/// One block's tile and batch. No two blocks of a grid have the same place.
#[derive(Clone, Copy)]
pub struct Place {
    pub(super) tile: [i32; 2],
    pub(super) batch: i32,
    pub(super) batch_coordinate: [i32; BATCH_AXES],
}

impl Grid {
    /// The grid of `tiles` in each batch, and how many blocks it has. No count is 0, and their product is under 2²⁹.
    /// A band has at most `band` rows of tiles, and a group at most `group` batches.
    #[cfg(feature = "std")]
    pub(super) fn new(batch: [u32; BATCH_AXES], [rows, columns]: [u32; 2], band: u32, group: u32) -> (Self, u32) {
        let batches: u32 = batch.iter().product();
        let (bands, groups) = (rows.div_ceil(band), batches.div_ceil(group));
        let digits = [batches.div_ceil(groups), rows.div_ceil(bands), columns, bands];
        let blocks = digits.iter().product::<u32>() * groups;
        let [group, band, columns, bands] = digits.map(|digit| Divisor::new(digit.into()));
        let has_outer_axes = (batches > batch[BATCH_AXES - 1]).into();
        (Self { group, band, rows, batches, columns, bands, has_outer_axes }, blocks)
    }

    #[inline(always)]
    pub(super) fn has_outer_axes(&self) -> bool {
        self.has_outer_axes != 0
    }

    /// How many tiles there are in a row.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(super) fn columns(&self) -> u32 {
        self.columns.value()
    }

    /// The place of the block of this number, or `None` for a block that only pads the grid.
    ///
    /// Both flags are constants. Unless `is_banded`, bands and groups must have a size of 1. Unless `is_wide`, there
    /// must be one column of tiles.
    #[inline(always)]
    pub(super) fn place(&self, number: u32, is_banded: bool, is_wide: bool) -> Option<Place> {
        let (number, in_group) = if is_banded { self.group.divide(number) } else { (number, 0) };
        let (number, in_band) = if is_banded { self.band.divide(number) } else { (number, 0) };
        let (number, column) = if is_wide { self.columns.divide(number) } else { (number, 0) };
        let (mut batch, mut row) = self.bands.divide(number);
        if is_banded {
            (batch, row) = (batch * self.group.value() + in_group, row * self.band.value() + in_band);
            if row >= self.rows || batch >= self.batches {
                return None;
            }
            // Under a causal mask the last rows have most work, so they start first.
            row = self.rows - 1 - row;
        }
        Some(Place { tile: [row as i32, column as i32], batch: batch as i32, batch_coordinate: [0; BATCH_AXES] })
    }
}
