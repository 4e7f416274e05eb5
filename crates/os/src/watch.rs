//! Hearing that files have changed.

use std::path::PathBuf;

use notify::{Config, Event, EventKindMask, RecursiveMode, Watcher as _};

/// It listens until it is dropped.
pub type Watcher = notify::RecommendedWatcher;

/// `hear` runs on the watcher's thread. An event with no path means that events were lost.
pub fn start(mut hear: impl FnMut(Event) + Send + 'static) -> notify::Result<Watcher> {
    let hear = move |event: notify::Result<Event>| {
        hear(event.ok().filter(|event| !event.need_rescan()).unwrap_or_default());
    };
    // The default mask includes opening a file, so that each reload would cause another.
    Watcher::new(hear, Config::default().with_event_kinds(EventKindMask::CORE))
}

/// Hears of changes to these files, which need not exist yet, and to the targets of links among
/// them. Watch anew after a change, since a folder may have been made or a link changed.
pub fn files(files: &[PathBuf], hear: impl Fn() + Send + 'static) -> notify::Result<Watcher> {
    let in_deepest_folder = |file: &PathBuf| {
        file.ancestors()
            .find_map(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)))
    };
    let entries =
        files.iter().flat_map(|it| in_deepest_folder(it).into_iter().chain(it.canonicalize()));
    let wanted = Vec::from_iter(entries.clone());
    let mut watcher = start(move |Event { paths, .. }| {
        let is_wanted = |path| wanted.iter().any(|entry| entry.starts_with(path));
        if paths.is_empty() || paths.iter().any(is_wanted) {
            hear();
        }
    })?;
    for entry in entries {
        watcher.watch(entry.parent().unwrap_or(&entry), RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}
