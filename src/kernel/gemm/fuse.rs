//! The macro that builds a user's epilogue into the GEMM kernels.

/// Fuses a custom [`Epilogue`](crate::kernel::Epilogue) into some of the [GEMM](crate::kernel::Gemm) kernels, for one
/// type of operand: `fuse!(name = Type for f16: hopper, ampere)`.
///
/// A GEMM with that epilogue chooses among the listed kernels. The simulator needs nothing more. A CPU works with any
/// list, and `simd` is the list for a CPU alone. For a card, put the type and this call in a module that
/// [`warploom-build`](crate::manual::building_kernels) compiles, for `sm_90a` if it lists `hopper`, or else for `sm_80`
/// if it lists `ampere`, and give the PTX to `Cuda::with_epilogues`. `name` must be unique in the program.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::bytemuck::{Pod, Zeroable};
/// use warploom::half::f16;
/// use warploom::kernel::{Epilogue, Gemm, Position};
/// use warploom::tensor::Matrix;
///
/// /// Fills the upper triangle with a constant.
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[bytemuck(crate = "warploom::bytemuck")]
/// #[repr(C)]
/// struct Causal(f32);
///
/// impl Epilogue<f32> for Causal {
///     #[inline(always)]
///     fn apply(self, value: f32, at: Position) -> f32 {
///         if at.column > at.row { self.0 } else { value }
///     }
/// }
///
/// warploom::fuse!(causal = Causal for f16: hopper, ampere);
///
/// let (ones, mut d) = (Matrix::row_major(&[f16::ONE; 4], 2, 2), [f16::ZERO; 4]);
/// Gemm::new(&Simulator::new(), ones, ones).epilogue(Causal(-1.0)).store(Matrix::row_major(&mut d, 2, 2))?;
/// assert_eq!(d.map(f16::to_f32), [2.0, -1.0, 2.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// - Each listed kernel must exist for the operand type: `hopper` and `ampere` for `f16`, `bf16` and `i8`; `volta` for
///   `f16`; `dp4a` for `i8`; `simt` for `f32`; and `simd` for all of those and `f64`.
/// - The epilogue is named by a path with no generic arguments, and is fused at most once for each operand type.
#[doc(alias = "EpilogueOutputOp")]
#[macro_export]
macro_rules! fuse {
    ($name:ident = $($epilogue:ident)::+ for $element:ident: $($kernel:ident),+ $(,)?) => {
        $crate::fuse!(@ $name, $($epilogue)::+, $element, $($kernel),+);
    };
    // No arm takes a whole prefix: given the ready kernels' prefix, safe code could launch one with other arguments.
    (@ $name:ident, $epilogue:ty, $element:ident, $($kernel:ident),+) => {
        // SAFETY: the entry points that follow have this prefix, and take this type.
        unsafe impl $crate::kernel::Fused<$crate::kernel::internal::$element> for $epilogue {
            const PREFIX: &'static str = $crate::__fused_prefix!($name);
            const KERNELS: &'static [&'static str] = &[$(stringify!($kernel)),+];
        }
        $($crate::__variants!([$crate::__fused_prefix!($name), $epilogue] $kernel $element);)+
        $crate::__variants!([$crate::__fused_prefix!($name), $epilogue] reduce $element);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fused_prefix {
    ($name:ident) => {
        ::core::concat!("warploom_fused_", ::core::stringify!($name))
    };
}
