//! Checks of the tensors whose rows are heads.

use std::ops::Deref;

use crate::backend::Gpu;
use crate::kernel::arguments::{check_tensor, require_apart};
use crate::kernel::{KernelError, ReadyDevice};
use crate::shape::{Dims, Extent};
use crate::tensor::{Element, Tensor};

pub const MOST_HEAD_SIZE: i32 = 256;

/// Refuses a GPU older than sm_80, and else returns its capability.
pub fn require_ampere<D: Gpu>(gpu: &D) -> Result<u32, KernelError<D::Error>> {
    match gpu.capability().map_err(KernelError::Device)? {
        old @ ..80 => Err(KernelError::Unsupported(format!("attention needs sm_80 or later, and the GPU is sm_{old}"))),
        capability => Ok(capability),
    }
}

pub fn require_head_size<E>(name: &'static str, size: i32) -> Result<(), KernelError<E>> {
    if (8..=MOST_HEAD_SIZE).contains(&size) && size % 8 == 0 {
        return Ok(());
    }
    let reason = format!("it has {size} columns, but a head's size is a multiple of 8, up to {MOST_HEAD_SIZE}");
    Err(KernelError::argument(name, reason))
}

/// Checks that a tensor has these extents, and rows that the device can move in vectors.
pub fn check_input<D: ReadyDevice, T: Element, E: Dims>(
    device: &D,
    name: &'static str,
    tensor: &Tensor<impl Deref<Target = D::Buffer<T>>, E>,
    extents: E,
) -> Result<(), KernelError<D::Error>> {
    check_tensor::<D, T, E>(device, name, tensor, extents)?;
    let (layout, size) = (tensor.layout(), size_of::<T>() as i64);
    if extents.size() == 0 {
        return Ok(());
    }
    let mut strides = layout.leaves().take(E::Leaves::VALUE - 1).filter(|&(extent, _)| extent > 1);
    let start = device.misalignment::<T>(tensor.buffer()) as i64 + layout.origin() * size;
    if D::IS_GPU && (start % 16 != 0 || strides.any(|(_, stride)| stride * size % 16 != 0)) {
        return Err(KernelError::argument(name, "each of its rows must start at a multiple of 16 bytes"));
    }
    Ok(())
}

/// As [`check_input`], and that no elements overlap.
pub fn check_output<D: ReadyDevice, T: Element, E: Dims>(
    device: &D,
    name: &'static str,
    tensor: &Tensor<&mut D::Buffer<T>, E>,
    extents: E,
) -> Result<(), KernelError<D::Error>> {
    check_input::<D, T, E>(device, name, tensor, extents)?;
    require_apart(name, tensor.layout())
}
