//! The pieces of an expression: spaces, signs, names and digits.

use core::num::NonZeroU32;

use super::Doubts;
use crate::layout::error::refusal;
use crate::layout::value::MAX_DEPTH;
use crate::layout::{LayoutError, each};

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a [u8],
    /// The end of the last piece that was taken.
    end: usize,
    /// How many expressions enclose the one that is being read.
    depth: usize,
    /// The end of the last piece that only C++ or Python would have.
    code_end: usize,
    /// Whether a pointer has been read, so that the elements of a tensor may follow.
    pub is_tensor: bool,
    /// The bits in an element, if the Python DSL's swizzles are to count bytes.
    pub element_bits: Option<NonZeroU32>,
    pub doubts: Doubts,
}

impl<'a> Scanner<'a> {
    pub const fn new(text: &'a str, element_bits: Option<NonZeroU32>) -> Self {
        let doubts = Doubts { swizzle_unit: None, nested_tuples: None };
        Self { text: text.as_bytes(), end: 0, depth: 0, code_end: 0, is_tensor: false, element_bits, doubts }
    }

    /// The text from the next piece on. Quotes and comments mean nothing in a layout, so they count as spaces.
    pub const fn rest(&self) -> &'a [u8] {
        let mut rest = self.text.split_at(self.end).1;
        loop {
            rest = match rest {
                [b' ' | b'\t'..=b'\r' | b'"' | b'\'' | b'`' | b'\\', after @ ..] => after,
                // A no-break space, guillemets and an acute accent.
                [0xc2, 0xa0 | 0xab | 0xbb | 0xb4, after @ ..] => after,
                // Typographic spaces and quotes.
                [0xe2, 0x80, 0x80..=0x8b | 0x98..=0x9f | 0xaf, after @ ..] => after,
                // A byte-order mark.
                [0xef, 0xbb, 0xbf, after @ ..] => after,
                [b'#', comment @ ..] | [b'/', b'/', comment @ ..] => after_first(comment, "\n"),
                [b'/', b'*', comment @ ..] => after_first(comment, "*/"),
                _ => return rest,
            }
        }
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

    pub const fn expect(&mut self, sign: &str, message: &'static str) -> Result<(), LayoutError> {
        if self.take(sign) { Ok(()) } else { Err(self.unexpected(message)) }
    }

    /// An error at the next character.
    pub const fn unexpected(&self, message: &'static str) -> LayoutError {
        let width = match self.rest() {
            [] => 0,
            [0..0x80, ..] => 1,
            [first, ..] => first.leading_ones() as usize,
        };
        LayoutError::new(message, &[]).at(self.start(), self.start() + width)
    }

    /// Blames the text from `start` to here for any error that has no place yet.
    pub const fn since<T: Copy>(&self, start: usize, result: Result<T, LayoutError>) -> Result<T, LayoutError> {
        match result {
            Err(error) if error.place().is_none() => Err(error.at(start, self.place_since(start).1)),
            _ => result,
        }
    }

    pub const fn place_since(&self, start: usize) -> (usize, usize) {
        (start, if self.end > start { self.end } else { start })
    }

    pub const fn mark_code(&mut self) {
        self.code_end = self.end;
    }

    pub const fn has_code_since(&self, start: usize) -> bool {
        self.code_end > start
    }

    pub const fn enter(&mut self) -> Result<(), LayoutError> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(self.too_deep()) } else { Ok(()) }
    }

    pub const fn leave(&mut self) {
        self.depth -= 1;
    }

    pub const fn too_deep(&self) -> LayoutError {
        let place = self.unexpected("").place().unwrap();
        refusal!("nesting is past the limit of {} levels", MAX_DEPTH).at(place.start, place.end)
    }

    /// Takes a name, less any path such as `cutlass::layout::` or `cute.`, and any qualifier. It may be empty.
    pub const fn name(&mut self) -> &'a [u8] {
        if let [b':', b':', b'a'..=b'z', ..] | [b'!', b'a'..=b'z', ..] = self.rest() {
            self.skip_spaces();
            self.skip_while(b":!");
        }
        loop {
            match (self.word(), self.rest()) {
                (b"", _) => return b"",
                (b"const" | b"typename" | b"struct" | b"class", _) => {}
                (_, [b':', b':', ..]) => self.end = self.start() + 2,
                (_, [b'.', b'a'..=b'z' | b'A'..=b'Z', ..]) => {
                    self.take(".");
                    self.mark_code();
                }
                (name, _) => return name,
            }
        }
    }

    /// Takes a letter, and the letters, digits and underscores after it. The digits of `SW_3_3_3` are numbers.
    pub const fn word(&mut self) -> &'a [u8] {
        let (rest, mut length) = (self.rest(), 0);
        while length < rest.len()
            && matches!((length, rest[length]), (_, b'a'..=b'z' | b'A'..=b'Z') | (1.., b'_' | b'0'..=b'9'))
            && !matches!((length, rest), (3, [b'S', b'W', b'_', ..]))
        {
            length += 1;
        }
        if length > 0 {
            self.end = self.start() + length;
        }
        rest.split_at(length).0
    }

    /// Skips what C++ puts after a type to make a value or a reference of it, as in `_8{}` and `Layout<_8> const&`.
    pub const fn skip_value(&mut self) {
        while let [b'{' | b'(' | b'c' | b'&', ..] = self.rest() {
            let mut ahead = *self;
            let found = match self.rest() {
                [b'{', ..] => ahead.take("{") && ahead.take("}"),
                [b'(', ..] => ahead.take("(") && ahead.take(")"),
                _ => ahead.take("&") || matches!(ahead.word(), b"const"),
            };
            if !found {
                return;
            }
            *self = ahead;
            self.mark_code();
        }
    }

    /// Skips any of `bytes` that follow with no space before them.
    pub const fn skip_while(&mut self, bytes: &[u8]) {
        let mut index = 0;
        while index < bytes.len() && self.end < self.text.len() {
            (self.end, index) =
                if self.text[self.end] == bytes[index] { (self.end + 1, 0) } else { (self.end, index + 1) };
        }
    }

    /// Goes into the next comment, if there is one, so that its text is read.
    pub const fn skip_comment_sign(&mut self) {
        while self.end < self.text.len() && !matches!(self.text[self.end], b'/' | b'#') {
            self.end += 1;
        }
        self.skip_while(b"/#");
    }

    pub const fn skip_spaces(&mut self) {
        self.end = self.start();
    }

    pub const fn skip_all(&mut self) {
        self.end = self.text.len();
    }

    /// Whether the last piece ended with `sign`.
    pub const fn follows(&self, sign: u8) -> bool {
        self.end > 0 && self.text[self.end - 1] == sign
    }

    pub const fn is_at_end_of_line(&self) -> bool {
        let mut ahead = *self;
        ahead.skip_while(b" \t\r");
        matches!(self.text.split_at(ahead.end).1, [] | [b'\n', ..])
    }

    /// Reads digits in `radix`. The value saturates somewhere past 64 bits.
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
}

/// What follows the first `sign` in `text`, or nothing.
const fn after_first<'a>(mut text: &'a [u8], sign: &str) -> &'a [u8] {
    while let [_, rest @ ..] = text {
        if let Some(after) = strip_prefix(text, sign) {
            return after;
        }
        text = rest;
    }
    text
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
