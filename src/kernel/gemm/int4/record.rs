//! Finds each code and each scale among the records.

use bytemuck::cast;

use super::{WEIGHT_LINES, first_whole, record_lines};
use crate::kernel::gemm::cpu::{from_f32, to_f32};
use crate::kernel::gemm::error::MAX_EXTENT;
use crate::tensor::Element;

pub const GROUPS: [usize; 3] = [32, 64, 128];

/// The shape of some packed weights.
#[derive(Clone, Copy, Debug)]
pub struct Records {
    pub rows: usize,
    pub columns: usize,
    pub group: usize,
}

impl Records {
    pub fn bytes(self) -> usize {
        self.rows.div_ceil(128) * self.columns.div_ceil(64) * record_lines(self.group) * 128
    }

    pub fn check(self) -> Result<(), String> {
        let Self { rows, columns, group } = self;
        // A kernel counts records in an `i32`.
        let records = (rows as u128).div_ceil(128) * (columns as u128).div_ceil(64);
        if !GROUPS.contains(&group) {
            Err(format!("a group is 32, 64 or 128 weights, not {group}"))
        } else if rows.max(columns) > MAX_EXTENT || records > 1 << 27 {
            Err(format!("it is {rows} x {columns}, and the limit is 2^40 weights"))
        } else {
            Ok(())
        }
    }

    /// Checks the shape, and that it takes this many bytes.
    pub fn check_length(self, length: usize) -> Result<(), String> {
        let Self { rows, columns, group } = self;
        match self.check().map(|()| self.bytes())? {
            bytes if bytes == length => Ok(()),
            bytes => Err(format!("it has {length} bytes, but {rows} x {columns} in groups of {group} takes {bytes}")),
        }
    }

    /// The byte at which a weight's record starts, the first of the four threads that hold its column, and which of
    /// their two columns that is.
    fn locate(self, row: usize, column: usize) -> (usize, usize, usize) {
        let record = column / 64 * self.rows.div_ceil(128) + row / 128;
        (record * record_lines(self.group) * 128, column % 64 / 16 * 32 + column % 8 * 4, column / 8 % 2)
    }

    /// The byte of a weight's code, and the code's shift within it.
    fn code(self, row: usize, column: usize) -> (usize, usize) {
        let ((record, thread, which), nibble) = (self.locate(row, column), row % 32 / 8 + 4 * (row % 2));
        (record + 2048 * which + 16 * (thread + row % 8 / 2) + row % 128 / 32 * 4 + nibble / 2, nibble % 2 * 4)
    }

    /// The first byte of a weight's scale and offset.
    fn scale(self, row: usize, column: usize) -> usize {
        let (record, thread, which) = self.locate(row, column);
        record + 128 * WEIGHT_LINES + row % 128 / self.group * 256 + 2 * thread + 4 * which
    }

    /// The nibble must be 0 so far.
    pub fn set_code(self, bytes: &mut [u8], row: usize, column: usize, code: u8) {
        let (byte, shift) = self.code(row, column);
        bytes[byte] |= code << shift;
    }

    pub fn set_group<T: Element>(self, bytes: &mut [u8], row: usize, column: usize, scale: T, zero: u8) {
        let offset = 0x8000 | first_whole::<T>() | u16::from(zero);
        let word = u32::from(cast::<T, u16>(scale)) | u32::from(offset) << 16;
        bytes[self.scale(row, column)..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// A weight, rounded as a GPU rounds it.
    pub fn weight<T: Element>(self, bytes: &[u8], row: usize, column: usize) -> T {
        let ((byte, shift), pair) = (self.code(row, column), &bytes[self.scale(row, column)..]);
        let value = |bits: u16| to_f32(cast::<u16, T>(bits));
        let [scale, offset] = [0, 2].map(|at| value(u16::from_le_bytes([pair[at], pair[at + 1]])));
        from_f32((value(first_whole::<T>() | u16::from(bytes[byte] >> shift & 15)) + offset) * scale)
    }
}
