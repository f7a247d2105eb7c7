use warploom::half::f16;
use warploom::prelude::*;

#[warploom::kernel(threads = 32)]
fn square<B: Backend>(thread: B, x: GlobalMut<B, f16>) {
    x.write(thread.fma(x.read(), x.read(), f16::ZERO));
}

fn main() {}
