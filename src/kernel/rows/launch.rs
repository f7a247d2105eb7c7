//! Chooses a variant of the kernel, and the size of its teams.

use super::config::{AnyRows, Config, OneThread, Rows128, Rows192, Rows256};
use super::kernel::Normalise;
use super::statistics::Statistic;
use crate::backend::{Cpu, Device, Gpu, Launch};
use crate::kernel::KernelError;
use crate::kernel::arguments::{Pass, grid};
use crate::kernel::device::Launched;
use crate::shape::Extent;
use crate::tensor::{Float, FloatKind};

/// A pass over rows that is safe to launch: the weight and the bias are as long as a row.
pub struct Job<'a, D: Device, T: Float> {
    pub(super) pass: Pass<'a, D, T>,
    pub(super) weight: Option<&'a D::Buffer<T>>,
    pub(super) bias: Option<&'a D::Buffer<T>>,
    pub(super) parameter: f32,
}

pub fn on_cpu<T: Float, S: Statistic>(cpu: &Cpu, job: Job<'_, Cpu, T>) -> Launched<Cpu> {
    launch::<Cpu, T, S, OneThread>(&job.pass.share_of(cpu), job)
}

pub fn on_gpu<D: Gpu, T: Float, S: Statistic>(gpu: &D, job: Job<'_, D, T>) -> Launched<D> {
    let capability = gpu.capability().map_err(KernelError::Device)?;
    if matches!(T::KIND, FloatKind::Bf16) && capability < 80 {
        return Err(KernelError::Unsupported(format!("bf16 needs sm_80 or later, and the GPU is sm_{capability}")));
    }
    let mut vectors = job.weight.into_iter().chain(job.bias);
    if !(job.pass.is_aligned(gpu) && vectors.all(|vector| gpu.misalignment::<T>(vector) == 0)) {
        return launch::<D, T, S, AnyRows>(gpu, job);
    }
    // Choose the tile that leaves the least of a team idle, and among equals the widest.
    let length = job.pass.x.extents().2 as u32;
    let capacities = [capacity::<T, Rows256>(length), capacity::<T, Rows192>(length), capacity::<T, Rows128>(length)];
    match (0..3).filter(|&index| capacities[index] >= length).min_by_key(|&index| capacities[index]) {
        Some(0) => launch::<D, T, S, Rows256>(gpu, job),
        Some(1) => launch::<D, T, S, Rows192>(gpu, job),
        _ => launch::<D, T, S, Rows128>(gpu, job),
    }
}

/// The groups in a team, for rows of this length.
fn groups<T, C: Config<T>>(length: u32) -> u32 {
    length.div_ceil(C::Width::VALUE as u32).next_power_of_two().min(C::THREADS / C::Group::VALUE as u32)
}

/// The elements that a team holds at once, for rows of this length.
fn capacity<T, C: Config<T>>(length: u32) -> u32 {
    groups::<T, C>(length) * C::Width::VALUE as u32
}

/// Launches the variant `C`. Its team must hold a whole row, unless `C` takes long rows.
fn launch<D: Launch<Normalise<T, S, C>>, T: Float, S: Statistic, C: Config<T>>(
    device: &D,
    Job { pass: Pass { x, y }, weight, bias, parameter }: Job<'_, D, T>,
) -> Launched<D> {
    let (batches, rows, length) = x.extents();
    let team_size = groups::<T, C>(length as u32) * C::Group::VALUE as u32;
    let blocks = grid(&[batches, rows, length.min(1)].map(|count| count as u32))?.div_ceil(C::THREADS / team_size);
    if blocks == 0 {
        return Ok(D::Report::default());
    }
    let lengths = [weight, bias].map(|vector| if vector.is_some() { length } else { 0 });
    let [weight, bias] = [weight, bias].map(|vector| vector.unwrap_or(x.into_parts().0));
    // SAFETY: the matrices and the vectors lie within their buffers, and predicated iterators keep to them. They are
    // aligned if `C` needs that, each element of `y` belongs to one thread, and teams divide the block.
    unsafe { Normalise::<T, S, C>::launch(device, blocks, x, y, weight, bias, lengths, team_size.ilog2(), parameter) }
        .map_err(KernelError::Device)
}
