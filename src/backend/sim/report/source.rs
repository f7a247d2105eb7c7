//! Places in the user's source, and their text.

use std::panic::Location;
use std::{env, fmt, fs};

/// The source location of a call in a kernel: its file, line and column.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 1)]
/// fn overrun<B: Backend>(_thread: B, out: GlobalMut<B, u32>) {
///     out.write(line!());
///     out.offset(1).write(0);
/// }
///
/// let mut first_line = [0];
/// let report = Overrun::simulate(&Simulator::new(), 1, &mut first_line);
/// let call = report.findings()[0].witnesses[0].line.as_ref().unwrap();
/// assert_eq!((call.file.as_str(), call.line), (file!(), first_line[0] + 1));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path, as [`file!`] gives it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl SourceLine {
    /// The line's text, if the file can be read. Paths are relative to the workspace, and a test may run in a
    /// subdirectory.
    pub(super) fn text(&self) -> Option<String> {
        let directory = env::current_dir().ok()?;
        let source = directory.ancestors().find_map(|root| fs::read_to_string(root.join(&self.file)).ok())?;
        let text = source.lines().nth((self.line as usize).checked_sub(1)?)?;
        (text.chars().count() >= self.column as usize).then(|| text.replace('\t', " "))
    }
}

impl From<&Location<'_>> for SourceLine {
    fn from(location: &Location<'_>) -> Self {
        Self { file: location.file().into(), line: location.line(), column: location.column() }
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}
