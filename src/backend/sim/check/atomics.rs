//! The happens-before edges that atomic operations and fences make.
//!
//! A release synchronises with an acquire only if the scope of each holds the other's thread. So a word keeps one clock
//! of its releases for each block, one for each cluster, and one for the GPU.

use std::collections::BTreeMap;

use super::clock::VectorClock;
use super::order::HappensBefore;
use super::stamp::Time;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::teams::{MAX_CLUSTER, Team};
use crate::backend::{Ordering, Scope};

/// A word, and the time of the last plain store to it. Atomic updates pass on earlier releases, but a store does not.
pub type Word = (Spot, Time);

/// The clocks released to each word. The key's second part is a block's rank, or [`MAX_CLUSTER`] for a wider scope.
pub type ReleaseClocks = BTreeMap<(Word, usize), VectorClock>;

const SCOPES: [Scope; 3] = [Scope::Block, Scope::Cluster, Scope::Gpu];

/// The clocks by which a thread's fences turn its relaxed atomic operations into releases and acquires, for each scope.
#[derive(Clone, Default)]
pub struct FenceClocks {
    /// The clock at the thread's last fence, which its relaxed writes release.
    released: [VectorClock; SCOPES.len()],
    /// The clock that its relaxed reads have seen, which its next fence will acquire.
    observed: [VectorClock; SCOPES.len()],
}

impl HappensBefore {
    /// Records that an atomic operation reads `word`.
    pub fn observe(&mut self, thread: usize, word: Word, ordering: Ordering) {
        for scope in self.scopes_of(word) {
            let (releases, key) = self.releases_in(thread, word, scope);
            let Some(clock) = releases.get(&key).cloned() else { continue };
            if ordering.acquires() {
                self.own.accesses.acquire(Team::Thread, thread, &clock);
            } else {
                self.own.fence_clocks.entry(thread).or_default().observed[scope as usize].join(&clock);
            }
        }
        if let Some((execution, clock)) = self.own.execution.as_mut().zip(self.own.execution_at_words.get(&word.0)) {
            execution.acquire(Team::Thread, thread, clock);
        }
    }

    /// Records that an atomic operation writes `word`.
    pub fn update(&mut self, thread: usize, word: Word, ordering: Ordering, now: Time) {
        if let Some(execution) = &self.own.execution {
            self.own.execution_at_words.entry(word.0).or_default().join(&execution.release_clock(thread, now));
        }
        let released = match self.own.fence_clocks.get(&thread) {
            _ if ordering.releases() => std::array::repeat(self.own.accesses.release_clock(thread, now)),
            Some(fence_clocks) => fence_clocks.released.clone(),
            None => return,
        };
        for scope in self.scopes_of(word).filter(|&scope| !released[scope as usize].is_empty()) {
            let (releases, key) = self.releases_in(thread, word, scope);
            releases.entry(key).or_default().join(&released[scope as usize]);
            if scope == Scope::Gpu {
                self.timeline.release(self.own.accesses.cluster, now);
            }
        }
    }

    /// Records a memory fence: `fence.acq_rel`.
    pub fn fence(&mut self, thread: usize, scope: Scope, now: Time) {
        let (fence_clocks, accesses) = (self.own.fence_clocks.entry(thread).or_default(), &mut self.own.accesses);
        fence_clocks.observed[..=scope as usize].iter().for_each(|clock| accesses.acquire(Team::Thread, thread, clock));
        fence_clocks.released[..=scope as usize].fill(accesses.release_clock(thread, now));
    }

    /// The scopes that hold distinct sets of the threads that can reach this word.
    fn scopes_of(&self, (spot, _): Word) -> impl Iterator<Item = Scope> + use<> {
        let is_clustered = self.shape.cluster > 1;
        let differs = move |scope: &Scope| match scope {
            Scope::Block => true,
            Scope::Cluster => !spot.is_shared() && is_clustered,
            Scope::Gpu => !spot.is_shared(),
        };
        SCOPES.into_iter().filter(differs)
    }

    fn releases_in(&mut self, thread: usize, word: Word, scope: Scope) -> (&mut ReleaseClocks, (Word, usize)) {
        match scope {
            Scope::Block => (&mut self.own.releases, (word, thread / self.shape.threads)),
            Scope::Cluster => (&mut self.own.releases, (word, MAX_CLUSTER)),
            Scope::Gpu => (&mut self.releases, (word, MAX_CLUSTER)),
        }
    }
}
