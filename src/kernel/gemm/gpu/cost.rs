//! The cost model: what a plan asks of the tensor cores, the caches and the memory, in waves of blocks.
//!
//! The weights are nanoseconds on an H100. `peers/fit_planner.py` in `warploom-bench` fits them to the times of every
//! plan for a seeded sample of shapes, and prints the two tables below.

use super::hopper::Kind;
use super::job::Problem;
use super::planner::Wanted;
use super::variant::{Info, PREFETCHED_WHOLE, Style};
use crate::kernel::Plan;
use crate::kernel::gemm::plan::Demands;

/// For each variant, the weights of a launch, a wave, a step's latency, a step's work, and one row's work in a step.
const OWN: [(Option<Kind>, &str, [f32; 5]); 13] = [
    (None, "", [3000.0, 1500.0, 620.0, 0.01, 0.01]),
    (None, "tiny", [778.0, 1220.0, 367.0, 20.0, 1.45]),
    (Some(Kind::Plain), "small", [1270.0, 372.0, 136.0, 20.0, 1.38]),
    (Some(Kind::Plain), "medium", [1850.0, 467.0, 234.0, 20.0, 1.72]),
    (Some(Kind::Plain), "wide", [1810.0, 667.0, 298.0, 20.0, 3.34]),
    (Some(Kind::Plain), "large", [1900.0, 689.0, 293.0, 20.0, 2.23]),
    (Some(Kind::Plain), "ping_pong", [2040.0, 272.0, 239.0, 20.0, 0.9]),
    (Some(Kind::Fp8), "small", [2130.0, 393.0, 185.0, 20.0, 1.57]),
    (Some(Kind::Fp8), "medium", [2170.0, 806.0, 200.0, 20.0, 2.28]),
    (Some(Kind::Fp8), "wide", [2460.0, 891.0, 278.0, 20.0, 3.41]),
    (Some(Kind::Int4), "small", [4780.0, 1680.0, 468.0, 300.0, 3.0]),
    (Some(Kind::Int4), "medium", [3590.0, 1310.0, 497.0, 350.0, 3.11]),
    (Some(Kind::Int4), "wide", [3410.0, 1070.0, 588.0, 450.0, 5.77]),
];

/// The weights of the other demands, in the order that they are used.
const SHARED: [f32; 12] =
    [0.00993, 7.87e-05, 0.000329, 0.903, 1.48, 13.6, 197.0, 964.0, 2620.0, 4.3e-05, 1000.0, 400.0];

/// The resources work at once, so the busiest counts most. This norm is a smooth maximum.
const NORM: i32 = 4;

pub fn estimated(info: &Info, wanted: &Wanted, plan: Plan) -> Plan {
    let demands = demands(info, wanted, &plan);
    let own = OWN.iter().find(|(kind, name, _)| (*kind, *name) == (info.kind(), info.name));
    let [launch, wave, step, work, row] = own.expect("each variant has its weights").2;
    let [into_sm, from_l2, from_memory, mean, last, staged, cluster, exchange, reduction, partial, lap, crowded] =
        SHARED;
    let overlapping = [
        step * demands.steps,
        lap * demands.cold_laps,
        work * demands.shared_steps + row * demands.row_steps,
        row * mean * demands.mean_row_steps,
        into_sm * demands.bytes_into_sm,
        from_l2 * demands.bytes_from_l2,
        from_memory * demands.bytes_from_memory,
    ];
    let busiest = overlapping.map(|time| f64::from(time).powi(NORM)).iter().sum::<f64>().sqrt().sqrt() as f32;
    let stores = last * demands.last_rows + staged * demands.staged_rows;
    let splitting = exchange * demands.exchanges + reduction * demands.reductions + partial * demands.partial_bytes;
    let start = launch + crowded * demands.crowding + cluster * demands.clusters;
    let nanoseconds = start + wave * demands.waves + busiest + stores + splitting;
    Plan { demands, nanoseconds, ..plan }
}

/// The tiles of whole clusters, with K unsplit.
pub fn tiles(info: &Info, problem: &Problem, plan: &Plan) -> f64 {
    let columns = (problem.size.n.max(1) as u32).div_ceil(plan.across * info.tile.n as u32);
    tiles_down(problem, plan) * f64::from(columns) * f64::from(problem.batches.max(1))
}

fn tiles_down(problem: &Problem, plan: &Plan) -> f64 {
    let tiles = f64::from(problem.size.m.max(1)) / f64::from(plan.rows * plan.down);
    // The host does not know the groups' sizes. It expects each to end halfway through a tile.
    problem
        .groups
        .map_or(tiles.ceil(), |groups| filled(problem).max(tiles + f64::from(groups.min(problem.size.m as u32)) / 2.0))
}

/// The matrices of B that are read: for groups, about as many as are not empty if the rows fall at random.
fn filled(problem: &Problem) -> f64 {
    let (rows, matrices) = (f64::from(problem.size.m.max(1)), f64::from(problem.matrices[1].max(1)));
    if problem.groups.is_some() { matrices * rows / (matrices + rows) } else { matrices }
}

fn demands(info: &Info, Wanted { problem, multiprocessors, .. }: &Wanted, plan: &Plan) -> Demands {
    let [m, n, k] = [problem.size.m, problem.size.n, problem.size.k].map(f64::from);
    let [cluster, slices, across, down] = [plan.cluster(), plan.slices, plan.across, plan.down].map(f64::from);
    let items = tiles(info, problem, plan) * slices / f64::from(plan.slices_in_cluster());
    let (at_once, multiprocessors) =
        (f64::from(info.clusters_at_once(plan, *multiprocessors)), f64::from(*multiprocessors));
    let (waves, blocks) = ((items / at_once).ceil(), items * cluster);
    let on_busiest = (blocks / multiprocessors).ceil().max(waves);
    let steps = f64::from(info.steps(problem).div_ceil(plan.slices));
    let rows = f64::from(plan.rows).min(m / (tiles_down(problem, plan) * down) + 8.0).max(16.0);

    let bytes = info.operand_bytes as f64;
    let bytes_of_b = problem.record_lines.map_or(bytes, |lines| f64::from(lines) / 64.0);
    // Only a group's boxes are small enough to leave some out.
    let loaded = if problem.groups.is_some() && plan.across == 1 { rows } else { f64::from(plan.rows) };
    let (a, b) = (loaded * f64::from(info.tile.k) * bytes, f64::from(info.tile.n * info.tile.k) * bytes_of_b);
    let results = m * n * f64::from(problem.batches);
    let operands = (m * bytes * f64::from(problem.matrices[0]) + n * bytes_of_b * filled(problem)) * k;
    let (defers, reduces) = (info.defers(problem, plan), !plan.is_one_launch);
    let (stages, rounds) = match info.style {
        Style::Hopper { stages, buffers, .. } => (f64::from(stages), (rows / f64::from(32 * buffers)).ceil()),
        _ => (2.0, 0.0),
    };
    let area = rows * f64::from(info.tile.n) / 128.0;
    // A ping-pong kernel hides each epilogue but its last.
    let exposed = if info.name == "ping_pong" { 1.0 } else { waves };
    let when = |holds: bool, value: f64| if holds { value as f32 } else { 0.0 };
    Demands {
        waves: waves as f32,
        steps: (waves * steps) as f32,
        cold_laps: when(operands > PREFETCHED_WHOLE as f64, waves * steps / stages),
        shared_steps: (on_busiest * steps) as f32,
        row_steps: (on_busiest * steps * rows) as f32,
        mean_row_steps: (blocks / multiprocessors * steps * rows) as f32,
        bytes_into_sm: (on_busiest * steps * (a + b)) as f32,
        bytes_from_l2: (blocks * steps * (a / across + b / down)) as f32,
        bytes_from_memory: (operands + results * problem.result_bytes as f64) as f32,
        last_rows: when(defers, area),
        staged_rows: when(!defers && info.kind().is_some(), exposed * rows),
        crowding: when(blocks > multiprocessors * f64::from(info.blocks_per_sm - 1).max(0.5), 1.0),
        clusters: (cluster - 1.0).sqrt() as f32,
        exchanges: when(plan.slices_in_cluster() > 1, waves * rounds),
        reductions: when(reduces, 1.0),
        partial_bytes: when(reduces, 8.0 * slices * results),
    }
}
