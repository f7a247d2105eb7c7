//! Checks each access for its bounds, its alignment, and races with other accesses.

mod atomics;
mod clock;
mod diagnose;
mod footprint;
mod history;
mod order;
mod shadow;
mod stamp;
mod team_clocks;
mod timeline;

use std::ops::Range;

pub use clock::VectorClock;
use diagnose::{Diagnoses, InvalidAccess};
pub use footprint::Footprint;
pub use order::VirtualThread;
use order::{ClusterOrder, HappensBefore};
use shadow::{AccessKind, Hazard, Shadow};
pub use stamp::{Stamp, Time};

use super::instruction::{Form, Instructions};
use super::memory::{Buffer, Label, Spot};
use super::teams::{MAX_CLUSTER, Shape};
use super::{Finding, FindingKind, Operation, Place, Simulator, Witness};
use crate::backend::{Ordering, Site};

/// One lane's part in a memory instruction.
#[derive(Clone, Copy)]
pub struct Access {
    pub spot: Spot,
    pub form: Form,
    pub stamp: Stamp,
}

impl Access {
    /// The range of bytes accessed. The access must be within bounds.
    fn bytes(self) -> Range<usize> {
        self.spot.byte as usize..self.spot.byte as usize + usize::from(self.form.bytes)
    }
}

/// The properties of an atomic operation that the checks need.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub ordering: Ordering,
    /// Whether the word must have been written before.
    pub needs_value: bool,
    pub wrote: bool,
    /// Whether a kernel is likely to branch on its result. Only a relaxed addition of floats is assumed not to steer
    /// one.
    pub may_steer: bool,
}

pub struct Checker {
    pub instructions: Instructions,
    pub order: HappensBefore,
    sizes: Vec<usize>,
    /// Each buffer's shadow memory. A read-only buffer has no races, and so has none.
    shadows: Vec<Option<Shadow>>,
    diagnoses: Diagnoses,
    /// Whether the path of one cluster may have depended on another's atomic operations.
    pub has_communication: bool,
}

/// The part of a checker that ends with its cluster.
pub struct ClusterChecker {
    order: ClusterOrder,
    /// The shadows of its blocks' shared memories.
    shadows: Vec<Option<Shadow>>,
}

impl Checker {
    pub fn new(settings: &Simulator, shape: Shape, buffers: &[Buffer<'_>]) -> Self {
        let shadow = |size, prefilled| Shadow::new(size, prefilled, settings.allows_equal_writes);
        let shared = (0..MAX_CLUSTER).map(|rank| if rank < shape.cluster { shape.shared_bytes } else { 0 });
        let global = buffers.iter().map(|buffer| {
            buffer.is_writable().then(|| shadow(buffer.bytes().len(), !settings.is_unwritten(buffer.label.name)))
        });
        let labels = [Label::SHARED; MAX_CLUSTER].into_iter().chain(buffers.iter().map(|buffer| buffer.label));
        Self {
            instructions: Instructions::new(),
            order: HappensBefore::new(shape),
            shadows: shared.clone().map(|size| Some(shadow(size, false))).chain(global).collect(),
            sizes: shared.chain(buffers.iter().map(|buffer| buffer.bytes().len())).collect(),
            diagnoses: Diagnoses::new(shape, labels.collect()),
            has_communication: false,
        }
    }

    /// Makes the checker state for one more cluster.
    pub fn spare(&self) -> ClusterChecker {
        let shadows = self.shadows[..MAX_CLUSTER].iter().map(|shadow| shadow.as_ref().map(Shadow::blank));
        ClusterChecker { order: self.order.spare(), shadows: shadows.collect() }
    }

    /// Swaps the running cluster's state with `other`.
    pub fn swap_cluster(&mut self, other: &mut ClusterChecker) {
        self.order.swap_cluster(&mut other.order);
        self.shadows[..MAX_CLUSTER].swap_with_slice(&mut other.shadows);
    }

    pub fn end_cluster(&mut self) {
        self.order.end_cluster();
        let (shared, global) = self.shadows.split_at_mut(MAX_CLUSTER);
        shared.iter_mut().flatten().for_each(Shadow::reset);
        global.iter_mut().flatten().for_each(|shadow| shadow.end_cluster(&self.order));
    }

    pub fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::default();
        for (buffer, shadow) in self.shadows.iter().enumerate().skip(MAX_CLUSTER) {
            shadow.iter().for_each(|shadow| shadow.trace(buffer, &mut footprint));
        }
        footprint
    }

    /// Whether the access is in bounds, aligned and permitted. If not, this records a finding.
    pub fn admits(&mut self, access: Access) -> bool {
        let (Spot { buffer, byte }, bytes) = (access.spot, i64::from(access.form.bytes));
        let invalid = match self.sizes.get(buffer) {
            None => InvalidAccess::NoBuffer,
            Some(&size) if byte < 0 || byte > size as i64 - bytes => InvalidAccess::OutOfBounds { size },
            Some(_) if byte & (bytes - 1) != 0 => InvalidAccess::Misaligned,
            Some(_) if access.form.writes() && self.shadows[buffer].is_none() => InvalidAccess::ReadOnly,
            Some(_) => return true,
        };
        self.diagnoses.invalid(access, invalid, &self.instructions, &self.order);
        false
    }

    /// Records an admitted load or store, or either end of a copy that is starting.
    pub fn record(&mut self, access: Access) {
        self.record_as(access, (!access.form.writes()).then_some((AccessKind::Read, true)));
    }

    /// Records an admitted store of the value that is already there, under `with_equal_writes`.
    pub fn record_equal(&mut self, access: Access) {
        let Self { instructions, order, shadows, diagnoses, .. } = self;
        let Some(shadow) = &mut shadows[access.spot.buffer] else { return };
        let is_store = |write: Stamp| instructions[write.instruction()].form.operation == Operation::Store;
        let on_hazard = &mut |byte, hazard| diagnoses.hazard(access, byte, hazard, instructions, order);
        if !shadow.write_equal(access.bytes(), access.stamp, order, is_store, on_hazard) {
            self.record(access);
        }
    }

    /// Records an admitted atomic operation, and the order that it makes.
    pub fn record_atomic(&mut self, access: Access, atomic: Atomic) {
        let Some(shadow) = &mut self.shadows[access.spot.buffer] else { return };
        let (thread, now) = (access.stamp.thread(), access.stamp.time());
        // A compare-and-swap that failed counts as a write too, since it may succeed on another schedule.
        let kind = if access.form.writes() { AccessKind::AtomicWrite } else { AccessKind::AtomicRead };
        if atomic.may_steer && !self.has_communication && !access.form.shared {
            self.has_communication = shadow.is_contended(access.bytes(), kind, &self.order);
        }
        let stored = shadow.writes(access.bytes()).iter().map(|write| write.time()).fold(0, Time::max);
        self.order.observe(thread, (access.spot, stored), atomic.ordering);
        self.record_as(access, Some((kind, atomic.needs_value)));
        if atomic.wrote {
            self.order.update(thread, (access.spot, stored), atomic.ordering, now);
        }
    }

    /// Records a use of an mbarrier, which must follow the store that set it up.
    pub fn record_mbarrier(&mut self, access: Access) {
        self.record_as(access, Some((AccessKind::AtomicRead, true)));
    }

    /// The last write to the bytes of an admitted access, if it is after `time`.
    pub fn changed_since(&mut self, access: Access, time: Time) -> Option<Stamp> {
        self.shadows[access.spot.buffer].as_mut()?.changed_since(access.bytes(), time)
    }

    /// Records the start of a TMA load. It uses the async proxy, so a proxy fence must follow threads' accesses to its
    /// bytes.
    pub fn start_tma_load(&mut self, access: Access) {
        let Self { instructions, order, shadows, diagnoses, .. } = self;
        let Some(shadow) = &mut shadows[access.spot.buffer] else { return };
        let is_unfenced = |other: &Stamp| {
            instructions[other.instruction()].form.operation != Operation::BulkLoad
                && !order.is_fenced(*other, access.stamp.thread())
        };
        if let Some(other) = shadow.find(access.bytes(), is_unfenced) {
            diagnoses.hazard(access, access.bytes().start, Hazard::Unfenced(other), instructions, order);
        }
        self.record(access);
    }

    /// Checks the start of a read of shared memory by a TMA store or a `wgmma`. `finish_copy` records the read.
    pub fn start_async_read(&mut self, access: Access) {
        let Self { instructions, order, shadows, diagnoses, .. } = self;
        let (Some(shadow), thread) = (&mut shadows[access.spot.buffer], access.stamp.thread()) else { return };
        let unfenced = |write: Stamp| {
            let by_tma = instructions[write.instruction()].form.operation == Operation::BulkLoad;
            (!by_tma && !order.is_fenced(write, thread)).then_some(Hazard::Unfenced(write))
        };
        if let Some(hazard) = shadow.inspect(access.bytes(), thread, order, unfenced) {
            diagnoses.hazard(access, access.bytes().start, hazard, instructions, order);
        }
    }

    /// Records a TMA store's write. It goes by the async proxy, so no barrier orders it after a thread's own store.
    pub fn start_tma_store(&mut self, access: Access) {
        let Self { instructions, order, shadows, diagnoses, .. } = self;
        let Some(shadow) = &mut shadows[access.spot.buffer] else { return };
        let by_thread = |write: &Stamp| instructions[write.instruction()].form.operation != Operation::BulkStore;
        let mut writes = shadow.writes(access.bytes()).iter().copied().filter(|&write| write != Stamp::NONE);
        if let Some(write) = writes.find(by_thread) {
            diagnoses.hazard(access, access.bytes().start, Hazard::Unfenced(write), instructions, order);
        }
        self.record(access);
    }

    /// Completes an asynchronous access, which `accessor`, a real or virtual thread, may have made at any time until
    /// `now`.
    pub fn finish_copy(&mut self, start: Access, accessor: usize, now: Time) {
        let Some(shadow) = &mut self.shadows[start.spot.buffer] else { return };
        let end = Stamp::new(now, accessor, start.stamp.instruction());
        if start.form.writes() {
            let writes = shadow.writes(start.bytes()).iter_mut();
            writes.filter(|write| **write == start.stamp.in_flight()).for_each(|write| *write = end);
        } else if let Some(write) = shadow.changed_since(start.bytes(), start.stamp.time()) {
            let store = Access { stamp: write, form: self.instructions[write.instruction()].form, ..start };
            let hazard = Hazard::CopyInFlight(start.stamp);
            self.diagnoses.hazard(store, start.bytes().start, hazard, &self.instructions, &self.order);
        } else {
            let kind = if start.form.shared { AccessKind::AsyncProxyRead } else { AccessKind::Read };
            shadow.add_access(start.bytes(), kind, end, &self.order);
        }
    }

    fn record_as(&mut self, access: Access, kind: Option<(AccessKind, bool)>) {
        let Self { instructions, order, shadows, diagnoses, .. } = self;
        let Some(shadow) = &mut shadows[access.spot.buffer] else { return };
        let on_hazard = &mut |byte, hazard| diagnoses.hazard(access, byte, hazard, instructions, order);
        match kind {
            Some(kind) => shadow.access(access.bytes(), kind, access.stamp, order, on_hazard),
            None if access.form.wait_help().is_some() => {
                shadow.write(access.bytes(), access.stamp.in_flight(), order, on_hazard);
            }
            None => shadow.write(access.bytes(), access.stamp, order, on_hazard),
        }
    }

    /// The place, for a finding, of an admitted access to a 32-bit word.
    pub fn place_of_word(&self, spot: Spot) -> Place {
        self.diagnoses.place(spot, size_of::<u32>())
    }

    pub fn place_of(&self, access: Access) -> Place {
        self.diagnoses.place(access.spot, access.form.element_bytes.into())
    }

    /// Adds a finding that lets the launch go on, unless that call has had one of its kind in that buffer.
    pub fn report(&mut self, kind: FindingKind, site: Site, spot: Spot, describe: impl FnOnce(&Self) -> Finding) {
        if self.diagnoses.is_new(kind, site, spot) {
            let finding = describe(self);
            self.diagnoses.add(site, spot, finding);
        }
    }

    pub fn has_findings(&self) -> bool {
        self.diagnoses.has_any()
    }

    pub fn witness(&self, access: Stamp) -> Witness {
        self.diagnoses.witness(access, &self.instructions, &self.order)
    }

    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.diagnoses.take()
    }
}
