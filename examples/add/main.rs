//! A sum with broadcasting, checked on the CPU and in the simulator.
//!
//! Run it with `cargo run --release --example add`. It needs no GPU.

#![forbid(unsafe_code)]

pub(crate) mod kernel;
#[path = "../support/mod.rs"]
pub(crate) mod support;

use kernel::Add;
use support::{Array, Outcome};
use warploom::backend::{Cpu, Device, Simulator};
use warploom::block::Runs;

type Batch<'a, D> = Array<'a, D, f32, (i32, i32, i32)>;

pub(crate) fn verify<D: Device>(x: &Batch<D>, y: &Batch<D>, sum: &Batch<D>) -> Outcome {
    sum.expect(|row| {
        let of_y = row / x.extent(1) % y.extent(0) * y.extent(1) + row % x.extent(1) % y.extent(1);
        move |column| x.at(row, column) + y.at(of_y, column % y.columns())
    })
}

fn check<D: Runs<Add>>(device: &D, [of_x, of_y]: [(i32, i32, i32); 2]) -> Outcome {
    let (x, y) = (Array::random(device, of_x, 2.0)?, Array::random(device, of_y, 2.0)?);
    let mut sum = Array::nans(device, of_x)?;
    Add::run(device, x.read(), y.read(), sum.write())?;
    verify(&x, &y, &sum)
}

fn main() -> Outcome {
    for sizes in
        [[(2, 3, 1000), (2, 3, 1000)], [(3, 5, 77), (1, 1, 77)], [(2, 9, 260), (2, 9, 1)], [(2, 0, 4), (1, 1, 1)]]
    {
        check(&Cpu::new(), sizes)?;
        check(&Simulator::new(), sizes)?;
    }
    println!("`add` is right on the CPU and in the simulator.");
    Ok(())
}

#[test]
fn it_is_right_on_ragged_sizes() -> Outcome {
    main()
}
