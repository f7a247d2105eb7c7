//! `tanh`, `erf` and the sigmoid, and the activations SiLU and GELU.

use core::f32::consts::LOG2_E;

use super::exponential::{Scaled, exp};
use super::precision::series;
use crate::backend::Backend;

/// This does not use a GPU's `tanh.approx`, which has only 11 bits.
#[inline(always)]
pub(super) fn tanh(thread: impl Backend, x: f32) -> f32 {
    /// `(tanh x - x) / x³` in `x²`, up to 5/8. Below that, the difference from 1 would cancel.
    const NEAR: [f32; 5] = [-0.0056957686, 0.0206308, -0.053737137, 0.1333141, -0.3333328];

    let (size, square) = (x.abs(), x * x);
    let near = thread.fma(size * square, series(thread, NEAR, square), size);
    let far = thread.fma(-2.0, thread.reciprocal(1.0 + thread.exp2(2.0 * LOG2_E * size)), 1.0);
    (if size < 0.625 { near } else { far }).copysign(x)
}

#[inline(always)]
pub(super) fn erf(thread: impl Backend, x: f32) -> f32 {
    /// `erf(x) / x - 1` in `x²`, up to 1.
    const NEAR: [f32; 6] = [-0.00056312163, 0.004917484, -0.026711227, 0.11280175, -0.37612325, 0.12837912];
    /// `log2(1 - erf x)` in `x - 1`, from 1 to 4. Past that, it goes on falling and the result rounds to 1.
    const FAR: [f32; 6] = [-0.0016714007, 0.013058365, -0.059226573, -1.2165029, -3.807215, -2.6684167];

    let size = x.abs();
    let near = thread.fma(size, series(thread, NEAR, x * x), size);
    let far = 1.0 - thread.exp2(series(thread, FAR, size - 1.0));
    (if size < 1.0 { near } else { far }).copysign(x)
}

/// The sigmoid is computed from `exp(-|x|)`, which cannot overflow.
#[inline(always)]
pub(super) fn sigmoid(thread: impl Backend, x: f32) -> Scaled {
    let power = exp(thread, -x.abs());
    let of_size = thread.reciprocal(thread.fma(power.value, power.scale, 1.0));
    Scaled { value: of_size * if x < 0.0 { power.value } else { 1.0 }, scale: if x < 0.0 { power.scale } else { 1.0 } }
}

#[inline(always)]
pub(super) fn silu(thread: impl Backend, x: f32) -> f32 {
    /// The result has rounded to zero by here.
    const LOWEST: f32 = -128.0;

    let Scaled { value, scale } = sigmoid(thread, x);
    // The scale comes last, since the sigmoid is subnormal before the result is.
    (if x < LOWEST { LOWEST } else { x }) * value * scale
}

/// `x Φ(x)`, as `max(x, 0) - |x| Φ(-|x|)`, with neither `exp` nor a division, which on a GPU is a call.
#[inline(always)]
pub(crate) fn gelu(value: f32, multiply_add: impl Fn(f32, f32, f32) -> f32) -> f32 {
    /// A least-squares fit to the 16th root of `Φ(-t)` from 0 to 6, highest power first. Past 6, `t Φ(-t)` is under
    /// 1e-8.
    const ROOT: [f32; 8] =
        [3.132069e-7, -4.4178128e-6, -2.208661e-5, 6.3115096e-4, -1.3118736e-3, -0.017828045, -0.047759403, 0.95760345];
    let size = if value.abs() < 6.0 { value.abs() } else { 0.0 };
    let mut tail = ROOT[0];
    for coefficient in &ROOT[1..] {
        tail = multiply_add(tail, size, *coefficient);
    }
    for _ in 0..4 {
        tail *= tail;
    }
    multiply_add(-size, tail, if value < 0.0 { 0.0 } else { value })
}
