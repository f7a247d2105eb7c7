//! PyTorch's tensors.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use pyo3::exceptions::{PyNotImplementedError, PyTypeError, PyValueError};
use pyo3::ffi::PyObject;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule, PyTuple, PyType};

use super::dlpack::{CUDA, Exchange, MAJOR_VERSION, Tensor};
use super::{Library, Object};
use crate::{Array, DataType};

pub struct Torch {
    module: Py<PyAny>,
    tensor: Py<PyType>,
    describe: unsafe extern "C" fn(*mut PyObject, *mut Tensor) -> i32,
    current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> i32,
}

impl Torch {
    pub fn load(torch: &Bound<'_, PyAny>) -> PyResult<Self> {
        let too_old = || PyTypeError::new_err("warploom needs a PyTorch with DLPack's exchange API, such as 2.11");
        let tensor = torch.getattr("Tensor")?.cast_into::<PyType>()?;
        let capsule = tensor.getattr_opt("__dlpack_c_exchange_api__")?.ok_or_else(too_old)?;
        let pointer = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"dlpack_exchange_api"))?;
        // SAFETY: the capsule's name says what it holds, which lasts as long as the process and starts with its version.
        let exchange =
            unsafe { (pointer.cast::<u32>().read() == MAJOR_VERSION).then(|| pointer.cast::<Exchange>().as_ref()) };
        let &Exchange { describe, current_stream, .. } = exchange.ok_or_else(too_old)?;
        Ok(Self {
            module: torch.clone().unbind(),
            tensor: tensor.unbind(),
            describe: describe.ok_or_else(too_old)?,
            current_stream,
        })
    }

    /// It asks the real type, since `isinstance` believes what an object says of itself.
    pub fn owns(&self, object: &Bound<'_, PyAny>) -> bool {
        // SAFETY: both are live types.
        unsafe { pyo3::ffi::PyType_IsSubtype(object.get_type_ptr(), self.tensor.bind(object.py()).as_type_ptr()) != 0 }
    }

    /// Refuses what DLPack would lose.
    fn check(&self, tensor: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = tensor.py();
        if tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()?
            && self.module.bind(py).call_method0(intern!(py, "is_grad_enabled"))?.is_truthy()?
        {
            let reason =
                "it requires a gradient, and this function has no backward pass: use `torch.no_grad()` or `detach()`";
            Err(PyNotImplementedError::new_err(reason))
        } else if tensor.call_method0(intern!(py, "is_neg"))?.is_truthy()? {
            Err(PyValueError::new_err("its elements have yet to be negated: call `resolve_neg()`"))
        } else {
            Ok(())
        }
    }
}

impl Library for Torch {
    fn import(&'static self, object: Bound<'_, PyAny>, is_new: bool) -> PyResult<Array> {
        if !self.owns(&object) {
            return Err(PyTypeError::new_err("a method of this tensor's subclass gave something other than a tensor"));
        } else if !is_new {
            self.check(&object)?;
        }
        let mut tensor = MaybeUninit::uninit();
        // SAFETY: the object is a tensor, and the thread is attached. The description is read before any Python runs.
        let description = unsafe {
            if (self.describe)(object.as_ptr(), tensor.as_mut_ptr()) != 0 {
                return Err(PyErr::fetch(object.py()));
            }
            tensor.assume_init().description(true)?
        };
        let owner =
            Object { object: object.unbind(), library: self, data_type: description.data_type, is_new, _capsule: None };
        // SAFETY: the tensor keeps its memory.
        Ok(unsafe { Array::from_owner(owner, description) }?)
    }

    // DLPack can allocate too, but PyTorch would not know that memory for its own, and `record_stream` would ignore it.
    fn empty<'py>(
        &self,
        like: &Bound<'py, PyAny>,
        data_type: Option<DataType>,
        shape: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = like.py();
        // PyTorch takes half a microsecond longer to parse a tuple than its items.
        let shape = if shape.is_empty() { PyTuple::new(py, [shape])? } else { shape };
        let Some(data_type) = data_type else { return like.call_method1(intern!(py, "new_empty"), shape) };
        let options = [(intern!(py, "dtype"), self.module.bind(py).getattr(data_type.name())?)].into_py_dict(py)?;
        like.call_method(intern!(py, "new_empty"), shape, Some(&options))
    }

    fn copy<'py>(&self, object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = object.py();
        let options = [("memory_format", self.module.bind(py).getattr("contiguous_format")?)].into_py_dict(py)?;
        object.call_method(intern!(py, "clone"), (), Some(&options))
    }

    fn stream(&self, py: Python<'_>, ordinal: usize) -> PyResult<usize> {
        let mut stream = ptr::null_mut();
        // SAFETY: the thread is attached, and the pointer is to a local.
        match unsafe { (self.current_stream)(CUDA, ordinal as i32, &mut stream) } {
            0 => Ok(stream.expose_provenance()),
            _ => Err(PyErr::fetch(py)),
        }
    }

    // Autograd can then tell that a tensor which it has saved has changed.
    fn before_writing(&self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = object.py();
        let graph = self.module.bind(py).getattr(intern!(py, "autograd"))?.getattr(intern!(py, "graph"))?;
        graph.call_method1(intern!(py, "increment_version"), (object,)).map(drop)
    }
}
