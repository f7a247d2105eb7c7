//! The safe, checked call of the merge.

use std::borrow::{Borrow, BorrowMut};
use std::f32::consts::LOG2_E;
use std::marker::PhantomData;

use typenum::{U1, U128};

use super::{Merge, MergedOnHost, PER_BLOCK, Shape};
use crate::backend::{Cpu, Device, Gpu, Launch};
use crate::kernel::arguments::{borrowed, borrowed_mut, check_strided, grid, share_of};
use crate::kernel::attention::Axes;
use crate::kernel::attention::batching::Batching;
use crate::kernel::attention::heads::{check_input, require_ampere, require_head_size};
use crate::kernel::attention::job::{LogSumExp, check_results};
use crate::kernel::attention::results::{COLUMNS, ResultsOnHost};
use crate::kernel::device::{Launched, Ready};
use crate::kernel::{KernelError, ReadyDevice};
use crate::shape::{Dims, Divisor, Extent};
use crate::tensor::{Float, Tensor};

type Stacked = (i32, i32, i32, i32, i32);

/// Merges the results of attention to separate parts of the keys, by their log-sum-exps.
///
/// The inputs are those of [`Attention::store_with_log_sum_exp`](crate::kernel::Attention::store_with_log_sum_exp), stacked
/// along a new first axis, as an all-gather leaves them. A part whose log-sum-exp is -∞ is ignored, whatever its output.
/// It runs on any device, and merges the parts in order.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::MergeAttention;
/// use warploom::tensor::Tensor;
///
/// // Two parts of equal weight, and one that saw no key.
/// let (parts, mut o) = ([[1.0f32; 8], [3.0; 8], [f32::NAN; 8]].concat(), [0.0; 8]);
/// let log_sum_exps = Tensor::row_major(&[5.0, 5.0, f32::NEG_INFINITY], (3, 1, 1, 1));
/// MergeAttention::new(&Cpu::new(), Tensor::row_major(&parts, (3, 1, 1, 1, 8)), log_sum_exps)
///     .store(Tensor::row_major(&mut o, (1, 1, 1, 8)))?;
/// assert_eq!(o, [2.0; 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "merge_attn_states", alias = "merge_states", alias = "RingAttention")]
#[must_use = "nothing is computed until `store`"]
pub struct MergeAttention<'a, D: Device, T: Float> {
    device: &'a D,
    parts: Tensor<&'a D::Buffer<T>, Stacked>,
    log_sum_exps: Tensor<&'a D::Buffer<f32>, Axes>,
}

impl<'a, D: ReadyDevice, T: Float> MergeAttention<'a, D, T> {
    /// Describes the merge of `parts`, of `[parts, sequences, heads, queries, size]`. `log_sum_exps` lacks the last axis.
    pub fn new(
        device: &'a D,
        parts: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32, i32)>,
        log_sum_exps: Tensor<&'a (impl Borrow<D::Buffer<f32>> + ?Sized), (i32, i32, i32, i32)>,
    ) -> Self {
        Self { device, parts: borrowed(parts), log_sum_exps: borrowed(log_sum_exps) }
    }

    /// Merges the parts into `o`, which has the shape of one. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if a tensor breaks a rule of [`Attention`](crate::kernel::Attention::store_tensor), or
    ///   the shapes disagree.
    /// - [`KernelError::Unsupported`] on a GPU older than sm_80, or for 2³³ results or more.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        o: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        self.run(borrowed_mut(o), None)
    }

    /// As [`store`](Self::store), and gives the log-sum-exp over all the parts too, so that merges can be chained.
    ///
    /// # Errors
    ///
    /// As for [`store`](Self::store).
    pub fn store_with_log_sum_exp(
        self,
        o: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        log_sum_exp: Tensor<&mut (impl BorrowMut<D::Buffer<f32>> + ?Sized), (i32, i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        self.run(borrowed_mut(o), Some(borrowed_mut(log_sum_exp)))
    }

    fn run<'b>(self, o: Tensor<&'b mut D::Buffer<T>, Axes>, log_sum_exp: LogSumExp<'b, D>) -> Launched<D> {
        let (Self { device, parts, log_sum_exps }, (count, batches, heads, queries, size)) =
            (&self, self.parts.extents());
        let extents = (batches, heads, queries, size);
        require_head_size("parts", size)?;
        check_input::<D, T, _>(device, "parts", parts, parts.extents())?;
        check_strided::<D, f32, _>(device, "log_sum_exps", log_sum_exps, (count, batches, heads, queries))?;
        check_results::<D, T>(device, &o, &log_sum_exp, extents)?;
        let sequences = Batching::NONE.sequences(Batching::NONE.check(*device, ("o", extents), ("o", extents))?);
        let (results, shape) = (ResultsOnHost { o, log_sum_exp, parts: None }, Shape::new(extents, LOG2_E)?);
        device.run_ready::<Merging<T>>(MergedOnHost {
            parts: *parts,
            log_sum_exps: Some(*log_sum_exps),
            sequences,
            results,
            shape,
        })
    }
}

impl Shape {
    pub fn new<E>((sequences, heads, queries, size): Axes, scale_log2: f32) -> Result<Self, KernelError<E>> {
        let count = grid(&[sequences, heads, queries, size / COLUMNS].map(i32::cast_unsigned))?;
        let [groups, queries, heads] = [size / COLUMNS, queries, heads].map(|count| Divisor::new(count as u64));
        Ok(Self { count, groups, queries, heads, scale_log2 })
    }

    pub fn blocks(self) -> u32 {
        self.count.div_ceil(PER_BLOCK)
    }
}

struct Merging<T>(PhantomData<T>);

impl<T: Float> Ready for Merging<T> {
    type Job<'a, D: Device> = MergedOnHost<'a, D, T, T>;

    fn on_cpu(cpu: &Cpu, job: Self::Job<'_, Cpu>) -> Launched<Cpu> {
        launch::<Cpu, T, T, U1>(&share_of(cpu, job.parts.extents().size()), job)
    }

    fn on_gpu<D: Gpu>(gpu: &D, job: Self::Job<'_, D>) -> Launched<D> {
        require_ampere(gpu)?;
        launch::<D, T, T, U128>(gpu, job)
    }
}

/// The tensors must be aligned, lie within their buffers and have the extents of the shape.
pub fn launch<D: Launch<Merge<From, T, Threads>>, From: Float, T: Float, Threads: Extent>(
    device: &D,
    job: MergedOnHost<'_, D, From, T>,
) -> Launched<D> {
    match job.shape.blocks() {
        0 => Ok(D::Report::default()),
        // SAFETY: the callers have checked the tensors, and each result belongs to one thread.
        blocks => unsafe { Merge::<From, T, Threads>::launch(device, blocks, job) }.map_err(KernelError::Device),
    }
}
