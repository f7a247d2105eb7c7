//! What the benchmarks and the tests on a card share.

pub mod arguments;
pub mod ordering;
pub mod patterns;
pub mod peer;
pub mod plot;
pub mod primitives;
pub mod product;
pub mod race;
pub mod swizzles;
