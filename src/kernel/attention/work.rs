//! Which queries a block takes, and which keys they see.

use bytemuck::{Pod, Zeroable};

use crate::kernel::matrices::divide;

/// The parameters of an attention kernel, besides its tensors.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Problem {
    /// The tiles of queries in each head.
    pub query_tiles: u32,
    /// The number of heads of Q that share one head of K and V, as in GQA.
    pub group_size: u32,
    pub keys: i32,
    /// The first query that sees every key. Each one before it sees a key fewer.
    pub first_unmasked: i32,
    /// The scale times log₂ e, so that `exp2` serves for `exp`.
    pub scale_log2: f32,
}

/// One tile of queries.
#[derive(Clone, Copy)]
pub struct Work {
    pub head: i32,
    pub kv_head: i32,
    pub first_query: i32,
    /// How many tiles of keys any of the queries sees, or 1 if they see none.
    pub key_tiles: i32,
}

impl Problem {
    /// The tile with this index. A head's tiles are neighbours, and so share its keys in the cache. The tiles with most
    /// keys come first.
    #[inline(always)]
    pub fn work(&self, index: u32, side: i32) -> Work {
        let (head, from_last) = divide(index, self.query_tiles);
        let first_query = (self.query_tiles - 1 - from_last) as i32 * side;
        let key_tiles = (self.keys_seen(first_query + side - 1).max(1) as u32).div_ceil(side as u32) as i32;
        Work { head: head as i32, kv_head: divide(head, self.group_size).0 as i32, first_query, key_tiles }
    }

    /// The number of keys that `query` sees. It is 0 or less for a query that comes before every key.
    #[inline(always)]
    pub fn keys_seen(&self, query: i32) -> i32 {
        self.keys - (self.first_unmasked - query).max(0)
    }
}
