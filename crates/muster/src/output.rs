//! What commands print: text and tables for people, JSON for programs.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_protocol::api::{ApiError, Operation, json_line};
use serde::Serialize;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::call::Api;
use crate::context::Context;

// Not a doc comment, which clap would show as the help of each command that flattens this.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct Output {
    /// Print JSON instead of text
    #[arg(long)]
    pub json: bool,
}

impl Output {
    /// Prints `{"result": ...}` under `--json`, and else the text for people.
    pub fn result<T: Display>(
        self,
        result: &impl Serialize,
        text: impl FnOnce() -> T,
    ) -> anyhow::Result<ExitCode> {
        #[derive(Serialize)]
        struct Envelope<T> {
            result: T,
        }
        if self.json { print_json(&Envelope { result }) } else { print_text(text()) }
    }

    /// Makes a call, and prints its reply or its refusal.
    pub fn call<O: Operation, T: Display>(
        self,
        context: &Context,
        operation: O,
        text: impl FnOnce(&O::Reply) -> T,
    ) -> anyhow::Result<ExitCode> {
        self.outcome(Api::new(context).and_then(|api| api.call(operation)), text)
    }

    pub fn outcome<R: Serialize, T: Display>(
        self,
        outcome: Result<R, ApiError>,
        text: impl FnOnce(&R) -> T,
    ) -> anyhow::Result<ExitCode> {
        match outcome {
            Ok(reply) => self.result(&reply, || text(&reply)),
            Err(error) => Ok(self.refuse(&error)),
        }
    }

    /// Reports a refusal on standard error, under `--json` as `{"error": {code, message}}`.
    pub fn refuse(self, error: &ApiError) -> ExitCode {
        if self.json {
            complain_in_json(&json!({ "error": error }));
        } else {
            complain(&error.message);
        }
        ExitCode::FAILURE
    }
}

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Prints bytes as they are, in one write.
pub fn print_raw(bytes: impl AsRef<[u8]>) -> anyhow::Result<ExitCode> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush());
    written.context("cannot write to standard output")?;
    Ok(ExitCode::SUCCESS)
}

/// Prints one line of JSON.
pub fn print_json(value: &impl Serialize) -> anyhow::Result<ExitCode> {
    print_raw(json_line(value)?)
}

/// Says on standard error what went wrong, with no escape sequence from a name or a path in it.
pub fn complain(message: impl Display) {
    // With nowhere to print to, the exit code still tells.
    let _ = writeln!(io::stderr(), "muster: {}", printable(&format!("{message:#}")));
}

pub fn complain_in_json(value: &serde_json::Value) {
    let _ = io::stderr().write_all(json_line(value).unwrap_or_default().as_bytes());
}

/// Prints whole lines, in which no text of a user or an agent can act as an escape sequence.
pub fn print_text(text: impl Display) -> anyhow::Result<ExitCode> {
    let mut text = printable(&text.to_string());
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    print_raw(text)
}

pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// Rows under a heading, in aligned columns.
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<const COLUMNS: usize>(
        heading: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) -> Self {
        Self::of(heading.map(str::to_owned).into(), rows.into_iter().map(Vec::from))
    }

    pub fn of(heading: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> Self {
        let one_line = |cell: String| printable(&cell.replace(['\n', '\t'], " "));
        let rows = rows.map(|row| row.into_iter().map(one_line).collect());
        Self { rows: std::iter::once(heading).chain(rows).collect() }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].width()).max();
        let widths = Vec::from_iter((0..self.rows[0].len()).filter_map(widest));
        for row in &self.rows {
            let pad = |(cell, width): (&String, &usize)| {
                format!("{cell}{}", " ".repeat(width - cell.width() + 2))
            };
            writeln!(f, "{}", row.iter().zip(&widths).map(pad).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

/// Cut so that a table's row stays on one line.
pub fn shortened(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    text.char_indices()
        .nth(MAX_CHARS)
        .map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
