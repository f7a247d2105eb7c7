//! The producer's loads.

use typenum::{U2, U16};

use super::config::{Config, Memory, QUERIES, Queries, Stages};
use crate::backend::{Hopper, KernelArgument, Wire};
use crate::kernel::attention::sequences::Sequences;
use crate::kernel::attention::work::{Problem, Work};
use crate::kernel::attention::{Axes, Half, RUN};
use crate::kernel::late::Late;
use crate::shape::{Extent, Over};
use crate::tensor::Fragment;
use crate::tile::TmaInput;
use crate::unroll;

/// The tensor maps. Exactly one of the caches is there.
#[derive(KernelArgument)]
pub struct Maps<B: Hopper, T: Half, C: Config> {
    pub q: TmaInput<B, T, Queries, C::Stored, Axes>,
    pub contiguous: Option<Cache<B, T, C::Keys, C::Stored>>,
    pub paged: Option<Cache<B, T, U16, C::Stored>>,
}

#[derive(KernelArgument)]
pub struct Cache<B: Hopper, T: Half, Keys: Extent, H: Extent> {
    pub k: TmaInput<B, T, Keys, H, Axes>,
    pub v: TmaInput<B, T, Keys, H, Axes>,
}

impl<B: Hopper, T: Half, C: Config> Maps<B, T, C> {
    #[inline(always)]
    pub fn prefetch(self) {
        self.q.prefetch();
        self.contiguous.into_iter().for_each(Cache::prefetch);
        self.paged.into_iter().for_each(Cache::prefetch);
    }
}

impl<B: Hopper, T: Half, Keys: Extent, H: Extent> Cache<B, T, Keys, H> {
    #[inline(always)]
    fn prefetch(self) {
        self.k.prefetch();
        self.v.prefetch();
    }
}

type Sources<'a, B, T, C> = (&'a Late<Maps<B, T, C>>, &'a Late<Sequences<B>>);

/// Loads one item's tiles in the order that they are needed: the keys run one ahead of the values.
#[inline(always)]
pub fn produce<B: Hopper, T: Half, C: Config>(
    thread: B,
    memory: &mut Memory<B, T, C>,
    problem: &Problem,
    sources: Sources<B, T, C>,
    item: u32,
) {
    let problem = problem.pinned(thread);
    let work = problem.work(&sources.1.get(), item, QUERIES);
    if work.is_empty {
        return;
    }
    let (keys, side) = (problem.keys(&work, QUERIES as i32), C::Keys::VALUE as i32);
    fill::<B, T, C, true>(&mut memory.keys, sources, &work, keys.start);
    let ((stage, tma), queries) = (memory.queries.acquire(), work.sequence.queries);
    tma.load(stage, sources.0.get().q, [queries.batch, work.first_head, queries.first + work.first_row, 0]);
    let mut key = keys.start;
    loop {
        thread.keep_rolled();
        let is_last = key + side >= keys.end;
        if !is_last {
            fill::<B, T, C, true>(&mut memory.keys, sources, &work, key + side);
        }
        fill::<B, T, C, false>(&mut memory.values, sources, &work, key);
        key += side;
        if is_last {
            break;
        }
    }
}

/// TMA gives zeros for a page that does not exist.
#[inline(always)]
fn fill<B: Hopper, T: Half, C: Config, const IS_K: bool>(
    ring: &mut Stages<B, T, C, C::Keys, U2>,
    (maps, sequences): Sources<B, T, C>,
    Work { sequence, kv_head, .. }: &Work,
    first_key: i32,
) {
    let maps = maps.get();
    if let Some(Cache { k, v }) = maps.contiguous {
        let (stage, tma) = ring.acquire();
        tma.load(stage, if IS_K { k } else { v }, [sequence.keys.batch, *kv_head, sequence.keys.first + first_key, 0]);
    } else if let Some(Cache { k, v }) = maps.paged {
        // The lookups wait for the memory together, and for the stage.
        let (sequences, key) = (sequences.get(), |run: usize| first_key + run as i32 * RUN);
        let pages = Fragment::<i32, Over<C::Keys, U16>>::from_fn(
            #[inline(always)]
            |run| sequences.page(sequence, key(run)),
        );
        let (stage, tma) = ring.acquire();
        unroll!(B, Over<C::Keys, U16>, |run| {
            let origin = [pages[run], *kv_head, sequences.token(sequence, key(run)), 0];
            tma.load(stage.part::<U16, C::Stored>(run as u32, 0), if IS_K { k } else { v }, origin);
        });
    }
}
