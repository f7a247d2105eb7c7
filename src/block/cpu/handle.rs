//! The CPU's implementation of `Block`, in which one thread runs the whole block.

use typenum::U1;

use super::loops::{self, Broadcasting};
use super::memory::{self, load_element, load_rows};
use super::mma::{Pipeline, Stage};
use super::values::Values;
use crate::backend::{Address, AtomicElement, Cpu, Math, Ordering, Pointer, Simd};
use crate::block::elementwise::{Broadcast, Operation};
use crate::block::grid::Place;
use crate::block::handle::{Block, Call};
use crate::block::matrix::GlobalMatrix;
use crate::block::mma::InSharedMemory;
use crate::block::parameter::Slot;
use crate::block::raw::RawTensor;
use crate::block::signature::{Body, origin_of};
use crate::shape::{Count, Extent, Minus, Over, Plus, Times};
use crate::tensor::{Element, Float};
use crate::{Sealed, unroll};

#[derive(Clone, Copy)]
pub struct CpuBlock<'a, B> {
    pub(super) thread: B,
    pub(super) cpu: &'a Cpu,
    origin: [i32; 2],
    batch: i32,
}

impl<B> Sealed for CpuBlock<'_, B> {}

impl<'a, B> CpuBlock<'a, B> {
    #[inline(always)]
    pub(super) fn new<P: Body>(thread: B, cpu: &'a Cpu, place: Place) -> Self {
        Self { thread, cpu, origin: origin_of::<P>(place), batch: place.batch }
    }
}

/// How many runs of `N` cover `C` columns.
type Runs<C, N> = Plus<Over<Minus<C, U1>, N>, U1>;

/// How often `N` can be halved.
struct Log2<N>(N);

impl<N: Extent> Count for Log2<N> {
    const COUNT: usize = N::VALUE.ilog2() as usize;
}

impl<B: Simd> Block for CpuBlock<'_, B> {
    type Values<T: Element, R: Extent, C: Extent> = Values<T, R, C>;
    type Pipeline<T: Float, R: Extent, C: Extent, Stages: Extent> = Pipeline<T>;
    type Stage<T: Float> = Stage<T>;

    #[inline(always)]
    fn origin(self) -> [i32; 2] {
        self.origin
    }

    #[inline(always)]
    fn batch(self) -> i32 {
        self.batch
    }

    #[inline(always)]
    fn convert<T: Element, U: Element>(self, _: Call, value: T) -> U {
        self.thread.cast(value)
    }

    #[inline(always)]
    fn allocate<R: Extent, C: Extent>(self, _: Call) -> Values<f32, R, C> {
        Values::new(|_| {})
    }

    #[inline(always)]
    fn combine<R: Extent, C: Extent, X: Element, Y: Element, Z: Element, O: Operation<X, Y, Z>>(
        self,
        call: Call,
        (x, y, z): (&impl Broadcast<Self, X>, &impl Broadcast<Self, Y>, &impl Broadcast<Self, Z>),
        operation: O,
    ) -> Values<O::Output, R, C> {
        let operands = (Broadcasting(x.source(call)), Broadcasting(y.source(call)), Broadcasting(z.source(call)));
        loops::combine::<R, C, X, Y, Z, O>(self.thread, operands, operation)
    }

    #[inline(always)]
    fn cast<T: Element, U: Element, R: Extent, C: Extent>(self, _: Call, values: &Values<T, R, C>) -> Values<U, R, C> {
        if const { T::ELEMENT_TYPE as u8 == U::ELEMENT_TYPE as u8 } {
            values.recast()
        } else if const { Values::<T, R, C>::IS_SMALL } {
            Values::of(self.thread, self.thread.cast_all(*values.own()))
        } else {
            Values::by_rows(
                #[inline(always)]
                |row, to| loops::cast(self.thread, values.row(row), to),
            )
        }
    }

    #[inline(always)]
    fn reduce<T: Element, R: Extent, C: Extent, Rows: Extent, Columns: Extent, const ALONG: usize>(
        self,
        _: Call,
        values: &Values<T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Values<T, Rows, Columns> {
        Values::by_rows(
            #[inline(always)]
            |row, to| {
                if const { ALONG == 1 } {
                    to[0] = loops::reduce::<B, T>(values.row(row), combine);
                } else {
                    to.copy_from_slice(values.row(0));
                    for row in 1..R::VALUE {
                        loops::fold_into(to, values.row(row), combine);
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn scan<T: Element, R: Extent, C: Extent, const ALONG: usize>(
        self,
        _: Call,
        values: &Values<T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Values<T, R, C> {
        Values::new(
            #[inline(always)]
            |to| {
                for row in 0..R::VALUE {
                    for (column, &value) in values.row(row).iter().enumerate() {
                        let (index, back) = (row * C::VALUE + column, [C::VALUE, 1][ALONG]);
                        to[index] = if [row, column][ALONG] == 0 { value } else { combine(to[index - back], value) };
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn element<T: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        values: &Values<T, R, C>,
        [row, column]: [i32; 2],
    ) -> T {
        values.row(row as usize)[column as usize]
    }

    #[inline(always)]
    fn read<T: Element>(self, _: Call, from: GlobalMatrix<T>, place: [i32; 2]) -> T {
        load_element(from, place, T::zero())
    }

    #[inline(always)]
    fn load<T: Element, R: Extent, C: Extent, const READ_ONLY: bool>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        rows: Option<&Values<i32, R, U1>>,
        fill: T,
    ) -> Values<T, R, C> {
        match rows {
            None => memory::load::<T, R, C, READ_ONLY>(self.thread, from, origin, fill),
            Some(rows) => Values::by_rows(|row, to| {
                load_rows(self.thread, from, [rows.row(row)[0], origin[1]], fill, to, C::VALUE)
            }),
        }
    }

    #[inline(always)]
    fn deinterleave<T: Element, R: Extent, C: Extent, N: Extent>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        mut each: impl FnMut(usize, Values<T, R, C>),
    ) {
        let (runs, width) =
            (memory::load::<T, R, Times<C, N>, true>(self.thread, from, origin, T::zero()), C::VALUE * N::VALUE);
        let mut parts = Values::<T, U1, Times<R, Times<C, N>>>::new(
            #[inline(always)]
            |to| {
                for row in 0..R::VALUE {
                    to[row * width..][..width].copy_from_slice(runs.row(row));
                }
            },
        );
        // Each round moves one bit of the part's number to the top of an element's place.
        unroll!(B, Log2<N>, |_| parts = loops::unzip(self.thread, &parts));
        unroll!(B, N, |part| each(
            part,
            Values::new(
                #[inline(always)]
                |to| to.copy_from_slice(&parts.row(0)[part * to.len()..][..to.len()])
            )
        ));
    }

    #[inline(always)]
    fn load_repeated<T: Element, R: Extent, C: Extent, N: Extent>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
    ) -> Values<T, R, C> {
        let runs = memory::load::<T, R, Runs<C, N>, true>(self.thread, from, origin, T::zero());
        if const { Values::<T, R, C>::IS_SMALL } {
            Values::small(
                self.thread,
                #[inline(always)]
                |index| runs.row(index / C::VALUE)[index % C::VALUE / N::VALUE],
            )
        } else {
            Values::by_rows(
                #[inline(always)]
                |row, to| to.chunks_mut(N::VALUE).zip(runs.row(row)).for_each(|(to, &value)| to.fill(value)),
            )
        }
    }

    #[inline(always)]
    fn gather<T: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        [rows, columns]: [&Values<i32, R, C>; 2],
        fill: T,
    ) -> Values<T, R, C> {
        Values::by_rows(|index, to| {
            for ((to, &row), &column) in to.iter_mut().zip(rows.row(index)).zip(columns.row(index)) {
                *to = load_element(from, [row, column], fill);
            }
        })
    }

    #[inline(always)]
    fn store<T: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        to: GlobalMatrix<T>,
        origin: [i32; 2],
        values: &Values<T, R, C>,
    ) {
        memory::store::<B, T, R, C>(self.thread, to, origin, values);
    }

    #[inline(always)]
    fn atomic_add<T: AtomicElement, R: Extent, C: Extent>(
        self,
        Call(site): Call,
        to: GlobalMatrix<T>,
        places: [&Values<i32, R, C>; 2],
        values: &Values<T, R, C>,
    ) {
        for index in 0..R::VALUE {
            for ((&row, &column), value) in places[0].row(index).iter().zip(places[1].row(index)).zip(values.row(index))
            {
                if to.contains([row, column]) {
                    to.pointer(self.thread, [row, column]).address().atomic(site, value.addition(), Ordering::Relaxed);
                }
            }
        }
    }

    #[inline(always)]
    fn barrier(self, _: Call) {}

    #[inline(always)]
    fn pipeline<T: Float, R: Extent, C: Extent, Stages: Extent>(
        self,
        _: Call,
        tensor: &RawTensor,
        _: Slot,
    ) -> Pipeline<T> {
        Pipeline::new(tensor.matrix())
    }

    #[inline(always)]
    fn mma<T: Float, M: Extent, N: Extent, const ADDS: bool>(
        self,
        call: Call,
        accumulator: &mut Values<f32, M, N>,
        left: impl InSharedMemory<Self, T>,
        right: impl InSharedMemory<Self, T>,
    ) {
        if let (Some(left), Some(right)) = (self.as_bf16(call, &left), self.as_bf16(call, &right)) {
            return self.multiply(accumulator, [left, right], ADDS);
        }
        self.with_matrix(
            call,
            left,
            #[inline(always)]
            |left| self.with_matrix(call, right, |right| self.multiply(accumulator, [left, right], ADDS)),
        );
    }

    #[inline(always)]
    fn mma_from_registers<T: Float, M: Extent, N: Extent, K: Extent, const ADDS: bool>(
        self,
        call: Call,
        accumulator: &mut Values<f32, M, N>,
        left: &Values<T, M, K>,
        right: impl InSharedMemory<Self, T>,
    ) {
        if let Some(right) = self.as_bf16(call, &right) {
            let mut left = left.clone();
            let GlobalMatrix { address, start, strides, extents, .. } = left.matrix(false);
            return self.multiply(accumulator, [GlobalMatrix::new(address, start, strides, extents), right], ADDS);
        }
        let mut left = self.cast::<T, f32, M, K>(call, left);
        self.with_matrix(call, right, |right| self.multiply(accumulator, [left.matrix(false), right], ADDS));
    }
}
