//! `logical_divide(A, T)(i, j) == A(T(i) + complement(T, size(A))(j))`, and the two regroupings of that.

use warploom::layout::{LayoutValue, Tiler};

use crate::model::{Model, any_model, every, gives, mode, offsets, seeded, sorted, sums};

fn whole(model: &Model) -> Tiler {
    Tiler::whole(&model.value()).unwrap()
}

fn check(layout: &Model, tile: &Model) {
    let rest = tile.value().complement(layout.size());
    let Ok(result) = layout.value().logical_divide(&whole(tile)) else {
        let composed = rest.and_then(|rest| layout.value().compose(&LayoutValue::nest(&[tile.value(), rest])?));
        return assert!(composed.is_err(), "{layout:?} by {tile:?}");
    };
    let expected: Vec<_> = sums(&tile.offsets(), &offsets(&rest.unwrap())).iter().map(|&i| layout.at(i)).collect();
    assert_eq!((offsets(&result), mode(&result, 0).size()), (expected, Some(tile.size())), "{layout:?} by {tile:?}");
    if result.size() == Some(layout.size()) && tile.moving().size() == tile.size() {
        assert_eq!(sorted(offsets(&result)), sorted(layout.offsets()));
    }
}

#[test]
fn a_logical_division_reorders_the_layout_by_tiles() {
    let tiles = every(2, &[1, 2, 3], &[0, 1, 2, 4]);
    for layout in every(2, &[1, 2, 4, 6], &[-1, 0, 1, 6]) {
        tiles.iter().for_each(|tile| check(&layout, tile));
    }
    seeded(2000, (any_model(4), any_model(2)), |(layout, tile)| check(&layout, &tile));
}

#[test]
fn by_mode_each_form_groups_the_same_parts() {
    let part = || (any_model(2), any_model(1));
    seeded(1500, (part(), part(), any_model(1)), |((first, down), (second, across), third)| {
        let layout = LayoutValue::nest(&[first.value(), second.value(), third.value()]).unwrap();
        let tiler = Tiler::by_mode(&[whole(&down), whole(&across)]).unwrap();
        let results = [layout.logical_divide(&tiler), layout.zipped_divide(&tiler), layout.tiled_divide(&tiler)];
        let parts = (first.value().logical_divide(&whole(&down)), second.value().logical_divide(&whole(&across)));
        let (Ok(a), Ok(b)) = parts else { return assert!(results.iter().all(Result::is_err)) };
        let nest = |modes: &[LayoutValue]| LayoutValue::nest(modes).unwrap();
        let (tile, rest) = (nest(&[mode(&a, 0), mode(&b, 0)]), [mode(&a, 1), mode(&b, 1), third.value()]);
        let expected = [nest(&[a, b, rest[2]]), nest(&[tile, nest(&rest)]), nest(&[tile, rest[0], rest[1], rest[2]])];
        assert_eq!(results, expected.map(Ok));
    });
}

#[test]
fn tilers_nest_skip_modes_and_keep_a_swizzle() {
    gives("zipped_divide(((4,6),8), <<2,3>,_>)", "(((2,3),1),((2,2),8)):(((1,4),0),((2,12),24))");
    gives("tiled_divide(Sw<3,3,3> o (8,64):(64,1), (4,8))", "Sw<3,3,3> o ((4,8),2,8):((64,1),256,8)");
    let tiler = Tiler::by_mode(&[Tiler::by_mode(&[whole(&Model(vec![(2, 3)]))]).unwrap(), Tiler::KEEP]).unwrap();
    assert_eq!(format!("{tiler:?}"), "<<2:3>,_>");
    gives("logical_divide(10:1, 4)", "(4,3):(1,4)");
}
