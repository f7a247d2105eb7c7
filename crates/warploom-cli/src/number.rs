//! The types of element that the command reads and writes.

use std::fmt;

use warploom::half::{bf16, f16};
use warploom::tensor::Element;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NumberType {
    Float64,
    Float32,
    Float16,
    Bfloat16,
    Int8,
    Int32,
}

impl NumberType {
    /// Those that a `.npy` file can hold.
    pub const IN_NUMPY: [Self; 5] = [Self::Float64, Self::Float32, Self::Float16, Self::Int8, Self::Int32];

    pub fn bytes(self) -> usize {
        match self {
            Self::Float64 => 8,
            Self::Float32 | Self::Int32 => 4,
            Self::Float16 | Self::Bfloat16 => 2,
            Self::Int8 => 1,
        }
    }
}

/// As NumPy names it.
impl fmt::Display for NumberType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::Float64 | Self::Float32 | Self::Float16 => "float",
            Self::Bfloat16 => "bfloat",
            Self::Int8 | Self::Int32 => "int",
        };
        write!(formatter, "{kind}{}", 8 * self.bytes())
    }
}

/// An element that a file can hold.
pub trait Number: Element {
    const TYPE: NumberType;
}

impl Number for f64 {
    const TYPE: NumberType = NumberType::Float64;
}

impl Number for f32 {
    const TYPE: NumberType = NumberType::Float32;
}

impl Number for f16 {
    const TYPE: NumberType = NumberType::Float16;
}

impl Number for bf16 {
    const TYPE: NumberType = NumberType::Bfloat16;
}

impl Number for i8 {
    const TYPE: NumberType = NumberType::Int8;
}

impl Number for i32 {
    const TYPE: NumberType = NumberType::Int32;
}

/// The type of alpha and beta.
pub trait Scalar: Sized {
    /// What `parse` accepts.
    const EXPECTED: &str;

    fn parse(text: &str) -> Option<Self>;
}

impl Scalar for f64 {
    const EXPECTED: &str = "a finite float64";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().filter(|value: &f64| value.is_finite())
    }
}

impl Scalar for f32 {
    const EXPECTED: &str = "a finite float32";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().filter(|value: &f32| value.is_finite())
    }
}

impl Scalar for i32 {
    const EXPECTED: &str = "a whole number within int32, as int8 matrices need";

    /// Takes `2.0` and `1e3` too.
    fn parse(text: &str) -> Option<Self> {
        let value: f64 = text.parse().ok()?;
        Some(value as i32).filter(|&whole| f64::from(whole) == value)
    }
}
