//! Copying the ignored files that a project lists, such as `.env`, into a new worktree.

use std::fs;
use std::io;
use std::path::Path;

use ignore::WalkBuilder;
use ignore::gitignore::GitignoreBuilder;
use muster_os::{file, git};

use super::Furnished;

/// One pattern a line, as in `.gitignore`. Other worktree tools read it too.
const INCLUDE_FILE: &str = ".worktreeinclude";

/// Notes in `furnished` what was copied from `root`, and each file that could not be.
pub(super) fn listed_files(
    mut patterns: Vec<String>,
    root: &Path,
    worktree: &Path,
    furnished: &mut Furnished,
) -> io::Result<()> {
    let included = file::read_text_if_present(root.join(INCLUDE_FILE))?.unwrap_or_default();
    patterns.extend(included.lines().map(str::to_owned));
    if patterns.is_empty() {
        return Ok(());
    }
    let mut wanted = GitignoreBuilder::new(root);
    for pattern in &patterns {
        wanted.add_line(None, pattern).map_err(io::Error::other)?;
    }
    let wanted = wanted.build().map_err(io::Error::other)?;
    let is_wanted = |path: &Path| {
        wanted.matched_path_or_any_parents(path, path.is_dir() && !path.is_symlink()).is_ignore()
    };
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    for name in git::run(root, &list)?.split_terminator('\0') {
        let entry = root.join(name.trim_end_matches('/'));
        // `.env` does not mean those in node_modules, which would take long to search.
        let is_named = || patterns.iter().any(|it| it.trim_start_matches('/').starts_with(name));
        if worktree.starts_with(&entry) || !(is_wanted(&entry) || is_named()) {
            continue;
        }
        let files = if entry.is_symlink() { vec![entry] } else { files_in(&entry) };
        for file in files.iter().filter(|file| is_wanted(file)) {
            let relative = file.strip_prefix(root).unwrap_or(file);
            match copy_new(file, worktree, relative) {
                Ok(()) => note_copied(furnished, name),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    furnished.warnings.push(format!("cannot copy {}: {error}", file.display()));
                    break;
                }
            }
        }
    }
    Ok(())
}

fn note_copied(furnished: &mut Furnished, name: &str) {
    if furnished.copied.last().is_none_or(|last| last != name) {
        furnished.copied.push(name.to_owned());
    }
}

/// Regular files and links. Reading anything else, such as a pipe, might never end.
fn files_in(path: &Path) -> Vec<std::path::PathBuf> {
    let entries = WalkBuilder::new(path).standard_filters(false).build().flatten();
    let files = entries.filter(|it| it.file_type().is_some_and(|t| t.is_file() || t.is_symlink()));
    files.map(ignore::DirEntry::into_path).collect()
}

fn copy_new(file: &Path, worktree: &Path, relative: &Path) -> io::Result<()> {
    let target = worktree.join(relative);
    if target.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    // The branch may hold a link that would lead a secret out of the worktree.
    if relative.ancestors().any(|folder| worktree.join(folder).is_symlink()) {
        return Err(io::Error::other("a folder on its way is a symbolic link"));
    }
    fs::create_dir_all(target.parent().unwrap_or(worktree))?;
    match file.read_link() {
        Ok(destination) => std::os::unix::fs::symlink(destination, target),
        Err(_) => fs::copy(file, target).map(drop),
    }
}
