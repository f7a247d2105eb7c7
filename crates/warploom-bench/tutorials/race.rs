//! The kernel of `docs/tutorials/race.md`.

use warploom::backend::Warp;
use warploom::prelude::*;
use warploom::typenum::U4;

#[warploom::kernel(threads = 256, shared_bytes = 32)]
pub fn row_sums<B: Warp>(thread: B, x: Global<B, f32>, sums: GlobalMut<B, f32>, rows_each: u32) {
    let (index, totals) = (i64::from(thread.thread_index()), thread.shared::<f32>());
    for row in (0..rows_each).map(|turn| i64::from(thread.block_index().x * rows_each + turn)) {
        let own = x.offset(1024 * row + 4 * index).load::<U4>().reduce(|a, b| a + b);
        let total = thread.reduce_lanes(32, own, |a, b| a + b);
        if index % 32 == 0 {
            totals.offset(index / 32).write(total);
        }
        thread.barrier();
        if index == 0 {
            sums.offset(row).write((0..8).map(|warp| totals.offset(warp).read()).sum());
        }
        thread.barrier();
    }
}
