//! Temporary device memory that a GEMM may borrow.

use std::fmt;
use std::marker::PhantomData;

use super::element::GemmElement;
use crate::backend::{Device, Gpu};
use crate::tensor::Element;

/// A reusable GEMM workspace: GPU memory for aligned copies of A and B, and for the partial sums of split-K.
///
/// [`Attention`](crate::kernel::Attention::with_workspace) can keep its partial results in one too.
///
/// It starts empty and grows, in stream order, to [what its GEMMs need](crate::manual::gemm#split-k-and-the-workspace).
/// A GEMM that it has served once never allocates again. Use it with one device. On a CPU it stays empty.
///
/// A CUDA graph that was captured with it uses its memory, so it must outlive the graph's replays. It keeps that memory
/// even if it grows later. It does not grow during a capture: the graph then allocates what it needs.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::kernel::{Gemm, Workspace};
/// use warploom::tensor::Matrix;
///
/// let (gpu, mut workspace) = (Simulator::new(), Workspace::new());
/// let (x, mut d) = (Matrix::row_major(&[1.0f32; 16], 1, 16), [0.0]);
/// for _ in 0..2 {
///     let gemm = Gemm::new(&gpu, x, x.transposed()).with_split_k(2).with_workspace(&mut workspace);
///     gemm.store(Matrix::row_major(&mut d, 1, 1))?;
///     // Each slice has one row of partial sums, padded to four `f32`. The second run reuses them.
///     assert_eq!((d, workspace.bytes()), ([16.0], 2 * 4 * 4));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "cublasSetWorkspace")]
pub struct Workspace<D: Device, T: GemmElement> {
    pub(super) buffers: Buffers<D>,
    attention: GrowingBuffer<D, f32>,
    element: PhantomData<T>,
}

pub(super) struct Buffers<D: Device> {
    pub a: GrowingBuffer<D>,
    pub b: GrowingBuffer<D>,
    pub sums: GrowingBuffer<D>,
}

impl<D: Device, T: GemmElement> Workspace<D, T> {
    /// An empty workspace, which allocates nothing until a GEMM needs it to.
    pub fn new() -> Self {
        let buffers = Buffers { a: GrowingBuffer::EMPTY, b: GrowingBuffer::EMPTY, sums: GrowingBuffer::EMPTY };
        Self { buffers, attention: GrowingBuffer::EMPTY, element: PhantomData }
    }

    /// The bytes of device memory that the workspace holds.
    #[doc(alias = "get_workspace_size")]
    pub fn bytes(&self) -> usize {
        self.buffers.a.bytes() + self.buffers.b.bytes() + self.buffers.sums.bytes() + self.attention.bytes()
    }

    pub(in crate::kernel) fn for_attention(&mut self) -> &mut GrowingBuffer<D, f32> {
        &mut self.attention
    }

    pub(super) fn end_product(&mut self) {
        let Buffers { a, b, sums } = &mut self.buffers;
        [a, b, sums].into_iter().for_each(GrowingBuffer::end_use);
    }
}

impl<D: Device, T: GemmElement> Default for Workspace<D, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: Device, T: GemmElement> fmt::Debug for Workspace<D, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Workspace").field("bytes", &self.bytes()).finish()
    }
}

/// A device buffer that grows on demand.
pub struct GrowingBuffer<D: Device, T: Element = u8> {
    /// The last allocation is the largest, and is in use. The others are kept for the CUDA graphs that use them.
    kept: Vec<Allocation<D, T>>,
    temporary: Option<Box<D::Buffer<T>>>,
}

struct Allocation<D: Device, T: Element> {
    buffer: Box<D::Buffer<T>>,
    length: usize,
    in_graph: bool,
}

impl<D: Device, T: Element> GrowingBuffer<D, T> {
    pub const EMPTY: Self = Self { kept: Vec::new(), temporary: None };

    fn bytes(&self) -> usize {
        self.kept.iter().map(|kept| kept.length * size_of::<T>()).sum()
    }

    /// Frees what was allocated during a capture, so that the graph frees it too.
    pub fn end_use(&mut self) {
        self.temporary = None;
    }

    /// Returns at least `length` elements, which have arbitrary values and start at a multiple of 16 bytes.
    pub fn reserve(&mut self, device: &D, length: usize) -> Result<&mut D::Buffer<T>, D::Error>
    where
        D: Gpu,
    {
        let capturing = device.is_capturing()?;
        if self.kept.last().is_none_or(|kept| kept.length < length) {
            // Memory that is allocated in a capture exists only while the graph runs.
            if capturing {
                return Ok(self.temporary.insert(device.allocate::<T>(length)?));
            }
            self.kept.retain(|kept| kept.in_graph);
            self.kept.push(Allocation { buffer: device.allocate::<T>(length)?, length, in_graph: false });
        }
        let kept = self.kept.last_mut().expect("one is long enough");
        kept.in_graph |= capturing;
        Ok(&mut kept.buffer)
    }
}
