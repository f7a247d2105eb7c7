//! Turns a checked request into a `Product`, which has only addresses and strides.

use half::{bf16, f16};
use num_traits::Zero;

use super::finish::{Apply, Corner};
use super::matrices::{HostMatrix, matrix_at};
use super::product::{ApplyEpilogue, Batch, Product};
use super::small::{self, Small};
use super::word::Packable;
use super::{loops, widened};
use crate::Token;
use crate::backend::{Cpu, CpuError, Worker};
use crate::kernel::gemm::job::{GemmOptions, Multiply};
use crate::kernel::gemm::operands::{Operands, Request};
use crate::kernel::gemm::storage::{Factor, Memory};
use crate::kernel::{Fused, GemmElement, GemmError, Int4, Outcome, Plan};
use crate::tensor::{Element, F8E4M3, F8E5M2, Matrix};

pub const KERNEL: &str = "simd";

const OUTCOME: Outcome<()> = Outcome { kernel: KERNEL, slices: 1, report: () };

macro_rules! only_plan {
    ($result:ty, $a:ty, $b:ty) => {
        #[doc(hidden)]
        fn plans<E: Fused<$result>>(
            &self,
            request: Request<'_, Self, $result, E, $a, $b>,
            options: GemmOptions<'_, Self, $result>,
            _: bool,
        ) -> Result<Vec<Plan>, GemmError<CpuError>> {
            check(&request, &options).map(|()| vec![Plan::new(KERNEL, "", 0)])
        }
    };
}

macro_rules! multiply {
    ($($element:ty $(: $small:ident)?),*) => {$(
        impl Multiply<$element> for Cpu {
            const KERNELS: &'static [&'static str] = &[KERNEL];

            $(#[doc(hidden)]
            #[inline(always)]
            fn run_small(operands: &Operands<'_, Self, $element>, d: &mut Matrix<Memory<&mut [$element]>>) -> Option<Outcome<()>> {
                /// As `multiply` below, it is compiled only in this crate.
                #[inline(never)]
                unsafe fn multiply(cpu: &Cpu, small: &$small<$element>) {
                    // SAFETY: the caller vouches for the matrices.
                    unsafe { small.run(cpu) }
                }
                small::try_multiply(operands, d, multiply).then_some(OUTCOME)
            })?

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
                check(&request, &options)?;
                let Operands { scales, groups, .. } = request.operands;
                if request.d.is_empty() {
                    // Nothing is written.
                } else if scales.iter().any(Option::is_some) || groups.is_some() || request.epilogue.is_gated(Token) {
                    widened::multiply(request)?;
                } else {
                    run(request, multiply);
                }
                Ok(OUTCOME)
            }

            only_plan!($element, $element, $element);
        }
    )*};
}

multiply!(f32: Small, f64: Small, f16, bf16, i8);

macro_rules! multiply_widened {
    ($([$($result:ty),*] = $a:ty, $b:ty;)*) => {$($(
        impl Multiply<$result, $a, $b> for Cpu {
            const KERNELS: &'static [&'static str] = &[KERNEL];

            #[doc(hidden)]
            fn run<E: Fused<$result>>(
                &self,
                request: Request<'_, Self, $result, E, $a, $b>,
                options: GemmOptions<'_, Self, $result>,
            ) -> Result<Outcome<()>, GemmError<CpuError>> {
                check(&request, &options)?;
                if request.d.is_empty() { Ok(OUTCOME) } else { widened::multiply(request).map(|()| OUTCOME) }
            }

            only_plan!($result, $a, $b);
        }
    )*)*};
}

multiply_widened! {
    [f32] = f16, f16;
    [f32] = bf16, bf16;
    [f16, bf16, f32] = F8E4M3, F8E4M3;
    [f16, bf16, f32] = F8E4M3, F8E5M2;
    [f16, bf16, f32] = F8E5M2, F8E4M3;
    [f16, bf16, f32] = F8E5M2, F8E5M2;
    [f16] = f16, Int4;
    [bf16] = bf16, Int4;
}

fn check<T: GemmElement, E: Fused<T>, A: Element, B: Factor>(
    Request { operands, epilogue, .. }: &Request<'_, Cpu, T, E, A, B>,
    options: &GemmOptions<'_, Cpu, T>,
) -> Result<(), GemmError<CpuError>> {
    let (own, has_scales) = (operands.device.level(), operands.scales.iter().any(Option::is_some));
    let reason = match operands.b.buffer {
        _ if options.slices.is_some_and(|slices| slices.get() > 1) => "it does not split K".into(),
        Memory::Prepacked { level, .. } if level != own => {
            format!("B was prepacked for {level}, and this CPU uses {own}")
        }
        Memory::Prepacked { .. } if has_scales || operands.groups.is_some() || epilogue.is_gated(Token) => {
            "a prepacked B takes no scales, groups or gate".into()
        }
        _ => return Ok(()),
    };
    Err(GemmError::Unsuitable { kernel: KERNEL, reason })
}

/// Runs a request through `multiply`, which is [`loops::multiply`] for this element type.
fn run<T: Packable, E: Fused<T>>(
    Request { operands, mut d, epilogue }: Request<'_, Cpu, T, E>,
    multiply: unsafe fn(&Cpu, &mut Product<'_, T>),
) {
    let Operands { device: cpu, a, b, c, bias, beta, .. } = operands;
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
        is_wide: false,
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
