//! The contents that are kept with a snapshot, for a later diff.
//!
//! What a commit from well back also holds is left to the repository. The rest is copied, since an
//! amend and `git gc` can take away even what was committed.

use std::{collections::BTreeSet, ffi::OsStr, io::Read, os::unix::ffi::OsStrExt};

use super::{
    difference::{Difference, oid_of},
    growth::BLOCK_BYTES,
    objects::Objects,
    oid::{Entry, Kind, Oid},
    path_text,
    stamp::digest,
};
use crate::{Error, Project, Result, Snapshot, text};
use muster_os::git::{self, Git};

/// Contents are copied for later diffs up to this size; larger files are only hashed.
pub(super) const MAX_COPIED_BYTES: u64 = 1 << 20;
/// One snapshot keeps this much at most, the files written last first.
const MAX_KEPT_BYTES: u64 = 16 << 20;

/// Commits further back than this are taken to stay in the repository.
const REWRITABLE_COMMITS: usize = 20;
/// What those commits changed is copied only if git's list of it is this short: some 1,000 files.
const MAX_REWRITABLE_LIST_BYTES: usize = 128 << 10;

/// A diff is for reading; beyond this, git itself is the better tool.
const MAX_DIFF_BYTES: usize = 512 << 10;
/// The paths that a diff leaves out are arguments to git.
const MAX_LEFT_OUT_PATHS: usize = 1000;

/// The most of one file that is read back.
const MAX_READ_BACK_BYTES: u64 = 64 << 20;

impl Project {
    /// Identifies the working files, and keeps the contents that a later diff needs.
    pub fn snapshot_and_keep(&self) -> Result<Snapshot> {
        let snapshot = self.snapshot()?;
        self.keep(&snapshot.tree)?;
        Ok(snapshot)
    }

    /// Keeps the contents of a snapshot that was just taken, if the project has asked for muster.
    pub fn keep(&self, tree: &str) -> Result<()> {
        if !self.has_asked_for_muster() {
            return Ok(());
        }
        let (oid, commits) = (oid_of(tree)?, self.newest_commit_trees()?);
        let objects = self.objects(oid.algorithm)?;
        let key = digest(("kept", oid, commits.first()));
        if objects.recall(key).is_some() {
            return Ok(());
        }
        let empty = oid.algorithm.hash(Kind::Tree, &[]);
        let head = commits.first().copied().unwrap_or(empty);
        let uncommitted = self.differences(&head.to_string(), tree)?;
        let mut room = MAX_KEPT_BYTES;
        self.copy_working_files(&objects, &uncommitted, &mut room)?;
        self.copy_old_sides(&objects, head, &uncommitted, &mut room)?;

        let before_all = (commits.len() <= REWRITABLE_COMMITS).then_some(empty);
        for anchor in before_all.iter().chain(commits.last()).filter(|it| **it != head) {
            let since =
                self.few_differences(&anchor.to_string(), tree, MAX_REWRITABLE_LIST_BYTES)?;
            if let Some(since) = since {
                self.copy_working_files(&objects, &since, &mut room)?;
                break;
            }
        }
        objects.remember(digest(head), head)?;
        objects.remember(key, oid)
    }

    /// Newest first.
    fn newest_commit_trees(&self) -> Result<Vec<Oid>> {
        let count = format!("--max-count={}", REWRITABLE_COMMITS + 1);
        let options = ["--first-parent", "--format=%T", "--ignore-missing"];
        let listed =
            self.git_text(&[&["rev-list", &count][..], &options, &["HEAD", "--"]].concat())?;
        Ok(listed.lines().filter_map(Oid::parse).collect())
    }

    /// Copies the new sides that the working files still hold, as far as there is `room`.
    fn copy_working_files<'a>(
        &self,
        objects: &Objects,
        differences: impl IntoIterator<Item = &'a Difference>,
        room: &mut u64,
    ) -> Result<()> {
        let examine = |it: &'a Difference| {
            let entry = it.new.filter(|entry| entry.mode.is_blob())?;
            let file = self.path(&it.path).symlink_metadata().ok()?;
            Some((file.modified().ok()?, file.len(), &it.path, entry))
        };
        let mut files: Vec<_> = differences.into_iter().filter_map(examine).collect();
        files.sort_by_key(|(written, ..)| std::cmp::Reverse(*written));
        for (_, bytes, path, entry) in files {
            if fits(bytes, room)
                && !objects.has(entry.oid)
                && let Some(body) = self.read_if_unchanged(path, entry, MAX_COPIED_BYTES)
            {
                objects.put(Kind::Blob, entry.oid, &body)?;
            }
        }
        Ok(())
    }

    /// Copies from the repository the folders and files of `commit` that a snapshot has replaced.
    fn copy_old_sides(
        &self,
        objects: &Objects,
        commit: Oid,
        differences: &[Difference],
        room: &mut u64,
    ) -> Result<()> {
        let lacked = |it: &Entry| !objects.has(it.oid);
        let old = || differences.iter().filter_map(|it| it.old);
        let sizes =
            self.sizes_of(old().filter(|it| it.mode.is_blob()).filter(lacked).map(|it| it.oid))?;
        let files = sizes.into_iter().filter(|(_, bytes)| fits(*bytes, room)).map(|(oid, _)| oid);
        let folders = differences.iter().filter(|it| it.is_folder()).filter_map(|it| it.old);
        let folders = folders.map(|it| it.oid).chain([commit]).filter(|it| !objects.has(*it));
        let (mut trees, bodies) = (Vec::new(), self.bodies_of(files.chain(folders))?);
        for (oid, body) in bodies {
            if oid.algorithm.hash(Kind::Blob, &body) == oid {
                objects.put(Kind::Blob, oid, &body)?;
            } else {
                trees.push((oid, body));
            }
        }
        objects.put_trees(&trees)
    }

    /// The bytes of a working file, provided that they are still those of `entry`.
    pub(super) fn read_if_unchanged(
        &self,
        path: &[u8],
        entry: Entry,
        limit: u64,
    ) -> Option<Vec<u8>> {
        let (length, file) = self.open_file(path, entry.mode).ok().filter(|it| it.0 <= limit)?;
        let mut body = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut body).ok()?;
        (entry.oid.algorithm.hash(Kind::Blob, &body) == entry.oid).then_some(body)
    }

    /// The bytes of `path` in a snapshot or a commit, unless it has none or they were not kept.
    pub fn read_kept(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        // git takes a path that leaves the project for an error of its own.
        if path.starts_with("../") {
            return Ok(None);
        }
        self.resolve(&format!("{tree}:{path}"))?.map_or(Ok(None), |it| self.read_object(&it))
    }

    /// The bytes of a [`crate::Change::object`], if they were kept or a working file still has them.
    pub fn read_object(&self, object: &str) -> Result<Option<Vec<u8>>> {
        let Some(oid) = Oid::parse(object) else { return Ok(None) };
        let mut git = self.git(["cat-file", "--batch"]);
        let answer =
            match git.input(format!("{oid}\n")).max_output(MAX_READ_BACK_BYTES as usize).bytes() {
                Err(git::Error::TooLarge { .. }) => return Ok(None),
                answer => answer?,
            };
        if let Some(rest) = answer.strip_prefix(format!("{oid} blob ").as_bytes()) {
            let body = rest.splitn(2, |&byte| byte == b'\n').nth(1);
            return Ok(body.and_then(|body| body.strip_suffix(b"\n")).map(<[u8]>::to_vec));
        }
        Ok(self.last_listing()?.files.iter().find_map(|file| {
            let entry = file.entry.filter(|entry| entry.oid == oid)?;
            self.read_if_unchanged(&file.path, entry, MAX_READ_BACK_BYTES)
        }))
    }

    /// A unified diff of bounded size.
    pub fn diff(&self, from: &str, to: &str) -> Result<String> {
        self.diff_up_to(from, to, MAX_DIFF_BYTES)
    }

    pub fn diff_up_to(&self, from: &str, to: &str, max_bytes: usize) -> Result<String> {
        oid_of(from).and(oid_of(to))?;
        let (patch, left_out) = self.patch(from, to, max_bytes)?;
        let cut = if patch.len() == max_bytes { "\n[the rest is left out]\n" } else { "" };
        let note = |path| format!("[not shown, since its contents were not kept: {path}]\n");
        let notes: String = left_out.iter().take(MAX_LEFT_OUT_PATHS).map(note).collect();
        Ok(text::printable(&(notes + &String::from_utf8_lossy(&patch))) + cut)
    }

    /// The start of a patch, and the paths that it leaves out.
    fn patch(&self, from: &str, to: &str, max_bytes: usize) -> Result<(Vec<u8>, Vec<String>)> {
        let differences = self.differences(from, to)?;
        let blobs =
            |it: &Difference| [it.old, it.new].into_iter().flatten().filter(|it| it.mode.is_blob());
        let sizes = self.sizes_of(differences.iter().flat_map(blobs).map(|it| it.oid))?;
        let mut git = self.git(["-c", "core.quotePath=false", "-c", "core.bigFileThreshold=16m"]);
        git.args(["diff-tree", "-r", "-p"]);

        let lacks_new = |it: &&Difference| it.new.is_some_and(|it| !sizes.contains_key(&it.oid));
        let scratch =
            tempfile::tempdir_in(self.cache_dir()?).map_err(Error::at(&self.ledger_dir))?;
        let lent = self.lend(scratch.path(), differences.iter().filter(lacks_new), &mut git)?;
        let is_there =
            |oid| sizes.contains_key(&oid) || lent.as_ref().is_some_and(|it| it.has(oid));
        let left_out = differences.iter().filter(|it| !blobs(it).all(|it| is_there(it.oid)));
        let left_out: BTreeSet<_> = left_out.map(|it| &it.path).collect();

        let mut patch = Vec::new();
        if left_out.len() <= MAX_LEFT_OUT_PATHS {
            git.args(["-M", "-U3", from, to, "--"]);
            for path in &left_out {
                git.arg(OsStr::from_bytes(&[b":(exclude,literal)", &path[..]].concat()));
            }
            patch = git.max_output(max_bytes).truncated()?;
        }
        Ok((patch, left_out.into_iter().map(|path| path_text(path)).collect()))
    }

    /// Lets `git` see the new sides that were not kept, for as long as the folder `scratch` lasts.
    pub(super) fn lend<'a>(
        &self,
        scratch: &std::path::Path,
        differences: impl Iterator<Item = &'a Difference>,
        git: &mut Git,
    ) -> Result<Option<Objects<'_>>> {
        let mut differences = differences.peekable();
        let Some(first) = differences.peek().and_then(|it| it.new) else { return Ok(None) };
        let others = self.objects_dir();
        let others = others.as_os_str().as_bytes();
        let objects = Objects::at(self, scratch.to_owned(), first.oid.algorithm, others)?;
        self.copy_working_files(&objects, differences, &mut { MAX_KEPT_BYTES })?;
        git.env("GIT_OBJECT_DIRECTORY", scratch);
        Ok(Some(objects))
    }
}

/// Takes room for a file, if it is small enough and there is some.
fn fits(bytes: u64, room: &mut u64) -> bool {
    let left = room.checked_sub(bytes.max(BLOCK_BYTES)).filter(|_| bytes <= MAX_COPIED_BYTES);
    left.inspect(|left| *room = *left).is_some()
}
