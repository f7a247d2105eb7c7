//! The forward pass. Each line of it is one of warploom's kernels.

use anyhow::Result;
use warploom::half::bf16;
use warploom::kernel::{AppendToCache, Argmax, Attention, Embedding, RmsNorm, Rope, Workspace};
use warploom::layout::TensorLayout;
use warploom::tensor::{Matrix, Tensor};

use crate::config::Config;
use crate::linear::Ending;
use crate::machine::Machine;
use crate::weights::Weights;

type Buffer<D, T> = Box<<D as warploom::backend::Device>::Buffer<T>>;

/// A model, with the cache of one sequence.
pub struct Model<'a, D: Machine> {
    device: &'a D,
    config: &'a Config,
    weights: Weights<D>,
    /// The most tokens in the sequence.
    capacity: usize,
    /// Each layer's keys and values.
    caches: Vec<[Buffer<D, bf16>; 2]>,
    /// RoPE's cosines and sines.
    angles: [Buffer<D, f32>; 2],
    workspace: Workspace<D, bf16>,
    pub logits: Buffer<D, bf16>,
}

/// The inputs and the activations of one pass. The numbers are on the device, so that one graph serves every position.
pub struct Pass<D: Machine> {
    rows: usize,
    pub tokens: Buffer<D, i32>,
    pub positions: Buffer<D, i32>,
    /// The sequence's length, with these tokens.
    pub length: Buffer<D, i32>,
    /// The token that follows.
    pub next: Buffer<D, i32>,
    hidden: Buffer<D, bf16>,
    normed: Buffer<D, bf16>,
    qkv: Buffer<D, bf16>,
    attended: Buffer<D, bf16>,
    gated: Buffer<D, bf16>,
}

fn zeros<D: Machine>(device: &D, length: usize) -> Result<Buffer<D, bf16>> {
    Ok(device.upload(&vec![bf16::ZERO; length])?)
}

impl<'a, D: Machine> Model<'a, D> {
    pub fn new(device: &'a D, config: &'a Config, weights: Weights<D>, capacity: usize) -> Result<Self> {
        let cache = || zeros(device, config.kv_heads() * capacity * config.head_size());
        let caches = weights.layers.iter().map(|_| Ok([cache()?, cache()?])).collect::<Result<_>>()?;
        let frequencies = config.frequencies()?;
        let table = |function: fn(f64) -> f64| {
            let row =
                |position: usize| frequencies.iter().map(move |frequency| function(position as f64 * frequency) as f32);
            device.upload(&Vec::from_iter((0..capacity).flat_map(row)))
        };
        let (angles, logits) = ([table(f64::cos)?, table(f64::sin)?], zeros(device, config.vocab_size)?);
        Ok(Self { device, config, weights, capacity, caches, angles, workspace: Workspace::new(), logits })
    }

    /// A pass over these tokens, of which the first is at `position`.
    pub fn pass(&self, tokens: &[u32], position: usize) -> Result<Pass<D>> {
        let (&Self { device, config, .. }, rows) = (self, tokens.len());
        let (end, heads, size) = ((position + rows) as i32, config.num_attention_heads, config.head_size());
        Ok(Pass {
            rows,
            tokens: device.upload(warploom::bytemuck::cast_slice::<_, i32>(tokens))?,
            positions: device.upload(&Vec::from_iter(position as i32..end))?,
            length: device.upload(&[end])?,
            next: device.upload(&[0])?,
            hidden: zeros(device, rows * config.hidden_size)?,
            normed: zeros(device, rows * config.hidden_size)?,
            qkv: zeros(device, rows * (heads + 2 * config.kv_heads()) * size)?,
            attended: zeros(device, rows * heads * size)?,
            gated: zeros(device, rows * config.intermediate_size)?,
        })
    }

    /// Adds the tokens to the cache, and finds the last one's logits and the likeliest to follow it.
    pub fn forward(&mut self, pass: &mut Pass<D>) -> Result<()> {
        let (&mut Self { device, config, .. }, rows) = (&mut *self, pass.rows);
        let (vocabulary, width) = (config.vocab_size, config.hidden_size);
        let table = Tensor::row_major(&*self.weights.embeddings, (vocabulary as i32, width as i32));
        Embedding::<D, bf16>::new(device, table, &*pass.tokens)
            .store(Tensor::row_major(&mut *pass.hidden, (rows as i32, width as i32)))?;
        for index in 0..self.weights.layers.len() {
            let layer = &self.weights.layers[index];
            self.normalise(pass, 0, &layer.attention_norm)?;
            layer.qkv.apply((device, &mut self.workspace), (&pass.normed, rows), Ending::Store, &mut pass.qkv)?;
            self.attend(pass, index)?;
            let layer = &self.weights.layers[index];
            layer.output.apply((device, &mut self.workspace), (&pass.attended, rows), Ending::Add, &mut pass.hidden)?;
            self.normalise(pass, 0, &layer.mlp_norm)?;
            layer.gate_and_up.apply(
                (device, &mut self.workspace),
                (&pass.normed, rows),
                Ending::SwiGlu,
                &mut pass.gated,
            )?;
            layer.down.apply((device, &mut self.workspace), (&pass.gated, rows), Ending::Add, &mut pass.hidden)?;
        }
        self.normalise(pass, rows - 1, &self.weights.norm)?;
        self.weights.head.apply((device, &mut self.workspace), (&pass.normed, 1), Ending::Store, &mut self.logits)?;
        Argmax::<D, bf16>::new(device, Matrix::row_major(&*self.logits, 1, vocabulary)).store(&mut *pass.next)?;
        Ok(())
    }

    /// Normalises the hidden state's rows from `first` on.
    fn normalise(&self, pass: &mut Pass<D>, first: usize, weight: &D::Buffer<bf16>) -> Result<()> {
        let (rows, width) = (pass.rows - first, self.config.hidden_size);
        RmsNorm::<D, bf16>::new(self.device, Matrix::row_major(&*pass.hidden, rows, width).starting_at(first * width))
            .weight(weight)
            .epsilon(self.config.epsilon())
            .store(Matrix::row_major(&mut *pass.normed, rows, width))?;
        Ok(())
    }

    fn attend(&mut self, pass: &mut Pass<D>, layer: usize) -> Result<()> {
        let (device, config, [keys, values]) = (self.device, self.config, &mut self.caches[layer]);
        let [rows, heads, kv_heads, size, capacity] =
            [pass.rows, config.num_attention_heads, config.kv_heads(), config.head_size(), self.capacity]
                .map(|extent| extent as i32);
        // A row of `qkv` holds a token's heads of Q, then those of K, and then those of V.
        let (all_heads, step) = (heads + 2 * kv_heads, i64::from(size));
        let by_head = |first: i32, count: i32, in_a_row: i32| {
            TensorLayout::new((1, count, rows, size), (0, step, step * i64::from(in_a_row), 1))
                .starting_at(step * i64::from(first))
        };

        let [cosines, sines] = self.angles.each_ref().map(|table| Tensor::row_major(&**table, (capacity, size / 2)));
        let q_and_k = TensorLayout::new((rows, heads + kv_heads, size), (step * i64::from(all_heads), step, 1));
        Rope::new(device, &*pass.positions, cosines, sines).rotate::<bf16>(Tensor::new(&mut *pass.qkv, q_and_k))?;

        let [q, k, v] = [(0, heads), (heads, kv_heads), (heads + kv_heads, kv_heads)]
            .map(|(first, count)| Tensor::new(&*pass.qkv, by_head(first, count, all_heads)));
        let cache = (1, kv_heads, capacity, size);
        AppendToCache::<D, bf16>::new(device, k, v, &*pass.length)
            .store(Tensor::row_major(&mut **keys, cache), Tensor::row_major(&mut **values, cache))?;
        Attention::<D, bf16>::from_tensors(
            device,
            q,
            Tensor::row_major(&**keys, cache),
            Tensor::row_major(&**values, cache),
        )
        .key_lengths(&*pass.length)
        .sliding_window(config.window().map_or(usize::MAX, |window| window - 1), 0)
        .with_workspace(&mut self.workspace)
        .store_tensor(Tensor::new(&mut *pass.attended, by_head(0, heads, heads)))?;
        Ok(())
    }
}
