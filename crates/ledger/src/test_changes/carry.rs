//! Carrying one party's edits over to another tree.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
};

use crate::{
    Error, Project, Result,
    tree::{Entry, Oid, path_text},
};

const MAX_MERGED_BYTES: usize = 64 << 20;

/// Before and after; `None` where there is no such path.
pub(super) type Sides = (Option<Entry>, Option<Entry>);

impl Project {
    /// Each file that differs between two trees.
    pub(super) fn sides(&self, from: &str, to: &str) -> Result<BTreeMap<Vec<u8>, Sides>> {
        let files = self.differences(from, to)?.into_iter().filter(|it| !it.is_folder());
        Ok(files.map(|it| (it.path, (it.old, it.new))).collect())
    }

    pub(super) fn contents(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        self.read_object(&entry.oid.to_string())
    }

    /// `onto`, with the edits that led from `from` to `to`. Where they clash, those edits win.
    pub fn carry(&self, from: &str, to: &str, onto: &str) -> Result<String> {
        if from == onto || from == to {
            return Ok(if from == onto { to } else { onto }.to_owned());
        }
        let apart = self.sides(from, onto)?;
        let mut entries = Vec::new();
        for (path, (before, after)) in self.sides(from, to)? {
            let entry = match (&before, apart.get(&path), &after) {
                (Some(before), Some((_, Some(other))), Some(after)) if after.mode.is_regular() => {
                    Some(Entry {
                        oid: self.merge(before, other, after)?.unwrap_or(after.oid),
                        ..*after
                    })
                }
                _ => after,
            };
            entries.push((path, entry));
        }
        self.tree_with(onto, entries)
    }

    /// `onto`, with `paths` as they are in `source`.
    pub(super) fn take<'a>(
        &self,
        paths: impl Iterator<Item = &'a String>,
        source: &str,
        onto: &str,
    ) -> Result<String> {
        let paths: HashSet<_> = paths.map(String::as_str).collect();
        let mut sides = self.sides(onto, source)?;
        sides.retain(|path, _| paths.contains(&*path_text(path)));
        self.tree_with(onto, sides.into_iter().map(|(path, (_, entry))| (path, entry)).collect())
    }

    /// Merges by lines. It gives nothing for binary files, and for those that were not kept.
    fn merge(&self, base: &Entry, other: &Entry, winner: &Entry) -> Result<Option<Oid>> {
        let dir = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let mut git = self.git(["merge-file", "--stdout", "--theirs"]);
        for (name, entry) in [("other", other), ("base", base), ("winner", winner)] {
            let Some(bytes) = self.contents(entry)? else { return Ok(None) };
            let path = dir.path().join(name);
            fs::write(&path, bytes).map_err(Error::at(&path))?;
            git.arg(path);
        }
        let merged = git.max_output(MAX_MERGED_BYTES).bytes();
        merged.ok().map(|bytes| self.write_object(&bytes)).transpose()
    }

    pub(super) fn write_object(&self, bytes: &[u8]) -> Result<Oid> {
        let mut hash = self.git(["hash-object", "-w", "--no-filters", "--stdin"]);
        Oid::parse(hash.input(bytes).bytes()?.trim_ascii())
            .ok_or_else(|| Error::new("git_failed", "git hash-object gave no id"))
    }

    pub(super) fn tree_with(
        &self,
        tree: &str,
        entries: Vec<(Vec<u8>, Option<Entry>)>,
    ) -> Result<String> {
        if entries.is_empty() {
            return Ok(tree.to_owned());
        }
        let dir = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let run = |args: &[&str], input: &[u8]| {
            let plain = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"];
            let mut git = self.git(plain.iter().chain(args));
            git.env("GIT_INDEX_FILE", dir.path().join("index"));
            git.input(input).bytes()
        };
        let mut listing = Vec::new();
        for (path, entry) in entries {
            let (mode, oid) = match entry {
                Some(entry) => (entry.mode.octal(), entry.oid.to_string()),
                None => (&b"0"[..], "0".repeat(tree.len())),
            };
            listing.extend([mode, b" ", oid.as_bytes(), b"\t", &path, b"\0"].concat());
        }
        run(&["read-tree", tree], &[])?;
        run(&["update-index", "-z", "--add", "--replace", "--index-info"], &listing)?;
        let written = run(&["write-tree", "--missing-ok"], &[])?;
        Ok(String::from_utf8_lossy(&written).trim_end().to_owned())
    }
}
