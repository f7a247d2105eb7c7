//! Warp specialisation.

use core::marker::PhantomData;

use typenum::{U1, U8, U40, U256, U512};

use crate::backend::{Hopper, WARPGROUP_SIZE};
use crate::layout::WARP_SIZE;
use crate::rule::rule;
use crate::shape::{Extent, Least, Minus, Over, Plus, Times};

/// Warp specialisation: a block of one producer warpgroup and `Consumers` consumer warpgroups. It needs sm_90a.
///
/// With several consumers, `setmaxnreg` leaves the producer `ProducerRegisters` for each of its threads, and the
/// consumers share the rest of the multiprocessor's registers. With `ProducerRegisters` of 0, the producer is one warp
/// after the consumers, and no registers move: that suits several blocks on a multiprocessor. The roles usually meet at
/// a [`Ring`](super::Ring).
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::Roles;
///
/// #[warploom::kernel(threads = Roles::<U2>::THREADS)]
/// fn roll_call<B: Hopper>(thread: B, out: GlobalMut<B, u32>) {
///     Roles::<U2>::run(thread, || out.write(7), |consumer| {
///         if thread.thread_index() % 128 == 0 {
///             out.offset(1 + i64::from(consumer)).write(thread.thread_index());
///         }
///     });
/// }
///
/// let mut out = [0; 3];
/// assert!(RollCall::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!((RollCall::THREADS, out), (384, [7, 128, 256]));
/// ```
///
/// # Compile-time rules
///
/// There are 1 to 7 consumers. With several, `ProducerRegisters` is 0 or suits
/// [`release_registers`](Hopper::release_registers).
#[doc(alias = "warp specialisation", alias = "warp specialization", alias = "setmaxnreg", alias = "producer")]
#[doc(alias = "consumer", alias = "KernelTmaWarpSpecialized")]
pub struct Roles<Consumers, ProducerRegisters = U40>(PhantomData<(Consumers, ProducerRegisters)>);

/// Registers are allocated in multiples of eight.
type RoundedDown<N> = Times<Over<N, U8>, U8>;

/// A multiprocessor has 512 registers for each thread of a warpgroup, and a launch shares them out evenly.
type AtLaunch<Warpgroups> = Times<RoundedDown<Over<U512, Warpgroups>>, Warpgroups>;

/// The count for `setmaxnreg`, whose rule is checked even where 0 means that it does not run.
type Kept<N> = Plus<N, Times<Minus<U1, Least<N, U1>>, U40>>;

type PerConsumer<Consumers, Kept> =
    Least<RoundedDown<Over<Minus<AtLaunch<Plus<Consumers, U1>>, Kept>, Consumers>>, U256>;

impl<Consumers: Extent, ProducerRegisters: Extent> Roles<Consumers, ProducerRegisters> {
    /// The threads of the block, for the kernel's `threads`.
    pub const THREADS: u32 = {
        rule!(matches!(Consumers::VALUE, 1..=7), "a block has 1 to 7 consumer warpgroups, not {}", Consumers::VALUE);
        Consumers::VALUE as u32 * WARPGROUP_SIZE
            + if ProducerRegisters::VALUE == 0 { WARP_SIZE } else { WARPGROUP_SIZE }
    };

    /// Splits the block: one thread calls `produce`, and each consumer warpgroup calls `consume` with its number from 0.
    #[inline(always)]
    #[track_caller]
    pub fn run(thread: impl Hopper, produce: impl FnOnce(), consume: impl FnOnce(u32)) {
        thread.expect_threads(Self::THREADS);
        // With one consumer, each thread already has all the registers that it can address.
        let moves_registers = Consumers::VALUE > 1 && ProducerRegisters::VALUE > 0;
        // The threads count from the producer, wherever it is. ptxas spills attention if the branches below turn round.
        let index = || {
            let (index, consumers) = (thread.thread_index(), Consumers::VALUE as u32 * WARPGROUP_SIZE);
            match const { ProducerRegisters::VALUE } {
                0 if index < consumers => index + WARPGROUP_SIZE,
                0 => index - consumers,
                _ => index,
            }
        };
        // The shuffle shows ptxas that the whole warp agrees, so it keeps what follows from this in uniform registers.
        let warpgroup = || thread.shuffle(index() / WARPGROUP_SIZE, 0);
        if warpgroup() == 0 {
            if moves_registers {
                thread.release_registers::<Kept<ProducerRegisters>>();
            }
            if index() == 0 {
                produce();
            }
        } else {
            if moves_registers {
                thread.claim_registers::<PerConsumer<Consumers, ProducerRegisters>>();
            }
            // A value kept from before the claim can be spilled.
            consume(warpgroup() - 1);
        }
    }
}
