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
//! | [`MmaTileIterator`] | a warp's operands and sums, for scalar multiply-adds, `dp4a` or tensor cores |
//! | [`MatrixLoadIterator`] | a warp's operands for Ampere's tensor cores, by `ldmatrix` |
//! | [`BulkTileIterator`] | whole tiles between global and shared memory, by Hopper's copy engine, often in a [`Pipeline`] |
//! | [`Transposing`] | transposing each 4 x 4 access of another iterator, in registers |
//! | [`Zip`] | two iterators as one |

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
