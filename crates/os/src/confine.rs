//! Starting a program that can write only in some places. It reads and connects as ever.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use crate::sandbox;

/// Where programs keep their caches, unless `$XDG_CACHE_HOME` says otherwise.
pub const CACHES_IN_HOME: &str =
    if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
/// The same for their data, and `$XDG_DATA_HOME`.
pub const DATA_IN_HOME: &str = if cfg!(target_os = "macos") { "Library" } else { ".local/share" };

/// Devices that ordinary programs write to, pseudo-terminals among them.
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/urandom",
];

/// A command that, with all that it starts, can write only to these files and in these folders.
/// Those that do not exist are left out. It fails where the system cannot enforce that.
pub fn command(program: &str, writable: &[PathBuf]) -> io::Result<Command> {
    let paths = DEVICES.iter().map(PathBuf::from).chain(writable.iter().cloned());
    let paths: Vec<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    sandbox::command(program, &paths)
}

/// Tries it, since a container or an outer sandbox can forbid what the system offers.
pub fn check_support() -> io::Result<()> {
    let output = command("/bin/sh", &[])?.args(["-c", ":"]).output()?;
    if output.status.success() {
        return Ok(());
    }
    Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
}

/// The folders for temporary files that programs use whatever `$TMPDIR` says.
pub use sandbox::temporary_folders;
