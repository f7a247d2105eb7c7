//! The commonest ready kernels.

use std::ptr;

use candle_core::{Result, Storage, Tensor, bail};
use warploom_interop::ops::{self, AttentionOptions};

use crate::storage::{Held, locked};
use crate::{apply, check, reading};

/// The product of two matrices, or of batches that are broadcast. [The crate](crate) has an example.
#[doc(alias = "broadcast_matmul")]
pub fn matmul(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    apply([a, b], |[a, b]| ops::matmul(a, b, &Default::default()))
}

/// The softmax along the last axis.
///
/// ```
/// # use candle_core::{Device, Tensor};
/// let y = warploom_candle::softmax(&Tensor::new(&[3.0f32; 4], &Device::Cpu)?)?;
/// assert_eq!(y.to_vec1::<f32>()?, [0.25; 4]);
/// # Ok::<(), candle_core::Error>(())
/// ```
#[doc(alias = "softmax_last_dim")]
pub fn softmax(x: &Tensor) -> Result<Tensor> {
    apply([x], |[x]| ops::softmax(x, 1.0))
}

/// The layer norm along the last axis.
///
/// ```
/// # use candle_core::{Device, Tensor};
/// let (x, ones) = (Tensor::new(&[1.0f32, 5.0], &Device::Cpu)?, Tensor::new(&[1.0f32; 2], &Device::Cpu)?);
/// assert_eq!(warploom_candle::layer_norm(&x, &ones, &ones, 0.0)?.to_vec1::<f32>()?, [0.0, 2.0]);
/// # Ok::<(), candle_core::Error>(())
/// ```
pub fn layer_norm(x: &Tensor, weight: &Tensor, bias: &Tensor, epsilon: f32) -> Result<Tensor> {
    apply([x, weight, bias], |[x, weight, bias]| ops::layer_norm(x, Some(weight), Some(bias), epsilon))
}

/// The RMS norm along the last axis.
///
/// ```
/// # use candle_core::{Device, Tensor};
/// let x = Tensor::new(&[-4.0f32, 4.0], &Device::Cpu)?;
/// assert_eq!(warploom_candle::rms_norm(&x, &x, 0.0)?.to_vec1::<f32>()?, [4.0, 4.0]);
/// # Ok::<(), candle_core::Error>(())
/// ```
pub fn rms_norm(x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
    apply([x, weight], |[x, weight]| ops::rms_norm(x, Some(weight), epsilon))
}

/// Attention on tensors of `[sequences, heads, tokens, size]`. If it is causal, the queries are the last tokens.
/// [`append_to_cache`] has an example.
#[doc(alias = "flash_attn", alias = "sdpa")]
pub fn attention(q: &Tensor, k: &Tensor, v: &Tensor, is_causal: bool) -> Result<Tensor> {
    let mut options = AttentionOptions::default();
    options.causal = is_causal;
    apply([q, k, v], |[q, k, v]| ops::attention(q, k, v, &options))
}

/// Copies new keys and values, in place, to the end of each sequence in a cache. `key_lengths` counts the new tokens.
///
/// Each cache must have storage of its own.
///
/// ```
/// # use candle_core::{DType, Device, Tensor};
/// let zeros = || Tensor::zeros((1, 1, 16, 8), DType::F32, &Device::Cpu);
/// let (keys, values, new) = (zeros()?, zeros()?, Tensor::ones((1, 1, 1, 8), DType::F32, &Device::Cpu)?);
/// warploom_candle::append_to_cache([&new, &new], [&keys, &values], &Tensor::new(&[1u32], &Device::Cpu)?, None)?;
/// let o = warploom_candle::attention(&new, &keys.narrow(2, 0, 1)?, &values.narrow(2, 0, 1)?, true)?;
/// assert_eq!(o.flatten_all()?.to_vec1::<f32>()?, [1.0; 8]);
/// # Ok::<(), candle_core::Error>(())
/// ```
pub fn append_to_cache(
    [k, v]: [&Tensor; 2],
    caches @ [k_cache, v_cache]: [&Tensor; 2],
    key_lengths: &Tensor,
    page_table: Option<&Tensor>,
) -> Result<()> {
    let inputs = Vec::from_iter([k, v, key_lengths].into_iter().chain(page_table));
    let all = [&caches, &inputs[..]].concat();
    check(&all)?;
    // Locking a storage for writing, and then again, would wait for ever.
    let storages = Vec::from_iter(all.iter().map(|tensor| ptr::from_ref::<Storage>(&tensor.storage_and_layout().0)));
    if (0..2).any(|cache| storages[cache + 1..].contains(&storages[cache])) {
        bail!("a cache shares its storage with another argument");
    }
    reading(&inputs, |inputs| {
        locked(k_cache, |keys| {
            locked(v_cache, |values| {
                // SAFETY: both storages are locked for writing, and the arrays end before the locks do.
                let mut caches = unsafe { [Held::array(k_cache, keys, true)?, Held::array(v_cache, values, true)?] };
                ops::append_to_cache([&inputs[0], &inputs[1]], caches.each_mut(), &inputs[2], inputs.get(3), None)
            })
        })
    })
}
