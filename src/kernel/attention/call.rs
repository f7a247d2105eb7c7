//! The safe, checked call of the attention kernels.

use std::borrow::{Borrow, BorrowMut};
use std::f32::consts::LOG2_E;

use typenum::{U64, U128};

use super::work::Problem;
use super::{AmpereAttention, HopperAttention, ampere, hopper};
use crate::backend::{Gpu, TensorCoreElement};
use crate::kernel::KernelError;
use crate::kernel::arguments::{Placed, grid, is_aligned, place, place_result, require_scale, require_shape};
use crate::kernel::device::Launched;
use crate::shape::Extent;
use crate::tensor::{Float, Matrix, Order, Tensor};

/// Fused scaled dot-product attention (FlashAttention), forward only: `O = softmax(scale * Q * Kᵀ) * V`.
///
/// It takes `f16` or `bf16`, and needs a GPU of sm_80 or later, or the simulator. [The
/// manual](crate::manual::kernels#attention) shows how to describe the usual tensors.
///
/// Each matrix is row-major, with a row for each token and 64 or 128 columns (the head dimension), and is
/// [batched](Matrix::batched) over the heads of all the sequences. Every row must start at a multiple of 16 bytes.
/// There may be any number of queries and of keys. K and V may have fewer heads than Q, as in grouped-query attention
/// (GQA): each of their heads then serves an equal group of neighbouring heads of Q.
///
/// An online softmax keeps the scores in registers, and no memory is allocated. The accumulators are `f32`, and the
/// softmax weights are rounded to the element type before they multiply V. A query that sees no key, or whose scores
/// are all -∞, gives zeros. A score that is NaN, or +∞ in `f32`, gives NaNs.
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
#[doc(alias = "FlashAttention", alias = "sdpa", alias = "fmha")]
#[doc(alias = "scaled_dot_product_attention", alias = "flash_attn_func", alias = "GQA", alias = "MQA")]
#[must_use = "nothing is computed until `store`"]
pub struct Attention<'a, D: Gpu, T: Float> {
    device: &'a D,
    q: Matrix<&'a D::Buffer<T>>,
    k: Matrix<&'a D::Buffer<T>>,
    v: Matrix<&'a D::Buffer<T>>,
    scale: Option<f32>,
    causal: bool,
    kernel: Option<&'a str>,
}

impl<'a, D: Gpu, T: Float + TensorCoreElement<Sum = f32>> Attention<'a, D, T> {
    /// Describes the attention of the queries `q` to the keys `k`, whose values are `v`.
    pub fn new(
        device: &'a D,
        q: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>,
        k: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>,
        v: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>,
    ) -> Self {
        let (q, k, v) = (q.map(Borrow::borrow), k.map(Borrow::borrow), v.map(Borrow::borrow));
        Self { device, q, k, v, scale: None, causal: false, kernel: None }
    }

    /// Applies a causal mask, which hides later keys from each query.
    ///
    /// The queries are the *last* tokens, as when the earlier keys come from a KV cache. So if there are more queries
    /// than keys, the first queries see no key. PyTorch's `is_causal` takes them to be the first tokens, and agrees
    /// when there are as many queries as keys.
    #[doc(alias = "is_causal", alias = "causal_lower_right")]
    pub fn causal(self) -> Self {
        Self { causal: true, ..self }
    }

    /// Sets the scale of the scores, from 1e-30 to 1e30. The default is 1 over the square root of the head dimension.
    #[doc(alias = "softmax_scale")]
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Forces the choice of kernel: `hopper`, which needs sm_90, or `ampere`, which needs sm_80 or later.
    pub fn with_kernel(self, name: &'a str) -> Self {
        Self { kernel: Some(name), ..self }
    }

    /// Computes the attention into `o`, which has the shape of `q`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if a matrix is not row-major, does not fit its buffer, has an extent over 2³⁰, or
    ///   has a row that does not start at a multiple of 16 bytes; if the shapes disagree, or the heads of K do not
    ///   divide those of Q; if the head dimension is not 64 or 128; if elements of `o` overlap; if the scale is out of
    ///   range; or if no kernel has the name that was given.
    /// - [`KernelError::Unsupported`] if the GPU is older than sm_80, if `hopper` was forced on any but sm_90, or if
    ///   there are 2³¹ tiles of queries or more.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        o: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let (device, (heads, queries, size)) = (self.device, (self.q.batches(), self.q.rows(), self.q.columns()));
        let (kv_heads, keys) = (self.k.batches(), self.k.rows());
        let input = |name, matrix| place::<D, T, _>(device, name, matrix, Order::RowMajor);
        let (q, k, v) = (input("q", self.q)?, input("k", self.k)?, input("v", self.v)?);
        let o =
            place_result::<D, T>(device, "o", o.map(BorrowMut::borrow_mut), Order::RowMajor, [heads, queries, size])?;
        require_shape("k", &self.k, [kv_heads, keys, size])?;
        require_shape("v", &self.v, [kv_heads, keys, size])?;
        if !heads.is_multiple_of(kv_heads) {
            return Err(KernelError::argument("k", format!("its {kv_heads} heads do not divide the {heads} of `q`")));
        }
        for (name, matrix) in [("q", q), ("k", k), ("v", v), ("o", Tensor::new(o.buffer(), o.layout()))] {
            if !is_aligned::<D, T>(device, &matrix) && matrix.extents().1 > 0 && size.is_multiple_of(8) {
                return Err(KernelError::argument(name, "each of its rows must start at a multiple of 16 bytes"));
            }
        }
        let scale = self.scale.unwrap_or((size.max(1) as f32).sqrt().recip());
        require_scale(scale)?;
        match size {
            64 => self.launch::<U64>([q, k, v], o, scale),
            128 => self.launch::<U128>([q, k, v], o, scale),
            _ => Err(KernelError::argument("q", format!("it has {size} columns, but a head's size is 64 or 128"))),
        }
    }

    fn runs_on_hopper(&self) -> Result<bool, KernelError<D::Error>> {
        let capability = self.device.capability().map_err(KernelError::Device)?;
        let unsupported = |need: &str| Err(KernelError::Unsupported(format!("{need}, and the GPU is sm_{capability}")));
        match (self.kernel, capability) {
            (None | Some("hopper"), 90) => Ok(true),
            (None | Some("ampere"), 80..) => Ok(false),
            (None | Some("ampere"), _) => unsupported("attention needs sm_80 or later"),
            (Some("hopper"), _) => unsupported("the kernel `hopper` needs sm_90"),
            (Some(name), _) => {
                Err(KernelError::argument("kernel", format!("it is `{name}`, not `hopper` or `ampere`")))
            }
        }
    }

    fn launch<H: Extent>(
        self,
        [q, k, v]: [Placed<&D::Buffer<T>>; 3],
        o: Placed<&mut D::Buffer<T>>,
        scale: f32,
    ) -> Launched<D> {
        let (&Self { device, causal, .. }, (heads, queries, _), (kv_heads, keys, _)) =
            (&self, q.extents(), k.extents());
        // A tensor map cannot be empty, so with no keys the kernel `ampere` writes the zeros.
        let on_hopper = self.runs_on_hopper()? && keys > 0;
        let query_tiles = (queries as u32).div_ceil(if on_hopper { hopper::SIDE } else { ampere::SIDE } as u32);
        let tiles = grid(&[query_tiles, heads as u32])?;
        if tiles == 0 {
            return Ok(D::Report::default());
        }
        let (group_size, first_unmasked) = ((heads / kv_heads) as u32, if causal { queries - 1 } else { 0 });
        let problem = Problem { query_tiles, group_size, keys, first_unmasked, scale_log2: scale * LOG2_E };
        let multiprocessors = device.multiprocessors().map_err(KernelError::Device)?;
        let blocks =
            if causal { causal_blocks(tiles, query_tiles, multiprocessors) } else { tiles.min(multiprocessors) };
        // SAFETY: the matrices are aligned and lie within their buffers, and tensor maps and predicated iterators keep to
        // them. Each element of `o` belongs to one thread.
        let launched = unsafe {
            if on_hopper {
                HopperAttention::<T, H>::launch(device, blocks, q, k, v, o, problem)
            } else {
                AmpereAttention::<T, H>::launch(device, tiles, q, k, v, o, problem)
            }
        };
        launched.map_err(KernelError::Device)
    }
}

/// The grid for causal attention. Its tiles differ in their work, and the hardware balances them better than a fixed
/// order does. But starting a block costs much beside a tile of a short head. So for many short heads the blocks are
/// persistent, and a count coprime to `query_tiles` gives each block every size of tile in turn.
fn causal_blocks(tiles: u32, query_tiles: u32, multiprocessors: u32) -> u32 {
    let is_coprime = |blocks: &u32| (2..=query_tiles).all(|factor| blocks % factor + query_tiles % factor > 0);
    let is_persistent = query_tiles <= 8 && tiles / query_tiles >= multiprocessors;
    if is_persistent { (1..=multiprocessors).rfind(is_coprime).unwrap_or(1) } else { tiles }
}
