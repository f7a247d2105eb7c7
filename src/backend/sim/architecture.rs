//! The launch limits of each GPU architecture.

use std::fmt;

use super::LANES;
use super::teams::{MAX_CLUSTER, Shape};

/// The GPU architecture (compute capability) that a [`Simulator`](super::Simulator) models.
///
/// It sets the launch limits and the instructions that a kernel may run.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// use warploom::backend::sim::{Architecture, FindingKind};
///
/// #[warploom::kernel(threads = 32, shared_bytes = 128 * 1024)]
/// fn roomy<B: Backend>(_thread: B) {}
///
/// let on = |architecture| Roomy::simulate(&Simulator::new().with_architecture(architecture), 1);
/// assert!(on(Architecture::Sm80).is_clean());
/// // A block on sm_86 can have only 99 KiB of shared memory.
/// assert_eq!(on(Architecture::Sm86).findings()[0].kind, FindingKind::InvalidLaunch);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[doc(alias = "compute capability")]
pub enum Architecture {
    /// Volta: V100.
    #[doc(alias = "sm_70")]
    Sm70,
    /// Turing: T4, RTX 20.
    #[doc(alias = "sm_75")]
    Sm75,
    /// Ampere: A100.
    #[doc(alias = "sm_80")]
    Sm80,
    /// Ampere: A10, RTX 30.
    #[doc(alias = "sm_86")]
    Sm86,
    /// Ada: L4, RTX 40.
    #[doc(alias = "sm_89")]
    Sm89,
    /// Hopper: H100.
    #[doc(alias("sm_90", "sm_90a"))]
    Sm90,
}

const MAX_THREADS: u64 = 1024;

impl Architecture {
    pub(super) fn capability(self) -> u32 {
        match self {
            Self::Sm70 => 70,
            Self::Sm75 => 75,
            Self::Sm80 => 80,
            Self::Sm86 => 86,
            Self::Sm89 => 89,
            Self::Sm90 => 90,
        }
    }

    /// The most shared memory that one block can opt in to.
    pub(super) fn max_shared_bytes(self) -> usize {
        1024 * match self {
            Self::Sm70 => 96,
            Self::Sm75 => 64,
            Self::Sm80 => 163,
            Self::Sm86 | Self::Sm89 => 99,
            Self::Sm90 => 227,
        }
    }

    /// The occupancy: how many blocks are sure to fit on one multiprocessor at once, and the resource that limits it.
    pub(super) fn resident_blocks(self, shape: Shape) -> (usize, &'static str) {
        let (blocks, warps, reserved) = match self {
            Self::Sm70 => (32, 64, 0),
            Self::Sm75 => (16, 32, 0),
            Self::Sm80 | Self::Sm90 => (32, 64, 1024),
            Self::Sm86 => (16, 48, 1024),
            Self::Sm89 => (24, 48, 1024),
        };
        let (block_warps, block_bytes) = (shape.threads.div_ceil(LANES), shape.shared_bytes.next_multiple_of(128));
        // With no bound, ptxas may give each thread 256 registers, and then eight warps take them all.
        let by_registers = (8 / block_warps).max(shape.blocks_per_sm).max(1);
        let limits = [
            (blocks, "the limit on blocks"),
            (warps / block_warps, "their threads"),
            ((self.max_shared_bytes() + reserved) / (block_bytes + reserved).max(1), "their shared memory"),
            (by_registers, "their registers, which `blocks_per_sm` limits"),
        ];
        limits.into_iter().min_by_key(|&(blocks, _)| blocks).expect("there are four")
    }

    /// Each reason that the card has to refuse a launch.
    pub(super) fn refusals(self, Shape { grid, cluster, threads, shared_bytes, .. }: Shape) -> Vec<String> {
        let limits = [
            ("threads in a block", threads as u64, 1..=MAX_THREADS),
            ("blocks in a cluster", cluster as u64, 1..=if self < Self::Sm90 { 1 } else { MAX_CLUSTER as u64 }),
            ("bytes of shared memory", shared_bytes as u64, 0..=self.max_shared_bytes() as u64),
            ("blocks along x", grid.x.into(), 1..=(1 << 31) - 1),
            ("blocks along y", grid.y.into(), 1..=65535),
            ("blocks along z", grid.z.into(), 1..=65535),
        ];
        let broken = limits.into_iter().filter(|(_, asked, allowed)| !allowed.contains(asked));
        let mut refusals = Vec::from_iter(broken.map(|(what, asked, allowed)| {
            format!("the launch has {asked} {what}, but {self} allows {} to {}", allowed.start(), allowed.end())
        }));
        if cluster > 1 && !(grid.x as usize).is_multiple_of(cluster) {
            refusals.push(format!("{} blocks along x are not whole clusters of {cluster}", grid.x));
        }
        if cluster > 1 && !threads.is_multiple_of(LANES) {
            refusals.push(format!("the simulator needs a cluster's blocks to be whole warps, not {threads} threads"));
        }
        refusals
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("sm_{}", self.capability()))
    }
}
