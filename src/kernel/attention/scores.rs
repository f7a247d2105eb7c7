//! Changes to the scores, before their softmax.

use bytemuck::Pod;
use typenum::U16;

use super::Heads;
use super::work::Work;
use crate::backend::{Backend, Global, KernelArgument, Math, Pointer};
use crate::kernel::late::Late;
use crate::layout::ThreadMap;
use crate::shape::{Extent, Least, Over};
use crate::tensor::{Float, Fragment};
use crate::tile::Tile;
use crate::unroll;

/// A custom change to the scores of [`Attention`](super::Attention), before their softmax.
///
/// The value holds the function's parameters, and is copied to the device. A CPU takes any such type, and
/// [`fuse_scores!`](crate::fuse_scores) builds it into a GPU's kernels. `()` changes nothing.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::bytemuck::{Pod, Zeroable};
/// use warploom::kernel::{Attention, ScoreMod, ScorePosition};
/// use warploom::tensor::Matrix;
///
/// /// ALiBi, with one slope for all the heads.
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[bytemuck(crate = "warploom::bytemuck")]
/// #[repr(C)]
/// struct Alibi(f32);
///
/// impl ScoreMod for Alibi {
///     #[inline(always)]
///     fn apply(self, score: f32, at: ScorePosition) -> f32 {
///         score - self.0 * (at.query + at.causal_offset - at.key).abs() as f32
///     }
/// }
///
/// // With so steep a slope, the query attends only to its own token, which is the last.
/// let (v, mut o) = ([[1.0f32; 8], [3.0; 8]].concat(), [0.0; 8]);
/// let [q, k] = [1, 2].map(|tokens| Matrix::row_major(&[0.0; 16], tokens, 8));
/// Attention::new(&Cpu::new(), q, k, Matrix::row_major(&v, 2, 8))
///     .score_mod(Alibi(100.0))
///     .store(Matrix::row_major(&mut o, 1, 8))?;
/// assert_eq!(o, [3.0; 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "score_mod", alias = "FlexAttention", alias = "ALiBi")]
pub trait ScoreMod: Pod + Send + Sync {
    /// Returns the new score at `at`, where `score` has been scaled, capped and biased. -∞ hides the key.
    ///
    /// It is also called for hidden keys and for positions past the edges, and those results are dropped. Mark it
    /// `#[inline(always)]`. For a GPU it must not be able to panic.
    fn apply(self, score: f32, at: ScorePosition) -> f32;
}

impl ScoreMod for () {
    #[inline(always)]
    fn apply(self, score: f32, _: ScorePosition) -> f32 {
        score
    }
}

/// The coordinates of a score, as attention gives them to a [`ScoreMod`].
///
/// ```
/// use warploom::kernel::ScorePosition;
///
/// /// Lets a query see its own chunk of tokens alone.
/// fn in_chunk(score: f32, at: ScorePosition) -> f32 {
///     if (at.query + at.causal_offset) / 8192 == at.key / 8192 { score } else { f32::NEG_INFINITY }
/// }
///
/// let mut at = ScorePosition::default();
/// (at.query, at.causal_offset, at.key) = (2, 8190, 8191);
/// assert_eq!(in_chunk(1.0, at), f32::NEG_INFINITY);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScorePosition {
    /// The index of the sequence. It is 0 for matrices, whose batch counts as heads.
    pub sequence: i32,
    /// The index of the head of Q.
    pub head: i32,
    /// The index of the query within its sequence.
    pub query: i32,
    /// The index of the key within its sequence.
    pub key: i32,
    /// The first query's position among the keys, as the causal mask takes it.
    pub causal_offset: i32,
}

impl Work {
    #[inline(always)]
    pub fn position(&self, [head, query]: [i32; 2], key: i32) -> ScorePosition {
        ScorePosition { sequence: self.sequence.index, head, query, key, causal_offset: self.sight.causal_offset }
    }
}

/// All that turns a product of a query and a key into a score, where that is more than a scale.
#[derive(Clone, Copy, KernelArgument)]
pub struct Modifiers<B: Backend, T: Float, S: ScoreMod> {
    /// If this came last, LLVM would take it and the numbers before it for one odd integer, in local memory.
    pub custom: S,
    pub bias: Option<Heads<Global<B, T>>>,
    pub mask: Option<Heads<Global<B, u8>>>,
    /// With a cap, this is the scale over the cap.
    pub scale: f32,
    /// 0 for none.
    pub cap: f32,
}

/// Modifies the scores of the keys from `first_key` on. `place` gives each row's head and query.
#[inline(always)]
pub fn modify<B: Backend, T: Float, S: ScoreMod, M: ThreadMap>(
    thread: B,
    modifiers: &Late<Option<Modifiers<B, T, S>>>,
    scores: Tile<B, f32, M>,
    (work, first_key): (&Work, i32),
    place: impl Fn(i32) -> [i32; 2],
) -> Tile<B, f32, M> {
    type Chunk<M> = Least<<M as ThreadMap>::Length, U16>;
    let (mut values, own) = (scores.into_fragment(), scores.coordinate(0).column);
    // There are no registers for all the elements of a bias at once, nor to keep the rows' places in.
    unroll!(B, Over<M::Length, Chunk<M>>, |chunk| if let Some(modifiers) = modifiers.get() {
        let [zero, first_key] = [0, first_key + own].map(|number| thread.pin(number as u32) as i32);
        let modified = modifiers.apply(
            thread,
            values.part::<Chunk<M>>(chunk),
            #[inline(always)]
            |index| {
                let at = scores.coordinate(chunk * Chunk::<M>::VALUE + index);
                work.position(place(zero + at.row), first_key + (at.column - own))
            },
        );
        values.set_part(chunk, modified);
    });
    Tile::from_fragment(thread, values)
}

impl<B: Backend, T: Float, S: ScoreMod> Modifiers<B, T, S> {
    #[inline(always)]
    pub fn apply<N: Extent>(
        &self,
        thread: B,
        mut scores: Fragment<f32, N>,
        at: impl Fn(usize) -> ScorePosition,
    ) -> Fragment<f32, N> {
        unroll!(B, N, |index| scores[index] *= self.scale);
        if self.cap != 0.0 {
            unroll!(B, N, |index| scores[index] = self.cap * thread.tanh(scores[index]));
        }
        if let Some(bias) = self.bias {
            unroll!(B, N, |index| scores[index] += thread.cast::<T, f32>(nearest(bias, at(index))));
        }
        unroll!(B, N, |index| scores[index] = self.custom.apply(scores[index], at(index)));
        if let Some(mask) = self.mask {
            unroll!(B, N, |index| {
                scores[index] = if nearest(mask, at(index)) == 0 { f32::NEG_INFINITY } else { scores[index] };
            });
        }
        scores
    }
}

/// The element nearest to `at`. That keeps within the tensor, and broadcasts each axis of 1.
#[inline(always)]
fn nearest<P: Pointer>(tensor: Heads<P>, at: ScorePosition) -> P::Element {
    let (sequences, heads, queries, keys) = tensor.extents();
    let row = [at.sequence.min(sequences - 1), at.head.min(heads - 1), at.query.min(queries - 1), 0];
    tensor.at(row).offset((at.key.min(keys - 1) as u32).into()).read()
}
