//! Checks that the matrices and tensors of a ready kernel fit their buffers and each other.

use std::borrow::{Borrow, BorrowMut};
use std::ops::Deref;

use super::KernelError;
use crate::backend::{Cpu, Device, Gpu};
use crate::layout::TensorLayout;
use crate::shape::{Dims, Extent};
use crate::tensor::{Element, Float, FloatKind, Matrix, Order, Tensor};

/// The limit on every extent. It leaves an `i32` coordinate room to run a tile past the edge.
const MAX_EXTENT: usize = 1 << 30;

/// The tensor that the host passes for a kernel's [`Matrices`](super::matrices::Matrices).
pub type Placed<Buffer> = Tensor<Buffer, (i32, i32, i32)>;

/// `cpu`, limited to as many threads as are worth waking for this many elements.
pub fn share_of(cpu: &Cpu, elements: i64) -> Cpu {
    cpu.for_work(0.6 * elements as f64)
}

/// Refuses `bf16` on a GPU that cannot round to it, and else returns the GPU's capability.
pub fn require_bf16<D: Gpu, T: Float>(gpu: &D) -> Result<u32, KernelError<D::Error>> {
    match gpu.capability().map_err(KernelError::Device)? {
        capability @ ..80 if matches!(T::KIND, FloatKind::Bf16) => {
            Err(KernelError::Unsupported(format!("bf16 needs sm_80 or later, and the GPU is sm_{capability}")))
        }
        capability => Ok(capability),
    }
}

/// The tensor over the device's own type of buffer.
pub fn borrowed<Buffer: ?Sized, Given: Borrow<Buffer> + ?Sized, E: Dims>(
    tensor: Tensor<&Given, E>,
) -> Tensor<&Buffer, E> {
    let (buffer, layout) = tensor.into_parts();
    Tensor::new(buffer.borrow(), layout)
}

pub fn borrowed_mut<Buffer: ?Sized, Given: BorrowMut<Buffer> + ?Sized, E: Dims>(
    tensor: Tensor<&mut Given, E>,
) -> Tensor<&mut Buffer, E> {
    let (buffer, layout) = tensor.into_parts();
    Tensor::new(buffer.borrow_mut(), layout)
}

/// Checks that `tensor` lies within its buffer, and has these extents and no negative stride.
pub fn check_strided<D: Device, T: Element, E: Dims>(
    device: &D,
    name: &'static str,
    tensor: &Tensor<impl Deref<Target = D::Buffer<T>>, E>,
    needed: E,
) -> Result<(), KernelError<D::Error>> {
    let (layout, refuse) = (tensor.layout(), |reason: String| Err(KernelError::argument(name, reason)));
    layout.check(device.length::<T>(tensor.buffer())).map_err(|error| KernelError::argument(name, error))?;
    let listed = |extents: E| (0..E::Leaves::VALUE).map(move |axis| extents.leaf(axis));
    if listed(layout.extents()).ne(listed(needed)) {
        let [given, needed] = [layout.extents(), needed].map(|extents| Vec::from_iter(listed(extents)));
        refuse(format!("it is {given:?}, but must be {needed:?}"))
    } else if let Some(extent) = listed(needed).find(|&extent| extent > MAX_EXTENT as i64) {
        refuse(format!("it has an extent of {extent}, and the limit is {MAX_EXTENT}"))
    } else if let Some((_, stride)) = layout.leaves().find(|&(extent, stride)| extent > 1 && stride < 0) {
        refuse(format!("it has a negative stride, {stride}"))
    } else {
        Ok(())
    }
}

/// As [`check_strided`], and that the elements of each row are adjacent.
pub fn check_tensor<D: Device, T: Element, E: Dims>(
    device: &D,
    name: &'static str,
    tensor: &Tensor<impl Deref<Target = D::Buffer<T>>, E>,
    needed: E,
) -> Result<(), KernelError<D::Error>> {
    check_strided::<D, T, E>(device, name, tensor, needed)?;
    match tensor.layout().leaves().last() {
        Some((2.., stride)) if stride != 1 && needed.size() > 0 => {
            Err(KernelError::argument(name, format!("the elements of a row are {stride} apart, but must be adjacent")))
        }
        _ => Ok(()),
    }
}

pub fn require_apart<E>(name: &'static str, layout: TensorLayout<impl Dims, impl Dims>) -> Result<(), KernelError<E>> {
    if layout.is_one_to_one() { Ok(()) } else { Err(KernelError::argument(name, "some of its elements overlap")) }
}

/// Checks that `matrix` has this `order` and lies within its buffer, and returns it as a tensor of its lines.
pub fn place<D: Device, T: Element, Buffer: Deref<Target = D::Buffer<T>>>(
    device: &D,
    name: &'static str,
    matrix: Matrix<Buffer>,
    order: Order,
) -> Result<Placed<Buffer>, KernelError<D::Error>> {
    matrix.check(device.length::<T>(&matrix.buffer)).map_err(|error| KernelError::argument(name, error))?;
    if matrix.order() != order {
        return Err(KernelError::argument(name, format!("it is {:?}, but must be {order:?}", matrix.order())));
    }
    let ((lines, length), batches) = (matrix.lines(), matrix.batches());
    if let Some(extent) = [lines, length, batches].into_iter().find(|&extent| extent > MAX_EXTENT) {
        return Err(KernelError::argument(
            name,
            format!("it has an extent of {extent}, and the limit is {MAX_EXTENT}"),
        ));
    }
    let by_rows = if order == Order::RowMajor { matrix } else { matrix.transposed() };
    by_rows.normalised().try_into().map_err(|error| KernelError::argument(name, error))
}

/// Checks an output as `place` does, and also that it has the `needed` batches, rows and columns, and no overlap.
pub fn place_result<'a, D: Device, T: Element>(
    device: &D,
    name: &'static str,
    matrix: Matrix<&'a mut D::Buffer<T>>,
    order: Order,
    needed: [usize; 3],
) -> Result<Placed<&'a mut D::Buffer<T>>, KernelError<D::Error>> {
    let form = matrix.without_buffer();
    let placed = place::<D, T, _>(device, name, matrix, order)?;
    require_shape(name, &form, needed)?;
    if form.may_overlap(form.batches()) {
        return Err(KernelError::argument(name, "some of its elements overlap"));
    }
    Ok(placed)
}

/// Whether the address and the size of every line are multiples of 16 bytes.
pub fn is_aligned<D: Device, T: Element>(device: &D, placed: &Placed<impl Deref<Target = D::Buffer<T>>>) -> bool {
    let (layout, size) = (placed.layout(), size_of::<T>() as i64);
    let ((batch_stride, stride, _), length) = (layout.strides(), i64::from(layout.extents().2));
    let address = device.misalignment::<T>(placed.buffer()) as i64 + layout.origin() * size;
    (address | ((batch_stride | stride | length) * size)) % 16 == 0
}

pub fn require_shape<Buffer, E>(
    name: &'static str,
    matrix: &Matrix<Buffer>,
    needed: [usize; 3],
) -> Result<(), KernelError<E>> {
    let given = [matrix.batches(), matrix.rows(), matrix.columns()];
    let show = |[batches, rows, columns]: [usize; 3]| match batches {
        1 => format!("{rows} x {columns}"),
        _ => format!("a batch of {batches}, each {rows} x {columns}"),
    };
    if given == needed {
        return Ok(());
    }
    Err(KernelError::argument(name, format!("it is {}, but must be {}", show(given), show(needed))))
}

/// The product of `counts`, if a launch can have that many blocks.
pub fn grid<E>(counts: &[u32]) -> Result<u32, KernelError<E>> {
    match counts.iter().map(|&count| u128::from(count)).product() {
        blocks @ 0..0x8000_0000 => Ok(blocks as u32),
        blocks => Err(KernelError::Unsupported(format!("this takes {blocks} blocks, and the limit is 2^31 - 1"))),
    }
}

/// Checks that `scale` is within the bounds where it keeps the order of what it multiplies, and turns no infinity into
/// a NaN.
pub fn require_scale<E>(scale: f32) -> Result<(), KernelError<E>> {
    if (1e-30..=1e30).contains(&scale) {
        return Ok(());
    }
    Err(KernelError::argument("scale", format!("it is {scale}, but must be from 1e-30 to 1e30")))
}
