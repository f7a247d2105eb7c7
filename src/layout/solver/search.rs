//! The search itself, on byte addresses.
//!
//! A candidate XORs a mask into the bank for each bit of the *row*: the address's bits from 128 bytes up. Whether two
//! lanes then collide depends only on the XOR of their addresses, so most of a tile's phases are the same problem.

use std::collections::{BTreeMap, BTreeSet};

use crate::layout::analysis::{BANKS, Requests, WORD_BYTES};
use crate::layout::{BANK_ROW_BYTES, Swizzle};

/// The lowest bit of the row.
const ROW: u32 = BANK_ROW_BYTES.ilog2();

/// Bounds on the work of the two general searches, in addresses or differences looked at.
const BACKTRACKING_BUDGET: usize = 5_000_000;
const CLIMBING_BUDGET: usize = 30_000_000;
const MAX_CLIMBS: usize = 64;

/// For each bit of the row, what it XORs into the address.
type Masks = Vec<u32>;

pub struct Search {
    /// The distinct words of each kind of phase, as XORs with its first, and how many phases are of that kind.
    phases: Vec<(Vec<u32>, u64)>,
    /// The lowest bit of an address that may change, so that vectors stay whole.
    base: u32,
    row_bits: u32,
}

impl Search {
    pub fn new(patterns: &[Requests<'_>]) -> Self {
        let mut phases = BTreeMap::<Vec<u32>, u64>::new();
        for request in patterns.iter().flat_map(|requests| (0..requests.count()).map(|number| requests.get(number))) {
            for phase in request.addresses[..request.lanes].chunks(request.phase) {
                let mut words: Vec<_> =
                    phase.iter().map(|at| (at ^ phase[0]) as u32 & !(WORD_BYTES as u32 - 1)).collect();
                words.sort_unstable();
                words.dedup();
                *phases.entry(words).or_default() += 1;
            }
        }
        let widest = patterns.iter().map(Requests::access_bytes).fold(WORD_BYTES, usize::max);
        let bits = phases.keys().flatten().fold(0, |bits, word| bits | word);
        Self {
            phases: phases.into_iter().collect(),
            base: widest.ilog2(),
            row_bits: u32::BITS - (bits >> ROW).leading_zeros(),
        }
    }

    pub fn best(&self) -> Swizzle {
        // In a tie `min_by_key` gives the first, which is the most usual swizzle.
        let standard = self.standard().min_by_key(|swizzle| self.conflicts(|word| swizzle.apply(word.into()) as u32));
        let standard = standard.expect("the identity is a candidate");
        let to_beat = self.conflicts(|word| standard.apply(word.into()) as u32);
        if to_beat == 0 {
            return standard;
        }
        let masks = self.conflict_free().unwrap_or_else(|| self.climb(&standard));
        if self.conflicts(|word| apply(&masks, word)) >= to_beat {
            return standard;
        }
        let mut swizzle = Swizzle::IDENTITY;
        masks.iter().enumerate().for_each(|(bit, &mask)| swizzle.flip(ROW as usize + bit, mask));
        swizzle
    }

    /// The standard candidates: no swizzle, the hardware's, and then every `Sw<B,M,S>` that changes only the bank.
    fn standard(&self) -> impl Iterator<Item = Swizzle> {
        let (lowest, top) = (self.base, ROW + self.row_bits);
        let hardware = (0..=3).map(|bits| (bits, 4, 3));
        let others = (1..=ROW - lowest).flat_map(move |bits| {
            (lowest..=ROW - bits).flat_map(move |base| (bits..=top - base - bits).map(move |shift| (bits, base, shift)))
        });
        hardware
            .chain(others)
            .filter_map(|(bits, base, shift)| Swizzle::new(bits.into(), base.into(), shift.into()).ok())
    }

    /// The masks to try for one bit of the row, simplest first.
    fn choices(&self) -> Vec<u32> {
        let mut choices: Vec<_> = (0..BANK_ROW_BYTES as u32).step_by(1 << self.base).collect();
        choices.sort_by_key(|mask| mask.count_ones());
        choices
    }

    /// The wavefronts beyond the ideal.
    fn conflicts(&self, swizzle: impl Fn(u32) -> u32) -> u64 {
        let extra_ways = |words: &[u32]| {
            let mut ways = [0u8; BANKS];
            words.iter().for_each(|&word| ways[swizzle(word) as usize / WORD_BYTES % BANKS] += 1);
            u64::from(ways.into_iter().fold(1, u8::max)) - 1
        };
        self.phases.iter().map(|(words, count)| count * extra_ways(words)).sum()
    }

    /// Backtracks over the masks, lowest bit of the row first. No difference within a phase may land in bank 0.
    fn conflict_free(&self) -> Option<Masks> {
        let mut by_top_bit = vec![BTreeSet::new(); self.row_bits as usize];
        for (words, _) in &self.phases {
            let differences = words.iter().enumerate().flat_map(|(end, a)| words[..end].iter().map(move |b| a ^ b));
            for difference in differences.filter(|difference| difference >> ROW != 0) {
                by_top_bit[(difference >> ROW).ilog2() as usize].insert(difference);
            }
        }
        let (mut masks, mut budget) = (Masks::new(), BACKTRACKING_BUDGET);
        extend(&mut masks, &by_top_bit, &self.choices(), &mut budget).then_some(masks)
    }

    /// Climbs by changing one mask at a time while that helps: from `start`, and then from random masks.
    fn climb(&self, start: &Swizzle) -> Masks {
        let (choices, mut random) = (self.choices(), fastrand::Rng::with_seed(0));
        let mut masks: Masks = (0..self.row_bits).map(|bit| start.flipped_by((ROW + bit) as usize)).collect();
        let mut tries_left = CLIMBING_BUDGET / (self.phases.len() * BANKS);
        let mut best = (u64::MAX, Masks::new());
        for _ in 0..MAX_CLIMBS {
            let (mut conflicts, mut before) = (self.conflicts(|word| apply(&masks, word)), u64::MAX);
            while conflicts < before {
                before = conflicts;
                let changes = (0..masks.len()).flat_map(|bit| choices.iter().map(move |&choice| (bit, choice)));
                for (bit, choice) in changes.take(tries_left) {
                    let kept = std::mem::replace(&mut masks[bit], choice);
                    match self.conflicts(|word| apply(&masks, word)) {
                        fewer if fewer < conflicts => conflicts = fewer,
                        _ => masks[bit] = kept,
                    }
                    tries_left -= 1;
                }
            }
            if conflicts < best.0 {
                best = (conflicts, masks.clone());
            }
            masks.fill_with(|| choices[random.usize(..choices.len())]);
        }
        best.1
    }
}

/// Adds masks for the remaining bits, if there are any that keep all of `differences` out of bank 0.
fn extend(masks: &mut Masks, differences: &[BTreeSet<u32>], choices: &[u32], budget: &mut usize) -> bool {
    let Some(next) = differences.get(masks.len()) else { return true };
    *budget = budget.saturating_sub(next.len() + choices.len());
    let forbidden = next.iter().fold(0u128, |set, &word| set | 1 << (apply(masks, word) % BANK_ROW_BYTES as u32));
    for &choice in choices.iter().filter(|&&choice| forbidden >> choice & 1 == 0) {
        masks.push(choice);
        if *budget > 0 && extend(masks, differences, choices, budget) {
            return true;
        }
        masks.pop();
    }
    false
}

fn apply(masks: &[u32], address: u32) -> u32 {
    masks.iter().zip(ROW..).fold(address, |swizzled, (mask, bit)| swizzled ^ (mask * (address >> bit & 1)))
}
