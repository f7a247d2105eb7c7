//! The attention kernel for Ampere and later. Four warps each take 16 queries, and copy one tile with `cp.async` while
//! they multiply by another.

use typenum::{U0, U1, U2, U8, U16, U64, U128};

use super::Half;
use super::softmax::OnlineSoftmax;
use super::work::Problem;
use crate::backend::{Ampere, Global, GlobalMut, Pointer};
use crate::iterator::{Aligned, PredicatedTileIterator, TileIterator};
use crate::kernel::matrices::Matrices;
use crate::layout::{Stripmined, TensorOpC, WARP_SIZE};
use crate::shape::{Extent, PitchLinearShape, Rows};
use crate::tensor::Tensor;
use crate::tile::{ByCpAsync, Ring, SharedStorage, SharedTile, Tile, mma};

/// The number of queries in a tile, and of keys.
pub const SIDE: i32 = 64;

/// The ring of two stages. The queries pass through it first, and then keys and values alternate.
type Stages<B, T, H> = Ring<SharedTile<B, T, U64, H>, U2, ByCpAsync>;
type Copies<H> = Stripmined<PitchLinearShape<H, U64>, U128, U8>;

/// Computes one tile of queries in each block. `H` is the head dimension.
#[warploom::kernel(threads = 128, shared_bytes = Stages::<B, T, H>::BYTES, blocks_per_sm = 2)]
pub fn ampere_attention<B: Ampere, T: Half, H: Extent>(
    thread: B,
    q: Matrices<Global<B, T>, H>,
    k: Matrices<Global<B, T>, H>,
    v: Matrices<Global<B, T>, H>,
    o: Matrices<GlobalMut<B, T>, H>,
    problem: Problem,
) {
    let (work, warp) = (problem.work(thread.block_index().x, SIDE), thread.thread_index() / WARP_SIZE);
    let [q, k, v] = [q.index::<U0>(work.head), k.index::<U0>(work.kv_head), v.index::<U0>(work.kv_head)];
    let (mut ring, first_query) = (Stages::<B, T, H>::new(thread), work.first_query + 16 * warp as i32);
    fill(&mut ring, q, work.first_query);
    fill(&mut ring, k, 0);
    let q = ring.wait().part::<U16, H>(warp, 0).load::<TensorOpC<U16, H>>();

    let mut softmax = OnlineSoftmax::<B, TensorOpC<U16, U64>, true>::new(thread, &problem, first_query);
    let mut output = Tile::<B, f32, TensorOpC<U16, H>>::zero(thread);
    for first_key in (0..work.key_tiles).map(|tile| tile * SIDE) {
        let keys = ring.wait();
        fill(&mut ring, v, first_key);
        let scores = mma(q, keys.transposed()).wait();
        let values = ring.wait();
        if first_key + SIDE < work.key_tiles * SIDE {
            fill(&mut ring, k, first_key + SIDE);
        }
        let weights = softmax.weigh(first_key, scores).cast::<T>();
        output = (output * softmax.decay).mma(weights, values).wait();
    }
    (output * softmax.finish()).cast::<T>().store_as::<Aligned, _, _>(o.index::<U0>(work.head), [first_query, 0]);
}

/// Starts copying the tile of `head` from `first_row` on.
#[inline(always)]
fn fill<B: Ampere, T: Half, H: Extent>(
    ring: &mut Stages<B, T, H>,
    head: Tensor<Global<B, T>, (i32, H), (i64, U1)>,
    first_row: i32,
) {
    let (view, origin) = (head.view(), [first_row, 0].into());
    let tiles = PredicatedTileIterator::<_, _, Copies<H>, Rows, Aligned>::new(
        view,
        view.pointer.thread().thread_index(),
        origin,
    );
    ring.acquire().copy_async(&tiles);
    ring.commit();
}
