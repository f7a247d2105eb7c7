//! Brings the pages and pictures of `docs/` into rustdoc, which has no folder for files of its own.

use std::path::Path;
use std::{env, fs};

/// The Markdown of `docs/{path}`, with its pictures embedded and its links leading to the reference.
pub fn page(path: &str) -> Result<String, String> {
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let (mut page, text) = (String::new(), read(path)?);
    let mut rest = &text[..];
    while let Some((before, after)) = rest.split_once("](")
        && let Some((target, after)) = after.split_once(')')
    {
        let (before, words) = before.split_at(before.rfind('[').unwrap_or(0));
        page = page + before + &link(words, target, folder)?;
        rest = after;
    }
    Ok(page + rest)
}

/// The SVG file `docs/{path}` as a `data:` URL.
pub fn picture(path: &str) -> Result<String, String> {
    let escape = |byte: u8| match byte {
        b'"' => "'".into(),
        b'=' | b'/' | b'.' | b'-' | b':' | b',' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).into(),
        _ => format!("%{byte:02x}"),
    };
    Ok(format!("data:image/svg+xml,{}", String::from_iter(read(path)?.bytes().map(escape))))
}

fn read(path: &str) -> Result<String, String> {
    let root = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    fs::read_to_string(Path::new(&root).join("docs").join(path)).map_err(|error| format!("docs/{path}: {error}"))
}

/// `words` starts with the link's opening bracket.
fn link(words: &str, target: &str, folder: &str) -> Result<String, String> {
    let path = match target.strip_prefix("../") {
        Some(above) if !folder.is_empty() => above.to_owned(),
        _ => format!("{folder}{target}"),
    };
    Ok(if let Some(example) = path.strip_prefix("../examples/") {
        format!("{words}](crate::manual::examples::{})", example.trim_end_matches("/kernel.rs"))
    } else if let Some(outside) = path.strip_prefix("../") {
        format!("{} (`{outside}` in the repository)", words.trim_start_matches('['))
    } else if path.ends_with(".svg") {
        format!("{words}]({})", picture(&path)?)
    } else if let Some((page, anchor)) = path.split_once(".md") {
        format!("{words}](crate::manual::{}{anchor})", page.replace('-', "_").replace('/', "::"))
    } else {
        format!("{words}]({target})")
    })
}
