//! The devices that have the ready kernels.

use super::KernelError;
use crate::backend::{Cpu, Device, Gpu};

/// A [`Device`] that runs the ready kernels, such as [`Softmax`](super::Softmax): a [`Cpu`], or any [`Gpu`].
///
/// Use it as the bound of code that should run on every device. The bound for a GEMM is [`Multiply`](super::Multiply),
/// and that for attention is [`Attend`](super::Attend).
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
    const IS_GPU: bool;

    #[doc(hidden)]
    fn run_ready<K: Ready>(&self, job: K::Job<'_, Self>) -> Launched<Self>;
}

pub type Launched<D> = Result<<D as Device>::Report, KernelError<<D as Device>::Error>>;

/// A ready kernel's launch on each kind of device. No other crate can name one, and so make a job that is not checked.
pub trait Ready {
    type Job<'a, D: Device>;

    fn on_cpu(cpu: &Cpu, job: Self::Job<'_, Cpu>) -> Launched<Cpu>;
    fn on_gpu<D: Gpu>(gpu: &D, job: Self::Job<'_, D>) -> Launched<D>;
}

impl ReadyDevice for Cpu {
    const IS_GPU: bool = false;

    fn run_ready<K: Ready>(&self, job: K::Job<'_, Self>) -> Launched<Self> {
        K::on_cpu(self, job)
    }
}

impl<D: Gpu> ReadyDevice for D {
    #[doc(hidden)]
    const IS_GPU: bool = true;

    #[doc(hidden)]
    fn run_ready<K: Ready>(&self, job: K::Job<'_, Self>) -> Launched<Self> {
        K::on_gpu(self, job)
    }
}
