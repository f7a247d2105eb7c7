//! The devices that can run a GEMM.

use std::num::NonZero;

use super::call::Outcome;
use super::element::GemmElement;
use super::epilogue::Fused;
use super::error::GemmError;
use super::operands::{Operands, Request};
use super::plan::Plan;
use super::storage::{Factor, Memory};
use super::workspace::Workspace;
use crate::backend::Device;
use crate::tensor::{Element, Matrix};

/// A [`Device`] that has a [`Gemm`](super::Gemm) kernel for elements of type `T`.
///
/// Use it as the bound of code that should multiply on every device. All devices multiply `f32`, `f16`, `bf16` and
/// `i8`, and a CPU also `f64`. `A` and `B` differ from `T` for [`Gemm::mixed`](super::Gemm::mixed) and
/// [`Gemm::int4`](super::Gemm::int4).
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, GemmError, Multiply};
/// use warploom::tensor::Matrix;
///
/// fn square<D: Multiply<f32>>(device: &D, a: &[f32], n: usize) -> Result<Vec<f32>, GemmError<D::Error>> {
///     let upload = || device.upload(a).map_err(GemmError::Device);
///     let (a, mut d) = (upload()?, upload()?);
///     let a = Matrix::row_major(&*a, n, n);
///     Gemm::<D, f32>::new(device, a, a).store(Matrix::row_major(&mut *d, n, n))?;
///     device.download(&d).map_err(GemmError::Device)
/// }
///
/// assert_eq!(square(&Cpu::new(), &[1.0, 2.0, 3.0, 4.0], 2)?, [7.0, 10.0, 15.0, 22.0]);
/// assert_eq!(<Cpu as Multiply<f32>>::KERNELS, ["simd"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no kernel that multiplies matrices of `{A}` and `{B}` for `{T}`",
    note = "every device multiplies `f32`, `f16`, `bf16` and `i8`, and a CPU also `f64`"
)]
pub trait Multiply<T: GemmElement, A: Element = T, B: Factor = T>: Device {
    /// The kernel names that [`Gemm::with_kernel`](super::Gemm::with_kernel) takes, fastest first.
    const KERNELS: &'static [&'static str];

    #[doc(hidden)]
    fn run<E: Fused<T>>(
        &self,
        request: Request<'_, Self, T, E, A, B>,
        options: GemmOptions<'_, Self, T>,
    ) -> Result<Outcome<Self::Report>, GemmError<Self::Error>>;

    /// Runs a GEMM with no options, if the device has a shorter way for it that needs no other check.
    #[doc(hidden)]
    #[inline(always)]
    fn run_small(
        _: &Operands<'_, Self, T, A, B>,
        _: &mut Matrix<Memory<&mut Self::Buffer<T::Destination>>>,
    ) -> Option<Outcome<Self::Report>> {
        None
    }

    /// The plans, with the best first.
    #[doc(hidden)]
    fn plans<E: Fused<T>>(
        &self,
        request: Request<'_, Self, T, E, A, B>,
        options: GemmOptions<'_, Self, T>,
        are_timed: bool,
    ) -> Result<Vec<Plan>, GemmError<Self::Error>>;
}

/// The caller's choices of how to run a GEMM.
pub struct GemmOptions<'a, D: Device, T: GemmElement> {
    /// The forced kernel, which is one of the device's `KERNELS`.
    pub(super) kernel: Option<&'static str>,
    /// The kernels that have the epilogue.
    pub(super) fused: &'static [&'static str],
    pub(super) plan: Option<Plan>,
    pub(super) slices: Option<NonZero<u32>>,
    pub(super) workspace: &'a mut Workspace<D, T>,
}
