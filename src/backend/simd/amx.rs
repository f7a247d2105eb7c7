//! Intel's AMX: eight tile registers, each of 16 rows of 64 bytes, and a unit that multiplies them.

use super::capability::Simd;
use crate::backend::{GlobalMut, Pointer};
use crate::layout::{Layout, RowMajor};
use crate::tensor::{Element, View};

/// The rows of a tile, and the words of four bytes in each.
pub const TILE: i32 = 16;

/// Whether this CPU has AMX for bf16 and i8, and the process may use it.
#[cfg(target_arch = "x86_64")]
pub fn is_usable() -> bool {
    #[cfg(target_os = "linux")]
    {
        static IS_USABLE: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        *IS_USABLE.get_or_init(|| {
            // The bits of AMX-BF16, AMX-TILE and AMX-INT8. Any CPU with AVX-512 has this leaf.
            const NEEDED: u32 = 1 << 22 | 1 << 24 | 1 << 25;
            is_x86_feature_detected!("avx512bf16")
                && std::arch::x86_64::__cpuid_count(7, 0).edx & NEEDED == NEEDED
                && ask_for_tile_state()
        })
    }
    #[cfg(not(target_os = "linux"))]
    false
}

/// Linux saves the tiles only for a process that has asked. It refuses if a signal stack is too small to hold them.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn ask_for_tile_state() -> bool {
    const ARCH_PRCTL: i64 = 158;
    const ARCH_REQ_XCOMP_PERM: i64 = 0x1023;
    const XFEATURE_XTILEDATA: i64 = 18;
    let status: i64;
    // SAFETY: this request touches no memory of the process.
    unsafe {
        std::arch::asm!(
            "syscall",
            inlateout("rax") ARCH_PRCTL => status, in("rdi") ARCH_REQ_XCOMP_PERM, in("rsi") XFEATURE_XTILEDATA,
            lateout("rcx") _, lateout("r11") _, options(nostack),
        );
    }
    status == 0
}

/// One of AMX's instructions. The compiler never uses a tile register itself, and keeps these in their order.
macro_rules! tile_asm {
    ($($arguments:tt)*) => {{
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a `TileRegisters` proves that the tiles are configured, and its maker vouches for the memory.
        unsafe { std::arch::asm!($($arguments)*, options(nostack, preserves_flags)) };
        #[cfg(not(target_arch = "x86_64"))]
        unreachable!("only x86-64 has AMX");
    }};
}

/// This thread's tile registers, which are released when it is dropped.
pub struct TileRegisters(());

#[cfg_attr(
    not(target_arch = "x86_64"),
    expect(unused_variables, unreachable_code, reason = "there are no instructions")
)]
impl TileRegisters {
    /// # Safety
    ///
    /// The level `Amx` is available, and nothing else on this thread uses AMX while the result lives. Each view that it
    /// is given starts a whole tile of memory that the caller has borrowed.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        // The palette comes first. Each tile's bytes in a row start at byte 16, and its rows at byte 48.
        static CONFIGURATION: [u8; 64] = {
            let (mut bytes, mut tile) = ([0; 64], 0);
            while tile < 8 {
                (bytes[0], bytes[16 + 2 * tile], bytes[48 + tile]) = (1, 4 * TILE as u8, TILE as u8);
                tile += 1;
            }
            bytes
        };
        let configuration = CONFIGURATION.as_ptr();
        tile_asm!("ldtilecfg [{}]", in(reg) configuration);
        Self(())
    }

    #[inline(always)]
    pub fn zero<const N: u8>(&self) {
        tile_asm!("tilezero tmm{}", const N);
    }

    #[inline(always)]
    pub fn load<const N: u8>(&self, from: impl Rows) {
        let (start, stride) = from.in_bytes();
        tile_asm!("tileloadd tmm{}, [{} + {}]", const N, in(reg) start, in(reg) stride);
    }

    /// Loads a tile that should not displace others from the L1 cache.
    #[inline(always)]
    pub fn stream<const N: u8>(&self, from: impl Rows) {
        let (start, stride) = from.in_bytes();
        tile_asm!("tileloaddt1 tmm{}, [{} + {}]", const N, in(reg) start, in(reg) stride);
    }

    #[inline(always)]
    pub fn store<const N: u8>(&self, to: impl Rows) {
        let (start, stride) = to.in_bytes();
        tile_asm!("tilestored [{1} + {2}], tmm{0}", const N, in(reg) start, in(reg) stride);
    }

    /// Adds the product of the tiles `A` and `B` to `SUMS`. A word is four `i8` along K, or else two `bf16`.
    #[inline(always)]
    pub fn multiply<const SUMS: u8, const A: u8, const B: u8>(&self, of_bytes: bool) {
        if of_bytes {
            tile_asm!("tdpbssd tmm{}, tmm{}, tmm{}", const SUMS, const A, const B);
        } else {
            tile_asm!("tdpbf16ps tmm{}, tmm{}, tmm{}", const SUMS, const A, const B);
        }
    }
}

impl Drop for TileRegisters {
    #[inline(always)]
    fn drop(&mut self) {
        tile_asm!("tilerelease");
    }
}

/// Rows in memory.
pub trait Rows {
    /// The first row's address, and the distance between rows.
    fn in_bytes(self) -> (*mut u8, i64);
}

impl<B: Simd, T: Element> Rows for View<GlobalMut<B, T>, RowMajor> {
    #[inline(always)]
    fn in_bytes(self) -> (*mut u8, i64) {
        (B::host_pointer(self.pointer.address()), self.layout.stride() * size_of::<T>() as i64)
    }
}
