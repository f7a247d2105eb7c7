//! ndarray's views as operands.

use ndarray::{ArrayView2, ArrayViewMut2};

use super::storage::{GemmInput, GemmOutput, Memory};
use crate::Sealed;
use crate::backend::Cpu;
use crate::tensor::{Element, Matrix};

impl<T> Sealed for ArrayView2<'_, T> {}
impl<T> Sealed for ArrayViewMut2<'_, T> {}

/// Lets a CPU read an ndarray view, with any strides, as an operand.
///
/// ```
/// use ndarray::{Array2, array, s};
/// use warploom::backend::Cpu;
/// use warploom::kernel::Gemm;
///
/// let (a, mut d) = (array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]], Array2::zeros((2, 2)));
/// Gemm::new(&Cpu::new(), a.slice(s![..;-1, ..]), a.t()).store(d.view_mut())?;
/// assert_eq!(d, array![[32.0, 77.0], [14.0, 32.0]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl<'a, 'view: 'a, T: Element> GemmInput<'a, Cpu, T> for ArrayView2<'view, T> {
    fn into_matrix(self) -> Matrix<Memory<&'a [T]>> {
        describe(self.as_ptr(), self.dim(), self.strides())
    }
}

impl<'a, 'view: 'a, T: Element> GemmOutput<'a, Cpu, T> for ArrayViewMut2<'view, T> {
    fn into_matrix(mut self) -> Matrix<Memory<&'a mut [T]>> {
        describe(self.as_mut_ptr(), self.dim(), self.strides())
    }
}

/// The matrix of an ndarray view. ndarray guarantees that the distance between its furthest elements fits an `isize`.
fn describe<T, Buffer>(first: *const T, (rows, columns): (usize, usize), strides: &[isize]) -> Matrix<Memory<Buffer>> {
    let reaches = [rows.saturating_sub(1) as isize * strides[0], columns.saturating_sub(1) as isize * strides[1]];
    let before: usize = reaches.iter().map(|&reach| reach.min(0).unsigned_abs()).sum();
    let length = reaches[0].unsigned_abs() + reaches[1].unsigned_abs() + 1;
    let memory = Memory::Interspersed { address: first.wrapping_sub(before).expose_provenance() as u64, length };
    Matrix::row_major(memory, rows, columns).with_strides(strides[0], strides[1]).starting_at(before)
}
