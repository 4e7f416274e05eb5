//! What a script can ask for.

use muster_text::shorten;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Kind, Role, sha256};

const DEFAULT_LABEL_CHARS: usize = 48;

/// The content of a call. Its serialised form is hashed into the [`Key`](crate::Key), so it is a stored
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
