//! Runs a launch: its clusters in one order or in several, and each one's threads in turns. Unless the kernel asks for
//! more, a cluster is one block.

mod concurrent;
mod fibers;
mod grid;
mod machine;
mod panics;
mod registers;
mod scheduler;
mod stalls;
mod thread;
mod workers;

use std::collections::BTreeSet;

pub use concurrent::BlockOrder;
pub(super) use machine::{ClusterState, Machine, State};
pub use thread::SimThread;
pub(super) use thread::{Collective, Context, Pause};

use super::check::Time;
use super::debug::PrintBuffer;
use super::memory::{Buffer, Changes, Loans, POISON};
use super::profile::Profile;
use super::teams::Shape;
use super::{Finding, FindingKind, Mutation, Report, Safeguard, Simulator};
use crate::backend::internal::TmaDescriptor;

/// The most threads that can be under way at once. Each stack takes two of a Linux process's 65,530 mappings.
const MAX_LIVE_THREADS: u64 = 24_576;

/// A kernel with its arguments.
type Body<'a> = &'a (dyn Fn(SimThread<'_>) + Sync);

/// The inputs that all the runs of a launch share.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub settings: &'a Simulator,
    pub shape: Shape,
    pub buffers: &'a [Buffer<'a>],
    /// Each tensor map, and its buffer.
    pub maps: &'a [(usize, TmaDescriptor)],
    body: Body<'a>,
    /// Whether to stop at the first finding, since the caller asks only whether there is one.
    stops_at_first: bool,
}

/// The result of running some or all of the clusters.
struct Outcome {
    findings: Vec<Finding>,
    profile: Profile,
    changes: Changes,
    mutations: BTreeSet<Mutation>,
    prints: PrintBuffer,
    steps: Time,
    has_communication: bool,
}

pub(super) fn launch(
    settings: &Simulator,
    kernel: &'static str,
    shape: Shape,
    mut loans: Loans<'_>,
    body: Body<'_>,
) -> Report {
    let report = Report { kernels: [kernel].into(), seed: settings.seed, ..Report::default() };
    let refusals = refusals(settings, shape, &loans);
    if !refusals.is_empty() {
        return Report { findings: refusals, ..report };
    }
    let unwritten = loans.buffers.iter_mut().filter(|buffer| settings.is_unwritten(buffer.label.name));
    unwritten.for_each(|buffer| buffer.bytes_mut().fill(POISON));

    let launch = Launch { settings, shape, buffers: &loans.buffers, maps: &loans.maps, body, stops_at_first: false };
    let outcome = launch.run();
    let unneeded = (settings.takes_coverage && outcome.findings.is_empty()).then(|| launch.unneeded(&outcome));
    let Outcome { findings, profile, changes, mutations, prints, .. } = outcome;
    changes.apply(&mut loans.buffers);

    let ((shared, global), printed) = (profile.into_traffic(), prints.printed(shape));
    print!("{printed}");
    Report {
        findings: findings.into(),
        shared: shared.into(),
        global: global.into(),
        mutations: mutations.into_iter().collect(),
        extras: Box::new(super::report::Extras { unneeded, printed }),
        ..report
    }
}

impl Launch<'_> {
    /// Runs the blocks in index order and then, if their paths may depend on each other, in the other orders.
    fn run(self) -> Outcome {
        if let Some(order) = self.settings.block_order {
            return self.run_in(order);
        }
        let mut outcome = self.run_in(BlockOrder::Ascending);
        if !outcome.has_communication || !outcome.findings.is_empty() {
            return outcome;
        }
        for order in [BlockOrder::Descending, BlockOrder::Interleaved, BlockOrder::Straggling] {
            let further = self.run_in(order);
            match further.findings.last() {
                // An order that takes more stacks than there are says nothing of the kernel.
                Some(last) if last.kind == FindingKind::InvalidLaunch && further.findings.len() == 1 => {}
                Some(_) => return further,
                None if order == BlockOrder::Interleaved && self.settings.seed != 0 => outcome = further,
                None => {}
            }
        }
        outcome
    }

    fn run_in(self, order: BlockOrder) -> Outcome {
        let mut outcome = match order {
            BlockOrder::Ascending if !self.shape.is_cooperative => workers::run_one_by_one(self),
            _ => concurrent::run(self, order),
        };
        if outcome.has_communication || order != BlockOrder::Ascending {
            outcome.findings.iter_mut().for_each(|finding| finding.replay = Some((self.settings.seed, order)));
        }
        outcome
    }

    /// The safeguards that the launch is still clean without. `intact` is its outcome with no mutation.
    fn unneeded(self, intact: &Outcome) -> Vec<Safeguard> {
        // A mutant may hang, and need not take all the steps that the caller allows to show that.
        let step_limit = self.settings.step_limit.min(10 * intact.steps + 1_000_000);
        let is_unneeded = |&mutation: &Mutation| {
            let settings = &self.settings.clone().with_mutation(mutation).with_step_limit(step_limit);
            Launch { settings, stops_at_first: true, ..self }.run().findings.is_empty()
        };
        let safeguards = intact.mutations.iter().filter_map(|mutation| Some((mutation, mutation.safeguard()?)));
        safeguards.filter(|(mutation, _)| is_unneeded(mutation)).map(|(_, safeguard)| safeguard).collect()
    }
}

impl Outcome {
    /// Merges in the outcome of other clusters, which are clean and independent of these.
    fn join(&mut self, other: Self, buffers: &[Buffer<'_>]) {
        self.profile.join(other.profile);
        self.changes.join(other.changes, buffers);
        self.mutations.extend(other.mutations);
        self.prints.join(other.prints);
        self.steps += other.steps;
    }
}

/// The findings that refuse the launch before anything runs, if there are any.
fn refusals(settings: &Simulator, shape: Shape, loans: &Loans<'_>) -> Box<[Finding]> {
    let lent = |name: &str| loans.buffers.iter().filter(|buffer| buffer.label.name == name).collect::<Vec<_>>();
    let unwritten = settings.unwritten.iter().filter(|name| !lent(name).iter().any(|buffer| buffer.is_writable()));
    let constant = settings.constant.iter().filter(|name| shape.starts_early && lent(name).is_empty());
    let limits = settings.architecture.refusals(shape).into_iter();
    let refusals: Box<_> = limits
        .chain(loans.refusals.iter().cloned())
        .chain(unwritten.map(|name| format!("`{name}` is to be unwritten, but is not a buffer that the kernel writes")))
        .chain(constant.map(|name| format!("`{name}` is to be constant, but is not a buffer of the kernel")))
        .map(|message| Finding::new(FindingKind::InvalidLaunch, message))
        .collect();
    if !refusals.is_empty() || !shape.is_cooperative {
        return refusals;
    }

    let threads = shape.clusters().saturating_mul(shape.cluster_threads() as u64);
    let finding = if let Some(reason) = settings.occupancy_shortfall(shape) {
        Finding::new(FindingKind::Deadlock, format!("a cooperative launch needs all its blocks at once, but {reason}"))
            .with_help("launch fewer, sized by `Gpu::multiprocessors`, and give each a loop")
    } else if threads > MAX_LIVE_THREADS {
        let message = format!("the simulator can run {MAX_LIVE_THREADS} threads at once, but the launch has {threads}");
        Finding::new(FindingKind::InvalidLaunch, message)
            .with_help("size the grid by `Gpu::multiprocessors`, and set few with `Simulator::with_multiprocessors`")
    } else {
        return refusals;
    };
    [finding].into()
}
