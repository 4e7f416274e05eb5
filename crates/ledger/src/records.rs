//! How each kind of record is indexed in the store.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::{Index, Record};
use crate::*;

/// What some patterns covered when they were first protected in a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Protection {
    pub protection_id: ProtectionId,
    pub worktree: String,
    pub position: Position,
    pub patterns: Vec<String>,
    /// Absent when another worktree has protected all of these patterns before.
    pub tree: Option<String>,
    /// The covered files that git ignores, and that the tree therefore lacks.
    pub ignored: Fingerprints,
}

macro_rules! records {
    ($($type:ident, $kind:literal, $id:ident: $id_type:ident, |$it:ident| $index:expr;)+) => {
        $(impl Record for $type {
            const KIND: &'static str = $kind;
            type Id = $id_type;

            fn id(&self) -> $id_type {
                self.$id
            }

            fn index(&self) -> Index {
                let $it = self;
                $index
            }
        })+

        /// The id and the index of a record in an event, unless `kind` is not that of a record.
        pub(crate) fn index_of(kind: &str, body: &Value) -> serde_json::Result<Option<(u32, Index)>> {
            match kind {
                $($kind => $type::deserialize(body).map(|it| Some((it.id().into(), it.index()))),)+
                _ => Ok(None),
            }
        }
    };
}

/// The tag of unfinished goals and of open decisions.
pub(crate) const OPEN: &str = "open";

records! {
    Goal, "goal", goal_id: GoalId, |it| Index::new(None, if it.is_unfinished() { OPEN } else { "" });
    Task, "task", task_id: TaskId, |it| Index::new(Some(it.goal_id), "");
    Criterion, "criterion", criterion_id: CriterionId, |it| Index::new(Some(it.goal_id), "");
    Evidence, "evidence", evidence_id: EvidenceId,
        |it| Index::new(it.goal_id, it.worktree.as_deref().unwrap_or_default());
    Decision, "decision", decision_id: DecisionId, |it| Index::new(it.goal_id, it.status);
    Pin, "pin", pin_id: PinId, |it| Index::new(None, &it.worktree);
    Protection, "protection", protection_id: ProtectionId, |it| Index::new(None, &it.worktree);
    Run, "run", run_id: RunId, |it| Index::new(it.goal_id, &it.worktree);
}
