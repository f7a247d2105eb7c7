//! The safe, checked call of a GEMM.

use std::borrow::Borrow;
use std::num::NonZero;

use num_traits::{One, Zero};

use super::cpu::Prepacked;
use super::element::GemmElement;
use super::epilogue::{Activation, Fused};
use super::error::GemmError;
use super::job::{GemmOptions, Multiply};
use super::operands::{Operands, Request};
use super::storage::{GemmInput, GemmOutput, Memory};
use super::workspace::Workspace;
use crate::backend::{Cpu, Device};
use crate::tensor::Matrix;

/// Matrix multiplication (GEMM), `D = alpha * A * B + beta * C`, on any device, with an optional bias and epilogue.
///
/// Each matrix has its own order, leading dimension and start, or on a CPU [any strides](Matrix::with_strides). Any
/// size may be 0. As in BLAS, A and B are not read if alpha is 0, and C is not read if beta is 0. All arguments are
/// checked before anything is written.
///
/// If D is [batched](Matrix::batched), this is a strided batched GEMM: each other matrix is either batched alike, or is
/// one matrix that the whole batch shares.
///
/// [`GemmElement`] lists the types, and [the manual](crate::manual::gemm#kernels) the kernels and the GPUs that they
/// need.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Gemm;
/// use warploom::tensor::Matrix;
///
/// let a = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
/// let a = Matrix::row_major(&a, 2, 3);
/// let mut d = [100.0; 4];
/// Gemm::new(&Cpu::new(), a, a.transposed()).plus_destination(2.0).store(Matrix::row_major(&mut d, 2, 2))?;
/// assert_eq!(d, [214.0, 232.0, 232.0, 277.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "matmul", alias = "sgemm", alias = "dgemm", alias = "hgemm")]
#[doc(alias = "mm", alias = "bmm", alias = "addmm", alias = "baddbmm", alias = "linear")]
#[doc(alias = "GemmUniversal", alias = "GemmUniversalAdapter", alias = "GemmBatched")]
#[doc(alias = "cublasSgemm", alias = "cublasGemmEx", alias = "cublasGemmStridedBatchedEx", alias = "cublasLtMatmul")]
#[must_use = "nothing is computed until `store`"]
pub struct Gemm<'a, D: Device, T: GemmElement, E = Activation> {
    operands: Operands<'a, D, T>,
    epilogue: E,
    kernel: Option<&'a str>,
    slices: Option<u32>,
    workspace: Option<&'a mut Workspace<D, T>>,
}

/// The record of a [`Gemm`] that has run: its kernel, its split of K and the device's report.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Gemm;
/// use warploom::tensor::Matrix;
///
/// let (a, mut d) = (Matrix::row_major(&[1.0f32; 4], 2, 2), [0.0; 4]);
/// let outcome = Gemm::new(&Cpu::new(), a, a).store(Matrix::row_major(&mut d, 2, 2))?;
/// assert_eq!((outcome.kernel, outcome.slices), ("simd", 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome<Report> {
    /// The name of the kernel that was chosen.
    pub kernel: &'static str,
    /// The number of split-K slices, which is 1 if K was not split.
    pub slices: u32,
    /// The device's [report](Device::Report) on the launches. An empty D needs none, and gives an empty report.
    pub report: Report,
}

impl<'a, D: Multiply<T>, T: GemmElement> Gemm<'a, D, T> {
    /// Describes the GEMM `A * B`. The buffers must be the device's own: on the host, slices, vectors or arrays.
    pub fn new(device: &'a D, a: impl GemmInput<'a, D, T>, b: impl GemmInput<'a, D, T>) -> Self {
        Self::of(device, a.into_matrix(), b.into_matrix())
    }

    fn of(device: &'a D, a: Matrix<Memory<&'a D::Buffer<T>>>, b: Matrix<Memory<&'a D::Buffer<T>>>) -> Self {
        let operands = Operands { device, a, b, c: None, bias: None, alpha: One::one(), beta: Zero::zero() };
        Self { operands, epilogue: Activation::NONE, kernel: None, slices: None, workspace: None }
    }

    /// Applies ReLU, which replaces each negative element of the result with 0. It replaces any earlier activation.
    #[doc(alias = "LinearCombinationRelu", alias = "CUBLASLT_EPILOGUE_RELU")]
    pub fn relu(self) -> Self {
        Self { epilogue: Activation::RELU, ..self }
    }

    /// Applies the exact GELU, `x Φ(x)`, to within 1e-6. It replaces any earlier activation.
    #[doc(alias = "LinearCombinationGELU")]
    pub fn gelu(self) -> Self
    where
        T: GemmElement<Scalar = f32>,
    {
        Self { epilogue: Activation::GELU, ..self }
    }

    /// Applies an [`Epilogue`](super::Epilogue) of your own to each element of the result, in place of any activation.
    pub fn epilogue<E: Fused<T>>(self, epilogue: E) -> Gemm<'a, D, T, E> {
        let Self { operands, kernel, slices, workspace, .. } = self;
        Gemm { operands, epilogue, kernel, slices, workspace }
    }
}

impl<'a, T: GemmElement> Gemm<'a, Cpu, T>
where
    Cpu: Multiply<T>,
{
    /// Describes the GEMM `A * B`, with a [`Prepacked`] B that was made for this CPU's SIMD level.
    pub fn prepacked(cpu: &'a Cpu, a: impl GemmInput<'a, Cpu, T>, b: &'a Prepacked<T>) -> Self {
        Self::of(cpu, a.into_matrix(), b.matrix())
    }
}

impl<'a, D: Multiply<T>, T: GemmElement, E: Fused<T>> Gemm<'a, D, T, E> {
    /// Sets alpha, the factor of `A * B`. The default is 1.
    #[doc(alias = "LinearCombination")]
    pub fn alpha(mut self, alpha: T::Scalar) -> Self {
        self.operands.alpha = alpha;
        self
    }

    /// Adds `beta * C`, in place of any earlier C.
    ///
    /// ```
    /// # use warploom::{backend::Cpu, kernel::Gemm, tensor::Matrix};
    /// let (a, b) = (Matrix::row_major(&[1.0f32, 2.0], 2, 1), Matrix::row_major(&[3.0, 4.0], 1, 2));
    /// // C need not have the order of D.
    /// let (c, mut d) = (Matrix::column_major(&[1.0, 2.0, 3.0, 4.0], 2, 2), [0.0; 4]);
    /// Gemm::new(&Cpu::new(), a, b).alpha(10.0).plus(-1.0, c).store(Matrix::row_major(&mut d, 2, 2))?;
    /// assert_eq!(d, [29.0, 37.0, 58.0, 76.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "LinearCombination", alias = "beta")]
    pub fn plus(mut self, beta: T::Scalar, c: impl GemmInput<'a, D, T::Destination>) -> Self {
        (self.operands.beta, self.operands.c) = (beta, Some(c.into_matrix()));
        self
    }

    /// Adds `beta` times the old contents of D, as BLAS does, in place of any earlier C.
    #[doc(alias = "beta")]
    pub fn plus_destination(mut self, beta: T::Scalar) -> Self {
        (self.operands.beta, self.operands.c) = (beta, None);
        self
    }

    /// Adds `bias`, which has one element for each column of D, to every row.
    #[doc(alias = "CUBLASLT_EPILOGUE_BIAS")]
    pub fn bias(mut self, bias: &'a (impl Borrow<D::Buffer<T::Destination>> + ?Sized)) -> Self {
        self.operands.bias = Some(bias.borrow());
        self
    }

    /// Forces the choice of kernel, to one of the device's [`KERNELS`](Multiply::KERNELS).
    pub fn with_kernel(self, name: &'a str) -> Self {
        Self { kernel: Some(name), ..self }
    }

    /// Forces a split-K GEMM with this many slices, or as near under that as whole tiles allow. Only a GPU can split.
    ///
    /// The slices' partial sums are kept in `f32` or `i32` and added in order, so every run gives the same bits.
    #[doc(alias = "GemmSplitKParallel", alias = "split_k_slices")]
    pub fn with_split_k(self, slices: u32) -> Self {
        Self { slices: Some(slices), ..self }
    }

    /// Takes any temporary device memory from `workspace`. Without one, it is allocated and freed on the stream.
    pub fn with_workspace(self, workspace: &'a mut Workspace<D, T>) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// Runs the GEMM, and writes the result to `d`. On a card it returns once the launches are queued.
    ///
    /// # Errors
    ///
    /// D is unchanged after any error but the last of these.
    ///
    /// - [`GemmError::Matrix`] if an operand does not fit its buffer, or on a GPU has strides other than an order and a
    ///   leading dimension.
    /// - [`GemmError::Shape`] or [`GemmError::Batches`] if the operands' sizes or batch counts disagree.
    /// - [`GemmError::OverlappingElements`] or [`GemmError::OverlappingBatch`] if D may overlap itself.
    /// - [`GemmError::TooLarge`] for an extent over 2³¹ - 2¹⁶, and [`GemmError::TooManyTiles`] for a launch of 2³¹
    ///   tiles or more.
    /// - [`GemmError::UnknownKernel`] or [`GemmError::NoSlices`] for a wrong kernel name, or a split into 0 slices.
    /// - [`GemmError::Unsuitable`] if neither the forced kernel nor, with none forced, any other suits the GPU's
    ///   architecture, the operands' orders and the epilogue; or on a CPU if K is split, or B was prepacked for another
    ///   SIMD level.
    /// - [`GemmError::Device`] if an allocation or a launch fails, or the simulator finds a fault.
    pub fn store<'d>(self, d: impl GemmOutput<'d, D, T::Destination>) -> Result<Outcome<D::Report>, GemmError<D::Error>>
    where
        D: 'd,
        T: 'd,
    {
        let known = |name: &str| {
            let unknown = || GemmError::UnknownKernel { name: name.into(), element: T::NAME, available: D::KERNELS };
            D::KERNELS.iter().copied().find(|&known| known == name).ok_or_else(unknown)
        };
        let kernel = self.kernel.map(known).transpose()?;
        let slices = self.slices.map(|slices| NonZero::new(slices).ok_or(GemmError::NoSlices)).transpose()?;
        let d = d.into_matrix();
        self.operands.check(&d)?;
        let request = Request { operands: &self.operands, d, epilogue: self.epilogue };
        let temporary = &mut Workspace::new();
        let workspace = self.workspace.unwrap_or(temporary);
        let outcome = self.operands.device.run(request, GemmOptions { kernel, slices, workspace });
        workspace.end_product();
        outcome
    }
}
