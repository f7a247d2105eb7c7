//! Tiles in registers and shared memory, with MMAs, TMA and `cp.async` pipelines, and warp specialisation.
//!
//! This level is written on fragments and [iterators](crate::iterator), and gives access to them. A kernel here names
//! no lane, address, parity or byte count. [The manual](crate::manual::tiles) gives an overview.
//!
//! | to | use |
//! |---|---|
//! | hold a tile in registers, and compute on it | [`Tile`] |
//! | reduce or scan its rows or columns | [`Tile::rows`], [`Tile::columns`], which give a [`PerRow`] or a [`PerColumn`] |
//! | hold a tile in shared memory | [`SharedTile`], in a struct that derives [`SharedStorage`](trait@SharedStorage) |
//! | multiply on the tensor cores | [`mma`](fn@mma), [`Tile::mma`] |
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
/// Derives [`SharedStorage`](trait@SharedStorage), which lays out a struct's fields in shared memory.
///
/// Every field implements that trait, and the struct's first type parameter is its back end. The struct becomes `Copy`.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{Mbarrier, SharedStorage, SharedTile};
///
/// #[derive(SharedStorage)]
/// struct Memory<B: Hopper> {
///     ready: Mbarrier<B, U32>,
///     tile: SharedTile<B, f16, U16, U64>,
/// }
///
/// #[warploom::kernel(threads = 32, shared_bytes = Memory::<B>::BYTES)]
/// fn set_up<B: Hopper>(thread: B) {
///     let Memory { ready, tile } = Memory::new(thread);
/// #     let _ = (ready, tile);
/// }
///
/// // The mbarrier goes after the tile, so the tile needs no padding.
/// assert_eq!(SetUp::SHARED_BYTES, 16 * 64 * 2 + 8);
/// ```
pub use warploom_macros::SharedStorage;

/// What the derive's expansion uses. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use super::storage::{Footprint, Place};
}
