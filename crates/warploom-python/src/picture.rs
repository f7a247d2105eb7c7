//! Pictures of layouts.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warploom::layout::{self, Transfer};

use crate::layout::{Layout, refusal};
use crate::verify::pattern;

/// A grid of a layout's elements. A notebook draws it, and `print` gives it as text.
#[pyclass(module = "warploom", frozen)]
pub struct Picture(pub layout::Picture);

impl Picture {
    pub fn of(
        layout: &Layout,
        element_bytes: Option<usize>,
        thread_value: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let plain = layout::Picture::new(&layout.value).map_err(refusal)?;
        match (element_bytes, thread_value) {
            (None, None) => Ok(plain),
            (Some(bytes), None) => plain.by_bank(bytes),
            (None, Some(thread_value)) => plain.by_thread(&pattern(layout, thread_value, Transfer::Load)?),
            _ => return Err(PyValueError::new_err("a picture is coloured by bank or by thread, not both")),
        }
        .map(Self)
        .map_err(refusal)
    }
}

#[pymethods]
impl Picture {
    /// The text of an SVG file.
    pub fn to_svg(&self) -> String {
        self.0.to_svg()
    }

    fn _repr_svg_(&self) -> String {
        self.to_svg()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
