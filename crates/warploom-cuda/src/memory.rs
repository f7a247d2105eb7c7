//! The kinds of memory that a launch takes.

use std::borrow::{Borrow, BorrowMut};
use std::{fmt, mem, ptr};

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, SyncOnDrop};
use warploom::tensor::Element;

use crate::RawSlice;

/// The kind of buffer that a [`Cuda`](crate::Cuda) takes: [`Slices`] or [`Views`].
///
/// ```no_run
/// use warploom::backend::Device;
/// use warploom_cuda::{Buffers, Cuda, CudaError};
///
/// fn round_trip<B: Buffers>(cuda: &Cuda<B>) -> Result<Vec<u32>, CudaError> {
///     let buffer = cuda.upload::<u32>(&[1, 2, 3])?;
///     cuda.download::<u32>(&*buffer)
/// }
///
/// let cuda = Cuda::on_device(0)?;
/// assert_eq!(round_trip(&cuda)?, round_trip(&cuda.views())?);
/// # Ok::<(), CudaError>(())
/// ```
pub trait Buffers: sealed::Kind {}

/// Marks a [`Cuda`](crate::Cuda) whose buffers are cudarc's whole `CudaSlice`s. This is the default.
///
/// ```no_run
/// use warploom::backend::Device;
/// use warploom_cuda::{Cuda, Slices};
///
/// let cuda: Cuda<Slices> = Cuda::on_device(0)?;
/// let slice = cuda.stream().clone_htod(&[1u32, 2, 3])?;
/// assert_eq!(cuda.download::<u32>(&slice)?, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub enum Slices {}

/// Marks a [`Cuda`](crate::Cuda) whose buffers are any [`CudaMemory`]. [`Cuda::views`](crate::Cuda::views) gives one.
///
/// ```no_run
/// use std::borrow::Borrow;
///
/// use warploom::backend::Device;
/// use warploom_cuda::{Cuda, Views};
///
/// let cuda: Cuda<Views> = Cuda::on_device(0)?.views();
/// let all = cuda.stream().clone_htod(&[1u32, 2, 3, 4])?;
/// let middle = all.slice(1..3);
/// assert_eq!(cuda.download::<u32>(middle.borrow())?, [2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub enum Views {}

impl Buffers for Slices {}
impl Buffers for Views {}

/// An unsized slice of device memory, whoever owns it.
///
/// As `[T]` is to a `Vec<T>`, this is to cudarc's `CudaSlice`, `CudaView` and `CudaViewMut`, and to a [`RawSlice`]. The
/// ready kernels borrow it from any of those themselves. For a kernel of your own, call `borrow` or `borrow_mut`, as
/// the example of [`Cuda::views`](crate::Cuda::views) does.
///
/// ```no_run
/// use std::borrow::Borrow;
///
/// use warploom_cuda::{Cuda, CudaMemory};
///
/// let cuda = Cuda::on_device(0)?;
/// let slice = cuda.stream().clone_htod(&[1u32, 2, 3, 4])?;
/// let view = slice.slice(1..3);
/// let whole: &CudaMemory<u32> = slice.borrow();
/// let part: &CudaMemory<u32> = view.borrow();
/// assert_eq!((whole.len(), part.len()), (4, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[repr(transparent)]
pub struct CudaMemory<T>(dyn Source<T>);

impl<T> CudaMemory<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Erases the lifetime of `source`. The result is unsized, so only the borrow of `source` ever reaches it.
    fn pointer<'a>(source: *mut (dyn Source<T> + 'a)) -> *mut Self {
        // SAFETY: the struct is transparent, and a lifetime does not change a pointer.
        unsafe { mem::transmute(source) }
    }
}

impl<T> fmt::Debug for CudaMemory<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("CudaMemory").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// A buffer whose address is trusted. cudarc's own traits are not enough, since safe code can implement them.
pub trait Source<T>: DevicePtr<T> + Send + Sync {
    /// The address for a launch that writes, as cudarc's `device_ptr_mut` gives it.
    fn for_writing<'a>(&'a mut self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        unreachable!("memory that can only be read is never borrowed mutably")
    }

    /// Whether its owner works on its stream without cudarc's knowing.
    fn is_raw(&self) -> bool {
        false
    }
}

impl<T: Element> Source<T> for CudaView<'_, T> {}

macro_rules! writable {
    ($($owner:ty, raw = $raw:literal;)*) => {$(
        impl<T: Element> Source<T> for $owner {
            fn for_writing<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
                self.device_ptr_mut(stream)
            }

            fn is_raw(&self) -> bool {
                $raw
            }
        }
    )*};
}

writable! {
    CudaSlice<T>, raw = false;
    CudaViewMut<'_, T>, raw = false;
    RawSlice<T>, raw = true;
}

macro_rules! borrow {
    ($($owner:ty $(, mut $mutable:ident)? => |$this:ident| $source:expr;)*) => {$(
        impl<T: Element> Borrow<CudaMemory<T>> for $owner {
            fn borrow(&self) -> &CudaMemory<T> {
                let $this = self;
                // SAFETY: it is the same borrow, and is only read.
                unsafe { &*CudaMemory::pointer(ptr::from_ref(&$source).cast_mut()) }
            }
        }

        $(impl<T: Element> BorrowMut<CudaMemory<T>> for $owner {
            fn $mutable(&mut self) -> &mut CudaMemory<T> {
                let $this = self;
                // SAFETY: it is the same borrow.
                unsafe { &mut *CudaMemory::pointer(&raw mut $source) }
            }
        })?
    )*};
}

borrow! {
    CudaView<'_, T> => |view| *view;
    CudaViewMut<'_, T>, mut borrow_mut => |view| *view;
    CudaSlice<T>, mut borrow_mut => |slice| *slice;
    Box<CudaSlice<T>>, mut borrow_mut => |slice| **slice;
    RawSlice<T>, mut borrow_mut => |slice| *slice;
}

pub mod sealed {
    use super::*;

    pub trait Kind: 'static {
        type Buffer<T: Element>: ?Sized;

        fn own<T: Element>(slice: CudaSlice<T>) -> Box<Self::Buffer<T>>;
        fn source<T: Element>(buffer: &Self::Buffer<T>) -> &dyn Source<T>;
        fn source_mut<T: Element>(buffer: &mut Self::Buffer<T>) -> &mut dyn Source<T>;
    }

    impl Kind for Slices {
        type Buffer<T: Element> = CudaSlice<T>;

        fn own<T: Element>(slice: CudaSlice<T>) -> Box<CudaSlice<T>> {
            Box::new(slice)
        }

        fn source<T: Element>(buffer: &CudaSlice<T>) -> &dyn Source<T> {
            buffer
        }

        fn source_mut<T: Element>(buffer: &mut CudaSlice<T>) -> &mut dyn Source<T> {
            buffer
        }
    }

    impl Kind for Views {
        type Buffer<T: Element> = CudaMemory<T>;

        fn own<T: Element>(slice: CudaSlice<T>) -> Box<CudaMemory<T>> {
            // SAFETY: it is the same box, and a `CudaSlice` borrows nothing.
            unsafe { Box::from_raw(CudaMemory::pointer(Box::into_raw(Box::new(slice)))) }
        }

        fn source<T: Element>(buffer: &CudaMemory<T>) -> &dyn Source<T> {
            &buffer.0
        }

        fn source_mut<T: Element>(buffer: &mut CudaMemory<T>) -> &mut dyn Source<T> {
            &mut buffer.0
        }
    }
}
