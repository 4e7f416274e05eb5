//! Makes a command's API call, and shows the reply in herdr's forms.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use muster_os::env;
use muster_os::paths::Paths;
use muster_protocol::api::*;
use serde_json::{Value, json};

use crate::call::{self, Api};
use crate::context::Context;
use crate::output::{self, Output, print_json, print_raw, print_text};

/// A request, and what its success prints unless `--json` asks for the whole reply.
pub struct Call {
    method: Method,
    show: Option<Show>,
}

type Show = Box<dyn FnOnce(Value) -> anyhow::Result<ExitCode>>;

impl Call {
    /// Prints the whole reply, on one line.
    pub fn json(method: impl Into<Method>) -> Self {
        Self { method: method.into(), show: None }
    }

    pub fn silent(method: impl Into<Method>) -> Self {
        Self { method: method.into(), show: Some(Box::new(|_| Ok(ExitCode::SUCCESS))) }
    }

    /// Prints the text of a read, verbatim, for which so many rows were asked.
    pub fn read(operation: impl Operation<Reply = PaneReadReply>, rows: Option<usize>) -> Self {
        Self::showing(operation, move |reply| print_read(reply.read, rows))
    }

    /// Prints a table on a terminal, and else the whole reply.
    pub fn list<O: Operation>(operation: O, table: fn(O::Reply) -> String) -> Self {
        if !output::is_terminal() {
            return Self::json(operation);
        }
        Self::showing(operation, move |reply| print_text(table(reply)))
    }

    pub fn showing<O: Operation>(
        operation: O,
        show: impl FnOnce(O::Reply) -> anyhow::Result<ExitCode> + 'static,
    ) -> Self {
        let show =
            |result| show(serde_json::from_value(result).map_err(ApiError::protocol_mismatch)?);
        Self { method: operation.into(), show: Some(Box::new(show)) }
    }
}

/// How a command was called.
pub struct Caller<'a> {
    pub context: &'a Context,
    pub json: bool,
}

impl Caller<'_> {
    pub fn make(&self, Call { method, show }: Call) -> anyhow::Result<ExitCode> {
        let id = call::request_id(method.description);
        match (Api::new(self.context).and_then(|api| api.call_json(method)), show) {
            (Ok(result), Some(show)) if !self.json => show(result),
            (Ok(mut result), _) => {
                if super::is_through_link() {
                    as_herdr_says_it(&mut result);
                }
                print_json(&json!({ "id": id, "result": result }))
            }
            (Err(error), _) => Ok(refuse(id, error)),
        }
    }

    /// Hands the reply to `show`, under `--json` too, or reports the refusal.
    pub fn ask<O: Operation>(
        &self,
        operation: O,
        show: impl FnOnce(O::Reply) -> anyhow::Result<ExitCode>,
    ) -> anyhow::Result<ExitCode> {
        let reply = Api::new(self.context).and_then(|api| api.call(operation));
        reply.map_or_else(|error| Ok(refuse(call::request_id(O::DESCRIPTION), error)), show)
    }

    /// The pane that this command runs in.
    pub fn pane(&self) -> Option<String> {
        self.own("PANE_ID")
    }

    /// The workspace that this command runs in.
    pub fn workspace(&self) -> Option<String> {
        self.own("WORKSPACE_ID")
    }

    /// In another session, the same id is a stranger's.
    fn own(&self, variable: &str) -> Option<String> {
        let socket = |session| Paths::resolve(session).ok().map(|paths| paths.api_socket);
        let session = self.context.session.as_deref();
        env::var(variable).filter(|_| session.is_none() || socket(session) == socket(None))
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
fn print_read(read: Read, rows_asked: Option<usize>) -> anyhow::Result<ExitCode> {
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
pub fn refuse(id: String, error: ApiError) -> ExitCode {
    if io::stderr().is_terminal() {
        let message = format!("{} ({})", error.message, error.code);
        return Output::default().refuse(&ApiError { message, ..error });
    }
    crate::output::complain_in_json(&json!({ "id": id, "error": error }));
    ExitCode::FAILURE
}
