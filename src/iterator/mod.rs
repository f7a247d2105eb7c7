//! Tile iterators: each thread's way through the tiles of a view, one fragment at a time.
//!
//! An iterator joins a [`View`](crate::tensor::View), a [`ThreadMap`](crate::layout::ThreadMap) and an axis to step
//! along. Whatever its type, element `e` of thread `t`'s fragment is the one at
//!
//! ```text
//! layout(tile_origin + map.initial_offset(t) + map.element_offset(e))
//! ```
//!
//! | iterator | for |
//! |---|---|
//! | [`PredicatedTileIterator`] | global memory, where tiles may cross the edge of the view |
//! | [`RegularTileIterator`] | shared memory, and any memory whose tiles are all whole |
//! | [`MmaTileIterator`] | a warp's MMA operands and accumulator, for scalar multiply-adds, `dp4a` or tensor cores |
//! | [`MatrixLoadIterator`] | a warp's operands for Ampere's tensor cores, by `ldmatrix` |
//! | [`BulkTileIterator`] | whole tiles between global and shared memory, by TMA, often in a [`Pipeline`] |
//! | [`Transposing`] | transposing each 4 x 4 access of another iterator, in registers |
//! | [`Zip`] | two iterators as one |
//!
//! An iterator's *position* starts at 0, and each step raises it by 1. Each iterator's page says which tile a position
//! visits. There, `step` is the tile's extent along the iterator's axis, and 0 along the other. The manual
//! [compares the iterators with CUTLASS's](crate::manual::iterators).

mod bulk;
mod copy;
mod cursor;
mod matrix_load;
mod pipeline;
mod policy;
mod predicated;
mod predicates;
mod regular;
mod traits;
mod transposing;
mod warp;
mod zip;

pub use bulk::BulkTileIterator;
pub use matrix_load::MatrixLoadIterator;
pub use pipeline::Pipeline;
pub use policy::{Aligned, Alignment, AnyAlignment, InOrder, ResidueFirst, TileOrder};
pub use predicated::{PredicatedTileIterator, Vector};
pub use predicates::Predicates;
pub use regular::RegularTileIterator;
pub use traits::{Masked, TileIterator, TileIteratorMut};
pub use transposing::Transposing;
pub use warp::MmaTileIterator;
pub use zip::Zip;
