//! What a script can ask for, and the key under which the answer is journalled.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Role, sha256, shorten};

const DEFAULT_LABEL_CHARS: usize = 48;

/// A call's position among all the calls of one launch, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub u32);

impl fmt::Display for CallId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// `DIGEST-N`: the Nth call with this content. It names the same call in every launch of a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(String);

impl Key {
    pub(crate) fn new(digest: &str, occurrence: u32) -> Self {
        Self(format!("{digest}-{occurrence}"))
    }

    /// A form that suits file and branch names.
    pub fn short(&self) -> String {
        sha256(&self.0)[..10].to_owned()
    }
}

/// The content of a call. Its serialised form is hashed into the [`Key`], so it is a stored
/// format: a new field must be skipped while it is unset.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Call {
    Agent(Box<AgentCall>),
    Check(CheckCall),
    Approve { question: String },
    Timer { ms: u64 },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentCall {
    pub prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    /// The definition behind `agent_type`. It is content, so editing it reruns the call.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// `worktree` asks for a git worktree of the call's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolation: Option<String>,
    /// The name of a worktree that several calls of the run share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// The id of an agent manifest, in place of the run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cli: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckCall {
    /// A project check's name or a shell command. Unset, it means all the project's checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Agent,
    Check,
    Approve,
    Timer,
}

impl Call {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Agent(_) => Kind::Agent,
            Self::Check(_) => Kind::Check,
            Self::Approve { .. } => Kind::Approve,
            Self::Timer { .. } => Kind::Timer,
        }
    }

    pub(crate) fn digest(&self) -> String {
        sha256(&serde_json::json!(self).to_string())
    }

    pub(crate) fn default_label(&self) -> String {
        let text = match self {
            Self::Agent(agent) => &agent.prompt,
            Self::Check(check) => check.command.as_deref().unwrap_or("project checks"),
            Self::Approve { question } => question,
            Self::Timer { .. } => "timer",
        };
        shorten(text.trim().lines().next().unwrap_or_default(), DEFAULT_LABEL_CHARS)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    /// For agents that report no usage, so that a budget still ends the run.
    pub fn estimate(prompt: &str, answer: &str) -> Self {
        const BYTES_PER_TOKEN: u64 = 4;
        let count = |text: &str| (text.len() as u64).div_ceil(BYTES_PER_TOKEN);
        Self { input: count(prompt), output: count(answer) }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
    }
}
