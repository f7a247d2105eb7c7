//! Configuration rules: const assertions whose messages give their numbers in decimal.

/// Refuses a configuration unless the condition holds. Each `{}` in the message takes the next number.
///
/// Use it in a `#[track_caller] const fn`, and call that from outside any macro. The error then shows one line of
/// source.
macro_rules! rule {
    ($holds:expr, $message:literal $(, $number:expr)* $(,)?) => {
        if !$holds {
            $crate::rule::refuse($message, &[$($number as i64),*])
        }
    };
}
pub(crate) use rule;

/// Panics with `template`, each of whose `{}` takes the next number. In a constant, that is a compile error.
#[track_caller]
pub(crate) const fn refuse(template: &str, numbers: &[i64]) -> ! {
    panic!("{}", Message::new(template, numbers).as_str())
}

/// Text that is put together in a `const fn`, where `format!` is not available.
pub(crate) struct Message {
    bytes: [u8; 512],
    length: usize,
}

impl Message {
    /// Formats `template`, each of whose `{}` takes the next number.
    pub(crate) const fn new(template: &str, numbers: &[i64]) -> Self {
        let (template, mut message) = (template.as_bytes(), Self { bytes: [0; 512], length: 0 });
        let (mut read, mut used) = (0, 0);
        while read < template.len() {
            if template[read] == b'{' {
                message.push_decimal(numbers[used]);
                (read, used) = (read + 2, used + 1);
            } else {
                message.push(&[template[read]]);
                read += 1;
            }
        }
        message
    }

    /// Adds as much of `bytes` as there is room for.
    pub(crate) const fn push(&mut self, mut bytes: &[u8]) {
        while let [byte, rest @ ..] = bytes
            && self.length < self.bytes.len()
        {
            self.bytes[self.length] = *byte;
            (self.length, bytes) = (self.length + 1, rest);
        }
    }

    const fn push_decimal(&mut self, number: i64) {
        if number < 0 {
            self.push(b"-");
        }
        if number / 10 != 0 {
            self.push_decimal((number / 10).abs());
        }
        self.push(&[b'0' + (number % 10).unsigned_abs() as u8]);
    }

    pub(crate) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(cut_short) => match str::from_utf8(self.bytes.split_at(cut_short.valid_up_to()).0) {
                Ok(text) => text,
                Err(_) => unreachable!(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "0, -45 and 9223372036854775807 are decimal")]
    fn numbers_are_filled_in() {
        rule!(false, "{}, {} and {} are decimal", 0, -45, i64::MAX);
    }
}
