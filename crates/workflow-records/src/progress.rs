//! The state of a run, folded from its journal. Displays and `--json` all read this.

use std::collections::BTreeMap;

use muster_declare::{records, words};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::journal::{Entry, Failure, Heading, Launch, Level, Status};
use crate::{CallId, Kind, Tokens};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowProgress")]
pub struct Progress {
    pub run_id: String,
    pub name: String,
    pub status: Status,
    pub value: Value,
    pub error: Option<Failure>,
    pub usage: Usage,
    pub budget: Option<u64>,
    pub started_unix_ms: u64,
    /// The phase that the script entered or called into last.
    pub phase: Option<String>,
    pub phases: Vec<String>,
    #[serde(serialize_with = "values", deserialize_with = "by_id")]
    #[schemars(with = "Vec<CallProgress>")]
    pub calls: BTreeMap<CallId, CallProgress>,
    pub logs: Vec<Note>,
}

fn values<S: serde::Serializer>(
    calls: &BTreeMap<CallId, CallProgress>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(calls.values())
}

fn by_id<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<CallId, CallProgress>, D::Error> {
    let calls = Vec::<CallProgress>::deserialize(deserializer)?;
    Ok(calls.into_iter().map(|call| (call.heading.call, call)).collect())
}

records! {
    /// What the latest launch used. Reused calls cost no tokens.
    #[derive(Default)]
    #[schemars(rename = "WorkflowUsage")]
    struct Usage {
        agent_count: usize,
        agents_done: usize,
        agents_error: usize,
        agents_reused: usize,
        input_tokens: u64,
        output_tokens: u64,
        duration_ms: u64,
    }

    #[schemars(rename = "WorkflowCallProgress")]
    struct CallProgress {
        #[serde(flatten)]
        heading: Heading,
        state: CallState,
        tokens: Tokens,
        error: Option<String>,
    }

    #[schemars(rename = "WorkflowNote")]
    struct Note { level: Level, text: String }
}

words! {
    #[schemars(rename = "WorkflowCallState")]
    enum CallState {
        Running,
        Done,
        Reused,
        Failed,
        /// The run ended first.
        Unfinished,
    }
}

impl Progress {
    pub fn new(launch: &Launch) -> Self {
        Self {
            run_id: launch.run_id.clone(),
            name: launch.name.clone(),
            status: Status::Running,
            value: Value::Null,
            error: None,
            usage: Usage::default(),
            budget: launch.settings.budget,
            started_unix_ms: launch.unix_ms,
            phase: None,
            phases: launch.phases.clone(),
            calls: BTreeMap::new(),
            logs: Vec::new(),
        }
    }

    pub fn apply(&mut self, entry: &Entry) {
        match entry {
            Entry::Launched(launch) => *self = Self::new(launch),
            Entry::Phase { title } => self.enter(title),
            Entry::Note { level, text } => {
                self.logs.push(Note { level: *level, text: text.clone() });
            }
            Entry::Started(heading) => self.add(heading, CallState::Running),
            Entry::Reused(heading) => self.add(heading, CallState::Reused),
            Entry::Result { call, value, tokens, .. } => {
                let kind = self.calls.get(call).map(|call| call.heading.kind);
                let error = match kind {
                    Some(Kind::Check) if value["ok"] == false => {
                        Some(format!("exit code {}", value["exit_code"]))
                    }
                    Some(Kind::Approve) if *value == false => Some("rejected".into()),
                    _ => None,
                };
                self.finish(*call, *tokens, error);
            }
            Entry::Failed { call, error, tokens } => {
                self.finish(*call, *tokens, Some(error.clone()));
            }
            Entry::Ended { ending, unix_ms, .. } => {
                self.value = ending.value.clone();
                self.error = ending.error.clone();
                self.usage.duration_ms = unix_ms.saturating_sub(self.started_unix_ms);
                self.end(ending.status);
            }
            Entry::Unknown => {}
        }
    }

    pub fn end(&mut self, status: Status) {
        self.status = status;
        for call in self.calls.values_mut().filter(|call| call.state == CallState::Running) {
            call.state = CallState::Unfinished;
        }
    }

    pub fn calls_in(&self, state: CallState) -> impl Iterator<Item = &CallProgress> {
        self.calls.values().filter(move |call| call.state == state)
    }

    fn enter(&mut self, title: &str) {
        if !self.phases.iter().any(|known| known == title) {
            self.phases.push(title.to_owned());
        }
        self.phase = Some(title.to_owned());
    }

    fn add(&mut self, heading: &Heading, state: CallState) {
        if heading.kind == Kind::Timer {
            return;
        }
        if let Some(title) = &heading.phase {
            self.enter(title);
        }
        if heading.kind == Kind::Agent {
            self.usage.agent_count += 1;
            self.usage.agents_reused += usize::from(state == CallState::Reused);
        }
        let (heading, tokens) = (heading.clone(), Tokens::default());
        self.calls.insert(heading.call, CallProgress { heading, state, tokens, error: None });
    }

    fn finish(&mut self, id: CallId, tokens: Tokens, error: Option<String>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let usage = &mut self.usage;
        if call.heading.kind == Kind::Agent {
            usage.agents_done += usize::from(error.is_none());
            usage.agents_error += usize::from(error.is_some());
        }
        usage.input_tokens = usage.input_tokens.saturating_add(tokens.input);
        usage.output_tokens = usage.output_tokens.saturating_add(tokens.output);
        call.state = if error.is_some() { CallState::Failed } else { CallState::Done };
        call.tokens = tokens;
        call.error = error;
    }
}
