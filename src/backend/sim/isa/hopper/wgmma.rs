//! The warpgroup MMA: `wgmma`.
//!
//! The operands are read, and the accumulator updated, when the instruction is issued: no kernel can see the
//! accumulator before its wait. For the checks, the reads last until that wait.

use std::collections::VecDeque;

use super::swizzled;
use crate::backend::Site;
use crate::backend::ampere::Format;
use crate::backend::sim::check::{Access, Stamp, VirtualThread};
use crate::backend::sim::isa::memory::SimAddress;
use crate::backend::sim::isa::numbers::Line;
use crate::backend::sim::memory::{POISON, Spot};
use crate::backend::sim::run::{ClusterState, Collective, Context, Pause, State};
use crate::backend::sim::teams::Team;
use crate::backend::sim::{LANES, Operation};

const ROWS: usize = 64;

/// One warpgroup's `wgmma` operands and unfinished reads.
#[derive(Default)]
pub struct WgmmaState {
    /// How many `wgmma` and waits have been carried out. The first thread to resume after each carries it out for all.
    done: u64,
    /// The rows of A and the columns of B in the last `wgmma`.
    operands: [Vec<Line>; 2],
    /// The rows of A for the next `wgmma`, gathered from the threads, if A is in registers.
    register_a: Vec<Line>,
    /// The reads in flight, oldest first, each with its commit group.
    reads: VecDeque<(u64, Access)>,
}

/// Waits for the whole warpgroup. Returns its first thread, and whether the caller is the first to resume.
fn meet(site: Site, context: &Context<'_>, name: &str, collective: Collective) -> (usize, bool) {
    context.step_as_warpgroup(site, name);
    context.pause(Pause::Meet(site, Team::Warpgroup, collective));
    context.step_at(site);
    context.wgmma_instructions.update(|count| count + 1);
    let leader = context.machine.launch.shape.members(Team::Warpgroup, context.index).start;
    let hopper = &mut context.machine.state.borrow_mut().own.hopper;
    let (done, own) = (&mut hopper.wgmma.entry(leader).or_default().done, context.wgmma_instructions.get());
    (leader, std::mem::replace(done, own) != own)
}

/// Runs a `wgmma`. If A is in registers, `register_a` is this thread's fragment of it, and A's descriptor is ignored.
pub fn multiply(
    site: Site,
    context: &Context<'_>,
    formats: [Format; 2],
    transposed: [bool; 2],
    descriptors: [u64; 2],
    register_a: Option<[u32; 4]>,
    accumulator: &mut [u32],
) {
    if let Some(words) = register_a {
        gather_register_a(context, formats[0], words);
    }
    let (leader, is_first) = meet(site, context, "wgmma", Collective::Wgmma { descriptors });
    if is_first {
        let (extents, mut reads) = ([ROWS, 2 * accumulator.len()], Vec::new());
        let mut read = |operand: usize| {
            let (format, descriptor) = (formats[operand], descriptors[operand]);
            read_operand(site, context, format, transposed[operand], descriptor, extents[operand], &mut reads)
        };
        let (a, b) = (register_a.is_none().then(|| read(0)), read(1));
        let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
        // Each warp issues its own quarter, so each must be ordered after the writes of the operands.
        for thread in context.machine.launch.shape.members(Team::Warpgroup, leader).step_by(LANES) {
            for read in &reads {
                let stamp = Stamp::new(read.stamp.time(), thread, read.stamp.instruction());
                checker.start_async_read(Access { stamp, ..*read });
            }
        }
        let state = hopper.wgmma.entry(leader).or_default();
        state.operands = [a.unwrap_or_else(|| std::mem::take(&mut state.register_a)), b];
        state.reads.extend(reads.into_iter().map(|read| (context.wgmma_groups.get(), read)));
    }

    let state = context.machine.state.borrow();
    let ([a, b], warp, lane) =
        (&state.own.hopper.wgmma[&leader].operands, (context.index - leader) / LANES, context.lane());
    for (index, sum) in accumulator.iter_mut().enumerate() {
        let (row, column) = (16 * warp + lane / 4 + 8 * (index / 2 % 2), 8 * (index / 4) + 2 * (lane % 4) + index % 2);
        // A thread that is unwinding did not wait for the others, so there may be no operands.
        if let Some((a, b)) = a.get(row).zip(b.get(column)) {
            context.accumulate(site, formats[0], sum, a, b);
        }
    }
}

/// Copies this thread's fragment of a 64 x 16 A into the warpgroup's rows.
fn gather_register_a(context: &Context<'_>, format: Format, words: [u32; 4]) {
    let leader = context.machine.launch.shape.members(Team::Warpgroup, context.index).start;
    let (warp, lane) = ((context.index - leader) / LANES, context.lane());
    let hopper = &mut context.machine.state.borrow_mut().own.hopper;
    let rows = &mut hopper.wgmma.entry(leader).or_default().register_a;
    rows.resize(ROWS, Line::default());
    for (index, element) in format.decode(bytemuck::bytes_of(&words)).enumerate() {
        rows[16 * warp + lane / 4 + 8 * (index / 2 % 2)][8 * (index / 4) + 2 * (lane % 4) + index % 2] = element;
    }
}

/// The `extent` rows of A, or columns of B, that a matrix descriptor gives.
fn read_operand(
    site: Site,
    context: &Context<'_>,
    format: Format,
    transposed: bool,
    descriptor: u64,
    extent: usize,
    reads: &mut Vec<Access>,
) -> Vec<Line> {
    let [start, leading, stride] = [0, 16, 32].map(|bit| 16 * (descriptor >> bit & 0x3fff) as usize);
    let (width, per_vector) = (256 >> (descriptor >> 62), 16 / format.bytes());
    let mut lines = vec![Line::default(); extent];
    for vector in 0..2 * extent {
        let (outer, k) =
            if transposed { (vector / 16 * 8, vector % 16) } else { (vector / 2, vector % 2 * per_vector) };
        let offset = if transposed {
            2 * outer / width * leading + 2 * outer % width + k / 8 * stride + k % 8 * width
        } else {
            outer / 8 * stride + outer % 8 * width + k * format.bytes()
        };
        let spot = Spot { buffer: context.rank(), byte: swizzled((start + offset) as i64, width) };
        let (address, mut bytes) = (SimAddress { context, spot }, [POISON; 16]);
        if let Some(read) = address.admit_vector(site, Operation::Product, format.bytes()) {
            address.read(&mut bytes);
            reads.push(read);
        }
        for (index, element) in format.decode(&bytes).enumerate() {
            let (outer, k) = if transposed { (outer + index, k) } else { (outer, k + index) };
            lines[outer][k] = element;
        }
    }
    lines
}

pub fn wait(site: Site, context: &Context<'_>, pending: u64) {
    let pending = context.groups_left_pending(site, pending);
    let (leader, true) = meet(site, context, "wgmma.wait_group", Collective::WgmmaWait) else { return };
    let (now, finished) = (context.machine.clock.get(), context.wgmma_groups.get().saturating_sub(pending));
    let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
    let (virtual_thread, reads) = (VirtualThread::Wgmma(leader), &mut hopper.wgmma.entry(leader).or_default().reads);
    let accessor = checker.order.issue_to(virtual_thread, leader);
    while let Some((_, read)) = reads.pop_front_if(|(group, _)| *group < finished) {
        checker.finish_copy(read, accessor, now);
    }
    let work = checker.order.virtual_clock(accessor, now);
    checker.order.own.accesses.acquire_virtual(Team::Warpgroup, leader, &work);
}
