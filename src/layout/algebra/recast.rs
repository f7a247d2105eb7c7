//! The same memory, as elements of another width.

use crate::layout::error::{attempt, ensure, narrow, refusal};
use crate::layout::value::Tree;
use crate::layout::{LayoutError, LayoutValue, each, wide_gcd};

impl LayoutValue {
    /// The layout of the same memory, where elements have `to_bits` and not `from_bits`.
    ///
    /// **Law:** it covers just the same bits, and the modes keep their order. The mode of stride 1 grows or shrinks,
    /// and the other strides, the origin and the swizzle change their unit.
    ///
    /// ```
    /// # use warploom::layout::LayoutValue;
    /// let halves = LayoutValue::of("Sw<3,3,3> o (64,8):(1,64)");
    /// assert_eq!(halves.recast(16, 8), LayoutValue::parse("Sw<3,4,3> o (128,8):(1,128)"));
    /// ```
    ///
    /// # Errors
    ///
    /// If a wider element would take in a gap, be misaligned, or be split by the swizzle; if no mode has the stride 1;
    /// if a width is not positive; if there is a swizzle and the widths' ratio is not a power of two; or if the layout
    /// is [open](Self#open-layouts).
    #[doc(alias = "recast_layout")]
    #[doc(alias = "upcast", alias = "downcast")]
    pub const fn recast(&self, from_bits: i64, to_bits: i64) -> Result<Self, LayoutError> {
        ensure!(from_bits > 0 && to_bits > 0, "elements cannot be recast from {} bits to {}", from_bits, to_bits);
        let unit = wide_gcd(from_bits, to_bits);
        let (parts, joined) = (from_bits / unit, to_bits / unit);
        let tree = attempt!(attempt!(self.as_closed()).split_elements(parts));
        let origin = self.origin as i128 * parts as i128;
        ensure!(origin % joined as i128 == 0, "the origin {} is not at an element of {} bits", self.origin, to_bits);
        let recast = Self { swizzle: attempt!(self.swizzle.recast(from_bits, to_bits)), element_bytes: None, ..*self };
        recast.with(tree.join_elements(joined), origin / joined as i128)
    }
}

impl Tree {
    const fn split_elements(mut self, parts: i64) -> Result<Self, LayoutError> {
        if parts == 1 {
            return Ok(self);
        }
        let Some(adjacent) = self.longest_with_stride(1) else {
            return Err(refusal!("no mode has the stride 1, to take the {} parts of each element", parts));
        };
        each!(index, 0..self.length, {
            let leaf = &mut self.leaves[index];
            let scaled = if index == adjacent { &mut leaf.size } else { &mut leaf.stride };
            *scaled = attempt!(narrow(*scaled as i128 * parts as i128));
        });
        Ok(self)
    }

    const fn join_elements(mut self, count: i64) -> Result<Self, LayoutError> {
        let mut joined = 1;
        while joined < count {
            let size = if let Some(index) = self.longest_with_stride(joined) { self.leaves[index].size } else { 1 };
            let taken = wide_gcd(size, count / joined);
            ensure!(
                taken > 1,
                "runs of {} adjacent elements do not divide into groups of {}",
                size.saturating_mul(joined),
                count
            );
            let leaf = &mut self.leaves[self.longest_with_stride(joined).unwrap()];
            joined *= taken;
            (leaf.size, leaf.stride) = (size / taken, joined);
        }
        each!(index, 0..self.length, {
            let leaf = &mut self.leaves[index];
            ensure!(
                leaf.size == 1 || leaf.stride % count == 0,
                "the stride {} is not whole groups of {} elements",
                leaf.stride,
                count
            );
            leaf.stride /= count;
        });
        Ok(self)
    }

    const fn longest_with_stride(&self, stride: i64) -> Option<usize> {
        let (mut longest, mut size) = (None, 0);
        each!(index, 0..self.length, {
            if self.leaves[index].stride == stride && self.leaves[index].size > size {
                (longest, size) = (Some(index), self.leaves[index].size);
            }
        });
        longest
    }
}
