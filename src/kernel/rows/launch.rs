//! Chooses a variant of a kernel, and the size of its teams.

use std::marker::PhantomData;

use super::argmax::{FindGreatest, FindGreatestInClusters};
use super::config::{Config, FewRows, MediumRows, NarrowOddRows, NarrowRows, OneThread, WideOddRows, WideRows};
use super::cpu::{self, OnCpu};
use super::kernel::{Normalise, NormaliseInClusters, OperandsOnHost, takes_long_rows};
use super::row::Teams;
use super::statistics::Statistic;
use crate::backend::{Cpu, Device, Gpu};
use crate::kernel::KernelError;
use crate::kernel::arguments::{Placed, grid, is_aligned, require_bf16, share_of};
use crate::kernel::cluster::Clustered;
use crate::kernel::device::{Launched, Ready};
use crate::layout::TensorLayout;
use crate::shape::{Dims, Divisor, Extent};
use crate::tensor::Float;

/// The blocks of one launch.
#[derive(Clone, Copy)]
struct Plan {
    teams: Teams,
    /// The blocks that share a row, and the number of such clusters.
    blocks: u32,
    clusters: u32,
    holds_row: bool,
}

/// What a device offers to rows of these extents.
#[derive(Clone, Copy)]
struct Room {
    rows: u32,
    in_matrix: Divisor,
    length: u32,
    most_blocks: u32,
    multiprocessors: u32,
    /// Whether the rows are too few to fill the device, so that each should have as many threads as it can use.
    is_idle: bool,
}

impl Room {
    fn on_cpu<E>((batches, rows, length): (i32, i32, i32)) -> Result<Self, KernelError<E>> {
        let in_matrix = Divisor::new(rows as u64);
        let rows = grid(&[batches, rows, length.min(1)].map(i32::cast_unsigned))?;
        Ok(Self { rows, in_matrix, length: length as u32, most_blocks: 1, multiprocessors: 0, is_idle: false })
    }

    fn on_gpu<D: Gpu, T: Float>(gpu: &D, extents: (i32, i32, i32)) -> Result<Self, KernelError<D::Error>> {
        let (room, multiprocessors) = (Self::on_cpu(extents)?, gpu.multiprocessors().map_err(KernelError::Device)?);
        let most_blocks = if require_bf16::<D, T>(gpu)? == 90 { Clustered::MOST_BLOCKS } else { 1 };
        Ok(Self { most_blocks, multiprocessors, is_idle: extents.size() <= i64::from(multiprocessors) * 8192, ..room })
    }

    fn plan<T, C: Config<T>>(self) -> Plan {
        let (width, group) = (C::Width::VALUE as u32, C::Group::VALUE as u32);
        // The edges of a row add nothing to its tiles.
        let body = if C::EDGES { self.length & !(C::Access::VALUE as u32 - 1) } else { self.length };
        let (tiles, in_block) = (body.div_ceil(width).max(1), C::THREADS / group);
        let (groups, blocks) =
            (tiles.next_power_of_two().min(in_block), tiles.div_ceil(in_block).min(self.most_blocks));
        // Rows that shared a block would leave multiprocessors with none.
        let groups = if self.rows <= self.multiprocessors && groups * group > 32 { in_block } else { groups };
        // A block's rows for each multiprocessor. Blocks of `f32` that wait for no others keep the memory busy unaided.
        let lead = (self.multiprocessors * (in_block / groups)).div_ceil(blocks);
        let lead = if self.is_idle {
            0
        } else if size_of::<T>() < 4 || blocks > 1 {
            lead
        } else {
            1 << 30
        };
        let (teams, clusters) = (
            Teams { bits: (groups * group).ilog2(), count: self.rows, rows: self.in_matrix, lead, zero: 0 },
            self.rows.div_ceil(in_block / groups),
        );
        Plan { teams, blocks, clusters, holds_row: tiles <= blocks * groups }
    }

    /// The index of the best of these plans that holds a whole row. They are in order of their tiles' widths.
    fn choose(self, plans: &[Plan]) -> Option<usize> {
        // Few rows want most threads, but no cluster's barriers. Many want fewest, so that most loads are under way.
        let cost = |&index: &usize| {
            let Plan { teams, blocks, .. } = plans[index];
            (if self.is_idle { blocks.min(2) } else { blocks << teams.bits }, index)
        };
        (0..plans.len()).filter(|&index| plans[index].holds_row).min_by_key(cost)
    }
}

/// Softmax or a norm. The operands lie within their buffers and have one shape, and no two results overlap.
pub struct Normalising<T, S>(PhantomData<(T, S)>);

impl<T: Float, S: OnCpu> Ready for Normalising<T, S> {
    type Job<'a, D: Device> = OperandsOnHost<'a, D, T>;

    fn on_cpu(cpu: &Cpu, job: Self::Job<'_, Cpu>) -> Launched<Cpu> {
        Room::on_cpu(job.y.extents()).map(|_| cpu::run::<T, S>(cpu, job))
    }

    fn on_gpu<D: Gpu>(gpu: &D, job: Self::Job<'_, D>) -> Launched<D> {
        let room = Room::on_gpu::<D, T>(gpu, job.y.extents())?;
        let are_aligned = is_aligned::<D, T>(gpu, &job.y)
            && job.x.iter().all(|x| is_aligned::<D, T>(gpu, x))
            && job.residual.iter().all(|residual| is_aligned::<D, T>(gpu, residual))
            && job.weight.into_iter().chain(job.bias).all(|vector| gpu.misalignment::<T>(vector) == 0);
        let are_aligned =
            are_aligned && (takes_long_rows::<T, S, NarrowRows>() || room.plan::<T, WideRows>().holds_row);
        let is_plain = job.residual.is_none() && job.x.iter().all(|x| are_aligned_alike::<D, T>(gpu, x, &job.y));
        let plans = if are_aligned {
            &[room.plan::<T, NarrowRows>(), room.plan::<T, MediumRows>(), room.plan::<T, WideRows>()][..]
        } else {
            &[room.plan::<T, NarrowOddRows>(), room.plan::<T, WideOddRows>()]
        };
        let is_small = room.length <= if room.is_idle { 2048 } else { 256 };
        match (are_aligned, if is_plain { room.choose(plans).unwrap_or(0) } else { 0 }) {
            _ if room.rows == 0 => Ok(D::Report::default()),
            (true, _) if is_small => normalise::<D, T, S, FewRows>(gpu, room, job),
            (true, 0) => normalise::<D, T, S, NarrowRows>(gpu, room, job),
            (true, 1) => normalise::<D, T, S, MediumRows>(gpu, room, job),
            (true, _) => normalise::<D, T, S, WideRows>(gpu, room, job),
            (false, 0) => normalise::<D, T, S, NarrowOddRows>(gpu, room, job),
            (false, _) => normalise::<D, T, S, WideOddRows>(gpu, room, job),
        }
    }
}

/// Whether each row of `x` starts as far past a multiple of 16 bytes as that of `y` does.
fn are_aligned_alike<D: Gpu, T: Float>(gpu: &D, x: &Placed<&D::Buffer<T>>, y: &Placed<&mut D::Buffer<T>>) -> bool {
    let remainders = |buffer, layout: TensorLayout<(i32, i32, i32)>| {
        let start = (gpu.misalignment::<T>(buffer) / size_of::<T>()) as i64 + layout.origin();
        [start, layout.strides().0, layout.strides().1].map(|elements| elements % T::PerVector::VALUE as i64)
    };
    remainders(x.buffer(), x.layout()) == remainders(y.buffer(), y.layout())
}

/// Launches the variant `C`. Its team must hold a whole row, unless `C` takes long rows.
fn normalise<D: Gpu, T: Float, S: Statistic, C: Config<T>>(
    gpu: &D,
    room: Room,
    job: OperandsOnHost<'_, D, T>,
) -> Launched<D> {
    let Plan { teams, blocks, clusters, .. } = room.plan::<T, C>();
    // SAFETY: predicated accesses keep to the operands, which are aligned if `C` needs that. Each result belongs to one
    // thread, and teams divide the block.
    unsafe {
        if room.most_blocks > 1 {
            NormaliseInClusters::<T, S, C>::launch(gpu, Clustered::grid(blocks, clusters), teams, job)
        } else {
            Normalise::<T, S, C>::launch(gpu, clusters, teams, job)
        }
    }
    .map_err(KernelError::Device)
}

/// Argmax. The matrices lie within their buffer, and there is an index for each of their rows.
pub struct Searching<T>(PhantomData<T>);

impl<T: Float> Ready for Searching<T> {
    type Job<'a, D: Device> = (Placed<&'a D::Buffer<T>>, &'a mut D::Buffer<i32>);

    fn on_cpu(cpu: &Cpu, (x, indices): Self::Job<'_, Cpu>) -> Launched<Cpu> {
        let (cpu, plan) = (share_of(cpu, x.extents().size()), Room::on_cpu(x.extents())?.plan::<T, OneThread>());
        // SAFETY: predicated iterators keep to the matrices, and each index belongs to one block.
        unsafe { FindGreatest::<T, OneThread>::launch(&cpu, plan.clusters, plan.teams, x, indices) }
            .map_err(KernelError::Device)
    }

    fn on_gpu<D: Gpu>(gpu: &D, (x, indices): Self::Job<'_, D>) -> Launched<D> {
        let room = Room::on_gpu::<D, T>(gpu, x.extents())?;
        let Plan { teams, blocks, clusters, .. } = room.plan::<T, NarrowOddRows>();
        // SAFETY: predicated accesses keep to the matrices, each index belongs to one thread, and teams divide the block.
        unsafe {
            match (room.rows, room.most_blocks) {
                (0, _) => Ok(D::Report::default()),
                (_, 1) => FindGreatest::<T, NarrowOddRows>::launch(gpu, clusters, teams, x, indices),
                _ => FindGreatestInClusters::<T, NarrowOddRows>::launch(
                    gpu,
                    Clustered::grid(blocks, clusters),
                    teams,
                    x,
                    indices,
                ),
            }
        }
        .map_err(KernelError::Device)
    }
}
