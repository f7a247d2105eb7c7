//! Softmax and log-softmax.

use std::borrow::{Borrow, BorrowMut};

use super::Call;
use crate::backend::Device;
use crate::kernel::arguments::require_scale;
use crate::kernel::rows::Exponentials;
use crate::kernel::{KernelError, ReadyDevice};
use crate::tensor::{Float, Matrix};

/// Softmax along each row of a row-major matrix, or of a batch of them: `exp(x) / Σ exp(x)`.
///
/// It runs on any device, computes in `f32`, and rounds once. An element of -∞ gives 0. A row that has a NaN or +∞, or
/// nothing but -∞, gives NaNs. On a GPU, `bf16` needs sm_80. The manual gives [its
/// precision](crate::manual::kernels#precision).
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Softmax;
/// use warploom::tensor::Matrix;
///
/// let (x, mut y) = ([7.0, 7.0, 1000.0, f32::NEG_INFINITY], [0.0; 4]);
/// Softmax::new(&Cpu::new(), Matrix::row_major(&x, 2, 2)).store(Matrix::row_major(&mut y, 2, 2))?;
/// assert_eq!(y, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing is computed until `store`"]
pub struct Softmax<'a, D: Device, T: Float>(Call<'a, D, T>);

impl<'a, D: ReadyDevice, T: Float> Softmax<'a, D, T> {
    /// Describes the softmax of each row of `x`.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self(Call::new(device, Some(x.map(Borrow::borrow)), 1.0))
    }

    /// Describes a softmax in place: `store` then reads its input from `y`.
    pub fn in_place(device: &'a D) -> Self {
        Self(Call::new(device, None, 1.0))
    }

    /// Multiplies `x` by `scale` first. The scale is 1 over the temperature, and must be from 1e-30 to 1e30.
    #[doc(alias = "temperature")]
    pub fn scale(self, scale: f32) -> Self {
        Self(Call { number: scale, ..self.0 })
    }

    /// Computes the softmax into `y`, which has the shape of `x`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if `x` or `y` is not row-major, does not fit its buffer or has an extent over 2³⁰;
    ///   if their shapes differ; if elements of `y` overlap; or if the scale is out of range.
    /// - [`KernelError::Unsupported`] for `bf16` on a GPU older than sm_80, or for 2³¹ rows or more in all.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        y: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        require_scale(self.0.number)?;
        self.0.store::<Exponentials>(y.map(BorrowMut::borrow_mut), None, false)
    }
}

/// Log-softmax along each row of a row-major matrix, or of a batch of them: `x - ln Σ exp(x)`.
///
/// It is as [`Softmax`] in all else, except that an element of -∞ gives -∞.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::LogSoftmax;
/// use warploom::tensor::Matrix;
///
/// // The softmax of the second would round to 0.
/// let mut x = [1000.0f32, 0.0];
/// LogSoftmax::in_place(&Cpu::new()).store(Matrix::row_major(&mut x, 1, 2))?;
/// assert_eq!(x.map(f32::round), [0.0, -1000.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "log_softmax")]
#[must_use = "nothing is computed until `store`"]
pub struct LogSoftmax<'a, D: Device, T: Float>(Call<'a, D, T>);

impl<'a, D: ReadyDevice, T: Float> LogSoftmax<'a, D, T> {
    /// Describes the log-softmax of each row of `x`.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self(Softmax::new(device, x).0)
    }

    /// Describes a log-softmax in place: `store` then reads its input from `y`.
    pub fn in_place(device: &'a D) -> Self {
        Self(Call::new(device, None, 1.0))
    }

    /// Multiplies `x` by `scale` first, as [`Softmax::scale`] does.
    pub fn scale(self, scale: f32) -> Self {
        Self(Call { number: scale, ..self.0 })
    }

    /// Computes the log-softmax into `y`, which has the shape of `x`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// As for [`Softmax::store`].
    pub fn store(
        self,
        y: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        require_scale(self.0.number)?;
        self.0.store::<Exponentials>(y.map(BorrowMut::borrow_mut), None, true)
    }
}
