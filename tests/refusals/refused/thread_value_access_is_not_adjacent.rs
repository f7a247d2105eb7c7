// accesses of 4 elements do not divide a thread's runs of neighbours, of length 1

use warploom::layout::{ConstLayout, LayoutValue, ThreadMap, ThreadMapOf};
use warploom::shape::PitchLinearShape;
use warploom::typenum::{U4, U8};

struct Threads;

impl ConstLayout for Threads {
    const VALUE: LayoutValue = LayoutValue::of("(16,4):(1,16)");
}

const _: u32 = ThreadMapOf::<Threads, PitchLinearShape<U8, U8>, U4, U4>::THREADS;

fn main() {}
