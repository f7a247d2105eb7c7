//! A tensor that a framework owns.

use std::any::Any;
use std::fmt;

use smallvec::SmallVec;

use crate::{DataType, Error, Result};

/// A value for each axis.
pub type PerAxis<T> = SmallVec<[T; 6]>;

/// An extent, and its stride in elements.
pub type Axis = (usize, i64);

/// Where an array's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The host's memory.
    Cpu,
    /// The primary context of the card with this number.
    Cuda(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("cpu"),
            Self::Cuda(ordinal) => write!(formatter, "cuda:{ordinal}"),
        }
    }
}

/// What a framework says of one of its tensors.
#[derive(Debug)]
#[expect(missing_docs, reason = "they are DLPack's")]
pub struct Description {
    pub place: Place,
    /// The address of the element whose indices are all 0.
    pub address: u64,
    pub data_type: DataType,
    pub shape: PerAxis<usize>,
    /// In elements. With none, the tensor is row-major and has no padding.
    pub strides: Option<PerAxis<i64>>,
    pub is_writable: bool,
}

/// A framework's tensor, which keeps an array's memory alive.
///
/// # Safety
///
/// The stream orders all work on this tensor, and on the arrays that it makes.
pub unsafe trait Owner: Any + Send + Sync {
    /// A new row-major array on the same device, whose elements may be anything.
    fn empty(&self, data_type: DataType, shape: &[usize]) -> Result<Array>;

    /// A new row-major array with the same elements.
    fn copy(&self) -> Result<Array>;

    /// The `CUstream` of a tensor on the card with this number.
    fn stream(&self, _ordinal: usize) -> Result<usize> {
        Ok(0)
    }

    /// A function that calls a launch once, having let go of any lock that other threads need.
    fn runner(&self) -> fn(&mut (dyn FnMut() + Send)) {
        |launch| launch()
    }

    /// Tells the framework that a launch is about to write to the tensor.
    fn before_writing(&self) -> Result<()> {
        Ok(())
    }
}

/// A tensor of NumPy's, PyTorch's or candle's, whose type, rank, strides and device are known only at run time.
///
/// It shares the framework's memory. A new array comes from the same framework, and is on the same device.
///
/// ```
/// use warploom_interop::{Array, DataType};
///
/// let x = Array::from_vec(vec![1, 2, 3, 4, 5, 6], &[2, 3])?;
/// assert_eq!((x.shape(), x.data_type()), (&[2, 3][..], DataType::I32));
/// assert_eq!(x.copy()?.to_vec::<i32>()?, [1, 2, 3, 4, 5, 6]);
/// assert_eq!(x.empty(DataType::F32, &[7])?.shape(), [7]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
#[doc(alias = "DLTensor", alias = "DLPack")]
pub struct Array {
    pub(crate) place: Place,
    pub(crate) address: u64,
    data_type: DataType,
    shape: PerAxis<usize>,
    pub(crate) strides: PerAxis<i64>,
    pub(crate) is_writable: bool,
    pub(crate) owner: Box<dyn Owner>,
}

impl Array {
    /// # Safety
    ///
    /// While `owner` lives, all the memory from the least to the greatest address of an element stays allocated. During a
    /// launch nothing else writes to it, nor reads it if the launch writes.
    #[doc(hidden)]
    pub unsafe fn from_owner(owner: impl Owner, description: Description) -> Result<Self> {
        let Description { place, address, data_type, shape, strides, is_writable } = description;
        let is_empty = shape.contains(&0);
        if !is_empty && (address == 0 || !address.is_multiple_of(data_type.bytes() as u64)) {
            let fault = if address == 0 { "has no memory of its own" } else { "is not aligned for its elements" };
            return Err(Error::Argument(format!("an array of {data_type} with the shape {shape:?} {fault}")));
        }
        // Frameworks give an empty tensor any address and any strides.
        let strides = strides.filter(|_| !is_empty).unwrap_or_else(|| packed_strides(&shape));
        let address = if is_empty { 256 } else { address };
        Ok(Self { place, address, data_type, shape, strides, is_writable, owner: Box::new(owner) })
    }

    /// The framework's tensor, if it is an `O`.
    #[doc(hidden)]
    pub fn into_owner<O: Owner>(self) -> Option<O> {
        (self.owner as Box<dyn Any>).downcast().ok().map(|owner| *owner)
    }

    /// The type of the elements.
    #[doc(alias = "dtype")]
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// A new row-major array, whose elements may be anything.
    ///
    /// # Errors
    ///
    /// If the framework lacks the type or the memory.
    #[doc(alias = "new_empty")]
    pub fn empty(&self, data_type: DataType, shape: &[usize]) -> Result<Self> {
        self.owner.empty(data_type, shape)?.if_new(data_type, shape)
    }

    /// As [`empty`](Self::empty), with this array's type and shape.
    ///
    /// # Errors
    ///
    /// If the framework lacks the memory.
    pub fn empty_like(&self) -> Result<Self> {
        self.empty(self.data_type, &self.shape)
    }

    /// A new row-major array with the same elements.
    ///
    /// # Errors
    ///
    /// If the framework lacks the memory.
    #[doc(alias = "contiguous", alias = "clone")]
    pub fn copy(&self) -> Result<Self> {
        self.owner.copy()?.if_new(self.data_type, &self.shape)
    }

    /// In Python, a subclass may have overridden the method that made this array.
    fn if_new(self, data_type: DataType, shape: &[usize]) -> Result<Self> {
        if self.data_type == data_type && self.shape() == shape && self.is_packed() {
            return Ok(self);
        }
        Err(Error::Type(format!("the framework was asked for a row-major {shape:?} of {data_type}, and gave {self:?}")))
    }

    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = Axis> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The last `N` axes. Any that it lacks have the extent 1.
    pub(crate) fn last_axes<const N: usize>(&self) -> [Axis; N] {
        let mut axes = [(1, 0); N];
        axes.iter_mut().rev().zip(self.axes().rev()).for_each(|(to, from)| *to = from);
        axes
    }

    /// How many elements of memory lie before the first, and how many the array spans in all.
    pub(crate) fn span(&self) -> [usize; 2] {
        if self.shape.contains(&0) {
            return [0, 0];
        }
        self.axes().fold([0, 1], |[before, length], (extent, stride)| {
            let reach = (extent - 1) * stride.unsigned_abs() as usize;
            [before + if stride < 0 { reach } else { 0 }, length + reach]
        })
    }

    /// Whether it is row-major, with no padding.
    pub(crate) fn is_packed(&self) -> bool {
        self.axes().zip(packed_strides(&self.shape)).all(|((extent, stride), packed)| extent == 1 || stride == packed)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Array({:?} of {}, on {})", self.shape, self.data_type, self.place)
    }
}

fn packed_strides(shape: &[usize]) -> PerAxis<i64> {
    let after =
        |axis: usize| shape[axis + 1..].iter().fold(1, |size, &extent| i64::saturating_mul(size, extent as i64));
    (0..shape.len()).map(after).collect()
}
