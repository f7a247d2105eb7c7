//! The kernels of the tutorials, beside a plain copy or a ready kernel.

macro_rules! tutorials {
    ($($name:ident = $path:literal,)*) => { $(#[path = $path] mod $name;)* };
}

tutorials! {
    add = "../../../tutorials/add.rs",
    attention = "../../../tutorials/attention.rs",
    iterator = "../../../tutorials/iterator.rs",
    layout = "../../../tutorials/layout.rs",
    matmul = "../../../tutorials/matmul.rs",
    race = "../../../tutorials/race.rs",
    softmax = "../../../tutorials/softmax.rs",
    tiles = "../../../tutorials/tiles.rs",
}

use anyhow::{Error, Result, ensure};
use cudarc::driver::CudaSlice;
use warploom::backend::Device;
use warploom::half::{bf16, f16};
use warploom::kernel::{Attention, Gemm};
use warploom::layout::RowMajor;
use warploom::shape::MatrixCoord;
use warploom::tensor::{Matrix, Tensor};
use warploom_cuda::Cuda;

use crate::definitions::{self, compare};
use crate::examples::with_example;
use crate::is_wanted;
use crate::others::{Others, print, random, widen};

impl Others<'_> {
    pub fn tutorials(&mut self) -> Result<()> {
        if is_wanted("tutorial") {
            println!("\n{:50}{:>9}{:>17}", "GB/s read and written", "tutorial", "a copy");
            self.copying_tutorials()?;
            self.summing_tutorials()?;
            println!("\n{:50}{:>9}{:>17}", "TFLOP/s", "tutorial", "ready kernel");
            self.multiplying_tutorials()?;
        }
        Ok(())
    }

    fn copying_tutorials(&mut self) -> Result<()> {
        let (cuda, shape) = (self.cuda, (16384, 4096));
        let launch = |x: &CudaSlice<bf16>, y: &mut CudaSlice<bf16>| {
            Ok(softmax::Softmax::run(cuda, Tensor::row_major(x, shape), Tensor::row_major(y, shape))?)
        };
        self.pass("tutorial:softmax", None, [16384, 4096], launch, |x, y, row| {
            let [x, y] = [x, y].map(|all| widen(&all[row * 4096..][..4096]));
            compare::<bf16>(&y, &definitions::softmax(&x, 1.0)).map_err(Error::msg)
        })?;

        let (cuda, extent) = (with_example!(cuda, "tutorial_iterator"), MatrixCoord::new(16384, 16384));
        let launch = |x: &CudaSlice<f16>, y: &mut CudaSlice<f16>| {
            // SAFETY: both buffers hold the matrix, whose rows are aligned, and the tutorial's test finds no fault.
            Ok(unsafe { iterator::Repack::launch(&cuda, 16384 / 8, x, y, [16384; 2], extent) }?)
        };
        self.pass("tutorial:iterator", None, [16384; 2], launch, |x: &[f16], y, row| {
            ensure!(x[row * 16384..][..16384] == y[row * 16384..][..16384], "row {row} is wrong");
            Ok(())
        })
    }

    /// These read and write different amounts, so each is timed alone.
    fn summing_tutorials(&mut self) -> Result<()> {
        const LENGTH: usize = 1 << 27;
        let (input, gigabytes) = (random::<f32>(0, LENGTH), 4e-9 * LENGTH as f64);
        let (x, other, mut y) = (self.cuda.upload(&input)?, self.cuda.upload(&input)?, self.cuda.upload(&input)?);
        let is_sum = |sum: f32, terms: &[f32]| (sum - terms.iter().sum::<f32>()).abs() < 1e-3;

        let (cuda, shape) = (self.cuda, (LENGTH as i32,));
        let [first, second] = [&*x, &*other].map(|terms| Tensor::row_major(terms, shape));
        let seconds =
            self.race(1, &[], |_| Ok(add::Add::run(cuda, first, second, Tensor::row_major(&mut *y, shape))?))?;
        ensure!(cuda.download::<f32>(&y)?.iter().zip(&input).all(|(sum, term)| *sum == 2.0 * term), "`add` is wrong");
        print("tutorial:add", 3.0 * gigabytes, &seconds);

        let (cuda, blocks) = (with_example!(self.cuda, "tutorial_race"), (LENGTH / 1024 / 4) as u32);
        // SAFETY: the blocks' rows fill `x`, and the tutorial's test finds no fault.
        let seconds = self.race(1, &[], |_| Ok(unsafe { race::RowSums::launch(&cuda, blocks, &*x, &mut *y, 4) }?))?;
        let sums = cuda.download::<f32>(&y)?;
        ensure!(input.chunks(1024).zip(sums).all(|(row, sum)| is_sum(sum, row)), "`row_sums` is wrong");
        print("tutorial:race", gigabytes, &seconds);

        let (cuda, rows) = (with_example!(self.cuda, "tutorial_layout"), LENGTH as u32 / 32);
        let kernels = [
            ("plain", layout::RunningSums::<RowMajor>::launch as unsafe fn(&_, _, &mut _, _) -> _),
            ("swizzled", layout::RunningSums::<layout::Swizzled>::launch),
        ];
        for (name, kernel) in kernels {
            let mut y = cuda.upload(&input)?;
            // SAFETY: the buffer holds these rows, and the tutorial's test finds no fault.
            let launch = |y: &mut CudaSlice<f32>| Ok(unsafe { kernel(&cuda, rows / 128, y, rows as i32) }?);
            launch(&mut y)?;
            let sums = cuda.download::<f32>(&y)?;
            let is_right = |at: usize| is_sum(sums[at], &input[at / 32 * 32..=at]);
            ensure!((0..LENGTH).step_by(101).all(is_right), "`running_sums` is wrong");
            print(&format!("tutorial:layout, {name}"), 2.0 * gigabytes, &self.race(1, &[], |_| launch(&mut y))?);
        }
        Ok(())
    }

    fn multiplying_tutorials(&mut self) -> Result<()> {
        const SIDE: usize = 4096;
        let (cuda, on_tiles) = (self.cuda, with_example!(self.cuda, "tutorial_tiles"));
        let (a, w) = (cuda.upload(&random::<bf16>(0, SIDE * SIDE))?, cuda.upload(&random::<bf16>(1, SIDE * SIDE))?);
        for label in ["tutorial:matmul 4096³", "tutorial:tiles 4096³"] {
            self.beside_ready(label, 2.0 * (SIDE as f64).powi(3), SIDE * SIDE, |rival, d| {
                if rival == 1 {
                    let gemm = Gemm::new(cuda, Matrix::row_major(&a, SIDE, SIDE), Matrix::column_major(&w, SIDE, SIDE));
                    return Ok(gemm.relu().store(Matrix::row_major(d, SIDE, SIDE)).map(drop)?);
                }
                let shape = (SIDE as i32, SIDE as i32);
                let (a, w, d) =
                    (Tensor::row_major(&*a, shape), Tensor::row_major(&*w, shape), Tensor::row_major(d, shape));
                if label.contains("matmul") {
                    return Ok(matmul::Matmul::run(cuda, a, w, d)?);
                }
                // SAFETY: TMA keeps to the tensors, and the tutorial's test finds no fault.
                Ok(unsafe { tiles::Specialised::launch(&on_tiles, [SIDE as u32 / 128, SIDE as u32 / 256], a, w, d) }?)
            })?;
        }

        let ([heads, tokens], shape) = ([64, 4096], (64, 4096, 128));
        let input = |seed| cuda.upload(&random::<bf16>(seed, heads * tokens * 128));
        let (inputs, operations) = ([input(0)?, input(1)?, input(2)?], (4 * heads * tokens * tokens * 128) as f64);
        let inputs = inputs.each_ref().map(|buffer| &**buffer);
        self.beside_ready("tutorial:attention 64 x 4096 x 128", operations, heads * tokens * 128, |rival, o| {
            if rival == 0 {
                let [q, k, v] = inputs.map(|all| Tensor::row_major(all, shape));
                return Ok(attention::Attention::run(
                    cuda,
                    128f32.sqrt().recip(),
                    q,
                    k,
                    v,
                    Tensor::row_major(o, shape),
                )?);
            }
            let [q, k, v] = inputs.map(|all| Matrix::row_major(all, tokens, 128).batched(heads, tokens * 128));
            let o = Matrix::row_major(o, tokens, 128).batched(heads, tokens * 128);
            Ok(Attention::new(cuda, q, k, v).store(o)?)
        })
    }
}
