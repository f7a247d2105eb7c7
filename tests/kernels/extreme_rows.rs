//! The row kernels on rows that overflow, underflow, cancel or drift if they are summed plainly.

use num_traits::{Bounded, NumCast};
use warploom::kernel::{LayerNorm, ReadyDevice, Softmax};
use warploom::tensor::{Float, Matrix};

use super::rows::{Operation, check_argmax, compare};
use super::storage::Storage;

/// On a GPU: teams of part of a warp, a warp, some warps and a block, and rows that are read twice, aligned and not.
pub const LENGTHS: [usize; 8] = [1, 2, 104, 768, 1027, 2048, 8200, 16392];

const SOFTMAX: Operation = Operation::Softmax { scale: 1.0 };

type Row<'a> = &'a dyn Fn(usize) -> f64;

fn norm(epsilon: f32) -> Operation {
    Operation::LayerNorm { weight: false, bias: false, epsilon }
}

/// The rows are one matrix, so that those which need a second try share warps and blocks with those which do not.
#[track_caller]
fn check<T: Float + NumCast, D: ReadyDevice>(device: &D, operations: &[Operation], length: usize, rows: &[Row]) {
    let storage = Storage { size: [1, rows.len(), length], gap: 0 };
    let x = storage.fill(|[_, row, place]| T::from(rows[row](place)).unwrap());
    for &operation in operations {
        compare(device, operation, storage, &x);
    }
    check_argmax(device, storage, &x);
}

/// From -1 to 1.
fn noise(place: usize) -> f64 {
    2.0 * fastrand::Rng::with_seed(place as u64).f64() - 1.0
}

pub fn check_all<T: Float + NumCast + Bounded, D: ReadyDevice>(device: &D, length: usize) {
    check_norms::<T, D>(device, length);
    check_softmax::<T, D>(device, length);
}

fn check_norms<T: Float + NumCast + Bounded, D: ReadyDevice>(device: &D, length: usize) {
    let greatest = T::max_value().to_f64().unwrap();
    // The least positive value, and the distance from 1 to the next.
    let (least, ulp) = match T::NAME {
        "f16" => (2f64.powi(-24), 2f64.powi(-10)),
        "bf16" => (2f64.powi(-133), 2f64.powi(-7)),
        _ => (2f64.powi(-149), 2f64.powi(-23)),
    };
    let outlier = |at: usize, value: f64, rest: f64| move |place: usize| if place == at { value } else { rest };
    let spike = |at: usize| move |place: usize| if place == at { 3e4 } else { noise(place) };
    let rows: [Row; _] = [
        &outlier(0, f64::INFINITY, 1.0),
        &noise,
        &|place| greatest * noise(place),
        &|place| greatest.sqrt() * noise(place),
        &outlier(0, -greatest, greatest),
        &outlier(length - 1, greatest * (1.0 - ulp / 2.0), greatest),
        &|place| 1.0 + 4.0 * ulp * noise(place),
        &|place| 1.0 + ulp * (place % 2) as f64,
        &outlier(length / 2, 1.5 + ulp, 1.5),
        &spike(0),
        &spike(length / 3),
        &spike(length - 1),
        &|place| place as f64,
        &|place| least.sqrt() * noise(place),
        &|place| least * (place % 3) as f64,
        &outlier(length - 1, least, 0.0),
        &|_| 0.0,
        &|_| 12345.678,
        &|_| greatest,
        &outlier(length - 1, f64::NAN, 1.0),
    ];
    check::<T, D>(device, &[0.0, 1e-44, 1e-5, f32::MAX].map(norm), length, &rows);
    let rms_norm = |epsilon| Operation::RmsNorm { weight: false, residual: None, epsilon };
    // Beside an infinity, an element may give a zero or a NaN.
    check::<T, D>(device, &[0.0, 1e-5].map(rms_norm), length, &rows[1..]);
}

fn check_softmax<T: Float + NumCast + Bounded, D: ReadyDevice>(device: &D, length: usize) {
    let (greatest, infinity) = (T::max_value().to_f64().unwrap(), f64::INFINITY);
    let ending = |start: f64, end: f64| move |place: usize| if place + 5 < length { start } else { end };
    let rows: [Row; _] = [
        &ending(-greatest, greatest),
        // Masks, as they are usually written.
        &ending(-infinity, 2.0),
        &ending(-greatest, 2.0),
        &ending(-greatest, -greatest),
        &ending(-infinity, -infinity),
        &ending(0.0, infinity),
        &ending(0.0, f64::NAN),
        &|place| if place == 0 { 1e4 } else { (place % 3) as f64 },
        &|place| greatest.sqrt().min(1e6) + (place % 7) as f64,
    ];
    check::<T, D>(device, &[1e-30, 1.0, 1e30].map(|scale| Operation::Softmax { scale }), length, &rows);
    // The first row's logarithms overflow.
    check::<T, D>(device, &[0.5, 1.0].map(|scale| Operation::LogSoftmax { scale }), length, &rows[1..]);
}

/// The error allowed is that of a short row.
pub fn check_long_rows<D: ReadyDevice>(device: &D, length: usize) {
    let rows: [Row; _] = [
        &|place| 3.0 * noise(place),
        &|place| if place == 0 { 14.0 } else { 0.0 },
        // Every tile has a new greatest.
        &|place| 3.0 * place as f64 / length as f64,
        &|place| 1e6 + (place % 7) as f64,
    ];
    check::<f32, D>(device, &[SOFTMAX, norm(1e-5)], length, &rows);
}

pub fn check_known_values<D: ReadyDevice>(device: &D) {
    let run = |softmax: bool, length: usize, element: fn(usize) -> f32| {
        let row = Vec::from_iter((0..length).map(element));
        let (x, mut y) = (device.upload(&row).unwrap(), device.upload(&row).unwrap());
        let (from, to) = (Matrix::row_major(&*x, 1, length), Matrix::row_major(&mut *y, 1, length));
        if softmax {
            Softmax::<D, f32>::new(device, from).store(to)
        } else {
            LayerNorm::<D, f32>::new(device, from).store(to)
        }
        .unwrap();
        device.download::<f32>(&y).unwrap()
    };
    let assert_near =
        |result: f32, value: f32, error: f32| assert!((result - value).abs() <= error, "{result}, not {value}");

    for (place, result) in run(false, 600, |place| [3e25, -3e25][place % 2]).into_iter().enumerate() {
        assert_near(result, [1.0, -1.0][place % 2], 3e-7);
    }
    assert_near(run(false, 100_000, |place| if place == 0 { 3e4 } else { (place % 5) as f32 })[1], -0.0137027, 5e-8);
    assert_near(run(true, 500_000, |place| if place == 0 { 22.0 } else { 0.0 })[0], 0.9998605, 3e-7);
    assert_eq!(run(false, 7, |_| 0.1), [0.0; 7]);
}
