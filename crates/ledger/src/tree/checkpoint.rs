//! Checkpoints: keeping a snapshot's contents, and putting the working files back to them.
//!
//! A restore touches a file only once a copy of it is on the disk. It never looks at `HEAD` or the
//! index, so it drops no commit.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::Path,
};

use super::{
    difference::{Difference, oid_of},
    growth::BLOCK_BYTES,
    listing::folder_of,
    objects::Objects,
    oid::{Entry, Kind, Mode},
    path_text,
};
use crate::{Project, Result};

/// A larger file is in no checkpoint, and a restore leaves it alone.
const MAX_CHECKPOINT_FILE_BYTES: u64 = 8 << 20;
/// What one checkpoint copies at most, beyond what any snapshot keeps. The smallest files go first.
const MAX_CHECKPOINT_BYTES: u64 = 32 << 20;

/// Why a restore did not touch a file.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Untouched {
    #[error("too large for a checkpoint")]
    TooLarge,
    #[error("its earlier contents were too large to keep, or were forgotten")]
    NotKept,
    #[error("git ignores it")]
    Ignored,
    #[error("it is a submodule")]
    Submodule,
    #[error("{0}")]
    Failed(String),
}

/// A restore that has saved what it will replace, and has changed nothing yet.
pub struct Restore<'a> {
    project: &'a Project,
    /// The working files as they are.
    pub replaced: String,
    steps: Vec<Difference>,
    untouched: Vec<(String, Untouched)>,
    /// Holds off pruning.
    _objects: Objects<'a>,
}

pub struct RestoreOutcome {
    pub changed: Vec<String>,
    pub untouched: Vec<(String, Untouched)>,
}

impl Project {
    /// Keeps a snapshot that was just taken, with what is uncommitted or has changed since `before`.
    /// Returns the files that were too large for that.
    pub fn checkpoint(&self, before: &str, tree: &str) -> Result<Vec<String>> {
        self.keep(tree)?;
        let committed = self.as_checked_out(&self.committed_tree()?, tree)?;
        let objects = self.objects(oid_of(tree)?.algorithm)?;
        let mut differences = self.differences(before, tree)?;
        differences.extend(self.differences(&committed, tree)?);
        let examine = |it: Difference| {
            let entry = it.new.filter(|entry| entry.mode.is_blob() && !objects.has(entry.oid))?;
            Some(((self.path(&it.path).symlink_metadata().ok()?.len(), it.path), entry))
        };
        let smallest_first = BTreeMap::from_iter(differences.into_iter().filter_map(examine));
        let (mut too_large, mut room) = (Vec::new(), MAX_CHECKPOINT_BYTES);
        for ((bytes, path), entry) in smallest_first {
            match room.checked_sub(bytes.max(BLOCK_BYTES)) {
                Some(left) if self.save(&objects, &path, entry)? => room = left,
                _ => too_large.push(path_text(&path)),
            }
        }
        Ok(too_large)
    }

    /// Returns whether the ledger has a copy now.
    fn save(&self, objects: &Objects, path: &[u8], entry: Entry) -> Result<bool> {
        if objects.has(entry.oid) {
            return Ok(true);
        }
        let body = self.read_if_unchanged(path, entry, MAX_CHECKPOINT_FILE_BYTES);
        body.map_or(Ok(false), |body| objects.put(Kind::Blob, entry.oid, &body).map(|()| true))
    }

    pub fn prepare_restore(&self, target: &str) -> Result<Restore<'_>> {
        let replaced = self.snapshot_and_keep()?.tree;
        let objects = self.objects(oid_of(target)?.algorithm)?;
        let mut files = self.differences(&replaced, target)?;
        files.retain(|it| !it.is_folder());
        let sizes = self.sizes_of(files.iter().filter_map(|it| Some(it.new?.oid)))?;
        let (mut steps, mut untouched) = (Vec::new(), Vec::new());
        for file in files {
            let is_submodule = |it: Option<Entry>| it.is_some_and(|it| it.mode == Mode::Submodule);
            let bytes = self.path(&file.path).symlink_metadata().map_or(0, |it| it.len());
            let obstacle = match (file.old, file.new.map(|it| sizes.get(&it.oid))) {
                _ if is_submodule(file.old) || is_submodule(file.new) => Untouched::Submodule,
                (Some(_), _) if bytes > MAX_CHECKPOINT_FILE_BYTES => Untouched::TooLarge,
                (_, Some(None)) => Untouched::NotKept,
                (_, Some(Some(bytes))) if *bytes > MAX_CHECKPOINT_FILE_BYTES => Untouched::TooLarge,
                (Some(old), _) if !self.save(&objects, &file.path, old)? => {
                    Untouched::Failed(CHANGED_MEANWHILE.into())
                }
                (old, _) => {
                    old.iter().try_for_each(|old| objects.sync(old.oid))?;
                    steps.push(file);
                    continue;
                }
            };
            untouched.push((path_text(&file.path), obstacle));
        }
        Ok(Restore { project: self, replaced, steps, untouched, _objects: objects })
    }
}

const CHANGED_MEANWHILE: &str = "it changed during the restore";
/// This many files' contents are in memory at once.
const FILES_PER_BATCH: usize = 32;

impl Restore<'_> {
    pub fn changes_nothing(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn apply(self) -> Result<RestoreOutcome> {
        let Self { project, steps, untouched, _objects: _lock, .. } = self;
        let mut outcome = RestoreOutcome { changed: Vec::new(), untouched };
        // What the checkpoint's own rules ignore was never in it, and may well have been there.
        let is_rules = |it: &Difference| &it.path[folder_of(&it.path).len()..] == b".gitignore";
        let (rules, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(is_rules);
        let (rules, blocked_rules): (Vec<_>, Vec<_>) =
            rules.into_iter().partition(|it| project.blocker_of(&it.path).is_none());
        project.take_steps(&rules, &mut outcome)?;

        let (mut deletions, mut writes): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|it| it.new.is_none());
        let ignored: HashSet<_> = project.ignored_among(deletions.iter().map(|it| &it.path))?;
        let spared = deletions.extract_if(.., |it| ignored.contains(&it.path));
        outcome.untouched.extend(spared.map(|it| (path_text(&it.path), Untouched::Ignored)));
        writes.extend(blocked_rules);
        project.take_steps(&deletions, &mut outcome)?;
        project.take_steps(&writes, &mut outcome)?;
        outcome.changed.sort();
        outcome.untouched.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(outcome)
    }
}

impl Project {
    fn take_steps(&self, steps: &[Difference], outcome: &mut RestoreOutcome) -> Result<()> {
        for batch in steps.chunks(FILES_PER_BATCH) {
            let bodies = self.bodies_of(batch.iter().filter_map(|it| Some(it.new?.oid)))?;
            for step in batch {
                let body = step.new.map(|new| bodies.get(&new.oid).ok_or(Untouched::NotKept));
                match body.transpose().and_then(|body| self.take_step(step, body)) {
                    Ok(()) => outcome.changed.push(path_text(&step.path)),
                    Err(why) => outcome.untouched.push((path_text(&step.path), why)),
                }
            }
        }
        Ok(())
    }

    fn take_step(
        &self,
        step: &Difference,
        body: Option<&Vec<u8>>,
    ) -> std::result::Result<(), Untouched> {
        let failed = |error: io::Error| Untouched::Failed(error.to_string());
        let path = self.path(&step.path);
        if let Some(blocker) = self.blocker_of(&step.path) {
            return Err(Untouched::Failed(format!("{blocker} is in its way")));
        }
        match (step.old, path.symlink_metadata()) {
            (Some(old), _) => {
                let now =
                    self.hash_file(old.oid.algorithm, &step.path, old.mode).map_err(failed)?;
                if now != old.oid {
                    return Err(Untouched::Failed(CHANGED_MEANWHILE.into()));
                }
            }
            (None, Ok(there)) if there.is_dir() => remove_if_empty(&path).map_err(|_| {
                Untouched::Failed("a folder with other files is in its way".to_owned())
            })?,
            (None, Ok(_)) => return Err(Untouched::Ignored),
            (None, Err(_)) => {}
        }
        if let Some((new, body)) = step.new.zip(body) {
            return write_file(&path, new.mode, body).map_err(failed);
        }
        fs::remove_file(&path).map_err(failed)?;
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        let _ = folders.into_iter().try_for_each(fs::remove_dir);
        Ok(())
    }

    /// A file or a link where one of the path's folders belongs. A link could lead anywhere.
    fn blocker_of(&self, path: &[u8]) -> Option<String> {
        let ends = path.iter().enumerate().filter(|(_, byte)| **byte == b'/');
        let mut folders = ends.map(|(end, _)| &path[..end]);
        let blocks = |it: &&[u8]| self.path(it).symlink_metadata().is_ok_and(|it| !it.is_dir());
        folders.find(blocks).map(path_text)
    }
}

/// Removes a folder that holds only other such folders.
fn remove_if_empty(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        remove_if_empty(&entry.path())?;
    }
    fs::remove_dir(folder)
}

/// Replaces a file in one step. It keeps the permissions that git does not record.
fn write_file(path: &Path, mode: Mode, body: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    if mode == Mode::Symlink {
        let target = std::ffi::OsStr::from_bytes(body);
        let link = builder.make_in(folder, |name| std::os::unix::fs::symlink(target, name))?;
        return Ok(link.persist(path).map(drop)?);
    }
    let is_executable = mode == Mode::Executable;
    let usual = Permissions::from_mode(if is_executable { 0o777 } else { 0o666 });
    let mut draft = builder.permissions(usual).tempfile_in(folder)?;
    draft.write_all(body)?;
    if let Some(old) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
        let old = old.permissions().mode() & 0o777;
        let bits = match (old & 0o100 != 0, is_executable) {
            (false, true) => old | 0o100 | (old & 0o444) >> 2,
            (true, false) => old & !0o111,
            _ => old,
        };
        draft.as_file().set_permissions(Permissions::from_mode(bits))?;
    }
    Ok(draft.persist(path).map(drop)?)
}
