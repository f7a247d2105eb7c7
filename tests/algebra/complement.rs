//! `A` and `complement(A, bound)` together fill `0..n` once, for the least `n >= bound` that allows it.

use crate::model::{for_many_layouts, gives, offsets, refuses, sorted, sums};

/// Puts a copy of `tile` at each offset that is still free, which is the only way to fill `0..n`.
fn fill_greedily(tile: &[i64], bound: i64) -> Option<Vec<i64>> {
    let reach = *tile.iter().max().unwrap();
    let (mut taken, mut starts) = (vec![false; (4 * (reach + bound)) as usize], Vec::new());
    for start in 0..2 * reach + bound + 2 {
        if start >= bound && (starts.len() * tile.len()) as i64 == start {
            return Some(starts);
        }
        if !taken[start as usize] {
            let take = |offset: &i64| *offset >= 0 && !std::mem::replace(&mut taken[(start + offset) as usize], true);
            tile.iter().all(take).then(|| starts.push(start))?;
        }
    }
    None
}

#[test]
fn it_is_the_one_way_to_fill_the_gaps_and_is_refused_if_there_is_none() {
    for_many_layouts(|model| {
        let tile = model.moving().offsets();
        for bound in [1, 24, 50] {
            let result = model.value().complement(bound).ok().map(|result| offsets(&result));
            assert_eq!(result, fill_greedily(&tile, bound), "{model:?} within {bound}");
            let filled = sorted(sums(&tile, &result.unwrap_or_default()));
            assert!(filled.iter().copied().eq(0..filled.len() as i64));
        }
    });
}

#[test]
fn edges() {
    gives("complement(2:4611686018427387904)", "4611686018427387904:1");
    gives("complement(1024:1, 1099511627776)", "1073741824:1024");
    refuses("complement(4:1, 0)", "at least 1 offset");
    refuses("complement(Sw<1,0,1> o 4:1, 8)", "cannot have a swizzle");
    refuses("complement(3 o 4:1, 8)", "must start at offset 0");
}
