//! What `doctor` and `validate` find.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

words!(Ready {
    Ready = "ready",
    NotTried = "not_tried",
    /// It waits for a person, or for something optional.
    Pending = "pending",
    Problem = "problem",
});

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub name: String,
    pub status: Ready,
    pub detail: String,
    /// The command that would try it or mend it.
    pub command: Option<String>,
}

impl Finding {
    pub fn new(name: impl ToString, status: Ready, detail: impl ToString) -> Self {
        Self { name: name.to_string(), status, detail: detail.to_string(), command: None }
    }

    pub fn command(self, command: impl ToString) -> Self {
        Self { command: Some(command.to_string()), ..self }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Readiness {
    pub settings: Vec<Finding>,
    pub local_checks: Vec<Finding>,
    pub external_dependencies: Vec<Finding>,
    pub human_approvals: Vec<Finding>,
}

impl Readiness {
    pub fn groups(&self) -> [(&'static str, &[Finding]); 4] {
        [
            ("Settings accepted", &self.settings),
            ("Local checks", &self.local_checks),
            ("External dependencies", &self.external_dependencies),
            ("Human approvals", &self.human_approvals),
        ]
    }

    pub fn has_problem(&self) -> bool {
        self.groups().iter().flat_map(|group| group.1).any(|it| it.status == Ready::Problem)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    pub ok: bool,
    pub events: usize,
    pub evidence: usize,
    pub problems: Vec<String>,
}
