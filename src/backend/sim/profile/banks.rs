//! The model of shared memory: how many wavefronts one warp's request takes.
//!
//! There are 32 banks of 4-byte words, and a wavefront serves one word of each, to any number of lanes. A request is
//! served in *phases*, each for as many neighbouring lanes as make 128 bytes. Lanes collide only within a phase.

use super::requests::Request;
use crate::backend::sim::instruction::Form;
use crate::backend::sim::{BankConflict, LANES, Operation};

const BANKS: usize = 32;
const WORD_BYTES: usize = 4;

#[derive(Default)]
pub struct Wavefronts {
    pub taken: u64,
    /// The wavefronts that the request would take with no bank conflict.
    pub ideal: u64,
    pub conflict: Option<BankConflict>,
}

/// The cost of `request`. Its worst conflict is described only if that has more ways than `to_beat`.
pub fn wavefronts(request: &Request, form: Form, mut to_beat: u32) -> Wavefronts {
    let (lanes_per_phase, mut total) = (lanes_per_phase(request, form), Wavefronts::default());
    for first in (0..LANES).step_by(lanes_per_phase) {
        // Accesses are aligned, so two that share any bank share their first bank. So only first words are compared.
        let words = || request.lanes_in(first..first + lanes_per_phase).map(|(lane, byte)| (lane, word_of(byte)));
        let (bank, ways) = busiest_bank(words().map(|(_, word)| word));
        total.taken += u64::from(ways);
        total.ideal += u64::from(ways.min(1));
        if ways > to_beat {
            let lanes = words().filter(|(_, word)| word % BANKS == bank).map(|(lane, _)| lane as u32).collect();
            (total.conflict, to_beat) = (Some(BankConflict { ways, bank: bank as u32, lanes }), ways);
        }
    }
    total
}

/// The lanes in a phase. A load serves twice as many if every lane `l` has the address of lane `l ^ 1`, or of `l ^ 2`.
fn lanes_per_phase(request: &Request, form: Form) -> usize {
    let lanes = BANKS * WORD_BYTES / usize::from(form.bytes).max(WORD_BYTES);
    let pair_up = |distance: usize| {
        request.lanes_in(0..LANES).all(|(lane, own)| request.address(lane ^ distance).is_none_or(|other| other == own))
    };
    if lanes < LANES && form.operation == Operation::Load && (pair_up(1) || pair_up(2)) { 2 * lanes } else { lanes }
}

fn word_of(address: u64) -> usize {
    (address % (1 << 32)) as usize / WORD_BYTES
}

/// The bank that holds the most different `words`, and how many.
fn busiest_bank(words: impl Iterator<Item = usize>) -> (usize, u32) {
    let (mut different, mut count) = ([0; LANES], 0);
    let (mut depths, mut busiest) = ([0; BANKS], (0, 0));
    for word in words {
        let bank = word % BANKS;
        if depths[bank] == 0 || !different[..count].contains(&word) {
            different[count] = word;
            count += 1;
            depths[bank] += 1;
            if depths[bank] > busiest.1 {
                busiest = (bank, depths[bank]);
            }
        }
    }
    busiest
}
