use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut, Simulator};

#[warploom::kernel(threads = 1)]
fn scale<B: Backend>(_thread: B, factor: f32, from: Global<B, f32>, to: GlobalMut<B, f32>) {
    to.write(factor * from.read());
}

fn main() {
    let (simulator, from, bytes, mut to) = (Simulator::new(), vec![3.0f32], vec![3u8], vec![0.0f32]);
    let _ = Scale::simulate(&simulator, 1, 2u32, &from, &mut to);
    let _ = Scale::simulate(&simulator, 1, 2.0, &bytes[..], &mut to);
    let _ = Scale::simulate(&simulator, 1, 2.0, &from, &to[..]);
    let _ = Scale::simulate(&simulator, 1, 2.0, &from);
}
