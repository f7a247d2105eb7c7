//! Small pictures of the elements around a witness. Unlike a `Picture`, they need no allocation, and so suit a `const`.

use super::{Budget, min};
use crate::layout::{LayoutValue, each};
use crate::rule::Message;

/// The most rows and columns of a grid.
const ROWS: usize = 8;
const COLUMNS: usize = 16;

/// The bytes in a `Text`: enough for a sentence and two grids of the longest numbers.
const CAPACITY: usize = 1 << 13;

/// ASCII text, put together in a `const fn`.
pub struct Text {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Text {
    pub const EMPTY: Self = Self { bytes: [0; CAPACITY], length: 0 };

    pub const fn push(&mut self, text: &str) {
        self.bytes.split_at_mut(self.length).1.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.length += text.len();
    }

    /// Appends `template`, in which each `{}` takes the next number.
    pub const fn fill(&mut self, template: &str, numbers: &[i64]) {
        self.push(Message::new(template, numbers).as_str());
    }

    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }

    /// Draws the offsets around the `marked` indices, which get a star. As in a `Picture`, mode 0 runs down the page,
    /// unless it is the only one.
    pub const fn grid(&mut self, layout: &LayoutValue, marked: [i64; 2]) {
        let [height, width] = if layout.rank() == 1 { [1, layout.tree.size()] } else { layout.extent() };
        let near = [clamp(marked[0], height * width - 1), clamp(marked[1], height * width - 1)];
        let rows = Window::<ROWS>::around([near[0] % height, near[1] % height], height);
        let columns = Window::<COLUMNS>::around([near[0] / height, near[1] / height], width);

        let (margin, mut cell) = (digits(rows.places[rows.length - 1]), digits(columns.places[columns.length - 1]));
        each!(place, 0..rows.length * columns.length, {
            let index = rows.places[place % rows.length] + columns.places[place / rows.length] * height;
            let needed = digits(layout.at(index).unwrap()) + (index == marked[0] || index == marked[1]) as usize;
            cell = if needed > cell { needed } else { cell };
        });

        self.push("\n\n");
        self.right(margin + 2, "");
        each!(column, 0..columns.length, {
            self.push(if columns.skips_before(column) { " .." } else { "" });
            self.number(cell + 1, columns.places[column], false);
        });
        each!(row, 0..rows.length, {
            self.push(if rows.skips_before(row) { "\n..\n" } else { "\n" });
            self.number(margin, rows.places[row], false);
            self.push(" |");
            each!(column, 0..columns.length, {
                let index = rows.places[row] + columns.places[column] * height;
                self.push(if columns.skips_before(column) { " .." } else { "" });
                self.number(cell + 1, layout.at(index).unwrap(), index == marked[0] || index == marked[1]);
            });
        });
    }

    /// Draws the offsets around `gap`, and under each the index of an element that has it.
    pub const fn memory(&mut self, layout: &LayoutValue, gap: i64) {
        let (first, last) = (gap.saturating_sub(4), gap.saturating_add(4));
        let count = (last - first + 1) as usize;
        let (mut indices, mut cell, mut budget) = ([Ok(None); 9], 0, Budget::new());
        each!(place, 0..count, {
            indices[place] = layout.index_of(first + place as i64, &mut budget);
            let needed = digits(first + place as i64) + 1;
            cell = if needed > cell { needed } else { cell };
            if let Ok(Some(index)) = indices[place] {
                cell = if digits(index) > cell { digits(index) } else { cell };
            }
        });
        self.push("\n\noffset |");
        each!(place, 0..count, { self.number(cell + 1, first + place as i64, first + place as i64 == gap) });
        self.push("\n index |");
        each!(place, 0..count, {
            match indices[place] {
                Ok(Some(index)) => self.number(cell + 1, index, false),
                Ok(None) => self.right(cell + 1, "."),
                Err(_) => self.right(cell + 1, "?"),
            }
        });
    }

    const fn number(&mut self, width: usize, number: i64, starred: bool) {
        self.right(width, Message::new(if starred { "*{}" } else { "{}" }, &[number]).as_str());
    }

    const fn right(&mut self, width: usize, text: &str) {
        each!(_space, text.len()..width, { self.push(" ") });
        self.push(text);
    }
}

/// At most `N` of the places along an axis, in order.
struct Window<const N: usize> {
    places: [i64; N],
    length: usize,
}

impl<const N: usize> Window<N> {
    /// The window with half its places around each of `centres`, or one run if those halves would meet.
    const fn around(centres: [i64; 2], extent: i64) -> Self {
        let (length, half) = (min(N as i64, extent), N as i64 / 2);
        let (low, high) = if centres[0] < centres[1] { (centres[0], centres[1]) } else { (centres[1], centres[0]) };
        let starts = if high - low < length {
            let start = clamp(low - (length - 1 - (high - low)) / 2, extent - length);
            [start, start + half]
        } else {
            [clamp(low - half / 2, extent - half), clamp(high - half / 2, extent - half)]
        };
        let mut window = Self { places: [0; N], length: length as usize };
        each!(place, 0..length, { window.places[place as usize] = starts[(place / half) as usize] + place % half });
        window
    }

    const fn skips_before(&self, place: usize) -> bool {
        place > 0 && self.places[place] > self.places[place - 1] + 1
    }
}

const fn clamp(number: i64, greatest: i64) -> i64 {
    if number < 0 { 0 } else { min(number, greatest) }
}

/// How many characters `number` prints as.
const fn digits(number: i64) -> usize {
    (number.unsigned_abs() | 1).ilog10() as usize + 1 + (number < 0) as usize
}
