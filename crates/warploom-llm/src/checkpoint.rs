//! A model's weights, from safetensors files or at random.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use memmap2::Mmap;
use rayon::prelude::*;
use safetensors::tensor::{Dtype, Metadata};
use safetensors::{SafeTensorError, SafeTensors};
use serde::Deserialize;
use warploom::half::{bf16, f16};

use crate::files::{Files, read_json};

const WHOLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

pub enum Checkpoint {
    Shards(Vec<Shard>),
    Random(fastrand::Rng),
}

pub struct Shard {
    bytes: Mmap,
    /// Where the tensors start.
    start: usize,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Shard {
    fn open(path: PathBuf) -> Result<Self> {
        let refusal = || format!("cannot read {}", path.display());
        // SAFETY: as for any program that maps its weights, the file must not be changed while they are loaded.
        let bytes = File::open(&path).and_then(|file| unsafe { Mmap::map(&file) }).with_context(refusal)?;
        let (header, metadata) = match SafeTensors::read_metadata(&bytes) {
            _ if bytes.starts_with(b"version https://git-lfs") => bail!("{}: it is only Git LFS's pointer", refusal()),
            Err(
                SafeTensorError::HeaderTooSmall
                | SafeTensorError::InvalidHeaderLength
                | SafeTensorError::MetadataIncompleteBuffer,
            ) => {
                bail!(
                    "{}: it is truncated or damaged, since its {} bytes are not what its header says",
                    refusal(),
                    bytes.len()
                )
            }
            read => read.with_context(refusal)?,
        };
        Ok(Self { bytes, start: size_of::<u64>() + header, metadata })
    }
}

impl Checkpoint {
    pub fn open(files: &Files) -> Result<Self> {
        let index = if files.local(WHOLE).is_some() { None } else { files.find(INDEX)? };
        let names = match index {
            Some(path) => read_json::<Index>(&path)?.weight_map.into_values().collect(),
            None => BTreeSet::from([WHOLE.to_owned()]),
        };
        if let Some(name) = names.iter().find(|name| name.contains(['/', '\\'])) {
            bail!("{INDEX} names `{name}`, which is not beside it");
        }
        Ok(Self::Shards(names.iter().map(|name| Shard::open(files.get(name)?)).collect::<Result<_>>()?))
    }

    /// A row-major tensor that must have this shape.
    pub fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Vec<bf16>> {
        let shards = match self {
            Self::Shards(shards) => shards,
            Self::Random(random) => return random_tensor(random, shape, name.ends_with("norm.weight")),
        };
        let found = shards.iter().find_map(|shard| Some((shard, shard.metadata.info(name)?)));
        let (shard, info) = found.with_context(|| format!("the weights have no `{name}`"))?;
        ensure!(info.shape == shape, "`{name}` is {:?}, but config.json makes it {shape:?}", info.shape);
        let bytes = &shard.bytes[shard.start..][info.data_offsets.0..info.data_offsets.1];
        Ok(match info.dtype {
            Dtype::BF16 => convert(bytes, bf16::from_le_bytes),
            Dtype::F16 => convert(bytes, |bytes| bf16::from_f32(f16::from_le_bytes(bytes).into())),
            Dtype::F32 => convert(bytes, |bytes| bf16::from_f32(f32::from_le_bytes(bytes))),
            other => bail!("`{name}` is of {other}, and this reads BF16, F16 and F32"),
        })
    }
}

fn convert<const N: usize>(bytes: &[u8], element: impl Fn([u8; N]) -> bf16 + Sync) -> Vec<bf16> {
    bytes.as_chunks().0.par_iter().map(|&bytes| element(bytes)).collect()
}

/// The weights have a standard deviation of 0.02, as at the start of training, and those of a norm lie around 1.
fn random_tensor(random: &mut fastrand::Rng, shape: &[usize], is_norm: bool) -> Result<Vec<bf16>> {
    let (mut tensor, length, seed) = (Vec::new(), shape.iter().product(), random.u64(..));
    tensor.try_reserve_exact(length).with_context(|| format!("there is no room for a tensor of {shape:?}"))?;
    tensor.resize(length, bf16::ZERO);
    tensor.par_chunks_mut(1 << 16).enumerate().for_each(|(index, chunk)| {
        let mut random = fastrand::Rng::with_seed(seed.wrapping_add(index as u64));
        chunk.fill_with(|| bf16::from_f32(f32::from(is_norm) + (random.f32() - 0.5) * 0.07));
    });
    Ok(tensor)
}
