//! Loads a model's weights onto a device, with the projections that share an input joined.

use std::rc::Rc;

use anyhow::{Context, Result};
use warploom::half::bf16;

use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::linear::{Format, Linear};
use crate::machine::Machine;

pub struct Layer<D: Machine> {
    pub attention_norm: Box<D::Buffer<bf16>>,
    pub qkv: Linear<D>,
    pub output: Linear<D>,
    pub mlp_norm: Box<D::Buffer<bf16>>,
    pub gate_and_up: Linear<D>,
    pub down: Linear<D>,
}

pub struct Weights<D: Machine> {
    pub embeddings: Rc<D::Buffer<bf16>>,
    pub layers: Vec<Layer<D>>,
    pub norm: Box<D::Buffer<bf16>>,
    pub head: Linear<D>,
}

struct Loader<'a, D> {
    device: &'a D,
    checkpoint: Checkpoint,
    group: Option<usize>,
}

/// Puts the tensors of several projections, whose rows have this length, into one.
type Join = fn(Vec<Vec<bf16>>, usize) -> Vec<bf16>;

fn stacked(mut parts: Vec<Vec<bf16>>, _: usize) -> Vec<bf16> {
    if parts.len() == 1 { parts.remove(0) } else { parts.concat() }
}

/// A row of each in turn, as the GEMM's SwiGLU needs.
fn interleaved(parts: Vec<Vec<bf16>>, length: usize) -> Vec<bf16> {
    Vec::from_iter(parts[0].chunks(length).zip(parts[1].chunks(length)).flat_map(<[_; 2]>::from)).concat()
}

impl<D: Machine> Loader<'_, D> {
    fn norm(&mut self, name: &str, size: usize) -> Result<Box<D::Buffer<bf16>>> {
        Ok(self.device.upload(&self.checkpoint.tensor(&format!("{name}.weight"), &[size])?)?)
    }

    /// `parts` are the names of the projections under `prefix`, with their outputs.
    fn linear(
        &mut self,
        prefix: &str,
        parts: &[(&str, usize)],
        inputs: usize,
        has_bias: bool,
        join: Join,
    ) -> Result<Linear<D>> {
        let mut read = |kind: &str, row: &[usize]| {
            let parts = parts.iter().map(|&(name, outputs)| {
                self.checkpoint.tensor(&format!("{prefix}{name}.{kind}"), &[&[outputs], row].concat())
            });
            parts.collect::<Result<_>>().map(|parts| join(parts, row.iter().product()))
        };
        let (weights, bias) = (read("weight", &[inputs])?, has_bias.then(|| read("bias", &[])).transpose()?);
        Linear::new(self.device, &weights, bias.as_deref(), inputs, self.group)
            .with_context(|| format!("cannot load `{prefix}{}`", parts[0].0))
    }

    fn layer(&mut self, config: &Config, index: usize) -> Result<Layer<D>> {
        let (prefix, hidden, inner) = (format!("model.layers.{index}."), config.hidden_size, config.intermediate_size);
        let [of_q, of_k] = [config.num_attention_heads, config.kv_heads()].map(|heads| heads * config.head_size());
        let qkv = [("self_attn.q_proj", of_q), ("self_attn.k_proj", of_k), ("self_attn.v_proj", of_k)];
        let (gate_and_up, (qkv_bias, output_bias)) =
            ([("mlp.gate_proj", inner), ("mlp.up_proj", inner)], config.attention_biases());
        Ok(Layer {
            attention_norm: self.norm(&format!("{prefix}input_layernorm"), hidden)?,
            qkv: self.linear(&prefix, &qkv, hidden, qkv_bias, stacked)?,
            output: self.linear(&prefix, &[("self_attn.o_proj", hidden)], of_q, output_bias, stacked)?,
            mlp_norm: self.norm(&format!("{prefix}post_attention_layernorm"), hidden)?,
            gate_and_up: self.linear(&prefix, &gate_and_up, hidden, config.mlp_bias, interleaved)?,
            down: self.linear(&prefix, &[("mlp.down_proj", hidden)], inner, config.mlp_bias, stacked)?,
        })
    }
}

impl<D: Machine> Weights<D> {
    pub fn load(device: &D, config: &Config, checkpoint: Checkpoint, format: Format) -> Result<Self> {
        let (hidden, vocabulary) = (config.hidden_size, config.vocab_size);
        // A small model has little to spare, and so needs finer scales.
        let group = (format == Format::Int4).then_some(if hidden < 2048 { 32 } else { 128 });
        let mut loader = Loader { device, checkpoint, group };
        let table = loader.checkpoint.tensor("model.embed_tokens.weight", &[vocabulary, hidden])?;
        let embeddings = Rc::from(device.upload(&table)?);
        let head = match config.tie_word_embeddings {
            true => Linear::tied(Rc::clone(&embeddings), hidden, vocabulary),
            false => loader.linear("", &[("lm_head", vocabulary)], hidden, false, stacked)?,
        };
        let layers = (0..config.num_hidden_layers).map(|index| loader.layer(config, index)).collect::<Result<_>>()?;
        Ok(Self { embeddings, layers, norm: loader.norm("model.norm", hidden)?, head })
    }
}
