//! Pictures show the numbers that the layouts and maps give.

use warploom::layout::*;
use warploom::shape::{MatrixCoord, PitchLinearCoord, PitchLinearShape};
use warploom::typenum::{U2, U4};

/// The cells, without the headings.
fn rows(picture: &Picture) -> Vec<String> {
    let cells = |line: &str| line.split_once('|').unwrap().1.split_whitespace().collect::<Vec<_>>().join(" ");
    picture.to_string().lines().skip(1).map(cells).collect()
}

#[test]
fn mode_0_runs_down_but_rows_and_lines_run_across() {
    let value = Picture::new(&LayoutValue::of("(2,3):(1,-2)")).unwrap();
    assert_eq!(rows(&value), ["0 -2 -4", "1 -1 -3"]);
    assert_eq!(rows(&value.transposed()), ["0 1", "-2 -1", "-4 -3"]);
    assert_eq!(rows(&Picture::of_layout(ColumnMajor::new(4), MatrixCoord::new(2, 3)).unwrap()), ["0 4 8", "1 5 9"]);
    assert_eq!(
        rows(&Picture::of_layout(PitchLinear::new(4), PitchLinearCoord::new(3, 2)).unwrap()),
        ["0 1 2", "4 5 6"]
    );
}

#[test]
fn a_layout_with_run_time_strides_keeps_them_all_and_its_origin() {
    let layout = TensorLayout::new((2, 3), (10i64, 2i64)).starting_at(5);
    assert_eq!(rows(&Picture::of_layout(layout, MatrixCoord::new(2, 3)).unwrap()), ["5 7 9", "15 17 19"]);
}

#[test]
fn elements_are_labelled_by_thread_or_by_bank() {
    let map = Picture::of_map::<Stripmined<PitchLinearShape<U4, U2>, U2, U2>>().unwrap();
    assert_eq!(rows(&map), ["0:0 0:1 1:0 1:1", "0:2 0:3 1:2 1:3"]);
    let layout = Picture::new(&LayoutValue::of("(2,4):(66,1)")).unwrap();
    assert_eq!(rows(&layout.clone().by_bank(2).unwrap()), ["0 0 1 1", "1 1 2 2"]);
    let some = Pattern::new(Transfer::Load, &LayoutValue::of("2:2"), PitchLinearCoord::new(2, 2)).unwrap();
    assert_eq!(rows(&layout.by_thread(&some).unwrap()), ["0:0 1:0 0:0 1:0", ". . . ."]);
}

#[test]
fn lanes_that_collide_are_in_one_column() {
    let lanes = Pattern::new(Transfer::Load, &LayoutValue::of("4:1"), PitchLinearCoord::new(4, 1)).unwrap();
    let picture = Picture::of_wavefronts(&LayoutValue::of("((2,2)):((1,32))"), &lanes, 4).unwrap();
    assert_eq!(Vec::from_iter(rows(&picture).iter().map(|row| &row[..5])), ["0 1 .", "2 3 ."]);
}

#[test]
fn each_vector_of_a_swizzle_has_one_colour_in_both_formats() {
    let picture = Picture::new(&LayoutValue::of("Sw<1,1,1> o (2,4):(4,1)")).unwrap();
    let svg = picture.to_svg();
    let cells = Vec::from_iter(svg.lines().filter(|line| line.starts_with("<rect x")));
    let between = |text: &str, open, close| text.rsplit_once(open).unwrap().1.split_once(close).unwrap().0.to_owned();
    assert_eq!(Vec::from_iter(cells.iter().map(|cell| between(cell, "\">", "<"))).join(" "), "0 1 2 3 6 7 4 5");
    let ansi = picture.to_ansi();
    let in_terminal = Vec::from_iter(ansi.split("\x1b[0m").take(8).map(|cell| between(cell, "48;5;", "m")));
    for mut colours in [Vec::from_iter(cells.iter().map(|cell| between(cell, "#", "\""))), in_terminal] {
        colours.dedup();
        assert_eq!(colours.len(), 4);
    }
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    assert!(Picture::new(&LayoutValue::of("(1048576,1048576)")).unwrap_err().to_string().contains("past the limit"));
    assert!(Picture::new(&RowMajor::VALUE).unwrap_err().to_string().contains("`over`"));
    assert!(Picture::of_layout(RowMajor::new(4), MatrixCoord::new(0, 4)).unwrap_err().to_string().contains("empty"));
}
