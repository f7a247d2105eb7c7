//! Maps a time to the cluster that was running. A stamp has no room for its cluster, but only one runs at a time.

use std::cell::Cell;

use super::stamp::Time;

/// One cluster that has started.
struct ClusterRecord {
    number: u64,
    /// The time of its last release of GPU scope.
    last_release: Time,
    has_ended: bool,
}

/// The history of a run's clusters. They are indexed here by the order in which they started, not by their place in the
/// grid.
#[derive(Default)]
pub struct Timeline {
    clusters: Vec<ClusterRecord>,
    /// For each uninterrupted stretch of one cluster's steps: the time just before it, and the cluster.
    stretches: Vec<(Time, usize)>,
    /// The index of the stretch last looked up, since neighbouring accesses ask for the same one.
    last_found: Cell<usize>,
}

impl Timeline {
    pub fn begin(&mut self, number: u64) -> usize {
        self.clusters.push(ClusterRecord { number, last_release: 0, has_ended: false });
        self.clusters.len() - 1
    }

    pub fn resume(&mut self, cluster: usize, now: Time) {
        self.stretches.push((now, cluster));
    }

    pub fn release(&mut self, cluster: usize, now: Time) {
        self.clusters[cluster].last_release = now;
    }

    pub fn end(&mut self, cluster: usize) {
        self.clusters[cluster].has_ended = true;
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
        self.clusters[self.cluster_at(time)].number
    }

    /// Whether the cluster that ran at `time` ended with no later release, so that nothing can be ordered after that
    /// step.
    pub fn is_never_released(&self, time: Time) -> bool {
        let record = &self.clusters[self.cluster_at(time)];
        record.has_ended && time > record.last_release
    }
}
