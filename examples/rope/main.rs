//! Rotary position embedding, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example rope`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Rope;
use support::{Array, Outcome, Real};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;
use warploom::half::bf16;
use warploom::tensor::Float;

type Matrix<'a, D, T> = Array<'a, D, T, (i32, i32)>;
type Vector<'a, D, T> = Array<'a, D, T, (i32,)>;

pub(crate) const POSITIONS: i32 = 8192;

pub(crate) fn verify<D: Device, T: Real>(
    x: &Array<D, T, (i32, i32, i32)>,
    positions: &Vector<D, i32>,
    [cosines, sines]: [&Matrix<D, f32>; 2],
) -> Outcome {
    x.expect(|row| {
        let (position, half) = (positions.at(0, row / x.extent(1)) as usize, x.columns() / 2);
        move |column| {
            let (cos, sin) = (cosines.at(position, column % half), sines.at(position, column % half));
            let partner = if column < half { -x.at(row, column + half) } else { x.at(row, column - half) };
            x.at(row, column) * cos + partner * sin
        }
    })
}

fn check<D: Runs<Rope<T>>, T: Float + Real>(device: &D, sizes @ (tokens, _, d): (i32, i32, i32)) -> Outcome {
    let (mut x, table) = (Array::<D, T, _>::random(device, sizes, 2.0)?, (POSITIONS, d / 2));
    let positions = Array::from_fn(device, (tokens,), |random| random.i32(0..POSITIONS))?;
    let (cosines, sines) = (Array::random(device, table, 1.0)?, Array::random(device, table, 1.0)?);
    Rope::<T>::run(device, x.write(), positions.read(), cosines.read(), sines.read())?;
    verify(&x, &positions, [&cosines, &sines])
}

fn main() -> Outcome {
    for sizes in [(1, 1, 2), (5, 14, 64), (3, 33, 96), (2, 3, 250)] {
        check::<_, f32>(&Cpu::new(), sizes)?;
        check::<_, bf16>(&Simulator::new(), sizes)?;
    }
    println!("`rope` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
