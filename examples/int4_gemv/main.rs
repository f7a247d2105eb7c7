//! 4-bit weights times a vector, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example int4_gemv`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Int4Gemv;
use support::{Array, Outcome, Real};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;
use warploom::half::bf16;
use warploom::tensor::Float;

type Matrix<'a, D, T> = Array<'a, D, T, (i32, i32)>;
type Vector<'a, D, T> = Array<'a, D, T, (i32,)>;

pub(crate) fn verify<D: Device, T: Real>(
    x: &Vector<D, T>,
    words: &Matrix<D, u32>,
    scales: &Matrix<D, T>,
    y: &Vector<D, T>,
) -> Outcome {
    let weight =
        |row, k: usize| (f64::from(words.at(row, k / 8) as u32 >> (k % 8 * 4) & 15) - 8.0) * scales.at(row, k / 128);
    y.expect(|_| |row| (0..x.columns()).map(|k| weight(row, k) * x.at(0, k)).sum())
}

fn check<D: Runs<Int4Gemv<T>>, T: Float + Real>(device: &D, [n, k]: [i32; 2]) -> Outcome {
    let (x, mut y) = (Array::<D, T, _>::random(device, (k,), 2.0)?, Array::nans(device, (n,))?);
    let words = Array::from_fn(device, (n, (k + 7) / 8), |random| random.u32(..))?;
    let scales = Array::random(device, (n, (k + 127) / 128), 0.02)?;
    Int4Gemv::<T>::run(device, x.read(), words.read(), scales.read(), y.write())?;
    verify(&x, &words, &scales, &y)
}

fn main() -> Outcome {
    for sizes in [[3, 5], [37, 896], [10, 1001], [19, 4864]] {
        check::<_, f32>(&Cpu::new(), sizes)?;
        check::<_, bf16>(&Simulator::new(), sizes)?;
    }
    println!("`int4_gemv` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
