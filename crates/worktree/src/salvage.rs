//! Which of a worktree's files exist nowhere else, and putting those in the trash.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use muster_os::{file, folder, git};

use crate::trash::Bin;

/// Folders that a tool fills by itself and can fill again.
const CACHES: &[&str] = &[
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".svelte-kit",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".gradle",
    ".dart_tool",
    ".zig-cache",
];
/// A folder that holds one of these is a cache or an installation, whatever its name.
const CACHE_MARKS: &[&str] =
    &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta/history", "composer/installed.json"];
/// Folders that are a cache only beside the file of the tool that makes them.
const CACHES_BESIDE: &[(&str, &str)] = &[
    ("target", "Cargo.toml"),
    ("target", "pom.xml"),
    ("vendor", "go.mod"),
    ("Pods", "Podfile"),
    ("deps", "mix.exs"),
    ("_build", "mix.exs"),
    (".build", "Package.swift"),
];
const CACHE_FILE_ENDINGS: &[&str] = &[".pyc", ".tsbuildinfo", ".eslintcache", ".DS_Store"];

/// The rescue of one worktree's files.
pub(crate) struct Salvage<'a> {
    pub worktree: &'a Path,
    /// A file that is the same in the main checkout needs no rescue.
    pub main: &'a Path,
    pub bin: Bin,
    /// Why files could not be kept.
    pub failures: Vec<String>,
}

impl Salvage<'_> {
    /// Keeps all in a checkout, and in its submodules, that no commit holds.
    pub fn checkout(&mut self, root: &Path, git_dir: &Path) -> io::Result<()> {
        let list = |args: &[&str]| list(root, git_dir, args);
        // With no rules of exclusion, "others" are both the untracked and the ignored.
        let mut unsaved = list(&["ls-files", "-z", "--others", "--directory"])?;
        let changes = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", "HEAD"];
        // A branch without commits has no `HEAD`, and all that it tracks is new.
        unsaved.extend(list(&changes).or_else(|_| list(&["ls-files", "-z"]))?);
        for entry in list(&["ls-files", "-z", "--stage", "-v"])? {
            // "TAG MODE OBJECT STAGE\tNAME"
            let Some(tab) = entry.iter().position(|&byte| byte == b'\t') else { continue };
            let (facts, name) = (&entry[..tab], &entry[tab + 1..]);
            let path = root.join(OsStr::from_bytes(name));
            if facts.get(2..8) == Some(b"160000") {
                match path.join(".git") {
                    link if link.is_file() => self.checkout(&path, &link)?,
                    // A repository of its own, or files where a submodule should be.
                    _ => self.all_under(&path),
                }
            } else if matches!(facts.first(), Some(b'S' | b'a'..=b'z')) {
                // git was told not to look whether it has changed.
                unsaved.push(name.to_vec());
            }
        }
        for name in unsaved {
            self.all_under(&root.join(OsStr::from_bytes(&name)).components().collect::<PathBuf>());
        }
        Ok(())
    }

    fn all_under(&mut self, top: &Path) {
        let (worktree, main) = (self.worktree, self.main);
        let place = |path: &Path| path.strip_prefix(worktree).unwrap_or(path).to_owned();
        // The history of a repository inside is of use only when it is whole.
        let is_history = |path: &Path| place(path).iter().any(|name| name == ".git");
        let is_needless = |path: &Path| {
            !is_history(path) && (is_cache(path) || is_same_file(path, &main.join(place(path))))
        };
        self.keep(top, &place(top), is_needless);
    }

    /// Keeps `top`, with all that is in it and is not needless, under the name `place`.
    pub fn keep(&mut self, top: &Path, place: &Path, is_needless: impl Fn(&Path) -> bool) {
        let mut waiting = vec![(top.to_owned(), place.to_owned())];
        while let Some((path, place)) = waiting.pop() {
            let kept = match path.symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                Err(error) => Err(error),
                Ok(_) if is_needless(&path) => Ok(()),
                Ok(found) if found.is_dir() => folder::entries(&path).map(|names| {
                    waiting.extend(names.iter().map(|name| (path.join(name), place.join(name))));
                }),
                Ok(found) if found.is_file() || found.is_symlink() => self.bin.keep(&path, &place),
                // Sockets and pipes hold nothing.
                Ok(_) => Ok(()),
            };
            self.failures.extend(kept.err().map(|error| format!("{}: {error}", path.display())));
        }
    }
}

/// The names that git lists, as bytes: one that is not UTF-8 must be found again.
fn list(root: &Path, git_dir: &Path, args: &[&str]) -> io::Result<Vec<Vec<u8>>> {
    let listed =
        git::Git::new(root, args).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root).bytes()?;
    Ok(git::items(&listed).map(<[u8]>::to_vec).collect())
}

fn is_cache(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !path.is_dir() {
        return CACHE_FILE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    }
    let is_beside = |&(cache, tool): &(_, _)| name == cache && path.with_file_name(tool).exists();
    CACHES.contains(&&*name)
        || CACHES_BESIDE.iter().any(is_beside)
        || CACHE_MARKS.iter().any(|mark| path.join(mark).exists())
}

fn is_same_file(path: &Path, twin: &Path) -> bool {
    let compare = || {
        let (ours, theirs) = (path.symlink_metadata()?, twin.symlink_metadata()?);
        // A link in the main checkout may lead to the very folder that is about to go.
        let folder = |path: &Path| path.parent().map(Path::canonicalize).transpose();
        if ours.len() != theirs.len() || folder(path)? == folder(twin)? {
            return Ok(false);
        }
        if !(ours.is_file() && theirs.is_file()) {
            return Ok(path.read_link()? == twin.read_link()?);
        }
        let mut readers = [file::open(path)?, file::open(twin)?].map(BufReader::new);
        loop {
            let [ours, theirs] = &mut readers;
            let (ours, theirs) = (ours.fill_buf()?, theirs.fill_buf()?);
            let len = ours.len().min(theirs.len());
            if len == 0 || ours[..len] != theirs[..len] {
                return io::Result::Ok(ours.is_empty() && theirs.is_empty());
            }
            readers.iter_mut().for_each(|reader| reader.consume(len));
        }
    };
    compare().unwrap_or(false)
}
