//! Small kernels, each with one fault of a kind that GPU libraries have shipped. With the fault switched off, each is
//! its own correct twin.

pub mod addresses;
pub mod blocks;
pub mod copies;
pub mod mbarriers;
pub mod threads;
pub mod tma;

use warploom::backend::{Hopper, KernelArgument, Shared, TensorMap, TensorMapMut};
use warploom::half::f16;
use warploom::layout::{AsRowMajor, Swizzled128};
use warploom::prelude::*;
use warploom::shape::MatrixShape;
use warploom::typenum::U64;

pub type Staged = AsRowMajor<Swizzled128<f16>>;
pub type Panel = MatrixShape<U64, U64>;

/// The words in each buffer of a [`Case`].
pub const LENGTH: u32 = 256;

/// What every kernel of the catalogue takes.
#[derive(KernelArgument)]
pub struct Case<B: Hopper> {
    pub faulty: u32,
    pub input: Global<B, u32>,
    /// These two start as zeros.
    pub data: GlobalMut<B, u32>,
    pub flags: GlobalMut<B, u32>,
    /// Nothing has written it.
    pub fresh: GlobalMut<B, u32>,
    /// Each of these is four panels, one below another.
    pub from: TensorMap<B, f16, Staged, Panel>,
    pub to: TensorMapMut<B, f16, Staged, Panel>,
}

impl<B: Hopper> Case<B> {
    #[inline(always)]
    fn is_right(&self) -> bool {
        self.faulty == 0
    }

    #[inline(always)]
    fn pick<T>(&self, right: T, wrong: T) -> T {
        if self.is_right() { right } else { wrong }
    }

    /// The thread's index, and its block's.
    #[inline(always)]
    fn place(&self) -> (i64, i64) {
        let thread = self.data.thread();
        (thread.thread_index().into(), thread.block_index().x.into())
    }

    #[inline(always)]
    fn shared(&self, word: i64) -> Shared<B, u32> {
        self.data.thread().shared().offset(word)
    }

    /// Stores a result, so that ptxas keeps the accesses that lead to it.
    #[inline(always)]
    #[track_caller]
    fn keep(&self, index: i64, value: u32) {
        self.fresh.offset(index).write(value);
    }
}
