//! Each layout is the function that it says it is, and a bijection on its tile.

use proptest::prelude::*;
use warploom::layout::*;
use warploom::shape::{MatrixCoord, PitchLinearCoord};
use warploom::typenum::{U1, U2, U3, U4, U32, U64};

use crate::seeded;

/// A layout, and its offset at `(c, s, stride)` written out by hand.
type Formula = (LayoutValue, fn(i64, i64, i64) -> i64);

static FORMULAS: [Formula; 10] = [
    (PitchLinear::VALUE, |c, s, stride| c + s * stride),
    (Interleaved::<U1>::VALUE, |c, s, stride| c + s * stride),
    (Interleaved::<U3>::VALUE, |c, s, stride| 3 * c + s.rem_euclid(3) + s.div_euclid(3) * stride),
    (Interleaved::<U4>::VALUE, |c, s, stride| 4 * c + (s & 3) + (s >> 2) * stride),
    (VoltaCongruous::VALUE, |c, s, stride| {
        let s = s ^ (c >> 4 & 3);
        (c & 7) + 32 * (c >> 3 & 1) + 64 * (c >> 6) + 8 * (s & 3) + ((c >> 4 & 3) + (s & !3)) * stride
    }),
    (VoltaBCongruous::VALUE, |c, s, stride| {
        let s = s ^ (c >> 3 & 3);
        (c & 7) + 32 * (c >> 5) + 8 * (s & 3) + ((c >> 3 & 3) + (s & !3)) * stride
    }),
    (VoltaCrosswise::<U32>::VALUE, |c, s, stride| {
        let s = s ^ ((s >> 4 & 1) << 3) ^ ((c >> 3 & 3) << 2);
        (c & 3) + (c & !3) * stride + 16 * (s & 3) + (s & 12) + 64 * (s >> 4)
    }),
    (TensorOpMultiplicand::<u16, U64>::VALUE, |c, s, stride| (c ^ (s & 7) << 3) + s * stride),
    (TensorOpMultiplicand::<u16, U32>::VALUE, |c, s, stride| {
        let c = c ^ (s >> 1 & 3) << 3;
        (c & 31) + 64 * (c >> 5) + 32 * (s & 1) + (s & !1) * stride
    }),
    (Swizzled64::<u16>::VALUE, |c, s, stride| ((c & 31) ^ (s >> 1 & 3) << 3) + 32 * s + (c & !31) * stride),
];

fn any_layout() -> impl Strategy<Value = LayoutValue> {
    (0..FORMULAS.len()).prop_map(|index| FORMULAS[index].0)
}

fn coords(extent: PitchLinearCoord) -> impl Iterator<Item = PitchLinearCoord> {
    (0..extent.strided).flat_map(move |s| (0..extent.contiguous).map(move |c| PitchLinearCoord::new(c, s)))
}

#[test]
fn offsets_follow_the_formulas_at_any_coordinate_and_stride() {
    seeded(2000, (any::<i32>(), any::<i32>(), -1i64 << 30..1 << 30), |(c, s, stride)| {
        for (layout, formula) in FORMULAS {
            prop_assert_eq!(layout.offset(PitchLinearCoord::new(c, s), stride), formula(c.into(), s.into(), stride));
        }
        Ok(())
    });
}

/// Up to six atoms along each axis, which makes tiles 96 and 192 wide, and 96 high.
#[test]
fn a_packed_layout_is_a_bijection_on_whole_atoms() {
    for (layout, _) in FORMULAS {
        for atoms in coords(PitchLinearCoord::new(6, 6)) {
            let atom = layout.atom();
            let extent =
                PitchLinearCoord::new((atoms.contiguous + 1) * atom.contiguous, (atoms.strided + 1) * atom.strided);
            let stride = layout.packed_stride(extent);
            let mut offsets: Vec<i64> = coords(extent).map(|coord| layout.offset(coord, stride)).collect();
            offsets.sort_unstable();
            assert!(offsets.into_iter().eq(0..layout.capacity(extent, stride)), "{extent:?} in {layout:?}");
        }
    }
}

#[test]
fn an_open_layout_is_the_same_function_once_it_is_closed() {
    seeded(300, (any_layout(), 1..5, 1..5, -3..3i64, -1..3i64), |(layout, across, down, scale, padding)| {
        let extent = PitchLinearCoord::new(across * layout.atom().contiguous, down * layout.atom().strided);
        let stride = layout.packed_stride(extent) * scale + 4 * padding;
        let closed = layout.over(extent, stride).unwrap();
        for (index, coord) in (0..).zip(coords(extent)) {
            prop_assert_eq!(closed.at(index), Some(layout.offset(coord, stride)), "{} at {}", closed, index);
            prop_assert!(layout.offset(coord, stride) < closed.cosize().unwrap());
        }
        Ok(())
    });
}

#[test]
fn inverse_finds_each_element_within_the_capacity_of_any_extent() {
    seeded(100, (any_layout(), 1..200, 1..40, 0..20i64), |(layout, width, height, padding)| {
        let extent = PitchLinearCoord::new(width, height);
        let stride = layout.packed_stride(extent) + padding;
        for coord in coords(extent) {
            let offset = layout.offset(coord, stride);
            prop_assert!((0..layout.capacity(extent, stride)).contains(&offset));
            prop_assert_eq!(layout.inverse(offset, stride), Some(coord));
        }
        Ok(())
    });
}

#[test]
fn capacity_holds_lines_that_overlap_or_run_backwards() {
    seeded(200, (any_layout(), 1..80, 1..20, -100..100i64), |(layout, width, height, stride)| {
        let extent = PitchLinearCoord::new(width, height);
        let offsets = || coords(extent).map(|coord| layout.offset(coord, stride));
        prop_assert!(offsets().max().unwrap() - offsets().min().unwrap() < layout.capacity(extent, stride));
        Ok(())
    });
}

#[test]
fn capacities_at_the_edges() {
    let capacity = |stride, rows, columns| RowMajor::new(stride).capacity(MatrixCoord::new(rows, columns));
    assert_eq!([capacity(10, 0, 8), capacity(10, 4, 0), capacity(10, -4, 8)], [0; 3]);
    assert_eq!([capacity(10, 4, 8), capacity(-10, 4, 8), capacity(2, 4, 8), capacity(0, 4, 8)], [40, 40, 14, 8]);
    assert_eq!(capacity(1 << 31, i32::MAX, 1), i64::from(i32::MAX) << 31);
    assert_eq!(ColumnMajorInterleaved::<U4>::new(24).capacity(MatrixCoord::new(6, 5)), 48);
    assert_eq!(VoltaCrosswise::<U32>::new(128).capacity(PitchLinearCoord::new(32, 128)), 4096);
}

#[test]
fn capacity_counts_where_a_swizzle_sends_part_of_an_atom() {
    let (layout, line) = (VoltaCongruous::new(64), PitchLinearCoord::new(64, 1));
    assert_eq!((layout.offset(PitchLinearCoord::new(63, 0)), layout.capacity(line)), (255, 256));
}

#[test]
fn inverse_is_none_where_no_element_lies() {
    assert_eq!(PitchLinear::new(8).inverse(-1), None);
    assert_eq!(PitchLinear::new(0).inverse(3), None);
    assert_eq!(PitchLinear::new(-8).inverse(3), None);
    assert_eq!(PitchLinear::new(1).inverse(1 << 31), None);
    assert_eq!(PitchLinear::new(1 << 40).inverse(1 << 31), None);
    assert_eq!(VoltaCongruous::new(64).inverse(i64::MAX), None);
    assert_eq!(VoltaCongruous::new(i64::MAX).inverse(1 << 40), None);
}

#[test]
fn inverse_takes_any_offset_and_stride() {
    let magnitudes = || (any::<i64>(), 0..64).prop_map(|(bits, shift)| bits >> shift);
    seeded(
        5000,
        (any_layout(), magnitudes(), magnitudes().prop_map(|stride| stride / 4)),
        |(layout, offset, stride)| {
            if let Some(coord) = layout.inverse(offset, stride) {
                prop_assert!(coord.contiguous >= 0 && coord.strided >= 0);
                prop_assert_eq!(layout.offset(coord, stride), offset);
            }
            Ok(())
        },
    );
}

#[test]
fn matrix_orders_say_which_axis_is_contiguous() {
    let (coord, extent) = (MatrixCoord::new(3, 5), MatrixCoord::new(4, 10));
    assert_eq!([RowMajor::packed(extent).offset(coord), ColumnMajor::packed(extent).offset(coord)], [35, 23]);
    assert_eq!(RowMajorInterleaved::<U2>::packed(extent).offset(coord), 20 + 2 * 5 + 1);
    assert_eq!(ColumnMajorInterleaved::<U2>::packed(extent).offset(coord), 2 * 8 + 2 * 3 + 1);
    assert_eq!(RowMajorInterleaved::<U2>::packed(extent).inverse(31), Some(coord));
    assert_eq!(ColumnMajorInterleaved::<U2>::packed(extent).inverse(23), Some(coord));
}

#[test]
fn the_volta_matrix_layouts_are_the_pitch_linear_ones() {
    fn check<L: Layout, ByColumns: Layout, ByRows: Layout>() {
        assert_eq!((ByColumns::VALUE, ByColumns::STRIDED_FIRST), (L::VALUE, false));
        assert_eq!((ByRows::VALUE, ByRows::STRIDED_FIRST), (L::VALUE, true));
    }
    check::<VoltaCongruous, ColumnMajorVoltaCongruous, RowMajorVoltaCongruous>();
    check::<VoltaBCongruous, ColumnMajorVoltaBCongruous, RowMajorVoltaBCongruous>();
    check::<VoltaCrosswise<U32>, ColumnMajorVoltaCrosswise, RowMajorVoltaCrosswise>();
}
