//! Seeded programs on seeded tensors, compared with plain loops on any device.

use fastrand::Rng;
use num_traits::cast;
use warploom::backend::Device;
use warploom::block::Runs;
use warploom::layout::TensorLayout;
use warploom::tensor::{Element, Tensor};

use super::interpreters::{Brains, Bytes, Halves, Longs, PRODUCT_OPERATIONS, Shorts, Singles, TILE_OPERATIONS, Words};
use super::plain::{self, Grid};

/// A batch of matrices in a larger buffer, with random strides and alignment.
struct Strided<D: Device, T: Element> {
    layout: TensorLayout<(i32, i32, i32, i32)>,
    start: Vec<T>,
    buffer: Box<D::Buffer<T>>,
    matrices: Vec<Grid>,
}

impl<D: Device, T: Element + num_traits::NumCast> Strided<D, T> {
    /// With `is_aligned`, it suits the entry point that has vectors.
    fn new(
        device: &D,
        random: &mut Rng,
        [first, second]: [i32; 2],
        [rows, columns]: [i32; 2],
        is_aligned: bool,
        limit: i64,
    ) -> Self {
        let (mut strides, mut origin, mut length) = ([0; 4], if is_aligned { 16 } else { random.i64(0..20) }, 1);
        let (extents, mut order) = ([first, second, rows, columns], [3, 2, 1, 0]);
        random.shuffle(&mut order[usize::from(is_aligned || random.clone().bool())..]);
        for axis in order {
            let extent = i64::from(extents[axis].max(1));
            let is_reversed = !is_aligned && random.u8(..6) == 0;
            (strides[axis], origin) =
                if is_reversed { (-length, origin + length * (extent - 1)) } else { (length, origin) };
            length = if is_aligned { (length * extent + 15) / 16 * 16 } else { length * extent + random.i64(0..3) };
        }
        let layout = TensorLayout::new((first, second, rows, columns), strides.into()).starting_at(origin);
        let element = |_| cast(random.i64(-limit..=limit)).unwrap_or(T::one());
        let start = Vec::from_iter((0..length + 40).map(element));
        let mut tensor = Self { layout, buffer: device.upload(&start).unwrap(), start, matrices: Vec::new() };
        for batch in 0..first * second {
            let values = tensor.offsets(batch).map(|offset| cast(tensor.start[offset]).unwrap()).collect();
            tensor.matrices.push(Grid { size: [rows.into(), columns.into()], values });
        }
        tensor
    }

    fn offsets(&self, batch: i32) -> impl Iterator<Item = usize> {
        let (_, second, rows, columns) = self.layout.extents();
        (0..rows * columns)
            .map(move |at| self.layout.offset([batch / second, batch % second, at / columns, at % columns]) as usize)
    }

    /// The matrix that a batch of `batches` gets, where this tensor may be broadcast.
    fn of_batch(&mut self, batch: i32, batches: [i32; 2]) -> &mut Grid {
        let (first, second, ..) = self.layout.extents();
        &mut self.matrices[(batch / batches[1] % first * second + batch % batches[1] % second) as usize]
    }

    fn read(&self) -> Tensor<&D::Buffer<T>, (i32, i32, i32, i32)> {
        Tensor::new(&self.buffer, self.layout)
    }

    fn write(&mut self) -> Tensor<&mut D::Buffer<T>, (i32, i32, i32, i32)> {
        Tensor::new(&mut self.buffer, self.layout)
    }

    /// Whether the buffer holds the matrices, and is as it was between them.
    fn is_as_expected(&self, device: &D) -> bool {
        let mut expected = self.start.clone();
        for (batch, matrix) in (0..).zip(&self.matrices) {
            self.offsets(batch)
                .zip(&matrix.values)
                .for_each(|(offset, &value)| expected[offset] = cast(value).unwrap());
        }
        device.download::<T>(&self.buffer).unwrap() == expected
    }
}

/// What the two kinds of program draw alike.
struct Draw {
    random: Rng,
    is_aligned: bool,
    batches: [i32; 2],
    code: Vec<[i32; 4]>,
}

impl Draw {
    fn new(seed: u64, operations: i32, far: [i32; 2]) -> Self {
        let mut random = Rng::with_seed(seed);
        let (is_aligned, batches) = (random.bool(), [[1, 1], [1, 1], [1, 2], [2, 2]][random.usize(..4)]);
        let mut line = |_| {
            let mut offset =
                |far: i32| [0, 0, 16, -16, random.i32(-3..=3), random.i32(-40..40), far][random.usize(..7)];
            let (p, q) = (offset(far[0]), offset(far[1]));
            [random.i32(0..operations), p, q, random.i32(-1..6)]
        };
        let code = (0..2 + seed % 9).map(&mut line).collect();
        Self { random, is_aligned, batches, code }
    }

    /// An input may be broadcast along the batch axes, and may be empty.
    fn tensor<D: Device, T: Element + num_traits::NumCast>(
        &mut self,
        device: &D,
        is_input: bool,
        most: [i32; 2],
        limit: i64,
    ) -> Strided<D, T> {
        let batches = self.batches.map(|extent| if is_input && self.random.bool() { 1 } else { extent });
        let [rows, columns] =
            most.map(|most| if is_input && self.random.u8(..30) == 0 { 0 } else { self.random.i32(1..=most) });
        let columns = if self.is_aligned { (columns + 15) / 16 * 16 } else { columns };
        Strided::new(device, &mut self.random, batches, [rows, columns], self.is_aligned, limit)
    }
}

/// Runs the program of this seed on `device`, and panics unless it is right.
pub fn check<D>(device: &D, seed: u64)
where
    D: Runs<Bytes> + Runs<Shorts> + Runs<Words> + Runs<Longs> + Runs<Halves> + Runs<Brains> + Runs<Singles>,
{
    macro_rules! run {
        ($program:ty, $draw:ident, $($tensor:expr),*) => {
            let code = device.upload($draw.code.as_flattened()).unwrap();
            let result = <$program>::run(device, Tensor::row_major(&*code, ($draw.code.len() as i32, 4)), $($tensor),*);
            assert!(result.is_ok(), "seed {seed}, {:?}: {}", $draw.code, result.err().unwrap());
        };
    }
    macro_rules! on_tiles {
        ($program:ty, $element:ty, $size:expr) => {{
            let (mut draw, size) = (Draw::new(seed, TILE_OPERATIONS, [i32::MIN, i32::MAX]), $size);
            let most = size.map(|extent: i32| extent * 3 / 2 + 2);
            let (mut x, mut out) = (
                draw.tensor::<D, $element>(device, true, most, 100),
                draw.tensor::<D, $element>(device, false, most, 100),
            );
            let mut counts = draw.tensor::<D, i32>(device, true, [9, 50], 100);
            run!($program, draw, x.read(), out.write(), counts.write());
            for batch in 0..draw.batches.iter().product() {
                let (x, out, counts) = (
                    x.of_batch(batch, draw.batches),
                    out.of_batch(batch, draw.batches),
                    counts.of_batch(batch, draw.batches),
                );
                plain::on_tiles(&draw.code, batch.into(), x, out, counts, size.map(i64::from), |value| {
                    cast(value as $element).unwrap()
                });
            }
            assert!(
                out.is_as_expected(device) && counts.is_as_expected(device),
                "seed {seed} is wrong: {:?}",
                draw.code
            );
        }};
    }
    macro_rules! on_products {
        ($program:ty, $element:ty, $rows:expr) => {{
            let mut draw = Draw::new(seed, PRODUCT_OPERATIONS, [i32::MAX, i32::MAX]);
            let [mut a, mut b] =
                [[$rows + 20, 300], [200, 300]].map(|most| draw.tensor::<D, $element>(device, true, most, 2));
            let mut out = draw.tensor::<D, f32>(device, false, [$rows + 20, 80], 9);
            run!($program, draw, a.read(), b.read(), out.write());
            for batch in 0..draw.batches.iter().product() {
                let [a, b] = [&mut a, &mut b].map(|operand| &*operand.of_batch(batch, draw.batches));
                plain::on_products(&draw.code, a, b, out.of_batch(batch, draw.batches), [$rows, 64]);
            }
            assert!(out.is_as_expected(device), "seed {seed} is wrong: {:?}", draw.code);
        }};
    }
    match seed % 16 {
        0 => on_products!(Halves, warploom::half::f16, 128),
        1 => on_products!(Brains, warploom::half::bf16, 64),
        2 => on_products!(Singles, f32, 64),
        3..6 => on_tiles!(Bytes, u8, [4, 32]),
        6..9 => on_tiles!(Shorts, i16, [1, 1024]),
        9..12 => on_tiles!(Words, i32, [128, 8]),
        _ => on_tiles!(Longs, i64, [4, 64]),
    }
}
