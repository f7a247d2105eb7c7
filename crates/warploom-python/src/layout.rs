//! The layout algebra.

use std::ffi::CString;

use pyo3::exceptions::{PyIndexError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use warploom::layout::{LayoutError, LayoutValue, Property, Tiler};

use crate::picture::Picture;
use crate::verify::{Analysis, Verdict};

/// The most offsets that are listed at once.
const MOST_OFFSETS: i64 = 1 << 24;

pub fn refusal(error: LayoutError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn warn(py: Python<'_>, text: String) -> PyResult<()> {
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(text)?, 1)
}

/// A function from an index to an offset, written `shape:stride` as in CuTe, with an optional swizzle.
///
/// Give it text, which may be pasted from CuTe or be an expression, or else a shape and its strides as nested tuples. Any
/// method that takes a layout takes its text too. In a notebook it draws itself.
#[pyclass(module = "warploom", frozen)]
pub struct Layout {
    pub value: LayoutValue,
    /// The text that it came from, if that has a swizzle which may count bytes.
    pub doubtful_text: Option<String>,
}

impl Layout {
    pub fn of(value: Result<LayoutValue, LayoutError>) -> PyResult<Self> {
        Ok(Self { value: value.map_err(refusal)?, doubtful_text: None })
    }

    fn parse(py: Python<'_>, text: &str) -> PyResult<Self> {
        let (value, doubts) = LayoutValue::parse_with_doubts(text, None).map_err(refusal)?;
        if value.size().is_none() {
            return Err(PyValueError::new_err("this layout of CUTLASS's needs an extent, as in `over(NAME, (64,32))`"));
        } else if doubts.nested_tuples.is_some() {
            warn(
                py,
                "`make_layout` nests these tuples as layouts. For a shape and its strides, write `Layout`".into(),
            )?;
        }
        Ok(Self { value, doubtful_text: doubts.swizzle_unit.map(|_| text.into()) })
    }
}

/// A layout, its text, or a shape.
pub fn layout(object: &Bound<'_, PyAny>) -> PyResult<LayoutValue> {
    match object.cast::<Layout>() {
        Ok(layout) => Ok(layout.get().value),
        Err(_) => Ok(Layout::new(object, None)?.value),
    }
}

/// A whole number, or nested tuples or lists of them, as CuTe writes it.
fn numbers(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<String> {
    let Some(modes) = modes(object, depth)? else { return Ok(object.extract::<i64>()?.to_string()) };
    Ok(format!("({})", modes.iter().map(|mode| numbers(mode, depth + 1)).collect::<PyResult<Vec<_>>>()?.join(",")))
}

/// The items of a tuple or a list. The limits keep one that holds itself from taking for ever.
fn modes<'py>(object: &Bound<'py, PyAny>, depth: usize) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
    if !object.is_instance_of::<PyTuple>() && !object.is_instance_of::<PyList>() {
        Ok(None)
    } else if depth >= 16 || object.len()? > 64 {
        Err(PyValueError::new_err("a layout has at most 64 modes, nested 16 deep"))
    } else {
        object.extract().map(Some)
    }
}

/// A tuple applies by mode, and `None` keeps a mode.
fn tiler(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Tiler> {
    match modes(object, depth)? {
        _ if object.is_none() => Ok(Tiler::KEEP),
        Some(modes) => Tiler::by_mode(&modes.iter().map(|mode| tiler(mode, depth + 1)).collect::<PyResult<Vec<_>>>()?)
            .map_err(refusal),
        None => Tiler::whole(&layout(object)?).map_err(refusal),
    }
}

#[pymethods]
impl Layout {
    #[new]
    #[pyo3(signature = (shape, stride=None))]
    fn new(shape: &Bound<'_, PyAny>, stride: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        match (shape.cast::<PyString>(), stride) {
            (Ok(text), None) => Self::parse(shape.py(), &text.to_cow()?),
            (_, None) => Self::parse(shape.py(), &numbers(shape, 0)?),
            (_, Some(stride)) => Self::parse(shape.py(), &format!("{}:{}", numbers(shape, 0)?, numbers(stride, 0)?)),
        }
    }

    /// The layout whose modes are these.
    #[staticmethod]
    #[pyo3(signature = (*modes))]
    fn nest(modes: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        Self::of(LayoutValue::nest(&modes.iter().map(layout).collect::<PyResult<Vec<_>>>()?))
    }

    /// The number of modes.
    #[getter]
    fn rank(&self) -> usize {
        self.value.rank()
    }

    /// The number of elements.
    #[getter]
    pub fn size(&self) -> i64 {
        self.value.size().expect("an open layout is refused")
    }

    /// The length of a buffer that holds it.
    #[getter]
    fn cosize(&self) -> PyResult<i64> {
        self.value.cosize().ok_or_else(|| PyValueError::new_err("its cosize cannot be found"))
    }

    /// The offset of an index, or of a coordinate with a number for each mode.
    #[pyo3(signature = (*coordinate))]
    fn __call__(&self, coordinate: Vec<i64>) -> PyResult<i64> {
        let outside = || PyIndexError::new_err(format!("{coordinate:?} is outside {}", self.value));
        let index = match coordinate[..] {
            [index] => index,
            _ if coordinate.len() != self.rank() => return Err(outside()),
            _ => coordinate.iter().enumerate().try_rfold(0, |index, (mode, &digit)| {
                let size = Self::of(self.value.select(&[mode]))?.size();
                if (0..size).contains(&digit) { Ok(index * size + digit) } else { Err(outside()) }
            })?,
        };
        self.value.at(index).filter(|_| (0..self.size()).contains(&index)).ok_or_else(outside)
    }

    /// The offset of each index, for up to 2^24 elements.
    fn offsets(&self) -> PyResult<Vec<i64>> {
        match self.size() {
            size @ ..=MOST_OFFSETS => Ok((0..size).filter_map(|index| self.value.at(index)).collect()),
            size => Err(PyValueError::new_err(format!("it has {size} elements, and the limit is {MOST_OFFSETS}"))),
        }
    }

    /// The same function, in the fewest modes.
    fn coalesce(&self) -> PyResult<Self> {
        Self::of(self.value.coalesce())
    }

    /// The layout `R(i) = self(inner(i))`. A tuple applies by mode.
    fn compose(&self, inner: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(if modes(inner, 0)?.is_some() {
            self.value.compose_by_mode(&tiler(inner, 0)?)
        } else {
            self.value.compose(&layout(inner)?)
        })
    }

    /// The layout `R` with which `self(i) + R(j)` gives each offset once, up to at least `bound`.
    fn complement(&self, bound: i64) -> PyResult<Self> {
        Self::of(self.value.complement(bound))
    }

    /// The layout with `R(self(i)) = i`.
    fn left_inverse(&self) -> PyResult<Self> {
        Self::of(self.value.left_inverse())
    }

    /// The layout with `self(R(i)) = i`.
    fn right_inverse(&self) -> PyResult<Self> {
        Self::of(self.value.right_inverse())
    }

    /// The layout whose `R(i, j)` is element `i` of tile `j`.
    fn logical_divide(&self, tile: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(self.value.logical_divide(&tiler(tile, 0)?))
    }

    /// As `logical_divide`, with the modes (tile, rest).
    fn zipped_divide(&self, tile: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(self.value.zipped_divide(&tiler(tile, 0)?))
    }

    /// As `logical_divide`, with the modes (tile, rest, rest, ...).
    fn tiled_divide(&self, tile: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(self.value.tiled_divide(&tiler(tile, 0)?))
    }

    /// The layout whose `R(i, j)` is element `i` of copy `j`.
    fn logical_product(&self, copies: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(self.value.logical_product(&tiler(copies, 0)?))
    }

    /// As `logical_product`, with each copy a block.
    fn blocked_product(&self, copies: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(self.value.blocked_product(&layout(copies)?))
    }

    /// As `logical_product`, with the copies taking turns.
    fn raked_product(&self, copies: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of(self.value.raked_product(&layout(copies)?))
    }

    /// Fixes each mode that is given a number, and keeps each that is given `None`.
    #[pyo3(signature = (*coordinate))]
    fn slice(&self, coordinate: Vec<Option<i64>>) -> PyResult<Self> {
        Self::of(self.value.slice(&coordinate))
    }

    /// These modes, in this order.
    #[pyo3(signature = (*modes))]
    fn select(&self, modes: Vec<usize>) -> PyResult<Self> {
        Self::of(self.value.select(&modes))
    }

    /// The same memory, as elements of another size.
    fn recast(&self, from_bits: i64, to_bits: i64) -> PyResult<Self> {
        Self::of(self.value.recast(from_bits, to_bits))
    }

    /// Whether no two elements share an offset.
    fn is_one_to_one(&self) -> PyResult<Verdict> {
        Verdict::of(&self.value, Property::OneToOne)
    }

    /// Whether every offset between the lowest and the highest belongs to an element.
    fn is_dense(&self) -> PyResult<Verdict> {
        Verdict::of(&self.value, Property::Dense)
    }

    /// Whether every offset lies in a buffer of this length.
    fn fits(&self, length: i64) -> PyResult<Verdict> {
        Verdict::of(&self.value, Property::Fits(length))
    }

    /// Whether `other` has the same offset at each index, whatever its shape.
    fn is_same_as(&self, other: &Bound<'_, PyAny>) -> PyResult<Verdict> {
        Verdict::of(&self.value, Property::SameAs(&layout(other)?))
    }

    /// Whether a layout from (thread, value) to an index writes every element, and no offset twice.
    fn is_written_once_by(&self, thread_value: &Bound<'_, PyAny>) -> PyResult<Verdict> {
        Verdict::of(&self.value, Property::WrittenOnceBy(&layout(thread_value)?))
    }

    /// Counts the bank conflicts of a layout from (thread, value) to an index. `transfer` is "load", "store" or "ldmatrix".
    #[pyo3(signature = (thread_value, element_bytes, transfer="load"))]
    fn analyse(&self, thread_value: &Bound<'_, PyAny>, element_bytes: usize, transfer: &str) -> PyResult<Analysis> {
        Analysis::of(self, thread_value, element_bytes, transfer)
    }

    /// A picture of the offsets, coloured by bank for elements of `element_bytes`, or by the thread of a `thread_value`.
    #[pyo3(signature = (*, element_bytes=None, thread_value=None))]
    fn picture(&self, element_bytes: Option<usize>, thread_value: Option<&Bound<'_, PyAny>>) -> PyResult<Picture> {
        Picture::of(self, element_bytes, thread_value)
    }

    /// A notebook shows the text of a layout that is too large to draw.
    fn _repr_svg_(&self) -> Option<String> {
        Some(self.picture(None, None).ok()?.to_svg())
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.value == other.value
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, &self.__str__()).hash()
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }

    fn __str__(&self) -> String {
        self.value.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Layout('{}')", self.value)
    }
}
