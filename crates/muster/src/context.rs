//! What every command knows about how it was called.

use std::ffi::OsString;
use std::ops::Range;

/// The options that may stand anywhere on the command line.
#[derive(clap::Args, Clone, Default)]
pub struct Context {
    /// Use a named session instead of the default one
    #[arg(long, global = true, value_name = "NAME", display_order = 901)]
    pub session: Option<String>,
    /// Run the command on a machine that `muster machine add` has saved
    #[arg(long, global = true, value_name = "NAME")]
    pub machine: Option<String>,
}

/// The command line, with those options moved to the front. After the free words of a command such
/// as `pane run`, clap would take them for more words, to be typed into the wrong session.
pub fn arguments() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    for option in ["--session", "--machine"] {
        if let Some(found) = find_option(&words, option) {
            words[1..found.end].rotate_right(found.len());
        }
    }
    words
}

/// Where an option and its value first stand in a command line.
pub fn find_option(words: &[OsString], option: &str) -> Option<Range<usize>> {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    (1..end).find_map(|at| match words[at].as_encoded_bytes().strip_prefix(option.as_bytes())? {
        [] if at + 1 < end => Some(at..at + 2),
        [b'=', ..] => Some(at..at + 1),
        _ => None,
    })
}

/// The current directory, if it is in a git repository.
pub fn repository_folder() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    muster_os::git::Location::around(&here).map(|_| here.display().to_string())
}
