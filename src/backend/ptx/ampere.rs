//! `cp.async`, `ldmatrix` and `mma.m16n8`.

use core::arch::asm;
use core::ptr;

use typenum::{U1, U2, U4};

use super::PtxThread;
use crate::backend::ampere::{Format, matrix_count};
use crate::backend::{Ampere, Global, Pointer, Shared, Site, TensorCoreElement};
use crate::shape::{Extent, Times};
use crate::tensor::{Element, Float, Fragment};

impl Ampere for PtxThread {
    #[inline(always)]
    fn copy_async_at<T: Element, Bytes: Extent>(
        self,
        _: Site,
        to: Shared<Self, T>,
        from: Global<Self, T>,
        enabled: bool,
    ) {
        let bytes = Bytes::VALUE;
        let bytes_read = if enabled { bytes as u32 } else { 0 };
        macro_rules! copy {
            ($cache:literal) => {
                asm!(
                    concat!("cp.async.", $cache, ".shared.global.L2::128B [{}], [{}], {}, {};"),
                    in(reg32) to.address().0, in(reg64) from.address().0,
                    const Bytes::VALUE, in(reg32) bytes_read,
                    options(nostack),
                )
            };
        }
        // SAFETY: the launch vouches for both addresses, and that nothing touches the destination before the wait.
        unsafe {
            // Only a copy of 16 bytes may bypass L1.
            if bytes == 16 { copy!("cg") } else { copy!("ca") }
        }
    }

    #[inline(always)]
    fn commit_copies(self) {
        // SAFETY: it only groups earlier copies.
        unsafe { asm!("cp.async.commit_group;", options(nostack)) }
    }

    #[inline(always)]
    fn wait_for_copies<Pending: Extent>(self) {
        // SAFETY: it only waits.
        unsafe { asm!("cp.async.wait_group {};", const Pending::VALUE, options(nostack)) }
    }

    #[inline(always)]
    fn load_matrices_at<T: Element, N: Extent>(
        self,
        _: Site,
        row: Shared<Self, T>,
        transposed: bool,
    ) -> Fragment<T, N> {
        let mut fragment = Fragment::<T, N>::zero();
        macro_rules! load {
            ($form:literal, $operands:literal, $($word:ident),*) => {{
                $(let $word: u32;)*
                warp_asm!(
                    concat!("ldmatrix.sync.aligned.m8n8", $form, ".shared.b16 ", $operands, ", [{row}];"),
                    $(out(reg32) $word,)* row = in(reg32) row.address().0,
                    options(nostack, readonly),
                );
                ptr::write_unaligned(fragment.as_mut_ptr().cast(), [$($word),*]);
            }};
        }
        // SAFETY: the launch vouches for the addresses and that the whole warp gets here. Each matrix gives one word,
        // and the fragment holds one for each matrix.
        unsafe {
            match (const { matrix_count::<T, N>() }, transposed) {
                (1, false) => load!(".x1", "{{{0}}}", a),
                (1, true) => load!(".x1.trans", "{{{0}}}", a),
                (2, false) => load!(".x2", "{{{0}, {1}}}", a, b),
                (2, true) => load!(".x2.trans", "{{{0}, {1}}}", a, b),
                (_, false) => load!(".x4", "{{{0}, {1}, {2}, {3}}}", a, b, c, d),
                (_, true) => load!(".x4.trans", "{{{0}, {1}, {2}, {3}}}", a, b, c, d),
            }
        }
        fragment
    }

    #[inline(always)]
    fn mma_m16n8_at<T: TensorCoreElement>(
        self,
        _: Site,
        a: Fragment<T, Times<U4, T::PerWord>>,
        b: Fragment<T, Times<U2, T::PerWord>>,
        sums: Fragment<T::Sum, U4>,
    ) -> Fragment<T::Sum, U4> {
        let (a, b, mut sums) = (a.recast::<u32, U4>(), b.recast::<u32, U2>(), sums.recast::<u32, U4>());
        let [s0, s1, s2, s3] = &mut *sums else { unreachable!() };
        macro_rules! mma {
            ($form:literal) => {
                warp_asm!(
                    concat!("mma.sync.aligned.m16n8", $form),
                    "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                    inout(reg32) *s0, inout(reg32) *s1, inout(reg32) *s2, inout(reg32) *s3,
                    in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
                    options(nomem, nostack),
                )
            };
        }
        // SAFETY: the launch vouches that the whole warp gets here.
        unsafe {
            match T::FORMAT {
                Format::F16 => mma!("k16.row.col.f32.f16.f16.f32"),
                Format::Bf16 => mma!("k16.row.col.f32.bf16.bf16.f32"),
                Format::I8 => mma!("k32.row.col.s32.s8.s8.s32"),
                Format::E4M3 => mma!("k32.row.col.f32.e4m3.e4m3.f32"),
                Format::E5M2 => mma!("k32.row.col.f32.e5m2.e5m2.f32"),
            }
        }
        sums.recast()
    }

    #[inline(always)]
    fn fma_pair<T: Float + TensorCoreElement>(
        self,
        a: Fragment<T, U2>,
        b: Fragment<T, U2>,
        c: Fragment<T, U2>,
    ) -> Fragment<T, U2> {
        let (a, b, c) = (a.recast::<u32, U1>()[0], b.recast::<u32, U1>()[0], c.recast::<u32, U1>()[0]);
        let result;
        macro_rules! fma {
            ($type:literal) => {
                asm!(
                    concat!("fma.rn.", $type, " {}, {}, {}, {};"),
                    out(reg32) result, in(reg32) a, in(reg32) b, in(reg32) c,
                    options(pure, nomem, nostack),
                )
            };
        }
        // SAFETY: it only computes on registers.
        unsafe { if matches!(T::FORMAT, Format::F16) { fma!("f16x2") } else { fma!("bf16x2") } }
        Fragment::<u32, U1>::from([result]).recast()
    }
}
