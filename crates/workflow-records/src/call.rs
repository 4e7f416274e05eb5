//! How a call is named and counted.

use std::fmt;
use std::ops::AddAssign;

use muster_declare::{records, words};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sha256;

/// A call's position among all the calls of one launch, from 1.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[schemars(rename = "WorkflowCallId")]
pub struct CallId(pub u32);

impl fmt::Display for CallId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// `DIGEST-N`: the Nth call with this content. It names the same call in every launch of a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowKey")]
pub struct Key(String);

impl Key {
    pub fn new(digest: &str, occurrence: u32) -> Self {
        Self(format!("{digest}-{occurrence}"))
    }

    /// A form that suits file and branch names.
    pub fn short(&self) -> String {
        sha256(&self.0)[..10].to_owned()
    }
}

records! {
    #[derive(Copy, Default, Eq)]
    #[schemars(rename = "WorkflowTokens")]
    struct Tokens { input: u64, output: u64 }
}

words! {
    #[schemars(rename = "WorkflowKind")]
    enum Kind { Agent, Check, Approve, Timer }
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
