//! `coalesce(A)(i) == A(i)`, in the fewest modes.

use crate::model::{for_many_layouts, gives, mode, offsets};

#[test]
fn it_keeps_every_offset_and_leaves_no_mode_to_join() {
    for_many_layouts(|model| {
        let result = model.value().coalesce().unwrap();
        assert_eq!(offsets(&result), model.offsets(), "{model:?}");
        let modes: Vec<_> = (0..result.rank()).map(|index| offsets(&mode(&result, index))).collect();
        assert!(modes.windows(2).all(|pair| pair[0].len() as i64 * pair[0][1] != pair[1][1]), "{result}");
    });
}

#[test]
fn it_flattens_and_keeps_a_swizzle() {
    gives("coalesce((2,(1,6)):(1,(7,2)))", "12:1");
    gives("coalesce((1,1):(3,5))", "1:0");
    gives("coalesce(Sw<3,3,3> o 64 o (8,8):(1,8))", "Sw<3,3,3> o 64 o 64:1");
}
