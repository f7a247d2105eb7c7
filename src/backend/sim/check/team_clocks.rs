//! The vector clocks of one cluster's teams: the events that happen before each team's next step.
//!
//! All threads share one logical time, so a barrier is just a time: everything that its threads did up to then is
//! ordered.

use std::mem;
use std::rc::Rc;

use super::clock::{JoinCache, Key, VectorClock};
use super::stamp::Time;
use crate::backend::sim::LANES;
use crate::backend::sim::teams::{Shape, Team};

const TEAMS: usize = Team::ALL.len();

/// For each thread, the first thread of each of its teams.
pub type Leaders = Rc<[[usize; TEAMS]]>;

/// The events that happen before the next step of every thread in a team.
#[derive(Clone, Default)]
struct TeamClock {
    /// The time of the team's last barrier.
    barrier: Time,
    acquired: VectorClock,
    /// The part of `acquired` that comes from the team's own waits for virtual threads.
    from_virtual: VectorClock,
}

/// The events that happened before one thread's step at one time.
pub struct Snapshot {
    pub time: Time,
    thread: usize,
    teams: [(Time, VectorClock); TEAMS],
}

pub struct TeamClocks {
    shape: Shape,
    leaders: Leaders,
    /// The cluster's index in the timeline.
    pub cluster: usize,
    /// Each team's clock, by its first thread and then its level.
    clocks: Vec<[TeamClock; TEAMS]>,
    joins: JoinCache,
}

impl TeamClocks {
    pub fn new(shape: Shape, leaders: Leaders, cluster: usize) -> Self {
        Self { shape, cluster, clocks: vec![Default::default(); leaders.len()], leaders, joins: JoinCache::default() }
    }

    pub fn reset(&mut self, cluster: usize) {
        self.cluster = cluster;
        self.clocks.iter_mut().flatten().for_each(|team_clock| *team_clock = TeamClock::default());
    }

    /// Records a barrier of `thread`'s team, which joins the clocks of all its members.
    pub fn barrier(&mut self, team: Team, thread: usize, now: Time) {
        let team = if team == Team::Block && self.shape.cluster == 1 { Team::Cluster } else { team };
        let (members, mut pooled) =
            (self.shape.members(team, thread), TeamClock { barrier: now, ..TeamClock::default() });
        for team_clock in
            self.clocks[members.clone()].iter_mut().flat_map(|team_clock| &mut team_clock[team as usize..])
        {
            if !team_clock.acquired.is_empty() {
                self.joins.join(&mut pooled.acquired, &mem::take(&mut team_clock.acquired));
                self.joins.join(&mut pooled.from_virtual, &mem::take(&mut team_clock.from_virtual));
            }
        }
        self.clocks[members.start][team as usize] = pooled;
    }

    /// Records a barrier of only the warps that start at these threads. It does not order the warps that have returned.
    pub fn barrier_of_warps(&mut self, warps: &[usize], now: Time) {
        let (mut acquired, mut from_virtual) = (VectorClock::default(), VectorClock::default());
        for &warp in warps {
            debug_assert!(warp.is_multiple_of(LANES));
            self.barrier(Team::Warp, warp, now);
            acquired.join(&self.release_clock(warp, now));
            from_virtual.join(&self.acquired_virtual(warp));
        }
        for &warp in warps {
            self.clocks[warp][Team::Warp as usize] =
                TeamClock { barrier: now, acquired: acquired.clone(), from_virtual: from_virtual.clone() };
        }
    }

    /// Orders `thread`'s team after all that `clock` covers.
    pub fn acquire(&mut self, team: Team, thread: usize, clock: &VectorClock) {
        self.joins.join(&mut self.clocks[self.leaders[thread][team as usize]][team as usize].acquired, clock);
    }

    /// Acquires a virtual thread's clock, and also keeps it apart, since a relaxed arrival passes on only such clocks.
    pub fn acquire_virtual(&mut self, team: Team, thread: usize, clock: &VectorClock) {
        self.acquire(team, thread, clock);
        self.joins.join(&mut self.clocks[self.leaders[thread][team as usize]][team as usize].from_virtual, clock);
    }

    /// The clock that `thread` releases at `now`: its step, and everything that happens before that step.
    pub fn release_clock(&self, thread: usize, now: Time) -> VectorClock {
        let (mut release_clock, mut covered) = (VectorClock::default(), 0);
        for (team, team_clock) in Team::ALL.into_iter().zip(self.teams_of(thread)) {
            release_clock.join(&team_clock.acquired);
            let time = if team == Team::Thread { now } else { team_clock.barrier };
            if time > covered {
                release_clock
                    .join(&VectorClock::of(Key::new(self.cluster, team, self.leaders[thread][team as usize]), time));
                covered = time;
            }
        }
        release_clock
    }

    /// The clock that `thread` has acquired from its waits for virtual threads.
    pub fn acquired_virtual(&self, thread: usize) -> VectorClock {
        let mut all = VectorClock::default();
        self.teams_of(thread).iter().for_each(|team_clock| all.join(&team_clock.from_virtual));
        all
    }

    pub fn snapshot(&self, thread: usize, time: Time) -> Snapshot {
        Snapshot {
            time,
            thread,
            teams: self.teams_of(thread).map(|team_clock| (team_clock.barrier, team_clock.acquired.clone())),
        }
    }

    /// The time of the last barrier of the whole cluster.
    pub fn last_barrier(&self) -> Time {
        self.clocks[0][Team::Cluster as usize].barrier
    }

    /// Whether program order, or a barrier narrower than the cluster's, puts `accessor`'s step at `time` before
    /// `thread`'s next.
    pub fn is_barrier_ordered(&self, accessor: usize, time: Time, thread: usize) -> bool {
        let is_barrier_ordered = |(accessor, own): (&[usize; TEAMS], &[usize; TEAMS])| {
            let shared = (Team::Block as usize..Team::Thread as usize).take_while(|&team| accessor[team] == own[team]);
            shared.into_iter().any(|team| time <= self.clocks[own[team]][team].barrier)
        };
        accessor == thread || self.leaders.get(accessor).zip(self.leaders.get(thread)).is_some_and(is_barrier_ordered)
    }

    /// Whether `thread` has acquired the step at `time` of `accessor`, which may be in any cluster.
    pub fn has_acquired(&self, cluster: usize, accessor: usize, time: Time, thread: usize) -> bool {
        self.teams_of(thread)
            .iter()
            .rev()
            .any(|team_clock| self.is_covered(cluster, accessor, time, &team_clock.acquired))
    }

    /// Whether `thread`'s next step happens after the step at `time` of `accessor`, which is in this cluster.
    pub fn follows(&self, accessor: usize, time: Time, thread: usize) -> bool {
        let is_thread = accessor < self.leaders.len();
        is_thread && (time <= self.last_barrier() || self.is_barrier_ordered(accessor, time, thread))
            || self.has_acquired(self.cluster, accessor, time, thread)
    }

    /// Whether a snapshot happens after the step at `time` of `accessor`, which is a real thread of this cluster.
    pub fn followed(&self, accessor: usize, time: Time, snapshot: &Snapshot) -> bool {
        let teams = self.leaders[accessor].iter().zip(&self.leaders[snapshot.thread]).zip(&snapshot.teams);
        accessor == snapshot.thread && time <= snapshot.time
            || teams.into_iter().any(|((its, own), (barrier, acquired))| {
                its == own && time <= *barrier || self.is_covered(self.cluster, accessor, time, acquired)
            })
    }

    /// Whether `clock` covers the step at `time` of `accessor`, through any team that it is in.
    pub fn is_covered(&self, cluster: usize, accessor: usize, time: Time, clock: &VectorClock) -> bool {
        let covers = |team: Team, leader: usize| clock.covers(Key::new(cluster, team, leader), time);
        !clock.is_empty()
            && match self.leaders.get(accessor) {
                Some(leaders) => Team::ALL.into_iter().rev().any(|team| covers(team, leaders[team as usize])),
                None => covers(Team::Thread, accessor),
            }
    }

    fn teams_of(&self, thread: usize) -> [&TeamClock; TEAMS] {
        Team::ALL.map(|team| &self.clocks[self.leaders[thread][team as usize]][team as usize])
    }
}
