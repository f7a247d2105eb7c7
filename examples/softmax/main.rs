//! Softmax, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example softmax`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Softmax;
use support::{Array, Outcome, Real};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;
use warploom::half::bf16;
use warploom::tensor::Float;

type Matrix<'a, D, T> = Array<'a, D, T, (i32, i32)>;

pub(crate) fn verify<D: Device, T: Real>(x: &Matrix<D, T>, y: &Matrix<D, T>) -> Outcome {
    y.expect(|row| {
        let total: f64 = (0..x.columns()).map(|column| x.at(row, column).exp()).sum();
        move |column| x.at(row, column).exp() / total
    })
}

fn check<D: Runs<Softmax<T>>, T: Float + Real>(device: &D, sizes: (i32, i32)) -> Outcome {
    let (x, mut y) = (Array::<D, T, _>::random(device, sizes, 8.0)?, Array::nans(device, sizes)?);
    Softmax::<T>::run(device, x.read(), y.write())?;
    verify(&x, &y)
}

fn main() -> Outcome {
    for sizes in [(1, 1), (37, 197), (5, 1000), (2, 40001)] {
        check::<_, f32>(&Cpu::new(), sizes)?;
        check::<_, bf16>(&Simulator::new(), sizes)?;
    }
    println!("`softmax` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
