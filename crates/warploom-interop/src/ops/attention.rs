//! Attention, its merge, and the append to its cache.

#[cfg(feature = "cuda")]
use warploom::half::{bf16, f16};
use warploom::kernel::{AppendToCache, Attend, Attention, MergeAttention};
use warploom::tensor::Float;

use super::strides::{Fitted, optional_vector};
use crate::array::Place;
use crate::device::Lend;
use crate::lent::Launch;
use crate::{__launch as launch, Array, DataType, Error, Result};

/// The options of [`attention`], which are those of [the kernel](https://docs.rs/warploom/latest/warploom/manual/attention).
///
/// [`attention`] has an example.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AttentionOptions<'a> {
    /// Whether a query sees no later key. The queries are the last tokens.
    pub causal: bool,
    /// Whether the queries are the first tokens instead, as for PyTorch's `is_causal`.
    pub upper_left: bool,
    /// How many keys a query sees before its own, and after.
    pub window: Option<(usize, usize)>,
    /// The factor of the scores, in place of 1 over the square root of a head's size.
    pub scale: Option<f32>,
    /// Makes each score `cap * tanh(score / cap)`.
    pub soft_cap: Option<f32>,
    /// Added to the scores, and broadcast to `[sequences, heads, queries, keys]`.
    pub bias: Option<&'a Array>,
    /// Hides the scores where it is false or 0. It is broadcast as the bias is.
    pub mask: Option<&'a Array>,
    /// The keys of each sequence, in a cache with room for more.
    pub key_lengths: Option<&'a Array>,
    /// The pages of each sequence. K and V are then `[pages, heads, page size, size]`.
    pub page_table: Option<&'a Array>,
    /// Where each sequence's queries start, and where the last ends, in a packed batch.
    pub query_starts: Option<&'a Array>,
    /// The same, for packed keys.
    pub key_starts: Option<&'a Array>,
    /// How many parts the keys are split into for decoding, or 0 to leave that to the kernel.
    pub splits: usize,
}

const HEADS: &str = "[sequences, heads, tokens, size]";

/// The array, or its copy, with rows that are adjacent elements and that on a card start at multiples of `alignment` bytes.
fn in_rows(array: &Array, alignment: usize) -> Result<Fitted<'_>> {
    let (alignment, bytes) = (if array.place == Place::Cpu { 1 } else { alignment }, array.data_type().bytes());
    let mut axes = array.axes().rev();
    let fits = axes.next().is_none_or(|(extent, stride)| extent <= 1 || stride == 1)
        && axes
            .all(|(extent, stride)| extent <= 1 || stride >= 0 && (stride as usize * bytes).is_multiple_of(alignment))
        && array.address.is_multiple_of(alignment as u64);
    array.copied_unless(fits)
}

fn heads<'a>(name: &str, array: &'a Array) -> Result<Fitted<'a>> {
    in_rows(array.with_rank(name, 4..=4, HEADS)?, 16)
}

fn pages(table: Option<&Array>) -> Result<Option<Fitted<'_>>> {
    table.map(|table| table.with_rank("page_table", 2..=2, "[sequences, pages]")?.packed()).transpose()
}

/// `softmax(scale * Q Kᵀ) V`, of arrays of `[sequences, heads, tokens, size]`. K and V may have fewer heads than Q.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let zeros = Array::from_vec(vec![0.0f32; 16], &[1, 1, 2, 8])?;
/// let v = Array::from_vec([[1.0f32; 8], [3.0; 8]].concat(), &[1, 1, 2, 8])?;
/// let mut options = ops::AttentionOptions::default();
/// options.causal = true;
/// assert_eq!(ops::attention(&zeros, &zeros, &v, &options)?.to_vec::<f32>()?, [[1.0; 8], [2.0; 8]].concat());
/// # Ok::<(), warploom_interop::Error>(())
/// ```
#[doc(alias = "sdpa", alias = "flash_attn")]
pub fn attention(q: &Array, k: &Array, v: &Array, options: &AttentionOptions<'_>) -> Result<Array> {
    attend([q, k, v], options, None)
}

/// As [`attention`], with each query's `ln Σ exp(score)` in `float32`. [`merge_attention`] has an example.
pub fn attention_with_log_sum_exp(
    q: &Array,
    k: &Array,
    v: &Array,
    options: &AttentionOptions<'_>,
) -> Result<[Array; 2]> {
    let mut log_sum_exp = q.empty(DataType::F32, q.outer(1))?;
    Ok([attend([q, k, v], options, Some(&mut log_sum_exp))?, log_sum_exp])
}

fn attend([q, k, v]: [&Array; 3], given: &AttentionOptions<'_>, log_sum_exp: Option<&mut Array>) -> Result<Array> {
    let (q, k, v) = (heads("q", q)?, heads("k", k)?, heads("v", v)?);
    let [bias, mask] = [given.bias, given.mask].map(|array| array.map(|array| in_rows(array, 1)).transpose());
    let (bias, mask, page_table) = (bias?, mask?, pages(given.page_table)?);
    let key_lengths = optional_vector("key_lengths", given.key_lengths)?;
    let (query_starts, key_starts) =
        (optional_vector("query_starts", given.query_starts)?, optional_vector("key_starts", given.key_starts)?);
    let options = AttentionOptions {
        bias: bias.as_deref(),
        mask: mask.as_deref(),
        key_lengths: key_lengths.as_deref(),
        page_table: page_table.as_deref(),
        query_starts: query_starts.as_deref(),
        key_starts: key_starts.as_deref(),
        ..*given
    };
    let (inputs, mut o) = ([&*q, &k, &v], q.empty_like()?);
    launch!(
        "q",
        q,
        |on| by_float!("q", q, |T| store::<_, T>(&on, inputs, &options, &mut o, log_sum_exp)?),
        by_float!("q", q, [F16 = f16, Bf16 = bf16], "float16 or bfloat16 on a card", |T| store::<_, T>(
            &on,
            inputs,
            &options,
            &mut o,
            log_sum_exp
        )?)
    )?;
    Ok(o)
}

fn store<D: Lend + Attend<T>, T: Float>(
    on: &Launch<D>,
    [q, k, v]: [&Array; 3],
    options: &AttentionOptions<'_>,
    o: &mut Array,
    log_sum_exp: Option<&mut Array>,
) -> Result<D::Report> {
    let (q, k, v) = (on.read::<T>("q", q)?, on.read::<T>("k", k)?, on.read::<T>("v", v)?);
    let mask = options.mask.map(|mask| match mask.data_type() {
        DataType::Bool | DataType::U8 => on.read_bits::<u8>("mask", mask),
        other => Err(Error::data_type("mask", other, "bool or uint8")),
    });
    let (bias, mask) = (on.read_optional::<T>("bias", options.bias)?, mask.transpose()?);
    let key_lengths = on.read_optional_indices("key_lengths", options.key_lengths)?;
    let page_table = on.read_optional_indices("page_table", options.page_table)?;
    let query_starts = on.read_optional_indices("query_starts", options.query_starts)?;
    let key_starts = on.read_optional_indices("key_starts", options.key_starts)?;

    let mut call =
        Attention::<D, T>::from_tensors(on.device(), q.tensor()?, k.tensor()?, v.tensor()?).with_splits(options.splits);
    call = if options.causal { call.causal() } else { call };
    call = if options.upper_left { call.upper_left() } else { call };
    call = options.window.into_iter().fold(call, |call, (before, after)| call.sliding_window(before, after));
    call = options.scale.into_iter().fold(call, Attention::scale);
    call = options.soft_cap.into_iter().fold(call, Attention::soft_cap);
    call = bias.iter().try_fold(call, |call, bias| bias.tensor().map(|bias| call.bias(bias)))?;
    call = mask.iter().try_fold(call, |call, mask| mask.tensor().map(|mask| call.mask(mask)))?;
    call = page_table.iter().try_fold(call, |call, table| table.tensor().map(|table| call.paged(table)))?;
    call = key_lengths.iter().fold(call, |call, lengths| call.key_lengths(lengths.buffer()));
    call = query_starts.iter().fold(call, |call, starts| call.packed(starts.buffer()));
    call = key_starts.iter().fold(call, |call, starts| call.packed_keys(starts.buffer()));
    let mut o = on.write::<T>("o", o)?;
    Ok(match log_sum_exp {
        Some(array) => {
            call.store_with_log_sum_exp(o.tensor_mut()?, on.write::<f32>("log_sum_exp", array)?.tensor_mut()?)
        }
        None => call.store_tensor(o.tensor_mut()?),
    }?)
}

/// Merges the results of attention over separate parts of the keys, which are stacked along a first axis. It gives the
/// result for all the keys, and its log-sum-exp.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let ones = Array::from_vec(vec![1.0f32; 8], &[1, 1, 1, 8])?;
/// let [o, log_sum_exp] = ops::attention_with_log_sum_exp(&ones, &ones, &ones, &Default::default())?;
///
/// // Another part has the same scores, and values of 3.
/// let parts = Array::from_vec([o.to_vec()?, vec![3.0f32; 8]].concat(), &[2, 1, 1, 1, 8])?;
/// let log_sum_exps = Array::from_vec(log_sum_exp.to_vec::<f32>()?.repeat(2), &[2, 1, 1, 1])?;
/// assert_eq!(ops::merge_attention(&parts, &log_sum_exps)?[0].to_vec::<f32>()?, [2.0; 8]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn merge_attention(parts: &Array, log_sum_exps: &Array) -> Result<[Array; 2]> {
    let parts = in_rows(parts.with_rank("parts", 5..=5, "[parts, sequences, heads, tokens, size]")?, 16)?;
    let log_sum_exps = in_rows(log_sum_exps.with_shape("log_sum_exps", parts.outer(1))?, 1)?;
    let mut o = parts.empty(parts.data_type(), &parts.shape()[1..])?;
    let mut log_sum_exp = parts.empty(DataType::F32, o.outer(1))?;
    launch!("parts", parts, |on| by_float!("parts", parts, |T| {
        let (parts, log_sum_exps) = (on.read::<T>("parts", &parts)?, on.read::<f32>("log_sum_exps", &log_sum_exps)?);
        let (mut o, mut log_sum_exp) = (on.write::<T>("o", &mut o)?, on.write::<f32>("log_sum_exp", &mut log_sum_exp)?);
        MergeAttention::<_, T>::new(on.device(), parts.tensor()?, log_sum_exps.tensor()?)
            .store_with_log_sum_exp(o.tensor_mut()?, log_sum_exp.tensor_mut()?)?
    }))?;
    Ok([o, log_sum_exp])
}

/// Copies new keys and values to the end of each sequence in a cache. `key_lengths` counts the new tokens, and the last two
/// arguments are as in [`AttentionOptions`].
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let (new, lengths) = (Array::from_vec(vec![1.0f32; 8], &[1, 1, 1, 8])?, Array::from_vec(vec![2], &[1])?);
/// let mut keys = Array::from_vec(vec![0.0f32; 24], &[1, 1, 3, 8])?;
/// let mut values = keys.copy()?;
/// ops::append_to_cache([&new, &new], [&mut keys, &mut values], &lengths, None, None)?;
/// assert_eq!(keys.to_vec::<f32>()?, [[0.0; 8], [1.0; 8], [0.0; 8]].concat());
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn append_to_cache(
    [k, v]: [&Array; 2],
    [k_cache, v_cache]: [&mut Array; 2],
    key_lengths: &Array,
    page_table: Option<&Array>,
    query_starts: Option<&Array>,
) -> Result<()> {
    let (k, v, page_table) = (heads("k", k)?, heads("v", v)?, pages(page_table)?);
    v_cache.with_shape("v_cache", k_cache.with_rank("k_cache", 4..=4, HEADS)?.shape())?;
    let key_lengths = key_lengths.as_vector("key_lengths")?;
    let query_starts = optional_vector("query_starts", query_starts)?;
    launch!("k", k, |on| by_float!("k", k, |T| {
        let (k, v, key_lengths) =
            (on.read::<T>("k", &k)?, on.read::<T>("v", &v)?, on.read_indices("key_lengths", &key_lengths)?);
        let page_table = on.read_optional_indices("page_table", page_table.as_deref())?;
        let query_starts = on.read_optional_indices("query_starts", query_starts.as_deref())?;
        let mut call = AppendToCache::<_, T>::new(on.device(), k.tensor()?, v.tensor()?, key_lengths.buffer());
        call = page_table.iter().try_fold(call, |call, table| table.tensor().map(|table| call.paged(table)))?;
        call = query_starts.iter().fold(call, |call, starts| call.packed(starts.buffer()));
        call.store(on.write::<T>("k_cache", k_cache)?.tensor_mut()?, on.write::<T>("v_cache", v_cache)?.tensor_mut()?)?
    }))
}
