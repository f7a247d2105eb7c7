//! RMSNorm with a residual, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example rms_norm`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::RmsNorm;
use support::{Array, Outcome, Real};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;
use warploom::half::bf16;
use warploom::tensor::Float;

type Matrix<'a, D, T> = Array<'a, D, T, (i32, i32)>;
type Vector<'a, D, T> = Array<'a, D, T, (i32,)>;

pub(crate) const EPSILON: f32 = 1e-6;

pub(crate) fn verify<D: Device, T: Real>(
    x: &Matrix<D, T>,
    weight: &Vector<D, T>,
    residual: &Matrix<D, T>,
    y: &Matrix<D, T>,
) -> Outcome {
    let sum = |row, column| x.at(row, column) + residual.at(row, column);
    residual.expect(|row| move |column| sum(row, column))?;
    y.expect(|row| {
        let mean = (0..x.columns()).map(|column| sum(row, column).powi(2)).sum::<f64>() / x.columns() as f64;
        move |column| sum(row, column) / (mean + f64::from(EPSILON)).sqrt() * weight.at(0, column)
    })
}

fn check<D: Runs<RmsNorm<T>>, T: Float + Real>(device: &D, sizes: (i32, i32)) -> Outcome {
    let (x, weight) = (Array::<D, T, _>::random(device, sizes, 2.0)?, Array::random(device, (sizes.1,), 2.0)?);
    let (mut residual, mut y) = (Array::random(device, sizes, 2.0)?, Array::nans(device, sizes)?);
    RmsNorm::<T>::run(device, EPSILON, x.read(), weight.read(), residual.write(), y.write())?;
    verify(&x, &weight, &residual, &y)
}

fn main() -> Outcome {
    for sizes in [(1, 1), (7, 896), (3, 1023), (2, 5120)] {
        check::<_, f32>(&Cpu::new(), sizes)?;
        check::<_, bf16>(&Simulator::new(), sizes)?;
    }
    println!("`rms_norm` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
