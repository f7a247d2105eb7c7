//! A user's own change to the scores. The tests on a card compile this module too.

use warploom::bytemuck::{Pod, Zeroable};
use warploom::kernel::{ScoreMod, ScorePosition};

/// Makes each score depend on every one of its coordinates.
#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "warploom::bytemuck")]
#[repr(C)]
pub struct Ripple(pub f32);

impl ScoreMod for Ripple {
    #[inline(always)]
    fn apply(self, score: f32, at: ScorePosition) -> f32 {
        let phase = at.sequence + 2 * at.head + 3 * at.query + 5 * at.key + 7 * at.causal_offset;
        0.5 * score + self.0 * (phase & 7) as f32
    }
}

warploom::fuse_scores!(ripple = Ripple for bf16: hopper, ampere);
