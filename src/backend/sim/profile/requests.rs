//! Groups the accesses of lanes, which run one at a time, into the requests of a warp.
//!
//! Counting from when the warp last converged, each lane's `n`th visit to an instruction joins the `n`th request.

use std::collections::VecDeque;
use std::ops::Range;

use crate::backend::sim::LANES;

/// How many requests a lane may run ahead before the oldest is closed without the other lanes.
const MAX_OPEN: usize = 2048;

/// One instruction, run once by one warp.
#[derive(Default)]
pub struct Request {
    addresses: [u64; LANES],
    /// A bit for each lane that accesses memory.
    active: u32,
    arrivals: usize,
}

impl Request {
    pub fn is_empty(&self) -> bool {
        self.active == 0
    }

    pub fn address(&self, lane: usize) -> Option<u64> {
        (self.active >> lane & 1 == 1).then_some(self.addresses[lane])
    }

    /// The active lanes among `lanes`, with their addresses.
    pub fn lanes_in(&self, lanes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        lanes.filter_map(|lane| Some((lane, self.address(lane)?)))
    }
}

/// One warp's requests for one instruction that some lanes may yet join.
#[derive(Default)]
pub struct OpenRequests {
    open: VecDeque<Request>,
    closed: usize,
    /// The number of each lane's next request.
    next: [usize; LANES],
}

impl OpenRequests {
    /// Adds a lane's access, which is `None` if it is predicated off. Returns a request if one is now complete.
    pub fn join(&mut self, lane: usize, address: Option<u64>) -> Option<Request> {
        let index = self.next[lane].saturating_sub(self.closed);
        self.next[lane] = self.closed + index + 1;
        if index == self.open.len() {
            self.open.push_back(Request::default());
        }
        let request = &mut self.open[index];
        request.arrivals += 1;
        if let Some(address) = address {
            request.addresses[lane] = address;
            request.active |= 1 << lane;
        }
        if request.arrivals == LANES || self.open.len() > MAX_OPEN { self.close_oldest() } else { None }
    }

    pub fn close_oldest(&mut self) -> Option<Request> {
        let request = self.open.pop_front()?;
        self.closed += 1;
        Some(request)
    }
}
