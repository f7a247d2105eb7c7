// no exact composition: the image of the mode 6:3 bends after 4 places, which do not divide 6, at `(4,6,8):(2,3,5) o 6:3`

use warploom::layout::LayoutValue;

const _: LayoutValue = LayoutValue::of("coalesce((4,6,8):(2,3,5) o 6:3)");

fn main() {}
