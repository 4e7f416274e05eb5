//! File events for a worktree's folders, less those that git ignores, and for its ledger.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use muster_ledger::{LOG_NAME, Project, Protected, RUN_LOCK_NAME};
use notify::event::ModifyKind;
use notify::{EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use super::Message;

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
    /// A watched folder was moved or removed, so the watches no longer match their paths.
    folders_moved: bool,
    /// Ignored files that keep changing, such as a log.
    muted: HashSet<PathBuf>,
}

pub struct Watch {
    project: Project,
    watcher: notify::Result<RecommendedWatcher>,
    seen: Arc<Mutex<Seen>>,
    inbox: Sender<Message>,
    /// Why an edit may go unnoticed.
    pub fault: Option<String>,
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start_watcher(
    project: Project,
    seen: Arc<Mutex<Seen>>,
    inbox: Sender<Message>,
) -> notify::Result<RecommendedWatcher> {
    let note = move |event: notify::Result<notify::Event>| {
        let mut seen = lock(&seen);
        let Changes { files, ledger, .. } = seen.changes;
        seen.note(&project, &event.unwrap_or_default());
        if seen.changes.files && !files {
            let _ = inbox.send(Message::FilesChanged);
        }
        if seen.changes.ledger && !ledger {
            let _ = inbox.send(Message::LedgerChanged);
        }
    };
    RecommendedWatcher::new(note, notify::Config::default().with_event_kinds(EventKindMask::CORE))
}

impl Watch {
    pub fn new(project: Project, inbox: Sender<Message>) -> Self {
        let seen = Arc::default();
        let watcher = start_watcher(project.clone(), Arc::clone(&seen), inbox.clone());
        Self { project, watcher, seen, inbox, fault: None }
    }

    /// Forgets all changes so far, and returns some of their paths.
    pub fn take_changed_paths(&self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut lock(&self.seen).changes).paths
    }

    /// Forgets the ledger's change, and says whether the files have none.
    pub fn take_ledger_change_only(&self) -> bool {
        let changes = &mut lock(&self.seen).changes;
        changes.ledger = false;
        !changes.files
    }

    /// Call it before `follow_files`, since it may start watching afresh.
    pub fn follow_ledger(&mut self) {
        if std::mem::take(&mut lock(&self.seen).folders_moved) {
            self.watcher =
                start_watcher(self.project.clone(), Arc::clone(&self.seen), self.inbox.clone());
            let mut seen = lock(&self.seen);
            (seen.folders, seen.folders_are_known, self.fault) = (HashSet::new(), false, None);
        }
        let Project { ledger_dir, git_dir, .. } = &self.project;
        let own = [Some(ledger_dir.clone()), git_dir.clone(), self.project.worktree_dir().ok()];
        self.add(own.into_iter().flatten().collect());
    }

    pub fn follow_files(&mut self) {
        // A folder that is made during the walk is not watched yet, and so may tell of nothing.
        for _ in 0..MAX_WALKS {
            if std::mem::replace(&mut lock(&self.seen).folders_are_known, true) {
                return;
            }
            let mut walk = ignore::WalkBuilder::new(&self.project.root);
            walk.hidden(false).ignore(false).filter_entry(|entry| {
                entry.file_type().is_some_and(|it| it.is_dir()) && entry.file_name() != ".git"
            });
            let mut folders: HashSet<_> =
                walk.build().flatten().take(MAX_FOLDERS).map(ignore::DirEntry::into_path).collect();
            if folders.len() == MAX_FOLDERS {
                self.fault = Some("the worktree has too many folders".into());
            }
            folders.extend(self.project.folders_tracked_though_ignored());
            let known = std::mem::replace(&mut lock(&self.seen).folders, folders.clone());
            let new: Vec<_> = folders.difference(&known).cloned().collect();
            if new.is_empty() {
                return;
            }
            self.add(new);
            lock(&self.seen).folders_are_known = false;
        }
    }

    fn add(&mut self, folders: Vec<PathBuf>) {
        let watcher = match &mut self.watcher {
            Ok(watcher) => watcher,
            Err(error) => return self.fault = Some(error.to_string()),
        };
        let mut left: Vec<_> = folders.into_iter().map(PathOp::watch_non_recursive).collect();
        while let Err(error) = watcher.update_paths(left) {
            if matches!(error.source.kind, notify::ErrorKind::MaxFilesWatch) {
                return self.fault = Some(error.source.to_string());
            }
            // That one folder has gone again, or cannot be read by git either.
            left = error.remaining;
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
        // An event with no path means that events were lost.
        if event.paths.is_empty() {
            (self.folders_moved, self.changes.ledger) = (true, true);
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
            } else if !self.muted.contains(path) {
                self.changes.files = true;
                if self.changes.paths.len() < MAX_NOTED_PATHS {
                    self.changes.paths.insert(path.clone());
                }
                self.folders_moved |= moves && self.folders.contains(path);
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
