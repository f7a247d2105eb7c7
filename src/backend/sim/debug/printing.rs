//! A kernel's printed output. It is buffered until the launch ends, since a launch may run several times, on several
//! cores.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Write};

use crate::backend::Site;
use crate::backend::sim::run::Context;
use crate::backend::sim::teams::Shape;
use crate::backend::sim::{SourceLine, Witness};

/// The most lines and tile elements that one cluster may print.
const MAX_ITEMS: usize = 1 << 16;

enum Content {
    Text(String),
    /// A tile's name, and its elements by row and column.
    Tile(String, BTreeMap<[i32; 2], String>),
}

struct Entry {
    site: Site,
    threads: Vec<usize>,
    content: Content,
}

#[derive(Default)]
struct Output {
    entries: Vec<Entry>,
    items: usize,
    /// How many tiles each thread has printed at each call.
    visits: BTreeMap<(Site, usize), usize>,
    /// The index in `entries` of each tile: by its call, its first thread, and the count in `visits`.
    tiles: BTreeMap<(Site, usize, usize), usize>,
}

/// The output of each cluster, by the cluster's number.
#[derive(Default)]
pub struct PrintBuffer(BTreeMap<u64, Output>);

impl PrintBuffer {
    pub fn join(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub fn printed(self, shape: Shape) -> String {
        let mut text = String::new();
        for (cluster, output) in self.0 {
            for Entry { site, mut threads, content } in output.entries {
                threads.sort_unstable();
                let locate = |&thread: &usize| shape.locate(cluster, thread);
                let who =
                    Witness::new(locate(&threads[0]).0, threads.iter().map(|at| locate(at).1).collect(), None, "at");
                _ = writeln!(text, "[{who} {}] {content}", SourceLine::from(site));
            }
            if output.items > MAX_ITEMS {
                _ = writeln!(text, "[{} more lines or elements are left out]", output.items - MAX_ITEMS);
            }
        }
        text
    }
}

impl fmt::Display for Content {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, elements) = match self {
            Self::Text(text) => return out.write_str(text),
            Self::Tile(name, elements) => (name, elements),
        };
        let [rows, columns] = [0, 1].map(|axis| elements.keys().map(|place| place[axis] + 1).max().unwrap_or(0));
        let width = elements.values().map(String::len).max().unwrap_or(0);
        write!(out, "{name}, {rows} x {columns}:")?;
        (0..rows).try_for_each(|row| {
            out.write_char('\n')?;
            // A thread that did not print leaves a gap.
            (0..columns).try_for_each(|column| {
                write!(out, " {:>width$}", elements.get(&[row, column]).map_or("?", |text| text))
            })
        })
    }
}

impl Context<'_> {
    pub fn print(&self, site: Site, text: fmt::Arguments<'_>) {
        self.step_at(site);
        // Formatting runs the user's code, which may call the back end.
        let content = Content::Text(text.to_string());
        self.add_item(|output| output.entries.push(Entry { site, threads: vec![self.index], content }));
    }

    /// Prints one element of a tile that `threads` threads hold. `index` is its position in this thread's fragment.
    pub fn print_element(
        &self,
        site: Site,
        name: &str,
        [threads, index]: [u32; 2],
        place: [i32; 2],
        value: &dyn Debug,
    ) {
        self.step_at(site);
        let first = self.index - self.index % self.machine.launch.shape.threads % threads as usize;
        self.add_item(|Output { entries, visits, tiles, .. }| {
            let visit = visits.entry((site, self.index)).or_default();
            *visit += usize::from(index == 0);
            let number = *tiles.entry((site, first, *visit)).or_insert_with(|| {
                entries.push(Entry { site, threads: Vec::new(), content: Content::Tile(name.into(), BTreeMap::new()) });
                entries.len() - 1
            });
            if let Entry { threads, content: Content::Tile(_, elements), .. } = &mut entries[number] {
                threads.extend((index == 0).then_some(self.index));
                elements.insert(place, format!("{value:?}"));
            }
        });
    }

    fn add_item(&self, add: impl FnOnce(&mut Output)) {
        let prints = &mut self.machine.state.borrow_mut().prints;
        let output = prints.0.entry(self.machine.cluster.get()).or_default();
        output.items += 1;
        if output.items <= MAX_ITEMS {
            add(output);
        }
    }
}
