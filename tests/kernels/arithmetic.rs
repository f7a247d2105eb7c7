//! The functions and reductions that the ready kernels are made of keep their promises.

use warploom::backend::{Gpu, Launch};

use super::building_blocks::{Functions, Reductions};

pub fn check_functions<D: Launch<Functions>>(device: &D) {
    let mut random = fastrand::Rng::with_seed(4);
    let edges = [0.0, 1.0, -126.0, -126.01, -1e30, 127.99, 128.0, 1e30, f32::INFINITY, f32::NEG_INFINITY];
    let nans = [f32::NAN, f32::from_bits(0x7fc0_01ff)];
    let inputs = Vec::from_iter((0..5000).map(|_| 254.0 * random.f32() - 126.0).chain(edges).chain(nans));
    let mut results = device.upload(&vec![0.0f32; 3 * inputs.len()]).unwrap();
    // SAFETY: there are three results for each input.
    unsafe { Functions::launch(device, 1, &*device.upload(&inputs).unwrap(), &mut *results, inputs.len() as u32) }
        .unwrap();

    for (&input, results) in inputs.iter().zip(device.download::<f32>(&results).unwrap().chunks(3)) {
        let wide = f64::from(input);
        let expected = [if input < -126.0 { 0.0 } else { wide.exp2() }, wide.sqrt().recip(), wide.recip()];
        for (&result, expected) in results.iter().zip(expected) {
            let close = (f64::from(result) / expected - 1.0).abs() < 2f64.powi(-21);
            let same = result == expected as f32 || result.is_nan() && expected.is_nan();
            assert!(close || same, "{input} gives {result}, not {expected}");
        }
    }
}

pub fn check_reductions(gpu: &impl Gpu) {
    for team in [1, 2, 8, 32, 64, 96, 192] {
        let mut results = gpu.upload(&[0u64; 192]).unwrap();
        // SAFETY: each thread writes one element, and the team divides the block.
        unsafe { Reductions::launch(gpu, 1, team as u32, &mut *results) }.unwrap();
        let expected = (0..192u64).map(|thread| {
            let members = thread / team * team..(thread / team + 1) * team;
            (members.end - 1) << 32 | members.map(|member| member * member).sum::<u64>()
        });
        assert_eq!(gpu.download(&results).unwrap(), Vec::from_iter(expected), "teams of {team}");
    }
}
