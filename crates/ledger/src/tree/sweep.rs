//! Deleting the ledger's git objects that no spared tree leads to.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    cache::CACHE_NAME,
    growth::BLOCK_BYTES,
    holds::HOLDS_NAME,
    objects::{RECENT_NAME, Recent, pack_indexes, packed_in, read_recent},
    oid::Oid,
    reviews::trees_in_review,
};
use crate::{Error, Project, Result};

/// So many of each worktree's newest trees are always spared, since a caller may be using them.
const NEWEST_TREES: usize = 16;

/// Each snapshot reads its worktree's list of recent trees, so that list is kept short.
const MAX_RECENT_TREES: usize = 1000;

/// A temporary file this old was left by a command that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// What a sweep leaves, beside the trees that are held.
pub(crate) struct Spared {
    /// Trees, with the contents that were kept for them.
    pub whole: Vec<String>,
    /// Trees that only say which files there were.
    pub outlines: Vec<String>,
    /// The trees stored since then, the newest first, as far as they fit in so many bytes. The
    /// checkpoints of turns get as much again.
    pub recent_since_unix_ms: i64,
    pub recent_bytes: u64,
    /// If not, no file's contents are spared at all.
    pub contents: bool,
}

impl Project {
    pub(crate) fn sweep_objects(&self, spared: &Spared) -> Result<()> {
        let (dir, worktrees) = (self.objects_dir(), self.worktree_dirs());
        if !dir.join("info/alternates").exists() {
            return Ok(());
        }
        let lock = self.objects_lock()?;
        lock.lock().map_err(Error::at(&dir))?;
        let loose = loose_objects(&dir);
        let recent: Vec<_> = worktrees.iter().map(|(_, dir)| read_recent(dir)).collect();

        let holds = worktrees.iter().flat_map(|(_, dir)| files_in(&dir.join(HOLDS_NAME)));
        let holds = holds.filter_map(|hold| muster_os::file::read_text(hold).ok());
        let reviewed = Vec::from_iter(worktrees.iter().flat_map(|(_, dir)| trees_in_review(dir)));
        let needed = reviewed.iter().filter(|it| it.1.is_none()).map(|it| it.0.clone());
        let whole = holds.chain(needed).chain(spared.whole.iter().cloned()).filter_map(Oid::parse);
        let newest = recent.iter().flat_map(|it| it.iter().rev().take(NEWEST_TREES));
        let outlines =
            spared.outlines.iter().filter_map(Oid::parse).chain(newest.map(|it| it.tree));
        let mut marked = self.reachable(whole, spared.contents)?;
        marked.extend(self.reachable(outlines, false)?);

        let mut spare_newest = |mut young: Vec<(i64, Oid)>| -> Result<Vec<(i64, Oid)>> {
            young.retain(|it| it.0 >= spared.recent_since_unix_ms);
            young.sort_by_key(|it| std::cmp::Reverse(it.0));
            loop {
                let more = self.reachable(young.iter().map(|it| it.1), spared.contents)?;
                let extra = more.difference(&marked).filter_map(|oid| loose.get(oid));
                if extra.map(|(_, bytes)| bytes).sum::<u64>() <= spared.recent_bytes {
                    marked.extend(more);
                    return Ok(young);
                }
                young.truncate(young.len() / 2);
            }
        };
        spare_newest(reviewed.iter().filter_map(|it| it.1.zip(Oid::parse(&it.0))).collect())?;
        let young =
            spare_newest(recent.iter().flatten().map(|it| (it.unix_ms, it.tree)).collect())?;

        // A tree that is listed as recent is taken to be stored whole, so the lists go first.
        let young: HashSet<_> = young.iter().filter(|_| spared.contents).map(|it| it.1).collect();
        for ((_, dir), recent) in worktrees.iter().zip(&recent).filter(|(_, it)| !it.is_empty()) {
            let mut lines: Vec<_> = recent.iter().filter(|it| young.contains(&it.tree)).collect();
            lines.drain(..lines.len().saturating_sub(MAX_RECENT_TREES));
            let lines: String = lines.into_iter().map(Recent::line).collect();
            crate::replace_file(&dir.join(RECENT_NAME), lines.as_bytes())?;
        }
        for (_, (path, _)) in loose.iter().filter(|(oid, _)| !marked.contains(oid)) {
            let _ = fs::remove_file(path);
        }
        let algorithm = self.git_config()?.algorithm();
        for index in pack_indexes(&dir) {
            if !packed_in(&index, algorithm).iter().any(|oid| marked.contains(oid)) {
                for extension in ["idx", "pack", "rev"] {
                    let _ = fs::remove_file(index.with_extension(extension));
                }
            }
        }
        for folder in files_in(&dir) {
            remove_abandoned(&folder);
            let _ = fs::remove_dir(folder);
        }
        for (_, dir) in worktrees {
            remove_abandoned(&dir.join(CACHE_NAME));
            // The cache of an earlier release.
            let _ = fs::remove_file(dir.join("tree-cache"));
        }
        Ok(())
    }

    fn reachable(&self, trees: impl Iterator<Item = Oid>, contents: bool) -> Result<HashSet<Oid>> {
        let asked: String = trees.map(|tree| format!("{tree}\n")).collect();
        if asked.is_empty() {
            return Ok(HashSet::new());
        }
        let mut git = self.git(["rev-list", "--objects", "--no-object-names"]);
        git.args((!contents).then_some("--filter=blob:none"));
        git.args(["--missing=allow-any", "--ignore-missing", "--stdin"]);
        let listed = git.input(asked).bytes()?;
        Ok(listed.split(|&byte| byte == b'\n').filter_map(Oid::parse).collect())
    }
}

fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    muster_os::folder::paths(dir)
}

/// Each with its file, and the bytes that this takes.
fn loose_objects(dir: &Path) -> HashMap<Oid, (PathBuf, u64)> {
    let object = |path: PathBuf| {
        let (folder, name) = (path.parent()?.file_name()?.to_str()?, path.file_name()?.to_str()?);
        let bytes = path.metadata().ok()?.len().next_multiple_of(BLOCK_BYTES);
        Some((Oid::parse(format!("{folder}{name}"))?, (path, bytes)))
    };
    files_in(dir).flat_map(|folder| files_in(&folder)).filter_map(object).collect()
}

fn remove_abandoned(dir: &Path) {
    for path in files_in(dir) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let age =
            path.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if name.trim_start_matches('.').starts_with("tmp") && age > Some(ABANDONED_AFTER) {
            let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
    }
}
