//! Which offsets a layout reaches.

use super::{TensorError, TensorLayout};
use crate::shape::{Dims, Extent};

impl<E: Dims, S: Dims> TensorLayout<E, S> {
    /// Checks that the layout lies within a buffer of `length` elements.
    ///
    /// # Errors
    ///
    /// If an extent is negative or does not fit an `i32`, or if an element's offset is outside `0..length`.
    pub fn check(self, length: usize) -> Result<(), TensorError> {
        for (extent, _) in self.leaves() {
            let error = TensorError::new("an extent is from 0 to 2^31 - 1", "one is {}", [extent]);
            error.unless((0..=i32::MAX.into()).contains(&extent))?;
        }
        if self.extents.size() == 0 {
            return Ok(());
        }
        let [least, greatest] = self.bounds();
        let numbers =
            [least, greatest, length as i128].map(|number| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        let error =
            TensorError::new("a tensor lies within its buffer", "it reaches from {} to {} of {} elements", numbers);
        error.unless(least >= 0 && greatest < length as i128)
    }

    /// Converts the layout to the types `F` and `T`, which may fix some of its extents and strides.
    ///
    /// # Errors
    ///
    /// If an extent or a stride differs from its type's. The stride of an axis of extent 1, or of an empty layout, may
    /// differ.
    ///
    /// # Compile-time rules
    ///
    /// `F` and `T` are nested as `E` is.
    pub fn into_static<F: Dims, T: Dims>(self) -> Result<TensorLayout<F, T>, TensorError> {
        const { super::check_nesting::<E, F>() }
        let typed = self.retyped::<F, T>();
        for (leaf, ((extent, stride), (fixed_extent, fixed_stride))) in (0..).zip(self.leaves().zip(typed.leaves())) {
            let requirement = "a tensor has the extents and strides that its type gives";
            TensorError::new(requirement, "extent {} is {} and not {}", [leaf, extent, fixed_extent])
                .unless(extent == fixed_extent)?;
            // No element depends on the stride of an axis with one place, and frameworks put anything there.
            TensorError::new(requirement, "stride {} is {} and not {}", [leaf, stride, fixed_stride])
                .unless(stride == fixed_stride || extent <= 1 || self.extents.size() == 0)?;
        }
        Ok(typed)
    }

    /// Whether no two elements have one offset.
    #[cfg(feature = "std")]
    pub(crate) fn is_one_to_one(self) -> bool {
        let axes = || {
            self.leaves()
                .filter(|&(extent, _)| extent != 1)
                .map(|(extent, stride)| (extent as u64, stride.unsigned_abs()))
        };
        // Nearly every tensor has axes that each step over all those of shorter strides.
        let steps_over = |(axis, (_, stride)): (usize, (u64, u64))| {
            let shorter = axes().enumerate().filter(|&(other, (_, step))| other != axis && step <= stride);
            let reaches = shorter.map(|(_, (extent, step))| step.saturating_mul(extent.saturating_sub(1)));
            stride > reaches.fold(0, u64::saturating_add)
        };
        let holds = |value: crate::layout::LayoutValue| {
            value.check(crate::layout::Property::OneToOne).is_ok_and(|verdict| verdict.holds())
        };
        axes().enumerate().all(steps_over) || axes().any(|(extent, _)| extent == 0) || self.to_value().is_ok_and(holds)
    }

    /// The least and the greatest offset of a layout that is not empty.
    pub(super) fn bounds(self) -> [i128; 2] {
        self.leaves().fold([self.origin.into(); 2], |[least, greatest], (extent, stride)| {
            let reach = (i128::from(extent) - 1) * i128::from(stride);
            [least + reach.min(0), greatest + reach.max(0)]
        })
    }

    /// Each extent, with its stride.
    pub(crate) fn leaves(self) -> impl Iterator<Item = (i64, i64)> {
        (0..E::Leaves::VALUE).map(move |leaf| (self.extents.leaf(leaf), self.strides.leaf(leaf)))
    }
}
