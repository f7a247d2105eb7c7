//! The order that atomic operations and fences make.
//!
//! A release reaches an acquire only if the scope of each holds the other's thread. So a word keeps what has been
//! released to it once for each block, once for each cluster, and once for the GPU.

use std::collections::BTreeMap;

use super::clock::Clock;
use super::order::Order;
use super::stamp::Time;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::teams::{MAX_CLUSTER, Team};
use crate::backend::{Ordering, Scope};

/// A word, and the time of the last plain store to it. Atomic updates pass on earlier releases, but a store does not.
pub type Word = (Spot, Time);

/// A word, and a block's rank, or else [`MAX_CLUSTER`] for the cluster or the GPU.
pub type Channels = BTreeMap<(Word, usize), Clock>;

const SCOPES: [Scope; 3] = [Scope::Block, Scope::Cluster, Scope::Gpu];

/// What makes one thread's relaxed atomic operations releases and acquires, in each scope.
#[derive(Clone, Default)]
pub struct Fenced {
    /// What preceded its last fence.
    released: [Clock; SCOPES.len()],
    /// What its next fence will acquire.
    observed: [Clock; SCOPES.len()],
}

impl Order {
    /// An atomic operation reads `word`.
    pub fn observe(&mut self, thread: usize, word: Word, ordering: Ordering) {
        for scope in self.scopes_of(word) {
            let (channels, key) = self.channel(thread, word, scope);
            let Some(clock) = channels.get(&key).cloned() else { continue };
            if ordering.acquires() {
                self.own.accesses.learn(Team::Thread, thread, &clock);
            } else {
                self.own.fenced.entry(thread).or_default().observed[scope as usize].join(&clock);
            }
        }
        if let Some((steps, clock)) = self.own.steps.as_mut().zip(self.own.steps_to_words.get(&word.0)) {
            steps.learn(Team::Thread, thread, clock);
        }
    }

    /// An atomic operation writes `word`.
    pub fn update(&mut self, thread: usize, word: Word, ordering: Ordering, now: Time) {
        if let Some(steps) = &self.own.steps {
            self.own.steps_to_words.entry(word.0).or_default().join(&steps.summary(thread, now));
        }
        let released = match self.own.fenced.get(&thread) {
            _ if ordering.releases() => std::array::repeat(self.own.accesses.summary(thread, now)),
            Some(fenced) => fenced.released.clone(),
            None => return,
        };
        for scope in self.scopes_of(word).filter(|&scope| !released[scope as usize].is_empty()) {
            let (channels, key) = self.channel(thread, word, scope);
            channels.entry(key).or_default().join(&released[scope as usize]);
            if scope == Scope::Gpu {
                self.timeline.release(self.own.accesses.cluster, now);
            }
        }
    }

    /// `fence.acq_rel`.
    pub fn fence(&mut self, thread: usize, scope: Scope, now: Time) {
        let (fenced, accesses) = (self.own.fenced.entry(thread).or_default(), &mut self.own.accesses);
        fenced.observed[..=scope as usize].iter().for_each(|clock| accesses.learn(Team::Thread, thread, clock));
        fenced.released[..=scope as usize].fill(accesses.summary(thread, now));
    }

    /// The scopes that differ, for the threads that can reach `word`.
    fn scopes_of(&self, (spot, _): Word) -> impl Iterator<Item = Scope> + use<> {
        let is_clustered = self.shape.cluster > 1;
        let differs = move |scope: &Scope| match scope {
            Scope::Block => true,
            Scope::Cluster => !spot.is_shared() && is_clustered,
            Scope::Gpu => !spot.is_shared(),
        };
        SCOPES.into_iter().filter(differs)
    }

    fn channel(&mut self, thread: usize, word: Word, scope: Scope) -> (&mut Channels, (Word, usize)) {
        match scope {
            Scope::Block => (&mut self.own.channels, (word, thread / self.shape.threads)),
            Scope::Cluster => (&mut self.own.channels, (word, MAX_CLUSTER)),
            Scope::Gpu => (&mut self.channels, (word, MAX_CLUSTER)),
        }
    }
}
