//! On a card: memory that warploom does not own, and CUDA graphs.

#![cfg(feature = "cuda")]

use std::borrow::{Borrow, BorrowMut};

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaGraph, CudaSlice, CudaView, CudaViewMut, result};
use warploom::backend::{Cpu, Device, Gpu, Simulator};
use warploom::half::f16;
use warploom::kernel::{AppendToCache, Attend, Attention, Gemm, LayerNorm, Multiply, Softmax, Transpose, Workspace};
use warploom::tensor::{Matrix, Tensor};
use warploom_bench::ordering::SlowCopy;
use warploom_cuda::{Cuda, CudaMemory, RawSlice, Views};

const SIDE: usize = 64;
const AREA: usize = SIDE * SIDE;
const KERNELS: usize = 6;

fn card(tracks_events: bool) -> Cuda<Views> {
    let context = CudaContext::new(0).unwrap();
    if !tracks_events {
        // SAFETY: the context has one stream.
        unsafe { context.disable_event_tracking() };
    }
    let cuda = Cuda::new(context.new_stream().unwrap());
    cuda.with_module(include_str!(concat!(env!("OUT_DIR"), "/ordering.ptx"))).unwrap().views()
}

fn random(seed: u64, length: usize) -> Vec<f16> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| f16::from_f32(random.f32() - 0.5)).collect()
}

fn slice(cuda: &Cuda<Views>, elements: &[f16]) -> Box<CudaSlice<f16>> {
    Cuda::new(cuda.stream().clone()).upload(elements).unwrap()
}

/// Runs ready kernel number `kernel` on a square. The second product splits K, and so needs a workspace.
fn run<D: Gpu + Multiply<f16>>(
    gpu: &D,
    kernel: usize,
    x: &(impl Borrow<D::Buffer<f16>> + ?Sized),
    y: &mut (impl BorrowMut<D::Buffer<f16>> + ?Sized),
) {
    let (x, y) = (Matrix::row_major(x, SIDE, SIDE), Matrix::row_major(y, SIDE, SIDE));
    match kernel {
        0 => drop(Gemm::new(gpu, x, x).store(y).unwrap()),
        1 => drop(Gemm::new(gpu, x, x).with_kernel("volta").with_split_k(2).store(y).unwrap()),
        2 => drop(Transpose::<D, f16>::new(gpu, x).store(y).unwrap()),
        3 => drop(Softmax::<D, f16>::new(gpu, x).store(y).unwrap()),
        4 => drop(LayerNorm::<D, f16>::new(gpu, x).store(y).unwrap()),
        _ => drop(Attention::<D, f16>::new(gpu, x, x, x).store(y).unwrap()),
    }
}

#[track_caller]
fn check(kernel: usize, x: &[f16], y: &[f16]) {
    let mut expected = vec![f16::ZERO; AREA];
    run(&Simulator::new(), kernel, x, &mut expected);
    let is_close = |(a, b): (&f16, &f16)| (a.to_f32() - b.to_f32()).abs() <= 1e-4 + 4e-3 * b.to_f32().abs();
    assert!(y.len() == AREA && y.iter().zip(&expected).all(is_close), "kernel {kernel} is wrong");
}

fn capture(cuda: &Cuda<Views>, work: impl FnOnce()) -> CudaGraph {
    cuda.stream().begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    work();
    cuda.stream().end_capture(CUgraphInstantiate_flags(0)).unwrap().unwrap()
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn every_ready_kernel_takes_views_and_keeps_within_them() {
    let (cuda, x) = (card(true), random(1, AREA + 8));
    let source = slice(&cuda, &x);
    // Attention takes only aligned matrices.
    for (kernel, start) in (0..KERNELS).map(|kernel| (kernel, 8)).chain((0..KERNELS - 1).map(|kernel| (kernel, 3))) {
        let mut all = slice(&cuda, &[f16::MAX; AREA + 16]);
        let (from, mut to): (CudaView<_>, CudaViewMut<_>) =
            (source.slice(start..start + AREA), all.slice_mut(start..start + AREA));
        run(&cuda, kernel, &from, &mut to);
        let all = cuda.download::<f16>(all.borrow()).unwrap();
        check(kernel, &x[start..][..AREA], &all[start..][..AREA]);
        assert!(all[..start].iter().chain(&all[start + AREA..]).all(|&value| value == f16::MAX));
    }
    let (short, mut y) = (source.slice(..AREA - 1), slice(&cuda, &x));
    let refused =
        Softmax::new(&cuda, Matrix::row_major(&short, SIDE, SIDE)).store(Matrix::row_major(&mut y, SIDE, SIDE));
    assert!(refused.unwrap_err().to_string().contains("has one of 4095"));
}

#[test]
#[ignore = "needs a GPU"]
fn raw_memory_is_ordered_with_its_stream() {
    let cuda = card(true);
    let stream = result::stream::create(result::stream::StreamKind::NonBlocking).unwrap();
    for launches_there in [false, true] {
        // SAFETY: the three floats and the stream stay alive, and every access is on that stream or through a launch.
        let seen = unsafe {
            let address = result::malloc_async(stream, 12).unwrap();
            result::memcpy_htod_async(address, &[7.0f32, 0.0, 0.0], stream).unwrap();
            let [seven, mut x, mut y] = [0, 4, 8].map(|byte| RawSlice::<f32>::new(&cuda, address + byte, 1, stream));
            let owner = cuda.on_stream(x.stream().clone());
            SlowCopy::launch(&owner, 1, seven.borrow(), x.borrow_mut(), 100_000).unwrap();
            SlowCopy::launch(if launches_there { &owner } else { &cuda }, 1, x.borrow(), y.borrow_mut(), 50_000)
                .unwrap();
            let mut seen = [0.0f32; 3];
            result::memcpy_dtoh_async(&mut seen, address, stream).unwrap();
            result::stream::synchronize(stream).unwrap();
            result::free_async(address, stream).unwrap();
            seen
        };
        assert_eq!(seen, [7.0; 3]);
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn every_launch_replays_in_a_graph() {
    // No kernel has been loaded before its capture.
    let cuda = card(false);
    for kernel in 0..KERNELS {
        let [mut x, mut y] = [(); 2].map(|()| slice(&cuda, &[f16::ZERO; AREA]));
        let graph = capture(&cuda, || run(&cuda, kernel, &x, &mut y));
        for seed in 0..2 {
            let values = random(seed, AREA);
            overwrite(&cuda, &mut x, &values);
            graph.launch().unwrap();
            check(kernel, &values, &cuda.download::<f16>(y.borrow()).unwrap());
        }
    }

    let [seven, mut copy] = [7.0f32, 0.0].map(|value| cuda.upload(&[value]).unwrap());
    // SAFETY: each buffer has an element.
    let graph = capture(&cuda, || unsafe { SlowCopy::launch(&cuda, 1, &*seven, &mut *copy, 0) }.unwrap());
    assert_eq!(cuda.download::<f32>(&copy).unwrap(), [0.0]);
    graph.launch().unwrap();
    assert_eq!(cuda.download::<f32>(&copy).unwrap(), [7.0]);
}

/// Appends `x` to a paged cache of two sequences, and attends to the cache from `x`.
fn decode<D: Attend<f16>, F, I>(device: &D, x: &F, [lengths, table]: [&I; 2], [k, v, o]: [&mut F; 3], splits: usize)
where
    F: BorrowMut<D::Buffer<f16>>,
    I: Borrow<D::Buffer<i32>>,
{
    let (x, table, pages) = (Tensor::row_major(x, (2, 1, 1, 64)), Tensor::row_major(table, (2, 128)), (256, 1, 16, 64));
    let append = AppendToCache::<D, f16>::new(device, x, x, lengths).paged(table);
    append.store(Tensor::row_major(&mut *k, pages), Tensor::row_major(&mut *v, pages)).unwrap();
    let call =
        Attention::<D, f16>::from_tensors(device, x, Tensor::row_major(&*k, pages), Tensor::row_major(&*v, pages));
    call.key_lengths(lengths).paged(table).with_splits(splits).store_tensor(Tensor::row_major(o, x.extents())).unwrap();
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn one_graph_serves_as_the_lengths_grow() {
    let (cuda, table) = (card(false), Vec::from_iter((0..256).rev()));
    // More parts than a cluster has blocks need memory of their own.
    for splits in [0, 4, 20] {
        let mut host = [random(1, 256 * 1024), random(2, 256 * 1024), random(3, 128)];
        let (mut x, mut buffers) = (*slice(&cuda, &host[2]), host.each_ref().map(|all| *slice(&cuda, all)));
        let [mut lengths, on_card] = [&[1, 1], &table[..]].map(|all| cuda.stream().clone_htod(all).unwrap());
        let graph = capture(&cuda, || decode(&cuda, &x, [&lengths, &on_card], buffers.each_mut(), splits));
        for length in [1, 2, 17, 700, 2048] {
            let (token, grown) = (random(length as u64, 128), vec![length, length / 2]);
            overwrite(&cuda, &mut x, &token);
            cuda.stream().memcpy_htod(&grown, &mut lengths).unwrap();
            graph.launch().unwrap();
            decode(&Cpu::new(), &token, [&grown, &table], host.each_mut(), 0);
            let [k, v, o] = buffers.each_ref().map(|all| cuda.download::<f16>(all.borrow()).unwrap());
            assert!(k == host[0] && v == host[1]);
            assert!(o.iter().zip(&host[2]).all(|(a, b)| (a.to_f32() - b.to_f32()).abs() < 5e-4), "{length} keys");
        }
    }
}

fn overwrite(cuda: &Cuda<Views>, slice: &mut CudaSlice<f16>, values: &[f16]) {
    // SAFETY: the two types have one size, and any bits are valid in both.
    let mut bits = unsafe { slice.transmute_mut::<u16>(values.len()) }.unwrap();
    cuda.stream().memcpy_htod(warploom::bytemuck::cast_slice::<f16, u16>(values), &mut bits).unwrap();
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn a_workspace_serves_a_graph_whenever_it_grows() {
    // An odd K is repacked, and a split one is summed by a programmatic dependent launch.
    const K: usize = 1001;
    let (cuda, mut workspace) = (card(false), Workspace::new());
    let ones = cuda.upload(&[f16::ONE; 512 * K]).unwrap();
    let multiply = |rows: usize, d: &mut CudaMemory<f16>, workspace: &mut Workspace<_, f16>| {
        let a = Matrix::row_major(&*ones, rows, K);
        let gemm = Gemm::new(&cuda, a, a.transposed()).with_split_k(4).with_workspace(workspace);
        gemm.plus_destination(1.0).store(Matrix::row_major(d, rows, rows)).unwrap();
    };
    let [mut cold, mut warm, mut other] =
        [AREA, AREA, 512 * 512].map(|area| cuda.upload(&vec![f16::ZERO; area]).unwrap());

    let before_growth = capture(&cuda, || multiply(SIDE, &mut cold, &mut workspace));
    assert_eq!(workspace.bytes(), 0);
    multiply(SIDE, &mut other, &mut workspace);
    let (small, after_growth) = (workspace.bytes(), capture(&cuda, || multiply(SIDE, &mut warm, &mut workspace)));
    let mut large = Workspace::new();
    multiply(512, &mut other, &mut large);
    multiply(512, &mut other, &mut workspace);
    assert_eq!(workspace.bytes(), small + large.bytes());

    for (graph, d) in [(before_growth, cold), (after_growth, warm)] {
        graph.launch().unwrap();
        graph.launch().unwrap();
        assert_eq!(cuda.download::<f16>(&d).unwrap(), [f16::from_f32(2.0 * K as f32); AREA]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_with_event_tracking_says_what_to_change() {
    let cuda = card(true);
    let [x, mut y] = [(); 2].map(|()| cuda.stream().alloc_zeros::<f32>(1).unwrap());
    cuda.stream().begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    let refused = Softmax::new(&cuda, Matrix::row_major(&x, 1, 1)).store(Matrix::row_major(&mut y, 1, 1));
    let _ = cuda.stream().end_capture(CUgraphInstantiate_flags(0));
    let message = refused.unwrap_err().to_string();
    assert!(message.contains("disable_event_tracking"), "{message}");
}
