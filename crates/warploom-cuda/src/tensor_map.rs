//! Has the driver encode a tensor map.

use std::ffi::c_void;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUtensorMap, CUtensorMapDataType as Type, CUtensorMapSwizzle as Swizzle};
use warploom::backend::internal::TmaDescriptor;

/// Encodes the TMA descriptor of a tensor in the buffer at `address`.
pub fn encode(address: u64, description: &TmaDescriptor) -> Result<CUtensorMap, DriverError> {
    let TmaDescriptor { rank, element_bytes, panel: [width, lines], .. } = *description;
    let [extents, strides] = [description.extents(), description.byte_strides()].map(|all| all.map(i64::cast_unsigned));
    // TMA only moves bits here, so an unsigned type of the right size serves any element.
    let element = match element_bytes {
        1 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT8,
        2 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT16,
        4 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT32,
        _ => Type::CU_TENSOR_MAP_DATA_TYPE_UINT64,
    };
    let swizzle = match width * element_bytes {
        32 => Swizzle::CU_TENSOR_MAP_SWIZZLE_32B,
        64 => Swizzle::CU_TENSOR_MAP_SWIZZLE_64B,
        _ => Swizzle::CU_TENSOR_MAP_SWIZZLE_128B,
    };
    let mut map = CUtensorMap { opaque: [0; 16] };
    // SAFETY: each array is long enough for a map of five axes, and the address is only written down.
    let status = unsafe {
        sys::cuTensorMapEncodeTiled(
            &raw mut map,
            element,
            rank as u32,
            address.wrapping_add_signed(description.start()) as *mut c_void,
            extents.as_ptr(),
            strides[1..].as_ptr(),
            [width, lines, 1, 1, 1].as_ptr(),
            [1; 5].as_ptr(),
            sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            swizzle,
            sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    };
    status.result().map(|()| map)
}
