//! The GPU's implementation of `Block`, of which each thread has its own value.

use core::marker::PhantomData;

use typenum::U1;

use super::pipeline::Pipeline;
use super::spread::{Length, Plan, Shape, Spreads, Values, Width};
use crate::Sealed;
use crate::backend::{Address, AtomicElement, Hopper, Math, Ordering, Pointer, Shared};
use crate::block::elementwise::{Broadcast, Operation, Source};
use crate::block::grid::Place;
use crate::block::handle::{Block, Call};
use crate::block::matrix::{GlobalMatrix, moved};
use crate::block::mma::InSharedMemory;
use crate::block::parameter::Slot;
use crate::block::raw::RawTensor;
use crate::block::signature::{Body, origin_of};
use crate::shape::Extent;
use crate::tensor::{Element, Float, Fragment};
use crate::unroll;

pub struct GpuBlock<B, P> {
    pub(super) thread: B,
    pub(super) warp: u32,
    origin: [i32; 2],
    batch: i32,
    plan: PhantomData<P>,
}

impl<B: Copy, P> Copy for GpuBlock<B, P> {}

impl<B: Copy, P> Clone for GpuBlock<B, P> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<B, P> Sealed for GpuBlock<B, P> {}

impl<B: Hopper, P: Plan> GpuBlock<B, P> {
    #[inline]
    pub(super) fn new<Program: Body>(thread: B, place: Place) -> Self {
        Self {
            thread,
            warp: thread.warp_index(),
            origin: origin_of::<Program>(place),
            batch: place.batch,
            plan: PhantomData,
        }
    }

    /// The element of `operand` that goes with this row and column of the thread's fragment.
    #[inline]
    fn broadcast<T: Element, X: Broadcast<Self, T>>(call: Call, operand: &X, [row, column]: [usize; 2]) -> T {
        let (row, column) = (if X::Rows::VALUE > 1 { row } else { 0 }, if X::Columns::VALUE > 1 { column } else { 0 });
        match operand.source(call) {
            Source::Scalar(value) => *value,
            Source::Tile(values) => values[row * Width::<P, X::Columns>::VALUE + column],
        }
    }
}

impl<B: Hopper, P: Plan> Block for GpuBlock<B, P> {
    type Values<T: Element, R: Extent, C: Extent> = Values<P, T, R, C>;
    type Pipeline<T: Float, R: Extent, C: Extent, Stages: Extent> = Pipeline<B, P, T, R, C, Stages>;
    type Stage<T: Float> = Shared<B, T>;

    #[inline]
    fn origin(self) -> [i32; 2] {
        self.origin
    }

    #[inline]
    fn batch(self) -> i32 {
        self.batch
    }

    #[inline]
    fn convert<T: Element, U: Element>(self, _: Call, value: T) -> U {
        self.thread.cast(value)
    }

    #[inline]
    fn allocate<R: Extent, C: Extent>(self, _: Call) -> Values<P, f32, R, C> {
        Fragment::zero()
    }

    #[inline]
    fn combine<R: Extent, C: Extent, X: Element, Y: Element, Z: Element, O: Operation<X, Y, Z>>(
        self,
        call: Call,
        (x, y, z): (&impl Broadcast<Self, X>, &impl Broadcast<Self, Y>, &impl Broadcast<Self, Z>),
        operation: O,
    ) -> Values<P, O::Output, R, C> {
        let mut results = Fragment::zero();
        unroll!(B, Length<P, R, C>, |index| {
            let own = Spreads::<P, R, C>::split(index);
            let operands =
                (Self::broadcast(call, x, own), Self::broadcast(call, y, own), Self::broadcast(call, z, own));
            let place =
                if O::READS_PLACE { Spreads::<P, R, C>::place(self.thread.thread_index(), index) } else { [0; 2] };
            results[index] = operation.apply(self.thread, operands, place);
        });
        results
    }

    #[inline]
    fn cast<T: Element, U: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        values: &Values<P, T, R, C>,
    ) -> Values<P, U, R, C> {
        self.thread.cast_all(*values)
    }

    #[inline]
    fn print<T: Element, R: Extent, C: Extent>(self, Call(site): Call, name: &str, values: &Values<P, T, R, C>) {
        let thread = self.thread.thread_index();
        if Spreads::<P, R, C>::is_first_copy(thread) {
            unroll!(B, Length<P, R, C>, |index| {
                let place = Spreads::<P, R, C>::place(thread, index);
                self.thread.print_element(site, name, [P::THREADS, index as u32], place, &values[index]);
            });
        }
    }

    #[inline]
    fn reduce<T: Element, R: Extent, C: Extent, Rows: Extent, Columns: Extent, const ALONG: usize>(
        self,
        Call(site): Call,
        values: &Values<P, T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Values<P, T, Rows, Columns> {
        self.reduce_lines::<T, R, C, _, ALONG>(site, values, combine)
    }

    #[inline]
    fn scan<T: Element, R: Extent, C: Extent, const ALONG: usize>(
        self,
        Call(site): Call,
        values: &Values<P, T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Values<P, T, R, C> {
        self.scan_lines::<T, R, C, ALONG>(site, values, combine)
    }

    /// Threads' copies of an element may differ, as after a reduction that does not commute. So one thread broadcasts
    /// its copy, and a branch on the result cannot diverge.
    #[inline]
    fn element<T: Element, R: Extent, C: Extent>(self, call: Call, values: &Values<P, T, R, C>, place: [i32; 2]) -> T {
        let (thread, cell) = (self.thread.thread_index(), self.thread.shared::<T>().address());
        let (mut value, mut is_held) = ([T::zero()], false);
        unroll!(B, Length<P, R, C>, |index| {
            let [row, column] = Spreads::<P, R, C>::place(thread, index);
            if (row == place[0]) & (column == place[1]) {
                (value, is_held) = ([values[index]], true);
            }
        });
        cell.store_if(call.0, &value, is_held & Spreads::<P, R, C>::is_first_copy(thread));
        self.barrier(call);
        cell.load(call.0, &mut value);
        self.barrier(call);
        value[0]
    }

    #[inline]
    fn read<T: Element>(self, Call(site): Call, from: GlobalMatrix<T>, place: [i32; 2]) -> T {
        self.load_element::<T, true>(site, from, place, T::zero())
    }

    #[inline]
    fn load<T: Element, R: Extent, C: Extent, const READ_ONLY: bool>(
        self,
        Call(site): Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        rows: Option<&Values<P, i32, R, U1>>,
        fill: T,
    ) -> Values<P, T, R, C> {
        self.load_tile::<T, Spreads<P, R, C>, READ_ONLY>(site, from, origin, rows.map(|rows| &rows[..]), fill).recast()
    }

    #[inline]
    fn deinterleave<T: Element, R: Extent, C: Extent, N: Extent>(
        self,
        Call(site): Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        mut each: impl FnMut(usize, Values<P, T, R, C>),
    ) {
        let runs = self.load_tile::<T, Spreads<P, R, C, N>, true>(site, from, origin, None, T::zero());
        unroll!(B, N, |part| {
            let mut values = Fragment::zero();
            unroll!(B, Length<P, R, C>, |index| values[index] = runs[index * N::VALUE + part]);
            each(part, values);
        });
    }

    #[inline]
    fn load_repeated<T: Element, R: Extent, C: Extent, N: Extent>(
        self,
        Call(site): Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
    ) -> Values<P, T, R, C> {
        let (mut values, repeats) = (Fragment::zero(), N::VALUE.min(Spreads::<P, R, C>::AXES[1].run as usize));
        unroll!(B, Length<P, R, C>, |index| if index.is_multiple_of(repeats) {
            let [row, column] = Spreads::<P, R, C>::place(self.thread.thread_index(), index);
            let place = moved(origin, [row, column >> N::VALUE.ilog2()]);
            values[index] = self.load_element::<T, true>(site, from, place, T::zero());
        } else {
            values[index] = values[index - 1];
        });
        values
    }

    #[inline]
    fn gather<T: Element, R: Extent, C: Extent>(
        self,
        Call(site): Call,
        from: GlobalMatrix<T>,
        [rows, columns]: [&Values<P, i32, R, C>; 2],
        fill: T,
    ) -> Values<P, T, R, C> {
        let mut values = Fragment::zero();
        unroll!(B, Length<P, R, C>, |index| {
            values[index] = self.load_element::<T, true>(site, from, [rows[index], columns[index]], fill);
        });
        values
    }

    #[inline]
    fn store<T: Element, R: Extent, C: Extent>(
        self,
        Call(site): Call,
        to: GlobalMatrix<T>,
        origin: [i32; 2],
        values: &Values<P, T, R, C>,
    ) {
        self.store_tile::<T, Spreads<P, R, C>>(site, to, origin, values.recast());
    }

    #[inline]
    fn atomic_add<T: AtomicElement, R: Extent, C: Extent>(
        self,
        Call(site): Call,
        to: GlobalMatrix<T>,
        [rows, columns]: [&Values<P, i32, R, C>; 2],
        values: &Values<P, T, R, C>,
    ) {
        let is_first_copy = Spreads::<P, R, C>::is_first_copy(self.thread.thread_index());
        unroll!(B, Length<P, R, C>, |index| {
            let place = [rows[index], columns[index]];
            if is_first_copy & to.contains(place) {
                to.pointer(self.thread, place).address().atomic(site, values[index].addition(), Ordering::Relaxed);
            }
        });
    }

    #[inline]
    fn barrier(self, Call(site): Call) {
        self.thread.team_barrier(site, P::THREADS);
    }

    #[inline]
    fn pipeline<T: Float, R: Extent, C: Extent, Stages: Extent>(
        self,
        _: Call,
        tensor: &RawTensor,
        slot: Slot,
    ) -> Self::Pipeline<T, R, C, Stages> {
        Pipeline::new(self.thread, self.warp, tensor, slot)
    }

    #[inline]
    fn mma<T: Float, M: Extent, N: Extent, const ADDS: bool>(
        self,
        call: Call,
        accumulator: &mut Values<P, f32, M, N>,
        left: impl InSharedMemory<Self, T>,
        right: impl InSharedMemory<Self, T>,
    ) {
        self.multiply::<T, M, N, _, _, ADDS>(call, accumulator, super::mma::Stage(left), right);
    }

    #[inline]
    fn mma_from_registers<T: Float, M: Extent, N: Extent, K: Extent, const ADDS: bool>(
        self,
        call: Call,
        accumulator: &mut Values<P, f32, M, N>,
        left: &Values<P, T, M, K>,
        right: impl InSharedMemory<Self, T>,
    ) {
        self.multiply::<T, M, N, _, _, ADDS>(call, accumulator, super::mma::Registers::<T, K>::new(left), right);
    }
}
