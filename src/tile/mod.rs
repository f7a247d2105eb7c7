//! Tiles that know their shape and their thread map, and the rings, roles and schedules around them.
//!
//! This level is written on fragments and [iterators](crate::iterator), and gives access to them. A kernel here names
//! no lane, address, parity or byte count.
//!
//! | to | use |
//! |---|---|
//! | hold a tile in registers, and compute on it | [`Tile`] |
//! | reduce or scan its rows or columns | [`Tile::rows`], [`Tile::columns`], which give a [`PerRow`] or a [`PerColumn`] |
//! | hold one in shared memory | [`SharedTile`], in a struct that derives [`SharedStorage`](trait@SharedStorage) |
//! | multiply | [`mma`](fn@mma), [`Tile::mma`] |
//! | pipeline loads, by TMA or `cp.async` | [`Ring`] |
//! | specialise warps, and keep blocks persistent | [`Roles`], [`Schedule`], [`Mbarrier`] |
//!
//! ```
//! use warploom::backend::{Backend, Global, GlobalMut, Simulator};
//! use warploom::layout::TensorOpC;
//! use warploom::tensor::Tensor;
//! use warploom::tile::Tile;
//! use warploom::typenum::{U16, U64};
//!
//! #[warploom::kernel(threads = 32)]
//! fn softmax<B: Backend>(_thread: B, x: Tensor<Global<B, f32>, (i32, U64)>, y: Tensor<GlobalMut<B, f32>, (i32, U64)>) {
//!     let x = Tile::<B, f32, TensorOpC<U16, U64>>::load(x, [0, 0]);
//!     let powers = (x - x.rows().max()).exp();
//!     (powers / powers.rows().sum()).store(y, [0, 0]);
//! }
//!
//! let (x, mut y) = ([7.0; 3 * 64], [0.0; 3 * 64]);
//! let (from, to) = (Tensor::row_major(&x[..], (3, 64)), Tensor::row_major(&mut y[..], (3, 64)));
//! assert!(Softmax::simulate(&Simulator::new(), 1, from, to).is_clean());
//! assert_eq!(y, [1.0 / 64.0; 3 * 64]);
//! ```

mod convert;
mod elementwise;
mod global;
mod lines;
mod mbarrier;
mod mma;
mod register;
mod ring;
mod roles;
mod schedule;
mod shared;
mod storage;
mod tma;
mod vector;

pub use elementwise::Broadcast;
pub use lines::{Lines, Scratch};
pub use mbarrier::Mbarrier;
pub use mma::{Mma, Pending, mma};
pub use register::Tile;
pub use ring::{ByCpAsync, ByTma, Ring};
pub use roles::Roles;
pub use schedule::Schedule;
pub use shared::SharedTile;
pub use storage::{SharedArray, SharedStorage};
pub use tma::{TmaInput, TmaLoads, TmaOutput, TmaStores};
pub use vector::{PerColumn, PerLine, PerRow};
/// Lays a struct out in shared memory. See [`SharedStorage`](trait@SharedStorage).
pub use warploom_macros::SharedStorage;

/// What the derive's expansion uses. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use super::storage::{Footprint, Place};
}
