//! The attention kernel on `mma.sync` and `cp.async`: for all work on Ampere and later, and for decoding on Hopper.
//!
//! A tile's rows are the queries of all the heads that share a KV head, so they read its keys once. Each of four warps
//! takes 16 rows. If there are only 16, each takes a quarter of the keys instead. Several blocks may share the keys too.

mod loader;
mod partials;

use core::marker::PhantomData;

use loader::Loader;
use partials::Partials;
use typenum::{U1, U2, U4, U5, U8, U16, U64, U128, U256};

use super::scores::{ScoreMod, modify};
use super::softmax::OnlineSoftmax;
use super::work::Problem;
use super::{Half, Operands};
use crate::backend::{Ampere, Hopper};
use crate::iterator::{Aligned, PredicatedTileIterator, TileIterator};
use crate::kernel::cluster::{Cluster, Clustered, OneBlock};
use crate::layout::{Stripmined, TensorLayout, TensorOpC, WARP_SIZE};
use crate::shape::{Extent, Minus, Over, PitchLinearShape, Rows, Times};
use crate::tensor::Tensor;
use crate::tile::{ByCpAsync, Ring, SharedStorage, SharedTile, Tile};
use crate::unroll;

/// The keys in a tile.
pub const KEYS: u32 = 64;

/// Tiles of 16 rows, for heads of up to `H` elements.
pub struct Decoding<H>(PhantomData<H>);

/// Tiles of 64 rows, or of 32 for the largest heads.
pub struct Prompts<H>(PhantomData<H>);

pub trait Tiling: 'static {
    const NAME: &'static str;
    const BLOCKS_PER_SM: u32;
    /// The microseconds that a lone block takes for a tile of keys, on Hopper.
    const STEP: f32;
    type H: Extent;
    /// The warps down the rows. The others share the keys.
    type RowWarps: Extent;
    type Stages: Extent;
    const ROWS: u32 = 16 * Self::RowWarps::VALUE as u32;
}

macro_rules! tilings {
    ($($kind:ident<$h:ty> = $name:literal: $row_warps:ty, $stages:ty, $blocks:literal, $step:literal;)*) => {$(
        impl Tiling for $kind<$h> {
            const NAME: &'static str = $name;
            const BLOCKS_PER_SM: u32 = $blocks;
            const STEP: f32 = $step;
            type H = $h;
            type RowWarps = $row_warps;
            type Stages = $stages;
        }
    )*};
}

// Each fits the 99 KiB that a block can have on sm_86.
tilings! {
    Decoding<U64> = "decoding_64": U1, U8, 3, 0.42;
    Decoding<U128> = "decoding_128": U1, U5, 2, 0.63;
    Decoding<U256> = "decoding_256": U1, U2, 2, 1.42;
    Prompts<U64> = "prompts_64": U4, U4, 2, 0.85;
    Prompts<U128> = "prompts_128": U4, U2, 2, 1.37;
    Prompts<U256> = "prompts_256": U2, U2, 2, 1.38;
}

type TileRows<C> = Times<<C as Tiling>::RowWarps, U16>;
type WarpKeys<C> = Times<<C as Tiling>::RowWarps, U16>;
type KeyWarps<C> = Over<U4, <C as Tiling>::RowWarps>;

/// Keys and values alternate in the ring.
type Stages<B, T, C> = Ring<SharedTile<B, T, U64, <C as Tiling>::H>, <C as Tiling>::Stages, ByCpAsync>;

#[derive(SharedStorage)]
struct Memory<B: Ampere, T: Half, C: Tiling> {
    ring: Stages<B, T, C>,
    queries: SharedTile<B, T, TileRows<C>, C::H>,
}

/// The partial results take the place of the ring.
const fn shared_bytes<B: Ampere, T: Half, C: Tiling>() -> usize {
    let (memory, partials) = (Memory::<B, T, C>::BYTES, Partials::<B, C::H>::BYTES);
    if memory > partials { memory } else { partials }
}

/// A block takes each item.
#[warploom::kernel(threads = 128, shared_bytes = shared_bytes::<B, T, C>(), blocks_per_sm = C::BLOCKS_PER_SM)]
pub fn ampere_attention<B: Ampere, T: Half, C: Tiling, S: ScoreMod>(
    thread: B,
    problem: Problem,
    operands: Operands<B, T, S>,
) {
    attend::<B, T, C, S, OneBlock>(thread, &problem, &operands);
}

/// A cluster takes each item, and its blocks share out the keys.
#[warploom::kernel(
    threads = 128,
    shared_bytes = shared_bytes::<B, T, C>(),
    blocks_per_sm = C::BLOCKS_PER_SM,
    cluster_from_grid = true,
    starts_early = true,
)]
pub fn hopper_decoding<B: Hopper, T: Half, C: Tiling, S: ScoreMod>(
    thread: B,
    problem: Problem,
    operands: Operands<B, T, S>,
) {
    attend::<B, T, C, S, Clustered>(thread, &problem, &operands);
}

#[inline(always)]
fn attend<B: Ampere, T: Half, C: Tiling, S: ScoreMod, Blocks: Cluster<B>>(
    thread: B,
    problem: &Problem,
    operands: &Operands<B, T, S>,
) {
    // With no starts, lengths or pages to read, the block can find its work while the launch ahead ends.
    if operands.sequences.are_in_memory() {
        Blocks::wait_for_previous_launch(thread);
    }
    let work = problem.work(&operands.sequences, Blocks::item(thread), C::ROWS);
    if work.is_empty {
        return Blocks::wait_for_previous_launch(thread);
    }
    let (blocks, keys) = (Blocks::blocks(thread), problem.keys(&work, C::ROWS as i32));
    let keys = problem.share(keys, KEYS, work.part * blocks + Blocks::rank(thread));
    let (Memory { mut ring, queries }, warp) = (Memory::<B, T, C>::new(thread), thread.thread_index() / WARP_SIZE);
    let (row_warp, key_warp) = (warp % C::RowWarps::VALUE as u32, warp / C::RowWarps::VALUE as u32);

    let mut loader = Loader::new(thread, operands, &work, keys.clone());
    let ((_, of_head, of_token, _), span) = (operands.q.layout().strides(), work.sequence.queries);
    let rows = ((problem.items.packing.value() as i32, span.length), operands.q.extents().3);
    let rows = Tensor::new(
        operands.q.at([span.batch, work.first_head, span.first, 0]),
        TensorLayout::new(rows, ((of_head, of_token), U1::new())),
    );
    type Copies<C> = Stripmined<PitchLinearShape<<C as Tiling>::H, TileRows<C>>, U128, U8>;
    let origin = [work.first_row, 0].into();
    let tiles =
        PredicatedTileIterator::<_, _, Copies<C>, Rows, Aligned>::new(rows.view(), thread.thread_index(), origin);
    Blocks::wait_for_previous_launch(thread);
    queries.copy_async(&tiles);
    unroll!(B, Minus<C::Stages, U1>, |stage| loader.fill(&mut ring, stage));

    let mut stage = ring.wait();
    let in_shared = queries.part::<U16, C::H>(row_warp, 0);
    let in_registers = in_shared.load::<TensorOpC<U16, C::H>>();
    let mut softmax = OnlineSoftmax::<B, TensorOpC<U16, WarpKeys<C>>, true>::new(thread, problem.scale_log2);
    let mut output = Tile::<B, f32, TensorOpC<U16, C::H>>::zero(thread);
    let place = |row: i32| problem.place(&work, 16 * row_warp as i32 + row);
    let mut tile_start = keys.start;
    while tile_start < keys.end {
        loader.fill(&mut ring, C::Stages::VALUE - 1);
        let (k, first_key) =
            (stage.part::<WarpKeys<C>, C::H>(key_warp, 0).transposed(), tile_start + (C::ROWS * key_warp) as i32);
        let mut scores = Tile::<B, f32, TensorOpC<U16, WarpKeys<C>>>::zero(thread).into_pending();
        // Each line of the swizzle has the same addresses, which so take few registers.
        unroll!(B, Over<C::H, U64>, |line| {
            let k = k.part::<U64, WarpKeys<C>>(line as u32, 0);
            // The largest tiles leave no registers for the queries.
            if const { C::H::VALUE * C::RowWarps::VALUE <= 256 && C::H::VALUE <= 128 } {
                scores.mma(in_registers.part::<TensorOpC<U16, U64>>(0, line), k);
            } else {
                scores.mma(in_shared.part::<U16, U64>(0, line as u32), k);
            }
        });
        let v = ring.wait().part::<WarpKeys<C>, C::H>(key_warp, 0);
        loader.fill(&mut ring, C::Stages::VALUE);
        let scores = modify(thread, &operands.modifiers, scores.wait(), (&work, first_key), place);
        let weights = softmax.weigh(work.sight.mask::<B, _, true>(scores, first_key, |row| place(row)[1]));
        output = (output * softmax.decay).mma(weights.cast::<T>(), v).wait();
        (stage, tile_start) = (ring.wait(), tile_start + KEYS as i32);
    }
    ring.drain();

    let partials = Partials::<B, C::H>::new(thread);
    partials.store(thread, warp, output, softmax.max, softmax.sum());
    Blocks::barrier(thread);
    partials.merge::<T, C, Blocks>(thread, problem, &work, &operands.results.get());
    // No block may end while another reads its shared memory.
    if blocks > 1 {
        Blocks::barrier(thread);
    }
}
