//! The names of the ready kernels in the PTX.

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

/// Defines the name of an [`Entry`](crate::backend::Entry).
macro_rules! symbol {
    ($($word:expr),*) => {
        const SYMBOL: &'static str = const { &$crate::kernel::symbol::Symbol::of(&[$($word),*]) }.as_str();
    };
}
pub(super) use symbol;
