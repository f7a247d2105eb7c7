//! Layouts as text.

use core::fmt::{Debug, Display, Formatter, Result};

use super::{LayoutValue, Leaf, REST, Tree, Xor};

/// Prints the text that [`parse`](LayoutValue::parse) reads. An open layout adds what `parse` does not read: `?` for a
/// size and `ld` for the stride that run time gives, and a swizzle of the coordinate `(c, s)`.
impl Display for LayoutValue {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> Result {
        if !self.swizzle.is_identity() {
            write!(formatter, "{} o ", self.swizzle)?;
        }
        if self.origin != 0 {
            write!(formatter, "{} o ", self.origin)?;
        }
        write_tuple(formatter, &self.tree, |formatter, leaf| match leaf.size {
            REST => formatter.write_str("?"),
            size => write!(formatter, "{size}"),
        })?;
        formatter.write_str(":")?;
        write_tuple(formatter, &self.tree, |formatter, leaf| match leaf.lines {
            0 => write!(formatter, "{}", leaf.stride),
            1 => formatter.write_str("ld"),
            lines => write!(formatter, "{lines}*ld"),
        })?;
        self.xors[..self.xor_count].iter().try_for_each(|Xor { from, into, bits }| {
            let (name, mask) = (["c", "s"], (1 << bits) - 1);
            write!(formatter, " after {} ^= ({} >> {} & {mask}) << {}", name[into.0], name[from.0], from.1, into.1)
        })
    }
}

impl Debug for LayoutValue {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> Result {
        Display::fmt(self, formatter)
    }
}

fn write_tuple(formatter: &mut Formatter<'_>, tree: &Tree, entry: fn(&mut Formatter<'_>, &Leaf) -> Result) -> Result {
    for (index, leaf) in tree.leaves[..tree.length].iter().enumerate() {
        write!(formatter, "{}{:(<2$}", if index > 0 { "," } else { "" }, "", leaf.opens.into())?;
        entry(formatter, leaf)?;
        write!(formatter, "{:)<1$}", "", leaf.closes.into())?;
    }
    Ok(())
}
