//! Clusters, mbarriers, TMA and groups of `wgmma`.

use core::arch::asm;

use typenum::U4;

use super::memory::SharedAddress;
use super::{PtxThread, wgmma};
use crate::backend::hopper::check_registers;
use crate::backend::products::Product;
use crate::backend::{Backend, Global, Hopper, Pointer, Shared, Signed, Site, WARPGROUP_SIZE};
use crate::shape::Extent;
use crate::tensor::Fragment;

/// Calls `$emit!` with the operands of a TMA instruction's coordinate.
macro_rules! by_rank {
    ($at:ident, $emit:ident!($($rest:tt)*)) => {
        match *$at {
            [a, b] => $emit!("2d", "{{{}, {}}}", [a b], $($rest)*),
            [a, b, c] => $emit!("3d", "{{{}, {}, {}}}", [a b c], $($rest)*),
            [a, b, c, d] => $emit!("4d", "{{{}, {}, {}, {}}}", [a b c d], $($rest)*),
            [a, b, c, d, e] => $emit!("5d", "{{{}, {}, {}, {}, {}}}", [a b c d e], $($rest)*),
            _ => unreachable!(),
        }
    };
}

impl Hopper for PtxThread {
    const IS_HOPPER: Option<bool> = Some(cfg!(warploom_sm_90a));

    #[inline(always)]
    fn sign<S: Signed>(self) {
        // SAFETY: it is only a comment.
        unsafe { asm!("// warploom program {} {}", const S::FINGERPRINT, const S::HAS_MMA as u8, options(nostack)) }
    }

    #[inline(always)]
    fn warp_index(self) -> u32 {
        let index;
        // SAFETY: every lane has the same value, so it does not matter which of them are there.
        unsafe {
            asm!(
                "shfl.sync.idx.b32 {}, {}, 0, 31, -1;",
                out(reg32) index, in(reg32) self.thread_index() / crate::layout::WARP_SIZE,
                options(pure, nomem, nostack),
            );
        }
        index
    }

    #[inline(always)]
    fn elect_first_lane(self) -> bool {
        let elected: u32;
        // SAFETY: only the first lane gets here, and it is the one lane of the mask.
        unsafe {
            asm!(
                "{{ .reg .pred elected; elect.sync _|elected, 1; selp.b32 {}, 1, 0, elected; }}",
                out(reg32) elected, options(nomem, nostack),
            );
        }
        elected != 0
    }

    #[inline(always)]
    fn cluster_rank(self) -> u32 {
        let rank;
        // SAFETY: it only reads a special register.
        unsafe { asm!("mov.u32 {}, %cluster_ctarank;", out(reg32) rank, options(pure, nomem, nostack)) }
        rank
    }

    #[inline(always)]
    fn cluster_barrier(self) {
        // SAFETY: the launch vouches that the whole cluster gets here.
        unsafe { warp_asm!("barrier.cluster.arrive; barrier.cluster.wait;", options(nostack)) }
    }

    #[inline(always)]
    fn cluster_barrier_for_shared(self) {
        // SAFETY: the launch vouches that the whole cluster gets here.
        unsafe {
            warp_asm!(
                "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
                options(nostack)
            )
        }
    }

    #[inline(always)]
    fn load_remote(self, _: Site, from: Shared<Self, u32>, rank: u32) -> Fragment<u32, U4> {
        let (a, b, c, d);
        // SAFETY: the launch vouches for the address, and that the block is running.
        unsafe {
            asm!(
                "{{ .reg .b32 remote; mapa.shared::cluster.u32 remote, {}, {};",
                "ld.shared::cluster.v4.b32 {{{}, {}, {}, {}}}, [remote]; }}",
                in(reg32) from.address().0, in(reg32) rank, out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d,
                options(nostack, readonly),
            );
        }
        [a, b, c, d].into()
    }

    #[inline(always)]
    fn store_matrices(self, _: Site, row: Shared<Self, u16>, words: Fragment<u32, U4>, transposed: bool) {
        macro_rules! store {
            ($form:literal) => {
                warp_asm!(
                    concat!("stmatrix.sync.aligned.m8n8.x4", $form, ".shared.b16 [{}], {{{}, {}, {}, {}}};"),
                    in(reg32) row.address().0,
                    in(reg32) words[0], in(reg32) words[1], in(reg32) words[2], in(reg32) words[3],
                    options(nostack),
                )
            };
        }
        // SAFETY: the launch vouches for the addresses, and that the whole warp gets here.
        unsafe { if transposed { store!(".trans") } else { store!("") } }
    }

    #[inline(always)]
    fn warpgroup_barrier(self) {
        // SAFETY: the launch vouches that the whole warpgroup gets here. Barrier 0 is the block's.
        unsafe {
            warp_asm!(
                "@warploom_one_warpgroup bar.sync 1, 128; @!warploom_one_warpgroup bar.sync {}, 128;",
                in(reg32) 1 + self.thread_index() / WARPGROUP_SIZE, options(nostack),
            );
        }
    }

    #[inline(always)]
    fn release_registers<N: Extent>(self) {
        const { check_registers(N::VALUE) }
        // SAFETY: the launch vouches that the whole warpgroup gets here, and ptxas keeps to the new count.
        unsafe { warp_asm!("setmaxnreg.dec.sync.aligned.u32 {};", const N::VALUE, options(nostack)) }
    }

    #[inline(always)]
    fn claim_registers<N: Extent>(self) {
        const { check_registers(N::VALUE) }
        // SAFETY: as in `release_registers`.
        unsafe { warp_asm!("setmaxnreg.inc.sync.aligned.u32 {};", const N::VALUE, options(nostack)) }
    }

    #[inline(always)]
    fn init_phases(self, barrier: Shared<Self, u64>, arrivals: u32) {
        // SAFETY: the launch vouches for the address. The fence shows the barrier to the rest of the cluster.
        unsafe {
            asm!(
                "mbarrier.init.shared::cta.b64 [{}], {}; fence.mbarrier_init.release.cluster;",
                in(reg32) barrier.address().0, in(reg32) arrivals, options(nostack),
            );
        }
    }

    #[inline(always)]
    fn publish_phases(self) {
        // SAFETY: the launch vouches that the whole cluster gets here.
        unsafe { warp_asm!("barrier.cluster.arrive.relaxed; barrier.cluster.wait;", options(nostack)) }
    }

    #[inline(always)]
    fn arrive_expecting(self, barrier: Shared<Self, u64>, bytes: u32) {
        // Only this block's threads can wait at its mbarrier, so the block's scope is enough.
        // SAFETY: the launch vouches that a barrier is there.
        unsafe {
            asm!(
                "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [{}], {};",
                in(reg32) barrier.address().0, in(reg32) bytes, options(nostack),
            );
        }
    }

    #[inline(always)]
    fn arrive(self, barrier: Shared<Self, u64>, rank: u32) {
        // SAFETY: the launch vouches that the block is running, and has a barrier there.
        unsafe {
            asm!(
                "{{ .reg .b32 remote; mapa.shared::cluster.u32 remote, {}, {};",
                "@warploom_clustered mbarrier.arrive.release.cluster.shared::cluster.b64 _, [remote];",
                "@!warploom_clustered mbarrier.arrive.release.cta.shared::cluster.b64 _, [remote]; }}",
                in(reg32) barrier.address().0, in(reg32) rank, options(nostack),
            );
        }
    }

    #[inline(always)]
    fn arrive_relaxed(self, barrier: Shared<Self, u64>, rank: u32) {
        // SAFETY: as in `arrive`.
        unsafe {
            asm!(
                "{{ .reg .b32 remote; mapa.shared::cluster.u32 remote, {}, {};",
                "mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [remote]; }}",
                in(reg32) barrier.address().0, in(reg32) rank, options(nostack),
            );
        }
    }

    #[inline(always)]
    fn arrive_locally(self, barrier: Shared<Self, u64>) {
        // SAFETY: the launch vouches that a barrier is there.
        unsafe {
            asm!("mbarrier.arrive.release.cta.shared::cta.b64 _, [{}];", in(reg32) barrier.address().0, options(nostack))
        }
    }

    #[inline(always)]
    fn arrive_for_shared(self, barrier: Shared<Self, u64>, rank: u32) {
        // SAFETY: a fence only orders other accesses.
        unsafe { asm!("fence.release.sync_restrict::shared::cta.cluster;", options(nostack)) }
        self.arrive_relaxed(barrier, rank);
    }

    #[inline(always)]
    fn arrive_relaxed_if(self, barrier: Shared<Self, u64>, condition: bool) {
        // SAFETY: the launch vouches that a barrier is there.
        unsafe {
            asm!(
                "{{ .reg .pred holds; setp.ne.u32 holds, {}, 0;",
                "@holds mbarrier.arrive.relaxed.cta.shared::cta.b64 _, [{}]; }}",
                in(reg32) u32::from(condition), in(reg32) barrier.address().0, options(nostack),
            );
        }
    }

    #[inline(always)]
    #[allow(named_asm_labels, reason = "the braces give each copy a label of its own")]
    fn wait_for_phase(self, barrier: Shared<Self, u64>, parity: u32) {
        // SAFETY: the launch vouches that a barrier is there.
        unsafe {
            asm!(
                "{{ .reg .pred done; AGAIN:",
                "@warploom_clustered mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [{0}], {1};",
                "@!warploom_clustered mbarrier.try_wait.parity.acquire.cta.shared::cta.b64 done, [{0}], {1};",
                "@!done bra AGAIN; }}",
                in(reg32) barrier.address().0, in(reg32) parity % 2, options(nostack),
            );
        }
    }

    #[inline(always)]
    #[allow(named_asm_labels, reason = "the braces give each copy a label of its own")]
    fn wait_for_local_phase(self, barrier: Shared<Self, u64>, parity: u32) {
        // SAFETY: the launch vouches that a barrier is there.
        unsafe {
            asm!(
                "{{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.acquire.cta.shared::cta.b64 done, [{}], {};",
                "@!done bra AGAIN; }}",
                in(reg32) barrier.address().0, in(reg32) parity % 2, options(nostack),
            );
        }
    }

    #[inline(always)]
    fn wait_for_relaxed_phase(self, barrier: Shared<Self, u64>, parity: u32) {
        self.wait_for_local_phase(barrier, parity);
    }

    #[inline(always)]
    fn fence_stores(self) {
        // SAFETY: a fence only orders other accesses.
        unsafe { asm!("fence.proxy.async.shared::cta;", options(nostack)) }
    }

    #[inline(always)]
    fn commit_bulk_stores(self) {
        // SAFETY: it only groups earlier stores.
        unsafe { asm!("cp.async.bulk.commit_group;", options(nostack)) }
    }

    #[inline(always)]
    fn wait_for_bulk_stores<Pending: Extent>(self) {
        // SAFETY: it only waits.
        unsafe { asm!("cp.async.bulk.wait_group.read {};", const Pending::VALUE, options(nostack)) }
    }

    #[inline(always)]
    fn wait_for_products<Pending: Extent>(self) {
        // SAFETY: the launch vouches that the whole warpgroup gets here.
        unsafe { warp_asm!("wgmma.wait_group.sync.aligned {};", const Pending::VALUE, options(nostack)) }
    }

    #[inline(always)]
    fn shared_offset(self, address: SharedAddress) -> u32 {
        address.0
    }

    #[inline(always)]
    fn allow_next_launch(self) {
        // SAFETY: it is only a hint. A launch that starts early still waits for this one's end before it reads.
        unsafe { asm!("griddepcontrol.launch_dependents;", options(nostack)) }
    }

    #[inline(always)]
    fn wait_for_previous_launch(self) {
        // SAFETY: it only waits.
        unsafe { asm!("griddepcontrol.wait;", options(nostack)) }
    }

    #[inline(always)]
    fn prefetch_map(self, map: u64) {
        // SAFETY: it is only a hint.
        unsafe { asm!("prefetch.tensormap [{}];", in(reg64) tensor_map(map), options(nostack)) }
    }

    #[inline(always)]
    fn open_group(self) {
        // SAFETY: the launch vouches that the whole warpgroup gets here.
        unsafe { warp_asm!("wgmma.fence.sync.aligned;", options(nostack)) }
    }

    #[inline(always)]
    fn close_group(self, _: Site) -> u64 {
        // SAFETY: as in `open_group`.
        unsafe { warp_asm!("wgmma.commit_group.sync.aligned;", options(nostack)) }
        0
    }

    #[inline(always)]
    fn wgmma<P: Product, N: Extent, const ADDS: bool>(
        self,
        _: Site,
        words: &mut Fragment<u32, N>,
        descriptors: [u64; 2],
    ) {
        wgmma::from_shared::<P, N, ADDS>(words, descriptors);
    }

    #[inline(always)]
    fn wgmma_held<P: Product, N: Extent>(self, _: Site, words: &mut Fragment<u32, N>, a: [u32; 4], b: u64) {
        wgmma::from_registers::<P, N>(words, a, b);
    }

    #[inline(always)]
    fn bulk_load(self, _: Site, map: u64, at: &[i32], to: SharedAddress, barrier: Shared<Self, u64>, ranks: u16) {
        macro_rules! load {
            ($rank:literal, $coordinate:literal, [$($axis:ident)*], $multicast:literal, $operand:literal $(, $ranks:expr)?) => {
                asm!(
                    concat!("cp.async.bulk.tensor.", $rank, ".shared::cluster.global.mbarrier::complete_tx::bytes", $multicast),
                    concat!("[{}], [{}, ", $coordinate, "], [{}]", $operand, ";"),
                    in(reg32) to.0, in(reg64) tensor_map(map), $(in(reg32) $axis,)*
                    in(reg32) barrier.address().0, $(in(reg16) $ranks,)?
                    options(nostack),
                )
            };
        }
        // SAFETY: the map keeps to its buffer. The launch vouches for the destination and the barrier.
        unsafe {
            if ranks == 0 {
                by_rank!(at, load!("", ""))
            } else {
                by_rank!(at, load!(".multicast::cluster", ", {}", ranks))
            }
        }
    }

    #[inline(always)]
    fn prefetch_line(self, at: Global<Self, u8>) {
        // SAFETY: it is only a hint, and cannot fault.
        unsafe { asm!("prefetch.global.L2 [{}];", in(reg64) at.address().0, options(nostack)) }
    }

    #[inline(always)]
    fn bulk_prefetch(self, map: u64, at: &[i32]) {
        macro_rules! prefetch {
            ($rank:literal, $coordinate:literal, [$($axis:ident)*],) => {
                asm!(
                    concat!("cp.async.bulk.prefetch.tensor.", $rank, ".L2.global [{}, ", $coordinate, "];"),
                    in(reg64) tensor_map(map), $(in(reg32) $axis,)*
                    options(nostack),
                )
            };
        }
        // SAFETY: it is only a hint, and the map keeps to its buffer.
        unsafe { by_rank!(at, prefetch!()) }
    }

    #[inline(always)]
    fn bulk_store(self, _: Site, map: u64, at: &[i32], from: SharedAddress) {
        macro_rules! store {
            ($rank:literal, $coordinate:literal, [$($axis:ident)*],) => {
                asm!(
                    concat!("cp.async.bulk.tensor.", $rank, ".global.shared::cta.bulk_group [{}, ", $coordinate, "], [{}];"),
                    in(reg64) tensor_map(map), $(in(reg32) $axis,)* in(reg32) from.0,
                    options(nostack),
                )
            };
        }
        // SAFETY: the map keeps to its buffer, and the launch vouches for the source.
        unsafe { by_rank!(at, store!()) }
    }
}

/// The address of the launch's descriptor of this number, in the parameter that warploom-build adds.
#[inline(always)]
fn tensor_map(number: u64) -> u64 {
    let first: u64;
    // SAFETY: it only takes an address.
    unsafe {
        asm!("mov.u64 {0}, warploom_tensor_maps; cvta.param.u64 {0}, {0};", out(reg64) first, options(pure, nomem, nostack));
    }
    first + 128 * number
}
