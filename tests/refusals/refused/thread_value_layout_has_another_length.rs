// the layout gives each thread 4 elements, not the 8 declared

use warploom::layout::{ConstLayout, LayoutValue, ThreadMap, ThreadMapOf};
use warploom::shape::PitchLinearShape;
use warploom::typenum::{U8};

struct Threads;

impl ConstLayout for Threads {
    const VALUE: LayoutValue = LayoutValue::of("(16,4):(4,1)");
}

const _: u32 = ThreadMapOf::<Threads, PitchLinearShape<U8, U8>, U8>::THREADS;

fn main() {}
