//! What users' patterns would take in memory once they are compiled.

use regex::{Regex, RegexBuilder};

/// Of one list, with the lists that it includes. The `regex` crate stops at 10 MiB.
pub(crate) const MAX_LIST_BYTES: usize = 8 << 20;
/// Of all the lists of one language.
pub(crate) const MAX_LANGUAGE_BYTES: usize = 64 << 20;
/// Of one file's entries in all languages, which bounds the time that checking it takes.
pub(crate) const MAX_FILE_BYTES: usize = 24 << 20;
/// Each `\w` or `\p` is spelt out, in kilobytes, before any limit on size applies.
const MAX_CLASSES: usize = 1000;
const BYTES_PER_PLAIN_BYTE: usize = 48;

/// The cost of an entry that is only words, which needs no compiling to be known as sound.
pub(crate) fn of_plain(entry: &str) -> Option<usize> {
    let is_plain = |c: char| c.is_alphanumeric() || " -'_".contains(c);
    (entry.chars().all(is_plain) && !entry.trim().is_empty())
        .then(|| entry.len() * BYTES_PER_PLAIN_BYTE)
}

/// A pattern and its cost: the first of some rising limits that it compiles within.
pub(crate) fn compile(pattern: &str) -> Result<(Regex, usize), regex::Error> {
    let classes = [r"\w", r"\W", r"\p", r"\P"].map(|class| pattern.matches(class).count());
    if classes.iter().sum::<usize>() > MAX_CLASSES {
        return Err(regex::Error::CompiledTooBig(MAX_LIST_BYTES));
    }
    let mut limit = 2 << 10;
    loop {
        match RegexBuilder::new(pattern).size_limit(limit).build() {
            Err(regex::Error::CompiledTooBig(_)) if limit < MAX_LIST_BYTES => limit *= 4,
            built => return built.map(|regex| (regex, limit)),
        }
    }
}
