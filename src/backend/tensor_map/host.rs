//! Describes a tensor map to a device, from the host's tensor and the kernel's types.

use super::{BulkTile, Panels};
use crate::layout::{Layout, TensorLayout};
use crate::shape::{Dims, PitchLinearCoord};
use crate::tensor::{Element, Matrix, Order, Tensor};

/// The fields of a TMA descriptor, before the driver encodes them. The tensor lies within its buffer.
#[derive(Clone, Copy, Debug)]
pub struct TmaDescriptor {
    /// The axes in the hardware's order: contiguous, strided, and then the others from the last. Those past the rank
    /// have an extent of 1.
    pub layout: TensorLayout<(i32, i32, i32, i32, i32)>,
    /// The number of axes, from 2 to 5.
    pub rank: usize,
    /// The size of an element.
    pub element_bytes: u32,
    /// The box that one instruction moves, in elements. Its width in bytes is that of the swizzle.
    pub panel: [u32; 2],
}

impl TmaDescriptor {
    /// The extent of each axis.
    pub fn extents(&self) -> [i64; 5] {
        core::array::from_fn(|axis| self.layout.extents().leaf(axis))
    }

    /// The stride of each axis, in bytes.
    pub fn byte_strides(&self) -> [i64; 5] {
        core::array::from_fn(|axis| self.layout.strides().leaf(axis) * i64::from(self.element_bytes))
    }

    /// The first element's place in the buffer, in bytes.
    pub fn start(&self) -> i64 {
        self.layout.origin() * i64::from(self.element_bytes)
    }
}

pub(super) fn layout_of_matrix<Buffer>(
    matrix: &Matrix<Buffer>,
    length: usize,
    order: Order,
) -> Result<TensorLayout<(i32, i32, i32)>, String> {
    matrix.check(length).map_err(|error| error.to_string())?;
    if matrix.order() != order {
        return Err(format!("it is {:?}, but the kernel's layout is {order:?}", matrix.order()));
    }
    Ok(Tensor::try_from(matrix.without_buffer()).map_err(|error| error.to_string())?.layout())
}

/// Describes a tensor to TMA. `layout` lies within a buffer that starts `misalignment` bytes past a multiple of 16.
pub(super) fn describe<T: Element, L: Layout, Tile: BulkTile, E: Dims>(
    layout: TensorLayout<E>,
    misalignment: usize,
    written: bool,
) -> Result<TmaDescriptor, String> {
    let panel = const { Panels::of::<T, L, Tile>().extent };
    describe_panels(layout, misalignment, written, size_of::<T>() as i64, panel, L::STRIDED_FIRST)
}

/// Describes to TMA a tensor whose elements have `size` bytes, and are moved one `panel` at a time.
pub(crate) fn describe_panels<E: Dims>(
    layout: TensorLayout<E>,
    misalignment: usize,
    written: bool,
    size: i64,
    panel: PitchLinearCoord,
    is_row_major: bool,
) -> Result<TmaDescriptor, String> {
    if layout.extents().size() == 0 {
        return Err("it has an extent of 0, but each must be from 1 to 2^31 - 1".into());
    }
    // A stride that no element depends on may be anything, and the hardware still checks it.
    let mut axes = [(1, 16 / size); 5];
    for (axis, given) in layout.leaves().enumerate().filter(|(_, (extent, _))| *extent > 1) {
        let from_last = E::RANK - 1 - axis;
        axes[if from_last < 2 && !is_row_major { 1 - from_last } else { from_last }] = given;
    }
    let (line_length, step) = axes[0];
    if line_length > 1 && step != 1 {
        let line = if is_row_major { "row" } else { "column" };
        return Err(format!("the elements of a {line} are {step} apart, but the kernel's layout needs them adjacent"));
    }
    axes[0].1 = 1;

    let sizes = [
        ("its start", misalignment as i64 + layout.origin() * size),
        ("the length of its lines", if written { line_length * size } else { 0 }),
        ("its leading dimension", axes[1].1 * size),
    ];
    let outer =
        axes[2..].iter().map(|(_, stride)| (if E::RANK == 3 { "its batch stride" } else { "a stride" }, stride * size));
    for (what, bytes) in sizes.into_iter().chain(outer) {
        if bytes % 16 != 0 {
            return Err(format!("{what} is {bytes} bytes, which is not a multiple of 16"));
        } else if bytes < 0 {
            return Err(format!("{what} is {bytes} bytes, which is negative"));
        }
    }
    let hardware =
        TensorLayout::new(Dims::from_leaves(0, &|axis| axes[axis].0), Dims::from_leaves(0, &|axis| axes[axis].1));
    let panel = [panel.contiguous as u32, panel.strided as u32];
    Ok(TmaDescriptor {
        layout: hardware.starting_at(layout.origin()),
        rank: E::RANK,
        element_bytes: size as u32,
        panel,
    })
}
