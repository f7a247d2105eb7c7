//! The macro that builds a user's change to the scores into the attention kernels.

use super::ScoreMod;
use crate::tensor::Float;

/// Fuses a custom [`ScoreMod`] into a GPU's [attention](crate::kernel::Attention) kernels, for one type of element:
/// `fuse_scores!(name = Type for bf16: hopper, ampere)`.
///
/// The list is `hopper, ampere`, or `ampere` alone. The simulator needs nothing more, and a CPU does not need this. For a
/// card, put the type and this call in a module that [`warploom-build`](crate::manual::building_kernels) compiles, for
/// `sm_90a` if it lists `hopper` and else for `sm_80`, and give the PTX to `Cuda::with_epilogues`. `name` must be unique in
/// the program.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::bytemuck::{Pod, Zeroable};
/// use warploom::half::f16;
/// use warploom::kernel::{Attention, ScoreMod, ScorePosition};
/// use warploom::tensor::Matrix;
///
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[bytemuck(crate = "warploom::bytemuck")]
/// #[repr(C)]
/// struct OnlyKey(i32);
///
/// impl ScoreMod for OnlyKey {
///     #[inline(always)]
///     fn apply(self, score: f32, at: ScorePosition) -> f32 {
///         if at.key == self.0 { score } else { f32::NEG_INFINITY }
///     }
/// }
///
/// warploom::fuse_scores!(only_key = OnlyKey for f16: ampere);
///
/// let (x, mut o) = ([[f16::ONE; 8], [f16::PI; 8]].concat(), [f16::ZERO; 16]);
/// let x = Matrix::row_major(&x, 2, 8);
/// Attention::new(&Simulator::new(), x, x, x).score_mod(OnlyKey(0)).store(Matrix::row_major(&mut o, 2, 8))?;
/// assert_eq!(o, [f16::ONE; 16]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// The element is `f16` or `bf16`. The type is named by a path with no generic arguments, and is fused at most once for
/// each element.
#[macro_export]
macro_rules! fuse_scores {
    ($name:ident = $($modifier:ident)::+ for $element:ident: hopper, ampere $(,)?) => {
        $crate::fuse_scores!(@ $name, $($modifier)::+, $element, true);
        $crate::__variants!(@attention hopper [$crate::__fused_prefix!($name), $($modifier)::+] $element);
    };
    ($name:ident = $($modifier:ident)::+ for $element:ident: ampere $(,)?) => {
        $crate::fuse_scores!(@ $name, $($modifier)::+, $element, false);
    };
    (@ $name:ident, $modifier:ty, $element:ident, $has_hopper:literal) => {
        // SAFETY: the entry points that follow have this prefix, and take this type.
        unsafe impl $crate::kernel::FusedScores<$crate::kernel::internal::$element> for $modifier {
            const PREFIX: &'static str = $crate::__fused_prefix!($name);
            const HAS_HOPPER: bool = $has_hopper;
        }
        $crate::__variants!(@attention ampere [$crate::__fused_prefix!($name), $modifier] $element);
    };
}

/// A [`ScoreMod`] that [`fuse_scores!`](crate::fuse_scores) has built into a GPU's attention for elements of `T`.
///
/// ```
/// use warploom::half::bf16;
/// use warploom::kernel::FusedScores;
///
/// fn parameter_bytes<S: FusedScores<bf16>>(modifier: S) -> usize {
///     size_of_val(&modifier)
/// }
///
/// assert_eq!(parameter_bytes(()), 0);
/// ```
///
/// # Safety
///
/// Do not implement it by hand. A launch finds its entry point by name, and only the macro makes sure that the entry
/// points of that name take this type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has not been fused into attention for `{T}`",
    note = "implement `ScoreMod` for it, and name it in `warploom::fuse_scores!`"
)]
pub unsafe trait FusedScores<T: Float>: ScoreMod {
    /// The prefix of the entry points' names.
    #[doc(hidden)]
    const PREFIX: &'static str;
    #[doc(hidden)]
    const HAS_HOPPER: bool;
    #[doc(hidden)]
    const IS_CUSTOM: bool = true;
}

// SAFETY: `warploom-cuda` compiles every kernel for this type, under this prefix.
unsafe impl<T: Float> FusedScores<T> for () {
    const PREFIX: &'static str = "warploom";
    const HAS_HOPPER: bool = true;
    const IS_CUSTOM: bool = false;
}
