//! The safe, checked call of the attention kernels.

use std::borrow::{Borrow, BorrowMut};
use std::f32::consts::LOG2_E;
use std::num::NonZero;
use std::panic::AssertUnwindSafe;

use super::batching::Batching;
use super::heads::{check_input, require_head_size};
use super::job::{Job, LogSumExp, Outputs, check_results};
use super::scores::ModifiersOnHost;
use super::work::Window;
use super::{Attend, Axes, ScoreMod};
use crate::backend::Device;
use crate::kernel::arguments::{
    Placed, borrowed, borrowed_mut, check_tensor, place, place_result, require_scale, require_shape,
};
use crate::kernel::device::Launched;
use crate::kernel::gemm::GrowingBuffer;
use crate::kernel::{GemmElement, KernelError, Workspace};
use crate::shape::Dims;
use crate::tensor::{Element, Float, Matrix, Order, Tensor};

/// Fused scaled dot-product attention (FlashAttention), forward only: `O = softmax(scale * Q * Kᵀ) * V`.
///
/// A CPU takes `f32`, `f16` or `bf16`. A GPU of sm_80 or later, or the simulator, takes the last two. [The
/// manual](crate::manual::attention) shows paged caches and packed batches, and gives the limits.
///
/// Q, K, V and O are [tensors](Self::from_tensors) of `[sequences, heads, tokens, size]`, or [matrices](Self::new). The size
/// of a head is any multiple of 8 up to 256. K and V may have fewer heads than Q, as in grouped-query attention (GQA):
/// each of their heads then serves an equal group of neighbouring heads of Q. Up to 16 queries take a path for decoding.
///
/// A score is scaled, [capped](Self::soft_cap), [biased](Self::bias), [modified](Self::score_mod) and masked, in that order.
/// A query that sees no key, or whose scores are all -∞, gives zeros. A score that is NaN, or +∞ in `f32`, gives NaNs.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::half::f16;
/// use warploom::kernel::Attention;
/// use warploom::tensor::Matrix;
///
/// // Two tokens whose scores are all alike, and whose values are 1 and 3.
/// let zeros = Matrix::row_major(&[f16::ZERO; 128], 2, 64);
/// let (v, mut o) = ([[f16::ONE; 64], [f16::from_f32(3.0); 64]].concat(), [f16::ZERO; 128]);
/// Attention::new(&Simulator::new(), zeros, zeros, Matrix::row_major(&v, 2, 64))
///     .causal()
///     .store(Matrix::row_major(&mut o, 2, 64))?;
/// assert_eq!([o[0].to_f32(), o[64].to_f32()], [1.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "FlashAttention", alias = "sdpa", alias = "fmha", alias = "FlashDecoding", alias = "PagedAttention")]
#[doc(alias = "scaled_dot_product_attention", alias = "flash_attn_func", alias = "GQA", alias = "MQA")]
#[must_use = "nothing is computed until `store`"]
pub struct Attention<'a, D: Device, T: Float, S = ()> {
    call: Call<'a, D, T>,
    custom: Option<S>,
}

type Input<'a, D, T> = Tensor<&'a <D as Device>::Buffer<T>, Axes>;

struct Call<'a, D: Device, T: Float> {
    device: &'a D,
    inputs: Inputs<'a, D, T>,
    batching: Batching<'a, D>,
    scale: Option<f32>,
    cap: Option<f32>,
    bias: Option<Input<'a, D, T>>,
    mask: Option<Input<'a, D, u8>>,
    window: Window,
    kernel: Option<&'a str>,
    splits: Option<NonZero<u32>>,
    /// A workspace is as good after a panic as before.
    workspace: Option<AssertUnwindSafe<&'a mut GrowingBuffer<D, f32>>>,
}

enum Inputs<'a, D: Device, T: Float> {
    Matrices([Matrix<&'a D::Buffer<T>>; 3]),
    Tensors([Input<'a, D, T>; 3]),
}

impl<'a, D: Device, T: Float> Attention<'a, D, T> {
    /// Describes the attention of the queries `q` to the keys `k`, whose values are `v`.
    ///
    /// Each matrix is row-major, with a row for each token, and is [batched](Matrix::batched) over the heads of all the
    /// sequences. It counts as a tensor whose first extent is 1.
    pub fn new(
        device: &'a D,
        q: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>,
        k: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>,
        v: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>,
    ) -> Self {
        Self::of(device, Inputs::Matrices([q.map(Borrow::borrow), k.map(Borrow::borrow), v.map(Borrow::borrow)]))
    }

    /// As [`new`](Self::new), for tensors of `[sequences, heads, tokens, size]`.
    ///
    /// The first three axes may have any strides, so [`permute`](Tensor::permute) a tensor whose tokens come before its heads.
    pub fn from_tensors(
        device: &'a D,
        q: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        k: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        v: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
    ) -> Self {
        Self::of(device, Inputs::Tensors([borrowed(q), borrowed(k), borrowed(v)]))
    }

    fn of(device: &'a D, inputs: Inputs<'a, D, T>) -> Self {
        let window = Window { before: Window::UNLIMITED, after: Window::UNLIMITED, is_upper_left: 0 };
        let (batching, scale, cap, bias, mask) = (Batching::NONE, None, None, None, None);
        let call = Call {
            device,
            inputs,
            batching,
            scale,
            cap,
            bias,
            mask,
            window,
            kernel: None,
            splits: None,
            workspace: None,
        };
        Self { call, custom: None }
    }

    /// Changes each score by a function of your own. [`ScoreMod`] has an example.
    pub fn score_mod<S: ScoreMod>(self, modifier: S) -> Attention<'a, D, T, S> {
        Attention { call: self.call, custom: Some(modifier) }
    }
}

impl<'a, D: Device, T: Float, S: ScoreMod> Attention<'a, D, T, S> {
    /// Applies a causal mask, which hides later keys from each query.
    ///
    /// The queries are the *last* tokens, as when the earlier keys come from a KV cache. So if there are more queries
    /// than keys, the first queries see no key. PyTorch's `is_causal` also needs [`upper_left`](Self::upper_left), unless
    /// there are as many queries as keys.
    #[doc(alias = "is_causal", alias = "causal_lower_right")]
    pub fn causal(mut self) -> Self {
        self.call.window.after = 0;
        self
    }

    /// Takes the queries to be the *first* tokens, for the causal mask and the sliding window.
    #[doc(alias = "causal_upper_left")]
    pub fn upper_left(mut self) -> Self {
        self.call.window.is_upper_left = 1;
        self
    }

    /// Lets each query see only its own token, `before` earlier ones and `after` later ones.
    ///
    /// A model's `sliding_window` of 4096 is `sliding_window(4095, 0)`. A [`causal`](Self::causal) mask still holds.
    #[doc(alias = "window_size", alias = "local")]
    pub fn sliding_window(mut self, before: usize, after: usize) -> Self {
        let window = &mut self.call.window;
        (window.before, window.after) =
            (before.min(window.before as usize) as i32, after.min(window.after as usize) as i32);
        self
    }

    /// Sets the scale of the scores, from 1e-30 to 1e30. The default is 1 over the square root of the head dimension.
    #[doc(alias = "softmax_scale")]
    pub fn scale(mut self, scale: f32) -> Self {
        self.call.scale = Some(scale);
        self
    }

    /// Turns each scaled score into `cap * tanh(score / cap)`. The cap is from 1e-3 to 1e6.
    #[doc(alias = "softcap", alias = "attn_logit_softcapping")]
    pub fn soft_cap(mut self, cap: f32) -> Self {
        self.call.cap = Some(cap);
        self
    }

    /// Adds a tensor of `[sequences, heads, queries, keys]` to the scores. An axis of 1 is broadcast.
    ///
    /// Where the device has the lengths, the last two axes need only reach the longest. Past its end an axis repeats its
    /// last element.
    #[doc(alias = "attn_bias")]
    pub fn bias(mut self, bias: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>) -> Self {
        self.call.bias = Some(borrowed(bias));
        self
    }

    /// Hides each key where `mask` is 0. It has the shape of a [`bias`](Self::bias), and the bytes of booleans.
    #[doc(alias = "attn_mask")]
    pub fn mask(mut self, mask: Tensor<&'a (impl Borrow<D::Buffer<u8>> + ?Sized), (i32, i32, i32, i32)>) -> Self {
        self.call.mask = Some(borrowed(mask));
        self
    }

    /// Takes Q and O as a packed batch, whose first extent is 1: sequence `i` has the tokens `starts[i]..starts[i + 1]`.
    ///
    /// Prompts and decoding may be mixed. The results of tokens that no sequence has are left as they were.
    #[doc(alias = "cu_seqlens_q", alias = "varlen", alias = "ragged")]
    pub fn packed(mut self, starts: &'a (impl Borrow<D::Buffer<i32>> + ?Sized)) -> Self {
        self.call.batching.query_starts = Some(starts.borrow());
        self
    }

    /// Takes K and V as a packed batch, as [`packed`](Self::packed) takes Q.
    #[doc(alias = "cu_seqlens_k")]
    pub fn packed_keys(mut self, key_starts: &'a (impl Borrow<D::Buffer<i32>> + ?Sized)) -> Self {
        self.call.batching.key_starts = Some(key_starts.borrow());
        self
    }

    /// Gives each sequence only its first `key_lengths[i]` keys, or all that it has. The other slots may hold NaNs.
    #[doc(alias = "cache_seqlens", alias = "seqused_k")]
    pub fn key_lengths(mut self, key_lengths: &'a (impl Borrow<D::Buffer<i32>> + ?Sized)) -> Self {
        self.call.batching.key_lengths = Some(key_lengths.borrow());
        self
    }

    /// Takes K and V as a paged cache, of `[pages, heads, page size, size]`. Each row of `page_table` lists a sequence's pages.
    ///
    /// A page's size is a power of two from 16 up. A page that does not exist has keys and values of 0.
    #[doc(alias = "block_table")]
    pub fn paged(mut self, page_table: Tensor<&'a (impl Borrow<D::Buffer<i32>> + ?Sized), (i32, i32)>) -> Self {
        self.call.batching.page_table = Some(borrowed(page_table));
        self
    }

    /// Forces a GPU's choice of kernel: `hopper`, which needs sm_90, or `ampere`, which needs sm_80 or later.
    pub fn with_kernel(mut self, name: &'a str) -> Self {
        self.call.kernel = Some(name);
        self
    }

    /// Splits each decoding sequence's keys into this many parts, up to 1,024. With 0, the default, the shapes decide.
    ///
    /// The split fixes the order of the sums. So with it, a sequence gets the same bits in any batch that is not packed.
    #[doc(alias = "num_splits")]
    pub fn with_splits(mut self, parts: usize) -> Self {
        self.call.splits = NonZero::new(parts.min(1024) as u32);
        self
    }

    /// Keeps a GPU's partial results in `workspace`. With none, a split that needs memory allocates it in stream order.
    pub fn with_workspace(mut self, workspace: &'a mut Workspace<D, impl GemmElement>) -> Self {
        self.call.workspace = Some(AssertUnwindSafe(workspace.for_attention()));
        self
    }
}

impl<D: Attend<T, S>, T: Float, S: ScoreMod> Attention<'_, D, T, S> {
    /// Computes the attention into `o`, which has the shape of `q`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// As for [`store_tensor`](Self::store_tensor), and [`KernelError::Argument`] if a matrix is not row-major.
    pub fn store(
        self,
        o: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let (_, heads, queries, size) = self.call.inputs()?[0].extents();
        let (o, needed) = (o.map(BorrowMut::borrow_mut), [heads, queries, size].map(|extent| extent as usize));
        let o = place_result::<D, T>(self.call.device, "o", o, Order::RowMajor, needed)?;
        self.run(one_sequence(o), None)
    }

    /// As [`store`](Self::store), into a tensor.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if a tensor does not fit its buffer, has an extent over 2³⁰ or a negative stride, or has
    ///   rows whose elements are not adjacent; if on a GPU a row of Q, K, V or O does not start at a multiple of 16 bytes;
    ///   if the shapes disagree with each other, or with the lengths, the starts or the page table; if the heads of K do
    ///   not divide those of Q; if the size of a head or of a page, the scale or the cap is out of range; if elements of
    ///   `o` overlap; or if a GPU has no kernel of the name that was given.
    /// - [`KernelError::Unsupported`] if the GPU is older than sm_80, if `hopper` was forced on any but sm_90, or if
    ///   there are 2³¹ tiles of queries or more.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store_tensor(
        self,
        o: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        self.run(borrowed_mut(o), None)
    }

    /// As [`store_tensor`](Self::store_tensor), and stores each query's `ln Σ exp(score)`, which is -∞ if it sees no key.
    ///
    /// `log_sum_exp` has the first three axes of Q, with any strides. [`MergeAttention`](super::MergeAttention) takes both.
    ///
    /// # Errors
    ///
    /// As for [`store_tensor`](Self::store_tensor).
    #[doc(alias = "return_lse", alias = "softmax_lse", alias = "logsumexp")]
    pub fn store_with_log_sum_exp(
        self,
        o: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        log_sum_exp: Tensor<&mut (impl BorrowMut<D::Buffer<f32>> + ?Sized), (i32, i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        self.run(borrowed_mut(o), Some(borrowed_mut(log_sum_exp)))
    }

    fn run(self, o: Tensor<&mut D::Buffer<T>, Axes>, log_sum_exp: LogSumExp<'_, D>) -> Launched<D> {
        let inputs @ [q, k, v] = self.call.inputs()?;
        let Call { device, batching, scale, cap, bias, mask, window, kernel, splits, workspace, .. } = self.call;
        let ((_, heads, _, size), (batches, kv_heads, tokens, _)) = (q.extents(), k.extents());
        require_head_size("q", size)?;
        check_input::<D, T, _>(device, "q", &q, q.extents())?;
        check_input::<D, T, _>(device, "k", &k, (batches, kv_heads, tokens, size))?;
        check_input::<D, T, _>(device, "v", &v, k.extents())?;
        check_results::<D, T>(device, &o, &log_sum_exp, q.extents())?;
        if !(heads as u32).is_multiple_of(kv_heads as u32) {
            return Err(KernelError::argument("k", format!("its {kv_heads} heads do not divide the {heads} of `q`")));
        }
        let bounds = batching.check(device, ("q", q.extents()), ("k", k.extents()))?;
        let scores = (bounds.sequences as i32, heads, bounds.queries, bounds.keys);
        let bias = check_per_score::<D, T>(device, "bias", bias, scores, batching)?;
        let mask = check_per_score::<D, u8>(device, "mask", mask, scores, batching)?;
        let scale = scale.unwrap_or((size as f32).sqrt().recip());
        require_scale(scale)?;
        if let Some(cap) = cap.filter(|cap| !(1e-3..=1e6).contains(cap)) {
            return Err(KernelError::argument("cap", format!("it is {cap}, but must be from 1e-3 to 1e6")));
        }
        if q.extents().size() == 0 || bounds.sequences == 0 {
            return Ok(D::Report::default());
        }

        let is_modified = bias.is_some() || mask.is_some() || cap.is_some() || self.custom.is_some();
        let custom = self.custom.unwrap_or_else(S::zeroed);
        let modifiers = is_modified.then(|| ModifiersOnHost {
            bias,
            mask,
            scale: scale / cap.unwrap_or(1.0),
            cap: cap.unwrap_or(0.0),
            custom,
        });
        let scale_log2 = if is_modified { LOG2_E } else { scale * LOG2_E };
        let job = Job { inputs, batching, bounds, modifiers, window, scale_log2, kernel, splits };
        let mut own = GrowingBuffer::EMPTY;
        let workspace = workspace.map_or(&mut own, |workspace| workspace.0);
        let launched = device.attend(&job, Outputs { o, log_sum_exp, workspace });
        workspace.end_use();
        launched
    }
}

impl<'a, D: Device, T: Float> Call<'a, D, T> {
    fn inputs(&self) -> Result<[Input<'a, D, T>; 3], KernelError<D::Error>> {
        let [q, k, v] = match self.inputs {
            Inputs::Tensors(tensors) => return Ok(tensors),
            Inputs::Matrices(matrices) => matrices,
        };
        let input = |name, matrix| place::<D, T, _>(self.device, name, matrix, Order::RowMajor).map(one_sequence);
        let tensors = [input("q", q)?, input("k", k)?, input("v", v)?];
        require_shape("k", &k, [k.batches(), k.rows(), q.columns()])?;
        require_shape("v", &v, [k.batches(), k.rows(), q.columns()])?;
        Ok(tensors)
    }
}

fn one_sequence<Buffer>(placed: Placed<Buffer>) -> Tensor<Buffer, Axes> {
    let ((heads, tokens, size), (buffer, layout)) = (placed.extents(), placed.into_parts());
    Tensor::new(buffer, layout.broadcast((1, heads, tokens, size)).ok().expect("any tensor takes a new axis"))
}

/// Checks a bias or a mask against the extents of the scores, and drops it if there are none.
fn check_per_score<'a, D: Device, T: Element>(
    device: &D,
    name: &'static str,
    tensor: Option<Input<'a, D, T>>,
    scores: Axes,
    batching: Batching<'_, D>,
) -> Result<Option<Input<'a, D, T>>, KernelError<D::Error>> {
    let Some(tensor) = tensor else { return Ok(None) };
    let has_lengths = batching.key_lengths.or(batching.key_starts).is_some();
    let may_differ = [false, false, batching.query_starts.is_some(), has_lengths];
    let needed = Axes::from_leaves(0, &|axis| match tensor.extents().leaf(axis) {
        given if given == 1 || given > 0 && may_differ[axis] => given,
        _ => scores.leaf(axis),
    });
    check_tensor::<D, T, _>(device, name, &tensor, needed)?;
    Ok((needed.size() > 0).then_some(tensor))
}
