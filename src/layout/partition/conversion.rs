//! How the elements of a tile get from one thread map to another.

use super::{Mode, Modes, Partition};
use crate::layout::{WARP_SIZE, each};

/// Where each element of the new map lies under the old one.
#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    digits: [Digit; 48],
    count: usize,
    /// Whether every element stays in its warp. If not, nothing else here has a meaning.
    pub within_warps: bool,
    /// Whether any element changes lanes.
    pub shuffles: bool,
    /// How many old registers a new one may come from. The thread's index picks among them.
    pub choices: usize,
}

/// `count` places of the position in the tile, as a digit of a new index and of an old one.
#[derive(Clone, Copy)]
struct Digit {
    count: u32,
    new: Place,
    old: Place,
}

/// A digit's weight in a thread's index, or in an element's.
#[derive(Clone, Copy)]
struct Place {
    of_thread: bool,
    weight: u32,
}

impl Partition {
    /// The conversion to `new`, which has the same tile and as many threads.
    pub(crate) const fn conversion(&self, new: &Self) -> Conversion {
        let nowhere = Place { of_thread: false, weight: 1 };
        let digits = [Digit { count: 1, new: nowhere, old: nowhere }; 48];
        let mut conversion = Conversion { digits, count: 0, within_warps: true, shuffles: false, choices: 1 };
        each!(index, 0..2 * Modes::CAPACITY, {
            // Threads that hold the same elements under the old map each take from their own copy.
            let (mode, place) = self.placed(index);
            if mode.step == 0 && mode.count > 1 {
                conversion.push(Digit { count: mode.count as u32, new: place, old: place });
            }
            let (mut mode, mut place) = new.placed(index);
            while mode.step > 0 && mode.count > 1 {
                let Some(digit) = self.lowest_digit(mode, place) else {
                    return Conversion { within_warps: false, choices: 0, ..conversion };
                };
                conversion.push(digit);
                (mode.count, mode.step) = (mode.count / digit.count as i32, mode.step * digit.count as i32);
                place.weight *= digit.count;
            }
        });
        Conversion { choices: if conversion.within_warps { conversion.choices } else { 0 }, ..conversion }
    }

    /// The digit for as much of the start of `wanted` as lies in one mode of this map. `None` if they do not line up.
    const fn lowest_digit(&self, wanted: Mode, new: Place) -> Option<Digit> {
        each!(index, 0..2 * Modes::CAPACITY, {
            let (Mode { axis, count, step }, old) = self.placed(index);
            if axis == wanted.axis && 0 < step && step <= wanted.step && wanted.step < step * count {
                let room = step * count / wanted.step;
                let taken = if room < wanted.count { room } else { wanted.count };
                if wanted.step % step != 0
                    || step * count % (wanted.step * taken) != 0
                    || wanted.count % taken != 0
                    || taken == 1
                {
                    return None;
                }
                let old = Place { weight: old.weight * (wanted.step / step) as u32, ..old };
                return Some(Digit { count: taken as u32, new, old });
            }
        });
        None
    }

    const fn placed(&self, index: usize) -> (Mode, Place) {
        let (modes, place) =
            (if index < Modes::CAPACITY { &self.threads } else { &self.elements }, index % Modes::CAPACITY);
        (modes.list[place], Place { of_thread: index < Modes::CAPACITY, weight: modes.weight(place) })
    }
}

impl Conversion {
    const fn push(&mut self, digit @ Digit { count, new, old }: Digit) {
        if old.of_thread && !(new.of_thread && new.weight == old.weight) {
            self.shuffles = true;
            self.within_warps &= WARP_SIZE.is_multiple_of(old.weight * count);
        }
        if new.of_thread && !old.of_thread {
            self.choices *= count as usize;
        }
        (self.digits[self.count], self.count) = (digit, self.count + 1);
    }

    /// The old thread and register of element `index` of `thread`.
    #[inline]
    pub const fn source(&self, thread: u32, index: u32) -> (u32, u32) {
        let (mut old_thread, mut old_index, mut place) = (0, 0, 0);
        while place < self.count {
            let Digit { count, new, old } = self.digits[place];
            let part = if new.of_thread { thread } else { index } / new.weight % count * old.weight;
            *if old.of_thread { &mut old_thread } else { &mut old_index } += part;
            place += 1;
        }
        (old_thread, old_index)
    }

    /// A thread that makes choice number `choice`.
    #[inline]
    pub const fn chooser(&self, mut choice: u32) -> u32 {
        let (mut thread, mut place) = (0, 0);
        while place < self.count {
            let Digit { count, new, old } = self.digits[place];
            if new.of_thread && !old.of_thread {
                (thread, choice) = (thread + choice % count * new.weight, choice / count);
            }
            place += 1;
        }
        thread
    }
}
