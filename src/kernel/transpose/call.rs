//! The safe, checked call of the transpose.

use std::borrow::{Borrow, BorrowMut};
use std::marker::PhantomData;

use typenum::{U1, U2, U4, U8, U16};

use super::cpu;
use super::kernel::{ByElement, ByVector, TransposeTile, tile_counts};
use crate::backend::{Cpu, Device, Gpu, Launch};
use crate::iterator::Alignment;
use crate::kernel::arguments::{Placed, grid, is_aligned, place, place_result};
use crate::kernel::device::{Launched, Ready};
use crate::kernel::{KernelError, ReadyDevice};
use crate::shape::Extent;
use crate::tensor::{Element, Matrix};

/// An out-of-place transpose of a matrix, or of a batch of them, on any device and for any element type.
///
/// It moves the elements, where [`Matrix::transposed`] only describes them anew. A GPU is fastest if every line of both
/// matrices starts and ends at a multiple of 16 bytes.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Transpose;
/// use warploom::tensor::Matrix;
///
/// let (x, mut y) = ([1u8, 2, 3, 4, 5, 6], [0; 6]);
/// Transpose::new(&Cpu::new(), Matrix::row_major(&x, 2, 3)).store(Matrix::row_major(&mut y, 3, 2))?;
/// assert_eq!(y, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "cublasSgeam")]
#[must_use = "nothing is computed until `store`"]
pub struct Transpose<'a, D: Device, T: Element> {
    device: &'a D,
    x: Matrix<&'a D::Buffer<T>>,
}

impl<'a, D: ReadyDevice, T: Element> Transpose<'a, D, T> {
    /// Describes the transpose of `x`.
    pub fn new(device: &'a D, x: Matrix<&'a (impl Borrow<D::Buffer<T>> + ?Sized)>) -> Self {
        Self { device, x: x.map(Borrow::borrow) }
    }

    /// Writes the transpose to `y`, which has the same [order](Matrix::order) as `x`. On a card it returns once the
    /// launch is queued.
    ///
    /// # Errors
    ///
    /// - [`KernelError::Argument`] if `x` or `y` does not fit its buffer, has an extent over 2³⁰, or has strides other
    ///   than an order and a leading dimension; if `y` has not the order of `x`, its batch count and its transposed
    ///   shape; or if elements of `y` overlap.
    /// - [`KernelError::Unsupported`] if the launch would need 2³¹ blocks or more.
    /// - [`KernelError::Device`] if the device fails, or the simulator finds a fault.
    pub fn store(
        self,
        y: Matrix<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let (Self { device, x }, y) = (self, y.map(BorrowMut::borrow_mut));
        let shape = [x.batches(), x.columns(), x.rows()];
        let pass = Pass {
            x: place::<D, T, _>(device, "x", x, x.order())?,
            y: place_result::<D, T>(device, "y", y, x.order(), shape)?,
        };
        device.run_ready::<Transposing<T>>(pass)
    }
}

/// The input and the output. Both lie within their buffers, and no two elements of `y` overlap.
struct Pass<'a, D: Device, T: Element> {
    x: Placed<&'a D::Buffer<T>>,
    y: Placed<&'a mut D::Buffer<T>>,
}

struct Transposing<T>(PhantomData<T>);

impl<T: Element> Ready for Transposing<T> {
    type Job<'a, D: Device> = Pass<'a, D, T>;

    fn on_cpu(cpu: &Cpu, pass: Pass<'_, Cpu, T>) -> Launched<Cpu> {
        cpu::run(cpu, pass.x, pass.y);
        Ok(())
    }

    fn on_gpu<D: Gpu>(gpu: &D, pass: Pass<'_, D, T>) -> Launched<D> {
        if const { size_of::<T>() == 1 } {
            by_alignment::<D, T, U16, U4>(gpu, pass)
        } else if const { size_of::<T>() == 2 } {
            by_alignment::<D, T, U8, U2>(gpu, pass)
        } else if const { size_of::<T>() == 4 } {
            by_alignment::<D, T, U4, U1>(gpu, pass)
        } else {
            by_alignment::<D, T, U2, U1>(gpu, pass)
        }
    }
}

fn by_alignment<D: Gpu, T: Element, Vector: Extent, Word: Extent>(gpu: &D, pass: Pass<'_, D, T>) -> Launched<D> {
    // For one-byte elements the vectorised tile takes 68 KiB of shared memory, and sm_75 has only 64.
    let fits = size_of::<T>() > 1 || gpu.capability().map_err(KernelError::Device)? != 75;
    if fits && is_aligned::<D, T>(gpu, &pass.x) && is_aligned::<D, T>(gpu, &pass.y) {
        launch(gpu, pass, PhantomData::<ByVector<T, Vector>>)
    } else {
        launch(gpu, pass, PhantomData::<ByElement<T, Word>>)
    }
}

fn launch<D, T: Element, Side: Extent, Width: Extent, Gap: Extent, Threads: Extent, V: Alignment>(
    device: &D,
    Pass { x, y }: Pass<'_, D, T>,
    _variant: PhantomData<TransposeTile<T, Side, Width, Gap, Threads, V>>,
) -> Launched<D>
where
    D: Launch<TransposeTile<T, Side, Width, Gap, Threads, V>>,
{
    let [across, along] = tile_counts::<Side, Width>(x.extents());
    let blocks = grid(&[across, along, x.extents().0 as u32])?;
    if blocks == 0 {
        return Ok(D::Report::default());
    }
    // SAFETY: the matrices lie within their buffers, and predicated iterators keep to them. The lines are aligned if
    // `V` needs that, and each element of `y` belongs to one thread.
    unsafe { TransposeTile::<T, Side, Width, Gap, Threads, V>::launch(device, blocks, x, y) }
        .map_err(KernelError::Device)
}
