//! TMA loads and stores (`cp.async.bulk.tensor`). Each moves one panel, which is the box of a tensor map.

use std::collections::VecDeque;

use super::{mbarrier, swizzled};
use crate::backend::Site;
use crate::backend::internal::TmaDescriptor;
use crate::backend::sim::check::Access;
use crate::backend::sim::isa::memory::SimAddress;
use crate::backend::sim::memory::{POISON, Spot};
use crate::backend::sim::run::{ClusterState, Context, State};
use crate::backend::sim::{FindingKind, Operation};

/// One thread's TMA stores that are still reading shared memory, oldest first, each with its commit group.
#[derive(Default)]
pub struct StoreQueue {
    reads: VecDeque<(u64, Access)>,
    committed: u64,
}

impl StoreQueue {
    pub fn oldest(&self) -> Option<Access> {
        self.reads.front().map(|&(_, read)| read)
    }
}

/// Sixteen bytes of a panel.
struct Vector {
    shared: Spot,
    global: Spot,
    /// How many of the bytes lie within the matrix.
    inside: usize,
}

/// The vectors of the panel at `at`, and the size of an element. If the hardware would refuse it, the launch ends.
fn vectors(site: Site, map: u64, at: &[i32], staged: SimAddress<'_>) -> (Vec<Vector>, usize) {
    let context = staged.context;
    context.step_on_hopper(site, "cp.async.bulk.tensor");
    let Some(&(buffer, description)) = context.machine.launch.maps.get(map as usize) else { return (Vec::new(), 1) };
    let TmaDescriptor { element_bytes, panel, .. } = description;
    let (size, extent, strides) = (i64::from(element_bytes), description.extents(), description.byte_strides());
    let at: [i64; 5] = std::array::from_fn(|axis| at.get(axis).copied().map_or(0, i64::from));
    let in_some_matrix = (2..5).all(|axis| (0..extent[axis]).contains(&at[axis]));
    let start =
        (2..5).fold(description.start(), |start, axis| start.wrapping_add(at[axis].wrapping_mul(strides[axis])));
    let width = i64::from(panel[0]) * size;
    for (what, bytes, unit) in [("in shared memory", staged.spot.byte, 8 * width), ("along its line", at[0] * size, 16)]
    {
        if bytes % unit != 0 {
            let message = format!("a TMA copy starts at byte {bytes} {what}, which is not a multiple of {unit}");
            context.fail(FindingKind::Misaligned, message, site, "starts it");
        }
    }

    let vector = |index: i64| {
        let (along, line) = (at[0] * size + 16 * index % width, at[1] + 16 * index / width);
        let in_some_line = along >= 0 && (0..extent[1]).contains(&line) && in_some_matrix;
        let across = line.wrapping_mul(strides[1]).wrapping_add(start);
        Vector {
            shared: Spot { byte: swizzled(staged.spot.byte.wrapping_add(16 * index), width as usize), ..staged.spot },
            global: Spot { buffer, byte: across.wrapping_add(along) },
            inside: if in_some_line { (extent[0] * size - along).clamp(0, 16) as usize } else { 0 },
        }
    };
    ((0..i64::from(panel[1]) * width / 16).map(vector).collect(), size as usize)
}

pub fn load(site: Site, map: u64, at: &[i32], to: SimAddress<'_>, barrier: SimAddress<'_>) {
    let (context, (vectors, element_bytes)) = (to.context, vectors(site, map, at, to));
    let start = |&Vector { shared, global, inside }: &Vector| {
        // A TMA load's source is a read-only buffer, so only its destination needs checks.
        let mut bytes = [0; 16];
        if inside > 0 {
            context.check_previous_launch(site, global, false);
            SimAddress { context, spot: global }.read(&mut bytes[..inside]);
            context.trace_load(site, global, &bytes);
        }
        let to = SimAddress { context, spot: shared };
        let access = to.admit_vector(site, Operation::BulkLoad, element_bytes)?;
        to.write(&[POISON; 16]);
        context.machine.state.borrow_mut().checker.start_tma_load(access);
        Some((access, bytes))
    };
    mbarrier::deliver(site, barrier, 16 * vectors.len(), vectors.iter().filter_map(start).collect());
}

pub fn store(site: Site, map: u64, at: &[i32], from: SimAddress<'_>) {
    let (context, (vectors, element_bytes)) = (from.context, vectors(site, map, at, from));
    if at.iter().any(|&coordinate| coordinate < 0) {
        context.fail(FindingKind::OutOfBounds, "a TMA store starts before its matrix does".into(), site, "starts it");
    }
    for Vector { shared, global, .. } in vectors.into_iter().filter(|vector| vector.inside > 0) {
        let ends = [shared, global].map(|spot| SimAddress { context, spot });
        let [Some(read), Some(write)] = ends.map(|end| end.admit_vector(site, Operation::BulkStore, element_bytes))
        else {
            continue;
        };
        let mut bytes = [0; 16];
        ends[0].read(&mut bytes);
        ends[1].write(&bytes);
        context.check_previous_launch(site, global, true);
        context.trace_store(site, global, &bytes);
        let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
        checker.start_async_read(read);
        checker.start_tma_store(write);
        let queue = hopper.stores.entry(context.index).or_default();
        queue.reads.push_back((queue.committed, read));
    }
}

pub fn commit(site: Site, context: &Context<'_>) {
    context.step_on_hopper(site, "cp.async.bulk.commit_group");
    context.machine.state.borrow_mut().own.hopper.stores.entry(context.index).or_default().committed += 1;
}

pub fn wait(site: Site, context: &Context<'_>, pending: u64) {
    context.step_on_hopper(site, "cp.async.bulk.wait_group");
    let pending = context.groups_left_pending(site, pending);
    let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
    let StoreQueue { reads, committed } = hopper.stores.entry(context.index).or_default();
    while let Some((_, read)) = reads.pop_front_if(|(group, _)| *group < committed.saturating_sub(pending)) {
        checker.finish_copy(read, context.index, context.machine.clock.get());
    }
}
