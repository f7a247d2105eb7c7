//! Weights of four bits, and the format that a kernel reads them in.
//!
//! B is cut into *records* of 128 rows and 64 columns, which follow each other down K and then across. A record is
//! lines of 128 bytes:
//!
//! - 32 lines of codes. Thread `t` has the 16 bytes at `16 * t` for column `t / 32 * 16 + t % 32 / 4`, and those 2048
//!   bytes on for the column 8 further. Its code for row `32 * w + 8 * j + 2 * (t % 4) + h` is nibble
//!   `j + 4 * h` of word `w`.
//! - Two lines for each group, with a word for each column, in the threads' order. Its low half is the scale, and its
//!   high half is `-(first_whole + zero)`.

#[cfg(feature = "std")]
mod record;
#[cfg(feature = "std")]
mod weights;

#[cfg(feature = "std")]
pub use weights::{Int4, Int4Weights};

#[cfg(feature = "std")]
use crate::tensor::{Element, ElementType};

/// The lines of codes in a record.
pub const WEIGHT_LINES: usize = 32;

/// All the lines of a record, for groups of this many rows.
#[cfg(feature = "std")]
pub const fn record_lines(group: usize) -> usize {
    WEIGHT_LINES + 2 * (128 / group)
}

/// The bits of the first power of two whose mantissa counts ones: 1024 in `f16`, and 128 in `bf16`.
#[cfg(feature = "std")]
pub const fn first_whole<T: Element>() -> u16 {
    if matches!(T::ELEMENT_TYPE, ElementType::F16) { 0x6400 } else { 0x4300 }
}

#[cfg(feature = "std")]
pub use record::Records;
