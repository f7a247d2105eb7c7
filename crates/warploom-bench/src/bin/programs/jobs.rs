//! The examples' programs on random tensors of a job's sizes.

use std::time::Duration;

use warploom::block::{Choice, Runs};
use warploom::tensor::Float;

macro_rules! examples {
    ($($name:ident = $path:literal,)*) => {
        $(#[allow(dead_code, clippy::duplicate_mod)] #[path = $path] mod $name;)*
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

examples! {
    add = "../../../../../examples/add/main.rs",
    softmax = "../../../../../examples/softmax/main.rs",
    rms_norm = "../../../../../examples/rms_norm/main.rs",
    rope = "../../../../../examples/rope/main.rs",
    matmul = "../../../../../examples/matmul/main.rs",
    attention = "../../../../../examples/attention/main.rs",
    int4_gemv = "../../../../../examples/int4_gemv/main.rs",
    stencil = "../../../../../examples/stencil/main.rs",
}

pub use add::support::Outcome;
use {
    add::kernel::Add, attention::kernel::Attention, int4_gemv::kernel::Int4Gemv, matmul::kernel::Matmul,
    rms_norm::kernel::RmsNorm, rope::kernel::Rope, softmax::kernel::Softmax, stencil::kernel::Stencil,
};

/// A device that runs them all, with elements of `T`.
pub trait RunsAll<T: Float>:
    Runs<Add>
    + Runs<Softmax<T>>
    + Runs<RmsNorm<T>>
    + Runs<Rope<T>>
    + Runs<Matmul<T>>
    + Runs<Attention<T>>
    + Runs<Int4Gemv<T>>
    + Runs<Stencil>
{
    /// The time of one call of `launch`.
    fn time(&self, launch: &mut dyn FnMut()) -> Outcome<Duration>;
}

pub struct Times {
    /// The tuner's choice, whose result has been checked.
    pub choice: Choice,
    pub tuned: Duration,
    /// With the choice that `run` makes.
    pub untuned: Duration,
    /// With each choice that takes the job, if that was asked for.
    pub each: Vec<Option<Duration>>,
    /// What it must read and write.
    pub bytes: usize,
}

pub fn time<D: RunsAll<T>, T: Float + num_traits::NumCast>(device: &D, job: &str, wants_each: bool) -> Outcome<Times> {
    macro_rules! time {
        ($program:ty, ($($argument:expr),*), $verify:expr, $bytes:expr) => {{
            let choice = <$program>::tune(device, $($argument),*)?;
            <$program>::run_with(device, choice, $($argument),*)?;
            $verify.map_err(|error| format!("`{job}` is wrong with {choice}: {error}"))?;
            let mut run = |choice: Option<Choice>| match choice {
                Some(choice) => <$program>::run_with(device, choice, $($argument),*),
                None => <$program>::run(device, $($argument),*),
            };
            let mut time = |choice| -> Outcome<Duration> {
                run(choice)?;
                device.time(&mut || assert!(run(choice).is_ok()))
            };
            let choices = <$program>::choices(device).into_iter().filter(|_| wants_each);
            let each = choices.map(|choice| time(Some(choice)).ok()).collect();
            Ok(Times { choice, each, untuned: time(None)?, tuned: time(Some(choice))?, bytes: $bytes })
        }};
    }
    let (name, sizes) = job.split_once(' ').ok_or("a job is a name and its sizes")?;
    let sizes = sizes.split(' ').map(str::parse).collect::<Result<Vec<i32>, _>>()?;
    let (product, size) = (|sizes: &[i32]| sizes.iter().map(|&size| size as usize).product::<usize>(), size_of::<T>());
    match (name, &sizes[..]) {
        ("add", &[b, m, n, yb, ym, yn]) => {
            use add::support::Array;
            let (x, y) = (Array::random(device, (b, m, n), 2.0)?, Array::random(device, (yb, ym, yn), 2.0)?);
            let (mut sum, bytes) =
                (Array::nans(device, (b, m, n))?, 8 * product(&sizes[..3]) + 4 * product(&sizes[3..]));
            time!(Add, (x.read(), y.read(), sum.write()), add::verify(&x, &y, &sum), bytes)
        }
        ("softmax", &[m, n]) => {
            use softmax::support::Array;
            let (x, mut y) = (Array::<D, T, _>::random(device, (m, n), 2.0)?, Array::nans(device, (m, n))?);
            time!(Softmax<T>, (x.read(), y.write()), softmax::verify(&x, &y), 2 * size * product(&sizes))
        }
        ("rms_norm", &[m, n]) => {
            use rms_norm::{EPSILON, support::Array, verify};
            let (x, weight) = (Array::<D, T, _>::random(device, (m, n), 2.0)?, Array::random(device, (n,), 2.0)?);
            let (mut sum, mut y) = (Array::random(device, (m, n), 2.0)?, Array::nans(device, (m, n))?);
            let bytes = 4 * size * product(&sizes);
            time!(
                RmsNorm<T>,
                (EPSILON, x.read(), weight.read(), sum.write(), y.write()),
                verify(&x, &weight, &sum, &y),
                bytes
            )
        }
        ("rope", &[tokens, heads, d]) => {
            use rope::{POSITIONS, support::Array, verify};
            let (mut x, table) = (Array::<D, T, _>::random(device, (tokens, heads, d), 2.0)?, (POSITIONS, d / 2));
            let at = Array::from_fn(device, (tokens,), |random| random.i32(0..POSITIONS))?;
            let (cos, sin) = (Array::random(device, table, 1.0)?, Array::random(device, table, 1.0)?);
            let bytes = 2 * size * product(&sizes);
            time!(Rope<T>, (x.write(), at.read(), cos.read(), sin.read()), verify(&x, &at, [&cos, &sin]), bytes)
        }
        ("matmul", &[m, n, k]) => {
            use matmul::{support::Array, verify};
            let (a, bias) = (Array::<D, T, _>::random(device, (m, k), 2.0)?, Array::random(device, (n,), 2.0)?);
            let (w, mut d) = (Array::random(device, (n, k), 1.5 / f64::from(k).sqrt())?, Array::nans(device, (m, n))?);
            time!(Matmul<T>, (a.read(), w.read(), bias.read(), d.write()), verify(&a, &w, &bias, &d), 0)
        }
        ("attention", &[b, h, n, d]) => {
            use attention::{support::Array, verify};
            let (random, scale) = (|| Array::<D, T, _>::random(device, (b, h, n, d), 2.0), (d as f32).sqrt().recip());
            let (q, k, v, mut out) = (random()?, random()?, random()?, Array::nans(device, (b, h, n, d))?);
            time!(
                Attention<T>,
                (scale, q.read(), k.read(), v.read(), out.write()),
                verify(scale, [&q, &k, &v, &out]),
                0
            )
        }
        ("int4_gemv", &[n, k]) => {
            use int4_gemv::{support::Array, verify};
            let (x, mut y) = (Array::<D, T, _>::random(device, (k,), 2.0)?, Array::nans(device, (n,))?);
            let (words, scales) = (
                Array::from_fn(device, (n, k / 8), |random| random.u32(..))?,
                Array::random(device, (n, k / 128), 0.02)?,
            );
            let bytes = product(&sizes) / 128 * (64 + size);
            time!(
                Int4Gemv<T>,
                (x.read(), words.read(), scales.read(), y.write()),
                verify(&x, &words, &scales, &y),
                bytes
            )
        }
        ("stencil", &[m, n]) => {
            use stencil::{CENTRE, EDGE, support::Array, verify};
            let (u, mut out) = (Array::random(device, (m, n), 2.0)?, Array::nans(device, (m, n))?);
            time!(Stencil, (CENTRE, EDGE, u.read(), out.write()), verify(&u, &out), 16 * product(&sizes))
        }
        _ => Err(format!("`{job}` is not a job").into()),
    }
}
