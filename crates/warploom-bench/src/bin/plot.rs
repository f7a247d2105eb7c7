//! Plots the lines of its input that have a series, a tab and a ratio. Its arguments name the picture and the peer.

use std::{env, io};

use anyhow::{Context, Result};
use warploom_bench::plot::{self, Series};

fn main() -> Result<()> {
    let mut series = Vec::<Series>::new();
    for line in io::read_to_string(io::stdin())?.lines() {
        let [name, ratio, ..] = Vec::from_iter(line.split('\t').map(str::trim))[..] else { continue };
        if series.last().is_none_or(|(last, _)| last != name) {
            series.push((name.into(), Vec::new()));
        }
        series.last_mut().expect("one was pushed").1.push(ratio.parse()?);
    }
    let [name, peer] = [1, 2].map(|index| env::args().nth(index).context("name the picture and the peer"));
    plot::draw(&name?, &peer?, &series)
}
