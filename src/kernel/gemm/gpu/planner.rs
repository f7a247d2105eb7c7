//! Lists the plans that suit a problem, and ranks them by [their cost](super::cost).

use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZero;

use super::cost;
use super::hopper::{Kind, PART, multiplied_rows};
use super::info::{Info, Style};
use super::job::Problem;
use crate::kernel::Plan;
use crate::tensor::Order;

/// The most blocks in a cluster, on any card.
const CLUSTER: u32 = 8;

/// All that the choice of a plan depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub problem: Problem,
    pub kernel: &'static str,
    pub slices: Option<NonZero<u32>>,
    pub multiprocessors: u32,
}

/// The plan that should be fastest. Ranking takes longer than a launch, so each thread remembers its last choices.
pub fn best<'a>(variants: impl Iterator<Item = &'a Info>, wanted: &Wanted) -> Plan {
    const REMEMBERED: usize = 4096;
    thread_local!(static CHOSEN: RefCell<HashMap<Wanted, Plan>> = RefCell::default());
    CHOSEN.with_borrow_mut(|chosen| {
        if chosen.len() == REMEMBERED {
            chosen.clear();
        }
        *chosen.entry(*wanted).or_insert_with(|| ranked(variants, wanted)[0])
    })
}

/// The plans, of which there is at least one, from the lowest cost up.
pub fn ranked<'a>(variants: impl Iterator<Item = &'a Info>, wanted: &Wanted) -> Vec<Plan> {
    let mut plans = Vec::new();
    let Problem { size, batches, .. } = wanted.problem;
    let are_many_tiny =
        |info: &Info| size.m <= info.tile.m && size.n <= info.tile.n && batches > wanted.multiprocessors;
    for info in variants.filter(|info| info.style != Style::Tiny || are_many_tiny(info)) {
        for tile in info.tiles(&wanted.problem) {
            plans.extend(info.splits(wanted, tile).into_iter().map(|plan| cost::estimated(info, wanted, plan)));
        }
    }
    plans.sort_by(|a, b| a.nanoseconds.total_cmp(&b.nanoseconds));
    plans
}

/// A plan that was made for any problem, as one for this problem, unless no variant here can follow it.
pub fn adapt<'a>(mut variants: impl Iterator<Item = &'a Info>, wanted: &Wanted, plan: Plan) -> Option<Plan> {
    let (info, problem) = (variants.find(|info| info.name == plan.variant)?, &wanted.problem);
    let has_split = problem.groups.is_none() || plan.slices == plan.slices_in_cluster();
    (info.has_tile(problem, &plan) && has_split).then(|| info.split(problem, plan, plan.slices, plan.is_one_launch))
}

/// How many of the plan's clusters a card holds, with this many blocks on each multiprocessor.
pub fn clusters_at_once(plan: &Plan, multiprocessors: u32, blocks_per_sm: u32) -> u32 {
    // A cluster of more than two lies within one GPC. Of an H100's 132 multiprocessors, it can count on these in each.
    const GPCS: [u32; 8] = [18, 18, 16, 16, 16, 16, 16, 8];
    let clusters = match plan.cluster() {
        blocks @ ..=2 => multiprocessors * blocks_per_sm / blocks,
        blocks => GPCS.iter().map(|gpc| gpc * blocks_per_sm / blocks).sum::<u32>() * multiprocessors / 132,
    };
    clusters.max(1)
}

impl Info {
    /// The steps of the main loop over all of K.
    pub fn steps(&self, problem: &Problem) -> u32 {
        (problem.size.k.max(1) as u32).div_ceil(self.tile.k as u32)
    }

    fn has_tile(&self, problem: &Problem, &Plan { rows, across, down, .. }: &Plan) -> bool {
        let (most, is_alone) = (self.tile.m as u32, across * down == 1);
        let is_whole = problem.orders[0] == Order::ColumnMajor || problem.groups.is_some();
        match self.kind() {
            None => rows == most && is_alone,
            Some(Kind::Int4) if !is_alone => false,
            Some(_) => {
                let has_rows =
                    if is_whole { rows == most } else { rows <= most && rows == multiplied_rows(rows, most as usize) };
                let least_box = if problem.orders[0] == Order::ColumnMajor { 64 } else { 8 };
                has_rows && rows.is_multiple_of(least_box * across) && down <= (self.tile.n / PART) as u32
            }
        }
    }

    /// The tiles and the multicasts that are worth a look, with K whole.
    fn tiles(&self, problem: &Problem) -> impl Iterator<Item = Plan> {
        let (m, most) = (problem.size.m.max(1) as u32, self.tile.m as u32);
        let columns = (problem.size.n.max(1) as u32).div_ceil(self.tile.n as u32);
        let whole = Plan::new(self.kernel, self.name, most);
        let is_fixed = !self.has_tile(problem, &Plan { rows: most - 16, ..whole });
        // Of the heights that need as many tiles, the least is the best.
        let is_least = move |rows: u32| rows <= multiplied_rows(m.div_ceil(m.div_ceil(rows)), most as usize);
        let heights = (16..=most).step_by(16).filter(move |&rows| is_fixed || is_least(rows));
        let clusters = move |rows| {
            [(1, 1), (2, 1), (4, 1), (1, 2), (2, 2)].map(|(across, down)| Plan { rows, across, down, ..whole })
        };
        heights.flat_map(clusters).filter(move |plan| {
            self.has_tile(problem, plan) && plan.across <= columns && plan.down <= m.div_ceil(plan.rows)
        })
    }

    /// The plan with each split of K that is worth a look.
    fn splits(&self, wanted: &Wanted, plan: Plan) -> Vec<Plan> {
        let (problem, steps) = (&wanted.problem, self.steps(&wanted.problem));
        let in_cluster = if self.kind().is_some() { CLUSTER / plan.cluster() } else { 1 };
        let mut counts = Vec::new();
        if let Some(slices) = wanted.slices {
            let slices = self.split(problem, plan, slices.get(), false).slices;
            match problem.groups {
                Some(_) if slices <= in_cluster || plan.cluster() == 1 => counts.push((slices.min(in_cluster), true)),
                Some(_) => {}
                None => counts.push((slices, slices <= in_cluster)),
            }
        } else {
            let spare = f64::from(clusters_at_once(&plan, wanted.multiprocessors, self.blocks_per_sm))
                / cost::tiles(self, problem, &plan);
            let most = in_cluster.min(steps / 2).min((3.0 * spare) as u32);
            counts.extend((1..=most.max(1)).map(|slices| (slices, true)));
            if problem.groups.is_none() && self.style != Style::Classic && plan.cluster() == 1 {
                let halved = std::iter::successors(Some((spare as u32).min(steps / 2)), |slices| Some(slices / 2));
                counts.extend(halved.take_while(|&slices| slices > in_cluster).map(|slices| (slices, false)));
            }
        }
        let mut plans =
            Vec::from_iter(counts.into_iter().map(|(slices, is_one)| self.split(problem, plan, slices, is_one)));
        plans.dedup();
        plans
    }

    /// The plan with as near under this many slices as leaves none empty.
    fn split(&self, problem: &Problem, plan: Plan, slices: u32, is_one_launch: bool) -> Plan {
        let steps = self.steps(problem);
        let slices = steps.div_ceil(steps.div_ceil(slices));
        Plan { slices, is_one_launch: is_one_launch || slices == 1, ..plan }
    }
}
