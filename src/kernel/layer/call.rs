//! The safe, checked calls of the programs.

use std::borrow::{Borrow, BorrowMut};

use super::{EmbeddingProgram, RopeProgram, SwigluProgram};
use crate::backend::{Cpu, Device, Gpu};
use crate::kernel::arguments::{borrowed, borrowed_mut, require_bf16};
use crate::kernel::device::{Launched, Ready};
use crate::kernel::{KernelError, ReadyDevice};
use crate::tensor::{Float, Tensor};

type Rows<Buffer> = Tensor<Buffer, (i32, i32)>;

/// Rotary position embedding (RoPE), in place, as Llama and GPT-NeoX have it.
///
/// With tables of `pairs` columns, elements `i` and `i + pairs` of each head turn by angle `i` of the token's position.
/// Any elements from `2 * pairs` on stay as they are. A position that the tables lack gives zeros. It runs on any device,
/// and computes in `f32`.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Rope;
/// use warploom::tensor::Tensor;
///
/// // Position 1 is a quarter of a turn.
/// let (cosines, sines) = (Tensor::row_major(&[1.0, 0.0], (2, 1)), Tensor::row_major(&[0.0, 1.0], (2, 1)));
/// let mut x = [3.0f32, 4.0];
/// Rope::new(&Cpu::new(), &[1], cosines, sines).rotate(Tensor::row_major(&mut x, (1, 1, 2)))?;
/// assert_eq!(x, [-4.0, 3.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "apply_rotary_pos_emb", alias = "rotary_embedding")]
#[must_use = "nothing is computed until `rotate`"]
pub struct Rope<'a, D: Device> {
    device: &'a D,
    positions: &'a D::Buffer<i32>,
    tables: [Rows<&'a D::Buffer<f32>>; 2],
}

impl<'a, D: ReadyDevice> Rope<'a, D> {
    /// Describes the rotation of tokens that have these `positions`. Each table has a row for each position.
    pub fn new(
        device: &'a D,
        positions: &'a (impl Borrow<D::Buffer<i32>> + ?Sized),
        cosines: Tensor<&'a (impl Borrow<D::Buffer<f32>> + ?Sized), (i32, i32)>,
        sines: Tensor<&'a (impl Borrow<D::Buffer<f32>> + ?Sized), (i32, i32)>,
    ) -> Self {
        Self { device, positions: positions.borrow(), tables: [borrowed(cosines), borrowed(sines)] }
    }

    /// Rotates `x`, of `[tokens, heads, size]`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// As for [a block program](crate::block::Runs). There must be a position for each token, and the tables must have one
    /// shape, with at most half as many columns as a head. On a GPU, `bf16` needs sm_80.
    pub fn rotate<T: Float>(
        self,
        x: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let (Self { device, positions, tables: [cosines, sines] }, (tokens, _, size)) = (self, x.extents());
        let pairs = cosines.extents().1;
        if pairs > size / 2 {
            return Err(KernelError::argument(
                "cosines",
                format!("it has {pairs} columns, but a head of {size} allows at most {}", size / 2),
            ));
        }
        let positions = per_token(device, "positions", positions, tokens)?;
        device.run_ready::<RopeProgram<T>>((borrowed_mut(x), positions, cosines, sines))
    }
}

/// The gated activation SwiGLU, of two matrices: `silu(gate) * up`.
///
/// It runs on any device, and computes in `f32`. [`Gemm::swiglu`](crate::kernel::Gemm::swiglu) fuses it into a product.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::SwiGlu;
/// use warploom::tensor::Tensor;
///
/// let (gate, up, mut y) = (Tensor::row_major(&[0.0f32, 32.0], (1, 2)), Tensor::row_major(&[5.0; 2], (1, 2)), [0.0; 2]);
/// SwiGlu::new(&Cpu::new(), gate, up).store(Tensor::row_major(&mut y, (1, 2)))?;
/// assert_eq!(y, [0.0, 160.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "silu_and_mul")]
#[must_use = "nothing is computed until `store`"]
pub struct SwiGlu<'a, D: Device, T: Float> {
    device: &'a D,
    gate: Rows<&'a D::Buffer<T>>,
    up: Rows<&'a D::Buffer<T>>,
}

impl<'a, D: ReadyDevice, T: Float> SwiGlu<'a, D, T> {
    /// Describes the activation. The two may be slices of one tensor.
    pub fn new(
        device: &'a D,
        gate: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32)>,
        up: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32)>,
    ) -> Self {
        Self { device, gate: borrowed(gate), up: borrowed(up) }
    }

    /// Computes the activation into `y`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// As for [a block program](crate::block::Runs), whose tensors all have one shape. On a GPU, `bf16` needs sm_80.
    pub fn store(
        self,
        y: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        self.device.run_ready::<SwigluProgram<T>>((self.gate, self.up, borrowed_mut(y)))
    }
}

/// The gather of embeddings: row `i` of the result is row `indices[i]` of a table.
///
/// An index that the table lacks gives zeros, as a table that is sharded among devices needs. It runs on any device.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::Embedding;
/// use warploom::tensor::Tensor;
///
/// let (table, mut y) = (Tensor::row_major(&[1.0f32, 2.0, 3.0, 4.0], (2, 2)), [9.0; 4]);
/// Embedding::new(&Cpu::new(), table, &[1, -1]).store(Tensor::row_major(&mut y, (2, 2)))?;
/// assert_eq!(y, [3.0, 4.0, 0.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "index_select", alias = "embed_tokens")]
#[must_use = "nothing is copied until `store`"]
pub struct Embedding<'a, D: Device, T: Float> {
    device: &'a D,
    table: Rows<&'a D::Buffer<T>>,
    indices: &'a D::Buffer<i32>,
}

impl<'a, D: ReadyDevice, T: Float> Embedding<'a, D, T> {
    /// Describes the gather of these rows of `table`.
    pub fn new(
        device: &'a D,
        table: Tensor<&'a (impl Borrow<D::Buffer<T>> + ?Sized), (i32, i32)>,
        indices: &'a (impl Borrow<D::Buffer<i32>> + ?Sized),
    ) -> Self {
        Self { device, table: borrowed(table), indices: indices.borrow() }
    }

    /// Copies the rows into `y`. On a card it returns once the launch is queued.
    ///
    /// # Errors
    ///
    /// As for [a block program](crate::block::Runs). `y` must have a row for each index, and the table's columns. On a GPU,
    /// `bf16` needs sm_80.
    pub fn store(
        self,
        y: Tensor<&mut (impl BorrowMut<D::Buffer<T>> + ?Sized), (i32, i32)>,
    ) -> Result<D::Report, KernelError<D::Error>> {
        let indices = per_token(self.device, "indices", self.indices, y.extents().0)?;
        self.device.run_ready::<EmbeddingProgram<T>>((self.table, indices, borrowed_mut(y)))
    }
}

type PerToken<'a, D> = Tensor<&'a <D as Device>::Buffer<i32>, (i32,)>;

fn per_token<'a, D: Device>(
    device: &D,
    name: &'static str,
    buffer: &'a D::Buffer<i32>,
    tokens: i32,
) -> Result<PerToken<'a, D>, KernelError<D::Error>> {
    match device.length::<i32>(buffer) {
        length if length == tokens as usize => Ok(Tensor::row_major(buffer, (tokens,))),
        length => Err(KernelError::argument(name, format!("it has {length} elements, but there are {tokens} tokens"))),
    }
}

macro_rules! ready {
    ($($program:ident($($name:ident: $type:ty),*);)*) => {$(
        impl<T: Float> Ready for $program<T> {
            type Job<'a, D: Device> = ($($type),*);

            fn on_cpu(cpu: &Cpu, ($($name),*): Self::Job<'_, Cpu>) -> Launched<Cpu> {
                Self::run(cpu, $($name),*)
            }

            fn on_gpu<D: Gpu>(gpu: &D, ($($name),*): Self::Job<'_, D>) -> Launched<D> {
                require_bf16::<D, T>(gpu)?;
                Self::run(gpu, $($name),*)
            }
        }
    )*};
}

ready! {
    RopeProgram(
        x: Tensor<&'a mut D::Buffer<T>, (i32, i32, i32)>,
        positions: PerToken<'a, D>,
        cosines: Rows<&'a D::Buffer<f32>>,
        sines: Rows<&'a D::Buffer<f32>>
    );
    SwigluProgram(gate: Rows<&'a D::Buffer<T>>, up: Rows<&'a D::Buffer<T>>, y: Rows<&'a mut D::Buffer<T>>);
    EmbeddingProgram(table: Rows<&'a D::Buffer<T>>, indices: PerToken<'a, D>, y: Rows<&'a mut D::Buffer<T>>);
}
