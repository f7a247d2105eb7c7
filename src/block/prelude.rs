//! The names that most block programs need: `use warploom::block::prelude::*;`.

#[doc(no_inline)]
pub use half::{bf16, f16};
#[doc(no_inline)]
pub use typenum::{U1, U2, U3, U4, U8, U16, U32, U64, U128, U256, U512, U1024, U2048, U4096};

pub use super::{AtomicOutput, Block, Input, Operand, Output, PerColumn, PerRow, Tile, Whole, Window, mma};
pub use crate::program;
pub use crate::shape::Extent;
pub use crate::tensor::{Element, Float};
