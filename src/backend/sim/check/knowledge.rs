//! What each team of one cluster is known to follow.
//!
//! All threads share one clock, so a barrier is just a time: everything that its threads did up to then is ordered.

use std::mem;
use std::rc::Rc;

use super::clock::{Clock, Joins, Key};
use super::stamp::Time;
use crate::backend::sim::LANES;
use crate::backend::sim::teams::{Shape, Team};

const TEAMS: usize = Team::ALL.len();

/// For each thread, the first thread of each of its teams.
pub type Leaders = Rc<[[usize; TEAMS]]>;

/// What all the threads of a team follow.
#[derive(Clone, Default)]
struct Known {
    /// The time of their last barrier.
    barrier: Time,
    acquired: Clock,
    /// The part of `acquired` that they have from waiting for an agent themselves.
    of_agents: Clock,
}

/// What one thread followed at one time.
pub struct Snapshot {
    pub time: Time,
    thread: usize,
    teams: [(Time, Clock); TEAMS],
}

pub struct Knowledge {
    shape: Shape,
    leaders: Leaders,
    /// The cluster's place among those that have started.
    pub cluster: usize,
    /// By a team's first thread, and then its kind.
    known: Vec<[Known; TEAMS]>,
    joins: Joins,
}

impl Knowledge {
    pub fn new(shape: Shape, leaders: Leaders, cluster: usize) -> Self {
        Self { shape, cluster, known: vec![Default::default(); leaders.len()], leaders, joins: Joins::default() }
    }

    pub fn reset(&mut self, cluster: usize) {
        self.cluster = cluster;
        self.known.iter_mut().flatten().for_each(|known| *known = Known::default());
    }

    /// The team that `thread` is in pools what its members know.
    pub fn barrier(&mut self, team: Team, thread: usize, now: Time) {
        let team = if team == Team::Block && self.shape.cluster == 1 { Team::Cluster } else { team };
        let (members, mut pooled) = (self.shape.members(team, thread), Known { barrier: now, ..Known::default() });
        for known in self.known[members.clone()].iter_mut().flat_map(|known| &mut known[team as usize..]) {
            if !known.acquired.is_empty() {
                self.joins.join(&mut pooled.acquired, &mem::take(&mut known.acquired));
                self.joins.join(&mut pooled.of_agents, &mem::take(&mut known.of_agents));
            }
        }
        self.known[members.start][team as usize] = pooled;
    }

    /// A barrier of only the warps that start at these threads. Those that have returned are not ordered by it.
    pub fn barrier_of_warps(&mut self, warps: &[usize], now: Time) {
        let (mut acquired, mut of_agents) = (Clock::default(), Clock::default());
        for &warp in warps {
            debug_assert!(warp.is_multiple_of(LANES));
            self.barrier(Team::Warp, warp, now);
            acquired.join(&self.summary(warp, now));
            of_agents.join(&self.of_agents(warp));
        }
        for &warp in warps {
            self.known[warp][Team::Warp as usize] =
                Known { barrier: now, acquired: acquired.clone(), of_agents: of_agents.clone() };
        }
    }

    /// `thread`'s team comes to follow all that `clock` covers.
    pub fn learn(&mut self, team: Team, thread: usize, clock: &Clock) {
        self.joins.join(&mut self.known[self.leaders[thread][team as usize]][team as usize].acquired, clock);
    }

    /// The same, for an agent's clock, which a relaxed arrival passes on.
    pub fn learn_of_agent(&mut self, team: Team, thread: usize, clock: &Clock) {
        self.learn(team, thread, clock);
        self.joins.join(&mut self.known[self.leaders[thread][team as usize]][team as usize].of_agents, clock);
    }

    /// Everything that precedes `thread`'s step at `now`, and that step.
    pub fn summary(&self, thread: usize, now: Time) -> Clock {
        let (mut summary, mut covered) = (Clock::default(), 0);
        for (team, known) in Team::ALL.into_iter().zip(self.teams_of(thread)) {
            summary.join(&known.acquired);
            let time = if team == Team::Thread { now } else { known.barrier };
            if time > covered {
                summary.join(&Clock::of(Key::new(self.cluster, team, self.leaders[thread][team as usize]), time));
                covered = time;
            }
        }
        summary
    }

    pub fn of_agents(&self, thread: usize) -> Clock {
        let mut all = Clock::default();
        self.teams_of(thread).iter().for_each(|known| all.join(&known.of_agents));
        all
    }

    pub fn snapshot(&self, thread: usize, time: Time) -> Snapshot {
        Snapshot { time, thread, teams: self.teams_of(thread).map(|known| (known.barrier, known.acquired.clone())) }
    }

    /// The time of the last barrier of the whole cluster.
    pub fn last_barrier(&self) -> Time {
        self.known[0][Team::Cluster as usize].barrier
    }

    /// Whether program order or a narrower barrier puts what `maker` did at `time` before `thread`'s next step.
    pub fn has_met(&self, maker: usize, time: Time, thread: usize) -> bool {
        let has_met = |(maker, own): (&[usize; TEAMS], &[usize; TEAMS])| {
            let shared = (Team::Block as usize..Team::Thread as usize).take_while(|&team| maker[team] == own[team]);
            shared.into_iter().any(|team| time <= self.known[own[team]][team].barrier)
        };
        maker == thread || self.leaders.get(maker).zip(self.leaders.get(thread)).is_some_and(has_met)
    }

    /// Whether `thread` has acquired what `maker`, of any cluster, did at `time`.
    pub fn has_acquired(&self, cluster: usize, maker: usize, time: Time, thread: usize) -> bool {
        self.teams_of(thread).iter().rev().any(|known| self.is_covered(cluster, maker, time, &known.acquired))
    }

    /// Whether `thread`'s next step follows what `maker`, of this cluster, did at `time`.
    pub fn follows(&self, maker: usize, time: Time, thread: usize) -> bool {
        let is_thread = maker < self.leaders.len();
        is_thread && (time <= self.last_barrier() || self.has_met(maker, time, thread))
            || self.has_acquired(self.cluster, maker, time, thread)
    }

    /// Whether a snapshot follows what the thread `maker`, of this cluster, did at `time`.
    pub fn followed(&self, maker: usize, time: Time, snapshot: &Snapshot) -> bool {
        let teams = self.leaders[maker].iter().zip(&self.leaders[snapshot.thread]).zip(&snapshot.teams);
        maker == snapshot.thread && time <= snapshot.time
            || teams.into_iter().any(|((its, own), (barrier, acquired))| {
                its == own && time <= *barrier || self.is_covered(self.cluster, maker, time, acquired)
            })
    }

    pub fn is_covered(&self, cluster: usize, maker: usize, time: Time, clock: &Clock) -> bool {
        let covers = |team: Team, leader: usize| clock.covers(Key::new(cluster, team, leader), time);
        !clock.is_empty()
            && match self.leaders.get(maker) {
                Some(leaders) => Team::ALL.into_iter().rev().any(|team| covers(team, leaders[team as usize])),
                None => covers(Team::Thread, maker),
            }
    }

    fn teams_of(&self, thread: usize) -> [&Known; TEAMS] {
        Team::ALL.map(|team| &self.known[self.leaders[thread][team as usize]][team as usize])
    }
}
