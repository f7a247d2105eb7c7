// 16 threads with 4 elements each do not cover the 8 x 8 tile exactly once

use warploom::layout::{ConstLayout, LayoutValue, ThreadMap, ThreadMapOf};
use warploom::shape::PitchLinearShape;
use warploom::typenum::{U4, U8};

struct Threads;

impl ConstLayout for Threads {
    const VALUE: LayoutValue = LayoutValue::of("((4,4),4):((1,8),1)");
}

const _: u32 = ThreadMapOf::<Threads, PitchLinearShape<U8, U8>, U4>::THREADS;

fn main() {}
