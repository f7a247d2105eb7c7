//! Composition that is proved, not assumed.
//!
//! The outer layout reads an index as digits. While no digit carries, it is linear, and so the inner layout's modes can
//! be cut into straight *runs* whose images add. Where digits do carry, their effects may yet cancel. That is settled
//! by trying indices, of which one period of the outer layout is enough.

use super::Tiler;
use super::swizzled::Composition;
use super::tiler::Operation;
use crate::layout::error::{attempt, ensure, narrow, refusal};
use crate::layout::value::{MAX_LEAVES, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each, wide_gcd};

const MAX_TRIES: i64 = 1 << 20;
const UNDECIDED: LayoutError =
    refusal!("the composition carries between modes, and checking it is past the limit of {} indices", MAX_TRIES);

impl LayoutValue {
    /// The composition `self o inner`: the layout that picks from `self` the indices that `inner` gives.
    ///
    /// **Law:** `result(i) == self(inner(i))`, and each mode of the result has the size of that mode of `inner`. Where
    /// `inner` leaves `0..size`, the last mode of `self` goes on past its size.
    ///
    /// It answers whenever the image of each of `inner`'s innermost modes is a layout and the images add up. Modes
    /// within modes keep their sizes too, unless only joining them gives an answer.
    ///
    /// A swizzle of `inner` moves to the outside if `self` takes each bit that it uses to one bit of the offset.
    /// Otherwise, for up to 2¹⁸ indices, every `Sw<B,M,S>` is tried, and then a linear swizzle.
    ///
    /// ```
    /// use warploom::layout::LayoutValue;
    ///
    /// let composed = LayoutValue::of("(4,16):(16,1)").compose(&LayoutValue::of("Sw<1,1,3> o 64:1"))?;
    /// assert_eq!(composed.to_string(), "Sw<1,2,-3> o (4,16):(16,1)");
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no layout obeys the law, if a search passes [its limit](crate::manual::algebra#limits), or if an operand is
    /// [open](Self#open-layouts).
    #[doc(alias = "composition")]
    pub const fn compose(&self, inner: &Self) -> Result<Self, LayoutError> {
        let (tree, inner_tree) = (attempt!(self.as_closed()), attempt!(inner.as_closed()));
        if !inner.swizzle.is_identity() {
            return match attempt!(Composition { outer: self, shift: 0, inner }.solve()) {
                Some(composed) => Ok(composed),
                None => Err(refusal!(
                    "no exact composition: the inner swizzle does not pass through the outer layout, and no other \
                     swizzle over a layout was found that gives these offsets"
                )),
            };
        }
        let outer = Outer::new(tree, inner.origin);
        self.with(outer.compose(inner_tree), self.origin as i128 + outer.offset_at_start)
    }

    /// [Composes](Self::compose) each mode with its own part of `tiler`, which gives the first tile.
    ///
    /// # Errors
    ///
    /// If `tiler` has more parts than the layout has modes, or as for [`compose`](Self::compose).
    pub const fn compose_by_mode(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        if let Some(inner) = tiler.swizzled() {
            return self.compose(&inner);
        }
        self.with(tiler.apply(Operation::Compose, attempt!(self.as_closed())), self.origin as i128)
    }
}

impl Tree {
    pub const fn compose(&self, inner: &Self) -> Result<Self, LayoutError> {
        Outer::new(self, 0).compose(inner)
    }

    /// Composes with `inner` moved up until its least index is 0, and the result moved to start at offset 0.
    pub const fn compose_from_least(&self, inner: &Self) -> Result<Self, LayoutError> {
        let [least, greatest] = attempt!(inner.bounds());
        attempt!(narrow(greatest as i128 - least as i128));
        Outer::new(self, -least).compose(inner)
    }
}

/// The outer layout, seen from the index at which the inner one starts.
struct Outer {
    /// The coalesced tree. The size of its last leaf means nothing.
    tree: Tree,
    start: i64,
    offset_at_start: i128,
}

impl Outer {
    const fn new(tree: &Tree, start: i64) -> Self {
        Self { tree: tree.coalesced_endless(), start, offset_at_start: tree.offset(start) }
    }

    const fn compose(&self, inner: &Tree) -> Result<Tree, LayoutError> {
        let error = match self.compose_leaves(inner) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let mut joined = Tree::EMPTY;
        each!(mode, 0..inner.rank(), { attempt!(joined.append(&inner.mode(mode).coalesced())) });
        if joined.length < inner.length
            && let Ok(result) = self.compose_leaves(&attempt!(joined.enclosed()))
        {
            return Ok(result);
        }
        Err(error)
    }

    const fn compose_leaves(&self, inner: &Tree) -> Result<Tree, LayoutError> {
        let (mut result, mut runs) = (Tree::EMPTY, Tree::EMPTY);
        each!(index, 0..inner.length, {
            let (leaf, mut image, mut done) = (inner.leaves[index], Tree::EMPTY, 1);
            while done < leaf.size {
                let (left, step) = (leaf.size / done, leaf.stride * done);
                let run = attempt!(self.straight_run(step, left));
                ensure!(
                    left % run == 0,
                    "no exact composition: the image of the mode {}:{} bends after {} places, which do not divide {}",
                    leaf.size,
                    leaf.stride,
                    done * run,
                    leaf.size,
                );
                attempt!(runs.push(elements(run, step)));
                attempt!(image.push(elements(run, attempt!(narrow(self.distance(step))))));
                done *= run;
            }
            attempt!(result.append(&image.in_place_of(&leaf)));
        });
        attempt!(result.check_depth());
        attempt!(result.bounds());
        if self.may_carry(&runs) {
            attempt!(self.check_sums(runs));
        }
        Ok(result)
    }

    /// How many indices `step` apart, up to `limit`, have evenly spaced offsets.
    const fn straight_run(&self, step: i64, limit: i64) -> Result<i64, LayoutError> {
        let (first, second, mut run) = (self.digits(0), self.digits(step), limit);
        each!(place, 0..self.tree.length - 1, {
            let change = second[place] - first[place];
            let room = if change < 0 { first[place] } else { self.tree.leaves[place].size - 1 - first[place] };
            if change != 0 && room / change.abs() + 1 < run {
                run = room / change.abs() + 1;
            }
        });
        let first_carry = run;
        while run < limit && self.distance(run * step) == (run as i128).saturating_mul(self.distance(step)) {
            if run - first_carry > MAX_TRIES {
                return Err(UNDECIDED);
            }
            run = if run >= self.period(step) { limit } else { run + 1 };
        }
        Ok(run)
    }

    /// Whether any sum of steps along `runs` takes a digit out of its range.
    const fn may_carry(&self, runs: &Tree) -> bool {
        let first = self.digits(0);
        let mut reach = [first; 2];
        each!(index, 0..runs.length, {
            let (run, second) = (runs.leaves[index], self.digits(runs.leaves[index].stride));
            each!(place, 0..self.tree.length - 1, {
                let change = (second[place] - first[place]).saturating_mul(run.size - 1);
                let digit = &mut reach[(change > 0) as usize][place];
                *digit = digit.saturating_add(change);
                if *digit < 0 || *digit >= self.tree.leaves[place].size {
                    return true;
                }
            });
        });
        false
    }

    /// Tries each sum of steps along `runs`, as far as one period of each. The greatest are the likeliest to fail.
    const fn check_sums(&self, mut runs: Tree) -> Result<(), LayoutError> {
        let mut images = runs;
        each!(index, 0..runs.length, {
            let run = &mut runs.leaves[index];
            if self.period(run.stride) < run.size {
                run.size = self.period(run.stride) + 1;
            }
            images.leaves[index] = elements(run.size, self.distance(run.stride) as i64);
        });
        let count = runs.size();
        each!(tried, 0..count, {
            let (index, sum) = (runs.offset(count - 1 - tried) as i64, images.offset(count - 1 - tried));
            ensure!(
                self.distance(index) == sum,
                "no exact composition: the images of the modes add up to {} at index {}, whose offset is {}",
                attempt!(narrow(self.offset_at_start + sum)),
                self.start + index,
                attempt!(narrow(self.offset_at_start + self.distance(index))),
            );
            if tried == MAX_TRIES {
                return Err(UNDECIDED);
            }
        });
        Ok(())
    }

    /// How far the offset moves when the index moves by `step` from the start.
    const fn distance(&self, step: i64) -> i128 {
        self.tree.offset(self.start + step) - self.offset_at_start
    }

    /// All but the last digit of the index that is `step` from the start.
    const fn digits(&self, step: i64) -> [i64; MAX_LEAVES] {
        let (mut digits, mut index) = ([0; MAX_LEAVES], self.start + step);
        each!(place, 0..self.tree.length - 1, {
            let size = self.tree.leaves[place].size;
            (digits[place], index) = (index.rem_euclid(size), index.div_euclid(size));
        });
        digits
    }

    /// How many moves by `step` it takes for all but the last digit of the index to repeat.
    const fn period(&self, step: i64) -> i64 {
        let block = self.tree.block();
        block / wide_gcd(block, step.rem_euclid(block))
    }
}
