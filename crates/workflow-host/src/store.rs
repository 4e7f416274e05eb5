//! A run's folder, under the state folder: its journal, lock, transcripts and worktrees.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, bail, ensure};
use muster_os::file::{self, Lock, append_private, create_private_dir};
use muster_os::process::{self, Signal};
use muster_workflow::journal::{Journal, Launch};
use muster_workflow::progress::{CallState, Progress};
use muster_workflow::{CallId, Entry, Key, Status, sha256};

use crate::{Library, RunWatch, live};

const MAX_JOURNAL_BYTES: u64 = 256 << 20;
/// Longer than a script may compute without looking up.
const STOP_LIMIT: Duration = Duration::from_secs(30);
/// How long a follower's glance may hold a run's lock.
const GLANCE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct RunFolder {
    pub id: String,
    pub folder: PathBuf,
}

pub fn runs_folder(library: &Library) -> PathBuf {
    library.paths.state_dir.join("workflows")
}

impl RunFolder {
    /// Names a new run. Its folder is made when it starts, and old runs make room for it.
    pub fn new(library: &Library) -> Self {
        super::retention::prune(library);
        let unique = sha256(&format!("{:?} {}", SystemTime::now(), std::process::id()));
        Self::at(runs_folder(library).join(format!("wf_{}", &unique[..10])))
    }

    pub fn at(folder: PathBuf) -> Self {
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { id, folder }
    }

    /// A run by its id or a unique start of it.
    pub fn find(library: &Library, id: &str) -> anyhow::Result<Self> {
        let mut matching = Self::all(library).filter(|run| run.id.starts_with(id));
        match (matching.next(), matching.next()) {
            (Some(run), None) => Ok(run),
            (Some(_), Some(_)) => bail!("several runs begin with {id:?}"),
            (None, _) => bail!("no run is named {id:?}; `muster workflow list` shows them"),
        }
    }

    /// The runs that began in this project, the latest first.
    pub fn of_project(library: &Library) -> Vec<Self> {
        let began_here = |launch: Launch| launch.cwd.starts_with(&library.project.root);
        let mut runs: Vec<Self> =
            Self::all(library).filter(|run| run.first_launch().is_some_and(began_here)).collect();
        runs.sort_by_cached_key(Self::last_written);
        runs.reverse();
        runs
    }

    pub fn all(library: &Library) -> impl Iterator<Item = Self> + use<> {
        let folders = runs_folder(library).read_dir().into_iter().flatten().flatten();
        folders.map(|entry| Self::at(entry.path())).filter(|run| run.journal_path().exists())
    }

    fn first_launch(&self) -> Option<Launch> {
        let journal = file::open(self.journal_path()).ok()?.take(MAX_JOURNAL_BYTES);
        let line = BufReader::new(journal).lines().next()?.ok()?;
        serde_json::from_str(&line).ok()
    }

    pub fn last_written(&self) -> Option<SystemTime> {
        self.journal_path().metadata().and_then(|file| file.modified()).ok()
    }

    pub(crate) fn lock_path(&self) -> PathBuf {
        self.folder.join("lock")
    }

    pub fn journal_path(&self) -> PathBuf {
        self.folder.join("journal.jsonl")
    }

    /// The script as it last ran.
    pub fn script_path(&self) -> PathBuf {
        self.folder.join("script.js")
    }

    /// A file that belongs to one call, in every launch.
    pub fn call_file(&self, key: &Key, extension: &str) -> PathBuf {
        self.folder.join("calls").join(key.short()).with_extension(extension)
    }

    /// Makes this process the one that carries out the run.
    pub fn claim(&self) -> anyhow::Result<Lock> {
        create_private_dir(self.folder.join("calls"))?;
        // A follower's glance at the lock holds it for a moment too.
        for _ in 0..5 {
            if let Some(lock) = Lock::try_acquire(self.lock_path())? {
                lock.sign()?;
                return Ok(lock);
            }
            std::thread::sleep(GLANCE);
        }
        Err(self.still_running())
    }

    pub fn still_running(&self) -> anyhow::Error {
        anyhow::anyhow!("{0} is still running; `muster workflow stop {0}` stops it", self.id)
    }

    /// Ends the run and all that its agents started.
    pub(crate) fn stop(&self) -> anyhow::Result<()> {
        match Lock::holder(self.lock_path()) {
            Some(pid) => process::signal(pid, Signal::TERM)?,
            None if self.progress()?.status == Status::Interrupted => live::end_leftovers(self),
            None => {}
        }
        let (watch, deadline) = (RunWatch::new(self, &[])?, Instant::now() + STOP_LIMIT);
        while !watch.is_over() {
            let is_in_time = watch.wait(Some(deadline));
            ensure!(is_in_time, "{} has not stopped after {} s", self.id, STOP_LIMIT.as_secs());
        }
        Ok(())
    }

    /// Ends one agent, whose call gives `null`.
    pub(crate) fn skip(&self, call: CallId) -> anyhow::Result<()> {
        let state = self.progress()?.calls.get(&call).map(|call| call.state);
        let is_ended = state == Some(CallState::Running) && live::end_call(self, call);
        ensure!(is_ended, "call {call} of {} is not a running agent", self.id);
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        Lock::is_held(self.lock_path())
    }

    pub fn journal(&self) -> anyhow::Result<Journal> {
        match file::read(self.journal_path(), MAX_JOURNAL_BYTES) {
            Ok(bytes) => Ok(Journal::parse(&bytes)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Journal::default()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn last_launch(&self) -> anyhow::Result<Launch> {
        self.journal()?.last_launch().cloned().with_context(|| self.damaged())
    }

    pub fn progress(&self) -> anyhow::Result<Progress> {
        let is_running = self.is_running();
        let journal = self.journal()?;
        let mut progress = Progress::new(journal.last_launch().with_context(|| self.damaged())?);
        journal.entries.iter().for_each(|entry| progress.apply(entry));
        if progress.status == Status::Running && !is_running {
            progress.end(Status::Interrupted);
        }
        Ok(progress)
    }

    fn damaged(&self) -> String {
        format!("{} is damaged: it does not say what was run", self.journal_path().display())
    }

    pub fn journal_writer(&self) -> io::Result<JournalWriter> {
        let mut file = append_private(self.journal_path())?;
        // A crash may have left half a line, which must not swallow the next entry.
        if file::read(self.journal_path(), MAX_JOURNAL_BYTES)?
            .last()
            .is_some_and(|&byte| byte != b'\n')
        {
            file.write_all(b"\n")?;
        }
        File::open(&self.folder)?.sync_all()?;
        Ok(JournalWriter(file))
    }

    pub fn journal_from_now(&self) -> Tail {
        let offset = self.journal_path().metadata().map_or(0, |file| file.len());
        Tail { offset, path: self.journal_path() }
    }
}

pub struct JournalWriter(File);

impl JournalWriter {
    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        self.0.write_all(&line)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }
}

/// Reads the whole lines that have been added to a file, which need not exist yet.
pub struct Tail {
    path: PathBuf,
    offset: u64,
}

impl Tail {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), offset: 0 }
    }

    pub fn lines(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Ok(mut file) = file::open(&self.path) {
            let _ = file
                .seek(SeekFrom::Start(self.offset))
                .and_then(|_| file.take(MAX_JOURNAL_BYTES).read_to_end(&mut bytes));
        }
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        self.offset += bytes.len() as u64;
        bytes
    }

    pub fn entries(&mut self) -> anyhow::Result<Vec<Entry>> {
        Ok(Journal::parse(&self.lines())?.entries)
    }
}
