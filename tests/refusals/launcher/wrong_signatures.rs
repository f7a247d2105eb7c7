#[warploom::kernel]
fn has_no_block_size<B: warploom::backend::Backend>(thread: B) {}

#[warploom::kernel(threads = 1)]
fn has_no_back_end(value: u32) {}

#[warploom::kernel(threads = 1)]
fn takes_a_slice<B: warploom::backend::Backend>(thread: B, values: &[f32]) {}

#[warploom::kernel(threads = 1)]
fn returns_a_value<B: warploom::backend::Backend>(thread: B) -> u32 {}

fn main() {}
