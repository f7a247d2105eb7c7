//! The thread that keeps the ring full.

use typenum::U64;

use super::cluster::{Piece, Pieces, Seat, Workload};
use super::config::{Config, LayoutOfA, LayoutOfB, PART, Stage};
use super::factors::{Factors, Kind};
use crate::backend::{Hopper, Pointer, TensorMap, Wire};
use crate::iterator::{BulkTileIterator, Pipeline};
use crate::kernel::gemm::gpu::tensor_core::Line;
use crate::kernel::gemm::gpu::untyped::Mapped;
use crate::layout::Layout;
use crate::shape::{Columns, Extent, MatrixCoord, MatrixShape, Rows};
use crate::tensor::View;
use crate::tile::SharedArray;
use crate::unroll;

type BoxOfA<F> = MatrixShape<U64, <F as Factors>::Depth>;
type BoxOfB<F> = MatrixShape<Line<<F as Factors>::B>, <F as Factors>::Lines>;
pub type MapOfA<B, F> = Mapped<B, <F as Factors>::A, LayoutOfA<F>, BoxOfA<F>, 0>;
pub type MapOfB<B, F> = Mapped<B, <F as Factors>::B, LayoutOfB<F>, BoxOfB<F>, 1>;
type TilesOfA<B, F> = BulkTileIterator<TensorMap<B, <F as Factors>::A, LayoutOfA<F>, BoxOfA<F>>, Columns>;
type TilesOfB<B, F> = BulkTileIterator<TensorMap<B, <F as Factors>::B, LayoutOfB<F>, BoxOfB<F>>, Rows>;

pub struct Producer<'a, B: Hopper, F: Factors, C: Config> {
    pub thread: B,
    pub a: &'a MapOfA<B, F>,
    pub b: &'a MapOfB<B, F>,
    pub workload: &'a Workload<'a, B>,
    pub stages: SharedArray<Stage<B, F, C>, C::Stages>,
    pub ring: Pipeline<B, C::Stages>,
}

impl<B: Hopper, F: Factors, C: Config> Producer<'_, B, F, C> {
    #[inline(always)]
    pub fn run(mut self) {
        let (thread, cluster, mut pieces) = (self.thread, self.workload.cluster, Pieces::new(self.thread));
        // The sizes of groups may come from the launch ahead.
        if self.workload.groups.get().is_some() {
            thread.wait_for_previous_launch();
        }
        let mut is_first = true;
        while let Some(piece) = pieces.next::<B, F, C>(thread, self.workload, |size| size) {
            if is_first {
                self.prefetch(piece);
                thread.wait_for_previous_launch();
                // This follows the wait, so that the next launch can count on all that came before this one.
                thread.allow_next_launch();
                is_first = false;
            }
            // A lone thread is slow to branch, so the common clusters have loops of their own.
            let has_one_box = F::Left::STRIDED_FIRST && cluster.box_rows * cluster.across == cluster.rows;
            let (is_across, is_down) = (F::MULTICASTS && cluster.across > 1, Self::GOES_DOWN && cluster.down > 1);
            match (has_one_box, is_across, is_down) {
                (true, false, false) => self.load(piece, true, false, false),
                (true, true, false) => self.load(piece, true, true, false),
                (true, false, true) => self.load(piece, true, false, true),
                _ => self.load(piece, false, is_across, is_down),
            }
        }
        if cluster.sources() > 1 {
            self.ring.drain();
        }
    }

    const GOES_DOWN: bool = F::MULTICASTS && C::Parts::VALUE > 1;

    /// Brings the first steps into the L2 cache, while the launch ahead ends. Tiles that share an operand take turns.
    #[inline(always)]
    fn prefetch(&self, piece: Piece) {
        let (cluster, columns) = (self.workload.cluster, C::Parts::VALUE as u32 * PART as u32);
        let (end, [of_b, of_a]) = (piece.steps.min(cluster.lead as u32), cluster.sharers);
        let (row, column) = (piece.origin.m as u32 / cluster.rows.max(1), piece.origin.n as u32 / columns);
        let (mut for_b, mut for_a) = (row % of_b.max(1), column % of_a.max(1));
        // Memory answers in turn, so the steps are asked for in theirs.
        while for_a.min(for_b) < end {
            self.thread.keep_rolled();
            if for_b < for_a {
                unroll!(B, C::Parts, |part| self.part_of_b(piece, for_b, part).prefetch());
                for_b += of_b;
            } else {
                let mut row = 0;
                while row < piece.rows {
                    self.thread.keep_rolled();
                    self.box_of_a(piece, for_a, row).prefetch();
                    row += cluster.box_rows;
                }
                for_a += of_a;
            }
        }
    }

    #[inline(always)]
    fn load(&mut self, piece: Piece, has_one_box: bool, is_across: bool, is_down: bool) {
        let (thread, cluster) = (self.thread, self.workload.cluster.pinned(self.thread));
        let seat = cluster.seat(thread.block_index().x);
        // TMA is slow to fill boxes with zeros, so it leaves out those that no `wgmma` reads. But blocks that multicast
        // must each send something, or one could release a stage twice before another had released it once.
        let is_cut = F::Left::STRIDED_FIRST && !has_one_box && !is_across && cluster.box_rows < cluster.rows;
        let rows = if is_cut { (piece.rows + cluster.box_rows - 1) & !(cluster.box_rows - 1) } else { cluster.rows };
        let bytes =
            rows * (F::Depth::VALUE * size_of::<F::A>()) as u32 + C::Parts::VALUE as u32 * cluster.box_lines * 128;
        let below = (1 | 1u32.wrapping_shl(cluster.across)).wrapping_shl(cluster.rank(Seat { row: 0, ..seat }));
        let beside = (1u32.wrapping_shl(cluster.across) - 1).wrapping_shl(cluster.rank(Seat { column: 0, ..seat }));
        for step in 0..piece.steps {
            thread.keep_rolled();
            let (stage, mbarrier) = (self.stages.get(self.ring.stage()), self.ring.acquire_relaxed(bytes));
            if matches!(F::KIND, Kind::Int4) {
                // The consumers' own loads have read this stage.
                thread.fence_stores();
            }
            unroll!(B, C::Parts, |part| {
                let (tiles, to) = (self.part_of_b(piece, step, part), stage.b.get(part as u32).view().0);
                if !is_down {
                    tiles.load(to, mbarrier);
                } else if seat.row == part as u32 % 2 {
                    tiles.broadcast(to, mbarrier, below as u16);
                }
            });
            let (whole, mut row) = (stage.a.view().0, if is_across { seat.column * cluster.box_rows } else { 0 });
            loop {
                let to = View { pointer: whole.pointer.offset((row * Line::<F::A>::VALUE as u32).into()), ..whole };
                if is_across {
                    self.box_of_a(piece, step, row).broadcast(to, mbarrier, beside as u16);
                } else {
                    self.box_of_a(piece, step, row).load(to, mbarrier);
                }
                row += cluster.across * cluster.box_rows;
                if has_one_box || row >= rows {
                    break;
                }
            }
            self.ring.advance();
        }
    }

    #[inline(always)]
    fn box_of_a(&self, piece: Piece, step: u32, row: u32) -> TilesOfA<B, F> {
        let origin = piece.origin.mk() + MatrixCoord::new(row as i32, step as i32 * F::Depth::VALUE as i32);
        BulkTileIterator::new(self.a.map, piece.batch.min(self.a.matrices - 1), origin)
    }

    #[inline(always)]
    fn part_of_b(&self, piece: Piece, step: u32, part: usize) -> TilesOfB<B, F> {
        let origin = piece.origin.kn() + MatrixCoord::new(step as i32 * F::Depth::VALUE as i32, part as i32 * PART);
        if matches!(F::KIND, Kind::Int4) {
            // Each record is a matrix of its own.
            let [step, part] = [origin.row as u32 / F::Depth::VALUE as u32, origin.column as u32 / PART as u32];
            BulkTileIterator::new(self.b.map, part * self.workload.tiling.steps + step, MatrixCoord::default())
        } else {
            BulkTileIterator::new(self.b.map, piece.batch.min(self.b.matrices - 1), origin)
        }
    }
}
