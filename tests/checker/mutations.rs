//! Mutation tests on the ready kernels: each barrier, wait, fence and predicate is needed, and is missed when it is
//! gone.

use num_traits::{One, Zero};
use warploom::backend::Simulator;
use warploom::backend::sim::FindingKind::{CopyInFlight, EarlyExit, InvalidBarrier, MissingFence, OutOfBounds, Race};
use warploom::backend::sim::{Mutation, Report, Weakening};
use warploom::half::f16;
use warploom::kernel::{Gemm, GemmElement, GemmError, Multiply};
use warploom::tensor::{Matrix, Order};

use crate::support::assert_clean;

const SEEDS: u64 = 3;

/// Weakens each safeguard of a kernel in turn, on each of `problems`, and returns the mutations.
///
/// A mutation may be harmless on one problem: a load that strays into the next row may reach no output. But whether it
/// is reported must not depend on the seed, it must be if the output changes, and some problem must show it.
fn mutate<Problem: Copy, Output: PartialEq>(
    problems: &[Problem],
    launch: impl Fn(&Simulator, Problem) -> (Report, Output),
) -> Vec<Mutation> {
    let (mut tried, mut reported) = (Vec::new(), Vec::new());
    for &problem in problems {
        let (intact, right_output) = launch(&Simulator::new(), problem);
        assert_clean(&intact);
        for &mutation in intact.mutations() {
            let expected: &[_] = match mutation.weakening {
                Weakening::DropBarrier | Weakening::DropWait | Weakening::ShortenWait => {
                    &[Race, CopyInFlight, EarlyExit, InvalidBarrier]
                }
                Weakening::DropFence => &[MissingFence],
                Weakening::IgnorePredicate(_) => &[OutOfBounds],
            };
            let is_reported = |&seed: &u64| {
                let (report, output) = launch(&Simulator::new().with_seed(seed).with_mutation(mutation), problem);
                assert!(!report.is_clean() || output == right_output, "{mutation} spoils the output unreported");
                report.findings().iter().any(|finding| expected.contains(&finding.kind))
            };
            match (0..SEEDS).filter(is_reported).count() as u64 {
                0 => {}
                SEEDS => reported.push(mutation),
                _ => panic!("{mutation} is reported on some seeds only"),
            }
            tried.push(mutation);
        }
    }
    let needless =
        Vec::from_iter(tried.iter().filter(|mutation| !reported.contains(mutation)).map(Mutation::to_string));
    assert!(needless.is_empty(), "these make no difference: {needless:#?}");
    tried
}

/// Every variant of the kernel for `T`, on one block whose tile is cut along each axis.
fn mutate_gemm<T: GemmElement>(kernel: &str)
where
    Simulator: Multiply<T, Buffer<T> = [T], Buffer<T::Destination> = [T::Destination], Report = Report, Error = Report>,
{
    // K takes several tiles, and then less than one. Only the first pair of sizes allows the widest accesses.
    let vector = 16 / size_of::<T>();
    let sizes = [[[48, 80, 5 * vector], [48, 80, vector]], [[47, 79, 5 * vector - 1], [47, 79, 3]]];
    let orders = [Order::RowMajor, Order::ColumnMajor];
    for (a_order, b_order) in orders.into_iter().flat_map(|a| orders.map(|b| (a, b))) {
        let multiply = |simulator: &Simulator, [m, n, k]: [usize; 3]| {
            let (a, b, c) = (vec![T::one(); m * k], vec![T::one(); k * n], vec![T::Destination::one(); m * n]);
            let mut d = vec![T::Destination::zero(); m * n];
            let (a, b) = (Matrix::new(&a[..], m, k, a_order), Matrix::new(&b[..], k, n, b_order));
            let product = Gemm::<_, T>::new(simulator, a, b).plus(One::one(), Matrix::new(&c[..], m, n, a_order));
            match product.with_kernel(kernel).store(Matrix::row_major(&mut d[..], m, n)) {
                Ok(outcome) => (outcome.report, d),
                Err(GemmError::Device(report)) => (report, d),
                Err(error) => panic!("{error}"),
            }
        };
        for problems in &sizes {
            let weakened: Vec<_> = mutate(problems, multiply).iter().map(|mutation| mutation.weakening).collect();
            assert!(weakened.contains(&Weakening::DropBarrier));
            assert!(["a", "b", "c", "d"].iter().all(|name| weakened.contains(&Weakening::IgnorePredicate(name))));
        }
    }
}

#[test]
fn the_simt_gemm_needs_every_safeguard() {
    mutate_gemm::<f32>("simt");
}

#[test]
fn the_volta_gemm_needs_every_safeguard() {
    mutate_gemm::<f16>("volta");
}

#[test]
fn the_dp4a_gemm_needs_every_safeguard() {
    mutate_gemm::<i8>("dp4a");
}

/// The orders change only which addresses these kernels use, so one pair stands for all. Each problem is a size, the
/// slices of K, and some of what its plan prints. One of 8 columns is a grouped GEMM.
fn mutate_tensor_core_gemm(kernel: &str, problems: &[([usize; 3], u32, &str)]) -> Vec<Weakening> {
    let multiply = |simulator: &Simulator, ([m, n, k], slices, words): ([usize; 3], u32, &str)| {
        let (a, b, mut d) = (vec![f16::ONE; m * k], vec![f16::ONE; k * n], vec![f16::ZERO; m * n]);
        let simulator = simulator.clone().with_multiprocessors(2);
        let sizes = (n == 8).then_some([m as i32]);
        let (a, b) = (Matrix::row_major(&a, m, k), Matrix::column_major(&b, k, n));
        let product = || sizes.iter().fold(Gemm::new(&simulator, a, b), Gemm::grouped);
        let plans = product().with_kernel(kernel).with_split_k(slices).plans(Matrix::row_major(&mut d, m, n)).unwrap();
        let plan = plans.into_iter().find(|plan| format!("{plan:?}").contains(words)).unwrap();
        match product().with_plan(plan).store(Matrix::row_major(&mut d, m, n)) {
            Ok(outcome) => (outcome.report, d),
            Err(GemmError::Device(report)) => (report, d),
            Err(error) => panic!("{error}"),
        }
    };
    mutate(problems, multiply).iter().map(|mutation| mutation.weakening).collect()
}

/// With six tiles along K, the last copy goes to a stage whose memory the results then take.
#[test]
fn the_ampere_gemm_needs_every_safeguard() {
    let weakened = mutate_tensor_core_gemm("ampere", &[([24, 40, 168], 1, ""), ([5, 7, 35], 2, "")]);
    let predicates = ["a", "b", "d", "from", "to", "partial"].map(Weakening::IgnorePredicate);
    assert!(
        [Weakening::DropBarrier, Weakening::ShortenWait].iter().chain(&predicates).all(|kind| weakened.contains(kind))
    );
}

/// But for the groups, each has blocks that go round their ring to further tiles. TMA cannot write the last one's D.
#[test]
fn the_hopper_gemm_needs_every_safeguard() {
    let problems = [
        ([256, 264, 264], 1, r#""large", rows: 256, across: 2"#),
        ([16, 8, 8], 1, r#""small", rows: 64, across: 1"#),
        ([16, 264, 456], 2, r#""small", rows: 16, across: 1"#),
        ([16, 325, 392], 1, r#""small", rows: 16, across: 1"#),
    ];
    let weakened = mutate_tensor_core_gemm("hopper", &problems);
    let kinds = [Weakening::DropBarrier, Weakening::DropWait, Weakening::ShortenWait, Weakening::DropFence];
    assert!(kinds.iter().all(|kind| weakened.contains(kind)));
}
