//! One product on random whole numbers, whose exact result any device must give.

use std::fmt::Debug;
use std::ops::DerefMut;

use warploom::backend::Device;
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, GemmElement, Multiply};
use warploom::tensor::{Element, Matrix, Order};

pub trait Number: Element {
    /// What fills the memory that a kernel must not use.
    const POISON: Self;

    fn of(value: i64) -> Self;
}

macro_rules! numbers {
    ($($number:ty: $poison:expr, $convert:expr;)*) => {$(
        impl Number for $number {
            const POISON: Self = $poison;

            fn of(value: i64) -> Self {
                $convert(value)
            }
        }
    )*};
}

numbers! {
    f32: f32::NAN, |value| value as f32;
    f64: f64::NAN, |value| value as f64;
    f16: f16::NAN, |value| f16::from_f64(value as f64);
    bf16: bf16::NAN, |value| bf16::from_f64(value as f64);
    i8: 101, |value| value as i8;
    i32: 1_000_003, |value| value as i32;
}

/// An element type whose whole product is in `Number`s.
pub trait Tested: Number + GemmElement<Scalar: Number, Destination: Number> {}

impl<T: Number + GemmElement<Scalar: Number, Destination: Number>> Tested for T {}

/// How a matrix lies in its buffer.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub order: Order,
    pub start: usize,
    pub padding: usize,
    /// Whether the products of a batch all use one matrix. D ignores it.
    pub shared: bool,
    /// What each stride, from row to row and from column to column, is then multiplied by.
    pub steps: [isize; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Addend {
    Matrix(Storage),
    Destination,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub size: [usize; 3],
    pub a: Storage,
    pub b: Storage,
    pub c: Addend,
    pub d: Storage,
    pub alpha: i64,
    pub beta: i64,
    pub batches: usize,
    pub bias: bool,
    pub relu: bool,
    pub kernel: Option<&'static str>,
    pub slices: Option<u32>,
}

/// Makes a device's buffers.
pub trait Buffers<D: Device> {
    fn holding<T: Element>(device: &D, elements: &[T]) -> impl DerefMut<Target = D::Buffer<T>> + use<Self, D, T>;
}

struct Uploaded;

impl<D: Device> Buffers<D> for Uploaded {
    fn holding<T: Element>(device: &D, elements: &[T]) -> impl DerefMut<Target = D::Buffer<T>> + use<D, T> {
        device.upload(elements).unwrap()
    }
}

pub const ROWS: Storage = Storage { order: Order::RowMajor, start: 0, padding: 0, shared: false, steps: [1, 1] };
pub const COLUMNS: Storage = Storage { order: Order::ColumnMajor, ..ROWS };

impl Storage {
    fn describe<B>(self, buffer: B, [batches, rows, columns]: [usize; 3]) -> Matrix<B> {
        let packed = Matrix::new(buffer, rows, columns, self.order);
        let (stride, lines) =
            (packed.leading_dimension() + self.padding, if self.order == Order::RowMajor { rows } else { columns });
        let mut matrix = packed.with_leading_dimension(stride).starting_at(self.start);
        let spread = self.steps.map(isize::unsigned_abs).into_iter().product::<usize>();
        if self.steps != [1, 1] {
            let (mut strides, inner) = (matrix.strides(), usize::from(self.order == Order::RowMajor));
            strides[inner] *= self.steps[inner];
            strides[1 - inner] *= self.steps[1 - inner] * self.steps[inner].abs();
            let back = |stride: isize, extent: usize| stride.min(0).unsigned_abs() * extent.saturating_sub(1);
            let start = self.start + back(strides[0], rows) + back(strides[1], columns);
            matrix = matrix.with_strides(strides[0], strides[1]).starting_at(start);
        }
        if self.shared { matrix } else { matrix.batched(batches, spread * lines * stride + self.padding) }
    }

    /// A buffer that ends with the matrix's last element, and has poison in every gap. `None` is poison too.
    fn fill<T: Number>(self, extent: [usize; 3], value: impl Fn(usize, usize, usize) -> Option<i64>) -> Vec<T> {
        let (matrix, mut buffer) = (self.describe((), extent), Vec::new());
        let ([_, rows, columns], [down, along]) = (extent, matrix.strides());
        for place in 0..matrix.batches() * rows * columns {
            let (batch, row, column) = (place / columns / rows, place / columns % rows, place % columns);
            let within = row as isize * down + column as isize * along;
            let index = (matrix.start() + batch * matrix.batch_stride()).strict_add_signed(within);
            buffer.resize(buffer.len().max(index + 1), T::POISON);
            buffer[index] = value(batch, row, column).map_or(T::POISON, T::of);
        }
        buffer
    }

    fn random(random: &mut fastrand::Rng) -> Self {
        let order = if random.bool() { Order::RowMajor } else { Order::ColumnMajor };
        let (shared, mut gap) = (random.u8(..4) == 0, || random.choice([0, 0, 0, 1, 3, 16]).unwrap());
        Self { order, start: gap(), padding: gap(), shared, steps: [1, 1] }
    }
}

impl Case {
    pub fn plain(size: [usize; 3]) -> Self {
        Self {
            size,
            a: ROWS,
            b: ROWS,
            c: Addend::Destination,
            d: ROWS,
            alpha: 1,
            beta: 0,
            batches: 1,
            bias: false,
            relu: false,
            kernel: None,
            slices: None,
        }
    }

    /// Half of the cases have sizes that allow aligned accesses.
    pub fn random(seed: u64, limit: [usize; 3]) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let unit = if random.bool() { 16 } else { 1 };
        Self {
            size: limit.map(|limit| random.usize(1..=limit).next_multiple_of(unit)),
            a: Storage::random(random),
            b: Storage::random(random),
            c: if random.bool() { Addend::Matrix(Storage::random(random)) } else { Addend::Destination },
            d: Storage { shared: false, ..Storage::random(random) },
            alpha: random.choice([1, 1, -2, 3]).unwrap(),
            beta: random.choice([0, 1, -3]).unwrap(),
            batches: random.choice([1, 1, 2, 3]).unwrap(),
            bias: random.bool(),
            relu: random.bool(),
            kernel: None,
            slices: random.choice([None, None, Some(2), Some(3)]).unwrap(),
        }
    }

    /// The nearest case that `kernel` can do with elements of `T`.
    pub fn for_kernel<T>(mut self, kernel: &'static str) -> Self {
        if size_of::<T>() == 1 && kernel != "dp4a" {
            (self.a.order, self.b.order) = (Order::RowMajor, Order::ColumnMajor);
        }
        Self { kernel: Some(kernel), slices: self.slices.filter(|_| kernel != "simd"), ..self }
    }

    pub fn check<T: Tested, D: Multiply<T>>(&self, device: &D) -> (Vec<T::Destination>, D::Report) {
        self.check_in::<T, D, Uploaded>(device)
    }

    /// Runs the product, with poison in whatever BLAS's rules leave unread, and compares the whole of D's buffer.
    pub fn check_in<T: Tested, D: Multiply<T>, B: Buffers<D>>(&self, device: &D) -> (Vec<T::Destination>, D::Report) {
        let ([m, n, k], batches) = (self.size, self.batches);
        let mut random = fastrand::Rng::with_seed((m * n + k) as u64);
        let [a, b, c, bias] = [m * k, n * k, m * n, n]
            .map(|count| Vec::from_iter((0..count * batches.max(1)).map(|_| random.i64(-4..=4))));
        let own = |storage: Storage, batch: usize| if storage.shared { 0 } else { batch };
        let row_of_a = |batch: usize, row: usize| &a[(own(self.a, batch) * m + row) * k..][..k];
        let column_of_b = |batch: usize, column: usize| &b[(own(self.b, batch) * n + column) * k..][..k];
        let c_storage = if let Addend::Matrix(storage) = self.c { storage } else { self.d };
        let old = |batch, row: usize, column: usize| {
            (self.beta != 0).then(|| c[(own(c_storage, batch) * m + row) * n + column])
        };
        let (of_a, of_b, of_d) = ([batches, m, k], [batches, k, n], [batches, m, n]);
        let expected = self.d.fill::<T::Destination>(of_d, |batch, row, column| {
            let sum: i64 = row_of_a(batch, row).iter().zip(column_of_b(batch, column)).map(|(a, b)| a * b).sum();
            let value = self.alpha * sum
                + self.beta * old(batch, row, column).unwrap_or(0)
                + i64::from(self.bias) * bias[column];
            Some(if self.relu { value.max(0) } else { value })
        });

        let used = self.alpha != 0;
        let a = self.a.fill::<T>(of_a, |batch, row, index| used.then(|| row_of_a(batch, row)[index]));
        let b = self.b.fill::<T>(of_b, |batch, index, column| used.then(|| column_of_b(batch, column)[index]));
        let (c, d): (Vec<T::Destination>, Vec<T::Destination>) = match self.c {
            Addend::Matrix(storage) => (storage.fill(of_d, old), self.d.fill(of_d, |_, _, _| None)),
            Addend::Destination => (Vec::new(), self.d.fill(of_d, old)),
        };
        let bias = Vec::<T::Destination>::from_iter(bias[..n].iter().map(|&value| Number::of(value)));
        let [a, b] = [a, b].map(|elements| B::holding(device, &elements));
        let [c, bias, mut d] = [c, bias, d].map(|elements| B::holding(device, &elements));

        let mut gemm = Gemm::<D, T>::new(device, self.a.describe(&*a, of_a), self.b.describe(&*b, of_b));
        gemm = match self.c {
            Addend::Matrix(storage) => gemm.plus(Number::of(self.beta), storage.describe(&*c, of_d)),
            Addend::Destination => gemm.plus_destination(Number::of(self.beta)),
        };
        gemm = if self.bias { gemm.bias(&*bias) } else { gemm };
        gemm = if self.relu { gemm.relu() } else { gemm };
        gemm = self.kernel.into_iter().fold(gemm, Gemm::with_kernel);
        gemm = self.slices.into_iter().fold(gemm, Gemm::with_split_k);
        let outcome = gemm.alpha(Number::of(self.alpha)).store(self.d.describe(&mut *d, of_d));
        let report = outcome.unwrap_or_else(|error| panic!("{self:?}\n{error}")).report;
        let d = device.download::<T::Destination>(&d).unwrap();
        assert_same(&d, &expected, self);
        (d, report)
    }
}

/// Equality, but a NaN equals a NaN.
#[expect(clippy::eq_op)]
fn assert_same<T: Element>(found: &[T], expected: &[T], context: &impl Debug) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let same = found == expected || (found != found && expected != expected);
        assert!(same, "element {index} is {found:?}, not {expected:?}, for {} in {context:?}", T::NAME);
    }
}
