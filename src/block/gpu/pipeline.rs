//! An operand's tiles on their way through shared memory.
//!
//! Every thread keeps the same counts, since all take the same path. So no thread waits for a load that is never
//! started, or for a stage that is never freed.

use core::marker::PhantomData;

use typenum::{U0, U2, U128};

use super::spread::Plan;
use crate::backend::{Address, Hopper, Pointer, Shared, Site, TensorMap};
use crate::block::grid::BATCH_AXES;
use crate::block::handle::{Call, Stream};
use crate::block::matrix::{GlobalMatrix, moved};
use crate::block::parameter::Slot;
use crate::block::raw::RawTensor;
use crate::layout::{AsRowMajor, Layout, Swizzled128};
use crate::rule::rule;
use crate::shape::{Extent, Greatest, MatrixCoord, MatrixShape, Over, Times};
use crate::tensor::Float;
use crate::tile::internal::Place;
use crate::tile::{ByCpAsync, ByTma, Ring, SharedStorage, SharedTile};

/// The width of the swizzle, and so of what TMA moves at once.
#[cfg(feature = "std")]
pub const PANEL_BYTES: usize = 128;

/// The greatest extent of a tensor map. A coordinate past it can be clamped to it, and so never overflows.
pub const MAP_LIMIT: i32 = 1 << 30;

/// The rows of TMA's box, for an operand of `rows`. TMA is slow to fill rows outside the tensor with zeros, so stage
/// rows that no tile uses are zeroed once instead.
#[inline(always)]
pub fn box_rows(rows: i32, tile_rows: usize) -> u32 {
    rows.cast_unsigned().min(tile_rows as u32)
}

type Warpgroups<P> = Over<Times<<P as Plan>::RowThreads, <P as Plan>::ColumnThreads>, U128>;
type TmaRing<S, Stages, P> = Ring<S, Stages, ByTma<Warpgroups<P>>>;
type Map<B, T, R, C> = TensorMap<B, T, AsRowMajor<Swizzled128<T>>, MatrixShape<R, C>, (i32, i32, i32, i32, i32)>;

pub struct Pipeline<B: Hopper, P: Plan, T: Float, R: Extent, C: Extent, Stages: Extent> {
    thread: B,
    warp: u32,
    matrix: GlobalMatrix<T>,
    place: Place<B>,
    by_tma: TmaRing<SharedTile<B, T, R, C>, Stages, P>,
    by_cp_async: Ring<SharedTile<B, T, R, C>, Greatest<Stages, U2>, ByCpAsync>,
    map: u64,
    batch: [i32; 3],
    /// Whether this walk's loads run ahead, which needs aligned tiles. If not, the threads copy each tile in turn.
    is_pipelined: bool,
    /// Whether the rows of its stages that TMA does not move are zeros.
    is_zeroed: bool,
    /// The next tile to load, and the step to the tile after it.
    origin: [i32; 2],
    step: [i32; 2],
    /// The walk's tiles that have yet to be loaded, and those that have yet to be taken.
    unloaded: u32,
    untaken: u32,
    /// Whether the program still holds the last tile that it took.
    is_held: bool,
    plan: PhantomData<P>,
}

impl<B: Hopper, P: Plan, T: Float, R: Extent, C: Extent, Stages: Extent> Pipeline<B, P, T, R, C, Stages> {
    #[inline(always)]
    pub(super) fn new(thread: B, warp: u32, tensor: &RawTensor, slot: Slot) -> Self {
        const {
            rule!(
                C::VALUE.is_multiple_of(64) && R::VALUE.is_multiple_of(16) && R::VALUE <= 256,
                "on a GPU an operand's tile has 16 to 256 rows in steps of 16, and a multiple of 64 columns, \
                 but it is {} x {}",
                R::VALUE,
                C::VALUE,
            )
        }
        let place = Place::of(thread, slot.stages, slot.mbarriers);
        let batch = |axis: usize| if tensor.batch_strides()[axis] == 0 { 0 } else { slot.place.batch_coordinate[axis] };
        let pipeline = Self {
            thread,
            warp,
            matrix: tensor.matrix(),
            place,
            by_tma: Ring::at(place),
            by_cp_async: Ring::at(place),
            map: slot.operands.into(),
            batch: [batch(BATCH_AXES - 3), batch(BATCH_AXES - 2), batch(BATCH_AXES - 1)],
            is_pipelined: P::IS_ALIGNED,
            is_zeroed: false,
            origin: [0; 2],
            step: [0; 2],
            unloaded: 0,
            untaken: 0,
            is_held: false,
            plan: PhantomData,
        };
        if P::IS_ALIGNED && pipeline.has_tma() && thread.thread_index() == 0 {
            thread.prefetch_map(pipeline.map);
            pipeline.by_tma.init();
        }
        pipeline
    }

    #[inline(always)]
    fn has_tma(&self) -> bool {
        self.thread.is_hopper()
    }

    #[inline(always)]
    fn box_rows(&self) -> u32 {
        box_rows(self.matrix.extents[0], R::VALUE)
    }

    /// Fills every stage with zeros. No load may be in flight.
    #[inline(always)]
    fn zero_stages(&self, site: Site) {
        let (first, mut offset) =
            (SharedTile::<B, T, R, C>::at(self.place).view().0.pointer.cast::<u8>(), 16 * self.thread.thread_index());
        while offset < (Stages::VALUE * R::VALUE * C::VALUE * size_of::<T>()) as u32 {
            self.thread.keep_rolled();
            first.offset(offset.into()).address().store(site, &[0_u32; 4]);
            offset += 16 * P::THREADS;
        }
        self.publish(site);
    }

    /// The origin of the next tile to load, which is then counted as loaded.
    #[inline(always)]
    fn advance(&mut self) -> [i32; 2] {
        let origin = self.origin;
        (self.origin, self.unloaded) = (moved(origin, self.step), self.unloaded - 1);
        origin
    }

    /// Loads the next tile if `is_due`. A stage must then be free, or be about to be.
    #[inline(always)]
    fn load_by_tma(&mut self, is_due: bool) {
        let ([row, column], [first, second, third]) = (self.origin, self.batch);
        let at = [first, second, third, row.clamp(-MAP_LIMIT, MAP_LIMIT), column.clamp(-MAP_LIMIT, MAP_LIMIT)];
        let map = Map::<B, T, R, C>::numbered(self.matrix.pointer(self.thread, [0, 0]).read_only(), self.map);
        self.origin = moved(self.origin, [self.step[0] * i32::from(is_due), self.step[1] * i32::from(is_due)]);
        self.unloaded -= u32::from(is_due);
        self.by_tma.fill_if(
            is_due,
            self.warp,
            self.box_rows() * (C::VALUE * size_of::<T>()) as u32,
            #[inline(always)]
            |stage, tma| tma.load(stage, map, at),
        );
    }

    /// Starts loading the next tile. Past the end of the walk it commits an empty stage, as the ring requires.
    #[inline(always)]
    fn load_by_cp_async(&mut self, site: Site) {
        let stage = self.by_cp_async.acquire();
        if self.unloaded > 0 {
            let origin = self.advance();
            self.copy::<true>(site, stage, origin);
        }
        self.by_cp_async.commit();
    }

    /// Copies a tile into `stage`. The loop stays rolled, since its addresses would otherwise take the accumulator's
    /// registers.
    #[inline(always)]
    fn copy<const VECTORS: bool>(&self, site: Site, stage: SharedTile<B, T, R, C>, origin: [i32; 2]) {
        let (length, (view, _)) = (if VECTORS { T::PerVector::VALUE as u32 } else { 1 }, stage.view());
        let mut index = self.thread.pin(self.thread.thread_index()) * length;
        while index < (R::VALUE * C::VALUE) as u32 {
            let within = [(index / C::VALUE as u32) as i32, (index % C::VALUE as u32) as i32];
            let (place, to) =
                (moved(origin, within), view.pointer.offset(view.layout.offset(MatrixCoord::from(within))));
            let (from, is_inside) = (self.matrix.pointer(self.thread, place).read_only(), self.matrix.contains(place));
            if VECTORS {
                self.thread.copy_async_at::<T, typenum::U16>(site, to, from, is_inside);
            } else {
                let mut value = [T::zero()];
                from.address().load_if(site, &mut value, is_inside);
                to.address().store(site, &value);
            }
            index += P::THREADS * length;
        }
    }

    /// Frees the stage that the program holds, whether `wgmma` or the threads have read it.
    #[inline(always)]
    fn free(&mut self, site: Site) {
        self.is_held = false;
        if !self.is_pipelined {
            self.publish(site);
        } else if self.has_tma() {
            self.by_tma.release();
        }
    }

    /// Orders the threads' accesses to the stages before any later ones, which may be TMA's or `wgmma`'s.
    #[inline(always)]
    fn publish(&self, site: Site) {
        if self.has_tma() {
            self.thread.fence_stores();
        }
        self.thread.team_barrier(site, P::THREADS);
    }
}

impl<B: Hopper, P: Plan, T: Float, R: Extent, C: Extent, Stages: Extent> Stream for Pipeline<B, P, T, R, C, Stages> {
    type Stage = Shared<B, T>;

    #[inline(always)]
    fn start(&mut self, call: Call, origin: [i32; 2], step: [i32; 2], count: u32) {
        self.drain(call);
        let is_whole = |columns: i32| columns & (T::PerVector::VALUE as i32 - 1) == 0;
        let can_copy = self.has_tma() || is_whole(self.matrix.extents[1]);
        let (is_short, was_zeroed) = (self.has_tma() && self.box_rows() < R::VALUE as u32, self.is_zeroed);
        // A tile that starts above a short operand has rows inside that TMA does not move.
        let can_copy = can_copy & !(is_short & (origin[0] < 0));
        self.is_pipelined = P::IS_ALIGNED & is_whole(origin[1]) & can_copy & (self.has_tma() || Stages::VALUE > 1);
        (self.origin, self.step, self.unloaded, self.untaken) = (origin, step, count, count);
        if !self.is_pipelined || !self.has_tma() {
            self.publish(call.0);
        }
        self.is_zeroed = self.is_pipelined;
        if self.is_pipelined && self.has_tma() {
            if is_short && !was_zeroed {
                self.publish(call.0);
                self.zero_stages(call.0);
            }
            for _ in 0..count.min(Stages::VALUE as u32) {
                self.load_by_tma(true);
            }
        } else if self.is_pipelined {
            self.by_cp_async = Ring::at(self.place);
            for _ in 1..Stages::VALUE {
                self.load_by_cp_async(call.0);
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, call: Call) -> Shared<B, T> {
        let was_held = self.is_held;
        if was_held {
            self.free(call.0);
        }
        if was_held || Stages::VALUE == 1 {
            self.refill(call);
        }
        (self.is_held, self.untaken) = (true, self.untaken - 1);
        let stage = if !self.is_pipelined {
            let (stage, origin) = (SharedTile::at(self.place), self.advance());
            let is_whole = (origin[1] | self.matrix.extents[1]) & (T::PerVector::VALUE as i32 - 1) == 0;
            if Stages::VALUE == 1 && !self.has_tma() && P::IS_ALIGNED && is_whole {
                self.copy::<true>(call.0, stage, origin);
                self.thread.commit_copies();
                self.thread.wait_for_copies::<U0>();
            } else {
                self.copy::<false>(call.0, stage, origin);
            }
            self.publish(call.0);
            stage
        } else if self.has_tma() {
            self.by_tma.wait()
        } else {
            let stage = self.by_cp_async.wait();
            self.load_by_cp_async(call.0);
            stage
        };
        stage.view().0.pointer
    }

    #[inline(always)]
    fn is_left(&self, _: Call) -> bool {
        self.untaken > 0
    }

    #[inline(always)]
    fn any_stage(&self, _: Call) -> Shared<B, T> {
        self.thread.shared()
    }

    #[inline(always)]
    fn refill(&mut self, _: Call) {
        if self.has_tma() && self.is_pipelined {
            let has_room = self.untaken - self.unloaded + u32::from(self.is_held) < Stages::VALUE as u32;
            self.load_by_tma(has_room & (self.unloaded > 0));
        }
    }

    #[inline(always)]
    fn release(&mut self, Call(site): Call) {
        // `wgmma` has brought the warps of each warpgroup together, and has read by the same proxy as TMA writes.
        if size_of::<T>() == 2 && self.has_tma() && self.is_pipelined {
            self.is_held = false;
            self.by_tma.release_relaxed();
        } else {
            self.free(site);
        }
    }

    #[inline(always)]
    fn drain(&mut self, Call(site): Call) {
        if self.is_held {
            self.free(site);
        }
        if self.has_tma() {
            while self.untaken > self.unloaded {
                self.untaken -= 1;
                self.by_tma.wait();
                self.by_tma.release();
            }
        } else {
            self.thread.wait_for_copies::<U0>();
        }
    }
}
