//! Giving a new worktree the submodules that the main checkout has, from the clones that are there.

use std::path::Path;

use muster_os::folder;
use muster_os::git::{self, Git, Location};

/// Submodules within submodules.
const MAX_DEPTH: usize = 8;

pub(super) fn check_out(source: &Path, worktree: &Path, warnings: &mut Vec<String>) {
    check_out_to_depth(source, worktree, MAX_DEPTH, warnings);
}

fn check_out_to_depth(source: &Path, worktree: &Path, depth: usize, warnings: &mut Vec<String>) {
    if depth == 0 || !worktree.join(".gitmodules").is_file() {
        return;
    }
    let list = ["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
    let listed = git::run(worktree, &list).unwrap_or_default();
    for (key, path) in listed.split_terminator('\0').filter_map(|it| it.split_once('\n')) {
        let (from, to) = (source.join(path), worktree.join(path));
        if Location::at(&from).is_none() || folder::paths(&to).next().is_some() {
            continue;
        }
        let section = key.trim_end_matches(".path");
        let (url, active) =
            (format!("{section}.url={}", from.display()), format!("{section}.active=true"));
        let settings =
            ["-c", "protocol.file.allow=always", "-c", &url, "-c", &active, "--literal-pathspecs"];
        let update = ["submodule", "update", "--checkout", "--", path];
        let mut git = Git::new(worktree, settings);
        let cloned =
            git.args(update).without_terminal().time_limit(git::TRANSFER_TIME_LIMIT).bytes();
        // Later fetches should go where the main checkout's do.
        if let Ok(origin) = git::run(&from, &["remote", "get-url", "origin"])
            && Location::at(&to).is_some()
        {
            let _ = git::run(&to, &["remote", "set-url", "--", "origin", &origin]);
        }
        match cloned {
            Ok(_) => check_out_to_depth(&from, &to, depth - 1, warnings),
            Err(error) => {
                warnings.push(format!("the submodule {path} is not checked out: {error}"))
            }
        }
    }
}
