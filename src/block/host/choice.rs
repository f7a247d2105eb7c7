//! Picks among a program's tile sizes: by rule, by timing, or as the caller says.

use std::fmt;

use super::loan::TensorInfo;
use super::shapes::Shapes;
use super::{Candidate, Loan, Program, Refusal, Runs};
use crate::backend::Device;
use crate::backend::error::KernelError;

/// One configuration of a program's tile sizes, for autotuning: an entry of its `gpu(..)` or `cpu(..)` list.
///
/// A size is a type parameter, whose values the [attribute](macro@crate::program) lists. The lists are read side by
/// side, so the program below has two choices and not four.
///
/// The launcher's `run` takes the first choice that wastes little more than the best does, on padding and on idle
/// cores. Its `tune` times them all on copies of the outputs, and `run_with` takes the result. Nothing is cached, so
/// keep the choice yourself. Its text is for people, and is not to be stored.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Cpu, tensor::Tensor};
///
/// #[program(R = [1, 8], C = [1024, 128])]
/// fn double<B: Block, R: Extent, C: Extent>(x: Output<B, f32, R, C>) {
///     x.store(x.load() * 2.0);
/// }
///
/// let (cpu, mut x) = (Cpu::new(), vec![1.0; 6400]);
/// assert_eq!(Double::choices(&cpu)[1].to_string(), "R = 8, C = 128");
/// let fastest = Double::tune(&cpu, Tensor::row_major(&mut x[..], (64, 100)))?;
/// Double::run_with(&cpu, fastest, Tensor::row_major(&mut x[..], (64, 100)))?;
/// assert_eq!(x, [2.0; 6400]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "autotune", alias = "Config", alias = "triton.autotune", alias = "triton.Config")]
#[doc(alias = "triton.heuristics", alias = "tl.constexpr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choice(&'static str);

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.0)
    }
}

/// The program's list for this device.
pub fn choices<D: Runs<P>, P: Program>() -> Vec<Choice> {
    D::candidates().iter().map(|candidate| Choice(candidate.label)).collect()
}

/// Runs the program, with `choice` or else with the default for these shapes.
pub fn run<D: Runs<P>, P: Program>(
    device: &D,
    choice: Option<Choice>,
    loans: &mut [Loan<D>],
    scalars: P::Scalars,
) -> Result<D::Report, Refusal<D>> {
    let candidates = D::candidates().iter().filter(|candidate| choice.is_none_or(|choice| choice.0 == candidate.label));
    let (candidate, shapes, _) = cheapest(admitted(device, candidates, loans)?);
    if shapes.blocks == 0 {
        return Ok(D::Report::default());
    }
    // SAFETY: the shapes have just been checked for this candidate.
    unsafe { (candidate.launch)(device, loans, shapes, scalars) }
}

/// Times every choice that takes these shapes, and returns the fastest.
pub fn tune<D: Runs<P>, P: Program>(
    device: &D,
    loans: &mut [Loan<D>],
    scalars: P::Scalars,
) -> Result<Choice, Refusal<D>> {
    let admitted = admitted(device, D::candidates().iter(), loans)?;
    let choices = Vec::from_iter(admitted.iter().map(|(candidate, ..)| Choice(candidate.label)));
    loans.iter_mut().try_for_each(|loan| loan.buffer.redirect_to_copy(device)).map_err(KernelError::Device)?;
    // A first launch loads the code.
    choices.iter().try_for_each(|&choice| run::<D, P>(device, Some(choice), loans, scalars).map(drop))?;
    let mut failure = None;
    let mut launch =
        |number: usize| failure = failure.take().or(run::<D, P>(device, Some(choices[number]), loans, scalars).err());
    let times = device.times(choices.len(), &mut launch).map_err(KernelError::Device)?;
    let fastest = choices.iter().zip(times).min_by_key(|&(_, time)| time).map(|(&choice, _)| choice);
    failure.map_or_else(|| Ok(fastest.unwrap_or_else(|| Choice(cheapest(admitted).0.label))), Err)
}

/// A candidate, its launch, and its `cost`.
type Admitted<'a, D, S> = (&'a Candidate<D, S>, Shapes, u128);

/// The candidates that take these tensors on this device. There is at least one.
fn admitted<'a, D: Device, S>(
    device: &D,
    candidates: impl Iterator<Item = &'a Candidate<D, S>>,
    loans: &[Loan<D>],
) -> Result<Vec<Admitted<'a, D, S>>, Refusal<D>> {
    let mut candidates = candidates.peekable();
    let first = candidates
        .peek()
        .ok_or_else(|| KernelError::argument("choice", "it is not in this program's list for this device"))?;
    for (declared, loan) in first.signature.iter().zip(loans) {
        let (length, _) = loan.buffer.measure(device);
        loan.given.layout.check(length).map_err(|error| KernelError::argument(declared.name, error))?;
    }
    let (given, mut admitted, mut refusal) =
        (Vec::<TensorInfo>::from_iter(loans.iter().map(|loan| loan.given)), Vec::new(), None);
    for candidate in candidates {
        let shapes = Shapes::check(candidate.signature, &given, candidate.step);
        match shapes
            .map_err(|(name, reason)| KernelError::argument(name, reason))
            .and_then(|shapes| (candidate.check_device)(device).map(|units| (cost(candidate, &shapes, units), shapes)))
        {
            Ok((cost, shapes)) => admitted.push((candidate, shapes, cost)),
            Err(error) => refusal = Some(error),
        }
    }
    refusal.filter(|_| admitted.is_empty()).map_or(Ok(admitted), Err)
}

/// The elements that the blocks' tiles cover. Each idle core or multiprocessor, of `units`, counts as a block too.
fn cost<D: Device, S>(Candidate { step, tile, .. }: &Candidate<D, S>, shapes: &Shapes, units: u32) -> u128 {
    let length = |axis: usize| {
        if step[axis] == 0 { (shapes.extents[axis] as usize).next_multiple_of(tile[axis]) } else { step[axis] }
    };
    u128::from(shapes.blocks.max(units)) * length(0) as u128 * length(1) as u128
}

/// The first candidate that costs at most a quarter more than the cheapest.
fn cheapest<D: Device, S>(mut admitted: Vec<Admitted<D, S>>) -> Admitted<D, S> {
    let least = admitted.iter().map(|&(.., cost)| cost).min().unwrap_or(0);
    admitted.swap_remove(admitted.iter().position(|&(.., cost)| 4 * cost <= 5 * least).unwrap_or(0))
}
