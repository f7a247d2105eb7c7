//! A linear layer with a bias and GELU, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example matmul`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Matmul;
use support::{Array, Outcome, Real};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;
use warploom::half::bf16;
use warploom::tensor::Float;

type Matrix<'a, D, T> = Array<'a, D, T, (i32, i32)>;
type Vector<'a, D, T> = Array<'a, D, T, (i32,)>;

/// By the series of the normal distribution, since the standard library has no `erf`.
fn gelu(x: f64) -> f64 {
    let terms = (1..200).scan(x, |term, index| Some(std::mem::replace(term, *term * x * x / f64::from(2 * index + 1))));
    x * (0.5 + terms.sum::<f64>() * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt())
}

pub(crate) fn verify<D: Device, T: Real>(
    a: &Matrix<D, T>,
    w: &Matrix<D, T>,
    bias: &Vector<D, T>,
    d: &Matrix<D, T>,
) -> Outcome {
    d.expect(|row| {
        move |column| gelu((0..a.columns()).map(|k| a.at(row, k) * w.at(column, k)).sum::<f64>() + bias.at(0, column))
    })
}

fn check<D: Runs<Matmul<T>>, T: Float + Real>(device: &D, [m, n, k]: [i32; 3]) -> Outcome {
    let a = Array::<D, T, _>::random(device, (m, k), 2.0)?;
    let (w, bias) = (Array::random(device, (n, k), 1.5 / f64::from(k).sqrt())?, Array::random(device, (n,), 2.0)?);
    let mut d = Array::nans(device, (m, n))?;
    Matmul::<T>::run(device, a.read(), w.read(), bias.read(), d.write())?;
    verify(&a, &w, &bias, &d)
}

fn main() -> Outcome {
    for sizes in [[1, 1, 1], [5, 9, 0], [37, 100, 75], [250, 248, 328], [9, 40, 1400]] {
        check::<_, f32>(&Cpu::new(), sizes)?;
        check::<_, bf16>(&Simulator::new(), sizes)?;
    }
    println!("`matmul` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
