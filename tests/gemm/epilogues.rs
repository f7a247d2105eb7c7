//! Activations, and epilogues of a user's own.

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, Simulator};
use warploom::bytemuck::{Pod, Zeroable};
use warploom::half::f16;
use warploom::kernel::{Epilogue, Gemm, Multiply, Position};
use warploom::tensor::{Matrix, Order};

use crate::stamp::{self, Stamp};

/// `x Φ(x)`, by Simpson's rule.
fn exact_gelu(x: f64) -> f64 {
    let (density, step) = (|t: f64| (-t * t / 2.0).exp() / std::f64::consts::TAU.sqrt(), x / 400.0);
    let panel = |start: f64| density(start) + 4.0 * density(start + step / 2.0) + density(start + step);
    x * (0.5 + (0..400).map(|index| panel(f64::from(index) * step)).sum::<f64>() * step / 6.0)
}

fn gelu<D: Multiply<f32, Buffer<f32> = [f32]>>(device: &D, values: &[f32]) -> Vec<f32> {
    let (a, b, mut d) =
        (Matrix::row_major(&[1.0f32], 1, 1), Matrix::row_major(values, 1, values.len()), values.to_vec());
    Gemm::<D, f32>::new(device, a, b).gelu().store(Matrix::row_major(&mut d, 1, values.len())).unwrap();
    d
}

#[test]
fn gelu_is_within_a_millionth() {
    let values = Vec::from_iter((-800..=800i16).map(|hundredths| f32::from(hundredths) / 100.0));
    for results in [gelu(&Cpu::new(), &values), gelu(&Simulator::new(), &values)] {
        for (&x, found) in values.iter().zip(results) {
            assert!((f64::from(found) - exact_gelu(x.into())).abs() < 1e-6, "gelu({x}) is not {found}");
        }
    }
}

#[test]
fn gelu_takes_any_number() {
    let results = gelu(&Cpu::new(), &[f32::NEG_INFINITY, f32::MIN, 0.0, f32::MAX, f32::INFINITY, f32::NAN]);
    assert_eq!(results[..5], [0.0, 0.0, 0.0, f32::MAX, f32::INFINITY]);
    assert!(results[5].is_nan());
}

#[test]
fn a_users_epilogue_sees_each_whole_sum_and_its_place() {
    stamp::check(&Simulator::new());
}

#[test]
fn a_users_epilogue_on_a_cpu_sees_each_whole_sum_once_and_nothing_past_the_edge() {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "warploom::bytemuck")]
    #[repr(C)]
    struct Placed([i32; 2]);

    impl Epilogue<f64> for Placed {
        fn apply(self, value: f64, at: Position) -> f64 {
            assert!(at.row < self.0[0] && at.column < self.0[1]);
            value * value + f64::from(at.row - 100 * at.column + 7 * at.batch as i32)
        }
    }
    warploom::fuse!(placed = Placed for f64: simd);

    let (ones, cpu) = (vec![1.0; 70 * 600], Cpu::new());
    for [m, n, k] in [[3, 2, 1], [70, 69, 600], [2, 37, 600], [37, 2, 600]] {
        for order in [Order::RowMajor, Order::ColumnMajor] {
            let (bias, mut d) = (Vec::from_iter((0..n).map(|column| column as f64)), vec![f64::NAN; 2 * m * n]);
            let gemm = Gemm::new(&cpu, Matrix::row_major(&ones, m, k), Matrix::row_major(&ones, k, n)).bias(&bias);
            let gemm = gemm.epilogue(Placed([m as i32, n as i32]));
            gemm.store(Matrix::new(&mut d, m, n, order).batched(2, m * n)).unwrap();
            for (index, found) in d.into_iter().enumerate() {
                let (batch, within) = (index / (m * n), index % (m * n));
                let (row, column) =
                    if order == Order::RowMajor { (within / n, within % n) } else { (within % m, within / m) };
                assert_eq!(found, ((k + column).pow(2) + row + 7 * batch) as f64 - 100.0 * column as f64);
            }
        }
    }
}

#[test]
fn only_the_kernels_that_have_the_epilogue_are_chosen() {
    let refusal = |simulator: Simulator, kernel: Option<&str>| {
        let one = Matrix::row_major(&[f16::ONE], 1, 1);
        let gemm = kernel.into_iter().fold(Gemm::new(&simulator, one, one).epilogue(Stamp(1.0)), Gemm::with_kernel);
        gemm.store(Matrix::row_major(&mut [f16::ZERO], 1, 1)).unwrap_err().to_string()
    };
    assert!(refusal(Simulator::new(), Some("volta")).ends_with("`fuse!` does not list it for this epilogue"));
    assert!(refusal(Simulator::new().with_architecture(Architecture::Sm75), None).contains("needs sm_80 or later"));
}
