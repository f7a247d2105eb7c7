//! The kernels beside candle's own operations.

use candle_core::{D, DType, Device, Result, Tensor, Var};
use warploom_candle::interop::{DataType, ops};
use warploom_candle::{append_to_cache, apply, attention, matmul, rms_norm, softmax};

/// candle cannot seed a CPU's numbers.
fn random(shape: &[usize], dtype: DType, device: &Device) -> Result<Tensor> {
    let mut random = fastrand::Rng::with_seed(shape.iter().sum::<usize>() as u64);
    let values = Vec::from_iter((0..shape.iter().product()).map(|_| 2.0 * random.f32() - 1.0));
    Tensor::from_vec(values, shape, device)?.to_dtype(dtype)
}

fn wide(tensor: &Tensor) -> Result<Tensor> {
    tensor.to_device(&Device::Cpu)?.to_dtype(DType::F32)?.contiguous()
}

#[track_caller]
fn assert_close(result: &Tensor, expected: &Tensor) -> Result<()> {
    assert_eq!(result.dims(), expected.dims());
    let [error, greatest] =
        [(wide(result)? - expected)?, expected.clone()].map(|x| x.abs()?.max_all()?.to_scalar::<f32>());
    assert!(error? <= greatest? * if result.dtype() == DType::F32 { 1e-5 } else { 0.01 });
    Ok(())
}

fn reference_softmax(x: &Tensor) -> Result<Tensor> {
    x.exp()?.broadcast_div(&x.exp()?.sum_keepdim(D::Minus1)?)
}

fn check_views(device: &Device) -> Result<()> {
    for dtype in [DType::F32, DType::F16, DType::BF16] {
        let whole = random(&[3, 40, 50], dtype, device)?;
        let views = [
            whole.narrow(2, 3, 40)?,
            whole.t()?.narrow(1, 7, 40)?,
            whole.narrow(1, 5, 1)?.narrow(2, 0, 40)?.expand((3, 9, 40))?,
        ];
        for x in views {
            let (b, weight) = (random(&[24, 40], dtype, device)?.t()?, random(&[40], dtype, device)?);
            assert_close(&matmul(&x, &b)?, &wide(&x)?.broadcast_matmul(&wide(&b)?)?)?;
            assert_close(&softmax(&x)?, &reference_softmax(&wide(&x)?)?)?;
            let root = (wide(&x)?.sqr()?.mean_keepdim(2)? + 0.1)?.sqrt()?;
            assert_close(
                &rms_norm(&x, &weight, 0.1)?,
                &wide(&x)?.broadcast_div(&root)?.broadcast_mul(&wide(&weight)?)?,
            )?;
            let indices = apply([&x], |[x]| ops::argmax(x, DataType::U32))?;
            assert_close(&x.contiguous()?.gather(&indices.unsqueeze(2)?, 2)?, &wide(&x)?.max_keepdim(2)?)?;
        }
    }
    Ok(())
}

fn check_cache(device: &Device) -> Result<()> {
    let (q, new) =
        (random(&[1, 2, 3, 16], DType::F16, device)?, random(&[2, 1, 5, 2, 16], DType::F16, device)?.transpose(2, 3)?);
    let cache = || Tensor::zeros((1, 2, 32, 16), DType::F16, device);
    let (k, v, keys, values, lengths) = (new.get(0)?, new.get(1)?, cache()?, cache()?, Tensor::new(&[5u32], device)?);
    append_to_cache([&k, &v], [&keys, &values], &lengths, None)?;
    let weights = reference_softmax(&(wide(&q)?.matmul(&wide(&k)?.t()?)? / 4.0)?)?;
    assert_close(
        &attention(&q, &keys.narrow(2, 0, 5)?, &values.narrow(2, 0, 5)?, false)?,
        &weights.matmul(&wide(&v)?)?,
    )?;

    for (new, caches) in [(&k, [&keys, &keys]), (&values.narrow(2, 9, 5)?, [&keys, &values])] {
        let error = append_to_cache([new, &v], caches, &lengths, None).unwrap_err();
        assert!(error.to_string().starts_with("a cache shares its storage"), "{error}");
    }
    Ok(())
}

#[test]
fn views_and_caches_are_right_on_a_cpu() -> Result<()> {
    check_views(&Device::Cpu).and_then(|()| check_cache(&Device::Cpu))
}

#[test]
#[ignore = "needs a GPU, and the feature `ready-kernels`"]
fn views_and_caches_are_right_on_a_card() -> Result<()> {
    for device in [Device::new_cuda(0)?, Device::new_cuda_with_stream(0)?] {
        check_views(&device).and_then(|()| check_cache(&device))?;
        let x = Tensor::ones((2, 2), DType::F32, &device)?;
        assert!(matmul(&x, &wide(&x)?).unwrap_err().to_string().contains("device mismatch"));
    }
    Ok(())
}

#[test]
fn a_refusal_names_its_cause() -> Result<()> {
    let x = Tensor::ones((2, 3), DType::F32, &Device::Cpu)?;
    let refusals = [
        (matmul(&x, &x), "[2, 3] cannot be multiplied by [2, 3]"),
        (softmax(&x.to_dtype(DType::U8)?), "it is of uint8"),
        (softmax(Var::from_tensor(&x)?.as_tensor()), "has no backward pass"),
        (apply([&x], |[x]| x.empty(DataType::Bool, &[1])), "candle has no elements of bool"),
    ];
    for (result, cause) in refusals {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    Ok(())
}
