//! The epilogue's parameters, and the epilogue of the kernels that keep it in registers: scale the accumulator, add C
//! and the bias, apply the `Epilogue`, and store.

use num_traits::{One, Zero};

use super::batched::{Batched, matrix};
use super::scales::Scales;
use super::schedule::Place;
use super::untyped::Untyped;
use crate::backend::{Address, Backend, Global, GlobalMut, KernelArgument, Pointer};
use crate::iterator::{Aligned, AnyAlignment, PredicatedTileIterator, TileIterator, TileIteratorMut};
use crate::kernel::gemm::element::{GemmElement, Parts, Sum};
use crate::kernel::{Epilogue, Position};
use crate::layout::{ColumnMajor, Layout, RowMajor, ThreadMap};
use crate::shape::{Count, Extent, MatrixCoord, Rows};
use crate::tensor::{Fragment, Tensor, View};
use crate::{Token, unroll};

/// One thread's part of an accumulator with the map `M`.
pub type Sums<T, M> = Fragment<<T as GemmElement>::Scalar, <M as ThreadMap>::Length>;

pub type Tiles<P, L, M, V> = PredicatedTileIterator<P, L, M, Rows, V>;

/// The epilogue's parameters, which turn an accumulator into elements of D.
#[derive(KernelArgument)]
pub struct Output<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>> {
    /// The matrix C, or `None` if C is D.
    pub c: Option<Untyped<Global<B, T::Destination>>>,
    /// The bias: one line, repeated by a stride of 0.
    pub bias: Option<Untyped<Global<B, T::Destination>>>,
    pub scale_a: Option<Scales<B>>,
    pub scale_b: Option<Scales<B>>,
    /// If a second launch is to finish the sums, a matrix for the sums of each slice. Its rows are padded, so that every access is aligned.
    pub partial: Option<Untyped<GlobalMut<B, T::Scalar>>>,
    /// Alpha and beta.
    pub scalars: [T::Scalar; 2],
    /// 1 if this is the transpose of the caller's GEMM, or 0. A narrower type would end up in local memory.
    pub transposed: u64,
    /// The `ElementType` that C, the bias and D really have. Only [`finish`](Self::finish) heeds it and the scales.
    pub result: u64,
    pub epilogue: E,
}

type Destination<B, T> = Batched<GlobalMut<B, <T as GemmElement>::Destination>>;

impl<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>> Output<B, T, E> {
    /// Stores an accumulator straight from its registers: as partial sums if K is split, or else in D.
    #[inline(always)]
    pub fn store<M: ThreadMap<Coord = MatrixCoord>, Part: Extent>(
        &self,
        d: Destination<B, T>,
        place: Place,
        sums: Sums<T, M>,
    ) {
        if !self.store_partial::<M>(place, sums) {
            self.store_whole::<M, Part>(d, place, sums);
        }
    }

    /// If K is split, stores the accumulator unchanged as partial sums. Returns whether K is split.
    #[inline(always)]
    fn store_partial<M: ThreadMap>(&self, place: Place, sums: Sums<T, M>) -> bool {
        if let Some(Untyped(partial)) = self.partial {
            Tiles::<_, _, M, Aligned>::new(destination(partial, place.layer), place.lane, place.origin).store(sums);
        }
        self.partial.is_some()
    }

    /// Applies the epilogue to an accumulator over all of K, and stores it in D.
    #[inline(always)]
    fn store_whole<M: ThreadMap<Coord = MatrixCoord>, Part: Extent>(
        &self,
        d: Destination<B, T>,
        place: Place,
        mut sums: Sums<T, M>,
    ) {
        for_each_part::<B, _, M, Part, false>(
            place,
            &mut sums,
            #[inline(always)]
            |place, values| {
                self.complete_part::<M, Part>(d, place, values);
                let d = destination(d, place.batch);
                let values = T::narrow(d.pointer.thread(), *values);
                if allows_vectors::<M, _>(d) {
                    Tiles::<_, _, M, Aligned>::new(d, place.lane, place.origin).store_part(0, values);
                } else {
                    Tiles::<_, _, M, AnyAlignment>::new(d, place.lane, place.origin).store_part(0, values);
                }
            },
        );
    }

    /// Applies the epilogue to an accumulator over all of K, in place and without rounding.
    #[inline(always)]
    pub fn complete<M: ThreadMap<Coord = MatrixCoord>, Part: Extent>(
        &self,
        d: Destination<B, T>,
        place: Place,
        sums: &mut Sums<T, M>,
    ) {
        let [alpha, beta] = self.scalars;
        if !(alpha.is_one() && beta.is_zero() && self.bias.is_none() && self.epilogue.changes_nothing(Token)) {
            for_each_part::<B, _, M, Part, true>(
                place,
                sums,
                #[inline(always)]
                |place, values| self.complete_part::<M, Part>(d, place, values),
            );
        }
    }

    #[inline(always)]
    fn complete_part<M, Part: Extent>(&self, d: Destination<B, T>, place: Place, values: &mut Fragment<T::Scalar, Part>)
    where
        M: ThreadMap<Coord = MatrixCoord>,
    {
        let ((pointer, layout), [alpha, beta], Place { batch, origin, lane, .. }) =
            (d.into_parts(), self.scalars, place);
        let (thread, extent) = (pointer.thread(), matrix::<RowMajor, _>(d, batch).extent);
        *values = Sum::multiply(thread, alpha, *values);
        // As in BLAS, a beta of zero means that C is not read, and so may hold NaNs.
        let mut c =
            (!beta.is_zero()).then_some((beta, self.c.map_or(Tensor::new(pointer.read_only(), layout), |c| c.0)));
        let mut bias = self.bias.map(|bias| (One::one(), bias.0));
        while let Some((scale, addend)) = c.take().or_else(|| bias.take()) {
            // Every addend has D's extent, and saying so saves registers.
            let rows = View { extent, ..matrix(addend, batch) };
            let addend = if addend.layout().strides().2 != 1 {
                let columns = View { extent, ..matrix(addend, batch) };
                Tiles::<_, ColumnMajor, M, AnyAlignment>::new(pinned(columns), lane, origin).load_part(0)
            } else if allows_vectors::<M, _>(rows) {
                Tiles::<_, _, M, Aligned>::new(pinned(rows), lane, origin).load_part(0)
            } else {
                Tiles::<_, _, M, AnyAlignment>::new(pinned(rows), lane, origin).load_part(0)
            };
            *values = thread.multiply_add(scale, T::widen(thread, addend), *values);
        }
        self.epilogue.apply_all(
            Token,
            thread,
            values,
            #[inline(always)]
            |index| self.position(batch, origin + M::initial_offset(lane) + M::element_offset(index)),
        );
    }

    /// The position in the caller's D.
    #[inline(always)]
    pub fn position(&self, batch: u32, MatrixCoord { row, column }: MatrixCoord) -> Position {
        let (row, column) = if self.transposed == 0 { (row, column) } else { (column, row) };
        Position { batch, row, column }
    }
}

/// Calls `visit` with each `Part` of the accumulator, and a place that is shifted so that the part is the first of a
/// fragment. With `KEEP`, the changes that `visit` makes go back into the accumulator.
///
/// Unrolled over 128 sums, the epilogue would be most of a kernel, and of the time to compile it. So this is a true
/// loop. Registers cannot be indexed, and so each element is selected.
#[inline(always)]
fn for_each_part<B: Backend, S: Sum, M: ThreadMap<Coord = MatrixCoord>, Part: Extent, const KEEP: bool>(
    place: Place,
    sums: &mut Fragment<S, M::Length>,
    mut visit: impl FnMut(Place, &mut Fragment<S, Part>),
) {
    // A counter of 64 bits would take a second register.
    for part in 0..Parts::<M::Length, Part>::COUNT as u32 {
        let mut values = sums.part::<Part>(0);
        let pick =
            |index: usize, chosen: S, other: S| if (index / Part::VALUE) as u32 == part { chosen } else { other };
        unroll!(B, M::Length, |index| values[index % Part::VALUE] =
            pick(index, sums[index], values[index % Part::VALUE]));
        visit(Place { origin: place.origin + M::element_offset(part as usize * Part::VALUE), ..place }, &mut values);
        if KEEP {
            unroll!(B, M::Length, |index| sums[index] = pick(index, values[index % Part::VALUE], sums[index]));
        }
    }
}

/// Hides the view's stride from the compiler, which would else hoist the rows' offsets out of every loop and keep them
/// in registers.
#[inline(always)]
fn pinned<P: Pointer, L: Layout>(view: View<P, L>) -> View<P, L> {
    let stride = view.layout.stride();
    let low = view.pointer.thread().pin(stride as u32);
    View { layout: L::new(stride >> 32 << 32 | i64::from(low)), ..view }
}

/// A matrix of D, or of the partial sums.
#[inline(always)]
pub fn destination<P: Pointer>(tensor: Batched<P>, batch: u32) -> View<P, RowMajor> {
    pinned(matrix(tensor, batch))
}

/// Whether every row starts and ends at a multiple of the access of `M`.
#[inline(always)]
pub fn allows_vectors<M: ThreadMap, P: Pointer>(view: View<P, RowMajor>) -> bool {
    let start = view.pointer.address().misalignment() / size_of::<P::Element>() as u32;
    (start | view.layout.stride() as u32 | view.extent.column as u32).is_multiple_of(M::ELEMENTS_PER_ACCESS as u32)
}
