//! Runs each GPU kernel beside the peers of its kind, checks every result, and prints a table.
//!
//! With arguments, such as `hopper`, `ampere:f16` or `transpose`, it runs only those kernels.

#[path = "../../../../../tests/kernels/definitions.rs"]
#[expect(dead_code, reason = "only the tests check the row kernels")]
mod definitions;
mod examples;
#[path = "../../../../../examples/guide/kernel.rs"]
mod guide;
mod others;
mod peers;
mod tutorials;

use std::env;
use std::ffi::c_void;
use std::time::Duration;

use anyhow::Result;
use cudarc::driver::{CudaSlice, DevicePtr};
use num_traits::{NumCast, Zero};
use peers::{Cublas, Cutlass};
use warploom::backend::Device;
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, GemmElement, Multiply, Workspace};
use warploom::tensor::Order::{ColumnMajor, RowMajor};
use warploom_bench::product::{Product, Shape};
use warploom_bench::race::median_seconds;
use warploom_cuda::Cuda;

const ROUNDS: usize = 41;

/// More than any L2 cache.
const FLUSH_BYTES: usize = 256 << 20;

const fn transposed(size: [usize; 3]) -> Shape {
    Shape { size, b_order: ColumnMajor }
}

const SHAPES: [Shape; 9] = [
    transposed([4096; 3]),
    Shape { size: [4096; 3], b_order: RowMajor },
    transposed([2048; 3]),
    transposed([8192; 3]),
    transposed([4097; 3]),
    // GPT-2's output layer.
    transposed([4096, 50257, 768]),
    transposed([16, 4096, 14336]),
    transposed([128, 4096, 4096]),
    transposed([256, 256, 65536]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rival {
    Warploom,
    Cutlass,
    Cublas,
}

struct Bench {
    cuda: Cuda,
    cutlass: Option<Cutlass>,
    cublas: Option<Cublas>,
    flush: CudaSlice<u8>,
}

fn main() -> Result<()> {
    let cuda = Cuda::on_device(0)?.with_module(include_str!(concat!(env!("OUT_DIR"), "/guide.ptx")))?;
    let mut bench = Bench {
        cutlass: Cutlass::load().inspect_err(|error| println!("CUTLASS is left out: {error:#}")).ok(),
        cublas: Cublas::load(&cuda).inspect_err(|error| println!("cuBLAS is left out: {error:#}")).ok(),
        flush: cuda.stream().alloc_zeros(FLUSH_BYTES)?,
        cuda,
    };
    println!("{}: tera-operations a second, and warploom's ratio to each peer", bench.cuda.stream().context().name()?);
    println!("{:13}{:28}{:>9}{:>17}{:>17}", "kernel", "M x N x K", "warploom", "CUTLASS", "cuBLAS");
    let along_k = [SHAPES[0], SHAPES[2], SHAPES[3]];
    bench.rows::<f16>("hopper", &SHAPES)?;
    bench.rows::<bf16>("hopper", &SHAPES)?;
    bench.rows::<i8>("hopper", &along_k)?;
    bench.rows::<f16>("ampere", &SHAPES[..5])?;
    bench.rows::<bf16>("ampere", &SHAPES[..1])?;
    bench.rows::<i8>("ampere", &SHAPES[..1])?;
    bench.rows::<f32>("simt", &SHAPES[..6])?;
    bench.rows::<f16>("volta", &SHAPES[..3])?;
    bench.rows::<i8>("dp4a", &SHAPES[..5])?;
    others::run(&mut bench)
}

fn is_wanted(label: &str) -> bool {
    env::args().len() == 1 || env::args().skip(1).any(|word| label.starts_with(&word))
}

/// The time of `work`, with a cold L2 cache.
fn time(cuda: &Cuda, flush: &mut CudaSlice<u8>, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    // This also keeps the card busy while the host queues the launch.
    cuda.stream().memset_zeros(flush)?;
    let (result, time) = cuda.time(work)?;
    result.map(|()| time)
}

impl Bench {
    fn rows<T: GemmElement<Destination: NumCast> + NumCast>(&mut self, kernel: &str, shapes: &[Shape]) -> Result<()>
    where
        Cuda: Multiply<T>,
    {
        let label = format!("{kernel}:{}", T::NAME);
        if !is_wanted(&label) {
            return Ok(());
        }
        // A result is rounded once, and may be a few times the typical size.
        let (limit, tolerance) = match T::NAME {
            "i8" => (127.0, 0.0),
            "f16" => (1.0, 4e-3),
            "bf16" => (1.0, 3e-2),
            _ => (1.0, 1e-4),
        };
        for &shape in shapes {
            println!("{label:13}{shape:28}{}", self.row(kernel, &Product::<T>::random(shape, limit), tolerance)?);
        }
        Ok(())
    }

    /// The figures to print.
    fn row<T: GemmElement<Destination: NumCast> + NumCast>(
        &mut self,
        kernel: &str,
        product: &Product<T>,
        tolerance: f64,
    ) -> Result<String>
    where
        Cuda: Multiply<T>,
    {
        let (cuda, shape, mut workspace) = (&self.cuda, product.shape, Workspace::new());
        let (a, b) = (cuda.upload(&product.a)?, cuda.upload(&product.b)?);
        let mut run = |rival: Rival, d: &mut <Cuda as Device>::Buffer<T::Destination>| -> Result<()> {
            let addresses = [address(cuda, &a), address(cuda, &b), address(cuda, d)];
            match (rival, &self.cutlass, &self.cublas) {
                // SAFETY: the buffers were made for this shape, and the kernel of this name has their types.
                (Rival::Cutlass, Some(cutlass), _) => unsafe { cutlass.multiply(kernel, shape, addresses) },
                // SAFETY: as above.
                (Rival::Cublas, _, Some(cublas)) => unsafe { cublas.multiply::<T>(shape, addresses) },
                _ => {
                    let (a, b, d) = shape.matrices(&*a, &*b, d);
                    Ok(Gemm::<Cuda, T>::new(cuda, a, b)
                        .with_kernel(kernel)
                        .with_workspace(&mut workspace)
                        .store(d)
                        .map(drop)?)
                }
            }
        };
        let mut rivals = vec![Rival::Warploom];
        rivals.extend((self.cutlass.is_some() && Cutlass::takes(kernel, T::NAME, shape)).then_some(Rival::Cutlass));
        rivals.extend((self.cublas.is_some() && Cublas::takes(kernel, T::NAME, shape)).then_some(Rival::Cublas));

        let zeros = vec![T::Destination::zero(); shape.size[0] * shape.size[1]];
        for &rival in &rivals {
            let mut d = cuda.upload(&zeros)?;
            run(rival, &mut d)?;
            product.check(&format!("{rival:?}'s {kernel}"), &cuda.download::<T::Destination>(&d)?, tolerance)?;
        }
        let mut d = cuda.upload(&zeros)?;
        let seconds =
            median_seconds(rivals.len(), ROUNDS, |index| time(cuda, &mut self.flush, || run(rivals[index], &mut d)))?;

        let speed = |index: usize| shape.operations() / seconds[index] / 1e12;
        let peers = [Rival::Cutlass, Rival::Cublas].map(|peer| rivals.iter().position(|&rival| rival == peer));
        let [cutlass, cublas] = peers.map(|index| {
            index.map_or("-".into(), |index| format!("{:.1} ({:.3})", speed(index), speed(0) / speed(index)))
        });
        Ok(format!("{:9.1}{cutlass:>17}{cublas:>17}", speed(0)))
    }
}

fn address<T>(cuda: &Cuda, buffer: &CudaSlice<T>) -> *mut c_void {
    buffer.device_ptr(cuda.stream()).0 as *mut c_void
}
