//! Describes and launches one variant of a main kernel.

use super::ampere::{self, AmpereGemm};
use super::classic::{ClassicVariant, Family, Routes};
use super::hopper::{self, Cluster, Config, Factors, HopperGemm, Kind, PART};
use super::job::{Job, Problem};
use super::planner::clusters_at_once;
use super::reduce::{EarlyReduce, Reduce};
use super::schedule::Tiling;
use super::tensor_core::{Order, TensorCoreGemm};
use super::tiny::{self, TinyGemm};
use crate::backend::{Device, Gpu};
use crate::iterator::Alignment;
use crate::kernel::{Fused, GemmElement, Plan};
use crate::shape::{Extent, GemmCoord};
use crate::tensor::{self, Element};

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

/// A long prefetch slows a stream from memory, but operands that the L2 cache can hold gain from a whole one.
pub const PREFETCHED_WHOLE: u64 = 11 << 20;
const PREFETCHED_IN_PART: u64 = 2 << 20;

type Launcher<D, S, E> = for<'a> unsafe fn(&'a D, Job<'a, D, S, E>, &Plan, Tiling) -> Launched<D>;
type Launched<D> = Result<<D as Device>::Report, <D as Device>::Error>;

/// The properties of a variant that a plan depends on.
#[derive(Clone, Copy)]
pub struct Info {
    pub kernel: &'static str,
    /// The name among the kernel's variants for these operands.
    pub name: &'static str,
    /// The compute capabilities that have its instructions.
    pub capabilities: Capabilities,
    pub needs: Needs,
    /// The largest tile of a block.
    pub tile: GemmCoord,
    pub operand_bytes: usize,
    /// The `ElementType` of the results of the kernel's own epilogue.
    pub result: u32,
    pub blocks_per_sm: u32,
    pub style: Style,
}

#[derive(Clone, Copy)]
pub enum Capabilities {
    All,
    From(u32),
    Only(u32),
}

/// The alignment that a kernel needs of A and B.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// The address of each line is a multiple of 16 bytes.
    AlignedStarts,
    /// The address of each line is a multiple of 16 bytes, and so is its length, unless zeros pad it to one.
    AlignedLines,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Classic,
    Ampere,
    Tiny,
    Hopper { kind: Kind, stages: u32, buffers: u32, can_defer: bool },
}

impl Info {
    /// Why the variant cannot do this problem on a card of this compute capability.
    pub fn why_unsuitable(&self, capability: u32, problem: &Problem) -> Option<String> {
        let [a, b] = problem.orders.map(|order| order == tensor::Order::RowMajor);
        let needs_lines_along_k = self.operand_bytes == 1 && self.style != Style::Classic;
        Some(match (self.capabilities, self.kind()) {
            (Capabilities::Only(needed), _) if capability != needed => {
                format!("it needs sm_{needed}, and the GPU is sm_{capability}")
            }
            (Capabilities::From(oldest), _) if capability < oldest => {
                format!("it needs sm_{oldest} or later, and the GPU is sm_{capability}")
            }
            (_, Some(Kind::Int4)) if !a => "for int4 weights it needs a row-major A".into(),
            (_, kind) if needs_lines_along_k && (!a || b) => {
                let element = if kind == Some(Kind::Fp8) { "FP8" } else { i8::NAME };
                format!("for {element} it needs a row-major A and a column-major B")
            }
            (_, None) if problem.groups.is_some() => "only `hopper`, on sm_90, multiplies groups".into(),
            _ if problem.groups.is_some() && !a => "for groups it needs a row-major A".into(),
            _ if problem.groups.is_some() && problem.size.k == 0 => "for groups, neither K nor alpha may be 0".into(),
            _ => return None,
        })
    }

    pub fn kind(&self) -> Option<Kind> {
        if let Style::Hopper { kind, .. } = self.style { Some(kind) } else { None }
    }

    /// Whether the kernel has all of the epilogue that the problem asks for. If not, the reduction applies it.
    pub fn finishes(&self, problem: &Problem) -> bool {
        let is_plain = !problem.is_scaled && !problem.is_gated && problem.result == self.result;
        is_plain || matches!(self.style, Style::Tiny | Style::Hopper { .. })
    }

    /// The cluster of a launch of `hopper` that has this many.
    fn cluster(&self, problem: &Problem, plan: &Plan, clusters: u32) -> Cluster {
        let (Plan { rows, across, down, .. }, GemmCoord { m, n, .. }) = (*plan, problem.size);
        let box_rows = match problem.groups {
            _ if problem.orders[0] == tensor::Order::ColumnMajor => 64,
            // A group's last tile is short, and smaller boxes let it load less.
            Some(_) if across == 1 => rows / 4,
            _ => rows / across,
        };
        let (columns, box_lines) = (self.tile.n as u32, problem.record_lines.unwrap_or(64));
        let sharers =
            [if problem.groups.is_some() { 1 } else { (m as u32).div_ceil(rows) }, (n as u32).div_ceil(columns)];
        let step = (2 * columns * box_lines).div_ceil(sharers[0]) + (128 * rows).div_ceil(sharers[1]);
        let (step, steps) =
            (u64::from(step * clusters * plan.cluster()), self.steps(problem).div_ceil(plan.slices).into());
        let lead = if step * steps <= PREFETCHED_WHOLE { steps } else { PREFETCHED_IN_PART / step };
        Cluster { rows, across, down, slices: plan.slices_in_cluster(), box_rows, box_lines, sharers, lead }
    }

    /// Whether `hopper` takes its deferred epilogue, and not its staged one.
    pub fn defers(&self, problem: &Problem, plan: &Plan) -> bool {
        let has_result = match self.style {
            Style::Hopper { can_defer: true, kind: Kind::Fp8, .. } => problem.result_bytes == 2,
            Style::Hopper { can_defer: true, .. } => problem.result == self.result && !problem.is_scaled,
            _ => false,
        };
        has_result && !problem.has_more && plan.slices == 1
    }
}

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
