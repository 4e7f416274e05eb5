//! The saved session's files: written whole, with earlier copies, and never over a damaged one.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use muster_os::{file, now_unix_ms};

/// Twice what the keeper holds of a running session.
const MAX_SESSION_BYTES: u64 = 128 << 20;

/// The last save, its twin, and the save before.
const COPIES: [&str; 3] = ["session.json", "session.json.1", "session.json.2"];

pub(super) fn write(folder: &Path, contents: &[u8]) -> io::Result<()> {
    let [current, twin, earlier] = COPIES.map(|name| folder.join(name));
    file::write_atomically(current, contents)?;
    let _ = fs::rename(&twin, earlier);
    file::write_atomically(twin, contents)
}

/// The newest copy that `parse` accepts, and what to tell the user about the others.
pub(super) fn read<T>(
    folder: &Path,
    parse: impl Fn(&str) -> anyhow::Result<T>,
) -> (Option<T>, Vec<String>) {
    let mut complaints = Vec::new();
    for name in COPIES {
        let path = folder.join(name);
        let problem = match file::read_text_up_to(&path, MAX_SESSION_BYTES) {
            // Deleting the file is how one starts afresh.
            Err(error) if error.kind() == ErrorKind::NotFound && complaints.is_empty() => break,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => error.into(),
            Ok(text) => match parse(&text) {
                Ok(saved) if complaints.is_empty() => return (Some(saved), complaints),
                Ok(saved) => {
                    complaints.push(format!("restored the copy {}", path.display()));
                    let _ = file::write_atomically(folder.join(COPIES[0]), text);
                    return (Some(saved), complaints);
                }
                Err(error) => error,
            },
        };
        complaints.push(match set_aside(&path) {
            Ok(aside) => {
                format!(
                    "{name} is damaged or unreadable ({problem}); it is kept as {}",
                    aside.display()
                )
            }
            Err(error) => {
                format!("{} is damaged ({problem}) and cannot be moved: {error}", path.display())
            }
        });
    }
    (None, complaints)
}

fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let aside = path.with_added_extension(format!("damaged-{}", now_unix_ms()));
    fs::rename(path, &aside).map(|()| aside)
}
