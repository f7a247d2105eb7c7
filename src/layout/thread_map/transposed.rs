//! Maps made from other maps by exchanging axes.

use core::marker::PhantomData;

use super::ThreadMap;
use crate::Sealed;
use crate::layout::Partition;

/// The thread map `M` with its axes exchanged. A fragment loaded with `M` and stored with this is stored transposed.
///
/// If `M` puts element `e` of thread `t` at `(x, y)`, this map puts it at `(y, x)`. So fragments keep `M`'s order and
/// length, and theirs is the one case in which `s` runs faster than `c`.
///
/// The picture is the transpose of `Stripmined<PitchLinearShape<U8, U4>, U8, U2>`. Each cell is
/// `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("transposed"))]
///
/// ```
/// # use warploom::layout::{Stripmined, ThreadMap, Transposed};
/// # use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// # use warploom::typenum::{U2, U4, U8};
/// type Rows = Stripmined<PitchLinearShape<U8, U4>, U8, U2>;
/// assert_eq!(Transposed::<Rows>::tile(), PitchLinearCoord::new(4, 8));
/// for (t, e) in (0..8).flat_map(|t| (0..4).map(move |e| (t, e))) {
///     let old = Rows::initial_offset(t) + Rows::element_offset(e);
///     let new = Transposed::<Rows>::initial_offset(t) + Transposed::<Rows>::element_offset(e);
///     assert_eq!(new, PitchLinearCoord::new(old.strided, old.contiguous));
/// }
/// ```
#[doc(alias = "TransposePitchLinearThreadMapSimt", alias = "TransposePitchLinearThreadMap2DThreadTile")]
pub struct Transposed<M>(PhantomData<M>);

impl<M> Sealed for Transposed<M> {}

impl<M: ThreadMap> ThreadMap for Transposed<M> {
    type Coord = M::Coord;
    type Length = M::Length;
    const PARTITION: Partition = M::PARTITION.transposed();
}

/// The [`ThreadTile2d`](super::ThreadTile2d) thread map `M`, with each 4 x 4 access transposed in the fragment.
///
/// It describes the fragments of a [`Transposing`](crate::iterator::Transposing) iterator. Element `x` of an access's
/// line `y` has the index `4 * x + y`, so in each thread:
///
/// ```text
/// element 16 * a + 4 * x + y = element 16 * a + 4 * y + x of M
/// ```
///
/// The picture is of `StridedFirst<ThreadTile2d<PitchLinearShape<U8, U16>, U4>>`. Each cell is
/// `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("strided-first"))]
///
/// ```
/// # use warploom::layout::{StridedFirst, ThreadMap, ThreadTile2d};
/// # use warploom::shape::PitchLinearShape;
/// # use warploom::typenum::{U4, U8, U16};
/// type Squares = ThreadTile2d<PitchLinearShape<U8, U16>, U4>;
/// for (a, x, y) in (0..32).map(|e| (e / 16, e / 4 % 4, e % 4)) {
///     let offset = StridedFirst::<Squares>::element_offset(16 * a + 4 * x + y);
///     assert_eq!(offset, Squares::element_offset(16 * a + 4 * y + x));
/// }
/// ```
pub struct StridedFirst<M>(PhantomData<M>);

impl<M> Sealed for StridedFirst<M> {}

impl<M: ThreadMap> ThreadMap for StridedFirst<M> {
    type Coord = M::Coord;
    type Length = M::Length;
    const PARTITION: Partition = M::PARTITION.with_accesses_transposed();
}

/// The map `M` over (row, column), as a tile takes it, whatever the order of the layout.
pub(crate) struct AsMatrix<M>(PhantomData<M>);

impl<M> Sealed for AsMatrix<M> {}

impl<M: ThreadMap> ThreadMap for AsMatrix<M> {
    type Coord = crate::shape::MatrixCoord;
    type Length = M::Length;
    const PARTITION: Partition = M::PARTITION.as_matrix();
}
