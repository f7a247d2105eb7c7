//! Holds the manual's pictures and tutorials to the code. With `PICTURES=overwrite`, it draws the pictures again.

mod layouts;
mod walks;

use std::{env, fs};

#[test]
fn the_pictures_are_current() {
    for (name, svg) in layouts::pictures().into_iter().chain(walks::pictures()) {
        let path = format!("docs/pictures/{name}.svg");
        if env::var("PICTURES").is_ok_and(|value| value == "overwrite") {
            fs::write(&path, &svg).unwrap();
        }
        assert!(fs::read_to_string(&path).is_ok_and(|old| old == svg), "{path} is out of date");
    }
}

#[test]
fn each_tutorial_shows_the_kernel_that_is_timed() {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    for page in fs::read_dir("docs/tutorials").unwrap().map(|entry| entry.unwrap().path()) {
        let source = read(&match page.file_stem().unwrap().to_str().unwrap() {
            "pytorch" => "template-pytorch/src/programs.rs".into(),
            name => format!("crates/warploom-bench/tutorials/{name}.rs"),
        });
        let (_comment, kernel) = source.split_once("\n\n").unwrap();
        assert!(read(page.to_str().unwrap()).contains(kernel), "{} lacks\n{kernel}", page.display());
    }

    let page = read("docs/tutorials/pytorch.md");
    for file in ["build.rs", "src/lib.rs", "python/my_op/__init__.py"] {
        assert!(page.contains(&read(&format!("template-pytorch/{file}"))), "{file} differs from its tutorial");
    }
}
