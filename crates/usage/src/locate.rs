//! From a running agent to its conversation. In doubt there is none: never another agent's.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use muster_os::env::Environment;
use muster_os::{file, process};
use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Shape;
use crate::shape::field;

const MAX_LISTED_FILES: usize = 200_000;
/// How much of a transcript's start and end is searched.
const HEAD_BYTES: u64 = 256 << 10;
const TAIL_BYTES: u64 = 8 << 20;
const COMPARED_CHARS: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conversation {
    /// The transcript, or the database.
    pub path: PathBuf,
    pub id: Option<String>,
}

/// What is known of an agent at the end of a turn.
#[derive(Clone, Default)]
pub struct Clues {
    pub environment: Environment,
    /// Its own processes.
    pub pids: Vec<u32>,
    pub directory: PathBuf,
    /// What its hooks, or its command line, have said.
    pub transcript: Option<PathBuf>,
    pub id: Option<String>,
    pub prompt: Option<String>,
    /// Shortly before that prompt was given.
    pub since_unix_ms: u64,
    /// The one that it had before, and those of the other agents.
    pub known: Option<Conversation>,
    pub taken: Vec<Conversation>,
}

impl Shape {
    pub fn locate(&self, clues: &Clues) -> Option<Conversation> {
        let folder = self.folder.iter().find_map(|it| expanded(it, &clues.environment))?;
        let candidates = match &self.database {
            Some(database) => {
                let path = folder.join(&database.file);
                let ids = clues
                    .id
                    .clone()
                    .map_or_else(|| find_in(&path, &database.find, clues), |id| vec![id]);
                ids.into_iter()
                    .map(|id| Conversation { path: path.clone(), id: Some(id) })
                    .collect()
            }
            None => {
                let named = |path: PathBuf| {
                    let known = clues.known.clone().filter(|it| it.path == path && it.id.is_some());
                    known.unwrap_or_else(|| self.conversation_in(path))
                };
                Vec::from_iter(self.transcripts(&folder, clues).into_iter().map(named))
            }
        };
        let mut free =
            Vec::from_iter(candidates.into_iter().filter(|it| !clues.taken.contains(it)));
        if free.len() > 1 && free.iter().all(|it| Some(it) != clues.known.as_ref()) {
            free.retain(|it| {
                clues
                    .pids
                    .iter()
                    .any(|pid| self.database.is_none() && process::has_open(*pid, &it.path))
            });
        }
        if free.len() == 1 { free.pop() } else { clues.known.clone() }
    }

    fn transcripts(&self, folder: &Path, clues: &Clues) -> Vec<PathBuf> {
        let of_process = |pid: &u32| {
            let text = file::read_text(
                folder.join(self.of_process.as_ref()?.replace("{pid}", &pid.to_string())),
            )
            .ok()?;
            Some(field(&serde_json::from_str(&text).ok()?, &self.session).as_str()?.to_owned())
        };
        let id = clues.pids.iter().find_map(of_process).or(clues.id.clone());
        let known =
            clues.known.as_ref().filter(|it| id.is_some() && it.id == id).map(|it| &it.path);
        if let Some(path) = clues.transcript.iter().chain(known).find(|it| it.is_file()) {
            return vec![path.clone()];
        }
        let mut files = matching(folder, &self.files);
        let is_named = |path: &&PathBuf| {
            id.iter().any(|id| path.to_string_lossy().ends_with(&format!("{id}.jsonl")))
        };
        if let Some(named) = files.iter().find(is_named) {
            return vec![named.clone()];
        }
        let Some(prompt) = clues.prompt.as_deref().and_then(start_as_json) else {
            return Vec::new();
        };
        let since = UNIX_EPOCH + Duration::from_millis(clues.since_unix_ms);
        files.retain(|it| it.metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= since));
        files.retain(|path| clues.taken.iter().all(|it| it.path != *path));
        // With no rival to the one that it had, there is nothing to search for.
        if files.iter().all(|path| clues.known.iter().any(|it| it.path == *path)) {
            return files;
        }
        let has =
            |bytes: Vec<u8>, text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        let directory = Value::from(clues.directory.to_string_lossy()).to_string();
        files.retain(|it| {
            self.names_directory == Some(false) || has(part(it, 0, HEAD_BYTES), &directory)
        });
        files.retain(|it| {
            has(
                part(
                    it,
                    it.metadata().map_or(0, |it| it.len().saturating_sub(TAIL_BYTES)),
                    TAIL_BYTES,
                ),
                &prompt,
            )
        });
        files
    }

    fn conversation_in(&self, path: PathBuf) -> Conversation {
        let head = part(&path, 0, HEAD_BYTES);
        let mut records = head
            .split(|byte| *byte == b'\n')
            .filter_map(|it| serde_json::from_slice::<Value>(it).ok());
        Conversation {
            id: records.find_map(|it| Some(field(&it, &self.session).as_str()?.to_owned())),
            path,
        }
    }
}

/// `$NAME/rest`, if that variable is set.
fn expanded(folder: &str, environment: &Environment) -> Option<PathBuf> {
    let Some(named) = folder.strip_prefix('$') else { return Some(folder.into()) };
    let (name, rest) = named.split_once('/').unwrap_or((named, ""));
    Some(Path::new(environment.get(name).filter(|it| !it.is_empty())?).join(rest))
}

pub(crate) fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![folder.to_owned()], |folders, part| {
        let Ok(glob) = globset::Glob::new(part).map(|it| it.compile_matcher()) else {
            return Vec::new();
        };
        let entries = folders.iter().flat_map(|it| it.read_dir()).flatten().flatten();
        entries
            .filter(|it| glob.is_match(it.file_name()))
            .map(|it| it.path())
            .take(MAX_LISTED_FILES)
            .collect()
    })
}

fn part(path: &Path, from: u64, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What cannot be read matches nothing.
    let _ = file::open(path).and_then(|mut it| {
        it.seek(SeekFrom::Start(from)).and_then(|_| it.take(most).read_to_end(&mut bytes))
    });
    bytes
}

/// The start of a prompt as it stands inside a JSON string. A short one has to be all of that.
fn start_as_json(prompt: &str) -> Option<String> {
    let line = prompt.lines().find(|it| !it.trim().is_empty())?.trim();
    let start: String = line.chars().take(COMPARED_CHARS).collect();
    let quoted = Value::from(start.as_str()).to_string();
    Some(if start == prompt { quoted } else { quoted[1..quoted.len() - 1].to_owned() })
}

pub(crate) fn open_database(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn find_in(path: &Path, query: &str, clues: &Clues) -> Vec<String> {
    let find = |prompt: String| {
        let given = (clues.since_unix_ms as i64, clues.directory.to_string_lossy(), prompt);
        open_database(path)?
            .prepare(query)?
            .query_map(given, |row| row.get(0))?
            .collect::<Result<_, _>>()
    };
    clues.prompt.as_deref().and_then(start_as_json).and_then(|it| find(it).ok()).unwrap_or_default()
}
