//! The ready GEMM beside cuBLAS, on a seeded sample of shapes that it was not tuned for.

use anyhow::{Context, Result};
use warploom::half::bf16;
use warploom_bench::plot::{self, summary};
use warploom_bench::product::Product;

use crate::{Bench, is_wanted, transposed};

/// The hidden and the feed-forward widths of GPT-2, BERT-large, Llama 3.2 1B, Qwen2.5 7B, Llama 2 7B and Llama 3 8B.
const MODELS: [[usize; 2]; 6] = [[768, 3072], [1024, 4096], [2048, 8192], [3584, 18944], [4096, 11008], [4096, 14336]];

/// The least and the most rows of each group, as powers of two.
const GROUPS: [[u32; 2]; 3] = [[0, 6], [6, 10], [10, 14]];

const SHAPES_IN_A_GROUP: usize = 10;

impl Bench {
    pub fn sample(&mut self) -> Result<()> {
        if !is_wanted("sample") {
            return Ok(());
        }
        let (mut random, mut series) = (fastrand::Rng::with_seed(2), Vec::new());
        for [least, most] in GROUPS {
            let mut ratios = Vec::new();
            for _ in 0..SHAPES_IN_A_GROUP {
                let m = (f64::from(least) + random.f64() * f64::from(most - least)).exp2() as usize;
                let [hidden, wide] = MODELS[random.usize(..MODELS.len())];
                let [n, k] = [[hidden, hidden], [wide, hidden], [hidden, wide]][random.usize(..3)];
                let product = Product::<bf16>::random(transposed([m, n, k]), 1.0);
                let (figures, ratio) = self.row("hopper", &product, 3e-2)?;
                println!("{:13}{:28}{figures}", "sample", product.shape);
                ratios.push(ratio.context("the sample needs cuBLAS")?);
            }
            series.push((format!("M {} to {}", 1 << least, 1 << most), ratios));
        }
        let all = ("all".to_owned(), series.iter().flat_map(|(_, ratios)| ratios.clone()).collect());
        for (name, ratios) in series.iter().chain([&all]) {
            println!("sample, {name}: {}", summary(ratios));
        }
        plot::draw("gemm-cuda", "cuBLAS", &series)
    }
}
