//! `cargo xtask reference`: builds the reference as docs.rs does, and checks its examples, types and links.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::command::{Run, cargo, root, target};

const LIBRARIES: [&str; 6] =
    ["warploom", "warploom_build", "warploom_cuda", "warploom_macros", "warploom_interop", "warploom_candle"];

const FLAGS: &str =
    "-D warnings --cfg docsrs -Z unstable-options --extern-html-root-url bytemuck=https://docs.rs/bytemuck/1";

/// How rustdoc begins the name of an item's page.
const KINDS: [&str; 9] = ["attr.", "constant.", "derive.", "enum.", "fn.", "macro.", "struct.", "trait.", "type."];

/// The share of `warploom`'s item pages that must have an example, in per cent.
const LEAST_WITH_EXAMPLES: usize = 95;

/// The text of each file, by its path.
type Pages = BTreeMap<PathBuf, String>;

pub fn run() -> Result<()> {
    // The unstable options would make cargo build every dependency again, so they get a folder of their own.
    let build = target()?.join("reference");
    // rustdoc leaves the pages of items that are gone.
    cargo("clean --quiet --doc").env("CARGO_TARGET_DIR", &build).run()?;
    // A crate can link to `warploom` only if its pages are already there.
    for library in LIBRARIES {
        // candle's CUDA device needs a toolkit.
        let features = if library == "warploom_candle" { "" } else { "--all-features" };
        cargo(&format!("doc {features} --no-deps --lib --package={}", library.replace('_', "-")))
            .envs([("DOCS_RS", "1"), ("WARPLOOM_RUST_SRC", "/nonexistent"), ("RUSTDOCFLAGS", FLAGS)])
            // docs.rs runs a nightly compiler, which labels the items that need a feature.
            .env("RUSTC_BOOTSTRAP", LIBRARIES.join(","))
            .env("CARGO_TARGET_DIR", &build)
            .run()?;
    }

    let (folder, mut pages) = (build.join("doc").canonicalize()?, Pages::new());
    LIBRARIES.iter().try_for_each(|name| read_all(&folder.join(name), "html", &mut pages))?;
    let mut faults = Vec::new();
    for (path, html) in &pages {
        if without_tags(html).contains("UInt&lt;UInt") {
            faults.push(format!("{} spells out a typenum integer", path.display()));
        }
        faults.extend(broken_links(path, between(html, " href=\"", '"'), &pages));
    }
    faults.extend(broken_in_markdown()?);
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    count_examples(&pages, &folder.join("warploom"))
}

fn count_examples(pages: &Pages, library: &Path) -> Result<()> {
    let is_item =
        |path: &Path| KINDS.iter().any(|kind| path.file_name().unwrap_or_default().to_string_lossy().starts_with(kind));
    let items = pages.iter().filter(|(path, html)| path.starts_with(library) && is_item(path) && !is_redirection(html));
    let (with, without): (Vec<_>, Vec<_>) = items.partition(|(_, html)| html.contains("rust-example-rendered"));
    without.iter().for_each(|(path, _)| eprintln!("{} has no example", path.display()));
    let (with, all) = (with.len(), with.len() + without.len());
    eprintln!("\n{with} of {all} item pages have an example. The reference is {}/index.html", library.display());
    ensure!(all > 0 && 100 * with >= LEAST_WITH_EXAMPLES * all, "at least {LEAST_WITH_EXAMPLES}% must have one");
    Ok(())
}

/// The manual is also read as plain Markdown, where it links to files that rustdoc does not have.
fn broken_in_markdown() -> Result<Vec<String>> {
    let mut pages = Pages::new();
    for name in ["README.md", "CONTRIBUTING.md", "docs"] {
        read_all(&root().join(name), "md", &mut pages)?;
    }
    let mut faults = Vec::new();
    for (path, text) in &pages {
        let prose = String::from_iter(text.split('`').step_by(2));
        faults.extend(broken_links(path, between(&prose, "](", ')'), &pages));
    }
    Ok(faults)
}

fn broken_links<'a>(from: &Path, links: impl Iterator<Item = &'a str>, pages: &Pages) -> Vec<String> {
    let broken = links.filter(|link| !leads_somewhere(from, link, pages));
    broken.map(|link| format!("{} has a broken link: {link}", from.display())).collect()
}

fn leads_somewhere(from: &Path, link: &str, pages: &Pages) -> bool {
    // Other sites are not asked. rustdoc has links that a script fills in, and links a hidden type to its trait's page.
    if ["://", "${", "#associatedtype."].iter().any(|sign| link.contains(sign)) {
        return true;
    }
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let Ok(path) = if file.is_empty() { from.to_owned() } else { from.with_file_name(file) }.canonicalize() else {
        return false;
    };
    pages.get(&path).filter(|text| !is_redirection(text)).is_none_or(|text| {
        let mut headings = text.lines().filter(|line| line.starts_with('#'));
        anchor.is_empty() || text.contains(&format!(" id=\"{anchor}\"")) || headings.any(|line| slug(line) == anchor)
    })
}

fn is_redirection(html: &str) -> bool {
    html.contains("<title>Redirection")
}

/// The anchor of a Markdown heading.
fn slug(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
    words.replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "").replace(' ', "-")
}

fn between<'a>(text: &'a str, start: &'a str, end: char) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| Some(rest.split_once(end)?.0))
}

fn without_tags(html: &str) -> String {
    between(html, ">", '<').collect()
}

fn read_all(path: &Path, extension: &str, pages: &mut Pages) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| read_all(&entry?.path(), extension, pages));
    }
    if path.extension().is_some_and(|found| found == extension) {
        pages.insert(path.canonicalize()?, fs::read_to_string(path)?);
    }
    Ok(())
}
