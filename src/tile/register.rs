//! A tile in the registers of its threads.

use core::marker::PhantomData;

use crate::backend::{Backend, Math};
use crate::layout::{AsMatrix, Partition, ThreadMap, Transposed, each};
use crate::rule::rule;
use crate::shape::{Coordinate, MatrixCoord};
use crate::tensor::{Element, Fragment};

/// A tile of `T` in registers, which the thread map `M` shares out among threads. Each holds its own fragment.
///
/// Its threads are `M::THREADS` neighbours that start at a multiple of that: a warp, a warpgroup or the block. They
/// must all make the same calls. Coordinates are (row, column), and the lines of a pitch-linear map are rows.
///
/// Its operators take anything that [broadcasts](super::Broadcast) over it. A tile of another map does not, until it is
/// [converted](Self::convert).
///
/// ```
/// use warploom::backend::{Backend, GlobalMut, Simulator};
/// use warploom::layout::TensorOpC;
/// use warploom::tensor::Tensor;
/// use warploom::tile::Tile;
/// use warploom::typenum::{U8, U16};
///
/// #[warploom::kernel(threads = 32)]
/// fn table<B: Backend>(thread: B, out: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let products = Tile::<B, i32, TensorOpC<U16, U8>>::from_fn(thread, |row, column| row * column);
///     (products + 1).mask(|row, column| column <= row, -1).cast::<f32>().store(out, [0, 0]);
/// }
///
/// let mut out = [0.0; 9];
/// assert!(Table::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (3, 3))).is_clean());
/// assert_eq!(out, [1.0, -1.0, -1.0, 1.0, 2.0, -1.0, 1.0, 3.0, 5.0]);
/// ```
#[doc(alias = "rt", alias = "register tile")]
#[must_use]
pub struct Tile<B, T: Element, M: ThreadMap> {
    pub(super) thread: B,
    pub(super) values: Fragment<T, M::Length>,
    map: PhantomData<M>,
}

impl<B: Copy, T: Element, M: ThreadMap> Copy for Tile<B, T, M> {}

impl<B: Copy, T: Element, M: ThreadMap> Clone for Tile<B, T, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend, T: Element, M: ThreadMap> Tile<B, T, M> {
    /// The tile's numbers of rows and columns.
    pub const EXTENT: MatrixCoord = MatrixCoord::new(Self::PARTITION.tile[0], Self::PARTITION.tile[1]);

    pub(super) const PARTITION: Partition = AsMatrix::<M>::PARTITION;

    /// Makes a tile from each thread's `fragment`, whose elements are in the order of the map.
    #[inline(always)]
    #[track_caller]
    pub fn from_fragment(thread: B, fragment: Fragment<T, M::Length>) -> Self {
        thread.expect_threads(M::THREADS);
        Self::new(thread, fragment)
    }

    /// This thread's elements, in the order of the map.
    #[inline(always)]
    pub fn into_fragment(self) -> Fragment<T, M::Length> {
        self.values
    }

    /// A tile of zeros.
    #[inline(always)]
    #[track_caller]
    pub fn zero(thread: B) -> Self {
        Self::from_fragment(thread, Fragment::zero())
    }

    /// A tile whose elements are `element(row, column)`.
    #[inline(always)]
    #[track_caller]
    pub fn from_fn(thread: B, element: impl Fn(i32, i32) -> T) -> Self {
        Self::zero(thread).map_at(
            #[inline(always)]
            |_, row, column| element(row, column),
        )
    }

    /// Applies `function` to each element, with its row and its column within the tile.
    #[inline(always)]
    pub fn map_at<U: Element>(self, function: impl Fn(T, i32, i32) -> U) -> Tile<B, U, M> {
        self.with(
            #[inline(always)]
            |index| {
                let MatrixCoord { row, column } = self.coordinate(index);
                function(self.values[index], row, column)
            },
        )
    }

    /// Keeps each element for which `keep(row, column)` holds, and replaces the others with `fill`.
    #[doc(alias = "where")]
    #[inline(always)]
    pub fn mask(self, keep: impl Fn(i32, i32) -> bool, fill: T) -> Self {
        self.map_at(
            #[inline(always)]
            |value, row, column| if keep(row, column) { value } else { fill },
        )
    }

    /// Converts each element to `U`, by [`Math::cast`].
    #[inline(always)]
    pub fn cast<U: Element>(self) -> Tile<B, U, M> {
        Tile::new(self.thread, self.thread.cast_all(self.values))
    }

    /// The transpose. No element moves, since the map is transposed with it.
    #[inline(always)]
    pub fn transposed(self) -> Tile<B, T, Transposed<M>> {
        Tile::new(self.thread, self.values)
    }

    /// The subtile with the map `Part` at this `row` and `column`, which count in subtiles.
    ///
    /// For the subtile to stay in registers, `row` and `column` must be constants, as those of an
    /// [`unroll!`](crate::unroll) are. The simulator checks that they lie within the tile.
    ///
    /// # Compile-time rules
    ///
    /// The shape of `Part` divides the tile's, and no element changes threads.
    #[doc(alias = "subtile")]
    #[inline(always)]
    #[track_caller]
    pub fn part<Part: ThreadMap>(self, row: usize, column: usize) -> Tile<B, T, Part> {
        const { check_parts(&Self::PARTITION, &AsMatrix::<Part>::PARTITION) }
        let extent = Tile::<B, T, Part>::EXTENT;
        let origin = MatrixCoord::new(row as i32 * extent.row, column as i32 * extent.column);
        let is_inside = origin.row < Self::EXTENT.row && origin.column < Self::EXTENT.column;
        self.thread.expect(is_inside, "a part lies within its tile");
        let element = |index: usize| (origin + AsMatrix::<Part>::element_offset(index)).ranks();
        let values = Fragment::from_fn(
            #[inline(always)]
            |index| self.values[Self::PARTITION.elements.index_at(element(index))],
        );
        Tile::new(self.thread, values)
    }

    /// The row and the column, within the tile, of element `index` of this thread's fragment.
    #[inline(always)]
    pub fn coordinate(self, index: usize) -> MatrixCoord {
        AsMatrix::<M>::initial_offset(self.thread.thread_index()) + AsMatrix::<M>::element_offset(index)
    }

    /// In the simulator, [prints](Backend::print) the tile as a matrix, under `name`. All its threads call this.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::layout::Stripmined;
    /// use warploom::prelude::*;
    /// use warploom::shape::PitchLinearShape;
    /// use warploom::tile::Tile;
    /// use warploom::typenum::{U2, U4};
    ///
    /// type Map = Stripmined<PitchLinearShape<U4, U2>, U4>;
    ///
    /// #[warploom::kernel(threads = 4)]
    /// fn show<B: Backend>(thread: B) {
    ///     Tile::<B, i32, Map>::from_fn(thread, |row, column| 10 * row + column).print("places");
    /// }
    ///
    /// assert!(Show::simulate(&Simulator::new(), 1).printed().ends_with("places, 2 x 4:\n  0  1  2  3\n 10 11 12 13\n"));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn print(self, name: &str) {
        let site = core::panic::Location::caller();
        crate::unroll!(B, M::Length, |index| {
            let MatrixCoord { row, column } = self.coordinate(index);
            self.thread.print_element(site, name, [M::THREADS, index as u32], [row, column], &self.values[index]);
        });
    }

    #[inline(always)]
    pub(super) fn new(thread: B, values: Fragment<T, M::Length>) -> Self {
        Self { thread, values, map: PhantomData }
    }

    /// The tile of this map whose fragment has `element(index)` at each index.
    #[inline(always)]
    pub(super) fn with<U: Element>(self, element: impl Fn(usize) -> U) -> Tile<B, U, M> {
        Tile::new(self.thread, Fragment::from_fn(element))
    }
}

#[track_caller]
const fn check_parts(whole: &Partition, part: &Partition) {
    let ([rows, columns], [height, width]) = (whole.tile, part.tile);
    rule!(
        rows % height == 0 && columns % width == 0,
        "parts of {} x {} do not divide a {} x {} tile",
        height,
        width,
        rows,
        columns
    );
    let mut stays = whole.has_threads_of(part, 0) && whole.has_threads_of(part, 1);
    each!(number, 0..rows / height * (columns / width), {
        each!(index, 0..part.elements.count() as u32, {
            let [row, column] = part.elements.offset(index);
            let wanted = [row + number % (rows / height) * height, column + number / (rows / height) * width];
            let found = whole.elements.offset(whole.elements.index_at(wanted) as u32);
            stays &= found[0] == wanted[0] && found[1] == wanted[1];
        });
    });
    rule!(
        stays,
        "the threads of a {} x {} part hold other elements than they do of the tile: `convert` the tile first",
        height,
        width
    );
}
