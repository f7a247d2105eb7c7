//! NumPy's arrays.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule, PyDict, PyTuple};

use super::dlpack::{MAJOR_VERSION, Managed};
use super::{Library, Object};
use crate::{Array, DataType};

pub struct Numpy {
    ndarray: Py<PyAny>,
    empty: Py<PyAny>,
    /// The arguments of `__dlpack__`. Only a versioned capsule can hold a read-only array, as a broadcast one is.
    versioned: Py<PyDict>,
}

impl Numpy {
    pub fn load(numpy: &Bound<'_, PyAny>) -> PyResult<Self> {
        let versioned = [("max_version", (MAJOR_VERSION, 0))].into_py_dict(numpy.py())?.unbind();
        Ok(Self { ndarray: numpy.getattr("ndarray")?.unbind(), empty: numpy.getattr("empty")?.unbind(), versioned })
    }

    pub fn owns(&self, object: &Bound<'_, PyAny>) -> bool {
        object.is_instance(self.ndarray.bind(object.py())).unwrap_or(false)
    }
}

impl Library for Numpy {
    fn import(&'static self, object: Bound<'_, PyAny>, is_new: bool) -> PyResult<Array> {
        let py = object.py();
        let capsule = object.call_method(intern!(py, "__dlpack__"), (), Some(self.versioned.bind(py)))?;
        let pointer = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"dltensor_versioned"))?;
        // SAFETY: the capsule's name says what it holds. It is never consumed, so it frees that only when it is dropped.
        let managed = unsafe { pointer.cast::<Managed>().as_ref() };
        if managed.version[0] != MAJOR_VERSION {
            return Err(PyTypeError::new_err(format!("it has version {} of DLPack", managed.version[0])));
        }
        // SAFETY: as above.
        let description = unsafe { managed.tensor.description(managed.is_writable()) }?;
        let (data_type, _capsule) = (description.data_type, Some(capsule.unbind()));
        // SAFETY: the capsule keeps the memory.
        Ok(unsafe {
            Array::from_owner(
                Object { object: object.unbind(), library: self, data_type, is_new, _capsule },
                description,
            )
        }?)
    }

    fn empty<'py>(
        &self,
        like: &Bound<'py, PyAny>,
        data_type: Option<DataType>,
        shape: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let empty = self.empty.bind(like.py());
        match data_type {
            Some(data_type) => empty.call1((shape, data_type.name())),
            None => empty.call1((shape, like.getattr(intern!(like.py(), "dtype"))?)),
        }
    }

    fn copy<'py>(&self, object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        object.call_method1(intern!(object.py(), "copy"), ("C",))
    }
}
