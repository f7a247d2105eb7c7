//! A program as a kernel: its threads, its shared memory and its entry points.

use core::marker::PhantomData;

use typenum::{B0, U0, U1, U2, U4, U8, U32, U128, U1024};

use super::GpuBlock;
use super::lines::scratch_bytes;
use super::spread::Plan;
use crate::backend::internal::Nowhere;
use crate::backend::{Hopper, Kernel, RunsOn};
use crate::block::parameter::{FirstSet, Parameters, Slot};
use crate::block::raw::Launched;
use crate::block::signature::{Body, ParametersOf, TileColumns, TileRows, grid_step, run_block};
use crate::rule::rule;
use crate::shape::{Bit, Extent, Greatest, Least, Natural, Over, Times};

/// One entry of a program's `gpu(..)` list.
///
/// # Safety
///
/// Only the macro implements it. Whatever `PTX` holds must come from `warploom-build`.
pub unsafe trait Configuration: 'static {
    /// The program, with this entry's sizes.
    type Body: Body;
    /// The warps in a block, or 0 if the library chooses.
    type Warps: Extent;
    /// The blocks that must fit on a multiprocessor, or 0 if ptxas chooses.
    const BLOCKS_PER_SM: u32;
    /// The entry point with scalar accesses, and the one with vectors.
    const SYMBOLS: [&'static str; 2];
    /// All the program's modules, or nothing if the crate has not built them.
    const PTX: &'static str;
    /// Whether it is a ready kernel, whose PTX is `warploom-cuda`'s instead.
    const IS_READY: bool;
}

/// A placeholder block that never runs. With it, the host can name a program's parameters.
pub type Unplaced = GpuBlock<Nowhere, OneThread>;

pub enum OneThread {}

impl Plan for OneThread {
    type RowThreads = U1;
    type ColumnThreads = U1;
    type Vector = U1;
    type HasMma = B0;
    const IS_ALIGNED: bool = false;
}

/// One of the two entry points of the configuration `C`.
///
/// With `Vectors`, the host has checked that the program's main tensors are aligned. Without, every access is of one
/// element, and neighbouring threads hold neighbouring columns. With `mma`, the main tensors are the operands.
pub struct GpuKernel<C, Vectors>(PhantomData<(C, Vectors)>);

type Number<N> = <N as Extent>::Number;
type Pick<Condition, A, B> = <Condition as Bit>::Pick<Number<A>, Number<B>>;
type Signature<C> = ParametersOf<<C as Configuration>::Body>;
type Rows<C> = TileRows<<C as Configuration>::Body>;
type Columns<C> = TileColumns<<C as Configuration>::Body>;
type HasMma<C> = <<Signature<C> as Parameters<Unplaced>>::Operands as Natural>::IsPositive;
type Widest<C> = FirstSet<<Signature<C> as Parameters<Unplaced>>::Vector, U4>;

/// Intermediate types in working out the grid of threads of a program with no `mma`. As aliases they would nest too
/// deep for cargo-semver-checks.
pub trait Steps {
    type Vector: Extent;
    /// How many accesses of the widest kind cover the tile.
    type Accesses: Extent;
    type Threads: Extent;
    type WantedAcross: Extent;
    type Across: Extent;
}

impl<C: Configuration, Vectors: Bit + 'static> Steps for GpuKernel<C, Vectors> {
    type Vector = Pick<Vectors, Widest<C>, U1>;
    type Accesses = Over<Times<Rows<C>, Columns<C>>, Widest<C>>;
    /// Four vectors for each thread keep enough loads under way, in blocks of four warps or more.
    type Threads = FirstSet<
        Number<Times<C::Warps, U32>>,
        Number<Least<Greatest<Over<Self::Accesses, U4>, Greatest<Least<Self::Accesses, U128>, U32>>, U1024>>,
    >;
    /// A program that owns whole rows is likely to reduce them, which is cheapest among few threads. Those threads
    /// still cover a cache line.
    type WantedAcross = Pick<
        <Signature<C> as Parameters<Unplaced>>::WholeRows,
        Greatest<Over<Self::Threads, Rows<C>>, Pick<Vectors, U8, U32>>,
        Self::Threads,
    >;
    type Across = Least<Self::WantedAcross, Greatest<Over<Columns<C>, Self::Vector>, U1>>;
}

impl<C: Configuration, Vectors: Bit + 'static> Plan for GpuKernel<C, Vectors> {
    type RowThreads =
        Pick<HasMma<C>, Greatest<Over<Rows<C>, U2>, U1>, Over<<Self as Steps>::Threads, <Self as Steps>::Across>>;
    type ColumnThreads = Pick<HasMma<C>, U4, <Self as Steps>::Across>;
    type Vector = Pick<HasMma<C>, U2, <Self as Steps>::Vector>;
    type HasMma = HasMma<C>;
    const IS_ALIGNED: bool = Vectors::BOOL;
}

impl<C: Configuration, Vectors: Bit + 'static> GpuKernel<C, Vectors> {
    /// Whether the program takes an `Operand`.
    pub const HAS_MMA: bool = <HasMma<C> as typenum::Bit>::BOOL;

    /// A hash of all that the host and the entry point must agree on.
    pub const FINGERPRINT: u64 = {
        let launch = [<Self as Kernel>::THREADS as usize, Self::SHARED_BYTES, Self::ALIGNED_TO];
        let sizes = [size_of::<<C::Body as Body>::Scalars>(), size_of::<<Self as Kernel>::Arguments>()];
        let mut hash = mixed(mixed(0, &launch), &sizes);
        let (mut version, mut tensors) = (env!("CARGO_PKG_VERSION").as_bytes(), <C::Body as Body>::TENSORS);
        while let [byte, rest @ ..] = version {
            (hash, version) = (mixed(hash, &[*byte as usize]), rest);
        }
        while let [tensor, rest @ ..] = tensors {
            (hash, tensors) = (mixed(hash, &tensor.role.numbers()), rest);
        }
        hash
    };

    /// The alignment, in elements, of the start and the end of each row of the main tensors, or 0 if none is assumed.
    pub(in crate::block) const ALIGNED_TO: usize =
        if Vectors::BOOL && !Self::HAS_MMA { <Self as Plan>::Vector::VALUE } else { 0 };

    /// Where the mbarriers start, where the stages do, and where they end.
    const SHARED_MEMORY: [usize; 3] = {
        let (mut stages, mut bytes, mut tensors) = (0, 0, <C::Body as Body>::TENSORS);
        while let [tensor, rest @ ..] = tensors {
            let [own_stages, own_bytes] = tensor.role.footprint();
            (stages, bytes, tensors) = (stages + own_stages, bytes + own_bytes, rest);
        }
        let scratch = scratch_bytes::<Self>();
        let start = (scratch + 2 * stages * size_of::<u64>()).next_multiple_of(if stages > 0 { 1024 } else { 1 });
        [scratch, start, start + bytes]
    };
}

/// FNV-1a, a word at a time.
const fn mixed(mut hash: u64, mut words: &[usize]) -> u64 {
    while let [word, rest @ ..] = words {
        (hash, words) = ((hash ^ *word as u64).wrapping_mul(0x0100_0000_01b3), rest);
    }
    hash
}

impl<C: Configuration, Vectors: Bit + 'static> Kernel for GpuKernel<C, Vectors> {
    const NAME: &'static str = <C::Body as Body>::NAME;
    const THREADS: u32 = {
        let (rows, columns, warps) = (Rows::<C>::VALUE, Columns::<C>::VALUE, C::Warps::VALUE);
        rule!(
            rows.is_power_of_two() && columns.is_power_of_two(),
            "on a GPU each extent of a program's tile is a power of two, but it is {} x {}",
            rows,
            columns,
        );
        rule!(
            warps == U0::VALUE || warps.is_power_of_two() && warps <= 32,
            "{} warps are not 1, 2, 4, 8, 16 or 32",
            warps
        );
        rule!(
            !Self::HAS_MMA || matches!(rows, 64 | 128 | 256),
            "with `mma`, a GPU's tile has 64, 128 or 256 rows, not {}",
            rows
        );
        rule!(!Self::HAS_MMA || warps == 0, "with `mma`, a warp takes 16 rows, so `warps` cannot be set to {}", warps);
        <Self as Plan>::THREADS
    };
    const SHARED_BYTES: usize = Self::SHARED_MEMORY[2];
    const BLOCKS_PER_SM: u32 = C::BLOCKS_PER_SM;
    const CLUSTER: u32 = 1;
    const TENSOR_MAPS: usize = if Vectors::BOOL { <Signature<C> as Parameters<Unplaced>>::Operands::VALUE } else { 0 };
    type Arguments = <C::Body as Body>::Arguments;
}

impl<B: Hopper, C: Configuration, Vectors: Bit + 'static> RunsOn<B> for GpuKernel<C, Vectors> {
    #[inline(always)]
    fn run(thread: B, arguments: Self::Arguments) {
        thread.sign::<Self>();
        let is_wide = const { grid_step::<C::Body>()[1] > 0 };
        if let Some(mut place) = arguments.grid().place(thread.block_index().x, Self::HAS_MMA, is_wide) {
            let ((tensors, scalars), [mbarriers, stages, _]) = (arguments.for_block(&mut place), Self::SHARED_MEMORY);
            let slot = Slot { aligned_to: Self::ALIGNED_TO, stages, mbarriers, ..Slot::first(place) };
            run_block::<C::Body, _>(
                GpuBlock::<B, Self>::new::<C::Body>(thread, place),
                tensors.as_ref(),
                scalars,
                slot,
            );
        }
    }
}

impl<C: Configuration, Vectors: Bit + 'static> crate::backend::Signed for GpuKernel<C, Vectors> {
    const FINGERPRINT: u64 = Self::FINGERPRINT;
    const HAS_MMA: bool = Self::HAS_MMA;
}

#[cfg(feature = "std")]
impl<C: Configuration, Vectors: Bit + 'static> crate::backend::Entry for GpuKernel<C, Vectors> {
    const SYMBOL: &'static str = C::SYMBOLS[Vectors::BOOL as usize];
    const EMBEDDED: Option<crate::backend::internal::Embedded> = if C::IS_READY {
        None
    } else {
        Some(crate::backend::internal::Embedded { program: Self::NAME, ptx: C::PTX, fingerprint: Self::FINGERPRINT })
    };
}
