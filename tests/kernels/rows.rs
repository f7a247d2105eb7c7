//! The row kernels agree with their definitions in `f64`.

use num_traits::NumCast;
use warploom::kernel::{Argmax, LayerNorm, LogSoftmax, ReadyDevice, RmsNorm, Softmax};
use warploom::tensor::Float;
use warploom::tensor::Order::RowMajor;

use super::definitions::{self, layer_norm, log_softmax, rms_norm, softmax};
use super::storage::Storage;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Softmax {
        scale: f32,
    },
    LogSoftmax {
        scale: f32,
    },
    LayerNorm {
        weight: bool,
        bias: bool,
        epsilon: f32,
    },
    /// `residual` is the gap before each of its rows.
    RmsNorm {
        weight: bool,
        residual: Option<usize>,
        epsilon: f32,
    },
}

pub fn check<T: Float + NumCast, D: ReadyDevice>(device: &D) -> Vec<D::Report> {
    let mut random = fastrand::Rng::with_seed(2);
    // Teams of part of a warp, a warp, some warps, a block and a cluster; and rows that do not fit their registers.
    let aligned = [[1, 70, 8], [2, 9, 760], [1, 5, 2056], [1, 3, 200], [1, 2, 16384], [1, 1, 33000], [1, 1, 140000]];
    let others = [[1, 1, 1], [3, 7, 33], [1, 9, 1025], [1, 2, 20001], [1, 0, 4], [1, 4, 0], [0, 4, 4], [1, 8, 13]];
    let sizes = aligned.map(|size| (size, 8)).into_iter().chain(others.map(|size| (size, 0)));
    let mut reports = Vec::new();
    for (case, (size, gap)) in sizes.chain([([1, 3, 64], 1), ([1, 9, 180], 3), ([1, 1, 99001], 5)]).enumerate() {
        let storage = Storage { size, gap };
        let x = storage.fill(|_| T::from(12.0 * random.f32() - 5.0).unwrap());
        let (scale, epsilon) = (if case % 2 == 0 { 1.0 } else { 0.3 }, 1e-5);
        let residual = [Some(gap), None, Some(2 * gap)][case % 3];
        let operations = [
            Operation::Softmax { scale },
            Operation::LogSoftmax { scale },
            Operation::LayerNorm { weight: case % 3 != 2, bias: case % 4 < 2, epsilon },
            Operation::RmsNorm { weight: case % 5 != 2, residual, epsilon },
        ];
        for (turn, operation) in (case..).zip(operations) {
            // In place, or to rows that are aligned as the input's are, or to others.
            reports.push(compare_into(device, operation, storage, &x, [None, Some(gap), Some(8)][turn % 3]));
        }
        if size[2] > 0 {
            reports.push(check_argmax(device, storage, &x));
        }
    }
    reports
}

#[track_caller]
pub fn check_argmax<T: Float + NumCast, D: ReadyDevice>(device: &D, storage: Storage, x: &[T]) -> D::Report {
    let (input, rows) = (device.upload(x).unwrap(), storage.read(x));
    let mut indices = device.upload(&vec![-1; rows.len()]).unwrap();
    let report = Argmax::<D, T>::new(device, storage.matrix(&*input, RowMajor)).store(&mut *indices).unwrap();
    let expected = rows.iter().map(|row| {
        let greatest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        row.iter().position(|value| value.is_nan()).or(row.iter().position(|&value| value == greatest)).unwrap() as i32
    });
    assert_eq!(device.download::<i32>(&indices).unwrap(), Vec::from_iter(expected), "{storage:?}");
    report
}

#[track_caller]
pub fn compare<T: Float + NumCast, D: ReadyDevice>(
    device: &D,
    operation: Operation,
    storage: Storage,
    x: &[T],
) -> D::Report {
    compare_into(device, operation, storage, x, Some(storage.gap))
}

/// The results have this `gap` before each row. With none they are in place.
#[track_caller]
fn compare_into<T: Float + NumCast, D: ReadyDevice>(
    device: &D,
    operation: Operation,
    storage: Storage,
    x: &[T],
    gap: Option<usize>,
) -> D::Report {
    let vector = |period: usize| Vec::from_iter((0..storage.size[2]).map(|place| (place % period) as f64 / 4.0 - 1.0));
    let upload =
        |vector: &[f64]| device.upload(&Vec::from_iter(vector.iter().map(|&value| T::from(value).unwrap()))).unwrap();
    let (weights, biases) = (vector(11), vector(13));
    let (output, [of_weights, of_biases]) =
        (Storage { gap: gap.unwrap_or(storage.gap), ..storage }, [upload(&weights), upload(&biases)]);
    let input = device.upload(x).unwrap();
    let mut y = device.upload(&gap.map_or(x.to_vec(), |_| output.blank::<T>())).unwrap();
    let (from, to, mut rows) = (storage.matrix(&*input, RowMajor), output.matrix(&mut *y, RowMajor), storage.read(x));
    macro_rules! call {
        ($kernel:ident) => {
            if gap.is_some() { $kernel::<D, T>::new(device, from) } else { $kernel::<D, T>::in_place(device) }
        };
    }
    let report = match operation {
        Operation::Softmax { scale } => call!(Softmax).scale(scale).store(to),
        Operation::LogSoftmax { scale } => call!(LogSoftmax).scale(scale).store(to),
        Operation::LayerNorm { weight, bias, epsilon } => {
            let norm = if weight { call!(LayerNorm).weight(&*of_weights) } else { call!(LayerNorm) };
            if bias { norm.bias(&*of_biases) } else { norm }.epsilon(epsilon).store(to)
        }
        Operation::RmsNorm { weight, residual, epsilon } => {
            let norm = if weight { call!(RmsNorm).weight(&*of_weights) } else { call!(RmsNorm) }.epsilon(epsilon);
            if let Some(stream) = residual.map(|gap| Storage { gap, ..storage }) {
                let mut residual = device.upload(&stream.fill(|at| T::from(biases[at[2]]).unwrap())).unwrap();
                let report = norm.store_with_residual(to, stream.matrix(&mut *residual, RowMajor));
                let sum = |at| T::from(x[storage.index(at)].to_f32().unwrap() + biases[at[2]] as f32).unwrap();
                rows = stream.read(&stream.fill(sum));
                assert!(stream.read(&device.download::<T>(&residual).unwrap()) == rows, "{storage:?}");
                report
            } else {
                norm.store(to)
            }
        }
    };
    let report = report.unwrap_or_else(|error| panic!("{operation:?} {storage:?} {gap:?}: {error}"));

    let results = output.read(&device.download::<T>(&y).unwrap());
    for (index, (row, results)) in rows.iter().zip(results).enumerate() {
        let expected = match operation {
            Operation::Softmax { scale } => softmax(row, scale.into()),
            Operation::LogSoftmax { scale } => log_softmax(row, scale.into()),
            Operation::LayerNorm { weight, bias, epsilon } => {
                layer_norm(row, weight.then_some(&weights), bias.then_some(&biases), epsilon.into())
            }
            Operation::RmsNorm { weight, epsilon, .. } => rms_norm(row, weight.then_some(&weights), epsilon.into()),
        };
        definitions::compare::<T>(&results, &expected)
            .unwrap_or_else(|error| panic!("{operation:?} {storage:?} {gap:?}, row {index}: {error}"));
    }
    report
}
