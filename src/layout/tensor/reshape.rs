//! The same elements under other extents.

use super::{Checked, TensorError, TensorLayout, for_each_leaf, product};
use crate::rule::rule;
use crate::shape::{Dims, times};

/// These methods follow NumPy, and take no nested mode. [`Tensor`](crate::tensor::Tensor) has examples.
impl<E: Dims, S: Dims> TensorLayout<E, S> {
    /// Repeats the elements to fill `extents`. The last axes are matched, and each old extent must be the new one or 1.
    ///
    /// # Compile-time rules
    ///
    /// No mode is nested, and `extents` has at least the layout's rank.
    #[inline(always)]
    pub fn broadcast<F: Dims>(self, extents: F) -> Checked<TensorLayout<F>> {
        const { check_flat::<E, F>() }
        const { rule!(F::RANK >= E::RANK, "a tensor of rank {} cannot be broadcast to rank {}", E::RANK, F::RANK) }
        let (added, mut misfit) = (F::RANK - E::RANK, None);
        for_each_leaf::<E>(
            #[inline(always)]
            |axis| {
                let (old, new) = (self.extents.leaf(axis), extents.leaf(axis + added));
                misfit = if old == new || old == 1 { misfit } else { Some([axis as i64, old, new]) };
            },
        );
        let stride = |axis: usize| match axis.checked_sub(added) {
            Some(old) if self.extents.leaf(old) != 1 => self.strides.leaf(old),
            _ => 0,
        };
        let layout = TensorLayout::new(extents, Dims::from_leaves(0, &stride)).starting_at(self.origin);
        let found = "axis {} is {} and would be {}";
        let error = TensorError::new("a broadcast stretches only an extent of 1", found, misfit.unwrap_or([0; 3]));
        Checked::new(layout, misfit.is_none(), error)
    }

    /// The same elements, in row-major order, under `extents`. The check fails if the size would change, or if the
    /// elements would need a copy.
    ///
    /// # Compile-time rules
    ///
    /// No mode is nested.
    #[inline(always)]
    pub fn reshape<F: Dims>(self, extents: F) -> Checked<TensorLayout<F>> {
        const { check_flat::<E, F>() }
        // An axis's weight is the number of elements in one step along it.
        let old_weight = |axis: usize| product(self.extents, axis + 1..E::RANK);
        let new_weight = |axis: usize| product(extents, axis + 1..F::RANK);

        // A new axis takes the stride of the old axis of its weight, or else carries on from the axis after it.
        let (mut strides, mut carried) = ([0; 5], 1);
        for_each_leaf::<F>(
            #[inline(always)]
            |from_last| {
                let new = F::RANK - 1 - from_last;
                for_each_leaf::<E>(
                    #[inline(always)]
                    |old| {
                        if self.extents.leaf(old) > 1 && old_weight(old) == new_weight(new) {
                            carried = self.strides.leaf(old);
                        }
                    },
                );
                (strides[new], carried) = (carried, times(carried, extents.leaf(new)));
            },
        );

        // An old axis that does not carry on from the one after it must start a new axis.
        let (mut merges_apart, mut carried) = (false, None);
        for_each_leaf::<E>(
            #[inline(always)]
            |from_last| {
                let old = E::RANK - 1 - from_last;
                let (extent, stride, mut starts) = (self.extents.leaf(old), self.strides.leaf(old), false);
                for_each_leaf::<F>(
                    #[inline(always)]
                    |new| starts |= new_weight(new) == old_weight(old),
                );
                if extent > 1 {
                    merges_apart |= !starts && carried.is_some_and(|carried| carried != stride);
                    carried = Some(times(stride, extent));
                }
            },
        );

        let (old, new) = (self.extents.size(), extents.size());
        let found = if old == new { "its {} elements do not lie so" } else { "it would make {} elements into {}" };
        let error = TensorError::new("a reshape keeps the size, and merges only adjacent axes", found, [old, new]);
        let layout = TensorLayout::new(extents, Dims::from_leaves(0, &|axis| strides[axis])).starting_at(self.origin);
        Checked::new(layout, old == new && (old == 0 || !merges_apart), error)
    }
}

#[track_caller]
const fn check_flat<E: Dims, F: Dims>() {
    rule!(E::RANK == E::OUTLINE.count && F::RANK == F::OUTLINE.count, "a broadcast or a reshape takes no nested mode");
}
