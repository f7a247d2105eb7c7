//! The host's side of [`Sequences`](super::sequences::Sequences).

use super::sequences::{Bounds, SequencesOnHost};
use super::work::Window;
use super::{Axes, RUN};
use crate::backend::Device;
use crate::kernel::KernelError;
use crate::kernel::arguments::check_tensor;
use crate::tensor::Tensor;

type PageTable<'a, D> = Tensor<&'a <D as Device>::Buffer<i32>, (i32, i32)>;

pub struct Batching<'a, D: Device> {
    pub query_starts: Option<&'a D::Buffer<i32>>,
    pub key_starts: Option<&'a D::Buffer<i32>>,
    pub key_lengths: Option<&'a D::Buffer<i32>>,
    pub page_table: Option<PageTable<'a, D>>,
}

impl<D: Device> Copy for Batching<'_, D> {}

impl<D: Device> Clone for Batching<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, D: Device> Batching<'a, D> {
    /// Each index along the first axis is one whole sequence.
    pub const NONE: Self = Self { query_starts: None, key_starts: None, key_lengths: None, page_table: None };

    /// Checks that the buffers describe the same sequences as the extents of Q and K do.
    pub fn check(
        self,
        device: &D,
        (q, (batches, _, queries, _)): (&'static str, Axes),
        (k, (kv_batches, _, tokens, _)): (&'static str, Axes),
    ) -> Result<Bounds, KernelError<D::Error>> {
        let refuse = |name, reason: String| Err(KernelError::argument(name, reason));
        let length = |buffer| device.length::<i32>(buffer);
        let sequences = match self.query_starts.map(length) {
            None => batches as usize,
            Some(starts @ 1..=0x4000_0000) => starts - 1,
            Some(starts) => return refuse("starts", format!("it has {starts} elements, and not 1 to 2^30")),
        };
        for (name, starts, batches) in [(q, self.query_starts, batches), (k, self.key_starts, kv_batches)] {
            if starts.is_some() && batches != 1 {
                return refuse(name, format!("it is packed, so its first extent must be 1, and not {batches}"));
            }
        }
        for (name, buffer, spare) in [("key_starts", self.key_starts, 1), ("key_lengths", self.key_lengths, 0)] {
            if let Some(length) = buffer.map(length).filter(|&length| length != sequences + spare) {
                let needed = sequences + spare;
                return refuse(name, format!("it has {length} elements, but {sequences} sequences need {needed}"));
            }
        }
        let bounds = Bounds { sequences: sequences as u32, queries, keys: tokens, page_bits: 31 };
        let Some(table) = self.page_table else {
            let fits = self.key_starts.is_some() || kv_batches as usize == sequences;
            return if fits {
                Ok(bounds)
            } else {
                refuse(k, format!("it has {kv_batches} sequences, and not {sequences}"))
            };
        };
        check_tensor::<D, i32, _>(device, "page_table", &table, (sequences as i32, table.extents().1))?;
        let keys = i64::from(table.extents().1) * i64::from(tokens);
        if self.key_starts.is_some() {
            refuse("page_table", "keys cannot be both packed and paged".into())
        } else if tokens < RUN || !(tokens as u32).is_power_of_two() {
            refuse(k, format!("its pages have {tokens} tokens, but that must be a power of two from {RUN} up"))
        } else if keys > Window::UNLIMITED.into() {
            refuse("page_table", format!("it has room for {keys} keys in a sequence, and the limit is 2^30"))
        } else {
            Ok(Bounds { keys: keys as i32, page_bits: tokens.ilog2(), ..bounds })
        }
    }

    pub fn sequences(self, bounds: Bounds) -> SequencesOnHost<'a, D> {
        let Self { query_starts, key_starts, key_lengths, page_table } = self;
        SequencesOnHost { query_starts, key_starts, key_lengths, page_table, bounds }
    }
}
