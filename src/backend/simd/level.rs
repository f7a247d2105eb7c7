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
}

impl SimdLevel {
    /// The levels that this CPU has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Instructions::available().map(Instructions::level)
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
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
