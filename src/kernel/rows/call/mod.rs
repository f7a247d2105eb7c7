//! The safe, checked calls of the row kernels.

mod argmax;
mod norms;
mod softmax;

pub use argmax::Argmax;
pub use norms::{LayerNorm, RmsNorm};
pub use softmax::{LogSoftmax, Softmax};

use super::cpu::OnCpu;
use super::kernel::OperandsOnHost;
use super::launch::Normalising;
use super::statistics::Parameters;
use crate::backend::Device;
use crate::kernel::arguments::{place, place_result};
use crate::kernel::device::Launched;
use crate::kernel::{KernelError, ReadyDevice};
use crate::tensor::{Float, Matrix, Order};

/// What every call that rescales rows has.
struct Call<'a, D: Device, T: Float> {
    device: &'a D,
    /// With none, the call is in place.
    x: Option<Matrix<&'a D::Buffer<T>>>,
    weight: Option<&'a D::Buffer<T>>,
    bias: Option<&'a D::Buffer<T>>,
    /// The scale, or epsilon.
    number: f32,
}

impl<'a, D: ReadyDevice, T: Float> Call<'a, D, T> {
    fn new(device: &'a D, x: Option<Matrix<&'a D::Buffer<T>>>, number: f32) -> Self {
        Self { device, x, weight: None, bias: None, number }
    }

    fn store<S: OnCpu>(
        self,
        y: Matrix<&mut D::Buffer<T>>,
        residual: Option<Matrix<&mut D::Buffer<T>>>,
        is_logarithm: bool,
    ) -> Launched<D> {
        let Self { device, x, weight, bias, number } = self;
        let form = x.as_ref().map_or(y.without_buffer(), Matrix::without_buffer);
        let shape = [form.batches(), form.rows(), form.columns()];
        let x = x.map(|x| place::<D, T, _>(device, "x", x, Order::RowMajor)).transpose()?;
        let y = place_result::<D, T>(device, "y", y, Order::RowMajor, shape)?;
        let residual = residual
            .map(|residual| place_result::<D, T>(device, "residual", residual, Order::RowMajor, shape))
            .transpose()?;
        for (name, vector) in [("weight", weight), ("bias", bias)] {
            if let Some(length) = vector.map(|vector| device.length::<T>(vector)).filter(|&length| length != shape[2]) {
                return Err(KernelError::argument(
                    name,
                    format!("it has {length} elements, but a row has {}", shape[2]),
                ));
            }
        }
        let parameters = Parameters { number, is_logarithm: is_logarithm.into() };
        device.run_ready::<Normalising<T, S>>(OperandsOnHost { x, y, residual, weight, bias, parameters })
    }
}
