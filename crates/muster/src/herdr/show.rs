//! Makes a command's API call, and shows the reply in herdr's forms.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use muster_os::env;
use muster_os::paths::Paths;
use muster_protocol::api::{ApiError, MAX_READ_ROWS, Method};
use serde_json::{Value, json};

use crate::call::{self, Api};
use crate::context::Context;
use crate::output::{self, Output, print_json, print_raw, print_text};

/// A request, and what its success prints.
pub enum Call {
    /// The whole reply, on one line.
    Json(Method),
    /// Nothing.
    Silent(Method),
    /// The text of a read, verbatim, for which so many rows were asked.
    Read(Method, Option<usize>),
    /// A table on a terminal, and else the whole reply.
    List(Method, fn(&Value) -> String),
}

/// How a command was called.
pub struct Caller<'a> {
    pub context: &'a Context,
    pub json: bool,
}

impl Caller<'_> {
    pub fn make(&self, call: Call) -> anyhow::Result<ExitCode> {
        let envelope = |id, result| print_json(&json!({ "id": id, "result": result }));
        match call {
            Call::Silent(method) if !self.json => self.ask(method, |_, _| Ok(ExitCode::SUCCESS)),
            Call::Read(method, rows) if !self.json => {
                self.ask(method, |_, result| print_read(&result["read"], rows))
            }
            Call::List(method, table) if !self.json && output::is_terminal() => {
                self.ask(method, |_, result| print_text(table(&result)))
            }
            Call::Json(method)
            | Call::Silent(method)
            | Call::Read(method, _)
            | Call::List(method, _) => self.ask(method, envelope),
        }
    }

    /// Hands the request's id and its result to `show`, or reports the refusal.
    pub fn ask(
        &self,
        method: Method,
        show: impl FnOnce(String, Value) -> anyhow::Result<ExitCode>,
    ) -> anyhow::Result<ExitCode> {
        let id = call::request_id(&method);
        match Api::new(self.context).and_then(|api| api.call_json(method)) {
            Ok(result) => show(id, result),
            Err(error) => Ok(refuse(id, error)),
        }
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

/// Says so on standard error when there is more than it prints, unless that was asked for.
fn print_read(read: &Value, rows_asked: Option<usize>) -> anyhow::Result<ExitCode> {
    let printed = print_raw(read["text"].as_str().unwrap_or_default());
    match rows_asked {
        _ if read["truncated"] != true => {}
        None if io::stderr().is_terminal() => {
            eprintln!("muster: there are earlier rows; --lines N or --all prints them");
        }
        Some(rows) if rows > MAX_READ_ROWS => eprintln!(
            "muster: a read is at most {MAX_READ_ROWS} rows; --before-row {} prints those before",
            read["first_row"]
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
