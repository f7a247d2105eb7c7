//! Does a thread map write each element exactly once?

use super::{Budget, Property, Witness};
use crate::layout::error::{attempt, ensure};
use crate::layout::value::{Tree, elements};
use crate::layout::{Layout, LayoutError, LayoutValue, Pattern, ThreadMap, Transfer, or_refuse};
use crate::shape::PitchLinearCoord;

/// Asserts that the map `M` writes each element of its tile exactly once, through the layout `L` at `stride`.
///
/// ```
/// use warploom::layout::{RowMajor, Stripmined, assert_written_once};
/// use warploom::shape::PitchLinearShape;
/// use warploom::typenum::{U8, U32, U64};
///
/// const _: () = assert_written_once::<RowMajor, Stripmined<PitchLinearShape<U32, U8>, U64>>(32);
/// ```
///
/// A closed layout takes no notice of `stride`, and the map stands for every tile in it.
///
/// # Panics
///
/// If an element is missed or an offset is written twice, as [`LayoutValue::assert`] does; coordinates in the message
/// are (contiguous, strided). Also if the tile is not whole atoms of an open layout, or does not divide a closed one.
#[track_caller]
pub const fn assert_written_once<L: Layout, M: ThreadMap>(stride: i64) {
    let pattern = Pattern::of::<L, M>(Transfer::Store);
    let tile = PitchLinearCoord::new(pattern.partition.tile[0], pattern.partition.tile[1]);
    let layout = if L::VALUE.is_open() { or_refuse(L::VALUE.over(tile, stride)) } else { L::VALUE };
    layout.assert(Property::WrittenOnceBy(&or_refuse(pattern.thread_value(&layout))));
}

impl Pattern {
    /// The layout from (thread, value) to an index of `layout`, for [`Property::WrittenOnceBy`]. A thread's values run
    /// through its fragment, and then through the tiles of the pattern that make up `layout`.
    ///
    /// ```
    /// use warploom::layout::{LayoutValue, Pattern, Transfer};
    /// use warploom::shape::PitchLinearCoord;
    ///
    /// let column = Pattern::new(Transfer::Store, &LayoutValue::of("4:1"), PitchLinearCoord::new(1, 4))?;
    /// assert_eq!(column.thread_value(&LayoutValue::of("(8,4)"))?.to_string(), "(4,8):(8,1)");
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `layout` is open or too large for 32-bit coordinates, or if the pattern's tile does not divide it.
    pub const fn thread_value(&self, layout: &LayoutValue) -> Result<LayoutValue, LayoutError> {
        let ([width, height], [across, down]) = (attempt!(layout.tile_extent()), self.partition.tile);
        ensure!(
            width % across == 0 && height % down == 0,
            "the pattern's {} x {} tile does not divide the layout's {} x {} elements",
            across,
            down,
            width,
            height,
        );
        let mut values = self.partition.elements.in_lines_of(width);
        attempt!(values.push(elements((width / across) as i64, across as i64)));
        attempt!(values.push(elements((height / down) as i64, down as i64 * width as i64)));
        LayoutValue::plain(Tree::pair(&self.partition.threads.in_lines_of(width).coalesced(), &values.coalesced()))
    }
}

impl LayoutValue {
    /// Each element is written once if `map` is a permutation of the indices, and no two of those share an offset.
    pub(super) const fn find_bad_write(&self, map: &Self, budget: &mut Budget) -> Result<Option<Witness>, LayoutError> {
        attempt!(map.require_extent());
        let (size, threads) = (self.tree.size(), map.extent()[0]);
        if let Some(write) = attempt!(map.outside(size, budget)) {
            let index = map.at(write).unwrap();
            return Ok(Some(Witness::StrayWrite { thread: write % threads, value: write / threads, index }));
        }
        let writes = if let Some(writes) = attempt!(map.collision(budget)) {
            writes
        } else if map.tree.size() < size {
            let index = match attempt!(map.extremes(budget)) {
                [lowest, _] if lowest > 0 => 0,
                [_, highest] if highest < size - 1 => highest + 1,
                _ => attempt!(map.gap(budget)).expect("there are too few writes to fill the range"),
            };
            return Ok(Some(Witness::Unwritten { index }));
        } else if let Some([one, other]) = attempt!(self.collision(budget)) {
            [attempt!(map.index_of(one, budget)).unwrap(), attempt!(map.index_of(other, budget)).unwrap()]
        } else {
            return Ok(None);
        };
        let indices = [map.at(writes[0]).unwrap(), map.at(writes[1]).unwrap()];
        Ok(Some(Witness::WrittenTwice {
            threads: [writes[0] % threads, writes[1] % threads],
            values: [writes[0] / threads, writes[1] / threads],
            indices,
            offset: self.at(indices[0]).unwrap(),
        }))
    }
}
