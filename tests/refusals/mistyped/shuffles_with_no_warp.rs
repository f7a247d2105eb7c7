#[warploom::kernel(threads = 32)]
fn swap<B: warploom::backend::Backend>(thread: B) {
    thread.shuffle(1.0f32, 0);
}

fn main() {}
