//! Partitions from thread-value layouts, and how a partition covers its tile.

use super::{Mode, Modes, Partition};
use crate::layout::error::{attempt, ensure, refusal};
use crate::layout::value::{Tree, elements};
use crate::layout::{Coverage, LayoutError, LayoutValue, each, gcd};

/// A stride that keeps the second axis of a coordinate apart from the first, in one number.
const SECOND_AXIS: i64 = 1 << 32;

impl Partition {
    /// The partition of a thread-value layout. Its access is the longest run of a thread's first values that always
    /// starts at a multiple of its length.
    pub(crate) const fn from_thread_value(layout: &LayoutValue, tile: [i32; 2]) -> Result<Self, LayoutError> {
        ensure!(tile[0] > 0 && tile[1] > 0, "a {} x {} tile is empty", tile[0], tile[1]);
        let tree = attempt!(layout.as_plain());
        ensure!(tree.size() <= i32::MAX as i64, "a thread map of {} elements is too large for 32 bits", tree.size());
        let [least, greatest] = attempt!(tree.bounds());
        ensure!(
            least == 0 && greatest < tile[0] as i64 * tile[1] as i64,
            "the thread-value layout reaches index {}, outside a {} x {} tile",
            if least < 0 { least } else { greatest },
            tile[0],
            tile[1],
        );
        let off_axis = refusal!(
            "the thread-value layout does not move along one axis of a {} x {} tile at a time",
            tile[0],
            tile[1]
        );
        let coordinates = Tree::list(&[elements(tile[0] as i64, 1), elements(tile[1] as i64, SECOND_AXIS)]);
        let [threads, values] = tree.axes();
        let Ok(moves) = coordinates.compose(&attempt!(Tree::pair(&threads.coalesced(), &values.coalesced()))) else {
            return Err(off_axis);
        };
        let (threads, values) =
            (attempt!(Modes::of(&moves.mode(0), off_axis)), attempt!(Modes::of(&moves.mode(1), off_axis)));

        let first = values.list[0];
        let mut access = if first.step == 1 { gcd(first.count, tile[first.axis]) } else { 1 };
        each!(place, 1..values.length + threads.length, {
            let mode = if place < values.length { values.list[place] } else { threads.list[place - values.length] };
            if mode.axis == first.axis {
                access = gcd(access, mode.step);
            }
        });
        let elements = Modes::NONE.then(first.axis, 1, 1).followed_by(&values);
        Ok(Self { tile, threads, elements, access_modes: 1, by_matrix: false }.with_access(access))
    }

    /// Moves elements between the access and the mode after it, which carries on from it.
    pub(crate) const fn with_access(mut self, length: i32) -> Self {
        let [access, next, ..] = &mut self.elements.list;
        (next.count, next.step) = (next.count * access.count / length, next.step / access.count * length);
        access.count = length;
        self
    }

    /// Finds how the threads cover the tile, by arithmetic: along each axis, the modes that move must carry on from one
    /// another and end at the tile's edge.
    pub(crate) const fn coverage(&self) -> Coverage {
        let (mut covered, mut sharers) = ([1; 2], 1);
        let mut grew = true;
        while grew {
            grew = false;
            each!(place, 0..2 * Modes::CAPACITY, {
                let Mode { axis, count, step } = self.mode(place);
                if count > 1 && step == covered[axis] {
                    (covered[axis], grew) = (step * count, true);
                }
            });
        }
        each!(place, 0..self.threads.length, {
            if self.mode(place).step == 0 {
                sharers *= self.mode(place).count as usize;
            }
        });
        let (held, size) = (self.threads.count() * self.elements.count(), covered[0] as usize * covered[1] as usize);
        match covered[0] == self.tile[0] && covered[1] == self.tile[1] && held == size * sharers {
            true if sharers == 1 => Coverage::Once,
            true => Coverage::Shared(sharers as u32),
            false => Coverage::Uneven,
        }
    }

    /// Mode `place` of the threads' modes followed by the elements'. An unused mode has a count of 1.
    const fn mode(&self, place: usize) -> Mode {
        if place < Modes::CAPACITY { self.threads.list[place] } else { self.elements.list[place - Modes::CAPACITY] }
    }
}

impl Modes {
    /// The modes of leaves whose strides are coordinates. One mode is left free for the access.
    const fn of(moves: &Tree, off_axis: LayoutError) -> Result<Self, LayoutError> {
        let (limit, mut modes) = (Self::CAPACITY - 1, Self::NONE);
        ensure!(
            moves.length <= limit,
            "{} modes of threads or of values are past the limit of {}",
            moves.length,
            limit
        );
        each!(index, 0..moves.length, {
            let leaf = moves.leaves[index];
            modes = match (leaf.stride % SECOND_AXIS, leaf.stride / SECOND_AXIS) {
                (step, 0) => modes.then(0, leaf.size as i32, step as i32),
                (0, step) => modes.then(1, leaf.size as i32, step as i32),
                _ => return Err(off_axis),
            };
        });
        Ok(modes)
    }

    /// The modes as a list of leaves, whose strides are moves of the index in a tile that is `width` wide.
    pub(in crate::layout) const fn in_lines_of(&self, width: i32) -> Tree {
        let mut list = Tree { length: self.length, ..Tree::EMPTY };
        each!(place, 0..self.length, {
            let Mode { axis, count, step } = self.list[place];
            list.leaves[place] = elements(count as i64, step as i64 * [1, width as i64][axis]);
        });
        list
    }

    pub(crate) const fn followed_by(mut self, slower: &Self) -> Self {
        each!(place, 0..slower.length, {
            let Mode { axis, count, step } = slower.list[place];
            self = self.then(axis, count, step);
        });
        self
    }
}
