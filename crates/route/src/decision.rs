//! What the policy answers, and how later events and the user correct that.

use muster_declare::words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A turn that changes this many files is planned work, whatever was asked.
pub const WIDE_FILES: usize = 8;
/// So is one that changes files in this many directories.
pub const WIDE_DIRECTORIES: usize = 5;

pub(crate) const UNREAD: &str = "it is no clear question or order, so it may be a change";

words! {
    /// Ordered by how much care the work gets.
    #[derive(Default)]
    enum Route {
        /// Nothing is asked.
        #[default]
        Noop,
        /// Information is wanted, or a plan goes on.
        Direct,
        /// One small, local change.
        Guarded,
        /// Risky, large or open-ended work.
        Planned,
    }

    #[derive(Default)]
    enum PlanAction { #[default] None, Reuse, Create }

    /// The plan that a request could attach to.
    #[derive(Default)]
    enum ActivePlan {
        #[default]
        None,
        /// An unfinished plan of this pane.
        SamePane = "same-pane",
        /// An unfinished plan of another pane.
        OtherPane = "other-pane",
        /// The last plan is finished or blocked.
        Terminal,
    }

    /// In the order in which they apply.
    enum Playbook { Brainstorm, Plan, SystematicDebugging, Tdd, Verification }

    /// Who planned work suits.
    enum Execution {
        /// One agent, with you nearby.
        Single,
        /// One agent in a long run that can be resumed.
        Solo,
        /// Several agents, on independent parts.
        Team,
    }
}

impl Playbook {
    /// The instruction that an agent is given.
    pub fn text(self) -> &'static str {
        match self {
            Playbook::Brainstorm => {
                "Before building, name two or three approaches with their trade-offs, and pick one."
            }
            Playbook::Plan => {
                "Before any edit, write the steps as a to-do list, each with how it will be \
                 checked. Keep the list current."
            }
            Playbook::SystematicDebugging => {
                "Reproduce the fault, find its cause by testing one guess at a time, and fix the \
                 cause."
            }
            Playbook::Tdd => {
                "Where behaviour changes, first write a test that fails without the change."
            }
            Playbook::Verification => {
                "Before you say that it is done, run the project's checks and report what they showed."
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub route: Route,
    pub plan: PlanAction,
    pub playbooks: Vec<Playbook>,
    /// Set for planned work.
    pub execution: Option<Execution>,
    pub reasons: Vec<String>,
    /// The request is for work that can do harm, and not only for much work.
    #[serde(default)]
    pub risky: bool,
}

/// What a turn has changed so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edits {
    pub files: usize,
    /// The distinct directories that hold those files.
    pub directories: usize,
    /// One of the files, if any is protected.
    pub protected: Option<String>,
}

impl Edits {
    pub fn are_wide(&self) -> bool {
        self.files >= WIDE_FILES || self.directories >= WIDE_DIRECTORIES
    }
}

impl Decision {
    /// A decision with the playbooks that its route always has.
    pub(crate) fn new(route: Route, plan: PlanAction, reason: impl Into<String>) -> Decision {
        let playbooks = match route {
            Route::Noop | Route::Direct => Vec::new(),
            Route::Guarded => vec![Playbook::Verification],
            Route::Planned => vec![Playbook::Plan, Playbook::Verification],
        };
        let execution = (route == Route::Planned).then_some(Execution::Single);
        Decision { route, plan, playbooks, execution, reasons: vec![reason.into()], risky: false }
    }

    pub(crate) fn add_playbooks(&mut self, more: impl IntoIterator<Item = Playbook>) {
        self.playbooks.extend(more);
        self.playbooks.sort();
        self.playbooks.dedup();
    }

    /// The route's short playbook, as context for the agent.
    pub fn context(&self) -> Option<String> {
        let steps: String = self.playbooks.iter().map(|it| format!("\n- {}", it.text())).collect();
        (!steps.is_empty()).then(|| format!("muster routed this request as {}.{steps}", self.route))
    }

    /// The higher route that a turn's edits call for, if they do.
    pub fn corrected(&self, edits: &Edits) -> Option<Decision> {
        let Edits { files, directories, protected } = edits;
        let (route, reason) = match protected {
            Some(path) => (Route::Planned, format!("the turn changed {path}, which is protected")),
            None if edits.are_wide() => (
                Route::Planned,
                format!("the turn changed {files} files in {directories} directories"),
            ),
            None if *files > 0 => (Route::Guarded, "the turn changed files".to_owned()),
            None => return None,
        };
        let plan = match (self.plan, route) {
            (PlanAction::None, Route::Planned) => PlanAction::Create,
            (plan, _) => plan,
        };
        (route > self.route).then(|| {
            let mut raised = Decision::new(route, plan, reason);
            raised.add_playbooks(self.playbooks.iter().copied());
            raised.reasons.extend(self.reasons.iter().cloned());
            raised
        })
    }

    /// What a request that could not be read was, once its turn has ended and changed nothing.
    pub fn after_no_change(&self) -> Option<Decision> {
        let reason = "it could not be read, and its turn changed nothing";
        (self.reasons == [UNREAD]).then(|| Decision::new(Route::Direct, PlanAction::None, reason))
    }

    /// The decision under a route that the user chose for the pane.
    pub fn overridden(&self, route: Route, active: ActivePlan) -> Decision {
        if route == self.route {
            return self.clone();
        }
        let plan = match route {
            Route::Noop => PlanAction::None,
            _ if self.plan == PlanAction::Reuse => PlanAction::Reuse,
            Route::Planned if active == ActivePlan::SamePane => PlanAction::Reuse,
            Route::Planned => PlanAction::Create,
            Route::Direct | Route::Guarded => PlanAction::None,
        };
        Decision::new(route, plan, format!("you chose {route}; the policy said {}", self.route))
    }
}
