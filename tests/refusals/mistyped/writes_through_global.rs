use warploom::prelude::*;

#[warploom::kernel(threads = 32)]
fn clear<B: Backend>(_thread: B, out: Global<B, f32>) {
    out.write(0.0);
}

fn main() {}
