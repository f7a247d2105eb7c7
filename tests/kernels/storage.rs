//! Batches of matrices with gaps, which no kernel may read or write.

use num_traits::NumCast;
use warploom::tensor::{Element, Matrix, Order};

#[derive(Clone, Copy, Debug)]
pub struct Storage {
    /// Batches, lines, and the length of a line.
    pub size: [usize; 3],
    /// The elements before each line.
    pub gap: usize,
}

impl Storage {
    pub fn index(self, [batch, line, place]: [usize; 3]) -> usize {
        (batch * self.size[1] + line) * (self.gap + self.size[2]) + self.gap + place
    }

    pub fn places(self) -> impl Iterator<Item = [usize; 3]> {
        let [batches, lines, length] = self.size;
        (0..batches * lines * length).map(move |index| [index / length / lines, index / length % lines, index % length])
    }

    /// A buffer that ends with its last element. The gaps have every bit set, which for a float is a NaN.
    pub fn fill<T: Element>(self, mut element: impl FnMut([usize; 3]) -> T) -> Vec<T> {
        let mut buffer = self.blank();
        self.places().for_each(|place| buffer[self.index(place)] = element(place));
        buffer
    }

    pub fn blank<T: Element>(self) -> Vec<T> {
        let gap = warploom::bytemuck::pod_read_unaligned(&[0xff; 8][..size_of::<T>()]);
        vec![gap; self.size[0] * self.size[1] * (self.gap + self.size[2])]
    }

    pub fn matrix<Buffer>(self, buffer: Buffer, order: Order) -> Matrix<Buffer> {
        let [batches, lines, length] = self.size;
        let matrix = Matrix::row_major(buffer, lines, length).with_leading_dimension(self.gap + length);
        let matrix = matrix.starting_at(self.gap).batched(batches, lines * (self.gap + length));
        if order == Order::RowMajor { matrix } else { matrix.transposed() }
    }

    /// The lines of `buffer`, whose gaps must be as they were.
    #[track_caller]
    pub fn read<T: Element + NumCast>(self, buffer: &[T]) -> Vec<Vec<f64>> {
        let bytes = warploom::bytemuck::cast_slice::<T, u8>;
        assert!(bytes(buffer) == bytes(&self.fill(|place| buffer[self.index(place)])), "a gap is written: {self:?}");
        let lines = buffer.chunks((self.gap + self.size[2]).max(1));
        lines.map(|line| line[self.gap..].iter().map(|value| value.to_f64().unwrap()).collect()).collect()
    }
}
