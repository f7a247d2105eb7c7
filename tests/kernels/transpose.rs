//! The transpose moves every element to its place, and nothing else.

use warploom::bytemuck::{cast_slice, pod_read_unaligned};
use warploom::kernel::{ReadyDevice, Transpose};
use warploom::tensor::{Element, Order};

use super::storage::Storage;

pub fn check<T: Element, D: ReadyDevice>(device: &D) -> Vec<D::Report> {
    let mut random = fastrand::Rng::with_seed(1);
    // The first two are aligned, and the first has more than one tile each way.
    let sizes = [
        [1, 272, 304],
        [3, 16, 48],
        [1, 1, 1],
        [2, 67, 131],
        [1, 1, 70],
        [1, 0, 5],
        [1, 5, 0],
        [0, 3, 3],
        [2, 7, 37],
        [1, 27, 150],
    ];
    let cases = sizes
        .into_iter()
        .zip([[0, 16], [16, 0]].into_iter().cycle())
        .chain([([1, 32, 16], [1, 0]), ([1, 16, 32], [0, 1])]);
    let check = |(([batches, lines, length], gaps), order): (([usize; 3], [usize; 2]), Order)| {
        let from = Storage { size: [batches, lines, length], gap: gaps[0] };
        let to = Storage { size: [batches, length, lines], gap: gaps[1] };
        let x: Vec<T> = from.fill(|_| pod_read_unaligned(&random.u64(..).to_le_bytes()[..size_of::<T>()]));
        let expected = to.fill(|[batch, line, place]| x[from.index([batch, place, line])]);

        let (x, mut y) = (device.upload(&x).unwrap(), device.upload(&to.blank::<T>()).unwrap());
        let report = Transpose::<D, T>::new(device, from.matrix(&*x, order)).store(to.matrix(&mut *y, order)).unwrap();
        assert!(cast_slice::<T, u8>(&device.download(&y).unwrap()) == cast_slice(&expected), "{} {from:?}", T::NAME);
        report
    };
    cases.zip([Order::RowMajor, Order::ColumnMajor].into_iter().cycle()).map(check).collect()
}
