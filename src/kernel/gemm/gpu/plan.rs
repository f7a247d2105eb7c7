//! Chooses a kernel, its tile and the slices of K.

use std::num::NonZero;

use super::job::Problem;
use super::schedule::{Split, tile_counts};
use crate::shape::GemmCoord;
use crate::tensor::Order;

/// The properties of one kernel variant that the choice depends on.
#[derive(Clone, Copy)]
pub struct KernelInfo {
    pub name: &'static str,
    /// The compute capabilities that have its instructions.
    pub capabilities: Capabilities,
    /// Whether it needs a row-major A and a column-major B.
    pub only_along_k: bool,
    /// The tile of a whole cluster.
    pub tile: GemmCoord,
    pub cluster: u32,
    /// Roughly how long one step of the main loop takes on an H100, or `None` if the kernel splits K only when asked.
    pub step_nanoseconds: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum Capabilities {
    All,
    From(u32),
    Only(u32),
}

/// Rough costs on an H100. Only the ratios matter. No other card has been timed.
const TILE_NANOSECONDS: u64 = 1500;
const LAUNCH_NANOSECONDS: u64 = 3000;
const BYTES_PER_NANOSECOND: u64 = 3000;

impl KernelInfo {
    /// Why the kernel cannot multiply these operands on a card of this compute capability.
    pub fn why_unsuitable(&self, capability: u32, problem: &Problem) -> Option<String> {
        let along_k = problem.orders == [Order::RowMajor, Order::ColumnMajor];
        match self.capabilities {
            Capabilities::Only(needed) if capability != needed => {
                Some(format!("it needs sm_{needed}, and the GPU is sm_{capability}"))
            }
            Capabilities::From(oldest) if capability < oldest => {
                Some(format!("it needs sm_{oldest} or later, and the GPU is sm_{capability}"))
            }
            _ if self.only_along_k && !along_k => Some("for i8 it needs a row-major A and a column-major B".into()),
            _ => None,
        }
    }

    /// The split into the `wanted` slices, or else the split that should be fastest, with its estimated time.
    pub fn split(&self, problem: &Problem, wanted: Option<NonZero<u32>>, multiprocessors: u32) -> (Split, u64) {
        let [rows, columns] = tile_counts(problem.size, self.tile);
        let tiles = (rows * columns).saturating_mul(problem.batches.into()).max(1);
        let (at_once, steps) = (
            u64::from(multiprocessors / self.cluster).max(1),
            (problem.size.k.max(1) as u32).div_ceil(self.tile.k as u32),
        );
        let estimate = |slices: u32| {
            let depth = steps.div_ceil(slices);
            let slices = steps.div_ceil(depth);
            let waves = tiles.saturating_mul(slices.into()).div_ceil(at_once);
            let mut time =
                waves.saturating_mul(u64::from(depth) * self.step_nanoseconds.unwrap_or(0) + TILE_NANOSECONDS);
            if slices > 1 {
                let sums = [problem.size.n as u32, problem.batches, slices]
                    .into_iter()
                    .fold(problem.size.m as u64, |product, factor| product.saturating_mul(factor.into()));
                // Each partial sum is written and read again.
                time = time.saturating_add(LAUNCH_NANOSECONDS + sums.saturating_mul(8) / BYTES_PER_NANOSECOND);
            }
            (Split { slices, depth: depth as i32 * self.tile.k }, time)
        };
        let most = if self.step_nanoseconds.is_some() { (at_once / tiles) as u32 } else { 1 };
        let best =
            || (2..=most).map(estimate).fold(estimate(1), |best, next| if next.1 < best.1 { next } else { best });
        wanted.map_or_else(best, |slices| estimate(slices.get()))
    }
}
