//! Harnesses: the roles, workflow and trigger skill of one domain, and the manifest that lists
//! them. All here works on [`Files`] in memory; the command line reads and writes them.

mod audit;
mod blueprint;
mod build;
mod registry;
mod render;

use std::collections::BTreeMap;

pub use audit::{Drift, audit};
pub use blueprint::check_name;
pub use build::{Changes, Draft, Survey, Unbuildable};
pub use registry::{Mode, Registry};

/// Texts by their path from the project's root.
pub type Files = BTreeMap<String, String>;

pub const MANIFEST: &str = ".charlie/manifest.json";
pub const POINTER: &str = "CLAUDE.md";
/// Besides those two files, a harness lives only in these folders.
pub const FOLDERS: [&str; 4] =
    [".claude/agents", ".claude/skills", ".claude/workflows", ".charlie/schemas"];

fn role_path(role: &str) -> String {
    format!(".claude/agents/{role}.md")
}

fn skill_path(domain: &str, role: &str) -> String {
    format!(".claude/skills/{domain}-{role}/SKILL.md")
}

fn trigger_path(domain: &str) -> String {
    skill_path(domain, "harness")
}

fn workflow_path(domain: &str) -> String {
    format!(".claude/workflows/{domain}.js")
}

fn schema_path(domain: &str, stage: &str) -> String {
    format!(".charlie/schemas/{domain}.{stage}.json")
}

/// A text as it counts for comparing: a checkout with CRLF endings has not drifted.
fn normalized(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn fingerprint(text: &str) -> String {
    crate::sha256(&normalized(text))
}
