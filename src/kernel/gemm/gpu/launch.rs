//! Launches one variant of a main kernel.

use super::ampere::{self, AmpereGemm};
use super::classic::{ClassicVariant, Family, Routes};
use super::hopper::{self, Config, HopperGemm};
use super::job::{Job, alignment, tensor};
use super::plan::{Capabilities, KernelInfo};
use super::schedule::Tiling;
use super::tensor_core::{Order, TensorCoreGemm};
use crate::backend::{Device, Gpu};
use crate::iterator::Alignment;
use crate::kernel::{Epilogue, Fused, GemmElement};
use crate::shape::Extent;

/// One variant of a main kernel.
pub struct Variant<D: Device, T: GemmElement, E: Epilogue<T::Scalar>> {
    pub info: KernelInfo,
    pub needs: Needs,
    /// Whether the reduction is a programmatic dependent launch, which starts before this kernel ends.
    pub reduces_early: bool,
    /// Launches the variant.
    ///
    /// # Safety
    ///
    /// The job must have the variant's orders, meet its needs, and have no empty extent. The tiling must be for the
    /// job's size and the variant's tile. If the tiling has several slices, the partial sums must have a matrix for
    /// each.
    ///
    /// A launch is then sound: the job's matrices lie within their buffers, predicated iterators and tensor maps keep
    /// to them, each element of D belongs to one thread, and the tests have the simulator check every variant for
    /// races.
    pub launch: Launcher<D, T, E>,
}

type Launcher<D, T, E> = for<'a> unsafe fn(&'a D, Job<'a, D, T, E>, Tiling) -> Launched<D>;
type Launched<D> = Result<<D as Device>::Report, <D as Device>::Error>;

/// The alignment that a kernel needs of A and B.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// The address of each line is a multiple of 16 bytes.
    AlignedStarts,
    /// The address of each line is a multiple of 16 bytes, and so is its length, unless zeros pad it to one.
    AlignedLines,
}

/// The launcher of a kernel that takes plain tensors, and has a block for each tile.
macro_rules! block_per_tile {
    ($kernel:ty) => {
        |device, Job { a, b, d, output }, tiling| {
            // SAFETY: see `Variant::launch`.
            unsafe { <$kernel>::launch(device, tiling.count, tensor(a), tensor(b), tensor(d), tiling, output) }
        }
    };
}

/// A variant of the classic kernel. Both operands must have the alignment `V`.
pub fn classic<D: Gpu, F, Left, Right, V: Alignment, E: Fused<F::Element>>() -> Variant<D, F::Element, E>
where
    F: Family + Routes<Left> + Routes<Right>,
{
    Variant {
        info: KernelInfo {
            name: F::NAME,
            capabilities: Capabilities::All,
            only_along_k: false,
            tile: F::TILE,
            cluster: 1,
            step_nanoseconds: None,
        },
        needs: Needs::Nothing,
        reduces_early: false,
        launch: block_per_tile!(ClassicVariant<F, Left, Right, V, E>),
    }
}

pub fn ampere<D: Gpu, T: TensorCoreGemm, Left: Order, Right: Order, E: Fused<T>>() -> Variant<D, T, E> {
    Variant {
        info: KernelInfo {
            name: "ampere",
            capabilities: Capabilities::From(80),
            only_along_k: size_of::<T>() == 1,
            tile: ampere::tile::<T>(),
            cluster: 1,
            step_nanoseconds: Some(620),
        },
        needs: Needs::AlignedLines,
        reduces_early: false,
        launch: block_per_tile!(AmpereGemm<T, Left, Right, E>),
    }
}

pub fn hopper<D: Gpu, T: TensorCoreGemm, C: Config, Left: Order, Right: Order, E: Fused<T>>() -> Variant<D, T, E> {
    Variant {
        info: KernelInfo {
            name: "hopper",
            capabilities: Capabilities::Only(90),
            only_along_k: size_of::<T>() == 1,
            tile: hopper::tile::<T, C>(),
            cluster: C::Cluster::VALUE as u32,
            step_nanoseconds: Some(C::STEP_NANOSECONDS),
        },
        needs: Needs::AlignedStarts,
        reduces_early: true,
        launch: |device, Job { a, b, d, output }, tiling| {
            let cluster = C::Cluster::VALUE as u32;
            let grid = cluster * (device.multiprocessors()? / cluster).clamp(1, tiling.count);
            let d_layout = [d.start(), d.batch_stride(), d.leading_dimension()].map(|elements| elements as i64);
            let by_tma = alignment::<D, T::Destination>(device, &d.reborrow()) == 16 && output.partial.is_none();
            let (d, d_map) = if by_tma { (None, Some(d)) } else { (Some(d.buffer), None) };
            // SAFETY: see `Variant::launch`.
            unsafe {
                HopperGemm::<T, C, Left, Right, E>::launch(device, grid, a, b, d, d_map, d_layout, tiling, output)
            }
        },
    }
}
