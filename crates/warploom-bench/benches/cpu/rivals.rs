//! Who races for each type. Each has had its result checked.

use std::rc::Rc;

use anyhow::Result;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use num_traits::{Float, NumCast, ToPrimitive};
use warploom::backend::Cpu;
use warploom::half::f16;
use warploom::kernel::{Gemm, GemmElement, Multiply, Prepacked};
use warploom::tensor::{Element, Order};
use warploom_bench::product::{Product, Shape};

use crate::openblas::OpenBlas;
use crate::options::Options;
use crate::peak;

pub struct Rival {
    pub name: &'static str,
    pub role: Role,
    pub run: Box<dyn FnMut()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The ratio is to the best of these.
    Peer,
    Other,
}

pub fn full_precision<T>(options: &Options, shape: Shape, openblas: Option<OpenBlas>) -> Result<Vec<Rival>>
where
    T: GemmElement<Destination = T> + Float + ComplexField,
    Cpu: Multiply<T>,
{
    let track = Track::<T>::new(shape, 1.0, if size_of::<T>() == 4 { 1e-4 } else { 1e-12 });
    let mut rivals = track.ours(options)?;
    if options.rust_peers {
        rivals.extend([track.enter("faer", Role::Peer, faer)?, track.enter("gemm", Role::Peer, gemm_crate)?]);
    }
    if let Some(openblas) = openblas {
        rivals.push(track.enter("OpenBLAS", Role::Peer, openblas.gemm::<T>()?)?);
    }
    if options.cpu.threads() == 1 {
        let cpu = options.cpu;
        let run = Box::new(move || peak::run::<T>(&cpu, shape.operations()));
        rivals.push(Rival { name: "FMA loop", role: Role::Other, run });
    }
    Ok(rivals)
}

/// The gemm crate has no `bf16`, so both types race its `f16`.
pub fn half_precision<T>(options: &Options, shape: Shape) -> Result<Vec<Rival>>
where
    T: GemmElement<Destination = T> + Float,
    Cpu: Multiply<T>,
{
    let tolerance = 4.0 * T::epsilon().to_f64().unwrap_or_default();
    let mut rivals = Track::<T>::new(shape, 1.0, tolerance).ours(options)?;
    if options.rust_peers {
        // It rounds its sums more than once.
        rivals.push(Track::<f16>::new(shape, 1.0, 0.1).enter("gemm f16", Role::Peer, gemm_crate)?);
    }
    Ok(rivals)
}

/// No peer multiplies `i8`, so it races warploom's own `f32`.
pub fn integers(options: &Options, shape: Shape) -> Result<Vec<Rival>> {
    let mut rivals = Track::<i8>::new(shape, 128.0, 0.0).ours(options)?;
    rivals.push(Track::<f32>::new(shape, 1.0, 1e-4).enter("our f32", Role::Peer, warploom(options.cpu))?);
    Ok(rivals)
}

/// The operands that rivals share.
struct Track<T> {
    product: Rc<Product<T>>,
    tolerance: f64,
}

impl<T: Element + NumCast> Track<T> {
    fn new(shape: Shape, limit: f64, tolerance: f64) -> Self {
        Self { product: Rc::new(Product::random(shape, limit)), tolerance }
    }

    fn enter<D: Element + ToPrimitive>(
        &self,
        name: &'static str,
        role: Role,
        multiply: impl Fn(&Product<T>, &mut [D]) + 'static,
    ) -> Result<Rival> {
        let (product, [m, n, _]) = (self.product.clone(), self.product.shape.size);
        let mut d = vec![D::one(); m * n];
        multiply(&product, &mut d);
        product.check(name, &d, self.tolerance)?;
        Ok(Rival { name, role, run: Box::new(move || multiply(&product, &mut d)) })
    }

    fn ours(&self, options: &Options) -> Result<Vec<Rival>>
    where
        T: GemmElement<Destination: ToPrimitive>,
        Cpu: Multiply<T>,
    {
        let (cpu, Product { shape, a, b }) = (options.cpu, &*self.product);
        let mut rivals = vec![self.enter("warploom", Role::Other, warploom(cpu))?];
        if options.prepacked {
            let weights = Prepacked::new(&cpu, shape.matrices(&a[..], &b[..], ()).1)?;
            rivals.push(self.enter("prepacked", Role::Other, move |Product { shape, a, .. }, d| {
                let (a, _, d) = shape.matrices(&a[..], &[], d);
                Gemm::prepacked(&cpu, a, &weights).store(d).expect("the sizes agree");
            })?);
        }
        Ok(rivals)
    }
}

fn warploom<T: GemmElement>(cpu: Cpu) -> impl Fn(&Product<T>, &mut [T::Destination])
where
    Cpu: Multiply<T>,
{
    move |product, d| {
        let (a, b, d) = product.shape.matrices(&product.a[..], &product.b[..], d);
        Gemm::<Cpu, T>::new(&cpu, a, b).store(d).expect("the sizes agree");
    }
}

fn faer<T: Float + ComplexField>(
    Product { shape: Shape { size: [m, n, k], b_order }, a, b }: &Product<T>,
    d: &mut [T],
) {
    let b = match b_order {
        Order::RowMajor => MatRef::from_row_major_slice(b, *k, *n),
        Order::ColumnMajor => MatRef::from_column_major_slice(b, *k, *n),
    };
    let (a, d) = (MatRef::from_row_major_slice(a, *m, *k), MatMut::from_row_major_slice_mut(d, *m, *n));
    faer::linalg::matmul::matmul(d, Accum::Replace, a, b, T::one(), Par::Seq);
}

fn gemm_crate<T: Float + 'static>(Product { shape, a, b }: &Product<T>, d: &mut [T]) {
    let ([m, n, k], [b_down, b_along]) = (shape.size, shape.matrices((), (), ()).1.strides());
    assert_eq!(d.len(), m * n);
    #[rustfmt::skip]
    // SAFETY: each buffer is just the size of its matrix.
    unsafe {
        gemm::gemm(
            m, n, k, d.as_mut_ptr(), 1, n as isize, false, a.as_ptr(), 1, k as isize, b.as_ptr(), b_along, b_down,
            T::zero(), T::one(), false, false, false, gemm::Parallelism::None,
        );
    };
}
