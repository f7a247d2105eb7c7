//! The ready GEMM, for `peers/ready_gemm.py`.

use std::borrow::{Borrow, BorrowMut};
use std::cell::RefCell;
use std::ffi::c_char;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use anyhow::{Context, Result, bail};
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, Int4Weights, Plan, Workspace};
use warploom::tensor::{Element, F8E4M3, Matrix, Order};
use warploom_cuda::RawSlice;
use warploom_cuda::cudarc::driver::sys::CUstream;

use crate::{Card, card};

type Buffer<T> = <Card as warploom::backend::Device>::Buffer<T>;

/// One GEMM with a row-major A and D. An address of 0 leaves its operand out.
#[repr(C)]
pub struct Call {
    /// 0 for bf16, 1 for f16, 2 for e4m3 with results in bf16, and 3 for bf16 with int4 weights.
    types: usize,
    size: [usize; 3],
    /// The matrices of the batch, or the groups.
    count: usize,
    b_is_row_major: usize,
    a: u64,
    /// For int4, the number of a copy that `pack` made.
    b: u64,
    d: u64,
    sizes: u64,
    residual: u64,
    /// 0 for none, 1 for GELU, and 2 for SwiGLU.
    activation: usize,
    /// The address, the rows and the columns of the row-major scales of A, and of B's transpose.
    scales: [[usize; 3]; 2],
    /// One of the last list of plans, or -1 for the planner's choice, -2 to list the plans, and -3 to list the tuner's.
    plan: isize,
}

#[derive(Default)]
struct State {
    plans: Vec<Plan>,
    weights: Vec<Int4Weights<bf16, Card>>,
    workspaces: (Workspace<Card, bf16>, Workspace<Card, f16>),
}

fn reply(work: impl FnOnce(&mut State) -> Result<String>) -> *const c_char {
    thread_local!(static STATE: RefCell<State> = RefCell::default());
    crate::reply(STATE.with_borrow_mut(work))
}

/// Quantises a column-major B, keeps this many copies on the card, and overwrites B with the row-major weights.
///
/// # Safety
///
/// `b` leads to `k * n` elements on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pack(b: *mut bf16, k: usize, n: usize, copies: usize) -> *const c_char {
    reply(|state| {
        // SAFETY: the caller vouches for the pointer.
        let packed =
            Int4Weights::<bf16>::asymmetric(Matrix::column_major(unsafe { from_raw_parts(b, k * n) }, k, n), 128)?;
        // SAFETY: as above.
        unsafe { from_raw_parts_mut(b, k * n) }.copy_from_slice(&packed.dequantize());
        state.weights = (0..copies).map(|_| packed.upload(card())).collect::<Result<_, _>>()?;
        Ok(String::new())
    })
}

/// Queues a GEMM, or lists its plans, one to a line.
///
/// # Safety
///
/// The addresses lead to operands of the call's sizes on the first card, which are in use on `stream` alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemm(call: &Call, stream: CUstream) -> *const c_char {
    reply(|State { plans, weights, workspaces }| {
        fn slice<T: Element>(card: &Card, stream: CUstream, address: u64, length: usize) -> RawSlice<T> {
            // SAFETY: the caller of `gemm` vouches for the addresses and the stream.
            unsafe { RawSlice::new(card, address, length, stream) }
        }
        let (card, [m, n, k], count) = (card(), call.size, call.count);
        let (batches, columns) =
            (if call.sizes == 0 { count } else { 1 }, if call.activation == 2 { n / 2 } else { n });
        let sizes = slice::<i32>(card, stream, call.sizes, count);
        let scales = call.scales.map(|[at, rows, columns]| slice::<f32>(card, stream, at as u64, rows * columns));
        let scales = [0, 1].map(|which| {
            let [at, rows, columns] = call.scales[which];
            (at != 0).then(|| Matrix::<&Buffer<f32>>::row_major(scales[which].borrow(), rows, columns))
        });
        let card = &card.on_stream(sizes.stream().clone());
        macro_rules! run {
            ($A:ty => $T:ty, $workspace:expr, |$a:ident, $b:pat_param| $start:expr) => {{
                let [a, b] = [(call.a, batches * m * k), (call.b, count * n * k)]
                    .map(|(at, length)| slice::<$A>(card, stream, at, length));
                let [c, mut d] = [(call.residual, n), (call.d, columns)]
                    .map(|(at, n)| slice::<$T>(card, stream, at, batches * m * n));
                let order = if call.b_is_row_major == 1 { Order::RowMajor } else { Order::ColumnMajor };
                let $a = Matrix::<&Buffer<$A>>::row_major(a.borrow(), m, k).batched(batches, m * k);
                let $b = Matrix::<&Buffer<$A>>::new(b.borrow(), k, n, order).batched(count, n * k);
                let d = Matrix::<&mut Buffer<$T>>::row_major(d.borrow_mut(), m, columns).batched(batches, m * columns);
                let mut gemm = $start.with_workspace($workspace);
                gemm = scales[0].into_iter().fold(gemm, Gemm::scale_a);
                gemm = scales[1].map(Matrix::transposed).into_iter().fold(gemm, Gemm::scale_b);
                gemm = if call.sizes == 0 { gemm } else { gemm.grouped(Borrow::<Buffer<i32>>::borrow(&sizes)) };
                let c = Matrix::<&Buffer<$T>>::row_major(c.borrow(), m, n).batched(batches, m * n);
                gemm = if call.residual == 0 { gemm } else { gemm.plus(1.0, c) };
                gemm = [|gemm| gemm, Gemm::gelu, Gemm::swiglu][call.activation](gemm);
                match call.plan {
                    -3 => *plans = vec![gemm.tune(d)?],
                    -2 => *plans = gemm.plans(d)?,
                    -1 => gemm.store(d)?.report,
                    plan => gemm.with_plan(*plans.get(plan as usize).context("no such plan")?).store(d)?.report,
                }
            }};
        }
        match call.types {
            0 => run!(bf16 => bf16, &mut workspaces.0, |a, b| Gemm::<_, bf16>::new(card, a, b)),
            1 => run!(f16 => f16, &mut workspaces.1, |a, b| Gemm::<_, f16>::new(card, a, b)),
            2 => run!(F8E4M3 => bf16, &mut workspaces.0, |a, b| Gemm::<_, bf16>::mixed::<F8E4M3, F8E4M3>(card, a, b)),
            3 => run!(bf16 => bf16, &mut workspaces.0, |a, _| Gemm::int4(card, a, &weights[call.b as usize])),
            other => bail!("there are no types {other}"),
        }
        Ok(String::from_iter(plans.iter().filter(|_| call.plan < -1).map(|plan| format!("{plan:?}\n"))))
    })
}
