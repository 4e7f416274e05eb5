//! Keeping the queues: with the keeper for a crash or an upgrade, and in a file for a stop.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use muster_os::file;
use muster_protocol::wire::{Alert, AlertKind};
use muster_queue::Queue;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Server;
use crate::files::lock;

const MEMO: &str = "landings";
const FILE_NAME: &str = "landing-queue.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<Queues> {
    version: u32,
    queues: Queues,
}

#[derive(Default)]
pub struct Store {
    saved: Value,
    disk: Arc<Disk>,
}

#[derive(Default)]
struct Disk {
    unwritten: Mutex<Option<String>>,
    writing: Mutex<()>,
}

impl Disk {
    fn write(&self, path: &std::path::Path) {
        let _turn = lock(&self.writing);
        let text = lock(&self.unwritten).take();
        if let Some(Err(error)) = text.map(|text| file::write_atomically(path, text)) {
            log::error!("the landing queue would not outlast a stop: {error}");
        }
    }
}

fn path(server: &Server) -> PathBuf {
    server.paths.session_dir.join(FILE_NAME)
}

pub fn load(server: &mut Server) -> BTreeMap<PathBuf, Queue> {
    let read = || -> anyhow::Result<_> {
        let stored: Stored<Value> = match server.recall_shared(MEMO) {
            Some(stored) => stored,
            None => match file::read_text_if_present(path(server))? {
                Some(text) => serde_json::from_str(&text)?,
                None => return Ok(BTreeMap::new()),
            },
        };
        anyhow::ensure!(stored.version == VERSION, "unknown version {}", stored.version);
        Ok(serde_json::from_value(stored.queues)?)
    };
    read().unwrap_or_else(|error| {
        log::error!("cannot read {}: {error}", path(server).display());
        let (title, body) = ("The landing queue is lost".into(), "Run `muster land` again".into());
        server.alert(Alert { kind: AlertKind::Failure, pane: None, title, body });
        BTreeMap::new()
    })
}

pub fn save(server: &mut Server) {
    let stored = json!(Stored { version: VERSION, queues: &server.landings.queues });
    if stored == server.landings.store.saved {
        return;
    }
    server.remember_shared(MEMO, &stored);
    let (disk, path) = (Arc::clone(&server.landings.store.disk), path(server));
    let has_writer = lock(&disk.unwritten).replace(stored.to_string()).is_some();
    server.landings.store.saved = stored;
    if !has_writer && let Err(error) = std::thread::Builder::new().spawn(move || disk.write(&path))
    {
        log::error!("cannot save the landing queue before the server stops: {error}");
    }
}

pub fn flush(server: &Server) {
    server.landings.store.disk.write(&path(server));
}
