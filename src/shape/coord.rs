//! Run-time coordinates, and their axes as types.

use core::fmt::Debug;
use core::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};

use crate::Sealed;

/// A position, an offset or an extent in two dimensions: a [`PitchLinearCoord`] or a [`MatrixCoord`].
///
/// ```
/// use warploom::shape::{Coordinate, MatrixCoord, PitchLinearCoord};
///
/// /// How many tiles cover `extent` along each axis.
/// fn grid<C: Coordinate>(extent: C, tile: C) -> C {
///     let (extent, tile) = (extent.ranks(), tile.ranks());
///     C::from_ranks([0, 1].map(|rank| (extent[rank] + tile[rank] - 1) / tile[rank]))
/// }
///
/// assert_eq!(grid(MatrixCoord::new(19, 45), MatrixCoord::new(8, 32)), MatrixCoord::new(3, 2));
/// assert_eq!(grid(PitchLinearCoord::new(64, 9), PitchLinearCoord::new(32, 4)).strided, 3);
/// ```
#[doc(alias = "Coord")]
pub trait Coordinate: Sealed + Pod + Debug + Default + Eq + Add<Output = Self> + Sub<Output = Self> {
    /// The coordinate with these components, rank 0 first.
    fn from_ranks(ranks: [i32; 2]) -> Self;

    /// The components, rank 0 first.
    fn ranks(self) -> [i32; 2];
}

/// One axis of a [`Coordinate`], as a type. An iterator's axis, its *advance rank*, is the one that its steps follow.
///
/// ```
/// use warploom::shape::{Axis, Columns, Coordinate, MatrixCoord, Rows};
///
/// fn length_along<A: Axis>(extent: A::Coord) -> i32 {
///     extent.ranks()[A::RANK]
/// }
///
/// let extent = MatrixCoord::new(19, 45);
/// assert_eq!((length_along::<Rows>(extent), length_along::<Columns>(extent)), (19, 45));
/// ```
#[doc(alias = "AdvanceRank")]
pub trait Axis: Sealed + Copy + 'static {
    /// The coordinate that has this axis.
    type Coord: Coordinate;

    /// Which component of the coordinate this is: 0 or 1.
    const RANK: usize;
}

/// Implements `Zeroable` and `Pod` by hand, since deriving them would add a second parser to every PTX build.
macro_rules! plain_data {
    ($name:ident) => {
        // SAFETY: it is `repr(C)`, and all its fields are `i32`.
        unsafe impl Zeroable for $name {}

        // SAFETY: it is `repr(C)` and all its fields are `i32`, so it has no padding.
        unsafe impl Pod for $name {}
    };
}

macro_rules! coordinate {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $(#[$axis_doc:meta])* $axis:ident = $rank:literal),*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(C)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: i32),*
        }

        impl $name {
            /// The coordinate with these components.
            #[inline(always)]
            pub const fn new($($field: i32),*) -> Self {
                Self { $($field),* }
            }
        }

        plain_data!($name);

        impl Sealed for $name {}

        impl Coordinate for $name {
            #[inline(always)]
            fn from_ranks([$($field),*]: [i32; 2]) -> Self {
                Self { $($field),* }
            }

            #[inline(always)]
            fn ranks(self) -> [i32; 2] {
                [$(self.$field),*]
            }
        }

        impl Add for $name {
            type Output = Self;

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),* }
            }
        }

        impl Sub for $name {
            type Output = Self;

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),* }
            }
        }

        $(
            $(#[$axis_doc])*
            #[derive(Clone, Copy, Debug)]
            pub struct $axis;

            impl Sealed for $axis {}

            impl Axis for $axis {
                type Coord = $name;
                const RANK: usize = $rank;
            }
        )*
    };
}

coordinate! {
    /// A coordinate in memory's own axes: along a line of adjacent elements, and across lines.
    ///
    /// ```
    /// use warploom::layout::{Layout, PitchLinear};
    /// use warploom::shape::PitchLinearCoord;
    ///
    /// // Element 5 of line 2, where lines are 40 elements apart.
    /// assert_eq!(PitchLinear::new(40).offset(PitchLinearCoord::new(5, 2)), 85);
    /// ```
    PitchLinearCoord {
        /// The position within a line.
        contiguous:
        /// The [`Axis`] along a line of adjacent elements, on which [`PitchLinearCoord::contiguous`] grows.
        ///
        /// ```
        /// use warploom::shape::{Axis, Contiguous, Coordinate, PitchLinearCoord};
        ///
        /// let four_lines_of_32 = PitchLinearCoord::new(32, 4);
        /// assert_eq!(four_lines_of_32.ranks()[Contiguous::RANK], 32);
        /// ```
        Contiguous = 0,
        /// The line.
        strided:
        /// The [`Axis`] from one line to the next, on which [`PitchLinearCoord::strided`] grows.
        ///
        /// ```
        /// use warploom::shape::{Axis, Coordinate, PitchLinearCoord, Strided};
        ///
        /// let four_lines_of_32 = PitchLinearCoord::new(32, 4);
        /// assert_eq!(four_lines_of_32.ranks()[Strided::RANK], 4);
        /// ```
        Strided = 1
    }
}

coordinate! {
    /// A (row, column) coordinate in a matrix, however it is stored.
    ///
    /// ```
    /// use warploom::layout::{ColumnMajor, Layout, RowMajor};
    /// use warploom::shape::MatrixCoord;
    ///
    /// let (tile_origin, within_tile) = (MatrixCoord::new(8, 0), MatrixCoord::new(1, 5));
    /// let coord = tile_origin + within_tile;
    /// assert_eq!((RowMajor::new(100).offset(coord), ColumnMajor::new(100).offset(coord)), (905, 509));
    /// ```
    MatrixCoord {
        /// The row.
        row:
        /// The [`Axis`] down a matrix, on which [`MatrixCoord::row`] grows.
        ///
        /// An iterator along `Rows` steps to the tile below.
        ///
        /// ```
        /// use warploom::shape::{Axis, Coordinate, MatrixCoord, Rows};
        ///
        /// let extent = MatrixCoord { row: 19, column: 45 };
        /// assert_eq!(extent.ranks()[Rows::RANK], 19);
        /// ```
        Rows = 0,
        /// The column.
        column:
        /// The [`Axis`] across a matrix, on which [`MatrixCoord::column`] grows.
        ///
        /// An iterator along `Columns` steps to the tile on the right.
        ///
        /// ```
        /// use warploom::shape::{Axis, Columns, Coordinate, MatrixCoord};
        ///
        /// let extent = MatrixCoord { row: 19, column: 45 };
        /// assert_eq!(extent.ranks()[Columns::RANK], 45);
        /// ```
        Columns = 1
    }
}

/// A position in a GEMM, or its problem size: an `m` x `k` matrix A times a `k` x `n` matrix B.
///
/// ```
/// use warploom::shape::{GemmCoord, MatrixCoord};
///
/// let problem = GemmCoord::new(128, 256, 64);
/// assert_eq!(problem.mk(), MatrixCoord::new(128, 64));
/// assert_eq!(problem.kn(), MatrixCoord::new(64, 256));
/// assert_eq!(problem.mn(), MatrixCoord::new(128, 256));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct GemmCoord {
    /// The row of A and of the output.
    pub m: i32,
    /// The column of B and of the output.
    pub n: i32,
    /// The position along the axis that is summed over.
    pub k: i32,
}

plain_data!(GemmCoord);

impl GemmCoord {
    /// The coordinate with these components.
    #[inline(always)]
    pub const fn new(m: i32, n: i32, k: i32) -> Self {
        Self { m, n, k }
    }

    /// The coordinate in A: `(m, k)`.
    #[inline(always)]
    pub const fn mk(self) -> MatrixCoord {
        MatrixCoord::new(self.m, self.k)
    }

    /// The coordinate in B: `(k, n)`.
    #[inline(always)]
    pub const fn kn(self) -> MatrixCoord {
        MatrixCoord::new(self.k, self.n)
    }

    /// The coordinate in the output: `(m, n)`.
    #[inline(always)]
    pub const fn mn(self) -> MatrixCoord {
        MatrixCoord::new(self.m, self.n)
    }
}

impl From<MatrixCoord> for [i32; 2] {
    #[inline(always)]
    fn from(coord: MatrixCoord) -> Self {
        coord.ranks()
    }
}

impl From<[i32; 2]> for MatrixCoord {
    #[inline(always)]
    fn from(ranks: [i32; 2]) -> Self {
        Self::from_ranks(ranks)
    }
}
