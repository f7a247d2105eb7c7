//! Argmax.

use std::borrow::{Borrow, BorrowMut};

use crate::backend::Device;
use crate::kernel::arguments::place;
use crate::kernel::rows::launch::Searching;
use crate::kernel::{KernelError, ReadyDevice};
use crate::tensor::{Float, Matrix, Order};

/// The index of the greatest element of each row of a row-major matrix, or of a batch of them.
///
/// It runs on any device. As in PyTorch, the first of equal elements wins, and a NaN is greater than any number.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Argmax;
/// use warploom::tensor::Matrix;
///
/// let (logits, mut tokens) = ([0.5f32, 2.0, 2.0, -1.0, -3.0, -2.0], [0; 2]);
/// Argmax::new(&Cpu::new(), Matrix::row_major(&logits, 2, 3)).store(&mut tokens)?;
/// assert_eq!(tokens, [1, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "greedy")]
#[must_use = "nothing is computed until `store`"]
pub struct Argmax<'a, D: Device, T: Float> {
    device: &'a D,
    x: Matrix<&'a D::Buffer<T>>,
}

impl<'a, D: ReadyDevice, T: Float> Argmax<'a, D, T> {
    /// Describes the argmax of each row of `x`.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self { device, x: x.map(Borrow::borrow) }
    }

    /// Stores an index for each row of each matrix. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if `x` is not row-major, does not fit its buffer, has an extent over 2³⁰ or has empty
    ///   rows; or if `indices` is not exactly as long as there are rows.
    /// - [`KernelError::Unsupported`] for `bf16` on a GPU older than sm_80, or for 2³¹ rows or more in all.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        indices: &mut (impl BorrowMut<D::Buffer<i32>> + ?Sized),
    ) -> Result<D::Report, KernelError<D::Error>> {
        let (Self { device, x }, indices) = (self, indices.borrow_mut());
        let placed = place::<D, T, _>(device, "x", x, Order::RowMajor)?;
        let (rows, length) = (x.batches() * x.rows(), device.length::<i32>(indices));
        if length != rows {
            return Err(KernelError::argument(
                "indices",
                format!("it has {length} elements, but there are {rows} rows"),
            ));
        } else if x.columns() == 0 && rows > 0 {
            return Err(KernelError::argument("x", "its rows are empty, and so have no greatest element"));
        }
        device.run_ready::<Searching<T>>((placed, indices))
    }
}
