//! The one door from a run to the world.

use std::io;

use serde::Deserialize;
use serde_json::Value;

use crate::{Call, CallId, Entry, Key, Role, Source, Tokens};

/// Errors given as `String` are thrown into the script, which may catch them.
pub trait Host {
    /// Begins a task without waiting for it. Its outcome must come from [`Host::wait`].
    fn start(&mut self, task: Task);

    /// Blocks until a task ends or the run is told to stop.
    fn wait(&mut self) -> Wake;

    /// Appends to the journal. An error ends the run, since it could not be resumed.
    fn record(&mut self, entry: Entry) -> io::Result<()>;

    /// Finds the script behind a `workflow()` call.
    fn load(&mut self, reference: &Reference) -> Result<Source, String>;

    /// Finds the definition behind an `agentType`.
    fn role(&mut self, name: &str) -> Result<Role, String>;

    /// Serves `service(name, input)`, which scripts see only if [`crate::Plan::services`] is set.
    /// These calls are not journalled, so a resume repeats them.
    fn serve(&mut self, name: &str, input: Value) -> Result<Value, String>;
}

#[derive(Clone, Debug)]
pub struct Task {
    pub id: CallId,
    pub key: Key,
    pub label: String,
    pub phase: Option<String>,
    /// For an agent, `prompt` already holds the role and the errors of an earlier attempt.
    pub call: Call,
}

pub enum Wake {
    Finished(CallId, Outcome),
    Stop,
}

#[derive(Debug)]
pub enum Outcome {
    /// An agent's final text, not yet validated.
    Answer { text: String, tokens: Tokens },
    /// The value of a check, an approval or a timer. A `volatile` one holds only for this tree.
    Value { value: Value, volatile: bool },
    /// The agent failed or was skipped: the call gives `null`.
    Failed { error: String, tokens: Tokens },
    /// The call could not be made at all: it throws.
    Refused(String),
}

/// The first argument of `workflow()`.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Reference {
    Name(String),
    Path {
        #[serde(rename = "scriptPath")]
        script_path: String,
    },
}
