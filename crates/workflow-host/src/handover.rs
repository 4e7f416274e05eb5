//! Handing a run to the pane that will carry it out, through files in the run's folder.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use muster_os::file::{read, read_text, write_atomically};
use muster_os::paths::Paths;
use muster_os::process;
use muster_workflow::journal::Launch;
use muster_workflow::progress::Progress;
use muster_workflow::{Script, Source};

use crate::changes::Changes;
use crate::library::read_small;
use crate::{Library, PendingRun, RunFolder, Tail};

/// The environment and the arguments that a run takes to its pane.
const MAX_HANDOVER_BYTES: u64 = 16 << 20;
const START_LIMIT: Duration = Duration::from_secs(60);

const LAUNCH_FILE: &str = "launch.json";
const ENVIRONMENT_FILE: &str = "environment.json";
const REFUSAL_FILE: &str = "refusal";

/// This binary, with `workflow` and these arguments.
pub fn own_command(arguments: &[&str]) -> io::Result<Vec<String>> {
    let program = process::binary_path()?.to_string_lossy().into_owned();
    Ok([&program, "workflow"].iter().chain(arguments).map(|word| word.to_string()).collect())
}

/// A run that waits for its pane.
pub struct Handover {
    run: RunFolder,
    /// What that pane runs.
    pub command: Vec<String>,
    journal: Tail,
}

impl Handover {
    pub fn new(pending: &PendingRun) -> anyhow::Result<Self> {
        let PendingRun { run, script, environment, .. } = pending;
        let command = own_command(&["host", &run.folder.to_string_lossy()])?;
        let file = |name| run.folder.join(name);
        let _ = fs::remove_file(file(REFUSAL_FILE));
        write_atomically(run.script_path(), &script.source.text)?;
        write_atomically(file(LAUNCH_FILE), serde_json::to_vec(&pending.launch(None))?)?;
        // The server's environment may lack the caller's keys and PATH. A pane's `env` is saved with
        // the session, so they go through a private file that lasts only until the pane has read it.
        if let Some(environment) = environment {
            let variables = serde_json::to_vec(&Vec::from_iter(environment.iter()))?;
            write_atomically(file(ENVIRONMENT_FILE), variables)?;
        }
        Ok(Self { run: run.clone(), command, journal: run.journal_from_now() })
    }

    /// Waits until the pane has begun the run.
    pub fn started(mut self) -> anyhow::Result<Progress> {
        let refusal = self.run.folder.join(REFUSAL_FILE);
        let changes = Changes::of(&[&self.run.journal_path(), &refusal]);
        let deadline = Instant::now() + START_LIMIT;
        while self.journal.entries()?.is_empty() {
            if let Ok(reason) = read_text(&refusal) {
                bail!("{reason}");
            }
            let is_in_time = changes.wait(Some(deadline));
            ensure!(is_in_time, "its pane did not begin the run; --foreground needs no pane");
        }
        self.run.progress()
    }

    /// In the pane: the run that was handed over, or after a reboot the one to resume.
    pub fn receive(run: &RunFolder, paths: Paths) -> anyhow::Result<PendingRun> {
        adopt_environment(run)?;
        let path = run.folder.join(LAUNCH_FILE);
        let launch: Launch = match read(&path, MAX_HANDOVER_BYTES) {
            Ok(bytes) => fs::remove_file(path).map(|()| serde_json::from_slice(&bytes))??,
            Err(_) => run.last_launch()?,
        };
        let script = Script::parse(Source::new(launch.origin, &read_small(&run.script_path())?))?;
        let library = Library::open(paths, &launch.cwd)?;
        Ok(PendingRun::of(run.clone(), library, script, launch.args, launch.settings))
    }

    /// In the pane: tells whoever waits in [`Handover::started`] why the run did not begin.
    pub fn refuse(run: &RunFolder, error: &anyhow::Error) {
        let _ = write_atomically(run.folder.join(REFUSAL_FILE), format!("{error:#}"));
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.run.folder.join(ENVIRONMENT_FILE));
    }
}

/// Replaces this process by one with the caller's environment and this pane's identity.
fn adopt_environment(run: &RunFolder) -> anyhow::Result<()> {
    let path = run.folder.join(ENVIRONMENT_FILE);
    let Ok(bytes) = read(&path, MAX_HANDOVER_BYTES) else { return Ok(()) };
    fs::remove_file(path)?;
    let theirs: Vec<(OsString, OsString)> = serde_json::from_slice(&bytes)?;
    let is_the_panes =
        |name: &str| ["MUSTER_", "HERDR_", "TERM"].iter().any(|p| name.starts_with(p));
    let ours = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_the_panes));
    let mut again = Command::new(process::binary_path()?);
    again.args(["workflow", "host"]).arg(&run.folder).env_clear().envs(theirs).envs(ours);
    Err(again.exec().into())
}
