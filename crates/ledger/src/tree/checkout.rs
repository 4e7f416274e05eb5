//! Comparing a commit with a snapshot as `git status` would.
//!
//! A snapshot holds the files' own bytes and modes. A commit holds them after line-ending
//! conversion and clean filters, with modes that this file system may not keep. No filter is ever
//! run here, since one may write into `.git`: for a filtered file the index says what git made of it.

use std::collections::{HashMap, HashSet};

use super::{
    config::GitConfig,
    difference::{Difference, oid_of},
    kept::MAX_COPIED_BYTES,
    listing::Listing,
    objects::Objects,
    oid::{self, Entry, Kind, Mode, Oid, Trees},
    stamp::{digest, stamp},
};
use crate::{Project, Result, git};

/// The attributes that make git convert a file by itself.
const CONVERSIONS: [&[u8]; 5] = [b"text", b"eol", b"crlf", b"ident", b"working-tree-encoding"];

/// By path, what git would commit for those working files that it converts.
type Converted<'a> = HashMap<&'a [u8], Oid>;

type PathSet = HashSet<Vec<u8>>;

impl Project {
    /// A commit's tree as this checkout would hold it, to compare with the `snapshot` just taken.
    /// The two differ only at paths where `git status` would see a change.
    pub fn as_checked_out(&self, commit_tree: &str, snapshot: &str) -> Result<String> {
        if commit_tree == snapshot {
            return Ok(snapshot.to_owned());
        }
        let commit =
            Oid::parse(commit_tree).map_or_else(|| oid_of(&self.tree_of(commit_tree)?), Ok)?;
        let (config, objects) = (self.git_config()?, self.objects(commit.algorithm)?);
        let index = self.git_dir.iter().find_map(|dir| rustix::fs::stat(dir.join("index")).ok());
        let key = digest((commit, snapshot, config.digest(), index.as_ref().map(stamp)));
        if let Some(tree) = objects.recall(key) {
            return Ok(tree.to_string());
        }

        let differences = self.differences(&commit.to_string(), snapshot)?;
        let converted = self.converted(&config, &differences, None)?;
        let mut replaced = self.with_carriage_returns(&objects, &differences, &converted)?;
        for difference in differences.iter().filter(|it| !it.is_folder()) {
            if let Some(entry) = checked_out(&config, difference, &converted) {
                let known = replaced.entry(&difference.path).or_insert(entry);
                known.mode = entry.mode;
            }
        }
        let folders = differences.iter().filter(|it| it.is_folder()).filter_map(|it| it.old);
        let bodies = self.bodies_of(folders.map(|it| it.oid).chain([commit]))?;
        let mut trees = Trees::new();
        let tree = rewrite(commit, b"", &bodies, &replaced, &mut trees);
        objects.put_trees(&trees)?;
        objects.remember(key, tree)?;
        Ok(tree.to_string())
    }

    /// The commit at `HEAD`, if git would see no change in the listed files, whose tree is `tree`.
    pub(super) fn commit_checked_out_as(
        &self,
        listing: &Listing,
        tree: Oid,
    ) -> Result<Option<Oid>> {
        let Some(commit) = self.resolve("HEAD")? else { return Ok(None) };
        if self.tree_of(&commit)? == tree.to_string() {
            return Ok(Oid::parse(commit));
        }
        let committed = self.git_bytes(&["ls-tree", "-r", "-z", &commit])?;
        // `<mode> <type> <oid>\t<path>`
        let differences = git::items(&committed).filter_map(|item| {
            let (fields, path) = item.split_at(item.iter().position(|&byte| byte == b'\t')?);
            let old = Entry::parse(fields.get(..6)?, fields.rsplit(|&byte| byte == b' ').next()?);
            let new = listing.file(&path[1..]).and_then(|file| file.entry);
            Some(Difference { path: path[1..].to_vec(), old, new })
        });
        let mut differences: Vec<_> = differences.collect();
        if differences.len() != listing.files.iter().filter(|it| it.entry.is_some()).count() {
            return Ok(None);
        }
        differences.retain(|it| it.old != it.new);
        let config = self.git_config()?;
        let converted = self.converted(&config, &differences, Some(listing))?;
        let is_clean = differences.iter().all(|it| checked_out(&config, it, &converted) == it.new);
        Ok(Oid::parse(commit).filter(|_| is_clean))
    }

    fn converted<'a>(
        &self,
        config: &GitConfig,
        differences: &'a [Difference],
        listing: Option<&Listing>,
    ) -> Result<Converted<'a>> {
        let edited = differences.iter().filter_map(|it| {
            let (old, new) = it.old.zip(it.new)?;
            let is_edited = old.mode.is_regular() && new.mode.is_regular() && old.oid != new.oid;
            is_edited.then_some((&it.path[..], new))
        });
        let mut files: HashMap<_, _> = edited.collect();
        let (filtered, with_attributes) = self.conversion_attributes(files.keys().copied())?;
        if config.is_on("core.autocrlf") != Some(true) {
            files.retain(|path, _| filtered.contains(*path) || with_attributes.contains(*path));
        }
        if files.is_empty() {
            return Ok(Converted::new());
        }
        let mut converted = self.as_indexed(&files)?;
        let unknown = |path: &&[u8]| !converted.contains_key(path) && !filtered.contains(*path);
        let unknown: Vec<_> = files.keys().copied().filter(unknown).collect();
        converted.extend(self.hashed_by_git(unknown)?);

        // Both answers are about the files of this moment, which may no longer be the snapshot's.
        let loaded = listing.is_none().then(|| self.last_listing()).transpose()?;
        let listing = listing.or(loaded.as_ref());
        converted.retain(|path, oid| {
            let entry = files[path];
            let seen = listing.and_then(|it| it.file(path)).filter(|it| it.is_settled);
            let now = || rustix::fs::lstat(self.path(path)).ok().as_ref().map(stamp);
            *oid != entry.oid
                && (seen.is_some_and(|it| it.entry == Some(entry) && Some(it.stamp) == now())
                    || self.hash_file(oid.algorithm, path, entry.mode).ok() == Some(entry.oid))
        });
        Ok(converted)
    }

    /// Those of `paths` that have a filter, and those that have another converting attribute.
    fn conversion_attributes<'a>(
        &self,
        paths: impl Iterator<Item = &'a [u8]>,
    ) -> Result<(PathSet, PathSet)> {
        let asked: Vec<u8> = paths.flat_map(|path| [path, b"\0"].concat()).collect();
        let (mut filtered, mut others) = (HashSet::new(), HashSet::new());
        if !asked.is_empty() {
            let answers =
                self.git(["check-attr", "-z", "--all", "--stdin"]).input(asked).bytes()?;
            let answers: Vec<_> = answers.split(|&byte| byte == 0).collect();
            for [path, name, _] in answers.as_chunks().0.iter().filter(|it| it[2] != b"unset") {
                if *name == b"filter" {
                    filtered.insert(path.to_vec());
                } else if CONVERSIONS.contains(name) {
                    others.insert(path.to_vec());
                }
            }
        }
        Ok((filtered, others))
    }

    /// The index's objects for those of `files` that were not written since git read them.
    fn as_indexed<'a>(&self, files: &HashMap<&'a [u8], Entry>) -> Result<Converted<'a>> {
        // Each `<mode> <oid> <stage>\t<path>\0` is followed by indented lines of its metadata.
        let listed = self.git_bytes(&["ls-files", "-zs", "--debug"])?;
        let items: Vec<_> = listed.split(|&byte| byte == 0).collect();
        let indexed = |pair: &[&[u8]]| {
            let (fields, path) = pair[0].split_at(entry_tab(pair[0])?);
            let (path, _) = files.get_key_value(&path[1..])?;
            let oid = Oid::parse(fields.rsplit(|&byte| byte == b' ').nth(1)?)?;
            let file = rustix::fs::lstat(self.path(path)).ok()?;
            let times = format!(
                "  ctime: {}:{}\n  mtime: {}:{}\n",
                file.st_ctime, file.st_ctime_nsec, file.st_mtime, file.st_mtime_nsec
            );
            let size = format!("\n  size: {}\t", file.st_size as u32);
            let has_size = pair[1].windows(size.len()).any(|it| it == size.as_bytes());
            (pair[1].starts_with(times.as_bytes()) && has_size).then_some((*path, oid))
        };
        Ok(items.windows(2).filter_map(indexed).collect())
    }

    /// What git would commit for files that have no filter.
    fn hashed_by_git<'a>(&self, mut paths: Vec<&'a [u8]>) -> Result<Converted<'a>> {
        paths.retain(|path| self.path(path).is_file());
        if paths.is_empty() {
            return Ok(Converted::new());
        }
        // Quoted as in C, which is how git takes a name with a newline.
        let quoted = |path: &&[u8]| {
            format!("\"{}\"\n", path.iter().map(|byte| format!("\\{byte:03o}")).collect::<String>())
        };
        let mut git = self.git(["-c", "core.safecrlf=false", "hash-object", "--stdin-paths"]);
        let oids = git.input(paths.iter().map(quoted).collect::<String>()).bytes()?;
        Ok(paths.into_iter().zip(oids.split(|&it| it == b'\n').filter_map(Oid::parse)).collect())
    }

    /// For each edited file whose line endings git converts, the commit's version with the same
    /// endings, so that a diff shows the edit alone.
    fn with_carriage_returns<'a>(
        &self,
        objects: &Objects,
        differences: &'a [Difference],
        converted: &Converted,
    ) -> Result<HashMap<&'a [u8], Entry>> {
        let edited = |it: &'a Difference| {
            let (old, new) = it.old.zip(it.new)?;
            let committed_as = converted.get(&it.path[..]).filter(|oid| **oid != old.oid)?;
            let mut body = self.read_if_unchanged(&it.path, new, MAX_COPIED_BYTES)?;
            body.retain(|&byte| byte != b'\r');
            (old.oid.algorithm.hash(Kind::Blob, &body) == *committed_as)
                .then_some((&it.path[..], old))
        };
        let asked = differences.iter().filter(|_| self.has_asked_for_muster());
        let mut files: HashMap<_, _> = asked.filter_map(edited).collect();
        let mut sizes = self.sizes_of(files.values().map(|old| old.oid))?;
        sizes.retain(|_, bytes| *bytes <= MAX_COPIED_BYTES);
        let mut bodies = self.bodies_of(sizes.into_keys())?;
        bodies.retain(|_, body| !body.contains(&b'\r'));
        files.retain(|_, old| bodies.contains_key(&old.oid));
        for old in files.values_mut() {
            let lines: Vec<_> = bodies[&old.oid].split(|&byte| byte == b'\n').collect();
            let body = lines.join(&b"\r\n"[..]);
            old.oid = old.oid.algorithm.hash(Kind::Blob, &body);
            objects.put(Kind::Blob, old.oid, &body)?;
        }
        Ok(files)
    }
}

/// Where the tab is that follows `<mode> <oid> <stage>`, after the last entry's indented lines.
fn entry_tab(item: &[u8]) -> Option<usize> {
    let lines = item.split_inclusive(|&byte| byte == b'\n');
    let start: usize = lines.take_while(|line| line.starts_with(b"  ")).map(<[u8]>::len).sum();
    Some(start + item[start..].iter().position(|&byte| byte == b'\t')?)
}

/// The commit's entry, with the snapshot's mode and contents where git would see no change in them.
fn checked_out(config: &GitConfig, it: &Difference, converted: &Converted) -> Option<Entry> {
    let (old, new) = (it.old?, it.new.or(it.old)?);
    let is_off = |key| config.is_on(key) == Some(false);
    let same_mode = new.mode.is_regular()
        && (old.mode.is_regular() && is_off("core.filemode")
            || old.mode == Mode::Symlink && is_off("core.symlinks"));
    let same_contents = converted.get(&it.path[..]) == Some(&old.oid);
    Some(Entry {
        mode: if same_mode { new.mode } else { old.mode },
        oid: if same_contents { new.oid } else { old.oid },
    })
}

/// The tree of `folder` with some entries replaced. `bodies` has the trees that may hold one.
fn rewrite(
    tree: Oid,
    folder: &[u8],
    bodies: &HashMap<Oid, Vec<u8>>,
    replaced: &HashMap<&[u8], Entry>,
    made: &mut Trees,
) -> Oid {
    let Some(old) = bodies.get(&tree) else { return tree };
    let mut body = Vec::with_capacity(old.len());
    for (name, mut entry) in oid::entries(tree.algorithm, old) {
        if entry.mode == Mode::Folder {
            entry.oid = rewrite(entry.oid, &[folder, name, b"/"].concat(), bodies, replaced, made);
        } else if let Some(other) = replaced.get(&[folder, name].concat()[..]) {
            entry = *other;
        }
        entry.write(name, &mut body);
    }
    let oid = tree.algorithm.hash(Kind::Tree, &body);
    made.push((oid, body));
    oid
}
