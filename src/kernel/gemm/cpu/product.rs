//! A checked GEMM, as addresses and strides.

use num_traits::One;

use super::finish::Corner;
use super::matrices::HostMatrix;
use super::word::Packable;
use crate::backend::Worker;
use crate::tensor::Element;

/// One matrix for each GEMM of a batch.
#[derive(Clone, Copy)]
pub struct Batch<T> {
    pub first: HostMatrix<T>,
    /// The batch stride, which is 0 if the whole batch shares one matrix.
    pub stride: i64,
}

impl<T: Element> Batch<T> {
    pub fn matrix(self, batch: u32) -> HostMatrix<T> {
        self.first.after(i64::from(batch) * self.stride)
    }

    fn transposed(self) -> Self {
        Self { first: self.first.transposed(), ..self }
    }
}

/// Applies an epilogue to a panel of sums.
pub type ApplyEpilogue<'a, S> = &'a (dyn Fn(&Worker, HostMatrix<S>, Corner) + Sync);

pub struct Product<'a, T: Packable> {
    /// A's columns are K, which is 0 if alpha is.
    pub a: Batch<T>,
    pub b: Batch<T>,
    /// Whether `b` is the address of a [`Prepacked`](super::Prepacked), and so its strides mean nothing.
    pub prepacked: bool,
    /// C is `None` if beta is 0. It may be D.
    pub c: Option<Batch<T::Destination>>,
    /// The bias, as a matrix that repeats it with a stride of 0.
    pub bias: Option<HostMatrix<T::Destination>>,
    pub d: Batch<T::Destination>,
    /// Whether D is really a matrix of the accumulator's type, which takes the sums as they are. There is then no alpha, bias
    /// or epilogue.
    pub is_wide: bool,
    /// Whether the sums are added to D. C must then be D, with a beta of 1, for the plans that need a last pass.
    pub adds: bool,
    pub batches: u32,
    pub alpha: T::Scalar,
    pub beta: T::Scalar,
    pub epilogue: Option<ApplyEpilogue<'a, T::Scalar>>,
    /// Whether this is the transpose of the caller's GEMM.
    pub transposed: bool,
}

impl<T: Packable<Scalar = f32>> Product<'_, T> {
    /// The GEMM that stores its sums as they are, or adds them.
    pub fn wide([a, b]: [HostMatrix<T>; 2], sums: HostMatrix<f32>, adds: bool) -> Self {
        let d = Batch { first: sums.cast(), stride: 0 };
        let [a, b] = [a, b].map(|first| Batch { first, stride: 0 });
        let (c, beta) = if adds { (Some(d), 1.0) } else { (None, 0.0) };
        let (bias, epilogue) = (None, None);
        Self {
            a,
            b,
            prepacked: false,
            c,
            bias,
            d,
            is_wide: true,
            adds,
            batches: 1,
            alpha: 1.0,
            beta,
            epilogue,
            transposed: false,
        }
    }
}

impl<T: Packable> Product<'_, T> {
    /// M, N and K.
    pub fn size(&self) -> [i32; 3] {
        [self.d.first.rows(), self.d.first.columns(), self.a.first.columns()]
    }

    /// Restates the GEMM as `Dᵀ = Bᵀ Aᵀ`, which is the same work on the same memory.
    pub fn transpose(&mut self) {
        (self.a, self.b, self.d) = (self.b.transposed(), self.a.transposed(), self.d.transposed());
        (self.c, self.bias) = (self.c.map(Batch::transposed), self.bias.map(HostMatrix::transposed));
        self.transposed = !self.transposed;
    }

    pub fn scales_or_adds(&self) -> bool {
        !self.alpha.is_one() || self.c.is_some() || self.bias.is_some()
    }

    /// Whether D is the accumulator unchanged, so that the micro-kernel can store it.
    pub fn is_plain(&self) -> bool {
        let rounds = size_of::<T::Destination>() < size_of::<T::Scalar>() && !self.is_wide;
        !rounds && (self.adds || !self.scales_or_adds()) && self.epilogue.is_none() && self.d.first.is_row_major()
    }
}
