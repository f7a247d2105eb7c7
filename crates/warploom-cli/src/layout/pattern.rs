//! Ways of writing and reading a tile, on the command line, and what they cost.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use warploom::layout::{Analysis, Coverage, LayoutValue, Pattern, Transfer};
use warploom::shape::PitchLinearCoord;

use super::expression::{extent, parse};

pub const HELP: &str = "\
PATTERN says which elements each thread takes:
  8x4:8                         8 threads along a line and 4 across lines, with 8 adjacent elements each,
                                repeated over the tile. 32x1 is a row, and 1x32 a column
  ldmatrix                      ldmatrix, plain or transposed: 16 bytes of each of 8 lines at a time
  ((8,4),8):((8,64),1)          any thread-value layout: from (thread, value) to an index in the tile";

pub const MATRIX_LOAD: &str = "ldmatrix";

#[derive(Args)]
pub struct Patterns {
    /// The bytes in one element
    #[arg(long, value_name = "N", visible_alias = "element-bytes")]
    pub bytes: usize,

    /// A way in which the tile is written. May be repeated
    #[arg(long, value_name = "PATTERN", required_unless_present = "read")]
    write: Vec<String>,

    /// A way in which it is read. May be repeated
    #[arg(long, value_name = "PATTERN")]
    read: Vec<String>,
}

/// A pattern, and how the user gave it.
pub struct Named {
    pub name: String,
    pub pattern: Pattern,
}

/// What a pattern needs to know of the layout.
#[derive(Clone, Copy)]
pub struct Tile {
    pub extent: PitchLinearCoord,
    /// Whether adjacent elements lie along the second axis, as in CuTe's `(8,64):(64,1)`.
    pub lines_along_second: bool,
}

impl Patterns {
    pub fn over(&self, tile: Tile) -> Result<Vec<Named>> {
        let writes = self.write.iter().map(|text| ("write", Transfer::Store, text));
        let reads = self.read.iter().map(|text| ("read", Transfer::Load, text));
        let named = writes.chain(reads).map(|(verb, transfer, text)| {
            let name = format!("{verb} {text}");
            Ok(Named { pattern: tile.pattern(text, transfer, self.bytes).context(format!("--{name}"))?, name })
        });
        named.collect()
    }
}

impl Tile {
    pub fn of(layout: &LayoutValue) -> Result<Self> {
        let (size, width) = (layout.size().expect("it is closed"), first_mode_size(layout));
        let extent = i32::try_from(width).ok().zip(i32::try_from(size / width).ok());
        let (first, second) = extent.context("the layout is too large for a tile's 32-bit coordinates")?;
        let distance = |index| Some(layout.at(index)?.abs_diff(layout.at(0)?));
        let lines_along_second = distance(width) == Some(1) && (width == 1 || distance(1) != Some(1));
        Ok(Self { extent: PitchLinearCoord::new(first, second), lines_along_second })
    }

    pub fn pattern(self, text: &str, transfer: Transfer, element_bytes: usize) -> Result<Pattern> {
        if text.trim() == MATRIX_LOAD {
            ensure!(transfer == Transfer::Load, "ldmatrix only reads");
            ensure!(matches!(element_bytes, 1 | 2 | 4 | 8 | 16), "ldmatrix needs --bytes of 1, 2, 4, 8 or 16");
            return self.grid(Transfer::MatrixLoad, PitchLinearCoord::new(1, 8), 16 / element_bytes as i32);
        }
        let (threads, vector) = text.split_once(':').unwrap_or((text, "1"));
        if !threads.contains(['x', 'X', '×']) || threads.contains('(') {
            return Ok(Pattern::new(transfer, &parse(text)?, self.extent)?);
        }
        let vector = vector.trim().parse().ok().filter(|&vector| vector > 0);
        self.grid(transfer, extent(threads)?, vector.context("expected the elements in an access, as in 8x4:8")?)
    }

    /// Threads along a line and then across lines, each with `vector` adjacent elements.
    fn grid(self, transfer: Transfer, threads: PitchLinearCoord, vector: i32) -> Result<Pattern> {
        let (width, height) = (threads.contiguous.checked_mul(vector).context("it is too wide")?, threads.strided);
        let (tile, along, across) = match self.lines_along_second {
            false => (PitchLinearCoord::new(width, height), 1, width.into()),
            true => (PitchLinearCoord::new(height, width), height.into(), 1),
        };
        let thread_value = LayoutValue::nest(&[
            LayoutValue::new(&[threads.contiguous.into(), height.into()], &[i64::from(vector) * along, across])?,
            LayoutValue::new(&[vector.into()], &[along])?,
        ])?;
        Ok(Pattern::new(transfer, &thread_value, tile)?)
    }
}

/// A layout that swizzles its coordinate cannot be split, but such a one has two modes, and is its own atom.
fn first_mode_size(layout: &LayoutValue) -> i64 {
    layout.select(&[0]).ok().and_then(|mode| mode.size()).unwrap_or_else(|| layout.atom().contiguous.into())
}

impl Named {
    pub fn describe(&self, analysis: &Analysis, out: &mut impl Write) -> io::Result<()> {
        let Analysis { access_bytes, wavefronts, ideal_wavefronts, .. } = analysis;
        write!(out, "{}: {access_bytes}-byte accesses, ", self.name)?;
        match analysis.worst_collision {
            None => writeln!(out, "no bank conflict")?,
            Some(worst) => {
                writeln!(
                    out,
                    "{}-way bank conflict, {wavefronts} wavefronts for an ideal {ideal_wavefronts}",
                    worst.ways
                )?;
                let lanes: Vec<_> = lanes(worst.lanes).map(|lane| lane.to_string()).collect();
                let (warp, bank, element) = (worst.warp, worst.bank, worst.element);
                writeln!(
                    out,
                    "  lanes {} of warp {warp} collide in bank {bank}, at value {element}",
                    lanes.join(", ")
                )?;
            }
        }
        if analysis.coverage == Coverage::Uneven {
            writeln!(out, "  it misses or repeats some of the tile, and only its own accesses count")?;
        }
        Ok(())
    }

    pub fn to_json(&self, analysis: &Analysis) -> Value {
        json!({
            "pattern": self.name,
            "coverage": match analysis.coverage {
                Coverage::Once => "once",
                Coverage::Shared(_) => "shared",
                _ => "uneven",
            },
            "access_bytes": analysis.access_bytes,
            "requests": analysis.requests,
            "wavefronts": analysis.wavefronts,
            "ideal_wavefronts": analysis.ideal_wavefronts,
            "bank_conflicts": analysis.bank_conflicts(),
            "sectors": analysis.sectors,
            "bytes_used": analysis.bytes_used,
            "worst_collision": analysis.worst_collision.map(|worst| json!({
                "ways": worst.ways,
                "bank": worst.bank,
                "lanes": lanes(worst.lanes).collect::<Vec<_>>(),
                "warp": worst.warp,
                "value": worst.element,
            })),
        })
    }
}

fn lanes(mask: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS).filter(move |lane| mask >> lane & 1 == 1)
}
