//! Reductions across threads, from shuffles and barriers.

use super::{Pointer, PointerMut, Shared, Warp};
use crate::layout::WARP_SIZE;
use crate::tensor::Element;

#[inline(always)]
#[track_caller]
pub(super) fn lanes<B: Warp, T: Element>(thread: B, lanes: u32, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
    // The test keeps the check out of the code wherever the compiler can see the answer.
    if !(lanes.is_power_of_two() && lanes <= WARP_SIZE) {
        thread.require(false, "a team within a warp is 1, 2, 4, 8, 16 or 32 lanes");
    }
    let (lane, mut distance) = (thread.thread_index(), 1);
    while distance < lanes {
        value = combine(value, thread.shuffle(value, lane ^ distance));
        distance *= 2;
    }
    value
}

#[cfg_attr(not(any(feature = "std", target_arch = "nvptx64")), expect(dead_code))]
#[inline(always)]
#[track_caller]
pub(super) fn teams<B: Warp, T: Element>(
    thread: B,
    team: u32,
    mut value: T,
    scratch: Shared<B, T>,
    combine: &impl Fn(T, T) -> T,
) -> T {
    value = lanes(thread, team.min(WARP_SIZE), value, combine);
    if team <= WARP_SIZE {
        return value;
    }
    thread.require(team.is_multiple_of(WARP_SIZE), "a team of more than 32 threads is whole warps");
    let (warp, lane, warps) = (thread.thread_index() / WARP_SIZE, thread.thread_index() % WARP_SIZE, team / WARP_SIZE);
    if lane == 0 {
        scratch.offset(warp.into()).write(value);
    }
    thread.barrier();
    if warps.is_power_of_two() {
        let partner = warp & !(warps - 1) | lane & (warps - 1);
        value = lanes(thread, warps, scratch.offset(partner.into()).read(), combine);
    } else {
        let first = scratch.offset((warp - warp % warps).into());
        value = first.read();
        for other in 1..warps {
            value = combine(value, first.offset(other.into()).read());
        }
    }
    thread.barrier();
    value
}
