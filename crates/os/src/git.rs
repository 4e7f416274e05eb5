//! Running the user's `git`.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::explain;

/// Set when muster is started from a git hook; they would point git at another repository.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// A git that looks only at the repository of `directory`, and takes no lock that it can avoid.
pub fn command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    for name in INHERITED {
        git.env_remove(name);
    }
    git
}

/// What git printed. A failure carries git's own message.
pub fn run(directory: &Path, args: &[&str]) -> io::Result<String> {
    let output = command(directory).args(args).stdin(Stdio::null()).output().map_err(|error| {
        explain(error, format_args!("cannot run git in {}", directory.display()))
    })?;
    if !output.status.success() {
        let (name, reason) = (args.first().unwrap_or(&""), String::from_utf8_lossy(&output.stderr));
        return Err(io::Error::other(format!("git {name}: {}", reason.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
