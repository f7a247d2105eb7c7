//! Counts what each instruction costs: wavefronts in shared memory, and sectors in global memory.

mod banks;
mod requests;

use std::collections::HashMap;

use requests::{OpenRequests, Request};

use super::instruction::{Form, Instruction, InstructionId, Instructions};
use super::memory::Spot;
use super::{BankConflict, GlobalTraffic, LANES, SharedTraffic};

/// Global memory is fetched in aligned pieces of this size.
pub const SECTOR_BYTES: u64 = 32;

/// The totals for one instruction. The counters of the other memory space stay 0.
#[derive(Default)]
struct Tally {
    requests: u64,
    wavefronts: u64,
    ideal_wavefronts: u64,
    worst_conflict: Option<BankConflict>,
    /// The cluster that had `worst_conflict`. Among equal conflicts, the lowest cluster's is reported, whichever ran
    /// first.
    worst_cluster: u64,
    sectors: u64,
    bytes_used: u64,
}

impl Tally {
    fn add(&mut self, request: &Request, form: Form, cluster: u64) {
        if request.is_empty() {
            return;
        }
        self.requests += 1;
        if form.shared {
            let wavefronts = banks::wavefronts(request, form, self.ways_to_beat(cluster));
            self.wavefronts += wavefronts.taken;
            self.ideal_wavefronts += wavefronts.ideal;
            if wavefronts.conflict.is_some() {
                (self.worst_conflict, self.worst_cluster) = (wavefronts.conflict, cluster);
            }
        } else {
            let mut addresses: Vec<u64> = request.lanes_in(0..LANES).map(|(_, address)| address).collect();
            addresses.sort_unstable();
            addresses.dedup();
            self.bytes_used += addresses.len() as u64 * u64::from(form.bytes);
            addresses.dedup_by_key(|address| *address / SECTOR_BYTES);
            self.sectors += addresses.len() as u64;
        }
    }

    /// A conflict in `cluster` is the worst so far if it has more ways than this.
    fn ways_to_beat(&self, cluster: u64) -> u32 {
        self.worst_conflict.as_ref().map_or(1, |worst| worst.ways - u32::from(cluster < self.worst_cluster))
    }

    fn join(&mut self, other: Self) {
        self.requests += other.requests;
        self.wavefronts += other.wavefronts;
        self.ideal_wavefronts += other.ideal_wavefronts;
        self.sectors += other.sectors;
        self.bytes_used += other.bytes_used;
        if let Some(conflict) = other.worst_conflict.filter(|its| its.ways > self.ways_to_beat(other.worst_cluster)) {
            (self.worst_conflict, self.worst_cluster) = (Some(conflict), other.worst_cluster);
        }
    }
}

/// The open requests of one cluster.
#[derive(Default)]
pub struct ClusterRequests {
    pub number: u64,
    /// The requests that lanes may still join, by [`InstructionId`] and then by warp.
    open: Vec<Vec<OpenRequests>>,
}

#[derive(Default)]
pub struct Profiler {
    /// The totals, by [`InstructionId`].
    tallies: Vec<Tally>,
    /// The running cluster's open requests.
    pub own: ClusterRequests,
}

impl Profiler {
    /// Notes that `thread` reached an instruction, and where it accessed memory if it did.
    pub fn record(&mut self, thread: usize, id: InstructionId, form: Form, spot: Option<Spot>) {
        let open = grown_to(grown_to(&mut self.own.open, id.into()), thread / LANES);
        if let Some(request) = open.join(thread % LANES, spot.map(Spot::to_raw)) {
            grown_to(&mut self.tallies, id.into()).add(&request, form, self.own.number);
        }
    }

    /// Closes the open requests of `warp`, whose lanes have reconverged and so cannot join an earlier request.
    pub fn converge(&mut self, warp: usize, instructions: &Instructions) {
        for (id, warps) in self.own.open.iter_mut().enumerate() {
            while let Some(request) = warps.get_mut(warp).and_then(OpenRequests::close_oldest) {
                grown_to(&mut self.tallies, id).add(&request, instructions[id as InstructionId].form, self.own.number);
            }
        }
    }

    pub fn take(&mut self, instructions: &Instructions) -> Profile {
        let tallies = self.tallies.drain(..).enumerate().filter(|(_, tally)| tally.requests > 0);
        Profile(tallies.map(|(id, tally)| (instructions[id as InstructionId], tally)).collect())
    }
}

/// Each instruction's totals over the clusters that have run.
pub struct Profile(HashMap<Instruction, Tally>);

impl Profile {
    pub fn join(&mut self, other: Self) {
        other.0.into_iter().for_each(|(instruction, tally)| self.0.entry(instruction).or_default().join(tally));
    }

    /// The profile's rows, in the order of the source.
    pub fn into_traffic(self) -> (Vec<SharedTraffic>, Vec<GlobalTraffic>) {
        let mut tallies = Vec::from_iter(self.0);
        tallies.sort_by_key(|(Instruction { site, form }, _)| (*site, form.operation, form.bytes, form.element_bytes));

        let (mut shared, mut global) = (Vec::new(), Vec::new());
        for (Instruction { site, form }, tally) in tallies {
            let Tally { requests, wavefronts, ideal_wavefronts, worst_conflict, sectors, bytes_used, .. } = tally;
            let (line, operation, access_bytes) = (site.into(), form.operation, form.bytes.into());
            if form.shared {
                shared.push(SharedTraffic {
                    line,
                    operation,
                    access_bytes,
                    requests,
                    wavefronts,
                    ideal_wavefronts,
                    worst_conflict,
                });
            } else {
                global.push(GlobalTraffic { line, operation, access_bytes, requests, sectors, bytes_used });
            }
        }
        (shared, global)
    }
}

fn grown_to<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if index >= items.len() {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
