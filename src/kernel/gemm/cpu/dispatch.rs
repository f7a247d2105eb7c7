//! Turns a checked request into a `Product`, which has only addresses and strides.

use half::{bf16, f16};
use num_traits::Zero;

use super::finish::{Apply, Corner};
use super::loops;
use super::matrices::{HostMatrix, matrix_at};
use super::product::{ApplyEpilogue, Batch, Product};
use super::word::Packable;
use crate::Token;
use crate::backend::{Cpu, CpuError, Worker};
use crate::kernel::gemm::job::{GemmOptions, Multiply};
use crate::kernel::gemm::operands::{Operands, Request};
use crate::kernel::gemm::storage::Memory;
use crate::kernel::{Fused, GemmError, Outcome};
use crate::tensor::{Element, Matrix};

pub const KERNEL: &str = "simd";

macro_rules! multiply {
    ($($element:ty),*) => {$(
        impl Multiply<$element> for Cpu {
            const KERNELS: &'static [&'static str] = &[KERNEL];

            fn run<E: Fused<$element>>(
                &self,
                request: Request<'_, Self, $element, E>,
                options: GemmOptions<'_, Self, $element>,
            ) -> Result<Outcome<()>, GemmError<CpuError>> {
                /// This function is not generic, so that the kernel is compiled once, and with this crate's
                /// optimisation.
                #[inline(never)]
                unsafe fn multiply(cpu: &Cpu, product: &mut Product<'_, $element>) {
                    // SAFETY: the caller makes the same promise.
                    unsafe { loops::multiply(cpu, product) }
                }
                run(request, options, multiply)
            }
        }
    )*};
}

multiply!(f32, f64, f16, bf16, i8);

/// Runs a request through `multiply`, which is [`loops::multiply`] for this element type.
fn run<T: Packable, E: Fused<T>>(
    Request { operands, mut d, epilogue }: Request<'_, Cpu, T, E>,
    options: GemmOptions<'_, Cpu, T>,
    multiply: unsafe fn(&Cpu, &mut Product<'_, T>),
) -> Result<Outcome<()>, GemmError<CpuError>> {
    let Operands { device: cpu, a, b, c, bias, beta, .. } = operands;
    let refusal = |reason: String| Err(GemmError::Unsuitable { kernel: KERNEL, reason });
    if options.slices.is_some_and(|slices| slices.get() > 1) {
        return refusal("it does not split K".into());
    }
    if let Memory::Prepacked { level, .. } = b.buffer
        && level != cpu.level()
    {
        return refusal(format!("B was prepacked for {level}, and this CPU uses {}", cpu.level()));
    }

    let outcome = Ok(Outcome { kernel: KERNEL, slices: 1, report: () });
    if d.is_empty() {
        return outcome;
    }
    let apply =
        |worker: &Worker, sums: HostMatrix<T::Scalar>, corner: Corner| worker.run(Apply { epilogue, sums, corner });
    let (batches, (k, alpha)) = (d.batches() as u32, operands.depth_and_alpha());
    let address = d.buffer.address(|buffer| buffer.as_mut_ptr().expose_provenance());
    let d = place(&d, address);
    let mut product = Product {
        a: batch_of(a),
        b: batch_of(b),
        prepacked: matches!(b.buffer, Memory::Prepacked { .. }),
        c: (!beta.is_zero()).then(|| c.as_ref().map_or(d, batch_of)),
        bias: bias.map(|bias| {
            matrix_at(bias.as_ptr().expose_provenance() as u64, [0, 1], [d.first.rows(), d.first.columns()])
        }),
        d,
        adds: false,
        batches,
        alpha,
        beta: *beta,
        epilogue: (!epilogue.changes_nothing(Token)).then_some::<ApplyEpilogue<'_, _>>(&apply),
        transposed: false,
    };
    (product.a.first, product.b.first) =
        (product.a.first.with_extent(d.first.rows(), k), product.b.first.with_extent(k, d.first.columns()));
    // SAFETY: a request has passed its checks, and its borrows last until this returns.
    unsafe { multiply(cpu, &mut product) };
    outcome
}

/// The addresses of `matrix`, which must have passed its check.
#[inline]
pub fn batch_of<T: Element>(matrix: &Matrix<Memory<&[T]>>) -> Batch<T> {
    let mut memory = matrix.buffer;
    place(matrix, memory.address(|buffer| buffer.as_ptr().expose_provenance()))
}

#[inline]
fn place<T: Element, Buffer>(matrix: &Matrix<Buffer>, address: u64) -> Batch<T> {
    let extent = [matrix.rows() as i32, matrix.columns() as i32];
    // The check bounds a stride only if some element depends on it. Any other stride becomes 1, which suits vectors.
    let strides =
        [0, 1].map(|axis| if extent[axis] > 1 && !matrix.is_empty() { matrix.strides()[axis] as i64 } else { 1 });
    let stride = if matrix.batches() > 1 && !matrix.is_empty() { matrix.batch_stride() as i64 } else { 0 };
    Batch { first: matrix_at(address, strides, extent).after(matrix.start() as i64), stride }
}
