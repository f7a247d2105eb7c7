//! A B that is packed once.

use warploom::backend::{Cpu, SimdLevel};
use warploom::half::f16;
use warploom::kernel::{Gemm, Multiply, Prepacked};
use warploom::tensor::{Matrix, Order};

use crate::case::{Number, Tested};
use crate::guarded::Guarded;
use crate::vectors::every_level;

fn check<T: Tested>()
where
    Cpu: Multiply<T>,
{
    let mut random = fastrand::Rng::with_seed(1);
    let sizes = [[1, 1, 1], [3, 5, 0], [3, 0, 5], [1, 1100, 530], [13, 131, 601], [19, 131, 1100], [70, 9, 33]];
    for (cpu, [m, n, k]) in every_level().flat_map(|cpu| sizes.map(|size| (cpu.with_threads(3), size))) {
        let [a, b] =
            [m * k, k * n].map(|length| Guarded::new(&Vec::from_iter((0..length).map(|_| T::of(random.i64(-4..=4))))));
        let bias = Vec::from_iter((0..n as i64).map(T::Destination::of));
        for order in [Order::RowMajor, Order::ColumnMajor] {
            let (a, b) = (Matrix::row_major(&*a, m, k), Matrix::new(&*b, k, n, order));
            let weights = Prepacked::<T>::new(&cpu, b).unwrap().clone();
            assert_eq!((weights.rows(), weights.columns(), weights.level()), (k, n, cpu.level()));
            let [found, expected] = [Gemm::prepacked(&cpu, a, &weights), Gemm::new(&cpu, a, b)].map(|gemm| {
                let mut d = vec![T::Destination::POISON; 2 * m * n];
                let gemm = if order == Order::RowMajor { gemm } else { gemm.bias(&bias[..]) };
                gemm.store(Matrix::new(&mut d[..], m, n, order).batched(2, m * n)).unwrap();
                d
            });
            assert!(found == expected, "{m} x {n} x {k} in {}, at {}", T::NAME, cpu.level());
        }
    }
}

#[test]
fn it_gives_what_the_matrix_itself_does() {
    check::<f32>();
    check::<f64>();
    check::<f16>();
    check::<i8>();
}

#[test]
fn it_must_fit_the_product_and_the_level() {
    let (cpu, ones, mut d) = (Cpu::new(), [1.0f32; 12], [7.0; 4]);
    let weights = Prepacked::new(&cpu, Matrix::row_major(&ones, 3, 2)).unwrap();
    let mut refusal = |cpu: &Cpu, k: usize| {
        let gemm = Gemm::prepacked(cpu, Matrix::row_major(&ones, 2, k), &weights);
        gemm.store(Matrix::row_major(&mut d, 2, 2)).unwrap_err().to_string()
    };
    assert_eq!(refusal(&cpu, 4), "B is 3 x 2, but needs 4 rows to match A's columns");
    if cpu.level() != SimdLevel::Portable {
        let reason = format!("B was prepacked for {}, and this CPU uses portable", cpu.level());
        assert!(refusal(&cpu.with_level(SimdLevel::Portable).unwrap(), 3).ends_with(&reason));
    }
    assert_eq!(d, [7.0; 4]);
}

#[test]
fn only_one_valid_matrix_can_be_packed() {
    let refusal = |b: Matrix<&[f32; 4]>| Prepacked::<f32>::new(&Cpu::new(), b).unwrap_err().to_string();
    assert!(refusal(Matrix::row_major(&[1.0; 4], 3, 2)).ends_with("a buffer of 6 elements, but has one of 4"));
    assert!(refusal(Matrix::row_major(&[1.0; 4], 1, 2).batched(2, 2)).ends_with("and B is a batch of 2"));
    assert!(refusal(Matrix::row_major(&[1.0; 4], 1 << 30, 1 << 30).with_strides(0, 0)).ends_with("fit in memory"));
}
