//! Arrays that own their memory, for tests and examples.

use warploom::bytemuck::{cast_slice, cast_slice_mut};
use warploom::tensor::Element;

use crate::array::{Description, Owner, Place};
use crate::{Array, DataType, Error, Result};

/// Words keep every type aligned.
struct Vector {
    words: Vec<u64>,
    data_type: DataType,
    shape: Vec<usize>,
}

fn array(mut words: Vec<u64>, data_type: DataType, shape: &[usize]) -> Result<Array> {
    let address = words.as_mut_ptr().expose_provenance() as u64;
    let description =
        Description { place: Place::Cpu, address, data_type, shape: shape.into(), strides: None, is_writable: true };
    // SAFETY: the words hold the shape, and only the array leads to them.
    unsafe { Array::from_owner(Vector { words, data_type, shape: shape.into() }, description) }
}

fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &extent| size.saturating_mul(extent))
}

// SAFETY: it is never on a card.
unsafe impl Owner for Vector {
    fn empty(&self, data_type: DataType, shape: &[usize]) -> Result<Array> {
        let (mut words, length) = (Vec::new(), size(shape).saturating_mul(data_type.bytes()).div_ceil(8));
        words.try_reserve_exact(length).map_err(|error| Error::Framework(error.into()))?;
        words.resize(length, 0);
        array(words, data_type, shape)
    }

    fn copy(&self) -> Result<Array> {
        array(self.words.clone(), self.data_type, &self.shape)
    }
}

impl Array {
    /// A row-major array on the CPU that belongs to no framework, as a test needs.
    ///
    /// # Errors
    ///
    /// If the shape has another number of elements.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<Self> {
        if values.len() != size(shape) {
            return Err(Error::argument(
                "values",
                format!("it has {} elements, and the shape is {shape:?}", values.len()),
            ));
        }
        let mut words = vec![0_u64; size_of_val(&values[..]).div_ceil(8)];
        cast_slice_mut::<_, u8>(&mut words)[..size_of_val(&values[..])].copy_from_slice(cast_slice(&values));
        array(words, DataType::of::<T>(), shape)
    }

    /// The elements of an array on the CPU, in row-major order.
    ///
    /// # Errors
    ///
    /// If it is on a card, or its elements are not of `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if !self.is_packed() {
            return self.copy()?.to_vec();
        }
        crate::launch::on_cpu(self, |on| Ok(on.read::<T>("array", self)?.buffer().to_vec()))
    }
}
