//! The registers that the warpgroups of a block pass between them: `setmaxnreg`.

use std::collections::BTreeMap;

use crate::backend::WARPGROUP_SIZE;
use crate::backend::sim::teams::{Shape, Team};

/// The register pools of a cluster's blocks. All counts are per thread.
#[derive(Default)]
pub struct Registers {
    /// The count of each warpgroup that has changed it, by the warpgroup's first thread.
    held: BTreeMap<usize, u32>,
    /// The warpgroups that wait for more, and the counts that they want.
    claims: Vec<(usize, u32)>,
}

/// The most registers that ptxas can give each thread, within the launch bounds.
pub fn at_launch(shape: Shape) -> u32 {
    let warpgroups = shape.threads.div_ceil(WARPGROUP_SIZE as usize) * shape.blocks_per_sm.max(1);
    (512 / warpgroups / 8 * 8).min(256) as u32
}

impl Registers {
    /// Notes that a warpgroup wants `count`. It is an error to raise the count by a release, or lower it by a claim.
    pub fn ask(&mut self, shape: Shape, leader: usize, count: u32, is_claim: bool) -> Result<(), String> {
        let (set, held) = (self.held.get(&leader).copied(), self.held_by(shape, leader));
        if !is_claim && count > held {
            return Err(format!("a warpgroup cannot release down to {count} registers, since it has only {held}"));
        }
        // A warpgroup may start with fewer than the bounds allow: ptxas gives no more than the largest claim.
        if is_claim && set.is_some_and(|held| count < held) {
            return Err(format!("a warpgroup cannot claim up to {count} registers, since it has {held} already"));
        }
        self.claims.push((leader, count));
        Ok(())
    }

    /// Grants one waiting request that now fits, and returns the first thread of its warpgroup.
    pub fn grant(&mut self, shape: Shape) -> Option<usize> {
        let fits =
            |&(leader, count): &(usize, u32)| count <= self.held_by(shape, leader) + self.released(shape, leader);
        let (leader, count) = self.claims.remove(self.claims.iter().position(fits)?);
        self.held.insert(leader, count);
        Some(leader)
    }

    /// A warpgroup that is still waiting, and why.
    pub fn shortfall(&self, shape: Shape) -> Option<(usize, String)> {
        let &(leader, count) = self.claims.first()?;
        let (held, released) = (self.held_by(shape, leader), self.released(shape, leader));
        Some((
            leader,
            format!("a warpgroup with {held} registers claims {count}, but only {released} more have been released"),
        ))
    }

    fn held_by(&self, shape: Shape, leader: usize) -> u32 {
        self.held.get(&leader).copied().unwrap_or(at_launch(shape))
    }

    /// The free registers in the pool of `thread`'s block.
    fn released(&self, shape: Shape, thread: usize) -> u32 {
        let changed = || self.held.range(shape.members(Team::Block, thread)).map(|(_, held)| held);
        changed().count() as u32 * at_launch(shape) - changed().sum::<u32>()
    }
}
