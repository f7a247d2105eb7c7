//! The routine for [int4 weights](crate::kernel::gemm::int4), which it unpacks in registers.
//!
//! A column's codes in one record are 16 words. One nibble of each makes a vector, and A is put in the same order.

use half::f16;
use typenum::{U1, U4, U8};

use super::matrices::{HostMatrix, pointer, starts};
use super::tiles::Core;
use crate::backend::{Cpu, Pointer, PointerMut, Routine, Worker, lanewise};
use crate::kernel::gemm::int4::{Records, WEIGHT_LINES, record_lines};
use crate::shape::{Extent, Times};
use crate::tensor::Fragment;
use crate::unroll;

/// The rows of A that share one unpacking. Their sums for 64 columns stay in the L1 cache.
const ROWS: i32 = 8;

/// About how many weights a core unpacks in a nanosecond.
const SPEED: f64 = 15.0;

/// The index along K of the element that belongs at this place in a row of A.
pub fn index_at(place: usize) -> usize {
    let (nibble, word) = (place / 16 % 8, place % 16);
    place / 128 * 128 + 32 * (word % 4) + 8 * (nibble % 4) + 2 * (word / 4) + nibble / 4
}

/// Stores the product of `a`, whose rows are in the order of [`index_at`] and are padded with zeros to whole records.
///
/// # Safety
///
/// `a` and `sums` are row-major, have the product's sizes, and lie in memory that the caller has borrowed.
pub unsafe fn multiply(
    cpu: &Cpu,
    a: HostMatrix<f32>,
    (bytes, records): (&[u8], Records),
    is_f16: bool,
    sums: HostMatrix<f32>,
) {
    let (bands, strip_bytes) = ((a.rows() as u64).div_ceil(ROWS as u64), Records { columns: 64, ..records }.bytes());
    let compute = |worker: &mut Worker, number: u64| {
        let (strip, row) = ((number / bands) as usize, (number % bands) as i32 * ROWS);
        let records_at = bytes[strip * strip_bytes..][..strip_bytes].as_ptr().expose_provenance() as u64;
        let sums = sums.rows_from(row, ROWS).columns_from(64 * strip as i32, 64);
        worker.run(Strip { a: a.rows_from(row, ROWS), records: records_at, group: records.group, is_f16, sums });
    };
    let count = bands * records.columns.div_ceil(64) as u64;
    let cpu = cpu.for_work(count as f64 * 64.0 * f64::from(a.columns()) / SPEED);
    // SAFETY: each routine reads one strip of the records, and stores its own part of the sums.
    unsafe { cpu.share_out(count, ROWS as usize * 64 * 64, &compute) }
}

/// Multiplies some rows of A by the records of 64 columns.
struct Strip {
    a: HostMatrix<f32>,
    records: u64,
    group: usize,
    is_f16: bool,
    sums: HostMatrix<f32>,
}

type Lanes<B, T> = Fragment<T, <B as crate::backend::Simd>::Singles>;

impl<B: Core> Routine<B> for Strip {
    #[inline(always)]
    fn run(self, thread: B) {
        let (lanes, partial) = (B::Singles::VALUE as i64, thread.shared::<f32>());
        for vector in 0..64 * i64::from(self.a.rows()) {
            partial.offset(vector * lanes).store(Lanes::<B, f32>::zero());
        }
        match (self.is_f16, lanes == 16 && self.group == 128) {
            (true, true) => self.sweep::<B, true, true>(thread),
            (true, false) => self.sweep::<B, true, false>(thread),
            (false, true) => self.sweep::<B, false, true>(thread),
            (false, false) => self.sweep::<B, false, false>(thread),
        }
        for row in 0..self.a.rows() {
            for column in 0..self.sums.columns() {
                let slot = column / 8 % 2 * 32 + column / 16 * 8 + column % 8;
                let parts = partial.offset(i64::from(slot * self.a.rows() + row) * lanes).load::<B::Singles>();
                pointer::<B, f32>(thread, self.sums.address_of(row, column)).write(parts.reduce(|x, y| x + y));
            }
        }
    }
}

impl Strip {
    /// With `LOOKS_UP`, a register holds a group's 16 possible weights, and each code picks one.
    #[inline(always)]
    fn sweep<B: Core, const IS_F16: bool, const LOOKS_UP: bool>(&self, thread: B) {
        let (lanes, rows, stride) = (B::Singles::VALUE as i64, i64::from(self.a.rows()), self.a.strides()[0]);
        let (mut record, shift) = (pointer::<B, u8>(thread, self.records), self.group.ilog2() - 5);
        let record_bytes = 128 * record_lines(self.group) as i64;
        for first in starts(self.a.columns(), 128) {
            // The columns are taken in the order in which their codes lie.
            for slot in 0..64 {
                let ahead = record.offset(record_bytes + 64 * slot);
                thread.prefetch_to_l2(ahead.address());
                // The lines of scales follow the codes.
                if 64 * (64 + slot) < record_bytes {
                    thread.prefetch_to_l2(ahead.offset(64 * 64).address());
                }
                let scales = record.offset(128 * WEIGHT_LINES as i64 + slot % 32 * 8 + slot / 32 * 4);
                let mut words = [0; 4];
                unroll!(B, U4, |lane| {
                    let group = if LOOKS_UP { 0 } else { lane as i64 >> shift };
                    words[lane] = scales.offset(256 * group).load::<U4>().recast::<u32, U1>()[0];
                });
                let group = Group::<B, IS_F16>::new(thread, lanewise!(thread, B::Singles, |lane| words[lane % 4]));
                let table = if LOOKS_UP {
                    group.weights(lanewise!(thread, B::Singles, |lane| lane as u32))
                } else {
                    Fragment::zero()
                };
                for part in 0..16 / lanes {
                    let codes = record.offset(64 * slot + 4 * lanes * part).load::<Times<B::Singles, U4>>();
                    let (codes, mut weights) = (codes.recast::<u32, B::Singles>(), [Fragment::zero(); 8]);
                    unroll!(B, U8, |nibble| {
                        let codes = lanewise!(thread, B::Singles, |lane| codes[lane] >> (4 * nibble));
                        weights[nibble] = if LOOKS_UP { thread.permute(table, codes) } else { group.weights(codes) };
                    });
                    let a = pointer::<B, f32>(thread, self.a.address_of(0, first)).offset(lanes * part);
                    for row in 0..rows {
                        let (a, to) =
                            (a.offset(row * stride), thread.shared::<f32>().offset((slot * rows + row) * lanes));
                        // Two sums halve the wait for each other's additions.
                        let mut sums = [Fragment::zero(), to.load::<B::Singles>()];
                        unroll!(B, U8, |nibble| {
                            let factors = [a.offset(16 * nibble as i64).load(), weights[nibble]];
                            sums[nibble % 2] = thread.multiply_add_lanes(factors, sums[nibble % 2]);
                        });
                        to.store(lanewise!(thread, B::Singles, |lane| sums[0][lane] + sums[1][lane]));
                    }
                }
            }
            record = record.offset(record_bytes);
        }
    }
}

/// The bits of the `f32` 128. A nibble that is put in bits 16 to 19 adds itself to that.
const BIAS: u32 = 0x4300_0000;

/// Each lane's scale, and the negative of its zero point with the bias.
struct Group<B: Core, const IS_F16: bool> {
    thread: B,
    scales: Lanes<B, f32>,
    offsets: Lanes<B, f32>,
}

impl<B: Core, const IS_F16: bool> Group<B, IS_F16> {
    #[inline(always)]
    fn new(thread: B, words: Lanes<B, u32>) -> Self {
        let scales: Lanes<B, f32> = match IS_F16 {
            true => thread.to_f32(lanewise!(thread, B::Singles, |lane| f16::from_bits(words[lane] as u16))),
            false => lanewise!(thread, B::Singles, |lane| f32::from_bits(words[lane] << 16)),
        };
        Self {
            thread,
            scales,
            offsets: lanewise!(thread, B::Singles, |lane| f32::from_bits(words[lane] & 15 << 16 | BIAS | 1 << 31)),
        }
    }

    /// The weight of each lane's low nibble, rounded as a GPU rounds it.
    #[inline(always)]
    fn weights(&self, codes: Lanes<B, u32>) -> Lanes<B, f32> {
        let Self { thread, scales, offsets } = *self;
        let exact = lanewise!(thread, B::Singles, |lane| (f32::from_bits((codes[lane] & 15) << 16 | BIAS)
            + offsets[lane])
            * scales[lane]);
        if IS_F16 {
            return thread.to_f32(thread.round_to::<f16, _>(exact));
        }
        // This rounds to even. A NaN here has no low bits, and so stays one.
        let bits = exact.recast::<u32, B::Singles>();
        lanewise!(thread, B::Singles, |lane| f32::from_bits(
            bits[lane].wrapping_add(0x7fff + (bits[lane] >> 16 & 1)) & 0xffff_0000
        ))
    }
}
