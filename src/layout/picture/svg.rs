//! Pictures for a page.

use std::fmt::{self, Formatter};

use super::Picture;

const CHARACTER_WIDTH: usize = 7;
const PADDING: usize = 8;
const CELL_HEIGHT: usize = 20;
const BASELINE: usize = 14;

impl Picture {
    /// A whole SVG document. It has its own white background, and so suits a dark page too.
    pub fn to_svg(&self) -> String {
        fmt::from_fn(|formatter| self.write_svg(formatter)).to_string()
    }

    fn write_svg(&self, svg: &mut Formatter<'_>) -> fmt::Result {
        let ((rows, columns), (label, heading)) = (self.page(), self.widths());
        let [cell_width, margin] = [label, heading].map(|characters| characters.max(2) * CHARACTER_WIDTH + PADDING);
        let (x, y) = (|column: usize| margin + column * cell_width, |row: usize| (row + 1) * CELL_HEIGHT);
        let (width, height) = (x(columns) + PADDING, y(rows) + PADDING);
        let text = |svg: &mut Formatter<'_>, centre: usize, top: usize, label: &dyn fmt::Display| {
            writeln!(svg, r#"<text x="{centre}" y="{}">{label}</text>"#, top + BASELINE)
        };

        write!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
        writeln!(
            svg,
            r#"viewBox="0 0 {width} {height}" font-family="monospace" font-size="11" text-anchor="middle">"#
        )?;
        writeln!(svg, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        writeln!(svg, r##"<g fill="#666">"##)?;
        (0..columns).try_for_each(|column| text(svg, x(column) + cell_width / 2, 0, &column))?;
        (0..rows).try_for_each(|row| text(svg, margin / 2, y(row), &row))?;
        writeln!(svg, "</g>")?;
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let (cell, left, top) = (self.cell(row, column), x(column), y(row));
            let [red, green, blue] = cell.rgb().unwrap_or([0xf6; 3]);
            // One short each way, so that the background draws the grid.
            write!(svg, r#"<rect x="{left}" y="{top}" width="{}" height="{}" "#, cell_width - 1, CELL_HEIGHT - 1)?;
            write!(svg, r##"fill="#{red:02x}{green:02x}{blue:02x}"/>"##)?;
            text(svg, left + cell_width / 2, top, &cell.label)?;
        }
        writeln!(svg, "</svg>")
    }
}
