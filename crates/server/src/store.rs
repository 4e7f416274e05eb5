//! Keeping a feature's state: with the keeper for a crash or an upgrade, and in a file for a stop.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use muster_os::file;
use muster_os::lock;
use muster_protocol::wire::AlertKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::Server;

const MAX_STORED_BYTES: u64 = 128 << 20;

pub struct Name {
    /// In the session's folder.
    pub file: &'static str,
    pub version: u32,
    /// What a person calls it.
    pub what: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Stored<S = Value> {
    version: u32,
    state: S,
}

/// Writes in the background, and skips what has been outdated meanwhile.
#[derive(Clone, Default)]
pub struct Store(Arc<Disk>);

#[derive(Default)]
struct Disk {
    saved: Mutex<String>,
    unwritten: Mutex<Option<String>>,
    writing: Mutex<()>,
}

impl Name {
    pub fn encode(&self, state: &impl Serialize) -> Option<Box<RawValue>> {
        let encoded = to_raw_value(&Stored { version: self.version, state });
        encoded.inspect_err(|error| log::error!("{} is not saved: {error}", self.file)).ok()
    }

    fn path(&self, server: &Server) -> PathBuf {
        server.paths.session_dir.join(self.file)
    }

    /// What cannot be read is set aside, and a person is told where.
    pub fn load<T: DeserializeOwned + Default>(&self, server: &mut Server) -> T {
        let path = self.path(server);
        let read = || -> anyhow::Result<_> {
            let stored: Stored = match server.recall_shared(self.file) {
                Some(stored) => stored,
                None if !path.exists() => return Ok(T::default()),
                None => serde_json::from_slice(&file::read(&path, MAX_STORED_BYTES)?)?,
            };
            anyhow::ensure!(stored.version == self.version, "unknown version {}", stored.version);
            Ok(serde_json::from_value(stored.state)?)
        };
        read().unwrap_or_else(|error| {
            let copy = file::back_up(&path).ok().flatten().unwrap_or(path);
            let (title, body) =
                (format!("{} cannot be read", self.what), format!("{}: {error}", copy.display()));
            log::error!("{title}: {body}");
            server.alert(AlertKind::Failure.about(None, title, body));
            T::default()
        })
    }
}

impl Store {
    pub fn save(&self, server: &mut Server, name: &Name, stored: Box<RawValue>) {
        if *lock(&self.0.saved) == stored.get() {
            return;
        }
        *lock(&self.0.saved) = stored.get().to_owned();
        server.remember_shared(name.file, &stored);
        self.save_to_disk(server, name, &stored);
    }

    /// For state of which a crash may lose the last change.
    pub fn save_to_disk(&self, server: &Server, name: &Name, stored: &RawValue) {
        let (store, path) = (self.clone(), name.path(server));
        let has_writer = lock(&self.0.unwritten).replace(stored.get().to_owned()).is_some();
        if !has_writer
            && let Err(error) = std::thread::Builder::new().spawn(move || store.write(&path))
        {
            log::error!("{} is not saved until the server stops: {error}", name.file);
        }
    }

    pub fn flush(&self, server: &Server, name: &Name) {
        self.write(&name.path(server));
    }

    fn write(&self, path: &Path) {
        let _turn = lock(&self.0.writing);
        let text = lock(&self.0.unwritten).take();
        if let Some(Err(error)) = text.map(|text| file::write_atomically(path, text)) {
            log::error!("a stop would lose some state: {error}");
        }
    }
}
