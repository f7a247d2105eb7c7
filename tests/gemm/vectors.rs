//! The vector operations that the CPU's kernels stand on, at each level that this machine has.

use warploom::backend::{Backend, Cpu, Global, GlobalMut, Pointer, PointerMut, SimdLevel};
use warploom::bytemuck::{cast, cast_slice};
use warploom::half::{bf16, f16};
use warploom::iterator::{AnyAlignment, InOrder, PredicatedTileIterator, TileIterator, TileIteratorMut};
use warploom::layout::{RowMajor, Stripmined};
use warploom::shape::{Extent, MatrixCoord, PitchLinearShape, Rows};
use warploom::tensor::{Element, Float, Scalar, View};
use warploom::typenum::{U1, U2, U16, U32};

use crate::guarded::Guarded;

pub fn every_level() -> impl Iterator<Item = Cpu> {
    SimdLevel::available().map(|level| Cpu::new().with_level(level).unwrap().with_threads(1))
}

#[warploom::kernel(threads = 1)]
fn convert<B: Backend, T: Float, N: Extent>(thread: B, narrow: GlobalMut<B, T>, wide: GlobalMut<B, f32>) {
    let first = i64::from(thread.block_index().x) * N::VALUE as i64;
    let (narrow, wide) = (narrow.offset(first), wide.offset(first));
    let (widened, rounded) = (thread.to_f32(narrow.load::<N>()), thread.round_to(wide.load::<N>()));
    narrow.store(rounded);
    wide.store(widened);
}

fn check_conversions<T: Float, N: Extent>(widen: fn(T) -> f32, round: fn(f32) -> T) {
    let every: Vec<T> = (0..=u16::MAX).map(cast).collect();
    // Every exponent, with the ties of both types, and their neighbours.
    let lows = [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0x9000, 0xffff];
    let singles = Vec::from_iter((0..1 << 16).map(|high| f32::from_bits(high << 16 | lows[high as usize % 11])));
    let rounded = Vec::from_iter(singles.iter().map(|&value| round(value)));
    for cpu in every_level() {
        let (mut narrow, mut wide) = (every.clone(), singles.clone());
        // SAFETY: each block has `N` elements of each buffer to itself.
        unsafe { Convert::<T, N>::launch(&cpu, (every.len() / N::VALUE) as u32, &mut narrow, &mut wide) }.unwrap();
        assert!(cast_slice::<T, u16>(&narrow) == cast_slice(&rounded), "{}", cpu.level());
        for (found, expected) in wide.into_iter().zip(every.iter().map(|&value| widen(value))) {
            assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan());
        }
    }
}

#[test]
fn conversions_agree_with_the_half_crate() {
    check_conversions::<f16, U32>(f16::to_f32, f16::from_f32);
    check_conversions::<f16, U2>(f16::to_f32, f16::from_f32);
    check_conversions::<bf16, U32>(bf16::to_f32, bf16::from_f32);
}

#[warploom::kernel(threads = 1)]
fn add_multiple<B: Backend, T: Scalar>(thread: B, factor: T, values: Global<B, T>, sums: GlobalMut<B, T>) {
    sums.store(thread.multiply_add(factor, values.load::<U16>(), sums.load()));
}

#[test]
fn each_lane_multiplies_and_adds() {
    let values = Vec::from_iter(0..16);
    for cpu in every_level() {
        let (mut integers, mut doubles) = ([7; 16], [0.5; 16]);
        let as_doubles = Vec::from_iter(values.iter().map(|&value| f64::from(value)));
        // SAFETY: each buffer has 16 elements.
        unsafe {
            AddMultiple::<i32>::launch(&cpu, 1, i32::MAX, &values, &mut integers).unwrap();
            AddMultiple::<f64>::launch(&cpu, 1, 1e10, &as_doubles, &mut doubles).unwrap();
        }
        assert_eq!(integers, std::array::from_fn(|lane| i32::MAX.wrapping_mul(lane as i32).wrapping_add(7)));
        assert_eq!(doubles, std::array::from_fn(|lane| 1e10 * lane as f64 + 0.5));
    }
}

type Line<P> =
    PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U32, U1>, U1, U32>, Rows, AnyAlignment, InOrder>;

/// Exchanges `whole` with the 32 elements of `line` from `first` on.
#[warploom::kernel(threads = 1)]
fn swap<B: Backend, T: Element>(_thread: B, line: GlobalMut<B, T>, whole: GlobalMut<B, T>, first: i32, length: i32) {
    let line = Line::new(View::packed(line, MatrixCoord::new(1, length)), 0, MatrixCoord::new(0, first));
    let old = line.load();
    line.store(whole.load());
    whole.store(old);
}

fn check_partial_vectors<T: Element + From<u8>>() {
    for (cpu, length) in every_level().flat_map(|cpu| (0..35u8).map(move |length| (cpu, length))) {
        for first in [-33, -9, -1, 0, 3] {
            let mut line = Guarded::new(&Vec::from_iter((1..=length).map(T::from)));
            let mut whole = Vec::from_iter((100..132).map(T::from));
            // SAFETY: the iterator keeps to the line, and `whole` has 32 elements.
            unsafe { Swap::<T>::launch(&cpu, 1, &mut line, &mut whole, first, length.into()) }.unwrap();
            let (inside, moved) = (0..i32::from(length), first..first + 32);
            let loaded = moved.clone().map(|place| if inside.contains(&place) { place + 1 } else { 0 });
            let stored =
                inside.clone().map(|place| if moved.contains(&place) { 100 + place - first } else { place + 1 });
            assert_eq!(whole, Vec::from_iter(loaded.map(|value| T::from(value as u8))));
            assert_eq!(*line, Vec::from_iter(stored.map(|value| T::from(value as u8))));
        }
    }
}

#[test]
fn a_partial_vector_keeps_to_its_line() {
    check_partial_vectors::<u8>();
    check_partial_vectors::<u16>();
    check_partial_vectors::<u32>();
    check_partial_vectors::<u64>();
}
