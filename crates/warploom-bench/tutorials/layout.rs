//! The kernel of `docs/tutorials/layout.md`.

use warploom::layout::{Analysis, AsRowMajor, ConstLayout, LayoutOf, LayoutValue, Property, ThreadMapOf, Transfer};
use warploom::prelude::*;
use warploom::typenum::{U4, U32, U128};

pub struct Solved;

impl ConstLayout for Solved {
    const VALUE: LayoutValue = LayoutValue::of("Sw<3,2,3> o (32,128):(1,32)");
}

/// Thread `t` holds the 32 elements from `32 t` on.
struct RowEach;

impl ConstLayout for RowEach {
    const VALUE: LayoutValue = LayoutValue::of("(128,32):(32,1)");
}

pub type Swizzled = AsRowMajor<LayoutOf<Solved>>;
type Coalesced = Stripmined<PitchLinearShape<U32, U128>, U128, U4>;
type ByRow = ThreadMapOf<RowEach, PitchLinearShape<U32, U128>, U32, U4>;
type InGlobal<P> = PredicatedTileIterator<P, RowMajor, Coalesced, Rows, Aligned>;

const _: () = Solved::VALUE.assert(Property::OneToOne);
const _: () = Solved::VALUE.assert(Property::Fits(32 * 128));
const _: () = assert!(Analysis::of::<f32, Swizzled, ByRow>(Transfer::Load).bank_conflicts() == 0);

#[warploom::kernel(threads = 128, shared_bytes = 32 * 128 * 4)]
pub fn running_sums<B: Backend, L: Layout<Coord = MatrixCoord>>(thread: B, x: GlobalMut<B, f32>, rows: i32) {
    let (index, origin) = (thread.thread_index(), MatrixCoord::new(128 * thread.block_index().x as i32, 0));
    let global = InGlobal::new(View::packed(x, MatrixCoord::new(rows, 32)), index, origin);
    let shared = View::<_, L>::packed(thread.shared::<f32>(), MatrixCoord::new(128, 32));
    let coalesced = RegularTileIterator::<_, L, Coalesced, Rows>::new(shared, index, MatrixCoord::default());
    let by_row = RegularTileIterator::<_, L, ByRow, Rows>::new(shared, index, MatrixCoord::default());

    coalesced.store(global.load());
    thread.barrier();
    let mut sum = 0.0;
    by_row.store(by_row.load().map(|value| {
        sum += value;
        sum
    }));
    thread.barrier();
    global.store(coalesced.load());
}

warploom::instantiate!(plain_sums = RunningSums<RowMajor>, swizzled_sums = RunningSums<Swizzled>);
