//! One process of a call: fed, read, limited, and ended with all that it started.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use muster_os::poll::{self, PollFd, PollFlags};
use muster_os::process::{self, ExitWatch, Prepare, Signal};
use muster_workflow::CallId;

use super::Shared;
use crate::workflow::store::Run;

const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// Every pipe holds this much, so such a write cannot block.
const SMALL_INPUT_BYTES: usize = 4096;
const GRACE: Duration = Duration::from_secs(2);
/// These mark a run's processes, so that they can be found when the run itself is dead.
const RUN_VARIABLE: &str = "MUSTER_WORKFLOW_RUN";
const CALL_VARIABLE: &str = "MUSTER_WORKFLOW_CALL";

pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub code: i32,
    /// The limit that ended it.
    pub cut_short: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Error,
}

/// Runs a command to its end. `on_line` sees its output as it comes.
pub fn run(
    shared: &Shared,
    call: CallId,
    mut command: Command,
    input: String,
    mut on_line: impl FnMut(Stream, &str),
) -> io::Result<Finished> {
    let run = &shared.request.run;
    // The agent's own hooks must not report on the pane that the run happens to be in.
    for name in ["MUSTER_PANE_ID", "HERDR_PANE_ID", "MUSTER_ENV", "HERDR_ENV"] {
        command.env_remove(name);
    }
    command.env(RUN_VARIABLE, &run.id).env(CALL_VARIABLE, call_mark(run, call));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = Group(command.own_group().spawn()?);
    let child = &mut group.0;
    if let Some(mut stdin) = child.stdin.take() {
        let is_small = input.len() <= SMALL_INPUT_BYTES;
        // A program may answer without reading it all.
        let mut feed = move || drop(stdin.write_all(input.as_bytes()));
        if is_small { feed() } else { drop(std::thread::Builder::new().spawn(feed)?) }
    }
    let mut pipes = [
        Pipe::new(Stream::Out, child.stdout.take().map(Into::into)),
        Pipe::new(Stream::Error, child.stderr.take().map(Into::into)),
    ];
    // On macOS, a process that has ended already cannot be watched.
    let exit = ExitWatch::new(child.id()).ok();
    let deadline = Instant::now() + shared.call_timeout();
    let cut_short = loop {
        let mut fds = vec![PollFd::new(&shared.ended, PollFlags::IN)];
        fds.extend(exit.iter().map(|exit| PollFd::new(exit, PollFlags::IN)));
        let open = pipes.iter().filter_map(|pipe| pipe.file.as_ref());
        fds.extend(open.map(|file| PollFd::new(file, PollFlags::IN)));
        let patience = if exit.is_some() { Duration::MAX } else { Duration::from_millis(10) };
        poll::wait(
            &mut fds,
            Some(deadline.saturating_duration_since(Instant::now()).min(patience)),
        )?;
        let is_over = !fds[0].revents().is_empty();
        let has_exited = child.try_wait()?.is_some();
        let mut has_read = false;
        for pipe in &mut pipes {
            has_read |= pipe.read_some(&mut on_line)?;
        }
        if has_exited && !has_read {
            break None;
        } else if is_over {
            break Some("the run ended".to_owned());
        } else if pipes.iter().any(|pipe| pipe.bytes.len() > MAX_OUTPUT_BYTES) {
            break Some(format!("it printed over {} MiB", MAX_OUTPUT_BYTES >> 20));
        } else if Instant::now() >= deadline {
            break Some(format!("it took over {} s", shared.call_timeout().as_secs()));
        }
    };
    if let (Some(_), Some(exit)) = (&cut_short, &exit) {
        let _ = process::signal_group(child.id(), Signal::TERM);
        poll::readable(exit, Some(GRACE))?;
    }
    let code = group.end()?;
    let [stdout, stderr] = pipes.map(|pipe| pipe.finish(&mut on_line));
    Ok(Finished { stdout, stderr, code, cut_short })
}

/// A child that leads a process group, none of which outlives this.
struct Group(Child);

impl Group {
    fn end(&mut self) -> io::Result<i32> {
        let _ = process::signal_group(self.0.id(), Signal::KILL);
        self.0.wait().map(process::exit_code)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = self.end();
        }
    }
}

struct Pipe {
    stream: Stream,
    file: Option<File>,
    bytes: Vec<u8>,
    /// How much has been given out as lines.
    shown: usize,
}

impl Pipe {
    fn new(stream: Stream, fd: Option<std::os::fd::OwnedFd>) -> Self {
        Self { stream, file: fd.map(File::from), bytes: Vec::new(), shown: 0 }
    }

    fn read_some(&mut self, on_line: &mut impl FnMut(Stream, &str)) -> io::Result<bool> {
        let Some(file) = &mut self.file else { return Ok(false) };
        if !poll::readable(&*file, Some(Duration::ZERO))? {
            return Ok(false);
        }
        let mut buffer = [0; 1 << 15];
        let count = file.read(&mut buffer)?;
        if count == 0 {
            self.file = None;
        }
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&buffer[..count]);
        if let Some(last) = buffer[..count].iter().rposition(|&byte| byte == b'\n') {
            self.show(start + last + 1, on_line);
        }
        Ok(count > 0)
    }

    fn show(&mut self, end: usize, on_line: &mut impl FnMut(Stream, &str)) {
        let text = String::from_utf8_lossy(&self.bytes[self.shown..end]);
        text.lines().for_each(|line| on_line(self.stream, line));
        self.shown = end;
    }

    fn finish(mut self, on_line: &mut impl FnMut(Stream, &str)) -> String {
        self.show(self.bytes.len(), on_line);
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

fn call_mark(run: &Run, call: CallId) -> String {
    format!("{}/{call}", run.id)
}

/// Ends one call's processes, and tells whether it had any.
pub fn end_call(run: &Run, call: CallId) -> bool {
    kill_marked(CALL_VARIABLE, &call_mark(run, call))
}

/// Ends the agents of a run that was killed, which would otherwise work beside their successors.
pub fn end_leftovers(run: &Run) {
    kill_marked(RUN_VARIABLE, &run.id);
}

fn kill_marked(variable: &str, value: &str) -> bool {
    let marked = process::with_variable(variable, value);
    marked.iter().filter(|&&pid| process::signal(pid, Signal::KILL).is_ok()).count() > 0
}
