//! What a product takes its matrices from.

use std::borrow::{Borrow, BorrowMut};

use crate::Sealed;
use crate::backend::{Device, SimdLevel};
use crate::tensor::{Element, Matrix};

/// A matrix of `T` that a [`Gemm`](super::Gemm) can read on the device `D`.
///
/// It is a [`Matrix`] over a borrowed buffer of the device's. With the feature `ndarray`, on a CPU, it may also be an
/// `ArrayView2`, with any strides.
pub trait GemmInput<'a, D: Device, T: Element>: Sealed {
    #[doc(hidden)]
    fn into_matrix(self) -> Matrix<Memory<&'a D::Buffer<T>>>;
}

/// A matrix of `T` that a [`Gemm`](super::Gemm) can write on the device `D`.
///
/// It is a [`Matrix`] over a mutably borrowed buffer of the device's. With the feature `ndarray`, on a CPU, it may also
/// be an `ArrayViewMut2`.
pub trait GemmOutput<'a, D: Device, T: Element>: Sealed {
    #[doc(hidden)]
    fn into_matrix(self) -> Matrix<Memory<&'a mut D::Buffer<T>>>;
}

/// Where a matrix's elements are. Only a CPU ever gets any but a buffer.
#[derive(Clone, Copy)]
pub enum Memory<Buffer> {
    Buffer(Buffer),
    /// `length` elements, of which only the matrix's own are borrowed, so that they cannot be a slice.
    #[cfg(feature = "ndarray")]
    Interspersed {
        address: u64,
        length: usize,
    },
    Prepacked {
        address: u64,
        level: SimdLevel,
    },
}

impl<Buffer> Memory<Buffer> {
    pub(super) fn length(&self, of_buffer: impl FnOnce(&Buffer) -> usize) -> usize {
        match self {
            Self::Buffer(buffer) => of_buffer(buffer),
            #[cfg(feature = "ndarray")]
            Self::Interspersed { length, .. } => *length,
            Self::Prepacked { .. } => usize::MAX,
        }
    }

    pub(super) fn address(&mut self, of_buffer: impl FnOnce(&mut Buffer) -> usize) -> u64 {
        match self {
            Self::Buffer(buffer) => of_buffer(buffer) as u64,
            #[cfg(feature = "ndarray")]
            Self::Interspersed { address, .. } => *address,
            Self::Prepacked { address, .. } => *address,
        }
    }

    pub(super) fn on_gpu(self) -> Buffer {
        let Self::Buffer(buffer) = self else { unreachable!("the types give any other memory only to a CPU") };
        buffer
    }
}

impl<Buffer> Sealed for Matrix<Buffer> {}

impl<'a, D: Device, T: Element, Owner: Borrow<D::Buffer<T>> + ?Sized> GemmInput<'a, D, T> for Matrix<&'a Owner> {
    fn into_matrix(self) -> Matrix<Memory<&'a D::Buffer<T>>> {
        self.map(|owner| Memory::Buffer(owner.borrow()))
    }
}

impl<'a, D: Device, T: Element, Owner: BorrowMut<D::Buffer<T>> + ?Sized> GemmOutput<'a, D, T>
    for Matrix<&'a mut Owner>
{
    fn into_matrix(self) -> Matrix<Memory<&'a mut D::Buffer<T>>> {
        self.map(|owner| Memory::Buffer(owner.borrow_mut()))
    }
}
