//! Ampere's instructions: `cp.async`, `ldmatrix` and `mma.m16n8`.

use std::collections::VecDeque;
use std::panic::Location;

use bytemuck::{bytes_of_mut, cast_ref, cast_slice, cast_slice_mut};
use typenum::{U2, U4};

use super::Operand;
use super::memory::SimAddress;
use super::numbers::Line;
use crate::backend::ampere::{Format, matrix_count};
use crate::backend::sim::check::Access;
use crate::backend::sim::memory::POISON;
use crate::backend::sim::run::{Collective, Context, SimThread};
use crate::backend::sim::{Architecture, FindingKind, LANES, Operation};
use crate::backend::{Ampere, Global, Pointer, Shared, Site, TensorCoreElement};
use crate::shape::{Extent, Times};
use crate::tensor::{Element, Fragment};

/// A `cp.async` in flight. Its destination holds poison until the wait, which is the latest that a card could finish
/// it.
#[derive(Clone, Copy)]
struct AsyncCopy {
    group: u64,
    /// The read of global memory, or `None` if the copy fills with zeros.
    source: Option<Access>,
    destination: Access,
    bytes: [u8; 16],
}

/// One thread's unfinished copies, oldest first.
#[derive(Clone, Default)]
pub struct CopyQueue {
    copies: VecDeque<AsyncCopy>,
    /// How many groups have been committed, which is also the number of the open group.
    committed: u64,
}

impl CopyQueue {
    pub fn clear(&mut self) {
        self.copies.clear();
        self.committed = 0;
    }
}

impl Ampere for SimThread<'_> {
    fn copy_async_at<T: Element, Bytes: Extent>(
        self,
        site: Site,
        to: Shared<Self, T>,
        from: Global<Self, T>,
        enabled: bool,
    ) {
        start_copy(site, to.address(), from.address(), size_of::<T>(), Bytes::VALUE, enabled);
    }

    fn commit_copies(self) {
        let site = Location::caller();
        self.0.require_instruction(site, "cp.async.commit_group", Architecture::Sm80);
        self.0.step_at(site);
        self.0.machine.state.borrow_mut().own.copies[self.0.index].committed += 1;
    }

    fn wait_for_copies<Pending: Extent>(self) {
        self.0.wait_for_copies(Location::caller(), Pending::VALUE as u64);
    }

    fn load_matrices_at<T: Element, N: Extent>(
        self,
        site: Site,
        row: Shared<Self, T>,
        transposed: bool,
    ) -> Fragment<T, N> {
        let (matrices, mut fragment) = (const { matrix_count::<T, N>() }, Fragment::<T, N>::zero());
        load_matrices(site, row.address(), matrices, transposed, cast_slice_mut(&mut fragment));
        fragment
    }

    fn mma_m16n8_at<T: TensorCoreElement>(
        self,
        site: Site,
        a: Fragment<T, Times<U4, T::PerWord>>,
        b: Fragment<T, Times<U2, T::PerWord>>,
        accumulator: Fragment<T::Sum, U4>,
    ) -> Fragment<T::Sum, U4> {
        let mut accumulator = accumulator.recast::<u32, U4>();
        multiply(site, self.0, T::FORMAT, [cast_slice(&a), cast_slice(&b)], &mut accumulator);
        accumulator.recast()
    }
}

fn multiply(site: Site, context: &Context<'_>, format: Format, [a, b]: [&[u8]; 2], accumulator: &mut [u32]) {
    context.require_instruction(site, "mma.m16n8", Architecture::Sm80);
    if matches!(format, Format::E4M3 | Format::E5M2) {
        context.require_instruction(site, "mma.m16n8k32.f32", Architecture::Sm89);
    }
    context.require_lane(site, LANES - 1);
    let mut own = Operand::default();
    bytes_of_mut(&mut own)[..16].copy_from_slice(a);
    bytes_of_mut(&mut own)[16..24].copy_from_slice(b);
    let lanes = context.exchange(site, Collective::Mma, own);

    // Four neighbouring lanes hold a row or a column between them: its first half in one register, and the rest in
    // another.
    let line = |group: usize, registers: [usize; 2]| {
        let words = registers.map(|register| [0, 1, 2, 3].map(|lane| lanes[4 * group + lane][register]));
        let mut line = Line::default();
        line.iter_mut().zip(format.decode(cast_slice(&words))).for_each(|(to, element)| *to = element);
        line
    };
    let (group, column) = (context.lane() / 4, 2 * (context.lane() % 4));
    let (rows, columns) =
        ([line(group, [0, 2]), line(group, [1, 3])], [line(column, [4, 5]), line(column + 1, [4, 5])]);
    for (index, sum) in accumulator.iter_mut().enumerate() {
        context.accumulate(site, format, sum, &rows[index / 2], &columns[index % 2]);
    }
}

fn start_copy(site: Site, to: SimAddress<'_>, from: SimAddress<'_>, element_bytes: usize, size: usize, enabled: bool) {
    let context = to.context;
    context.require_instruction(site, "cp.async", Architecture::Sm80);
    let mut bytes = [0; 16];
    let source = from.load_bytes(site, Operation::AsyncCopy, element_bytes, &mut bytes[..size], enabled);
    let Some(destination) = to.issue(site, Operation::AsyncCopy, element_bytes, size, true) else { return };
    to.write(&[POISON; 16][..size]);
    let state = &mut *context.machine.state.borrow_mut();
    state.checker.record(destination);
    let queue = &mut state.own.copies[context.index];
    queue.copies.push_back(AsyncCopy { group: queue.committed, source, destination, bytes });
}

fn load_matrices(site: Site, row: SimAddress<'_>, matrices: usize, transposed: bool, into: &mut [u16]) {
    let (context, lane) = (row.context, row.context.lane());
    context.require_instruction(site, "ldmatrix", Architecture::Sm75);
    context.require_lane(site, LANES - 1);
    let mut own = Operand::default();
    if lane < 8 * matrices {
        row.load_bytes(site, Operation::MatrixLoad, size_of::<u16>(), &mut bytes_of_mut(&mut own)[..16], true);
    }
    let rows = context.exchange(site, Collective::MatrixLoad { matrices: matrices as u8, transposed }, own);
    for (index, element) in into.iter_mut().enumerate() {
        let (matrix, line, along) = (index / 2, lane / 4, 2 * (lane % 4) + index % 2);
        let (row, column) = if transposed { (along, line) } else { (line, along) };
        *element = cast_ref::<Operand, [u16; 16]>(&rows[8 * matrix + row])[column];
    }
}

impl Context<'_> {
    pub(super) fn require_instruction(&self, site: Site, name: &str, since: Architecture) {
        let chosen = self.machine.launch.settings.architecture;
        if chosen < since {
            let message = format!("`{name}` needs {since} or later, but the architecture is {chosen}");
            self.fail(FindingKind::MissingInstruction, message, site, "runs it");
        }
    }

    fn wait_for_copies(&self, site: Site, pending: u64) {
        self.require_instruction(site, "cp.async.wait_group", Architecture::Sm80);
        self.step_at(site);
        let pending = self.groups_left_pending(site, pending);
        let state = &mut *self.machine.state.borrow_mut();
        let queue = &mut state.own.copies[self.index];
        let finished_groups = queue.committed.saturating_sub(pending);
        while let Some(copy) = queue.copies.pop_front_if(|copy| copy.group < finished_groups) {
            let Access { spot, form, .. } = copy.destination;
            SimAddress { context: self, spot }.write(&copy.bytes[..form.bytes.into()]);
            for end in copy.source.into_iter().chain([copy.destination]) {
                state.checker.finish_copy(end, self.index, self.machine.clock.get());
            }
        }
    }
}
