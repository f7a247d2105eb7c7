//! `warploom solve`.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use warploom::layout::Solution;
use warploom::shape::PitchLinearCoord;

use super::expression::extent;
use super::pattern::{Patterns, Tile};

pub const EXAMPLES: &str = "\
Examples:
  warploom solve --tile 64x128 --bytes 2 --write 8x4:8 --read ldmatrix
  warploom solve --tile 32x32 --bytes 4 --write 32x1 --read 1x32
  warploom solve --tile 32x32 --bytes 2 --write 4x8:8 --read '((4,2,2,2),(4,2,8)):((32,256,0,512),(1,128,4))'
The last is Volta's crosswise operand.";

#[derive(Args)]
pub struct Solve {
    /// The tile: contiguous x strided
    #[arg(long, value_name = "CxS", value_parser = extent, visible_alias = "extent")]
    tile: PitchLinearCoord,

    #[command(flatten)]
    patterns: Patterns,

    /// Print one JSON object, with the layout, its Rust and the counts for each pattern
    #[arg(long)]
    json: bool,
}

impl Solve {
    pub fn run(&self, out: &mut impl Write) -> Result<()> {
        let named = self.patterns.over(Tile { extent: self.tile, lines_along_second: false })?;
        let patterns: Vec<_> = named.iter().map(|named| named.pattern).collect();
        let solution = Solution::find(self.tile, self.patterns.bytes, &patterns)?;
        let (layout, conflicts) = (solution.layout, solution.bank_conflicts());
        let (mut costs, cosize) = (named.iter().zip(&solution.analyses), layout.cosize().expect("it is closed"));
        if self.json {
            let object = json!({
                "layout": layout.to_string(),
                "cosize": cosize,
                "rust": solution.to_rust(),
                "bank_conflicts": conflicts,
                "patterns": costs.map(|(named, analysis)| named.to_json(analysis)).collect::<Vec<_>>(),
            });
            return Ok(writeln!(out, "{object}")?);
        }
        writeln!(out, "{layout}\nIt takes {cosize} elements.")?;
        if conflicts > 0 {
            writeln!(out, "It is the best swizzle found that keeps these accesses whole, but conflicts remain.")?;
        }
        writeln!(out)?;
        costs.try_for_each(|(named, analysis)| named.describe(analysis, out))?;
        Ok(write!(out, "\n{}", solution.to_rust())?)
    }
}
