//! The devices that have the ready kernels.

use super::arguments::Pass;
use super::rows::{self, Job, Statistic};
use super::{KernelError, transpose};
use crate::backend::{Cpu, Device, Gpu};
use crate::tensor::{Element, Float};

/// A [`Device`] with [`Transpose`](super::Transpose), [`Softmax`](super::Softmax) and
/// [`LayerNorm`](super::LayerNorm): a [`Cpu`], or any [`Gpu`]. Bound code by it that should run on them all.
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
    fn transpose<T: Element>(&self, pass: Pass<'_, Self, T>) -> Launched<Self> {
        transpose::on_gpu::<D, T>(self, pass)
    }

    fn normalise<T: Float, S: Statistic>(&self, job: Job<'_, Self, T>) -> Launched<Self> {
        rows::on_gpu::<D, T, S>(self, job)
    }
}
