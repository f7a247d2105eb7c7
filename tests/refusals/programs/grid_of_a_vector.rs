// the grid covers the first tensor parameter, which is one row, but the tile has 8 rows

use warploom::backend::Cpu;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program(shapes(_ids[m], _x[m, n], _table[_, n]), tile(8, 128))]
fn mistake<B: Block>(_ids: Input<B, i32, 1>, _x: Input<B, i32>, _table: AtomicOutput<B, i32>) {}

fn main() {
    let x = Tensor::row_major(&[0][..], (1,));
    let _ = Mistake::run(&Cpu::new(), x, x, Tensor::row_major(&mut [0], (1,)));
}
