//! What the host knows of a variant of a main kernel.

use super::hopper::{Cluster, Kind};
use super::job::Problem;
use crate::kernel::Plan;
use crate::shape::GemmCoord;
use crate::tensor::{Element, Order};

/// A long prefetch slows a stream from memory, but operands that the L2 cache can hold gain from a whole one.
pub const PREFETCHED_WHOLE: u64 = 11 << 20;
const PREFETCHED_IN_PART: u64 = 2 << 20;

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
        let [a, b] = problem.orders.map(|order| order == Order::RowMajor);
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
    pub fn cluster(&self, problem: &Problem, plan: &Plan, clusters: u32) -> Cluster {
        let (Plan { rows, across, down, .. }, GemmCoord { m, n, .. }) = (*plan, problem.size);
        let box_rows = match problem.groups {
            _ if problem.orders[0] == Order::ColumnMajor => 64,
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
