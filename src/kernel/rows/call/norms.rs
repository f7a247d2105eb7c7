//! Layer norm and RMS norm.

use std::borrow::{Borrow, BorrowMut};

use super::Call;
use crate::backend::Device;
use crate::kernel::rows::{MeanSquare, Variance};
use crate::kernel::{KernelError, ReadyDevice};
use crate::tensor::{Float, Matrix};

const EPSILON: f32 = 1e-5;

/// Layer normalisation of each row of a row-major matrix, or of a batch of them: `(x - mean) / √(variance + epsilon) *
/// weight + bias`.
///
/// It runs on any device, computes in `f32`, and rounds once. The variance is the biased one, divided by the row's
/// length, as in PyTorch. A row may have any length and any finite elements. On a GPU, `bf16` needs sm_80. The manual
/// gives [its precision](crate::manual::kernels#precision).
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
pub struct LayerNorm<'a, D: Device, T: Float>(Call<'a, D, T>);

impl<'a, D: ReadyDevice, T: Float> LayerNorm<'a, D, T> {
    /// Describes the layer norm of each row of `x`, with a weight of 1 and a bias of 0.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self(Call::new(device, Some(x.map(Borrow::borrow)), EPSILON))
    }

    /// Describes a layer norm in place: `store` then reads its input from `y`.
    pub fn in_place(device: &'a D) -> Self {
        Self(Call::new(device, None, EPSILON))
    }

    /// Multiplies each normalised row by `weight` (gamma), which has one element for each column.
    #[doc(alias = "gamma")]
    pub fn weight(self, weight: &'a (impl Borrow<D::Buffer<T>> + ?Sized)) -> Self {
        Self(Call { weight: Some(weight.borrow()), ..self.0 })
    }

    /// Adds `bias` (beta), which has one element for each column, after the weight is applied.
    pub fn bias(self, bias: &'a (impl Borrow<D::Buffer<T>> + ?Sized)) -> Self {
        Self(Call { bias: Some(bias.borrow()), ..self.0 })
    }

    /// Sets the epsilon that is added to the variance. It must be finite and not negative. The default is 1e-5.
    #[doc(alias = "eps")]
    pub fn epsilon(self, epsilon: f32) -> Self {
        Self(Call { number: epsilon, ..self.0 })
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
        require_epsilon(self.0.number)?;
        self.0.store::<Variance>(y.map(BorrowMut::borrow_mut), None, false)
    }
}

/// RMS normalisation of each row of a row-major matrix, or of a batch of them: `x / √(mean(x²) + epsilon) * weight`.
///
/// It runs on any device, computes in `f32`, and rounds once. A row may have any length and any finite elements. A NaN gives
/// a row of NaNs, and an infinity one of NaNs and zeros. On a GPU, `bf16` needs sm_80.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::RmsNorm;
/// use warploom::tensor::Matrix;
///
/// // A layer's output joins the residual stream, and becomes the next layer's input.
/// let (mut x, mut residual) = ([1.0f32, -5.0], [3.0, 1.0]);
/// RmsNorm::in_place(&Cpu::new())
///     .epsilon(0.0)
///     .weight(&[10.0, 20.0])
///     .store_with_residual(Matrix::row_major(&mut x, 1, 2), Matrix::row_major(&mut residual, 1, 2))?;
/// assert_eq!((x, residual), ([10.0, -20.0], [4.0, -4.0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "rms_norm")]
#[must_use = "nothing is computed until `store`"]
pub struct RmsNorm<'a, D: Device, T: Float>(Call<'a, D, T>);

impl<'a, D: ReadyDevice, T: Float> RmsNorm<'a, D, T> {
    /// Describes the RMS norm of each row of `x`, with a weight of 1.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self(LayerNorm::new(device, x).0)
    }

    /// Describes an RMS norm in place: `store` then reads its input from `y`.
    pub fn in_place(device: &'a D) -> Self {
        Self(Call::new(device, None, EPSILON))
    }

    /// Multiplies each normalised row by `weight`, which has one element for each column.
    pub fn weight(self, weight: &'a (impl Borrow<D::Buffer<T>> + ?Sized)) -> Self {
        Self(Call { weight: Some(weight.borrow()), ..self.0 })
    }

    /// Sets the epsilon that is added to the mean square. It must be finite and not negative. The default is 1e-5.
    #[doc(alias = "rms_norm_eps")]
    pub fn epsilon(self, epsilon: f32) -> Self {
        Self(Call { number: epsilon, ..self.0 })
    }

    /// Computes the RMS norm into `y`, which has the shape of `x`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// As for [`LayerNorm::store`].
    pub fn store(
        self,
        y: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        require_epsilon(self.0.number)?;
        self.0.store::<MeanSquare>(y.map(BorrowMut::borrow_mut), None, false)
    }

    /// Adds `x` to `residual`, and computes the RMS norm of that rounded sum into `y`.
    ///
    /// # Errors
    ///
    /// As for [`LayerNorm::store`], with the rules of `y` for `residual`.
    #[doc(alias = "fused_add_rms_norm")]
    pub fn store_with_residual(
        self,
        y: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
        residual: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        require_epsilon(self.0.number)?;
        self.0.store::<MeanSquare>(y.map(BorrowMut::borrow_mut), Some(residual.map(BorrowMut::borrow_mut)), false)
    }
}

fn require_epsilon<E>(epsilon: f32) -> Result<(), KernelError<E>> {
    if (0.0..=f32::MAX).contains(&epsilon) {
        return Ok(());
    }
    Err(KernelError::argument("epsilon", format!("it is {epsilon}, but must be finite and not negative")))
}
