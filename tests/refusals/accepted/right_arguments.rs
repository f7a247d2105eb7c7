use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut, Simulator};

#[warploom::kernel(threads = 1)]
fn scale<B: Backend>(_thread: B, factor: f32, from: Global<B, f32>, to: GlobalMut<B, f32>) {
    to.write(factor * from.read());
}

fn main() {
    let mut to = [0.0];
    assert!(Scale::simulate(&Simulator::new(), 1, 2.0, &[3.0], &mut to).is_clean());
    assert_eq!(to, [6.0]);
}
