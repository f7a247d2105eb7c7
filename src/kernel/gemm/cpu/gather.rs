//! The routine that copies matrices whose strides rule out vector accesses.

use super::matrices::{HostMatrix, pointer};
use crate::backend::{Backend, Pointer, PointerMut, Routine, Worker};
use crate::tensor::Element;

/// Copies a matrix, an element at a time, to one of the same extent. Either may have any strides.
pub fn gather<T: Element>(worker: &Worker, from: HostMatrix<T>, to: HostMatrix<T>) {
    let distance = |axis: usize| from.strides()[axis].unsigned_abs() + to.strides()[axis].unsigned_abs();
    let along_rows = from.rows() == 1 || from.columns() > 1 && distance(1) <= distance(0);
    worker.run_plain(if along_rows {
        Gather { from, to }
    } else {
        Gather { from: from.transposed(), to: to.transposed() }
    });
}

struct Gather<T> {
    from: HostMatrix<T>,
    to: HostMatrix<T>,
}

impl<B: Backend, T: Element> Routine<B> for Gather<T> {
    #[inline(always)]
    fn run(self, thread: B) {
        for row in 0..self.from.rows() {
            let [from, to] = [self.from, self.to].map(|matrix| pointer::<B, T>(thread, matrix.address_of(row, 0)));
            let copy = |from_step: i64, to_step: i64| {
                for column in 0..i64::from(self.from.columns()) {
                    to.offset(column * to_step).write(from.offset(column * from_step).read());
                }
            };
            // With the steps as constants, the compiler can use vectors after all.
            match (self.from.strides()[1], self.to.strides()[1]) {
                (0, 1) => copy(0, 1),
                (1, 1) => copy(1, 1),
                (from_step, to_step) => copy(from_step, to_step),
            }
        }
    }
}
