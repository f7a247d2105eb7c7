//! Launches one variant of a main kernel.

use super::ampere::{self, AmpereGemm};
use super::classic::{ClassicVariant, Family, Routes};
use super::hopper::{self, Config, Factors, HopperGemm, PART};
use super::info::{Capabilities, Info, Needs, Style};
use super::job::Job;
use super::planner::clusters_at_once;
use super::reduce::{EarlyReduce, Reduce};
use super::schedule::Tiling;
use super::tensor_core::{Order, TensorCoreGemm};
use super::tiny::{self, TinyGemm};
use crate::backend::{Device, Gpu};
use crate::iterator::Alignment;
use crate::kernel::{Fused, GemmElement, Plan};
use crate::shape::{Extent, GemmCoord};
use crate::tensor::Element;

/// One variant of a main kernel, whose accumulator is of `S`.
pub struct Variant<D: Device, S, E> {
    pub info: Info,
    /// Launches the variant.
    ///
    /// # Safety
    ///
    /// The job must have the variant's types and orders, meet its needs, and have no empty extent. The plan must be
    /// one of the variant's, and the tiling must be for the job and the plan. If the tiling has several slices, or the
    /// kernel cannot finish the job, the partial sums must have a matrix for each slice.
    ///
    /// A launch is then sound: the job's matrices lie within their buffers, predicated iterators and tensor maps keep
    /// to them, each element of D belongs to one thread, and the tests have the simulator check every variant for
    /// races.
    pub launch: Launcher<D, S, E>,
    /// Launches the reduction of the plan's slices.
    ///
    /// # Safety
    ///
    /// The job's partial sums, if it has any, must have been written, and the tiling must be the reduction's own.
    pub reduce: Launcher<D, S, E>,
}

type Launcher<D, S, E> = for<'a> unsafe fn(&'a D, Job<'a, D, S, E>, &Plan, Tiling) -> Launched<D>;
type Launched<D> = Result<<D as Device>::Report, <D as Device>::Error>;

/// A variant of `$kernel`, which takes plain matrices, with a block for each tile unless it is `$persistent`.
macro_rules! variant {
    ($info:expr, $kernel:ty, $element:ty, $reduce:ident, $persistent:literal) => {
        Variant {
            info: $info,
            launch: |device, Job { problem, a, b, d, ending, .. }, _, tiling| {
                let most = if $persistent { tiny::BLOCKS_PER_SM * device.multiprocessors()? } else { u32::MAX };
                // SAFETY: see `Variant::launch`.
                unsafe {
                    <$kernel>::launch(device, tiling.count.min(most), a, b, d, tiling, ending.into_output(&problem))
                }
            },
            reduce: reducer!($reduce, $element),
        }
    };
}

macro_rules! reducer {
    ($kernel:ident, $element:ty) => {
        |device, Job { problem, d, ending, .. }, plan, tiling| {
            let output = ending.into_output(&problem);
            // SAFETY: see `Variant::reduce`.
            unsafe { $kernel::<$element, E>::launch(device, tiling.count, d, plan.slices.into(), tiling, output) }
        }
    };
}

/// A variant of the classic kernel. Both operands must have the alignment `V`.
pub fn classic<D: Gpu, F, Left, Right, V: Alignment, E>() -> Variant<D, <F::Element as GemmElement>::Scalar, E>
where
    F: Family + Routes<Left> + Routes<Right>,
    E: Fused<F::Element>,
{
    let info = Info { kernel: F::NAME, ..info::<F::Element>(F::TILE, Style::Classic) };
    variant!(info, ClassicVariant<F, Left, Right, V, E>, F::Element, Reduce, false)
}

pub fn ampere<D: Gpu, T: TensorCoreGemm, Left: Order, Right: Order, E: Fused<T>>() -> Variant<D, T::Scalar, E> {
    let (capabilities, needs) = (Capabilities::From(80), Needs::AlignedLines);
    let info = Info { kernel: "ampere", capabilities, needs, ..info::<T>(ampere::tile::<T>(), Style::Ampere) };
    variant!(info, AmpereGemm<T, Left, Right, E>, T, Reduce, false)
}

pub fn tiny<D: Gpu, T: TensorCoreGemm, Left: Order, Right: Order, E: Fused<T>>() -> Variant<D, T::Scalar, E> {
    let info = Info {
        kernel: "hopper",
        name: "tiny",
        capabilities: Capabilities::Only(90),
        needs: Needs::AlignedLines,
        blocks_per_sm: tiny::BLOCKS_PER_SM,
        ..info::<T>(tiny::TILE, Style::Tiny)
    };
    variant!(info, TinyGemm<T, Left, Right, E>, T, EarlyReduce, true)
}

pub fn hopper<D: Gpu, F: Factors, C: Config, E: Fused<F::Element>>()
-> Variant<D, <F::Element as GemmElement>::Scalar, E> {
    Variant {
        info: hopper_info::<F, C>(),
        launch: |device, Job { problem, a, b, d, groups, ending }, plan, tiling| {
            let info = hopper_info::<F, C>();
            let clusters = clusters_at_once(plan, device.multiprocessors()?, C::BLOCKS_PER_SM).min(tiling.count);
            let cluster = info.cluster(&problem, plan, clusters);
            let defers = info.defers(&problem, plan);
            let (by_tma, grid) = (defers && d.alignment(device) == 16, [plan.cluster(), clusters]);
            let (a, b, output) = ((a, cluster.box_rows), (b, cluster.box_lines), ending.into_output(&problem));
            // SAFETY: see `Variant::launch`.
            unsafe {
                HopperGemm::<F, C, E>::launch(
                    device,
                    grid,
                    a,
                    b,
                    (d, by_tma),
                    groups,
                    cluster,
                    tiling,
                    defers.into(),
                    output,
                )
            }
        },
        reduce: reducer!(EarlyReduce, F::Element),
    }
}

fn hopper_info<F: Factors, C: Config>() -> Info {
    let tile = GemmCoord::new(C::Rows::VALUE as i32, C::Parts::VALUE as i32 * PART, F::Depth::VALUE as i32);
    let (stages, buffers) = (C::Stages::VALUE as u32, C::Buffers::VALUE as u32);
    let style = Style::Hopper { kind: F::KIND, stages, buffers, can_defer: hopper::can_defer::<C>() };
    Info {
        kernel: "hopper",
        name: C::NAME,
        capabilities: Capabilities::Only(90),
        needs: Needs::AlignedStarts,
        operand_bytes: size_of::<F::A>(),
        blocks_per_sm: C::BLOCKS_PER_SM,
        ..info::<F::Element>(tile, style)
    }
}

fn info<T: GemmElement>(tile: GemmCoord, style: Style) -> Info {
    Info {
        kernel: "",
        name: "",
        capabilities: Capabilities::All,
        needs: Needs::Nothing,
        tile,
        operand_bytes: size_of::<T>(),
        result: T::Destination::ELEMENT_TYPE as u32,
        blocks_per_sm: 1,
        style,
    }
}
