//! The run-time checks of a tensor's layout, and their error.

use core::fmt;

use crate::backend::Backend;
use crate::rule::Message;

/// The result of an operation on a [`TensorLayout`](super::TensorLayout), which has yet to be checked.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::layout::TensorLayout;
/// use warploom::prelude::*;
/// use warploom::typenum::{U0, U8};
///
/// #[warploom::kernel(threads = 1)]
/// fn count_tiles<B: Backend>(thread: B, length: i32, count: GlobalMut<B, i32>) {
///     let tiles = TensorLayout::row_major((length,)).divide::<U0, U8>().require(thread);
///     count.write(tiles.extents().0.1);
/// }
///
/// let mut count = [0];
/// assert!(CountTiles::simulate(&Simulator::new(), 1, 24, &mut count).is_clean());
/// assert_eq!(count, [3]);
/// assert!(!CountTiles::simulate(&Simulator::new(), 1, 25, &mut count).is_clean());
/// ```
#[must_use = "call `ok` on the host, or `require` in a kernel"]
#[derive(Clone, Copy, Debug)]
pub struct Checked<T> {
    value: T,
    holds: bool,
    error: TensorError,
}

impl<T> Checked<T> {
    #[inline(always)]
    pub(crate) fn new(value: T, holds: bool, error: TensorError) -> Self {
        Self { value, holds, error }
    }

    /// The result, for the host.
    ///
    /// # Errors
    ///
    /// If the operation's condition does not hold. Each operation states its own.
    pub fn ok(self) -> Result<T, TensorError> {
        if self.holds { Ok(self.value) } else { Err(self.error) }
    }

    /// The result, for a kernel. If the operation's condition does not hold, the launch ends, as by
    /// [`Backend::require`].
    #[inline(always)]
    #[track_caller]
    pub fn require(self, thread: impl Backend) -> T {
        // The test keeps the check out of the code wherever the compiler can see the answer.
        if !self.holds {
            thread.require(false, self.error.requirement);
        }
        self.value
    }
}

/// The error of an operation on a [`Tensor`](crate::tensor::Tensor) or its layout. Its wording may change.
///
/// ```
/// use warploom::tensor::Tensor;
/// use warploom::typenum::U0;
///
/// let error = Tensor::row_major(&[0u8; 6], (2, 3)).index::<U0>(2).unwrap_err();
/// assert_eq!(error.to_string(), "an index lies within its axis, but it is 2 and the extent is 2");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorError {
    requirement: &'static str,
    /// What was found instead. Each `{}` takes the next number.
    found: &'static str,
    numbers: [i64; 3],
}

impl TensorError {
    #[inline(always)]
    pub(crate) fn new<const N: usize>(requirement: &'static str, found: &'static str, given: [i64; N]) -> Self {
        let mut numbers = [0; 3];
        numbers[..N].copy_from_slice(&given);
        Self { requirement, found, numbers }
    }

    pub(crate) fn unless(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for TensorError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, but {}", self.requirement, Message::new(self.found, &self.numbers).as_str())
    }
}

impl core::error::Error for TensorError {}
