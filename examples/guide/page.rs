//! Holds docs/guide.md to this example. With `PICTURES=overwrite`, it draws the pictures again.

use std::{env, fs};

use warploom::layout::{ColumnMajor, Layout, Pattern, Picture, RowMajor, Solution, Stripmined, Transfer, Transposed};
use warploom::shape::{MatrixCoord, PitchLinearCoord, PitchLinearShape};
use warploom::typenum::{U2, U4, U8};

use crate::kernel::{Map, SIDE, Swizzled};
use crate::{KERNELS, check};

const GUIDE: &str = include_str!("../../docs/guide.md");

/// Each line of each block of this language must be found in `source`.
fn assert_quoted(language: &str, source: &str) {
    let fence = format!("```{language}\n");
    let blocks = Vec::from_iter(GUIDE.split(&fence).skip(1).filter_map(|rest| Some(rest.split_once("```")?.0)));
    assert!(!blocks.is_empty());
    for block in blocks {
        let is_quoted = |line: &str| source.lines().any(|whole| whole.contains(line));
        assert!(block.lines().all(is_quoted), "this is not in\n{source}\n\n{block}");
    }
}

#[test]
fn its_excerpts_are_this_code() {
    assert_quoted("rust,ignore", concat!(include_str!("kernel.rs"), include_str!("main.rs")));
}

#[test]
fn its_reports_are_the_simulators() {
    assert_quoted("text", &KERNELS.map(|kernel| check(kernel, 64, 64).to_string()).join("\n"));
}

#[test]
fn its_swizzle_is_the_solvers() {
    let patterns =
        [Pattern::of::<RowMajor, Map>(Transfer::Store), Pattern::of::<RowMajor, Transposed<Map>>(Transfer::Load)];
    let solution = Solution::find(PitchLinearCoord::new(SIDE, SIDE), 4, &patterns).unwrap();
    assert!(include_str!("kernel.rs").contains(&format!("\"{}\"", solution.layout)), "{}", solution.layout);
}

#[test]
fn its_pictures_are_the_librarys() {
    let (small, tile) = (MatrixCoord::new(4, 8), MatrixCoord::new(SIDE, SIDE));
    let top = MatrixCoord::new(8, SIDE);
    let pictures = [
        ("row-major", Picture::of_layout(RowMajor::packed(small), small)),
        ("column-major", Picture::of_layout(ColumnMajor::packed(small), small)),
        ("thread-map", Picture::of_map::<Stripmined<PitchLinearShape<U8, U4>, U8, U2>>()),
        ("banks-plain", Picture::of_layout(RowMajor::packed(tile), top).and_then(|picture| picture.by_bank(4))),
        ("banks-swizzled", Picture::of_layout(Swizzled::packed(tile), tile).and_then(|picture| picture.by_bank(4))),
    ];
    for (name, picture) in pictures {
        let (path, svg) = (format!("docs/pictures/{name}.svg"), picture.unwrap().to_svg());
        if env::var("PICTURES").is_ok_and(|value| value == "overwrite") {
            fs::write(&path, &svg).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == svg, "{path} is out of date");
        assert!(GUIDE.contains(&format!("(pictures/{name}.svg)")), "the guide does not show {name}");
    }
}
