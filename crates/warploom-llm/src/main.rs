//! Greedy decoding of Llama-family models, with every tensor operation a warploom kernel.

mod chat;
mod checkpoint;
mod config;
mod files;
mod generate;
mod linear;
mod machine;
mod model;
mod weights;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Parser, ValueEnum};
use safetensors::tensor::{Dtype, TensorView};
use serde_json::json;
use warploom::backend::Cpu;
use warploom_cuda::CudaError;

use crate::chat::Chat;
use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::files::Files;
use crate::generate::generate;
use crate::linear::Format;
use crate::machine::Machine;
use crate::model::Model;
use crate::weights::Weights;

/// The limit on a sequence whose model gives none.
const LONGEST: usize = 1 << 20;

/// Answers a prompt with a Llama-family model, on a GPU if there is one.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// A name on the Hugging Face hub, or a folder that transformers has saved
    #[arg(long)]
    model: String,
    /// The user's message, which goes into the model's chat template
    #[arg(long, required_unless_present = "ids", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The prompt as token numbers, with commas, which needs no tokenizer. The answer is then numbers too, and does not
    /// stop early
    #[arg(long, value_delimiter = ',', conflicts_with = "prompt")]
    ids: Vec<u32>,
    /// The most tokens in the answer
    #[arg(long, default_value = "256")]
    tokens: NonZero<u32>,
    /// How the matrices are kept. On a GPU, int4 needs Hopper
    #[arg(long, value_enum, default_value = "bf16")]
    weights: Format,
    /// Insist on a device
    #[arg(long, value_enum)]
    on: Option<On>,
    /// Fill the model's config.json with random weights, for timing
    #[arg(long)]
    random_weights: bool,
    /// Save the logits of each token of the answer, as a safetensors file
    #[arg(long, value_name = "FILE")]
    logits: Option<PathBuf>,
    /// Print one JSON object, with the text and the speeds
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum On {
    Cpu,
    Cuda,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let cpu = Cpu::new().with_spin(Duration::from_millis(1));
    if arguments.on == Some(On::Cpu) {
        return answer(&cpu, arguments);
    }
    match machine::first_card() {
        Err(CudaError::NoDriver | CudaError::NoDevice(_)) if arguments.on.is_none() => answer(&cpu, arguments),
        card => answer(&card.context("cannot use the GPU, and `--on cpu` would not need it")?, arguments),
    }
}

/// The prompt's tokens, once they are known to fit the model with the answer's.
fn prompt_of(arguments: &Arguments, config: &Config, chat: Option<&Chat>) -> Result<Vec<u32>> {
    let prompt =
        chat.zip(arguments.prompt.as_ref()).map_or(Ok(arguments.ids.clone()), |(chat, text)| chat.encode(text))?;
    ensure!(!prompt.is_empty(), "the prompt has no tokens");
    if let Some(token) = prompt.iter().find(|&&token| token as usize >= config.vocab_size) {
        bail!("the prompt has token {token}, but the model has only {}", config.vocab_size);
    }
    let (length, more, limit) =
        (prompt.len(), arguments.tokens, config.max_position_embeddings.unwrap_or(LONGEST).min(LONGEST));
    ensure!(
        length + more.get() as usize <= limit,
        "{length} tokens of prompt and {more} of answer are over the model's {limit}"
    );
    Ok(prompt)
}

fn answer(device: &impl Machine, arguments: &Arguments) -> Result<()> {
    let files = Files::open(&arguments.model)?;
    let config = Config::read(&files)?;
    let chat = arguments.prompt.as_ref().map(|_| Chat::read(&files)).transpose()?;
    let (prompt, mut left) = (prompt_of(arguments, &config, chat.as_ref())?, arguments.tokens.get() as usize);
    let checkpoint = if arguments.random_weights {
        Checkpoint::Random(fastrand::Rng::with_seed(0))
    } else {
        Checkpoint::open(&files)?
    };
    let weights = Weights::load(device, &config, checkpoint, arguments.weights)?;
    let mut model = Model::new(device, &config, weights, prompt.len() + left)?;

    let (mut out, mut text, mut stream) = (io::stdout().lock(), String::new(), chat.as_ref().map(Chat::stream));
    let generated = generate(device, &mut model, &prompt, arguments.logits.is_some(), |token| {
        let piece = match &mut stream {
            Some(_) if config.stop_tokens.contains(&token) => return Ok(false),
            Some(stream) => stream.step(&[token]).map_err(|error| anyhow!(error))?.unwrap_or_default(),
            None => format!("{}{token}", if text.is_empty() { "" } else { "," }),
        };
        if !arguments.json {
            write!(out, "{piece}").and_then(|()| out.flush())?;
        }
        text += &piece;
        left -= 1;
        Ok(left > 0)
    })?;

    let count = generated.tokens.len();
    if let Some(path) = &arguments.logits {
        let logits = TensorView::new(
            Dtype::BF16,
            vec![count, config.vocab_size],
            warploom::bytemuck::cast_slice(&generated.logits),
        )?;
        safetensors::serialize_to_file([("logits", logits)], None, path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let (name, prompt_speed) = (device.name()?, prompt.len() as f64 / generated.prompt_seconds);
    let speed = (count > 1).then(|| (count - 1) as f64 / generated.decoding_seconds);
    if arguments.json {
        let object = json!({
            "text": text,
            "device": name,
            "prompt_tokens": prompt,
            "tokens": generated.tokens,
            "prompt_tokens_per_second": prompt_speed,
            "tokens_per_second": speed,
        });
        return Ok(writeln!(out, "{object}")?);
    }
    writeln!(out)?;
    let decoding = speed.map_or(String::new(), |speed| format!(", and {count} of answer at {speed:.1}"));
    eprintln!("{name}: {} tokens of prompt at {prompt_speed:.0} a second{decoding}", prompt.len());
    Ok(())
}
