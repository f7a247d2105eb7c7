//! The memory instructions of a kernel, numbered as they are met.

use std::collections::HashMap;
use std::ops::Index;
use std::{fmt, ptr};

use crate::backend::Site;

/// The kind of a memory instruction, as the profile of a [`Report`](super::Report) lists it.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// use warploom::backend::sim::Operation;
///
/// #[warploom::kernel(threads = 32, shared_bytes = 256)]
/// fn spread<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
///     let (lane, shared) = (i64::from(thread.thread_index()), thread.shared::<u32>());
///     shared.offset(2 * lane).write(7); // Two lanes use each even bank.
///     thread.barrier();
///     out.offset(lane).write(shared.read()); // All the lanes read one word.
/// }
///
/// let report = Spread::simulate(&Simulator::new(), 1, &mut [0; 32]);
/// assert_eq!(report.wavefronts(Operation::Store), 2);
/// assert_eq!(report.wavefronts(Operation::Load), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// A load: `ld`.
    Load,
    /// A store: `st`.
    Store,
    /// An atomic load: `ld` with a memory ordering.
    AtomicLoad,
    /// An atomic addition, swap or compare-and-swap: `atom`.
    AtomicUpdate,
    /// A warp's load of 8 x 8 matrices from shared memory: `ldmatrix`.
    MatrixLoad,
    /// An asynchronous copy, which reads global memory and writes shared memory: `cp.async`.
    AsyncCopy,
    /// A TMA load into shared memory: `cp.async.bulk.tensor`. The profile does not count it.
    BulkLoad,
    /// A TMA store from shared memory: `cp.async.bulk.tensor`. The profile does not count it.
    BulkStore,
    /// A `wgmma`'s read of its operands in shared memory. The profile does not count it.
    Product,
    /// An arrival or a wait at an mbarrier.
    PhaseBarrier,
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::AtomicLoad => "atomic load",
            Self::AtomicUpdate => "atomic update",
            Self::MatrixLoad => "matrix load",
            Self::AsyncCopy => "async copy",
            Self::BulkLoad => "bulk load",
            Self::BulkStore => "bulk store",
            Self::Product => "product",
            Self::PhaseBarrier => "barrier",
        })
    }
}

/// One kind of access that one call makes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Instruction {
    pub site: Site,
    pub form: Form,
}

/// An instruction's operation, memory space and width.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub operation: Operation,
    pub shared: bool,
    /// The bytes that one lane moves: a power of two, up to 16.
    pub bytes: u8,
    pub element_bytes: u8,
}

impl Form {
    pub fn writes(self) -> bool {
        match self.operation {
            Operation::Store | Operation::AtomicUpdate => true,
            Operation::AsyncCopy | Operation::BulkLoad => self.shared,
            Operation::BulkStore => !self.shared,
            Operation::Load
            | Operation::AtomicLoad
            | Operation::MatrixLoad
            | Operation::Product
            | Operation::PhaseBarrier => false,
        }
    }

    /// The help text on how to wait for an asynchronous access, or `None` if the access is synchronous.
    pub fn wait_help(self) -> Option<&'static str> {
        Some(match self.operation {
            Operation::AsyncCopy => {
                "call `commit_copies` and `wait_for_copies` first, then `barrier` for other threads"
            }
            Operation::BulkLoad => "wait first for the phase that expects it: check the parity and the count of bytes",
            Operation::BulkStore if self.shared => {
                "call `commit_bulk_stores` and `wait_for_bulk_stores` first, then a barrier for other threads"
            }
            Operation::BulkStore => "a TMA store is finished only when the launch is",
            Operation::Product => "call `wait_for_products` before the memory is released",
            _ => return None,
        })
    }

    /// The verb that a finding uses for this access.
    pub fn verb(self) -> &'static str {
        match self.operation {
            Operation::Load | Operation::MatrixLoad => "reads",
            Operation::Store => "writes",
            Operation::AtomicLoad => "atomically reads",
            Operation::AtomicUpdate => "atomically updates",
            Operation::Product => "multiplies",
            Operation::PhaseBarrier => "uses",
            _ if self.writes() => "copies to",
            _ => "copies from",
        }
    }
}

/// An instruction's number among the [`Instructions`].
pub(super) type InstructionId = u16;

/// The bits of an [`InstructionId`] that are used.
pub(super) const ID_BITS: u32 = 13;

pub(super) struct Instructions {
    all: Vec<Instruction>,
    ids: HashMap<Instruction, InstructionId>,
    /// A cache of ids, indexed by the address of the site, which saves hashing its file name on every access.
    recent: Box<[Option<(Instruction, InstructionId)>; 512]>,
}

impl Instructions {
    pub fn new() -> Self {
        Self { all: Vec::new(), ids: HashMap::new(), recent: Box::new([None; _]) }
    }

    pub fn id(&mut self, instruction: Instruction) -> InstructionId {
        let Instruction { site, form } = instruction;
        let mix = ptr::from_ref(site).addr() / 8 + 37 * usize::from(form.bytes) + 256 * usize::from(form.shared);
        let slot = &mut self.recent[mix % 512];
        match *slot {
            Some((known, id)) if ptr::eq(known.site, site) && known.form == form => id,
            _ => {
                let id = *self.ids.entry(instruction).or_insert_with(|| {
                    let limit = 1 << ID_BITS;
                    assert!(self.all.len() < limit, "the simulator tells apart only {limit} calls that touch memory");
                    self.all.push(instruction);
                    (self.all.len() - 1) as InstructionId
                });
                *slot = Some((instruction, id));
                id
            }
        }
    }
}

impl Index<InstructionId> for Instructions {
    type Output = Instruction;

    fn index(&self, id: InstructionId) -> &Instruction {
        &self.all[usize::from(id)]
    }
}
