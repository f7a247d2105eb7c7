//! The cost model: what a plan asks of the tensor cores, the caches and the memory, in waves of blocks.
//!
//! The weights are nanoseconds on an H100. `peers/fit_planner.py` in `warploom-bench` fits them to the times of every
//! plan for a seeded sample of shapes, and prints the two tables below. The first row is a guess for the older
//! kernels, which have only a split to choose.

use super::hopper::Kind;
use super::info::{Info, PREFETCHED_WHOLE, Style};
use super::job::Problem;
use super::planner::{Wanted, clusters_at_once};
use crate::kernel::Plan;
use crate::kernel::gemm::plan::Demands;

/// For each variant, the weights of a launch, a wave, a step's latency, a step's work, and one row's work in a step.
const OWN: [(Option<Kind>, &str, [f32; 5]); 13] = [
    (None, "", [3000.0, 1500.0, 620.0, 0.01, 0.01]),
    (None, "tiny", [280.0, 197.0, 366.0, 19.4, 1.34]),
    (Some(Kind::Plain), "small", [1000.0, 400.0, 52.0, 12.3, 0.443]),
    (Some(Kind::Plain), "medium", [1110.0, 572.0, 50.2, 6.89, 2.05]),
    (Some(Kind::Plain), "wide", [1250.0, 783.0, 139.0, 154.0, 2.46]),
    (Some(Kind::Plain), "large", [1550.0, 594.0, 227.0, 15.7, 2.18]),
    (Some(Kind::Plain), "ping_pong", [1640.0, 239.0, 141.0, 15.9, 0.494]),
    (Some(Kind::Fp8), "small", [1520.0, 225.0, 162.0, 117.0, 0.447]),
    (Some(Kind::Fp8), "medium", [1300.0, 836.0, 85.4, 120.0, 1.79]),
    (Some(Kind::Fp8), "wide", [1370.0, 906.0, 202.0, 130.0, 2.84]),
    (Some(Kind::Int4), "small", [1030.0, 1210.0, 326.0, 347.0, 1.42]),
    (Some(Kind::Int4), "medium", [777.0, 1500.0, 279.0, 463.0, 1.38]),
    (Some(Kind::Int4), "wide", [1070.0, 1530.0, 505.0, 414.0, 3.84]),
];

/// The weights of the other demands, in the order that they are used.
const SHARED: [f32; 12] =
    [0.00902, 7.42e-05, 0.000322, 0.972, 2.58, 18.8, 128.0, 625.0, 2580.0, 8.26e-05, 1090.0, 1470.0];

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
    let [at_once, in_layer] =
        [info.blocks_per_sm, 1].map(|blocks_per_sm| f64::from(clusters_at_once(plan, *multiprocessors, blocks_per_sm)));
    let (waves, blocks, in_wave) = ((items / at_once).ceil(), items * cluster, f64::from(info.blocks_per_sm));
    let on_busiest = (waves - 1.0) * in_wave + in_wave.min(((items - (waves - 1.0) * at_once) / in_layer).ceil());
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
        mean_row_steps: (blocks / f64::from(*multiprocessors) * steps * rows) as f32,
        bytes_into_sm: (on_busiest * steps * (a + b)) as f32,
        bytes_from_l2: (blocks * steps * (a / across + b / down)) as f32,
        bytes_from_memory: (operands + results * problem.result_bytes as f64) as f32,
        last_rows: when(defers, area),
        staged_rows: when(!defers && info.kind().is_some(), exposed * rows),
        crowding: (items / at_once).min(1.0) as f32,
        clusters: (cluster - 1.0).sqrt() as f32,
        exchanges: when(plan.slices_in_cluster() > 1, waves * rounds),
        reductions: when(reduces, 1.0),
        partial_bytes: when(reduces, 8.0 * slices * results),
    }
}
