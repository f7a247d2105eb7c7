//! Memory that another framework owns.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::sys::{CUdeviceptr, CUstream};
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use warploom::tensor::Element;

use crate::{Buffers, Cuda};

/// A raw device pointer and length that another framework owns, with the stream on which it uses them.
///
/// Dropping it frees nothing.
///
/// A launch follows the work that is already on that stream, and precedes what is queued there later. If the launch is
/// [on that stream](Cuda::on_stream), that costs nothing, and otherwise two events.
///
/// ```no_run
/// use warploom::kernel::Softmax;
/// use warploom::tensor::Matrix;
/// use warploom_cuda::cudarc::driver::sys::CUstream;
/// use warploom_cuda::{Cuda, RawSlice};
///
/// /// # Safety
/// ///
/// /// `x` and `y` are separate arrays of `length` floats, in use on `stream` alone.
/// unsafe fn softmax(cuda: &Cuda, [x, y]: [u64; 2], length: usize, stream: CUstream) {
///     // SAFETY: the caller makes the same promise.
///     let [x, mut y] = [x, y].map(|address| unsafe { RawSlice::<f32>::new(cuda, address, length, stream) });
///     let cuda = cuda.views().on_stream(x.stream().clone());
///     Softmax::new(&cuda, Matrix::row_major(&x, 1, length)).store(Matrix::row_major(&mut y, 1, length)).unwrap();
/// }
/// ```
#[doc(alias = "CUdeviceptr", alias = "data_ptr", alias = "from_blob")]
#[derive(Debug)]
pub struct RawSlice<T> {
    address: CUdeviceptr,
    length: usize,
    stream: Arc<CudaStream>,
    element: PhantomData<T>,
}

impl<T: Element> RawSlice<T> {
    /// Wraps the `length` elements at `address`, on the GPU of `cuda`.
    ///
    /// # Safety
    ///
    /// - `address` is aligned for `T`, and the elements stay allocated until the launches that take them have run. A
    ///   framework that frees in the order of `stream` may free them as soon as the launches are queued.
    /// - `stream` belongs to the context of `cuda`, and outlives this value and any clone of [`stream`](Self::stream).
    /// - Every other access to the elements is ordered with that stream.
    /// - If a launch borrows this value mutably, no other buffer of that launch overlaps it.
    pub unsafe fn new(cuda: &Cuda<impl Buffers>, address: CUdeviceptr, length: usize, stream: CUstream) -> Self {
        // SAFETY: the caller vouches for the stream.
        let stream = unsafe { cuda.stream().context().wrap_borrowed_stream(stream) };
        Self { address, length, stream, element: PhantomData }
    }

    /// The owner's stream.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> DeviceSlice<T> for RawSlice<T> {
    fn len(&self) -> usize {
        self.length
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> DevicePtr<T> for RawSlice<T> {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}

impl<T> DevicePtrMut<T> for RawSlice<T> {
    fn device_ptr_mut<'a>(&'a mut self, _: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}
