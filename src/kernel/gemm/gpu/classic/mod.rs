//! The GEMM kernels that any card can run. They share one [pipeline] through registers, and have a [`Family`] for each
//! kind of multiplying instruction.

mod dp4a;
mod family;
mod operand;
mod pipeline;
mod route;
mod simt;
mod volta;

pub use dp4a::Dp4a;
#[cfg(feature = "std")]
pub use family::Family;
pub use pipeline::ClassicGemm;
#[cfg(feature = "std")]
pub use route::Route;
pub use route::Routes;
pub use simt::Simt;
pub use volta::VoltaMma;

/// The kernel of the family `F` for these orders of A and B, with or without aligned accesses to them.
pub type ClassicVariant<F, OrderA, OrderB, V, E> =
    ClassicGemm<F, <F as Routes<OrderA>>::A, <F as Routes<OrderB>>::B, V, E>;
