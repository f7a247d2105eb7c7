//! The library of `docs/tutorials/pytorch.md`, which `peers/swiglu.py` loads.

mod pytorch;

use std::borrow::{Borrow, BorrowMut};
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::LazyLock;

use pytorch::Swiglu;
use warploom::backend::Cpu;
use warploom::half::bf16;
use warploom::tensor::Tensor;
use warploom_cuda::cudarc::driver::sys::CUstream;
use warploom_cuda::{Cuda, RawSlice};

/// # Safety
///
/// Each pointer leads to `length` elements, and nothing else is using those of `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swiglu_cpu(gate: *const bf16, up: *const bf16, out: *mut bf16, length: i32) -> bool {
    // SAFETY: the caller vouches for the pointers.
    let [gate, up] = [gate, up].map(|start| unsafe { from_raw_parts(start, length as usize) });
    // SAFETY: as above.
    let out = unsafe { from_raw_parts_mut(out, length as usize) };
    let [gate, up] = [gate, up].map(|input| Tensor::row_major(input, (length,)));
    let outcome = Swiglu::run(&Cpu::new(), gate, up, Tensor::row_major(out, (length,)));
    outcome.inspect_err(|error| eprintln!("{error}")).is_ok()
}

static CUDA: LazyLock<Cuda> = LazyLock::new(|| Cuda::on_device(0).expect("PyTorch has found the card"));

/// # Safety
///
/// As for `swiglu_cpu`, with addresses on the first card that are in use on `stream` alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swiglu_cuda(gate: u64, up: u64, out: u64, length: i32, stream: CUstream) -> bool {
    // SAFETY: the caller vouches for the addresses and the stream.
    let [gate, up, mut out] = [gate, up, out].map(|at| unsafe { RawSlice::new(&CUDA, at, length as usize, stream) });
    let cuda = CUDA.views().on_stream(out.stream().clone());
    let [gate, up] = [gate.borrow(), up.borrow()].map(|input| Tensor::row_major(input, (length,)));
    let outcome = Swiglu::run(&cuda, gate, up, Tensor::row_major(out.borrow_mut(), (length,)));
    outcome.inspect_err(|error| eprintln!("{error}")).is_ok()
}
