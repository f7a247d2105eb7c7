//! The solver finds layouts from patterns alone, and the simulator runs real iterators over what it prints.

use proptest::prelude::*;
use warploom::backend::sim::{Operation, Report};
use warploom::backend::{Ampere, Backend, Shared, Simulator};
use warploom::iterator::{MatrixLoadIterator, MmaTileIterator, RegularTileIterator, TileIterator, TileIteratorMut};
use warploom::layout::*;
use warploom::shape::{MatrixCoord, PitchLinearCoord, PitchLinearShape, Rows, Strided};
use warploom::tensor::{Fragment, View};
use warploom::typenum::{U4, U8, U16, U32, U64, U96};

use crate::kernels::{SHARED_BYTES, Stage, assert_costs, extent_of};
use crate::model::{are_different, offsets, seeded};
use crate::types::values;

values! {
    Transpose = "Sw<5,0,5> o (32,32):(1,32)";
    Congruous = "Sw<2,4,2> o (64,32):(1,64)";
    Crosswise = "Linear<1,2,4,8,16,32,72,128,272> o (32,64):(1,32)";
    Deep = "Sw<3,3,3> o (64,32):(1,64)";
    NotAPowerOfTwo = "Sw<2,3,3> o (96,16):(1,96)";
}

type Raked<C, S, LanesC, LanesS> = WarpRaked<PitchLinearShape<C, S>, U32, PitchLinearShape<LanesC, LanesS>, U8>;

fn store_lines<B: Backend, L: Layout<Coord = MatrixCoord>, Lines: ThreadMap>(thread: B) -> View<Shared<B, u16>, L> {
    let tile = View::<_, L>::packed(thread.shared(), L::from_pitch_linear(extent_of::<Lines>()));
    RegularTileIterator::<_, L, Lines, Rows>::new(tile, thread.thread_index(), Default::default())
        .store(Fragment::zero());
    thread.barrier();
    tile
}

#[warploom::kernel(threads = 32, shared_bytes = SHARED_BYTES)]
fn feed<B: Backend, L: Layout<Coord = MatrixCoord>, Lines: ThreadMap, M: MmaMap>(thread: B, steps: u32) {
    let tile = store_lines::<B, L, Lines>(thread);
    let mut operands = MmaTileIterator::<_, L, M>::new(tile, thread.thread_index(), MatrixCoord::default());
    for _ in 0..steps {
        operands.load_and_advance();
    }
}

#[warploom::kernel(threads = 32, shared_bytes = SHARED_BYTES)]
fn feed_matrices<B: Ampere, L: Layout<Coord = MatrixCoord>, Lines: ThreadMap, M: TensorOpOperand>(
    thread: B,
    steps: u32,
) {
    let tile = store_lines::<B, L, Lines>(thread);
    let mut operands = MatrixLoadIterator::<B, u16, L, M>::new(tile, thread.thread_index(), MatrixCoord::default());
    for _ in 0..steps {
        operands.load_and_advance();
    }
}

/// The solver gives `V`, whose run made `report`, and had to: the patterns have conflicts with no swizzle.
#[track_caller]
fn confirm<V: ConstLayout, Lines: ThreadMap>(bytes: usize, read: Pattern, operation: Operation, report: &Report) {
    let (tile, patterns) = (extent_of::<Lines>(), [Pattern::of::<RowMajor, Lines>(Transfer::Store), read]);
    let solution = Solution::find(tile, bytes, &patterns).unwrap();
    assert_eq!((solution.layout, solution.bank_conflicts(), report.bank_conflicts()), (V::VALUE, 0, 0));
    assert!(solution.to_rust().contains(&format!("LayoutValue::of(\"{}\")", V::VALUE)));
    assert_costs(report, Operation::Store, &solution.analyses[0]);
    assert_costs(report, operation, &solution.analyses[1]);

    let plain = PitchLinear::VALUE.over(tile, tile.contiguous.into()).unwrap();
    let before = patterns.map(|pattern| Analysis::new(&plain, &pattern, bytes).unwrap());
    assert!(before.iter().any(|analysis| analysis.bank_conflicts() > 0));
    assert!(before.iter().zip(&solution.analyses).all(|(before, after)| before.access_bytes == after.access_bytes));
}

#[test]
fn a_transpose() {
    type Lines = Stripmined<PitchLinearShape<U32, U32>, U32>;
    type Kernel = Stage<f32, LayoutOf<Transpose>, Lines, Transposed<Lines>, Strided>;
    let report = Kernel::simulate(&Simulator::new(), 1, &[0.0; 1024], &mut [0.0; 1024]);
    confirm::<Transpose, Lines>(
        4,
        Pattern::of::<RowMajor, Transposed<Lines>>(Transfer::Load),
        Operation::Load,
        &report,
    );
}

#[test]
fn voltas_congruous_operand() {
    type Lines = Raked<U64, U32, U8, U4>;
    type A = VoltaA<U64, ColumnMajor>;
    let report = Feed::<AsColumnMajor<LayoutOf<Congruous>>, Lines, A>::simulate(&Simulator::new(), 1, 8);
    confirm::<Congruous, Lines>(2, Pattern::of::<ColumnMajor, A>(Transfer::Load), Operation::Load, &report);
}

#[test]
fn voltas_crosswise_operand_which_no_standard_swizzle_serves() {
    type Lines = Raked<U32, U64, U4, U8>;
    type A = VoltaA<U64, RowMajor>;
    let report = Feed::<AsRowMajor<LayoutOf<Crosswise>>, Lines, A>::simulate(&Simulator::new(), 1, 8);
    confirm::<Crosswise, Lines>(2, Pattern::of::<RowMajor, A>(Transfer::Load), Operation::Load, &report);
}

#[test]
fn transposing_matrix_loads() {
    type Lines = Raked<U64, U32, U8, U4>;
    type B = TensorOpB<U16, U64>;
    let report = FeedMatrices::<AsRowMajor<LayoutOf<Deep>>, Lines, B>::simulate(&Simulator::new(), 1, 2);
    confirm::<Deep, Lines>(2, Pattern::matrix_loads::<RowMajor, B>(), Operation::MatrixLoad, &report);
}

#[test]
fn matrix_loads_from_lines_of_96() {
    type Lines = Raked<U96, U16, U4, U8>;
    type A = TensorOpA<U16, U16>;
    let report = FeedMatrices::<AsRowMajor<LayoutOf<NotAPowerOfTwo>>, Lines, A>::simulate(&Simulator::new(), 1, 6);
    confirm::<NotAPowerOfTwo, Lines>(2, Pattern::matrix_loads::<RowMajor, A>(), Operation::MatrixLoad, &report);
}

/// Vectors of four words leave a column only eight banks.
#[test]
fn conflicts_that_no_swizzle_can_remove_are_reported() {
    let rows = Pattern::of::<RowMajor, Stripmined<PitchLinearShape<U32, U4>, U32, U4>>(Transfer::Store);
    let column = Pattern::of::<RowMajor, Transposed<Stripmined<PitchLinearShape<U32, U32>, U32>>>(Transfer::Load);
    let solution = Solution::find(PitchLinearCoord::new(32, 32), 4, &[rows, column]).unwrap();
    let ways = solution.analyses.iter().map(|cost| (cost.access_bytes, cost.worst_collision.map(|worst| worst.ways)));
    assert_eq!(Vec::from_iter(ways), [(16, None), (4, Some(4))]);
    assert_eq!(solution.bank_conflicts(), 96);
}

/// One write and one read of words, whose lanes are any five bits of the index, can always be served together.
#[test]
fn any_two_patterns_of_bits_are_solved() {
    let tile = PitchLinearCoord::new(64, 32);
    let lanes = || Just(Vec::from_iter((0..11).map(|bit| 1 << bit))).prop_shuffle();
    seeded(100, [lanes(), lanes()], |strides| {
        let patterns = strides.map(|strides| {
            let lanes = LayoutValue::nest(&[LayoutValue::new(&[2; 5], &strides[..5]).unwrap()]).unwrap();
            Pattern::new(Transfer::Store, &lanes, tile).unwrap()
        });
        let solution = Solution::find(tile, 4, &patterns).unwrap();
        assert_eq!((solution.bank_conflicts(), solution.layout.cosize()), (0, Some(2048)), "{}", solution.layout);
        assert!(are_different(offsets(&solution.layout)));
    });
}
