//! Causal attention, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example attention`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Attention;
use support::{Array, Outcome, Real};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;
use warploom::half::bf16;
use warploom::tensor::Float;

type Heads<'a, D, T> = Array<'a, D, T, (i32, i32, i32, i32)>;

pub(crate) fn verify<D: Device, T: Real>(scale: f32, [q, k, v, out]: [&Heads<D, T>; 4]) -> Outcome {
    out.expect(|query| {
        let score = |key| (0..q.columns()).map(|d| q.at(query, d) * k.at(key, d)).sum::<f64>() * f64::from(scale);
        let weights = Vec::from_iter((query - query % q.extent(2)..=query).map(|key| (key, score(key).exp())));
        let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
        move |d| weights.iter().map(|&(key, weight)| weight * v.at(key, d)).sum::<f64>() / total
    })
}

fn check<D: Runs<Attention<T>>, T: Float + Real>(device: &D, sizes: (i32, i32, i32, i32)) -> Outcome {
    let random = || Array::<D, T, _>::random(device, sizes, 2.0);
    let (q, k, v, mut out) = (random()?, random()?, random()?, Array::nans(device, sizes)?);
    let scale = (sizes.3 as f32).sqrt().recip();
    Attention::<T>::run(device, scale, q.read(), k.read(), v.read(), out.write())?;
    verify(scale, [&q, &k, &v, &out])
}

fn main() -> Outcome {
    for sizes in [(1, 1, 1, 64), (2, 3, 77, 40), (1, 1, 333, 128), (1, 2, 65, 81)] {
        check::<_, f32>(&Cpu::new(), sizes)?;
        check::<_, bf16>(&Simulator::new(), sizes)?;
    }
    println!("`attention` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
