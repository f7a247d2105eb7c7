//! Pictures as SVG.

use std::fmt::{self, Formatter};

use super::Picture;

const CHARACTER_WIDTH: usize = 7;
const PADDING: usize = 8;
const CELL_HEIGHT: usize = 20;
const BASELINE: usize = 14;

impl Picture {
    /// The picture as a whole SVG document. It has its own white background, and so suits a dark page too.
    #[doc(alias = "print_svg")]
    pub fn to_svg(&self) -> String {
        Self::stack_to_svg(std::slice::from_ref(self))
    }

    /// One SVG document of several pictures, one below another.
    ///
    /// ```
    /// use warploom::layout::{LayoutValue, Picture};
    ///
    /// let pictures = [Picture::new(&LayoutValue::of("4:1"))?, Picture::new(&LayoutValue::of("4:7"))?];
    /// assert!(Picture::stack_to_svg(&pictures).ends_with(">21</text>\n</svg>\n"));
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    pub fn stack_to_svg(pictures: &[Self]) -> String {
        let width = pictures.iter().map(|picture| picture.size()[0]).max().unwrap_or(0);
        let height: usize = pictures.iter().map(|picture| picture.size()[1]).sum();
        let document = fmt::from_fn(|svg| {
            write!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
            writeln!(
                svg,
                r#"viewBox="0 0 {width} {height}" font-family="monospace" font-size="11" text-anchor="middle">"#
            )?;
            writeln!(svg, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
            let mut start = 0;
            for picture in pictures {
                picture.write_svg(svg, start)?;
                start += picture.size()[1];
            }
            writeln!(svg, "</svg>")
        });
        document.to_string()
    }

    /// The widths in pixels of a cell, and of the row headings.
    fn pixel_widths(&self) -> [usize; 2] {
        <[usize; 2]>::from(self.widths()).map(|characters| characters.max(2) * CHARACTER_WIDTH + PADDING)
    }

    /// The picture's width and height in pixels.
    fn size(&self) -> [usize; 2] {
        let ((rows, columns), [cell_width, margin]) = (self.page(), self.pixel_widths());
        [margin + columns * cell_width + PADDING, (rows + 1) * CELL_HEIGHT + PADDING]
    }

    /// Draws the picture from `start` pixels down the page.
    fn write_svg(&self, svg: &mut Formatter<'_>, start: usize) -> fmt::Result {
        let ((rows, columns), [cell_width, margin]) = (self.page(), self.pixel_widths());
        let (x, y) = (|column: usize| margin + column * cell_width, |row: usize| start + (row + 1) * CELL_HEIGHT);
        let text = |svg: &mut Formatter<'_>, centre: usize, top: usize, label: &dyn fmt::Display| {
            writeln!(svg, r#"<text x="{centre}" y="{}">{label}</text>"#, top + BASELINE)
        };

        writeln!(svg, r##"<g fill="#666">"##)?;
        (0..columns).try_for_each(|column| text(svg, x(column) + cell_width / 2, start, &column))?;
        (0..rows).try_for_each(|row| text(svg, margin / 2, y(row), &row))?;
        writeln!(svg, "</g>")?;
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let (cell, left, top) = (self.cell(row, column), x(column), y(row));
            let [red, green, blue] = cell.rgb().unwrap_or([0xf6; 3]);
            // A cell is one pixel short each way, so that the background draws the grid.
            write!(svg, r#"<rect x="{left}" y="{top}" width="{}" height="{}" "#, cell_width - 1, CELL_HEIGHT - 1)?;
            write!(svg, r##"fill="#{red:02x}{green:02x}{blue:02x}"/>"##)?;
            text(svg, left + cell_width / 2, top, &cell.label)?;
        }
        Ok(())
    }
}
