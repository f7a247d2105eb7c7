//! Which tiles a persistent block takes.

use crate::backend::Backend;

/// A persistent kernel's tile scheduler: an iterator over the tiles that this block, or its cluster, takes.
///
/// With `n` blocks or clusters, number `i` takes the tiles `i`, `i + n`, `i + 2n` and so on. The iterator gives the
/// tiles' numbers, or with [`in_bands`](Self::in_bands) their rows and columns. Launch as many blocks as the card has
/// [multiprocessors](crate::backend::Gpu::multiprocessors).
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::prelude::*;
/// use warploom::tile::Schedule;
///
/// #[warploom::kernel(threads = 1)]
/// fn owners<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
///     for [row, column] in Schedule::in_bands(thread, 1, [3, 2], 2) {
///         out.offset((2 * row + column).into()).write(thread.block_index().x);
///     }
/// }
///
/// let mut out = [9; 6];
/// assert!(Owners::simulate(&Simulator::new(), 4, &mut out).is_clean());
/// assert_eq!(out, [0, 2, 1, 3, 0, 1]);
/// ```
#[doc(alias = "persistent", alias = "TileScheduler", alias = "rasterization", alias = "grid-stride loop")]
#[derive(Clone, Debug)]
pub struct Schedule {
    next: u32,
    step: u32,
    count: u32,
}

impl Schedule {
    /// This block's share of `count` tiles, in a grid whose clusters have `cluster` blocks.
    ///
    /// `count` must be under 2³¹. The blocks of a cluster get the same tiles.
    #[inline(always)]
    pub fn new(thread: impl Backend, cluster: u32, count: u32) -> Self {
        Self { next: thread.block_index().x / cluster.max(1), step: thread.grid().x / cluster.max(1), count }
    }

    /// This block's share of a matrix of `[rows, columns]` tiles, as `[row, column]`, in a swizzled order.
    ///
    /// It goes through bands of `height` rows, column by column, so that tiles that run together share their rows and
    /// columns in the L2 cache. With a height of 1 it goes row by row.
    #[doc(alias = "tl.swizzle2d", alias = "threadblock swizzle")]
    #[inline(always)]
    pub fn in_bands(
        thread: impl Backend,
        cluster: u32,
        tiles: [i32; 2],
        height: u32,
    ) -> impl Iterator<Item = [i32; 2]> {
        let [rows, columns] = [tiles[0].max(0) as u32, tiles[1].max(0) as u32];
        Bands { numbers: Self::new(thread, cluster, rows * columns), rows, columns, height: height.max(1) }
    }
}

impl Iterator for Schedule {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let number = self.next;
        self.next = number.wrapping_add(self.step);
        if number < self.count { Some(number) } else { None }
    }
}

struct Bands {
    numbers: Schedule,
    rows: u32,
    columns: u32,
    height: u32,
}

impl Iterator for Bands {
    type Item = [i32; 2];

    #[inline(always)]
    fn next(&mut self) -> Option<[i32; 2]> {
        let (number, in_band) = (self.numbers.next()?, (self.height * self.columns).max(1));
        let (first_row, number) = (number / in_band * self.height, number % in_band);
        let height = self.height.min(self.rows - first_row).max(1);
        Some([(first_row + number % height) as i32, (number / height) as i32])
    }
}
