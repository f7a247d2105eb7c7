//! Attention and the row kernels, for `peers/ready_serving.py`.

use std::borrow::BorrowMut;
use std::ffi::c_char;
use std::slice::from_raw_parts_mut;

use anyhow::{Result, bail};
use warploom::backend::Cpu;
use warploom::half::{bf16, f16};
use warploom::kernel::{Argmax, Attend, Attention, LayerNorm, LogSoftmax, ReadyDevice, RmsNorm, Softmax};
use warploom::layout::TensorLayout;
use warploom::tensor::{Element, Float, Matrix, Tensor};
use warploom_cuda::RawSlice;
use warploom_cuda::cudarc::driver::sys::CUstream;

use crate::{Card, card, reply};

/// A tensor of four axes. An address of 0 leaves it out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Given {
    address: u64,
    length: usize,
    extents: [i64; 4],
    strides: [i64; 4],
}

#[repr(C)]
pub struct Call {
    /// 0 for attention, and then softmax, layer norm, RMS norm, log-softmax and argmax.
    kernel: usize,
    /// 0 for bf16, 1 for f16 and 2 for f32.
    element: usize,
    /// The threads of the CPU, or 0 for the card.
    threads: usize,
    is_causal: usize,
    splits: usize,
    /// The result, and then Q, K, V, the lengths, the page table and the starts; or else x, the weight and the bias.
    tensors: [Given; 7],
}

/// A device's way to borrow PyTorch's memory.
trait Lend: ReadyDevice {
    type Loan<T: Element>: BorrowMut<Self::Buffer<T>>;

    /// # Safety
    ///
    /// As for [`serve`].
    unsafe fn loan<T: Element>(&self, given: Given) -> Self::Loan<T>;
}

impl Lend for Cpu {
    type Loan<T: Element> = &'static mut [T];

    unsafe fn loan<T: Element>(&self, given: Given) -> &'static mut [T] {
        // SAFETY: the caller vouches for the memory.
        if given.address == 0 { &mut [] } else { unsafe { from_raw_parts_mut(given.address as *mut T, given.length) } }
    }
}

impl Lend for Card {
    type Loan<T: Element> = RawSlice<T>;

    unsafe fn loan<T: Element>(&self, given: Given) -> RawSlice<T> {
        // SAFETY: the caller vouches for the memory and the stream.
        unsafe { RawSlice::new(self, given.address, given.length, self.stream().cu_stream()) }
    }
}

/// Runs a kernel, or on the card queues it.
///
/// # Safety
///
/// The tensors are apart, and lie on the call's device. On the card they are in use on `stream` alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn serve(call: &Call, stream: CUstream) -> *const c_char {
    // SAFETY: the caller vouches for the tensors and the stream.
    let result = unsafe {
        let card = || card().on_stream(RawSlice::<u8>::new(card(), 0, 0, stream).stream().clone());
        match (call.threads, call.kernel, call.element) {
            (1.., 0, 2) => call.attend::<_, f32>(&Cpu::new().with_threads(call.threads)),
            (1.., 0, 0) => call.attend::<_, bf16>(&Cpu::new().with_threads(call.threads)),
            (0, 0, 0) => call.attend::<_, bf16>(&card()),
            (0, 0, 1) => call.attend::<_, f16>(&card()),
            (0, 1.., 0) => call.rows::<_, bf16>(&card()),
            (0, 1.., 1) => call.rows::<_, f16>(&card()),
            (0, 1.., 2) => call.rows::<_, f32>(&card()),
            _ => Err(anyhow::anyhow!("this kernel is not built for this element and device")),
        }
    };
    reply(result.map(|()| String::new()))
}

impl Given {
    fn layout(self) -> TensorLayout<(i32, i32, i32, i32)> {
        TensorLayout::new(self.extents.map(|extent| extent as i32).into(), self.strides.into())
    }

    fn matrix<Memory>(self, memory: Memory) -> Matrix<Memory> {
        let [.., rows, columns] = self.extents.map(|extent| extent as usize);
        Matrix::row_major(memory, rows, columns).with_leading_dimension(self.strides[2] as usize)
    }
}

impl Call {
    unsafe fn attend<D: Lend + Attend<T>, T: Float>(&self, device: &D) -> Result<()> {
        let [o, q, k, v, lengths, table, starts] = self.tensors;
        // SAFETY: the caller vouches for the tensors.
        let (mut result, inputs, numbers) = unsafe {
            let numbers = [lengths, table, starts].map(|given| device.loan::<i32>(given));
            (device.loan::<T>(o), [q, k, v].map(|given| device.loan::<T>(given)), numbers)
        };
        let [q, k, v] = [0, 1, 2].map(|which| Tensor::new(&inputs[which], self.tensors[1 + which].layout()));
        let mut call = Attention::<D, T>::from_tensors(device, q, k, v).with_splits(self.splits);
        let pages = Tensor::row_major(&numbers[1], (table.extents[2] as i32, table.extents[3] as i32));
        call = if lengths.address == 0 { call } else { call.key_lengths(&numbers[0]) };
        call = if table.address == 0 { call } else { call.paged(pages) };
        call = if starts.address == 0 { call } else { call.packed(&numbers[2]) };
        call = if self.is_causal == 0 { call } else { call.causal() };
        Ok(call.store_tensor(Tensor::new(&mut result, o.layout())).map(drop)?)
    }

    unsafe fn rows<D: Lend, T: Float>(&self, device: &D) -> Result<()> {
        let [y, x, weight, bias, ..] = self.tensors;
        // SAFETY: the caller vouches for the tensors.
        let [mut result, input, weight, bias] = [y, x, weight, bias].map(|given| unsafe { device.loan::<T>(given) });
        let (from, to) = (x.matrix(&input), y.matrix(&mut result));
        match self.kernel {
            1 => Softmax::<D, T>::new(device, from).store(to),
            2 => LayerNorm::<D, T>::new(device, from).weight(&weight).bias(&bias).store(to),
            3 => RmsNorm::<D, T>::new(device, from).weight(&weight).store(to),
            4 => LogSoftmax::<D, T>::new(device, from).store(to),
            // SAFETY: as above.
            5 => Argmax::<D, T>::new(device, from).store(&mut unsafe { device.loan::<i32>(y) }),
            other => bail!("there is no kernel {other}"),
        }?;
        Ok(())
    }
}
