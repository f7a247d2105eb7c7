//! Which registers, lanes and warps share a row or a column.

use super::{Mode, Modes, Partition};
use crate::layout::{WARP_SIZE, each};

/// A fragment's longest length, since `unroll!` goes no further.
const MAX_LENGTH: usize = 1024;

/// How the lines of a tile are held, where a line is a row or a column. A thread has a *slot* for each line of which it
/// holds some elements.
pub(crate) struct Lines {
    pub slots: usize,
    /// The slot of each element of the fragment.
    pub slot_of: [u16; MAX_LENGTH],
    /// The first element of each slot.
    pub first_of: [u16; MAX_LENGTH],
}

/// One digit of the position along a line: `count` places, `weight` apart in the fragment or among the threads.
#[derive(Clone, Copy)]
pub(crate) struct Level {
    pub holder: Holder,
    pub weight: u32,
    pub count: u32,
    step: i32,
}

#[derive(Clone, Copy)]
pub(crate) enum Holder {
    Registers,
    /// One bit of the lane's number, which a shuffle reaches.
    Lanes,
    /// Threads that only shared memory reaches.
    Threads,
}

/// The digits of the position along a line, fastest first.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    pub list: [Level; 40],
    pub count: usize,
}

impl Modes {
    /// The product of the counts of the modes before `place`.
    pub(super) const fn weight(&self, place: usize) -> u32 {
        let [first, second] = self.counts(0, place);
        (first * second) as u32
    }

    /// Whether some digit moves nowhere.
    pub(crate) const fn has_copies(&self) -> bool {
        let mut found = false;
        each!(place, 0..self.length, { found |= self.list[place].step == 0 && self.list[place].count > 1 });
        found
    }

    /// Whether `index` has 0 for every digit that moves nowhere.
    #[inline]
    pub(crate) const fn is_first_copy(&self, mut index: u32) -> bool {
        let (mut is_first, mut place) = (true, 0);
        while place < self.length {
            let Mode { count, step, .. } = self.list[place];
            is_first &= step != 0 || index.is_multiple_of(count as u32);
            (index, place) = (index / count as u32, place + 1);
        }
        is_first
    }

    /// The index whose offset is `offset`. If there is none, the result is the index of some other offset.
    #[inline]
    pub(crate) const fn index_at(&self, offset: [i32; 2]) -> usize {
        let (mut index, mut weight, mut place) = (0, 1, 0);
        while place < self.length {
            let Mode { axis, count, step } = self.list[place];
            if step > 0 {
                index += offset[axis] / step % count * weight;
            }
            (weight, place) = (weight * count, place + 1);
        }
        index as usize
    }
}

impl Partition {
    /// The same partition over (row, column). The lines of a pitch-linear map are taken for rows.
    pub(crate) const fn as_matrix(self) -> Self {
        if self.by_matrix { self } else { Self { by_matrix: true, ..self.transposed() } }
    }

    /// The lines that are numbered along `axis`: the rows, for axis 0.
    pub(crate) const fn lines(&self, axis: usize) -> Lines {
        let mut lines = Lines { slots: 1, slot_of: [0; MAX_LENGTH], first_of: [0; MAX_LENGTH] };
        let mut length = 1;
        each!(place, 0..self.elements.length, {
            let (count, crosses) = (self.elements.list[place].count as usize, self.elements.list[place].axis == axis);
            each!(index, length..length * count, {
                lines.slot_of[index] = lines.slot_of[index - length] + if crosses { lines.slots as u16 } else { 0 };
            });
            if crosses {
                each!(slot, lines.slots..lines.slots * count, {
                    lines.first_of[slot] = lines.first_of[slot - lines.slots] + length as u16;
                });
                lines.slots *= count;
            }
            length *= count;
        });
        lines
    }

    /// Whether each thread has the same lines under `other`, in the same slots.
    pub(crate) const fn has_lines_of(&self, other: &Self, axis: usize) -> bool {
        let (own_lines, other_lines) = (self.lines(axis), other.lines(axis));
        let mut same = self.tile[axis] == other.tile[axis] && own_lines.slots == other_lines.slots;
        each!(slot, 0..own_lines.slots, {
            same &= self.elements.offset(own_lines.first_of[slot] as u32)[axis]
                == other.elements.offset(other_lines.first_of[slot] as u32)[axis];
        });
        same && self.has_threads_of(other, axis)
    }

    /// Whether each thread starts at the same place along `axis` under `other`.
    pub(crate) const fn has_threads_of(&self, other: &Self, axis: usize) -> bool {
        let mut same = self.threads.count() == other.threads.count();
        each!(thread, 0..self.threads.count() as u32, {
            same &= self.threads.offset(thread)[axis] == other.threads.offset(thread)[axis];
        });
        same
    }

    /// The digits along a line that is numbered along `axis`, in the order of its elements.
    pub(crate) const fn levels(&self, axis: usize) -> Levels {
        let mut levels =
            Levels { list: [Level { holder: Holder::Registers, weight: 1, count: 1, step: 0 }; 40], count: 0 };
        each!(place, 0..self.elements.length, {
            let Mode { axis: moved, count, step } = self.elements.list[place];
            if moved != axis && count > 1 {
                levels.insert(Level {
                    holder: Holder::Registers,
                    weight: self.elements.weight(place),
                    count: count as u32,
                    step,
                });
            }
        });
        each!(place, 0..self.threads.length, {
            let Mode { axis: moved, count, mut step } = self.threads.list[place];
            let (mut weight, mut count) = (self.threads.weight(place), count as u32);
            if moved == axis || step == 0 {
                continue;
            }
            while count.is_multiple_of(2) && weight.is_power_of_two() && weight < WARP_SIZE {
                levels.insert(Level { holder: Holder::Lanes, weight, count: 2, step });
                (weight, count, step) = (2 * weight, count / 2, 2 * step);
            }
            if count > 1 {
                levels.insert(Level { holder: Holder::Threads, weight, count, step });
            }
        });
        levels
    }
}

impl Levels {
    const fn insert(&mut self, level: Level) {
        let mut place = self.count;
        while place > 0 && self.list[place - 1].step > level.step {
            (self.list[place], place) = (self.list[place - 1], place - 1);
        }
        (self.list[place], self.count) = (level, self.count + 1);
    }

    /// The order for a reduction, which need not follow the line: registers, then lanes, then the other threads.
    pub const fn nearest_first(&self) -> Self {
        let mut sorted = Self { count: 0, ..*self };
        each!(index, 0..self.count, {
            sorted.insert(Level { step: self.list[index].holder as i32, ..self.list[index] });
        });
        sorted
    }

    /// The element of the fragment that stands for element `index` once the first `done` levels are combined.
    #[inline]
    pub const fn leader(&self, done: usize, mut index: u32) -> u32 {
        let mut place = 0;
        while place < done {
            let Level { holder, weight, count, .. } = self.list[place];
            if matches!(holder, Holder::Registers) {
                index -= index / weight % count * weight;
            }
            place += 1;
        }
        index
    }

    /// The bits of the lane's number that the first `done` levels have combined.
    pub const fn lanes_done(&self, done: usize) -> u32 {
        let mut bits = 0;
        each!(place, 0..done, {
            if matches!(self.list[place].holder, Holder::Lanes) {
                bits |= self.list[place].weight;
            }
        });
        bits
    }

    /// The most elements that any level passes through shared memory, if the fragments hold `elements` in all.
    pub const fn scratch(&self, mut elements: usize) -> usize {
        each!(place, 0..self.count, {
            match self.list[place].holder {
                Holder::Threads => return elements,
                _ => elements /= self.list[place].count as usize,
            }
        });
        0
    }
}
