//! ndarray's views as operands.

use ndarray::{Array1, Array2, s};
use warploom::backend::Cpu;
use warploom::kernel::{Gemm, Prepacked};

fn counting(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| ((7 * row + 3 * column) % 11) as f64)
}

#[test]
fn sliced_reversed_and_broadcast_views_are_right() {
    let (cpu, a, b, row) = (Cpu::new(), counting(40, 50), counting(60, 25), Array1::from_iter((0..20).map(f64::from)));
    let (a, b, c) =
        (a.slice(s![3..;-1, ..;2]), b.slice(s![..;-3, ..]).reversed_axes(), row.broadcast((37, 20)).unwrap());
    let (mut d, mut expected) = (counting(40, 41), counting(40, 41));
    expected.slice_mut(s![..37, 1..;-2]).assign(&(a.dot(&b) + 2.0 * &c));
    Gemm::new(&cpu, a, b).plus(2.0, c).store(d.slice_mut(s![..37, 1..;-2])).unwrap();
    assert_eq!(d, expected);

    let mut d = Array2::zeros((37, 20));
    Gemm::prepacked(&cpu, a, &Prepacked::new(&cpu, b).unwrap()).store(d.view_mut()).unwrap();
    assert_eq!(d, a.dot(&b));
}

#[test]
fn views_may_be_empty_or_lie_between_each_others_elements() {
    let (cpu, mut whole) = (Cpu::new(), counting(9, 18));
    let (a, mut d) = whole.multi_slice_mut((s![.., ..;2], s![.., 1..;2]));
    Gemm::new(&cpu, a.view(), a.view()).store(d.view_mut()).unwrap();
    assert_eq!(d, a.dot(&a));
    Gemm::new(&cpu, a.slice(s![.., ..0]), a.slice(s![..0;-1, ..])).store(d.view_mut()).unwrap();
    assert_eq!(d, Array2::zeros((9, 9)));
}
