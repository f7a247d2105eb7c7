//! Transposing a square in one thread's registers.

use core::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};

use crate::backend::Backend;
use crate::shape::{Count, Extent};
use crate::tensor::{Element, Fragment};
use crate::unroll;

/// Transposes `patch`, a square of `N` elements stored line after line.
#[inline(always)]
pub fn transpose_patch<B: Backend, T: Element, N: Extent>(thread: B, patch: Fragment<T, N>) -> Fragment<T, N> {
    if const { size_of::<T>() < 4 && N::VALUE > 16 } {
        by_words(thread, patch)
    } else {
        let side = const { N::VALUE.isqrt() };
        Fragment::from_fn(|index| patch[index % side * side + index / side])
    }
}

/// Transposes a patch of elements that share registers, by permuting the bytes of 32-bit words.
#[inline(always)]
fn by_words<B: Backend, T: Element, N: Extent>(thread: B, patch: Fragment<T, N>) -> Fragment<T, N> {
    let (per_word, width) = const { (4usize.div_ceil(size_of::<T>()), N::VALUE.isqrt() * size_of::<T>() / 4) };
    let mut transposed = Fragment::zero();
    unroll!(B, Words<T, N>, |index| {
        // This word takes element `x` of as many lines as it has elements.
        let (x, first) = (index / width, index % width * per_word);
        let word = |line: usize| pod_read_unaligned(&cast_slice(&patch)[4 * ((first + line) * width + x / per_word)..][..4]);
        let (low, high) = if per_word == 2 {
            (word(0), word(1))
        } else {
            let weave = if x % 4 < 2 { [0, 4, 1, 5] } else { [2, 6, 3, 7] };
            (thread.permute_bytes(word(0), word(1), weave), thread.permute_bytes(word(2), word(3), weave))
        };
        let halves = thread.permute_bytes(low, high, if x % 2 == 0 { [0, 1, 4, 5] } else { [2, 3, 6, 7] });
        cast_slice_mut(&mut transposed)[4 * index..][..4].copy_from_slice(&halves.to_le_bytes());
    });
    transposed
}

struct Words<T, N>(PhantomData<(T, N)>);

impl<T, N: Extent> Count for Words<T, N> {
    const COUNT: usize = N::VALUE * size_of::<T>() / 4;
}
