//! The memory of launches that were given no workspace.

use std::mem;

use cudarc::driver::result::mem_pool;
use cudarc::driver::{CudaContext, CudaStream, DriverError, sys};

/// The bytes that stay in the pool after they are freed.
const KEPT: u64 = 256 << 20;

/// A stream-ordered pool. The driver's own gives everything back at each synchronisation, so the next allocation is slow.
#[derive(Debug)]
pub struct Pool(sys::CUmemoryPool);

// SAFETY: the driver lets any thread use a pool.
unsafe impl Send for Pool {}
// SAFETY: as above.
unsafe impl Sync for Pool {}

impl Pool {
    pub fn new(context: &CudaContext) -> Result<Self, DriverError> {
        // SAFETY: zeros are valid properties.
        let mut properties: sys::CUmemPoolProps = unsafe { mem::zeroed() };
        properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = context.ordinal() as i32;
        let (threshold, mut kept) = (sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, KEPT);
        // SAFETY: both pointers are to locals of the types that the driver reads.
        unsafe {
            let pool = Self(mem_pool::create(&properties)?);
            mem_pool::set_attribute(pool.0, threshold, (&raw mut kept).cast())?;
            Ok(pool)
        }
    }

    /// `stream` must be of the pool's context.
    pub fn allocate(&self, stream: &CudaStream, bytes: usize) -> Result<sys::CUdeviceptr, DriverError> {
        // SAFETY: the pool and the stream are alive.
        unsafe { mem_pool::alloc_async(self.0, bytes, stream.cu_stream()) }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the driver keeps the pool until its last allocation is freed.
        _ = unsafe { mem_pool::destroy(self.0) };
    }
}
