//! The safe, checked calls of softmax and layer norm.

use std::borrow::{Borrow, BorrowMut};

use super::launch::Job;
use super::{Exponentials, Moments};
use crate::backend::Device;
use crate::kernel::arguments::{Pass, require_scale};
use crate::kernel::{KernelError, ReadyDevice};
use crate::tensor::{Float, Matrix, Order};

/// Softmax along each row of a row-major matrix, or of a batch of them: `exp(x) / Σ exp(x)`.
///
/// It runs on any device, computes in `f32`, and rounds once. An element of -∞ gives 0. A row that has a NaN or +∞, or
/// nothing but -∞, gives NaNs. On a GPU, `bf16` needs sm_80, and it is fastest if every row starts and ends at a
/// multiple of 16 bytes. The manual gives [its precision](crate::manual::kernels#precision).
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
pub struct Softmax<'a, D: Device, T: Float> {
    device: &'a D,
    x: Matrix<&'a D::Buffer<T>>,
    scale: f32,
}

impl<'a, D: ReadyDevice, T: Float> Softmax<'a, D, T> {
    /// Describes the softmax of each row of `x`.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self { device, x: x.map(Borrow::borrow), scale: 1.0 }
    }

    /// Multiplies `x` by `scale` first. The scale is 1 over the temperature, and must be from 1e-30 to 1e30.
    #[doc(alias = "temperature")]
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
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
        let (pass, parameter) = (rows::<D, T>(self.device, self.x, y.map(BorrowMut::borrow_mut))?, self.scale);
        require_scale(parameter)?;
        self.device.normalise::<T, Exponentials>(Job { pass, weight: None, bias: None, parameter })
    }
}

/// Layer normalisation of each row of a row-major matrix, or of a batch of them: `(x - mean) / √(variance + epsilon) *
/// weight + bias`.
///
/// It runs on any device, computes in `f32`, and rounds once. The variance is the biased one, divided by the row's
/// length, as in PyTorch. A row may have any length and any finite elements. On a GPU, `bf16` needs sm_80, and it is
/// fastest if every row starts and ends at a multiple of 16 bytes. The manual gives [its
/// precision](crate::manual::kernels#precision).
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::LayerNorm;
/// use warploom::tensor::Matrix;
///
/// let (x, mut y) = (Matrix::row_major(&[1.0f32, 5.0], 1, 2), [0.0; 2]);
/// LayerNorm::new(&Cpu::new(), x).epsilon(0.0).bias(&[10.0, 20.0]).store(Matrix::row_major(&mut y, 1, 2))?;
/// assert_eq!(y, [9.0, 21.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "layer_norm")]
#[must_use = "nothing is computed until `store`"]
pub struct LayerNorm<'a, D: Device, T: Float> {
    device: &'a D,
    x: Matrix<&'a D::Buffer<T>>,
    weight: Option<&'a D::Buffer<T>>,
    bias: Option<&'a D::Buffer<T>>,
    epsilon: f32,
}

impl<'a, D: ReadyDevice, T: Float> LayerNorm<'a, D, T> {
    /// Describes the layer norm of each row of `x`, with a weight of 1 and a bias of 0.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self { device, x: x.map(Borrow::borrow), weight: None, bias: None, epsilon: 1e-5 }
    }

    /// Multiplies each normalised row by `weight` (gamma), which has one element for each column.
    #[doc(alias = "gamma")]
    pub fn weight(self, weight: &'a (impl Borrow<D::Buffer<T>> + ?Sized)) -> Self {
        Self { weight: Some(weight.borrow()), ..self }
    }

    /// Adds `bias` (beta), which has one element for each column, after the weight is applied.
    pub fn bias(self, bias: &'a (impl Borrow<D::Buffer<T>> + ?Sized)) -> Self {
        Self { bias: Some(bias.borrow()), ..self }
    }

    /// Sets the epsilon that is added to the variance. It must be finite and not negative. The default is 1e-5.
    #[doc(alias = "eps")]
    pub fn epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Computes the layer norm into `y`, which has the shape of `x`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if `x` or `y` is not row-major, does not fit its buffer or has an extent over 2³⁰;
    ///   if their shapes differ; if elements of `y` overlap; if the weight or the bias is not exactly as long as a row;
    ///   or if epsilon is negative or not finite.
    /// - [`KernelError::Unsupported`] for `bf16` on a GPU older than sm_80, or for 2³¹ rows or more in all.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        y: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let Self { device, x, weight, bias, epsilon } = self;
        let pass = rows::<D, T>(device, x, y.map(BorrowMut::borrow_mut))?;
        for (name, vector) in [("weight", weight), ("bias", bias)] {
            if let Some(length) =
                vector.map(|vector| device.length::<T>(vector)).filter(|&length| length != x.columns())
            {
                let reason = format!("it has {length} elements, but a row has {}", x.columns());
                return Err(KernelError::argument(name, reason));
            }
        }
        if !(0.0..=f32::MAX).contains(&epsilon) {
            return Err(KernelError::argument(
                "epsilon",
                format!("it is {epsilon}, but must be finite and not negative"),
            ));
        }
        device.normalise::<T, Moments>(Job { pass, weight, bias, parameter: epsilon })
    }
}

fn rows<'a, D: Device, T: Float>(
    device: &D,
    x: Matrix<&'a D::Buffer<T>>,
    y: Matrix<&'a mut D::Buffer<T>>,
) -> Result<Pass<'a, D, T>, KernelError<D::Error>> {
    Pass::check(device, x, y, (x.rows(), x.columns()), Order::RowMajor)
}
