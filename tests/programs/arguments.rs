//! Wrong arguments are refused with their cause, before anything is written.

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, Simulator};
use warploom::block::prelude::*;
use warploom::layout::TensorLayout;
use warploom::tensor::Tensor;

#[program(shapes(x[m | 1, n <= C], scales[n / 4], y[m, n], sums[m]), R = 2, C = [4, 16])]
fn scale<B: Block, R: Extent, C: Extent>(
    x: Input<B, i32>,
    scales: Input<B, i32, 1>,
    y: Output<B, i32, R, C>,
    sums: Output<B, i32, R>,
) {
    let scaled = x.load(y.window()) * scales.get(0);
    sums.store(scaled.rows().sum());
    y.store(scaled);
}

#[program]
fn two_grids<B: Block>(first: Output<B, i32, U1, U4>, second: Output<B, i32, U1, U2>) {
    first.store(first.load() + 1);
    second.store(second.load() + 1);
}

type Three = TensorLayout<(i32, i32, i32)>;

fn packed(extents: (i32, i32, i32)) -> Three {
    TensorLayout::row_major(extents)
}

/// The results, or the refusal. Both devices must agree.
fn scaled(x: Three, scales: i32, y: Three, sums: (i32, i32)) -> Result<(Vec<i32>, Vec<i32>), String> {
    macro_rules! on {
        ($device:expr) => {{
            let (values, mut results, mut totals) = (Vec::from_iter(0..64), vec![-1; 64], vec![-1; 8]);
            let (x, scales) = (Tensor::new(&values[..], x), Tensor::row_major(&[2; 8][..], (scales,)));
            let outcome = Scale::run(
                &$device,
                x,
                scales,
                Tensor::new(&mut results[..], y),
                Tensor::row_major(&mut totals[..], sums),
            );
            assert!(outcome.is_ok() || results.iter().chain(&totals).all(|&value| value == -1));
            outcome.map(|_| (results, totals)).map_err(|error| error.to_string())
        }};
    }
    let result = on!(Cpu::new());
    assert_eq!(result, on!(Simulator::new()));
    result
}

#[test]
fn each_wrong_shape_is_named() {
    let right = packed((2, 3, 5));
    let cases = [
        (
            packed((2, 3, 6)),
            2,
            right,
            (2, 3),
            "`y` is refused: its shape [2, 3, 5] has 5 for `n`, but `x` makes that 6",
        ),
        (packed((2, 2, 5)), 2, right, (2, 3), "has 3 for `m`, but `x` makes that 2"),
        (right, 1, right, (2, 3), "`scales` is refused: its shape [1] has 1 for `n / 4`, but `x` makes that 2"),
        (packed((3, 3, 5)), 2, right, (2, 3), "has 2 along a batch axis where `x` has 3"),
        (right, 2, right, (1, 3), "`sums` is refused: its shape [1, 3] has 1 along a batch axis"),
        (packed((1, 1, 17)), 5, packed((1, 1, 17)), (1, 1), "has an axis of 17 where the program takes at most 16"),
        (right.starting_at(35), 2, right, (2, 3), "`x` is refused: a tensor lies within its buffer"),
        (right, 2, right.starting_at(-1), (2, 3), "`y` is refused: a tensor lies within its buffer"),
        (right, 2, packed((2, -3, 5)), (2, 3), "`y` is refused: an extent is from 0"),
        (right, 2, TensorLayout::new((2, 3, 5), (0, 5, 1)), (2, 3), "may give two elements one place"),
        (right, 2, TensorLayout::new((2, 3, 5), (20, 4, 1)), (2, 3), "may give two elements one place"),
    ];
    for (x, scales, y, sums, cause) in cases {
        let refusal = scaled(x, scales, y, sums).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn inputs_broadcast_and_an_outputs_axes_may_interleave() {
    let (y, sums) = scaled(packed((1, 1, 3)), 1, TensorLayout::new((1, 2, 3), (0, 3, 2)), (1, 2)).unwrap();
    assert_eq!((&y[..9], &sums[..3]), (&[0, -1, 2, 0, 4, 2, -1, 4, -1][..], &[6, 6, -1][..]));
}

#[test]
fn an_empty_launch_writes_nothing_whatever_its_strides() {
    let empty = TensorLayout::new((0, 3, 4), (i64::MAX, i64::MIN, 0)).starting_at(i64::MAX);
    assert_eq!(scaled(empty, 1, empty, (0, 3)).unwrap().0, [-1; 64]);
}

#[test]
fn outputs_must_divide_into_as_many_parts() {
    let (mut first, mut second) = ([0; 8], [0; 8]);
    let refusal = TwoGrids::run(&Cpu::new(), Tensor::row_major(&mut first, (8,)), Tensor::row_major(&mut second, (8,)));
    assert!(refusal.unwrap_err().to_string().contains("divides into [1, 4] parts, but `first` divides into [1, 2]"));
}

#[test]
fn too_many_blocks_are_refused_at_once() {
    #[program(shapes(x[_, _], count[]), tile(1, 1))]
    fn count<B: Block>(block: B, x: Input<B, i32>, count: AtomicOutput<B, i32>) {
        count.add(Window::<U1, U1>::at([0, 0]), x.load(block.window()));
    }

    let (x, mut total) = (Tensor::new(&[1][..], TensorLayout::new((i32::MAX, i32::MAX), (0, 0))), [0]);
    let refusal = Count::run(&Cpu::new(), x, Tensor::row_major(&mut total, (1,))).unwrap_err();
    assert!(refusal.to_string().contains("needs more than 536870911 blocks"), "{refusal}");
}

#[test]
fn a_choice_serves_only_its_own_list_and_the_shapes_that_it_takes() {
    let (cpu, values, mut y, mut sums) = (Cpu::new(), [1; 8], [0; 8], [0]);
    let (x, scales) = (Tensor::row_major(&values[..], (8,)), Tensor::row_major(&values[..], (2,)));
    let tuned =
        Scale::tune(&cpu, x, scales, Tensor::row_major(&mut y, (8,)), Tensor::row_major(&mut sums, (1,))).unwrap();
    assert_eq!((tuned, y), (Scale::choices(&cpu)[1], [0; 8]));
    for (choice, cause) in
        [(Scale::choices(&cpu)[0], "at most 4"), (TwoGrids::choices(&cpu)[0], "not in this program's list")]
    {
        let refusal = Scale::run_with(
            &cpu,
            choice,
            x,
            scales,
            Tensor::row_major(&mut y, (8,)),
            Tensor::row_major(&mut sums, (1,)),
        );
        assert!(refusal.unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_card_that_lacks_the_instructions_or_the_memory_is_refused() {
    #[program]
    fn idle<B: Block>(_a: Operand<B, f16, U256, U64, U4>, _d: Output<B, f32, U64, U32>) {}

    for (architecture, cause) in [(Architecture::Sm75, "needs sm_80"), (Architecture::Sm86, "but sm_86 has 101376")] {
        let (simulator, mut d) = (Simulator::new().with_architecture(architecture), [0.0]);
        let refusal = Idle::run(&simulator, Tensor::row_major(&[f16::ONE], (1,)), Tensor::row_major(&mut d, (1,)));
        assert!(refusal.unwrap_err().to_string().contains(cause));
    }
}
