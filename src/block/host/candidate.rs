//! One set of a program's tile sizes, and its launch on each kind of device.

use std::time::{Duration, Instant};

use typenum::{B0, B1};

use super::shapes::Shapes;
use super::{Loan, Refusal};
use crate::backend::error::KernelError;
use crate::backend::internal::TmaDescriptor;
use crate::backend::{Cpu, Device, Gpu, Kernel, describe_panels};
use crate::block::cpu;
use crate::block::gpu::{Configuration, GpuKernel, MAP_LIMIT, PANEL_BYTES, box_rows};
use crate::block::grid::{BATCH_AXES, Grid, OuterAxes};
use crate::block::parameter::{Kind, Role};
use crate::block::raw::{Inner, Launched, RawTensor};
use crate::block::signature::{Body, Declared, TileColumns, TileRows, grid_step};
use crate::layout::TensorLayout;
use crate::shape::{Extent, PitchLinearCoord};

/// The launcher that `#[program]` makes from a function.
pub trait Program: 'static {
    /// The program's parameters that are not tensors.
    type Scalars: Copy + 'static;
}

/// A program with its `cpu(..)` list.
pub trait OnCpu: Program {
    /// A candidate for each entry of the list.
    const CANDIDATES: &'static [Candidate<Cpu, Self::Scalars>];
}

/// A program with its `gpu(..)` list.
pub trait OnGpu: Program {
    /// A candidate for each entry of the list.
    fn candidates<D: Gpu>() -> &'static [Candidate<D, Self::Scalars>];
}

/// A device that can run the block program `P`: a [`Cpu`], or any [`Gpu`], such as the simulator.
///
/// It is the bound for host code that is generic over the device.
///
/// ```
/// use warploom::backend::{Cpu, Simulator};
/// use warploom::block::{Runs, prelude::*};
/// use warploom::tensor::Tensor;
///
/// #[program]
/// fn negate<B: Block>(x: Output<B, i32, U1, U256>) {
///     x.store(-x.load());
/// }
///
/// fn negated<D: Runs<Negate>>(device: &D, x: &[i32]) -> Result<Vec<i32>, Box<dyn std::error::Error>> {
///     let mut buffer = device.upload(x)?;
///     Negate::run(device, Tensor::row_major(&mut *buffer, (x.len() as i32,)))?;
///     Ok(device.download(&buffer)?)
/// }
///
/// assert_eq!(negated(&Cpu::new(), &[1, -2])?, [-1, 2]);
/// assert_eq!(negated(&Simulator::new(), &[1, -2])?, [-1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// The launcher's `run`, `run_with` and `tune` return a [`KernelError`](crate::kernel::KernelError):
///
/// - `Argument` if a tensor reaches past its buffer or does not fit `shapes(..)`, if an output's elements may overlap,
///   if the outputs divide into different numbers of parts, if the launch exceeds a
///   [limit](crate::manual::programs#tensors-and-the-grid), or if a [`Choice`](super::Choice) is not in the device's
///   list.
/// - `Unsupported` if the program has an [`Operand`](crate::block::Operand) and the GPU is older than sm_80, or if the
///   stages need more shared memory than the GPU has.
/// - `Device` if the device fails.
///
/// # Panics
///
/// On a CPU, a panic in one of the program's closures leaves the outputs partly written.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot run the program `{P}`",
    note = "a GPU and the simulator take only the types that the program lists, as in `gpu(T = [f32, bf16])`"
)]
pub trait Runs<P: Program>: Device {
    #[doc(hidden)]
    fn candidates() -> &'static [Candidate<Self, P::Scalars>];

    /// Times `launch` with each number under `count`. A device with no clock returns no times.
    #[doc(hidden)]
    fn times(&self, count: usize, launch: &mut dyn FnMut(usize)) -> Result<Vec<Duration>, Self::Error>;
}

impl<P: OnCpu> Runs<P> for Cpu {
    fn candidates() -> &'static [Candidate<Self, P::Scalars>] {
        P::CANDIDATES
    }

    fn times(&self, count: usize, launch: &mut dyn FnMut(usize)) -> Result<Vec<Duration>, Self::Error> {
        let (mut best, start) = (vec![Duration::MAX; count], Instant::now());
        for _ in (0..15).take_while(|&round| round < 2 || start.elapsed() < Duration::from_millis(250)) {
            for (number, best) in best.iter_mut().enumerate() {
                let start = Instant::now();
                launch(number);
                *best = start.elapsed().min(*best);
            }
        }
        Ok(best)
    }
}

#[diagnostic::do_not_recommend]
impl<D: Gpu, P: OnGpu> Runs<P> for D {
    #[doc(hidden)]
    fn candidates() -> &'static [Candidate<D, P::Scalars>] {
        P::candidates()
    }

    #[doc(hidden)]
    fn times(&self, count: usize, launch: &mut dyn FnMut(usize)) -> Result<Vec<Duration>, D::Error> {
        self.time_each(count, launch)
    }
}

type Launch<D, S> = unsafe fn(&D, &mut [Loan<D>], Shapes, S) -> Result<<D as Device>::Report, Refusal<D>>;

/// One entry of a list, for a program whose scalars are `S`.
pub struct Candidate<D: Device, S> {
    pub(super) label: &'static str,
    pub(super) signature: &'static [Declared],
    pub(super) step: [usize; 2],
    pub(super) tile: [usize; 2],
    /// Refuses a device that lacks the instructions or the shared memory, and otherwise counts its cores or
    /// multiprocessors.
    pub(super) check_device: fn(&D) -> Result<u32, Refusal<D>>,
    /// Launches the program. The shapes must be those of the loans, checked against this signature and step, and must
    /// not be empty.
    pub(super) launch: Launch<D, S>,
}

impl<D: Device, S> Candidate<D, S> {
    #[track_caller]
    const fn new<P: Body>(
        label: &'static str,
        check_device: fn(&D) -> Result<u32, Refusal<D>>,
        launch: Launch<D, S>,
    ) -> Self {
        let tile = [TileRows::<P>::VALUE, TileColumns::<P>::VALUE];
        Self { label, signature: P::TENSORS, step: grid_step::<P>(), tile, check_device, launch }
    }
}

impl<S> Candidate<Cpu, S> {
    /// The candidate for the program `P` on a CPU.
    #[track_caller]
    pub const fn on_cpu<P: Body<Scalars = S>>(label: &'static str) -> Self {
        Self::new::<P>(label, |cpu| Ok(cpu.threads() as u32), launch_on_cpu::<P>)
    }
}

impl<D: Gpu, S> Candidate<D, S> {
    /// The candidate for the configuration `C` on a GPU.
    #[track_caller]
    pub const fn on_gpu<C: Configuration<Body: Body<Scalars = S>>>(label: &'static str) -> Self {
        let check_device = |gpu: &D| check_device(gpu, GpuKernel::<C, B1>::HAS_MMA, GpuKernel::<C, B1>::SHARED_BYTES);
        Self::new::<C::Body>(label, check_device, launch_on_gpu::<D, C>)
    }
}

unsafe fn launch_on_cpu<P: Body>(
    cpu: &Cpu,
    loans: &mut [Loan<Cpu>],
    mut shapes: Shapes,
    scalars: P::Scalars,
) -> Result<(), Refusal<Cpu>> {
    let mut elements = 0_i64;
    for ((tensor, loan), declared) in shapes.tensors.iter_mut().zip(loans).zip(P::TENSORS) {
        elements = elements
            .saturating_add(loan.given.layout.leaves().fold(1, |size, (extent, _)| extent.saturating_mul(size)));
        locate(tensor, loan.buffer.lend(cpu, &mut None, declared.name), declared.role);
    }
    // A program may do much more with an element than stream it, so once threads pay at all it gets every one.
    let cpu = if cpu.for_work(0.6 * elements as f64).threads() == 1 { cpu.with_threads(1) } else { *cpu };
    let (grid, blocks) = Grid::new(shapes.batch, shapes.tiles, 1, 1);
    // SAFETY: the caller has checked the shapes, and the loans outlast this call.
    unsafe {
        cpu::launch::<P>(&cpu, blocks, &Launched::new(grid, OuterAxes::new(shapes.batch), &shapes.tensors, scalars))
    };
    Ok(())
}

fn check_device<D: Gpu>(gpu: &D, has_mma: bool, shared_bytes: usize) -> Result<u32, Refusal<D>> {
    let capability = gpu.capability().map_err(KernelError::Device)?;
    if has_mma && capability < 80 {
        return Err(KernelError::Unsupported(format!(
            "a program with `mma` needs sm_80 or later, not sm_{capability}"
        )));
    }
    match gpu.most_shared_bytes().map_err(KernelError::Device)? {
        most if most < shared_bytes => Err(KernelError::Unsupported(format!(
            "the program's stages take {shared_bytes} bytes of shared memory, but sm_{capability} has {most}"
        ))),
        _ => gpu.multiprocessors().map_err(KernelError::Device),
    }
}

unsafe fn launch_on_gpu<D: Gpu, C: Configuration>(
    gpu: &D,
    loans: &mut [Loan<D>],
    mut shapes: Shapes,
    scalars: <C::Body as Body>::Scalars,
) -> Result<D::Report, Refusal<D>> {
    let (signature, mut lent) = (<C::Body as Body>::TENSORS, D::Loans::default());
    let is_aligned = lend(gpu, &mut lent, signature, loans, &mut shapes, GpuKernel::<C, B1>::ALIGNED_TO)?;
    let (grid, blocks) = grid_on_gpu(signature, &shapes);
    let arguments = Launched::new(grid, OuterAxes::new(shapes.batch), &shapes.tensors, scalars);
    // SAFETY: the caller has checked the shapes, and the entry point assumes only the alignment that its tensors have.
    unsafe {
        if is_aligned {
            gpu.launch_entry::<GpuKernel<C, B1>>(blocks.into(), arguments, lent)
        } else {
            gpu.launch_entry::<GpuKernel<C, B0>>(blocks.into(), arguments, lent)
        }
    }
    .map_err(KernelError::Device)
}

fn locate(tensor: &mut RawTensor, buffer: u64, role: Role) {
    tensor.inner.address = buffer.wrapping_add_signed(tensor.start * role.element_bytes as i64);
}

/// Fills in the addresses, and says whether the main tensors are aligned to `aligned_to` elements, and the operands for
/// TMA.
fn lend<'a, D: Gpu>(
    gpu: &'a D,
    lent: &mut D::Loans<'a>,
    signature: &[Declared],
    loans: &'a mut [Loan<D>],
    Shapes { tensors, batch, .. }: &mut Shapes,
    aligned_to: usize,
) -> Result<bool, Refusal<D>> {
    let (mut is_aligned, mut follows_an_input, mut maps) = (true, false, Vec::new());
    for ((&Declared { name, role, .. }, loan), tensor) in signature.iter().zip(loans).zip(tensors) {
        let ((_, misalignment), size) = (loan.buffer.measure(gpu), role.element_bytes);
        let buffer = loan.buffer.lend(gpu, lent, name);
        locate(tensor, buffer, role);
        if aligned_to > 0 && role.is_main(follows_an_input) {
            let Inner { strides: [down, along], extents: [_, columns], .. } = tensor.inner;
            let numbers = [tensor.start + (misalignment / size) as i64, down.into(), columns.into()].into_iter();
            let mut numbers = numbers.chain(tensor.outer.strides).chain(tensor.batch_strides());
            is_aligned &= along == 1 && numbers.all(|number| number % aligned_to.min(16 / size) as i64 == 0);
        }
        follows_an_input |= role.is_input_matrix();
        if let Kind::Operand { tile: [rows, _], .. } = role.kind {
            let description = describe(tensor, *batch, misalignment, size, rows);
            is_aligned &= description.is_some();
            maps.extend(description.map(|description| (name, buffer, description)));
        }
    }
    if is_aligned && gpu.capability().map_err(KernelError::Device)? == 90 {
        for (name, buffer, description) in maps {
            gpu.lend_map(lent, name, buffer, Ok(description));
        }
    }
    Ok(is_aligned)
}

/// The tensor map of an operand, if it can have one.
fn describe(
    tensor: &RawTensor,
    batch: [u32; BATCH_AXES],
    misalignment: usize,
    size: usize,
    tile_rows: usize,
) -> Option<TmaDescriptor> {
    let (Inner { strides: [down, along], extents: [rows, columns], .. }, strides) =
        (tensor.inner, tensor.batch_strides());
    let [first, second, third] = [1, 2, 3].map(|axis| if strides[axis] == 0 { 1 } else { batch[axis] as i32 });
    let layout = TensorLayout::new(
        (first, second, third, rows, columns),
        (strides[1], strides[2], strides[3], i64::from(down), i64::from(along)),
    );
    let panel = PitchLinearCoord { contiguous: (PANEL_BYTES / size) as i32, strided: box_rows(rows, tile_rows) as i32 };
    let description = describe_panels(layout.starting_at(tensor.start), misalignment, false, size as i64, panel, true);
    description.ok().filter(|_| rows.max(columns) <= MAP_LIMIT && (down != 0 || rows == 1))
}

/// How much of the L2 cache the operands of a group of batches may take.
const GROUP_BYTES: u64 = 16 << 20;

fn grid_on_gpu(signature: &[Declared], Shapes { tensors, batch, tiles, .. }: &Shapes) -> (Grid, u32) {
    let operands =
        signature.iter().zip(tensors).filter(|(declared, _)| matches!(declared.role.kind, Kind::Operand { .. }));
    let sizes = operands.map(|(declared, RawTensor { inner: Inner { extents: [rows, columns], .. }, .. })| {
        (*rows as u64 * *columns as u64).saturating_mul(declared.role.element_bytes as u64)
    });
    let (band, group) = match sizes.reduce(u64::saturating_add) {
        None => (1, 1),
        Some(_) if tiles[1] > 1 => (8, 1),
        Some(bytes) => (1, (GROUP_BYTES / bytes.max(1)).max(1) as u32),
    };
    Grid::new(*batch, *tiles, band, group)
}
