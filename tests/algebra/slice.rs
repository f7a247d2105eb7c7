//! A slice at the kept coordinates is the layout at the whole coordinate.

use warploom::layout::{LayoutValue, Swizzle};

use crate::model::{for_many_layouts, gives, offsets, refuses};

#[test]
fn each_mode_can_be_fixed_under_a_swizzle() {
    let swizzle = Swizzle::new(2, 0, 2).unwrap();
    for_many_layouts(|model| {
        let (layout, mut weight) = (model.value().swizzled(&swizzle).unwrap(), 1);
        for (fixed, &(size, _)) in model.0.iter().enumerate() {
            let coord: Vec<_> = (0..model.0.len()).map(|mode| (mode == fixed).then_some(size / 2)).collect();
            let indices = (0..model.size()).filter(|index| index / weight % size == size / 2);
            let expected: Vec<_> = indices.map(|index| swizzle.apply(model.at(index))).collect();
            assert_eq!(offsets(&layout.slice(&coord).unwrap()), expected, "{layout} at {coord:?}");
            weight *= size;
        }
    });
}

#[test]
fn the_offset_of_a_slice_goes_inside_the_swizzle() {
    let row = LayoutValue::of("Sw<3,3,3> o (8,64):(64,1)").slice(&[Some(1), None]).unwrap();
    assert_eq!([0, 8, 16].map(|column| row.at(column)), [72, 64, 88].map(Some));
}

#[test]
fn slices_reach_nested_modes_and_selections_reorder_them() {
    gives("slice((4,(2,3)), (_,(1,_)))", "4 o (4,3):(1,8)");
    gives("slice(slice((4,(2,3)), (3,_)), (5))", "23 o 1:0");
    gives("select((4,(2,3),5), 2, 1)", "(5,(2,3)):(24,(4,8))");
    refuses("slice((4,6), (4,_))", "the coordinate 4 is outside a mode of size 4");
    refuses("slice((4,6), (_,-1))", "the coordinate -1 is outside");
    refuses("slice((4,6), (_,1,1))", "a coordinate of 3 modes does not fit a layout of 2");
    refuses("select((4,6), 2)", "has no mode 2");
}
