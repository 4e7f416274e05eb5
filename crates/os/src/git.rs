//! Running the user's `git`, and finding a repository.

mod location;

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

pub use location::Location;

use crate::child::{Bounded, End, Finished, Running};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(5 * 60);
/// For a git that fills a worktree or uses the network.
pub const TRANSFER_TIME_LIMIT: Duration = Duration::from_secs(60 * 60);
const MAX_OUTPUT_BYTES: usize = 1 << 30;

/// Set in a git hook. They would point git at another repository.
pub const LOCATIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
/// They would change what the paths that muster passes mean.
const PATH_MODES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

pub type Result<T> = std::result::Result<T, Error>;

/// `name` is git's subcommand.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    CannotRun(io::Error),
    #[error("git {name} failed{}", reason(*code, stderr))]
    Failed { name: String, code: i32, stderr: String },
    #[error("git {name} did not answer in {} s", limit.as_secs())]
    TimedOut { name: String, limit: Duration },
    #[error("git {name} printed over {} MiB", limit >> 20)]
    TooLarge { name: String, limit: usize },
}

/// The result of a git that exited by itself.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// One run of git. It looks only at the repository of its directory, asks no questions, and takes
/// no lock that it can avoid.
#[derive(Debug)]
pub struct Git(Bounded);

impl Git {
    pub fn new(directory: &Path, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let mut git = Command::new("git");
        git.current_dir(directory).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        git.args(args);
        for name in LOCATIONS.iter().chain(&PATH_MODES) {
            git.env_remove(name);
        }
        let mut git = Bounded::new(git, DEFAULT_TIME_LIMIT);
        git.max_output(MAX_OUTPUT_BYTES);
        Self(git)
    }

    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.args([arg])
    }

    pub fn args(&mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        self.0.command.args(args);
        self
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.command.env(name, value);
        self
    }

    pub fn input(&mut self, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.0.input(bytes);
        self
    }

    /// Lets git share a file lock, which then lasts as long as git does.
    pub fn holding(&mut self, lock: OwnedFd) -> &mut Self {
        self.0.stdin(lock);
        self
    }

    /// For a git that may run `ssh`, a hook or a signing program: a prompt on our terminal would
    /// stop it until its time is up, so it gets no terminal.
    pub fn without_terminal(&mut self) -> &mut Self {
        self.0.own_session();
        self
    }

    pub fn time_limit(&mut self, limit: Duration) -> &mut Self {
        self.0.time_limit = limit;
        self
    }

    pub fn max_output(&mut self, bytes: usize) -> &mut Self {
        self.0.max_output(bytes);
        self
    }

    /// What a git that must succeed prints.
    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        self.succeeded(output)
    }

    /// Like [`Self::bytes`], as text without the newlines at its end.
    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// Like [`Self::bytes`], for the commands whose exit code 1 means "none".
    pub fn answer(&mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        (output.code != 1).then(|| self.succeeded(output)).transpose()
    }

    /// Like [`Self::bytes`], but output past the limit is left out rather than refused.
    pub fn truncated(&mut self) -> Result<Vec<u8>> {
        match self.finish()? {
            Finished { end: End::TooMuchOutput, stdout, .. } => Ok(stdout),
            finished => self.succeeded(self.exited(finished)?),
        }
    }

    /// For a git that is talked to while it runs.
    pub fn start(&mut self) -> io::Result<Running> {
        self.0.start()
    }

    /// The result, whatever the exit code.
    pub fn output(&mut self) -> Result<Output> {
        let finished = self.finish()?;
        self.exited(finished)
    }

    fn finish(&mut self) -> Result<Finished> {
        self.0.run().map_err(|error| {
            let directory = self.0.command.get_current_dir().unwrap_or(Path::new("")).display();
            Error::CannotRun(crate::explain(error, format_args!("cannot run git in {directory}")))
        })
    }

    fn exited(&self, Finished { end, stdout, stderr }: Finished) -> Result<Output> {
        match end {
            End::Exited(code) => {
                Ok(Output { code, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
            }
            End::TimedOut => Err(Error::TimedOut { name: self.name(), limit: self.0.time_limit }),
            End::TooMuchOutput => Err(Error::TooLarge { name: self.name(), limit: stdout.len() }),
        }
    }

    fn succeeded(&self, Output { code, stdout, stderr }: Output) -> Result<Vec<u8>> {
        if code == 0 { Ok(stdout) } else { Err(Error::Failed { name: self.name(), code, stderr }) }
    }

    fn name(&self) -> String {
        let mut words = self.0.command.get_args().map(OsStr::to_string_lossy);
        words
            .find(|word| !word.contains(['=', '/']) && !word.starts_with('-'))
            .unwrap_or_default()
            .into()
    }
}

/// Short for `Git::new(directory, args).text()`.
pub fn run(directory: &Path, args: &[&str]) -> Result<String> {
    Git::new(directory, args).text()
}

/// The branch that is checked out, which may have no commit yet. `None` on a detached `HEAD`.
pub fn branch(directory: &Path) -> Result<Option<String>> {
    Ok(Some(run(directory, &["branch", "--show-current"])?).filter(|name| !name.is_empty()))
}

/// The items of git's `-z` output.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}

fn reason(code: i32, stderr: &str) -> String {
    let marked = |mark| stderr.lines().find_map(|line| line.strip_prefix(mark));
    let reason = marked("fatal: ").or(marked("error: ")).or(stderr.trim().lines().last());
    reason.map_or_else(|| format!(" with exit code {code}"), |reason| format!(": {reason}"))
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
