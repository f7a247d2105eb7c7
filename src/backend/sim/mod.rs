//! The simulator: runs a GPU kernel's own function on the CPU, each thread as a fiber, and checks what it does.
//!
//! A kernel's launcher has a safe function, `simulate`, that takes a [`Simulator`] and gives a [`Report`]. The report
//! holds a [`Finding`] for each fault, and a profile of each line that touches memory. [The
//! manual](crate::manual::simulator) says what is checked, and what is not.
//!
//! ```
//! use warploom::backend::sim::FindingKind;
//! use warploom::backend::{Backend, GlobalMut, Pointer, PointerMut, Simulator};
//!
//! #[warploom::kernel(threads = 64, shared_bytes = 256)]
//! fn reverse<B: Backend>(thread: B, values: GlobalMut<B, f32>) {
//!     let (index, shared) = (i64::from(thread.thread_index()), thread.shared::<f32>());
//!     shared.offset(index).write(values.offset(index).read());
//!     // A barrier is missing here.
//!     values.offset(index).write(shared.offset(63 - index).read());
//! }
//!
//! let report = Reverse::simulate(&Simulator::new(), 1, &mut [0.0; 64]);
//! assert_eq!(report.findings().len(), 1);
//! assert_eq!(report.findings()[0].kind, FindingKind::Race);
//! assert_eq!(report.bank_conflicts(), 0);
//! ```

// A kernel calls `isa`, which moves data, yields to the scheduler in `run`, and passes each access to `check` and
// `profile`, which fill in the `report`. None of them uses `crate::layout`, so that no mistake can cancel itself out.
mod architecture;
mod check;
mod coverage;
mod debug;
mod instruction;
mod isa;
mod memory;
mod mutation;
mod profile;
mod report;
mod run;
mod simulator;
mod teams;

pub use architecture::Architecture;
pub use coverage::{Safeguard, SafeguardKind};
pub use instruction::Operation;
#[doc(hidden)]
pub use mutation::{Mutation, Weakening};
pub use report::{
    BankConflict, Finding, FindingKind, GlobalTraffic, Place, Report, SharedTraffic, SourceLine, Witness,
};
pub use run::BlockOrder;
pub(crate) use run::SimThread;
#[doc(hidden)]
pub use simulator::Simulates;
pub use simulator::Simulator;

/// The threads in a warp.
const LANES: usize = 32;
