//! Every instruction of the PTX back end.

use warploom::backend::{
    Ampere, AtomicElement, Backend, Global, GlobalMut, Ordering, Pointer, PointerMut, Volta, Warp,
};
use warploom::half::f16;
use warploom::iterator::{Aligned, Alignment, AnyAlignment, PredicatedTileIterator, TileIterator, TileIteratorMut};
use warploom::layout::{RowMajor, Stripmined};
use warploom::shape::{Extent, MatrixCoord, PitchLinearShape, Rows};
use warploom::tensor::{Element, Fragment, View};
use warploom::typenum::{U0, U1, U2, U4, U8, U16};

#[warploom::kernel(threads = 64, shared_bytes = 1024, blocks_per_sm = 3)]
fn relay<B: Warp, T: Element, N: Extent>(thread: B, from: Global<B, T>, to: GlobalMut<B, T>) {
    let shared = thread.shared::<T>();
    shared.store(from.load::<N>());
    thread.barrier();
    let mut fragment = shared.load::<N>();
    fragment[0] = thread.shuffle(fragment[0], thread.thread_index() + 1);
    thread.warp_barrier();
    to.store(fragment);
}

/// Predicated accesses of `N` elements, in both memory spaces.
#[warploom::kernel(threads = 1, shared_bytes = 1024)]
fn guarded<B: Backend, N: Extent, V: Alignment>(thread: B, extent: MatrixCoord, data: GlobalMut<B, u8>) {
    let global = Tiles::<_, N, V>::new(View::packed(data, extent), 0, MatrixCoord::new(0, 0));
    let shared = Tiles::<_, N, V>::new(View::packed(thread.shared(), extent), 0, MatrixCoord::new(0, 0));
    shared.store(global.load());
    global.store(shared.load());
}

type Line<N> = Stripmined<PitchLinearShape<U16, U1>, U1, N>;
type Tiles<P, N, V> = PredicatedTileIterator<P, RowMajor, Line<N>, Rows, V>;

#[warploom::kernel(threads = 32, shared_bytes = 4)]
fn atomics<B: Backend, T: AtomicElement>(thread: B, value: T, global: GlobalMut<B, T>) {
    every_atomic(global, every_atomic(thread.shared(), value));
}

#[inline(always)]
fn every_atomic<P: PointerMut<Element: AtomicElement>>(pointer: P, value: P::Element) -> P::Element {
    let loaded = pointer.atomic_load(Ordering::Acquire);
    let added = pointer.atomic_add(loaded, Ordering::Relaxed);
    let swapped = pointer.atomic_swap(added, Ordering::Release);
    pointer.atomic_compare_swap(swapped, value, Ordering::AcquireRelease)
}

#[warploom::kernel(threads = 32)]
fn arithmetic<B: Backend>(thread: B, factor: f16, data: GlobalMut<B, u32>, extra: Option<Global<B, u32>>) {
    let (block, grid) = (thread.block_index(), thread.grid());
    thread.require(block.x + block.y + block.z < grid.x + grid.y + grid.z, "the block is in the grid");
    let sums = thread.multiply_add::<f32, U4>(
        thread.to_f32::<f16, U1>([factor].into())[0],
        data.cast().load(),
        data.cast().offset(4).load(),
    );
    data.cast().store(sums);
    data.cast().store(thread.round_to::<f16, U4>(sums));
    let dot = thread.dot4(data.cast().load(), data.cast().offset(4).load(), 1);
    data.write(thread.permute_bytes(dot.cast_unsigned(), extra.map_or(0, |extra| extra.read()), [0, 4, 1, 5]));
}

#[warploom::kernel(threads = 32)]
fn mma<B: Volta>(thread: B, operands: Global<B, f16>, out: GlobalMut<B, f32>) {
    let (a, b) = (operands.load(), operands.offset(4).load());
    let mut sums = Fragment::zero();
    warploom::unroll!(B, U4, |form| sums = thread.mma_m8n8k4(a, b, sums, [form & 1 == 0, form & 2 == 0]));
    out.store(sums);
}

#[warploom::kernel(threads = 32, shared_bytes = 512)]
fn stage<B: Ampere, N: Extent>(thread: B, length: u32, from: Global<B, f16>, to: GlobalMut<B, f16>) {
    let shared = thread.shared::<f16>();
    thread.copy_async::<f16, N>(shared, from, thread.thread_index() < length);
    thread.commit_copies();
    thread.wait_for_copies::<U0>();
    to.store(thread.load_matrices::<f16, N>(shared, false));
    to.store(thread.load_matrices::<f16, N>(shared, true));
}

warploom::instantiate!(
    relay_1 = Relay<i8, U1>,
    relay_2 = Relay<f16, U1>,
    relay_4 = Relay<f32, U1>,
    relay_8 = Relay<f64, U1>,
    relay_16 = Relay<u8, U16>,
    guarded_1 = Guarded<U1, Aligned>,
    guarded_2 = Guarded<U2, Aligned>,
    guarded_4 = Guarded<U4, Aligned>,
    guarded_8 = Guarded<U8, Aligned>,
    guarded_16 = Guarded<U16, Aligned>,
    guarded_window = Guarded<U4, AnyAlignment>,
    atomics_f32 = Atomics<f32>,
    atomics_i32 = Atomics<i32>,
    stage_4 = Stage<U2>,
    stage_8 = Stage<U4>,
    stage_16 = Stage<U8>,
);
