//! The buffers of a launch, and addresses in them.

use super::Place;
use super::teams::MAX_CLUSTER;
use crate::backend::internal::TmaDescriptor;
use crate::tensor::{Element, ElementType};

/// The byte that fills memory with no value. It makes a NaN of every floating-point type.
pub const POISON: u8 = 0xff;

/// Global memory is copied, and its accesses recorded, in pages of this size.
pub const PAGE_BYTES: usize = 4096;

/// A simulated address: a buffer, and a byte offset in it. No offset, however wild, leads into another buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub buffer: usize,
    pub byte: i64,
}

impl Spot {
    /// In the raw address that a kernel gets, each buffer starts in the middle of its own 2^48 bytes.
    const MIDDLE: i64 = 1 << 47;

    pub fn from_raw(raw: u64) -> Self {
        Self { buffer: (raw >> 48) as usize, byte: (raw % (1 << 48)) as i64 - Self::MIDDLE }
    }

    pub fn to_raw(self) -> u64 {
        ((self.buffer as u64) << 48).wrapping_add_signed(self.byte.wrapping_add(Self::MIDDLE))
    }

    /// The first buffers are the shared memories of a cluster's blocks, by rank.
    pub fn is_shared(self) -> bool {
        self.buffer < MAX_CLUSTER
    }
}

/// A buffer's name and element type, for findings.
#[derive(Clone, Copy)]
pub struct Label {
    pub name: &'static str,
    /// The element type and its size. Shared memory has none of its own, and takes the type of each access.
    pub element: Option<(ElementType, usize)>,
}

impl Label {
    pub const SHARED: Self = Self { name: "shared memory", element: None };

    fn of<T: Element>(name: &'static str) -> Self {
        Self { name, element: Some((T::ELEMENT_TYPE, size_of::<T>())) }
    }

    pub fn element_bytes(self, of_access: usize) -> usize {
        self.element.map_or(of_access, |(_, bytes)| bytes)
    }

    pub fn place(self, byte: i64, element_bytes_of_access: usize) -> Place {
        let element = byte.div_euclid(self.element_bytes(element_bytes_of_access) as i64);
        Place { buffer: self.element.map(|_| self.name), element, byte }
    }
}

enum Bytes<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

/// One of the caller's buffers. No run writes to it: each keeps its own [`Changes`], and one run's are applied at the
/// end.
pub struct Buffer<'a> {
    pub label: Label,
    bytes: Bytes<'a>,
}

impl Buffer<'_> {
    pub fn is_writable(&self) -> bool {
        matches!(self.bytes, Bytes::Writable(_))
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::ReadOnly(bytes) => bytes,
            Bytes::Writable(bytes) => bytes,
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.bytes {
            Bytes::ReadOnly(_) => &mut [],
            Bytes::Writable(bytes) => bytes,
        }
    }
}

/// A run's copy-on-write pages: for each buffer, a copy of each page that the run has written.
pub struct Changes(Vec<Vec<Option<Box<[u8]>>>>);

impl Changes {
    pub fn none(buffers: &[Buffer<'_>]) -> Self {
        let writable = buffers.iter().map(|buffer| if buffer.is_writable() { buffer.bytes().len() } else { 0 });
        Self(writable.map(|bytes| vec![None; bytes.div_ceil(PAGE_BYTES)]).collect())
    }

    /// Merges in the changes of another run, which wrote none of the same bytes.
    pub fn join(&mut self, other: Self, buffers: &[Buffer<'_>]) {
        for ((own, other), buffer) in self.0.iter_mut().zip(other.0).zip(buffers) {
            for ((own, other), before) in own.iter_mut().zip(other).zip(buffer.bytes().chunks(PAGE_BYTES)) {
                match (own, other) {
                    (Some(own), Some(other)) => {
                        own.iter_mut().zip(other.iter().zip(before)).for_each(|(own, (new, old))| *own ^= new ^ old);
                    }
                    (own @ None, other @ Some(_)) => *own = other,
                    (_, None) => {}
                }
            }
        }
    }

    pub fn apply(self, buffers: &mut [Buffer<'_>]) {
        for (pages, buffer) in self.0.iter().zip(buffers) {
            for (page, to) in pages.iter().zip(buffer.bytes_mut().chunks_mut(PAGE_BYTES)) {
                page.iter().for_each(|page| to.copy_from_slice(page));
            }
        }
    }
}

/// The running cluster's shared memory, and the run's changes to global memory.
///
/// An access must be within bounds, and an access to a writable buffer must be within one page.
pub struct Memory {
    /// Each block's shared memory, by its rank in the cluster.
    pub shared: Vec<Vec<u8>>,
    pub changes: Changes,
}

impl Memory {
    pub fn read(&self, spot: Spot, into: &mut [u8], buffers: &[Buffer<'_>]) {
        let first = spot.byte as usize;
        let from = match spot.buffer.checked_sub(MAX_CLUSTER) {
            None => &self.shared[spot.buffer][first..],
            Some(buffer) => match self.changes.0[buffer].get(first / PAGE_BYTES) {
                Some(Some(page)) => &page[first % PAGE_BYTES..],
                _ => &buffers[buffer].bytes()[first..],
            },
        };
        copy(&from[..into.len()], into);
    }

    pub fn write(&mut self, spot: Spot, from: &[u8], buffers: &[Buffer<'_>]) {
        let (first, page) = (spot.byte as usize, spot.byte as usize / PAGE_BYTES);
        let to = match spot.buffer.checked_sub(MAX_CLUSTER) {
            None => &mut self.shared[spot.buffer][first..],
            Some(buffer) => {
                let before = || buffers[buffer].bytes().chunks(PAGE_BYTES).nth(page).unwrap_or_default().into();
                &mut self.changes.0[buffer][page].get_or_insert_with(before)[first % PAGE_BYTES..]
            }
        };
        copy(from, &mut to[..from.len()]);
    }
}

/// Copies bytes, with no call to `memcpy` for the commonest sizes.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8]) {
    match from.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        16 => to[..16].copy_from_slice(&from[..16]),
        _ => to.copy_from_slice(from),
    }
}

/// The buffers that one launch has borrowed, which are numbered after the shared memories.
#[derive(Default)]
pub struct Loans<'a> {
    pub(super) buffers: Vec<Buffer<'a>>,
    /// Each tensor map's buffer and description.
    pub(super) maps: Vec<(usize, TmaDescriptor)>,
    /// A message for each invalid argument.
    pub(super) refusals: Vec<String>,
}

impl<'a> Loans<'a> {
    pub(super) fn lend<T: Element>(&mut self, name: &'static str, elements: &'a [T]) -> u64 {
        self.add(Buffer { label: Label::of::<T>(name), bytes: Bytes::ReadOnly(bytemuck::cast_slice(elements)) })
    }

    pub(super) fn lend_mut<T: Element>(&mut self, name: &'static str, elements: &'a mut [T]) -> u64 {
        self.add(Buffer { label: Label::of::<T>(name), bytes: Bytes::Writable(bytemuck::cast_slice_mut(elements)) })
    }

    fn add(&mut self, buffer: Buffer<'a>) -> u64 {
        self.buffers.push(buffer);
        Spot { buffer: MAX_CLUSTER + self.buffers.len() - 1, byte: 0 }.to_raw()
    }
}
