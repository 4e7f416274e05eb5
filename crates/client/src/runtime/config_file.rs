//! Hearing that config.toml or the list of machines has changed, and changing one of its keys.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use muster_config::with_setting;
use muster_os::file;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use serde_json::Value;

use super::errands::{Report, Reporter};

/// Editors save in several steps; this lets them finish.
const SETTLING: Duration = Duration::from_millis(40);

pub struct ConfigWatch {
    files: Vec<PathBuf>,
    reporter: Reporter,
    watcher: Option<RecommendedWatcher>,
    /// When to read the file again.
    pub due: Option<Instant>,
}

impl ConfigWatch {
    pub fn new(files: Vec<PathBuf>, reporter: Reporter) -> Self {
        Self { files, reporter, watcher: None, due: None }
    }

    pub fn touched(&mut self, now: Instant) {
        self.due.get_or_insert(now + SETTLING);
    }

    /// Watches anew, since a folder may have been made or a link changed. Where the system has no
    /// watch to spare, the key for reloading still works.
    pub fn renew(&mut self) {
        self.watcher = self.start().ok();
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let entries: Vec<_> = (self.files.iter())
            .flat_map(|file| {
                first_missing_or_own_entry(file).into_iter().chain(file.canonicalize())
            })
            .collect();
        let (wanted, reporter) = (entries.clone(), self.reporter.clone());
        let hear = move |event: notify::Result<notify::Event>| {
            let paths = event.map(|event| event.paths).unwrap_or_default();
            if paths.is_empty()
                || paths.iter().any(|path| wanted.iter().any(|entry| entry.starts_with(path)))
            {
                reporter.send(Report::ConfigTouched);
            }
        };
        // The default mask includes opening a file, so that each reload would cause another.
        let mut watcher = RecommendedWatcher::new(
            hear,
            notify::Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        for folder in entries.iter().filter_map(|entry| entry.parent()) {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }
}

/// The entry on the way to `file` that lies in the deepest folder that exists.
fn first_missing_or_own_entry(file: &Path) -> Option<PathBuf> {
    file.ancestors()
        .find_map(|entry| Some(entry.parent()?.canonicalize().ok()?.join(entry.file_name()?)))
}

pub fn save(path: &Path, key: &str, value: Value) -> anyhow::Result<()> {
    let old = match file::read_text(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    let new = match value {
        Value::Bool(on) => with_setting(&old, key, on),
        other => with_setting(&old, key, other.as_str().unwrap_or_default()),
    };
    Ok(file::write_atomically(path, new?.as_bytes())?)
}
