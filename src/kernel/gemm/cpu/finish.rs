//! The epilogue on a CPU, which finishes a panel's accumulator while it is still in the L1 cache.

use num_traits::One;
use typenum::{U1, U2, U16};

use super::gather::gather;
use super::matrices::{HostMatrix, Scratch, pointer, starts};
use super::product::Product;
use super::tiles::{Core, Predicated, Regular};
use super::word::{Packable, Word};
use crate::backend::{Backend, Pointer, PointerMut, Routine, Worker};
use crate::kernel::gemm::element::Sum;
use crate::kernel::{Epilogue, GemmElement, Position};
use crate::shape::{Extent, Times};
use crate::tensor::{Element, ElementType, Fragment};
use crate::{Token, unroll};

/// The position of a panel's first element, in the GEMM that the loops compute.
#[derive(Clone, Copy)]
pub struct Corner {
    pub at: Position,
    /// Whether that GEMM is the transpose of the caller's.
    pub transposed: bool,
}

/// Scales `sums`, adds C and the bias, applies the epilogue and stores D. Each staging buffer has room for one panel.
/// `is_of_dot_products` says that a dot-product instruction made the sums.
pub fn finish<T: Packable>(
    worker: &Worker,
    product: &Product<'_, T>,
    at: Position,
    sums: HostMatrix<T::Scalar>,
    stagings: [Scratch; 2],
    is_of_dot_products: bool,
) {
    if product.is_wide && !T::IS_WORD {
        // Only floats are wide. The stagings have room for the accumulator's type.
        let wide = Product::<f32>::wide([sums.cast(); 2], product.d.first.cast(), product.adds);
        return finish(worker, &wide, at, sums.cast(), stagings, false);
    }
    let own = |whole: HostMatrix<T::Destination>| {
        whole.rows_from(at.row, sums.rows()).columns_from(at.column, sums.columns())
    };
    let staged = |staging: Scratch| staging.matrix(sums.columns(), [sums.rows(), sums.columns()]);
    let in_rows = |addend: HostMatrix<T::Destination>, staging: Scratch| {
        if addend.is_row_major() {
            return addend;
        }
        gather(worker, addend, staged(staging));
        staged(staging)
    };
    let c = product.c.map(|c| (product.beta, in_rows(own(c.matrix(at.batch)), stagings[0])));
    let bias = product.bias.map(|bias| (One::one(), in_rows(own(bias), stagings[1])));
    let mut pass = Pass::<T> { sums, alpha: product.alpha, addends: [c, bias], d: None, is_of_dot_products };
    if let Some(epilogue) = product.epilogue {
        if product.scales_or_adds() {
            worker.run(pass);
        }
        epilogue(worker, sums, Corner { at, transposed: product.transposed });
        // An epilogue may have made subnormals, which the quick rounding would lose.
        (pass.alpha, pass.addends, pass.is_of_dot_products) = (One::one(), [None; 2], false);
    }

    let d = own(product.d.matrix(at.batch));
    worker.run(Pass { d: Some(if d.is_row_major() { d } else { staged(stagings[0]) }), ..pass });
    if !d.is_row_major() {
        gather(worker, staged(stagings[0]), d);
    }
}

/// Rounds `alpha * sums + addends` into `d`. If there is no `d`, the result goes back into `sums`.
#[derive(Clone, Copy)]
struct Pass<T: Packable> {
    /// The accumulator, whose rows are padded to whole vectors.
    sums: HostMatrix<T::Scalar>,
    alpha: T::Scalar,
    /// C and the bias, each with its factor.
    addends: [Option<Addend<T>>; 2],
    d: Option<HostMatrix<T::Destination>>,
    is_of_dot_products: bool,
}

type Addend<T> = (<T as GemmElement>::Scalar, HostMatrix<<T as GemmElement>::Destination>);

impl<B: Core, T: Packable> Routine<B> for Pass<T> {
    #[inline(always)]
    fn run(self, thread: B) {
        type Lanes<B, T> = <<T as GemmElement>::Scalar as Word>::Lanes<B>;
        let (lanes, columns) = (Lanes::<B, T>::VALUE as i32, self.sums.columns());
        let only_rounds = self.alpha.is_one() && self.addends.iter().all(Option::is_none);
        for row in 0..self.sums.rows() {
            let mut done = 0;
            // After a short K on AMX, this loop is most of the work.
            if let Some(d) = self.d.filter(|_| only_rounds) {
                // The level that multiplies `bf16` as it is can also round to it, and has flushed any subnormals already.
                if const { matches!(T::ELEMENT_TYPE, ElementType::Bf16) && B::VECTOR_BYTES == 64 }
                    && self.is_of_dot_products
                {
                    let (from, to) = (
                        pointer::<B, f32>(thread, self.sums.address_of(row, 0)),
                        pointer::<B, u16>(thread, d.address_of(row, 0)),
                    );
                    for pair in 0..i64::from(columns / (2 * lanes)) {
                        let half = |which: i64| from.offset((2 * pair + which) * i64::from(lanes)).load::<B::Singles>();
                        let words = thread.round_to_bf16([half(0), half(1)]);
                        to.offset(2 * pair * i64::from(lanes)).store(words.recast::<u16, Times<B::Singles, U2>>());
                    }
                    done = columns & -(2 * lanes);
                }
                let mut sums = Regular::<_, Lanes<B, T>>::new(self.sums.view(thread), row, done);
                let mut d = Regular::<_, Lanes<B, T>>::new(d.view(thread), row, done);
                (done / lanes..columns / lanes).for_each(
                    #[inline(always)]
                    |_| d.put(T::narrow(thread, sums.take::<Lanes<B, T>>())),
                );
                done = columns & -lanes;
            }
            for column in starts(columns - done, lanes).map(|column| done + column) {
                let mut sums = Regular::<_, Lanes<B, T>>::new(self.sums.view(thread), row, column);
                let mut values = Sum::multiply(thread, self.alpha, sums.below::<Lanes<B, T>>(0));
                unroll!(B, U2, |index| if let Some((factor, addend)) = self.addends[index] {
                    let addend = Predicated::<_, Lanes<B, T>>::new(addend.view(thread), row, column).take();
                    values = thread.multiply_add(factor, T::widen(thread, addend), values);
                });
                match self.d {
                    Some(d) => {
                        Predicated::<_, Lanes<B, T>>::new(d.view(thread), row, column).put(T::narrow(thread, values))
                    }
                    None => sums.put(values),
                }
            }
        }
    }
}

/// Passes each of the sums through an epilogue. It is the only routine that is compiled again for each epilogue.
pub struct Apply<S, E> {
    pub epilogue: E,
    pub sums: HostMatrix<S>,
    pub corner: Corner,
}

impl<B: Backend, S: Element, E: Epilogue<S>> Routine<B> for Apply<S, E> {
    #[inline(always)]
    fn run(self, thread: B) {
        self.epilogue.specialise(
            Token,
            #[inline(always)]
            |epilogue| Self { epilogue, ..self }.sweep(thread),
        );
    }
}

impl<S: Element, E: Epilogue<S>> Apply<S, E> {
    #[inline(always)]
    fn sweep<B: Backend>(&self, thread: B) {
        let whole = self.sums.columns() & -(U16::VALUE as i32);
        for row in 0..self.sums.rows() {
            for column in starts(whole, U16::VALUE as i32) {
                self.apply::<B, U16>(thread, row, column);
            }
            for column in whole..self.sums.columns() {
                self.apply::<B, U1>(thread, row, column);
            }
        }
    }

    #[inline(always)]
    fn apply<B: Backend, N: Extent>(&self, thread: B, row: i32, column: i32) {
        let mut sums = Regular::<_, N>::new(self.sums.view(thread), row, column);
        let mut values: Fragment<S, N> = sums.below(0);
        let Corner { at, transposed } = self.corner;
        self.epilogue.apply_all(
            Token,
            thread,
            &mut values,
            #[inline(always)]
            |index| {
                let (row, column) = (at.row + row, at.column + column + index as i32);
                if transposed { Position { row: column, column: row, ..at } } else { Position { row, column, ..at } }
            },
        );
        sums.put(values);
    }
}
