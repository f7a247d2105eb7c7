//! Hugging Face's format. Only the header and the one tensor are read, however large the model.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use warploom::tensor::Order;

use super::{Header, unsupported};
use crate::number::NumberType;

/// Leaves `file` at the first element of the tensor `name`.
pub fn seek_tensor(file: &mut File, name: Option<&str>) -> Result<Header> {
    let (tensors, data_start) = read_index(file)?;
    let Some(name) = name else { bail!("name a tensor, as FILE.safetensors:TENSOR ({})", suggestions(&tensors, "")) };
    let tensor =
        tensors.info(name).with_context(|| format!("it has no tensor `{name}` ({})", suggestions(&tensors, name)))?;
    let number_type = match tensor.dtype {
        Dtype::F64 => NumberType::Float64,
        Dtype::F32 => NumberType::Float32,
        Dtype::F16 => NumberType::Float16,
        Dtype::BF16 => NumberType::Bfloat16,
        Dtype::I8 => NumberType::Int8,
        Dtype::I32 => NumberType::Int32,
        other => bail!(unsupported(&other.to_string())),
    };
    file.seek(SeekFrom::Start(data_start + tensor.data_offsets.0 as u64))?;
    let shape = tensor.shape.iter().map(|&extent| extent as u64).collect();
    Ok(Header { number_type, shape, order: Order::RowMajor, big_endian: false })
}

/// The file's tensors, and where their offsets count from.
fn read_index(file: &mut File) -> Result<(Metadata, u64)> {
    const NO_HEADER: &str = "it is truncated within its header, or is not a safetensors file";
    let mut prefix = [0; 8];
    file.read_exact(&mut prefix).ok().context(NO_HEADER)?;
    let (file_bytes, header_bytes) = (file.metadata()?.len(), u64::from_le_bytes(prefix));
    let data_bytes = file_bytes.checked_sub(header_bytes.saturating_add(8)).context(NO_HEADER)?;

    let header = BufReader::new(file.take(header_bytes));
    let tensors: Metadata = serde_json::from_reader(header).context("it is not a valid safetensors file")?;
    let needed = tensors.data_len() as u64;
    ensure!(needed <= data_bytes, "it is truncated: its tensors take {needed} bytes, and it has {data_bytes}");
    ensure!(
        needed == data_bytes,
        "it is not a valid safetensors file: {} bytes follow its tensors",
        data_bytes - needed
    );
    Ok((tensors, file_bytes - data_bytes))
}

/// A few of the file's matrices, with those first whose names are like `wanted`.
fn suggestions(tensors: &Metadata, wanted: &str) -> String {
    const MOST: usize = 5;
    let mut names = tensors.offset_keys();
    names.retain(|name| tensors.info(name).is_some_and(|tensor| tensor.shape.len() == 2));
    names.sort_by_key(|name| (!name.contains(wanted) && !wanted.contains(name.as_str()), name.len(), name.clone()));
    match names.len() {
        0 => "it has no matrices".to_owned(),
        1..=MOST => format!("it has {}", names.join(", ")),
        count => format!("it has {} and {} more", names[..MOST].join(", "), count - MOST),
    }
}
