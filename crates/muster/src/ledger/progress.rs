//! Live progress, on standard error, while checks and commands run.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use muster_ledger::{Progress, text};

use crate::Context;

const REDRAW: Duration = Duration::from_millis(80);
const MAX_LINE_CHARS: usize = 100;

/// Return, erase the line, and turn wrapping off so that one line stays one line.
const REWRITE: &str = "\r\x1b[K\x1b[?7l";
const WRAP_AGAIN: &str = "\x1b[?7h";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Silent,
    /// The command's own output, as it comes.
    Passthrough,
    /// One line that is rewritten.
    Terminal,
    Lines,
}

#[derive(Default)]
struct Running {
    name: String,
    started: Option<Instant>,
    drawn: Option<Instant>,
    last_line: String,
}

pub struct Live {
    style: Style,
    running: RefCell<Running>,
}

impl Live {
    pub fn for_command(context: &Context) -> Self {
        if context.json {
            Self::for_checks(context)
        } else {
            Self { style: Style::Passthrough, running: RefCell::default() }
        }
    }

    pub fn for_checks(context: &Context) -> Self {
        let style = match () {
            _ if io::stderr().is_terminal() => Style::Terminal,
            _ if context.json => Style::Silent,
            _ => Style::Lines,
        };
        Self { style, running: RefCell::default() }
    }

    pub fn show(&self, progress: Progress) {
        let mut running = self.running.borrow_mut();
        match (progress, self.style) {
            (Progress::Output(bytes), Style::Passthrough) => say(bytes),
            (Progress::Waiting, Style::Terminal | Style::Lines) if running.name.is_empty() => {
                running.name = "waiting".into();
                say("waiting for another run of the checks in this worktree\n");
            }
            (Progress::Started(check), Style::Lines) => {
                say(format!("running {}\n", text::one_line(&check.command, MAX_LINE_CHARS)));
            }
            (Progress::Started(check), Style::Terminal) => {
                running.name = text::one_line(&check.name, MAX_LINE_CHARS);
                running.started = Some(Instant::now());
                running.last_line = text::one_line(&check.command, MAX_LINE_CHARS);
            }
            (Progress::Output(bytes), Style::Terminal) => running.draw(bytes),
            _ => {}
        }
    }

    pub fn clear(&self) {
        if self.running.borrow().drawn.is_some() {
            say(format!("{REWRITE}{WRAP_AGAIN}"));
        }
    }
}

impl Running {
    fn draw(&mut self, output: &[u8]) {
        let line = text::one_line(
            &text::tail(&output[output.len().saturating_sub(1024)..], 1),
            MAX_LINE_CHARS,
        );
        if !line.is_empty() {
            self.last_line = line;
        }
        if let Some(started) = self.started
            && self.drawn.is_none_or(|drawn| drawn.elapsed() >= REDRAW)
        {
            self.drawn = Some(Instant::now());
            let Self { name, last_line, .. } = self;
            say(format!(
                "{REWRITE}◐ {name} {:.1}s  {last_line}{WRAP_AGAIN}",
                started.elapsed().as_secs_f32()
            ));
        }
    }
}

fn say(bytes: impl AsRef<[u8]>) {
    // Progress that nobody reads is no reason to stop.
    let _ = io::stderr().write_all(bytes.as_ref());
}
