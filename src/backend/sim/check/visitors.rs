//! The accesses of one kind that may share a cell: reads, for example.

use std::iter;

use super::order::Order;
use super::stamp::{MAX_MAKERS, Stamp};

/// For each cell of a page, enough of its visitors that an access which races with any races with one of these.
///
/// Both tables stay empty until they are needed.
#[derive(Clone, Default)]
pub struct Visitors {
    latest: Vec<Stamp>,
    /// Those that `latest` does not follow, oldest first.
    earlier: Vec<Vec<Stamp>>,
}

impl Visitors {
    pub fn latest(&self, cell: usize) -> Option<Stamp> {
        self.latest.get(cell).copied().filter(|&latest| latest != Stamp::NONE)
    }

    pub fn is_crowded(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn add(&mut self, cell: usize, cells: usize, visitor: Stamp, order: &Order) {
        if self.latest.is_empty() {
            self.latest = vec![Stamp::NONE; cells];
        }
        let previous = self.latest[cell];
        let is_foreign = previous != Stamp::NONE && !order.in_this_cluster(previous);
        if is_foreign && order.is_never_released(previous) {
            // Whatever races with the new visitor races with that one too.
            return;
        }
        self.latest[cell] = visitor;
        // A search is worth its time only if it keeps the list from growing with the grid.
        let precedes = if is_foreign { Order::precedes } else { Order::plainly_precedes };
        if order.before_barrier(previous) {
            if let Some(earlier) = self.earlier.get_mut(cell) {
                earlier.truncate(before_the_recent(earlier, order));
            }
        } else if previous != Stamp::NONE && !precedes(order, previous, visitor.thread()) {
            self.earlier.resize_with(cells, Vec::new);
            push(&mut self.earlier[cell], previous, order);
        }
    }

    /// Adds a visitor that no other can stand for.
    pub fn keep(&mut self, cell: usize, cells: usize, visitor: Stamp, order: &Order) {
        self.latest.resize(cells, Stamp::NONE);
        self.earlier.resize_with(cells, Vec::new);
        if let Some(previous) = self.latest(cell) {
            push(&mut self.earlier[cell], previous, order);
        }
        self.latest[cell] = visitor;
    }

    /// The newest come first.
    pub fn all(&self, cell: usize) -> impl Iterator<Item = Stamp> {
        self.latest(cell).into_iter().chain(self.earlier.get(cell).into_iter().flatten().rev().copied())
    }

    /// A visitor that nothing orders before `thread`'s next access.
    pub fn unordered(&self, cell: usize, thread: usize, order: &Order) -> Option<Stamp> {
        let latest = self.latest(cell)?;
        let mut earlier = self.earlier.get(cell).map_or(&[][..], Vec::as_slice);
        if order.before_barrier(latest) {
            earlier = &earlier[..before_the_recent(earlier, order)];
        }
        iter::once(&latest).chain(earlier).copied().find(|&visitor| !order.precedes(visitor, thread))
    }

    /// Makes `visitors` those of `cell`, in place of any that it has.
    pub fn set(&mut self, cell: usize, cells: usize, mut visitors: Vec<Stamp>) {
        visitors.sort_by_key(|visitor| visitor.time());
        self.latest.resize(cells, Stamp::NONE);
        self.earlier.resize_with(cells, Vec::new);
        (self.latest[cell], self.earlier[cell]) = (visitors.pop().unwrap_or(Stamp::NONE), visitors);
    }

    pub fn clear(&mut self, cell: usize) {
        if let Some(latest) = self.latest.get_mut(cell) {
            *latest = Stamp::NONE;
        }
        if let Some(earlier) = self.earlier.get_mut(cell) {
            earlier.clear();
        }
    }

    /// At the end of a cluster, a visitor that was never released stands for all the others.
    pub fn thin_out(&mut self, order: &Order) {
        for (&latest, earlier) in self.latest.iter().zip(&mut self.earlier) {
            if !earlier.is_empty() && order.is_never_released(latest) {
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

/// How many came before the running cluster last resumed.
fn before_the_recent(visitors: &[Stamp], order: &Order) -> usize {
    visitors.partition_point(|&visitor| !order.is_recent(visitor))
}

/// Before the list grows, drops all but the last visit of each thread of this cluster.
fn push(visitors: &mut Vec<Stamp>, visitor: Stamp, order: &Order) {
    if visitors.len() == visitors.capacity() && visitors.len() >= 64 {
        let mut seen = [0u64; MAX_MAKERS / 64];
        let mut is_new = |thread: usize| {
            let (word, bit) = (&mut seen[thread / 64], 1 << (thread % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        visitors.reverse();
        visitors.retain(|&old| !order.in_this_cluster(old) || is_new(old.thread()));
        visitors.reverse();
        visitors.reserve(visitors.len());
    }
    visitors.push(visitor);
}
