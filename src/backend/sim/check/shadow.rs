//! Who has touched each part of a writable buffer.
//!
//! A page gets its record when it is first touched, with one cell for the narrowest access that it has seen. An output
//! that is written 16 bytes at a time therefore costs half its size.

use std::ops::Range;

use super::footprint::{Bits, Footprint};
use super::order::Order;
use super::stamp::{Stamp, Time};
use super::visitors::{Visitors, split_cells};
use crate::backend::sim::memory::PAGE_BYTES;

/// The accesses that do not conflict with their own kind.
#[derive(Clone, Copy)]
pub enum Visit {
    Read,
    AtomicRead,
    AtomicWrite,
    /// A read by the async proxy. It must not stand for a thread's read, which needs a proxy fence after it.
    EngineRead,
    /// A store of the value that is there, where those are allowed.
    EqualWrite,
}

/// What is wrong with an access.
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
    visitors: [Visitors; 5],
    /// What the last store had to follow. An equal write must follow it too, since it may be the first.
    overwritten: Visitors,
    /// Whether it is in [`Shadow::crowded`].
    listed: bool,
}

impl Page {
    fn new(shift: u32) -> Box<Self> {
        let writes = vec![Stamp::NONE; PAGE_BYTES >> shift];
        Box::new(Self { shift, writes, visitors: Default::default(), overwritten: Visitors::default(), listed: false })
    }

    /// The cells of an aligned access, which are split first if it is narrower than they are.
    fn cells(&mut self, first: usize, bytes: usize) -> Range<usize> {
        if bytes >> self.shift == 0 {
            let parts = (1 << self.shift) / bytes;
            split_cells(&mut self.writes, parts);
            self.visitors.iter_mut().chain([&mut self.overwritten]).for_each(|visitors| visitors.split_cells(parts));
            self.shift = bytes.ilog2();
        }
        let cell = (first % PAGE_BYTES) >> self.shift;
        cell..cell + (bytes >> self.shift)
    }

    /// What the last write to `cell` means for an access by `thread`.
    fn after_write(&self, cell: usize, thread: usize, order: &Order) -> Option<Hazard> {
        let write = self.writes[cell];
        if write.is_in_flight() {
            Some(Hazard::CopyInFlight(write))
        } else {
            let follows_equal =
                || self.visitors[Visit::EqualWrite as usize].all(cell).any(|equal| order.precedes(equal, thread));
            (write != Stamp::NONE && !order.precedes(write, thread) && !follows_equal()).then_some(Hazard::Race(write))
        }
    }
}

/// Hazards go to this, with the byte where they are.
pub type OnHazard<'a> = &'a mut dyn FnMut(usize, Hazard);

pub struct Shadow {
    pages: Vec<Option<Box<Page>>>,
    /// Whether the buffer had values before the launch.
    prefilled: bool,
    /// The pages where this cluster has met several visitors to a cell.
    crowded: Vec<usize>,
    /// Whether stores of one value are allowed to race.
    allows_equal: bool,
}

impl Shadow {
    pub fn new(bytes: usize, prefilled: bool, allows_equal: bool) -> Self {
        Self { pages: vec![None; bytes.div_ceil(PAGE_BYTES)], prefilled, crowded: Vec::new(), allows_equal }
    }

    /// The shadow of another buffer like this one.
    pub fn blank(&self) -> Self {
        Self::new(self.pages.len() * PAGE_BYTES, self.prefilled, self.allows_equal)
    }

    fn page(&mut self, first: usize, bytes: usize) -> &mut Page {
        self.pages[first / PAGE_BYTES].get_or_insert_with(|| Page::new(bytes.ilog2()))
    }

    /// Records a read or an atomic operation. Unless it `needs_value`, it may be the first access to its bytes.
    pub fn visit(
        &mut self,
        bytes: Range<usize>,
        (visit, needs_value): (Visit, bool),
        stamp: Stamp,
        order: &Order,
        on_hazard: OnHazard<'_>,
    ) {
        let (needs_value, thread) = (needs_value && !self.prefilled, stamp.thread());
        let page = self.page(bytes.start, bytes.len());
        for cell in page.cells(bytes.start, bytes.len()) {
            let byte = bytes.start / PAGE_BYTES * PAGE_BYTES + (cell << page.shift);
            let [reads, _, atomic_writes, engine_reads, equal_writes] = &page.visitors;
            if let Some(hazard) = page.after_write(cell, thread, order) {
                on_hazard(byte, hazard);
            } else if needs_value && page.writes[cell] == Stamp::NONE && atomic_writes.latest(cell).is_none() {
                on_hazard(byte, Hazard::Unwritten);
            }
            let rival = match visit {
                Visit::Read => atomic_writes.unordered(cell, thread, order),
                Visit::AtomicWrite => {
                    [reads, engine_reads, equal_writes].iter().find_map(|rivals| rivals.unordered(cell, thread, order))
                }
                _ => None,
            };
            if let Some(rival) = rival {
                on_hazard(byte, Hazard::Race(rival));
            }
        }
        self.add_visitor(bytes, visit, stamp, order);
    }

    /// Checks a read, and leaves no record of it. `on_write` gets each write that it rightly follows.
    pub fn inspect(
        &mut self,
        bytes: Range<usize>,
        thread: usize,
        order: &Order,
        on_write: impl Fn(Stamp) -> Option<Hazard>,
    ) -> Option<Hazard> {
        let page = self.page(bytes.start, bytes.len());
        page.cells(bytes.start, bytes.len()).find_map(|cell| {
            let updated = page.visitors[Visit::AtomicWrite as usize].latest(cell);
            let write = updated.unwrap_or(page.writes[cell]);
            let hazard = page.after_write(cell, thread, order);
            hazard.or_else(|| if write == Stamp::NONE { Some(Hazard::Unwritten) } else { on_write(write) })
        })
    }

    /// Records a visit that has been checked.
    pub fn add_visitor(&mut self, bytes: Range<usize>, visit: Visit, stamp: Stamp, order: &Order) {
        let page = self.page(bytes.start, bytes.len());
        for cell in page.cells(bytes.start, bytes.len()) {
            page.visitors[visit as usize].add(cell, page.writes.len(), stamp, order);
        }
        if !page.listed && page.visitors[visit as usize].is_crowded() {
            page.listed = true;
            self.crowded.push(bytes.start / PAGE_BYTES);
        }
    }

    /// Records a store, or the start of a copy.
    pub fn write(&mut self, bytes: Range<usize>, stamp: Stamp, order: &Order, on_hazard: OnHazard<'_>) {
        let (allows_equal, page) = (self.allows_equal, self.page(bytes.start, bytes.len()));
        for cell in page.cells(bytes.start, bytes.len()) {
            let byte = bytes.start / PAGE_BYTES * PAGE_BYTES + (cell << page.shift);
            if let Some(hazard) = page.after_write(cell, stamp.thread(), order) {
                on_hazard(byte, hazard);
            }
            let Page { visitors, overwritten, .. } = page;
            if allows_equal {
                let write = Some(page.writes[cell]).filter(|&write| write != Stamp::NONE);
                // A read may follow any one of the equal writes, but a store must follow them all.
                if let Some(write) =
                    write.filter(|&write| !write.is_in_flight() && !order.precedes(write, stamp.thread()))
                {
                    on_hazard(byte, Hazard::Race(write));
                }
                let all = visitors.iter().flat_map(|visitors| visitors.all(cell)).chain(write).collect();
                overwritten.set(cell, page.writes.len(), all);
            }
            for visitors in visitors.iter_mut().filter(|visitors| visitors.latest(cell).is_some()) {
                if let Some(rival) = visitors.unordered(cell, stamp.thread(), order) {
                    on_hazard(byte, Hazard::Race(rival));
                }
                visitors.clear(cell);
            }
            page.writes[cell] = stamp;
        }
    }

    /// Records a store of the value that is there, if `is_store` holds for what put it there. Says whether it did.
    pub fn write_equal(
        &mut self,
        bytes: Range<usize>,
        stamp: Stamp,
        order: &Order,
        is_store: impl Fn(Stamp) -> bool,
        on_hazard: OnHazard<'_>,
    ) -> bool {
        let page = self.page(bytes.start, bytes.len());
        let cells = page.cells(bytes.start, bytes.len());
        let Page { visitors: [_, _, atomic_writes, ..], overwritten, .. } = &*page;
        let was_stored = |cell| page.writes[cell] != Stamp::NONE && is_store(page.writes[cell]);
        if !cells.clone().all(|cell| was_stored(cell) && atomic_writes.latest(cell).is_none()) {
            return false;
        }
        if let Some(rival) = cells.clone().find_map(|cell| overwritten.unordered(cell, stamp.thread(), order)) {
            on_hazard(bytes.start, Hazard::Race(rival));
        }
        // A read needs to follow only one of them, which may be any.
        cells.for_each(|cell| page.visitors[Visit::EqualWrite as usize].keep(cell, page.writes.len(), stamp, order));
        true
    }

    /// The first of the recorded accesses to `bytes`, other than the async proxy's reads, for which `wanted` holds.
    pub fn find(&mut self, bytes: Range<usize>, wanted: impl Fn(&Stamp) -> bool) -> Option<Stamp> {
        let page = self.page(bytes.start, bytes.len());
        page.cells(bytes.start, bytes.len()).find_map(|cell| {
            let kinds = [Visit::Read, Visit::AtomicRead, Visit::AtomicWrite, Visit::EqualWrite];
            let mut visitors = kinds.map(|kind| &page.visitors[kind as usize]).into_iter();
            let write = Some(page.writes[cell]).filter(|write| *write != Stamp::NONE && wanted(write));
            write.or_else(|| {
                visitors.find_map(|visitors| visitors.latest(cell).and_then(|_| visitors.all(cell).find(&wanted)))
            })
        })
    }

    /// Whether another cluster has made an atomic operation on `bytes` that does not commute with this `visit`.
    pub fn is_contended(&mut self, bytes: Range<usize>, visit: Visit, order: &Order) -> bool {
        let page = self.page(bytes.start, bytes.len());
        let (cell, [_, loads, updates, ..]) = (page.cells(bytes.start, bytes.len()).start, &page.visitors);
        let load = loads.latest(cell).filter(|_| matches!(visit, Visit::AtomicWrite));
        [updates.latest(cell), load].into_iter().flatten().any(|other| !order.in_this_cluster(other))
    }

    /// Adds what has been touched to `footprint`, as the pages of `buffer`.
    pub fn trace(&self, buffer: usize, footprint: &mut Footprint) {
        for (index, page) in self.pages.iter().enumerate().filter_map(|(index, page)| Some((index, page.as_ref()?))) {
            let [mut touched, mut written]: [Bits; 2] = [[0; _]; 2];
            for (cell, &write) in page.writes.iter().enumerate() {
                let (byte, size) = (cell << page.shift, 1 << page.shift);
                let bits = ((1 << size) - 1) << (byte % 64);
                if write != Stamp::NONE || page.visitors[Visit::AtomicWrite as usize].latest(cell).is_some() {
                    written[byte / 64] |= bits;
                }
                if write != Stamp::NONE || page.visitors.iter().any(|visitors| visitors.latest(cell).is_some()) {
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
        let updates = &page.visitors[Visit::AtomicWrite as usize];
        cells.map(|cell| updates.latest(cell).unwrap_or(page.writes[cell])).find(|change| change.time() > time)
    }

    /// Forgets what later clusters have no need of.
    pub fn end_cluster(&mut self, order: &Order) {
        for index in self.crowded.drain(..) {
            let page = self.pages[index].as_mut().expect("a crowded page has a record");
            page.listed = false;
            page.visitors[..Visit::EqualWrite as usize].iter_mut().for_each(|visitors| visitors.thin_out(order));
        }
    }

    /// Forgets everything.
    pub fn reset(&mut self) {
        self.pages.fill(None);
        self.crowded.clear();
    }
}
