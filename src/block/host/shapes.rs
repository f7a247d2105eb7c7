//! Checks a launch's tensors against a program's signature, and finds its grid. The safety of a launch starts here.

use super::loan::{Padded, TensorInfo};
use crate::block::grid::BATCH_AXES;
use crate::block::parameter::Kind;
use crate::block::raw::{AXES, Inner, Outer, RawTensor};
use crate::block::signature::{Axis, Declared};

/// The parameter whose tensor is wrong, and why.
pub type ShapeError = (&'static str, String);

/// A launch that has passed every check but that of the buffers' lengths.
pub struct Shapes {
    /// The tensors, whose addresses are still 0. Each `start` is an offset in the tensor's buffer.
    pub tensors: Vec<RawTensor>,
    pub batch: [u32; BATCH_AXES],
    pub tiles: [u32; 2],
    /// The number of batches times the number of tiles.
    pub blocks: u32,
    /// The extents of the tensor that sets the grid.
    pub extents: [u32; 2],
}

/// One tensor, as its batch axes and its own. An axis of extent 1 has a stride of 0.
struct Split<'a> {
    declared: &'a Declared,
    given: &'a TensorInfo,
    axes: [(i64, i64); BATCH_AXES + AXES],
}

impl<'a> Split<'a> {
    fn new(declared: &'a Declared, given: &'a TensorInfo) -> Result<Self, ShapeError> {
        let mut tensor = Self { declared, given, axes: [(1, 0); BATCH_AXES + AXES] };
        let is_written = matches!(declared.role.kind, Kind::Output { .. } | Kind::Atomic);
        assert!(declared.role.element as u8 == given.element as u8 && is_written == given.is_writable);
        for (index, (extent, stride)) in given.layout.leaves().enumerate() {
            match (BATCH_AXES + declared.axes.len() + index).checked_sub(AXES) {
                Some(place) => {
                    tensor.axes[place] = (extent, if extent == 1 || is_empty(given.layout) { 0 } else { stride })
                }
                None if extent == 1 => {}
                None => return Err(tensor.error(format!("has {AXES} batch axes, but the limit is {BATCH_AXES}"))),
            }
        }
        Ok(tensor)
    }

    fn own(&self) -> impl Iterator<Item = (&'a Axis, i64)> {
        self.declared.axes.iter().zip(self.axes[BATCH_AXES..].iter().map(|&(extent, _)| extent))
    }

    fn error(&self, reason: String) -> ShapeError {
        // A tensor whose rank is known only at run time comes with five axes, and those that pad it would confuse.
        let padding = self.given.layout.leaves().take(AXES - self.declared.axes.len().max(1));
        let hidden = padding.take_while(|&leaf| leaf == (1, 0)).count().max(AXES - self.given.rank);
        let extents = Vec::from_iter(self.given.layout.leaves().skip(hidden).map(|(extent, _)| extent));
        (self.declared.name, format!("its shape {extents:?} {reason}"))
    }
}

/// The extent of an axis's name, and the tensor that gave it.
fn extent_of<'a>(name: &str, tensors: &[Split<'a>]) -> (i64, &'static str) {
    let named =
        tensors.iter().flat_map(|tensor| tensor.own().map(|(axis, extent)| (axis, extent, tensor.declared.name)));
    // An axis that is divided, or may be broadcast, is a weaker guide to the extent, so it comes last.
    named
        .filter(|(axis, ..)| axis.name == name)
        .min_by_key(|(axis, extent, _)| (axis.broadcasts && *extent == 1, axis.divisor))
        .map_or((1, ""), |(axis, extent, owner)| (extent.saturating_mul(axis.divisor as i64), owner))
}

impl Shapes {
    /// Checks tensors whose layouts lie within their buffers. The blocks are `step` apart, where 0 is a whole axis.
    pub fn check(signature: &[Declared], given: &[TensorInfo], step: [usize; 2]) -> Result<Self, ShapeError> {
        assert_eq!(signature.len(), given.len());
        let splits = signature.iter().zip(given).map(|(declared, given)| Split::new(declared, given));
        let splits = splits.collect::<Result<Vec<_>, _>>()?;
        let batch = batch_of(&splits)?;
        let (merged, batch_strides) = merged(batch, &splits);
        let tensors = splits
            .iter()
            .zip(batch_strides)
            .map(|(tensor, strides)| raw(tensor, &splits, strides))
            .collect::<Result<Vec<_>, _>>()?;

        let extents_of = |index: usize| tensors[index].inner.extents.map(i32::cast_unsigned);
        let tiles_of = |index: usize, part: [usize; 2]| {
            [0, 1].map(
                |axis| if part[axis] == 0 { 1 } else { (extents_of(index)[axis] as usize).div_ceil(part[axis]) as u32 },
            )
        };
        let first = signature.iter().position(|tensor| matches!(tensor.role.kind, Kind::Output { .. })).unwrap_or(0);
        let tiles = tiles_of(first, step);
        for (index, tensor) in splits.iter().enumerate() {
            let Kind::Output { part } = tensor.declared.role.kind else { continue };
            if let own = tiles_of(index, part)
                && own != tiles
            {
                let first = signature[first].name;
                return Err(tensor.error(format!("divides into {own:?} parts, but `{first}` divides into {tiles:?}")));
            }
            if !tensor.given.layout.is_one_to_one() {
                return Err(tensor.error(format!(
                    "has strides that may give two elements one place: {:?}",
                    tensor.given.layout.strides()
                )));
            }
        }
        // Bands and groups can pad a grid to four times its size.
        let blocks = batch.iter().chain(&tiles).fold(1_u64, |blocks, &count| blocks.saturating_mul(count.into()));
        if blocks > MOST_BLOCKS {
            return Err(splits[first].error(format!("needs more than {MOST_BLOCKS} blocks")));
        }
        Ok(Self { extents: extents_of(first), tensors, batch: merged, tiles, blocks: blocks as u32 })
    }
}

const MOST_BLOCKS: u64 = (1 << 29) - 1;

/// The extents that all the tensors' batch axes broadcast to. An `Output` must have them all, or blocks would share a
/// part.
fn batch_of(tensors: &[Split]) -> Result<[u32; BATCH_AXES], ShapeError> {
    let mut batch = [1; BATCH_AXES];
    for (axis, batch) in batch.iter_mut().enumerate() {
        let Some(owner) = tensors.iter().find(|tensor| tensor.axes[axis].0 != 1) else { continue };
        let (extent, name) = (owner.axes[axis].0, owner.declared.name);
        for tensor in tensors {
            let (own, broadcasts) = (tensor.axes[axis].0, !matches!(tensor.declared.role.kind, Kind::Output { .. }));
            if own != extent && !(own == 1 && broadcasts) {
                return Err(tensor.error(format!("has {own} along a batch axis where `{name}` has {extent}")));
            }
        }
        *batch = extent as u32;
    }
    Ok(batch)
}

/// Merges the batch axes into as few as possible, which come last. Also returns each tensor's strides along them.
fn merged(batch: [u32; BATCH_AXES], tensors: &[Split]) -> ([u32; BATCH_AXES], Vec<[i64; BATCH_AXES]>) {
    let (mut merged, mut strides, mut last) =
        ([1_u32; BATCH_AXES], vec![[0_i64; BATCH_AXES]; tensors.len()], BATCH_AXES);
    for axis in (0..BATCH_AXES).rev().filter(|&axis| batch[axis] != 1) {
        let continues = |(tensor, own): (&Split, &[i64; BATCH_AXES])| {
            own[last].checked_mul(merged[last].into()) == Some(tensor.axes[axis].1)
        };
        if last == BATCH_AXES || !tensors.iter().zip(&strides).all(continues) {
            last -= 1;
            tensors.iter().zip(&mut strides).for_each(|(tensor, own)| own[last] = tensor.axes[axis].1);
        }
        merged[last] = merged[last].saturating_mul(batch[axis]);
    }
    (merged, strides)
}

/// `tensor` as a block gets it, once its own axes have been checked against those of `all`.
fn raw(
    tensor: &Split,
    all: &[Split],
    [batch_strides @ .., batch_stride]: [i64; BATCH_AXES],
) -> Result<RawTensor, ShapeError> {
    let (rank, layout, mut extents, mut strides) =
        (tensor.declared.axes.len(), tensor.given.layout, [1; AXES], [0; AXES]);
    let is_column =
        rank == 1 && matches!(tensor.declared.role.kind, Kind::Output { part } if part[0] != 1 || part[1] == 1);
    for (index, (axis, own)) in tensor.own().enumerate() {
        let &Axis { name, divisor, broadcasts, bounds: [least, greatest] } = axis;
        let (whole, owner) = if name.is_empty() { (own, "") } else { extent_of(name, all) };
        let extent = (whole as usize).div_ceil(if name.is_empty() { 1 } else { divisor });
        if own as usize != extent && !(broadcasts && own == 1) || extent > i32::MAX as usize {
            let written = if divisor > 1 { format!("{name} / {divisor}") } else { name.to_owned() };
            return Err(tensor.error(format!("has {own} for `{written}`, but `{owner}` makes that {extent}")));
        }
        if !(least..=greatest).contains(&extent) {
            let bound = if least == greatest { "exactly" } else { "at most" };
            return Err(tensor.error(format!("has an axis of {extent} where the program takes {bound} {greatest}")));
        }
        let place = AXES - rank + index - usize::from(is_column);
        (extents[place], strides[place]) = (extent as i32, tensor.axes[BATCH_AXES + index].1);
    }
    let ([extents @ .., rows, columns], [strides @ .., down, along]) = (extents, strides);
    let (Ok(down), Ok(along)) = (down.try_into(), if columns > 1 { along } else { 1 }.try_into()) else {
        return Err(
            tensor.error(format!("has rows and columns {down} and {along} apart, but both must fit in an `i32`"))
        );
    };
    let inner = Inner { address: 0, batch_stride, strides: [down, along], extents: [rows, columns] };
    let start = if is_empty(layout) { 0 } else { layout.origin() };
    Ok(RawTensor { inner, outer: Outer { batch_strides, strides, extents }, start })
}

fn is_empty(layout: Padded) -> bool {
    layout.leaves().any(|(extent, _)| extent == 0)
}
