//! Takes sums through shared memory to [the whole epilogue](crate::kernel::gemm::gpu::finish).
//!
//! On the way they are transposed back. If the cluster splits K, each block adds up some rows from all the slices, in
//! the order of the slices.

use num_traits::One;
use typenum::{U2, U4, U16, U32, U127, U128};

use super::cluster::{Piece, Seat};
use super::config::{Buffer, Config, PART};
use super::consumer::Consumer;
use super::factors::{Factors, Kind, Scalar, Stored, Sums};
use crate::backend::{Hopper, Pointer, Shared, Wire};
use crate::iterator::{RegularTileIterator, TileIterator, TileIteratorMut};
use crate::kernel::Epilogue;
use crate::kernel::gemm::gpu::finish::Vectors;
use crate::kernel::gemm::gpu::output::Output;
use crate::kernel::gemm::gpu::untyped::Destination;
use crate::kernel::late::Late;
use crate::layout::{Layout, WARP_SIZE, WarpgroupC};
use crate::shape::{Columns, Extent, MatrixCoord, Over, Plus, Times};
use crate::tensor::Fragment;
use crate::tile::SharedArray;
use crate::unroll;

/// A thread's sums in a *strip*, which is the rows that a warp takes at a time, two to an access.
type Strip<F, C> = Fragment<Scalar<F>, Times<U4, <C as Config>::Vectors>>;

pub struct StagedEpilogue<B: Hopper, C: Config> {
    pub buffers: SharedArray<Buffer<B>, C::Buffers>,
    /// Their phases end when every slice has filled its buffers, and when every slice has read these.
    pub mbarriers: [Shared<B, u64>; 2],
    pub phase: u32,
}

impl<B: Hopper, C: Config> StagedEpilogue<B, C> {
    #[inline(always)]
    pub fn store<F: Factors, E: Epilogue<Scalar<F>>>(
        &mut self,
        consumer: &Consumer<B, F, C>,
        (d, columns): (&Late<Destination<B, Stored<F>>>, i32),
        output: &Late<Output<B, F::Element, E>>,
        piece: Piece,
        sums: Sums<F, C>,
    ) {
        let (thread, slices, at_once) =
            (consumer.thread, consumer.cluster.pinned(consumer.thread).slices, 32 * C::Buffers::VALUE as u32);
        let strip = 2 * C::Vectors::VALUE as u32;
        // Else each strip would wait for memory in turn.
        unroll!(B, Over<Plus<C::Rows, U127>, U128>, |pass| {
            let within = MatrixCoord::new(128 * pass as i32 + consumer.index() as i32, consumer.part as i32 * PART);
            output.get().prefetch_c(d.get().matrices, piece.batch, piece.origin.mn() + within, piece.end);
        });
        for round in 0..piece.rows.div_ceil(at_once) {
            thread.keep_rolled();
            // Registers cannot be indexed.
            unroll!(B, Over<C::Rows, U32>, |index| {
                if (index / C::Buffers::VALUE) as u32 == round && 32 * (index as u32) < piece.rows {
                    stash(self.buffers.get((index % C::Buffers::VALUE) as u32), sums.part::<U16>(index).recast());
                }
            });
            self.meet(consumer, 0);
            let (rows, slice) = (at_once.min(piece.rows - round * at_once), consumer.seat().slice);
            // Without the shuffle, ptxas takes the whole role for divergent, and gives up its uniform registers.
            let mut row = strip * (thread.shuffle(consumer.index() / WARP_SIZE, 0) * slices + slice);
            while row < rows {
                let index = consumer.index();
                let within = MatrixCoord::new((index % WARP_SIZE / 16) as i32, (index % 16 * 4) as i32);
                let sums = self.add_up(consumer, row / 32, within + MatrixCoord::new((row % 32) as i32, 0));
                let corner = MatrixCoord::new((round * at_once + row) as i32, consumer.part as i32 * PART);
                let (first, limit) =
                    (piece.origin.mn() + corner + within, MatrixCoord::new(piece.end, columns.pinned(thread)));
                let mut output = output.get();
                if matches!(F::KIND, Kind::Fp8) {
                    // Its main loop has applied them.
                    (output.scale_a, output.scale_b) = (None, None);
                }
                let at = Vectors { batch: piece.batch, layer: piece.layer, first, step: 2, limit };
                output.store_vectors(d.get().matrices, at, sums);
                row += 4 * strip * slices;
            }
            self.meet(consumer, 1);
            self.phase ^= 1;
        }
    }

    /// A barrier for the warpgroups that have slices of this part.
    #[inline(always)]
    fn meet<F: Factors>(&self, consumer: &Consumer<B, F, C>, which: usize) {
        let (thread, cluster, slice) = (consumer.thread, consumer.cluster.pinned(consumer.thread), consumer.index());
        thread.warpgroup_barrier();
        if cluster.slices > 1 {
            if slice < cluster.slices {
                thread.arrive_for_shared(self.mbarriers[which], cluster.rank(Seat { slice, ..consumer.seat() }));
            }
            thread.wait_for_phase(self.mbarriers[which], self.phase);
        }
    }

    /// The thread's vectors of a strip, the first of which is at `first` in this buffer.
    #[inline(always)]
    fn add_up<F: Factors>(&self, consumer: &Consumer<B, F, C>, buffer: u32, first: MatrixCoord) -> Strip<F, C> {
        let (thread, cluster, view) =
            (consumer.thread, consumer.cluster.pinned(consumer.thread), self.buffers.get(buffer).get(0).view().0);
        let vector =
            |index: usize| view.pointer.offset(view.layout.offset(first + MatrixCoord::new(2 * index as i32, 0)));
        let mut sums = Fragment::zero();
        if cluster.slices == 1 {
            unroll!(B, C::Vectors, |index| sums.set_part::<U4>(index, vector(index).load::<U4>().recast()));
            return sums;
        }
        let seat = consumer.seat();
        // A load from another block is slow, so two slices' are in flight together.
        for pair in 0..cluster.slices.div_ceil(2) {
            thread.keep_rolled();
            let mut terms = [Fragment::zero(); 2];
            unroll!(B, U2, |term| if 2 * pair + (term as u32) < cluster.slices {
                let rank = cluster.rank(Seat { slice: 2 * pair + term as u32, ..seat });
                unroll!(B, C::Vectors, |index| terms[term]
                    .set_part::<U4>(index, thread.load_from_block(vector(index), rank).recast()));
            });
            unroll!(B, U2, |term| sums = thread.multiply_add(One::one(), terms[term], sums));
        }
        sums
    }
}

/// Stores a warpgroup's words for 32 rows of D.
#[inline(always)]
pub fn stash<B: Hopper>(buffer: Buffer<B>, words: Fragment<u32, U16>) {
    let (view, origin) = buffer.get(0).transposed().view();
    // `SharedTile::store` would work out the addresses that follow from the thread once, and keep them in registers.
    let index = view.pointer.thread().pin(view.pointer.thread().thread_index());
    RegularTileIterator::<_, _, WarpgroupC<U32>, Columns>::new(view, index, origin).store(words);
}
