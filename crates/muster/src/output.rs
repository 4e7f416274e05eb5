//! What commands print: text and tables for people, JSON for programs.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_ledger as ledger;
use muster_protocol::api::{ApiError, Operation, json_line};
use muster_text::{blank_controls, drop_controls, shorten, width};
use serde::Serialize;
use serde_json::json;

use crate::call::SANDBOX_ADVICE;
use crate::{Context, Outcome};

impl Context {
    /// Prints `{"result": ...}` under `--json`, and else the text for people.
    pub fn result<T: Display>(&self, result: &impl Serialize, text: impl FnOnce() -> T) -> Outcome {
        #[derive(Serialize)]
        struct Envelope<T> {
            result: T,
        }
        if self.json { print_json(&Envelope { result }) } else { print_text(text()) }
    }

    /// Makes a call, and prints its reply.
    pub fn call<O: Operation, T: Display>(
        &self,
        it: O,
        text: impl FnOnce(&O::Reply) -> T,
    ) -> Outcome {
        let reply = self.api()?.call(it)?;
        self.result(&reply, || text(&reply))
    }

    /// Reports an error on standard error, under `--json` as `{"error": {code, message}}`.
    pub fn refuse(&self, error: &anyhow::Error) -> ExitCode {
        let (mut message, of_ledger) =
            (format!("{error:#}"), error.downcast_ref::<ledger::Error>());
        let signs = ["Read-only file system", "readonly database", "Operation not permitted"];
        if of_ledger.is_some() && signs.iter().any(|it| message.contains(it)) {
            message += SANDBOX_ADVICE;
        }
        let code = error.downcast_ref::<ApiError>().map(|it| it.code.as_str());
        let code = code.or(of_ledger.map(|it| it.code)).unwrap_or("refused");
        match self.json {
            true => complain_in_json(&json!({ "error": ApiError::new(code, message) })),
            false => complain(message),
        }
        ExitCode::FAILURE
    }
}

pub fn exit(has_succeeded: bool) -> Outcome {
    Ok(if has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Asks on the terminal. `None` at the end of input.
pub fn ask(question: &str) -> Option<String> {
    let _ = io::stderr().write_all(muster_text::printable(question).as_bytes());
    Some(io::stdin().lines().next()?.ok()?.trim().to_owned())
}

/// Anything but yes is no.
pub fn agrees(question: &str) -> bool {
    ask(question).is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes"))
}

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Prints bytes as they are, in one write.
pub fn print_raw(bytes: impl AsRef<[u8]>) -> Outcome {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush());
    written.context("cannot write to standard output")?;
    Ok(ExitCode::SUCCESS)
}

/// Prints one line of JSON.
pub fn print_json(value: &impl Serialize) -> Outcome {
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
pub fn print_text(text: impl Display) -> Outcome {
    let mut text = printable(&text.to_string());
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    print_raw(text)
}

pub fn printable(text: &str) -> String {
    drop_controls(text, "\n\t")
}

/// Rows under a heading, in aligned columns, or `none` if there are no rows.
pub fn table<const N: usize>(
    none: &str,
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    columns(none, heading.map(str::to_owned).into(), rows.into_iter().map(Vec::from))
}

pub fn columns(
    none: &str,
    heading: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let rows = rows.map(|row| row.iter().map(|cell| blank_controls(cell)).collect());
    let rows = Vec::from_iter(std::iter::once(heading).chain(rows));
    let widest = |column: usize| rows.iter().map(|row| width(&row[column])).max();
    let widths = Vec::from_iter((0..rows[0].len()).filter_map(widest));
    let pad = |(cell, room): (&String, _)| cell.clone() + &" ".repeat(room - width(cell) + 2);
    let line = |row: &Vec<_>| {
        row.iter().zip(&widths).map(pad).collect::<String>().trim_end().to_owned() + "\n"
    };
    if rows.len() == 1 { none.to_owned() } else { rows.iter().map(line).collect() }
}

/// Cut so that a table's row stays on one line.
pub fn shortened(text: &str) -> String {
    shorten(text, 60)
}
