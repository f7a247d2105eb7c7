//! The imports that most [kernels](macro@crate::kernel) need: `use warploom::prelude::*;`.
//!
//! Block programs have [a prelude of their own](crate::block::prelude).
//!
//! ```
//! use warploom::backend::Simulator;
//! use warploom::prelude::*;
//!
//! #[warploom::kernel(threads = 4)]
//! fn squares<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
//!     let index = thread.thread_index();
//!     out.offset(index.into()).write(index * index);
//! }
//!
//! let mut out = [0; 4];
//! assert!(Squares::simulate(&Simulator::new(), 1, &mut out).is_clean());
//! assert_eq!(out, [0, 1, 4, 9]);
//! ```

pub use crate::backend::{Backend, Global, GlobalMut, Math, Pointer, PointerMut, Shared};
pub use crate::iterator::{
    Aligned, Masked, PredicatedTileIterator, RegularTileIterator, TileIterator, TileIteratorMut,
};
pub use crate::layout::{ColumnMajor, Layout, RowMajor, Stripmined, ThreadMap};
pub use crate::shape::{Columns, Extent, MatrixCoord, PitchLinearShape, Rows};
pub use crate::tensor::{Element, Fragment, View};
pub use crate::unroll;
