//! The inbox: all that waits for a human, on every machine, longest wait first.

use muster_config::WORKFLOW_AGENT;
use muster_protocol::wire::{Decision, PaneFacts, Question};
use muster_session::{AttentionReason, Reason, Ruling, Status, Verdict};

use super::{Dialog, Millis, PaneKey, ServerId, Standing, State};
use crate::widget::Field;

#[derive(Debug, Default)]
pub struct Inbox {
    /// The selection follows its entry as others come and go, and else keeps its position.
    pub selected: Option<Need>,
    pub position: usize,
    /// A reply to the selected entry as it was when typing began.
    pub reply: Option<Field>,
    /// Keys go straight to the selected entry's pane.
    pub typing: bool,
    /// Until when the selected entry is too new to have been read.
    pub unread_until: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NeedKind {
    Agent(AttentionReason, Option<Question>),
    FailedChecks,
    /// The verdict is `needs_human`, and no open decision stands for that.
    Verdict(Reason),
    Decision(Decision),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub server: ServerId,
    pub pane: Option<PaneKey>,
    pub kind: NeedKind,
    pub text: String,
    pub since: Millis,
}

impl Need {
    pub fn word(&self) -> &'static str {
        match &self.kind {
            NeedKind::Agent(reason, _) => reason.word(),
            NeedKind::FailedChecks => "failed",
            NeedKind::Verdict(reason) => reason.label(),
            NeedKind::Decision(Decision { test_hunks: Some(_), .. }) => {
                Reason::TestsChanged.label()
            }
            NeedKind::Decision(_) => Reason::Decision.label(),
        }
    }

    pub fn standing(&self) -> Standing {
        match self.kind {
            NeedKind::Agent(AttentionReason::Finished, _) => Standing::Done,
            NeedKind::Agent(AttentionReason::Crashed, _) => Standing::Crashed,
            NeedKind::Agent(AttentionReason::Error, _) => Standing::Error,
            NeedKind::Agent(AttentionReason::Question, None) => Standing::Question,
            NeedKind::Agent(..) => Standing::Blocked,
            NeedKind::FailedChecks => Standing::Failed,
            _ => Standing::Question,
        }
    }

    pub fn question(&self) -> Option<&Question> {
        match &self.kind {
            NeedKind::Agent(_, question) => question.as_ref(),
            _ => None,
        }
    }

    /// The option, from 1, that a digit, `y` or `n` picks. Of several that agree, the first is
    /// the narrowest.
    pub fn option_for(&self, typed: char) -> Option<usize> {
        let options = &self.question()?.options;
        let words: &[&str] = match typed {
            'y' => &["yes", "allow"],
            'n' => &["no", "reject", "deny"],
            _ => {
                return Some(typed.to_digit(10)? as usize)
                    .filter(|n| (1..=options.len()).contains(n));
            }
        };
        let agrees = |option: &String| {
            let first = option.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            words.contains(&first.to_lowercase().as_str())
        };
        options.iter().position(agrees).map(|index| index + 1)
    }

    /// Whether there is an agent to read a typed reply.
    pub fn takes_reply(&self) -> bool {
        matches!(self.kind, NeedKind::Agent(..) | NeedKind::FailedChecks | NeedKind::Verdict(_))
            && self.standing() != Standing::Crashed
// Enter after the text could approve a dialog that was not understood.
&& (self.standing() != Standing::Blocked || self.question().is_some())
    }

    /// A finished turn is listed too, last, but nothing is held up by it.
    pub fn is_urgent(&self) -> bool {
        self.standing().needs_human()
    }

    fn is_same_entry(&self, other: &Self) -> bool {
        let both_agents =
            matches!((&self.kind, &other.kind), (NeedKind::Agent(..), NeedKind::Agent(..)));
        (self.server, self.pane) == (other.server, other.pane)
            && (both_agents || self.kind == other.kind)
    }
}

impl Inbox {
    pub fn position_in(&self, needs: &[Need]) -> usize {
        let found = needs
            .iter()
            .position(|need| self.selected.as_ref().is_some_and(|s| s.is_same_entry(need)));
        found.unwrap_or(self.position.min(needs.len().saturating_sub(1)))
    }
}

/// A workflow run waits only in `approve()`, which is listed as a decision.
fn is_waiting_run(facts: &PaneFacts) -> bool {
    let is_run = facts.agent.as_ref().is_some_and(|agent| agent.kind == WORKFLOW_AGENT);
    is_run && facts.status() == Status::Blocked
}

/// What one pane's agent needs, apart from decisions, with the server's time.
fn need_of(facts: &PaneFacts) -> Option<(NeedKind, String, u64)> {
    if is_waiting_run(facts) {
        return None;
    }
    let agent = facts.agent.as_ref();
    let question = agent.and_then(|agent| agent.question.clone());
    let attention = facts.attention.as_ref().map(|attention| {
        (
            NeedKind::Agent(attention.reason, question.clone()),
            attention.text.clone(),
            attention.since_unix_ms,
        )
    });
    if facts
        .attention
        .as_ref()
        .is_some_and(|attention| attention.reason != AttentionReason::Finished)
    {
        return attention;
    }
    let since = agent?.since_unix_ms;
    let Ruling { verdict, reason, detail } =
        facts.work.as_ref().map(|work| work.ruling.clone()).unwrap_or_default();
    match (facts.status(), reason) {
        (Status::Working, _) => None,
        (Status::Blocked, _) => {
            let text = question.as_ref().map(|question| question.text.clone()).unwrap_or_default();
            Some((NeedKind::Agent(AttentionReason::Permission, question), text, since))
        }
        _ if verdict == Verdict::Failed => {
            let text =
                detail.unwrap_or_else(|| "The turn is over, but the checks fail.".to_owned());
            Some((NeedKind::FailedChecks, text, since))
        }
        (_, Some(Reason::Decision | Reason::TestsChanged)) if !facts.decisions.is_empty() => {
            attention
        }
        (_, Some(reason)) => Some((NeedKind::Verdict(reason), detail.unwrap_or_default(), since)),
        _ => attention,
    }
}

impl State {
    /// The pane whose live view in the inbox has the keys.
    pub fn typed_in_inbox(&self) -> Option<PaneKey> {
        let Some(Dialog::Inbox(inbox)) = &self.dialog else { return None };
        inbox.selected.as_ref().filter(|_| inbox.typing)?.pane
    }

    /// How many entries hold something up.
    pub fn urgent_count(&self) -> usize {
        self.needs().iter().filter(|need| need.is_urgent()).count()
    }

    pub fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        for (id, server) in self.each_server() {
            let mut decisions = Vec::new();
            // Panes of one project share its decisions, which go to the first: a run that asked.
            let mut panes = Vec::from_iter(server.session.panes());
            panes.sort_by_key(|pane| !server.panes.get(pane).is_some_and(is_waiting_run));
            for pane in panes {
                let Some(facts) = server.panes.get(&pane) else { continue };
                let fresh: Vec<_> =
                    facts.decisions.iter().filter(|d| !decisions.contains(d)).collect();
                let open = fresh
                    .iter()
                    .map(|d| (NeedKind::Decision((*d).clone()), d.text.clone(), d.since_unix_ms));
                needs.extend(need_of(facts).into_iter().chain(open).map(|(kind, text, since)| {
                    Need {
                        server: id,
                        pane: Some(id.key(pane)),
                        kind,
                        text,
                        since: server.local_time(since),
                    }
                }));
                decisions.extend(fresh);
            }
        }
        needs.sort_by_key(|need| (!need.is_urgent(), need.since));
        needs
    }
}
