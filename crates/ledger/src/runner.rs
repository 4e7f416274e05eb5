//! Running one shell command with a time limit, a bounded log, and nothing left behind.

use std::{
    collections::VecDeque,
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use muster_os::{
    child::{Bounded, End},
    confine,
    env::Environment,
    process::{self, Prepare, Signal},
};

use crate::{Check, CheckResult, Error, Result};

/// A long log keeps its start, where set-up fails, and its end, where tests do.
const LOG_HEAD_BYTES: usize = 128 << 10;
const LOG_TAIL_BYTES: usize = 384 << 10;

/// How soon a cancellation is noticed, and how often the observer hears of a silent command.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// Inherited by all that a command starts, so that those which leave its group can be found.
const MARKER: &str = "MUSTER_CHECK_RUN";

/// Runs `$1` beside a watchdog that kills the process group when its standard input ends.
/// muster holds the other end, so even `kill -9` of muster leaves nothing running.
const SUPERVISOR: &str = r#"exec 3<&0 </dev/null 2>&1
( (trap '' HUP INT TERM; read -r _ <&3; kill -s KILL 0) & )
exec /bin/sh -c "$1" 3<&-"#;

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// Another run holds this worktree.
    Waiting,
    Started(&'a Check),
    /// What the command printed; empty when it has been silent for a moment.
    Output(&'a [u8]),
    Finished(&'a CheckResult),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    #[default]
    Normal,
    Low,
}

/// Who wants a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// A person or a person's script, who alone can give the first trust.
    #[default]
    Person,
    /// An agent's own command, which runs inside whatever sandbox that agent has.
    Agent,
    /// muster runs it outside any agent's sandbox, by itself or because an agent asked the server.
    /// It is confined, unless the trusted definition lifts that.
    Automatic,
}

impl Origin {
    /// Set by agents for the commands that they run, which may have been detached from them since.
    pub const AGENT_VARIABLES: &[&str] =
        &["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"];
}

/// Says how an operation runs its commands, follows it, and can stop it.
#[derive(Clone, Default)]
pub struct Observer<'a> {
    /// What a dashboard shows of the session.
    pub fleet: crate::Fleet,
    pub progress: Option<&'a dyn Fn(Progress)>,
    /// Once set, the operation fails with `cancelled` and records nothing.
    pub cancel: Arc<AtomicBool>,
    pub priority: Priority,
    pub origin: Origin,
    /// What commands get in place of this process's environment. It is never stored.
    pub environment: Option<Environment>,
    /// The files, if a watch has seen no edit since they were identified. That spares a run its first
    /// look; should an edit be on its way, the look after the run finds it.
    pub watched_tree: Option<String>,
}

impl Observer<'_> {
    pub(crate) fn tell(&self, progress: Progress) {
        self.progress.inspect(|tell| tell(progress));
    }

    pub(crate) fn go_on(&self) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) {
            return Err(Error::new("cancelled", "the run was cancelled"));
        }
        Ok(())
    }
}

pub(crate) struct Finished {
    /// Absent when it was stopped at its time limit.
    pub exit_code: Option<i32>,
    pub log: String,
    pub duration: Duration,
}

/// With `writable`, the command can write nowhere else.
pub(crate) fn run(
    command: &str,
    cwd: &Path,
    limit: Duration,
    observer: &Observer,
    writable: Option<&[PathBuf]>,
) -> Result<Finished> {
    let cannot_run = |error| Error::new("io_error", format!("cannot run `{command}`: {error}"));
    let marker =
        format!("{}-{:?}-{}", std::process::id(), thread::current().id(), crate::now_unix_ms());
    let (watched, _lifeline) = io::pipe().map_err(cannot_run)?;
    let mut shell = match writable {
        Some(paths) => confine::command("/bin/sh", paths).map_err(cannot_run)?,
        None => Command::new("/bin/sh"),
    };
    if let Some(environment) = &observer.environment {
        shell.env_clear().envs(environment.iter());
    }
    shell.args(["-c", SUPERVISOR, "sh", command]).current_dir(cwd).env(MARKER, &marker);
    if observer.priority == Priority::Low {
        shell.low_priority();
    }
    let started = Instant::now();
    let mut running =
        Bounded::new(shell, limit).stdin(watched).own_session().start().map_err(cannot_run)?;

    let mut log = Log::default();
    let mut record = |bytes: &[u8]| {
        log.push(bytes);
        observer.tell(Progress::Output(bytes));
    };
    let mut end = None;
    while end.is_none() && observer.go_on().is_ok() {
        let mut printed = Vec::new();
        end = running
            .step(TICK, None, |_, bytes| printed.extend_from_slice(bytes))
            .map_err(cannot_run)?;
        record(&printed);
    }
    let duration = started.elapsed();
    let exit_code = if let Some(End::Exited(code)) = end { Some(code) } else { None };

    // The watchdog keeps the group, and so its id, alive until now.
    let started_by_it = process::started_under(Some(running.id()), MARKER, &marker);
    running.kill_group();
    for escaped in started_by_it {
        let _ = process::signal(escaped, Signal::KILL);
    }
    // What the command's own children printed meanwhile.
    let _ = running.step(Duration::ZERO, None, |_, bytes| record(bytes));
    observer.go_on()?;
    if exit_code.is_none() {
        record(format!("\n[stopped by muster after {:.0} s]\n", limit.as_secs_f32()).as_bytes());
    }
    Ok(Finished { exit_code, log: log.into_text(), duration })
}

#[derive(Default)]
struct Log {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Log {
    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(LOG_HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(LOG_TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend(format!("\n[{} bytes left out by muster]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
