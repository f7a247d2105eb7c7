//! The structures of DLPack 1, as far as a consumer reads them.

use std::ffi::c_void;
use std::slice;

use pyo3::ffi::PyObject;

use crate::array::{Description, Place};
use crate::{DataType, Error, Result};

pub const MAJOR_VERSION: u32 = 1;
pub const CUDA: i32 = 2;

/// `DLTensor`.
#[repr(C)]
pub struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
pub struct Managed {
    pub version: [u32; 2],
    context: *mut c_void,
    deleter: *const c_void,
    flags: u64,
    pub tensor: Tensor,
}

impl Managed {
    pub fn is_writable(&self) -> bool {
        self.flags & 1 == 0
    }
}

/// `DLPackExchangeAPI`: functions that a tensor's type offers, which take nanoseconds where `__dlpack__` takes microseconds.
/// Each gives 0, or else sets a Python exception.
#[repr(C)]
pub struct Exchange {
    pub version: [u32; 2],
    previous: *const c_void,
    for_managed_tensors: [*const c_void; 3],
    pub describe: Option<unsafe extern "C" fn(*mut PyObject, *mut Tensor) -> i32>,
    pub current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> i32,
}

impl Tensor {
    /// # Safety
    ///
    /// The producer has filled this in, and its shape and strides are still there.
    pub unsafe fn description(&self, is_writable: bool) -> Result<Description> {
        let place = match self.device_type {
            // The second is pinned memory.
            1 | 3 => Place::Cpu,
            CUDA => Place::Cuda(self.device_id as usize),
            other => {
                return Err(Error::Argument(format!("it is on DLPack's device {other}, not a CPU or a CUDA card")));
            }
        };
        // SAFETY: the caller vouches for the lists. That of a scalar may be null.
        let list =
            |start: *const i64| (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, self.rank as usize) });
        Ok(Description {
            place,
            address: (self.data.expose_provenance() as u64).wrapping_add(self.byte_offset),
            data_type: self.data_type()?,
            shape: list(self.shape).unwrap_or_default().iter().map(|&extent| extent as usize).collect(),
            strides: list(self.strides).map(Into::into),
            is_writable,
        })
    }

    fn data_type(&self) -> Result<DataType> {
        use DataType::*;
        Ok(match (self.code, self.bits, self.lanes) {
            (0, bits @ (8 | 16 | 32 | 64), 1) => [I8, I16, I32, I64][bits.ilog2() as usize - 3],
            (1, bits @ (8 | 16 | 32 | 64), 1) => [U8, U16, U32, U64][bits.ilog2() as usize - 3],
            (2, bits @ (16 | 32 | 64), 1) => [F16, F32, F64][bits.ilog2() as usize - 4],
            (4, 16, 1) => Bf16,
            (6, 8, 1) => Bool,
            (10, 8, 1) => F8E4M3,
            (12, 8, 1) => F8E5M2,
            (5, bits, _) => return Err(Error::Type(format!("warploom has no elements of complex{bits}"))),
            (code, bits, _) => {
                return Err(Error::Type(format!("warploom has no {bits}-bit elements of DLPack's kind {code}")));
            }
        })
    }
}
