// a tile of 1099511627776 x 1 elements is too large for 32-bit coordinates

use warploom::layout::{ConstLayout, Layout, LayoutOf, LayoutValue};

struct Long;

impl ConstLayout for Long {
    const VALUE: LayoutValue = LayoutValue::of("1099511627776:1");
}

fn main() {
    LayoutOf::<Long>::new(0).offset(Default::default());
}
