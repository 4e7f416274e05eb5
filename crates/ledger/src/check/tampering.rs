//! Noticing a run that changed git's hooks or config, or the ledger.
//!
//! In the main checkout they lie inside the folder that a confined run may write. A hook or a
//! setting would later run its code unconfined.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use muster_os::file;

use crate::{LOG_NAME, Ledger, Origin, Project, Result, blobs::sha256, git};
use muster_os::folder;

/// In a worktree's own folder: git's files as they were before a run changed them.
const UNREVIEWED_NAME: &str = "git-before-run.json";

/// The text of each config file, and the hash of each hook, by its path in git's folder.
type GitFiles = BTreeMap<PathBuf, String>;

/// What could be tampered with, as it was when a run began.
pub(super) struct Before {
    git_files: GitFiles,
    ledger: [Option<Stamp>; 3],
}

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    changed: (i64, i64),
    bytes: u64,
}

impl Ledger {
    /// A change stands in the way of later runs too, until it is undone or a person runs the checks.
    pub(super) fn before_run(&self, origin: Origin) -> Result<Before> {
        let unreviewed = self.project.worktree_dir()?.join(UNREVIEWED_NAME);
        let earlier = file::read_text(&unreviewed).ok().filter(|_| origin != Origin::Person);
        let earlier = earlier.and_then(|text| serde_json::from_str(&text).ok());
        let git_files = earlier.unwrap_or_else(|| self.project.git_files());
        Ok(Before { git_files, ledger: self.stamps() })
    }

    /// One sentence on what the run changed.
    pub(super) fn tampering_since(&self, before: &Before) -> Result<Option<String>> {
        let unreviewed = self.project.worktree_dir()?.join(UNREVIEWED_NAME);
        let now = self.project.git_files();
        let differs = |path: &&PathBuf| match (before.git_files.get(*path), now.get(*path)) {
            (old, new) if old == new => false,
            _ if path.starts_with("hooks") => true,
            (old, new) => self.project.settings_in(old) != self.project.settings_in(new),
        };
        if let Some(path) = before.git_files.keys().chain(now.keys()).find(differs) {
            crate::replace_file(&unreviewed, &serde_json::to_vec(&before.git_files)?)?;
            return Ok(Some(format!(
                "a run of the checks changed git's {}; undo that, or review it and run `muster verify` yourself",
                path.display()
            )));
        }
        let _ = fs::remove_file(unreviewed);

        // Agents and other worktrees' runs write there meanwhile, but leave it consistent.
        let stamps = self.stamps();
        let inode = |stamps: &[Option<Stamp>; 3]| stamps[0].as_ref().map(|database| database.inode);
        let is_sound = stamps == before.ledger
            || inode(&stamps) == inode(&before.ledger)
                && self.write(|_| self.sound_history()).is_ok();
        Ok((!is_sound)
            .then(|| "the ledger was altered during the run; `muster validate` says how".into()))
    }

    fn stamps(&self) -> [Option<Stamp>; 3] {
        ["ledger.db", "ledger.db-wal", LOG_NAME].map(|name| {
            let file = fs::metadata(self.project.ledger_dir.join(name)).ok()?;
            Some(Stamp {
                inode: file.ino(),
                changed: (file.ctime(), file.ctime_nsec()),
                bytes: file.len(),
            })
        })
    }
}

impl Project {
    fn git_files(&self) -> GitFiles {
        let (Some(common), Some(own)) = (self.common_dir(), &self.git_dir) else {
            return GitFiles::new();
        };
        let hooks = folder::paths(&common.join("hooks"))
            .filter(|it| it.extension().is_none_or(|it| it != "sample"));
        let hooks = hooks.map(|path| {
            let mode = path.metadata().map_or(0, |it| it.mode());
            let hash = sha256(file::read(&path, file::MAX_TEXT_BYTES).unwrap_or_default());
            (path, format!("{mode:o} {hash}"))
        });
        let configs =
            [common.join("config"), own.join("config.worktree")].into_iter().filter_map(|path| {
                let bytes = file::read(&path, file::MAX_TEXT_BYTES).ok()?;
                Some((path, String::from_utf8_lossy(&bytes).into_owned()))
            });
        let name =
            |path: &Path| path.strip_prefix(common).unwrap_or(path).to_string_lossy().into_owned();
        hooks.chain(configs).map(|(path, contents)| (name(&path).into(), contents)).collect()
    }

    /// A config file's settings, but for those that everyday work in any worktree writes.
    fn settings_in(&self, config: Option<&String>) -> Option<Vec<Vec<u8>>> {
        let mut list = self.git(["config", "--file", "-", "--list", "-z"]);
        let listed = list.input(config.cloned().unwrap_or_default()).bytes().ok()?;
        let is_everyday = |setting: &[u8]| {
            let key = setting.split(|&byte| byte == b'\n').next().unwrap_or_default();
            key.starts_with(b"branch.")
                || key.starts_with(b"submodule.") && key.ends_with(b".active")
        };
        Some(git::items(&listed).filter(|it| !is_everyday(it)).map(<[u8]>::to_vec).collect())
    }
}
