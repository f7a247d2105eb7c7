//! Softmax and the norms on a CPU. A row stays in the caches, so each step is a plain pass over it.

use std::f32::consts::{LN_2, LOG2_E};
use std::marker::PhantomData;
use std::ops::Range;

use typenum::{U4, U16};

use super::exponentials::Exponentials;
use super::kernel::OperandsOnHost;
use super::moments::Moments;
use super::row::Line;
use super::statistics::{Parameters, Statistic, Sum};
use super::team::Team;
use crate::backend::{Backend, Cpu, GlobalMut, Math, Pointer, PointerMut, Routine, Simd, Worker, lanewise};
use crate::iterator::AnyAlignment;
use crate::kernel::arguments::{Placed, share_of};
use crate::kernel::cluster::OneBlock;
use crate::layout::RowMajor;
use crate::shape::{Dims, MatrixCoord};
use crate::tensor::{Float, FloatKind, Fragment, View};
use crate::tile::Tile;
use crate::unroll;

const LANES: i32 = 16;

type Vector = Fragment<f32, U16>;

/// The elements whose sum is made in the lanes, before it joins a compensated one.
const RUN: i32 = 1024;

/// The longest row of 16-bit elements whose weights are kept from the pass that sums them.
const MOST_KEPT: i32 = 1 << 18;

/// The address of a batch's first element, and the bytes between its matrices and between its rows.
#[derive(Clone, Copy)]
struct Strided(u64, [i64; 2]);

impl Strided {
    fn of<T, Buffer>(placed: &Placed<Buffer>, start: *const T) -> Self {
        let (layout, size) = (placed.layout(), size_of::<T>() as i64);
        let address = (start.expose_provenance() as u64).wrapping_add_signed(layout.origin() * size);
        Self(address, [layout.strides().0 * size, layout.strides().1 * size])
    }
}

/// Some rows of a launch.
struct Rows<T, S> {
    x: Strided,
    y: Strided,
    residual: Option<Strided>,
    weight: Option<Strided>,
    bias: Option<Strided>,
    extents: (i32, i32, i32),
    parameters: Parameters,
    rows: Range<u64>,
    types: PhantomData<fn() -> (T, S)>,
}

/// The operands must lie within their buffers and have one shape, and no two results may overlap.
pub fn run<T: Float, S: OnCpu>(cpu: &Cpu, operands: OperandsOnHost<'_, Cpu, T>) {
    let OperandsOnHost { x, y, residual, weight, bias, parameters } = operands;
    let written = |placed: Placed<&mut [T]>| {
        let (buffer, layout) = placed.into_parts();
        Strided::of(&Placed::new((), layout), buffer.as_mut_ptr())
    };
    let (extents @ (batches, rows, length), y, residual) = (y.extents(), written(y), residual.map(written));
    let x = x.map_or(y, |x| Strided::of(&x, x.buffer().as_ptr()));
    let [weight, bias] =
        [weight, bias].map(|vector| Some(Strided(vector?.as_ptr().expose_provenance() as u64, [0; 2])));
    let (cpu, count) = (share_of(cpu, extents.size()), batches as u64 * rows as u64 * u64::from(length > 0));
    let share = count.div_ceil(8 * cpu.threads() as u64).max(1);
    let work = |worker: &mut Worker, number: u64| {
        let rows = number * share..count.min(number * share + share);
        worker.run(Rows::<T, S> { x, y, residual, weight, bias, extents, parameters, rows, types: PhantomData });
    };
    let kept = if S::HAS_WEIGHT || length > MOST_KEPT || size_of::<T>() == 4 { 0 } else { length + LANES };
    // SAFETY: each access is cut to its row, each row belongs to one share, and the scratch memory has room for one.
    unsafe { cpu.share_out(count.div_ceil(share), kept as usize * size_of::<f32>(), &work) }
}

impl<B: Simd, T: Float, S: OnCpu> Routine<B> for Rows<T, S> {
    #[inline(always)]
    fn run(self, thread: B) {
        let ((_, in_matrix, length), first) = (self.extents, self.rows.start);
        let (mut batch, mut line) = ((first / in_matrix as u64) as i64, (first % in_matrix as u64) as i64);
        for _ in self.rows {
            let at = |Strided(address, [between, down]): Strided| {
                GlobalMut::at(thread, thread.global_address(address.wrapping_add_signed(batch * between + line * down)))
            };
            let (weight, bias) = (self.weight.map(at), self.bias.map(at));
            let mut row = Row::<B, T> { thread, x: at(self.x), y: at(self.y), weight, bias, length };
            if let Some(residual) = self.residual.filter(|_| S::HAS_RESIDUAL).map(at) {
                row.for_each(
                    #[inline(always)]
                    |span| {
                        let (x, earlier) = (span.load(row.x), span.load(residual));
                        span.store(residual, lanewise!(thread, U16, |lane| x[lane] + earlier[lane]));
                    },
                );
                row.x = residual;
            }
            S::rescale(&row, self.parameters);
            (batch, line) = if line + 1 < in_matrix.into() { (batch, line + 1) } else { (batch + 1, 0) };
        }
    }
}

pub struct Row<B: Simd, T: Float> {
    thread: B,
    x: GlobalMut<B, T>,
    y: GlobalMut<B, T>,
    weight: Option<GlobalMut<B, T>>,
    bias: Option<GlobalMut<B, T>>,
    length: i32,
}

/// The elements of a row in one vector: all its lanes, or at the row's end `count` of them.
#[derive(Clone, Copy)]
struct Span {
    column: i32,
    count: Option<i32>,
}

impl Span {
    /// Lanes past the end get zeros.
    #[inline(always)]
    fn load<P: Pointer<Element: Float>>(self, row: P) -> Vector {
        let start = row.offset(self.column.into());
        row.thread().to_f32(match self.count {
            None => start.load::<U16>(),
            Some(count) => {
                let view = View::<_, RowMajor>::packed(start, MatrixCoord::new(1, count));
                Tile::<P::Backend, P::Element, Line<U16, U16>>::load_as::<AnyAlignment, _, _>(view, [0, 0])
                    .into_fragment()
                    .recast()
            }
        })
    }

    #[inline(always)]
    fn store<P: PointerMut<Element: Float>>(self, row: P, values: Vector) {
        let (start, values) = (row.offset(self.column.into()), row.thread().round_to::<P::Element, U16>(values));
        match self.count {
            None => start.store(values),
            Some(count) => Tile::<P::Backend, P::Element, Line<U16, U16>>::from_fragment(row.thread(), values.recast())
                .store_as::<AnyAlignment, _, _>(View::<_, RowMajor>::packed(start, MatrixCoord::new(1, count)), [0, 0]),
        }
    }

    /// Replaces the lanes past the end.
    #[inline(always)]
    fn padded(self, thread: impl Simd, values: Vector, padding: f32) -> Vector {
        let Some(count) = self.count else { return values };
        lanewise!(thread, U16, |lane| std::hint::select_unpredictable((lane as i32) < count, values[lane], padding))
    }
}

impl<B: Simd, T: Float> Row<B, T> {
    #[inline(always)]
    fn for_each(&self, mut body: impl FnMut(Span)) {
        self.for_each_in(
            0..self.length,
            #[inline(always)]
            |_, span| body(span),
        );
    }

    /// Calls `body` with each span, and with one of four numbers in turn, so that it can keep as many running sums.
    #[inline(always)]
    fn for_each_in(&self, Range { start: mut column, end }: Range<i32>, mut body: impl FnMut(usize, Span)) {
        while end - column >= 4 * LANES {
            unroll!(B, U4, |which| body(which, Span { column: column + which as i32 * LANES, count: None }));
            column += 4 * LANES;
        }
        while end - column >= LANES {
            body(0, Span { column, count: None });
            column += LANES;
        }
        if column < end {
            body(1, Span { column, count: Some(end - column) });
        }
    }

    /// Calls `add` with `N` sums over each run of the row. `step` adds a span's terms to the lanes of those.
    ///
    /// It must read each sum whole. LLVM splits one that is read by the lane into scalars, and joins them again in each step.
    #[inline(always)]
    fn sum<const N: usize>(&self, mut step: impl FnMut(Span, &mut [Vector; N]), mut add: impl FnMut([f32; N])) {
        let thread = self.thread;
        for start in (0..self.length).step_by(RUN as usize) {
            let (mut sums, mut totals) = ([[Vector::zero(); N]; 4], [0.0; N]);
            self.for_each_in(
                start..self.length.min(start.saturating_add(RUN)),
                #[inline(always)]
                |which, span| step(span, &mut sums[which]),
            );
            for (index, total) in totals.iter_mut().enumerate() {
                let low = thread.multiply_add(1.0, sums[0][index], sums[1][index]);
                let high = thread.multiply_add(1.0, sums[2][index], sums[3][index]);
                *total = thread.across(thread.multiply_add(1.0, low, high), |a, b| a + b);
            }
            add(totals);
        }
    }
}

/// What a CPU does to a row for this statistic.
pub trait OnCpu: Statistic {
    fn rescale<B: Simd, T: Float>(row: &Row<B, T>, parameters: Parameters);
}

/// A NaN in `a` is passed over.
#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl OnCpu for Exponentials {
    #[inline(always)]
    fn rescale<B: Simd, T: Float>(row: &Row<B, T>, Parameters { number: scale, is_logarithm }: Parameters) {
        // The peak is finite, so that an element of -∞ weighs 0 and is not a NaN.
        let (&Row { thread, x, y, length, .. }, mut peaks) = (row, [Vector::from_fn(|_| f32::MIN); 4]);
        row.for_each_in(
            0..length,
            #[inline(always)]
            |which, span| {
                let (values, earlier) = (span.padded(thread, span.load(x), f32::MIN), peaks[which]);
                peaks[which] = lanewise!(thread, U16, |lane| greater(values[lane], earlier[lane]));
            },
        );
        let [a, b, c, d] = peaks;
        let peak = thread.across(
            lanewise!(thread, U16, |lane| greater(greater(a[lane], b[lane]), greater(c[lane], d[lane]))),
            greater,
        );

        let is_kept = is_logarithm == 0 && (length <= MOST_KEPT || size_of::<T>() == 4);
        let scratch = GlobalMut::<B, f32>::at(thread, B::as_global(thread.shared::<f32>().address()));
        let (kept, mut sum) = (if matches!(T::KIND, FloatKind::F32) { y.cast() } else { scratch }, Sum::EMPTY);
        row.sum(
            #[inline(always)]
            |span, [sums]| {
                let weights = span.padded(thread, weights(row, span, peak, scale), 0.0);
                if is_kept {
                    span.store(kept, weights);
                }
                *sums = thread.multiply_add(1.0, weights, *sums);
            },
            |[run]| sum.add(run),
        );

        // A sum that is not finite comes from an element of +∞, and spoils the whole row.
        let factor = if is_logarithm == 0 {
            thread.reciprocal(sum.value)
        } else {
            thread.fma(0.0, sum.value, -thread.log2(sum.value) * LN_2)
        };
        if is_kept {
            return row.for_each(
                #[inline(always)]
                |span| {
                    let weights = span.load(kept);
                    span.store(y, lanewise!(thread, U16, |lane| weights[lane] * factor));
                },
            );
        }
        row.for_each(
            #[inline(always)]
            |span| {
                let (values, weights) =
                    (span.load(x), if is_logarithm == 0 { Some(weights(row, span, peak, scale)) } else { None });
                span.store(
                    y,
                    match weights {
                        Some(weights) => lanewise!(thread, U16, |lane| weights[lane] * factor),
                        None => lanewise!(thread, U16, |lane| thread.fma(values[lane] - peak, scale, factor)),
                    },
                );
            },
        );
    }
}

#[inline(always)]
fn weights<B: Simd, T: Float>(row: &Row<B, T>, span: Span, peak: f32, scale: f32) -> Vector {
    // Subtracting first is exact near the peak, however large that is.
    let (thread, values, scale_log2) = (row.thread, span.load(row.x), scale * LOG2_E);
    let powers = lanewise!(thread, U16, |lane| (values[lane] - peak) * scale_log2);
    lanewise!(thread, U16, |lane| thread.exp2(powers[lane]))
}

impl<const IS_CENTRED: bool> OnCpu for Moments<IS_CENTRED> {
    #[inline(always)]
    fn rescale<B: Simd, T: Float>(row: &Row<B, T>, parameters: Parameters) {
        let &Row { thread, x, y, weight, bias, length } = row;
        let mut moments = Self::new(
            #[inline(always)]
            || match length {
                // A second pass over a short row is cheaper than waiting for a sample in every one.
                ..=RUN => 0.0,
                _ => thread.across(Span { column: 0, count: None }.load(x), |a, b| a + b) / LANES as f32,
            },
            parameters,
        );
        let ([scale, centre], [factor, offset]) = loop {
            let frame @ [scale, centre] = moments.scale_and_centre();
            row.sum(
                #[inline(always)]
                |span, [sums, squares]| {
                    let values = span.load(x);
                    let distances = lanewise!(thread, U16, |lane| thread.fma(values[lane], scale, -centre));
                    let distances = span.padded(thread, distances, 0.0);
                    if IS_CENTRED {
                        *sums = thread.multiply_add(1.0, distances, *sums);
                    }
                    let earlier = thread.in_registers(*squares);
                    *squares =
                        lanewise!(thread, U16, |lane| thread.fma(distances[lane], distances[lane], earlier[lane]));
                },
                |sums| moments.add(sums),
            );
            match moments.merge(Team::<B, OneBlock>::new(thread, 1, 1), length) {
                Ok(rescale) => break (frame, rescale),
                Err(better) => moments = better,
            }
        };
        row.for_each(
            #[inline(always)]
            |span| {
                let values = span.load(x);
                let mut results =
                    lanewise!(thread, U16, |lane| thread.fma(thread.fma(values[lane], scale, -centre), factor, offset));
                if let Some(weight) = weight {
                    let (weights, normed) = (span.load(weight), results);
                    results = lanewise!(thread, U16, |lane| normed[lane] * weights[lane]);
                }
                if let Some(bias) = bias.filter(|_| IS_CENTRED) {
                    let (biases, weighted) = (span.load(bias), results);
                    results = lanewise!(thread, U16, |lane| weighted[lane] + biases[lane]);
                }
                span.store(y, results);
            },
        );
    }
}
