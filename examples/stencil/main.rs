//! A five-point stencil, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example stencil`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Stencil;
use support::{Array, Outcome};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;

type Grid<'a, D> = Array<'a, D, f64, (i32, i32)>;

pub(crate) const CENTRE: f64 = 0.6;
pub(crate) const EDGE: f64 = 0.1;

pub(crate) fn verify<D: Device>(u: &Grid<D>, out: &Grid<D>) -> Outcome {
    // The grid is padded by one place, so that no index is negative.
    let at = |row, column| {
        if (1..=u.extent(0)).contains(&row) && (1..=u.columns()).contains(&column) {
            u.at(row - 1, column - 1)
        } else {
            0.0
        }
    };
    out.expect(|i| {
        move |j| CENTRE * u.at(i, j) + EDGE * (at(i, j + 1) + at(i + 2, j + 1) + at(i + 1, j) + at(i + 1, j + 2))
    })
}

fn check<D: Runs<Stencil>>(device: &D, sizes: (i32, i32)) -> Outcome {
    let (u, mut out) = (Array::random(device, sizes, 2.0)?, Array::nans(device, sizes)?);
    Stencil::run(device, CENTRE, EDGE, u.read(), out.write())?;
    verify(&u, &out)
}

fn main() -> Outcome {
    for sizes in [(1, 1), (7, 513), (19, 360), (9, 1600)] {
        check(&Cpu::new(), sizes)?;
        check(&Simulator::new(), sizes)?;
    }
    println!("`stencil` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
