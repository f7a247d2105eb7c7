//! Shadow memory: the recent accesses to each part of a writable buffer.
//!
//! A page gets its record when it is first touched, with one cell for the narrowest access that it has seen. An output
//! that is written 16 bytes at a time therefore costs half its size.

use std::ops::Range;

use super::footprint::{Bits, Footprint};
use super::history::{AccessHistory, split_cells};
use super::order::HappensBefore;
use super::stamp::{Stamp, Time};
use crate::backend::sim::memory::PAGE_BYTES;

/// The kinds of access that do not race with their own kind.
#[derive(Clone, Copy)]
pub enum AccessKind {
    Read,
    AtomicRead,
    AtomicWrite,
    /// A read by TMA or `wgmma`. It is kept apart so as not to displace a thread's read, which needs a proxy fence
    /// after it.
    AsyncProxyRead,
    /// A store of the value that is already there, under `with_equal_writes`.
    EqualWrite,
}

/// The fault in an access, with the earlier access that it conflicts with.
pub enum Hazard {
    Race(Stamp),
    CopyInFlight(Stamp),
    Unwritten,
    Unfenced(Stamp),
}

#[derive(Clone)]
struct Page {
    /// The logarithm of the bytes in a cell.
    shift: u32,
    writes: Vec<Stamp>,
    histories: [AccessHistory; 5],
    /// The accesses that the last store had to happen after. So must an equal write, since it may run first on a card.
    overwritten: AccessHistory,
    /// Whether the page is in [`Shadow::to_prune`].
    listed: bool,
}

impl Page {
    fn new(shift: u32) -> Box<Self> {
        let writes = vec![Stamp::NONE; PAGE_BYTES >> shift];
        Box::new(Self {
            shift,
            writes,
            histories: Default::default(),
            overwritten: AccessHistory::default(),
            listed: false,
        })
    }

    /// The cells of an aligned access, which are split first if it is narrower than they are.
    fn cells(&mut self, first: usize, bytes: usize) -> Range<usize> {
        if bytes >> self.shift == 0 {
            let parts = (1 << self.shift) / bytes;
            split_cells(&mut self.writes, parts);
            self.histories.iter_mut().chain([&mut self.overwritten]).for_each(|history| history.split_cells(parts));
            self.shift = bytes.ilog2();
        }
        let cell = (first % PAGE_BYTES) >> self.shift;
        cell..cell + (bytes >> self.shift)
    }

    /// The hazard, if any, between the last write to `cell` and an access by `thread`.
    fn after_write(&self, cell: usize, thread: usize, order: &HappensBefore) -> Option<Hazard> {
        let write = self.writes[cell];
        if write.is_in_flight() {
            Some(Hazard::CopyInFlight(write))
        } else {
            let follows_equal =
                || self.histories[AccessKind::EqualWrite as usize].all(cell).any(|equal| order.precedes(equal, thread));
            (write != Stamp::NONE && !order.precedes(write, thread) && !follows_equal()).then_some(Hazard::Race(write))
        }
    }
}

/// A callback that takes each hazard and its byte offset.
pub type OnHazard<'a> = &'a mut dyn FnMut(usize, Hazard);

pub struct Shadow {
    pages: Vec<Option<Box<Page>>>,
    /// Whether the buffer had values before the launch.
    prefilled: bool,
    /// The pages on which this cluster has found a cell with several unordered accesses.
    to_prune: Vec<usize>,
    /// Whether stores of one value are allowed to race.
    allows_equal: bool,
}

impl Shadow {
    pub fn new(bytes: usize, prefilled: bool, allows_equal: bool) -> Self {
        Self { pages: vec![None; bytes.div_ceil(PAGE_BYTES)], prefilled, to_prune: Vec::new(), allows_equal }
    }

    /// An empty shadow of the same size and settings.
    pub fn blank(&self) -> Self {
        Self::new(self.pages.len() * PAGE_BYTES, self.prefilled, self.allows_equal)
    }

    fn page(&mut self, first: usize, bytes: usize) -> &mut Page {
        self.pages[first / PAGE_BYTES].get_or_insert_with(|| Page::new(bytes.ilog2()))
    }

    /// Records a read or an atomic operation. Unless it `needs_value`, it may be the first access to its bytes.
    pub fn access(
        &mut self,
        bytes: Range<usize>,
        (kind, needs_value): (AccessKind, bool),
        stamp: Stamp,
        order: &HappensBefore,
        on_hazard: OnHazard<'_>,
    ) {
        let (needs_value, thread) = (needs_value && !self.prefilled, stamp.thread());
        let page = self.page(bytes.start, bytes.len());
        for cell in page.cells(bytes.start, bytes.len()) {
            let byte = bytes.start / PAGE_BYTES * PAGE_BYTES + (cell << page.shift);
            let [reads, _, atomic_writes, async_reads, equal_writes] = &page.histories;
            if let Some(hazard) = page.after_write(cell, thread, order) {
                on_hazard(byte, hazard);
            } else if needs_value && page.writes[cell] == Stamp::NONE && atomic_writes.latest(cell).is_none() {
                on_hazard(byte, Hazard::Unwritten);
            }
            let conflict = match kind {
                AccessKind::Read => atomic_writes.unordered(cell, thread, order),
                AccessKind::AtomicWrite => {
                    [reads, async_reads, equal_writes].iter().find_map(|history| history.unordered(cell, thread, order))
                }
                _ => None,
            };
            if let Some(conflict) = conflict {
                on_hazard(byte, Hazard::Race(conflict));
            }
        }
        self.add_access(bytes, kind, stamp, order);
    }

    /// Checks a read without recording it. `on_write` may find a further hazard in each write that happens before the
    /// read.
    pub fn inspect(
        &mut self,
        bytes: Range<usize>,
        thread: usize,
        order: &HappensBefore,
        on_write: impl Fn(Stamp) -> Option<Hazard>,
    ) -> Option<Hazard> {
        let page = self.page(bytes.start, bytes.len());
        page.cells(bytes.start, bytes.len()).find_map(|cell| {
            let updated = page.histories[AccessKind::AtomicWrite as usize].latest(cell);
            let write = updated.unwrap_or(page.writes[cell]);
            let hazard = page.after_write(cell, thread, order);
            hazard.or_else(|| if write == Stamp::NONE { Some(Hazard::Unwritten) } else { on_write(write) })
        })
    }

    /// Records an access that has already been checked.
    pub fn add_access(&mut self, bytes: Range<usize>, kind: AccessKind, stamp: Stamp, order: &HappensBefore) {
        let page = self.page(bytes.start, bytes.len());
        for cell in page.cells(bytes.start, bytes.len()) {
            page.histories[kind as usize].add(cell, page.writes.len(), stamp, order);
        }
        if !page.listed && page.histories[kind as usize].has_unordered() {
            page.listed = true;
            self.to_prune.push(bytes.start / PAGE_BYTES);
        }
    }

    /// Records a store, or the start of a copy.
    pub fn write(&mut self, bytes: Range<usize>, stamp: Stamp, order: &HappensBefore, on_hazard: OnHazard<'_>) {
        let (allows_equal, page) = (self.allows_equal, self.page(bytes.start, bytes.len()));
        for cell in page.cells(bytes.start, bytes.len()) {
            let byte = bytes.start / PAGE_BYTES * PAGE_BYTES + (cell << page.shift);
            if let Some(hazard) = page.after_write(cell, stamp.thread(), order) {
                on_hazard(byte, hazard);
            }
            let Page { histories, overwritten, .. } = page;
            if allows_equal {
                let write = Some(page.writes[cell]).filter(|&write| write != Stamp::NONE);
                // A read may follow any one of the equal writes, but a store must follow them all.
                if let Some(write) =
                    write.filter(|&write| !write.is_in_flight() && !order.precedes(write, stamp.thread()))
                {
                    on_hazard(byte, Hazard::Race(write));
                }
                let all = histories.iter().flat_map(|history| history.all(cell)).chain(write).collect();
                overwritten.set(cell, page.writes.len(), all);
            }
            for history in histories.iter_mut().filter(|history| history.latest(cell).is_some()) {
                if let Some(conflict) = history.unordered(cell, stamp.thread(), order) {
                    on_hazard(byte, Hazard::Race(conflict));
                }
                history.clear(cell);
            }
            page.writes[cell] = stamp;
        }
    }

    /// Records a store of the value that is already there, if `is_store` holds for the last write. Says whether it did.
    pub fn write_equal(
        &mut self,
        bytes: Range<usize>,
        stamp: Stamp,
        order: &HappensBefore,
        is_store: impl Fn(Stamp) -> bool,
        on_hazard: OnHazard<'_>,
    ) -> bool {
        let page = self.page(bytes.start, bytes.len());
        let cells = page.cells(bytes.start, bytes.len());
        let Page { histories: [_, _, atomic_writes, ..], overwritten, .. } = &*page;
        let was_stored = |cell| page.writes[cell] != Stamp::NONE && is_store(page.writes[cell]);
        if !cells.clone().all(|cell| was_stored(cell) && atomic_writes.latest(cell).is_none()) {
            return false;
        }
        if let Some(conflict) = cells.clone().find_map(|cell| overwritten.unordered(cell, stamp.thread(), order)) {
            on_hazard(bytes.start, Hazard::Race(conflict));
        }
        // Keep every equal write, since a read needs to happen after only one, which may be any of them.
        cells.for_each(|cell| {
            page.histories[AccessKind::EqualWrite as usize].keep(cell, page.writes.len(), stamp, order)
        });
        true
    }

    /// The first of the recorded accesses to `bytes`, other than the async proxy's reads, for which `wanted` holds.
    pub fn find(&mut self, bytes: Range<usize>, wanted: impl Fn(&Stamp) -> bool) -> Option<Stamp> {
        let page = self.page(bytes.start, bytes.len());
        page.cells(bytes.start, bytes.len()).find_map(|cell| {
            let kinds = [AccessKind::Read, AccessKind::AtomicRead, AccessKind::AtomicWrite, AccessKind::EqualWrite];
            let mut histories = kinds.map(|kind| &page.histories[kind as usize]).into_iter();
            let write = Some(page.writes[cell]).filter(|write| *write != Stamp::NONE && wanted(write));
            write.or_else(|| {
                histories.find_map(|history| history.latest(cell).and_then(|_| history.all(cell).find(&wanted)))
            })
        })
    }

    /// Whether another cluster has made an atomic operation on `bytes` that does not commute with one of this `kind`.
    pub fn is_contended(&mut self, bytes: Range<usize>, kind: AccessKind, order: &HappensBefore) -> bool {
        let page = self.page(bytes.start, bytes.len());
        let (cell, [_, loads, updates, ..]) = (page.cells(bytes.start, bytes.len()).start, &page.histories);
        let load = loads.latest(cell).filter(|_| matches!(kind, AccessKind::AtomicWrite));
        [updates.latest(cell), load].into_iter().flatten().any(|other| !order.in_this_cluster(other))
    }

    /// Adds the bytes that have been touched to `footprint`, as the pages of `buffer`.
    pub fn trace(&self, buffer: usize, footprint: &mut Footprint) {
        for (index, page) in self.pages.iter().enumerate().filter_map(|(index, page)| Some((index, page.as_ref()?))) {
            let [mut touched, mut written]: [Bits; 2] = [[0; _]; 2];
            for (cell, &write) in page.writes.iter().enumerate() {
                let (byte, size) = (cell << page.shift, 1 << page.shift);
                let bits = ((1 << size) - 1) << (byte % 64);
                if write != Stamp::NONE || page.histories[AccessKind::AtomicWrite as usize].latest(cell).is_some() {
                    written[byte / 64] |= bits;
                }
                if write != Stamp::NONE || page.histories.iter().any(|history| history.latest(cell).is_some()) {
                    touched[byte / 64] |= bits;
                }
            }
            footprint.0.insert((buffer, index), Box::new([touched, written]));
        }
    }

    /// The last write to each part of `bytes`.
    pub fn writes(&mut self, bytes: Range<usize>) -> &mut [Stamp] {
        let page = self.page(bytes.start, bytes.len());
        let cells = page.cells(bytes.start, bytes.len());
        &mut page.writes[cells]
    }

    /// A store or an atomic update that has changed `bytes` after `time`.
    pub fn changed_since(&mut self, bytes: Range<usize>, time: Time) -> Option<Stamp> {
        let page = self.page(bytes.start, bytes.len());
        let cells = page.cells(bytes.start, bytes.len());
        let updates = &page.histories[AccessKind::AtomicWrite as usize];
        cells.map(|cell| updates.latest(cell).unwrap_or(page.writes[cell])).find(|change| change.time() > time)
    }

    /// Drops the accesses that the checks of later clusters do not need.
    pub fn end_cluster(&mut self, order: &HappensBefore) {
        for index in self.to_prune.drain(..) {
            let page = self.pages[index].as_mut().expect("a crowded page has a record");
            page.listed = false;
            page.histories[..AccessKind::EqualWrite as usize].iter_mut().for_each(|history| history.prune(order));
        }
    }

    /// Forgets everything.
    pub fn reset(&mut self) {
        self.pages.fill(None);
        self.to_prune.clear();
    }
}
