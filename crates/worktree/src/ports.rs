//! A block of ports for each linked worktree, so that their dev servers can run side by side.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};

use muster_os::file;
use serde::{Deserialize, Serialize};

/// Above the usual defaults of dev servers, and below the ports that systems hand out themselves.
const PORTS: Range<u16> = 21_000..31_000;
const BLOCK: u16 = 10;
const VERSION: u32 = 1;

/// The ports of all repositories and sessions of this user.
#[derive(Clone, Debug)]
pub struct Ports {
    file: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    worktrees: BTreeMap<PathBuf, u16>,
}

impl Ports {
    pub fn new(state_dir: &Path) -> Self {
        Self { file: state_dir.join("worktree-ports.json") }
    }

    /// The first port of each worktree's block.
    pub fn all(&self) -> BTreeMap<PathBuf, u16> {
        self.read().unwrap_or_default()
    }

    /// The worktree's first port. It keeps its block for as long as its directory exists.
    pub fn assign(&self, worktree: &Path) -> io::Result<u16> {
        let _turn = file::Lock::acquire(self.file.with_extension("lock"))?;
        let mut worktrees = self.read()?;
        if let Some(port) = worktrees.get(worktree) {
            return Ok(*port);
        }
        worktrees.retain(|path, _| path.exists());
        let is_free = |first: &u16| {
            !worktrees.values().any(|taken| taken == first)
                && (*first..first + BLOCK)
                    .all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        };
        let port = PORTS.step_by(BLOCK.into()).find(is_free);
        let port = port.ok_or_else(|| io::Error::other(format!("no free ports in {PORTS:?}")))?;
        worktrees.insert(worktree.to_owned(), port);
        let text = serde_json::to_string_pretty(&Stored { version: VERSION, worktrees })?;
        file::write_atomically(&self.file, text)?;
        Ok(port)
    }

    fn read(&self) -> io::Result<BTreeMap<PathBuf, u16>> {
        let unusable = |reason| io::Error::other(format!("{}: {reason}", self.file.display()));
        match file::read_text(&self.file).map(|text| serde_json::from_str(&text)) {
            Ok(Ok(Stored { version: VERSION, worktrees })) => Ok(worktrees),
            Ok(Ok(Stored { version, .. })) => Err(unusable(format!("unknown version {version}"))),
            Ok(Err(error)) => Err(unusable(error.to_string())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
            Err(error) => Err(error),
        }
    }
}

/// What all that runs in a linked worktree gets in its environment.
pub fn variables(checkout: &Path, main: &Path, port: Option<u16>) -> Vec<(String, String)> {
    let places = [("MUSTER_WORKTREE", checkout), ("MUSTER_REPO_ROOT", main)];
    let places = places.map(|(name, path)| (name.to_owned(), path.display().to_string()));
    let ports =
        port.map(|port| ["MUSTER_PORT", "PORT"].map(|it| (it.to_owned(), port.to_string())));
    places.into_iter().chain(ports.into_iter().flatten()).collect()
}
