//! Runs [warploom](https://docs.rs/warploom) kernels on the tensors of other frameworks.
//!
//! An [`Array`] is such a tensor, whose type, rank and device are known only at run time. [`run!`] launches a block
//! program on arrays, on their own device and stream, with no copy. A function from arrays to an array then serves
//! NumPy, PyTorch and [candle](https://docs.rs/warploom-candle) alike.
//!
//! ```
//! use warploom::block::prelude::*;
//! use warploom_interop::{Array, Result, run};
//!
//! #[program]
//! fn square<B: Block>(x: Input<B, f32>, y: Output<B, f32, U1, U256>) {
//!     let x = x.load(y.window());
//!     y.store(&x * &x);
//! }
//!
//! fn squared(x: &Array) -> Result<Array> {
//!     let mut y = x.empty_like()?;
//!     run!(Square, &x, &mut y)?;
//!     Ok(y)
//! }
//!
//! assert_eq!(squared(&Array::from_vec(vec![2.0f32, 3.0], &[2])?)?.to_vec::<f32>()?, [4.0, 9.0]);
//! # Ok::<(), warploom_interop::Error>(())
//! ```
//!
//! | feature | adds |
//! |---|---|
//! | `python` | [PyO3](https://docs.rs/pyo3): a `#[pyfunction]` can take and return an `Array`, and return an [`Error`] |
//! | `cuda` | arrays on a card |
//! | `ops` | the ready kernels, in the module `ops` |
//! | `ready-kernels` | their PTX, which takes minutes to build. `warploom-cuda`'s features give some of it |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod array;
mod data_type;
mod device;
mod error;
mod launch;
mod lent;
#[cfg(feature = "ops")]
pub mod ops;
#[cfg(feature = "python")]
mod python;
mod vector;

pub use array::Array;
pub use data_type::DataType;
pub use error::{Error, Result};

/// What the macros and warploom's own crates use. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::array::{Description, Owner, Place};
    pub use crate::launch::{AnyLaunch, Target, on_cpu};
}
