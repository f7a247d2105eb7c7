//! Holds docs/guide.md to this example.

use warploom::layout::{Pattern, RowMajor, Solution, Transfer, Transposed};
use warploom::shape::PitchLinearCoord;

use crate::kernel::{Map, SIDE};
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
