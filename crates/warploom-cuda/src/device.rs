//! Transfers and launches.

use std::ptr;

use cudarc::driver::sys::{self, CUtensorMap};
use cudarc::driver::{CudaSlice, DevicePtr, DevicePtrMut, SyncOnDrop, result};
use warploom::backend::internal::Description;
use warploom::backend::{Device, Dim3, Entry, Gpu};
use warploom::tensor::Element;

use crate::{Cuda, CudaError, tensor_map};

/// The buffers of one launch.
#[derive(Default)]
pub struct Loans<'a> {
    /// Dropped after the launch, these tell cudarc which work other streams must wait for.
    records: Vec<SyncOnDrop<'a>>,
    /// A parameter whose buffer this stream cannot reach.
    foreign: Option<&'static str>,
    /// Each tensor map's parameter, and the address of its buffer.
    maps: Vec<(&'static str, u64, Result<Description, String>)>,
}

impl<'a> Loans<'a> {
    fn add(&mut self, (address, record): (u64, SyncOnDrop<'a>)) -> u64 {
        self.records.push(record);
        // An empty buffer has the address 0, which a kernel would take for no buffer.
        if address == 0 { 256 } else { address }
    }
}

impl Cuda {
    fn as_elements<T: Element>(&self, bytes: CudaSlice<u8>) -> Box<CudaSlice<T>> {
        let length = bytes.len() / size_of::<T>();
        // SAFETY: the allocation is given up by its only owner, and holds this many elements.
        Box::new(unsafe { self.stream().upgrade_device_ptr(bytes.leak(), length) })
    }

    fn owns<T>(&self, buffer: &CudaSlice<T>) -> bool {
        buffer.context().cu_ctx() == self.stream().context().cu_ctx()
    }
}

// SAFETY: lengths and addresses are cudarc's own, and a ready kernel comes only from this crate's PTX.
unsafe impl Device for Cuda {
    type Buffer<T: Element> = CudaSlice<T>;
    type Report = ();
    type Error = CudaError;
    type Loans<'a> = Loans<'a>;

    fn upload<T: Element>(&self, elements: &[T]) -> Result<Box<CudaSlice<T>>, CudaError> {
        if elements.is_empty() {
            return Ok(Box::new(self.stream().null()?));
        }
        let bytes = self.stream().clone_htod::<u8, _>(warploom::bytemuck::cast_slice(elements))?;
        // If `elements` is in pinned memory, the copy may still be reading it.
        self.stream().synchronize()?;
        Ok(self.as_elements(bytes))
    }

    fn download<T: Element>(&self, buffer: &CudaSlice<T>) -> Result<Vec<T>, CudaError> {
        if !self.owns(buffer) {
            return Err(CudaError::ForeignBuffer("buffer"));
        }
        let mut elements = vec![T::zero(); buffer.len()];
        self.stream().context().bind_to_thread()?;
        let (address, _record) = buffer.device_ptr(self.stream());
        self.stream().synchronize()?;
        if !elements.is_empty() {
            // SAFETY: both sides have the same length, any bits are elements, and the copy ends before the call does.
            unsafe { result::memcpy_dtoh_sync(&mut elements, address) }?;
        }
        Ok(elements)
    }

    fn length<T: Element>(&self, buffer: &CudaSlice<T>) -> usize {
        buffer.len()
    }

    fn misalignment<T: Element>(&self, buffer: &CudaSlice<T>) -> usize {
        buffer.device_ptr(buffer.stream()).0 as usize % 16
    }

    fn lend<'a, T: Element>(&'a self, loans: &mut Loans<'a>, name: &'static str, buffer: &'a CudaSlice<T>) -> u64 {
        if !self.owns(buffer) {
            loans.foreign = Some(name);
            return u64::MAX;
        }
        loans.add(buffer.device_ptr(self.stream()))
    }

    fn lend_mut<'a, T: Element>(
        &'a self,
        loans: &mut Loans<'a>,
        name: &'static str,
        buffer: &'a mut CudaSlice<T>,
    ) -> u64 {
        if !self.owns(buffer) {
            loans.foreign = Some(name);
            return u64::MAX;
        }
        loans.add(buffer.device_ptr_mut(self.stream()))
    }

    fn lend_map(
        &self,
        loans: &mut Loans<'_>,
        name: &'static str,
        address: u64,
        description: Result<Description, String>,
    ) -> u64 {
        loans.maps.push((name, address, description));
        loans.maps.len() as u64 - 1
    }
}

impl Gpu for Cuda {
    fn capability(&self) -> Result<u32, CudaError> {
        Ok(self.card()?.capability)
    }

    fn multiprocessors(&self) -> Result<u32, CudaError> {
        Ok(self.card()?.multiprocessors)
    }

    fn allocate<T: Element>(&self, length: usize) -> Result<Box<CudaSlice<T>>, CudaError> {
        // SAFETY: whatever the card's memory holds, it is bits, and any bits are elements.
        Ok(self.as_elements(unsafe { self.stream().alloc(length.saturating_mul(size_of::<T>())) }?))
    }

    fn join(_: (), _: ()) {}

    unsafe fn launch_entry<K: Entry>(
        &self,
        Dim3 { x, y, z }: Dim3,
        mut arguments: K::Arguments,
        loans: Loans<'_>,
    ) -> Result<(), CudaError> {
        if let Some(name) = loans.foreign {
            return Err(CudaError::ForeignBuffer(name));
        }
        if x == 0 || y == 0 || z == 0 {
            return Ok(());
        }
        let context = self.stream().context();
        let function = self.modules().function(context, K::SYMBOL, K::SHARED_BYTES)?;
        context.bind_to_thread()?;
        let mut maps = vec![CUtensorMap { opaque: [0; 16] }; K::TENSOR_MAPS];
        for (map, (name, address, description)) in maps.iter_mut().zip(loans.maps) {
            let description = description.map_err(|cause| CudaError::TensorMap(name, cause))?;
            *map = tensor_map::encode(address, &description)
                .map_err(|error| CudaError::TensorMap(name, CudaError::Driver(error).to_string()))?;
        }
        let parameters = &mut [(&raw mut arguments).cast(), maps.as_mut_ptr().cast()];
        // SAFETY: zeros are a valid attribute.
        let mut early: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
        early.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        early.value.programmaticStreamSerializationAllowed = 1;
        let configuration = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: K::THREADS,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: K::SHARED_BYTES as u32,
            hStream: self.stream().cu_stream(),
            attrs: &raw mut early,
            numAttrs: K::STARTS_EARLY.into(),
        };
        // SAFETY: the entry point takes a parameter of this type, and then any tensor maps. The loans keep the buffers
        // alive until the launch is queued, and the caller vouches for what the kernel does.
        let status = unsafe {
            sys::cuLaunchKernelEx(&configuration, function.cu_function(), parameters.as_mut_ptr(), ptr::null_mut())
        };
        status.result().map_err(|error| CudaError::Launch(K::SYMBOL, error))
    }
}
