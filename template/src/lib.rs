//! A block program, and its test on the CPU and in the simulator.

#![forbid(unsafe_code)]

pub mod programs;

#[test]
fn rows_come_out_with_a_mean_square_of_one() -> Result<(), Box<dyn std::error::Error>> {
    use warploom::backend::{Cpu, Simulator};
    use warploom::{half::f16, tensor::Tensor};

    // Each row is 1, 7, 1, 7 and so on, times its number, so its root mean square is 5 times that.
    let x = Vec::from_iter((0..3 * 1200).map(|at| f16::from_f32((at / 1200 + 1) as f32 * [1.0, 7.0][at % 2])));
    let (x, mut on_cpu, mut on_gpu) = (Tensor::row_major(&x[..], (3, 1200)), [f16::NAN; 3600], [f16::NAN; 3600]);
    programs::RmsNorm::run(&Cpu::new(), x, Tensor::row_major(&mut on_cpu, (3, 1200)))?;
    programs::RmsNorm::run(&Simulator::new(), x, Tensor::row_major(&mut on_gpu, (3, 1200)))?;

    let expected = [0.2, 1.4].map(f16::from_f32).repeat(1800);
    assert!(on_cpu[..] == expected && on_gpu[..] == expected);
    Ok(())
}
