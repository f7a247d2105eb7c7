//! The GPU generation that PTX is compiled for.

use std::fmt;

use crate::error::{Cause, Error};

/// A name such as `sm_70` or `sm_90a`, for Volta or later.
#[derive(Clone, Debug)]
pub struct Architecture {
    name: String,
    number: u32,
}

impl Architecture {
    pub const DEFAULT: &str = "sm_70";

    pub fn parse(name: &str) -> Result<Self, Error> {
        let digits = name.strip_prefix("sm_").map(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest));
        match digits.and_then(|digits| digits.parse::<u32>().ok()) {
            Some(number @ 70..) if digits == Some(&number.to_string()) => Ok(Self { name: name.to_owned(), number }),
            _ => Err(Cause::Architecture(name.to_owned()).into()),
        }
    }

    /// Whether this architecture has the instructions of `other`. No later one includes a name that ends in `a`.
    pub fn includes(&self, other: &str) -> bool {
        self.name == other || !other.ends_with('a') && Self::parse(other).is_ok_and(|other| other.number <= self.number)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}
