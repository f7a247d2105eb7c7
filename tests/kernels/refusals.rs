//! A wrong argument is named, and nothing is written.

use std::fmt::Display;

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, Simulator};
use warploom::half::bf16;
use warploom::kernel::{
    AppendToCache, Argmax, Attention, Embedding, LayerNorm, MergeAttention, RmsNorm, Rope, Softmax, Transpose,
};
use warploom::tensor::{Matrix, Tensor};

#[track_caller]
fn assert_refused<T, E: Display>(result: Result<T, E>, message: &str) {
    assert_eq!(result.err().map(|error| error.to_string()).as_deref(), Some(message));
}

#[test]
fn passes_refuse_what_does_not_fit() {
    let (cpu, data, mut y) = (Cpu::new(), [1.0f32; 12], [7.0f32; 12]);
    let x = Matrix::row_major(&data, 2, 3);
    assert_refused(
        Transpose::new(&cpu, x).store(Matrix::row_major(&mut y, 2, 3)),
        "`y` is refused: it is 2 x 3, but must be 3 x 2",
    );
    assert_refused(
        Transpose::new(&cpu, x).store(Matrix::column_major(&mut y, 3, 2)),
        "`y` is refused: it is ColumnMajor, but must be RowMajor",
    );
    assert_refused(
        Transpose::new(&cpu, x.batched(2, 6)).store(Matrix::row_major(&mut y, 3, 2).batched(2, 5)),
        "`y` is refused: some of its elements overlap",
    );
    assert_refused(
        Softmax::new(&cpu, x.batched(2, 6)).store(Matrix::row_major(&mut y, 2, 3)),
        "`y` is refused: it is 2 x 3, but must be a batch of 2, each 2 x 3",
    );
    assert_refused(
        Softmax::new(&cpu, x.starting_at(7)).store(Matrix::row_major(&mut y, 2, 3)),
        "`x` is refused: it needs a buffer of 13 elements, but has one of 12",
    );
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert_refused(
            Softmax::new(&cpu, x).scale(scale).store(Matrix::row_major(&mut y, 2, 3)),
            &format!("`scale` is refused: it is {scale}, but must be from 1e-30 to 1e30"),
        );
    }
    assert_refused(
        LayerNorm::new(&cpu, x).bias(&[0.0; 2]).store(Matrix::row_major(&mut y, 2, 3)),
        "`bias` is refused: it has 2 elements, but a row has 3",
    );
    assert_refused(
        LayerNorm::new(&cpu, x).epsilon(-1.0).store(Matrix::row_major(&mut y, 2, 3)),
        "`epsilon` is refused: it is -1, but must be finite and not negative",
    );
    assert_eq!(y, [7.0; 12]);
}

#[test]
fn attention_refuses_what_does_not_fit() {
    let (gpu, data, mut o) = (Simulator::new(), [bf16::ONE; 1024], [bf16::MAX; 1024]);
    let tokens = |count: usize| Matrix::row_major(&data, count, 64);
    let mut refuse = |attention: Attention<'_, _, _>, [heads, rows, columns]: [usize; 3], message: &str| {
        assert_refused(
            attention.store(Matrix::row_major(&mut o, rows, columns).batched(heads, rows * columns)),
            message,
        );
    };
    let attend = |q, k, v| Attention::new(&gpu, q, k, v);
    let (narrow, odd) = (Matrix::row_major(&data, 2, 32), tokens(2).with_leading_dimension(65));
    let (three, two) = (tokens(2).batched(3, 128), tokens(2).batched(2, 128));
    for size in [0, 36, 264] {
        let head = Matrix::row_major(&data, 2, size);
        let message = format!("`q` is refused: it has {size} columns, but a head's size is a multiple of 8, up to 256");
        refuse(attend(head, head, head), [1, 2, size], &message);
    }
    refuse(attend(tokens(2), narrow, narrow), [1, 2, 64], "`k` is refused: it is 2 x 32, but must be 2 x 64");
    refuse(attend(tokens(2), tokens(3), tokens(4)), [1, 2, 64], "`v` is refused: it is 4 x 64, but must be 3 x 64");
    refuse(attend(three, two, two), [3, 2, 64], "`k` is refused: its 2 heads do not divide the 3 of `q`");
    refuse(
        attend(tokens(2), tokens(2), odd),
        [1, 2, 64],
        "`v` is refused: each of its rows must start at a multiple of 16 bytes",
    );
    refuse(
        attend(two, two, two).with_kernel("flash"),
        [2, 2, 64],
        "`kernel` is refused: it is `flash`, not `hopper` or `ampere`",
    );

    let volta = Simulator::new().with_architecture(Architecture::Sm70);
    refuse(Attention::new(&volta, two, two, two), [2, 2, 64], "attention needs sm_80 or later, and the GPU is sm_70");
    assert_refused(
        Softmax::new(&volta, tokens(2)).store(Matrix::row_major(&mut o, 2, 64)),
        "bf16 needs sm_80 or later, and the GPU is sm_70",
    );
    assert_eq!(o, [bf16::MAX; 1024]);
}

#[test]
fn a_cache_or_a_batch_that_does_not_fit_is_refused() {
    let (cpu, data, numbers, mut o) = (Cpu::new(), [1.0f32; 1024], [0; 4], [7.0f32; 1024]);
    let tokens = |sequences, count| Tensor::row_major(&data, (sequences, 1, count, 8));
    let attend = |cache| Attention::from_tensors(&cpu, tokens(2, 3), cache, cache);
    let mut refuse = |attention: Attention<'_, _, _>, message: &str| {
        assert_refused(attention.store_tensor(Tensor::row_major(&mut o, (2, 1, 3, 8))), message);
    };
    let (whole, table) = (tokens(2, 16), Tensor::row_major(&numbers, (2, 2)));
    refuse(attend(tokens(3, 16)), "`k` is refused: it has 3 sequences, and not 2");
    refuse(attend(whole).key_lengths(&numbers), "`key_lengths` is refused: it has 4 elements, but 2 sequences need 2");
    refuse(attend(whole).packed(&numbers), "`q` is refused: it is packed, so its first extent must be 1, and not 2");
    refuse(attend(whole).packed(&numbers[..0]), "`starts` is refused: it has 0 elements, and not 1 to 2^30");
    refuse(
        attend(tokens(1, 16)).packed_keys(&numbers[..3]).paged(table),
        "`page_table` is refused: keys cannot be both packed and paged",
    );
    for page in [8, 24] {
        let message =
            format!("`k` is refused: its pages have {page} tokens, but that must be a power of two from 16 up");
        refuse(attend(tokens(2, page)).paged(table), &message);
    }
    refuse(
        attend(whole).paged(Tensor::row_major(&numbers, (4, 1))),
        "`page_table` is refused: it is [4, 1], but must be [2, 1]",
    );
    refuse(attend(whole).bias(tokens(2, 3)), "`bias` is refused: it is [2, 1, 3, 8], but must be [2, 1, 3, 16]");
    refuse(attend(whole).soft_cap(0.0), "`cap` is refused: it is 0, but must be from 1e-3 to 1e6");

    let (k_cache, v_cache) = o.split_at_mut(512);
    assert_refused(
        AppendToCache::new(&cpu, whole, whole, &numbers[..2])
            .store(Tensor::row_major(k_cache, (2, 1, 32, 8)), Tensor::row_major(v_cache, (2, 1, 16, 8))),
        "`v_cache` is refused: it is [2, 1, 16, 8], but must be [2, 1, 32, 8]",
    );
    assert_refused(
        MergeAttention::new(&cpu, Tensor::row_major(&data, (2, 1, 1, 3, 8)), Tensor::row_major(&data, (3, 1, 1, 3)))
            .store(Tensor::row_major(&mut o, (1, 1, 3, 8))),
        "`log_sum_exps` is refused: it is [3, 1, 1, 3], but must be [2, 1, 1, 3]",
    );
    assert_eq!(o, [7.0; 1024]);
}

#[test]
fn the_rest_of_a_layer_refuses_what_does_not_fit() {
    let (cpu, data, mut numbers, mut y, mut residual) = (Cpu::new(), [1.0f32; 6], [7; 3], [7.0f32; 6], [7.0f32; 6]);
    let (x, table) = (Matrix::row_major(&data, 2, 3), Tensor::row_major(&data, (2, 3)));
    assert_refused(
        RmsNorm::new(&cpu, x)
            .store_with_residual(Matrix::row_major(&mut y, 2, 3), Matrix::row_major(&mut residual, 3, 2)),
        "`residual` is refused: it is 3 x 2, but must be 2 x 3",
    );
    assert_refused(
        Argmax::new(&cpu, x).store(&mut numbers),
        "`indices` is refused: it has 3 elements, but there are 2 rows",
    );
    assert_refused(
        Argmax::new(&cpu, Matrix::row_major(&data, 3, 0)).store(&mut numbers),
        "`x` is refused: its rows are empty, and so have no greatest element",
    );
    assert_refused(
        Embedding::new(&cpu, table, &numbers).store(Tensor::row_major(&mut y, (2, 3))),
        "`indices` is refused: it has 3 elements, but there are 2 tokens",
    );
    assert_refused(
        Rope::new(&cpu, &numbers, table, table).rotate(Tensor::row_major(&mut y, (3, 1, 2))),
        "`cosines` is refused: it has 3 columns, but a head of 2 allows at most 1",
    );
    assert_eq!((numbers, y, residual), ([7; 3], [7.0; 6], [7.0; 6]));
}
