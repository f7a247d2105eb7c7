//! Greedy decoding.

use std::time::Instant;

use anyhow::Result;
use warploom::half::bf16;

use crate::machine::Machine;
use crate::model::Model;

/// The most tokens of a prompt in one pass, which bounds the memory of the activations.
const CHUNK: usize = 512;

#[derive(Default)]
pub struct Generated {
    pub tokens: Vec<u32>,
    /// The logits that chose each token, if they were asked for.
    pub logits: Vec<bf16>,
    /// The time to the first token. On a card, that includes the driver's compiling of the kernels.
    pub prompt_seconds: f64,
    /// The time from the first token to the last.
    pub decoding_seconds: f64,
}

/// Continues a prompt that is not empty, until `take` returns false for a token.
pub fn generate<D: Machine>(
    device: &D,
    model: &mut Model<'_, D>,
    prompt: &[u32],
    keeps_logits: bool,
    mut take: impl FnMut(u32) -> Result<bool>,
) -> Result<Generated> {
    let (mut generated, start, mut token) = (Generated::default(), Instant::now(), 0);
    for (position, chunk) in (0..).step_by(CHUNK).zip(prompt.chunks(CHUNK)) {
        let mut pass = model.pass(chunk, position)?;
        model.forward(&mut pass)?;
        token = device.download::<i32>(&pass.next)?[0];
    }
    generated.prompt_seconds = start.elapsed().as_secs_f64();
    let mut record = |model: &Model<'_, D>, token: i32| {
        generated.tokens.push(token as u32);
        if keeps_logits {
            generated.logits.extend(device.download::<bf16>(&model.logits)?);
        }
        take(token as u32)
    };
    if !record(model, token)? {
        return Ok(generated);
    }

    let mut pass = model.pass(&[token as u32], prompt.len())?;
    let (graph, start) = (device.capture(|| model.forward(&mut pass))?, Instant::now());
    for position in prompt.len() as i32 + 1.. {
        match &graph {
            Some(graph) => graph.launch()?,
            None => model.forward(&mut pass)?,
        }
        // The card runs these as soon as the pass has ended, while the host is still waiting for it.
        device.set(&mut pass.positions, position)?;
        device.set(&mut pass.length, position + 1)?;
        token = device.download::<i32>(&pass.next)?[0];
        if !record(model, token)? {
            break;
        }
        device.set(&mut pass.tokens, token)?;
    }
    Ok(Generated { decoding_seconds: start.elapsed().as_secs_f64(), ..generated })
}
