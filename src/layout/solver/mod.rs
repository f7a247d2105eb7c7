//! Finds a swizzle under which several patterns have no bank conflict.

mod search;

use search::Search;

use super::analysis::Requests;
use super::error::ensure;
use super::{Analysis, LayoutError, LayoutValue, Pattern};
use crate::shape::PitchLinearCoord;

/// The largest tile to solve for, which is more than any GPU's shared memory.
const MAX_TILE_BYTES: i64 = 1 << 18;

/// The swizzle solver's answer: a layout for a tile in shared memory, and each access pattern's bank conflicts in it.
///
/// ```
/// use warploom::layout::{Pattern, RowMajor, Solution, Stripmined, TensorOpA, Transfer};
/// use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// use warploom::typenum::{U8, U16, U64, U128};
///
/// let store = Pattern::of::<RowMajor, Stripmined<PitchLinearShape<U64, U128>, U128, U8>>(Transfer::Store);
/// let load = Pattern::matrix_loads::<RowMajor, TensorOpA<U64, U16>>();
/// let solution = Solution::find(PitchLinearCoord::new(64, 128), 2, &[store, load])?;
/// assert_eq!(solution.layout.to_string(), "Sw<3,3,3> o (64,128):(1,64)");
/// assert_eq!(solution.bank_conflicts(), 0);
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Solution {
    /// The tile's lines, one after another, under the swizzle. Allocate its [`cosize`](LayoutValue::cosize).
    pub layout: LayoutValue,
    /// For each pattern, its cost in that layout, with any conflicts that remain.
    pub analyses: Vec<Analysis>,
}

impl Solution {
    /// Searches for the swizzle with the fewest bank conflicts, among those that keep every pattern's vectors whole.
    ///
    /// It prefers no swizzle, then those of Hopper's hardware, then any `Sw<B,M,S>`, and then any that XORs the number
    /// of a row of the banks into the bank. The same input always gives the same answer. A tile has at most 256 KiB.
    ///
    /// # Errors
    ///
    /// If the tile is empty or larger than that, if there is no pattern, or as for [`Analysis::new`]. Conflicts that
    /// remain are not an error.
    #[doc(alias = "solve")]
    pub fn find(tile: PitchLinearCoord, element_bytes: usize, patterns: &[Pattern]) -> Result<Self, LayoutError> {
        let (width, height) = (i64::from(tile.contiguous), i64::from(tile.strided));
        ensure!(width > 0 && height > 0, "a {} x {} tile is empty", width, height);
        ensure!(!patterns.is_empty(), "the solver needs at least one way in which the tile is written or read");
        super::analysis::check_element_bytes(element_bytes)?;
        ensure!(
            width * height <= MAX_TILE_BYTES / element_bytes as i64,
            "a {} x {} tile of {}-byte elements is past the solver's limit of {} bytes",
            width,
            height,
            element_bytes,
            MAX_TILE_BYTES,
        );
        let packed = LayoutValue::new(&[width, height], &[1, width])?;
        let requests = patterns.iter().map(|pattern| Requests::new(&packed, pattern, element_bytes));
        let search = Search::new(&requests.collect::<Result<Vec<_>, _>>()?);
        let layout = packed.swizzled(&search.best().recast(8, 8 * element_bytes as i64)?)?;
        let analyses = patterns.iter().map(|pattern| Analysis::new(&layout, pattern, element_bytes));
        Ok(Self { layout, analyses: analyses.collect::<Result<_, _>>()? })
    }

    /// The wavefronts beyond the ideal, over all the patterns: 0 if the problem is solved.
    pub fn bank_conflicts(&self) -> u64 {
        self.analyses.iter().map(Analysis::bank_conflicts).sum()
    }

    /// Rust source to paste, which defines the layout as the type `Staged`.
    pub fn to_rust(&self) -> String {
        format!(
            "use warploom::layout::{{ConstLayout, LayoutOf, LayoutValue}};\n\
             \n\
             struct Solved;\n\
             \n\
             impl ConstLayout for Solved {{\n    \
                 const VALUE: LayoutValue = LayoutValue::of(\"{}\");\n\
             }}\n\
             \n\
             type Staged = LayoutOf<Solved>;\n",
            self.layout
        )
    }
}
