//! The files that differ between two trees, with renames, and their contents on either side.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
};

use muster_os::git;

use super::{
    difference::{Difference, oid_of},
    oid::{Entry, Mode},
    path_text,
};
use crate::{Error, Project, Result};

/// A larger file is not read to be compared.
const MAX_COMPARED_BYTES: u64 = 16 << 20;
/// The paths that are left out of the search for renames are arguments to git.
const MAX_UNREAD_PATHS: usize = 1000;

/// One file as one tree has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    name: Vec<u8>,
    entry: Entry,
    /// Absent if its contents were not kept, and no working file is in its place.
    pub bytes: Option<u64>,
    is_stored: bool,
}

impl Side {
    pub fn path(&self) -> String {
        path_text(&self.name)
    }

    pub fn mode(&self) -> Mode {
        self.entry.mode
    }

    /// The git object, or a submodule's commit.
    pub fn object(&self) -> String {
        self.entry.oid.to_string()
    }

    pub fn is_too_large(&self) -> bool {
        self.bytes > Some(MAX_COMPARED_BYTES)
    }
}

/// A file before and after. It has at least one side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Delta {
    pub old: Option<Side>,
    pub new: Option<Side>,
}

impl Delta {
    /// Its new name, if it has one.
    pub fn path(&self) -> String {
        self.new.as_ref().or(self.old.as_ref()).map(Side::path).unwrap_or_default()
    }
}

impl Project {
    pub fn deltas(&self, from: &str, to: &str) -> Result<Vec<Delta>> {
        // Callers pass on what they were given, and git would take other words for options.
        oid_of(from).and(oid_of(to))?;
        let mut files = self.differences(from, to)?;
        files.retain(|it| !it.is_folder());
        let blobs = files.iter().flat_map(|it| [it.old, it.new]).flatten();
        let sizes = self.sizes_of(blobs.filter(|it| it.mode.is_blob()).map(|it| it.oid))?;
        let side = |name: &[u8], entry: Entry| {
            let stored = sizes.get(&entry.oid).copied();
            let working = || Some(self.path(name).symlink_metadata().ok()?.len());
            let bytes = stored.or_else(working).filter(|_| entry.mode.is_blob());
            Side { name: name.to_vec(), entry, bytes, is_stored: stored.is_some() }
        };
        let mut deltas = Vec::from_iter(files.iter().map(|it| Delta {
            old: it.old.map(|entry| side(&it.path, entry)),
            new: it.new.map(|entry| side(&it.path, entry)),
        }));
        // A review is of use without renames too.
        for (old, new) in self.renames(from, to, &files, &deltas).unwrap_or_default() {
            deltas[new].old = deltas[old].old.take();
        }
        deltas.retain(|it| it.old.is_some() || it.new.is_some());
        Ok(deltas)
    }

    /// Pairs of places in `files`: a deleted one, and the added one that it became.
    fn renames(
        &self,
        from: &str,
        to: &str,
        files: &[Difference],
        deltas: &[Delta],
    ) -> Result<Vec<(usize, usize)>> {
        if files.iter().all(|it| it.old.is_some()) || files.iter().all(|it| it.new.is_some()) {
            return Ok(Vec::new());
        }
        let only_side = |it: &'_ Delta| it.old.clone().xor(it.new.clone());
        let sides = files.iter().zip(deltas).filter_map(|(file, it)| Some((file, only_side(it)?)));
        let sides = Vec::from_iter(sides.filter(|(_, side)| side.mode().is_blob()));
        let options = ["diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R"];
        let mut git = self.git(options.iter().chain(&[from, to, "--"]));
        let scratch =
            tempfile::tempdir_in(self.cache_dir()?).map_err(Error::at(&self.ledger_dir))?;
        let unstored = sides.iter().filter(|(file, side)| !side.is_stored && file.new.is_some());
        let lent = self.lend(scratch.path(), unstored.map(|(file, _)| *file), &mut git)?;
        let is_lent = |side: &Side| lent.as_ref().is_some_and(|it| it.has(side.entry.oid));
        let unread = sides.iter().map(|(_, side)| side);
        let unread = unread.filter(|it| it.is_too_large() || !it.is_stored && !is_lent(it));
        for side in unread.take(MAX_UNREAD_PATHS) {
            git.arg(OsStr::from_bytes(&[b":(exclude,literal)", &side.name[..]].concat()));
        }
        let places: HashMap<_, _> = files.iter().map(|it| &it.path[..]).zip(0..).collect();
        let listed = git.bytes()?;
        let items = Vec::from_iter(git::items(&listed));
        let pair = |[_, old, new]: &[&[u8]; 3]| Some((*places.get(old)?, *places.get(new)?));
        Ok(items.as_chunks().0.iter().filter_map(pair).collect())
    }

    /// The bytes of each, unless they were not kept, are too many, or are a submodule's.
    pub fn read_sides(&self, sides: &[Option<&Side>]) -> Result<Vec<Option<Vec<u8>>>> {
        let is_readable = |it: &&Side| it.mode().is_blob() && !it.is_too_large();
        let sides = Vec::from_iter(sides.iter().map(|side| side.filter(is_readable)));
        let stored = sides.iter().flatten().filter(|it| it.is_stored);
        let bodies = self.bodies_of(stored.map(|it| it.entry.oid))?;
        let read = |side: &Side| {
            let working = || self.read_if_unchanged(&side.name, side.entry, MAX_COMPARED_BYTES);
            bodies.get(&side.entry.oid).cloned().or_else(working)
        };
        Ok(sides.into_iter().map(|side| side.and_then(read)).collect())
    }

    /// Those that `.gitattributes` calls generated.
    pub fn marked_as_generated<'a>(
        &self,
        deltas: impl Iterator<Item = &'a Delta>,
    ) -> Result<HashSet<String>> {
        let sides = deltas.filter_map(|it| it.new.as_ref().or(it.old.as_ref()));
        let asked = Vec::from_iter(sides.flat_map(|side| [&side.name[..], b"\0"].concat()));
        if asked.is_empty() {
            return Ok(HashSet::new());
        }
        let mut git = self.git(["check-attr", "-z", "--stdin", "linguist-generated"]);
        let answers = git.input(asked).bytes()?;
        let answers = Vec::from_iter(answers.split(|&byte| byte == 0));
        let marked =
            answers.as_chunks::<3>().0.iter().filter(|it| matches!(it[2], b"set" | b"true"));
        Ok(marked.map(|it| path_text(it[0])).collect())
    }

    /// The tree at which `HEAD` left `main_line`, or else that of `HEAD`, as this checkout would
    /// hold it beside `snapshot`.
    pub fn tree_at_fork(&self, main_line: Option<&str>, snapshot: &str) -> Result<String> {
        // Before the first commit, or with no history in common, git knows none.
        let shared = |line| self.git_answer(&["merge-base", "--end-of-options", line, "HEAD"]);
        let tree = match main_line.map(shared) {
            Some(Ok(Some(commit))) => self.tree_of(&commit)?,
            Some(Err(error)) if self.resolve("HEAD")?.is_some() => return Err(error),
            _ => self.committed_tree()?,
        };
        self.as_checked_out(&tree, snapshot)
    }

    /// Those of `trees` that pruning has left.
    pub fn trees_kept<'a>(&self, trees: impl Iterator<Item = &'a str>) -> Result<HashSet<String>> {
        let sizes = self.sizes_of(trees.filter_map(|tree| oid_of(tree).ok()))?;
        Ok(sizes.keys().map(ToString::to_string).collect())
    }
}
