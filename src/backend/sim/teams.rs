//! The thread hierarchy. Threads are numbered through the whole cluster, block after block.

use std::ops::Range;

use super::LANES;
use crate::backend::{Dim3, WARPGROUP_SIZE};

/// The most blocks in a cluster.
pub const MAX_CLUSTER: usize = 8;

/// A level of the thread hierarchy. Each level lies within the one before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Team {
    Cluster,
    Block,
    Warpgroup,
    Warp,
    Thread,
}

impl Team {
    pub const ALL: [Self; 5] = [Self::Cluster, Self::Block, Self::Warpgroup, Self::Warp, Self::Thread];
}

/// The configuration of a launch.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: Dim3,
    /// The blocks in a cluster.
    pub cluster: usize,
    /// The threads in a block.
    pub threads: usize,
    pub shared_bytes: usize,
    pub blocks_per_sm: usize,
    pub is_cooperative: bool,
    /// Whether this is a programmatic dependent launch.
    pub starts_early: bool,
}

impl Shape {
    pub fn cluster_threads(self) -> usize {
        self.cluster * self.threads
    }

    /// The threads of the team that `thread` is in. The last warp or warpgroup of a block may be short.
    pub fn members(self, team: Team, thread: usize) -> Range<usize> {
        let size = match team {
            Team::Cluster => return 0..self.cluster_threads(),
            Team::Block => self.threads,
            Team::Warpgroup => WARPGROUP_SIZE as usize,
            Team::Warp => LANES,
            Team::Thread => 1,
        };
        let within = thread % self.threads;
        let first = thread - within % size;
        first..(first + size).min(thread - within + self.threads)
    }

    pub fn clusters(self) -> u64 {
        u64::from(self.grid.x) / self.cluster as u64 * u64::from(self.grid.y) * u64::from(self.grid.z)
    }

    /// The block index and the thread index of `thread` in the cluster numbered `cluster`.
    pub fn locate(self, cluster: u64, thread: usize) -> (Dim3, u32) {
        let number = cluster * self.cluster as u64 + (thread / self.threads) as u64;
        let (columns, rows) = (u64::from(self.grid.x), u64::from(self.grid.y));
        let block = [number % columns, number / columns % rows, number / columns / rows].map(|index| index as u32);
        (block.into(), (thread % self.threads) as u32)
    }
}
