//! The safe, checked call of a GEMM.

use std::borrow::Borrow;
use std::num::NonZero;

use num_traits::{One, Zero};

use super::cpu::Prepacked;
use super::element::GemmElement;
use super::epilogue::{Activation, Fused};
use super::error::GemmError;
use super::int4::{Int4, Int4Weights};
use super::job::{GemmOptions, Multiply};
use super::operands::{Input, Operands, Request};
use super::plan::Plan;
use super::storage::{Factor, GemmInput, GemmOutput, Memory};
use super::workspace::Workspace;
use crate::Token;
use crate::backend::{Cpu, Device, TensorCoreElement};
use crate::tensor::{Element, Float, Matrix};

/// Matrix multiplication (GEMM), `D = alpha * A * B + beta * C`, on any device, with an optional bias and epilogue.
///
/// Each matrix has its own order, leading dimension and start, or on a CPU
/// [any strides](crate::tensor::Matrix::with_strides). Any size may be 0. As in BLAS, A and B are not read if alpha is
/// 0, and C is not read if beta is 0. All arguments are checked before anything is written.
///
/// If D is [batched](crate::tensor::Matrix::batched), this is a strided batched GEMM: each other matrix is either
/// batched alike, or is one matrix that the whole batch shares.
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
pub struct Gemm<'a, D: Device, T: GemmElement, E = Activation, A: Element = T, B: Factor = T> {
    operands: Operands<'a, D, T, A, B>,
    epilogue: E,
    kernel: Option<&'a str>,
    plan: Option<Plan>,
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

    /// Applies an [`Epilogue`](super::Epilogue) of your own to each element of the result, in place of any activation.
    pub fn epilogue<E: Fused<T>>(self, epilogue: E) -> Gemm<'a, D, T, E> {
        let Self { operands, kernel, plan, slices, workspace, .. } = self;
        Gemm { operands, epilogue, kernel, plan, slices, workspace }
    }
}

impl<'a, D: Device, T: GemmElement<Scalar = f32>> Gemm<'a, D, T> {
    /// Describes the GEMM `A * B`, whose C, bias and D are of `T` though its operands are not.
    ///
    /// Operands of [FP8](crate::manual::gemm#fp8), in either format, give `f16`, `bf16` or `f32`. Operands of `f16` or
    /// `bf16` give `f32`.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::kernel::Gemm;
    /// use warploom::tensor::{F8E4M3, Matrix};
    ///
    /// let (x, mut d) = ([1.0, 2.0, 3.0, 4.0].map(F8E4M3::from_f32), [0.0; 4]);
    /// let x = Matrix::row_major(&x, 2, 2);
    /// Gemm::<_, f32>::mixed(&Simulator::new(), x, x.transposed())
    ///     .scale_a(Matrix::row_major(&[1.0, 10.0], 2, 1))
    ///     .scale_b(Matrix::row_major(&[0.5], 1, 1))
    ///     .store(Matrix::row_major(&mut d, 2, 2))?;
    /// assert_eq!(d, [2.5, 5.5, 55.0, 125.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "_scaled_mm", alias = "scaled_mm", alias = "fp8", alias = "out_dtype")]
    pub fn mixed<A: Element, B: Element>(
        device: &'a D,
        a: impl GemmInput<'a, D, A>,
        b: impl GemmInput<'a, D, B>,
    ) -> Gemm<'a, D, T, Activation, A, B>
    where
        D: Multiply<T, A, B>,
    {
        Gemm::of(device, a.into_matrix(), b.into_matrix())
    }

    /// Describes the GEMM `A * B`, where B is [`Int4Weights`], which has an example.
    #[doc(alias = "_weight_int4pack_mm", alias = "w4a16", alias = "marlin")]
    pub fn int4(
        device: &'a D,
        a: impl GemmInput<'a, D, T>,
        b: &'a Int4Weights<T, D>,
    ) -> Gemm<'a, D, T, Activation, T, Int4>
    where
        T: Float + TensorCoreElement,
        D: Multiply<T, T, Int4>,
    {
        Gemm::of(device, a.into_matrix(), b.matrix())
    }

    /// As [`int4`](Self::int4), for weights in memory that something else owns, such as another framework.
    ///
    /// `records` is their [stored form](Int4Weights::to_bytes) without its header of 32 bytes. They have as many rows as
    /// A has columns. `store` refuses a buffer of another length, and on a GPU one that does not start at a multiple of
    /// 16 bytes.
    ///
    /// ```
    /// use warploom::backend::Cpu;
    /// use warploom::half::f16;
    /// use warploom::kernel::{Gemm, Int4Weights};
    /// use warploom::tensor::Matrix;
    ///
    /// let stored = Int4Weights::<f16>::symmetric(Matrix::row_major(&[-8.0f32, 3.0], 2, 1), 32)?.to_bytes();
    /// let (x, mut y) = (Matrix::row_major(&[f16::ONE; 2], 1, 2), [f16::ZERO]);
    /// Gemm::int4_records(&Cpu::new(), x, &stored[32..], 1, 32).store(Matrix::row_major(&mut y, 1, 1))?;
    /// assert_eq!(y[0].to_f32(), -5.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn int4_records(
        device: &'a D,
        a: impl GemmInput<'a, D, T>,
        records: &'a (impl Borrow<D::Buffer<u8>> + ?Sized),
        columns: usize,
        group: usize,
    ) -> Gemm<'a, D, T, Activation, T, Int4>
    where
        T: Float + TensorCoreElement,
        D: Multiply<T, T, Int4>,
    {
        let a = a.into_matrix();
        Gemm::of(
            device,
            a,
            Matrix::column_major(Memory::Int4 { buffer: records.borrow(), group }, a.columns(), columns),
        )
    }
}

impl<'a, D: Multiply<T, A, B>, T: GemmElement, A: Element, B: Factor> Gemm<'a, D, T, Activation, A, B> {
    fn of(device: &'a D, a: Input<'a, D, A>, b: Input<'a, D, B::Stored>) -> Self {
        let (alpha, beta) = (One::one(), Zero::zero());
        let operands = Operands { device, a, b, c: None, bias: None, scales: [None; 2], groups: None, alpha, beta };
        Self { operands, epilogue: Activation::NONE, kernel: None, plan: None, slices: None, workspace: None }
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

    /// Applies SwiGLU: column `j` of D is `silu(x[2j]) * x[2j + 1]`. It replaces any earlier activation.
    ///
    /// So B holds the columns of the gate and of the up projection in turn. D is half as wide as `x`, C and
    /// the bias.
    ///
    /// ```
    /// # use warploom::{backend::Cpu, kernel::Gemm, tensor::Matrix};
    /// let (x, w) = (Matrix::row_major(&[1.0f32], 1, 1), Matrix::row_major(&[0.0, 5.0, 20.0, 3.0], 1, 4));
    /// let mut d = [1.0; 2];
    /// Gemm::new(&Cpu::new(), x, w).swiglu().store(Matrix::row_major(&mut d, 1, 2))?;
    /// assert_eq!(d, [0.0, 60.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "silu_and_mul", alias = "gated", alias = "glu")]
    pub fn swiglu(self) -> Self
    where
        T: GemmElement<Scalar = f32>,
    {
        Self { epilogue: Activation::SWIGLU, ..self }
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

impl<'a, D: Multiply<T, A, B>, T: GemmElement, E: Fused<T>, A: Element, B: Factor> Gemm<'a, D, T, E, A, B> {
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

    /// Multiplies A by `scales`, whose shape says which elements share one. [`mixed`](Gemm::mixed) has an example.
    ///
    /// It has one row, a row for each of A's, or a row for each 128 of them. It has one column, or for FP8 a column for
    /// each 128 of K.
    #[doc(alias = "CUBLASLT_MATMUL_DESC_A_SCALE_POINTER", alias = "dequantize")]
    pub fn scale_a(mut self, scales: impl GemmInput<'a, D, f32>) -> Self
    where
        T: GemmElement<Scalar = f32>,
    {
        self.operands.scales[0] = Some(scales.into_matrix());
        self
    }

    /// Multiplies B by `scales`, as [`scale_a`](Self::scale_a) does A, with rows and columns exchanged.
    #[doc(alias = "CUBLASLT_MATMUL_DESC_B_SCALE_POINTER")]
    pub fn scale_b(mut self, scales: impl GemmInput<'a, D, f32>) -> Self
    where
        T: GemmElement<Scalar = f32>,
    {
        self.operands.scales[1] = Some(scales.into_matrix());
        self
    }

    /// Makes this a grouped GEMM, as for a mixture of experts: the first `sizes[0]` rows of A are multiplied by the
    /// first matrix of B's batch, the next `sizes[1]` by the second, and so on.
    ///
    /// Only the device reads the sizes, so nothing synchronises. A negative size counts as 0, and the groups stop at
    /// A's last row. Rows of D that no group reaches are left alone.
    ///
    /// ```
    /// # use warploom::{backend::Simulator, half::f16, kernel::Gemm, tensor::Matrix};
    /// let (tokens, experts) = ([f16::ONE; 3], [10.0, 20.0, 30.0].map(f16::from_f32));
    /// let (experts, mut d) = (Matrix::row_major(&experts, 1, 1).batched(3, 1), [f16::ZERO; 3]);
    /// Gemm::new(&Simulator::new(), Matrix::row_major(&tokens, 3, 1), experts)
    ///     .grouped(&[2, 0, 1])
    ///     .store(Matrix::row_major(&mut d, 3, 1))?;
    /// assert_eq!(d.map(f16::to_f32), [10.0, 10.0, 30.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "_grouped_mm", alias = "grouped_mm", alias = "GemmGrouped", alias = "MoE")]
    pub fn grouped(mut self, sizes: &'a (impl Borrow<D::Buffer<i32>> + ?Sized)) -> Self
    where
        T: GemmElement<Scalar = f32>,
    {
        self.operands.groups = Some(sizes.borrow());
        self
    }

    /// Follows a [`Plan`], which overrides [`with_kernel`](Self::with_kernel) and
    /// [`with_split_k`](Self::with_split_k).
    ///
    /// It may be one for another size, if the types and the orders are the same.
    pub fn with_plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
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
    /// - [`GemmError::Invalid`] if an operand does not suit the scales, the groups or the gate.
    /// - [`GemmError::UnknownKernel`] or [`GemmError::NoSlices`] for a wrong kernel name, or a split into 0 slices.
    /// - [`GemmError::Unsuitable`] if neither the forced kernel nor, with none forced, any other suits the GPU's
    ///   architecture, the operands' orders and the epilogue; or on a CPU if K is split, or B was prepacked for another
    ///   SIMD level.
    /// - [`GemmError::Device`] if an allocation or a launch fails, or the simulator finds a fault.
    // A small product would spend half its time on copying the builder into a call.
    #[inline(always)]
    pub fn store<'d>(self, d: impl GemmOutput<'d, D, T::Destination>) -> Result<Outcome<D::Report>, GemmError<D::Error>>
    where
        D: 'd,
        T: 'd,
    {
        let (mut d, has_choices) =
            (d.into_matrix(), self.kernel.is_some() || self.plan.is_some() || self.slices.is_some());
        if !has_choices
            && self.epilogue.changes_nothing(Token)
            && let Some(outcome) = D::run_small(&self.operands, &mut d)
        {
            return Ok(outcome);
        }
        self.request(d, D::run)
    }

    /// The [`Plan`]s that could write `d`, from the planner's choice to the least promising. Nothing runs.
    ///
    /// ```
    /// # use warploom::{backend::Simulator, half::f16, kernel::Gemm, tensor::Matrix};
    /// let (gpu, x, mut d) = (Simulator::new(), Matrix::row_major(&[f16::ONE; 64], 8, 8), [f16::ZERO; 64]);
    /// for plan in Gemm::new(&gpu, x, x).plans(Matrix::row_major(&mut d, 8, 8))? {
    ///     Gemm::new(&gpu, x, x).with_plan(plan).store(Matrix::row_major(&mut d, 8, 8))?;
    ///     assert_eq!(d, [f16::from_f32(8.0); 64]);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`store`](Self::store).
    #[doc(alias = "cublasLtMatmulAlgoGetHeuristic")]
    pub fn plans<'d>(self, d: impl GemmOutput<'d, D, T::Destination>) -> Result<Vec<Plan>, GemmError<D::Error>>
    where
        D: 'd,
        T: 'd,
    {
        self.request(d.into_matrix(), |device, request, options| device.plans(request, options, false))
    }

    /// Times the most promising [`plans`](Self::plans) on a copy of `d`, and returns the fastest. It synchronises.
    ///
    /// Only a card is timed: any other device gives the planner's choice. Plans differ in the order of their additions,
    /// so two runs of the tuner may lead to different bits. [`Plan`] has an example.
    ///
    /// # Errors
    ///
    /// Those of [`store`](Self::store), and [`GemmError::Unsuitable`] while a graph is being captured.
    #[doc(alias = "autotune")]
    pub fn tune<'d>(self, d: impl GemmOutput<'d, D, T::Destination>) -> Result<Plan, GemmError<D::Error>>
    where
        D: 'd,
        T: 'd,
    {
        self.request(d.into_matrix(), |device, request, options| Ok(device.plans(request, options, true)?[0]))
    }

    /// Checks the arguments, and hands them to `serve`.
    fn request<R>(
        self,
        d: Matrix<Memory<&mut D::Buffer<T::Destination>>>,
        serve: impl FnOnce(&D, Request<'_, D, T, E, A, B>, GemmOptions<'_, D, T>) -> Result<R, GemmError<D::Error>>,
    ) -> Result<R, GemmError<D::Error>> {
        let known = |name: &str| {
            let unknown = || GemmError::UnknownKernel { name: name.into(), element: B::NAME, available: D::KERNELS };
            D::KERNELS.iter().copied().find(|&known| known == name).ok_or_else(unknown)
        };
        let kernel = self.plan.map(|plan| plan.kernel).or(self.kernel).map(known).transpose()?;
        let slices = self.slices.filter(|_| self.plan.is_none());
        let slices = slices.map(|slices| NonZero::new(slices).ok_or(GemmError::NoSlices)).transpose()?;
        self.operands.check(&d, self.epilogue.is_gated(Token))?;
        let request = Request { operands: &self.operands, d, epilogue: self.epilogue };
        let temporary = &mut Workspace::new();
        let workspace = self.workspace.unwrap_or(temporary);
        let options = GemmOptions { kernel, fused: E::KERNELS, plan: self.plan, slices, workspace };
        let served = serve(self.operands.device, request, options);
        workspace.end_product();
        served
    }
}
