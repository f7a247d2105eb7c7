//! The transposes and Ampere's attention, beside a plain copy and PyTorch.

use std::time::Duration;

use anyhow::{Error, Result, ensure};
use cudarc::driver::{CudaSlice, result};
use num_traits::NumCast;
use warploom::backend::{Device, TensorCoreElement};
use warploom::half::{bf16, f16};
use warploom::kernel::{Attention, Transpose};
use warploom::layout::RowMajor;
use warploom::shape::MatrixCoord;
use warploom::tensor::{Element, Float, Matrix};
use warploom_bench::peer::Peer;
use warploom_bench::race::median_seconds;
use warploom_cuda::Cuda;

use crate::definitions::{attend, compare};
use crate::{Bench, ROUNDS, address, guide, is_wanted, time};

const SQUARES: [[usize; 2]; 2] = [[16384, 16384], [8191, 8193]];
/// The heads of all the sequences, the tokens in each, and a head's size.
const HEADS: [[usize; 3]; 2] = [[64, 4096, 128], [64, 4096, 64]];

pub struct Others<'a> {
    pub cuda: &'a Cuda,
    flush: &'a mut CudaSlice<u8>,
    pytorch: Option<Peer>,
}

pub fn run(Bench { cuda, flush, .. }: &mut Bench) -> Result<()> {
    let pytorch = Peer::start(&["-c", include_str!("../../../peers/pytorch.py")])
        .inspect_err(|error| println!("PyTorch is left out: {error:#}"))
        .ok();
    let peer = format!("PyTorch {}", pytorch.as_ref().map_or("", |pytorch| &pytorch.version));
    let mut others = Others { cuda, flush, pytorch };
    println!("\n{:50}{:>9}{:>17}   {peer}", "GB/s read and written", "warploom", "a copy");
    others.transpose::<f32>()?;
    others.transpose::<f16>()?;
    others.transpose::<i8>()?;
    others.guide()?;
    println!("\n{:50}{:>9}{:>17}{:>17}", "TFLOP/s", "warploom", "FlashAttention", "cuDNN");
    others.ampere_attention::<bf16>()?;
    others.examples()?;
    others.tutorials()
}

impl Others<'_> {
    fn transpose<T: Element + NumCast>(&mut self) -> Result<()> {
        let cuda = self.cuda;
        for [rows, columns] in SQUARES.into_iter().filter(|_| is_wanted(&format!("transpose:{}", T::NAME))) {
            let launch = |x: &CudaSlice<T>, y: &mut CudaSlice<T>| {
                Ok(Transpose::new(cuda, Matrix::row_major(x, rows, columns))
                    .store(Matrix::row_major(y, columns, rows))?)
            };
            self.pass("transpose", Some("transpose"), [rows, columns], launch, |x, y, row| {
                check_transpose(x, y, row, rows)
            })?;
        }
        Ok(())
    }

    fn guide(&mut self) -> Result<()> {
        let (cuda, [rows, columns]) = (self.cuda, SQUARES[0]);
        let extent = MatrixCoord::new(rows as i32, columns as i32);
        let grid = [rows, columns].map(|extent| extent.div_ceil(guide::SIDE as usize) as u32);
        let kernels = [
            ("direct", guide::Direct::launch as unsafe fn(&_, _, &_, &mut _, _) -> _),
            ("staged", guide::Staged::<RowMajor>::launch),
            ("swizzled", guide::Staged::<guide::Swizzled>::launch),
        ];
        for (name, kernel) in kernels.into_iter().filter(|_| is_wanted("guide")) {
            // SAFETY: both buffers hold the matrix, and the guide's tests find no fault in the kernel.
            let launch = |x: &CudaSlice<f32>, y: &mut CudaSlice<f32>| Ok(unsafe { kernel(cuda, grid, x, y, extent) }?);
            self.pass(
                &format!("transpose, the guide's {name}"),
                Some("transpose"),
                [rows, columns],
                launch,
                |x, y, row| check_transpose(x, y, row, rows),
            )?;
        }
        Ok(())
    }

    /// `peer` is PyTorch's operation, if it is to be timed too. `check` takes the input, the result, and a row of the input.
    pub fn pass<T: Element + NumCast>(
        &mut self,
        label: &str,
        peer: Option<&str>,
        [rows, columns]: [usize; 2],
        launch: impl Fn(&CudaSlice<T>, &mut CudaSlice<T>) -> Result<()>,
        check: impl Fn(&[T], &[T], usize) -> Result<()>,
    ) -> Result<()> {
        let (cuda, input) = (self.cuda, random::<T>(0, rows * columns));
        let (x, mut y) = (cuda.upload(&input)?, cuda.upload(&random::<T>(1, input.len()))?);
        launch(&x, &mut y)?;
        let output = cuda.download(&y)?;
        sample(rows).try_for_each(|row| check(&input, &output, row))?;

        let jobs = Vec::from_iter(peer.map(|peer| format!("{peer} {} {rows} {columns}", torch_name::<T>())));
        let bytes = size_of_val(&input[..]);
        let seconds = self.race(2, &jobs, |rival| {
            if rival == 0 {
                return launch(&x, &mut y);
            }
            let (to, from, stream) = (address(cuda, &y) as u64, address(cuda, &x) as u64, cuda.stream().cu_stream());
            // SAFETY: both buffers are this long, and outlive the wait for the copy.
            Ok(unsafe { result::memcpy_dtod_async(to, from, bytes, stream) }?)
        })?;
        print(&format!("{label}:{} {rows} x {columns}", T::NAME), 2e-9 * bytes as f64, &seconds);
        Ok(())
    }

    /// `ready_serving.py` times the kernels that a Hopper card chooses.
    fn ampere_attention<T: Float + TensorCoreElement<Sum = f32> + NumCast>(&mut self) -> Result<()> {
        let (cuda, label) = (self.cuda, format!("attention:ampere:{}", T::NAME));
        let cases = HEADS.iter().flat_map(|&shape| [(shape, false), (shape, true)]);
        for ([heads, tokens, size], causal) in cases.filter(|_| is_wanted(&label)) {
            let inputs = [0, 1, 2].map(|seed| random::<T>(seed, heads * tokens * size));
            let buffers = [cuda.upload(&inputs[0])?, cuda.upload(&inputs[1])?, cuda.upload(&inputs[2])?];
            let [q, k, v] =
                buffers.each_ref().map(|all| Matrix::row_major(&**all, tokens, size).batched(heads, tokens * size));
            let launch = |o: &mut CudaSlice<T>| {
                let (attention, o) =
                    (Attention::new(cuda, q, k, v).with_kernel("ampere"), Matrix::row_major(o, tokens, size));
                Ok(if causal { attention.causal() } else { attention }.store(o.batched(heads, tokens * size))?)
            };
            let mut o = cuda.upload(&inputs[0])?;
            launch(&mut o)?;
            let output = cuda.download(&o)?;
            for row in sample(heads * tokens) {
                let (first, token) = (row - row % tokens, |all: &[T], row: usize| widen(&all[row * size..][..size]));
                let seen = first..if causal { row + 1 } else { first + tokens };
                let [keys, values] =
                    [1, 2].map(|input| Vec::from_iter(seen.clone().map(|row| token(&inputs[input], row))));
                let expected = attend(&token(&inputs[0], row), &keys, &values, (size as f64).powf(-0.5));
                compare::<T>(&token(&output, row), &expected).map_err(Error::msg)?;
            }

            let sizes = format!("{} {heads} {tokens} {size} {}", torch_name::<T>(), causal as u8);
            let seconds =
                self.race(1, &["flash", "cudnn"].map(|peer| format!("{peer} {sizes}")), |_| launch(&mut o))?;
            let (products, mask) = if causal { (2, " causal") } else { (4, "") };
            let operations = (products * heads * tokens * tokens * size) as f64;
            print(&format!("{label} {heads} x {tokens} x {size}{mask}"), operations / 1e12, &seconds);
        }
        Ok(())
    }

    /// The seconds of each of the `own` rivals that `launch` runs, and then of each of PyTorch's `jobs`.
    pub fn race(
        &mut self,
        own: usize,
        jobs: &[String],
        mut launch: impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let rivals = own + self.pytorch.as_ref().map_or(0, |_| jobs.len());
        median_seconds(rivals, ROUNDS, |rival| -> Result<Duration> {
            match &mut self.pytorch {
                Some(pytorch) if rival >= own => Ok(pytorch.time(&jobs[rival - own])?.0),
                _ => time(self.cuda, self.flush, || launch(rival)),
            }
        })
    }
}

fn check_transpose<T: Element>(x: &[T], y: &[T], row: usize, rows: usize) -> Result<()> {
    let columns = x.len() / rows;
    ensure!((0..columns).all(|column| y[column * rows + row] == x[row * columns + column]), "row {row} is wrong");
    Ok(())
}

pub fn print(label: &str, work: f64, seconds: &[f64]) {
    let peer = |time: &f64| format!("{:>17}", format!("{:.0} ({:.3})", work / time, time / seconds[0]));
    println!("{label:50}{:9.0}{}", work / seconds[0], String::from_iter(seconds[1..].iter().map(peer)));
}

/// It repeats after a large prime, so no two rows are alike.
pub fn random<T: Element + NumCast>(seed: u64, length: usize) -> Vec<T> {
    const PERIOD: usize = 1_000_003;
    let (mut random, limit) = (fastrand::Rng::with_seed(seed), if T::NAME == "i8" { 127.0 } else { 2.0 });
    let period = Vec::from_iter((0..PERIOD).filter_map(|_| T::from((2.0 * random.f32() - 1.0) * limit)));
    let mut values = period.repeat(length.div_ceil(PERIOD));
    values.truncate(length);
    values
}

/// The rows that are checked.
fn sample(rows: usize) -> impl Iterator<Item = usize> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..30).map(move |_| random.usize(..rows)).chain([0, rows - 1])
}

pub fn widen<T: NumCast>(values: &[T]) -> Vec<f64> {
    values.iter().filter_map(T::to_f64).collect()
}

fn torch_name<T: Element>() -> &'static str {
    match T::NAME {
        "f16" => "float16",
        "bf16" => "bfloat16",
        "i8" => "int8",
        _ => "float32",
    }
}
