//! Strides that are negative or 0: right on a CPU, and refused elsewhere.

use warploom::backend::{Cpu, Simulator};
use warploom::kernel::Gemm;
use warploom::tensor::{Matrix, Order};

use crate::guarded::Guarded;
use crate::vectors::every_level;

const COUNTING: [f32; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

fn product(cpu: &Cpu, a: Matrix<&[f32]>, b: Matrix<&[f32]>) -> Vec<f32> {
    let mut d = vec![f32::NAN; a.rows() * b.columns()];
    Gemm::new(cpu, a, b).store(Matrix::row_major(&mut d, a.rows(), b.columns())).unwrap();
    d
}

#[test]
fn a_reversed_vector_has_the_right_dot_products() {
    let values = Guarded::new(&COUNTING);
    let forwards = Matrix::row_major(&*values, 1, 8);
    let backwards = forwards.with_strides(0, -1).starting_at(7);
    for cpu in every_level() {
        assert_eq!(product(&cpu, backwards, backwards.transposed()), [140.0]);
        assert_eq!(product(&cpu, backwards, forwards.transposed()), [56.0]);
        assert_eq!(product(&cpu, backwards.block(0..1, 5..8), forwards.block(0..1, 1..4).transposed()), [4.0]);
    }
}

#[test]
fn a_stride_of_zero_repeats_a_row_a_column_or_an_element() {
    let values = Guarded::new(&Vec::from_iter((0..300).map(|index| (index % 7) as f32)));
    let every = [[0, 1], [1, 0], [0, 0], [1, 1]];
    for (cpu, [m, n, k]) in every_level().flat_map(|cpu| [[19, 35, 21], [2, 140, 90]].map(|size| (cpu, size))) {
        for [left, right] in every.into_iter().flat_map(|left| every.map(|right| [left, right])) {
            let view = |rows, columns, [down, along]: [usize; 2]| {
                Matrix::row_major(&*values, rows, columns).with_strides(down as isize, along as isize)
            };
            let at = |[down, along]: [usize; 2], row: usize, column: usize| values[row * down + column * along];
            let mut d = vec![f32::NAN; m * n];
            let gemm = Gemm::new(&cpu, view(m, k, left), view(k, n, right)).plus(2.0, view(m, n, left));
            gemm.store(Matrix::row_major(&mut d, m, n)).unwrap();
            for (index, found) in d.into_iter().enumerate() {
                let sum: f32 = (0..k).map(|step| at(left, index / n, step) * at(right, step, index % n)).sum();
                assert_eq!(found, sum + 2.0 * at(left, index / n, index % n));
            }
        }
    }
}

#[test]
fn strides_must_keep_within_the_buffer() {
    let (cpu, square) = (Cpu::new(), Matrix::row_major(&COUNTING[..], 2, 2));
    let refusal = |a| Gemm::new(&cpu, a, square).store(Matrix::row_major(&mut [0.0; 4], 2, 2)).unwrap_err().to_string();
    assert_eq!(
        refusal(square.with_strides(-2, -1).starting_at(2)),
        "A is not a valid matrix: it starts at element 2, but its strides reach 3 elements back"
    );
    assert!(refusal(square.with_strides(-2, 6).starting_at(2)).ends_with("a buffer of 9 elements, but has one of 8"));
    assert!(refusal(square.with_strides(isize::MIN, isize::MIN)).ends_with("reach 18446744073709551616 elements back"));
    let tall = Matrix::row_major(&COUNTING[..], 4, 2).with_strides(-2, 1).starting_at(2);
    assert!(refusal(tall.block(2..4, 0..2)).ends_with("it starts at element 2, but its strides reach 4 elements back"));
}

#[test]
fn a_d_that_overlaps_itself_is_refused() {
    let (cpu, square, mut d) = (Cpu::new(), Matrix::row_major(&COUNTING, 2, 2), [9.0; 4]);
    for [down, along] in [[0, 1], [1, 0], [1, 1], [1, -1]] {
        let outcome = Gemm::new(&cpu, square, square)
            .store(Matrix::row_major(&mut d, 2, 2).with_strides(down, along).starting_at(1));
        assert_eq!(
            outcome.unwrap_err().to_string(),
            format!("the elements of D may overlap, with strides of {down} and {along}")
        );
    }
    assert_eq!(d, [9.0; 4]);
}

#[test]
fn a_gpu_takes_only_the_strides_of_an_order() {
    let (simulator, square, mut d) = (Simulator::new(), Matrix::row_major(&COUNTING, 2, 2), [9.0; 4]);
    let mut multiply = |b| Gemm::new(&simulator, square, b).store(Matrix::row_major(&mut d, 2, 2));
    assert_eq!(
        multiply(square.with_strides(4, 2)).unwrap_err().to_string(),
        "only a CPU can take this B: with strides of 4 and 2, it is neither row-major nor column-major"
    );
    assert_eq!(square.with_strides(1, 4).order(), Order::ColumnMajor);
    multiply(square.with_strides(1, 4)).unwrap();
    assert_eq!(d, [1.0, 5.0, 3.0, 23.0]);
}

/// The rows are further apart than 32 bits can count, in bytes or in elements. Only the pages in use cost anything.
#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn offsets_do_not_wrap_at_32_bits() {
    let stride = 1 << 31;
    let mut memory = vec![0i8; 2 * stride + 64];
    for row in 0..3 {
        memory[row * stride..][..64].fill(row as i8 + 1);
    }
    let (a, mut d) = (Matrix::row_major(&memory, 3, 64).with_leading_dimension(stride), [0; 9]);
    Gemm::new(&Cpu::new(), a, a.transposed()).store(Matrix::row_major(&mut d, 3, 3)).unwrap();
    assert_eq!(d, [1, 2, 3, 2, 4, 6, 3, 6, 9].map(|product| 64 * product));
}
