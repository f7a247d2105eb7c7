//! Hopper's accesses to shared memory: `stmatrix`, and loads from another block of the cluster.

use bytemuck::{bytes_of, bytes_of_mut, cast_ref};

use crate::backend::Site;
use crate::backend::sim::isa::Operand;
use crate::backend::sim::isa::memory::SimAddress;
use crate::backend::sim::run::Collective;
use crate::backend::sim::{LANES, Operation};

pub fn load_remote(site: Site, from: SimAddress<'_>, rank: usize) -> [u32; 4] {
    let (context, mut words) = (from.context, [0; 4]);
    context.step_on_hopper(site, "ld.shared::cluster");
    let load = |from: SimAddress<'_>| from.load_bytes(site, Operation::Load, 4, bytes_of_mut(&mut words), true);
    if let Some(access) = from.in_block(site, rank).and_then(load).filter(|_| rank != context.rank()) {
        context.machine.state.borrow_mut().own.hopper.remote_loads.insert((context.index, rank), access);
    }
    words
}

/// Lane `8 * i + r` stores row `r` of matrix `i`, whose elements lie in word `i` of the lanes.
pub fn store_matrices(site: Site, row: SimAddress<'_>, words: &[u32], transposed: bool) {
    let (context, lane, mut own) = (row.context, row.context.lane(), Operand::default());
    context.step_on_hopper(site, "stmatrix");
    context.require_lane(site, LANES - 1);
    own[..4].copy_from_slice(words);
    let lanes = context.exchange(site, Collective::MatrixStore { transposed }, own);
    let elements: [u16; 8] = std::array::from_fn(|column| {
        let (line, along) = if transposed { (column, lane % 8) } else { (lane % 8, column) };
        cast_ref::<Operand, [u16; 16]>(&lanes[4 * line + along / 2])[2 * (lane / 8) + along % 2]
    });
    drop(lanes);
    row.store_bytes(site, size_of::<u16>(), bytes_of(&elements), true);
}
