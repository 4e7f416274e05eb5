//! The route policy: a pure function from a request to a route and a plan action.
//!
//! A request is read in four steps. `text` sets aside what is pasted or quoted, `clause` cuts the
//! rest into clauses and finds what each one does, `policy` decides between talk, a question and
//! an order, and `scope` weighs an order's risk and size. Every word comes from `vocabulary`.

mod clause;
mod cost;
mod decision;
mod lexicon;
mod policy;
mod scope;
mod spelling;
mod text;
mod vocabulary;

pub use crate::decision::{
    ActivePlan, Decision, Edits, Execution, PlanAction, Playbook, Route, WIDE_DIRECTORIES,
    WIDE_FILES,
};
pub use crate::policy::Policy;
pub use crate::text::MAX_REQUEST_CHARS;
pub use crate::vocabulary::VocabularyError;

/// Where a user's vocabulary files lie, in the config folder.
pub const USER_FOLDER: &str = "routes";
/// Where a project's lie, from its root.
pub const PROJECT_FOLDER: &str = ".muster/routes";
