//! A recast layout covers just the same bits.

use warploom::layout::LayoutValue;

use crate::model::{for_many_layouts, gives, offsets, refuses, sorted, sums};

/// In units of 8 bits, each as often as the layout has it.
fn bytes(layout: &LayoutValue, bits: i64) -> Vec<i64> {
    let starts: Vec<_> = offsets(layout).iter().map(|offset| offset * bits / 8).collect();
    sorted(sums(&Vec::from_iter(0..bits / 8), &starts))
}

#[test]
fn it_covers_the_same_bits_or_is_refused() {
    for_many_layouts(|model| {
        let has_adjacent_elements = model.0.iter().any(|&(_, stride)| stride == 1);
        for layout in [model.value(), LayoutValue::of(&format!("Sw<1,1,2> o 4 o {}", model.value()))] {
            for (from, to) in [(16, 8), (8, 16), (8, 32), (16, 24)] {
                if let Ok(result) = layout.recast(from, to) {
                    assert_eq!(bytes(&result, to), bytes(&layout, from), "{layout} from {from} to {to}");
                    assert_eq!(result.rank(), layout.rank());
                }
            }
            let there_and_back = layout.recast(32, 8).and_then(|narrow| narrow.recast(8, 32));
            assert_eq!(there_and_back.ok().map(|back| offsets(&back)), has_adjacent_elements.then(|| offsets(&layout)));
        }
    });
}

/// The 128-byte swizzle is `Sw<3,4,3>` only on bytes.
#[test]
fn a_swizzle_changes_its_unit_with_the_elements() {
    let words = LayoutValue::of("Sw<3,4,3> o (128,8):(1,128)").recast(8, 32).unwrap();
    assert_eq!((words.to_string().as_str(), words.at(32)), ("Sw<3,2,3> o (32,8):(1,32)", Some(36)));
    assert_eq!(words, LayoutValue::of("Sw<3,4,3> o smem_ptr[32b](unset) o (32,8):(1,32)"));
}

#[test]
fn wider_elements_must_be_whole_and_aligned() {
    gives("recast((2,3,4):(1,16,2), 8, 32)", "(1,3,2):(0,4,1)");
    refuses("recast(6:1, 8, 32)", "runs of 6 adjacent elements do not divide into groups of 4");
    refuses("recast((4,2):(1,5), 16, 32)", "the stride 5 is not whole groups of 2");
    refuses("recast(1 o 4:1, 16, 32)", "the origin 1");
    refuses("recast(Sw<1,0,1> o 4:1, 16, 32)", "would split");
    refuses("recast(4:2, 32, 16)", "no mode has the stride 1");
    refuses("recast(4:1, 0, 16)", "from 0 bits");
}
