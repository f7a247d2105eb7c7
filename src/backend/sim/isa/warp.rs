//! The warp's barrier, shuffles, and Volta's `mma.m8n8k4`.

use std::array;
use std::cell::Ref;
use std::panic::Location;

use bytemuck::{bytes_of, bytes_of_mut, cast};
use half::f16;
use half::slice::HalfFloatSliceExt;
use typenum::{U4, U8};

use super::Operand;
use crate::backend::sim::run::{Collective, Context, Pause, SimThread};
use crate::backend::sim::teams::Team;
use crate::backend::sim::{FindingKind, LANES};
use crate::backend::{Site, Volta, Warp};
use crate::tensor::{Element, Fragment};

impl Warp for SimThread<'_> {
    fn warp_barrier(self) {
        let site = Location::caller();
        self.0.step_at(site);
        self.0.barrier(site, Team::Warp);
    }

    fn shuffle<T: Element>(self, mut value: T, from_lane: u32) -> T {
        self.0.shuffle(Location::caller(), bytes_of_mut(&mut value), from_lane as usize % LANES);
        value
    }
}

impl Volta for SimThread<'_> {
    fn mma_m8n8k4_at(
        self,
        site: Site,
        a: Fragment<f16, U4>,
        b: Fragment<f16, U4>,
        mut accumulator: Fragment<f32, U8>,
        crosswise: [bool; 2],
    ) -> Fragment<f32, U8> {
        let lane = self.0.lane();
        self.0.require_lane(site, LANES - 1);
        let mut own = [0.0; 8];
        a.convert_to_f32_slice(&mut own[..4]);
        b.convert_to_f32_slice(&mut own[4..]);
        let lanes = self.0.exchange(site, Collective::VoltaMma { crosswise }, cast(own));

        // Lanes 4q..4q + 4 hold rows 0..4 of A and columns 0..4 of B for quad pair q, and the lanes 16 above hold the
        // rest. Of a `.row` A or a `.col` B a lane holds one row or column; otherwise it holds one k of all four.
        let along_k = |operand: usize, outer: usize| -> [f32; 4] {
            let quad = (lane & 0b1100) + outer / 4 * 16;
            array::from_fn(|k| {
                let (holder, index) = if crosswise[operand] { (outer % 4, k) } else { (k, outer % 4) };
                f32::from_bits(lanes[quad + holder][4 * operand + index])
            })
        };
        let row = |index: usize| along_k(0, (lane & 0b1) + (index & 0b10) + if lane < 16 { 0 } else { 4 });
        let column = |index: usize| along_k(1, (index & 0b100) + (lane & 0b10) + (index & 0b1));
        let before = accumulator;
        for (index, sum) in accumulator.iter_mut().enumerate() {
            // The product of two f16 is exact in f32.
            *sum = row(index).iter().zip(column(index)).fold(*sum, |sum, (a, b)| sum + a * b);
        }
        // A test inside the loop above would keep it from being vectorised.
        if self.0.machine.launch.settings.traces_nans {
            (0..8).for_each(|at| self.0.trace_mma(site, &row(at), &column(at), [before[at], accumulator[at]]));
        }
        accumulator
    }
}

impl Context<'_> {
    pub(super) fn lane(&self) -> usize {
        self.index % LANES
    }

    /// Ends the launch if this warp is a partial one that has no lane `lane`.
    pub(super) fn require_lane(&self, site: Site, lane: usize) {
        let threads = self.machine.launch.shape.threads;
        if self.index % threads - self.lane() + lane >= threads {
            let message = format!("a block of {threads} threads has no lane {lane} in its last warp");
            self.fail(FindingKind::Divergence, message, site, "needs that lane here");
        }
    }

    /// Waits for the whole warp, and returns every lane's operand.
    pub(super) fn exchange(&self, site: Site, collective: Collective, own: Operand) -> Ref<'_, [Operand; LANES]> {
        let warp = self.index / LANES;
        self.step_at(site);
        self.machine.state.borrow_mut().own.offered[warp][self.lane()] = own;
        self.pause(Pause::Meet(site, Team::Warp, collective));
        Ref::map(self.machine.state.borrow(), |state| &state.own.gathered[warp])
    }

    pub(super) fn shuffle(&self, site: Site, value: &mut [u8], from_lane: usize) {
        self.require_lane(site, from_lane);
        let mut own = Operand::default();
        bytes_of_mut(&mut own)[..value.len()].copy_from_slice(value);
        let lanes = self.exchange(site, Collective::Shuffle { bytes: value.len() as u8 }, own);
        value.copy_from_slice(&bytes_of(&lanes[from_lane])[..value.len()]);
    }
}
