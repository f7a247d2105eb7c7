//! A forward NHWC convolution in bf16 on Hopper, as an implicit GEMM: `Y[pixel, k] = Σ X[pixel + tap, c] W[k, tap, c]`.
//!
//! No im2col matrix is ever made. A tile's rows are 32 images at each of four output pixels, so for one tap of the
//! filter, each pixel's part of A is a matrix of images by channels. TMA walks those two axes of X, and gives zeros in
//! the padding. Stride, padding and dilation are then only layouts, from (pixel, tap) to a row and a column of X.

use warploom::backend::Hopper;
use warploom::half::bf16;
use warploom::layout::{TensorLayout, WarpgroupC};
use warploom::shape::Extent;
use warploom::tile::{ByTma, Ring, Roles, Schedule, SharedArray, SharedStorage, SharedTile, Tile, TmaInput, TmaOutput};
use warploom::typenum::{U0, U1, U2, U4, U6, U32, U64, U128};
use warploom::unroll;

/// The images and the output pixels in a tile.
const IMAGES: i32 = 32;
const PIXELS: i32 = 4;

/// The input channels in a stage.
const CHANNELS: i32 = 64;

/// A stride, a padding or a dilation, as `[along the height, along the width]`.
pub type Pair = [i32; 2];

/// X as (H, W, N, C), and Y as (P, Q, N, K).
type Input<B> = TmaInput<B, bf16, U32, U64, (i32, i32, i32, i32)>;
type Output<B, Width> = TmaOutput<B, bf16, U32, Width, (i32, i32, i32, i32)>;

/// W as (R, S, K, C).
type Filters<B, Width> = TmaInput<B, bf16, Width, U64, (i32, i32, i32, i32)>;

#[derive(SharedStorage)]
struct Stage<B: Hopper, Width: Extent> {
    patches: SharedTile<B, bf16, U128, U64>,
    filters: SharedTile<B, bf16, Width, U64>,
}

#[derive(SharedStorage)]
struct Memory<B: Hopper, Width: Extent> {
    ring: Ring<Stage<B, Width>, U6, ByTma<U2>>,
    results: SharedArray<SharedTile<B, bf16, U64, Width>, U2>,
}

/// One coordinate of X or Y, as a layout over output pixels, which count through columns, rows and groups of images.
type Coordinate = TensorLayout<((i32, i32, i32),)>;

/// A tile has `Width` output channels. The grid is any number of blocks.
#[warploom::kernel(threads = Roles::<U2>::THREADS, shared_bytes = Memory::<B, Width>::BYTES)]
pub fn convolve<B: Hopper, Width: Extent>(
    thread: B,
    x: Input<B>,
    w: Filters<B, Width>,
    y: Output<B, Width>,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
) {
    let Memory { mut ring, results } = Memory::<B, Width>::new(thread);
    let ((p, q, images, outputs), (r, s, _, inputs)) = (y.extents(), w.extents());
    let count = |extent: i32, tile: i32| ((extent - 1) / tile).max(0) + 1;
    let (groups, slabs, width) = (count(images, IMAGES), count(inputs, CHANNELS), Width::VALUE as i32);
    let tiles = || Schedule::in_bands(thread, 1, [count(q * p * groups, PIXELS), count(outputs, width)], 1);

    let coordinate = |[a, b, c]: [i32; 3]| Coordinate::new(((q, p, groups),), ((a.into(), b.into(), c.into()),));
    let input_row = coordinate([0, stride[0], 0]).starting_at((-padding[0]).into());
    let input_column = coordinate([stride[1], 0, 0]).starting_at((-padding[1]).into());
    let (output_row, output_column, image) = (coordinate([0, 1, 0]), coordinate([1, 0, 0]), coordinate([0, 0, IMAGES]));
    let at = |layout: Coordinate, pixel: i32| layout.offset([pixel]) as i32;
    // The offset from a patch's corner to a tap, along one axis.
    let tap =
        |taps: i32, dilation: i32, index| TensorLayout::new((taps,), (i64::from(dilation),)).offset([index]) as i32;

    Roles::<U2>::run(
        thread,
        move || {
            for [row, column] in tiles() {
                // Locating a pixel takes divisions, which in the loops below would starve the tensor cores.
                let mut corners = [[0; 3]; PIXELS as usize];
                unroll!(B, U4, |part| {
                    let pixel = PIXELS * row + part as i32;
                    corners[part] = [at(input_row, pixel), at(input_column, pixel), at(image, pixel)];
                });
                for i in 0..r {
                    for j in 0..s {
                        for c in (0..slabs).map(|slab| CHANNELS * slab) {
                            let (stage, tma) = ring.acquire();
                            tma.load(stage.filters, w, [i, j, width * column, c]);
                            unroll!(B, U4, |part| {
                                let [top, left, n] = corners[part];
                                let origin = [top + tap(r, dilation[0], i), left + tap(s, dilation[1], j), n, c];
                                tma.load(stage.patches.part::<U32, U64>(part as u32, 0), x, origin);
                            });
                        }
                    }
                }
            }
        },
        move |consumer| {
            for [row, column] in tiles() {
                let mut sums = Tile::<B, f32, WarpgroupC<Width>>::zero(thread).into_pending();
                for step in 0..(r * s * slabs).max(1) {
                    let stage = ring.wait();
                    sums.mma(stage.patches.part::<U64, U64>(consumer, 0), stage.filters.transposed());
                    sums.wait_for_operands::<U1>();
                    if step > 0 {
                        ring.release_relaxed();
                    }
                }
                let (sums, staging) = (sums.wait().cast::<bf16>(), results.get(consumer));
                ring.release_relaxed();
                sums.store_by_tma(staging, |tma| {
                    unroll!(B, U2, |part| {
                        let pixel = PIXELS * row + 2 * consumer as i32 + part as i32;
                        let origin =
                            [at(output_row, pixel), at(output_column, pixel), at(image, pixel), width * column];
                        tma.store(staging.part::<U32, Width>(part as u32, 0), y, origin);
                    });
                });
            }
            thread.wait_for_bulk_stores::<U0>();
        },
    );
}

warploom::instantiate!(convolve_64 = Convolve<U64>, convolve_128 = Convolve<U128>);
