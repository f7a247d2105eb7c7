//! Fused attention, forward.
//!
//! A block takes a tile of queries through the keys, one tile of keys at a time. The scores stay in registers: they
//! become softmax weights relative to the running maximum, are rounded, and are multiplied by the values. The kernels
//! [`hopper`], [`ampere`] and [`cpu`] share the lookup of [`sequences`], the division of [`work`], the changes to the
//! [`scores`] and the form of their [`results`].

mod ampere;
mod append;
#[cfg(feature = "std")]
mod batching;
#[cfg(feature = "std")]
mod call;
#[cfg(feature = "std")]
mod cpu;
mod fuse;
#[cfg(feature = "std")]
mod heads;
mod hopper;
#[cfg(feature = "std")]
mod job;
#[cfg(feature = "std")]
mod launch;
mod merge;
mod results;
mod retry;
mod scores;
mod sequences;
mod softmax;
mod work;

pub use ampere::{AmpereAttention, Decoding, HopperDecoding, Prompts};
pub use append::Append;
pub use fuse::FusedScores;
pub use hopper::{HopperAttention, Modified, Unmodified};
pub use merge::{EarlyMerge, Merge};
pub use scores::{ScoreMod, ScorePosition};
#[cfg(feature = "std")]
pub use {
    ampere::Tiling, append::call::AppendToCache, call::Attention, hopper::Config, job::Attend,
    merge::call::MergeAttention,
};

use typenum::U1;

use self::{results::Results, scores::Modifiers, sequences::Sequences};
use super::late::Late;
use crate::backend::{Backend, Global, KernelArgument, TensorCoreElement};
use crate::tensor::{Float, Tensor};

/// An element type of attention on a GPU: `f16` or `bf16`.
pub trait Half: Float + TensorCoreElement<Sum = f32> {}

impl<T: Float + TensorCoreElement<Sum = f32>> Half for T {}

/// The axes of Q, K, V and O: the sequence or the page, the head, the token, and the elements of a head.
pub type Axes = (i32, i32, i32, i32);

/// A tensor of those axes, as a kernel takes it.
pub type Heads<P> = Tensor<P, Axes, (i64, i64, i64, U1)>;

/// The keys that always lie in one page: the least size of a page.
const RUN: i32 = 16;

/// The tensors of a kernel that reads through pointers.
#[derive(KernelArgument)]
pub struct Operands<B: Backend, T: Float, S: ScoreMod> {
    q: Heads<Global<B, T>>,
    k: Heads<Global<B, T>>,
    v: Heads<Global<B, T>>,
    sequences: Sequences<B>,
    results: Late<Results<B, T>>,
    modifiers: Late<Option<Modifiers<B, T, S>>>,
}
