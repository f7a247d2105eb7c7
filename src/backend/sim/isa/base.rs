//! Thread indices, the block barrier and arithmetic.

use std::fmt::{self, Debug};
use std::panic::Location;

use bytemuck::{bytes_of, cast, cast_slice, cast_slice_mut};

use super::memory::{SimAddress, flushed};
use crate::Sealed;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::run::SimThread;
use crate::backend::sim::teams::Team;
use crate::backend::sim::{FindingKind, Weakening};
use crate::backend::{Backend, Dim3, Hopper, Scope, Shared, Site, WARPGROUP_SIZE, arithmetic, reduce};
use crate::layout::WARP_SIZE;
use crate::shape::{Count, Extent};
use crate::tensor::{Element, Fragment, Scalar, ScalarKind};

impl Sealed for SimThread<'_> {}

impl<'launch> Backend for SimThread<'launch> {
    const VECTOR_BYTES: usize = 16;
    type GlobalAddress = SimAddress<'launch>;
    type SharedAddress = SimAddress<'launch>;

    fn global_address(self, raw: u64) -> SimAddress<'launch> {
        SimAddress { context: self.0, spot: Spot::from_raw(raw) }
    }

    fn shared_address(self) -> SimAddress<'launch> {
        SimAddress { context: self.0, spot: Spot { buffer: self.0.rank(), byte: 0 } }
    }

    #[inline]
    fn unroll<N: Count>(mut body: impl FnMut(usize)) {
        let mut index = 0;
        // Without optimisation a range costs several calls a turn.
        while index < N::COUNT {
            body(index);
            index += 1;
        }
    }

    fn expect_threads(self, threads: u32) {
        // A block of one thread may act as each of a map's threads in turn, as on a CPU.
        let given = self.0.machine.launch.shape.threads;
        if given > 1 && given < threads as usize {
            let message = format!(
                "a block of {given} threads would miss part of a tile that a map shares among {threads}: \
                 write `threads = Map::THREADS`"
            );
            self.0.fail(FindingKind::Requirement, message, Location::caller(), "starts an iterator");
        }
    }

    fn expect(self, holds: bool, requirement: &'static str) {
        if !holds {
            self.require(false, requirement);
        }
    }

    fn team_barrier(self, site: Site, threads: u32) {
        let team = match threads {
            1 => return,
            ..=WARP_SIZE if WARP_SIZE.is_multiple_of(threads) => Team::Warp,
            WARPGROUP_SIZE => Team::Warpgroup,
            _ => Team::Block,
        };
        self.0.step_at(site);
        self.0.barrier(site, team);
    }

    fn exchange<T: Element>(self, site: Site, mut value: T, from_lane: u32) -> T {
        self.0.shuffle(site, bytemuck::bytes_of_mut(&mut value), (from_lane % WARP_SIZE) as usize);
        value
    }

    fn publish_mbarriers(self, clustered: bool) {
        if clustered { self.publish_phases() } else { self.barrier() }
    }

    fn thread_index(self) -> u32 {
        self.0.step();
        (self.0.index % self.0.machine.launch.shape.threads) as u32
    }

    fn block_index(self) -> Dim3 {
        self.0.step();
        self.0.machine.launch.shape.locate(self.0.machine.cluster.get(), self.0.index).0
    }

    fn grid(self) -> Dim3 {
        self.0.step();
        self.0.machine.launch.shape.grid
    }

    fn barrier(self) {
        let site = Location::caller();
        self.0.step_at(site);
        self.0.barrier(site, Team::Block);
    }

    fn fence(self, scope: Scope) {
        let (site, machine) = (Location::caller(), self.0.machine);
        self.0.step_at(site);
        if !self.0.is_weakened(site, Weakening::DropFence) {
            machine.state.borrow_mut().checker.order.fence(self.0.index, scope, machine.clock.get());
        }
    }

    fn print(self, text: fmt::Arguments<'_>) {
        self.0.print(Location::caller(), text);
    }

    fn print_element(self, site: Site, name: &str, tile: [u32; 2], place: [i32; 2], value: &dyn Debug) {
        self.0.print_element(site, name, tile, place, value);
    }

    fn traced(self, inputs: [f32; 2], result: f32) -> f32 {
        self.0.trace(Location::caller(), || [inputs.iter().any(|input| input.is_nan()), result.is_nan()]);
        result
    }

    fn require(self, holds: bool, requirement: &'static str) {
        let site = Location::caller();
        self.0.step_at(site);
        if !holds {
            let message = format!("the kernel requires that {requirement}");
            self.0.fail(FindingKind::Requirement, message, site, "found otherwise");
        }
    }

    fn reduce<T: Element>(self, team: u32, value: T, scratch: Shared<Self, T>, combine: impl Fn(T, T) -> T) -> T {
        reduce::teams(self, team, value, scratch, &combine)
    }

    fn multiply_add<T: Scalar, N: Extent>(
        self,
        factor: T,
        values: Fragment<T, N>,
        mut sums: Fragment<T, N>,
    ) -> Fragment<T, N> {
        self.0.step();
        let before = sums;
        match T::KIND {
            ScalarKind::F32 => multiply_add_f32(cast(factor), cast_slice(&values), cast_slice_mut(&mut sums)),
            _ => multiply_add(factor, &values, &mut sums),
        }
        if self.0.machine.launch.settings.traces_nans {
            let operands = [bytes_of(&factor), cast_slice(&values), cast_slice(&before)];
            self.0.trace_bytes(Location::caller(), T::ELEMENT_TYPE, &operands, cast_slice(&sums));
        }
        sums
    }

    fn square_root(self, value: f32) -> f32 {
        value.sqrt()
    }

    fn rsqrt(self, value: f32) -> f32 {
        self.traced([value; 2], flushed(value).sqrt().recip())
    }

    fn reciprocal(self, value: f32) -> f32 {
        flushed(flushed(value).recip())
    }
}

/// `multiply_add` for `f32`. It is not generic, so it is compiled with this crate's optimisation and not the user's.
fn multiply_add_f32(factor: f32, values: &[f32], sums: &mut [f32]) {
    // Without the instruction, each element costs a call to the C library.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_fma(factor: f32, values: &[f32], sums: &mut [f32]) {
            multiply_add(factor, values, sums);
        }
        // SAFETY: the CPU has FMA.
        return unsafe { with_fma(factor, values, sums) };
    }
    multiply_add(factor, values, sums);
}

#[inline(always)]
fn multiply_add<T: Scalar>(factor: T, values: &[T], sums: &mut [T]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = arithmetic::multiply_add([factor, *value, *sum], f32::mul_add, f64::mul_add);
    }
}
