//! A kernel, and its test in the simulator.

pub mod kernels;

#[test]
fn rows_come_out_with_a_mean_square_of_one() {
    use warploom::{backend::Simulator, half::f16, shape::MatrixCoord};

    // Each row is 1, 7, 1, 7 and so on, times its number, so its root mean square is 5 times that.
    let x = Vec::from_iter((0..3 * 1200).map(|at| f16::from_f32((at / 1200 + 1) as f32 * [1.0, 7.0][at % 2])));
    let mut y = vec![f16::NAN; x.len()];
    let report = kernels::RmsNorm::simulate(&Simulator::new(), 3, &x, &mut y, MatrixCoord::new(3, 1200));

    assert!(report.is_clean() && report.bank_conflicts() == 0, "{report}");
    assert_eq!(y, [0.2, 1.4].map(f16::from_f32).repeat(1800));
}
