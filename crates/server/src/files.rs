//! Watching folders, with one system watcher for the whole server.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// Editors save in several steps; this lets them finish.
const SETTLING: Duration = Duration::from_millis(30);

type Listeners = HashMap<PathBuf, Vec<Weak<Notify>>>;

#[derive(Default)]
pub struct FileWatches {
    watcher: Option<RecommendedWatcher>,
    listeners: Arc<Mutex<Listeners>>,
}

/// Hears of changes in the folders that were added to it, until it is dropped.
#[derive(Default)]
pub struct FolderChanges(Arc<Notify>);

impl FolderChanges {
    pub async fn next(&self) {
        self.0.notified().await;
        tokio::time::sleep(SETTLING).await;
        // What happened meanwhile is part of this change.
        std::pin::pin!(self.0.notified()).enable();
    }
}

fn lock(listeners: &Mutex<Listeners>) -> MutexGuard<'_, Listeners> {
    listeners.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FileWatches {
    /// Watches the entries of a folder, or while it is missing, of its nearest ancestor.
    /// Call it again after each change, since the folder may have been made or replaced.
    pub fn add(&mut self, changes: &FolderChanges, folder: &Path) {
        let Some(existing) = folder.ancestors().find_map(|path| path.canonicalize().ok()) else {
            return;
        };
        if let Err(error) = self.watch(changes, existing) {
            log::warn!("cannot watch {}: {error}", folder.display());
        }
    }

    /// Watches the folder of a file, and that of its target if it is a link.
    pub fn add_file(&mut self, changes: &FolderChanges, file: &Path) {
        let target = file.canonicalize().ok().filter(|target| target != file);
        for folder in [Some(file), target.as_deref()].into_iter().flatten().filter_map(Path::parent)
        {
            self.add(changes, folder);
        }
    }

    fn watch(&mut self, changes: &FolderChanges, folder: PathBuf) -> notify::Result<()> {
        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            none => none.insert(start_watcher(Arc::clone(&self.listeners))?),
        };
        let listener = Arc::downgrade(&changes.0);
        let mut listeners = lock(&self.listeners);
        let here = listeners.entry(folder.clone()).or_default();
        here.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&listener));
        here.push(listener);
        let unheard: Vec<_> =
            listeners.extract_if(|_, all| all.iter().all(|one| one.strong_count() == 0)).collect();
        // The watcher's thread takes this lock, and the calls below wait for that thread.
        drop(listeners);
        for (folder, _) in unheard {
            // It fails only for a folder that is gone, and its watch with it.
            let _ = watcher.unwatch(&folder);
        }
        watcher.watch(&folder, RecursiveMode::NonRecursive)
    }
}

fn start_watcher(listeners: Arc<Mutex<Listeners>>) -> notify::Result<RecommendedWatcher> {
    let route = move |event: notify::Result<notify::Event>| {
        let paths = event.map(|event| event.paths).unwrap_or_default();
        // An event with no path means that events were lost, so everyone looks again.
        let concerns = |folder: &Path| {
            paths.is_empty()
                || paths.iter().any(|path| path == folder || path.parent() == Some(folder))
        };
        for (_, all) in lock(&listeners).iter().filter(|(folder, _)| concerns(folder)) {
            all.iter().filter_map(Weak::upgrade).for_each(|wake| wake.notify_one());
        }
    };
    // The default mask includes opening a file, so that each reload would cause another.
    RecommendedWatcher::new(route, notify::Config::default().with_event_kinds(EventKindMask::CORE))
}
