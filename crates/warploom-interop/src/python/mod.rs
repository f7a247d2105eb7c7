//! NumPy's arrays and PyTorch's tensors, as the arguments and results of a `#[pyfunction]`.

mod dlpack;
mod numpy;
mod torch;

use pyo3::exceptions::{PyNotImplementedError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{Borrowed, intern};

use self::numpy::Numpy;
use self::torch::Torch;
use crate::array::Owner;
use crate::{Array, DataType, Error, Result};

/// What differs between the two libraries.
trait Library: Send + Sync {
    fn import(&'static self, object: Bound<'_, PyAny>, is_new: bool) -> PyResult<Array>;
    fn empty<'py>(
        &self,
        like: &Bound<'py, PyAny>,
        data_type: Option<DataType>,
        shape: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>>;
    fn copy<'py>(&self, object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>;

    fn stream(&self, _py: Python<'_>, _ordinal: usize) -> PyResult<usize> {
        Ok(0)
    }

    fn before_writing(&self, _object: &Bound<'_, PyAny>) -> PyResult<()> {
        Ok(())
    }
}

struct Object {
    object: Py<PyAny>,
    library: &'static dyn Library,
    data_type: DataType,
    /// Whether it was made for this call, so that nothing else has seen it.
    is_new: bool,
    /// The DLPack capsule, if one keeps the memory.
    _capsule: Option<Py<PyAny>>,
}

// SAFETY: PyTorch orders its work by the current stream.
unsafe impl Owner for Object {
    fn empty(&self, data_type: DataType, shape: &[usize]) -> Result<Array> {
        Ok(Python::attach(|py| {
            let other = (data_type != self.data_type).then_some(data_type);
            self.library.import(self.library.empty(self.object.bind(py), other, PyTuple::new(py, shape)?)?, true)
        })?)
    }

    fn copy(&self) -> Result<Array> {
        Ok(Python::attach(|py| self.library.import(self.library.copy(self.object.bind(py))?, true))?)
    }

    fn stream(&self, ordinal: usize) -> Result<usize> {
        Ok(Python::attach(|py| self.library.stream(py, ordinal))?)
    }

    fn runner(&self) -> fn(&mut (dyn FnMut() + Send)) {
        |launch| Python::attach(|py| py.detach(launch))
    }

    fn before_writing(&self) -> Result<()> {
        if self.is_new { Ok(()) } else { Ok(Python::attach(|py| self.library.before_writing(self.object.bind(py)))?) }
    }
}

/// The library, if the program has imported its module. Nothing else could have made one of its tensors.
fn loaded<L>(
    py: Python<'_>,
    cell: &'static PyOnceLock<L>,
    name: &str,
    load: fn(&Bound<'_, PyAny>) -> PyResult<L>,
) -> PyResult<Option<&'static L>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    if let Some(library) = cell.get(py) {
        return Ok(Some(library));
    }
    let module = MODULES.import(py, "sys", "modules")?.get_item(name)?.filter(|module| !module.is_none());
    module.map(|module| cell.get_or_try_init(py, || load(&module))).transpose()
}

/// Takes a NumPy array or a PyTorch tensor, through DLPack and with no copy.
///
/// As with those libraries' own functions, no other thread may write to an argument, or resize it, during the call.
impl<'py> FromPyObject<'_, 'py> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        static TORCH: PyOnceLock<Torch> = PyOnceLock::new();
        static NUMPY: PyOnceLock<Numpy> = PyOnceLock::new();
        let py = object.py();
        // PyTorch comes first once it is known, but an old one must not keep NumPy's arrays from working.
        let is_torch = |torch: &&Torch| torch.owns(&object);
        let library: &dyn Library = if let Some(torch) = TORCH.get(py).filter(is_torch) {
            torch
        } else if let Some(numpy) = loaded(py, &NUMPY, "numpy", Numpy::load)?.filter(|numpy| numpy.owns(&object)) {
            numpy
        } else if let Some(torch) = loaded(py, &TORCH, "torch", Torch::load)?.filter(is_torch) {
            torch
        } else {
            let name = object.get_type().getattr(intern!(py, "__name__"))?;
            return Err(PyTypeError::new_err(format!("it must be a NumPy array or a PyTorch tensor, not a `{name}`")));
        };
        library.import(object.to_owned(), false)
    }
}

/// Gives back the NumPy array or the PyTorch tensor.
impl<'py> IntoPyObject<'py> for Array {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let owner = self.into_owner::<Object>().ok_or_else(|| PyTypeError::new_err("this array is not Python's"))?;
        Ok(owner.object.into_bound(py))
    }
}

/// Takes a dtype of NumPy's or PyTorch's, or its name.
impl<'py> FromPyObject<'_, 'py> for DataType {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        // NumPy's scalar types, such as `numpy.float32`, are classes.
        let text = object.getattr_opt(intern!(object.py(), "__name__"))?.unwrap_or(object.to_owned()).to_string();
        let found = Self::ALL.iter().find(|data_type| data_type.name() == text.trim_start_matches("torch."));
        found.copied().ok_or_else(|| PyTypeError::new_err(format!("warploom has no elements of {text}")))
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Framework(error.into())
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Type(text) => PyTypeError::new_err(text),
            Error::Argument(text) => PyValueError::new_err(text),
            Error::Unsupported(text) => PyNotImplementedError::new_err(text),
            Error::Failed(text) => PyRuntimeError::new_err(text),
            Error::Framework(error) => {
                error.downcast().map_or_else(|other| PyRuntimeError::new_err(other.to_string()), |own| *own)
            }
        }
    }
}
