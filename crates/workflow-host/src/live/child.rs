//! One process of a call: fed, read, limited, and ended with all that it started.

use std::io;
use std::os::fd::AsFd;
use std::process::Command;
use std::time::Duration;

pub use muster_os::child::Stream;
use muster_os::child::{Bounded, End};
use muster_os::poll;
use muster_os::process::{self, Signal};
use muster_workflow::CallId;

use super::Shared;
use crate::RunFolder;

const MAX_OUTPUT_BYTES: usize = 64 << 20;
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
    let limit = shared.call_timeout();
    let mut running = Bounded::new(command, limit).input(input).start()?;
    let mut printed =
        [Stream::Out, Stream::Error].map(|stream| Lines { stream, bytes: Vec::new(), shown: 0 });
    let ended = loop {
        let end = running.step(Duration::MAX, Some(shared.ended.as_fd()), |stream, bytes| {
            printed[usize::from(stream == Stream::Error)].add(bytes, &mut on_line);
        })?;
        if let Some(End::Exited(code)) = end {
            running.kill_group();
            break Ok(code);
        } else if poll::readable(&shared.ended, Some(Duration::ZERO))? {
            break Err("the run ended".to_owned());
        } else if printed.iter().any(|lines| lines.bytes.len() > MAX_OUTPUT_BYTES) {
            break Err(format!("it printed over {} MiB", MAX_OUTPUT_BYTES >> 20));
        } else if end.is_some() {
            break Err(format!("it took over {} s", limit.as_secs()));
        }
    };
    drop(running);
    let [stdout, stderr] = printed.map(|lines| lines.finish(&mut on_line));
    Ok(Finished { stdout, stderr, code: *ended.as_ref().unwrap_or(&1), cut_short: ended.err() })
}

/// One stream's output, given out in whole lines.
struct Lines {
    stream: Stream,
    bytes: Vec<u8>,
    /// How much has been given out.
    shown: usize,
}

impl Lines {
    fn add(&mut self, bytes: &[u8], on_line: &mut impl FnMut(Stream, &str)) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        if let Some(last) = bytes.iter().rposition(|&byte| byte == b'\n') {
            self.show(start + last + 1, on_line);
        }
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

fn call_mark(run: &RunFolder, call: CallId) -> String {
    format!("{}/{call}", run.id)
}

/// Ends one call's processes, and tells whether it had any.
pub fn end_call(run: &RunFolder, call: CallId) -> bool {
    kill_marked(CALL_VARIABLE, &call_mark(run, call))
}

/// Ends the agents of a run that was killed, which would otherwise work beside their successors.
pub fn end_leftovers(run: &RunFolder) {
    kill_marked(RUN_VARIABLE, &run.id);
}

fn kill_marked(variable: &str, value: &str) -> bool {
    let marked = process::started_under(None, variable, value);
    marked.iter().filter(|&&pid| process::signal(pid, Signal::KILL).is_ok()).count() > 0
}
