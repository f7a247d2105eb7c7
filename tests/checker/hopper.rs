//! Clusters, phase barriers, bulk copies and a warpgroup's products.

use warploom::backend::sim::FindingKind::{
    self, CopyInFlight, Deadlock, Divergence, EarlyExit, InvalidBarrier, InvalidLaunch, Misaligned, MissingFence,
    MissingInstruction, OutOfBounds, Race,
};
use warploom::backend::sim::{Architecture, Report};
use warploom::backend::{GlobalMut, Hopper, Pointer, PointerMut, Simulator, TensorMap, TensorMapMut};
use warploom::half::f16;
use warploom::iterator::BulkTileIterator;
use warploom::kernel;
use warploom::layout::{AsRowMajor, Layout, Swizzled128};
use warploom::shape::{MatrixCoord, MatrixShape, Rows};
use warploom::tensor::{Fragment, Matrix, View};
use warploom::typenum::{U0, U1, U8, U16, U32, U64};

use crate::support::{assert_clean, only, schedules, tags};
use crate::swizzles::check_swizzles;

type Staged = AsRowMajor<Swizzled128<f16>>;
type Tile = MatrixShape<U8, U64>;
const BYTES: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Fault {
    None,
    NoWait,
    BarrierForWait,
    WrongPhase,
    TooFewBytes,
    TooManyBytes,
    NoRelease,
    NoInit,
    ExtraArrival,
    NoFence,
    NoStoreWait,
    Unaligned,
}

/// Doubles two tiles, through one stage of shared memory.
#[kernel(threads = 64, shared_bytes = 2 * BYTES as usize + 8)]
fn double<B: Hopper>(
    thread: B,
    from: TensorMap<B, f16, Staged, Tile>,
    to: TensorMapMut<B, f16, Staged, Tile>,
    fault: u8,
) {
    let (has, index) = (|wanted: Fault| fault == wanted as u8, thread.thread_index());
    let stage = View::packed(thread.shared::<f16>().offset(64 * i64::from(has(Fault::Unaligned))), Tile::EXTENT);
    let results = View::<_, Staged>::packed(thread.shared::<f16>().offset(512), Tile::EXTENT);
    let barrier = thread.shared::<u64>().offset(256);
    if index == 0 && !has(Fault::NoInit) {
        thread.init_phases(barrier, 1);
    }
    thread.barrier();
    for tile in 0..2 {
        let origin = MatrixCoord::new(8 * tile as i32, 0);
        if index == 0 {
            thread.arrive_expecting(
                barrier,
                BYTES + 16 * u32::from(has(Fault::TooManyBytes)) - 16 * u32::from(has(Fault::TooFewBytes)),
            );
            if has(Fault::ExtraArrival) {
                thread.arrive(barrier, 0); // extra
            }
            BulkTileIterator::<_, Rows>::new(from, 0, origin).load(stage, barrier); // load
        }
        if has(Fault::BarrierForWait) {
            thread.barrier();
        } else if !has(Fault::NoWait) {
            thread.wait_for_phase(barrier, if has(Fault::WrongPhase) { 0 } else { tile }); // wait
        }
        if index == 0 && !has(Fault::NoStoreWait) {
            thread.wait_for_bulk_stores::<U0>();
        }
        thread.barrier();
        let own = stage.layout.offset(MatrixCoord::new(index as i32 / 8, index as i32 % 8 * 8));
        let mut values = stage.pointer.offset(own).load::<U8>(); // read
        values.iter_mut().for_each(|value| *value += *value);
        results.pointer.offset(own).store(values); // write
        if !has(Fault::NoFence) {
            thread.fence_stores();
        }
        if !has(Fault::NoRelease) {
            thread.barrier();
        }
        if index == 0 {
            BulkTileIterator::<_, Rows>::new(to, 0, origin).store(results); // store
            thread.commit_bulk_stores();
        }
    }
    thread.wait_for_bulk_stores::<U0>();
}

fn double_with(simulator: &Simulator, fault: Fault) -> (Report, Vec<f16>) {
    let (from, mut to) = (Vec::from_iter((0..1024i16).map(|value| f16::from_f32(value.into()))), vec![f16::ZERO; 1024]);
    (
        Double::simulate(
            simulator,
            1,
            Matrix::row_major(&from, 16, 64),
            Matrix::row_major(&mut to, 16, 64),
            fault as u8,
        ),
        to,
    )
}

#[test]
fn a_correct_kernel_is_clean() {
    for simulator in schedules() {
        let (report, doubled) = double_with(&simulator, Fault::None);
        assert_clean(&report);
        assert!(doubled.iter().zip(0i16..).all(|(found, index)| found.to_f32() == f32::from(2 * index)));
    }
}

#[test]
fn each_fault_is_reported_at_its_lines_on_every_schedule() {
    let faults: [(Fault, &[FindingKind], &[&str]); 10] = [
        (Fault::NoWait, &[CopyInFlight], &["load", "read"]),
        (Fault::BarrierForWait, &[CopyInFlight], &["load", "read"]),
        (Fault::WrongPhase, &[CopyInFlight, Deadlock], &[]),
        (Fault::TooFewBytes, &[Deadlock], &["wait"]),
        (Fault::TooManyBytes, &[Deadlock], &["wait"]),
        (Fault::NoRelease, &[Race, CopyInFlight], &["load", "read"]),
        (Fault::NoInit, &[InvalidBarrier], &[]),
        (Fault::ExtraArrival, &[InvalidBarrier], &["extra"]),
        (Fault::NoFence, &[MissingFence], &["store", "write"]),
        (Fault::NoStoreWait, &[CopyInFlight], &["store", "write"]),
    ];
    for (fault, kinds, lines) in faults {
        for simulator in schedules() {
            let (report, _) = double_with(&simulator, fault);
            let mut findings = report.findings().iter().filter(|finding| kinds.contains(&finding.kind));
            assert!(findings.any(|finding| lines.is_empty() || tags(finding) == lines), "{fault:?}\n{report}");
        }
    }
}

#[test]
fn a_wrong_count_of_bytes_is_given_in_numbers() {
    for (fault, words) in [(Fault::TooFewBytes, "16 bytes more than expected"), (Fault::TooManyBytes, "16 bytes fewer")]
    {
        let report = double_with(&Simulator::new(), fault).0.to_string();
        assert!(report.contains(&format!("phase 0, which has had 1 of 1 arrivals, and {words}")), "{report}");
    }
}

#[test]
fn a_tile_must_start_at_an_atom() {
    assert_eq!(tags(only(&double_with(&Simulator::new(), Fault::Unaligned).0, Misaligned)), ["load"]);
}

#[test]
fn an_older_card_lacks_the_instructions() {
    only(&double_with(&Simulator::new().with_architecture(Architecture::Sm89), Fault::None).0, MissingInstruction);
}

#[test]
fn a_matrix_that_cannot_be_a_tensor_map_is_refused() {
    let (from, mut to) = ([f16::ONE; 2000], [f16::ZERO; 1024]);
    let matrix = Matrix::row_major(&from[..], 16, 64);
    for (from, cause) in [
        (matrix.transposed(), "it is ColumnMajor, but the kernel's layout is RowMajor"),
        (matrix.with_leading_dimension(68), "its leading dimension is 136 bytes, which is not a multiple of 16"),
        (matrix.starting_at(1), "its start is 2 bytes"),
        (matrix.batched(2, 1024), "it needs a buffer of 2048 elements"),
        (matrix.block(0..0, 0..64), "it has an extent of 0"),
    ] {
        let report = Double::simulate(&Simulator::new(), 1, from, Matrix::row_major(&mut to, 16, 64), 0);
        assert!(
            only(&report, InvalidLaunch).message.starts_with(&format!("`from` cannot be a tensor map: {cause}")),
            "{report}"
        );
    }
    assert_eq!(to, [f16::ZERO; 1024]);
}

/// The first block of each cluster writes a value, and tells block `rank`, which copies it.
#[kernel(threads = 32, shared_bytes = 8, cluster = 2)]
fn relay<B: Hopper>(thread: B, values: GlobalMut<B, u32>, rank: u32, waits: u8) {
    let (barrier, own) = (thread.shared::<u64>(), values.offset(thread.block_index().x.into()));
    if thread.thread_index() == 0 {
        thread.init_phases(barrier, 1);
    }
    thread.cluster_barrier();
    match (thread.cluster_rank(), thread.thread_index()) {
        (0, 5) => {
            own.write(100 + thread.block_index().x); // write
            thread.arrive(barrier, rank); // arrive
        }
        (1, 7) => {
            if waits == 1 {
                thread.wait_for_phase(barrier, 0);
            }
            own.write(own.offset(-1).read()); // read
        }
        _ => {}
    }
}

#[test]
fn a_phase_orders_the_blocks_of_a_cluster() {
    for simulator in schedules() {
        let mut values = [0; 4];
        assert_clean(&Relay::simulate(&simulator, 4, &mut values, 1, 1));
        assert_eq!(values, [100, 100, 102, 102]);

        let report = Relay::simulate(&simulator, 2, &mut values, 1, 0);
        let [race, exit] = report.findings() else { panic!("{report}") };
        assert_eq!((race.kind, exit.kind), (Race, EarlyExit));
        assert_eq!([tags(race), tags(exit)].concat(), ["read", "write", "arrive"]);
        let mut threads = Vec::from_iter(race.witnesses.iter().map(|witness| (witness.block.x, witness.threads[0])));
        threads.sort_unstable();
        assert_eq!(threads, [(0, 5), (1, 7)]);
    }
}

#[test]
fn a_cluster_has_only_its_own_blocks() {
    only(&Relay::simulate(&Simulator::new(), 2, &mut [0; 2], 2, 1), OutOfBounds);
    only(&Relay::simulate(&Simulator::new(), 3, &mut [0; 3], 1, 1), InvalidLaunch);
    only(
        &Relay::simulate(&Simulator::new().with_architecture(Architecture::Sm80), 2, &mut [0; 2], 1, 1),
        InvalidLaunch,
    );
}

/// Multiplies a tile of zeros by itself and then overwrites it. `order` is 0 to wait first, 1 to wait after, and 2 to
/// have the warps disagree on the tile.
#[kernel(threads = 128, shared_bytes = 16384)]
fn reuse<B: Hopper>(thread: B, order: u8) {
    let (tile, index) =
        (View::<_, Staged>::packed(thread.shared::<f16>(), MatrixCoord::new(64, 64)), thread.thread_index());
    let own = tile.pointer.offset((32 * index).into());
    own.store(Fragment::<f16, U32>::zero());
    thread.fence_stores();
    thread.warpgroup_barrier();
    let mut sums = thread.begin_products::<f16, U32>(Fragment::zero());
    let a = View { pointer: tile.pointer.offset(if order == 2 && index >= 96 { 4096 } else { 0 }), ..tile };
    thread.multiply_async::<U16, _, _>(&mut sums, a, tile); // multiply
    if order == 0 {
        thread.wait_for_products::<U0>();
    }
    own.write(f16::ONE); // overwrite
    let _ = thread.finish_products(sums);
}

#[test]
fn an_operand_must_be_left_alone_until_the_wait() {
    for simulator in schedules() {
        assert_clean(&Reuse::simulate(&simulator, 1, 0));
        assert_eq!(tags(only(&Reuse::simulate(&simulator, 1, 1), CopyInFlight)), ["multiply", "overwrite"]);
        only(&Reuse::simulate(&simulator, 1, 2), Divergence);
    }
}

#[test]
fn layouts_copies_and_products_agree_in_every_swizzle() {
    assert_eq!(check_swizzles(&Simulator::new()).unwrap().len(), 6);
}

/// Starts two products, and takes back the sums of one while the later goes on.
#[kernel(threads = 128, shared_bytes = 8192)]
fn overlap<B: Hopper>(thread: B, takes_the_later: u8) {
    let tile = View::<_, Staged>::packed(thread.shared::<f16>(), MatrixCoord::new(64, 64));
    tile.pointer.offset((32 * thread.thread_index()).into()).store(Fragment::<f16, U32>::zero());
    thread.fence_stores();
    thread.barrier();
    let [earlier, later] = [(); 2].map(|()| thread.product_async::<U16, f16, U32>(tile, tile));
    let (first, second) = if takes_the_later == 0 { (earlier, later) } else { (later, earlier) };
    thread.finish_older_products::<U1, _, _>(first); // take
    thread.finish_products(second);
}

#[test]
fn sums_come_back_only_if_the_wait_covers_them() {
    assert_clean(&Overlap::simulate(&Simulator::new(), 1, 0));
    assert_eq!(tags(only(&Overlap::simulate(&Simulator::new(), 1, 1), CopyInFlight)), ["take"]);
}

/// The second block reads its tile, by `wgmma` or else by a load, and frees it. The first then multicasts over it.
#[kernel(threads = 128, shared_bytes = 8192 + 32, cluster = 2)]
fn refill<B: Hopper>(thread: B, from: TensorMap<B, f16, Staged, MatrixShape<U64, U64>>, loads: u8, relaxed: u8) {
    let (tile, index) = (View::packed(thread.shared::<f16>(), MatrixCoord::new(64, 64)), thread.thread_index());
    let [full, free] = [1024, 1025].map(|word| thread.shared::<u64>().offset(word));
    if index == 0 {
        thread.init_phases(full, 1);
        thread.init_phases(free, 1);
    }
    thread.publish_phases();
    for turn in 0..2 {
        if thread.cluster_rank() == 1 {
            if index == 0 {
                thread.arrive_expecting(full, 8192);
            }
            thread.wait_for_phase(full, turn);
            if loads == 1 {
                tile.pointer.read(); // read
            }
            thread.finish_products(thread.product_async::<U16, f16, U32>(tile, tile));
            thread.barrier();
            if index == 0 {
                thread.fence_stores();
            }
            match (index, relaxed) {
                (0, 0) => thread.arrive(free, 0),
                (0, _) => thread.arrive_relaxed(free, 0),
                _ => {}
            }
        } else if index == 0 {
            BulkTileIterator::<_, Rows>::new(from, 0, MatrixCoord::default()).broadcast(tile, full, 0b10); // load
            thread.wait_for_phase(free, turn);
        }
    }
}

#[test]
fn a_relaxed_arrival_orders_the_tensor_cores_and_no_thread() {
    let from = Matrix::row_major(&[f16::ONE; 4096][..], 64, 64);
    for simulator in schedules() {
        assert_clean(&Refill::simulate(&simulator, 2, from, 0, 1));
        assert_clean(&Refill::simulate(&simulator, 2, from, 1, 0));
        assert_eq!(tags(only(&Refill::simulate(&simulator, 2, from, 1, 1), Race)), ["load", "read"]);
    }
}

/// Stores a tile by TMA, after writing element `first` of the matrix itself.
#[kernel(threads = 1, shared_bytes = BYTES as usize)]
fn overtake<B: Hopper>(thread: B, to: TensorMapMut<B, f16, Staged, Tile>, first: i64) {
    let tile = View::packed(thread.shared::<f16>(), Tile::EXTENT);
    (0..512).for_each(|index| tile.pointer.offset(index).write(f16::ONE));
    to.buffer().offset(first).write(f16::ZERO); // write
    thread.fence_stores();
    BulkTileIterator::<_, Rows>::new(to, 0, MatrixCoord::default()).store(tile); // store
    thread.commit_bulk_stores();
    thread.wait_for_bulk_stores::<U0>();
}

#[test]
fn a_tma_store_is_not_ordered_after_a_store_to_global_memory() {
    let run =
        |first| Overtake::simulate(&Simulator::new(), 1, Matrix::row_major(&mut [f16::ZERO; 1024][..], 16, 64), first);
    assert_clean(&run(512));
    assert_eq!(tags(only(&run(511), MissingFence)), ["store", "write"]);
}
