//! The bytes of global memory that a worker's clusters have touched, to prove them independent of other workers'
//! clusters.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::backend::sim::memory::PAGE_BYTES;

/// A bit for each byte of a page.
pub type Bits = [u64; PAGE_BYTES / 64];

/// For each buffer and page, a bitmap of the bytes touched and a bitmap of the bytes written.
#[derive(Default)]
pub struct Footprint(pub(super) BTreeMap<(usize, usize), Box<[Bits; 2]>>);

impl Footprint {
    /// The union of two footprints, or `None` if one has written a byte that the other has touched.
    pub fn join(mut self, other: Self) -> Option<Self> {
        for (page, theirs) in other.0 {
            match self.0.entry(page) {
                Entry::Vacant(entry) => _ = entry.insert(theirs),
                Entry::Occupied(entry) => {
                    let ([touched, written], [also_touched, also_written]) = (&mut **entry.into_mut(), *theirs);
                    for word in 0..touched.len() {
                        if touched[word] & also_written[word] | written[word] & also_touched[word] != 0 {
                            return None;
                        }
                        touched[word] |= also_touched[word];
                        written[word] |= also_written[word];
                    }
                }
            }
        }
        Some(self)
    }
}
