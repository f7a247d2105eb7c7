//! Layouts as plain lists, which share no code with the library, and sets of them to test on.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use warploom::layout::LayoutValue;

/// Each mode's size and stride.
#[derive(Clone, Debug)]
pub struct Model(pub Vec<(i64, i64)>);

impl Model {
    pub fn value(&self) -> LayoutValue {
        let (shape, stride): (Vec<_>, Vec<_>) = self.0.iter().copied().unzip();
        LayoutValue::new(&shape, &stride).unwrap()
    }

    pub fn size(&self) -> i64 {
        self.0.iter().map(|(size, _)| size).product()
    }

    /// The last mode goes on past its size.
    pub fn at(&self, index: i64) -> i64 {
        let ((_, last), others) = self.0.split_last().unwrap();
        let (offset, rest) = others.iter().fold((0, index), |(offset, rest), (size, stride)| {
            (offset + rest.rem_euclid(*size) * stride, rest.div_euclid(*size))
        });
        offset + rest * last
    }

    pub fn offsets(&self) -> Vec<i64> {
        (0..self.size()).map(|index| self.at(index)).collect()
    }

    /// Without the modes of stride 0.
    pub fn moving(&self) -> Self {
        Self(self.0.iter().map(|&(size, stride)| (if stride == 0 { 1 } else { size }, stride)).collect())
    }
}

pub fn offsets(layout: &LayoutValue) -> Vec<i64> {
    (0..).map_while(|index| layout.at(index)).collect()
}

pub fn mode(layout: &LayoutValue, mode: usize) -> LayoutValue {
    layout.select(&[mode]).unwrap()
}

/// Each of `first` plus each of `second`, `first` fastest.
pub fn sums(first: &[i64], second: &[i64]) -> Vec<i64> {
    second.iter().flat_map(|slow| first.iter().map(move |fast| fast + slow)).collect()
}

pub fn sorted(mut offsets: Vec<i64>) -> Vec<i64> {
    offsets.sort_unstable();
    offsets
}

pub fn are_different(offsets: Vec<i64>) -> bool {
    sorted(offsets).is_sorted_by(|a, b| a < b)
}

/// Every layout of `rank` modes with these sizes and strides.
pub fn every(rank: usize, sizes: &[i64], strides: &[i64]) -> Vec<Model> {
    let modes: Vec<_> = sizes.iter().flat_map(|&size| strides.iter().map(move |&stride| (size, stride))).collect();
    (0..rank).fold(vec![Model(Vec::new())], |shorter, _| {
        shorter.iter().flat_map(|model| modes.iter().map(|&mode| Model([&model.0[..], &[mode]].concat()))).collect()
    })
}

/// Layouts of up to `rank` modes. Half have any strides, and half are a tile with gaps, its modes shuffled.
pub fn any_model(rank: usize) -> impl Strategy<Value = Model> + Clone {
    let loose = prop::collection::vec((1..7i64, -12..50i64), 1..=rank);
    let tiled = prop::collection::vec((1..7i64, 1..4i64), 1..=rank).prop_map(|modes| {
        let stack = |span: &mut i64, (size, gap)| Some((size, gap * std::mem::replace(span, *span * gap * size)));
        modes.into_iter().scan(1, stack).collect::<Vec<_>>()
    });
    prop_oneof![loose, tiled.prop_shuffle()].prop_map(Model)
}

/// Every small layout of up to three modes, and then random ones of up to five.
pub fn for_many_layouts(check: impl Fn(&Model)) {
    let small = (1..=3).flat_map(|rank| every(rank, &[1, 2, 3, 4], &[-2, 0, 1, 2, 3, 4, 6, 8]));
    small.for_each(|model| check(&model));
    seeded(1000, any_model(5), |model| check(&model));
}

/// Checks the same `cases` values every time.
#[track_caller]
pub fn seeded<S: Strategy>(cases: u32, values: S, check: impl Fn(S::Value)) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&values, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[track_caller]
pub fn gives(expression: &str, result: &str) {
    assert_eq!(LayoutValue::parse(expression).map(|layout| layout.to_string()).as_deref(), Ok(result));
}

#[track_caller]
pub fn refuses(expression: &str, cause: &str) {
    let message = LayoutValue::parse(expression).expect_err(expression).to_string();
    assert!(message.contains(cause), "{expression}: {message}");
}
