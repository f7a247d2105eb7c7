//! Conversions of a tile from one thread map to another.

use core::marker::PhantomData;
use core::panic::Location;

use super::{SharedTile, Tile};
use crate::backend::{Backend, Site};
use crate::layout::{AsMatrix, Conversion, MatrixLayout, Partition, ThreadMap};
use crate::rule::rule;
use crate::shape::{Count, Extent};
use crate::tensor::{Element, Fragment};
use crate::unroll;

/// Counts the source registers that each register of the result may come from.
struct Choices<From, To>(PhantomData<(From, To)>);

impl<From: ThreadMap, To: ThreadMap> Choices<From, To> {
    const PLAN: &'static Conversion = &plan(&AsMatrix::<From>::PARTITION, &AsMatrix::<To>::PARTITION);
}

impl<From: ThreadMap, To: ThreadMap> Count for Choices<From, To> {
    const COUNT: usize = Self::PLAN.choices;
}

#[track_caller]
const fn plan(from: &Partition, to: &Partition) -> Conversion {
    let ([rows, columns], [height, width]) = (from.tile, to.tile);
    rule!(
        rows == height && columns == width && from.threads.count() == to.threads.count(),
        "a conversion keeps the tile and the threads, but this is from {} x {} on {} threads to {} x {} on {}",
        rows,
        columns,
        from.threads.count(),
        height,
        width,
        to.threads.count(),
    );
    from.conversion(to)
}

#[track_caller]
const fn check_within_warps(plan: &Conversion, threads: u32) {
    rule!(
        plan.within_warps,
        "shuffles cannot convert between these maps of {} threads: call `convert_through`, with a `SharedTile` of this shape",
        threads,
    );
}

impl<B: Backend, T: Element, M: ThreadMap> Tile<B, T, M> {
    /// Converts the tile to the thread map `To`: for free if no element changes threads, and otherwise by shuffles.
    ///
    /// ```
    /// use warploom::backend::{Backend, GlobalMut, Simulator};
    /// use warploom::layout::{Stripmined, TensorOpC};
    /// use warploom::shape::PitchLinearShape;
    /// use warploom::tensor::Tensor;
    /// use warploom::tile::Tile;
    /// use warploom::typenum::{U4, U16, U32};
    ///
    /// type Vectors = Stripmined<PitchLinearShape<U16, U16>, U32, U4>;
    ///
    /// #[warploom::kernel(threads = 32)]
    /// fn add_rows<B: Backend>(thread: B, x: Tensor<GlobalMut<B, i32>, (U16, U16)>) {
    ///     let rows = Tile::<B, i32, TensorOpC<U16, U16>>::from_fn(thread, |row, _| row);
    ///     (Tile::<B, i32, Vectors>::load(x, [0, 0]) + rows.convert::<Vectors>()).store(x, [0, 0]);
    /// }
    ///
    /// let mut x = [100; 256];
    /// assert!(AddRows::simulate(&Simulator::new(), 1, Tensor::row_major(&mut x, (16, 16))).is_clean());
    /// assert_eq!(x[3 * 16 + 9], 103);
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// Both maps have the same shape and number of threads, and no element changes warps. If one does, call
    /// [`convert_through`](Self::convert_through).
    #[doc(alias = "convert_layout")]
    #[inline(always)]
    #[track_caller]
    pub fn convert<To: ThreadMap>(self) -> Tile<B, T, To> {
        const { check_within_warps(Choices::<M, To>::PLAN, M::THREADS) }
        self.shuffled(Location::caller())
    }

    /// Converts the tile to the thread map `To` through shared memory, so that elements may change warps.
    ///
    /// `shared` is free again afterwards. It is not touched if at most two shuffles for each element will do.
    ///
    /// # Compile-time rules
    ///
    /// Both maps have the same number of threads, and the shape of `shared`.
    #[inline(always)]
    #[track_caller]
    pub fn convert_through<To: ThreadMap>(
        self,
        shared: SharedTile<B, T, impl Extent, impl Extent, impl MatrixLayout>,
    ) -> Tile<B, T, To> {
        let (plan, site) = (Choices::<M, To>::PLAN, Location::caller());
        if plan.within_warps && (plan.choices <= 2 || !plan.shuffles) {
            return self.shuffled(site);
        }
        shared.store(self);
        self.thread.team_barrier(site, M::THREADS);
        let converted = shared.load();
        self.thread.team_barrier(site, M::THREADS);
        converted
    }

    /// Registers cannot be indexed, so each choice is fetched, and a thread keeps the one that it wants.
    #[inline(always)]
    fn shuffled<To: ThreadMap>(self, site: Site) -> Tile<B, T, To> {
        let (plan, mut values) = (Choices::<M, To>::PLAN, Fragment::zero());
        let own = self.thread.thread_index() % M::THREADS;
        let (team, (own_source, own_choice)) = (self.thread.thread_index() - own, plan.source(own, 0));
        unroll!(B, To::Length, |index| unroll!(B, Choices<M, To>, |choice| {
            let ((lane, register), chosen) = (plan.source(0, index as u32), plan.source(plan.chooser(choice as u32), 0).1);
            let mut value = self.values[(register + chosen) as usize];
            if plan.shuffles {
                value = self.thread.exchange(site, value, team + own_source + lane);
            }
            if choice == 0 || chosen == own_choice {
                values[index] = value;
            }
        }));
        Tile::new(self.thread, values)
    }
}
