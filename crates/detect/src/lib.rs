//! Agent manifests, their rules, and the state of one agent over time.
//!
//! A [`Catalog`] names the agent behind a process and hands out its [`Manifest`]. A [`Tracker`]
//! applies that manifest to a [`Screen`] whenever the pane prints. Nothing here does I/O or reads
//! the clock.

mod catalog;
mod dialog;
mod dialog_signs;
mod echo;
mod explain;
mod input_box;
mod launch;
mod limit;
mod manifest;
mod pattern;
mod process;
mod region;
mod report;
mod rules;
mod screen;
mod source;
mod tracker;
mod transcript;
mod typing;

pub use catalog::{Catalog, Problem, USER_FOLDER};
pub use dialog::{Dialog, Step};
pub use dialog_signs::looks_like_dialog;
pub use echo::Echo;
pub use explain::{EvaluatedRule, Evidence, Explanation, MatchedRule};
pub use input_box::Draft;
pub use launch::{Lasting, LaunchShape};
pub use limit::{UsageLimit, says_retrying};
pub use manifest::{Manifest, Origin};
pub use process::Process;
pub use report::StandingReports;
pub use screen::{Cursor, Look, PlainText, Screen};
pub use tracker::{Attention, Decider, Reason, Tracker};
pub use transcript::Reply;
pub use typing::{Stroke, Typing};

use muster_declare::words;

words! {
    /// What an agent is doing. `done` is not here: it is an idle agent that nobody has looked at.
    #[derive(Default)]
    #[schemars(rename = "DetectedState")]
    enum State { Idle, Working, Blocked, #[default] Unknown }
}
