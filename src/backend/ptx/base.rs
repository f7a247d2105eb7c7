//! Thread indices, the block barrier and arithmetic.

use core::arch::asm;
#[cfg(target_arch = "nvptx64")]
use core::arch::nvptx;

use bytemuck::{cast, cast_slice_mut};
use typenum::{U1, U4};

use super::PtxThread;
use super::memory::{GlobalAddress, SharedAddress};
use crate::backend::{Backend, Dim3, Hopper, Scope, Shared, Site, WARPGROUP_SIZE, Warp, arithmetic, reduce};
use crate::layout::WARP_SIZE;
use crate::shape::Extent;
use crate::tensor::{Element, Float, FloatKind, Fragment, Scalar};
use crate::{Sealed, unroll};

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    #[link_name = "llvm.fma.f32"]
    safe fn fuse_f32(a: f32, b: f32, c: f32) -> f32;
    #[link_name = "llvm.fma.f64"]
    safe fn fuse_f64(a: f64, b: f64, c: f64) -> f64;
}

/// The result of an instruction that takes one register and gives one.
macro_rules! unary {
    ($instruction:literal, $from:ident($value:expr) -> $to:ident($type:ty)) => {{
        let (value, result): (_, $type);
        value = $value;
        // SAFETY: it only computes on registers.
        unsafe { asm!(concat!($instruction, " {}, {};"), out($to) result, in($from) value, options(pure, nomem, nostack)) }
        result
    }};
}

impl Sealed for PtxThread {}

impl Backend for PtxThread {
    const VECTOR_BYTES: usize = 16;
    type GlobalAddress = GlobalAddress;
    type SharedAddress = SharedAddress;

    #[inline(always)]
    fn global_address(self, raw: u64) -> GlobalAddress {
        GlobalAddress(raw)
    }

    #[inline(always)]
    fn shared_address(self) -> SharedAddress {
        let address;
        // SAFETY: it only takes the address of the array that the parent module declares.
        unsafe { asm!("mov.u32 {}, warploom_shared;", out(reg32) address, options(pure, nomem, nostack)) }
        SharedAddress(address)
    }

    #[inline(always)]
    fn pin(self, mut word: u32) -> u32 {
        // SAFETY: it is only a comment.
        unsafe { asm!("// {}", inout(reg32) word, options(nostack)) }
        word
    }

    #[inline(always)]
    fn pin_all<T: bytemuck::Pod>(self, mut parameters: T) -> T {
        /// Counts the words of 8 bytes, of which the last may be short.
        struct Words<T>(T);

        impl<T> crate::shape::Count for Words<T> {
            const COUNT: usize = size_of::<T>().div_ceil(8);
        }

        let bytes = bytemuck::bytes_of_mut(&mut parameters);
        crate::unroll!(Self, Words<T>, |word| {
            let word = &mut bytes[8 * word..];
            if let Some(wide) = word.first_chunk_mut() {
                let mut number = u64::from_ne_bytes(*wide);
                // SAFETY: it is only a comment.
                unsafe { asm!("// {}", inout(reg64) number, options(nostack)) }
                *wide = number.to_ne_bytes();
            } else if let Some(narrow) = word.first_chunk_mut() {
                *narrow = self.pin(u32::from_ne_bytes(*narrow)).to_ne_bytes();
            }
        });
        parameters
    }

    #[inline(always)]
    fn keep_rolled(self) {
        // SAFETY: it is only advice.
        unsafe { asm!(".pragma \"nounroll\";", options(nostack)) }
    }

    #[inline(always)]
    fn team_barrier(self, _: Site, threads: u32) {
        match threads {
            1 => {}
            ..=WARP_SIZE if WARP_SIZE.is_multiple_of(threads) => self.warp_barrier(),
            WARPGROUP_SIZE => self.warpgroup_barrier(),
            _ => self.barrier(),
        }
    }

    #[inline(always)]
    fn exchange<T: Element>(self, _: Site, value: T, from_lane: u32) -> T {
        self.shuffle(value, from_lane)
    }

    #[inline(always)]
    fn publish_mbarriers(self, clustered: bool) {
        if clustered { self.publish_phases() } else { self.barrier() }
    }

    #[inline(always)]
    fn thread_index(self) -> u32 {
        // SAFETY: it only reads a special register.
        unsafe { nvptx::_thread_idx_x() as u32 }
    }

    #[inline(always)]
    fn block_index(self) -> Dim3 {
        // SAFETY: they only read special registers.
        unsafe { [nvptx::_block_idx_x() as u32, nvptx::_block_idx_y() as u32, nvptx::_block_idx_z() as u32].into() }
    }

    #[inline(always)]
    fn grid(self) -> Dim3 {
        // SAFETY: they only read special registers.
        unsafe { [nvptx::_grid_dim_x() as u32, nvptx::_grid_dim_y() as u32, nvptx::_grid_dim_z() as u32].into() }
    }

    #[inline(always)]
    fn barrier(self) {
        // SAFETY: the launch vouches that the whole block gets here.
        unsafe { warp_asm!("bar.sync 0;", options(nostack)) }
    }

    #[inline(always)]
    fn fence(self, scope: Scope) {
        // SAFETY: a fence only orders other accesses.
        unsafe {
            match scope {
                Scope::Block => asm!("fence.acq_rel.cta;", options(nostack)),
                Scope::Cluster if cfg!(warploom_sm_90a) => asm!("fence.acq_rel.cluster;", options(nostack)),
                Scope::Cluster | Scope::Gpu => asm!("fence.acq_rel.gpu;", options(nostack)),
            }
        }
    }

    #[inline(always)]
    fn require(self, holds: bool, _: &'static str) {
        // A predicated trap, and not a branch, so that the audit can take any other trap for a panic.
        // SAFETY: a trap ends the launch with an error, and touches no memory.
        unsafe {
            asm!("{{ .reg .pred p; setp.eq.u32 p, {}, 0; @p trap; }}", in(reg32) u32::from(holds), options(nostack))
        }
    }

    #[inline(always)]
    fn reduce<T: Element>(self, team: u32, value: T, scratch: Shared<Self, T>, combine: impl Fn(T, T) -> T) -> T {
        reduce::teams(self, team, value, scratch, &combine)
    }

    #[inline(always)]
    fn multiply_add<T: Scalar, N: Extent>(
        self,
        factor: T,
        values: Fragment<T, N>,
        mut sums: Fragment<T, N>,
    ) -> Fragment<T, N> {
        unroll!(Self, N, |index| sums[index] = self.fma(factor, values[index], sums[index]));
        sums
    }

    #[inline(always)]
    fn fma<T: Scalar>(self, a: T, b: T, c: T) -> T {
        arithmetic::multiply_add([a, b, c], |a, b, c| fuse_f32(a, b, c), |a, b, c| fuse_f64(a, b, c))
    }

    #[inline(always)]
    fn dot4(self, a: Fragment<i8, U4>, b: Fragment<i8, U4>, mut sum: i32) -> i32 {
        let (a, b) = (a.recast::<u32, U1>()[0], b.recast::<u32, U1>()[0]);
        // SAFETY: it only computes on registers.
        unsafe {
            asm!("dp4a.s32.s32 {0}, {1}, {2}, {0};", inout(reg32) sum, in(reg32) a, in(reg32) b, options(pure, nomem, nostack));
        }
        sum
    }

    #[inline(always)]
    fn permute_bytes(self, low: u32, high: u32, picks: [u8; 4]) -> u32 {
        let nibble = |place: usize| u32::from(picks[place] % 8) << (4 * place);
        let selector = nibble(0) | nibble(1) | nibble(2) | nibble(3);
        let picked;
        // SAFETY: it only computes on registers.
        unsafe {
            match selector {
                // In this form, ptxas can make a doubled half an operand of the instruction that uses it.
                0x1010 | 0x3232 => {
                    let halves: [u16; 2] = bytemuck::cast(low);
                    asm!(
                        "mov.b32 {}, {{{half}, {half}}};",
                        out(reg32) picked, half = in(reg16) halves[usize::from(selector == 0x3232)],
                        options(pure, nomem, nostack),
                    );
                }
                _ => asm!(
                    "prmt.b32 {}, {}, {}, {};",
                    out(reg32) picked, in(reg32) low, in(reg32) high, in(reg32) selector,
                    options(pure, nomem, nostack),
                ),
            }
        }
        picked
    }

    #[inline(always)]
    fn to_f32<T: Float, N: Extent>(self, values: Fragment<T, N>) -> Fragment<f32, N> {
        let mut wide = Fragment::zero();
        unroll!(Self, N, |index| {
            wide[index] = match T::KIND {
                FloatKind::F16 => unary!("cvt.f32.f16", reg16(cast::<T, u16>(values[index])) -> reg32(f32)),
                _ => arithmetic::to_f32(values[index]),
            }
        });
        wide
    }

    #[inline(always)]
    fn round_to<T: Float, N: Extent>(self, values: Fragment<f32, N>) -> Fragment<T, N> {
        let mut narrow = Fragment::zero();
        unroll!(Self, N, |index| match T::KIND {
            FloatKind::F32 => narrow[index] = cast(values[index]),
            _ if index % 2 == 1 => {}
            _ => {
                let end = N::VALUE.min(index + 2);
                let word = round_pair(T::KIND, values[index], values[end - 1]);
                cast_slice_mut(&mut narrow[index..end]).copy_from_slice(&word.to_le_bytes()[..2 * (end - index)]);
            }
        });
        narrow
    }

    #[inline(always)]
    fn exp2(self, power: f32) -> f32 {
        unary!("ex2.approx.ftz.f32", reg32(power) -> reg32(f32))
    }

    #[inline(always)]
    fn rsqrt(self, value: f32) -> f32 {
        unary!("rsqrt.approx.ftz.f32", reg32(value) -> reg32(f32))
    }

    #[inline(always)]
    fn reciprocal(self, value: f32) -> f32 {
        unary!("rcp.approx.ftz.f32", reg32(value) -> reg32(f32))
    }

    #[inline(always)]
    fn quotient(self, dividend: f32, divisor: f32) -> f32 {
        let quotient;
        // SAFETY: it only computes on registers.
        unsafe {
            asm!(
                "div.full.f32 {}, {}, {};",
                out(reg32) quotient, in(reg32) dividend, in(reg32) divisor,
                options(pure, nomem, nostack),
            );
        }
        quotient
    }

    #[inline(always)]
    fn square_root(self, x: f32) -> f32 {
        unary!("sqrt.approx.f32", reg32(x) -> reg32(f32))
    }

    #[inline(always)]
    fn whole_below(self, x: f32) -> f32 {
        unary!("cvt.rmi.f32.f32", reg32(x) -> reg32(f32))
    }

    #[inline(always)]
    fn nearest_whole(self, x: f32) -> f32 {
        unary!("cvt.rni.f32.f32", reg32(x) -> reg32(f32))
    }
}

/// Rounds two floats into one word. From sm_80 on that is one instruction, twice as fast as converting one value.
#[inline(always)]
fn round_pair(kind: FloatKind, low: f32, high: f32) -> u32 {
    let word;
    macro_rules! round {
        ($to:literal) => {
            asm!(
                concat!("{{ .reg .b16 low, high; cvt.rn.", $to, ".f32 low, {1}; cvt.rn.", $to, ".f32 high, {2};"),
                "mov.b32 {0}, {{low, high}}; }}",
                out(reg32) word, in(reg32) low, in(reg32) high, options(pure, nomem, nostack),
            )
        };
    }
    // SAFETY: it only computes on registers.
    unsafe { if matches!(kind, FloatKind::Bf16) { round!("bf16") } else { round!("f16") } }
    word
}
