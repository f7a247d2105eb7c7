//! The host's side of a program: it checks the arguments, picks tile sizes and launches.

mod candidate;
mod choice;
mod loan;
mod shapes;

pub use candidate::{Candidate, OnCpu, OnGpu, Program, Runs};
pub use choice::{Choice, choices, run, tune};
pub use loan::Loan;

use crate::backend::Device;
use crate::backend::error::KernelError;

type Refusal<D> = KernelError<<D as Device>::Error>;
