//! What the inspector shows of a pane: its summary, and the logs and the diff behind that.

use muster_ledger::text::{one_line, printable};
use muster_ledger::{
    CheckStatus, DecisionId, Error, EvidenceId, GoalId, Ledger, Overview, Result, Settings, Status,
    Trust,
};
use muster_protocol::api::{
    CheckProgress, InspectedCheck, InspectedDecision, InspectedEvidence, InspectedTask, Inspection,
    TrustChange,
};
use muster_session::{TerminalId, Verdict};

use super::Worktree;

const MAX_ROWS: usize = 200;
const MAX_EVIDENCE: u32 = 30;
const MAX_LINE_CHARS: usize = 300;
/// Escaped twice over, a text of this size still fits a wire frame.
const MAX_TEXT_BYTES: usize = 512 << 10;

impl Worktree {
    fn current_status(&mut self, pane: TerminalId) -> Result<Status> {
        self.refresh();
        let unread = || Error::new("ledger_error", "the ledger could not be read");
        self.status_of(pane).cloned().ok_or_else(|| self.trouble.clone().unwrap_or_else(unread))
    }

    pub fn inspect(&mut self, pane: TerminalId) -> Result<Inspection> {
        let (status, ledger) = (self.current_status(pane)?, self.ledger(Some(pane))?);
        let Some(member) = self.members.get(&pane) else { return Ok(Inspection::default()) };
        let work = self.work(pane, member);
        let Overview { mut now, done, mut next, human, mut risks } = status.overview();
        // A small job has no goal, and the ledger's advice would be to start one.
        if status.goal.is_none() {
            now.splice(..0, member.prompt.as_ref().map(|prompt| prompt.title.clone()));
            let advice = match work.ruling.verdict {
                Verdict::Verified => Some("nothing: the checks pass on these files"),
                Verdict::Checking => Some("wait for the checks"),
                Verdict::Stale => Some("run the checks again"),
                Verdict::Unchecked if status.trust == Trust::Trusted => Some("run the checks"),
                _ => None,
            };
            let gap = status.gaps.first().map(|gap| vec![gap.text.clone(), gap.command.clone()]);
            next = advice.map(|advice| vec![advice.to_owned()]).or(gap).unwrap_or(next);
        }
        risks.extend(self.trouble.iter().map(|error| error.message.clone()));
        risks.extend(self.watch.fault.clone());
        if work.ungated {
            risks.push(
                "ungated: this agent's hooks do not reach muster, so nothing can be refused".into(),
            );
        }
        let open = ledger.decisions_here()?;
        let decisions = self.decisions_for(member, &open).map(|it| InspectedDecision {
            decision_id: it.decision_id.into(),
            text: printable(&it.text),
            has_diff: self.test_hunks.contains_key(&it.decision_id),
        });
        let tasks = status.tasks.iter().take(MAX_ROWS).map(|it| InspectedTask {
            task_id: it.task_id.into(),
            title: one_line(&it.title, MAX_LINE_CHARS),
            status: it.status,
        });
        let evidence = ledger.recent_evidence(member.goal, MAX_EVIDENCE)?.into_iter();
        let evidence = evidence.map(|it| InspectedEvidence {
            evidence_id: it.evidence_id.into(),
            kind: it.kind.to_string(),
            summary: one_line(&it.summary, MAX_LINE_CHARS),
            exit_code: it.exit_code,
        });
        let untrusted = matches!(status.trust, Trust::Changed | Trust::Unpinned);
        let trust = untrusted.then(|| ledger.trust_request().ok()).flatten();
        // Nobody may trust a change of which they were shown only a part.
        let trust = trust.filter(|request| request.change.len() <= MAX_TEXT_BYTES);
        let lines = |lines: Vec<String>| {
            lines.iter().take(MAX_ROWS).map(|line| one_line(line, MAX_LINE_CHARS)).collect()
        };
        Ok(Inspection {
            project: printable(&self.project.root.to_string_lossy()),
            title: status.goal.as_ref().map(|goal| one_line(&goal.title, MAX_LINE_CHARS)),
            verdict_text: match &work.ruling.detail {
                Some(detail) => format!("{}: {detail}", work.ruling.label()),
                None => work.ruling.label().to_owned(),
            },
            route_reasons: lines(member.decision().map(|it| it.reasons).unwrap_or_default()),
            route_overridden: member.memory.chosen_route.is_some(),
            now: lines(now),
            done: lines(done),
            next: lines(next),
            human: lines(human),
            risks: lines(risks),
            tasks: tasks.collect(),
            checks: self.inspect_checks(&status),
            evidence: evidence.collect(),
            decisions: decisions.collect(),
            trust: trust.map(|it| TrustChange { digest: it.definition_sha256, change: it.change }),
            work,
        })
    }

    fn inspect_checks(&self, status: &Status) -> Vec<InspectedCheck> {
        let checks = Settings::load(&self.project.root).unwrap_or_default().checks;
        let inspected = checks.iter().take(MAX_ROWS).map(|check| {
            let mut results = status.packet.iter().flat_map(|packet| &packet.checks);
            let is_running = self.checks.running_check() == Some(&check.name);
            let result = results.find(|it| it.name == check.name && !is_running);
            let state = result.map_or(CheckStatus::NotRun, |it| it.status);
            InspectedCheck {
                name: one_line(&check.name, MAX_LINE_CHARS),
                command: one_line(&check.command, MAX_LINE_CHARS),
                status: if is_running {
                    CheckProgress::Running
                } else {
                    CheckProgress::Known(state)
                },
                stale: state != CheckStatus::NotRun && status.result.is_none(),
                duration_ms: result.map_or(0, |it| it.duration_ms),
                tail: result.and_then(|it| it.tail.clone()),
            }
        });
        inspected.collect()
    }

    pub fn check_log(&mut self, pane: TerminalId, name: &str) -> Result<String> {
        let mut results = self.current_status(pane)?.packet.into_iter().flat_map(|it| it.checks);
        let log = results.find(|it| one_line(&it.name, MAX_LINE_CHARS) == name);
        let none = || Error::new("not_found", format!("no check named {name:?} has run here"));
        self.evidence_text(log.and_then(|it| it.evidence_id).ok_or_else(none)?)
    }

    pub fn evidence_text(&self, id: EvidenceId) -> Result<String> {
        let content = self.ledger(None)?.show_evidence(id)?;
        if !content.intact {
            let message = format!("the stored copy of {id} is missing or altered");
            return Err(Error::new("evidence_damaged", message));
        }
        let text = printable(content.text.as_deref().unwrap_or("[not text]"));
        match text.len().checked_sub(MAX_TEXT_BYTES).map(|cut| text.ceil_char_boundary(cut)) {
            Some(cut) => Ok(format!("[the start is left out]\n{}", &text[cut..])),
            None => Ok(text),
        }
    }

    pub fn decision_diff(&self, id: DecisionId) -> Result<String> {
        let none = || Error::new("not_found", format!("{id} is about no diff"));
        let mut diff = printable(&self.ledger(None)?.decision_diff(id)?.ok_or_else(none)?);
        if diff.len() > MAX_TEXT_BYTES {
            diff.truncate(diff.floor_char_boundary(MAX_TEXT_BYTES));
            diff += "\n[the rest is left out]\n";
        }
        Ok(diff)
    }

    /// What changed since the goal began, or without one, all that a review shows.
    pub fn diff(&mut self, pane: TerminalId) -> Result<String> {
        let goal = self.current_status(pane)?.goal;
        let tree = self.project.snapshot()?.tree;
        let base = match goal {
            Some(goal) => self.ledger(None)?.base_tree(Some(&goal), &tree)?,
            None => self.base_of_review(pane, &tree)?,
        };
        self.project.diff(&base, &tree)
    }

    pub fn goal_to_close(&mut self, pane: TerminalId) -> Result<(Ledger, GoalId)> {
        let goal = self.current_status(pane)?.goal;
        let goal = goal.ok_or_else(|| Error::new("no_goal", "this pane has no open goal"))?;
        Ok((self.ledger(Some(pane))?, goal.goal_id))
    }
}
