//! Matrix products by scalar FMAs, for any map on any back end.

use super::{Mma, synchronous};
use crate::backend::{Address, Backend, Math, Pointer, Site};
use crate::layout::{
    MatrixLayout, SimtC, Stripmined, ThreadMap, ThreadMapOf, ThreadTile2d, Transposed, WarpRaked, WarpStriped,
};
use crate::shape::{Extent, MatrixCoord};
use crate::tensor::{Element, Fragment, Scalar};
use crate::tile::{PerColumn, PerRow, SharedTile, Tile};

macro_rules! by_fmas {
    ($($map:ident<$($parameter:ident),*>),*) => {$(
        synchronous!($map<$($parameter),*>);

        #[diagnostic::do_not_recommend]
        impl<B: Backend, S: Scalar, T: Element, R: Extent, K: Extent, Left, D: Extent, C: Extent, Right, $($parameter),*>
            Mma<B, S, SharedTile<B, T, R, K, Left>, SharedTile<B, T, D, C, Right>> for $map<$($parameter),*>
        where
            Self: ThreadMap,
            Left: MatrixLayout,
            Right: MatrixLayout,
        {
            #[inline(always)]
            fn multiply(
                site: Site,
                accumulator: &mut Self::InFlight,
                a: SharedTile<B, T, R, K, Left>,
                b: SharedTile<B, T, D, C, Right>,
            ) {
                let thread = a.thread();
                for k in 0..K::VALUE as i32 {
                    let a = PerRow::<B, S, Self>::from_fn(thread, #[inline(always)] |row| element(site, a, row, k));
                    let b = PerColumn::<B, S, Self>::from_fn(thread, #[inline(always)] |column| element(site, b, k, column));
                    let sum = Tile::<B, S, Self>::new(thread, *accumulator);
                    *accumulator = sum.zip_map(a, #[inline(always)] |_, a| a).mul_add(b, sum).values;
                }
            }
        }
    )*};
}

by_fmas!(SimtC<Shape, Policy, Order>, ThreadMapOf<Value, Shape, Length, Access>, Transposed<Map>);
by_fmas!(Stripmined<Shape, Threads, Access>, ThreadTile2d<Shape, Threads>);
by_fmas!(WarpRaked<Shape, Threads, Lanes, Access>, WarpStriped<Shape, Threads, Lanes, Access>);

#[inline(always)]
fn element<B: Backend, T: Element, S: Element>(
    site: Site,
    tile: SharedTile<B, T, impl Extent, impl Extent, impl MatrixLayout>,
    row: i32,
    column: i32,
) -> S {
    let ((view, origin), mut value) = (tile.view(), [T::zero()]);
    view.pointer.offset(view.layout.offset(origin + MatrixCoord::new(row, column))).address().load(site, &mut value);
    tile.thread().cast(value[0])
}
