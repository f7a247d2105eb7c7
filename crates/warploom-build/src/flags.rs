//! What rustc is told, and why.

use crate::architecture::Architecture;

pub const TARGET: &str = "nvptx64-nvidia-cuda";

/// rustc's jump threading copies a barrier into both arms of a branch, and the warp then hangs.
const NO_JUMP_THREADING: &str = "-Zmir-enable-passes=-JumpThreading";

/// LLVM copies a call that it has yet to inline in the same way, unless told that any function may hold a barrier.
/// From 1.96 on, rustc tells it so.
pub const CONVERGENT_CALLS: &str = "-Cllvm-args=-force-attribute=convergent";

/// The flags for every crate, `core` too. A change here builds them all again.
pub fn for_all_crates(architecture: &Architecture) -> [String; 4] {
    let [cpu, cfg] = [format!("-Ctarget-cpu={architecture}"), format!("--cfg=warploom_{architecture}")];
    [cpu, cfg, "-Ctarget-feature=+ptx87".into(), NO_JUMP_THREADING.into()]
}

/// The flags for the shim crate, in which generic kernels are instantiated and everything is optimised as one.
pub const FOR_KERNELS: [&str; 6] = [
    CONVERGENT_CALLS,
    // A call would put the caller's fragments in local memory.
    "-Cllvm-args=-inline-threshold=1000000",
    "-Cllvm-args=-inline-cold-callsite-threshold=1000000",
    // Left alone, strength reduction trades an iterator's one pointer for one for each access, and advances them all.
    "-Cllvm-args=-lsr-insns-cost=true",
    "-Cllvm-args=-lsr-drop-solution=true",
    // ptxas unrolls loops of run-time length itself, and knows what registers that takes.
    "-Cllvm-args=-unroll-runtime=false",
];
