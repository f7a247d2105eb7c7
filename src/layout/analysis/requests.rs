//! The addresses that each warp asks for, one instruction at a time.

use super::{Pattern, Transfer};
use crate::layout::error::{attempt, ensure};
use crate::layout::{BANK_ROW_BYTES, Formula, LayoutError, LayoutValue, VECTOR_BYTES, WARP_SIZE, each};
use crate::shape::PitchLinearCoord;

pub const LANES: usize = WARP_SIZE as usize;
pub const BANKS: usize = 32;
pub const WORD_BYTES: usize = BANK_ROW_BYTES / BANKS;

const MAX_ACCESSES: usize = 1 << 22;

/// All the requests of a pattern in a layout: by vector of the fragment, then warp, then tile.
pub struct Requests<'a> {
    pattern: &'a Pattern,
    formula: Formula,
    element_bytes: usize,
    /// The elements in one lane's vector.
    pub vector: usize,
    vectors: usize,
    warps: usize,
    tiles: [usize; 2],
}

/// One instruction, run once by one warp.
pub struct Request {
    pub warp: usize,
    /// The index in the fragment at which the vector starts.
    pub element: usize,
    /// How many of the warp's lanes exist.
    pub lanes: usize,
    /// Each lane's address in bytes, from the layout's offset 0.
    pub addresses: [i64; LANES],
    /// How many neighbouring lanes shared memory serves together. Only those can collide.
    pub phase: usize,
}

impl<'a> Requests<'a> {
    pub const fn new(layout: &LayoutValue, pattern: &'a Pattern, element_bytes: usize) -> Result<Self, LayoutError> {
        attempt!(check_element_bytes(element_bytes));
        attempt!(layout.fits_element(element_bytes));
        let (extent, partition) = (attempt!(layout.tile_extent()), &pattern.partition);
        let (formula, tile) = (attempt!(Formula::of(layout)), partition.tile);
        ensure!(matches!(layout.cosize(), Some(..=0xff_ffff_ffff_ffff)), "overflow: addresses must fit in 60 bits");
        ensure!(
            extent[0] % tile[0] == 0 && extent[1] % tile[1] == 0,
            "the pattern's {} x {} tile does not divide the layout's {} x {} elements",
            tile[0],
            tile[1],
            extent[0],
            extent[1],
        );
        // Both limits are powers of two, so the lowest bit of their OR is the lesser.
        let limits = partition.adjacent_elements(&formula, false) | (VECTOR_BYTES / element_bytes);
        let vector = match 1 << limits.trailing_zeros() {
            vector if vector < pattern.longest_vector => vector,
            _ => pattern.longest_vector,
        };
        ensure!(
            !matches!(pattern.transfer, Transfer::MatrixLoad) || vector * element_bytes == VECTOR_BYTES,
            "a matrix load needs runs of 16 bytes, not {}",
            vector * element_bytes,
        );
        let (vectors, threads) = (partition.elements.count() / vector, partition.threads.count());
        let tiles = [(extent[0] / tile[0]) as usize, (extent[1] / tile[1]) as usize];
        let accesses = (vectors * threads).saturating_mul(tiles[0]).saturating_mul(tiles[1]);
        ensure!(accesses <= MAX_ACCESSES, "an analysis is past the limit of {} accesses", MAX_ACCESSES);
        Ok(Self { pattern, formula, element_bytes, vector, vectors, warps: threads.div_ceil(LANES), tiles })
    }

    pub const fn count(&self) -> usize {
        self.vectors * self.warps * self.tiles[0] * self.tiles[1]
    }

    pub const fn access_bytes(&self) -> usize {
        self.vector * self.element_bytes
    }

    pub const fn get(&self, number: usize) -> Request {
        let partition = &self.pattern.partition;
        let (element, warp) = (number % self.vectors * self.vector, number / self.vectors % self.warps);
        let (tile, within) = (number / self.vectors / self.warps, partition.elements.offset(element as u32));
        let contiguous = (tile % self.tiles[0]) as i32 * partition.tile[0] + within[0];
        let strided = (tile / self.tiles[0]) as i32 * partition.tile[1] + within[1];

        let threads_left = partition.threads.count() - warp * LANES;
        let lanes = if threads_left < LANES { threads_left } else { LANES };
        let mut request = Request { warp, element, lanes, addresses: [0; LANES], phase: LANES };
        each!(lane, 0..lanes, {
            let start = partition.threads.offset((warp * LANES + lane) as u32);
            let coord = PitchLinearCoord { contiguous: contiguous + start[0], strided: strided + start[1] };
            request.addresses[lane] = self.formula.offset(coord, 0) * self.element_bytes as i64;
        });
        if self.access_bytes() > WORD_BYTES {
            let pairs = matches!(self.pattern.transfer, Transfer::Load) && (request.pairs_up(1) || request.pairs_up(2));
            request.phase = (BANK_ROW_BYTES / self.access_bytes()) << pairs as usize;
        }
        request
    }
}

impl Request {
    /// Whether each lane has the address of the lane whose number differs in `bit`.
    const fn pairs_up(&self, bit: usize) -> bool {
        each!(lane, 0..self.lanes, {
            if lane & bit != 0 && self.addresses[lane] != self.addresses[lane ^ bit] {
                return false;
            }
        });
        true
    }

    /// The word at which a lane's access starts. Accesses are aligned, so two that share any bank share their first.
    pub const fn word(&self, lane: usize) -> i64 {
        self.addresses[lane] >> 2
    }

    pub const fn bank(&self, lane: usize) -> usize {
        (self.addresses[lane] >> 2) as usize % BANKS
    }

    /// For each lane, which wavefront of its phase serves it: each word of a bank takes the next.
    pub const fn wavefront_of_lanes(&self) -> [u32; LANES] {
        let (mut turns, mut words_in_bank) = ([0; LANES], [0; BANKS]);
        each!(lane, 0..self.lanes, {
            if lane % self.phase == 0 {
                words_in_bank = [0; BANKS];
            }
            let (bank, word) = (self.bank(lane), self.word(lane));
            let mut earlier = if words_in_bank[bank] == 0 { lane } else { lane - lane % self.phase };
            while earlier < lane && self.word(earlier) != word {
                earlier += 1;
            }
            turns[lane] = if earlier < lane { turns[earlier] } else { words_in_bank[bank] };
            words_in_bank[bank] += (earlier == lane) as u32;
        });
        turns
    }

    /// Counts the request's distinct addresses, and the distinct aligned pieces of `piece_bytes` that they lie in.
    pub const fn count_distinct(&self, piece_bytes: u64) -> (u64, u64) {
        let mut sorted = self.addresses;
        each!(lane, 1..self.lanes, {
            let mut place = lane;
            while place > 0 && sorted[place - 1] > sorted[place] {
                (sorted[place - 1], sorted[place], place) = (sorted[place], sorted[place - 1], place - 1);
            }
        });
        let (mut addresses, mut pieces) = (1, 1);
        each!(place, 1..self.lanes, {
            let difference = (sorted[place - 1] ^ sorted[place]) as u64;
            (addresses, pieces) = (addresses + (difference != 0) as u64, pieces + (difference >= piece_bytes) as u64);
        });
        (addresses, pieces)
    }
}

pub const fn check_element_bytes(bytes: usize) -> Result<(), LayoutError> {
    ensure!(matches!(bytes, 1 | 2 | 4 | 8 | 16), "an element is 1, 2, 4, 8 or 16 bytes, not {}", bytes);
    Ok(())
}
