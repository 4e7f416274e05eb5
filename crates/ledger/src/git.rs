//! Running git with a time limit, so that it reads the repository and writes only in the ledger's
//! folder.

use std::{
    ffi::OsStr,
    io::{self, ErrorKind, Read, Write},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use muster_os::{
    poll::{self, PollFd, PollFlags},
    process::{self, Prepare, Signal},
};

use crate::{Error, Project, Result, text};

/// A git that takes longer is taken to hang.
const GIT_TIME_LIMIT: Duration = Duration::from_secs(20);
const MAX_GIT_OUTPUT_BYTES: usize = 1 << 30;
const MAX_COMPLAINT_BYTES: usize = 64 << 10;

/// Each would change what the paths that muster passes mean.
const PATHSPEC_MODES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

impl Project {
    /// A git that also sees the objects of snapshots. Run it with [`output`] or [`run`].
    pub(crate) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut git = muster_os::git::command(&self.root);
        git.args(["-c", "core.fsmonitor=false", "-c", "core.sharedRepository=0600"]).args(args);
        // A partial clone would ask its remote for each object of a file that was not kept.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        git.env("GIT_NO_REPLACE_OBJECTS", "1");
        for name in PATHSPEC_MODES {
            git.env_remove(name);
        }
        let objects = self.objects_dir();
        if objects.join("info/alternates").exists() {
            git.env("GIT_OBJECT_DIRECTORY", objects);
        }
        git
    }

    pub(crate) fn git_bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        output(self.git(args), &[])
    }

    pub(crate) fn git_text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git_bytes(args)?).trim_end().to_owned())
    }

    /// For the commands whose exit code 1 means "none".
    pub(crate) fn git_answer(&self, args: &[&str]) -> Result<Option<String>> {
        let answer = run(self.git(args), &[], MAX_GIT_OUTPUT_BYTES)?.unless_none()?;
        Ok(answer.map(|it| String::from_utf8_lossy(&it).trim_end().to_owned()))
    }

    /// The object that a revision names, if it names one.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.git_answer(&["rev-parse", "--verify", "--quiet", "--end-of-options", revision])
    }

    /// The tree of a revision.
    pub(crate) fn tree_of(&self, revision: &str) -> Result<String> {
        self.resolve(&format!("{revision}^{{tree}}"))?.ok_or_else(|| {
            Error::new("git_failed", format!("git knows no revision named {revision:?}"))
        })
    }

    /// The tree of `HEAD`; the empty tree before the first commit.
    pub(crate) fn committed_tree(&self) -> Result<String> {
        self.resolve("HEAD^{tree}")?.map_or_else(|| self.empty_tree(), Ok)
    }

    pub(crate) fn empty_tree(&self) -> Result<String> {
        self.git_text(&["hash-object", "-t", "tree", "--stdin"])
    }

    /// Folders that the ignore rules alone would pass over, although files in them count.
    pub fn folders_tracked_though_ignored(&self) -> Vec<PathBuf> {
        let files = self.git_bytes(&["ls-files", "-zci", "--exclude-standard"]).unwrap_or_default();
        let folder = |file| Some(self.root.join(OsStr::from_bytes(file)).parent()?.to_owned());
        items(&files).filter_map(folder).collect()
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.git_bytes(&["check-ignore", "-q", "--", path]).is_ok()
    }
}

pub(crate) fn failed(error: io::Error) -> Error {
    Error::new("git_failed", format!("cannot run git: {error}"))
}

/// What a git that must succeed prints for `input`.
pub(crate) fn output(git: Command, input: &[u8]) -> Result<Vec<u8>> {
    run(git, input, MAX_GIT_OUTPUT_BYTES)?.whole()
}

/// Runs git until it ends, or has printed more than `max_bytes`.
pub(crate) fn run(git: Command, input: &[u8], max_bytes: usize) -> Result<Ran> {
    run_within(git, input, max_bytes, GIT_TIME_LIMIT)
}

pub(crate) struct Ran {
    name: String,
    /// Absent when it was stopped for printing too much.
    status: Option<ExitStatus>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Ran {
    pub fn is_cut(&self) -> bool {
        self.status.is_none()
    }

    /// What it printed before it succeeded or was cut short.
    pub fn start(self) -> Result<Vec<u8>> {
        let Some(status) = self.status.filter(|status| !status.success()) else {
            return Ok(self.stdout);
        };
        let said = String::from_utf8_lossy(&self.stderr);
        let marked = |mark| said.lines().find_map(|line| line.strip_prefix(mark));
        let reason = marked("fatal: ").or(marked("error: ")).or(said.trim().lines().next_back());
        let reason = reason.map_or_else(|| status.to_string(), |it| text::one_line(it, 300));
        Err(Error::new("git_failed", format!("git {} failed: {reason}", self.name)))
    }

    pub fn whole(self) -> Result<Vec<u8>> {
        if self.is_cut() {
            let message = format!("git {} printed over {} MiB", self.name, self.stdout.len() >> 20);
            return Err(Error::new("too_large", message));
        }
        self.start()
    }

    /// Like [`Self::whole`], where exit code 1 means "none".
    pub fn unless_none(self) -> Result<Option<Vec<u8>>> {
        if self.status.and_then(|status| status.code()) == Some(1) {
            return Ok(None);
        }
        self.whole().map(Some)
    }
}

fn run_within(mut git: Command, input: &[u8], max_bytes: usize, limit: Duration) -> Result<Ran> {
    let is_name = |word: &&OsStr| *word != "-c" && !word.as_bytes().contains(&b'=');
    let name = git.get_args().find(is_name).unwrap_or_default().display().to_string();
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).own_group();
    let mut child = git.spawn().map_err(failed)?;
    let mut ran = Ran { name, status: None, stdout: Vec::new(), stderr: Vec::new() };
    let talked = talk(&mut child, input, max_bytes, Instant::now() + limit, &mut ran);
    if ran.status.is_none() {
        let _ = process::signal_group(child.id(), Signal::KILL);
        // One that is stuck on a dead mount does not end even now.
        let _ = std::thread::Builder::new().spawn(move || child.wait());
    }
    match talked {
        Ok(()) => Ok(ran),
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            let message = format!("git {} did not answer in {} s", ran.name, limit.as_secs());
            Err(Error::new("git_timed_out", message))
        }
        Err(error) => Err(failed(error)),
    }
}

/// Feeds git and collects what it prints, on this one thread.
fn talk(
    child: &mut Child,
    mut input: &[u8],
    max_bytes: usize,
    deadline: Instant,
    ran: &mut Ran,
) -> io::Result<()> {
    let left = || deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut);
    let (mut stdin, mut stdout, mut stderr) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take());
    stdin.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    let mut chunk = vec![0; 64 << 10];
    while stdout.is_some() || stderr.is_some() {
        stdin.take_if(|_| input.is_empty());
        let pipes = [
            stdin.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::OUT)),
            stdout.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)),
            stderr.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)),
        ];
        let are_open = pipes.each_ref().map(Option::is_some);
        let mut open: Vec<_> = pipes.into_iter().flatten().collect();
        poll::wait(&mut open, Some(left()?))?;
        let mut ready = open.iter().map(|pipe| !pipe.revents().is_empty());
        let [can_write, printed, complained] = are_open.map(|it| it && ready.next() == Some(true));

        match stdin.as_mut().filter(|_| can_write).map(|pipe| pipe.write(input)) {
            Some(Ok(written)) => input = &input[written..],
            // If git stops reading, its exit status says why.
            Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => input = &[],
            _ => {}
        }
        if printed {
            collect(&mut stdout, &mut chunk, &mut ran.stdout)?;
        }
        if complained {
            collect(&mut stderr, &mut chunk, &mut ran.stderr)?;
            ran.stderr.truncate(MAX_COMPLAINT_BYTES);
        }
        if ran.stdout.len() > max_bytes {
            ran.stdout.truncate(max_bytes);
            return Ok(());
        }
    }
    drop(stdin);
    // Its pipes close a moment before it can be reaped.
    let mut pause = Duration::from_micros(50);
    loop {
        ran.status = child.try_wait()?;
        if ran.status.is_some() {
            return Ok(());
        }
        std::thread::sleep(pause.min(left()?));
        pause *= 2;
    }
}

fn collect(pipe: &mut Option<impl Read>, chunk: &mut [u8], all: &mut Vec<u8>) -> io::Result<()> {
    match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(chunk))? {
        0 => *pipe = None,
        read => all.extend_from_slice(&chunk[..read]),
    }
    Ok(())
}

/// The items of git's `-z` output.
pub(crate) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stand_in(script: &str, input: &[u8], limit: Duration) -> Result<Ran> {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        run_within(shell, input, 4 << 20, limit)
    }

    #[test]
    fn a_git_that_hangs_is_given_up_on_whether_or_not_it_has_closed_its_pipes() {
        for script in ["sleep 600", "exec >&- 2>&-; sleep 600"] {
            let error = stand_in(script, &[0; 1 << 20], Duration::from_millis(100)).err().unwrap();
            assert_eq!(error.code, "git_timed_out", "{script}");
        }
    }

    #[test]
    fn more_than_a_pipe_holds_goes_both_ways_and_endless_output_is_cut() {
        let input = vec![7; 1 << 20];
        assert_eq!(stand_in("cat", &input, GIT_TIME_LIMIT).unwrap().whole().unwrap(), input);
        assert!(stand_in("yes", &[], GIT_TIME_LIMIT).unwrap().is_cut());
    }

    #[test]
    fn a_failure_is_one_sentence_with_its_cause() {
        let script = "printf 'hint: a\\nfatal: index file corrupt\\nmore\\n' >&2; exit 128";
        let error = stand_in(script, &[], GIT_TIME_LIMIT).unwrap().whole().unwrap_err();
        assert!(error.message.ends_with(" failed: index file corrupt"), "{error}");
    }
}
