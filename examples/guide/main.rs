//! The kernels of docs/guide.md, and what the simulator says of each.
//!
//! Run it with `cargo run --example guide`. It needs no GPU.

mod kernel;
#[cfg(test)]
mod page;

use kernel::{Direct, SIDE, Staged, Swizzled};
use warploom::backend::sim::Report;
use warploom::backend::{Dim3, Simulator};
use warploom::layout::RowMajor;
use warploom::shape::MatrixCoord;

type Simulate = fn(&Simulator, Dim3, &[f32], &mut [f32], MatrixCoord) -> Report;

const KERNELS: [Simulate; 3] = [Direct::simulate, Staged::<RowMajor>::simulate, Staged::<Swizzled>::simulate];

fn check(simulate: Simulate, rows: usize, columns: usize) -> Report {
    let x = Vec::from_iter((0..rows * columns).map(|index| index as f32));
    let mut y = vec![f32::NAN; x.len()];
    let grid = [rows, columns].map(|extent| extent.div_ceil(SIDE as usize) as u32);
    let report = simulate(&Simulator::new(), grid.into(), &x, &mut y, MatrixCoord::new(rows as i32, columns as i32));
    assert!(report.is_clean(), "{report}");
    assert!((0..x.len()).all(|index| y[index % columns * rows + index / columns] == x[index]));
    report
}

fn main() {
    KERNELS.into_iter().for_each(|kernel| println!("{}\n", check(kernel, 64, 64)));
}

#[test]
fn each_is_right_at_an_odd_size() {
    assert_eq!(KERNELS.map(|kernel| check(kernel, 45, 70).bank_conflicts() > 0), [false, true, false]);
}
