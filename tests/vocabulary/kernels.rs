//! Kernels that put each iterator to work, on any back end. This file also compiles to PTX, so it uses only `core`.

use core::marker::PhantomData;

use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut};
use warploom::bytemuck::{Pod, Zeroable};
use warploom::iterator::*;
use warploom::layout::*;
use warploom::shape::*;
use warploom::tensor::{Element, Fragment, View};
use warploom::typenum::{U1, U2, U4, U8, U16, U32, U64, U128};
use warploom::unroll;

/// Where a walk starts. Each half of a zip has a *plane* of the memory, with a stride of its own.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Setup {
    pub base: i64,
    pub plane_distance: i64,
    pub stride: i64,
    pub extent: [i32; 2],
    pub origin: [i32; 2],
}

// SAFETY: it is `repr(C)`, and all its fields are integers.
unsafe impl Zeroable for Setup {}

// SAFETY: as above, and each field is 8 bytes, so it has no padding.
unsafe impl Pod for Setup {}

impl Setup {
    #[inline(always)]
    pub fn base_and_stride(self, plane: i64) -> (i64, i64) {
        (self.base + plane * self.plane_distance, self.stride + 16 * plane)
    }
}

/// The first of a command's four words. Two arguments and 32 bits of predicates follow.
pub mod opcode {
    pub const STEP: i32 = 0;
    pub const MOVE_TILES: i32 = 1;
    pub const MOVE_ELEMENTS: i32 = 2;
    pub const ADJUST: i32 = 3;
    pub const LOAD: i32 = 4;
    pub const STORE: i32 = 5;
}

/// An iterator, but for its pointer.
pub trait Case: 'static {
    type Coord: Coordinate;
    type Tiles<P: PointerMut>: TileIteratorMut<Coord = Self::Coord, View: Planes<P>, Fragment: Flat<P::Element>>;

    /// Sets the mask or the k-group index, whichever the iterator has.
    #[inline(always)]
    fn adjust<P: PointerMut>(_tiles: &mut Self::Tiles<P>, _index: i32, _mask: Predicates) {}
}

pub struct Predicated<L, M, A, V = AnyAlignment, O = ResidueFirst>(PhantomData<(L, M, A, V, O)>);
pub struct Transposes<L, M, A, V = AnyAlignment>(PhantomData<(L, M, A, V)>);
pub struct Regular<L, M, A>(PhantomData<(L, M, A)>);
pub struct Mma<L, M, Partitions = U1, GroupSize = U1>(PhantomData<(L, M, Partitions, GroupSize)>);
pub struct Zipped<First, Second>(PhantomData<(First, Second)>);

impl<L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder> Case
    for Predicated<L, M, A, V, O>
{
    type Coord = L::Coord;
    type Tiles<P: PointerMut> = PredicatedTileIterator<P, L, M, A, V, O>;

    #[inline(always)]
    fn adjust<P: PointerMut>(tiles: &mut Self::Tiles<P>, _index: i32, mask: Predicates) {
        tiles.set_mask(mask);
    }
}

impl<L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment> Case for Transposes<L, M, A, V> {
    type Coord = L::Coord;
    type Tiles<P: PointerMut> = Transposing<PredicatedTileIterator<P, L, M, A, V, ResidueFirst>>;

    #[inline(always)]
    fn adjust<P: PointerMut>(tiles: &mut Self::Tiles<P>, _index: i32, mask: Predicates) {
        tiles.set_mask(mask);
    }
}

impl<L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>> Case for Regular<L, M, A> {
    type Coord = L::Coord;
    type Tiles<P: PointerMut> = RegularTileIterator<P, L, M, A>;
}

impl<L: Layout<Coord = MatrixCoord>, M: MmaMap, Partitions: Extent, GroupSize: Extent> Case
    for Mma<L, M, Partitions, GroupSize>
{
    type Coord = MatrixCoord;
    type Tiles<P: PointerMut> = MmaTileIterator<P, L, M, Partitions, GroupSize>;

    #[inline(always)]
    fn adjust<P: PointerMut>(tiles: &mut Self::Tiles<P>, index: i32, _mask: Predicates) {
        tiles.set_k_group_index(index);
    }
}

impl<First: Case, Second: Case<Coord = First::Coord>> Case for Zipped<First, Second> {
    type Coord = First::Coord;
    type Tiles<P: PointerMut> = Zip<First::Tiles<P>, Second::Tiles<P>>;
}

/// Access `i` follows bit `i` of `bits`, and those past the 32nd are allowed.
#[inline(always)]
fn predicates(bits: i32) -> Predicates {
    (0..32).fold(Predicates::ALL, |predicates, access| predicates.with(access, bits >> access & 1 == 1))
}

/// A view, or pairs of views, over successive planes.
pub trait Planes<P> {
    const COUNT: i64;
    fn over(memory: P, setup: Setup, plane: i64) -> Self;
}

impl<P: Pointer, L: Layout> Planes<P> for View<P, L> {
    const COUNT: i64 = 1;

    #[inline(always)]
    fn over(memory: P, setup: Setup, plane: i64) -> Self {
        let (base, stride) = setup.base_and_stride(plane);
        View::new(memory.offset(base), L::new(stride), L::Coord::from_ranks(setup.extent))
    }
}

impl<P: Pointer, First: Planes<P>, Second: Planes<P>> Planes<P> for (First, Second) {
    const COUNT: i64 = First::COUNT + Second::COUNT;

    #[inline(always)]
    fn over(memory: P, setup: Setup, plane: i64) -> Self {
        (First::over(memory, setup, plane), Second::over(memory, setup, plane + First::COUNT))
    }
}

/// A fragment, or pairs of fragments, as a run of elements in a log. Each call moves past the run.
pub trait Flat<T: Element> {
    fn take<B: Backend>(log: &mut GlobalMut<B, T>) -> Self;
    fn put<B: Backend>(self, log: &mut GlobalMut<B, T>);
}

impl<T: Element, N: Extent> Flat<T> for Fragment<T, N> {
    #[inline(always)]
    fn take<B: Backend>(log: &mut GlobalMut<B, T>) -> Self {
        let mut fragment = Self::zero();
        unroll!(B, N, |index| fragment[index] = log.offset(index as i64).read());
        *log = log.offset(N::VALUE as i64);
        fragment
    }

    #[inline(always)]
    fn put<B: Backend>(self, log: &mut GlobalMut<B, T>) {
        unroll!(B, N, |index| log.offset(index as i64).write(self[index]));
        *log = log.offset(N::VALUE as i64);
    }
}

impl<T: Element, First: Flat<T>, Second: Flat<T>> Flat<T> for (First, Second) {
    #[inline(always)]
    fn take<B: Backend>(log: &mut GlobalMut<B, T>) -> Self {
        (First::take(log), Second::take(log))
    }

    #[inline(always)]
    fn put<B: Backend>(self, log: &mut GlobalMut<B, T>) {
        self.0.put(log);
        self.1.put(log);
    }
}

/// How much there is of each thing in a walk: the map's threads, the script's commands and the memory's elements.
pub type Sizes = [u32; 3];

/// Follows `script` as each thread of the map in turn. Loads go to `log`, and stores come from it.
#[inline(always)]
fn follow<C: Case, P: PointerMut>(
    memory: P,
    mut log: GlobalMut<P::Backend, P::Element>,
    script: Global<P::Backend, i32>,
    setup: Setup,
    [threads, commands, _]: Sizes,
) {
    for thread in 0..threads {
        let mut tiles = C::Tiles::<P>::new(Planes::over(memory, setup, 0), thread, C::Coord::from_ranks(setup.origin));
        for command in 0..i64::from(commands) {
            let words = script.offset(4 * command).load::<U4>();
            let (pair, predicates) = (C::Coord::from_ranks([words[1], words[2]]), predicates(words[3]));
            match words[0] {
                opcode::STEP => tiles.step(words[1]),
                opcode::MOVE_TILES => tiles.move_tiles(pair),
                opcode::MOVE_ELEMENTS => tiles.move_elements(words[1].into()),
                opcode::ADJUST => C::adjust::<P>(&mut tiles, words[1], predicates),
                opcode::LOAD => tiles.load_with(pair, predicates).put(&mut log),
                opcode::STORE => tiles.store_with(pair, predicates, Flat::take(&mut log)),
                _ => memory.thread().require(false, "each command has a known opcode"),
            }
        }
    }
}

pub const SHARED_BYTES: usize = 48 << 10;

/// One thread plays all those of the map, so that a CPU can run every case. With `SHARED`, it works on a copy of
/// `memory` in shared memory.
#[warploom::kernel(threads = 1, shared_bytes = if SHARED { SHARED_BYTES } else { 0 })]
pub fn walk<B: Backend, T: Element, C: Case, const SHARED: bool>(
    thread: B,
    memory: GlobalMut<B, T>,
    log: GlobalMut<B, T>,
    script: Global<B, i32>,
    setup: Setup,
    sizes: Sizes,
) {
    if SHARED {
        copy(memory, thread.shared(), sizes[2]);
        follow::<C, _>(thread.shared(), log, script, setup, sizes);
        copy(thread.shared(), memory, sizes[2]);
    } else {
        follow::<C, _>(memory, log, script, setup, sizes);
    }
}

#[inline(always)]
fn copy<T: Element>(from: impl Pointer<Element = T>, to: impl PointerMut<Element = T>, length: u32) {
    for index in 0..i64::from(length) {
        to.offset(index).write(from.offset(index).read());
    }
}

/// Turns a row-major matrix into a column-major one, with a whole block of threads. Each block takes a strip of
/// columns. `In` loads a tile along its rows into shared memory, laid out as `L`, and `Out` stores it down its columns.
#[warploom::kernel(threads = In::THREADS, shared_bytes = In::THREADS as usize * In::Length::VALUE * size_of::<T>())]
pub fn reorder<B: Backend, T: Element, L: Layout<Coord = MatrixCoord>, In: ThreadMap, Out: ThreadMap>(
    thread: B,
    from: Global<B, T>,
    to: GlobalMut<B, T>,
    extent: MatrixCoord,
) {
    let [columns, rows] = In::tile().ranks();
    let (index, origin) = (thread.thread_index(), MatrixCoord::new(0, columns * thread.block_index().x as i32));
    let mut from = PredicatedTileIterator::<_, RowMajor, In, Rows>::new(View::packed(from, extent), index, origin);
    let mut to = PredicatedTileIterator::<_, ColumnMajor, Out, Rows>::new(View::packed(to, extent), index, origin);
    let tile = View::<_, L>::packed(thread.shared::<T>(), MatrixCoord::new(rows, columns));
    let by_rows = RegularTileIterator::<_, L, In, Rows>::new(tile, index, MatrixCoord::default());
    let by_columns = RegularTileIterator::<_, L, Transposed<Out>, Rows>::new(tile, index, MatrixCoord::default());
    for _ in 0..from.tile_count() {
        by_rows.store(from.load_and_advance());
        thread.barrier();
        to.store_and_advance(by_columns.load());
        thread.barrier();
    }
}

pub type Strips<C, S, Threads, Access = U1> = Stripmined<PitchLinearShape<C, S>, Threads, Access>;
pub type Raked<C, S, Threads, LanesC, LanesS> =
    WarpRaked<PitchLinearShape<C, S>, Threads, PitchLinearShape<LanesC, LanesS>, U8>;
pub type Squares<C, S, Threads> = ThreadTile2d<PitchLinearShape<C, S>, Threads>;
pub type Policy<R, C, Lanes, M, N, K = U1> = SimtPolicy<MatrixShape<R, C>, Lanes, GemmShape<M, N, K>>;

type Fma = Policy<U4, U8, RowMajorInterleaved<U2>, U2, U2>;
type Dp4a = Policy<U4, U8, ColumnMajorInterleaved<U2>, U4, U4, U4>;

pub type Unaligned = Walk<u32, Predicated<RowMajor, Strips<U16, U4, U8, U4>, Rows>, false>;
pub type AlignedInOrder = Walk<u16, Predicated<ColumnMajor, Strips<U32, U4, U8, U8>, Rows, Aligned, InOrder>, false>;
pub type TransposedSquares = Walk<u8, Transposes<PitchLinear, Squares<U16, U8, U8>, Contiguous>, false>;
pub type Congruous = Walk<u16, Regular<VoltaCongruous, Raked<U64, U8, U32, U8, U4>, Strided>, true>;
pub type Crosswise = Walk<u16, Regular<RowMajorVoltaCrosswise, Raked<U32, U16, U64, U4, U8>, Columns>, true>;
pub type SlicedA = Walk<u32, Mma<ColumnMajor, SimtA<MatrixShape<U16, U1>, Fma>, U2, U2>, true>;
pub type InterleavedB = Walk<u8, Mma<RowMajorInterleaved<U4>, SimtB<MatrixShape<U4, U32>, Dp4a>>, true>;
pub type Sums = Walk<u64, Mma<ColumnMajor, SimtC<MatrixShape<U8, U16>, Fma, ColumnMajor>>, false>;
pub type TensorCoreB = Walk<u16, Mma<RowMajorVoltaBCongruous, VoltaB<U32, RowMajorVoltaBCongruous>>, true>;
pub type Pair = Walk<u32, Zipped<PairHalf<AnyAlignment>, PairHalf<Aligned>>, false>;
pub type PairHalf<V> = Predicated<PitchLinear, Strips<U8, U2, U4, U2>, Strided, V>;

pub type ReorderAlone = Reorder<u32, RowMajor, Strips<U8, U2, U1, U8>, Strips<U2, U8, U1, U2>>;
pub type ReorderSwizzled = Reorder<u16, RowMajorVoltaCongruous, Raked<U64, U32, U128, U8, U4>, Strips<U32, U64, U128>>;

warploom::instantiate!(
    walk_unaligned = Unaligned,
    walk_aligned_in_order = AlignedInOrder,
    walk_transposed_squares = TransposedSquares,
    walk_congruous = Congruous,
    walk_crosswise = Crosswise,
    walk_sliced_a = SlicedA,
    walk_interleaved_b = InterleavedB,
    walk_sums = Sums,
    walk_tensor_core_b = TensorCoreB,
    walk_pair = Pair,
    reorder_alone = ReorderAlone,
    reorder_swizzled = ReorderSwizzled,
);
