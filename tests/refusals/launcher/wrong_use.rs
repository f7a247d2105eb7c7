use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut, Simulator};

#[warploom::kernel(threads = 1)]
fn scale<B: Backend>(_thread: B, factor: f32, from: Global<B, f32>, to: GlobalMut<B, f32>) {
    to.write(factor * from.read());
}

fn writes_what_it_reads(data: &mut [f32]) {
    let _ = Scale::simulate(&Simulator::new(), 1, 2.0, &*data, data);
}

fn launches_without_vouching(from: &[f32], to: &mut [f32]) {
    let _ = Scale::launch(&Simulator::new(), 1, 2.0, from, to);
}

fn main() {}
