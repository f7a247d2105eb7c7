//! MMAs on tiles: by `wgmma` on Hopper, by `mma.sync` before it, and for `f32` by FMAs.

use core::marker::PhantomData;

use bytemuck::cast;
use half::{bf16, f16};
use typenum::{U4, U16, U64};

use super::GpuBlock;
use super::spread::{Length, Plan, Shape, Spreads, Values};
use crate::backend::{Address, Hopper, Math, Pointer, Shared, Site, TensorCoreElement, WARPGROUP_SIZE};
use crate::block::handle::Call;
use crate::block::mma::InSharedMemory;
use crate::layout::{MatrixLayout, Swizzled128, TensorOpC, ThreadMap, WarpgroupC};
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord, Over};
use crate::tensor::{Element, Float, FloatKind, Fragment};
use crate::tile::internal::Place;
use crate::tile::{Mma, Pending, SharedStorage, SharedTile, Tile};
use crate::unroll;

type StageOf<B, T, R, C, Order> = SharedTile<B, T, R, C, <Order as MatrixLayout>::With<Swizzled128<T>>>;

/// The tile in `stage`, as elements of `U`.
#[inline]
fn shared<B: Hopper, P: Plan, T: Float, U: Element, X: InSharedMemory<GpuBlock<B, P>, T>>(
    call: Call,
    stage: &X,
) -> StageOf<B, U, X::Rows, X::Columns, X::Order> {
    SharedTile::at(Place::of_tile(stage.stage(call).cast()))
}

#[inline]
fn element<B: Hopper, T: Float>(
    site: Site,
    tile: SharedTile<B, T, impl Extent, impl Extent, impl MatrixLayout>,
    place: [i32; 2],
) -> f32 {
    let ((view, _), mut value) = (tile.view(), [T::zero()]);
    let pointer: Shared<B, T> = view.pointer.offset(view.layout.offset(MatrixCoord::from(place)));
    pointer.address().load(site, &mut value);
    pointer.thread().cast(value[0])
}

/// Where an accumulator's element `index` is among a thread's two rows of `N / 4`.
#[inline]
fn in_rows<N: Extent>(index: usize) -> usize {
    index / 2 % 2 * (N::VALUE / 4) + index / 4 * 2 + index % 2
}

/// A thread's two rows, in the order of the accumulator's map `M`.
#[inline]
fn in_map<B: Hopper, T: Element, U: Element, N: Extent, M: ThreadMap>(thread: B, rows: &[T]) -> Tile<B, U, M> {
    let mut fragment = Fragment::zero();
    unroll!(B, M::Length, |index| fragment[index] = cast(rows[in_rows::<N>(index)]));
    Tile::from_fragment(thread, fragment)
}

pub trait HalfFloat: Float + TensorCoreElement<Sum = f32> {}

impl HalfFloat for f16 {}
impl HalfFloat for bf16 {}

/// The left operand of an MMA. `U` is the same type as `T`, but is known to suit the tensor cores.
pub trait Left<B: Hopper, P: Plan, T: Float> {
    /// The operand's columns, which are the MMA's K.
    type Depth: Extent;

    fn by_warpgroup<U: HalfFloat, K: Extent, N: Extent, L: MatrixLayout, const ADDS: bool>(
        &self,
        call: Call,
        accumulator: Tile<B, f32, WarpgroupC<N>>,
        right: SharedTile<B, U, K, N, L>,
    ) -> Pending<B, f32, WarpgroupC<N>>;

    fn by_warp<U: HalfFloat, K: Extent, N: Extent, L: MatrixLayout>(
        &self,
        call: Call,
        accumulator: &mut Fragment<f32, <TensorOpC<U16, N> as ThreadMap>::Length>,
        right: SharedTile<B, U, K, N, L>,
    );

    /// The element at `own` in the fragment that the thread `owner` would hold. `owner` has the same rows as the
    /// caller.
    fn element(&self, call: Call, thread: B, owner: u32, own: [usize; 2]) -> f32;

    fn refill(&mut self, _: Call) {}

    fn release(self, _: Call);
}

pub struct Stage<X>(pub X);

impl<B: Hopper, P: Plan, T: Float, X: InSharedMemory<GpuBlock<B, P>, T>> Left<B, P, T> for Stage<X> {
    type Depth = X::Columns;

    #[inline]
    fn by_warpgroup<U: HalfFloat, K: Extent, N: Extent, L: MatrixLayout, const ADDS: bool>(
        &self,
        call: Call,
        accumulator: Tile<B, f32, WarpgroupC<N>>,
        right: SharedTile<B, U, K, N, L>,
    ) -> Pending<B, f32, WarpgroupC<N>> {
        let warpgroup = if P::THREADS > WARPGROUP_SIZE { self.0.block(call).warp / 4 } else { 0 };
        let left = shared::<B, P, T, U, X>(call, &self.0).part::<U64, X::Columns>(warpgroup, 0);
        if ADDS { accumulator.mma(left, right) } else { crate::tile::mma(left, right) }
    }

    #[inline]
    fn by_warp<U: HalfFloat, K: Extent, N: Extent, L: MatrixLayout>(
        &self,
        call: Call,
        accumulator: &mut Fragment<f32, <TensorOpC<U16, N> as ThreadMap>::Length>,
        right: SharedTile<B, U, K, N, L>,
    ) {
        let left = shared::<B, P, T, U, X>(call, &self.0).part::<U16, X::Columns>(self.0.block(call).warp, 0);
        <TensorOpC<U16, N> as Mma<B, f32, _, _>>::multiply(call.0, accumulator, left, right);
    }

    #[inline]
    fn element(&self, call: Call, _: B, owner: u32, [row, column]: [usize; 2]) -> f32 {
        let [row, _] = Spreads::<P, X::Rows, typenum::U1>::place(owner, row);
        let column = (column / 2 * 8 + column % 2) as i32 + 2 * (owner % 4) as i32;
        element(call.0, shared::<B, P, T, T, X>(call, &self.0), [row, column])
    }

    #[inline]
    fn refill(&mut self, call: Call) {
        self.0.refill(call);
    }

    #[inline]
    fn release(self, call: Call) {
        self.0.release(call);
    }
}

/// A thread's two rows of a tile with `K` columns.
pub struct Registers<'a, T, K>(&'a [T], PhantomData<K>);

impl<'a, T, K> Registers<'a, T, K> {
    #[inline]
    pub fn new(rows: &'a [T]) -> Self {
        Self(rows, PhantomData)
    }
}

impl<B: Hopper, P: Plan, T: Float, Depth: Extent> Left<B, P, T> for Registers<'_, T, Depth> {
    type Depth = Depth;

    #[inline]
    fn by_warpgroup<U: HalfFloat, K: Extent, N: Extent, L: MatrixLayout, const ADDS: bool>(
        &self,
        _: Call,
        accumulator: Tile<B, f32, WarpgroupC<N>>,
        right: SharedTile<B, U, K, N, L>,
    ) -> Pending<B, f32, WarpgroupC<N>> {
        accumulator.mma(in_map::<B, T, U, Depth, WarpgroupC<Depth>>(right.view().0.pointer.thread(), self.0), right)
    }

    #[inline]
    fn by_warp<U: HalfFloat, K: Extent, N: Extent, L: MatrixLayout>(
        &self,
        call: Call,
        accumulator: &mut Fragment<f32, <TensorOpC<U16, N> as ThreadMap>::Length>,
        right: SharedTile<B, U, K, N, L>,
    ) {
        let left = in_map::<B, T, U, Depth, TensorOpC<U16, Depth>>(right.view().0.pointer.thread(), self.0);
        <TensorOpC<U16, N> as Mma<B, f32, _, _>>::multiply(call.0, accumulator, left, right);
    }

    #[inline]
    fn element(&self, call: Call, thread: B, owner: u32, [row, column]: [usize; 2]) -> f32 {
        thread.cast(thread.exchange(call.0, self.0[row * Depth::VALUE / 4 + column], owner))
    }

    #[inline]
    fn release(self, _: Call) {}
}

impl<B: Hopper, P: Plan> GpuBlock<B, P> {
    #[inline]
    pub(super) fn multiply<
        T: Float,
        M: Extent,
        N: Extent,
        X: Left<B, P, T>,
        Y: InSharedMemory<Self, T>,
        const ADDS: bool,
    >(
        self,
        call: Call,
        accumulator: &mut Values<P, f32, M, N>,
        mut left: X,
        mut right: Y,
    ) {
        const {
            let rows = (P::THREADS / WARPGROUP_SIZE * 64) as usize;
            rule!(M::VALUE == rows, "on a GPU a product has the {} rows of the program's tile, not {}", rows, M::VALUE);
            rule!(
                matches!(N::VALUE, 32 | 64 | 128 | 256),
                "on a GPU a product has 32, 64, 128 or 256 columns, not {}",
                N::VALUE
            );
        }
        if const { matches!(T::KIND, FloatKind::F16) } {
            self.by_tensor_cores::<T, f16, N, X, Y, ADDS>(call, accumulator, &mut left, &mut right);
        } else if const { matches!(T::KIND, FloatKind::Bf16) } {
            self.by_tensor_cores::<T, bf16, N, X, Y, ADDS>(call, accumulator, &mut left, &mut right);
        } else {
            left.refill(call);
            right.refill(call);
            self.by_fmas::<T, M, N, X, Y>(call, accumulator, &left, &right);
        }
        left.release(call);
        right.release(call);
    }

    #[inline]
    fn by_tensor_cores<
        T: Float,
        U: HalfFloat,
        N: Extent,
        X: Left<B, P, T>,
        Y: InSharedMemory<Self, T>,
        const ADDS: bool,
    >(
        self,
        call: Call,
        accumulator: &mut [f32],
        left: &mut X,
        right: &mut Y,
    ) {
        let tile: StageOf<B, U, Y::Rows, N, Y::Order> = SharedTile::at(Place::of_tile(right.stage(call).cast()));
        // Only the simulator has both sets of instructions, and to compile the other would double the time.
        let results = if const { !matches!(B::IS_HOPPER, Some(false)) } && self.thread.is_hopper() {
            let pending = left.by_warpgroup::<U, _, N, _, ADDS>(
                call,
                in_map::<B, f32, f32, N, _>(self.thread, accumulator),
                tile,
            );
            left.refill(call);
            right.refill(call);
            pending.wait().into_fragment()
        } else if const { !matches!(B::IS_HOPPER, Some(true)) } {
            let mut results = in_map::<B, f32, f32, N, TensorOpC<U16, N>>(self.thread, accumulator).into_fragment();
            left.by_warp(call, &mut results, tile);
            results.recast()
        } else {
            return;
        };
        unroll!(B, <WarpgroupC<N> as ThreadMap>::Length, |index| accumulator[in_rows::<N>(index)] = results[index]);
    }

    #[inline]
    fn by_fmas<T: Float, M: Extent, N: Extent, X: Left<B, P, T>, Y: InSharedMemory<Self, T>>(
        self,
        call: Call,
        accumulator: &mut Values<P, f32, M, N>,
        left: &X,
        right: &Y,
    ) {
        let (thread, right) = (self.thread.thread_index(), shared::<B, P, T, T, Y>(call, right));
        // Each lane of a quad has a quarter of the depth. The pin keeps the loop over them rolled.
        for lane in 0..self.thread.pin(4) {
            self.thread.keep_rolled();
            unroll!(B, Over<X::Depth, U4>, |column| {
                let (owner, depth) = (thread & !3 | lane, (column / 2 * 8 + column % 2) as i32 + 2 * lane as i32);
                let factor = |row| left.element(call, self.thread, owner, [row, column]);
                let factors = [factor(0), factor(1)];
                unroll!(B, Over<Length<P, M, N>, typenum::U2>, |index| {
                    let value = element(call.0, right, [depth, Spreads::<P, M, N>::place(thread, index)[1]]);
                    accumulator[index] = self.thread.fma(factors[0], value, accumulator[index]);
                    accumulator[N::VALUE / 4 + index] =
                        self.thread.fma(factors[1], value, accumulator[N::VALUE / 4 + index]);
                });
            });
        }
    }
}
