//! The buffers of a launch, and addresses in them.

use super::Place;
use super::teams::MAX_CLUSTER;
use crate::backend::internal::TmaDescriptor;
use crate::tensor::{Element, ElementType};

/// The byte that fills memory with no value. It makes a NaN of every floating-point type.
pub const POISON: u8 = 0xff;

/// Global memory is copied, and its accesses recorded, in pages of this size.
pub const PAGE_BYTES: usize = 4096;

/// A byte of one buffer. No offset, however wild, leads into another buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub buffer: usize,
    pub byte: i64,
}

impl Spot {
    /// As a kernel's argument, each buffer starts in the middle of its own 2^48 bytes.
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

/// What findings say of a buffer.
#[derive(Clone, Copy)]
pub struct Label {
    pub name: &'static str,
    /// The type of its elements, and their size. Shared memory has none of its own, and takes that of each access.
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

/// One of the caller's buffers. No run changes it: each keeps its [`Changes`] apart, and those of one are applied.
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

/// For each buffer, a copy of each page that a run has written.
pub struct Changes(Vec<Vec<Option<Box<[u8]>>>>);

impl Changes {
    pub fn none(buffers: &[Buffer<'_>]) -> Self {
        let writable = buffers.iter().map(|buffer| if buffer.is_writable() { buffer.bytes().len() } else { 0 });
        Self(writable.map(|bytes| vec![None; bytes.div_ceil(PAGE_BYTES)]).collect())
    }

    /// Adds those of a run that wrote none of the same bytes.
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

/// What the running cluster sees, apart from the caller's buffers as they were. An access is within bounds, and one to a
/// writable buffer is within a page.
pub struct Memory {
    /// By rank.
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

/// The commonest sizes need no call.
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
    /// What is wrong with the arguments.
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
