//! Choosing an instruction set at run time.

use std::fmt;

use super::capability::Routine;
#[cfg(target_arch = "aarch64")]
use super::neon::Neon;
use super::portable::Portable;
use super::thread::{Block, SimdThread};
use super::vectors::Vectors;
#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512};
use crate::backend::kernel::RunsOn;
use crate::shape::Extent;

/// A CPU's SIMD instruction set, such as AVX2, AVX-512 or NEON.
///
/// Every kernel is compiled for each level that the target has, and a [`Cpu`](super::Cpu) picks one at run time.
///
/// ```
/// use warploom::backend::{Cpu, SimdLevel};
///
/// // The default is the fastest level, and every machine can fall back to the portable one.
/// assert_eq!(SimdLevel::available().next(), Some(Cpu::new().level()));
/// assert_eq!(Cpu::new().with_level(SimdLevel::Portable)?.level().to_string(), "portable");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Plain Rust, vectorised with whatever instructions the compiler's target guarantees.
    Portable,
    /// x86's AVX2, with FMA and F16C.
    Avx2,
    /// x86's AVX-512 F, VL, BW and DQ.
    Avx512,
    /// 64-bit Arm's NEON.
    Neon,
    /// AVX-512 with its dot products of `bf16`, which a GEMM then uses. They take subnormals for zeros, and flush their sums.
    #[doc(alias = "vdpbf16ps")]
    Avx512Bf16,
    /// AVX-512 with Intel's AMX, which a GEMM of `bf16` or `i8` then uses. It treats subnormals as `Avx512Bf16` does.
    ///
    /// It needs Linux, which is asked for the tile state the first time that the levels are listed, and may refuse.
    #[doc(alias = "tdpbf16ps", alias = "tdpbssd")]
    Amx,
}

impl SimdLevel {
    /// The levels that this CPU has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Instructions::with_levels().map(|(_, level)| level)
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Avx512Bf16 => "avx512bf16",
            Self::Amx => "amx",
        })
    }
}

macro_rules! levels {
    ($($level:ident),*) => {
        /// A level that this CPU is known to have.
        #[derive(Clone, Copy)]
        pub(super) enum Instructions {
            $($level($level)),*
        }

        impl Instructions {
            pub fn available() -> impl Iterator<Item = Self> {
                [$($level::detect().map(Self::$level)),*].into_iter().flatten()
            }

            pub fn level(self) -> SimdLevel {
                match self {
                    $(Self::$level(_) => SimdLevel::$level),*
                }
            }

            /// The size of a register, and how many there are.
            #[inline]
            pub fn registers(self) -> (usize, usize) {
                match self {
                    $(Self::$level(_) => {
                        (size_of::<<$level as Vectors>::Register>(), 8 * <$level as Vectors>::Octets::VALUE)
                    })*
                }
            }

            #[inline(always)]
            pub fn run(self, block: &Block, routine: impl AtEveryLevel) {
                match self {
                    $(Self::$level(vectors) => vectors.enable(
                        #[inline(always)]
                        || routine.run(SimdThread { vectors, block: *block }),
                    )),*
                }
            }
        }

        /// A routine that any CPU can run.
        pub trait AtEveryLevel: $(Routine<SimdThread<$level>> +)* {}

        impl<R: $(Routine<SimdThread<$level>> +)*> AtEveryLevel for R {}

        /// A kernel that needs only the base capability.
        pub trait RunsOnCpu: $(RunsOn<SimdThread<$level>> +)* {}

        impl<K: $(RunsOn<SimdThread<$level>> +)*> RunsOnCpu for K {}
    };
}

#[cfg(target_arch = "x86_64")]
levels!(Avx512, Avx2, Portable);
#[cfg(target_arch = "aarch64")]
levels!(Neon, Portable);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
levels!(Portable);

impl Instructions {
    /// Each level that this CPU has, fastest first, with the instructions that its routines are compiled for.
    #[inline]
    pub fn with_levels() -> impl Iterator<Item = (Self, SimdLevel)> {
        Self::available().flat_map(|instructions| {
            let (has_amx, has_bf16) = match instructions {
                #[cfg(target_arch = "x86_64")]
                Self::Avx512(_) if Avx512::has_dot2() => {
                    (super::amx::is_usable(), is_x86_feature_detected!("avx512bf16"))
                }
                _ => (false, false),
            };
            let levels = [
                has_amx.then_some(SimdLevel::Amx),
                has_bf16.then_some(SimdLevel::Avx512Bf16),
                Some(instructions.level()),
            ];
            levels.into_iter().flatten().map(move |level| (instructions, level))
        })
    }

    /// Whether this CPU has [`Vectors::dot_bytes`] at this level.
    pub fn has_dot_bytes(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => Avx512::has_dot2(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => is_x86_feature_detected!("avxvnni"),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => std::arch::is_aarch64_feature_detected!("dotprod"),
            Self::Portable(_) => false,
        }
    }

    /// Whether [`Vectors::dot2`] may be called.
    pub fn has_dot2(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => Avx512::has_dot2(),
            _ => true,
        }
    }
}

impl fmt::Debug for Instructions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.level().fmt(formatter)
    }
}
