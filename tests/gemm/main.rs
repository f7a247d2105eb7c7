//! The ready GEMM kernels, on the CPU and in the simulator. `warploom-bench` runs the same cases on a card.

mod allocations;
mod arguments;
#[cfg(feature = "ndarray")]
mod array_views;
mod case;
mod cpu;
mod cpu_numbers;
mod epilogues;
mod gpu;
mod guarded;
mod int4;
mod layer;
mod layers;
mod plans;
mod prepacked;
mod split;
mod stamp;
mod strides;
mod suite;
mod vectors;
