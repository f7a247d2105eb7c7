//! Pictures for a terminal.

use std::fmt::{self, Display, Formatter};

use super::Picture;

impl Picture {
    /// The picture as text for a terminal, with each cell's colour behind it in ANSI codes.
    pub fn to_ansi(&self) -> String {
        fmt::from_fn(|formatter| self.write_text(formatter, true)).to_string()
    }

    fn write_text(&self, formatter: &mut Formatter<'_>, coloured: bool) -> fmt::Result {
        let ((rows, columns), (width, margin)) = (self.page(), self.widths());
        write!(formatter, "{:margin$}  ", "")?;
        (0..columns).try_for_each(|column| write!(formatter, " {column:width$}"))?;
        for row in 0..rows {
            write!(formatter, "\n{row:margin$} |")?;
            for cell in (0..columns).map(|column| self.cell(row, column)) {
                let label = if cell.label.is_empty() { "." } else { &cell.label };
                match cell.rgb().filter(|_| coloured) {
                    Some(rgb) => write!(formatter, "\x1b[38;5;16;48;5;{}m {label:>width$}\x1b[0m", ansi_number(rgb))?,
                    None => write!(formatter, " {label:>width$}")?,
                }
            }
        }
        writeln!(formatter)
    }
}

impl Display for Picture {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.write_text(formatter, false)
    }
}

/// A colour's place in the terminal's cube of 6 x 6 x 6, whose levels are 0, and then 95 to 255 in steps of 40.
fn ansi_number(rgb: [u8; 3]) -> u8 {
    16 + rgb.into_iter().fold(0, |number, level| 6 * number + level.saturating_sub(55) / 40)
}
