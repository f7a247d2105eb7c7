//! The examples that are written on typed tiles, beside the ready kernels and cuDNN.

#[allow(dead_code)]
#[path = "../../../../../examples/convolution/main.rs"]
mod convolution;
#[allow(dead_code)]
#[path = "../../../../../examples/flash_attention/main.rs"]
mod flash_attention;
#[allow(dead_code)]
#[path = "../../../../../examples/hopper_gemm/main.rs"]
mod hopper_gemm;

use anyhow::{Result, ensure};
use convolution::Layer;
use warploom::backend::Device;
use warploom::half::bf16;
use warploom::kernel::{Attention, Gemm};
use warploom::shape::Dims;
use warploom::tensor::Matrix;
use warploom_cuda::Cuda;

use crate::is_wanted;
use crate::others::{Others, print, random};

/// ResNet-50's 3 x 3 layers: the input's side, the channels, and the stride.
const RESNET: [[i32; 3]; 7] =
    [[56, 64, 1], [56, 128, 2], [28, 128, 1], [28, 256, 2], [14, 256, 1], [14, 512, 2], [7, 512, 1]];

macro_rules! with_example {
    ($cuda:expr, $name:literal) => {
        Cuda::new($cuda.stream().clone()).with_module(include_str!(concat!(env!("OUT_DIR"), "/", $name, ".ptx")))?
    };
}
pub(crate) use with_example;

impl Others<'_> {
    pub fn examples(&mut self) -> Result<()> {
        println!("\n{:50}{:>9}{:>17}", "TFLOP/s", "example", "ready kernel");
        if is_wanted("example:hopper_gemm") {
            self.hopper_gemm()?;
        }
        if is_wanted("example:flash_attention") {
            self.flash_attention()?;
        }
        println!("\n{:50}{:>9}{:>17}", "TFLOP/s", "example", "cuDNN");
        if is_wanted("example:convolution") {
            self.convolution()?;
        }
        Ok(())
    }

    fn hopper_gemm(&mut self) -> Result<()> {
        const SIDE: usize = 4096;
        let (cuda, example) = (self.cuda, with_example!(self.cuda, "hopper_gemm"));
        let (a, b) = (cuda.upload(&random::<bf16>(0, SIDE * SIDE))?, cuda.upload(&random::<bf16>(1, SIDE * SIDE))?);
        self.beside_ready("example:hopper_gemm 4096³", 2.0 * (SIDE as f64).powi(3), SIDE * SIDE, |rival, d| {
            if rival == 0 {
                return Ok(hopper_gemm::multiply(&example, [&*a, &*b], d, [SIDE as i32; 3])?);
            }
            let gemm = Gemm::new(cuda, Matrix::row_major(&a, SIDE, SIDE), Matrix::column_major(&b, SIDE, SIDE));
            Ok(gemm.store(Matrix::row_major(d, SIDE, SIDE)).map(drop)?)
        })
    }

    fn flash_attention(&mut self) -> Result<()> {
        let (cuda, example, [heads, tokens]) = (self.cuda, with_example!(self.cuda, "flash_attention"), [64, 4096]);
        let input = |seed| cuda.upload(&random::<bf16>(seed, heads * tokens * 128));
        let inputs = [input(0)?, input(1)?, input(2)?];
        let inputs = inputs.each_ref().map(|buffer| &**buffer);
        let operations = (2 * heads * tokens * tokens * 128) as f64;
        self.beside_ready(
            "example:flash_attention 64 x 4096 x 128 causal",
            operations,
            heads * tokens * 128,
            |rival, o| {
                if rival == 0 {
                    return Ok(flash_attention::attend(&example, inputs, o, [heads as i32, tokens as i32])?);
                }
                let [q, k, v] = inputs.map(|all| Matrix::row_major(all, tokens, 128).batched(heads, tokens * 128));
                Ok(Attention::new(cuda, q, k, v)
                    .causal()
                    .store(Matrix::row_major(o, tokens, 128).batched(heads, tokens * 128))?)
            },
        )
    }

    /// Rival 0 is the example, whose result must be that of the ready kernel to within a rounding or two.
    pub fn beside_ready(
        &mut self,
        label: &str,
        operations: f64,
        length: usize,
        launch: impl Fn(usize, &mut <Cuda as Device>::Buffer<bf16>) -> Result<()>,
    ) -> Result<()> {
        let mut outputs = [self.cuda.upload(&vec![bf16::NAN; length])?, self.cuda.upload(&vec![bf16::NAN; length])?];
        (0..2).try_for_each(|rival| launch(rival, &mut outputs[rival]))?;
        let (own, ready) = (self.cuda.download(&outputs[0])?, self.cuda.download(&outputs[1])?);
        let is_close = |(a, b): (&bf16, &bf16)| (a.to_f32() - b.to_f32()).abs() <= 0.008 * (1.0 + b.to_f32().abs());
        ensure!(own.iter().zip(&ready).all(is_close), "{label} is wrong");
        print(label, operations / 1e12, &self.race(2, &[], |rival| launch(rival, &mut outputs[0]))?);
        Ok(())
    }

    fn convolution(&mut self) -> Result<()> {
        let cuda = with_example!(self.cuda, "convolution");
        for [side, channels, stride] in RESNET {
            let (filter, padding, dilation) = ([3; 2], [1; 2], [1; 2]);
            let layer = Layer {
                images: 32,
                size: [side; 2],
                channels: [channels; 2],
                filter,
                stride: [stride; 2],
                padding,
                dilation,
            };
            layer.check(&cuda, 101)?;
            let lengths = layer.layouts().map(|layout| layout.extents().size() as usize);
            let [x, w, y] = lengths.map(|length| cuda.upload(&random::<bf16>(length as u64, length)));
            let (x, w, mut y) = (x?, w?, y?);
            let job = format!("convolution bfloat16 32 {side} {channels} {stride}");
            let seconds = self.race(1, &[job], |_| Ok(layer.run(&cuda, [&*x, &*w], &mut *y)?))?;
            let operations = 2.0 * 9.0 * f64::from(channels) * lengths[2] as f64;
            print(&format!("example:convolution {side}² x {channels}, stride {stride}"), operations / 1e12, &seconds);
        }
        Ok(())
    }
}
