//! The analysis gives the simulator's counts.

use proptest::prelude::*;
use warploom::backend::sim::Operation;
use warploom::layout::*;
use warploom::shape::{GemmShape, MatrixShape, PitchLinearCoord, PitchLinearShape};
use warploom::typenum::{U1, U4, U8, U16, U32, U64, U128};

use crate::kernels::{assert_costs, simulate};
use crate::model::{Model, are_different, every, offsets, seeded};

const TILE: PitchLinearCoord = PitchLinearCoord::new(32, 16);

/// The threads, and the index of each value of each, with the threads fastest.
fn any_thread_value() -> impl Strategy<Value = (Model, Model)> {
    let bits = Just(Vec::from_iter(0..9)).prop_shuffle();
    (bits, 0..5, 3..7usize, prop::option::of(0..4usize)).prop_map(|(mut bits, vector, threads, shared)| {
        bits.retain(|&bit| bit >= vector);
        let digits = |bits: &[i32]| Vec::from_iter(bits.iter().map(|bit| (2, 1 << bit)));
        let (by_threads, by_values) = bits.split_at(threads.min(bits.len()));
        let (mut threads, values) = (digits(by_threads), [vec![(1 << vector, 1)], digits(by_values)].concat());
        if let Some(bit) = shared.filter(|&bit| bit < threads.len()) {
            threads[bit].1 = 0;
        }
        (Model(threads), Model(values))
    })
}

#[test]
fn any_pattern_in_any_layout_costs_what_the_simulator_counts() {
    let swizzle = (0..4i64, 0..5i64, 3..6i64);
    let layout = (swizzle, prop::sample::select(vec![0, 0, 0, 1, 2, 4, 8, 16]), prop::sample::select(vec![0, 0, 2, 8]));
    seeded(400, (layout, any_thread_value(), 0..4u32, any::<bool>()), |(layout, (threads, values), size, stores)| {
        let (((bits, base, shift), padding, origin), bytes) = (layout, 1 << size);
        let layout = LayoutValue::of(&format!("Sw<{bits},{base},{shift}> o {origin} o (32,16):(1,{})", 32 + padding));
        let (transfer, operation) = match stores && are_different(threads.offsets()) {
            true => (Transfer::Store, Operation::Store),
            false => (Transfer::Load, Operation::Load),
        };
        let thread_value = LayoutValue::nest(&[threads.value(), values.value()]).unwrap();
        let analysis = Analysis::new(&layout, &Pattern::new(transfer, &thread_value, TILE).unwrap(), bytes).unwrap();

        let address = |thread: i64, value: i64| layout.at(thread + values.at(value)).unwrap() * bytes as i64;
        let (vector, starts) = (analysis.access_bytes as usize / bytes, threads.offsets());
        let mut addresses = Vec::new();
        for first in (0..values.size()).step_by(vector) {
            for &thread in &starts {
                let is_adjacent = |at: i64| address(thread, first + at) == address(thread, first) + at * bytes as i64;
                assert!((0..vector as i64).all(is_adjacent), "{layout} splits a vector of {vector}");
                addresses.push(address(thread, first));
            }
        }
        let report = simulate(&addresses, starts.len() as u32, analysis.access_bytes, transfer);
        assert_costs(&report, operation, &analysis);
        let global = report.global_traffic().last().unwrap();
        assert_eq!((global.sectors, global.bytes_used), (analysis.sectors, analysis.bytes_used));
        assert_eq!(global.efficiency(), analysis.efficiency());
    });
}

#[test]
fn the_widest_access_is_what_strides_origin_and_swizzle_allow() {
    let lines = Pattern::of::<RowMajor, Stripmined<PitchLinearShape<U32, U16>, U64, U8>>(Transfer::Load);
    for (layout, bytes) in [
        ("(32,16):(1,32)", 16),
        ("((2,16),16):((1,2),40)", 16),
        ("(32,16):(1,36)", 8),
        ("(32,16):(1,33)", 2),
        ("2 o (32,16):(1,32)", 4),
        ("Sw<2,2,3> o (32,16):(1,32)", 8),
        ("((4,8),16):((1,64),4)", 8),
        ("(32,16):(-1,32)", 2),
    ] {
        assert_eq!(Analysis::new(&LayoutValue::of(layout), &lines, 2).unwrap().access_bytes, bytes, "{layout}");
    }
}

#[test]
fn coverage_by_arithmetic_is_coverage_by_counting() {
    let (tile, layout) = (PitchLinearCoord::new(4, 3), LayoutValue::of("(4,3)"));
    for model in every(3, &[1, 2, 3, 4], &[0, 1, 2, 3, 4, 8]) {
        let threads = Model(model.0[..2].to_vec());
        let thread_value = LayoutValue::nest(&[threads.value(), Model(model.0[2..].to_vec()).value()]).unwrap();
        let Ok(pattern) = Pattern::new(Transfer::Load, &thread_value, tile) else { continue };
        let sharers = (threads.size() / threads.moving().size()) as usize;
        let is_even =
            (0..12).all(|index| offsets(&thread_value).iter().filter(|&&held| held == index).count() == sharers);
        let expected = match (is_even, sharers) {
            (true, 1) => Coverage::Once,
            (true, _) => Coverage::Shared(sharers as u32),
            _ => Coverage::Uneven,
        };
        assert_eq!(Analysis::new(&layout, &pattern, 4).unwrap().coverage, expected, "{thread_value}");
    }
}

#[test]
fn it_is_usable_in_a_const() {
    type Lines = Stripmined<PitchLinearShape<U64, U128>, U128, U8>;
    type Operand = SimtA<MatrixShape<U32, U8>, SimtPolicy<MatrixShape<U4, U8>, RowMajor, GemmShape<U4, U4, U1>>>;
    const STORE: Analysis = Analysis::of::<u16, TensorOpMultiplicand<u16, U64>, Lines>(Transfer::Store);
    const LOAD: Analysis = Analysis::of::<f32, RowMajor, Operand>(Transfer::Load);
    const { assert!(STORE.bank_conflicts() == 0 && STORE.access_bytes == 16 && STORE.efficiency() == 1.0) }
    let worst = LOAD.worst_collision.unwrap();
    assert_eq!((LOAD.coverage, worst.ways, worst.bank, worst.lanes), (Coverage::Shared(8), 4, 0, u32::MAX));
}

#[test]
fn a_pattern_that_does_not_fit_is_refused() {
    let cause = |layout: &str, thread_value: &str, transfer, bytes| {
        let pattern = Pattern::new(transfer, &LayoutValue::of(thread_value), TILE);
        pattern.and_then(|pattern| Analysis::new(&LayoutValue::of(layout), &pattern, bytes)).unwrap_err().to_string()
    };
    assert!(cause("(32,16)", "32:32", Transfer::Load, 4).contains("reaches index 992, outside a 32 x 16 tile"));
    assert!(cause("(32,16)", "8:33", Transfer::Load, 4).contains("along one axis"));
    assert!(cause("(48,16)", "32:1", Transfer::Load, 4).contains("does not divide the layout's 48 x 16"));
    assert!(cause("(32,16)", "32:1", Transfer::Load, 3).contains("not 3"));
    assert!(cause("(32,16):(1,36)", "(8,8):(32,1)", Transfer::MatrixLoad, 2).contains("runs of 16 bytes, not 8"));
    assert!(cause("(1048576,1048576)", "32:1", Transfer::Load, 4).contains("past the limit"));
    assert!(cause("(32,16):(1,100000000000000000)", "32:1", Transfer::Load, 16).contains("overflow"));
    assert!(cause("over(VoltaCongruous, (64,16))", "32:1", Transfer::Load, 4).contains("elements of 2 bytes, not 4"));
}
