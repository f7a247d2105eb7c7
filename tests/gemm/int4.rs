//! Quantising and packing int4 weights, and their stored form.

use warploom::half::{bf16, f16};
use warploom::kernel::Int4Weights;
use warploom::tensor::Matrix;

#[test]
fn quantising_errs_by_about_half_a_step() {
    let (k, n, random) = (200, 70, &mut fastrand::Rng::with_seed(1));
    // Each column has its own range, and the first is all zeros.
    let b = Vec::from_iter((0..k * n).map(|at| (random.f32() - 0.25) * (at % n) as f32));
    for group in [32, 64, 128] {
        let matrix = Matrix::row_major(&b, k, n);
        // The symmetric codes reach 3/4 of the range in 8 steps.
        for (weights, step) in [
            (Int4Weights::<f16>::asymmetric(matrix, group), 1.0 / 15.0),
            (Int4Weights::symmetric(matrix, group), 0.75 / 8.0),
        ] {
            for (at, weight) in weights.unwrap().dequantize().into_iter().enumerate() {
                assert!((weight.to_f32() - b[at]).abs() <= 0.52 * step * (at % n) as f32, "{weight} for {}", b[at]);
            }
        }
    }
}

/// Version 1, for 34 x 10 weights of `bf16` in groups of 32, as its description has it.
fn first_version() -> Vec<u8> {
    let mut bytes = b"WLOOMINT\x01\0\0\0\x20\0\0\0\x22\0\0\0\x0a\0\0\0bf16\0\0\0\0".to_vec();
    bytes.resize(32 + 40 * 128, 0);
    // Row 11 of column 0 has the code 7, and row 33 of column 9 has 15.
    (bytes[32 + 16 + 2], bytes[32 + 2048 + 64 + 4 + 2]) = (0x70, 0x0f);
    for (group, column) in (0..2).flat_map(|group| (0..10).map(move |column| (group, column))) {
        // The scales are 1 and then 2, and each zero point is its column.
        let word = [[0x80, 0x3f, column as u8, 0xc3], [0x00, 0x40, column as u8, 0xc3]][group];
        bytes[32 + 4096 + 256 * group + column % 8 * 8 + column / 8 * 4..][..4].copy_from_slice(&word);
    }
    bytes
}

#[test]
fn the_first_version_is_read_and_written() {
    let codes = Vec::from_iter((0..340).map(|at| [(110, 7), (339, 15)].iter().find(|x| x.0 == at).map_or(0, |x| x.1)));
    let weight = |at: usize| (f32::from(codes[at]) - (at % 10) as f32) * (1 + at / 320) as f32;
    let read = Int4Weights::<bf16>::from_bytes(&first_version()).unwrap();
    assert_eq!(read.dequantize(), Vec::from_iter((0..340).map(|at| bf16::from_f32(weight(at)))));

    let (scales, zeros) = ([1.0, 2.0].map(bf16::from_f32), Vec::from_iter(0..10));
    let scales = Matrix::row_major(&scales[..], 2, 10).with_strides(1, 0);
    let zeros = Matrix::row_major(&zeros[..], 2, 10).with_strides(0, 1);
    let packed = Int4Weights::pack(Matrix::row_major(&codes[..], 34, 10), scales, Some(zeros), 32).unwrap();
    assert_eq!(packed.to_bytes(), first_version());
}

#[test]
fn bad_weights_are_refused_with_the_cause() {
    let edited = |at: usize, bytes: &[u8]| {
        let mut stored = first_version();
        stored[at..][..bytes.len()].copy_from_slice(bytes);
        Int4Weights::<bf16>::from_bytes(&stored).unwrap_err()
    };
    let quantised = |b: &[f32], group| Int4Weights::<f16>::symmetric(Matrix::row_major(b, 2, 1), group).unwrap_err();
    let packed = |codes: &[u8], groups| {
        let scales = Matrix::row_major(&[f16::ONE; 2][..], groups, 1);
        Int4Weights::pack(Matrix::row_major(codes, 2, 1), scales, None, 32).unwrap_err()
    };
    let refusals = [
        (edited(0, b"x"), "it does not start as packed int4 weights do"),
        (edited(8, &[2]), "its format is version 2, and this release reads version 1"),
        (edited(12, &[0]), "a group is 32, 64 or 128 weights, not 0"),
        (edited(16, &[0xff; 8]), "the limit is 2^40 weights"),
        (edited(24, b"f16\0"), "it was packed for \"f16\", not for \"bf16\""),
        (
            Int4Weights::<bf16>::from_bytes(&first_version()[..99]).unwrap_err(),
            "it has 99 bytes, but its header calls for 5152",
        ),
        (quantised(&[1.0, f32::NAN], 32), "it has NaN at (1, 0), which is no finite f16"),
        (quantised(&[1e5, 0.0], 32), "it has 100000 at (0, 0), which is no finite f16"),
        (quantised(&[1.0], 32), "it needs a buffer of 2 elements, but has one of 1"),
        (quantised(&[1.0; 2], 48), "`group` is refused: a group is 32, 64 or 128 weights, not 48"),
        (packed(&[0, 16], 1), "it has 16 at (1, 0), which is over 15"),
        (packed(&[0, 1], 2), "`scales` is refused: it is 2 x 1, but the groups are 1 x 1"),
    ];
    for (error, cause) in refusals {
        assert!(error.to_string().ends_with(cause), "{error}");
    }
}
