//! Why an operation on layouts has no answer.

use core::fmt;
use core::ops::Range;

use crate::rule::Message;

/// The error of an operation on layouts. It prints the rule that was broken, with its numbers.
///
/// ```
/// use warploom::layout::LayoutValue;
///
/// let text = "coalesce(complement((2,2):(1,3), 12))";
/// let error = LayoutValue::parse(text).unwrap_err();
/// assert!(error.to_string().starts_with("no exact complement: the stride 3 is not a multiple of 2"));
/// assert_eq!(&text[error.place().unwrap()], "complement((2,2):(1,3), 12)");
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LayoutError {
    template: &'static str,
    numbers: [i64; 4],
    place: Option<(usize, usize)>,
}

impl LayoutError {
    pub(super) const fn new(template: &'static str, given: &[i64]) -> Self {
        let mut numbers = [0; 4];
        numbers.split_at_mut(given.len()).0.copy_from_slice(given);
        Self { template, numbers, place: None }
    }

    /// The bytes of the text that are at fault, if the error comes from [`parse`](super::LayoutValue::parse).
    pub const fn place(&self) -> Option<Range<usize>> {
        if let Some((start, end)) = self.place { Some(start..end) } else { None }
    }

    pub(super) const fn at(self, start: usize, end: usize) -> Self {
        Self { place: Some((start, end)), ..self }
    }

    pub(super) const fn message(&self) -> Message {
        Message::new(self.template, &self.numbers)
    }
}

impl fmt::Display for LayoutError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message().as_str())
    }
}

impl fmt::Debug for LayoutError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self}")?;
        self.place().map_or(Ok(()), |place| write!(formatter, ", at bytes {place:?}"))
    }
}

impl core::error::Error for LayoutError {}

/// Unwraps a result in a `const`, where a [`LayoutError`] becomes a compile error that gives the rule and its numbers.
///
/// ```
/// use warploom::layout::{LayoutValue, or_refuse};
///
/// const GAPS: LayoutValue = or_refuse(LayoutValue::of("4:2").complement(24));
/// assert_eq!(GAPS.to_string(), "(2,3):(1,8)");
/// ```
///
/// # Panics
///
/// If `result` is an error, with that error's message.
#[track_caller]
pub const fn or_refuse<T: Copy>(result: Result<T, LayoutError>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{}", error.message().as_str()),
    }
}

/// Makes a [`LayoutError`]. Each `{}` in the message takes the next number, of which there may be four.
macro_rules! refusal {
    ($message:literal $(, $number:expr)* $(,)?) => {
        $crate::layout::LayoutError::new($message, &[$($number as i64),*])
    };
}

/// Returns a `refusal!` unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($refusal:tt)*) => {
        if !$holds {
            return Err($crate::layout::error::refusal!($($refusal)*));
        }
    };
}

/// Stands in for `?`, which a `const fn` cannot use.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}

pub(super) use {attempt, ensure, refusal};

/// Narrows a size or an offset, which is computed in 128 bits, to 64. It is an error if the number does not fit.
pub(super) const fn narrow(number: i128) -> Result<i64, LayoutError> {
    ensure!(number as i64 as i128 == number, "overflow: sizes, strides and offsets must fit in 64 bits");
    Ok(number as i64)
}
