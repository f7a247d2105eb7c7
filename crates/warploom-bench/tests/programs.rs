//! Block programs on a card: `cargo test --release -p warploom-bench --features cuda -- --ignored`.

#![forbid(unsafe_code)]

#[path = "../../../tests/programs/interpreters.rs"]
mod interpreters;
#[path = "../../../tests/programs/plain.rs"]
mod plain;
#[path = "../../../tests/programs/random.rs"]
mod random;

use warploom::backend::Device;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;
use warploom_cuda::Cuda;

#[test]
#[ignore = "needs a GPU"]
fn a_thousand_random_programs_are_right() {
    let cuda = Cuda::on_device(0).unwrap();
    (1000..2000).for_each(|seed| random::check(&cuda, seed));
}

#[test]
#[ignore = "needs a GPU"]
fn a_program_does_not_take_the_ptx_of_another_of_its_name() {
    #[program]
    fn words<B: Block>(x: Output<B, i32, U1, U128>) {
        x.store(x.load() + 1);
    }

    let cuda = Cuda::on_device(0).unwrap();
    let mut x = cuda.upload(&[7]).unwrap();
    let refusal = Words::run(&cuda, Tensor::row_major(&mut *x, (1,))).unwrap_err().to_string();
    assert!(refusal.starts_with("the program `words` cannot run: no PTX was built from this source"), "{refusal}");
    assert_eq!(cuda.download::<i32>(&x).unwrap(), [7]);
}
