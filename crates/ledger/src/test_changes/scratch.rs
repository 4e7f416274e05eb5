//! A copy of the working files to run the earlier tests in, so that the worktree is left alone.
//!
//! Installed dependencies are not copied: running a check in another folder lends them.

use std::{
    ffi::OsStr,
    fs,
    io::{self, ErrorKind},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{
    roles::is_among,
    survey::{Earlier, Edit},
};
use muster_os::git::Git;

use crate::{Error, Observer, Project, Result, git};

/// Lent dependencies, and caches that could answer in place of a run.
const LEFT_OUT: &str = ".git node_modules .venv venv .tox .nox __pycache__ .pytest_cache \
    .mypy_cache .ruff_cache .hypothesis .turbo .nx .cache .nyc_output .eslintcache";

/// Ignored files are mostly generated sources and builds. Beyond this much they are linked.
const MAX_COPIED_IGNORED_BYTES: u64 = 256 << 20;
const MAX_COPIED_IGNORED_FILES: usize = 20_000;

/// A project may depend on the folders beside it, as `../name`.
const MAX_NEIGHBOURS: usize = 1000;

pub(super) struct Scratch {
    _parent: TempDir,
    pub root: PathBuf,
}

impl Project {
    /// The files of `tree`, which are the working files, with `edits` taken back.
    pub(super) fn scratch_copy(
        &self,
        tree: &str,
        edits: &[Edit],
        observer: &Observer,
    ) -> Result<Scratch> {
        let temporary = std::env::temp_dir();
        let parent = tempfile::Builder::new().prefix("muster-tests-").tempdir_in(&temporary);
        let parent = parent.map_err(Error::at(&temporary))?;
        let root = parent.path().canonicalize().map_err(Error::at(&temporary))?;
        let root = root.join(self.root.file_name().unwrap_or("project".as_ref()));
        fs::create_dir(&root).map_err(Error::at(&root))?;
        self.link_neighbours(&root);
        self.lend_history(&root);

        // These come first, so that `make` finds its sources newer than what it built.
        let mut room = (MAX_COPIED_IGNORED_BYTES, MAX_COPIED_IGNORED_FILES);
        let ignored = self.git_bytes(&["ls-files", "-zoi", "--exclude-standard", "--directory"])?;
        for path in
            git::items(&ignored).map(|path| as_path(path.strip_suffix(b"/").unwrap_or(path)))
        {
            observer.go_on()?;
            let (from, to) = (self.root.join(path), root.join(path));
            if is_left_out(&from) || to.symlink_metadata().is_ok() {
                continue;
            }
            let copied = match room_after(&from, room) {
                Some(left) => copy(&from, &to).map(|()| room = left),
                None => with_parent(&to).and_then(|to| symlink(&from, to)),
            };
            // A run that needs it fails with the present tests too, which is then reported.
            drop(copied);
        }
        let listed = self.git_bytes(&["ls-tree", "-rz", "--name-only", tree])?;
        for path in git::items(&listed).map(as_path) {
            observer.go_on()?;
            match copy(&self.root.join(path), &root.join(path)) {
                // It is outside a sparse checkout, or gone since, which is noticed afterwards.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => copied.map_err(Error::at(path))?,
            }
        }
        for edit in edits {
            remove(&root, as_path(&edit.path)).map_err(Error::at(as_path(&edit.path)))?;
        }
        for edit in edits {
            put_back(&root, edit).map_err(Error::at(as_path(&edit.path)))?;
        }
        Ok(Scratch { _parent: parent, root })
    }

    fn link_neighbours(&self, copy: &Path) {
        let neighbours = self.root.parent().and_then(|parent| fs::read_dir(parent).ok());
        for entry in neighbours.into_iter().flatten().flatten().take(MAX_NEIGHBOURS) {
            if entry.path().is_dir() {
                let _ = symlink(entry.path(), copy.with_file_name(entry.file_name()));
            }
        }
    }

    /// Checks ask git for versions and lists of files. This repository borrows the objects.
    fn lend_history(&self, copy: &Path) {
        let mut clone = Git::new(copy, ["clone", "--quiet", "--shared", "--no-checkout"]);
        clone.args(["--template=", "--"]).arg(&self.root).arg(".");
        let _ = clone.bytes().and_then(|_| Git::new(copy, ["read-tree", "HEAD"]).bytes());
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn is_left_out(path: &Path) -> bool {
    let marks = ["CACHEDIR.TAG", "pyvenv.cfg", ".rustc_info.json"];
    path.file_name().and_then(OsStr::to_str).is_some_and(|name| is_among(name, LEFT_OUT))
        || marks.iter().any(|mark| path.join(mark).exists())
}

/// The bytes and files that are left after copying `path`, if it fits.
fn room_after(path: &Path, (mut bytes, mut files): (u64, usize)) -> Option<(u64, usize)> {
    let mut pending = vec![path.to_owned()];
    while let Some(path) = pending.pop() {
        let file = path.symlink_metadata().ok()?;
        (bytes, files) = (bytes.checked_sub(file.len())?, files.checked_sub(1)?);
        if file.is_dir() {
            let entries = fs::read_dir(&path).ok()?.flatten().map(|entry| entry.path());
            pending.extend(entries.filter(|path| !is_left_out(path)));
        }
    }
    Some((bytes, files))
}

fn with_parent(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}

/// Copies a file, a link or a whole folder, such as a submodule.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            if !is_left_out(&entry.path()) {
                copy(&entry.path(), &to.join(entry.file_name()))?;
            }
        }
    } else if to.symlink_metadata().is_ok() {
        // An ignored folder brought it, perhaps as a link into the worktree.
    } else if kind.is_symlink() {
        symlink(fs::read_link(from)?, with_parent(to)?)?;
    } else if kind.is_file() {
        fs::copy(from, with_parent(to)?)?;
    }
    Ok(())
}

/// Clears a path of the copy, and any link or file that stands where its folders should be, so that
/// nothing is written through a link.
fn remove(root: &Path, path: &Path) -> io::Result<()> {
    let mut place = root.to_owned();
    for part in path {
        place.push(part);
        match place.symlink_metadata() {
            Ok(file) if file.is_dir() => {}
            Ok(_) => fs::remove_file(&place)?,
            Err(_) => return Ok(()),
        }
    }
    if place.is_dir() {
        fs::remove_dir_all(&place)?;
    }
    // An empty folder would still be a Python package.
    let mut folders = place.ancestors().skip(1).take_while(|folder| *folder != root);
    let _ = folders.try_for_each(fs::remove_dir);
    Ok(())
}

fn put_back(root: &Path, edit: &Edit) -> io::Result<()> {
    let path = root.join(as_path(&edit.path));
    match &edit.earlier {
        Earlier::File { bytes, executable } => {
            fs::write(with_parent(&path)?, bytes)?;
            fs::set_permissions(
                &path,
                fs::Permissions::from_mode(if *executable { 0o755 } else { 0o644 }),
            )
        }
        Earlier::Link(target) => symlink(as_path(target), with_parent(&path)?),
        Earlier::Absent | Earlier::Lost => Ok(()),
    }
}
