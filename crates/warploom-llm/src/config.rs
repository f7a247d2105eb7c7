//! A model's `config.json`.

use std::f64::consts::TAU;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::files::{Files, read_json};

/// These differ only in their biases and their sliding window.
const ARCHITECTURES: [&str; 3] = ["llama", "mistral", "qwen2"];

/// The names and the defaults are those of transformers.
#[derive(Deserialize)]
pub struct Config {
    model_type: String,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    pub max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    pub mlp_bias: bool,
    sliding_window: Option<usize>,
    rope_theta: Option<f64>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
    #[serde(skip)]
    pub stop_tokens: Vec<u32>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    /// The name of the same in older files.
    r#type: Option<String>,
    rope_theta: Option<f64>,
    factor: f64,
    low_freq_factor: f64,
    high_freq_factor: f64,
    original_max_position_embeddings: f64,
}

impl Config {
    pub fn read(files: &Files) -> Result<Self> {
        let path = files.get("config.json")?;
        let mut config =
            Self::from_json(&read_json(&path)?).with_context(|| format!("cannot use {}", path.display()))?;
        if let Some(path) = files.find("generation_config.json")? {
            config.stop_tokens.extend(stop_tokens(&read_json(&path)?));
        }
        Ok(config)
    }

    fn from_json(json: &Value) -> Result<Self> {
        let name = json["model_type"].as_str().context("it has no `model_type`")?;
        ensure!(
            ARCHITECTURES.contains(&name),
            "its architecture is `{name}`, and this has {}",
            ARCHITECTURES.join(", ")
        );
        let activation = json["hidden_act"].as_str().unwrap_or("silu");
        ensure!(activation == "silu", "its activation is `{activation}`, and this has only silu");
        ensure!(json["quantization_config"].is_null(), "its weights are quantised, and this reads only floats");
        ensure!(json["use_sliding_window"] != true, "only some of its layers have a sliding window");

        let config = Self { stop_tokens: stop_tokens(json), ..Self::deserialize(json)? };
        let (heads, kv_heads) = (config.num_attention_heads, config.kv_heads());
        let sizes = [
            config.vocab_size,
            config.hidden_size,
            config.intermediate_size,
            config.num_hidden_layers,
            heads,
            kv_heads,
        ];
        ensure!(sizes.iter().all(|size| (1..=1 << 20).contains(size)), "one of its sizes is 0 or over 2^20: {sizes:?}");
        ensure!(heads.is_multiple_of(kv_heads), "its {kv_heads} heads of keys do not divide its {heads} of queries");
        let size = config.head_size();
        ensure!(
            size.is_multiple_of(8) && (8..=256).contains(&size),
            "a head has {size} elements, not a multiple of 8 up to 256"
        );
        ensure!(config.window() != Some(0), "its sliding window is empty");
        ensure!(config.frequencies()?.iter().all(|frequency| frequency.is_finite()), "its RoPE lacks a parameter");
        Ok(config)
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub fn epsilon(&self) -> f32 {
        self.rms_norm_eps.unwrap_or(1e-6)
    }

    /// Whether the projections to Q, K and V have a bias, and whether that of attention's result does.
    pub fn attention_biases(&self) -> (bool, bool) {
        (self.attention_bias || self.model_type == "qwen2", self.attention_bias)
    }

    /// How many keys a query sees, with its own.
    pub fn window(&self) -> Option<usize> {
        self.sliding_window.filter(|_| self.model_type == "mistral")
    }

    /// The angle by which each pair of a head's elements turns from one position to the next.
    pub fn frequencies(&self) -> Result<Vec<f64>> {
        let rope = self.rope_scaling.clone().or(self.rope_parameters.clone()).unwrap_or_default();
        let (theta, pairs) = (rope.rope_theta.or(self.rope_theta).unwrap_or(1e4), self.head_size() / 2);
        let plain = (0..pairs).map(|pair| theta.powf(-(pair as f64) / pairs as f64));
        Ok(match rope.rope_type.as_deref().or(rope.r#type.as_deref()).unwrap_or("default") {
            "default" => plain.collect(),
            "linear" => plain.map(|frequency| frequency / rope.factor).collect(),
            // A pair that turns often within the original context is kept, and one that hardly turns is slowed.
            "llama3" => Vec::from_iter(plain.map(|frequency| {
                let turns = rope.original_max_position_embeddings * frequency / TAU;
                let kept =
                    ((turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / rope.factor)
            })),
            other => bail!("its RoPE is scaled by `{other}`, and this has linear and llama3"),
        })
    }
}

/// `eos_token_id` is one token or a list.
fn stop_tokens(json: &Value) -> Vec<u32> {
    let given = &json["eos_token_id"];
    Vec::deserialize(given).unwrap_or_else(|_| u32::deserialize(given).into_iter().collect())
}
