// does not live long enough

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(x: Output<B, f32, U1, U4>) {
    let seen = core::sync::atomic::AtomicU32::new(0);
    let seen = &seen;
    x.store(x.load().map(move |value| seen.swap(value as u32, core::sync::atomic::Ordering::Relaxed) as f32));
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&mut [0.0; 4], (4,)));
}
