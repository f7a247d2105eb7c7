//! The simulator's time and memory on fully checked products.
//!
//! The target is 256³ in f32 in under a second. Throughput should not fall as the size grows. With the argument
//! `growth`, it only measures how time and memory grow.

mod growth;
mod heap;

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group};
use heap::peak_bytes;
use num_traits::Zero;
use warploom::backend::Simulator;
use warploom::half::f16;
use warploom::kernel::{Gemm, GemmElement, Multiply};
use warploom::tensor::Matrix;

fn products<T: GemmElement>(criterion: &mut Criterion)
where
    Simulator: Multiply<T, Buffer<T> = [T], Buffer<T::Destination> = [T::Destination]>,
{
    <Simulator as Multiply<T>>::KERNELS.iter().for_each(|kernel| products_by::<T>(criterion, kernel));
}

fn products_by<T: GemmElement>(criterion: &mut Criterion, kernel: &str)
where
    Simulator: Multiply<T, Buffer<T> = [T], Buffer<T::Destination> = [T::Destination]>,
{
    let mut group = criterion.benchmark_group(format!("{kernel}:{}", T::NAME));
    group.sampling_mode(SamplingMode::Flat).sample_size(10).warm_up_time(Duration::from_millis(500));
    for size in [128, 256, 512] {
        let (simulator, ones) = (Simulator::new(), vec![T::one(); size * size]);
        let (ones, mut d) = (Matrix::row_major(&ones[..], size, size), vec![T::Destination::zero(); size * size]);
        let mut multiply = || {
            let gemm = Gemm::<_, T>::new(&simulator, ones, ones.transposed()).with_kernel(kernel).with_split_k(1);
            gemm.store(Matrix::row_major(&mut d[..], size, size)).unwrap();
        };
        let mut peak = None;
        group.throughput(Throughput::Elements(size.pow(3) as u64));
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            peak.get_or_insert_with(|| peak_bytes(&mut multiply));
            bencher.iter(&mut multiply);
        });
        if let Some(peak) = peak {
            println!("peak heap: {} KiB, for a D of {} KiB\n", peak / 1024, size_of_val(&d[..]) / 1024);
        }
    }
}

criterion_group!(benches, products::<f32>, products::<f16>, products::<i8>);

fn main() {
    growth::run();
    if !std::env::args().any(|argument| argument == "growth") {
        benches();
    }
}
