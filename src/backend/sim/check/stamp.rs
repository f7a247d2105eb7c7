//! The record of one access, in eight bytes.

use crate::backend::sim::instruction::{ID_BITS, InstructionId};

/// Logical time: the steps that all the threads of a run have taken. Only one thread runs at a time, so a time
/// identifies a cluster.
pub type Time = u64;

/// The most *accessors*, real or virtual threads, that a stamp can name: the largest cluster's threads, twice over.
pub const MAX_ACCESSORS: usize = 1 << 14;

const THREAD_SHIFT: u32 = ID_BITS;
const IN_FLIGHT_SHIFT: u32 = THREAD_SHIFT + MAX_ACCESSORS.ilog2();
const TIME_SHIFT: u32 = IN_FLIGHT_SHIFT + 1;

/// The thread, the instruction and the time of an access.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// No access: the first step of a launch is at time 1.
    pub const NONE: Self = Self(0);

    pub fn new(time: Time, thread: usize, instruction: InstructionId) -> Self {
        assert!(time >> (64 - TIME_SHIFT) == 0, "the simulator counts only 2^{} steps in a launch", 64 - TIME_SHIFT);
        Self(time << TIME_SHIFT | (thread as u64) << THREAD_SHIFT | u64::from(instruction))
    }

    /// This stamp, marked as a copy that has started and has not been waited for.
    pub fn in_flight(self) -> Self {
        Self(self.0 | 1 << IN_FLIGHT_SHIFT)
    }

    pub fn is_in_flight(self) -> bool {
        self == self.in_flight()
    }

    pub fn time(self) -> Time {
        self.0 >> TIME_SHIFT
    }

    pub fn thread(self) -> usize {
        (self.0 >> THREAD_SHIFT) as usize % MAX_ACCESSORS
    }

    pub fn instruction(self) -> InstructionId {
        (self.0 % (1 << ID_BITS)) as InstructionId
    }
}
