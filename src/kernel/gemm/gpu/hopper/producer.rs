//! The thread that keeps the ring full.

use typenum::U64;

use super::cluster::{Piece, Pieces, Seat, Workload};
use super::config::{Config, LayoutOfA, LayoutOfB, PART, Stage};
use super::factors::{Factors, Kind};
use crate::backend::{Hopper, Pointer, TensorMap};
use crate::iterator::{BulkTileIterator, Pipeline};
use crate::kernel::gemm::gpu::tensor_core::Line;
use crate::kernel::gemm::gpu::untyped::Mapped;
use crate::layout::Layout;
use crate::shape::{Columns, Extent, MatrixCoord, MatrixShape, Rows};
use crate::tensor::View;
use crate::tile::SharedArray;
use crate::unroll;

type BoxOfB<F> = MatrixShape<Line<<F as Factors>::B>, <F as Factors>::Lines>;
pub type MapOfA<B, F> = Mapped<B, <F as Factors>::A, LayoutOfA<F>, MatrixShape<U64, <F as Factors>::Depth>, 0>;
pub type MapOfB<B, F> = Mapped<B, <F as Factors>::B, LayoutOfB<F>, BoxOfB<F>, 1>;

#[inline(always)]
pub fn produce<B: Hopper, F: Factors, C: Config>(
    thread: B,
    (a, b): (&MapOfA<B, F>, &MapOfB<B, F>),
    workload: &Workload<B>,
    stages: SharedArray<Stage<B, F, C>, C::Stages>,
    mut ring: Pipeline<B, C::Stages>,
) {
    let (cluster, seat) = (workload.cluster, workload.cluster.seat(thread.block_index().x));
    let mut pieces = Pieces::new(thread);
    // The sizes of groups may come from the launch ahead.
    if workload.groups.is_some() {
        thread.wait_for_previous_launch();
    }
    let mut next = pieces.next::<B, F, C>(thread, workload, |size| size);
    if let Some(piece) = next {
        // B is usually weights, which no cache holds yet.
        for step in 0..piece.steps.min(C::Stages::VALUE as u32) {
            thread.keep_rolled();
            unroll!(B, C::Parts, |part| part_of_b::<B, F>(b, workload, piece, step, part).prefetch());
        }
    }
    thread.wait_for_previous_launch();
    // This follows the wait, so that the next launch can count on all that came before this one.
    thread.allow_next_launch();

    let beside =
        1u32.wrapping_shl(cluster.across).wrapping_sub(1).wrapping_shl(cluster.rank(Seat { column: 0, ..seat }));
    let below = (1 | 1u32.wrapping_shl(cluster.across)).wrapping_shl(cluster.rank(Seat { row: 0, ..seat }));
    let row_bytes = (F::Depth::VALUE * size_of::<F::A>()) as u32;
    while let Some(piece) = next {
        // TMA is slow to fill boxes with zeros, so it leaves out those that no `wgmma` reads. But blocks that multicast
        // must each send something, or one could release a stage twice before another had released it once.
        let read =
            if F::Left::STRIDED_FIRST && cluster.across == 1 { piece.rows.next_multiple_of(16) } else { cluster.rows };
        let rows = read.next_multiple_of(cluster.box_rows.max(1));
        let bytes = rows * row_bytes + C::Parts::VALUE as u32 * cluster.box_lines * 128;
        for step in 0..piece.steps {
            thread.keep_rolled();
            let (stage, mbarrier) = (stages.get(ring.stage()), ring.acquire(bytes));
            unroll!(B, C::Parts, |part| {
                let (tiles, to) =
                    (part_of_b::<B, F>(b, workload, piece, step, part), stage.b.get(part as u32).view().0);
                if cluster.down == 1 {
                    tiles.load(to, mbarrier);
                } else if seat.row == part as u32 {
                    tiles.broadcast(to, mbarrier, below as u16);
                }
            });
            let mut row = seat.column * cluster.box_rows;
            while row < rows {
                thread.keep_rolled();
                let origin = piece.origin.mk() + MatrixCoord::new(row as i32, step as i32 * F::Depth::VALUE as i32);
                let (tiles, whole) = (
                    BulkTileIterator::<_, Columns>::new(a.map, piece.batch.min(a.matrices - 1), origin),
                    stage.a.view().0,
                );
                let to = View { pointer: whole.pointer.offset((row * Line::<F::A>::VALUE as u32).into()), ..whole };
                if cluster.across == 1 {
                    tiles.load(to, mbarrier);
                } else {
                    tiles.broadcast(to, mbarrier, beside as u16);
                }
                row += cluster.across * cluster.box_rows;
            }
            ring.advance();
        }
        next = pieces.next::<B, F, C>(thread, workload, |size| size);
    }
    if cluster.sources() > 1 {
        ring.drain();
    }
}

#[inline(always)]
fn part_of_b<B: Hopper, F: Factors>(
    b: &MapOfB<B, F>,
    workload: &Workload<B>,
    piece: Piece,
    step: u32,
    part: usize,
) -> BulkTileIterator<TensorMap<B, F::B, LayoutOfB<F>, BoxOfB<F>>, Rows> {
    let origin = piece.origin.kn() + MatrixCoord::new(step as i32 * F::Depth::VALUE as i32, part as i32 * PART);
    if matches!(F::KIND, Kind::Int4) {
        // Each record is a matrix of its own.
        let [step, part] = [origin.row as u32 / F::Depth::VALUE as u32, origin.column as u32 / PART as u32];
        BulkTileIterator::new(b.map, part * workload.tiling.steps + step, MatrixCoord::default())
    } else {
        BulkTileIterator::new(b.map, piece.batch.min(b.matrices - 1), origin)
    }
}
