//! Stores one tile's results while the tensor cores work on the next.

use typenum::{U0, U1, U2, U4, U16};

use crate::backend::{Batch, GlobalMut, Hopper, Pointer};
use crate::iterator::{BulkTileIterator, RegularTileIterator, TileIterator, TileIteratorMut};
use crate::kernel::GemmElement;
use crate::kernel::gemm::element::Parts;
use crate::kernel::gemm::gpu::batched::Batched;
use crate::kernel::gemm::gpu::output::destination;
use crate::kernel::gemm::gpu::staging::{Held, Patch, store_unaligned};
use crate::kernel::gemm::gpu::tensor_core::Line;
use crate::layout::ThreadMap;
use crate::shape::{Columns, Count, Extent, MatrixCoord};
use crate::tensor::Fragment;
use crate::tile::{SharedArray, TmaOutput};
use crate::unroll;

pub type MapOfD<B, T> = TmaOutput<B, T, U16, Line<T>, Batch>;

/// The elements that a lane has in a patch.
pub type PerPatch<T> = <Held<<T as GemmElement>::Destination> as ThreadMap>::Length;

/// The number of patches that fit in registers beside the next accumulator: a whole tile of 16-bit results, or half a
/// tile of 32-bit ones.
type Capacity = U4;

/// A warp's results that have yet to be stored.
pub struct DeferredEpilogue<B: Hopper, T: GemmElement> {
    d: Batched<GlobalMut<B, T::Destination>>,
    d_map: Option<MapOfD<B, T::Destination>>,
    staging: SharedArray<Patch<B, T::Destination>, U2>,
    /// A lane's part of each patch, packed into words, in the reverse of the order that they are stored in.
    patches: [Fragment<u32, U16>; Capacity::VALUE],
    waiting: u32,
    lane: u32,
    /// The batch index and the origin in D of the next patch.
    next: (u32, MatrixCoord),
}

impl<B: Hopper, T: GemmElement> DeferredEpilogue<B, T> {
    #[inline(always)]
    pub fn new(
        d: Batched<GlobalMut<B, T::Destination>>,
        d_map: Option<MapOfD<B, T::Destination>>,
        staging: SharedArray<Patch<B, T::Destination>, U2>,
        lane: u32,
    ) -> Self {
        let patches = [Fragment::zero(); Capacity::VALUE];
        Self { d, d_map, staging, patches, waiting: 0, lane, next: Default::default() }
    }

    /// Takes the results for an even number of patches, and at once stores any that do not fit. No patch may be
    /// waiting.
    #[inline(always)]
    pub fn take<N: Extent>(&mut self, batch: u32, origin: MatrixCoord, results: Fragment<T::Scalar, N>) {
        self.next = (batch, origin);
        let at_once = Parts::<N, PerPatch<T>>::COUNT.min(Capacity::VALUE);
        unroll!(B, Parts<N, PerPatch<T>>, |patch| {
            if patch > 0 && patch.is_multiple_of(at_once) {
                self.waiting = at_once as u32;
                self.store_all();
            }
            self.patches[at_once - 1 - patch % at_once] = T::narrow(self.thread(), results.part::<PerPatch<T>>(patch)).recast();
        });
        self.waiting = at_once as u32;
    }

    /// Stores the next patch, if there is one.
    #[inline(always)]
    pub fn store_one(&mut self) {
        if self.waiting == 0 {
            return;
        }
        let (thread, (batch, origin), patch) = (self.thread(), self.next, self.staging.get(self.waiting % 2));
        if self.d_map.is_some() {
            thread.wait_for_bulk_stores::<U1>();
            thread.warp_barrier();
        }
        // `SharedTile::store` would work out the addresses that follow from the lane once, and keep them in registers.
        let lane = thread.pin(self.lane);
        let held =
            RegularTileIterator::<_, _, Held<T::Destination>, Columns>::new(patch.view().0, lane, patch.view().1);
        // Registers cannot be indexed.
        unroll!(B, Capacity, |index| if self.waiting == index as u32 + 1 {
            held.store(self.patches[index].recast());
        });
        if let Some(d_map) = self.d_map {
            thread.fence_stores();
            thread.warp_barrier();
            if lane == 0 {
                BulkTileIterator::<_, Columns>::new(d_map, batch, origin).store(patch.view().0);
                thread.commit_bulk_stores();
            }
        } else {
            thread.warp_barrier();
            store_unaligned(patch, destination(self.d, batch), origin, lane);
        }
        self.waiting -= 1;
        self.next.1.column += Patch::<B, T::Destination>::EXTENT.column;
    }

    #[inline(always)]
    pub fn store_all(&mut self) {
        while self.waiting > 0 {
            self.store_one();
        }
        // This tells the compiler that the registers are free.
        self.patches = [Fragment::zero(); Capacity::VALUE];
    }

    /// Stores the rest, and waits until the block may end.
    #[inline(always)]
    pub fn finish(mut self) {
        self.store_all();
        self.thread().wait_for_bulk_stores::<U0>();
    }

    #[inline(always)]
    fn thread(&self) -> B {
        self.d.into_parts().0.thread()
    }
}
