//! Kernels that make the accesses which the analysis predicts.

use warploom::backend::sim::{Operation, Report};
use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut, Simulator};
use warploom::iterator::{RegularTileIterator, TileIterator, TileIteratorMut};
use warploom::layout::{Analysis, Layout, ThreadMap, Transfer};
use warploom::shape::{Axis, Coordinate, Extent, PitchLinearCoord};
use warploom::tensor::{Element, Fragment, View};
use warploom::typenum::{U1, U2, U4, U8, U16};

pub const SHARED_BYTES: usize = 16384;

/// Stores each thread's part of `from` in a tile of `L` by the map `In`, and loads its part of `to` by the map `Out`.
#[warploom::kernel(threads = In::THREADS, shared_bytes = SHARED_BYTES)]
pub fn stage<B: Backend, T: Element, L: Layout, In: ThreadMap, Out: ThreadMap, A: Axis<Coord = L::Coord>>(
    thread: B,
    from: Global<B, T>,
    to: GlobalMut<B, T>,
) {
    let (index, origin) = (thread.thread_index(), L::Coord::default());
    let tile = View::<_, L>::packed(thread.shared::<T>(), L::from_pitch_linear(extent_of::<In>()));
    let mut fragment = Fragment::zero();
    for element in 0..In::Length::VALUE {
        fragment[element] = from.offset((index as usize * In::Length::VALUE + element) as i64).read();
    }
    RegularTileIterator::<_, L, In, A>::new(tile, index, origin).store(fragment);
    thread.barrier();
    let fragment = RegularTileIterator::<_, L, Out, A>::new(tile, index, origin).load();
    for element in 0..Out::Length::VALUE {
        to.offset((index as usize * Out::Length::VALUE + element) as i64).write(fragment[element]);
    }
}

pub fn extent_of<M: ThreadMap>() -> PitchLinearCoord {
    Coordinate::from_ranks(M::tile().ranks())
}

/// Each of the first `threads` threads moves `N` bytes at each of its `count` addresses, in both memories.
#[warploom::kernel(threads = 64, shared_bytes = SHARED_BYTES)]
fn replay<B: Backend, N: Extent>(
    thread: B,
    memory: Global<B, u8>,
    addresses: Global<B, i64>,
    threads: u32,
    count: u32,
    stores: u32,
) {
    let (index, shared) = (thread.thread_index(), thread.shared::<u8>());
    for vector in (index as usize..SHARED_BYTES / 16 * (1 - stores as usize)).step_by(64) {
        shared.offset(16 * vector as i64).store(Fragment::<u8, U16>::zero());
    }
    thread.barrier();
    for access in 0..if index < threads { count } else { 0 } {
        let address = addresses.offset((access * threads + index).into()).read();
        let bytes: Fragment<u8, N> = memory.offset(address).load();
        if stores == 1 {
            shared.offset(address).store(bytes);
        } else {
            let _: Fragment<u8, N> = shared.offset(address).load();
        }
    }
}

/// Makes accesses of `bytes` at `addresses`, which are by thread and then by access.
pub fn simulate(addresses: &[i64], threads: u32, bytes: u32, transfer: Transfer) -> Report {
    let (simulator, memory) = (Simulator::new(), [0; SHARED_BYTES]);
    let (count, stores) = (addresses.len() as u32 / threads, (transfer == Transfer::Store).into());
    match bytes {
        1 => Replay::<U1>::simulate(&simulator, 1, &memory, addresses, threads, count, stores),
        2 => Replay::<U2>::simulate(&simulator, 1, &memory, addresses, threads, count, stores),
        4 => Replay::<U4>::simulate(&simulator, 1, &memory, addresses, threads, count, stores),
        8 => Replay::<U8>::simulate(&simulator, 1, &memory, addresses, threads, count, stores),
        _ => Replay::<U16>::simulate(&simulator, 1, &memory, addresses, threads, count, stores),
    }
}

/// The last call of this kind in shared memory cost just what `analysis` says.
#[track_caller]
pub fn assert_costs(report: &Report, operation: Operation, analysis: &Analysis) {
    assert!(report.is_clean(), "{report}");
    let seen = report.shared_traffic().iter().rfind(|traffic| traffic.operation == operation).unwrap();
    assert_eq!(
        (seen.access_bytes, seen.requests, seen.wavefronts, seen.ideal_wavefronts),
        (analysis.access_bytes, analysis.requests, analysis.wavefronts, analysis.ideal_wavefronts),
    );
    assert_eq!(seen.worst_conflict.as_ref().map(|worst| worst.ways), analysis.worst_collision.map(|worst| worst.ways));
}
