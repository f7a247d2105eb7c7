//! Transfers and launches.

use std::time::Duration;
use std::{mem, ptr};

use cudarc::driver::sys::{self, CUtensorMap};
use cudarc::driver::{CudaSlice, result};
use warploom::backend::internal::TmaDescriptor;
use warploom::backend::{Device, Dim3, Entry, Gpu};
use warploom::layout::TensorError;
use warploom::tensor::Element;

use crate::cuda::between;
use crate::loans::{self, Loans, Map};
use crate::{Buffers, Cuda, CudaError, tensor_map};

impl<B: Buffers> Cuda<B> {
    fn as_elements<T: Element>(&self, bytes: CudaSlice<u8>) -> Box<B::Buffer<T>> {
        let length = bytes.len() / size_of::<T>();
        // SAFETY: the allocation is given up by its only owner, and holds this many elements.
        B::own::<T>(unsafe { self.stream().upgrade_device_ptr(bytes.leak(), length) })
    }
}

// SAFETY: lengths and addresses are cudarc's own or were vouched for, and a ready kernel comes only from this crate's
// PTX.
unsafe impl<B: Buffers> Device for Cuda<B> {
    type Buffer<T: Element> = B::Buffer<T>;
    type Report = ();
    type Error = CudaError;
    type Loans<'a> = Loans<'a>;

    fn upload<T: Element>(&self, elements: &[T]) -> Result<Box<B::Buffer<T>>, CudaError> {
        if elements.is_empty() {
            return Ok(B::own::<T>(self.stream().null()?));
        }
        let bytes = self.stream().clone_htod::<u8, _>(warploom::bytemuck::cast_slice(elements))?;
        // If `elements` is in pinned memory, the copy may still be reading it.
        self.stream().synchronize()?;
        Ok(self.as_elements::<T>(bytes))
    }

    fn download<T: Element>(&self, buffer: &B::Buffer<T>) -> Result<Vec<T>, CudaError> {
        let (mut loans, mut elements) = (Loans::default(), vec![T::zero(); self.length::<T>(buffer)]);
        let address = self.lend::<T>(&mut loans, "buffer", buffer);
        loans.order(self.stream(), || {
            self.stream().synchronize()?;
            if !elements.is_empty() {
                // SAFETY: both sides have the same length, any bits are elements, and the copy ends before the call.
                unsafe { result::memcpy_dtoh_sync(&mut elements, address) }?;
            }
            Ok(())
        })?;
        Ok(elements)
    }

    fn length<T: Element>(&self, buffer: &B::Buffer<T>) -> usize {
        B::source::<T>(buffer).len()
    }

    fn misalignment<T: Element>(&self, buffer: &B::Buffer<T>) -> usize {
        loans::address(self.stream(), B::source::<T>(buffer)) as usize % 16
    }

    fn duplicate<T: Element>(&self, buffer: &B::Buffer<T>) -> Result<Box<B::Buffer<T>>, CudaError> {
        let length = self.length::<T>(buffer);
        if length == 0 {
            return self.upload::<T>(&[]);
        }
        let (mut copy, mut loans) = (self.allocate::<T>(length)?, Loans::default());
        let (from, to) =
            (self.lend::<T>(&mut loans, "buffer", buffer), self.lend_mut::<T>(&mut loans, "copy", &mut copy));
        let (bytes, stream) = (length * size_of::<T>(), self.stream());
        // SAFETY: both buffers have this many bytes, and the loans order the copy with their other uses.
        loans.order(stream, || Ok(unsafe { result::memcpy_dtod_async(to, from, bytes, stream.cu_stream()) }?))?;
        Ok(copy)
    }

    fn lend<'a, T: Element>(&'a self, loans: &mut Loans<'a>, name: &'static str, buffer: &'a B::Buffer<T>) -> u64 {
        loans.read(self.stream(), name, B::source::<T>(buffer))
    }

    fn lend_mut<'a, T: Element>(
        &'a self,
        loans: &mut Loans<'a>,
        name: &'static str,
        buffer: &'a mut B::Buffer<T>,
    ) -> u64 {
        loans.write(self.stream(), name, B::source_mut::<T>(buffer))
    }

    fn refuse(&self, loans: &mut Loans<'_>, name: &'static str, error: TensorError) {
        loans.refusal.get_or_insert(CudaError::Tensor(name, error));
    }

    fn lend_map(
        &self,
        loans: &mut Loans<'_>,
        name: &'static str,
        address: u64,
        description: Result<TmaDescriptor, String>,
    ) -> u64 {
        loans.maps.push((name, address, description));
        loans.maps.len() as u64 - 1
    }
}

impl<B: Buffers> Gpu for Cuda<B> {
    fn capability(&self) -> Result<u32, CudaError> {
        Ok(self.card()?.capability)
    }

    fn multiprocessors(&self) -> Result<u32, CudaError> {
        Ok(self.card()?.multiprocessors)
    }

    fn allocate<T: Element>(&self, length: usize) -> Result<Box<B::Buffer<T>>, CudaError> {
        let (stream, bytes) = (self.stream(), length.saturating_mul(size_of::<T>()));
        stream.context().bind_to_thread()?;
        // A graph allocates from memory of its own.
        if !stream.context().has_async_alloc() || self.is_capturing()? {
            // SAFETY: whatever the card's memory holds, it is bits, and any bits are elements.
            return Ok(self.as_elements::<T>(unsafe { stream.alloc(bytes) }?));
        }
        let address = self.pool()?.allocate(stream, bytes)?;
        // SAFETY: as above. The allocation is new, and cudarc frees it in the stream's order, as a pool needs.
        Ok(B::own::<T>(unsafe { stream.upgrade_device_ptr(address, length) }))
    }

    fn most_shared_bytes(&self) -> Result<usize, CudaError> {
        Ok(self.card()?.most_shared_bytes)
    }

    fn time_each(&self, count: usize, launch: &mut dyn FnMut(usize)) -> Result<Vec<Duration>, CudaError> {
        const ROUNDS: usize = 9;
        let stream = self.stream();
        let cache = stream.context().attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?;
        let (mut filler, mut marks) = (stream.alloc_zeros::<u8>(4 * cache as usize)?, Vec::new());
        for number in (0..ROUNDS).flat_map(|_| 0..count) {
            // This empties the cache, and keeps the card busy until the launch is queued.
            stream.memset_zeros(&mut filler)?;
            marks.push((self.mark()?, launch(number), self.mark()?));
        }
        let times = marks.iter().map(|(start, (), end)| between(start, end)).collect::<Result<Vec<_>, _>>()?;
        let median = |number: usize| {
            let mut own: [Duration; ROUNDS] = std::array::from_fn(|round| times[round * count + number]);
            *own.select_nth_unstable(ROUNDS / 2).1
        };
        Ok((0..count).map(median).collect())
    }

    fn is_capturing(&self) -> Result<bool, CudaError> {
        Ok(loans::is_capturing(self.stream())?)
    }

    fn join(_: (), _: ()) {}

    unsafe fn launch_entry<K: Entry>(
        &self,
        grid: Dim3,
        arguments: K::Arguments,
        mut loans: Loans<'_>,
    ) -> Result<(), CudaError> {
        let maps = mem::take(&mut loans.maps);
        // SAFETY: the loans keep the buffers alive until the launch is queued, and the caller vouches for the kernel.
        loans.order(self.stream(), || unsafe { self.queue::<K>(grid, arguments, maps) })
    }
}

impl<B: Buffers> Cuda<B> {
    /// # Safety
    ///
    /// As for `launch_entry`. The context must be this thread's.
    unsafe fn queue<K: Entry>(
        &self,
        Dim3 { x, y, z }: Dim3,
        mut arguments: K::Arguments,
        descriptions: Vec<Map>,
    ) -> Result<(), CudaError> {
        if x == 0 || y == 0 || z == 0 {
            return Ok(());
        }
        let context = self.stream().context();
        let function = self.modules().function::<K>(context, self.card()?.capability)?;
        let mut maps = vec![CUtensorMap { opaque: [0; 16] }; K::TENSOR_MAPS];
        for (map, (name, address, description)) in maps.iter_mut().zip(descriptions) {
            let description = description.map_err(|cause| CudaError::TensorMap(name, cause))?;
            *map = tensor_map::encode(address, &description)
                .map_err(|error| CudaError::TensorMap(name, CudaError::Driver(error).to_string()))?;
        }
        let parameters = &mut [(&raw mut arguments).cast(), maps.as_mut_ptr().cast()];
        // SAFETY: zeros are a valid attribute.
        let (mut attributes, mut count): ([sys::CUlaunchAttribute; 3], _) = (unsafe { mem::zeroed() }, 0);
        if K::STARTS_EARLY {
            attributes[count].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            attributes[count].value.programmaticStreamSerializationAllowed = 1;
            count += 1;
        }
        if K::COOPERATIVE {
            attributes[count].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attributes[count].value.cooperative = 1;
            count += 1;
        }
        // A block with no cluster behaves as a cluster of one, and starts sooner.
        if K::CLUSTER_FROM_GRID && x > 1 {
            attributes[count].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            let dimensions = &mut attributes[count].value;
            (dimensions.clusterDim.x, dimensions.clusterDim.y, dimensions.clusterDim.z) = (x, 1, 1);
            count += 1;
        }
        let configuration = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: K::THREADS,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: K::SHARED_BYTES as u32,
            hStream: self.stream().cu_stream(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: count as u32,
        };
        // SAFETY: the entry point takes a parameter of this type, and then any tensor maps. The caller vouches for
        // the rest.
        let status = unsafe {
            sys::cuLaunchKernelEx(&configuration, function.cu_function(), parameters.as_mut_ptr(), ptr::null_mut())
        };
        status.result().map_err(|error| CudaError::Launch(K::SYMBOL, error))
    }
}
