//! Brackets, tuples and lists of arguments.

use super::scanner::{Scanner, strip_prefix};
use crate::layout::algebra::KEPT;
use crate::layout::error::{attempt, refusal};
use crate::layout::value::{Leaf, MAX_DEPTH, Tree, elements};
use crate::layout::{LayoutError, each};

/// Whether a tuple may hold `_`.
#[derive(Clone, Copy)]
pub enum Entries {
    Numbers,
    NumbersOrKept,
}

#[derive(Clone, Copy)]
pub enum Bracket {
    Round,
    Angle,
    Square,
}

impl Bracket {
    /// The closing sign, the error message if it is missing, and the message if a comma would do too.
    const fn closing(self) -> [&'static str; 3] {
        match self {
            Self::Round => [")", "expected `)`", "expected `,` or `)`"],
            Self::Angle => [">", "expected `>`", "expected `,` or `>`"],
            Self::Square => ["]", "expected `]`", "expected `,` or `]`"],
        }
    }
}

impl<'a> Scanner<'a> {
    /// Takes the bracket that opens the arguments of a call or of a template.
    pub(super) const fn open_bracket(&mut self) -> Option<Bracket> {
        match () {
            () if self.take("(") => Some(Bracket::Round),
            () if self.take("<") => Some(Bracket::Angle),
            () => None,
        }
    }

    pub(super) const fn close(&mut self, bracket: Bracket) -> Result<(), LayoutError> {
        self.expect(bracket.closing()[0], bracket.closing()[1])
    }

    /// After an entry of a list, takes a comma, the closing bracket, or both.
    pub(super) const fn list_ends(&mut self, bracket: Bracket) -> Result<bool, LayoutError> {
        let [close, _, message] = bracket.closing();
        match (self.take(","), self.take(close)) {
            (false, false) => Err(self.unexpected(message)),
            (_, false) => Ok(false),
            (_, true) => {
                self.skip_value();
                Ok(true)
            }
        }
    }

    /// Takes the start of a tuple, such as `(`, `Shape<` or `make_stride(`.
    pub(super) const fn open_tuple(&mut self) -> Option<Bracket> {
        if self.take("(") {
            return Some(Bracket::Round);
        }
        let mut ahead = *self;
        let bracket = match ahead.name() {
            b"" if ahead.take("[") => Some(Bracket::Square),
            b"Shape" | b"Stride" | b"Step" | b"Coord" | b"Tile" | b"tuple" | b"make_shape" | b"make_stride"
            | b"make_step" | b"make_coord" | b"make_tile" | b"make_tuple" => ahead.open_bracket(),
            _ => None,
        };
        if bracket.is_some() {
            *self = ahead;
            self.mark_code();
        }
        bracket
    }

    /// Takes a `_` that is not the start of a number, or Python's or C++'s name for it.
    pub(super) const fn take_kept(&mut self) -> bool {
        let mut ahead = *self;
        let found = match ahead.name() {
            b"" => ahead.take("_") && !matches!(ahead.rest(), [b'0'..=b'9' | b'-' | 0xe2, ..]),
            name => matches!(name, b"None" | b"Underscore"),
        };
        if found {
            *self = ahead;
            self.skip_value();
        }
        found
    }

    /// A number, or a tuple of tuples. The numbers are the sizes of the leaves.
    pub(super) const fn tuple(&mut self, entries: Entries) -> Result<Tree, LayoutError> {
        let (start, mut tree, mut brackets, mut depth) = (self.start(), Tree::EMPTY, [Bracket::Round; MAX_DEPTH], 0);
        loop {
            let (mut opens, mut closes, mut before) = (0, 0, *self);
            while let Some(bracket) = self.open_tuple() {
                if depth == MAX_DEPTH {
                    return Err(before.too_deep());
                }
                brackets[depth] = bracket;
                (opens, depth, before) = (opens + 1, depth + 1, *self);
            }
            let kept = matches!(entries, Entries::NumbersOrKept) && self.take_kept();
            let entry = if kept { elements(0, KEPT) } else { elements(attempt!(self.number()), 0) };
            while depth > 0 && attempt!(self.list_ends(brackets[depth - 1])) {
                (closes, depth) = (closes + 1, depth - 1);
            }
            attempt!(self.since(start, tree.push(Leaf { opens, closes, ..entry })));
            if depth == 0 {
                return Ok(tree);
            }
        }
    }

    /// Takes Python's `name=`, and returns the name. It is empty if none is next.
    pub(super) const fn keyword(&mut self) -> &'a [u8] {
        let mut ahead = *self;
        let name = ahead.word();
        if name.is_empty() || !ahead.take("=") {
            return b"";
        }
        *self = ahead;
        self.mark_code();
        name
    }

    /// Which of the parameters `names` the next argument is for, by keyword or by position. It is added to `given`.
    pub(super) const fn argument(&mut self, names: &[&str], given: &mut u32) -> Result<usize, LayoutError> {
        let (start, keyword) = (self.start(), self.keyword());
        let mut position = if keyword.is_empty() { given.trailing_ones() as usize } else { names.len() };
        each!(index, 0..names.len(), {
            if let Some([]) = strip_prefix(keyword, names[index]) {
                position = index;
            }
        });
        if position < names.len() && *given >> position & 1 == 0 {
            *given |= 1 << position;
            Ok(position)
        } else if keyword.is_empty() {
            Err(self.unexpected("there is an argument too many"))
        } else {
            self.since(start, Err(refusal!("this keyword is unknown here, or its argument is given twice")))
        }
    }
}
