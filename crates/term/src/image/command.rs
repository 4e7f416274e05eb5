//! One command of the protocol: `key=value` pairs, a semicolon, and base64 data.

/// An error as the protocol words it, such as `ENOENT:no such image`.
pub(crate) type Refusal = &'static str;

/// The values by their letter. One that is absent is zero, which the protocol reads as its default.
#[derive(Clone, Debug)]
pub(crate) struct Command([u32; 64]);

impl Command {
    /// The command in what follows `APC G`, and its data.
    pub fn parse(string: &[u8]) -> Option<(Command, &[u8])> {
        let mut parts = string.splitn(2, |&byte| byte == b';');
        let mut values = [0; 64];
        for pair in parts.next()?.split(|&byte| byte == b',').filter(|pair| !pair.is_empty()) {
            let [key @ b'A'..=b'z', b'=', value @ ..] = pair else { return None };
            values[usize::from(key - b'A')] = match value {
                [letter] if letter.is_ascii_alphabetic() => (*letter).into(),
                _ => str::from_utf8(value).ok()?.parse::<i64>().ok()? as u32,
            };
        }
        Some((Command(values), parts.next().unwrap_or_default()))
    }

    pub fn number(&self, key: u8) -> u32 {
        self.0[usize::from(key - b'A')]
    }

    pub fn letter(&self, key: u8, default: u8) -> u8 {
        match self.number(key) {
            0 => default,
            letter => letter as u8,
        }
    }

    pub fn action(&self) -> u8 {
        self.letter(b'a', b't')
    }
}
