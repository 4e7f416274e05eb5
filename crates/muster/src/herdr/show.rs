//! Makes a command's API call, and shows the reply in herdr's forms.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use muster_protocol::api::*;
use serde_json::{Value, json};

use crate::call::request_id;
use crate::output::{self, print_json, print_raw, print_text};
use crate::{Context, Outcome};

impl Context {
    /// Prints the whole reply, on one line.
    pub fn reply(&self, method: impl Into<Method>) -> Outcome {
        let method = method.into();
        let id = request_id(method.description);
        match self.api().and_then(|api| api.call_json(method)) {
            Ok(mut result) => {
                if super::is_through_link() {
                    as_herdr_says_it(&mut result);
                }
                print_json(&json!({ "id": id, "result": result }))
            }
            Err(error) => refuse(id, error),
        }
    }

    /// Hands the reply to `show`, under `--json` too, or reports the refusal.
    pub fn ask<O: Operation>(&self, it: O, show: impl FnOnce(O::Reply) -> Outcome) -> Outcome {
        let reply = self.api().and_then(|api| api.call(it));
        reply.map_or_else(|error| refuse(request_id(O::DESCRIPTION), error), show)
    }

    /// The same, unless `--json` asks for the whole reply.
    pub fn show<O: Operation>(&self, it: O, show: impl FnOnce(O::Reply) -> Outcome) -> Outcome {
        if self.json { self.reply(it) } else { self.ask(it, show) }
    }

    pub fn silent(&self, it: impl Operation) -> Outcome {
        self.show(it, |_| Ok(ExitCode::SUCCESS))
    }

    /// Prints a table on a terminal, and else the whole reply.
    pub fn list<O: Operation>(&self, it: O, table: fn(O::Reply) -> String) -> Outcome {
        match output::is_terminal() {
            true => self.show(it, |reply| print_text(table(reply))),
            false => self.reply(it),
        }
    }
}

/// herdr's tools compare the server's version, and the source of a conversation, with herdr's.
fn as_herdr_says_it(value: &mut Value) {
    if value.get("protocol").is_some() && value.get("version").is_some() {
        value["version"] = super::version_for_herdrs_users().into();
    }
    if let Some(source) = value.pointer_mut("/agent_session/source") {
        *source = source.as_str().unwrap_or_default().replacen("muster:", "herdr:", 1).into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(as_herdr_says_it),
        Value::Object(fields) => fields.values_mut().for_each(as_herdr_says_it),
        _ => {}
    }
}

/// Says so on standard error when there is more than it prints, unless that was asked for.
pub fn print_read(read: Read, rows_asked: Option<usize>) -> Outcome {
    let printed = print_raw(read.text);
    match rows_asked {
        _ if !read.truncated => {}
        None if io::stderr().is_terminal() => {
            eprintln!("muster: there are earlier rows; --lines N or --all prints them");
        }
        Some(rows) if rows > MAX_READ_ROWS => eprintln!(
            "muster: a read is at most {MAX_READ_ROWS} rows; --before-row {} prints those before",
            read.first_row.unwrap_or_default()
        ),
        _ => {}
    }
    printed
}

/// Reports an error on standard error: as a sentence to a person, as the envelope to a program.
pub fn refuse(id: String, error: ApiError) -> Outcome {
    match io::stderr().is_terminal() {
        true => output::complain(format!("{} ({})", error.message, error.code)),
        false => output::complain_in_json(&json!({ "id": id, "error": error })),
    }
    Ok(ExitCode::FAILURE)
}
