//! Carrying one party's edits over to another tree.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    process::Stdio,
};

use crate::{Error, Project, Result, git};

/// A path's mode and object in a tree.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub mode: String,
    pub object: String,
}

/// Before and after; `None` where there is no such path.
pub(super) type Sides = (Option<Entry>, Option<Entry>);

impl Entry {
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

impl Project {
    /// Each path that differs between two trees. A name need not be UTF-8.
    pub(super) fn sides(&self, from: &str, to: &str) -> Result<BTreeMap<Vec<u8>, Sides>> {
        if from == to {
            return Ok(BTreeMap::new());
        }
        let raw = self.git_bytes(&["diff-tree", "-r", "-z", "--no-renames", from, to])?;
        let items: Vec<_> = git::items(&raw).collect();
        let sides = items.chunks_exact(2).filter_map(|pair| {
            // `:<mode> <mode> <oid> <oid> <status>`, then the path.
            let fields: Vec<_> = str::from_utf8(pair[0]).ok()?.get(1..)?.split(' ').collect();
            let side = |at: usize| {
                let (mode, object) = (fields.get(at)?.to_string(), fields.get(at + 2)?.to_string());
                (mode != "000000").then_some(Entry { mode, object })
            };
            Some((pair[1].to_vec(), (side(0), side(1))))
        });
        Ok(sides.collect())
    }

    /// `onto`, with the edits that led from `from` to `to`. Where they clash, those edits win.
    pub(super) fn carry(&self, from: &str, to: &str, onto: &str) -> Result<String> {
        if from == onto || from == to {
            return Ok(if from == onto { to } else { onto }.to_owned());
        }
        let apart = self.sides(from, onto)?;
        let mut entries = Vec::new();
        for (path, (before, after)) in self.sides(from, to)? {
            let entry = match (&before, apart.get(&path), &after) {
                (Some(before), Some((_, Some(other))), Some(after)) if after.is_file() => {
                    let object = self.merge(before, other, after)?;
                    Some(Entry { object: object.unwrap_or(after.object.clone()), ..after.clone() })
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
        sides.retain(|path, _| paths.contains(&*String::from_utf8_lossy(path)));
        self.tree_with(onto, sides.into_iter().map(|(path, (_, entry))| (path, entry)).collect())
    }

    /// Merges by lines. It gives nothing for binary files, and for those that were not kept.
    fn merge(&self, base: &Entry, other: &Entry, winner: &Entry) -> Result<Option<String>> {
        let dir = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let mut git = self.git(["merge-file", "--stdout", "--theirs"]);
        for (name, entry) in [("other", other), ("base", base), ("winner", winner)] {
            let Some(bytes) = self.read_object(&entry.object)? else { return Ok(None) };
            let path = dir.path().join(name);
            fs::write(&path, bytes).map_err(Error::at(&path))?;
            git.arg(path);
        }
        let merged = git.stdin(Stdio::null()).output().map_err(git::failed)?;
        if !merged.status.success() {
            return Ok(None);
        }
        let hash = self.git(["hash-object", "-w", "--no-filters", "--stdin"]);
        let object = git::output(hash, &merged.stdout)?;
        Ok(Some(String::from_utf8_lossy(&object).trim_end().to_owned()))
    }

    fn tree_with(&self, tree: &str, entries: Vec<(Vec<u8>, Option<Entry>)>) -> Result<String> {
        if entries.is_empty() {
            return Ok(tree.to_owned());
        }
        let dir = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let run = |args: &[&str], input: &[u8]| {
            let plain = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"];
            let mut git = self.git(plain.iter().chain(args));
            git.env("GIT_INDEX_FILE", dir.path().join("index"));
            git::output(git, input)
        };
        let mut listing = Vec::new();
        for (path, entry) in entries {
            let none = || Entry { mode: "0".into(), object: "0".repeat(tree.len()) };
            let Entry { mode, object } = entry.unwrap_or_else(none);
            listing.extend([format!("{mode} {object}\t").as_bytes(), &path, b"\0"].concat());
        }
        run(&["read-tree", tree], &[])?;
        run(&["update-index", "-z", "--add", "--replace", "--index-info"], &listing)?;
        let written = run(&["write-tree", "--missing-ok"], &[])?;
        Ok(String::from_utf8_lossy(&written).trim_end().to_owned())
    }
}
