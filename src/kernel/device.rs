//! The devices that have the ready kernels.

use super::arguments::Pass;
use super::rows::{self, Job, Statistic};
use super::{KernelError, transpose};
use crate::backend::{Cpu, Device, Gpu};
use crate::tensor::{Element, Float};

/// A [`Device`] that runs [`Transpose`](super::Transpose), [`Softmax`](super::Softmax) and
/// [`LayerNorm`](super::LayerNorm): a [`Cpu`], or any [`Gpu`].
///
/// Use it as the bound of code that should run on every device. The bound for a GEMM is [`Multiply`](super::Multiply).
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{KernelError, ReadyDevice, Softmax};
/// use warploom::tensor::Matrix;
///
/// fn probabilities<D: ReadyDevice>(device: &D, logits: &[f32]) -> Result<Vec<f32>, KernelError<D::Error>> {
///     let upload = || device.upload(logits).map_err(KernelError::Device);
///     let (x, mut y, n) = (upload()?, upload()?, logits.len());
///     Softmax::<D, f32>::new(device, Matrix::row_major(&*x, 1, n)).store(Matrix::row_major(&mut *y, 1, n))?;
///     device.download(&y).map_err(KernelError::Device)
/// }
///
/// assert_eq!(probabilities(&Cpu::new(), &[3.0, f32::NEG_INFINITY, 3.0])?, [0.5, 0.0, 0.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait ReadyDevice: Device {
    #[doc(hidden)]
    fn transpose<T: Element>(&self, pass: Pass<'_, Self, T>) -> Launched<Self>;

    #[doc(hidden)]
    fn normalise<T: Float, S: Statistic>(&self, job: Job<'_, Self, T>) -> Launched<Self>;
}

pub type Launched<D> = Result<<D as Device>::Report, KernelError<<D as Device>::Error>>;

impl ReadyDevice for Cpu {
    fn transpose<T: Element>(&self, pass: Pass<'_, Self, T>) -> Launched<Self> {
        transpose::on_cpu(self, pass)
    }

    fn normalise<T: Float, S: Statistic>(&self, job: Job<'_, Self, T>) -> Launched<Self> {
        rows::on_cpu::<T, S>(self, job)
    }
}

impl<D: Gpu> ReadyDevice for D {
    #[doc(hidden)]
    fn transpose<T: Element>(&self, pass: Pass<'_, Self, T>) -> Launched<Self> {
        transpose::on_gpu::<D, T>(self, pass)
    }

    #[doc(hidden)]
    fn normalise<T: Float, S: Statistic>(&self, job: Job<'_, Self, T>) -> Launched<Self> {
        rows::on_gpu::<D, T, S>(self, job)
    }
}
