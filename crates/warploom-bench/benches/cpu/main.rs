//! The CPU's product, beside faer, the gemm crate and the OpenBLAS library that `WARPLOOM_OPENBLAS` names.
//!
//! | argument | meaning |
//! |---|---|
//! | `300x200x100` | a size, in place of the usual ones |
//! | `f32`, `f64`, `f16`, `bf16`, `i8` | a type, in place of all five |
//! | `ab`, `abt` | only a row-major B, or only a column-major one |
//! | `all-cores` | every core, and not one. Only OpenBLAS is compared |
//! | `avx2` | that level, for OpenBLAS too, which alone is compared |
//! | `prepacked` | also times a B that was packed beforehand |
//! | `criterion` | hands the same rivals to criterion, which times one after another |

mod openblas;
mod options;
mod peak;
mod rivals;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use criterion::{Criterion, Throughput};
use warploom::half::{bf16, f16};
use warploom_bench::plot::geometric_mean;
use warploom_bench::product::Shape;
use warploom_bench::race::median_seconds;

use crate::openblas::OpenBlas;
use crate::options::Options;
use crate::rivals::{Rival, Role};

fn main() -> Result<()> {
    let options = Options::parse()?;
    let (cpu, openblas) = (&options.cpu, OpenBlas::load(&options)?);
    println!("warploom uses {} on {} threads", cpu.level(), cpu.threads());
    for &element in &options.types {
        for &b_order in &options.b_orders {
            let mut ratios = Vec::new();
            for shape in options.sizes.iter().map(|&size| Shape { size, b_order }) {
                let mut rivals = match element {
                    "f32" => rivals::full_precision::<f32>(&options, shape, openblas)?,
                    "f64" => rivals::full_precision::<f64>(&options, shape, openblas)?,
                    "f16" => rivals::half_precision::<f16>(&options, shape)?,
                    "bf16" => rivals::half_precision::<bf16>(&options, shape)?,
                    _ => rivals::integers(&options, shape)?,
                };
                if options.criterion {
                    hand_to_criterion(element, shape, &mut rivals);
                } else {
                    print!("{element:5}{shape:28}");
                    ratios.extend(race(shape, &mut rivals, cpu.threads() > 1)?);
                }
            }
            if !ratios.is_empty() {
                println!("{element:5}geometric mean of the ratios: {:.3}\n", geometric_mean(&ratios));
            }
        }
    }
    Ok(())
}

/// Prints each rival's best speed, and returns the ratio of the first's to the best peer's.
fn race(shape: Shape, rivals: &mut [Rival], threaded: bool) -> Result<Option<f64>> {
    // A clock cannot time one small product.
    let repeats = (2e7 / shape.operations()).ceil() as u32;
    let rounds = if threaded { 7 } else { ((3e10 / shape.operations()) as usize).clamp(11, 41) | 1 };
    let mut best = vec![f64::INFINITY; rivals.len()];
    let medians = median_seconds(rivals.len(), rounds, |rival| {
        if threaded {
            // A library's threads spin for a while after its product, on the cores that the next one needs.
            sleep(Duration::from_millis(150));
        }
        let time = |_| {
            let start = Instant::now();
            (0..repeats).for_each(|_| (rivals[rival].run)());
            start.elapsed() / repeats
        };
        let time = (0..if threaded { 3 } else { 1 }).map(time).min().unwrap_or_default();
        best[rival] = best[rival].min(time.as_secs_f64());
        Ok(time)
    })?;

    for (rival, seconds) in rivals.iter().zip(&best) {
        print!("  {} {:6.1}", rival.name, shape.operations() / seconds / 1e9);
    }
    let ratio = |seconds: &[f64]| {
        let peers = rivals.iter().zip(seconds).filter(|(rival, _)| rival.role == Role::Peer);
        peers.map(|(_, peer)| peer / seconds[0]).reduce(f64::min)
    };
    match ratio(&best).zip(ratio(&medians)) {
        Some((of_best, of_medians)) => println!("  ratio {of_best:.3} (of medians {of_medians:.3})"),
        None => println!(),
    }
    Ok(ratio(&best))
}

fn hand_to_criterion(element: &str, shape: Shape, rivals: &mut [Rival]) {
    let mut criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500));
    let mut group = criterion.benchmark_group(format!("{element}, {shape}"));
    group.throughput(Throughput::Elements(shape.operations() as u64)).measurement_time(Duration::from_secs(2));
    for Rival { name, run, .. } in rivals {
        group.bench_function(*name, |bencher| bencher.iter(&mut *run));
    }
}
