//! `logical_product(A, B)(i, j) == A(i) + slots(B(j))`, and the two regroupings of that.

use std::collections::BTreeSet;

use proptest::strategy::Strategy;
use warploom::layout::{LayoutValue, Tiler};

use crate::model::{Model, any_model, are_different, every, gives, mode, offsets, refuses, seeded, sums};

fn check(block: &Model, arrangement: &Model) {
    let result = block.value().logical_product(&Tiler::whole(&arrangement.value()).unwrap());
    let places = arrangement.offsets();
    if let (Ok(slots), true) = (block.value().complement(1 << 40), places.iter().all(|&place| place >= 0)) {
        let expected: Vec<_> = places.iter().map(|&place| slots.at(place).unwrap()).collect();
        let expected = slots.compose(&arrangement.value()).is_ok().then(|| sums(&block.offsets(), &expected));
        assert_eq!(result.ok().map(|result| offsets(&result)), expected, "{block:?} by {arrangement:?}");
    }
    if let Ok(result) = result {
        let starts = offsets(&mode(&result, 1));
        assert_eq!((mode(&result, 0), starts.len()), (block.value(), places.len()));
        let apart = are_different(sums(&Vec::from_iter(BTreeSet::from_iter(block.offsets())), &starts));
        assert_eq!(apart, are_different(places), "{block:?} by {arrangement:?}");
    }
}

#[test]
fn a_logical_product_puts_a_copy_in_each_slot_that_the_arrangement_names() {
    let arrangements = every(2, &[1, 2, 3], &[-1, 0, 1, 2, 3]);
    for block in every(2, &[1, 2, 3], &[0, 1, 2, 3, 6]) {
        arrangements.iter().for_each(|arrangement| check(&block, arrangement));
    }
    seeded(2000, (any_model(3), any_model(2)), |(block, arrangement)| check(&block, &arrangement));
}

#[test]
fn blocked_and_raked_products_pair_its_modes() {
    let two_modes = || (any_model(1), any_model(1)).prop_map(|(a, b)| Model([a.0, b.0].concat()).value());
    seeded(2000, (two_modes(), two_modes()), |(block, arrangement)| {
        let logical = block.logical_product(&Tiler::whole(&arrangement).unwrap());
        let paired = |halves: [usize; 2]| {
            let pair = |axis| LayoutValue::nest(&halves.map(|half| mode(&mode(&logical.unwrap(), half), axis)));
            logical.and_then(|_| LayoutValue::nest(&[pair(0)?, pair(1)?]))
        };
        assert_eq!(block.blocked_product(&arrangement), paired([0, 1]));
        assert_eq!(block.raked_product(&arrangement), paired([1, 0]));
    });
}

#[test]
fn padding_ranks_and_swizzles() {
    gives("logical_product((4,4):(1,5), 3)", "((4,4),3):((1,5),20)");
    gives("logical_product(6:24, (2,3):(-4,8))", "(6,(2,3)):(24,(-4,8))");
    gives("blocked_product(2:2, 4)", "((2,(2,2))):((2,(1,4)))");
    gives("raked_product(4, (2,3))", "((2,4),(3,1)):((4,1),(8,0))");
    gives("logical_product((2,2):(1,8), <3,2>)", "((2,3),(2,2)):((1,2),(8,1))");
    gives("blocked_product(Sw<3,3,3> o (8,64):(64,1), (2,1))", "Sw<3,3,3> o ((8,2),(64,1)):((64,512),(1,0))");
    gives("logical_product((6,4):(24,8), 2)", "((6,4),2):((24,8),145)");
    gives("logical_product((2,2):(2,3), 2)", "((2,2),2):((2,3),6)");
    refuses("logical_product(1099511627776, 1099511627776)", "overflow");
}
