//! Fits arrays of any strides to what a kernel takes.

use std::ops::{Deref, RangeInclusive};

use crate::array::PerAxis;
use crate::device::Lend;
use crate::lent::{Launch, Lent};
use crate::{Array, DataType, Error, Result};

/// An input, or its copy.
pub enum Fitted<'a> {
    Given(&'a Array),
    Copied(Array),
}

impl Deref for Fitted<'_> {
    type Target = Array;

    fn deref(&self) -> &Array {
        match self {
            Self::Given(array) => array,
            Self::Copied(array) => array,
        }
    }
}

impl Array {
    pub(super) fn copied_unless(&self, fits: bool) -> Result<Fitted<'_>> {
        if fits { Ok(Fitted::Given(self)) } else { self.copy().map(Fitted::Copied) }
    }

    pub(super) fn packed(&self) -> Result<Fitted<'_>> {
        self.copied_unless(self.is_packed())
    }

    /// This array and its form, or if it has none, a copy and the copy's.
    pub(super) fn with_form<F>(&self, form: fn(&Self) -> Option<F>) -> Result<(Fitted<'_>, F)> {
        if let Some(form) = form(self) {
            return Ok((Fitted::Given(self), form));
        }
        let copy = self.copy()?;
        let form = form(&copy).expect("a copy is row-major");
        Ok((Fitted::Copied(copy), form))
    }

    pub(super) fn as_vector(&self, name: &str) -> Result<Fitted<'_>> {
        self.with_rank(name, 1..=1, "that of a vector")?.packed()
    }

    /// Refuses an array whose rank is not one of `ranks`. `axes` names the axes that it should have.
    pub(super) fn with_rank(&self, name: &str, ranks: RangeInclusive<usize>, axes: &str) -> Result<&Self> {
        if ranks.contains(&self.shape().len()) {
            return Ok(self);
        }
        Err(Error::argument(name, format!("its shape is {:?}, but must be {axes}", self.shape())))
    }

    pub(super) fn with_shape(&self, name: &str, shape: &[usize]) -> Result<&Self> {
        if self.shape() == shape {
            return Ok(self);
        }
        Err(Error::argument(name, format!("its shape is {:?}, but must be {shape:?}", self.shape())))
    }

    /// The axes before the last `own`.
    pub(super) fn outer(&self, own: usize) -> &[usize] {
        &self.shape()[..self.shape().len().saturating_sub(own)]
    }
}

/// A vector whose elements are adjacent, if one is given.
pub fn optional_vector<'a>(name: &str, array: Option<&'a Array>) -> Result<Option<Fitted<'a>>> {
    array.map(|array| array.as_vector(name)).transpose()
}

/// An extent, with its stride in each of several arrays.
pub type Shared<const N: usize> = (usize, [i64; N]);

/// Leaves out the axes of extent 1, and makes one axis of any neighbours that are evenly spaced in all the arrays.
pub fn merged<const N: usize>(axes: impl Iterator<Item = Shared<N>>) -> PerAxis<Shared<N>> {
    let mut merged = PerAxis::<Shared<N>>::new();
    for (extent, strides) in axes.filter(|&(extent, _)| extent != 1) {
        match merged.last_mut() {
            Some(outer) if outer.1 == strides.map(|stride| stride.saturating_mul(extent as i64)) => {
                *outer = (outer.0 * extent, strides)
            }
            _ => merged.push((extent, strides)),
        }
    }
    merged
}

/// The merged axes before the last `own`, of arrays that have one shape.
pub fn merged_outer<const N: usize>(arrays: [&Array; N], own: usize) -> PerAxis<Shared<N>> {
    merged((0..).zip(arrays[0].outer(own)).map(|(axis, &extent)| (extent, arrays.map(|array| array.strides[axis]))))
}

impl<D: Lend> Launch<D> {
    pub(super) fn read_optional<'a, T: warploom::tensor::Element>(
        &'a self,
        name: &'static str,
        array: Option<&'a Array>,
    ) -> Result<Option<Lent<D, T, &'a Array>>> {
        array.map(|array| self.read(name, array)).transpose()
    }

    /// candle's indices are unsigned. One of 2³¹ or more reads as negative, which is out of range too.
    pub(super) fn read_indices<'a>(&'a self, name: &'static str, array: &'a Array) -> Result<Lent<D, i32, &'a Array>> {
        match array.data_type() {
            DataType::I32 | DataType::U32 => self.read_bits(name, array),
            other => Err(Error::data_type(name, other, "int32 or uint32")),
        }
    }

    pub(super) fn read_optional_indices<'a>(
        &'a self,
        name: &'static str,
        array: Option<&'a Array>,
    ) -> Result<Option<Lent<D, i32, &'a Array>>> {
        array.map(|array| self.read_indices(name, array)).transpose()
    }
}
