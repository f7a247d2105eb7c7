//! Layouts and thread maps as grids, for a terminal or a page.

mod svg;
mod text;

use std::any::TypeId;
use std::collections::BTreeMap;

use super::analysis::{BANKS, Request, Requests, WORD_BYTES, check_element_bytes};
use super::error::ensure;
use super::{Analysis, Layout, LayoutError, LayoutValue, Partition, Pattern, ThreadMap};
use crate::shape::{MatrixCoord, PitchLinearCoord};

const MAX_CELLS: i64 = 1 << 16;

/// The index of red in the palette.
const RED: u64 = 3;

/// A drawing of a layout or a thread map, as text or SVG: a grid with a label and a colour in each cell.
///
/// It prints as plain text.
///
/// ```
/// use warploom::layout::{Layout, Picture, RowMajor};
/// use warploom::shape::MatrixCoord;
///
/// let picture = Picture::of_layout(RowMajor::new(10), MatrixCoord::new(2, 3))?;
/// assert_eq!(picture.to_string(), "     0  1  2\n0 |  0  1  2\n1 | 10 11 12\n");
/// assert!(picture.by_bank(4)?.to_svg().starts_with("<svg"));
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
///
/// It has at most 65536 cells.
#[doc(alias = "print_layout", alias = "print_latex")]
#[derive(Clone, Debug)]
pub struct Picture {
    /// The cells, with the first axis fastest. That is the contiguous one, for a layout type.
    cells: Vec<Cell>,
    extent: [usize; 2],
    /// Whether the first axis runs across the page, and not down it.
    first_across: bool,
}

#[derive(Clone, Debug, Default)]
struct Cell {
    offset: i64,
    label: String,
    /// Cells with the same number have the same colour. An empty cell has none.
    colour: Option<u64>,
}

impl Picture {
    /// Draws the offsets of a closed layout.
    ///
    /// As in CuTe, mode 0 runs down the page and the others across; one mode alone runs across. Each aligned run of
    /// adjacent offsets, up to 8, has one colour.
    ///
    /// # Errors
    ///
    /// If the layout is [open](LayoutValue#open-layouts), or has more than 65536 elements.
    pub fn new(layout: &LayoutValue) -> Result<Self, LayoutError> {
        layout.require_extent()?;
        let offsets = (0..).map_while(|index| layout.at(index));
        Self::of_offsets(layout.extent(), layout.rank() == 1, offsets)
    }

    /// Draws the offsets of `layout` over `extent`. A matrix's rows, or a pitch-linear tile's lines, run across the
    /// page.
    ///
    /// # Errors
    ///
    /// If `extent` is empty, or has more than 65536 elements.
    pub fn of_layout<L: Layout>(layout: L, extent: L::Coord) -> Result<Self, LayoutError> {
        let extent = L::to_pitch_linear(extent);
        let coords = (0..extent.strided).flat_map(|s| (0..extent.contiguous).map(move |c| (c, s)));
        let offsets = coords.map(|(c, s)| layout.locate(PitchLinearCoord::new(c, s)));
        let is_matrix = TypeId::of::<L::Coord>() == TypeId::of::<MatrixCoord>();
        Self::of_offsets([extent.contiguous.into(), extent.strided.into()], !is_matrix || L::STRIDED_FIRST, offsets)
    }

    /// Draws the tile of the thread map `M`, [by thread](Self::by_thread). Rows or lines run across the page.
    ///
    /// # Errors
    ///
    /// If the tile has more than 65536 elements, or the threads hold more than 2²² in all.
    pub fn of_map<M: ThreadMap>() -> Result<Self, LayoutError> {
        let extent = M::PARTITION.tile.map(i64::from);
        Self::of_offsets(extent, !M::PARTITION.by_matrix, 0..extent[0] * extent[1])?.by_partition(&M::PARTITION)
    }

    /// Draws the wavefronts of the request of `pattern` that has the worst bank conflict, or else of its first.
    ///
    /// There is one column for each bank and one row for each wavefront, and each cell gives the first lane that it
    /// serves. The rows of one phase, a group of lanes that are served together, have one colour.
    ///
    /// # Errors
    ///
    /// As for [`Analysis::new`].
    pub fn of_wavefronts(layout: &LayoutValue, pattern: &Pattern, element_bytes: usize) -> Result<Self, LayoutError> {
        let worst = Analysis::new(layout, pattern, element_bytes)?.worst_collision;
        let requests = Requests::new(layout, pattern, element_bytes)?;
        let request @ Request { lanes, phase, .. } = requests.get(worst.map_or(0, |worst| worst.request));
        let mut rows = BTreeMap::<_, [Cell; BANKS]>::new();
        for (lane, turn) in request.wavefront_of_lanes().into_iter().enumerate().take(lanes).rev() {
            let row = rows.entry((lane / phase, turn)).or_default();
            let cell = Cell { offset: 0, label: lane.to_string(), colour: Some((lane / phase) as u64) };
            row[request.bank(lane)..][..requests.access_bytes().div_ceil(WORD_BYTES)].fill(cell);
        }
        Ok(Self { extent: [BANKS, rows.len()], cells: rows.into_values().flatten().collect(), first_across: true })
    }

    /// Labels and colours each element of a layout by the bank of shared memory in which it starts.
    ///
    /// # Errors
    ///
    /// If `element_bytes` is not 1, 2, 4, 8 or 16.
    pub fn by_bank(mut self, element_bytes: usize) -> Result<Self, LayoutError> {
        check_element_bytes(element_bytes)?;
        for cell in &mut self.cells {
            let bank = (cell.offset as u64).wrapping_mul(element_bytes as u64) / WORD_BYTES as u64 % BANKS as u64;
            // The four banks of a vector share a colour.
            (cell.label, cell.colour) = (bank.to_string(), Some(bank / 4));
        }
        Ok(self)
    }

    /// Labels each element of a layout `thread:index`, for the first thread that holds it and its index in that
    /// thread's fragment, and colours it by the thread.
    ///
    /// # Errors
    ///
    /// If the pattern's tile does not divide the picture, or its threads hold more than 2²² elements in all.
    pub fn by_thread(self, pattern: &Pattern) -> Result<Self, LayoutError> {
        self.by_partition(&pattern.partition)
    }

    /// Puts a star before each element of a layout whose index is `marked`, and takes the colour from the others.
    ///
    /// ```
    /// use warploom::layout::{LayoutValue, Picture};
    ///
    /// let picture = Picture::new(&LayoutValue::of("3:2"))?.marking(|index| index == 1);
    /// assert_eq!(picture.to_string(), "     0  1  2\n0 |  0 *2  4\n");
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    #[must_use]
    pub fn marking(mut self, mut marked: impl FnMut(i64) -> bool) -> Self {
        for (index, cell) in (0..).zip(&mut self.cells) {
            cell.colour = marked(index).then_some(RED);
            if cell.colour.is_some() {
                cell.label.insert(0, '*');
            }
        }
        self
    }

    /// The same grid, with the other axis across the page.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { first_across: !self.first_across, ..self }
    }

    fn of_offsets(
        extent: [i64; 2],
        first_across: bool,
        offsets: impl Iterator<Item = i64>,
    ) -> Result<Self, LayoutError> {
        let [first, second] = extent;
        ensure!(first > 0 && second > 0, "a picture of {} x {} elements is empty", first, second);
        ensure!(
            first * second <= MAX_CELLS,
            "a picture of {} x {} elements is past the limit of {}",
            first,
            second,
            MAX_CELLS
        );
        let offsets: Vec<_> = offsets.collect();
        let is_run = |length: usize, apart: usize| {
            let follows = |index: usize| offsets[index - apart].checked_add(1) == Some(offsets[index]);
            offsets.len() >= 2 * length * apart
                && (0..offsets.len()).all(|index| (index / apart).is_multiple_of(length) || follows(index))
        };
        let run =
            [8, 4, 2].into_iter().find(|&length| is_run(length, 1) || is_run(length, first as usize)).unwrap_or(1);
        let colour = |offset: i64| Some(offset.div_euclid(run as i64) as u64 % 8);
        let cells = offsets.iter().map(|&offset| Cell { offset, label: offset.to_string(), colour: colour(offset) });
        Ok(Self { cells: cells.collect(), extent: [first as usize, second as usize], first_across })
    }

    fn by_partition(mut self, partition: &Partition) -> Result<Self, LayoutError> {
        let ([width, height], tile) = (self.extent, partition.tile.map(|extent| extent as usize));
        ensure!(
            width % tile[0] == 0 && height % tile[1] == 0,
            "the pattern's {} x {} tile does not divide the picture's {} x {} elements",
            tile[0],
            tile[1],
            width,
            height,
        );
        let (threads, length) = (partition.threads.count() as u32, partition.elements.count() as u32);
        ensure!(threads * length <= 1 << 22, "{} threads with {} elements each are too many to draw", threads, length);
        let mut holders = BTreeMap::new();
        for (thread, index) in (0..threads).flat_map(|thread| (0..length).map(move |index| (thread, index))) {
            let (start, within) = (partition.threads.offset(thread), partition.elements.offset(index));
            holders.entry([0, 1].map(|axis| (start[axis] + within[axis]) as usize)).or_insert((thread, index));
        }
        for (place, cell) in self.cells.iter_mut().enumerate() {
            let holder = holders.get(&[place % width % tile[0], place / width % tile[1]]);
            cell.label = holder.map_or(String::new(), |(thread, index)| format!("{thread}:{index}"));
            cell.colour = holder.map(|&(thread, _)| thread.into());
        }
        Ok(self)
    }

    /// The rows and the columns on the page.
    fn page(&self) -> (usize, usize) {
        let [first, second] = self.extent;
        if self.first_across { (second, first) } else { (first, second) }
    }

    fn cell(&self, row: usize, column: usize) -> &Cell {
        let (first, second) = if self.first_across { (column, row) } else { (row, column) };
        &self.cells[first + second * self.extent[0]]
    }

    /// The widths in characters of the widest cell or column heading, and of the widest row heading.
    fn widths(&self) -> (usize, usize) {
        let (rows, columns) = self.page();
        let widest = self.cells.iter().map(|cell| cell.label.len()).fold((columns - 1).to_string().len(), usize::max);
        (widest, (rows - 1).to_string().len())
    }
}

impl Cell {
    /// The cell's colour. Each is light enough for black text, unlike its neighbours, and one of a terminal's 256.
    fn rgb(&self) -> Option<[u8; 3]> {
        const PALETTE: [u32; 8] = [0xafd7ff, 0xffd787, 0xafffaf, 0xffafaf, 0xd7afff, 0xffffaf, 0x87d7d7, 0xd7d7d7];
        // Each group of eight rotates the palette by three, so that threads 8, 16 or 32 apart differ too.
        let [_, rgb @ ..] = PALETTE[self.colour.map(|number| (number + number / 8 * 3) % 8)? as usize].to_be_bytes();
        Some(rgb)
    }
}
