//! Loads, stores and atomics.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::backend::atomic::{AtomicOperation, Ordering};
use crate::backend::sim::check::{Access, Atomic, Checker, Stamp};
use crate::backend::sim::instruction::{Form, Instruction};
use crate::backend::sim::memory::{POISON, Spot};
use crate::backend::sim::run::{Context, Pause};
use crate::backend::sim::{Operation, Weakening};
use crate::backend::{Address, Site, Window};
use crate::tensor::Element;

#[derive(Clone, Copy)]
pub struct SimAddress<'launch> {
    pub(super) context: &'launch Context<'launch>,
    pub(super) spot: Spot,
}

impl Address for SimAddress<'_> {
    #[inline(always)]
    fn offset(mut self, bytes: i64) -> Self {
        self.spot.byte = self.spot.byte.wrapping_add(bytes);
        self
    }

    fn misalignment(self) -> u32 {
        self.spot.byte.rem_euclid(16) as u32
    }

    fn load_if<T: Element>(self, site: Site, into: &mut [T], enabled: bool) {
        self.load_bytes(site, Operation::Load, size_of::<T>(), cast_slice_mut(into), enabled);
    }

    fn load_window<T: Element>(self, site: Site, into: &mut [T], window: Window) {
        self.load_each(site, size_of::<T>(), cast_slice_mut(into), window);
    }

    fn store_if<T: Element>(self, site: Site, from: &[T], enabled: bool) {
        self.store_bytes(site, size_of::<T>(), cast_slice(from), enabled);
    }

    fn store_window<T: Element>(self, site: Site, from: &[T], window: Window) {
        self.store_each(site, size_of::<T>(), cast_slice(from), window);
    }

    fn atomic(self, site: Site, operation: AtomicOperation, ordering: Ordering) -> u32 {
        let Self { context, spot } = self;
        let kind = if let AtomicOperation::Load = operation { Operation::AtomicLoad } else { Operation::AtomicUpdate };
        let mut old = [POISON; 4];
        let Some(access) = self.issue(site, kind, 4, 4, true) else { return u32::from_ne_bytes(old) };
        let is_dropped = ordering != Ordering::Relaxed && context.is_weakened(site, Weakening::DropFence);
        let ordering = if is_dropped { Ordering::Relaxed } else { ordering };
        self.read(&mut old);
        let old = u32::from_ne_bytes(old);
        let new = match operation {
            AtomicOperation::AddFloat(value) if !spot.is_shared() => {
                Some(flushed(flushed(f32::from_bits(old)) + flushed(value)).to_bits())
            }
            _ => operation.apply(old),
        };
        if let Some(new) = new {
            self.write(&new.to_ne_bytes());
            context.trace_store(site, spot, &new.to_ne_bytes());
        }
        let atomic = Atomic {
            ordering,
            needs_value: !matches!(operation, AtomicOperation::Swap(_)),
            wrote: new.is_some(),
            may_steer: ordering != Ordering::Relaxed || !matches!(operation, AtomicOperation::AddFloat(_)),
        };
        context.machine.state.borrow_mut().checker.record_atomic(access, atomic);

        // Yield, since another thread may be polling this word, or this thread may be polling for another's write.
        let is_polling = context.note_atomic(spot, new.is_none_or(|new| new == old).then_some(old));
        context.pause(if is_polling { Pause::Poll(site, spot) } else { Pause::Turn(Some(site)) });
        old
    }
}

impl Context<'_> {
    /// Records an atomic operation, and says whether it is a poll: whether this thread recently saw the same value
    /// there.
    ///
    /// `unchanged` is the word's value, if the operation did not change it.
    fn note_atomic(&self, spot: Spot, unchanged: Option<u32>) -> bool {
        let (mut recent, seen) = (self.polled.take(), unchanged.map(|value| (spot, value)));
        let is_polling = seen.is_some() && recent.contains(&seen);
        if seen.is_some() {
            if !is_polling {
                recent.rotate_right(1);
                recent[0] = seen;
            }
            self.polled.set(recent);
        }
        if !spot.is_shared() {
            let activity = &mut self.machine.state.borrow_mut().activity;
            activity.has_atomics = true;
            if self.machine.has_stragglers && !is_polling {
                self.machine.is_after_atomic.set(true);
            }
            if is_polling {
                activity
                    .polled
                    .extend(recent.into_iter().flatten().map(|(word, _)| word).filter(|word| !word.is_shared()));
            } else if unchanged.is_none() {
                activity.has_written = true;
                activity.changed.push(spot);
            }
        }
        is_polling
    }

    /// Yields to other clusters before the first plain global access after an atomic operation, for
    /// `BlockOrder::Straggling`.
    #[cold]
    fn straggle(&self, site: Site, spot: Spot, operation: Operation) {
        if !spot.is_shared() && !matches!(operation, Operation::AtomicLoad | Operation::AtomicUpdate) {
            self.machine.is_after_atomic.set(false);
            self.machine.state.borrow_mut().activity.may_straggle = true;
            self.pause(Pause::Turn(Some(site)));
        }
    }
}

/// Flushes a subnormal number to a zero of the same sign, as `atom.global.add.f32` and any instruction with `.ftz` do.
pub(super) fn flushed(value: f32) -> f32 {
    if value.is_subnormal() { 0.0_f32.copysign(value) } else { value }
}

impl SimAddress<'_> {
    /// Takes a step, and adds the access to the profile. Returns it unless it is disabled or cannot be made.
    pub(super) fn issue(
        self,
        site: Site,
        operation: Operation,
        element_bytes: usize,
        bytes: usize,
        enabled: bool,
    ) -> Option<Access> {
        let Self { context, spot } = self;
        assert!(bytes.is_power_of_two() && bytes <= 16, "no instruction moves {bytes} bytes");
        if enabled && context.machine.is_after_atomic.get() {
            context.straggle(site, spot, operation);
        }
        context.step_at(site);
        if enabled && !context.follows_previous_launch.get() {
            context.check_previous_launch(site, spot, matches!(operation, Operation::Store | Operation::AtomicUpdate));
        }
        let state = &mut *context.machine.state.borrow_mut();
        let access = self.describe(&mut state.checker, site, operation, element_bytes, bytes);
        let made = enabled && state.checker.admits(access);
        state.profiler.record(context.index, access.stamp.instruction(), access.form, made.then_some(spot));
        made.then_some(access)
    }

    /// Returns a 16-byte access by TMA or `wgmma`, unless it is invalid. It takes no step, and is not in the profile.
    pub(super) fn admit_vector(self, site: Site, operation: Operation, element_bytes: usize) -> Option<Access> {
        let checker = &mut self.context.machine.state.borrow_mut().checker;
        Some(self.describe(checker, site, operation, element_bytes, 16)).filter(|&access| checker.admits(access))
    }

    fn describe(
        self,
        checker: &mut Checker,
        site: Site,
        operation: Operation,
        element_bytes: usize,
        bytes: usize,
    ) -> Access {
        let Self { context, spot } = self;
        let form = Form { operation, shared: spot.is_shared(), bytes: bytes as u8, element_bytes: element_bytes as u8 };
        let id = checker.instructions.id(Instruction { site, form });
        Access { spot, form, stamp: Stamp::new(context.machine.clock.get(), context.index, id) }
    }

    /// The predicate `enabled`, unless a mutation overrides it.
    pub(super) fn predicate(self, site: Site, enabled: bool) -> bool {
        enabled
            || (self.context.machine.label(self.spot))
                .is_some_and(|label| self.context.is_weakened(site, Weakening::IgnorePredicate(label.name)))
    }

    /// Reads the bytes of an access that was admitted.
    pub(super) fn read(self, into: &mut [u8]) {
        self.context.machine.memory.borrow().read(self.spot, into, self.context.machine.launch.buffers);
    }

    /// Writes the bytes of an access that was admitted.
    pub(super) fn write(self, from: &[u8]) {
        self.context.machine.memory.borrow_mut().write(self.spot, from, self.context.machine.launch.buffers);
    }

    /// Loads bytes, and returns the access if it was made. A disabled load gives zeros, and an invalid one gives
    /// poison.
    pub(super) fn load_bytes(
        self,
        site: Site,
        operation: Operation,
        element_bytes: usize,
        into: &mut [u8],
        enabled: bool,
    ) -> Option<Access> {
        let enabled = self.predicate(site, enabled);
        let access = self.issue(site, operation, element_bytes, into.len(), enabled);
        if let Some(access) = access {
            self.context.machine.state.borrow_mut().checker.record(access);
            self.read(into);
            self.context.trace_load(site, self.spot, into);
        } else {
            into.fill(if enabled { POISON } else { 0 });
        }
        access
    }

    pub(super) fn store_bytes(self, site: Site, element_bytes: usize, from: &[u8], enabled: bool) {
        let enabled = self.predicate(site, enabled);
        if let Some(access) = self.issue(site, Operation::Store, element_bytes, from.len(), enabled) {
            let (machine, before) = (self.context.machine, &mut [0; 16][..from.len()]);
            let is_equal = machine.launch.settings.allows_equal_writes && {
                self.read(before);
                before == from
            };
            self.write(from);
            self.context.trace_store(site, self.spot, from);
            let state = &mut *machine.state.borrow_mut();
            state.activity.has_written |= !self.spot.is_shared();
            if is_equal { state.checker.record_equal(access) } else { state.checker.record(access) }
        }
    }

    /// Loads a window one element at a time, as a card does.
    fn load_each(self, site: Site, element_bytes: usize, into: &mut [u8], window: Window) {
        for (index, element) in into.chunks_mut(element_bytes).enumerate() {
            let address = self.offset((index * element_bytes) as i64);
            address.load_bytes(site, Operation::Load, element_bytes, element, window.contains(index));
        }
    }

    fn store_each(self, site: Site, element_bytes: usize, from: &[u8], window: Window) {
        for (index, element) in from.chunks(element_bytes).enumerate() {
            let address = self.offset((index * element_bytes) as i64);
            address.store_bytes(site, element_bytes, element, window.contains(index));
        }
    }
}
