//! Attention whose scores are huge, infinite or NaN.

use num_traits::NumCast;
use warploom::half::bf16;
use warploom::kernel::{Attend, Attention};
use warploom::tensor::{Float, Matrix};

use super::definitions::{attend, compare};

const SIZE: usize = 64;
const KEYS: usize = 300;

/// A score has only two terms, and is exact in `f32`. So however huge it is, the result must be as close as any other.
pub fn check<T: Float + NumCast, D: Attend<T>>(device: &D, kernel: &str) {
    let check = |name: &str, scale: f32, queries: &[[f64; 2]], key: &dyn Fn(usize) -> [f64; 2]| {
        // Up to 16 queries take a GPU's path for decoding, and up to 8 that of a CPU, which has no kernels to choose from.
        for count in [if kernel.is_empty() { 4 } else { 16 }, 24] {
            let queries = Vec::from_iter(queries.iter().copied().cycle().take(count));
            check_tokens::<T, D>(device, kernel, scale, &queries, &Vec::from_iter((0..KEYS).map(key)))
                .unwrap_or_else(|error| panic!("{name}, scale {scale}, {count} queries: {error}"));
        }
    };

    // Scores of every size up to 2^23, and of both signs, that differ by only a little.
    let queries = Vec::from_iter((0..24).map(|row| [(-2f64).powi(row % 12) * [1.0, -1.0][row as usize / 12], 1.0]));
    for scale in [0.3, 2.7, 1e3, 1e30] {
        check("close", scale, &queries, &|key| [4000.0, (key % 7 + key / 128) as f64]);
    }
    check("growing", 0.3, &queries, &|key| [[0.0, 1.0, 4000.0][key / 128], (key % 7) as f64]);
    check("huge only at first", 2.7, &queries, &|key| [[-4000.0, 0.0, 0.0][key / 128], (key % 7) as f64]);
    check("one huge", 0.3, &queries, &|key| [if key == 131 { 4000.0 } else { 0.0 }, (key % 7) as f64]);
    check("overflowing when scaled", 1e30, &[[49152.0, 0.0], [-49152.0, 0.0]], &|key| {
        [[49152.0, 32768.0][key % 2], 0.0]
    });
    for hidden in [200, KEYS] {
        check("-∞", 0.3, &[[1.0, 1.0]], &|key| {
            [if key < hidden { f64::NEG_INFINITY } else { 0.0 }, (key % 7) as f64]
        });
    }
    for bad in [f64::NAN, f64::INFINITY] {
        check("bad query", 0.3, &[[bad, 1.0], [1.0, 1.0]], &|key| [1.0, (key % 7) as f64]);
        check("bad key", 0.3, &[[1.0, 1.0]], &|key| [if key == 5 { bad } else { f64::NEG_INFINITY }, 0.0]);
    }
}

pub fn check_known_values<D: Attend<bf16>>(device: &D, kernel: &str) {
    let inputs = [90112.0, 90112.0, 1.0].map(|value| vec![bf16::from_f32(value); 3 * 128]);
    assert_eq!(run(device, kernel, 128, None, inputs), [1.0; 3 * 128]);
}

/// Only a few tiles have a huge score. With more tiles than multiprocessors, a block takes some again and not others.
pub fn check_scattered<D: Attend<bf16>>(device: &D, kernel: &str, tiles: usize) {
    let queries = Vec::from_iter((0..128 * tiles).map(|row| [if row % 2111 == 200 { 1e12 } else { 0.0 }, 1.0]));
    check_tokens::<bf16, D>(device, kernel, 0.3, &queries, &[[4000.0, 0.0], [3000.0, 1.0], [0.0, 2.0]]).unwrap();
}

/// Each token is these two elements, and then zeros.
fn check_tokens<T: Float + NumCast, D: Attend<T>>(
    device: &D,
    kernel: &str,
    scale: f32,
    queries: &[[f64; 2]],
    keys: &[[f64; 2]],
) -> Result<(), String> {
    let mut random = fastrand::Rng::with_seed(4);
    let values = Vec::from_iter(keys.iter().map(|_| Vec::from_iter((0..SIZE).map(|_| random.i8(-8..8) as f64))));
    let [queries, keys] =
        [queries, keys].map(|all| Vec::from_iter(all.iter().map(|start| [&start[..], &[0.0; SIZE - 2]].concat())));
    let join = |tokens: &Vec<Vec<f64>>| Vec::from_iter(tokens.iter().flatten().map(|&value| T::from(value).unwrap()));
    let results = run(device, kernel, SIZE, Some(scale), [&queries, &keys, &values].map(join));
    queries.iter().zip(results.chunks(SIZE)).enumerate().try_for_each(|(row, (query, results))| {
        compare::<T>(results, &attend(query, &keys, &values, scale.into()))
            .map_err(|error| format!("row {row}, {error}"))
    })
}

fn run<T: Float + NumCast, D: Attend<T>>(
    device: &D,
    kernel: &str,
    size: usize,
    scale: Option<f32>,
    inputs: [Vec<T>; 3],
) -> Vec<f64> {
    let buffers = inputs.each_ref().map(|input| device.upload(input).unwrap());
    let [q, k, v] = [0, 1, 2].map(|input| Matrix::row_major(&*buffers[input], inputs[input].len() / size, size));
    let (mut o, attention) = (device.upload(&inputs[0]).unwrap(), Attention::<D, T>::new(device, q, k, v));
    let attention = if let Some(scale) = scale { attention.scale(scale) } else { attention };
    attention.with_kernel(kernel).store(Matrix::row_major(&mut *o, q.rows(), size)).unwrap();
    device.download::<T>(&o).unwrap().iter().filter_map(T::to_f64).collect()
}
