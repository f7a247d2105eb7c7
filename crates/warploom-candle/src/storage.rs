//! Describes candle's storage to `warploom-interop`.

use std::cell::Cell;

use candle_core::{CpuStorage, DType, Device, InplaceOp1, Layout, Storage, Tensor};
use warploom_interop::internal::{Description, Owner, Place};
use warploom_interop::{Array, DataType, Error, Result};

const TYPES: [(DType, DataType); 10] = [
    (DType::U8, DataType::U8),
    (DType::U32, DataType::U32),
    (DType::I16, DataType::I16),
    (DType::I32, DataType::I32),
    (DType::I64, DataType::I64),
    (DType::BF16, DataType::Bf16),
    (DType::F16, DataType::F16),
    (DType::F32, DataType::F32),
    (DType::F64, DataType::F64),
    (DType::F8E4M3, DataType::F8E4M3),
];

/// Evaluates an expression with the vector or the slice of a storage, whatever its type. Any other type has the address 0.
macro_rules! by_type {
    ($kind:ident, $storage:expr, |$buffer:ident| $address:expr) => {
        by_type!($kind, $storage, |$buffer| $address, U8 U32 I16 I32 I64 BF16 F16 F32 F64 F8E4M3)
    };
    ($kind:ident, $storage:expr, |$buffer:ident| $address:expr, $($variant:ident)*) => {
        match $storage {
            $($kind::$variant($buffer) => $address as u64,)*
            _ => 0,
        }
    };
}

/// The address of a storage that is only read.
pub fn address(storage: &Storage) -> u64 {
    match storage {
        Storage::Cpu(storage) => by_type!(CpuStorage, storage, |vector| vector.as_ptr().expose_provenance()),
        #[cfg(feature = "cuda")]
        Storage::Cuda(storage) => address_on_card(storage),
        _ => 0,
    }
}

/// Calls `work` with the address of a tensor's storage, which is locked for writing meanwhile.
pub fn locked<R>(tensor: &Tensor, work: impl FnOnce(u64) -> Result<R>) -> Result<R> {
    // An operation in place is the only way to that lock.
    struct Operation<'a>(&'a dyn Fn(u64));

    impl InplaceOp1 for Operation<'_> {
        fn name(&self) -> &'static str {
            "warploom"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> candle_core::Result<()> {
            (self.0)(by_type!(CpuStorage, storage, |vector| vector.as_mut_ptr().expose_provenance()));
            Ok(())
        }

        #[cfg(feature = "cuda")]
        fn cuda_fwd(&self, storage: &mut candle_core::CudaStorage, _: &Layout) -> candle_core::Result<()> {
            (self.0)(address_on_card(storage));
            Ok(())
        }
    }

    let (work, result) = (Cell::new(Some(work)), Cell::new(None));
    tensor.inplace_op1(&Operation(&|address| result.set(work.take().map(|work| work(address))))).map_err(framework)?;
    result.take().expect("candle has run the operation")
}

fn framework(error: candle_core::Error) -> Error {
    Error::Framework(error.into())
}

#[cfg(feature = "cuda")]
fn address_on_card(storage: &candle_core::CudaStorage) -> u64 {
    use candle_core::cuda::CudaStorageSlice;
    use candle_core::cuda::cudarc::driver::DevicePtr;
    by_type!(CudaStorageSlice, &storage.slice, |slice| slice.device_ptr(slice.stream()).0)
}

/// A tensor that an array stands for.
pub struct Held(pub Tensor);

impl Held {
    /// # Safety
    ///
    /// `start` is the address of the tensor's storage. While the array lives, nothing else may write to that, nor read it
    /// if the array is writable.
    pub unsafe fn array(tensor: &Tensor, start: u64, is_writable: bool) -> Result<Array> {
        let layout = tensor.layout();
        let place = match tensor.device() {
            Device::Cpu => Place::Cpu,
            #[cfg(feature = "cuda")]
            Device::Cuda(device) => Place::Cuda(device.cuda_stream().context().ordinal()),
            other => {
                return Err(Error::Unsupported(format!(
                    "a tensor on {:?} needs a feature or a back end that this lacks",
                    other.location()
                )));
            }
        };
        let found = TYPES.iter().find(|(own, _)| *own == tensor.dtype());
        let &(_, data_type) =
            found.ok_or_else(|| Error::Type(format!("warploom has no elements of {:?}", tensor.dtype())))?;
        let description = Description {
            place,
            address: start + (layout.start_offset() * data_type.bytes()) as u64,
            data_type,
            shape: layout.dims().into(),
            strides: Some(layout.stride().iter().map(|&stride| stride as i64).collect()),
            is_writable,
        };
        // SAFETY: the clone keeps the storage, and the caller vouches for the rest.
        unsafe { Array::from_owner(Self(tensor.clone()), description) }
    }
}

/// The array of a tensor that nothing else has seen.
fn new_array(tensor: candle_core::Result<Tensor>) -> Result<Array> {
    let tensor = tensor.map_err(framework)?;
    // SAFETY: only the array leads to this storage, until it is turned back into the tensor.
    locked(&tensor, |address| unsafe { Held::array(&tensor, address, true) })
}

// SAFETY: a device of candle's queues all its work on one stream.
unsafe impl Owner for Held {
    fn empty(&self, data_type: DataType, shape: &[usize]) -> Result<Array> {
        let found = TYPES.iter().find(|(_, own)| *own == data_type);
        let &(dtype, _) = found.ok_or_else(|| Error::Type(format!("candle has no elements of {data_type}")))?;
        new_array(match self.0.device() {
            Device::Cpu => Tensor::zeros(shape, dtype, &Device::Cpu),
            // SAFETY: whatever a card's memory holds, it is bits, and any bits are elements.
            card => unsafe { Tensor::empty(shape, dtype, card) },
        })
    }

    fn copy(&self) -> Result<Array> {
        new_array(self.0.force_contiguous())
    }

    #[cfg(feature = "cuda")]
    fn stream(&self, _: usize) -> Result<usize> {
        Ok(self.0.device().as_cuda_device().map_err(framework)?.cuda_stream().cu_stream().expose_provenance())
    }
}
