//! Checks a product's arrays, and runs its GEMMs.

use num_traits::One;
use warploom::backend::TensorCoreElement;
use warploom::half::{bf16, f16};
use warploom::kernel::{self, Factor, Fused, Gemm, GemmElement, Int4, Multiply};
use warploom::tensor::{Element, Float, Matrix, Order};

use super::batches::{self, Operand, Product};
use super::{Activation, MatmulOptions};
use crate::array::Place;
use crate::device::Lend;
use crate::lent::{Launch, Lent};
use crate::ops::strides::{Fitted, optional_vector};
use crate::{Array, DataType, Error, Result};

/// The bytes before the records, in the stored form of int4 weights.
const INT4_HEADER: usize = 32;

/// A CPU takes any strides. A card needs an order and a leading dimension, and some of its kernels one order.
pub fn fits(array: &Array, operand: Operand<'_>, order: Option<Order>) -> bool {
    let form = operand.form();
    array.place == Place::Cpu || form.check(usize::MAX).is_ok() && order.is_none_or(|order| order == form.order())
}

/// All of a product but B, ready for any device.
pub struct Call<'a> {
    a: Fitted<'a>,
    residual: Option<Fitted<'a>>,
    bias: Option<Fitted<'a>>,
    group_sizes: Option<Fitted<'a>>,
    options: &'a MatmulOptions<'a>,
    product: Product,
    pub d: Array,
}

type Input<'a, D, T> = Matrix<&'a <D as warploom::backend::Device>::Buffer<T>>;
type Builder<'a, D, T, A, B> = Gemm<'a, D, T, kernel::Activation, A, B>;

/// What starts one GEMM, whose B is stored as elements of `S`.
struct Factors<'a, D: Lend, A: Element, S: Element> {
    device: &'a D,
    a: Input<'a, D, A>,
    b: Input<'a, D, S>,
    records: &'a D::Buffer<S>,
    scales: [Option<Input<'a, D, f32>>; 2],
    group_sizes: Option<&'a D::Buffer<i32>>,
    activation: Option<Activation>,
}

impl<'a, D: Lend, A: Element, S: Element> Factors<'a, D, A, S> {
    /// Adds the options that need an accumulator of `f32`.
    fn refine<T: GemmElement<Scalar = f32>, B: Factor>(
        &self,
        mut gemm: Builder<'a, D, T, A, B>,
    ) -> Builder<'a, D, T, A, B>
    where
        D: Multiply<T, A, B>,
        kernel::Activation: Fused<T>,
    {
        gemm = self.scales[0].into_iter().fold(gemm, Gemm::scale_a);
        gemm = self.scales[1].into_iter().fold(gemm, Gemm::scale_b);
        gemm = self.group_sizes.into_iter().fold(gemm, Gemm::grouped);
        match self.activation {
            Some(Activation::Gelu) => gemm.gelu(),
            Some(Activation::SwiGlu) => gemm.swiglu(),
            _ => gemm,
        }
    }
}

impl<'a> Call<'a> {
    pub fn new(
        a: &'a Array,
        b: Operand<'_>,
        needs_rows: bool,
        result_type: DataType,
        options: &'a MatmulOptions<'a>,
    ) -> Result<Self> {
        let (has_scales, is_grouped) = (options.scale_a.or(options.scale_b).is_some(), options.group_sizes.is_some());
        if (has_scales || is_grouped) && (a.shape().len(), b.shape.len()) != (2, 2 + usize::from(is_grouped)) {
            let needed = if is_grouped { "groups need [m, k] and [groups, k, n]" } else { "scales need two matrices" };
            return Err(Error::Argument(format!("the shapes are {:?} and {:?}, but {needed}", a.shape(), b.shape)));
        }
        let a = a.copied_unless(fits(a, Operand::left(a), needs_rows.then_some(Order::RowMajor)))?;
        let mut shape = batches::shape(Operand::left(&a), b, is_grouped)?;
        let residual = options.residual.map(|c| {
            c.with_shape("residual", &shape)?.copied_unless(fits(c, Operand::result(c, a.shape(), b.shape), None))
        });
        let residual = residual.transpose()?;
        if options.activation == Some(Activation::SwiGlu) {
            let columns = shape.last_mut().filter(|columns| b.shape.len() > 1 && columns.is_multiple_of(2));
            let reason = || format!("its shape is {:?}, and SwiGLU takes its columns in pairs", b.shape);
            *columns.ok_or_else(|| Error::argument("b", reason()))? /= 2;
        }
        let d = a.empty(result_type, &shape)?;
        let [c, of_d] = [residual.as_deref().unwrap_or(&d), &d].map(|array| Operand::result(array, a.shape(), b.shape));
        let product = Product::new([Operand::left(&a), b, c, of_d], is_grouped);
        let (bias, group_sizes) =
            (optional_vector("bias", options.bias)?, optional_vector("group_sizes", options.group_sizes)?);
        Ok(Self { a, residual, bias, group_sizes, options, product, d })
    }

    pub fn no_kernel(&self, b: DataType) -> Error {
        let (place, a, d) = (self.a.place, self.a.data_type(), self.d.data_type());
        Error::Type(format!("no kernel on {place} multiplies {a} by {b} to give {d}"))
    }

    pub fn dense<D: Lend + Multiply<T>, T: GemmElement<Scalar = f32>>(&mut self, on: Launch<D>, b: &Array) -> Result<()>
    where
        kernel::Activation: Fused<T>,
    {
        self.run::<D, T, T, T, T>(on, b, 0, |given| given.refine(Gemm::new(given.device, given.a, given.b)))
    }

    /// For `i8` and `f64`.
    pub fn exact<D: Lend + Multiply<T>, T: GemmElement>(&mut self, on: Launch<D>, b: &Array) -> Result<()>
    where
        kernel::Activation: Fused<T>,
    {
        let &MatmulOptions { scale_a, scale_b, group_sizes, activation, .. } = self.options;
        if scale_a.or(scale_b).or(group_sizes).is_some() || activation.is_some_and(|other| other != Activation::Relu) {
            return Err(Error::Type(format!("a product of {} takes no scales, groups, GELU or SwiGLU", b.data_type())));
        }
        self.run::<D, T, T, T, T>(on, b, 0, |given| Gemm::new(given.device, given.a, given.b))
    }

    pub fn mixed<D: Lend + Multiply<T, A, B>, T: GemmElement<Scalar = f32>, A: Element, B: Element>(
        &mut self,
        on: Launch<D>,
        b: &Array,
    ) -> Result<()>
    where
        kernel::Activation: Fused<T>,
    {
        self.run::<D, T, A, B, B>(on, b, 0, |given| given.refine(Gemm::<D, T>::mixed(given.device, given.a, given.b)))
    }

    pub fn fp8<D, A: Element, B: Element>(&mut self, on: Launch<D>, b: &Array) -> Result<()>
    where
        D: Lend + Multiply<f16, A, B> + Multiply<bf16, A, B> + Multiply<f32, A, B>,
    {
        match self.d.data_type() {
            DataType::F16 => self.mixed::<D, f16, A, B>(on, b),
            DataType::Bf16 => self.mixed::<D, bf16, A, B>(on, b),
            DataType::F32 => self.mixed::<D, f32, A, B>(on, b),
            _ => Err(self.no_kernel(b.data_type())),
        }
    }

    pub fn int4<D: Lend + Multiply<T, T, Int4>, T>(&mut self, on: Launch<D>, stored: &Array, group: usize) -> Result<()>
    where
        T: GemmElement<Scalar = f32> + Float + TensorCoreElement,
        kernel::Activation: Fused<T>,
    {
        self.run::<D, T, T, Int4, u8>(on, stored, INT4_HEADER, |given| {
            given.refine(Gemm::int4_records(given.device, given.a, given.records, given.b.columns(), group))
        })
    }

    /// Runs each GEMM that `start` describes. B's memory starts after its first `skipped` elements.
    fn run<D: Lend + Multiply<T, A, B>, T: GemmElement, A: Element, B: Factor, S: Element>(
        &mut self,
        mut on: Launch<D>,
        b: &Array,
        skipped: usize,
        start: impl for<'b> Fn(Factors<'b, D, A, S>) -> Builder<'b, D, T, A, B>,
    ) -> Result<()>
    where
        kernel::Activation: Fused<T>,
    {
        let (&MatmulOptions { scale_a, scale_b, activation, .. }, product) = (self.options, &self.product);
        for [of_a, of_b, of_c, of_d] in product.offsets() {
            on.next_kernel();
            let (a, b) = (on.read::<A>("a", &self.a)?, on.read_after::<S>("b", b, skipped)?);
            let residual = on.read_optional::<T::Destination>("residual", self.residual.as_deref())?;
            let bias = on.read_optional::<T::Destination>("bias", self.bias.as_deref())?;
            let sizes = on.read_optional_indices("group_sizes", self.group_sizes.as_deref())?;
            let scales = [lend_scales(&on, "scale_a", scale_a)?, lend_scales(&on, "scale_b", scale_b)?];
            let mut gemm = start(Factors {
                device: on.device(),
                a: a.matrix(product.a, of_a),
                b: b.matrix(product.b, of_b),
                records: b.buffer(),
                scales: scales.each_ref().map(|scales| scales.as_ref().map(|(lent, form)| lent.matrix(*form, 0))),
                group_sizes: sizes.as_ref().map(Lent::buffer),
                activation,
            });
            gemm = residual.iter().fold(gemm, |gemm, c| gemm.plus(One::one(), c.matrix(product.c, of_c)));
            gemm = bias.iter().fold(gemm, |gemm, bias| gemm.bias(bias.buffer()));
            gemm = if activation == Some(Activation::Relu) { gemm.relu() } else { gemm };
            gemm.store(on.write::<T::Destination>("d", &mut self.d)?.matrix_mut(product.d, of_d))?;
        }
        Ok(())
    }
}

type Scales<'a, D> = Option<(Lent<D, f32, &'a Array>, Matrix<()>)>;

fn lend_scales<'a, D: Lend>(on: &'a Launch<D>, name: &'static str, scales: Option<&'a Array>) -> Result<Scales<'a, D>> {
    scales.map(|scales| Ok((on.read(name, scales)?, batches::scales(name, scales)?))).transpose()
}
