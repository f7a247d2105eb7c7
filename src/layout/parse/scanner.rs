//! The pieces of an expression: signs, names, numbers and tuples.

use crate::layout::algebra::KEPT;
use crate::layout::error::{attempt, narrow, refusal};
use crate::layout::value::{Leaf, MAX_DEPTH, Tree, elements};
use crate::layout::{LayoutError, each};

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a [u8],
    /// The end of the last piece that was taken.
    end: usize,
    /// How many expressions enclose the one that is being read.
    depth: usize,
}

/// Whether a tuple may hold `_`.
#[derive(Clone, Copy)]
pub enum Entries {
    Numbers,
    NumbersOrKept,
}

impl<'a> Scanner<'a> {
    pub const fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), end: 0, depth: 0 }
    }

    /// The text from the next piece on. Pasted text may have no-break spaces, or a byte-order mark.
    pub const fn rest(&self) -> &'a [u8] {
        let mut rest = self.text.split_at(self.end).1;
        while let [b' ' | b'\t'..=b'\r', after @ ..] | [0xc2, 0xa0, after @ ..] | [0xef, 0xbb, 0xbf, after @ ..] = rest
        {
            rest = after;
        }
        rest
    }

    /// Where the next piece starts.
    pub const fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    /// Takes `sign`, if it is next.
    pub const fn take(&mut self, sign: &str) -> bool {
        let found = strip_prefix(self.rest(), sign).is_some();
        if found {
            self.end = self.start() + sign.len();
        }
        found
    }

    pub const fn expect(&mut self, sign: &str, complaint: &'static str) -> Result<(), LayoutError> {
        if self.take(sign) { Ok(()) } else { Err(self.unexpected(complaint)) }
    }

    /// An error at the next character.
    pub const fn unexpected(&self, complaint: &'static str) -> LayoutError {
        let width = match self.rest() {
            [] => 0,
            [0..0x80, ..] => 1,
            [first, ..] => first.leading_ones() as usize,
        };
        LayoutError::new(complaint, &[]).at(self.start(), self.start() + width)
    }

    /// Blames the text from `start` to here for any error that has no place yet.
    pub const fn since<T: Copy>(&self, start: usize, result: Result<T, LayoutError>) -> Result<T, LayoutError> {
        match result {
            Err(error) if error.place().is_none() => Err(error.at(start, self.end)),
            _ => result,
        }
    }

    pub const fn enter(&mut self) -> Result<(), LayoutError> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(self.too_deep()) } else { Ok(()) }
    }

    pub const fn leave(&mut self) {
        self.depth -= 1;
    }

    const fn too_deep(&self) -> LayoutError {
        let place = self.unexpected("").place().unwrap();
        refusal!("nesting is past the limit of {} levels", MAX_DEPTH).at(place.start, place.end)
    }

    /// Takes a name, less any path such as `cutlass::layout::`. It is empty if none is next.
    pub const fn name(&mut self) -> &'a [u8] {
        loop {
            let (rest, mut length) = (self.rest(), 0);
            while length < rest.len() && matches!((length, rest[length]), (_, b'a'..=b'z' | b'A'..=b'Z') | (1.., b'_'))
            {
                length += 1;
            }
            self.end = self.start() + length;
            if length == 0 || !self.take("::") {
                return rest.split_at(length).0;
            }
        }
    }

    /// CuTe writes `_` before a number that is known at compile time.
    pub const fn number(&mut self) -> Result<i64, LayoutError> {
        let start = self.start();
        self.take("_");
        let sign = if self.take("-") || self.take("−") { -1 } else { 1 };
        let magnitude = attempt!(self.digits(10));
        self.since(start, narrow(sign * magnitude))
    }

    /// The value saturates somewhere past 64 bits.
    pub const fn digits(&mut self, radix: u32) -> Result<i128, LayoutError> {
        let (rest, mut value, mut length) = (self.rest(), 0i128, 0);
        while length < rest.len()
            && let Some(digit) = (rest[length] as char).to_digit(radix)
        {
            (value, length) = (value.saturating_mul(radix as i128).saturating_add(digit as i128), length + 1);
        }
        if length == 0 {
            return Err(self.unexpected("expected a number"));
        }
        self.end = self.start() + length;
        Ok(value)
    }

    /// Takes a `_` that is not the start of a number.
    pub const fn take_kept(&mut self) -> bool {
        let mut after = *self;
        after.take("_") && !matches!(after.rest(), [b'0'..=b'9' | b'-' | 0xe2, ..]) && self.take("_")
    }

    /// A number, or a tuple of tuples. The numbers are the sizes of the leaves.
    pub const fn tuple(&mut self, entries: Entries) -> Result<Tree, LayoutError> {
        let (start, mut tree, mut depth) = (self.start(), Tree::EMPTY, 0);
        loop {
            let (mut opens, mut closes) = (0, 0);
            while let [b'(', ..] = self.rest() {
                if depth == MAX_DEPTH {
                    return Err(self.too_deep());
                }
                self.take("(");
                (opens, depth) = (opens + 1, depth + 1);
            }
            let kept = matches!(entries, Entries::NumbersOrKept) && self.take_kept();
            let entry = if kept { elements(0, KEPT) } else { elements(attempt!(self.number()), 0) };
            while depth > 0 && attempt!(self.list_ends(")", "expected `,` or `)`")) {
                (closes, depth) = (closes + 1, depth - 1);
            }
            attempt!(self.since(start, tree.push(Leaf { opens, closes, ..entry })));
            if depth == 0 {
                return Ok(tree);
            }
        }
    }

    /// After an entry of a list, takes a comma, the closing sign, or both.
    pub const fn list_ends(&mut self, close: &str, complaint: &'static str) -> Result<bool, LayoutError> {
        match (self.take(","), self.take(close)) {
            (false, false) => Err(self.unexpected(complaint)),
            (_, closed) => Ok(closed),
        }
    }

    /// The numbers of a template, as in `<3,3,3>`, as the sizes of a list. It is empty if there is no `<`.
    pub const fn parameters(&mut self) -> Result<Tree, LayoutError> {
        if self.take("<") { self.numbers(">", "expected `,` or `>`") } else { Ok(Tree::EMPTY) }
    }

    pub const fn numbers(&mut self, close: &str, complaint: &'static str) -> Result<Tree, LayoutError> {
        let (start, mut list) = (self.start(), Tree::EMPTY);
        loop {
            let number = attempt!(self.number());
            attempt!(self.since(start, list.push(elements(number, 0))));
            if attempt!(self.list_ends(close, complaint)) {
                return Ok(list);
            }
        }
    }
}

pub const fn strip_prefix<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let Some((head, tail)) = text.split_at_checked(prefix.len()) else { return None };
    each!(index, 0..head.len(), {
        if head[index] != prefix.as_bytes()[index] {
            return None;
        }
    });
    Some(tail)
}
