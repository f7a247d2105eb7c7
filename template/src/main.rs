//! Runs the program on a card.

#![forbid(unsafe_code)]

use my_kernel::programs::RmsNorm;
use warploom::{backend::Device, half::f16, tensor::Tensor};
use warploom_cuda::Cuda;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (cuda, shape) = (Cuda::on_device(0)?, (4096, 4096));
    let x = cuda.upload(&[1.0, 7.0].map(f16::from_f32).repeat(4096 * 4096 / 2))?;
    let mut y = cuda.upload(&vec![f16::ZERO; 4096 * 4096])?;
    RmsNorm::run(&cuda, Tensor::row_major(&*x, shape), Tensor::row_major(&mut *y, shape))?;
    println!("{:?}", &cuda.download(&y)?[..2]);
    Ok(())
}
