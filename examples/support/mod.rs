//! Random tensors for the examples of block programs, and the comparison of their results.

#![allow(dead_code, reason = "no example uses all of it")]

use std::error::Error;

use num_traits::NumCast;
use warploom::backend::Device;
use warploom::shape::Dims;
use warploom::tensor::{Element, Tensor};

pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

pub trait Real: Element + NumCast {}

impl<T: Element + NumCast> Real for T {}

/// The elements of a large tensor repeat after this many, a prime, which makes it quick to fill.
const PERIOD: usize = 1_000_003;

/// A tensor with more elements than this is compared at a sample of them.
const MOST_COMPARED: usize = 1 << 17;

/// A row-major tensor on a device, and the elements that it started with.
pub struct Array<'a, D: Device, T: Element, E> {
    device: &'a D,
    buffer: Box<D::Buffer<T>>,
    extents: E,
    period: Vec<T>,
}

impl<'a, D: Device, T: Real, E: Dims> Array<'a, D, T, E> {
    pub fn from_fn(device: &'a D, extents: E, mut element: impl FnMut(&mut fastrand::Rng) -> T) -> Outcome<Self> {
        let (length, mut random) = (extents.size() as usize, fastrand::Rng::with_seed(SEEDS.replace(SEEDS.get() + 1)));
        let period = Vec::from_iter((0..length.min(PERIOD)).map(|_| element(&mut random)));
        let buffer = device.upload(&period.repeat(length.div_ceil(PERIOD))[..length])?;
        Ok(Self { device, buffer, extents, period })
    }

    /// Its elements are uniform from `-limit` to `limit`.
    pub fn random(device: &'a D, extents: E, limit: f64) -> Outcome<Self> {
        Self::from_fn(device, extents, |random| T::from(limit * (2.0 * random.f64() - 1.0)).expect("it is in range"))
    }

    /// An output, in which any element that is never written fails the comparison.
    pub fn nans(device: &'a D, extents: E) -> Outcome<Self> {
        Self::from_fn(device, extents, |_| T::from(f64::NAN).expect("it is a float"))
    }

    pub fn read(&self) -> Tensor<&D::Buffer<T>, E> {
        Tensor::row_major(&self.buffer, self.extents)
    }

    pub fn write(&mut self) -> Tensor<&mut D::Buffer<T>, E> {
        Tensor::row_major(&mut self.buffer, self.extents)
    }

    pub fn extent(&self, axis: usize) -> usize {
        self.extents.leaf(axis) as usize
    }

    /// The length of its last axis. All the others count as rows.
    pub fn columns(&self) -> usize {
        self.extent(E::RANK - 1)
    }

    /// What it started with at this row and column.
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.period[(row * self.columns() + column) % PERIOD].to_f64().expect("it is a number")
    }

    /// Compares what it holds now with `expected` of each row, which gives the value in each column.
    pub fn expect<Row: Fn(usize) -> f64>(&self, expected: impl Fn(usize) -> Row) -> Outcome {
        let (found, columns) = (self.device.download::<T>(&self.buffer)?, self.columns());
        // The first place and the last are among any sample.
        let sample = |count: usize, wanted: usize| {
            let taken = if found.len() > MOST_COMPARED { count.min(wanted) } else { count };
            (0..taken).map(move |index| index * (count - 1) / (taken - 1).max(1))
        };
        let tolerance = [2e-2, 5e-4, 1e-13][size_of::<T>() / 4];
        for row in sample(found.len() / columns.max(1), 24) {
            let expected = expected(row);
            let values = Vec::from_iter(sample(columns, 200).map(|column| (column, expected(column))));
            let size = (values.iter().map(|(_, value)| value * value).sum::<f64>() / values.len() as f64).sqrt();
            for (column, wanted) in values {
                let got = found[row * columns + column].to_f64().expect("it is a number");
                if got.is_nan() || (got - wanted).abs() > tolerance * (wanted.abs() + size) {
                    return Err(format!(
                        "at ({row}, {column}) of {} x {columns} it is {got}, not {wanted}",
                        found.len() / columns
                    )
                    .into());
                }
            }
        }
        Ok(())
    }
}

thread_local!(static SEEDS: std::cell::Cell<u64> = const { std::cell::Cell::new(1) });
