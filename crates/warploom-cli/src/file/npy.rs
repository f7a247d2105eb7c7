//! NumPy's format.

use std::io::{self, ErrorKind, Read, Write};

use anyhow::{Result, anyhow, bail};
use npyz::{DType, Endianness, NpyHeader, TypeChar, TypeStr, WriteOptions, WriterBuilder};
use warploom::half::bf16;
use warploom::half::slice::HalfFloatSliceExt;
use warploom::tensor::Order;

use super::{Header, unsupported};
use crate::number::{Number, NumberType};

/// Leaves `file` at the first element.
pub fn read_header(file: impl Read) -> Result<Header> {
    let header = NpyHeader::from_reader(file).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => anyhow!("it is truncated within its header"),
        // The lines after the first only draw the place of a syntax error.
        ErrorKind::InvalidData => {
            anyhow!("it is not a valid .npy file: {}", error.to_string().lines().next().unwrap_or_default())
        }
        _ => error.into(),
    })?;
    let DType::Plain(descriptor) = header.dtype() else { bail!(unsupported("records")) };
    let kind = (descriptor.type_char(), descriptor.size_field());
    let Some(number_type) = NumberType::IN_NUMPY.into_iter().find(|&known| kind_of(known) == kind) else {
        bail!(unsupported(&name(&descriptor)))
    };
    Ok(Header {
        number_type,
        shape: header.shape().to_vec(),
        order: if header.order() == npyz::Order::C { Order::RowMajor } else { Order::ColumnMajor },
        big_endian: descriptor.endianness() == Endianness::Big,
    })
}

/// In C order, and this machine's byte order. The format has no bfloat16, so that is written as float32, exactly.
pub fn write<T: Number>(file: impl Write, shape: [usize; 2], elements: &[T]) -> io::Result<()> {
    let widened = T::TYPE == NumberType::Bfloat16;
    let (letter, bytes) = kind_of(if widened { NumberType::Float32 } else { T::TYPE });
    let descriptor = format!("{}{}{bytes}", Endianness::of_machine().to_str(), letter.to_str());
    let options = WriteOptions::new_header_only().dtype(DType::Plain(descriptor.parse().map_err(io::Error::other)?));
    let mut file = options.shape(&shape.map(|extent| extent as u64)).writer(file).write_header_only()?;
    if widened {
        let mut pieces = bytemuck::cast_slice::<T, bf16>(elements).chunks(1 << 16);
        return pieces.try_for_each(|piece| file.write_all(bytemuck::cast_slice(&piece.to_f32_vec())));
    }
    file.write_all(bytemuck::cast_slice(elements))
}

fn kind_of(number_type: NumberType) -> (TypeChar, u64) {
    let letter = match number_type {
        NumberType::Float64 | NumberType::Float32 | NumberType::Float16 | NumberType::Bfloat16 => TypeChar::Float,
        NumberType::Int8 | NumberType::Int32 => TypeChar::Int,
    };
    (letter, number_type.bytes() as u64)
}

fn name(descriptor: &TypeStr) -> String {
    let kind = match descriptor.type_char() {
        TypeChar::Float => "float",
        TypeChar::Int => "int",
        TypeChar::Uint => "uint",
        TypeChar::Complex => "complex",
        TypeChar::Bool => return "bool".to_owned(),
        _ => return format!("`{descriptor}`"),
    };
    format!("{kind}{}", 8 * descriptor.size_field())
}
