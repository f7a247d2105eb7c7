//! Matrix multiply-accumulate, over tiles.

mod fma;
mod warp;
mod warpgroup;

use core::panic::Location;

use typenum::U0;

use super::{SharedTile, Tile};
use crate::backend::{Backend, Site};
use crate::layout::{MatrixLayout, ThreadMap};
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord};
use crate::tensor::{Element, Fragment};

/// An accumulator's thread map, which picks the MMA instruction for the operands `Left` and `Right`.
///
/// `S` is the accumulator's element type. If the back end `B` lacks the instruction, the kernel does not compile.
///
/// | accumulator's map | back end | instruction | elements | `Left` | `Right` |
/// |---|---|---|---|---|---|
/// | [`WarpgroupC`] | `Hopper`, sm_90a | `wgmma` | `f16`, `bf16`, `i8`, FP8 | shared, or registers (16-bit) | shared |
/// | [`TensorOpC`] | `Ampere`, sm_80 | `mma.sync` | `f16`, `bf16`, `i8`; FP8 on sm_89 | shared or registers | shared or registers |
/// | [`VoltaC`] | `Volta`, sm_70 | `mma.m8n8k4` | `f16` | shared | shared |
/// | any other | any | FMAs | any, cast to `S` | shared | shared |
///
/// With `wgmma`, a left operand in registers has a `WarpgroupC` map too, and the two formats of FP8 may be mixed.
///
/// [`WarpgroupC`]: crate::layout::WarpgroupC
/// [`TensorOpC`]: crate::layout::TensorOpC
/// [`VoltaC`]: crate::layout::VoltaC
///
/// As a bound, this trait lets one function serve several instructions:
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{Mma, SharedStorage, SharedTile, Tile, mma};
///
/// type Square<B> = SharedTile<B, f16, U16, U16, RowMajor>;
///
/// #[inline(always)]
/// fn squared<B: Backend, M: Mma<B, f32, Square<B>, Square<B>>>(x: Square<B>) -> Tile<B, f32, M> {
///     mma(x, x).wait()
/// }
///
/// #[warploom::kernel(threads = 32, shared_bytes = Square::<B>::BYTES)]
/// fn both<B: Ampere>(thread: B, out: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let x = Square::new(thread);
///     x.store(Tile::<B, f16, TensorOpC<U16, U16>>::from_fn(thread, |_, _| f16::ONE));
///     thread.barrier();
///     squared::<B, TensorOpC<U16, U16>>(x).store(out, [0, 0]); // By `mma.sync`.
///     squared::<B, Stripmined<PitchLinearShape<U16, U16>, U32>>(x).store(out, [16, 0]); // By FMAs.
/// }
///
/// let mut out = [0.0; 32];
/// assert!(Both::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (32, 1))).is_clean());
/// assert_eq!(out, [16.0; 32]);
/// ```
#[doc(alias = "TiledMMA", alias = "MMA_Atom")]
#[diagnostic::on_unimplemented(
    message = "no instruction of this back end multiplies these operands into this accumulator",
    label = "see the table of `warploom::tile::Mma`",
    note = "tensor cores take two tiles of one type, `f16`, `bf16` or `i8`, into `f32` or `i32`: `cast` an operand of `f32`",
    note = "a `WarpgroupC` needs `B: Hopper` and a `SharedTile` on the right, and a `TensorOpC` needs `B: Ampere`"
)]
pub trait Mma<B, S: Element, Left, Right>: Accumulates<B, S> {
    #[doc(hidden)]
    fn multiply(site: Site, accumulator: &mut Self::InFlight, left: Left, right: Right);

    /// Starts an MMA into a new accumulator.
    #[doc(hidden)]
    #[inline(always)]
    fn product(site: Site, thread: B, left: Left, right: Right) -> Self::InFlight {
        let mut accumulator = Self::begin(thread, Fragment::zero());
        Self::multiply(site, &mut accumulator, left, right);
        accumulator
    }
}

/// How an accumulator is held while its MMAs are in flight.
#[diagnostic::on_unimplemented(
    message = "this back end has no accumulator of this map: a `WarpgroupC` needs `B: Hopper`"
)]
pub trait Accumulates<B, S: Element>: ThreadMap {
    type InFlight;

    fn begin(thread: B, accumulator: Fragment<S, Self::Length>) -> Self::InFlight;

    #[inline(always)]
    #[track_caller]
    fn wait<Later: Extent>(_thread: B) {}

    #[track_caller]
    fn finish<Later: Extent>(thread: B, accumulator: Self::InFlight) -> Fragment<S, Self::Length>;
}

/// Implements `Accumulates` for maps whose instructions finish at once.
macro_rules! synchronous {
    ($($map:ident<$($parameter:ident),*>),*) => {$(
        impl<B, S: Element, $($parameter),*> super::Accumulates<B, S> for $map<$($parameter),*>
        where
            Self: ThreadMap,
        {
            type InFlight = Fragment<S, Self::Length>;

            #[inline(always)]
            fn begin(_: B, accumulator: Self::InFlight) -> Self::InFlight {
                accumulator
            }

            #[inline(always)]
            fn finish<Later: Extent>(_: B, accumulator: Self::InFlight) -> Self::InFlight {
                accumulator
            }
        }
    )*};
}
use synchronous;

/// An operand in shared memory or in registers.
pub trait Operand<B>: Copy {
    const EXTENT: MatrixCoord;

    fn thread(self) -> B;
}

impl<B: Backend, T: Element, R: Extent, C: Extent, L: MatrixLayout> Operand<B> for SharedTile<B, T, R, C, L> {
    const EXTENT: MatrixCoord = Self::EXTENT;

    #[inline(always)]
    fn thread(self) -> B {
        self.thread()
    }
}

impl<B: Backend, T: Element, M: ThreadMap> Operand<B> for Tile<B, T, M> {
    const EXTENT: MatrixCoord = Self::EXTENT;

    #[inline(always)]
    fn thread(self) -> B {
        self.thread
    }
}

/// An accumulator whose MMAs may still be in flight, as `wgmma`'s are. Only a wait gives it back as a [`Tile`].
///
/// Each call of `mma` is one *group*. Until a wait covers a group, its operands in shared memory must be left alone.
/// The other instructions finish at once, so with them a wait does nothing.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{SharedStorage, SharedTile, Tile};
///
/// type Square<B> = SharedTile<B, f16, U64, U64>;
///
/// #[warploom::kernel(threads = 128, shared_bytes = Square::<B>::BYTES)]
/// fn thrice<B: Hopper>(thread: B, out: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let x = Square::new(thread);
///     x.store(Tile::<B, f16, WarpgroupC<U64>>::from_fn(thread, |_, _| f16::ONE));
///     thread.fence_stores();
///     thread.barrier();
///     let mut pending = Tile::<B, f32, WarpgroupC<U64>>::zero(thread).into_pending();
///     for _ in 0..3 {
///         pending.mma(x, x.transposed());
///         // Only the latest group may still be in flight, so a ring could now release the stage before.
///         pending.wait_for_operands::<U1>();
///     }
///     pending.wait().store(out, [0, 0]);
/// }
///
/// let mut out = [0.0];
/// assert!(Thrice::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (1, 1))).is_clean());
/// assert_eq!(out, [3.0 * 64.0]);
/// ```
#[doc(alias = "accumulator")]
#[must_use = "the accumulator comes back only from `wait`"]
pub struct Pending<B, S: Element, M: Accumulates<B, S>> {
    thread: B,
    accumulator: M::InFlight,
}

/// Starts the matrix product (MMA) of two tiles, into a new accumulator.
///
/// The accumulator's map `M` picks `wgmma`, `mma.sync` or FMAs, as [`Mma`] lists. [`Pending::wait`] gives the result.
///
/// ```
/// use warploom::backend::{Ampere, Global, GlobalMut, Simulator};
/// use warploom::half::f16;
/// use warploom::layout::TensorOpC;
/// use warploom::tensor::Tensor;
/// use warploom::tile::{SharedStorage, SharedTile, Tile, mma};
/// use warploom::typenum::{U16, U64};
///
/// type Rows<B> = SharedTile<B, f16, U16, U64>;
///
/// /// Computes `x xᵀ x`, and keeps `x xᵀ` in registers.
/// #[warploom::kernel(threads = 32, shared_bytes = Rows::<B>::BYTES)]
/// fn cube<B: Ampere>(thread: B, x: Tensor<Global<B, f16>, (i32, i32)>, y: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let rows = Rows::new(thread);
///     rows.store(Tile::<B, f16, TensorOpC<U16, U64>>::load(x, [0, 0]));
///     thread.barrier();
///     let gram: Tile<B, f32, TensorOpC<U16, U16>> = mma(rows, rows.transposed()).wait();
///     Tile::<B, f32, TensorOpC<U16, U64>>::zero(thread).mma(gram.cast::<f16>(), rows).wait().store(y, [0, 0]);
/// }
///
/// let (x, mut y) = (Tensor::row_major(&[f16::ONE; 6][..], (2, 3)), [0.0; 6]);
/// assert!(Cube::simulate(&Simulator::new(), 1, x, Tensor::row_major(&mut y, (2, 3))).is_clean());
/// assert_eq!(y, [6.0; 6]);
/// ```
///
/// # Compile-time rules
///
/// - `left` is M x K, `right` is K x N, and the accumulator is M x N.
/// - On tensor cores, K is a multiple of the instruction's depth: 32 bytes of elements, or 4 elements on Volta.
/// - With `wgmma`, the lines of 8-bit operands run along K.
#[doc(alias = "wgmma", alias = "mma.sync", alias = "dot", alias = "gemm")]
#[inline(always)]
#[track_caller]
pub fn mma<B: Backend, S: Element, M, Left: Operand<B>, Right: Operand<B>>(left: Left, right: Right) -> Pending<B, S, M>
where
    M: Mma<B, S, Left, Right>,
{
    const { check_shapes(Left::EXTENT, Right::EXTENT, Tile::<B, S, M>::EXTENT) }
    Pending { thread: left.thread(), accumulator: M::product(Location::caller(), left.thread(), left, right) }
}

impl<B: Backend, S: Element, M: ThreadMap> Tile<B, S, M> {
    /// Starts adding the matrix product of two tiles to this accumulator. The shapes follow the rules of [`mma`].
    #[inline(always)]
    #[track_caller]
    pub fn mma<Left: Operand<B>, Right: Operand<B>>(self, left: Left, right: Right) -> Pending<B, S, M>
    where
        M: Mma<B, S, Left, Right>,
    {
        let mut accumulator = self.into_pending();
        accumulator.mma(left, right);
        accumulator
    }

    /// Makes the tile a [`Pending`] accumulator with no MMA in flight yet, for a main loop that adds to it.
    #[inline(always)]
    pub fn into_pending(self) -> Pending<B, S, M>
    where
        M: Accumulates<B, S>,
    {
        Pending { thread: self.thread, accumulator: M::begin(self.thread, self.values) }
    }
}

impl<B: Backend, S: Element, M: Accumulates<B, S>> Pending<B, S, M> {
    /// Starts a further MMA, with no wait for the earlier ones. The shapes follow the rules of [`mma`].
    #[inline(always)]
    #[track_caller]
    pub fn mma<Left: Operand<B>, Right: Operand<B>>(&mut self, left: Left, right: Right)
    where
        M: Mma<B, S, Left, Right>,
    {
        const { check_shapes(Left::EXTENT, Right::EXTENT, Tile::<B, S, M>::EXTENT) }
        M::multiply(Location::caller(), &mut self.accumulator, left, right);
    }

    /// Waits for all groups but the `Later` latest, so that the operands of the others can be released.
    #[doc(alias = "warpgroup_wait", alias = "wgmma.wait_group")]
    #[inline(always)]
    #[track_caller]
    pub fn wait_for_operands<Later: Extent>(&self) {
        M::wait::<Later>(self.thread);
    }

    /// Waits for all groups, and gives the accumulator back.
    #[inline(always)]
    #[track_caller]
    pub fn wait(self) -> Tile<B, S, M> {
        self.wait_before::<U0>()
    }

    /// Waits for all groups but the `Later` latest, and gives the accumulator back.
    ///
    /// Those latest groups must belong to another accumulator, which the simulator checks.
    #[inline(always)]
    #[track_caller]
    pub fn wait_before<Later: Extent>(self) -> Tile<B, S, M> {
        Tile::new(self.thread, M::finish::<Later>(self.thread, self.accumulator))
    }
}

#[track_caller]
const fn check_shapes(left: MatrixCoord, right: MatrixCoord, accumulator: MatrixCoord) {
    rule!(
        left.column == right.row && left.row == accumulator.row && right.column == accumulator.column,
        "{} x {} times {} x {} is not the accumulator's {} x {}: take a `part` of an operand, or its `transposed`",
        left.row,
        left.column,
        right.row,
        right.column,
        accumulator.row,
        accumulator.column,
    );
}
