//! Lends arrays to a launch, as the buffers, tensors and matrices of its device.

use std::borrow::{Borrow, BorrowMut};
use std::cell::RefCell;
use std::ops::Range;

use smallvec::SmallVec;
use warploom::layout::TensorLayout;
use warploom::shape::Dims;
use warploom::tensor::{Element, Matrix, Tensor};

use crate::array::{Axis, Place};
use crate::device::Lend;
use crate::{Array, DataType, Error, Result};

/// One launch on a device. It checks each array that it lends.
pub struct Launch<D> {
    device: D,
    /// The array that chose the device, and where that is.
    first: (&'static str, Place),
    claims: RefCell<SmallVec<[Claim; 8]>>,
}

struct Claim {
    name: &'static str,
    addresses: Range<u64>,
    is_written: bool,
}

/// An array's memory, behind the borrow `A` of the array.
pub struct Lent<D: Lend, T: Element, A> {
    name: &'static str,
    loan: D::Loan<T>,
    /// The place of the array's first element in the buffer.
    origin: usize,
    array: A,
}

impl<D: Lend> Launch<D> {
    /// # Safety
    ///
    /// `device` is at the place of `first`, and on a card has the stream that orders the arrays there.
    pub(crate) unsafe fn new(device: D, first: (&'static str, Place)) -> Self {
        Self { device, first, claims: RefCell::default() }
    }

    /// The device to launch on.
    pub fn device(&self) -> &D {
        &self.device
    }

    /// Lends an input of `T`.
    pub fn read<'a, T: Element>(&'a self, name: &'static str, array: &'a Array) -> Result<Lent<D, T, &'a Array>> {
        require::<T>(name, array)?;
        self.read_bits(name, array)
    }

    /// Lends an output of `T`.
    pub fn write<'a, T: Element>(
        &'a self,
        name: &'static str,
        array: &'a mut Array,
    ) -> Result<Lent<D, T, &'a mut Array>> {
        require::<T>(name, array)?;
        self.write_bits(name, array)
    }

    /// Lends an input whose elements have the size of `T`.
    pub(crate) fn read_bits<'a, T: Element>(
        &'a self,
        name: &'static str,
        array: &'a Array,
    ) -> Result<Lent<D, T, &'a Array>> {
        self.lend(name, array, false)
    }

    /// Lends an output whose elements have the size of `T`.
    pub(crate) fn write_bits<'a, T: Element>(
        &'a self,
        name: &'static str,
        array: &'a mut Array,
    ) -> Result<Lent<D, T, &'a mut Array>> {
        self.lend(name, array, true)
    }

    fn lend<T: Element, A: Borrow<Array>>(
        &self,
        name: &'static str,
        array: A,
        is_written: bool,
    ) -> Result<Lent<D, T, A>> {
        assert_eq!(array.borrow().data_type().bytes(), size_of::<T>());
        let (address, [origin, length]) = self.claim(name, array.borrow(), is_written)?;
        // SAFETY: the array is borrowed and on this device, and nothing in this launch overlaps what it writes.
        let loan = unsafe { self.device.loan(address, length) };
        Ok(Lent { name, loan, origin, array })
    }

    /// Returns the address of the array's span, and the span.
    fn claim(&self, name: &'static str, array: &Array, is_written: bool) -> Result<(u64, [usize; 2])> {
        let ((first, place), span, bytes) = (self.first, array.span(), array.data_type().bytes());
        if array.place != place {
            return Err(Error::argument(name, format!("it is on {}, but `{first}` is on {place}", array.place)));
        } else if is_written && !array.is_writable {
            return Err(Error::argument(name, "it is read-only"));
        }
        let start = array.address - (span[0] * bytes) as u64;
        let (addresses, mut claims) = (start..start + (span[1] * bytes) as u64, self.claims.borrow_mut());
        let overlaps = |other: &Range<u64>| other.start.max(addresses.start) < other.end.min(addresses.end);
        if let Some(other) = claims.iter().find(|other| (is_written || other.is_written) && overlaps(&other.addresses))
        {
            let reason = format!("its memory lies among that of `{}`, and one of the two is written", other.name);
            return Err(Error::argument(name, reason));
        }
        claims.push(Claim { name, addresses, is_written });
        if is_written {
            array.owner.before_writing()?;
        }
        Ok((start, span))
    }

    /// Lends an input of `T`, without the first elements of its memory.
    #[cfg(feature = "ops")]
    pub(crate) fn read_after<'a, T: Element>(
        &'a self,
        name: &'static str,
        array: &'a Array,
        skipped: usize,
    ) -> Result<Lent<D, T, &'a Array>> {
        let (whole, [_, length]) = (self.read::<T>(name, array)?, array.span());
        let (skipped, start) = (skipped.min(length), array.address - (whole.origin * size_of::<T>()) as u64);
        // SAFETY: this is a part of what was lent above.
        let loan = unsafe { self.device.loan(start + (skipped * size_of::<T>()) as u64, length - skipped) };
        Ok(Lent { loan, ..whole })
    }

    /// Lets the arrays that were lent so far be lent again, to the next kernel.
    #[cfg(feature = "ops")]
    pub(crate) fn next_kernel(&mut self) {
        self.claims.get_mut().clear();
    }
}

fn require<T: Element>(name: &str, array: &Array) -> Result<()> {
    match (array.data_type(), DataType::of::<T>()) {
        (given, needed) if given == needed => Ok(()),
        (given, needed) => Err(Error::data_type(name, given, needed)),
    }
}

/// The extents of a block program's tensor. A rank that is known only at run time is padded to the most that it takes.
type Five = (i32, i32, i32, i32, i32);

/// The extents of a tensor with `N` axes.
pub trait Extents<const N: usize>: Dims<Strides: From<[i64; N]>> + From<[i32; N]> {}

impl<E: Dims<Strides: From<[i64; N]>> + From<[i32; N]>, const N: usize> Extents<N> for E {}

impl<D: Lend, T: Element, A: Borrow<Array>> Lent<D, T, A> {
    /// All the memory that the array spans.
    pub fn buffer(&self) -> &D::Buffer<T> {
        self.loan.borrow()
    }

    /// The array with five axes, as a block program takes it.
    pub fn padded(&self) -> Result<Tensor<&D::Buffer<T>, Five>> {
        self.tensor()
    }

    /// The array with `N` axes.
    pub(crate) fn tensor<E: Extents<N>, const N: usize>(&self) -> Result<Tensor<&D::Buffer<T>, E>> {
        self.reshaped(self.axes()?)
    }

    pub(crate) fn reshaped<E: Extents<N>, const N: usize>(&self, axes: [Axis; N]) -> Result<Tensor<&D::Buffer<T>, E>> {
        Ok(Tensor::new(self.buffer(), self.layout(axes)?))
    }

    /// The matrix of this form, which starts at `offset` from the array's first element.
    pub fn matrix(&self, form: Matrix<()>, offset: i64) -> Matrix<&D::Buffer<T>> {
        form.starting_at(self.origin.wrapping_add_signed(offset as isize)).map(|()| self.buffer())
    }

    fn axes<const N: usize>(&self) -> Result<[Axis; N]> {
        match self.array.borrow().shape() {
            shape if shape.len() > N => {
                Err(Error::argument(self.name, format!("its shape {shape:?} has over {N} axes")))
            }
            _ => Ok(self.array.borrow().last_axes()),
        }
    }

    fn layout<E: Extents<N>, const N: usize>(&self, axes: [Axis; N]) -> Result<TensorLayout<E>> {
        if let Some((extent, _)) = axes.iter().find(|&&(extent, _)| extent > i32::MAX as usize) {
            return Err(Error::argument(self.name, format!("it has an extent of {extent}, and the limit is 2^31 - 1")));
        }
        let (extents, strides) = (axes.map(|(extent, _)| extent as i32), axes.map(|(_, stride)| stride));
        Ok(TensorLayout::new(extents.into(), strides.into()).starting_at(self.origin as i64))
    }
}

impl<D: Lend, T: Element> Lent<D, T, &mut Array> {
    /// All the memory that the array spans.
    pub fn buffer_mut(&mut self) -> &mut D::Buffer<T> {
        self.loan.borrow_mut()
    }

    /// The array with five axes, as a block program takes it.
    pub fn padded_mut(&mut self) -> Result<Tensor<&mut D::Buffer<T>, Five>> {
        self.tensor_mut()
    }

    pub(crate) fn tensor_mut<E: Extents<N>, const N: usize>(&mut self) -> Result<Tensor<&mut D::Buffer<T>, E>> {
        self.reshaped_mut(self.axes()?)
    }

    pub(crate) fn reshaped_mut<E: Extents<N>, const N: usize>(
        &mut self,
        axes: [Axis; N],
    ) -> Result<Tensor<&mut D::Buffer<T>, E>> {
        let layout = self.layout(axes)?;
        Ok(Tensor::new(self.buffer_mut(), layout))
    }

    #[cfg(feature = "ops")]
    pub(crate) fn matrix_mut(&mut self, form: Matrix<()>, offset: i64) -> Matrix<&mut D::Buffer<T>> {
        form.starting_at(self.origin.wrapping_add_signed(offset as isize)).map(|()| self.buffer_mut())
    }
}
