//! The handoff: what a fresh agent needs to carry on, in about 1,000 tokens.

use std::fmt::Write;

use crate::{Actor, GoalId, Ledger, Result, Status, request::Handoff, text};

/// Bytes follow tokens more evenly across languages than characters do.
const MAX_BYTES: usize = 3600;
const MAX_LINE_BYTES: usize = 200;

impl Ledger {
    pub fn handoff(&self, id: Option<GoalId>) -> Result<Handoff> {
        let status = self.status(self.meant_goal(id)?)?;
        let goal_id = status.goal.as_ref().map(|goal| goal.goal_id);
        let changes = match (status.goal.as_ref().and_then(|goal| goal.base.as_ref()), &status.tree)
        {
            (Some(base), Some(tree)) => self.project.changes(&base.tree, tree)?,
            _ => Vec::new(),
        };
        let evidence = self.recent_evidence(goal_id, 5)?;
        let overview = status.overview();
        let open = status.tasks.iter().filter(|task| !task.status.is_settled());
        let answered = status.decisions.iter().filter(|it| it.answered_at.is_some()).rev();
        let checks = crate::Settings::load(&self.project.root).unwrap_or_default().checks;
        let sections = [
            ("Human needed", overview.human),
            ("Risks", overview.risks),
            (
                "Open tasks",
                open.map(|it| format!("{} [{}] {}", it.task_id, it.status, it.title)).collect(),
            ),
            (
                "Criteria",
                status
                    .criteria
                    .iter()
                    .map(|it| {
                        let state = if it.met { "met" } else { "unmet" };
                        format!("{} [{state}] {}", it.criterion.criterion_id, it.criterion.text)
                    })
                    .collect(),
            ),
            (
                "Decided",
                answered
                    .map(|it| format!("{} {}: {}", it.decision_id, it.status, it.text))
                    .collect(),
            ),
            ("Done", overview.done),
            ("Checks", checks.iter().map(|it| format!("{}: {}", it.name, it.command)).collect()),
            (
                "Changed since the goal began",
                changes.iter().map(|it| format!("{} ({})", it.path, it.change)).collect(),
            ),
            (
                "Recent evidence",
                evidence
                    .iter()
                    .map(|it| format!("{} [{}] {}", it.evidence_id, it.kind, it.summary))
                    .collect(),
            ),
        ];
        let mut fitting = (0..=8).rev().map(|items| render(&status, &sections, items));
        let handoff = fitting.find(|text| text.len() <= MAX_BYTES).unwrap_or_default();
        Ok(Handoff { goal_id, verdict: status.ruling.verdict, next: status.next, handoff })
    }
}

fn cut(line: &str, bytes: usize) -> String {
    text::shorten_bytes(&text::one_line(line, bytes + 1), bytes)
}

fn render(status: &Status, sections: &[(&str, Vec<String>)], items: usize) -> String {
    let mut out = match &status.goal {
        Some(goal) => {
            format!("Goal {} ({}): {}\n", goal.goal_id, goal.status, cut(&goal.title, 600))
        }
        None => "No goal is open.\n".to_owned(),
    };
    let who = if status.next.actor == Actor::Human { "a human must" } else { "an agent may" };
    let (command, reason) = (&status.next.command, cut(&status.next.reason, 300));
    let _ =
        writeln!(out, "Verdict: {}\nNext ({who}): {command}\nWhy: {reason}", status.verdict_line());
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        let _ = writeln!(out, "\n{heading}:");
        for line in lines.iter().take(items) {
            let _ = writeln!(out, "- {}", cut(line, MAX_LINE_BYTES));
        }
        if lines.len() > items {
            let _ = writeln!(out, "- {} more left out", lines.len() - items);
        }
    }
    out + "\nOnly `muster verify` makes work verified. `muster goal show` has the rest.\n"
}
