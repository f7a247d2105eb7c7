//! Appends new keys and values to a cache.

#[cfg(feature = "std")]
pub mod call;

use typenum::U8;

use super::Heads;
use super::sequences::Sequences;
use crate::backend::{Backend, Global, GlobalMut, KernelArgument, Ordering, Pointer, PointerMut};
use crate::shape::{Divisor, Extent};
use crate::tensor::Float;

#[derive(KernelArgument)]
pub struct Appended<B: Backend, T: Float> {
    pub k: Heads<Global<B, T>>,
    pub v: Heads<Global<B, T>>,
    pub k_cache: Heads<GlobalMut<B, T>>,
    pub v_cache: Heads<GlobalMut<B, T>>,
    /// They have no lengths, which they would cut down to the cache's room.
    pub sequences: Sequences<B>,
    pub key_lengths: Global<B, i32>,
    pub tokens: Divisor,
    /// The groups of 8 elements in a head.
    pub groups: Divisor,
}

/// A block copies each new token.
///
/// A page table may give two tokens one slot. So a GPU's stores are atomic, and a CPU must run this on one thread.
#[warploom::kernel(threads = Threads::VALUE as u32)]
pub fn append<B: Backend, T: Float, Threads: Extent>(thread: B, appended: Appended<B, T>) {
    let Appended { k, v, k_cache, v_cache, sequences, key_lengths, tokens, groups } = appended;
    let (batch, token) = tokens.divide(thread.block_index().x);
    let sequence = sequences.find(batch, |_, start| start <= token as i32);
    let from_end = sequence.queries.first + sequence.queries.length - token as i32;
    let key = key_lengths.offset(sequence.index.into()).read().max(0) - from_end.max(0);
    if !(1..=sequence.queries.length).contains(&from_end) || key < 0 {
        return;
    }
    let (page, (pages, heads, ..)) = (sequences.page(&sequence, key), k_cache.extents());
    let mut index = thread.thread_index();
    while (0..pages).contains(&page) && index < heads as u32 * groups.value() {
        let (head, group) = groups.divide(index);
        let from = [batch, head, token, 8 * group].map(u32::cast_signed);
        let to = [page, from[1], sequences.token(&sequence, key), from[3]];
        let (keys, values) = (k.at(from).load::<U8>(), v.at(from).load::<U8>());
        if const { Threads::VALUE == 1 } {
            k_cache.at(to).store(keys);
            v_cache.at(to).store(values);
        } else {
            store_atomically(k_cache.at(to), keys);
            store_atomically(v_cache.at(to), values);
        }
        index += Threads::VALUE as u32;
    }
}

#[inline(always)]
fn store_atomically<B: Backend, T: Float>(to: GlobalMut<B, T>, values: crate::tensor::Fragment<T, U8>) {
    type Words<T> = crate::shape::Over<typenum::U32, <T as crate::tensor::Element>::PerVector>;
    let words = values.recast::<u32, Words<T>>();
    crate::unroll!(B, Words<T>, |word| _ =
        to.cast::<u32>().offset(word as i64).atomic_swap(words[word], Ordering::Relaxed));
}
