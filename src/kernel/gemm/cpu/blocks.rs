//! Provides this GEMM as the `mma` of block programs on a CPU.

use super::loops;
use super::matrices::matrix_at;
use super::product::{Batch, Product};
use crate::backend::Cpu;
use crate::block::{GlobalMatrix, MicroKernel};

impl MicroKernel for Cpu {
    unsafe fn multiply(&self, matrices: [GlobalMatrix<f32>; 3], adds: bool) {
        let [a, b, d] = matrices.map(|GlobalMatrix { address, start, strides, extents, .. }| {
            // Vector loads need a stride of 1, and an axis of extent 1 may be given any stride.
            let strides = [0, 1].map(|axis| if extents[axis] > 1 { strides[axis].into() } else { 1 });
            Batch { first: matrix_at::<f32>(address, strides, extents).after(start), stride: 0 }
        });
        let (c, beta) = if adds { (Some(d), 1.0) } else { (None, 0.0) };
        let mut product = Product::<f32> {
            a,
            b,
            prepacked: false,
            c,
            bias: None,
            d,
            adds,
            batches: 1,
            alpha: 1.0,
            beta,
            epilogue: None,
            transposed: false,
        };
        // SAFETY: the caller makes the same promise.
        unsafe { loops::multiply(&self.with_threads(1), &mut product) }
    }
}
