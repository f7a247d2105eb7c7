//! The CPU back end: a block is one thread with wide accesses, and its shared memory is a scratch buffer.

mod amx;
mod capability;
mod cpu;
mod helpers;
mod level;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod register;
mod scratch;
mod thread;
mod vectors;
mod worker;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use amx::{TILE, TileRegisters};
pub(crate) use capability::{Routine, Simd, lanewise, repeat};
pub(crate) use cpu::DotProduct;
pub use cpu::{Cpu, CpuError};
pub use level::SimdLevel;
pub(crate) use worker::Worker;
