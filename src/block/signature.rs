//! A program with every size chosen, as `#[program]` describes it.

use super::gpu::Unplaced;
use super::grid::Place;
use super::handle::{Block, Call};
use super::parameter::{FirstSet, Kind, Parameter, Parameters, Role, Slot};
use super::raw::{Launched, RawTensor};
use crate::rule::rule;
use crate::shape::Extent;

/// One axis of a declared shape.
#[derive(Clone, Copy)]
pub struct Axis {
    /// The name, which is empty for `_`. Axes of one name have one extent.
    pub name: &'static str,
    /// With `name / 8`, the extent is an eighth of the name's, rounded up.
    pub divisor: usize,
    /// With `name | 1`, the extent may be 1 instead.
    pub broadcasts: bool,
    /// The least and the greatest extent.
    pub bounds: [usize; 2],
}

/// One tensor of a program's signature.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "only a host checks a launch"))]
pub struct Declared {
    pub(super) name: &'static str,
    pub(super) role: Role,
    pub(super) axes: &'static [Axis],
}

impl Axis {
    const fn named(name: &'static str, broadcasts: bool) -> Self {
        Self { name, divisor: 1, broadcasts, bounds: [0, usize::MAX] }
    }
}

impl Declared {
    /// Declares a tensor. With no `axes`, it has the shape of the other such tensors, and an input may be broadcast to
    /// that.
    #[track_caller]
    pub const fn new<P: Parameter<Unplaced>>(name: &'static str, axes: Option<&'static [Axis]>) -> Self {
        let (is_output, rank) = match P::ROLE.kind {
            Kind::Input { rank } => (false, [rank, rank]),
            Kind::Operand { .. } => (false, [2, 2]),
            Kind::Output { .. } | Kind::Atomic => (true, [0, 2]),
        };
        let axes = match axes {
            Some(axes) => axes,
            None if is_output => &const { [Axis::named("rows", false), Axis::named("columns", false)] },
            None => &const { [Axis::named("rows", true), Axis::named("columns", true)] },
        };
        rule!(
            rank[0] <= axes.len() && axes.len() <= rank[1],
            "a tensor has {} axes in `shapes(..)`, where one that is left out has 2, but its type takes {}",
            axes.len(),
            rank[1],
        );
        Self { name, role: P::ROLE, axes }
    }
}

/// The function that `#[program]` marks, with a value for each of its generic parameters but the block.
///
/// # Safety
///
/// Only the macro implements it. `TENSORS` and `Arguments` must match `Parameters`, one for one.
pub unsafe trait Body: 'static {
    /// The function's name.
    const NAME: &'static str;
    /// The function's tensor parameters.
    const TENSORS: &'static [Declared];
    /// The tensor parameters' types, as a list.
    type Parameters<B: Block>: Parameters<B>;
    /// The kernel's arguments, as they cross to a device.
    type Arguments: Launched<Scalars = Self::Scalars>;
    /// The parameters that are not tensors.
    type Scalars: Copy + Send + Sync;
    /// The rows of `tile(..)`, or 0.
    type Rows: Extent;
    /// The columns of `tile(..)`, or 0.
    type Columns: Extent;

    /// Calls the function.
    fn run<B: Block>(block: B, tensors: Self::Parameters<B>, scalars: Self::Scalars);
}

pub type ParametersOf<P> = <P as Body>::Parameters<Unplaced>;

/// The rows of the program's tile: from `tile(..)`, or else from the first output's part, or else 8.
pub type TileRows<P> = FirstSet<
    <<P as Body>::Rows as Extent>::Number,
    FirstSet<<ParametersOf<P> as Parameters<Unplaced>>::Rows, typenum::U8>,
>;

/// The columns of the program's tile: from `tile(..)`, or else from the first output's part, or else 512.
pub type TileColumns<P> = FirstSet<
    <<P as Body>::Columns as Extent>::Number,
    FirstSet<<ParametersOf<P> as Parameters<Unplaced>>::Columns, typenum::U512>,
>;

/// How far apart the blocks' origins are: by the first output's part, or with no output by the program's tile.
#[track_caller]
pub const fn grid_step<P: Body>() -> [usize; 2] {
    let (mut tensors, mut is_atomic) = (P::TENSORS, false);
    while let [first, rest @ ..] = tensors {
        match first.role.kind {
            Kind::Output { part } => return part,
            kind => is_atomic |= matches!(kind, Kind::Atomic),
        }
        tensors = rest;
    }
    rule!(is_atomic, "a program needs an `Output` or an `AtomicOutput`");
    rule!(
        P::TENSORS[0].axes.len() >= 2 || TileRows::<P>::VALUE == 1,
        "with no `Output`, the grid covers the first tensor parameter, which is one row, but the tile has {} rows: \
         put a matrix first, or use `tile(1, ..)`",
        TileRows::<P>::VALUE,
    );
    [TileRows::<P>::VALUE, TileColumns::<P>::VALUE]
}

#[inline(always)]
pub fn origin_of<P: Body>(place: Place) -> [i32; 2] {
    let [rows, columns] = const { grid_step::<P>() };
    // The mask changes nothing, but spares the compiler the code for a negative origin.
    [(place.tile[0] * rows as i32) & i32::MAX, (place.tile[1] * columns as i32) & i32::MAX]
}

/// Runs one block of the program, between the set-up of its parameters and their end.
#[inline(always)]
pub fn run_block<P: Body, B: Block>(block: B, tensors: &[RawTensor], scalars: P::Scalars, slot: Slot) {
    let call = Call::here();
    let mut states = P::Parameters::<B>::prepare(block, call, tensors, slot);
    if <ParametersOf<P> as Parameters<Unplaced>>::Operands::VALUE > 0 {
        block.barrier(call);
    }
    P::run(block, P::Parameters::<B>::receive(call, &mut states), scalars);
    P::Parameters::<B>::finish(call, &mut states);
}
