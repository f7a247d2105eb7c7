//! Safe programs that try to race, to hang or to leave their buffers. Those that must not compile are in
//! `tests/refusals`.

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, Simulator};
use warploom::block::prelude::*;
use warploom::layout::TensorLayout;
use warploom::tensor::Tensor;

#[program(shapes(x[_, _, _], y[_]))]
fn reach<B: Block>(far: i32, x: Input<B, i32, 3>, y: Output<B, i32, U1, U8>) {
    let outside = x.at(far).load(y.window())
        + x.at(0).load(Window::<U1, U8>::at([far, 0]))
        + x.at(0).load(Window::<U1, U8>::at([0, far]));
    y.store(outside + x.at(0).at(far).get(0) + x.at(0).at(0).get(far) + 1);
    // Its neighbours' parts are as far out of reach as the buffer's ends.
    for distance in [far, 8, -8] {
        y.store_at(y.window().moved([0, distance]), y.load() + 100);
    }
}

#[test]
fn indices_at_the_ends_of_their_range_give_the_fill_and_store_nothing() {
    for far in [i32::MIN, i32::MIN + 7, -8, 16, i32::MAX - 3, i32::MAX] {
        let (x, mut y) = (Tensor::row_major(&[5; 64][..], (2, 2, 16)), [[0; 32]; 2]);
        let middle = TensorLayout::row_major((16,)).starting_at(8);
        Reach::run(&Cpu::new(), far, x, Tensor::new(&mut y[0], middle)).unwrap();
        Reach::run(&Simulator::new(), far, x, Tensor::new(&mut y[1], middle)).unwrap();
        assert_eq!(y.map(Vec::from), [(); 2].map(|()| [[0; 8], [1; 8], [1; 8], [0; 8]].concat()), "{far}");
    }
}

/// After this reduction each thread has its own result, and would loop its own number of times round a barrier.
#[program]
fn diverge<B: Block>(block: B, x: Output<B, i32, U1, U1024>) {
    let differing = x.load().rows().reduce(|own, _| own);
    for _ in 0..differing.get([0, 0]) % 5 + 2 {
        x.store(Tile::splat(block, x.load().rows().max()));
    }
}

#[test]
fn a_reduction_that_does_not_commute_cannot_part_the_threads() {
    let mut x = Vec::from_iter(0..1024);
    Diverge::run(&Simulator::new(), Tensor::row_major(&mut x[..], (1024,))).unwrap();
    assert_eq!(x, [1023; 1024]);
}

#[program]
fn rotate<B: Block>(x: Output<B, i32, U1, U1024>) {
    for _ in 0..3 {
        x.store(x.load_at(x.window().moved([0, 129])));
    }
}

#[test]
fn a_block_reads_what_its_other_threads_have_stored() {
    let mut x = Vec::from_iter(0..1024);
    Rotate::run(&Simulator::new(), Tensor::row_major(&mut x[..], (1024,))).unwrap();
    assert_eq!(x, Vec::from_iter((387..1024).chain([0; 387])));
}

/// It leaves loads under way, with no destructor to wait for them.
#[program(shapes(a[_, _], d[_, _]))]
#[expect(clippy::forget_non_drop, reason = "it must stay sound if these types gain a destructor")]
fn abandon<B: Block>(mut a: Operand<B, f16, U64, U64, U4>, d: Output<B, f32, U64, U64>) {
    core::mem::forget(a.across(0, 0..1000));
    let mut walk = a.down(0..i32::MAX, 0);
    if let Some(tile) = walk.next() {
        d.store(mma(&tile, &tile));
        core::mem::forget(tile);
    }
    core::mem::forget(a);
}

#[test]
fn a_walk_that_is_forgotten_is_still_waited_for() {
    for architecture in [Architecture::Sm80, Architecture::Sm90] {
        let (a, mut d) = (Tensor::row_major(&[f16::ONE; 80 * 16][..], (80, 16)), [0.0; 4]);
        Abandon::run(&Simulator::new().with_architecture(architecture), a, Tensor::row_major(&mut d, (2, 2))).unwrap();
        assert_eq!(d, [16.0; 4]);
    }
}

/// On a CPU a large tile may lie in its input, or share its memory with a clone.
#[program(shapes(x[_, _], a[_, _], d[_, _]))]
fn alias<B: Block>(x: Input<B, f32>, mut a: Operand<B, f32, U64, U64>, d: Output<B, f32, U64, U64>) {
    let (mut sums, a) = (x.load(d.window()), a.tile([0, 0]));
    sums.mma(&a, &a);
    let kept = sums.clone();
    sums.mma(&a, &a);
    d.store(sums - kept + x.load(d.window()));
}

#[test]
fn a_product_changes_neither_an_input_nor_a_clone() {
    let (ones, mut d) = (vec![1.0; 4096], vec![0.0; 4096]);
    let x = Tensor::row_major(&ones[..], (64, 64));
    Alias::run(&Cpu::new(), x, x, Tensor::row_major(&mut d[..], (64, 64))).unwrap();
    assert_eq!((ones, d), (vec![1.0; 4096], vec![65.0; 4096]));
}

#[program]
fn huge<B: Block>(x: Output<B, f64, U1024, U1024>) {
    x.store((x.load() + 1.0).rows().scan(|a, b| a + b));
}

#[test]
fn a_tile_larger_than_the_stack_runs_on_a_cpu() {
    let mut x = [0.0; 3];
    Huge::run(&Cpu::new(), Tensor::row_major(&mut x, (3,))).unwrap();
    assert_eq!(x, [1.0, 2.0, 3.0]);
}
