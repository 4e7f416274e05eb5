//! What every command knows about how it was called.

use std::ffi::OsString;

/// The options that may stand anywhere on the command line.
#[derive(clap::Args, Clone, Default)]
pub struct Context {
    /// Use a named session instead of the default one
    #[arg(long, global = true, value_name = "NAME")]
    pub session: Option<String>,
}

/// The command line, with `--session` moved to the front. After the free words of a command such
/// as `pane run`, clap would take it for one more word, to be typed into the wrong session.
pub fn arguments() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let last_word = |at: usize| match words[at].as_encoded_bytes() {
        b"--session" if at + 1 < end => Some((at, at + 1)),
        word => word.starts_with(b"--session=").then_some((at, at)),
    };
    if let Some((first, last)) = (1..end).find_map(last_word) {
        words[1..=last].rotate_right(last - first + 1);
    }
    words
}
