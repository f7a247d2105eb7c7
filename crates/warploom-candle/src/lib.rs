//! Runs [warploom](https://docs.rs/warploom) kernels on [candle](https://docs.rs/candle-core)'s tensors, with no copy.
//!
//! The commonest ready kernels are functions here. [`apply`] runs the others, those with more options, and block programs
//! of your own.
//!
//! ```
//! use candle_core::{Device, Tensor};
//!
//! let x = Tensor::new(&[[1.0f32, 2.0], [3.0, 4.0]], &Device::Cpu)?;
//! assert_eq!(warploom_candle::matmul(&x, &x.t()?)?.to_vec2::<f32>()?, [[5.0, 11.0], [11.0, 25.0]]);
//! # Ok::<(), candle_core::Error>(())
//! ```
//!
//! | feature | adds |
//! |---|---|
//! | `ops`, the default | the ready kernels |
//! | `cuda` | candle's CUDA device, which needs the CUDA toolkit to build. A launch goes on its stream |
//! | `ready-kernels` | both, and the ready kernels' PTX, which takes minutes to build |
//!
//! # Errors
//!
//! Nothing here has a backward pass, so a tensor that tracks its gradient is refused: `detach` it. So are tensors on
//! different devices, and all that the kernel refuses.

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "ops")]
mod ready;
mod storage;

use candle_core::{Error, Result, Tensor, bail};
#[cfg(feature = "ops")]
pub use ready::{append_to_cache, attention, layer_norm, matmul, rms_norm, softmax};
pub use warploom_interop as interop;
use warploom_interop::Array;

use crate::storage::Held;

/// Calls a function on [arrays](Array) that share these tensors' memory, and gives its new array as a tensor.
///
/// The function can [`run!`](warploom_interop::run) a block program, or call any of `interop::ops`.
///
/// ```
/// use candle_core::{Device, Tensor};
/// use warploom::block::prelude::*;
/// use warploom_candle::interop::run;
///
/// #[program]
/// fn add<B: Block>(a: Input<B, f32>, b: Input<B, f32>, sum: Output<B, f32, U1, U256>) {
///     sum.store(a.load(sum.window()) + b.load(sum.window()));
/// }
///
/// let x = Tensor::new(&[[1.0f32, 2.0], [3.0, 4.0]], &Device::Cpu)?;
/// let sum = warploom_candle::apply([&x, &x.t()?], |[a, b]| {
///     let mut sum = a.empty_like()?;
///     run!(Add, &a, &b, &mut sum)?;
///     Ok(sum)
/// })?;
/// assert_eq!(sum.to_vec2::<f32>()?, [[2.0, 5.0], [5.0, 8.0]]);
/// # Ok::<(), candle_core::Error>(())
/// ```
#[doc(alias = "CustomOp")]
pub fn apply<const N: usize>(
    inputs: [&Tensor; N],
    function: impl FnOnce([&Array; N]) -> interop::Result<Array>,
) -> Result<Tensor> {
    apply_many(inputs, |arrays| Ok([function(arrays)?])).map(|[result]| result)
}

/// As [`apply`], for a function with several results.
///
/// ```
/// use candle_core::{Device, Tensor};
///
/// let x = Tensor::new(&[1u32, 2], &Device::Cpu)?;
/// let [first, second] = warploom_candle::apply_many([&x], |[x]| Ok([x.copy()?, x.copy()?]))?;
/// assert_eq!((first + second)?.to_vec1::<u32>()?, [2, 4]);
/// # Ok::<(), candle_core::Error>(())
/// ```
pub fn apply_many<const N: usize, const M: usize>(
    inputs: [&Tensor; N],
    function: impl FnOnce([&Array; N]) -> interop::Result<[Array; M]>,
) -> Result<[Tensor; M]> {
    let results = reading(&inputs, |arrays| function(std::array::from_fn(|index| &arrays[index])))?;
    match results.map(Array::into_owner::<Held>) {
        tensors if tensors.iter().any(Option::is_none) => {
            bail!("a result is not candle's: make it with `empty` or `copy`")
        }
        tensors => Ok(tensors.map(|tensor| tensor.expect("all are there").0)),
    }
}

/// Calls `work` with the tensors' arrays, while their storage is locked for reading.
fn reading<R>(tensors: &[&Tensor], work: impl FnOnce(&[Array]) -> interop::Result<R>) -> Result<R> {
    check(tensors)?;
    let guards = Vec::from_iter(tensors.iter().map(|tensor| tensor.storage_and_layout().0));
    // SAFETY: the guards outlive the arrays, which `work` can only borrow.
    let arrays = tensors
        .iter()
        .zip(&guards)
        .map(|(tensor, guard)| unsafe { Held::array(tensor, storage::address(guard), false) });
    arrays.collect::<interop::Result<Vec<_>>>().and_then(|arrays| work(&arrays)).map_err(Error::wrap)
}

fn check(tensors: &[&Tensor]) -> Result<()> {
    for tensor in tensors {
        if tensor.track_op() {
            bail!(
                "a tensor of {:?} tracks its gradient, and warploom has no backward pass: `detach` it",
                tensor.dims()
            );
        }
        // Two devices for one card may have different streams.
        if !tensor.device().same_device(tensors[0].device()) {
            let (lhs, rhs) = (tensors[0].device().location(), tensor.device().location());
            return Err(Error::DeviceMismatchBinaryOp { lhs, rhs, op: "warploom" });
        }
    }
    Ok(())
}
