//! The results of attention to some of the keys: how they merge, and where they go.

use core::f32::consts::LN_2;

use typenum::{U1, U4};

use super::Heads;
use super::sequences::Sequence;
use crate::backend::{Backend, GlobalMut, KernelArgument, Math, PointerMut};
use crate::shape::Extent;
use crate::tensor::{Float, Fragment, Tensor};
use crate::unroll;

type PerQuery<B> = Tensor<GlobalMut<B, f32>, (i32, i32, i32)>;

/// A tensor with a first axis for the parts of the keys, and then the axes of Q.
pub type Parts<P> = Tensor<P, (i32, i32, i32, i32, i32), (i64, i64, i64, i64, U1)>;

/// The columns that a thread merges at a time.
pub const COLUMNS: i32 = 4;

/// A few columns of one row's attention to some of the keys.
#[derive(Clone, Copy)]
pub struct Partial {
    /// The score whose weight is 1.
    pub max: f32,
    /// The sum of the weights.
    pub sum: f32,
    /// The weighted sum of the values.
    pub values: Fragment<f32, U4>,
}

impl Partial {
    /// That of no keys. The maximum is finite, so that two such merge with no NaN.
    #[inline(always)]
    pub fn empty() -> Self {
        Self { max: f32::MIN, sum: 0.0, values: Fragment::zero() }
    }

    /// With no weight and no values, if it `is_ignored`.
    #[inline(always)]
    pub fn unless(self, is_ignored: bool) -> Self {
        let kept = |value: f32, otherwise: f32| if is_ignored { otherwise } else { value };
        Self {
            max: kept(self.max, f32::NEG_INFINITY),
            sum: self.sum,
            values: self.values.map(|value| kept(value, 0.0)),
        }
    }

    /// Merges up to eight others into this. They are all loaded first, so that they wait for the memory together.
    #[inline(always)]
    pub fn merge<B: Backend, N: Extent>(self, thread: B, scale_log2: f32, load: impl Fn(usize) -> Self) -> Self {
        let (mut others, mut max) = ([self; 8], self.max);
        unroll!(B, N, |index| others[index] = load(index));
        unroll!(B, N, |index| max = max.max(others[index].max));
        let own = thread.exp2((self.max - max) * scale_log2);
        let mut merged = Self { max, sum: own * self.sum, values: self.values.map(|value| own * value) };
        unroll!(B, N, |index| {
            let weight = thread.exp2((others[index].max - max) * scale_log2);
            merged.sum = thread.fma(weight, others[index].sum, merged.sum);
            merged.values = thread.multiply_add(weight, others[index].values, merged.values);
        });
        merged
    }
}

/// The factor that normalises an output: 1 over the sum of its weights, or 0 if it has none.
#[inline(always)]
pub fn normaliser(thread: impl Backend, sum: f32) -> f32 {
    if sum == 0.0 { 0.0 } else { thread.reciprocal(sum) }
}

/// The natural logarithm of a sum of weights, where 1 stands for 2 to the power `max_log2`.
#[inline(always)]
pub fn log_sum_exp(thread: impl Backend, max_log2: f32, sum: f32) -> f32 {
    (max_log2 + thread.log2(sum)) * LN_2
}

#[derive(Clone, Copy, KernelArgument)]
pub struct Results<B: Backend, T: Float> {
    pub o: Heads<GlobalMut<B, T>>,
    pub log_sum_exp: Option<PerQuery<B>>,
    /// If the keys are split, the results go here for a second launch to merge. A row ends with its maximum and sum.
    pub parts: Option<Parts<GlobalMut<B, f32>>>,
}

impl<B: Backend, T: Float> Results<B, T> {
    /// Stores the columns from `column` on, for this head and query.
    #[inline(always)]
    pub fn store(
        &self,
        thread: B,
        (sequence, part): (&Sequence, u32),
        [head, query, column]: [i32; 3],
        scale_log2: f32,
        Partial { max, sum, values }: Partial,
    ) {
        if let Some(parts) = self.parts {
            let at = |column| parts.at([part as i32, sequence.index, head, query, column]);
            at(column).store(values);
            if column == 0 {
                at(self.o.extents().3).store::<U4>([max, sum, 0.0, 0.0].into());
            }
            return;
        }
        let (batch, token, factor) = (sequence.queries.batch, sequence.queries.first + query, normaliser(thread, sum));
        self.o.at([batch, head, token, column]).store(thread.round_to::<T, U4>(values.map(|value| value * factor)));
        if let (Some(tensor), 0) = (self.log_sum_exp, column) {
            tensor.at([batch, head, token]).write(log_sum_exp(thread, max * scale_log2, sum));
        }
    }
}
