//! The history of one kind of access that does not race with itself, such as reads.

use std::iter;

use super::order::HappensBefore;
use super::stamp::{MAX_ACCESSORS, Stamp};

/// For each cell of a page, enough past accesses that a new access which races with any past one races with one of
/// these.
///
/// Both tables stay empty until they are needed.
#[derive(Clone, Default)]
pub struct AccessHistory {
    latest: Vec<Stamp>,
    /// For each cell, the accesses that are not known to happen before `latest`, oldest first.
    earlier: Vec<Vec<Stamp>>,
}

impl AccessHistory {
    pub fn latest(&self, cell: usize) -> Option<Stamp> {
        self.latest.get(cell).copied().filter(|&latest| latest != Stamp::NONE)
    }

    pub fn has_unordered(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn add(&mut self, cell: usize, cells: usize, access: Stamp, order: &HappensBefore) {
        if self.latest.is_empty() {
            self.latest = vec![Stamp::NONE; cells];
        }
        let previous = self.latest[cell];
        let is_foreign = previous != Stamp::NONE && !order.in_this_cluster(previous);
        if is_foreign && order.is_never_released(previous) {
            // Whatever races with the new access also races with `previous`, which nothing can be ordered after.
            return;
        }
        self.latest[cell] = access;
        // A search of the vector clocks is worth its time only if it keeps the list from growing with the grid.
        let precedes = if is_foreign { HappensBefore::precedes } else { HappensBefore::plainly_precedes };
        if order.before_barrier(previous) {
            if let Some(earlier) = self.earlier.get_mut(cell) {
                earlier.truncate(count_before_resume(earlier, order));
            }
        } else if previous != Stamp::NONE && !precedes(order, previous, access.thread()) {
            self.earlier.resize_with(cells, Vec::new);
            push(&mut self.earlier[cell], previous, order);
        }
    }

    /// Adds an access, and keeps the previous one even if the two are ordered.
    pub fn keep(&mut self, cell: usize, cells: usize, access: Stamp, order: &HappensBefore) {
        self.latest.resize(cells, Stamp::NONE);
        self.earlier.resize_with(cells, Vec::new);
        if let Some(previous) = self.latest(cell) {
            push(&mut self.earlier[cell], previous, order);
        }
        self.latest[cell] = access;
    }

    /// The recorded accesses to `cell`, newest first.
    pub fn all(&self, cell: usize) -> impl Iterator<Item = Stamp> {
        self.latest(cell).into_iter().chain(self.earlier.get(cell).into_iter().flatten().rev().copied())
    }

    /// Finds an access to `cell` that does not happen before `thread`'s next step.
    pub fn unordered(&self, cell: usize, thread: usize, order: &HappensBefore) -> Option<Stamp> {
        let latest = self.latest(cell)?;
        let mut earlier = self.earlier.get(cell).map_or(&[][..], Vec::as_slice);
        if order.before_barrier(latest) {
            earlier = &earlier[..count_before_resume(earlier, order)];
        }
        iter::once(&latest).chain(earlier).copied().find(|&access| !order.precedes(access, thread))
    }

    /// Replaces the accesses to `cell`.
    pub fn set(&mut self, cell: usize, cells: usize, mut accesses: Vec<Stamp>) {
        accesses.sort_by_key(|access| access.time());
        self.latest.resize(cells, Stamp::NONE);
        self.earlier.resize_with(cells, Vec::new);
        (self.latest[cell], self.earlier[cell]) = (accesses.pop().unwrap_or(Stamp::NONE), accesses);
    }

    pub fn clear(&mut self, cell: usize) {
        if let Some(latest) = self.latest.get_mut(cell) {
            *latest = Stamp::NONE;
        }
        if let Some(earlier) = self.earlier.get_mut(cell) {
            earlier.clear();
        }
    }

    /// Prunes at the end of a cluster. If a cell's latest access was never released, it makes the earlier ones
    /// redundant.
    pub fn prune(&mut self, order: &HappensBefore) {
        for (&latest, earlier) in self.latest.iter().zip(&mut self.earlier) {
            if !earlier.is_empty() && order.in_this_cluster(latest) && order.is_never_released(latest) {
                *earlier = Vec::new();
            }
        }
        if self.earlier.iter().all(Vec::is_empty) {
            self.earlier = Vec::new();
        }
    }

    pub fn split_cells(&mut self, parts: usize) {
        split_cells(&mut self.latest, parts);
        split_cells(&mut self.earlier, parts);
    }
}

pub fn split_cells<T: Clone>(cells: &mut Vec<T>, parts: usize) {
    let mut split = Vec::with_capacity(cells.len() * parts);
    split.extend(cells.drain(..).flat_map(|cell| iter::repeat_n(cell, parts)));
    *cells = split;
}

/// How many of these accesses were made before the running cluster last resumed.
fn count_before_resume(accesses: &[Stamp], order: &HappensBefore) -> usize {
    accesses.partition_point(|&access| !order.is_recent(access))
}

/// Appends an access. Before the list reallocates, this drops all but the last access of each thread of this cluster.
fn push(accesses: &mut Vec<Stamp>, access: Stamp, order: &HappensBefore) {
    if accesses.len() == accesses.capacity() && accesses.len() >= 64 {
        let mut seen = [0u64; MAX_ACCESSORS / 64];
        let mut is_new = |thread: usize| {
            let (word, bit) = (&mut seen[thread / 64], 1 << (thread % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        accesses.reverse();
        accesses.retain(|&old| !order.in_this_cluster(old) || is_new(old.thread()));
        accesses.reverse();
        accesses.reserve(accesses.len());
    }
    accesses.push(access);
}
