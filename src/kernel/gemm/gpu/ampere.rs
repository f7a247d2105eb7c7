//! The kernel `ampere`: f16, bf16 and i8 on `mma.sync`, fed by `cp.async` through a ring of stages.

use core::convert::identity;

use typenum::{U2, U3, U4, U8, U16, U32, U64, U128, U256};

use super::batched::{Batched, matrix};
use super::output::{Output, Tiles, allows_vectors, destination};
use super::schedule::Tiling;
use super::staging::{Held, Patch, store_unaligned};
use super::tensor_core::{Line, Order, TensorCoreGemm};
use super::untyped::Untyped;
use crate::backend::{Ampere, Global, GlobalMut};
use crate::iterator::{Aligned, Masked, PredicatedTileIterator, TileIterator};
use crate::kernel::Epilogue;
use crate::layout::{
    MatrixLayout, Stripmined, TensorOpA, TensorOpB, TensorOpC, TensorOpMultiplicand, ThreadMap, WARP_SIZE,
};
use crate::shape::{Columns, Extent, GemmCoord, Least, MatrixCoord, PitchLinearShape, Times};
use crate::tensor::{Element, View};
use crate::tile::{ByCpAsync, Ring, SharedArray, SharedStorage, SharedTile, Tile};
use crate::unroll;

/// The thread map of the accumulator that each of the eight warps has.
type Warp = TensorOpC<U64, U64>;

/// The depth of one MMA, which is 32 bytes. A stage is two MMAs deep, so that four stages fit in the 99 KiB of a
/// consumer card.
type Step<T> = Times<U2, <T as Element>::PerVector>;
type Depth<T> = Times<U2, Step<T>>;

pub const fn tile<T: Element>() -> GemmCoord {
    GemmCoord::new(128, 256, Depth::<T>::VALUE as i32)
}

type Contiguous<O, R, C> = <O as Order>::Contiguous<R, C>;
type Swizzle<T, Length> = TensorOpMultiplicand<T, Least<Length, Line<T>>>;
pub type Operand<B, T, R, C, O> = SharedTile<B, T, R, C, <O as MatrixLayout>::With<Swizzle<T, Contiguous<O, R, C>>>>;

/// How this many threads share a tile of `R` x `C`, in accesses of 16 bytes.
type Vectors<T, R, C, Threads> = Stripmined<PitchLinearShape<C, R>, Threads, <T as Element>::PerVector>;
pub type Copies<T, R, C, O, Threads = U256> = Vectors<T, Contiguous<O, C, R>, Contiguous<O, R, C>, Threads>;

#[derive(SharedStorage)]
struct Stage<B: Ampere, T: Element, Left: Order, Right: Order> {
    a: Operand<B, T, U128, Depth<T>, Left>,
    b: Operand<B, T, Depth<T>, U256, Right>,
}

type Stages<B, T, Left, Right> = Ring<Stage<B, T, Left, Right>, U4, ByCpAsync>;

/// Each block computes one tile of D. Every line of A and B must be aligned, and end in zeros up to a multiple of 16
/// bytes.
#[warploom::kernel(threads = 256, shared_bytes = Stages::<B, T, Left, Right>::BYTES)]
pub fn ampere_gemm<B: Ampere, T: TensorCoreGemm, Left: Order, Right: Order, E: Epilogue<T::Scalar>>(
    thread: B,
    a: Untyped<Global<B, T>>,
    b: Untyped<Global<B, T>>,
    d: Untyped<GlobalMut<B, T::Destination>>,
    tiling: Tiling,
    output: Output<B, T, E>,
) {
    let (Untyped(a), Untyped(b), Untyped(d)) = (a, b, d);
    let (work, index) = (tiling.work(thread.block_index().x, tile::<T>()), thread.thread_index());
    let (warp, mut ring) = (index / WARP_SIZE, Stages::<B, T, Left, Right>::new(thread));
    let (a, b) = (padded::<B, T, Left>(a, work.batch, work.limit.mk()), padded(b, work.batch, work.limit.kn()));
    let mut a =
        PredicatedTileIterator::<_, _, Copies<T, U128, Depth<T>, Left>, Columns, _>::new(a, index, work.origin.mk());
    let mut b = Tiles::<_, Right, Copies<T, Depth<T>, U256, Right>, Aligned>::new(b, index, work.origin.kn());
    let steps = a.tile_count();
    // Past the last tile, this writes zeros and reads nothing. Only as an argument is a closure sure to be inlined.
    let mut fill = identity(|ring: &mut Stages<B, T, Left, Right>| {
        let stage = ring.acquire();
        stage.a.copy_async(&a);
        stage.b.copy_async(&b);
        ring.commit();
        a.advance();
        b.advance();
    });
    let operands = identity(|stage: Stage<B, T, Left, Right>, step| {
        let a = stage.a.part::<U64, Step<T>>(warp % 2, step).load_matrices::<TensorOpA<U64, Step<T>>>();
        (a, stage.b.part::<Step<T>, U64>(step, warp / 2).load_matrices::<TensorOpB<Step<T>, U64>>())
    });

    unroll!(B, U3, |_stage| fill(&mut ring));
    let (mut stage, mut sums) = (ring.wait(), Tile::<B, T::Scalar, Warp>::zero(thread).into_pending());
    // While a warp multiplies one step's operands, the next step's are on their way from shared memory.
    let mut first = operands(stage, 0);
    for _ in 0..steps {
        let second = operands(stage, 1);
        fill(&mut ring);
        sums.mma(first.0, first.1);
        stage = ring.wait();
        first = operands(stage, 0);
        sums.mma(second.0, second.1);
    }

    let (place, mut sums) = (work.place(warp % 2, warp / 2, Warp::tile(), index), sums.wait().into_fragment());
    // Eight results of 32 bits already fill a sector, so they need no staging, and the stages could not hold them all.
    if output.partial.is_some() || size_of::<T::Destination>() == 4 {
        return output.store::<Warp, U16>(d, place, sums);
    }
    output.complete::<Warp, U16>(d, place, &mut sums);
    ring.drain();
    let patches = SharedArray::<SharedArray<Patch<B, T::Destination>, U4>, U8>::new(thread).get(warp);
    unroll!(B, U4, |patch| {
        let results = Tile::<B, _, Held<T::Destination>>::from_fragment(thread, T::narrow(thread, sums.part(patch)));
        patches.get(patch as u32).store(results);
    });
    thread.warp_barrier();
    type Lines<T> = Vectors<T, U16, Line<T>, U32>;
    for patch in 0..4 {
        let (d, origin) = (destination(d, place.batch), place.origin + MatrixCoord::new(16 * patch as i32, 0));
        if allows_vectors::<Lines<T::Destination>, _>(d) {
            patches.get(patch).load::<Lines<T::Destination>>().store_as::<Aligned, _, _>(d, origin);
        } else {
            store_unaligned(patches.get(patch), d, origin, place.lane);
        }
    }
}

/// An operand up to `limit`, with each line's length rounded up to a multiple of 16 bytes.
#[inline(always)]
pub fn padded<B: Ampere, T: Element, L: Order>(
    x: Batched<Global<B, T>>,
    batch: u32,
    limit: MatrixCoord,
) -> View<Global<B, T>, L> {
    let (mut extent, access) = (L::to_pitch_linear(limit), T::PerVector::VALUE as i32);
    extent.contiguous = (extent.contiguous + access - 1) & -access;
    View { extent: L::from_pitch_linear(extent), ..matrix(x, batch) }
}
