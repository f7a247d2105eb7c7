//! Vector clocks that share their structure.
//!
//! A plain vector would grow with the grid, and be copied at every release. These are persistent Patricia trees: a copy
//! is a pointer, and a join visits only what its operands do not share. So a chain of blocks costs only one path
//! through the tree for each link.

use std::rc::Rc;

use super::stamp::{MAX_ACCESSORS, Time};
use crate::backend::sim::teams::Team;

/// A component of a vector clock: one team of one cluster, or one virtual thread.
#[derive(Clone, Copy)]
pub struct Key(u64);

impl Key {
    pub fn new(cluster: usize, team: Team, leader: usize) -> Self {
        Self(((cluster * MAX_ACCESSORS + leader) as u64) << 3 | team as u64)
    }
}

/// A vector clock: for each key, the time up to which that team's accesses happen before the clock's holder.
#[derive(Clone, Default)]
pub struct VectorClock(Option<Rc<Node>>);

struct Node {
    /// Any key in this subtree. All of them agree above `bit`.
    key: u64,
    /// The bit in which the keys of the two children differ, or 0 for a leaf.
    bit: u64,
    content: Content,
}

enum Content {
    Leaf(Time),
    Branch([Rc<Node>; 2]),
}

impl VectorClock {
    pub fn of(Key(key): Key, time: Time) -> Self {
        Self(Some(Rc::new(Node { key, bit: 0, content: Content::Leaf(time) })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn covers(&self, Key(key): Key, time: Time) -> bool {
        let Some(mut node) = self.0.as_deref() else { return false };
        loop {
            match &node.content {
                Content::Leaf(covered) => return node.key == key && time <= *covered,
                Content::Branch(children) => node = &children[usize::from(key & node.bit != 0)],
            }
        }
    }

    /// Takes the later time for each key.
    pub fn join(&mut self, other: &Self) {
        let Some(other) = &other.0 else { return };
        self.0 = Some(self.0.as_ref().map_or_else(|| other.clone(), |own| union(other, own)));
    }

    fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |node| Rc::as_ptr(node).addr())
    }
}

/// Joins two trees. It reuses an operand's nodes wherever it can, and `first`'s on a tie, so that trees go on sharing.
fn union(first: &Rc<Node>, second: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(first, second) {
        return first.clone();
    }
    let (upper, lower) = if first.bit >= second.bit { (first, second) } else { (second, first) };
    let parting = (first.key ^ second.key).checked_ilog2().map_or(0, |bit| 1 << bit);
    let (bit, children) = match (&upper.content, &lower.content) {
        _ if parting > upper.bit => {
            (parting, if upper.key < lower.key { [upper, lower] } else { [lower, upper] }.map(Rc::clone))
        }
        (Content::Leaf(a), Content::Leaf(b)) => return if a >= b { upper } else { lower }.clone(),
        (Content::Branch(a), Content::Branch(b)) if upper.bit == lower.bit => {
            (upper.bit, [union(&a[0], &b[0]), union(&a[1], &b[1])])
        }
        (Content::Branch(children), _) => {
            let (mut children, side) = (children.clone(), usize::from(lower.key & upper.bit != 0));
            children[side] = union(&children[side], lower);
            (upper.bit, children)
        }
        (Content::Leaf(_), Content::Branch(_)) => unreachable!("a leaf is below any branch"),
    };
    let serves = |node: &&Rc<Node>| match &node.content {
        Content::Branch([low, high]) => Rc::ptr_eq(low, &children[0]) && Rc::ptr_eq(high, &children[1]),
        Content::Leaf(_) => false,
    };
    match [upper, lower].into_iter().find(serves) {
        Some(node) => node.clone(),
        None => Rc::new(Node { key: upper.key, bit, content: Content::Branch(children) }),
    }
}

/// A cache of recent joins. All the threads that wait for one event make the same join, and so come to share one tree.
#[derive(Default)]
pub struct JoinCache([[VectorClock; 3]; 8]);

impl JoinCache {
    pub fn join(&mut self, own: &mut VectorClock, other: &VectorClock) {
        if own.is_empty() || other.is_empty() || own.address() == other.address() {
            return own.join(other);
        }
        let is_same = |[a, b, _]: &&[VectorClock; 3]| a.address() == own.address() && b.address() == other.address();
        if let Some([_, _, joined]) = self.0.iter().find(is_same) {
            return own.clone_from(joined);
        }
        let before = own.clone();
        own.join(other);
        self.0.rotate_right(1);
        self.0[0] = [before, other.clone(), own.clone()];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_takes_the_later_time_of_each_key() {
        let (mut random, mut joins) = (fastrand::Rng::with_seed(1), JoinCache::default());
        let key = |index: usize| Key::new(index / 8 * 37, Team::ALL[index % 4], index / 4 % 2 * 32);
        let mut clocks = vec![(VectorClock::default(), [0; 64]); 6];
        for _ in 0..2000 {
            let (index, time) = (random.usize(..64), random.u64(1..1000));
            let single =
                (VectorClock::of(key(index), time), std::array::from_fn(|at| if at == index { time } else { 0 }));
            let (other, other_times) = if random.bool() { single } else { clocks[random.usize(..6)].clone() };
            let (clock, times) = &mut clocks[random.usize(..6)];
            joins.join(clock, &other);
            for (index, time) in times.iter_mut().enumerate() {
                *time = other_times[index].max(*time);
                assert!((*time == 0 || clock.covers(key(index), *time)) && !clock.covers(key(index), *time + 1));
            }
        }
    }
}
