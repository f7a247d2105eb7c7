//! Hopper's instructions.

mod dependent_launch;
mod laps;
mod mbarrier;
mod shared;
mod tma;
mod wgmma;

use std::collections::{BTreeMap, HashMap};
use std::panic::Location;

use typenum::U4;

use super::memory::SimAddress;
use crate::backend::hopper::check_registers;
use crate::backend::products::Product;
use crate::backend::sim::check::{Access, Checker, Stamp};
use crate::backend::sim::memory::Spot;
use crate::backend::sim::run::{Collective, Context, Pause, SimThread};
use crate::backend::sim::teams::{Shape, Team};
use crate::backend::sim::{Architecture, Finding, FindingKind, Weakening};
use crate::backend::{Hopper, Ordering, Pointer, Shared, Site, WARPGROUP_SIZE};
use crate::shape::Extent;
use crate::tensor::Fragment;

/// One cluster's mbarriers, and its TMA copies and `wgmma` in flight.
#[derive(Default)]
pub struct HopperState {
    barriers: BTreeMap<Spot, mbarrier::Mbarrier>,
    /// The threads whose mbarrier has completed a phase since the scheduler last took this list.
    pub woken: Vec<usize>,
    /// Each thread's last arrival at an mbarrier of another block, by the thread and that block's rank.
    remote_arrivals: BTreeMap<(usize, usize), Access>,
    /// Each thread's last load from another block, by the same key.
    remote_loads: BTreeMap<(usize, usize), Access>,
    /// The TMA stores in flight, by thread.
    stores: BTreeMap<usize, tma::StoreQueue>,
    /// Each warpgroup's `wgmma` state, by its first thread.
    wgmma: HashMap<usize, wgmma::WgmmaState>,
    /// Each thread's first `griddepcontrol.wait`.
    launch_waits: Vec<Stamp>,
}

impl HopperState {
    /// At the end of a cluster, finds a TMA copy or a remote access that may outlive the shared memory that it
    /// accesses.
    pub fn unfinished(&self, shape: Shape, checker: &Checker) -> Option<Finding> {
        let loads = self.barriers.values().filter_map(mbarrier::Mbarrier::oldest_load);
        let copy = loads.chain(self.stores.values().filter_map(tma::StoreQueue::oldest)).next();
        let copy = copy.map(|copy| (copy, "a block ends while a TMA copy is in flight", "wait for the copy first"));
        let stray = |accesses: &BTreeMap<_, Access>, message| {
            let is_stray = |access: &&Access| {
                let mut hosts = shape.members(Team::Block, access.spot.buffer * shape.threads);
                !hosts.any(|host| checker.order.precedes(access.stamp, host))
            };
            let help = "have that block wait for the phase, or end with `cluster_barrier`";
            accesses.values().find(is_stray).map(|&access| (access, message, help))
        };
        let (access, message, help) = copy
            .or_else(|| stray(&self.remote_arrivals, "a thread arrives at a barrier in a block that may have ended"))
            .or_else(|| stray(&self.remote_loads, "a thread loads from a block that may have ended"))?;
        Some(Finding::new(FindingKind::EarlyExit, message).seen_by([checker.witness(access.stamp)]).with_help(help))
    }
}

impl<'launch> Hopper for SimThread<'launch> {
    fn is_hopper(self) -> bool {
        self.0.machine.launch.settings.architecture == Architecture::Sm90
    }

    fn cluster_rank(self) -> u32 {
        self.0.step_on_hopper(Location::caller(), "%cluster_ctarank");
        self.0.rank() as u32
    }

    fn cluster_barrier(self) {
        self.0.step_on_hopper(Location::caller(), "barrier.cluster");
        self.0.barrier(Location::caller(), Team::Cluster);
    }

    fn load_remote(self, site: Site, from: Shared<Self, u32>, rank: u32) -> Fragment<u32, U4> {
        shared::load_remote(site, from.address(), rank as usize).into()
    }

    fn store_matrices(self, site: Site, row: Shared<Self, u16>, words: Fragment<u32, U4>, transposed: bool) {
        shared::store_matrices(site, row.address(), &words, transposed);
    }

    fn warpgroup_barrier(self) {
        self.0.step_as_warpgroup(Location::caller(), "bar.sync");
        self.0.barrier(Location::caller(), Team::Warpgroup);
    }

    fn release_registers<N: Extent>(self) {
        const { check_registers(N::VALUE) }
        self.0.set_registers(Location::caller(), N::VALUE as u16, false);
    }

    fn claim_registers<N: Extent>(self) {
        const { check_registers(N::VALUE) }
        self.0.set_registers(Location::caller(), N::VALUE as u16, true);
    }

    fn allow_next_launch(self) {
        self.0.step_on_hopper(Location::caller(), "griddepcontrol");
    }

    fn wait_for_previous_launch(self) {
        self.0.wait_for_previous_launch(Location::caller());
    }

    fn init_phases(self, barrier: Shared<Self, u64>, arrivals: u32) {
        mbarrier::init(Location::caller(), barrier.address(), arrivals);
    }

    fn publish_phases(self) {
        mbarrier::publish(Location::caller(), self.0);
    }

    fn arrive_expecting(self, barrier: Shared<Self, u64>, bytes: u32) {
        mbarrier::arrive(Location::caller(), barrier.address(), bytes, Ordering::Release);
    }

    fn arrive(self, barrier: Shared<Self, u64>, rank: u32) {
        if let Some(barrier) = barrier.address().in_block(Location::caller(), rank as usize) {
            mbarrier::arrive(Location::caller(), barrier, 0, Ordering::Release);
        }
    }

    fn arrive_relaxed(self, barrier: Shared<Self, u64>, rank: u32) {
        if let Some(barrier) = barrier.address().in_block(Location::caller(), rank as usize) {
            mbarrier::arrive(Location::caller(), barrier, 0, Ordering::Relaxed);
        }
    }

    fn wait_for_phase(self, barrier: Shared<Self, u64>, parity: u32) {
        mbarrier::wait(Location::caller(), barrier.address(), parity % 2, Team::Cluster);
    }

    fn wait_for_local_phase(self, barrier: Shared<Self, u64>, parity: u32) {
        mbarrier::wait(Location::caller(), barrier.address(), parity % 2, Team::Block);
    }

    fn fence_stores(self) {
        let Context { machine, index, .. } = *self.0;
        self.0.step_on_hopper(Location::caller(), "fence.proxy.async");
        if !self.0.is_weakened(Location::caller(), Weakening::DropFence) {
            machine.state.borrow_mut().checker.order.fence_proxy(index, machine.clock.get());
        }
    }

    fn commit_bulk_stores(self) {
        tma::commit(Location::caller(), self.0);
    }

    fn wait_for_bulk_stores<Pending: Extent>(self) {
        tma::wait(Location::caller(), self.0, Pending::VALUE as u64);
    }

    fn wait_for_products<Pending: Extent>(self) {
        wgmma::wait(Location::caller(), self.0, Pending::VALUE as u64);
    }

    fn shared_offset(self, address: SimAddress<'launch>) -> u32 {
        address.spot.byte as u32
    }

    fn open_group(self) {}

    fn close_group(self, _: Site) -> u64 {
        self.0.wgmma_groups.replace(self.0.wgmma_groups.get() + 1)
    }

    fn check_finished(self, site: Site, group: Option<u64>, pending: usize) {
        if group.is_some_and(|group| group + pending as u64 >= self.0.wgmma_groups.get()) {
            let message =
                format!("one of the {pending} latest groups of `wgmma`, which go on, adds to this accumulator");
            self.0.fail(FindingKind::CopyInFlight, message, site, "takes them back");
        }
    }

    fn wgmma<P: Product, N: Extent, const ADDS: bool>(
        self,
        site: Site,
        words: &mut Fragment<u32, N>,
        descriptors: [u64; 2],
    ) {
        if !ADDS {
            words.fill(0);
        }
        wgmma::multiply(site, self.0, P::FORMATS, P::TRANSPOSED, descriptors, None, words);
    }

    fn wgmma_held<P: Product, N: Extent>(self, site: Site, words: &mut Fragment<u32, N>, a: [u32; 4], b: u64) {
        wgmma::multiply(site, self.0, P::FORMATS, P::TRANSPOSED, [0, b], Some(a), words);
    }

    fn bulk_load(
        self,
        site: Site,
        map: u64,
        at: &[i32],
        to: SimAddress<'launch>,
        barrier: Shared<Self, u64>,
        ranks: u16,
    ) {
        let ranks = if ranks == 0 { 1 << self.0.rank() } else { ranks };
        for rank in (0..16).filter(|rank| ranks >> rank & 1 == 1) {
            if let Some((to, barrier)) = to.in_block(site, rank).zip(barrier.address().in_block(site, rank)) {
                tma::load(site, map, at, to, barrier);
            }
        }
    }

    fn bulk_store(self, site: Site, map: u64, at: &[i32], from: SimAddress<'launch>) {
        tma::store(site, map, at, from);
    }
}

impl Context<'_> {
    fn step_on_hopper(&self, site: Site, name: &str) {
        self.require_instruction(site, name, Architecture::Sm90);
        self.step_at(site);
    }

    fn set_registers(&self, site: Site, count: u16, is_claim: bool) {
        self.step_as_warpgroup(site, "setmaxnreg");
        self.pause(Pause::Meet(site, Team::Warpgroup, Collective::Registers { count, is_claim }));
    }

    fn step_as_warpgroup(&self, site: Site, name: &str) {
        self.step_on_hopper(site, name);
        let threads = self.machine.launch.shape.members(Team::Warpgroup, self.index).len();
        if threads < WARPGROUP_SIZE as usize {
            let message = format!("`{name}` needs a whole warpgroup, but the block's last has {threads} threads");
            self.fail(FindingKind::Divergence, message, site, "runs it");
        }
    }
}

impl SimAddress<'_> {
    /// Maps this address to the shared memory of the block of `rank`, as `mapa` does. If there is none, the launch
    /// ends.
    fn in_block(self, site: Site, rank: usize) -> Option<Self> {
        let blocks = self.context.machine.launch.shape.cluster;
        if rank >= blocks {
            let message = format!("a cluster of {blocks} has no block of rank {rank}");
            self.context.fail(FindingKind::OutOfBounds, message, site, "reaches for it");
        }
        (rank < blocks).then_some(Self { spot: Spot { buffer: rank, ..self.spot }, ..self })
    }
}

/// Applies the swizzle of TMA and `wgmma`, of `width` bytes, to the address of a 16-byte vector.
fn swizzled(address: i64, width: usize) -> i64 {
    address ^ (address >> 7 & (width as i64 / 16 - 1)) << 4
}
