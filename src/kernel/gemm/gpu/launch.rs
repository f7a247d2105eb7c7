//! Launches one variant of a main kernel.

use super::ampere::{self, AmpereVariant, Multistage};
use super::classic::{ClassicVariant, Family};
use super::hopper::{self, Config, HopperGemm, Order};
use super::plan::{Capabilities, Traits};
use super::route::{Route, Routes};
use super::schedule::Schedule;
use super::tensor_core::TensorCoreGemm;
use crate::backend::{Device, Gpu};
use crate::iterator::Alignment;
use crate::kernel::gemm::job::Job;
use crate::kernel::{Fused, GemmElement};
use crate::layout::{Layout, TensorOpOperand};

/// One variant of a main kernel.
pub struct Variant<D: Device, T: GemmElement, E> {
    pub traits: Traits,
    pub needs: Needs,
    /// Whether it lets the reduction start before it ends.
    pub reduces_early: bool,
    /// # Safety
    ///
    /// The job must have the variant's orders, meet its needs, and have no empty extent. The schedule must be for its
    /// size and the variant's tile. If that has several slices, the buffer must hold their sums.
    ///
    /// A launch is then sound: the job's matrices lie within their buffers, predicated iterators and tensor maps keep
    /// to them, each element of D belongs to one thread, and the tests have the simulator check every variant for
    /// races.
    pub launch: Launcher<D, T, E>,
}

type Launcher<D, T, E> = unsafe fn(&D, Job<'_, D, T, E>, Schedule, Partial<'_, D, T>) -> Launched<D>;
type Partial<'a, D, T> = Option<&'a mut <D as Device>::Buffer<<T as GemmElement>::Scalar>>;
type Launched<D> = Result<<D as Device>::Report, <D as Device>::Error>;

/// What must be a multiple of 16 bytes, in A and in B.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// The address of each line.
    AlignedStarts,
    /// Also its length, unless zeros follow up to there.
    AlignedLines,
}

/// The launcher of a kernel that takes plain buffers, and has a block for each tile.
macro_rules! block_per_tile {
    ($kernel:ty) => {
        |device, Job { a, b, c, bias, d, problem, scalars, epilogue }, schedule, partial| {
            let blocks = schedule.count;
            // SAFETY: see `Variant::launch`.
            unsafe {
                <$kernel>::launch(device, blocks, a, b, c, bias, d, partial, problem, schedule, scalars, epilogue)
            }
        }
    };
}

/// `V` must be true of both operands.
pub fn classic<D: Gpu, F, Left, Right, V: Alignment, E: Fused<F::Element>>() -> Variant<D, F::Element, E>
where
    F: Family + Routes<Left> + Routes<Right>,
{
    Variant {
        traits: Traits {
            name: F::NAME,
            capabilities: Capabilities::All,
            only_along_k: false,
            tile: F::TILE,
            cluster: 1,
            step_nanoseconds: None,
        },
        needs: Needs::Nothing,
        reduces_early: false,
        launch: block_per_tile!(ClassicVariant<F, Left, Right, V, E>),
    }
}

pub fn ampere<D: Gpu, T: TensorCoreGemm, Left: Layout, Right: Layout, E: Fused<T>>() -> Variant<D, T, E>
where
    Multistage<T>: Routes<Left, A: Route<Feed: TensorOpOperand>> + Routes<Right, B: Route<Feed: TensorOpOperand>>,
{
    Variant {
        traits: Traits {
            name: "ampere",
            capabilities: Capabilities::From(80),
            only_along_k: size_of::<T>() == 1,
            tile: ampere::tile::<T>(),
            cluster: 1,
            step_nanoseconds: Some(620),
        },
        needs: Needs::AlignedLines,
        reduces_early: false,
        launch: block_per_tile!(AmpereVariant<T, Left, Right, E>),
    }
}

pub fn hopper<D: Gpu, T: TensorCoreGemm, C: Config, Left: Order, Right: Order, E: Fused<T>>() -> Variant<D, T, E> {
    Variant {
        traits: Traits {
            name: "hopper",
            capabilities: Capabilities::Only(90),
            only_along_k: size_of::<T>() == 1,
            tile: hopper::tile::<T, C>(),
            cluster: C::CLUSTER,
            step_nanoseconds: Some(C::STEP_NANOSECONDS),
        },
        needs: Needs::AlignedStarts,
        reduces_early: true,
        launch: |device, Job { a, b, c, bias, d, problem, scalars, epilogue }, schedule, partial| {
            let at_once = (device.multiprocessors()? / C::CLUSTER).max(1);
            let grid = C::CLUSTER * at_once.min(schedule.count);
            let (size, batches) = (problem.size, problem.batches);
            let (a, b) = (problem.a.matrix(a, size.mk(), batches), problem.b.matrix(b, size.kn(), batches));
            let (d, d_map) = if problem.d.alignment == 16 && partial.is_none() {
                (None, Some(problem.d.matrix(d, size.mn(), batches)))
            } else {
                (Some(d), None)
            };
            // SAFETY: see `Variant::launch`.
            unsafe {
                HopperGemm::<T, C, Left, Right, E>::launch(
                    device, grid, a, b, c, bias, d, d_map, partial, problem, schedule, scalars, epilogue,
                )
            }
        },
    }
}
