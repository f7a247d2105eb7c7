//! The types that a GEMM takes its matrices as.

use std::borrow::{Borrow, BorrowMut};

use crate::Sealed;
use crate::backend::{Device, SimdLevel};
use crate::tensor::{Element, Matrix};

/// An input matrix (A, B or C) of `T` that a [`Gemm`](super::Gemm) can read on the device `D`.
///
/// A [`Matrix`] over a borrowed buffer of the device's implements it. With the feature `ndarray`, on a CPU, so does an
/// `ArrayView2` with any strides.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, GemmInput};
/// use warploom::tensor::Matrix;
///
/// fn row_sums<'a>(cpu: &'a Cpu, a: impl GemmInput<'a, Cpu, f32>) -> [f32; 2] {
///     let (ones, mut sums) = (Matrix::row_major(&[1.0; 2], 2, 1), [0.0; 2]);
///     Gemm::new(cpu, a, ones).store(Matrix::row_major(&mut sums, 2, 1)).unwrap();
///     sums
/// }
///
/// let (cpu, elements) = (Cpu::new(), vec![1.0, 2.0, 3.0, 4.0]);
/// assert_eq!(row_sums(&cpu, Matrix::row_major(&elements, 2, 2)), [3.0, 7.0]);
/// assert_eq!(row_sums(&cpu, Matrix::column_major(&elements[..], 2, 2)), [4.0, 6.0]);
/// ```
pub trait GemmInput<'a, D: Device, T: Element>: Sealed {
    #[doc(hidden)]
    fn into_matrix(self) -> Matrix<Memory<&'a D::Buffer<T>>>;
}

/// An output matrix (D) of `T` that a [`Gemm`](super::Gemm) can write on the device `D`.
///
/// A [`Matrix`] over a mutably borrowed buffer of the device's implements it. With the feature `ndarray`, on a CPU, so
/// does an `ArrayViewMut2`.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, GemmOutput};
/// use warploom::tensor::Matrix;
///
/// fn outer_product<'d>(x: [f32; 2], y: [f32; 2], d: impl GemmOutput<'d, Cpu, f32>) {
///     Gemm::new(&Cpu::new(), Matrix::row_major(&x, 2, 1), Matrix::row_major(&y, 1, 2)).store(d).unwrap();
/// }
///
/// // The elements between the rows are left alone.
/// let mut d = [-1.0; 6];
/// outer_product([1.0, 2.0], [3.0, 4.0], Matrix::row_major(&mut d, 2, 2).with_leading_dimension(3));
/// assert_eq!(d, [3.0, 4.0, -1.0, 6.0, 8.0, -1.0]);
/// ```
pub trait GemmOutput<'a, D: Device, T: Element>: Sealed {
    #[doc(hidden)]
    fn into_matrix(self) -> Matrix<Memory<&'a mut D::Buffer<T>>>;
}

/// A type of B in a [`Gemm`](super::Gemm): any [`Element`], or [`Int4`](super::Int4). It is the bound for code that is generic
/// over both.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::half::bf16;
/// use warploom::kernel::{Factor, Int4, Multiply};
///
/// fn kernels<D: Multiply<bf16, bf16, B>, B: Factor>() -> usize {
///     D::KERNELS.len()
/// }
///
/// assert_eq!(kernels::<Cpu, bf16>(), kernels::<Cpu, Int4>());
/// ```
pub trait Factor: Sealed + 'static {
    #[doc(hidden)]
    const NAME: &'static str;

    /// The elements of its buffer.
    #[doc(hidden)]
    type Stored: Element;
}

impl<T: Element> Factor for T {
    #[doc(hidden)]
    const NAME: &'static str = T::NAME;
    #[doc(hidden)]
    type Stored = T;
}

/// Where a matrix's elements are. A GPU only ever gets a buffer.
#[derive(Clone, Copy)]
pub enum Memory<Buffer> {
    Buffer(Buffer),
    /// A span of `length` elements. Only the matrix's own are borrowed, so the span cannot be a slice.
    #[cfg(feature = "ndarray")]
    Interspersed {
        address: u64,
        length: usize,
    },
    Prepacked {
        address: u64,
        level: SimdLevel,
    },
    /// The records of int4 weights, in groups of this size.
    Int4 {
        buffer: Buffer,
        group: usize,
    },
}

impl<Buffer> Memory<Buffer> {
    pub(super) fn length(&self, of_buffer: impl FnOnce(&Buffer) -> usize) -> usize {
        match self {
            Self::Buffer(buffer) => of_buffer(buffer),
            #[cfg(feature = "ndarray")]
            Self::Interspersed { length, .. } => *length,
            Self::Prepacked { .. } | Self::Int4 { .. } => usize::MAX,
        }
    }

    pub(super) fn address(&mut self, of_buffer: impl FnOnce(&mut Buffer) -> usize) -> u64 {
        match self {
            Self::Buffer(buffer) | Self::Int4 { buffer, .. } => of_buffer(buffer) as u64,
            #[cfg(feature = "ndarray")]
            Self::Interspersed { address, .. } => *address,
            Self::Prepacked { address, .. } => *address,
        }
    }

    pub(super) fn on_gpu(self) -> Buffer {
        let (Self::Buffer(buffer) | Self::Int4 { buffer, .. }) = self else {
            unreachable!("the types give any other memory only to a CPU")
        };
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
