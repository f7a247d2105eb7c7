//! A user's change to attention's scores, whose parameters do not fill a word of 8 bytes.

use warploom::bytemuck::{Pod, Zeroable};
use warploom::kernel::{ScoreMod, ScorePosition};

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "warploom::bytemuck")]
#[repr(C)]
pub struct Slope(f32);

impl ScoreMod for Slope {
    #[inline(always)]
    fn apply(self, score: f32, at: ScorePosition) -> f32 {
        score + self.0 * at.key as f32
    }
}

warploom::fuse_scores!(slope = Slope for bf16: ampere);
