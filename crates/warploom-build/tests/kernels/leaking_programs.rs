//! Each of these could give the threads of a block different ways through it.

use core::sync::atomic::{AtomicI32, Ordering};

use warploom::block::prelude::*;

static COUNT: AtomicI32 = AtomicI32::new(0);

#[program]
pub fn through_a_static<B: Block>(x: Output<B, i32, U1, U128>) {
    for _ in 0..COUNT.fetch_add(1, Ordering::Relaxed) {
        x.store(x.load());
    }
}

#[program]
pub fn through_a_panic<B: Block>(x: Output<B, i32, U1, U128>) {
    x.store(x.load().map(|value| 100 / value));
}

#[program]
pub fn through_an_address<B: Block>(x: Output<B, i32, U1, U128>) {
    let local = x.columns();
    for _ in 0..(&raw const local).expose_provenance() >> 20 {
        x.store(x.load());
    }
}
