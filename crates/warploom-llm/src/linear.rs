//! A linear layer, with weights in bf16 or int4.

use std::rc::Rc;

use anyhow::Result;
use clap::ValueEnum;
use warploom::half::bf16;
use warploom::kernel::{Activation, Factor, Gemm, Int4Weights, Multiply, Workspace};
use warploom::tensor::Matrix;

use crate::machine::Machine;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Bf16,
    Int4,
}

/// What becomes of a product.
#[derive(Clone, Copy)]
pub enum Ending {
    Store,
    /// It is added to what the output holds.
    Add,
    /// Each pair of columns is a gate and its value.
    SwiGlu,
}

enum Weights<D: Machine> {
    /// The embeddings may be the same buffer.
    Bf16(Rc<D::Buffer<bf16>>),
    Int4(Int4Weights<bf16, D>),
}

pub struct Linear<D: Machine> {
    weights: Weights<D>,
    bias: Option<Box<D::Buffer<bf16>>>,
    inputs: usize,
    outputs: usize,
}

impl<D: Machine> Linear<D> {
    /// `weights` has a row of `inputs` for each output. With a `group`, they are quantised in groups of so many.
    pub fn new(
        device: &D,
        weights: &[bf16],
        bias: Option<&[bf16]>,
        inputs: usize,
        group: Option<usize>,
    ) -> Result<Self> {
        let outputs = weights.len() / inputs;
        let weights = match group {
            None => Weights::Bf16(device.upload(weights)?.into()),
            Some(group) => Weights::Int4(
                Int4Weights::asymmetric(Matrix::column_major(weights, inputs, outputs), group)?.upload(device)?,
            ),
        };
        Ok(Self { weights, bias: bias.map(|bias| device.upload(bias)).transpose()?, inputs, outputs })
    }

    pub fn tied(weights: Rc<D::Buffer<bf16>>, inputs: usize, outputs: usize) -> Self {
        Self { weights: Weights::Bf16(weights), bias: None, inputs, outputs }
    }

    pub fn apply(
        &self,
        (device, workspace): (&D, &mut Workspace<D, bf16>),
        (x, rows): (&D::Buffer<bf16>, usize),
        ending: Ending,
        y: &mut D::Buffer<bf16>,
    ) -> Result<()> {
        let x = Matrix::row_major(x, rows, self.inputs);
        match &self.weights {
            Weights::Bf16(weights) => {
                let gemm = Gemm::<D, bf16>::new(device, x, Matrix::column_major(&**weights, self.inputs, self.outputs));
                self.finish(gemm.with_workspace(workspace), rows, ending, y)
            }
            Weights::Int4(weights) => {
                self.finish(Gemm::int4(device, x, weights).with_workspace(workspace), rows, ending, y)
            }
        }
    }

    fn finish<'a, B: Factor>(
        &'a self,
        gemm: Gemm<'a, D, bf16, Activation, bf16, B>,
        rows: usize,
        ending: Ending,
        y: &mut D::Buffer<bf16>,
    ) -> Result<()>
    where
        D: Multiply<bf16, bf16, B>,
    {
        let gemm = self.bias.iter().fold(gemm, |gemm, bias| gemm.bias(&**bias));
        let (gemm, columns) = match ending {
            Ending::Store => (gemm, self.outputs),
            Ending::Add => (gemm.plus_destination(1.0), self.outputs),
            Ending::SwiGlu => (gemm.swiglu(), self.outputs / 2),
        };
        gemm.store(Matrix::row_major(y, rows, columns))?;
        Ok(())
    }
}
