//! What a way of accessing a tile costs, worked out with no kernel and no simulator.

mod pattern;
mod requests;

pub use pattern::{Pattern, Transfer};
#[cfg(feature = "std")]
pub(super) use requests::{BANKS, Request, Requests, WORD_BYTES, check_element_bytes};

use super::error::attempt;
use super::{Layout, LayoutError, LayoutValue, ThreadMap, each, or_refuse};
use crate::shape::PitchLinearCoord;

/// Global memory is fetched in aligned pieces of this size.
const SECTOR_BYTES: u64 = 32;

/// The bank conflicts and the coalescing of one access [`Pattern`] over a whole layout.
///
/// The layout's offset 0 is taken to be aligned to 128 bytes.
///
/// The counts are those that the [simulator](crate::manual::simulator) reports for the same accesses: wavefronts if the
/// tile is
/// in shared memory, and sectors if it is in global memory.
///
/// ```
/// use warploom::layout::{Analysis, RowMajor, Stripmined, Transfer, Transposed};
/// use warploom::shape::PitchLinearShape;
/// use warploom::typenum::U32;
///
/// type Rows = Stripmined<PitchLinearShape<U32, U32>, U32>;
/// const _: () = assert!(Analysis::of::<f32, RowMajor, Rows>(Transfer::Store).bank_conflicts() == 0);
///
/// let columns = Analysis::of::<f32, RowMajor, Transposed<Rows>>(Transfer::Load);
/// assert_eq!((columns.worst_collision.unwrap().ways, columns.sectors), (32, 1024));
/// ```
///
/// It visits every access. That is slow in a `const`, where more than about 30,000 need
/// `#[allow(long_running_const_eval)]`.
#[doc(alias = "bank conflict", alias = "coalescing")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Analysis {
    /// How the threads cover the pattern's tile.
    pub coverage: Coverage,
    /// The widest legal access: the most bytes that each lane can move at once, adjacent and aligned.
    pub access_bytes: u32,
    /// How many times a warp runs such an instruction.
    pub requests: u64,
    /// The passes through the banks that those requests take.
    pub wavefronts: u64,
    /// The wavefronts that the requests would take with no bank conflict.
    pub ideal_wavefronts: u64,
    /// The first of the collisions with the most ways, if there is any.
    pub worst_collision: Option<Collision>,
    /// The 32-byte sectors that each request touches, summed.
    pub sectors: u64,
    /// The distinct bytes that each request needs, summed.
    pub bytes_used: u64,
}

/// How often a pattern's threads hold each element of its tile, from an [`Analysis`].
///
/// ```
/// # use warploom::layout::{Analysis, Coverage, LayoutValue, Pattern, Transfer};
/// # use warploom::shape::PitchLinearCoord;
/// // Which of 32 elements each thread takes.
/// let coverage = |threads| {
///     let pattern = Pattern::new(Transfer::Load, &LayoutValue::of(threads), PitchLinearCoord::new(32, 1)).unwrap();
///     Analysis::new(&LayoutValue::of("32:1"), &pattern, 4).unwrap().coverage
/// };
/// assert_eq!(coverage("32:1"), Coverage::Once);
/// assert_eq!(coverage("((32,2)):((1,0))"), Coverage::Shared(2));
/// assert_eq!(coverage("16:2"), Coverage::Uneven);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// Each element is held once.
    Once,
    /// Each element is held once by each of this many threads, as an operand of an MMA may be.
    Shared(u32),
    /// Some elements are missed, or held more than once in some other way.
    Uneven,
}

/// A bank conflict: lanes that are served together, but need different words of one bank.
///
/// ```
/// # use warploom::layout::{Analysis, LayoutValue, Pattern, Transfer};
/// # use warploom::shape::PitchLinearCoord;
/// // A warp reads every second `f32`, so lanes 0 and 16 both need bank 0.
/// let warp = Pattern::new(Transfer::Load, &LayoutValue::of("32:1"), PitchLinearCoord::new(32, 1))?;
/// let collision = Analysis::new(&LayoutValue::of("32:2"), &warp, 4)?.worst_collision.unwrap();
/// assert_eq!((collision.ways, collision.bank, collision.lanes), (2, 0, 1 << 16 | 1));
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collision {
    /// How many different words the lanes need, each of which takes a wavefront.
    pub ways: u32,
    /// The bank, from 0 to 31.
    pub bank: u32,
    /// The lanes that collide, as a mask with a bit for each.
    pub lanes: u32,
    /// The warp of those lanes.
    pub warp: u32,
    /// The index in the fragment at which their accesses start.
    pub element: usize,
    /// The number of the request in which the lanes collide.
    pub(super) request: usize,
}

impl Analysis {
    /// The cost of `pattern` in a closed `layout`, whose elements have `element_bytes`.
    ///
    /// # Errors
    ///
    /// If `element_bytes` is not 1, 2, 4, 8 or 16, or is not the size that the layout is for; if the layout is open,
    /// breaks [the rules of a layout type](super::LayoutOf#compile-time-rules), or spans 2⁵⁶ elements; if the pattern's
    /// tile does not divide it; if an `ldmatrix` lacks runs of 16 bytes; or if there are more than 2²² accesses.
    pub const fn new(layout: &LayoutValue, pattern: &Pattern, element_bytes: usize) -> Result<Self, LayoutError> {
        let requests = attempt!(requests::Requests::new(layout, pattern, element_bytes));
        let mut analysis = Self {
            coverage: pattern.partition.coverage(),
            access_bytes: requests.access_bytes() as u32,
            requests: requests.count() as u64,
            wavefronts: 0,
            ideal_wavefronts: 0,
            worst_collision: None,
            sectors: 0,
            bytes_used: 0,
        };
        each!(number, 0..requests.count(), {
            let request = requests.get(number);
            let (addresses, sectors) = request.count_distinct(SECTOR_BYTES);
            analysis.bytes_used += addresses * analysis.access_bytes as u64;
            analysis.sectors += sectors;
            analysis.add_wavefronts(&request, number);
        });
        Ok(analysis)
    }

    /// The cost of one tile of the map `M`, with elements of `T`, in the layout `L`: packed, or all of a closed one.
    ///
    /// # Panics
    ///
    /// If [`new`](Self::new) refuses, or the tile is not whole atoms. In a `const`, that is a compile error.
    #[track_caller]
    pub const fn of<T, L: Layout, M: ThreadMap>(transfer: Transfer) -> Self {
        let pattern = Pattern::of::<L, M>(transfer);
        let tile = PitchLinearCoord::new(pattern.partition.tile[0], pattern.partition.tile[1]);
        let layout = if L::VALUE.is_open() { L::VALUE.over(tile, L::VALUE.packed_stride(tile)) } else { Ok(L::VALUE) };
        or_refuse(Self::new(&or_refuse(layout), &pattern, size_of::<T>()))
    }

    /// The wavefronts beyond the ideal: 0 if there is no bank conflict.
    pub const fn bank_conflicts(&self) -> u64 {
        self.wavefronts - self.ideal_wavefronts
    }

    /// The share of the sectors' bytes that is used: 1 if every request is fully coalesced.
    pub const fn efficiency(&self) -> f64 {
        self.bytes_used as f64 / (self.sectors * SECTOR_BYTES) as f64
    }

    const fn add_wavefronts(&mut self, request: &requests::Request, number: usize) {
        let turns = request.wavefront_of_lanes();
        each!(phase, 0..request.lanes.div_ceil(request.phase), {
            let start = phase * request.phase;
            let end = if start + request.phase < request.lanes { start + request.phase } else { request.lanes };
            let mut last_served = start;
            each!(lane, start..end, {
                if turns[lane] > turns[last_served] {
                    last_served = lane;
                }
            });
            let (ways, bank) = (turns[last_served] + 1, request.bank(last_served));
            self.wavefronts += ways as u64;
            self.ideal_wavefronts += 1;
            if ways > if let Some(worst) = self.worst_collision { worst.ways } else { 1 } {
                let mut lanes = 0;
                each!(lane, start..end, { lanes |= ((request.bank(lane) == bank) as u32) << lane });
                let (bank, warp, element) = (bank as u32, request.warp as u32, request.element);
                self.worst_collision = Some(Collision { ways, bank, lanes, warp, element, request: number });
            }
        });
    }
}
