//! Checks that the matrices of a ready kernel fit their buffers and each other.

use std::ops::Deref;

use super::KernelError;
use crate::backend::{Cpu, Device};
use crate::shape::Dims;
use crate::tensor::{Element, Matrix, Order, Tensor};

/// The limit on every extent. It leaves an `i32` coordinate room to run a tile past the edge.
const MAX_EXTENT: usize = 1 << 30;

/// The tensor that the host passes for a kernel's [`Matrices`](super::matrices::Matrices).
pub type Placed<Buffer> = Tensor<Buffer, (i32, i32, i32)>;

/// The input `x` and output `y` of a pass over a matrix. Both lie within their buffers, and no two elements of `y`
/// overlap.
pub struct Pass<'a, D: Device, T: Element> {
    pub(super) x: Placed<&'a D::Buffer<T>>,
    pub(super) y: Placed<&'a mut D::Buffer<T>>,
}

impl<'a, D: Device, T: Element> Pass<'a, D, T> {
    /// Checks that `y` has this `shape`, and that both matrices have this `order`.
    pub(super) fn check(
        device: &D,
        x: Matrix<&'a D::Buffer<T>>,
        y: Matrix<&'a mut D::Buffer<T>>,
        shape: (usize, usize),
        order: Order,
    ) -> Result<Self, KernelError<D::Error>> {
        let needed = [x.batches(), shape.0, shape.1];
        Ok(Self {
            x: place::<D, T, _>(device, "x", x, order)?,
            y: place_result::<D, T>(device, "y", y, order, needed)?,
        })
    }

    pub(super) fn is_aligned(&self, device: &D) -> bool {
        is_aligned::<D, T>(device, &self.x) && is_aligned::<D, T>(device, &self.y)
    }

    /// `cpu`, limited to as many threads as are worth waking.
    pub(super) fn share_of(&self, cpu: &Cpu) -> Cpu {
        const LEAST_ELEMENTS: usize = 1 << 15;
        match self.x.extents().size() as usize / LEAST_ELEMENTS {
            0 | 1 => cpu.with_threads(1),
            threads => cpu.with_threads(threads.min(cpu.threads())),
        }
    }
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
