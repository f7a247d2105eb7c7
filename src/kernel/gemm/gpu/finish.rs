//! The whole epilogue, for sums that a kernel has brought together in vectors along the rows of D.
//!
//! It has what the one [in registers](super::output) lacks: scales, the gate, and a type of result that the host picks.

use half::{bf16, f16};
use num_traits::{One, Zero};
use typenum::{U2, U4};

use super::batched::Batched;
use super::output::Output;
use super::scales::Walk;
use super::untyped::Untyped;
use crate::backend::{Address, Backend, Global, GlobalMut, Hopper, Math, Pointer, PointerMut};
use crate::kernel::gemm::element::Sum;
use crate::kernel::{Epilogue, GemmElement};
use crate::layout::TensorLayout;
use crate::shape::{Extent, MatrixCoord, Over};
use crate::tensor::{Element, ElementType, Fragment, Tensor};
use crate::{Token, unroll};

/// Where a thread's sums belong: in vectors of four, one below another.
#[derive(Clone, Copy)]
pub struct Vectors {
    pub batch: u32,
    /// The matrix for partial sums.
    pub layer: u32,
    pub first: MatrixCoord,
    /// The rows from each vector to the next.
    pub step: i32,
    /// The end of what may be stored.
    pub limit: MatrixCoord,
}

impl<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>> Output<B, T, E> {
    /// Stores partial sums as they are, if the kernel is to leave some, or else finishes them and stores them in D.
    #[inline(always)]
    pub fn store_vectors<N: Extent>(
        &self,
        d: Untyped<GlobalMut<B, T::Destination>>,
        at: Vectors,
        sums: Fragment<T::Scalar, N>,
    ) {
        match self.partial {
            Some(Untyped(partial)) => {
                // Their rows are padded to whole vectors. A branch here would make ptxas take a kernel for divergent.
                let rows = if at.first.column < at.limit.column { at.limit.row } else { 0 };
                let at = Vectors { batch: at.layer, limit: MatrixCoord::new(rows, at.limit.column), ..at };
                let (first, down, _) = at.start(partial);
                at.store_whole::<_, U4, N>(first, down, sums);
            }
            None => self.finish(d, at, sums),
        }
    }

    /// Applies the epilogue to sums over all of K, and stores them in D.
    #[inline(always)]
    pub fn finish<N: Extent>(
        &self,
        d: Untyped<GlobalMut<B, T::Destination>>,
        at: Vectors,
        sums: Fragment<T::Scalar, N>,
    ) {
        let (thread, [alpha, beta]) = (d.0.into_parts().0.thread(), self.scalars);
        let mut values = Sum::multiply(thread, alpha, self.scaled(at, sums));
        // As in BLAS, a beta of zero means that C is not read, and so may hold NaNs.
        let mut c = (!beta.is_zero()).then_some((beta, self.c_or(d)));
        let mut bias = self.bias.map(|bias| (One::one(), bias));
        while let Some((factor, addend)) = c.take().or_else(|| bias.take()) {
            values = thread.multiply_add(factor, self.load_addend(thread, addend, at), values);
        }
        self.epilogue.apply_all(
            Token,
            thread,
            &mut values,
            #[inline(always)]
            |index| self.position(at.batch, at.coordinate::<U4>(index)),
        );
        if Self::SUMS_FLOATS && self.epilogue.is_gated(Token) {
            let (pairs, mut gated) = (values.recast::<f32, N>(), Fragment::<f32, Over<N, U2>>::zero());
            unroll!(B, Over<N, U2>, |index| gated[index] = thread.silu(pairs[2 * index]) * pairs[2 * index + 1]);
            let halved = |at: MatrixCoord| MatrixCoord::new(at.row, at.column >> 1);
            let at = Vectors { first: halved(at.first), limit: halved(at.limit), ..at };
            self.store_results::<U2, Over<N, U2>>(thread, d, at, gated.recast());
        } else {
            self.store_results::<U4, N>(thread, d, at, values);
        }
    }

    /// Prefetches the cache line of C that holds `at`, if C is to be read. A row from `end` on stands for the last.
    #[inline(always)]
    pub fn prefetch_c(&self, d: Untyped<GlobalMut<B, T::Destination>>, batch: u32, at: MatrixCoord, end: i32)
    where
        B: Hopper,
    {
        if !self.scalars[1].is_zero() {
            let (pointer, layout) = self.c_or(d).0.into_parts();
            let first = MatrixCoord::new(at.row.min(end - 1), at.column.min(layout.extents().2 - 1));
            let bytes = if self.has_wide_results() { 4 } else { 2 };
            pointer.thread().prefetch_line(pointer.cast::<u8>().offset(bytes * offset(layout, batch, first)));
        }
    }

    #[inline(always)]
    fn c_or(&self, d: Untyped<GlobalMut<B, T::Destination>>) -> Untyped<Global<B, T::Destination>> {
        let (pointer, layout) = d.0.into_parts();
        self.c.unwrap_or(Untyped(Tensor::new(pointer.read_only(), layout)))
    }

    const SUMS_FLOATS: bool = matches!(T::Scalar::ELEMENT_TYPE, ElementType::F32);

    #[inline(always)]
    fn scaled<N: Extent>(&self, at: Vectors, sums: Fragment<T::Scalar, N>) -> Fragment<T::Scalar, N> {
        if !Self::SUMS_FLOATS || self.scale_a.is_none() && self.scale_b.is_none() {
            return sums;
        }
        let (mut sums, mut of_columns) = (sums.recast::<f32, N>(), [0.0; 4]);
        unroll!(B, U4, |column| of_columns[column] =
            Walk::new(self.scale_b, at.batch, at.first.column + column as i32, 0).next());
        unroll!(B, Over<N, U4>, |row| {
            let of_row = Walk::new(self.scale_a, at.batch, at.coordinate::<U4>(4 * row).row, 0).next();
            unroll!(B, U4, |column| sums[4 * row + column] *= of_row * of_columns[column]);
        });
        sums.recast()
    }

    #[inline(always)]
    fn load_addend<N: Extent>(
        &self,
        thread: B,
        addend: Untyped<Global<B, T::Destination>>,
        at: Vectors,
    ) -> Fragment<T::Scalar, N> {
        if self.has_wide_results() { at.load(addend.of()) } else { self.widen(thread, at.load(addend.of())) }
    }

    #[inline(always)]
    fn store_results<Width: Extent, N: Extent>(
        &self,
        thread: B,
        d: Untyped<GlobalMut<B, T::Destination>>,
        at: Vectors,
        values: Fragment<T::Scalar, N>,
    ) {
        if self.has_wide_results() {
            at.store::<_, Width, N>(d.of(), values);
        } else {
            at.store::<_, Width, N>(d.of(), self.narrow(thread, values));
        }
    }

    #[inline(always)]
    fn has_wide_results(&self) -> bool {
        size_of::<T::Destination>() == 4 || self.result == ElementType::F32 as u64
    }

    /// A kernel for `f16` may run on a card that has no `bf16`, so it must hold no such instruction.
    #[inline(always)]
    fn has_f16_results(&self) -> bool {
        matches!(T::ELEMENT_TYPE, ElementType::F16) || self.result == ElementType::F16 as u64
    }

    #[inline(always)]
    pub fn widen<N: Extent>(&self, thread: B, bits: Fragment<u16, N>) -> Fragment<T::Scalar, N> {
        let wide = if self.has_f16_results() {
            thread.to_f32::<f16, N>(bits.recast())
        } else {
            thread.to_f32::<bf16, N>(bits.recast())
        };
        wide.recast()
    }

    #[inline(always)]
    fn narrow<N: Extent>(&self, thread: B, values: Fragment<T::Scalar, N>) -> Fragment<u16, N> {
        if self.has_f16_results() {
            thread.round_to::<f16, N>(values.recast()).recast()
        } else {
            thread.round_to::<bf16, N>(values.recast()).recast()
        }
    }
}

impl Vectors {
    #[inline(always)]
    fn coordinate<Width: Extent>(self, index: usize) -> MatrixCoord {
        self.first + MatrixCoord::new((index / Width::VALUE) as i32 * self.step, (index % Width::VALUE) as i32)
    }

    /// Calls `visit` with the number of each vector that lies above the limit, and its first element.
    #[inline(always)]
    fn for_each<P: Pointer, Count: Extent>(self, mut first: P, down: i64, mut visit: impl FnMut(usize, P)) {
        // The pin keeps the comparisons from being shared between branches, which would cost registers.
        let rows = first.thread().pin((self.limit.row - self.first.row) as u32) as i32;
        unroll!(P::Backend, Count, |vector| {
            if vector as i32 * self.step < rows {
                visit(vector, first);
            }
            first = first.offset(i64::from(self.step) * down);
        });
    }

    /// The first element, and the strides down and along.
    #[inline(always)]
    fn start<P: Pointer>(self, matrices: Batched<P>) -> (P, i64, i64) {
        let (pointer, layout) = matrices.into_parts();
        let (_, down, along) = layout.strides();
        (pointer.offset(offset(layout, pointer.thread().pin(self.batch), self.first)), down, along)
    }

    /// Whether each vector can be one access.
    #[inline(always)]
    fn are_whole<P: Pointer, Width: Extent>(self, first: P, down: i64, along: i64) -> bool {
        let start = first.address().misalignment() / size_of::<P::Element>() as u32;
        let is_aligned = (along == 1) & (start | down as u32).is_multiple_of(Width::VALUE as u32);
        is_aligned & (self.first.column + Width::VALUE as i32 <= self.limit.column)
    }

    #[inline(always)]
    fn load<B: Backend, T: Element, N: Extent>(self, from: Batched<Global<B, T>>) -> Fragment<T, N> {
        let ((first, down, along), mut values) = (self.start(from), Fragment::zero());
        if self.are_whole::<_, U4>(first, down, along) {
            self.for_each::<_, Over<N, U4>>(
                first,
                down,
                #[inline(always)]
                |vector, from| values.set_part(vector, from.load::<U4>()),
            );
            return values;
        }
        // A true loop keeps this rare path short. Registers cannot be indexed, so the values move along.
        for column in 0..first.thread().pin(4) as i32 {
            first.thread().keep_rolled();
            values = rotated::<B, T, U4, N>(values);
            if self.first.column + column < self.limit.column {
                self.for_each::<_, Over<N, U4>>(
                    first.offset(i64::from(column) * along),
                    down,
                    #[inline(always)]
                    |vector, from| values[4 * vector + 3] = from.read(),
                );
            }
        }
        values
    }

    #[inline(always)]
    fn store<P: PointerMut, Width: Extent, N: Extent>(self, to: Batched<P>, mut values: Fragment<P::Element, N>) {
        let (first, down, _) = self.start(to);
        if self.are_whole::<P, Width>(first, down, 1) {
            return self.store_whole::<P, Width, N>(first, down, values);
        }
        for column in 0..(self.limit.column - self.first.column).min(first.thread().pin(Width::VALUE as u32) as i32) {
            first.thread().keep_rolled();
            self.for_each::<P, Over<N, Width>>(
                first.offset(column.into()),
                down,
                #[inline(always)]
                |vector, to| to.write(values[Width::VALUE * vector]),
            );
            values = rotated::<P::Backend, _, Width, N>(values);
        }
    }

    #[inline(always)]
    fn store_whole<P: PointerMut, Width: Extent, N: Extent>(
        self,
        first: P,
        down: i64,
        values: Fragment<P::Element, N>,
    ) {
        self.for_each::<P, Over<N, Width>>(
            first,
            down,
            #[inline(always)]
            |vector, to| to.store(values.part::<Width>(vector)),
        );
    }
}

/// The offset of an element. A matrix that the whole batch shares has a stride of 0, whatever its extent.
#[inline(always)]
fn offset(layout: TensorLayout<(i32, i32, i32)>, batch: u32, at: MatrixCoord) -> i64 {
    let (to_next, down, along) = layout.strides();
    layout.origin() + i64::from(batch) * to_next + i64::from(at.row) * down + i64::from(at.column) * along
}

/// Moves each vector's first element to its end.
#[inline(always)]
fn rotated<B: Backend, T: Element, Width: Extent, N: Extent>(values: Fragment<T, N>) -> Fragment<T, N> {
    let mut moved = values;
    unroll!(B, N, |index| moved[index] = values[index - index % Width::VALUE + (index + 1) % Width::VALUE]);
    moved
}
