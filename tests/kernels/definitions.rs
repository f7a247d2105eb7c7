//! What softmax, the norms and attention mean, in `f64`, and how near a kernel must come.

use warploom::tensor::Element;

/// One element of a result.
#[derive(Clone, Copy)]
pub struct Expected {
    value: f64,
    /// The sum of the sizes of all that is rounded to the element type on the way.
    rounded: f64,
    /// What sums in `f32` may lose by cancelling.
    slack: f64,
}

pub fn softmax(row: &[f64], scale: f64) -> Vec<Expected> {
    let greatest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let exponentials = Vec::from_iter(row.iter().map(|value| (scale * (value - greatest)).exp()));
    let total: f64 = exponentials.iter().sum();
    exponentials.iter().map(|term| Expected { value: term / total, rounded: term / total, slack: 0.0 }).collect()
}

pub fn log_softmax(row: &[f64], scale: f64) -> Vec<Expected> {
    let greatest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let total: f64 = row.iter().map(|value| (scale * (value - greatest)).exp()).sum();
    let values = row.iter().map(|value| scale * (value - greatest) - total.ln());
    values.map(|value| Expected { value, rounded: value.abs(), slack: 1e-6 }).collect()
}

pub fn rms_norm(row: &[f64], weights: Option<&[f64]>, epsilon: f64) -> Vec<Expected> {
    let root = (row.iter().map(|value| value * value).sum::<f64>() / row.len() as f64 + epsilon).sqrt();
    let values = (0..row.len()).map(|place| row[place] / root * weights.map_or(1.0, |all| all[place]));
    values.map(|value| Expected { value, rounded: value.abs(), slack: 1e-30 }).collect()
}

pub fn layer_norm(row: &[f64], weights: Option<&[f64]>, biases: Option<&[f64]>, epsilon: f64) -> Vec<Expected> {
    let mean = row.iter().sum::<f64>() / row.len() as f64;
    let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / row.len() as f64;
    let element = |place: usize| {
        let (weight, bias) = (weights.map_or(1.0, |all| all[place]), biases.map_or(0.0, |all| all[place]));
        let value = (row[place] - mean) / (variance + epsilon).sqrt() * weight + bias;
        Expected { value, rounded: value.abs(), slack: 3e-7 * (weight.abs() + bias.abs()) }
    };
    (0..row.len()).map(element).collect()
}

pub fn attend(query: &[f64], keys: &[Vec<f64>], values: &[Vec<f64>], scale: f64) -> Vec<Expected> {
    let scores = Vec::from_iter(keys.iter().map(|key| key.iter().zip(query).map(|(a, b)| a * b).sum::<f64>()));
    // A score is only as precise as `f32`, and its error goes into an exponent.
    average(&scores, values, query.len(), scale, 1e-4 * scale.min(40.0))
}

/// The values, weighted by the softmax of the scores.
pub fn average(scores: &[f64], values: &[Vec<f64>], size: usize, scale: f64, slack: f64) -> Vec<Expected> {
    if scores.iter().all(|&score| score == f64::NEG_INFINITY) {
        return vec![Expected { value: 0.0, rounded: 0.0, slack: 0.0 }; size];
    }
    let weights = softmax(scores, scale);
    let element = |column: usize| {
        let terms = weights.iter().zip(values).map(|(weight, value)| weight.value * value[column]);
        let value: f64 = terms.clone().sum();
        Expected { value, rounded: value.abs() + terms.map(f64::abs).sum::<f64>(), slack }
    };
    (0..size).map(element).collect()
}

pub fn compare<T: Element>(results: &[f64], expected: &[Expected]) -> Result<(), String> {
    // Half the distance between neighbouring values, from 1 up and at 0. For `f32` it is what exponentials lose.
    let (precision, least) = match T::NAME {
        "f16" => (2f64.powi(-11), 2f64.powi(-25)),
        "bf16" => (2f64.powi(-8), 0.0),
        _ => (2e-6, 0.0),
    };
    assert_eq!(results.len(), expected.len());
    for (place, (result, Expected { value, rounded, slack })) in results.iter().zip(expected).enumerate() {
        let close = (result - value).abs() <= 1.01 * (precision * rounded + least) + slack;
        if !(close || result == value || result.is_nan() && value.is_nan()) {
            return Err(format!("in {}, element {place} is {result}, not {value}", T::NAME));
        }
    }
    Ok(())
}
