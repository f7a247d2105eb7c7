//! The ready GEMM kernels, on the CPU and in the simulator. `warploom-bench` runs the same cases on a card.

mod arguments;
mod case;
mod cpu;
mod epilogues;
mod gpu;
mod guarded;
mod plans;
mod split;
mod stamp;
mod suite;
mod vectors;
