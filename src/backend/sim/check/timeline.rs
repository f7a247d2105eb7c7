//! Which cluster ran when. A stamp has no room for its cluster, but only one runs at a time.

use std::cell::Cell;

use super::stamp::Time;

/// One cluster that has started.
struct Life {
    number: u64,
    /// When it last released to the whole GPU.
    last_release: Time,
    has_ended: bool,
}

/// Clusters are known here by their place among those that have started.
#[derive(Default)]
pub struct Timeline {
    lives: Vec<Life>,
    /// The time just before each stretch of one cluster's steps, and that cluster.
    stretches: Vec<(Time, usize)>,
    /// The stretch that was last looked for. Neighbouring accesses ask for the same.
    last_found: Cell<usize>,
}

impl Timeline {
    pub fn begin(&mut self, number: u64) -> usize {
        self.lives.push(Life { number, last_release: 0, has_ended: false });
        self.lives.len() - 1
    }

    pub fn resume(&mut self, cluster: usize, now: Time) {
        self.stretches.push((now, cluster));
    }

    pub fn release(&mut self, cluster: usize, now: Time) {
        self.lives[cluster].last_release = now;
    }

    pub fn end(&mut self, cluster: usize) {
        self.lives[cluster].has_ended = true;
    }

    pub fn cluster_at(&self, time: Time) -> usize {
        let has_begun = |&(start, _): &(Time, usize)| start < time;
        let (stretches, guess) = (&self.stretches, self.last_found.get());
        if !has_begun(&stretches[guess]) || stretches.get(guess + 1).is_some_and(has_begun) {
            self.last_found.set(stretches.partition_point(has_begun) - 1);
        }
        stretches[self.last_found.get()].1
    }

    /// The number in the grid of the cluster that ran at `time`.
    pub fn number_at(&self, time: Time) -> u64 {
        self.lives[self.cluster_at(time)].number
    }

    /// Whether the cluster that ran at `time` ended with no release after it, so that nothing can ever follow that step.
    pub fn is_never_released(&self, time: Time) -> bool {
        let life = &self.lives[self.cluster_at(time)];
        life.has_ended && time > life.last_release
    }
}
