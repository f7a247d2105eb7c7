//! A product with scales, groups, a gate or operands of another type, on whole numbers and powers of two. So any
//! device, by any plan, must give the exact result, but for the gate's exponential.

use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, Int4, Int4Weights, Multiply};
use warploom::tensor::{F8E4M3, F8E5M2, Matrix, Order};

/// What D holds at first. No result is this.
const UNTOUCHED: f32 = -49152.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scaled {
    Not,
    Whole,
    Lines,
    LinesByBlocksOfK,
    Blocks,
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub size: [usize; 3],
    pub batches: usize,
    pub groups: Option<Vec<i32>>,
    pub scales: [Scaled; 2],
    pub bias: bool,
    pub residual: bool,
    pub gate: bool,
    pub order_of_d: Order,
    /// Elements between the lines of D.
    pub padding: usize,
    /// The size of a group of int4 weights.
    pub group: usize,
    pub slices: Option<u32>,
    /// The most plans to try, spread evenly from the planner's choice to its last.
    pub plans: usize,
}

struct Data {
    a: Vec<f32>,
    /// Column-major.
    b: Vec<f32>,
    c: Vec<f32>,
    bias: Vec<f32>,
    scales: [Vec<f32>; 2],
}

impl Layer {
    pub fn plain(size: [usize; 3], plans: usize) -> Self {
        let (scales, order_of_d) = ([Scaled::Not; 2], Order::RowMajor);
        let (bias, residual, gate) = (false, false, false);
        Self {
            size,
            batches: 1,
            groups: None,
            scales,
            bias,
            residual,
            gate,
            order_of_d,
            padding: 0,
            group: 128,
            slices: None,
            plans,
        }
    }

    /// A layer for any types: only FP8 `is_fp8`, and int4 has no batch.
    pub fn random(seed: u64, limit: [usize; 3], is_fp8: bool, is_int4: bool, plans: usize) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let unit = if random.bool() { 16 } else { 2 };
        let size = limit.map(|limit| random.usize(1..=limit).next_multiple_of(unit));
        let kinds = [Scaled::Not, Scaled::Not, Scaled::Whole, Scaled::Lines, Scaled::LinesByBlocksOfK, Scaled::Blocks];
        let groups = (!is_int4 && random.u8(..3) == 0)
            .then(|| Vec::from_iter((0..random.usize(1..5)).map(|_| random.i32(-9..size[0] as i32 * 2 / 3))));
        let gate = random.u8(..4) == 0;
        let is_free = groups.is_none() && !is_int4;
        Self {
            batches: if is_free { random.usize(1..=2) } else { 1 },
            scales: [0; 2].map(|_| kinds[random.usize(..if is_fp8 { 6 } else { 4 })]),
            bias: random.bool(),
            residual: random.u8(..3) == 0,
            order_of_d: if is_free && !gate && random.u8(..4) == 0 { Order::ColumnMajor } else { Order::RowMajor },
            padding: random.choice([0, 0, 1, 8]).unwrap(),
            group: random.choice([32, 64, 128]).unwrap(),
            slices: random.choice([None, None, None, Some(2), Some(3)]).unwrap(),
            groups,
            gate,
            ..Self::plain(size, plans)
        }
    }

    fn matrices_of_b(&self) -> usize {
        self.groups.as_ref().map_or(self.batches, Vec::len)
    }

    /// The scales across an operand's lines and along K.
    fn scale_counts(&self, which: usize) -> [usize; 2] {
        let (lines, blocks) = (self.size[which], self.size[2].div_ceil(128));
        match self.scales[which] {
            Scaled::Not | Scaled::Whole => [1, 1],
            Scaled::Lines => [lines, 1],
            Scaled::LinesByBlocksOfK => [lines, blocks],
            Scaled::Blocks => [lines.div_ceil(128), blocks],
        }
    }

    fn scale_matrix<B>(&self, which: usize, buffer: B) -> Matrix<B> {
        let [lines, blocks] = self.scale_counts(which);
        Matrix::row_major(buffer, lines, blocks).batched([self.batches, self.matrices_of_b()][which], lines * blocks)
    }

    fn d_matrix<B>(&self, buffer: B) -> Matrix<B> {
        let packed = Matrix::new(buffer, self.size[0], self.size[1] >> u32::from(self.gate), self.order_of_d);
        let stride = packed.leading_dimension() + self.padding;
        let area = stride * if self.order_of_d == Order::RowMajor { packed.rows() } else { packed.columns() };
        packed.with_leading_dimension(stride).batched(self.batches, area)
    }

    fn data(&self) -> Data {
        let ([m, n, k], random) = (self.size, &mut fastrand::Rng::with_seed(self.size.iter().sum::<usize>() as u64));
        let counts = [self.batches * m * k, self.matrices_of_b() * n * k, self.batches * m * n, n];
        let [a, b, c, bias] = counts.map(|count| Vec::from_iter((0..count).map(|_| f32::from(random.i8(-3..=3)))));
        let scales = [0, 1].map(|which| {
            let form = self.scale_matrix(which, ());
            let choices = if self.scales[which] == Scaled::Not { &[1.0][..] } else { &[0.25, 0.5, 2.0] };
            Vec::from_iter((0..form.batches() * form.batch_stride()).map(|_| *random.choice(choices).unwrap()))
        });
        Data { a, b, c, bias, scales }
    }

    /// D's whole buffer, before rounding.
    fn expected(&self, data: &Data) -> Vec<f32> {
        let ([m, n, k], d) = (self.size, self.d_matrix(()));
        let mut expected = vec![UNTOUCHED; self.batches * d.batch_stride()];
        let owners = self.groups.as_ref().map(|sizes| {
            Vec::from_iter(sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size.max(0) as usize]))
        });
        for (batch, row) in (0..self.batches).flat_map(|batch| (0..m).map(move |row| (batch, row))) {
            let Some(of_b) = owners.as_ref().map_or(Some(batch), |owners| owners.get(row).copied()) else { continue };
            let scale = |which: usize, matrix: usize, line: usize, block: usize| {
                let [lines, blocks] = self.scale_counts(which);
                let line = if self.scales[which] == Scaled::Blocks { line / 128 } else { line % lines };
                data.scales[which][(matrix * lines + line) * blocks + block % blocks]
            };
            let value = |column: usize| {
                let (a, b) = (&data.a[(batch * m + row) * k..][..k], &data.b[(of_b * n + column) * k..][..k]);
                let blocks = a.chunks(128).zip(b.chunks(128)).enumerate().map(|(block, (a, b))| {
                    let sum: f32 = a.iter().zip(b).map(|(a, b)| a * b).sum();
                    sum * scale(0, batch, row, block) * scale(1, of_b, column, block)
                });
                let residual = f32::from(self.residual) * 2.0 * data.c[(batch * m + row) * n + column];
                0.5 * blocks.sum::<f32>() + residual + f32::from(self.bias) * data.bias[column]
            };
            for column in 0..d.columns() {
                let gated = |gate: f32, up: f32| gate / (1.0 + (-gate).exp()) * up;
                let at = batch * d.batch_stride() + row * d.strides()[0] as usize + column * d.strides()[1] as usize;
                expected[at] = if self.gate { gated(value(2 * column), value(2 * column + 1)) } else { value(column) };
            }
        }
        expected
    }

    /// Packs whole numbers from -3 to 3, with random zero points and scales, and returns what they stand for in `b`.
    fn codes(&self, b: &mut [f32]) -> (Vec<u8>, Vec<f32>, Vec<u8>) {
        let ([_, n, k], random) = (self.size, &mut fastrand::Rng::with_seed(1));
        let groups = k.div_ceil(self.group);
        let zeros = Vec::from_iter((0..n * groups).map(|_| random.u8(3..=12)));
        let scales = Vec::from_iter((0..n * groups).map(|_| random.choice([-1.0, 0.5, 2.0]).unwrap()));
        let codes = b.iter_mut().enumerate().map(|(at, weight)| {
            let group = at / k * groups + at % k / self.group;
            let code = (*weight + f32::from(zeros[group])) as u8;
            *weight *= scales[group];
            code
        });
        (codes.collect(), scales, zeros)
    }
}

/// Defines a function that checks a layer with these types. `$b` makes B, and `$gemm` starts the GEMM.
macro_rules! checks {
    ($($name:ident: $T:ty = $A:ty, $B:ty, $b:ident, $gemm:ident;)*) => {$(
        pub fn $name<D: Multiply<$T, $A, $B>>(device: &D, layer: &Layer) -> Vec<D::Report> {
            #[allow(unused_mut)]
            let ([m, n, k], mut data) = (layer.size, layer.data());
            let b = $b!(device, layer, data, $B, $T);
            let results = |values: &[f32]| device.upload(&Vec::from_iter(values.iter().map(|&x| <$T>::of(x)))).unwrap();
            let a = device.upload(&Vec::from_iter(data.a.iter().map(|&x| <$A>::of(x)))).unwrap();
            let (c, bias, expected) = (results(&data.c), results(&data.bias), layer.expected(&data));
            let [of_a, of_b] = data.scales.each_ref().map(|scales| device.upload(scales).unwrap());
            let sizes = device.upload(layer.groups.as_deref().unwrap_or_default()).unwrap();
            let gemm = || {
                let a = Matrix::row_major(&*a, m, k).batched(layer.batches, m * k);
                let mut gemm = $gemm!(device, layer, a, b, $T, $A, $B).alpha(0.5);
                if layer.scales[0] != Scaled::Not {
                    gemm = gemm.scale_a(layer.scale_matrix(0, &*of_a));
                }
                if layer.scales[1] != Scaled::Not {
                    gemm = gemm.scale_b(layer.scale_matrix(1, &*of_b).transposed());
                }
                gemm = if layer.groups.is_some() { gemm.grouped(&*sizes) } else { gemm };
                gemm = if layer.bias { gemm.bias(&*bias) } else { gemm };
                gemm = if layer.gate { gemm.swiglu() } else { gemm };
                let c = Matrix::row_major(&*c, m, n).batched(layer.batches, m * n);
                gemm = if layer.residual { gemm.plus(2.0, c) } else { gemm };
                layer.slices.into_iter().fold(gemm, Gemm::with_split_k)
            };
            let fresh = || results(&vec![UNTOUCHED; expected.len()]);
            let plans = gemm().plans(layer.d_matrix(&mut *fresh())).unwrap_or_else(|error| panic!("{layer:?}\n{error}"));
            let check = |plan| {
                let mut d = fresh();
                let outcome = gemm().with_plan(plan).store(layer.d_matrix(&mut *d));
                let report = outcome.unwrap_or_else(|error| panic!("{layer:?}\n{plan:?}\n{error}")).report;
                for (at, (found, &exact)) in device.download::<$T>(&d).unwrap().into_iter().zip(&expected).enumerate() {
                    let (found, rounded) = (f32::from(found), f32::from(<$T>::of(exact)));
                    let is_right = found == rounded || layer.gate && (found - exact).abs() <= 0.008 * exact.abs() + 1e-6;
                    assert!(is_right, "element {at} is {found}, not {exact}, in {layer:?}\n{plan:?}");
                }
                report
            };
            plans.iter().copied().step_by(plans.len().div_ceil(layer.plans)).map(check).collect()
        }
    )*};
}

macro_rules! dense {
    ($device:ident, $layer:ident, $data:ident, $B:ty, $T:ty) => {
        $device.upload(&Vec::from_iter($data.b.iter().map(|&x| <$B>::of(x)))).unwrap()
    };
}

macro_rules! packed {
    ($device:ident, $layer:ident, $data:ident, $B:ty, $T:ty) => {{
        let ([_, n, k], (codes, scales, zeros)) = ($layer.size, $layer.codes(&mut $data.b));
        let (scales, groups) = (Vec::from_iter(scales.into_iter().map(<$T>::of)), k.div_ceil($layer.group));
        let (codes, zeros) = (Matrix::column_major(&codes[..], k, n), Matrix::column_major(&zeros[..], groups, n));
        let weights = Int4Weights::pack(codes, Matrix::column_major(&scales[..], groups, n), Some(zeros), $layer.group);
        weights.unwrap().upload($device).unwrap()
    }};
}

macro_rules! mixed {
    ($device:ident, $layer:ident, $a:ident, $b:ident, $T:ty, $A:ty, $B:ty) => {{
        let [_, n, k] = $layer.size;
        Gemm::<D, $T>::mixed::<$A, $B>(
            $device,
            $a,
            Matrix::column_major(&*$b, k, n).batched($layer.matrices_of_b(), n * k),
        )
    }};
}

macro_rules! int4 {
    ($device:ident, $layer:ident, $a:ident, $b:ident, $T:ty, $A:ty, $B:ty) => {
        Gemm::<D, $T>::int4($device, $a, &$b)
    };
}

checks! {
    of_f32: f32 = f32, f32, dense, mixed;
    of_f16: f16 = f16, f16, dense, mixed;
    of_bf16: bf16 = bf16, bf16, dense, mixed;
    f32_of_f16: f32 = f16, f16, dense, mixed;
    f32_of_bf16: f32 = bf16, bf16, dense, mixed;
    bf16_of_e4m3: bf16 = F8E4M3, F8E4M3, dense, mixed;
    f16_of_e4m3: f16 = F8E4M3, F8E4M3, dense, mixed;
    f32_of_both_formats: f32 = F8E4M3, F8E5M2, dense, mixed;
    f16_of_e5m2: f16 = F8E5M2, F8E5M2, dense, mixed;
    f16_of_int4: f16 = f16, Int4, packed, int4;
    bf16_of_int4: bf16 = bf16, Int4, packed, int4;
}

trait Real {
    fn of(value: f32) -> Self;
}

macro_rules! reals {
    ($($real:ty = $convert:expr),*) => {$(
        impl Real for $real {
            fn of(value: f32) -> Self {
                $convert(value)
            }
        }
    )*};
}

reals!(
    f32 = f32::from,
    f16 = f16::from_f32,
    bf16 = bf16::from_f32,
    F8E4M3 = F8E4M3::from_f32,
    F8E5M2 = F8E5M2::from_f32
);

/// Checks random layers of every type that `hopper` has, each by up to `plans` plans.
macro_rules! check_every_type {
    ($device:expr, $seeds:expr, $limit:expr, $plans:expr, $adjust:expr) => {
        for seed in $seeds {
            let layer = |salt: u64, is_fp8, is_int4| {
                ($adjust)(layer::Layer::random(16 * seed + salt, $limit, is_fp8, is_int4, $plans))
            };
            layer::of_f16($device, &layer(0, false, false));
            layer::of_bf16($device, &layer(1, false, false));
            layer::f32_of_f16($device, &layer(2, false, false));
            layer::f32_of_bf16($device, &layer(3, false, false));
            layer::bf16_of_e4m3($device, &layer(4, true, false));
            layer::f16_of_e4m3($device, &layer(5, true, false));
            layer::f32_of_both_formats($device, &layer(6, true, false));
            layer::f16_of_e5m2($device, &layer(7, true, false));
            layer::f16_of_int4($device, &layer(8, false, true));
            layer::bf16_of_int4($device, &layer(9, false, true));
        }
    };
}
pub(crate) use check_every_type;
