//! Times the examples' block programs beside Triton on a card, or beside eager PyTorch on the CPU.
//!
//! `programs cuda|cpu [--seed N] [--threads N] [--spin] [--alone] [--choices] [NAME]..`
//!
//! It runs from the workspace's root. `--spin` keeps the CPU's threads awake between launches, as PyTorch's are. `--alone` leaves
//! the peer untimed, and `--choices` adds the time with each choice of sizes.

mod aligned;
mod jobs;

use std::time::{Duration, Instant};

use jobs::{Outcome, RunsAll};
use warploom::backend::Cpu;
use warploom::kernel::Gemm;
use warploom::tensor::{Float, Matrix};
use warploom_bench::peer::Peer;
use warploom_bench::plot::{self, summary};

struct Options {
    seed: u32,
    threads: usize,
    spin: Duration,
    alone: bool,
    choices: bool,
    names: Vec<String>,
}

/// What else a job's time is set against, given its bytes.
type Ceiling<'a> = (&'static str, &'a dyn Fn(&str, usize) -> Outcome<Option<Duration>>);

fn main() -> Outcome {
    let mut words = std::env::args().skip(1);
    let device = words.next().unwrap_or_default();
    let mut options =
        Options { seed: 2, threads: 1, spin: Duration::ZERO, alone: false, choices: false, names: Vec::new() };
    while let Some(word) = words.next() {
        match word.as_str() {
            "--seed" => options.seed = words.next().unwrap_or_default().parse()?,
            "--threads" => options.threads = words.next().unwrap_or_default().parse()?,
            "--spin" => options.spin = Duration::from_micros(200),
            "--alone" => options.alone = true,
            "--choices" => options.choices = true,
            name if jobs::NAMES.contains(&name) => options.names.push(word),
            _ => return Err(format!("`{word}` is neither an option nor one of {:?}", jobs::NAMES).into()),
        }
    }
    if options.names.is_empty() {
        options.names.extend(jobs::NAMES.iter().map(ToString::to_string));
    }
    match device.as_str() {
        "cpu" => {
            let cpu = Cpu::new().with_threads(options.threads).with_spin(options.spin);
            report::<_, f32>(&cpu, "cpu", &options, ("Gemm", &|job, _| gemm(&cpu, job)))
        }
        #[cfg(feature = "cuda")]
        "cuda" => {
            let cuda = warploom_cuda::Cuda::on_device(0)?;
            report::<_, warploom::half::bf16>(&cuda, "cuda", &options, ("a copy", &|_, bytes| card::copy(&cuda, bytes)))
        }
        _ => Err("name `cpu`, or with the feature of that name `cuda`".into()),
    }
}

fn report<D: RunsAll<T>, T: Float + num_traits::NumCast>(
    device: &D,
    kind: &str,
    options: &Options,
    (what, ceiling): Ceiling,
) -> Outcome {
    let mut peer = Peer::start(&["-B", "crates/warploom-bench/peers/programs.py", kind])?;
    println!("{}, seed {}", peer.version, options.seed);
    if kind == "cpu" {
        peer.ask(&format!("threads {}", options.threads))?;
    }
    let samples = options.names.iter().map(|name| peer.list(&format!("sample {name} {}", options.seed)));
    let samples = samples.collect::<Result<Vec<_>, _>>()?;
    if !options.alone {
        peer.ask(&format!("prepare {}", samples.concat().join(";")))?;
    }
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let mut series = Vec::new();
    for (name, sample) in options.names.iter().zip(samples) {
        let (large, mut ratios) =
            (if kind == "cpu" { Vec::new() } else { peer.list(&format!("large {name}"))? }, Vec::new());
        for job in sample.iter().chain(&large) {
            let ours = jobs::time::<D, T>(device, job, options.choices)?;
            print!("{job:32} {:9.1} us ({})", micros(ours.tuned), ours.choice);
            if let Some(time) = ceiling(job, if large.contains(job) { ours.bytes } else { 0 })? {
                print!(", {:.2} of {what}", time.div_duration_f64(ours.tuned));
            }
            if !options.alone && !large.contains(job) {
                let (time, configuration) = peer.time(&format!("time {job}"))?;
                ratios.push([ours.tuned, ours.untuned].map(|own| time.div_duration_f64(own)));
                print!(
                    ", {:.2} of the peer's {:.1} us ({configuration})",
                    time.div_duration_f64(ours.tuned),
                    micros(time)
                );
            }
            println!();
            if options.choices {
                let each = ours.each.iter().map(|time| time.map_or("-".into(), |time| format!("{:.1}", micros(time))));
                println!("    {}", Vec::from_iter(each).join(" "));
            }
        }
        for (index, how) in ["tuned", "untuned"].into_iter().enumerate().filter(|_| !options.alone) {
            let own = Vec::from_iter(ratios.iter().map(|pair| pair[index]));
            println!("{name}, {how}: {}", summary(&own));
            series.extend((index == 0).then(|| (name.clone(), own)));
        }
    }
    if !series.is_empty() {
        plot::draw(&format!("programs-{kind}"), if kind == "cpu" { "PyTorch" } else { "Triton" }, &series)?;
    }
    Ok(())
}

impl<T: Float> RunsAll<T> for Cpu {
    /// As for the peer: the best of the runs that begin within 0.15 s, and of two at least.
    fn time(&self, launch: &mut dyn FnMut()) -> Outcome<Duration> {
        let begun = Instant::now();
        let times = (0..).take_while(|&run| run < 2 || begun.elapsed() < Duration::from_millis(150)).map(|_| {
            let start = Instant::now();
            launch();
            start.elapsed()
        });
        Ok(times.min().unwrap_or_default())
    }
}

/// The ready kernel's time for the product of a `matmul` job, with no bias and no GELU.
fn gemm(cpu: &Cpu, job: &str) -> Outcome<Option<Duration>> {
    let sizes = job.strip_prefix("matmul ").into_iter().flat_map(|sizes| sizes.split(' ')).map(str::parse);
    let [m, n, k] = sizes.collect::<Result<Vec<usize>, _>>()?[..] else { return Ok(None) };
    let [a, w, mut d] = [m * k, n * k, m * n].map(|length| Vec::from_iter((0..length).map(|_| fastrand::f32())));
    let mut launch = || {
        let product = Gemm::new(cpu, Matrix::row_major(&a, m, k), Matrix::column_major(&w, k, n));
        assert!(product.store(Matrix::row_major(&mut d, m, n)).is_ok());
    };
    launch();
    RunsAll::<f32>::time(cpu, &mut launch).map(Some)
}

#[cfg(feature = "cuda")]
mod card {
    use warploom::backend::Gpu;
    use warploom_cuda::Cuda;

    use super::{Duration, Outcome, RunsAll};

    impl RunsAll<warploom::half::bf16> for Cuda {
        /// As for the peer: a median, with the L2 cache emptied before each run.
        fn time(&self, launch: &mut dyn FnMut()) -> Outcome<Duration> {
            let mut medians = self.time_each(3, &mut |_| launch())?;
            Ok(*medians.select_nth_unstable(1).1)
        }
    }

    /// The time of a copy that reads and writes this much in all.
    pub fn copy(cuda: &Cuda, bytes: usize) -> Outcome<Option<Duration>> {
        if bytes == 0 {
            return Ok(None);
        }
        let (from, mut to) = (cuda.stream().alloc_zeros::<u8>(bytes / 2)?, cuda.stream().alloc_zeros::<u8>(bytes / 2)?);
        RunsAll::time(cuda, &mut || assert!(cuda.stream().memcpy_dtod(&from, &mut to).is_ok())).map(Some)
    }
}
