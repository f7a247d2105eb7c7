//! Provides this GEMM as the `mma` of block programs on a CPU.

use half::bf16;

use super::loops;
use super::matrices::{HostMatrix, matrix_at};
use super::product::Product;
use crate::backend::Cpu;
use crate::block::{GlobalMatrix, MicroKernel};
use crate::tensor::Element;

fn on_host<T: Element>(GlobalMatrix { address, start, strides, extents, .. }: GlobalMatrix<T>) -> HostMatrix<T> {
    // Vector loads need a stride of 1, and an axis of extent 1 may be given any stride.
    let strides = [0, 1].map(|axis| if extents[axis] > 1 { strides[axis].into() } else { 1 });
    matrix_at::<T>(address, strides, extents).after(start)
}

macro_rules! micro_kernels {
    ($($element:ty),*) => {$(
        impl MicroKernel<$element> for Cpu {
            unsafe fn multiply(&self, operands: [GlobalMatrix<$element>; 2], sums: GlobalMatrix<f32>, adds: bool) {
                // SAFETY: the caller makes the same promise.
                unsafe { loops::multiply(&self.with_threads(1), &mut Product::wide(operands.map(on_host), on_host(sums), adds)) }
            }
        }
    )*};
}

micro_kernels!(f32, bf16);
