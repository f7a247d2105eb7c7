//! Faults that CUTLASS and other tile libraries have shipped. Each test has the right answer, worked out by hand.

use warploom::backend::{Backend, Global, GlobalMut, Ordering, Pointer, PointerMut, Simulator};
use warploom::iterator::{AnyAlignment, Masked, PredicatedTileIterator, ResidueFirst, TileIterator, Zip};
use warploom::layout::{Layout, PitchLinear};
use warploom::shape::{PitchLinearCoord, Strided};
use warploom::tensor::View;
use warploom::typenum::{U2, U32};

use crate::checks::Command::{self, Adjust, Load, MoveElements, MoveTiles, Step};
use crate::kernels::{Setup, Strips};
use crate::trace::{trace, view};
use crate::walks::*;

const LOAD: Command = Command::LOAD;

/// Where thread 0's first element is, at each load.
fn firsts(trace: &[Vec<Vec<Option<i64>>>]) -> Vec<i64> {
    trace.iter().map(|load| load[0][0].unwrap()).collect()
}

/// How far every element of every thread lies from where it did at another load.
#[track_caller]
fn distance(from: &[Vec<Option<i64>>], to: &[Vec<Option<i64>>]) -> i64 {
    let pairs = from.iter().flatten().zip(to.iter().flatten());
    let mut distances: Vec<i64> = pairs.filter_map(|(from, to)| Some((*to)? - (*from)?)).collect();
    distances.dedup();
    assert_eq!(distances.len(), 1, "elements moved by different distances: {distances:?}");
    distances[0]
}

#[test]
fn a_congruous_move_along_lines_goes_as_far_as_a_step() {
    let loads = trace::<u16, CongruousAlongLines>(view(576, [0, 0]), &[LOAD, Step(1), LOAD, MoveTiles([1, 0]), LOAD]);
    assert_eq!([distance(&loads[0], &loads[1]), distance(&loads[1], &loads[2])], [192, 192]);
}

#[test]
fn a_crosswise_thread_can_make_eight_strided_iterations() {
    let loads = trace::<u16, CrosswiseColumnMajor>(view(64, [0, 0]), &[LOAD]);
    let accesses: Vec<_> = loads[0][0].iter().step_by(8).flatten().copied().collect();
    assert_eq!(accesses, [0, 8, 72, 64, 128, 136, 200, 192]);
}

#[test]
fn a_crosswise_step_follows_the_advance_rank() {
    let script = [LOAD, Step(2), LOAD];
    assert_eq!(firsts(&trace::<u16, CrosswiseColumnMajor>(view(192, [0, 0]), &script)), [0, 64 * 192]);
    assert_eq!(firsts(&trace::<u16, CrosswiseAcrossLines>(view(192, [0, 0]), &script)), [0, 96 * 4]);
}

#[test]
fn offsets_count_elements_in_every_iterator() {
    let (setup, script) = (view(384, [384, 64]), [LOAD, MoveElements(48), LOAD]);
    for loads in [
        trace::<u16, PredicatedAcrossLines>(setup, &script),
        trace::<u8, Predicated2d>(setup, &script),
        trace::<u32, RegularPlain>(setup, &script),
        trace::<u16, CongruousAlongLines>(setup, &script),
        trace::<u16, BCongruousAcrossLines>(setup, &script),
        trace::<u16, CrosswiseColumnMajor>(setup, &script),
        trace::<u32, SimtOperandA>(setup, &script),
        trace::<u8, SimtInterleavedB>(setup, &script),
    ] {
        assert_eq!(distance(&loads[0], &loads[1]), 48);
    }
}

#[test]
fn a_lane_owns_the_same_sums_in_either_order() {
    let by_rows = &trace::<u32, SimtRowMajorC>(view(32, [0, 0]), &[LOAD])[0];
    let by_columns = &trace::<u32, SimtColumnMajorC>(view(32, [0, 0]), &[LOAD])[0];
    for (by_rows, by_columns) in by_rows.iter().zip(by_columns) {
        let mut transposed: Vec<_> =
            by_columns.iter().flatten().map(|offset| Some(offset % 32 * 32 + offset / 32)).collect();
        transposed.sort_unstable();
        assert_eq!(*by_rows, transposed);
    }
}

/// Two partitions take three rows of B each, in turn.
#[test]
fn a_plain_simt_iterator_skips_the_other_partitions_and_heeds_its_k_group_index() {
    let rows = |script: &[Command]| -> Vec<i64> {
        firsts(&trace::<u32, SimtOperandB>(view(96, [0, 0]), script)).iter().map(|offset| offset / 96).collect()
    };
    assert_eq!(rows(&[LOAD, Step(1)].repeat(7)), [0, 1, 2, 6, 7, 8, 12]);
    assert_eq!(rows(&[Step(3), LOAD, Step(-1), LOAD]), [6, 2]);
    assert_eq!(rows(&[Adjust(2), LOAD, Step(1), LOAD, Step(1), LOAD]), [0, 4, 5]);
}

#[test]
fn a_tile_that_starts_within_a_swizzle_is_swizzled_from_there() {
    let loads = trace::<u16, BCongruousRowMajor>(Setup { origin: [1, 0], ..view(32, [0, 0]) }, &[LOAD]);
    let line: Vec<_> = loads[0].iter().map(|thread| thread[0].unwrap()).collect();
    assert_eq!(line, [8, 32, 64 + 24, 96 + 16]);
}

#[test]
fn a_move_across_the_other_axis_is_a_whole_tile_at_the_residue_and_after_it() {
    let script = [LOAD, MoveTiles([0, 1]), LOAD, Step(1), LOAD, MoveTiles([0, 1]), LOAD];
    let loads = trace::<u32, PredicatedRowMajorAcrossLines>(view(128, [20, 128]), &script);
    assert_eq!(firsts(&loads), [16 * 128, 16 * 128 + 32, 32, 64]);
    assert_eq!([distance(&loads[0], &loads[1]), distance(&loads[2], &loads[3])], [32, 32]);
}

/// With 256 columns of 4 bytes, these rows overflow an `i32` of bytes, a `u32` of bytes and a `u32` of elements.
#[test]
fn addresses_do_not_wrap_at_32_bits() {
    for row in [1 << 21, 1 << 22, 1 << 24] {
        // The memory is just the rows from there on.
        let whole = Setup { base: -256 * i64::from(row), ..view(256, [row + 8, 256]) };
        let loads = |setup, script: &[Command]| firsts(&trace::<u32, PredicatedRowMajorAcrossLines>(setup, script));
        assert_eq!(loads(Setup { origin: [row, 32], ..whole }, &[LOAD]), [32]);
        assert_eq!(loads(whole, &[LOAD, Step(1), Load([row, 0], -1)]), [0, 0]);
        assert_eq!(loads(Setup { extent: [row + 16, 256], ..whole }, &[LOAD, Step(row / 8 + 1), LOAD]), [2048, 0]);
    }
}

#[test]
fn odd_sizes_and_a_base_off_by_one_element_take_narrower_accesses() {
    let loads = trace::<u8, Predicated2d>(Setup { base: 1, ..view(3, [3, 2]) }, &[LOAD]);
    assert_eq!(loads[0][0][..8], [Some(1), Some(2), Some(3), None, Some(4), Some(5), Some(6), None]);
    assert_eq!(loads[0].iter().flatten().flatten().count(), 6);
}

/// Each vector is a start and a stride in `memory`, and a length. It is the first column of tiles that have two.
#[warploom::kernel(threads = 32)]
fn dot<B: Backend>(thread: B, memory: Global<B, f32>, vectors: [[i32; 3]; 2], sum: GlobalMut<B, f32>) {
    type Column<P> = PredicatedTileIterator<P, PitchLinear, Strips<U2, U32, U32>, Strided, AnyAlignment, ResidueFirst>;
    let [a, b] = vectors.map(|[start, stride, length]| {
        View::new(memory.offset(start.into()), PitchLinear::new(stride.into()), PitchLinearCoord::new(1, length))
    });
    let mut tiles = Zip::<Column<_>, Column<_>>::new((a, b), thread.thread_index(), PitchLinearCoord::default());
    // The last round is past the end.
    for _ in 0..=tiles.tile_count() {
        let (a, b) = tiles.load_and_advance();
        sum.atomic_add(a[0] * b[0] + a[1] * b[1], Ordering::Relaxed);
    }
}

fn dot_product(memory: &[f32], a: [i32; 3], b: [i32; 3]) -> Result<f32, String> {
    let mut sum = [0.0];
    let report = Dot::simulate(&Simulator::new(), 1, memory, [a, b], &mut sum);
    if report.is_clean() { Ok(sum[0]) } else { Err(report.to_string()) }
}

fn ramp() -> Vec<f32> {
    (0..48u8).map(f32::from).collect()
}

#[test]
fn the_halves_of_a_zip_agree_on_the_residue() {
    assert_eq!(dot_product(&ramp(), [0, 1, 48], [0, 1, 48]), Ok(35720.0));
}

#[test]
fn a_zip_whose_halves_have_different_residues_ends_the_launch() {
    let refusal = dot_product(&ramp(), [0, 1, 48], [0, 1, 32]).unwrap_err();
    assert!(refusal.contains("the halves of a zip have their residue in the same tile"), "{refusal}");
}

#[test]
fn masked_elements_are_zero_whatever_lies_there() {
    let memory = [[1.0, f32::NAN].repeat(1001), vec![f32::NAN; 200]].concat();
    assert_eq!(dot_product(&memory, [0, 2, 1001], [0, 2, 1001]), Ok(1001.0));
}

#[test]
fn an_empty_view_reads_nothing() {
    assert_eq!(dot_product(&[], [0, 1, 0], [0, 1, -5]), Ok(0.0));
}

#[test]
fn strides_may_be_negative_or_zero() {
    let (memory, backwards) = (&ramp()[..8], [7, -1, 8]);
    assert_eq!(dot_product(memory, backwards, backwards), Ok(140.0));
    assert_eq!(dot_product(memory, backwards, [0, 1, 8]), Ok(56.0));
    assert_eq!(dot_product(memory, backwards, [3, 0, 8]), Ok(84.0));
}

#[cfg(unix)]
#[test]
fn a_cpu_vector_at_an_edge_stops_short_of_a_guard_page() {
    use warploom::backend::{Cpu, SimdLevel};

    unsafe extern "C" {
        fn mprotect(address: *mut Page, length: usize, protection: i32) -> i32;
    }
    #[derive(Clone)]
    #[repr(C, align(65536))]
    struct Page([u32; 16384]);

    // Leaked, since the allocator must not get the guard page back.
    let [page, guard] = vec![Page([7; 16384]); 2].leak() else { unreachable!() };
    // SAFETY: the range is whole pages, which nothing reads again.
    assert_eq!(unsafe { mprotect(guard, size_of::<Page>(), 0) }, 0);
    let (memory, script) = (&mut page.0[16383..], crate::checks::words(&[LOAD, Command::STORE]));
    for level in SimdLevel::available() {
        let (cpu, mut log) = (Cpu::new().with_level(level).unwrap(), [7; 16]);
        // SAFETY: the view is the one element of `memory`, and the log holds two fragments.
        unsafe { crate::kernels::Unaligned::launch(&cpu, 1, memory, &mut log, &script, view(1, [1, 1]), [1, 2, 1]) }
            .unwrap();
        assert_eq!(log[..8], [7, 0, 0, 0, 0, 0, 0, 0]);
    }
}
