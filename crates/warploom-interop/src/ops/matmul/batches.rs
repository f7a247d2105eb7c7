//! Broadcasts the operands of a product, and cuts it into as few batched GEMMs as their strides allow.

use warploom::tensor::Matrix;

use crate::array::{Axis, PerAxis};
use crate::ops::strides::{Shared, merged};
use crate::{Array, Error, Result};

/// An array, seen as a batch of matrices.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub shape: &'a [usize],
    strides: &'a [i64],
    /// Whether it has an axis for the rows, and one for the columns. A vector lacks one.
    has: [bool; 2],
}

impl<'a> Operand<'a> {
    pub fn left(a: &'a Array) -> Self {
        Self { shape: a.shape(), strides: &a.strides, has: [a.shape().len() > 1, true] }
    }

    pub fn right(b: &'a Array) -> Self {
        Self { has: [true, b.shape().len() > 1], ..Self::left(b) }
    }

    /// An array with the shape of the product of these two.
    pub fn result(array: &'a Array, a: &[usize], b: &[usize]) -> Self {
        Self { has: [a.len() > 1, b.len() > 1], ..Self::left(array) }
    }

    /// Packed weights, which have no strides.
    pub fn packed(shape: &'a [usize; 2]) -> Self {
        Self { shape, strides: &[0, 0], has: [true; 2] }
    }

    fn batch_rank(self) -> usize {
        self.shape.len() - self.has.iter().filter(|&&has| has).count()
    }

    /// The batch axis that lies this far from the last. One that it lacks is broadcast.
    fn batch_axis(self, from_last: usize) -> Axis {
        let axis = self.batch_rank().checked_sub(1 + from_last).filter(|&axis| self.shape[axis] != 1);
        axis.map_or((1, 0), |axis| (self.shape[axis], self.strides[axis]))
    }

    fn own_axes(self) -> [Axis; 2] {
        let axis = |has: bool, axis: usize| if has { (self.shape[axis], self.strides[axis]) } else { (1, 0) };
        [axis(self.has[0], self.batch_rank()), axis(self.has[1], self.shape.len().wrapping_sub(1))]
    }

    /// One matrix of the batch.
    pub fn form(self) -> Matrix<()> {
        form(self.own_axes())
    }
}

fn form([(rows, down), (columns, along)]: [Axis; 2]) -> Matrix<()> {
    Matrix::row_major((), rows, columns).with_strides(down as isize, along as isize)
}

/// The matrix of some scales. One scale may have any rank, and those of groups are a batch.
pub fn scales(name: &str, scales: &Array) -> Result<Matrix<()>> {
    let [(batches, stride), rows, columns] = scales.last_axes();
    if scales.shape().len() > 3 || stride < 0 || scales.shape().len() == 1 && columns.0 != 1 {
        return Err(Error::argument(
            name,
            format!("its shape is {:?}, but must be that of a matrix, or one scale", scales.shape()),
        ));
    }
    Ok(form([rows, columns]).batched(batches, stride as usize))
}

/// The shape of the product. Groups take B's batch axis.
pub fn shape(a: Operand<'_>, b: Operand<'_>, is_grouped: bool) -> Result<PerAxis<usize>> {
    let refusal =
        |reason: String| Error::Argument(format!("{:?} cannot be multiplied by {:?}: {reason}", a.shape, b.shape));
    let ([(m, _), (k, _)], [(depth, _), (n, _)]) = (a.own_axes(), b.own_axes());
    if k != depth {
        return Err(refusal(format!("`a` has {k} columns, and `b` has {depth} rows")));
    }
    let rank = if is_grouped { 0 } else { a.batch_rank().max(b.batch_rank()) };
    let batch = (0..rank).rev().map(|axis| match (a.batch_axis(axis).0, b.batch_axis(axis).0) {
        (1, extent) | (extent, 1) => Ok(extent),
        (of_a, of_b) if of_a == of_b => Ok(of_a),
        (of_a, of_b) => Err(refusal(format!("a batch axis of {of_a} meets one of {of_b}"))),
    });
    batch.chain([a.has[0].then_some(m), b.has[1].then_some(n)].into_iter().flatten().map(Ok)).collect()
}

/// One batched GEMM, and the outer axes along which it is repeated.
pub struct Product {
    pub a: Matrix<()>,
    pub b: Matrix<()>,
    pub c: Matrix<()>,
    pub d: Matrix<()>,
    outer: PerAxis<Shared<4>>,
}

impl Product {
    /// The operands are A, B, C and D, whose shapes agree.
    pub fn new(operands @ [_, b, _, d]: [Operand<'_>; 4], is_grouped: bool) -> Self {
        let axis = |axis: usize| (d.batch_axis(axis).0, operands.map(|operand| operand.batch_axis(axis).1));
        let (mut outer, mut own) = (merged((0..d.batch_rank()).rev().map(axis)), operands.map(Operand::own_axes));
        // Matrices that share B and follow each other are one taller matrix, which is much faster if they are short.
        if let Some(&(extent, strides @ [_, 0, ..])) = outer.last() {
            let stacked = |which: usize| match own[which] {
                [(1, _), columns @ (length, step)] if strides[which] >= length as i64 && (step == 1 || length <= 1) => {
                    Some([(extent, strides[which]), columns])
                }
                [(rows @ 2.., down), columns @ (_, 1)] if strides[which] == rows as i64 * down => {
                    Some([(extent * rows, down), columns])
                }
                _ => None,
            };
            if let [Some(a), Some(c), Some(d)] = [0, 2, 3].map(stacked) {
                (own[0], own[2], own[3]) = (a, c, d);
                outer.pop();
            }
        }
        let is_batch = outer.last().is_some_and(|(_, strides)| strides.iter().all(|&stride| stride >= 0));
        let (count, strides) = if is_batch { outer.pop() } else { None }.unwrap_or((1, [0; 4]));
        let batched = |which: usize| match strides[which] {
            0 if which < 3 => form(own[which]),
            stride => form(own[which]).batched(count, stride as usize),
        };
        let [a, mut matrices, c, d] = [0, 1, 2, 3].map(batched);
        if is_grouped {
            // A negative stride wraps, and is then refused as reaching outside the buffer.
            matrices = matrices.batched(b.shape[0], b.batch_axis(0).1 as usize);
        }
        Self { a, b: matrices, c, d, outer }
    }

    /// Where the four operands start in each GEMM.
    pub fn offsets(&self) -> impl Iterator<Item = [i64; 4]> {
        // An empty result still has its arguments checked, once.
        let is_empty = self.d.rows() == 0 || self.d.columns() == 0 || self.d.batches() == 0;
        let count = self.outer.iter().map(|&(extent, _)| extent).product::<usize>();
        (0..if is_empty { count.min(1) } else { count }).map(|mut number| {
            self.outer.iter().rev().fold([0; 4], |offsets, &(extent, strides)| {
                let index = (number % extent) as i64;
                number /= extent;
                std::array::from_fn(|which| offsets[which] + index * strides[which])
            })
        })
    }
}
