//! One thread's view of a row.
//!
//! A row's *body* is the part that is whole aligned vectors of the output. The few elements before and after it are its
//! *edges*, of which the first threads take two each.

use core::hint::select_unpredictable;
use core::marker::PhantomData;
use core::panic::Location;

use bytemuck::{Pod, Zeroable};
use typenum::{U1, U2, U4, U8};

use super::config::{AccessStride, Config};
use super::team::Team;
use crate::backend::{Address, Backend, Global, Pointer, PointerMut};
use crate::iterator::AnyAlignment;
use crate::kernel::cluster::Cluster;
use crate::layout::{Layout, RowMajor, Stripmined};
use crate::shape::{Divisor, Extent, MatrixCoord, Over, PitchLinearShape};
use crate::tensor::{Element, Float, Fragment, View};
use crate::tile::Tile;
use crate::unroll;

/// The thread map of a tile that is one row high, and belongs wholly to one thread.
pub type Line<Length, Access> = Stripmined<PitchLinearShape<Length, U1>, U1, Access>;

/// A thread's elements of a tile.
pub type Held<T, C> = Over<<C as Config<T>>::Width, <C as Config<T>>::Group>;

pub type Own<B, T, C> = Tile<B, T, Line<Held<T, C>, <C as Config<T>>::Access>>;

pub type Edges<B, T> = Tile<B, T, Line<U2, U1>>;

/// A team of `2^bits` threads of each block takes each row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Teams {
    pub bits: u32,
    /// The rows in all, and in each matrix.
    pub count: u32,
    pub rows: Divisor,
    /// A team prefetches the row this far ahead. If that is 0, it prefetches the weights.
    pub lead: u32,
    /// Always 0, which the compiler cannot know.
    pub zero: u32,
}

impl Teams {
    /// This thread's team, the coordinates of its row's start, and the row's length.
    ///
    /// A team past the last row has a length of 0, but must still come to the barriers.
    #[inline(always)]
    pub fn place<B: Backend, Blocks: Cluster<B>>(
        &self,
        thread: B,
        block_size: u32,
        columns: i32,
    ) -> (Team<B, Blocks>, [i32; 3], i32) {
        let index = Blocks::item(thread) * (block_size >> self.bits) + (thread.thread_index() >> self.bits);
        let (batch, line) = self.rows.divide(index & i32::MAX as u32);
        // The mask changes nothing, but spares the registers for two sign extensions.
        let start = [batch, line, 0].map(|index| index as i32 & i32::MAX);
        (Team::new(thread, 1 << self.bits, block_size), start, if index < self.count { columns } else { 0 })
    }
}

pub struct Row<T, C> {
    /// The elements of the edge before the body, of the body, and of both edges.
    pub head: i32,
    pub length: i32,
    edges: i32,
    /// The thread's index in its team, and its first column of the body.
    member: i32,
    pub first: i32,
    /// The elements that the team holds at once.
    pub step: i32,
    types: PhantomData<(T, C)>,
}

impl<T: Float, C: Config<T>> Row<T, C> {
    /// The row of `length` elements whose body is aligned at `output`.
    #[inline(always)]
    pub fn new<P: Pointer>(output: P, length: i32, [member, size]: [u32; 2]) -> Self {
        let [group, width, access] = [C::Group::VALUE, C::Width::VALUE, C::Access::VALUE].map(|count| count as u32);
        let (first, step) = ((member / group * width + member % group * access) as i32, (size / group * width) as i32);
        let head = ((output.address().misalignment().wrapping_neg() % 16 / size_of::<T>() as u32) as i32).min(length);
        let (head, body) = if C::EDGES { (head, (length - head) & -(access as i32)) } else { (0, length) };
        Self { head, length: body, edges: length - body, member: member as i32, first, step, types: PhantomData }
    }

    /// The same row of an operand, which has no elements unless it `is_there`.
    #[inline(always)]
    pub fn of_operand(&self, is_there: bool) -> Self {
        let (length, edges) = if is_there { (self.length, self.edges) } else { (0, 0) };
        Self { length, edges, ..*self }
    }

    /// The mean of the first few elements.
    #[inline(always)]
    pub fn sample<B: Backend>(&self, x: Global<B, T>) -> f32 {
        let length = self.length + self.edges;
        let sample = if const { C::EDGES || C::THREADS == 1 } {
            let row = View::<_, RowMajor>::packed(x, MatrixCoord::new(1, length));
            Tile::<B, T, Line<C::Sample, C::Access>>::load_as::<AnyAlignment, _, _>(row, [0, 0])
        } else {
            // The mask changes nothing, but spares the iterator its check of the alignment.
            let row = View::<_, RowMajor>::packed(x, MatrixCoord::new(1, length & -(C::Access::VALUE as i32)));
            Tile::load_as::<C::Alignment, _, _>(row, [0, 0])
        };
        sample.cast::<f32>().into_fragment().reduce(|a, b| a + b)
            * x.thread().reciprocal(length.clamp(1, C::Sample::VALUE as i32) as f32)
    }

    /// Loads `N` of the thread's elements of the tile whose first is at `column` of the body, after `skipped` others.
    #[inline(always)]
    pub fn load<B: Backend, N: Extent>(
        &self,
        x: Global<B, T>,
        column: i32,
        skipped: i32,
    ) -> Tile<B, T, Line<N, C::Access>> {
        let own = self.own(x, column);
        if const { C::EDGES } && own.pointer.address().misalignment() != 0 {
            let mut values = Tile::<B, T, Line<N, C::Access>>::zero(x.thread()).into_fragment();
            unroll!(B, Over<N, T::PerVector>, |vector| {
                let from = column + (skipped / C::Access::VALUE as i32 + vector as i32) * AccessStride::<T, C>::VALUE as i32;
                values.set_part(vector, load_unaligned(x.offset(self.head.into()), from, self.length));
            });
            return Tile::<B, T, _>::from_fragment(x.thread(), values);
        }
        Tile::<B, T, _>::load_as::<C::Alignment, _, _>(own, [0, skipped])
    }

    /// Loads the thread's elements of a tile of the input.
    #[inline(always)]
    pub fn load_input<B: Backend>(&self, x: Global<B, T>, column: i32) -> Own<B, T, C> {
        if const { C::IS_GENERAL } { self.load(x, column, 0) } else { self.load_aligned(x, column) }
    }

    /// Loads them from a row that is aligned as the output is.
    #[inline(always)]
    pub fn load_aligned<B: Backend>(&self, x: Global<B, T>, column: i32) -> Own<B, T, C> {
        Tile::load_as::<C::Alignment, _, _>(self.own(x, column), [0, 0])
    }

    /// The thread's elements of a tile, of which the first is at `column` of the body. In this view each bounds check is
    /// against a constant, and takes no register.
    #[inline(always)]
    pub fn own<P: Pointer>(&self, row: P, column: i32) -> View<P, C::Own> {
        View::new(row.offset((self.head + column).into()), C::Own::new(0), MatrixCoord::new(1, self.count(column)))
    }

    /// How many elements the thread has from `column` on. Only a group of one can have part of an access.
    #[inline(always)]
    pub fn count(&self, column: i32) -> i32 {
        let (rest, access, stride) =
            (self.length - column, C::Access::VALUE as i32, AccessStride::<T, C>::VALUE as i32);
        if C::Group::VALUE == 1 { rest } else { ((rest + stride - 1) >> stride.ilog2()) * access }
    }

    /// How many elements of the edges the thread has. It may be over 2, or under 0.
    #[inline(always)]
    pub fn edge_count(&self) -> i32 {
        self.edges - 2 * self.member
    }

    /// The column of the thread's element `index` of the edges.
    #[inline(always)]
    pub fn edge(&self, index: i32) -> i32 {
        let place = 2 * self.member + index;
        if place < self.head { place } else { place + self.length }
    }

    #[inline(always)]
    pub fn load_edges<B: Backend>(&self, x: Global<B, T>) -> Edges<B, f32> {
        let element = |index| read_if(x.offset(self.edge(index).into()), index < self.edge_count());
        Tile::<B, T, _>::from_fragment(x.thread(), [element(0), element(1)].into()).cast()
    }

    #[inline(always)]
    pub fn store_edges<P: PointerMut<Element = T>>(&self, y: P, values: Edges<P::Backend, T>) {
        unroll!(P::Backend, U2, |index| if (index as i32) < self.edge_count() {
            y.offset(self.edge(index as i32).into()).write(values.into_fragment()[index]);
        });
    }
}

#[inline(always)]
fn read_if<P: Pointer>(from: P, is_inside: bool) -> P::Element {
    let mut value = Fragment::<P::Element, U1>::zero();
    from.address().load_if(Location::caller(), &mut value, is_inside);
    value[0]
}

/// The vector at `column` of a row of `length`, from the two aligned vectors that it straddles. At either end of the row
/// those might leave the buffer, so there it takes single elements.
#[inline(always)]
fn load_unaligned<B: Backend, T: Element>(row: Global<B, T>, column: i32, length: i32) -> Fragment<T, T::PerVector> {
    let (from, width) = (row.offset(column.into()), T::PerVector::VALUE as i32);
    if column == 0 || column + width == length {
        return Fragment::from_fn(
            #[inline(always)]
            |index| read_if(from.offset(index as i64), column < length),
        );
    }
    let (bytes, mut words) = (from.address().misalignment(), Fragment::<u32, U8>::zero());
    let (first, site) = (from.cast::<u8>().offset(-i64::from(bytes)).address(), Location::caller());
    first.load_if(site, &mut words[..4], column < length);
    first.offset(16).load_if(site, &mut words[4..], column < length);
    // A register cannot be indexed, so the words move down by each bit of the distance in turn.
    unroll!(B, U2, |bit| words = Fragment::from_fn(
        #[inline(always)]
        |word| select_unpredictable(bytes & 4 << bit == 0, words[word], words[(word + (1 << bit)).min(7)])
    ));
    let shift = if size_of::<T>() < 4 { bytes % 4 * 8 } else { 0 };
    Fragment::<u32, U4>::from_fn(
        #[inline(always)]
        |word| ((u64::from(words[word + 1]) << 32 | u64::from(words[word])) >> shift) as u32,
    )
    .recast()
}
