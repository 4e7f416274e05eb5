//! A manifest's `[usage]` table. A field is named by its path in a record, such as `message.id`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// Fields, each with the value that it must have.
pub(crate) type Condition = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    /// The first whose variable the agent has.
    pub(crate) folder: Vec<String>,
    /// A pattern for the transcripts in that folder, which hold a JSON record on each line.
    pub(crate) files: String,
    /// Those of sub-agents, in a folder that is named like the transcript.
    pub(crate) more_files: Option<String>,
    /// A JSON file whose `session` field names the conversation of the process `{pid}`.
    pub(crate) of_process: Option<String>,
    /// `false` if a transcript does not say which directory it is about.
    pub(crate) names_directory: Option<bool>,
    pub(crate) database: Option<Database>,
    /// The conversation's id, in the first record that has it.
    pub(crate) session: String,
    pub(crate) when: Condition,
    pub(crate) unless: Condition,
    /// A record replaces an earlier one with the same id.
    pub(crate) id: Option<String>,
    /// Each record holds the sums so far.
    pub(crate) running_sums: bool,
    pub(crate) input: Vec<String>,
    pub(crate) cached: Vec<String>,
    pub(crate) output: Vec<String>,
    /// In US dollars.
    pub(crate) cost: Option<String>,
    /// The default is `input`.
    pub(crate) context: Option<String>,
    pub(crate) window: Option<String>,
    pub(crate) limited: Option<Limited>,
    pub(crate) plans: Vec<Plan>,
}

/// SQLite in place of files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Database {
    pub file: String,
    /// Gives conversations' ids, from a time, a directory and the start of a prompt.
    pub find: String,
    /// Gives each record's id, time and JSON, from a conversation's id and a time.
    pub records: String,
}

/// The record of a refusal at a usage limit. Times are in Unix seconds.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limited {
    pub when: Condition,
    pub resets: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Plan {
    /// In percent.
    pub used: String,
    pub minutes: String,
    pub resets: String,
}

pub(crate) fn field<'a>(record: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(record, |value, name| &value[name])
}

pub(crate) fn holds(condition: &Condition, record: &Value) -> bool {
    !condition.is_empty() && condition.iter().all(|(path, value)| field(record, path) == value)
}
