//! Watching folders, with one system watcher for the whole server.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use muster_os::lock;
use notify::{ErrorKind, Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::Server;

/// Editors save in several steps; this lets them finish.
const SETTLING: Duration = Duration::from_millis(30);

/// Called on the system watcher's thread. An event with no path means that events were lost.
type Listener = Arc<dyn Fn(&Event) + Send + Sync>;
type Listeners = HashMap<PathBuf, Vec<Listener>>;

/// One system watcher, which any thread may use.
#[derive(Clone, Default)]
pub struct FileWatches {
    /// Locked first. Calls to the watcher wait for its thread, which locks `listeners`.
    watcher: Arc<Mutex<Option<RecommendedWatcher>>>,
    listeners: Arc<Mutex<Listeners>>,
}

/// Hears of changes to the entries of some folders, until it is dropped.
pub struct Subscription {
    watches: FileWatches,
    listener: Listener,
    folders: BTreeSet<PathBuf>,
    /// A folder whose one recursive watch covers all the folders under it.
    whole_tree: Option<PathBuf>,
}

/// A subscription that a task can wait on.
#[derive(Default)]
pub struct FolderChanges {
    changed: Arc<Notify>,
    subscription: OnceCell<Mutex<Subscription>>,
}

impl FolderChanges {
    /// Counts as a change, for news that no file brings.
    pub fn announce(&self) {
        self.changed.notify_one();
    }

    pub async fn next(&self) {
        self.changed.notified().await;
        tokio::time::sleep(SETTLING).await;
        // What happened meanwhile is part of this change.
        std::pin::pin!(self.changed.notified()).enable();
    }
}

impl FileWatches {
    /// Watches the entries of a folder, or while it is missing, of its nearest ancestor.
    /// Call it again after each change, since the folder may have been made or replaced.
    pub fn add(&self, changes: &FolderChanges, folder: &Path) {
        let Some(existing) = folder.ancestors().find_map(|path| path.canonicalize().ok()) else {
            return;
        };
        let subscription = changes.subscription.get_or_init(|| {
            let changed = Arc::clone(&changes.changed);
            Mutex::new(self.subscribe(move |_| changed.notify_one()))
        });
        if let Err(error) = lock(subscription).add(existing) {
            log::warn!("cannot watch {}: {error}", folder.display());
        }
    }

    /// Watches the folder of a file, and that of its target if it is a link.
    pub fn add_file(&self, changes: &FolderChanges, file: &Path) {
        let target = file.canonicalize().ok().filter(|target| target != file);
        for folder in [Some(file), target.as_deref()].into_iter().flatten().filter_map(Path::parent)
        {
            self.add(changes, folder);
        }
    }

    pub fn subscribe(&self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Subscription {
        let (watches, listener) = (self.clone(), Arc::new(listener));
        Subscription { watches, listener, folders: BTreeSet::new(), whole_tree: None }
    }

    fn watch(&self, folder: &Path, mode: RecursiveMode) -> io::Result<()> {
        let mut watcher = lock(&self.watcher);
        let watcher = match &mut *watcher {
            Some(watcher) => watcher,
            none => none.insert(start_watcher(Arc::clone(&self.listeners)).map_err(plain)?),
        };
        watcher.watch(folder, mode).map_err(plain)
    }
}

impl Subscription {
    /// Has one recursive watch stand in for those of the folders under `root`.
    pub fn cover(&mut self, root: &Path) -> io::Result<()> {
        if self.whole_tree.is_none() {
            self.watches.watch(root, RecursiveMode::Recursive)?;
            self.whole_tree = Some(root.to_owned());
        }
        Ok(())
    }

    pub fn has(&self, folder: &Path) -> bool {
        self.folders.contains(folder)
    }

    pub fn add(&mut self, folder: PathBuf) -> io::Result<()> {
        if self.folders.insert(folder.clone()) {
            let mut listeners = lock(&self.watches.listeners);
            listeners.entry(folder.clone()).or_default().push(Arc::clone(&self.listener));
        }
        if self.is_covered(&folder) {
            return Ok(());
        }
        let watched = self.watches.watch(&folder, RecursiveMode::NonRecursive);
        watched.inspect_err(|_| self.remove_where(|it| it == folder))
    }

    pub fn remove_where(&mut self, unwanted: impl Fn(&Path) -> bool) {
        let removed: Vec<_> = self.folders.extract_if(.., |folder| unwanted(folder)).collect();
        for folder in removed {
            let mut watcher = lock(&self.watches.watcher);
            let mut listeners = lock(&self.watches.listeners);
            let Some(here) = listeners.get_mut(&folder) else { continue };
            here.retain(|other| !Arc::ptr_eq(other, &self.listener));
            let is_unheard = here.is_empty() && listeners.remove(&folder).is_some();
            drop(listeners);
            if let Some(watcher) =
                watcher.as_mut().filter(|_| is_unheard && !self.is_covered(&folder))
            {
                // It fails only for a folder that is gone, and its watch with it.
                let _ = watcher.unwatch(&folder);
            }
        }
    }

    fn is_covered(&self, folder: &Path) -> bool {
        self.whole_tree.as_ref().is_some_and(|root| folder.starts_with(root))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.remove_where(|_| true);
    }
}

/// The cause, without the list of paths that notify adds.
fn plain(error: notify::Error) -> io::Error {
    match error.kind {
        ErrorKind::Io(error) => error,
        ErrorKind::PathNotFound => io::ErrorKind::NotFound.into(),
        ErrorKind::MaxFilesWatch => {
            io::Error::other("the system's limit is reached (fs.inotify.max_user_watches)")
        }
        other => io::Error::other(notify::Error::new(other)),
    }
}

fn start_watcher(listeners: Arc<Mutex<Listeners>>) -> notify::Result<RecommendedWatcher> {
    muster_os::watch::start(move |event| {
        let listeners = lock(&listeners);
        let folders = event.paths.iter().flat_map(|path| path.ancestors().take(2));
        let mut concerned: Vec<_> = match event.paths.is_empty() {
            true => listeners.values().flatten().collect(),
            false => folders.filter_map(|folder| listeners.get(folder)).flatten().collect(),
        };
        concerned.sort_by_key(|listener| Arc::as_ptr(listener).cast::<()>());
        concerned.dedup_by(|a, b| Arc::ptr_eq(a, b));
        concerned.into_iter().for_each(|listener| listener(&event));
    })
}

impl Server {
    /// Visits soon, and again after each change in the folders that a visit has added.
    pub fn follow_folders(
        &self,
        visit: impl Fn(&mut Server, &FolderChanges) + 'static,
    ) -> AbortHandle {
        self.spawn(|handle| async move {
            let changes = FolderChanges::default();
            loop {
                handle.with(|server| visit(server, &changes));
                changes.next().await;
            }
        })
    }
}
