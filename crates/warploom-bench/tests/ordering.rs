//! On a card: what the simulator and cudarc promise about the order of work.

#![cfg(feature = "cuda")]

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use warploom::backend::{Device, Gpu, Simulator};
use warploom::kernel::{Gemm, Softmax, Transpose};
use warploom::tensor::Matrix;
use warploom_bench::ordering::{AllReduce, Relay, SlowCopy};
use warploom_cuda::Cuda;

/// Some tens of milliseconds.
const LONG: u32 = 100_000;

fn on(stream: Arc<CudaStream>) -> Cuda {
    Cuda::new(stream).with_module(include_str!(concat!(env!("OUT_DIR"), "/ordering.ptx"))).unwrap()
}

fn copy(cuda: &Cuda, from: &CudaSlice<f32>, to: &mut CudaSlice<f32>, delay: u32) {
    // SAFETY: each buffer has an element.
    unsafe { SlowCopy::launch(cuda, 1, from, to, delay) }.unwrap();
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn an_mbarrier_orders_the_blocks_of_a_cluster() {
    fn sums(gpu: &impl Gpu) -> Vec<u32> {
        let [mut words, mut sums] = [(); 2].map(|()| gpu.upload(&[0u32; 8]).unwrap());
        // SAFETY: there is a word and a sum for each cluster, and the simulator finds no race.
        unsafe { Relay::launch(gpu, 16, &mut *words, &mut *sums, 100) }.unwrap();
        gpu.download(&sums).unwrap()
    }
    assert_eq!(sums(&Simulator::new()), [4950; 8]);
    assert_eq!(sums(&on(CudaContext::new(0).unwrap().default_stream())), [4950; 8]);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn a_cooperative_launch_runs_all_its_blocks_at_once_or_is_refused() {
    fn sums<D: Gpu>(gpu: &D, blocks_per_sm: u32) -> Result<bool, D::Error> {
        let blocks = blocks_per_sm * gpu.multiprocessors()?;
        let [mut words, mut arrived, mut sums] = [(); 3].map(|()| gpu.upload(&vec![0u32; blocks as usize]).unwrap());
        // SAFETY: there is a word and a sum for each block, and the simulator finds no race.
        unsafe { AllReduce::launch(gpu, blocks, &mut *words, &mut *arrived, &mut *sums) }?;
        Ok(gpu.download::<u32>(&sums)? == vec![blocks * (blocks - 1) / 2; blocks as usize])
    }
    let (simulator, cuda) =
        (Simulator::new().with_multiprocessors(4), on(CudaContext::new(0).unwrap().default_stream()));
    assert!(sums(&simulator, 1).unwrap() && sums(&simulator, 9).is_err());
    assert!(sums(&cuda, 1).unwrap());
    assert!(sums(&cuda, 9).unwrap_err().to_string().contains("COOPERATIVE_LAUNCH_TOO_LARGE"));
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_waits_for_a_read_on_another_stream() {
    let context = CudaContext::new(0).unwrap();
    let [reader, writer] = [(); 2].map(|()| on(context.new_stream().unwrap()));
    let one = writer.upload(&[1.0f32]).unwrap();
    let one = Matrix::row_major(&*one, 1, 1);
    type Write<'a> = &'a dyn Fn(&mut CudaSlice<f32>);
    let writes: [Write; 5] = [
        &|x| _ = Gemm::new(&writer, one, one).store(Matrix::row_major(x, 1, 1)).unwrap(),
        &|x| Softmax::new(&writer, one).store(Matrix::row_major(x, 1, 1)).unwrap(),
        &|x| Transpose::new(&writer, one).store(Matrix::row_major(x, 1, 1)).unwrap(),
        // A second read must not hide the first from cudarc's own calls.
        &|x| {
            copy(&writer, x, &mut writer.stream().alloc_zeros(1).unwrap(), 0);
            writer.stream().memcpy_htod(&[1.0], x).unwrap();
        },
        &|x| {
            writer.download(x).unwrap();
            writer.stream().memcpy_htod(&[1.0], x).unwrap();
        },
    ];
    let seen = writes.map(|write| {
        let [mut x, mut seen] = [7.0f32, 0.0].map(|value| writer.upload(&[value]).unwrap());
        // Loading a kernel takes long enough to hide a fault.
        write(&mut seen);
        copy(&reader, &x, &mut seen, LONG);
        write(&mut x);
        [reader.download(&seen).unwrap()[0], writer.download(&x).unwrap()[0]]
    });
    assert_eq!(seen, [[7.0, 1.0]; 5]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_of_another_context_object_is_ordered() {
    // Each `CudaContext::new` makes another object for the one primary context. One that has made no stream of its own
    // tracks no events.
    let stream = |is_new: bool| {
        let context = CudaContext::new(0).unwrap();
        on(if is_new { context.new_stream().unwrap() } else { context.default_stream() })
    };
    let seen = [[true, false], [false, true], [true, true]].map(|is_new| {
        let [caller, guest] = is_new.map(stream);
        let [seven, mut x, mut y] = [7.0f32, 0.0, 0.0].map(|value| caller.stream().clone_htod(&[value]).unwrap());
        copy(&caller, &seven, &mut x, LONG);
        copy(&guest, &x, &mut y, LONG / 2);
        caller.stream().clone_dtoh(&y).unwrap()[0]
    });
    assert_eq!(seen, [7.0; 3]);
}
