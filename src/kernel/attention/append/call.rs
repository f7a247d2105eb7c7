//! The safe, checked call of the append.

use std::borrow::{Borrow, BorrowMut};
use std::marker::PhantomData;

use typenum::{U1, U128};

use super::{Append, AppendedOnHost};
use crate::backend::{Cpu, Device, Gpu, Launch};
use crate::kernel::arguments::{borrowed, borrowed_mut, grid};
use crate::kernel::attention::Axes;
use crate::kernel::attention::batching::Batching;
use crate::kernel::attention::heads::{check_input, check_output, require_ampere, require_head_size};
use crate::kernel::device::{Launched, Ready};
use crate::kernel::{KernelError, ReadyDevice};
use crate::shape::{Divisor, Extent};
use crate::tensor::{Float, Tensor};

/// Appends new keys and values to a KV cache, which may be paged.
///
/// Its tensors, lengths, starts and page table are those of the [`Attention`](crate::kernel::Attention) that follows. So
/// a sequence's length counts its new tokens, which are its last. It runs on any device, and never synchronises.
///
/// A token is skipped if its place is out of range, or its page is. If two tokens get one slot, it holds parts of each.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::AppendToCache;
/// use warploom::tensor::Tensor;
///
/// // One sequence gets its 18th token. That is slot 1 of its second page, which is page 0.
/// let (k, v, [mut keys, mut values]) = ([1.0f32; 8], [2.0; 8], [[0.0; 2 * 16 * 8]; 2]);
/// let (new, cache) = ((1, 1, 1, 8), (2, 1, 16, 8));
/// AppendToCache::new(&Cpu::new(), Tensor::row_major(&k, new), Tensor::row_major(&v, new), &[18])
///     .paged(Tensor::row_major(&[1, 0], (1, 2)))
///     .store(Tensor::row_major(&mut keys, cache), Tensor::row_major(&mut values, cache))?;
/// assert_eq!([keys[7], keys[8], values[8], values[16]], [0.0, 1.0, 2.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "reshape_and_cache", alias = "append_paged_kv_cache")]
#[must_use = "nothing is copied until `store`"]
pub struct AppendToCache<'a, D: Device, T: Float> {
    device: &'a D,
    new: [Tensor<&'a D::Buffer<T>, Axes>; 2],
    key_lengths: &'a D::Buffer<i32>,
    batching: Batching<'a, D>,
}

impl<'a, D: ReadyDevice, T: Float> AppendToCache<'a, D, T> {
    /// Describes the append of `k` and `v`, after which the sequences have `key_lengths` keys.
    pub fn new(
        device: &'a D,
        k: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        v: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        key_lengths: &'a (impl Borrow<D::Buffer<i32>> + ?Sized),
    ) -> Self {
        Self { device, new: [borrowed(k), borrowed(v)], key_lengths: key_lengths.borrow(), batching: Batching::NONE }
    }

    /// Takes the new tokens as [packed](crate::kernel::Attention::packed), with these starts.
    pub fn packed(self, starts: &'a (impl Borrow<D::Buffer<i32>> + ?Sized)) -> Self {
        Self { batching: Batching { query_starts: Some(starts.borrow()), ..self.batching }, ..self }
    }

    /// Takes the cache as [paged](crate::kernel::Attention::paged), with this table.
    pub fn paged(self, page_table: Tensor<&'a (impl Borrow<D::Buffer<i32>> + ?Sized), (i32, i32)>) -> Self {
        Self { batching: Batching { page_table: Some(borrowed(page_table)), ..self.batching }, ..self }
    }

    /// Copies the tokens into the caches. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if a tensor, the lengths, the starts or the table break a rule of
    ///   [`Attention`](crate::kernel::Attention::store_tensor), or if elements of a cache overlap.
    /// - [`KernelError::Unsupported`] on a GPU older than sm_80, or for 2³¹ new tokens or more.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        k_cache: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
        v_cache: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let Self { device, new: [k, v], key_lengths, batching } = self;
        let (k_cache, v_cache) =
            (borrowed_mut::<D::Buffer<T>, _, _>(k_cache), borrowed_mut::<D::Buffer<T>, _, _>(v_cache));
        let (new @ (_, heads, tokens, size), (batches, _, slots, _)) = (k.extents(), k_cache.extents());
        require_head_size("k", size)?;
        check_input::<D, T, _>(device, "k", &k, new)?;
        check_input::<D, T, _>(device, "v", &v, new)?;
        check_output::<D, T, _>(device, "k_cache", &k_cache, (batches, heads, slots, size))?;
        check_output::<D, T, _>(device, "v_cache", &v_cache, k_cache.extents())?;
        let with_lengths = Batching { key_lengths: Some(key_lengths), ..batching };
        let bounds = with_lengths.check(device, ("k", new), ("k_cache", k_cache.extents()))?;
        if bounds.sequences == 0 {
            return Ok(D::Report::default());
        }
        let [tokens, groups] = [tokens, size / 8].map(|count| Divisor::new(count as u64));
        let sequences = batching.sequences(bounds);
        device.run_ready::<Appending<T>>(AppendedOnHost {
            k,
            v,
            k_cache,
            v_cache,
            sequences,
            key_lengths,
            tokens,
            groups,
        })
    }
}

struct Appending<T>(PhantomData<T>);

impl<T: Float> Ready for Appending<T> {
    type Job<'a, D: Device> = AppendedOnHost<'a, D, T>;

    fn on_cpu(cpu: &Cpu, job: Self::Job<'_, Cpu>) -> Launched<Cpu> {
        launch::<Cpu, T, U1>(&cpu.with_threads(1), job)
    }

    fn on_gpu<D: Gpu>(gpu: &D, job: Self::Job<'_, D>) -> Launched<D> {
        require_ampere(gpu)?;
        launch::<D, T, U128>(gpu, job)
    }
}

fn launch<D: Launch<Append<T, Threads>>, T: Float, Threads: Extent>(
    device: &D,
    job: AppendedOnHost<'_, D, T>,
) -> Launched<D> {
    let (batches, heads, tokens, size) = job.k.extents();
    grid(&[heads as u32, size as u32])?;
    match grid(&[batches as u32, tokens as u32])? {
        0 => Ok(D::Report::default()),
        // SAFETY: the tensors are aligned and lie within their buffers, and the kernel checks each slot. Its stores are
        // atomic, or all on one thread.
        blocks => unsafe { Append::<T, Threads>::launch(device, blocks, job) }.map_err(KernelError::Device),
    }
}
