//! Hearing that config.toml or the list of machines has changed, and changing one of its keys.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use muster_config::with_setting;
use muster_os::{file, watch};
use serde_json::Value;

use super::errands::{Report, Reporter};

/// Editors save in several steps; this lets them finish.
const SETTLING: Duration = Duration::from_millis(40);

pub struct ConfigWatch {
    files: Vec<PathBuf>,
    reporter: Reporter,
    watcher: Option<watch::Watcher>,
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

    /// Where the system has no watch to spare, the key for reloading still works.
    pub fn renew(&mut self) {
        let reporter = self.reporter.clone();
        self.watcher = watch::files(&self.files, move || reporter.send(Report::ConfigTouched)).ok();
    }
}

pub fn save(path: &Path, key: &str, value: Value) -> anyhow::Result<()> {
    let old = file::read_text_if_present(path)?.unwrap_or_default();
    let new = match value {
        Value::Bool(on) => with_setting(&old, key, on),
        other => with_setting(&old, key, other.as_str().unwrap_or_default()),
    };
    Ok(file::write_atomically(path, new?.as_bytes())?)
}
