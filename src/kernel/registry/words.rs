//! Builds a symbol at compile time.

/// Words joined with underscores, at compile time.
pub struct Symbol {
    bytes: [u8; 256],
    length: usize,
}

impl Symbol {
    pub const fn of(words: &[&str]) -> Self {
        let (mut symbol, mut index) = (Self { bytes: [b'_'; 256], length: 0 }, 0);
        while index < words.len() {
            let (word, start) = (words[index].as_bytes(), symbol.length + (index > 0) as usize);
            if !word.is_empty() {
                symbol.bytes.split_at_mut(start).1.split_at_mut(word.len()).0.copy_from_slice(word);
                symbol.length = start + word.len();
            }
            index += 1;
        }
        symbol
    }

    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

/// The symbols of a ready block program's two entry points.
macro_rules! program_symbols {
    ($name:ident, $T:ident) => {{
        use $crate::kernel::registry::words::Symbol;
        [
            const { &Symbol::of(&["warploom_layer", $T::NAME, stringify!($name), "any"]) }.as_str(),
            const { &Symbol::of(&["warploom_layer", $T::NAME, stringify!($name), "aligned"]) }.as_str(),
        ]
    }};
}

pub(crate) use program_symbols;
