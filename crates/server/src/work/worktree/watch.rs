//! File events for a worktree's folders, less those that git ignores, and for its ledger.

mod folders;

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use muster_ledger::{LOG_NAME, Project, Protected, RUN_LOCK_NAME};
use muster_os::lock;
use notify::EventKind;
use notify::event::ModifyKind;

use super::Message;
use crate::files::{FileWatches, Subscription};

const MAX_FOLDERS: usize = 100_000;
/// Folders that are still being made are left to the next look.
const MAX_WALKS: usize = 4;
/// Of the paths that changed at once, this many are kept to ask git about.
const MAX_NOTED_PATHS: usize = 8;
const MAX_MUTED_PATHS: usize = 1024;

#[derive(Default)]
struct Changes {
    files: bool,
    ledger: bool,
    /// Some of the files.
    paths: BTreeSet<PathBuf>,
}

/// Shared with the system watcher's thread.
#[derive(Default)]
struct Seen {
    changes: Changes,
    folders: HashSet<PathBuf>,
    /// `folders` is complete and all of it is watched.
    folders_are_known: bool,
    /// Folders that were moved or removed, so that the watches under them no longer match their paths.
    displaced: HashSet<PathBuf>,
    /// Ignored files that keep changing, such as a log.
    muted: HashSet<PathBuf>,
}

pub struct Watch {
    project: Project,
    subscription: Subscription,
    seen: Arc<Mutex<Seen>>,
    /// Why an edit may go unnoticed.
    pub fault: Option<String>,
}

impl Watch {
    pub fn new(project: Project, shared: &FileWatches, inbox: Sender<Message>) -> Self {
        // Where one watch covers a tree, each change to a watcher's paths interrupts all its events.
        let watches = if muster_os::WATCHES_TREES { &FileWatches::default() } else { shared };
        let seen = Arc::<Mutex<Seen>>::default();
        let subscription = watches.subscribe({
            let (project, seen) = (project.clone(), Arc::clone(&seen));
            move |event| {
                let mut seen = lock(&seen);
                let Changes { files, ledger, .. } = seen.changes;
                seen.note(&project, event);
                if seen.changes.files && !files {
                    let _ = inbox.send(Message::FilesChanged);
                }
                if seen.changes.ledger && !ledger {
                    let _ = inbox.send(Message::LedgerChanged);
                }
            }
        });
        Self { project, subscription, seen, fault: None }
    }

    /// Forgets the files' changes so far, and returns some of their paths.
    pub fn take_changed_paths(&self) -> BTreeSet<PathBuf> {
        let changes = &mut lock(&self.seen).changes;
        changes.files = false;
        std::mem::take(&mut changes.paths)
    }

    /// Forgets the ledger's change, and says whether the files have one too.
    pub fn take_ledger_change(&self) -> bool {
        let changes = &mut lock(&self.seen).changes;
        changes.ledger = false;
        changes.files
    }

    /// Call it before `follow_files`. It has all that failed last time tried again.
    pub fn follow_ledger(&mut self) {
        let mut seen = lock(&self.seen);
        seen.folders_are_known &= self.fault.take().is_none();
        let displaced = std::mem::take(&mut seen.displaced);
        drop(seen);
        if !displaced.is_empty() {
            let is_displaced = |folder: &Path| folder.ancestors().any(|it| displaced.contains(it));
            self.subscription.remove_where(is_displaced);
        }
        if muster_os::WATCHES_TREES {
            let covered = self.subscription.cover(&self.project.root);
            self.note_failure(covered);
        }
        for folder in self.own_folders() {
            let added = self.subscription.add(folder);
            self.note_failure(added);
        }
    }

    /// Where git and the ledger say that something changed.
    fn own_folders(&self) -> Vec<PathBuf> {
        let Project { ledger_dir, git_dir, .. } = &self.project;
        let own = [Some(ledger_dir.clone()), git_dir.clone(), self.project.worktree_dir().ok()];
        let is_new = |it: &PathBuf| !(muster_os::WATCHES_TREES && self.subscription.has(it));
        own.into_iter().flatten().filter(is_new).collect()
    }

    pub fn follow_files(&mut self) {
        // A folder that is made during the walk is not watched yet, and so may tell of nothing.
        for _ in 0..MAX_WALKS {
            if std::mem::replace(&mut lock(&self.seen).folders_are_known, true) {
                return;
            }
            let mut folders = folders::unignored(&self.project, MAX_FOLDERS);
            if folders.len() == MAX_FOLDERS {
                self.note_failure(Err(io::Error::other(format!("over {MAX_FOLDERS} folders"))));
            }
            folders.extend(self.project.folders_tracked_though_ignored());
            let known = std::mem::replace(&mut lock(&self.seen).folders, folders.clone());
            self.subscription.remove_where(|it| known.contains(it) && !folders.contains(it));
            let mut grew = false;
            for folder in folders {
                if self.fault.is_none() && !self.subscription.has(&folder) {
                    let added = self.subscription.add(folder);
                    grew |= added.is_ok();
                    self.note_failure(added);
                }
            }
            if !grew || self.fault.is_some() {
                return;
            }
            lock(&self.seen).folders_are_known = false;
        }
    }

    fn note_failure(&mut self, outcome: io::Result<()>) {
        use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        // A folder may have gone again, or be one that git and the checks cannot read either.
        let matters =
            |it: &io::Error| !matches!(it.kind(), NotFound | NotADirectory | PermissionDenied);
        if let Some(error) = outcome.err().filter(matters) {
            self.fault = Some(format!("the files cannot be watched for edits: {error}"));
        }
    }

    /// Stops listening to those of these paths that can never change the verdict.
    pub fn mute_ignored(&self, paths: BTreeSet<PathBuf>, protected: &Protected) {
        for path in paths {
            let name = path.strip_prefix(&self.project.root).ok().and_then(Path::to_str);
            if name.is_some_and(|name| !protected.covers(name) && self.project.ignores(name)) {
                let muted = &mut lock(&self.seen).muted;
                if muted.len() == MAX_MUTED_PATHS {
                    muted.clear();
                }
                muted.insert(path);
            }
        }
    }
}

impl Seen {
    fn note(&mut self, project: &Project, event: &notify::Event) {
        if event.paths.is_empty() {
            self.displaced.insert(project.root.clone());
            self.changes.ledger = true;
            self.rules_changed();
        }
        let moves = matches!(
            event.kind,
            EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        for path in &event.paths {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            let in_git = project.git_dir.as_ref().is_some_and(|dir| path.starts_with(dir));
            if in_git || path.starts_with(&project.ledger_dir) {
                self.changes.ledger |= [LOG_NAME, RUN_LOCK_NAME].contains(&name);
                if ["index", "HEAD"].contains(&name) {
                    self.rules_changed();
                }
            } else if [".gitignore", muster_ledger::SETTINGS_NAME].contains(&name) {
                self.rules_changed();
            } else if moves && self.folders.contains(path) {
                self.displaced.insert(path.clone());
                self.rules_changed();
            } else if !self.muted.contains(path) {
                self.changes.files = true;
                if self.changes.paths.len() < MAX_NOTED_PATHS {
                    self.changes.paths.insert(path.clone());
                }
                self.folders_are_known &= !(moves && path.is_dir());
            }
        }
    }

    /// Which files count may have changed.
    fn rules_changed(&mut self) {
        self.muted.clear();
        (self.changes.files, self.folders_are_known) = (true, false);
    }
}
