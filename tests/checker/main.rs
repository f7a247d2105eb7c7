//! The simulator: what it must report, what it must not, and what it counts.

mod blocks;
mod bounds;
mod catalogue;
mod copies;
mod debugging;
mod faults;
mod hangs;
mod hopper;
mod instructions;
mod launches;
mod mistakes;
mod mutations;
mod ordering;
mod printing;
mod profile;
mod races;
mod random_programs;
mod support;

// The kernels that hold a card against the simulator.
#[path = "../../crates/warploom-bench/src/patterns.rs"]
mod patterns;
#[path = "../../crates/warploom-bench/src/primitives.rs"]
mod primitives;
#[path = "../../crates/warploom-bench/src/swizzles.rs"]
mod swizzles;
