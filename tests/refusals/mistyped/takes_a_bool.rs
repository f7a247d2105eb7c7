use warploom::prelude::*;

#[warploom::kernel(threads = 32)]
fn maybe<B: Backend>(_thread: B, _enabled: bool) {}

fn main() {}
