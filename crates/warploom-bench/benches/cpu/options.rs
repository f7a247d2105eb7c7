//! What to measure.

use std::env;

use anyhow::{Context, Result};
use warploom::backend::{Cpu, SimdLevel};
use warploom::tensor::Order;

const TYPES: [&str; 5] = ["f32", "f64", "f16", "bf16", "i8"];
const ONE_CORE: [[usize; 3]; 7] =
    [[64; 3], [256; 3], [1024; 3], [2048; 3], [1000, 999, 1001], [16, 4096, 4096], [1, 4096, 4096]];
const ALL_CORES: [[usize; 3]; 2] = [[2048; 3], [4096; 3]];

pub struct Options {
    pub cpu: Cpu,
    pub sizes: Vec<[usize; 3]>,
    pub types: Vec<&'static str>,
    pub b_orders: Vec<Order>,
    pub forces_avx2: bool,
    /// Whether faer and the gemm crate take part. They are built for one thread, and cannot be held to a level.
    pub rust_peers: bool,
    pub prepacked: bool,
    pub criterion: bool,
}

impl Options {
    pub fn parse() -> Result<Self> {
        let mut words: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
        let mut has = |name: &str| words.extract_if(.., |word| word == name).count() > 0;
        let [all_cores, forces_avx2, prepacked, criterion] =
            ["all-cores", "avx2", "prepacked", "criterion"].map(&mut has);
        let types = or_all(TYPES.into_iter().filter(|name| has(name)).collect(), &TYPES);
        let orders = [("ab", Order::RowMajor), ("abt", Order::ColumnMajor)];
        let chosen = orders.iter().filter(|(name, _)| has(name)).map(|&(_, order)| order).collect();
        let sizes = words.iter().map(|word| parse_size(word)).collect::<Result<_>>()?;

        let cpu = if all_cores { Cpu::new() } else { Cpu::new().with_threads(1) };
        Ok(Self {
            cpu: if forces_avx2 { cpu.with_level(SimdLevel::Avx2)? } else { cpu },
            sizes: or_all(sizes, if all_cores { &ALL_CORES } else { &ONE_CORE }),
            types,
            b_orders: or_all(chosen, &orders.map(|(_, order)| order)),
            forces_avx2,
            rust_peers: !all_cores && !forces_avx2,
            prepacked,
            criterion,
        })
    }
}

fn or_all<T: Clone>(chosen: Vec<T>, all: &[T]) -> Vec<T> {
    if chosen.is_empty() { all.to_vec() } else { chosen }
}

fn parse_size(word: &str) -> Result<[usize; 3]> {
    let sizes: Option<Vec<usize>> = word.split('x').map(|size| size.parse().ok().filter(|&size| size > 0)).collect();
    let sizes = sizes.and_then(|sizes| sizes.try_into().ok());
    sizes.with_context(|| format!("`{word}` is neither an option nor a size such as 300x200x100"))
}
