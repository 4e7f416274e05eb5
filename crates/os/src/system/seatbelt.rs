//! Confinement on macOS, by sandbox-exec(1).

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

const PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))
"#;

pub fn command(program: &str, writable: &[PathBuf]) -> io::Result<Command> {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = PROFILE.to_owned();
    // Paths go in as parameters, so that none can be read as part of the profile.
    for (number, path) in writable.iter().enumerate() {
        let filter = if path.is_dir() { "subpath" } else { "literal" };
        profile += &format!("(allow file-write* ({filter} (param \"PATH{number}\")))\n");
        let mut parameter = OsString::from(format!("PATH{number}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.args(["-p", &profile, program]);
    Ok(command)
}

/// The user's own two hold the temporary files and the module caches of Apple's tools.
pub fn temporary_folders() -> Vec<PathBuf> {
    let folder = |name| {
        let mut path = [0u8; libc::PATH_MAX as usize];
        // SAFETY: the buffer is as long as it is said to be.
        let length = unsafe { libc::confstr(name, path.as_mut_ptr().cast(), path.len()) };
        Some(PathBuf::from(OsStr::from_bytes(path.get(..length.checked_sub(1)?)?)))
    };
    let own = [libc::_CS_DARWIN_USER_TEMP_DIR, libc::_CS_DARWIN_USER_CACHE_DIR];
    own.into_iter().filter_map(folder).chain(["/tmp".into()]).collect()
}
