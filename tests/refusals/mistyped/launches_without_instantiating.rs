use warploom::backend::Simulator;
use warploom::prelude::*;

#[warploom::kernel(threads = 32)]
fn fill<B: Backend, T: Element>(_thread: B, _value: T) {}

fn main() {
    let _ = unsafe { Fill::<f32>::launch(&Simulator::new(), 1, 0.0) };
}
