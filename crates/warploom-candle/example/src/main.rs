//! A block program as an operation on candle's tensors. With the feature `cuda` it runs on a card.

mod programs;

use candle_core::{Device, Result, Tensor};
use warploom_candle::interop::run;

fn lerp(x: &Tensor, target: &Tensor, fraction: f32) -> Result<Tensor> {
    warploom_candle::apply([x, target], |[x, target]| {
        let mut y = x.empty_like()?;
        run!(programs::Lerp, &x, &target, fraction, &mut y)?;
        Ok(y)
    })
}

fn main() -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    let x = Tensor::new(&[[0.0f32, 4.0], [8.0, 12.0]], &device)?;
    let y = lerp(&x.t()?, &Tensor::new(&[16.0f32, 0.0], &device)?, 0.25)?;
    assert_eq!(y.to_vec2::<f32>()?, [[4.0, 6.0], [7.0, 9.0]]);
    println!("{y}");
    Ok(())
}

#[test]
fn it_is_right() -> Result<()> {
    main()
}
