//! RoPE, SwiGLU and the gather of embeddings agree with their definitions.

use num_traits::NumCast;
use warploom::kernel::{Embedding, ReadyDevice, Rope, SwiGlu};
use warploom::tensor::{Float, Tensor};
use warploom::typenum::U1;

pub fn check<T: Float + NumCast, D: ReadyDevice>(device: &D) {
    let mut random = fastrand::Rng::with_seed(8);
    let wide = |values: &[T]| Vec::from_iter(values.iter().filter_map(T::to_f64));
    let assert_close = |found: &D::Buffer<T>, expected: &dyn Fn(usize) -> f64| {
        for (index, found) in wide(&device.download::<T>(found).unwrap()).into_iter().enumerate() {
            let tolerance = if size_of::<T>() == 4 { 1e-6 } else { 0.004 } * expected(index).abs() + 1e-6;
            assert!(
                (found - expected(index)).abs() <= tolerance,
                "element {index} is {found}, not {}",
                expected(index)
            );
        }
    };
    // Aligned heads; heads wider than a tile; and odd ones, of which only a part turns.
    for (heads, size, pairs) in [(9, 64, 32), (2, 160, 80), (3, 11, 3)] {
        let x = Vec::from_iter((0..3 * heads * size).map(|_| T::from(4.0 * random.f32() - 2.0).unwrap()));
        let (mut buffer, x, numbers) = (device.upload(&x).unwrap(), wide(&x), [4, 0, 2]);
        let (indices, width) = (device.upload(&numbers).unwrap(), heads * size);

        let mut y = device.upload(&vec![T::one(); 3 * width]).unwrap();
        let table = Tensor::row_major(&*buffer, (3, width as i32));
        Embedding::<D, T>::new(device, table, &*indices).store(Tensor::row_major(&mut *y, table.extents())).unwrap();
        assert_close(&y, &|index| {
            x.get(numbers[index / width] as usize * width + index % width).map_or(0.0, |&value| value)
        });

        let half = width / 2;
        let [gate, up] = [0, half as i32].map(|first| table.slice::<U1>(first..first + half as i32).unwrap());
        let mut y = device.upload(&vec![T::one(); 3 * half]).unwrap();
        SwiGlu::<D, T>::new(device, gate, up).store(Tensor::row_major(&mut *y, gate.extents())).unwrap();
        assert_close(&y, &|index| {
            let [gate, up] = [0, half].map(|first| x[index / half * width + first + index % half]);
            gate / (1.0 + (-gate).exp()) * up
        });

        let tables = [f32::cos, f32::sin].map(|of| Vec::from_iter((0..5 * pairs).map(|index| of(index as f32))));
        let buffers = tables.each_ref().map(|table| device.upload(table).unwrap());
        let [cosines, sines] = buffers.each_ref().map(|table| Tensor::row_major(&**table, (5, pairs as i32)));
        let rows = Tensor::row_major(&mut *buffer, (3, heads as i32, size as i32));
        Rope::new(device, &*indices, cosines, sines).rotate::<T>(rows).unwrap();
        assert_close(&buffer, &|index| {
            let [cos, sin] =
                [0, 1].map(|of| tables[of][numbers[index / width] as usize * pairs + index % size % pairs] as f64);
            match index % size / pairs {
                0 => x[index] * cos - x[index + pairs] * sin,
                1 => x[index] * cos + x[index - pairs] * sin,
                _ => x[index],
            }
        });
    }
}
