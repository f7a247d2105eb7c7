//! How a launch's tensors become a program's parameters.

use typenum::{U0, U1};

use super::grid::Place;
use super::handle::{Block, Call};
use super::raw::RawTensor;
use crate::shape::{Bit, Natural, Plus};
use crate::tensor::{Element, ElementType};

/// A tensor parameter's kind and element type, as values.
#[derive(Clone, Copy)]
pub struct Role {
    pub(super) kind: Kind,
    pub(super) element: ElementType,
    pub(super) element_bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Input {
        rank: usize,
    },
    /// An extent of 0 stands for the whole axis.
    Output {
        part: [usize; 2],
    },
    Atomic,
    Operand {
        tile: [usize; 2],
        stages: usize,
    },
}

impl Role {
    pub(super) const fn of<T: Element>(kind: Kind) -> Self {
        Self { kind, element: T::ELEMENT_TYPE, element_bytes: size_of::<T>() }
    }

    /// Every field as a number, for a fingerprint.
    pub(super) const fn numbers(self) -> [usize; 5] {
        let (kind, [first, second, third]) = match self.kind {
            Kind::Input { rank } => (1, [rank, 0, 0]),
            Kind::Output { part: [rows, columns] } => (2, [rows, columns, 0]),
            Kind::Atomic => (3, [0; 3]),
            Kind::Operand { tile: [rows, columns], stages } => (4, [rows, columns, stages]),
        };
        [kind, self.element as usize, first, second, third]
    }

    /// Whether the tensor is one of a program's main tensors, whose alignment picks the entry point: an output that is
    /// not a column, or the first matrix among the inputs.
    pub(super) const fn is_main(self, follows_an_input: bool) -> bool {
        match self.kind {
            Kind::Input { rank } => rank >= 2 && !follows_an_input,
            Kind::Output { part } => part[1] != 1,
            _ => false,
        }
    }

    pub(super) const fn is_input_matrix(self) -> bool {
        matches!(self.kind, Kind::Input { rank: 2.. })
    }

    /// The parameter's stages, and their bytes in all. Each stage is aligned to the swizzle's period.
    pub(super) const fn footprint(self) -> [usize; 2] {
        match self.kind {
            Kind::Operand { tile: [rows, columns], stages } => [stages, stages * rows * columns * self.element_bytes],
            _ => [0, 0],
        }
    }
}

/// What a block's earlier parameters have taken, and so where the next one's share begins.
#[derive(Clone, Copy)]
pub struct Slot {
    pub(super) place: Place,
    pub(super) operands: u32,
    /// Offsets in shared memory.
    pub(super) stages: usize,
    pub(super) mbarriers: usize,
    /// What the host has checked of the main tensors, as in `GlobalMatrix::assuming`.
    pub(super) aligned_to: usize,
    pub(super) follows_an_input: bool,
}

impl Slot {
    #[inline(always)]
    pub(super) fn first(place: Place) -> Self {
        Self { place, operands: 0, stages: 0, mbarriers: 0, aligned_to: 0, follows_an_input: false }
    }
}

/// Implements the host's side of `Parameter`.
macro_rules! borrows {
    ($loan:ident $(, $mutable:tt)?) => {
        #[cfg(feature = "std")]
        type OnHost<'a, D: crate::backend::Device> = &'a $($mutable)? D::Buffer<T>;

        #[cfg(feature = "std")]
        fn borrow<'a, D: crate::backend::Device>(buffer: Self::OnHost<'a, D>) -> crate::backend::borrowed::Borrowed<'a, D, T> {
            crate::backend::borrowed::Borrowed::$loan(buffer)
        }
    };
}
pub(super) use borrows;

/// A program's tensor parameter. Its `Call`s keep other crates from implementing it.
#[diagnostic::on_unimplemented(
    message = "a block program cannot take a `{Self}`",
    note = "it takes `Input`, `Output`, `AtomicOutput`, `Operand`, or `Pod` data"
)]
pub trait Parameter<B: Block>: Sized {
    #[cfg(feature = "std")]
    /// The host's borrow of its buffer.
    type OnHost<'a, D: crate::backend::Device>;
    /// The tensor's element type.
    type Element: Element;
    /// What the launch keeps while the program runs.
    type State;
    /// The count of `Operand`s: 1 or 0.
    type Operands: Natural;
    /// Whether it is an `Output`.
    type IsOutput: Bit;
    /// The rows of an output's part, or 0.
    type Rows: Natural;
    /// The columns of an output's part, or 0.
    type Columns: Natural;
    /// The elements in its vectors, or 0 if it has no say in their width.
    type Vector: Natural;
    /// What the host needs to know.
    const ROLE: Role;

    /// Wraps the buffer, marked as read-only or writable.
    #[cfg(feature = "std")]
    fn borrow<'a, D: crate::backend::Device>(
        buffer: Self::OnHost<'a, D>,
    ) -> crate::backend::borrowed::Borrowed<'a, D, Self::Element>;

    /// Finds the block's share of `tensor`.
    fn prepare(block: B, _: Call, tensor: &RawTensor, slot: Slot) -> Self::State;

    /// Makes the value that the program gets. It is called once.
    fn receive(_: Call, state: &mut Self::State) -> Self;

    /// Waits for any loads that the program left in flight.
    #[inline(always)]
    fn finish(_: Call, _state: &mut Self::State) {}
}

/// The first of two numbers that is not 0.
pub type FirstSet<A, B> = <<A as Natural>::IsPositive as Bit>::Pick<A, B>;

/// A list of parameters: `()`, or a pair of one and the rest.
pub trait Parameters<B: Block>: Sized {
    type States;
    type Operands: Natural;
    /// The part of the first output, or 0 x 0.
    type Rows: Natural;
    type Columns: Natural;
    /// Whether each block owns whole rows of the first output.
    type WholeRows: Bit;
    /// The vector width of the first matrix, or 0.
    type Vector: Natural;

    fn prepare(block: B, _: Call, tensors: &[RawTensor], slot: Slot) -> Self::States;
    fn receive(_: Call, states: &mut Self::States) -> Self;
    fn finish(_: Call, states: &mut Self::States);
}

impl<B: Block> Parameters<B> for () {
    type States = ();
    type Operands = U0;
    type Rows = U0;
    type Columns = U0;
    type WholeRows = typenum::B0;
    type Vector = U0;

    #[inline(always)]
    fn prepare(_: B, _: Call, _: &[RawTensor], _: Slot) {}

    #[inline(always)]
    fn receive(_: Call, (): &mut ()) {}

    #[inline(always)]
    fn finish(_: Call, (): &mut ()) {}
}

impl<B: Block, First: Parameter<B>, Rest: Parameters<B>> Parameters<B> for (First, Rest) {
    type States = (First::State, Rest::States);
    type Operands = Plus<First::Operands, Rest::Operands>;
    type Rows = <First::IsOutput as Bit>::Pick<First::Rows, Rest::Rows>;
    type Columns = <First::IsOutput as Bit>::Pick<First::Columns, Rest::Columns>;
    type WholeRows = <<First::IsOutput as Bit>::Pick<
        <<First::Columns as Natural>::IsPositive as Bit>::Pick<U0, U1>,
        <Rest::WholeRows as Bit>::Pick<U1, U0>,
    > as Natural>::IsPositive;
    type Vector = FirstSet<First::Vector, Rest::Vector>;

    #[inline(always)]
    fn prepare(block: B, call: Call, tensors: &[RawTensor], slot: Slot) -> Self::States {
        let [stages, bytes] = const { First::ROLE.footprint() };
        let next = Slot {
            operands: slot.operands + u32::from(stages > 0),
            stages: slot.stages + bytes,
            mbarriers: slot.mbarriers + 2 * stages * size_of::<u64>(),
            follows_an_input: slot.follows_an_input || const { First::ROLE.is_input_matrix() },
            ..slot
        };
        let is_main = if slot.follows_an_input {
            const { First::ROLE.is_main(true) }
        } else {
            const { First::ROLE.is_main(false) }
        };
        let own = Slot { aligned_to: if is_main { slot.aligned_to } else { 0 }, ..slot };
        (First::prepare(block, call, &tensors[0], own), Rest::prepare(block, call, &tensors[1..], next))
    }

    #[inline(always)]
    fn receive(call: Call, (first, rest): &mut Self::States) -> Self {
        (First::receive(call, first), Rest::receive(call, rest))
    }

    #[inline(always)]
    fn finish(call: Call, (first, rest): &mut Self::States) {
        First::finish(call, first);
        Rest::finish(call, rest);
    }
}
