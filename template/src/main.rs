//! Launches the kernel on a card.

use my_kernel::kernels::RmsNorm;
use warploom::{backend::Device, half::f16, shape::MatrixCoord};
use warploom_cuda::{Cuda, CudaError};

fn main() -> Result<(), CudaError> {
    let cuda = Cuda::on_device(0)?.with_module(include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx")))?;
    let (rows, columns) = (4096, 4096);
    let x = cuda.upload(&[1.0, 7.0].map(f16::from_f32).repeat(rows * columns / 2))?;
    let mut y = cuda.upload(&vec![f16::ZERO; rows * columns])?;
    // SAFETY: both buffers hold the matrix, its rows are aligned, and the simulator found no race in the kernel.
    unsafe { RmsNorm::launch(&cuda, rows as u32, &*x, &mut *y, MatrixCoord::new(rows as i32, columns as i32)) }?;
    println!("{:?}", &cuda.download(&y)?[..2]);
    Ok(())
}
