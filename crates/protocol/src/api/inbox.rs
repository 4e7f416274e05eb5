//! The inbox's rules: what waits for a human in one session, and in which order.

use muster_config::WORKFLOW_AGENT;
use muster_session::{Reason, Ruling, Session, TerminalId};

use super::*;
use crate::wire::{Decision, PaneFacts};

operations! {
    /// List all that waits for a person, the most pressing first.
    "inbox.list" InboxList(Empty) -> InboxReply, Reads, |_| Nothing;
}

replies! {
    "inbox" InboxReply { entries: Vec<InboxEntry> }
}

records! {
    struct InboxEntry {
        pane_id: String,
        /// Its agent's, or its task's.
        name: String,
        repository?: Option<String>,
        task?: Option<String>,
        #[serde(flatten)]
        need: Need,
        /// What people are shown for it, such as `permission` or `tests changed`.
        word: String,
        text: String,
        /// A finished turn is listed too, but nothing is held up by it.
        urgent: bool,
        since_unix_ms: u64,
    }
}

variants! {
    #[serde(tag = "kind")]
    enum Need {
        /// With `question`, the agent shows a dialog that `agent.answer` answers.
        Agent { reason: AttentionReason, question?: Option<Question> },
        FailedChecks,
        /// The verdict is `needs_human`, and no open decision stands for that.
        Verdict { reason: Reason },
        Decision { decision: Decision },
        /// Finished work that nobody has reviewed, landed or dismissed.
        Review,
        /// A branch is held, or its pull request fails. `log` has the files or the end of the log.
        Landing { reason?: Option<LandingReason>, log?: Option<String>, url?: Option<String> },
        /// A task of `muster new` has failed to start, or waits for one that will not land by itself.
        Task,
        /// Another attempt at the same task has landed, so this one can be discarded.
        Beaten { by: String },
        /// The agents in these panes, which one usage limit or a budget has stopped. `agent.resume` has them go on.
        Paused { cause: PauseCause, pane_ids: Vec<String>, resets_at_unix_ms?: Option<u64>, will_resume?: bool },
        Concern { concern: Concern },
    }
}

impl Need {
    fn is_urgent(&self) -> bool {
        !matches!(
            self,
            Self::Review
                | Self::Beaten { .. }
                | Self::Paused { will_resume: true, .. }
                | Self::Agent { reason: AttentionReason::Finished, .. }
        )
    }

    fn word(&self) -> &'static str {
        match self {
            Self::Agent { reason, .. } => reason.word(),
            Self::FailedChecks => "failed",
            Self::Review => "to review",
            Self::Task => "not started",
            Self::Beaten { .. } => "beaten",
            Self::Paused { cause: PauseCause::UsageLimit, .. } => "limited",
            Self::Paused { cause: PauseCause::Budget, .. } => "over budget",
            Self::Concern { concern: Concern::Stalled { .. } } => "stalled",
            Self::Concern { concern: Concern::Runaway { .. } } => "runaway",
            Self::Concern { concern: Concern::MemoryShort { .. } } => "low memory",
            Self::Landing { url: Some(_), .. } => "PR failed",
            Self::Landing { .. } => "held",
            Self::Verdict { reason } => reason.label(),
            Self::Decision { decision } if decision.test_hunks.is_some() => {
                Reason::TestsChanged.label()
            }
            Self::Decision { .. } => Reason::Decision.label(),
        }
    }
}

impl InboxEntry {
    /// Whether its pane's own agent is held up, and not something that the pane only carries.
    pub fn is_about_its_pane(&self) -> bool {
        self.urgent
            && !matches!(
                self.need,
                Need::Task | Need::Concern { concern: Concern::MemoryShort { .. } }
            )
    }

    /// The key to sort by: what is urgent comes first, and then the longest wait.
    pub fn rank(&self) -> impl Ord + use<> {
        (!self.urgent, self.since_unix_ms)
    }
}

/// The entries in order, each with its pane's terminal.
pub fn inbox<'a>(
    session: &Session,
    facts_of: impl Fn(TerminalId) -> Option<&'a PaneFacts>,
) -> Vec<(TerminalId, InboxEntry)> {
    let known = |terminal| Some((terminal, session.pane(terminal)?.id, facts_of(terminal)?));
    let mut panes: Vec<_> = session.panes().filter_map(known).collect();
    // Panes of one project share its decisions, which go to the first: a run that asked.
    panes.sort_by_key(|(.., facts)| !is_waiting_run(facts));
    let (mut entries, mut listed) = (Vec::new(), Vec::new());
    for (terminal, pane_id, facts) in panes {
        let mut needs = Vec::from_iter(
            match (
                pause_of(facts, &pane_id.to_string()).or_else(|| need_of(facts)),
                review_of(facts),
            ) {
                _ if let Some(beaten) = defeat_of(facts) => Some(beaten),
                (Some(need), review)
                    if review.is_none()
                        || need.0.is_urgent()
                        || matches!(need.0, Need::Paused { .. }) =>
                {
                    Some(need)
                }
                (_, review) => review,
            },
        );
        needs.extend(facts.concern.as_ref().map(concern_of));
        for decision in &facts.decisions {
            if !listed.contains(&decision) {
                listed.push(decision);
                let need = Need::Decision { decision: decision.clone() };
                needs.push((need, decision.text.clone(), decision.since_unix_ms));
            }
        }
        let entry = |(need, text, since_unix_ms): (Need, String, u64)| InboxEntry {
            pane_id: pane_id.to_string(),
            name: agent_name(session, terminal, facts).to_owned(),
            repository: facts.checkout.as_ref().map(|it| it.repository.clone()),
            task: facts.task_or_title().map(String::from),
            word: need.word().to_owned(),
            urgent: need.is_urgent(),
            need,
            text,
            since_unix_ms,
        };
        let stuck = facts.backlog.iter().filter(|it| it.stuck).map(|it| InboxEntry {
            name: it.name.clone(),
            repository: Some(it.repository.clone()),
            task: Some(it.task.clone()),
            ..entry((Need::Task, format!("{}: {}", it.name, it.detail), it.since_unix_ms))
        });
        entries.extend(needs.into_iter().map(entry).chain(stuck).map(|it| (terminal, it)));
    }
    entries.sort_by_key(|(_, entry)| entry.rank());
    join_limits(entries, |pane| Some(&facts_of(pane)?.agent.as_ref()?.kind))
}

/// Whether a pane's work has come to a halt for a person. A dialog or a usage limit is only a pause.
pub fn is_held_up(facts: &PaneFacts) -> bool {
    let is_limited = |it: &Pause| it.cause == PauseCause::UsageLimit;
    let pause = facts.agent.as_ref().and_then(|it| it.pause.as_ref());
    let is_at_rest = !matches!(facts.status(), Status::Working | Status::Blocked);
    let needs_person =
        || !facts.decisions.is_empty() || need_of(facts).is_some_and(|it| it.0.is_urgent());
    matches!(facts.concern, Some(Concern::Stalled { .. }))
        || pause.map_or_else(|| is_at_rest && needs_person(), |it| !is_limited(it))
}

/// All that one usage limit has stopped are one entry: agents of a kind that reset together.
fn join_limits<'a>(
    all: Vec<(TerminalId, InboxEntry)>,
    kind_of: impl Fn(TerminalId) -> Option<&'a String>,
) -> Vec<(TerminalId, InboxEntry)> {
    const TOGETHER_MS: u64 = 5 * 60_000;
    let limit = |entry: &InboxEntry| match entry.need {
        Need::Paused { cause: PauseCause::UsageLimit, resets_at_unix_ms, .. } => {
            Some(resets_at_unix_ms)
        }
        _ => None,
    };
    let mut joined = Vec::<(TerminalId, InboxEntry)>::new();
    for (pane, entry) in all {
        let is_same = |(other, first): &&mut (TerminalId, InboxEntry)| {
            let resets =
                limit(first).zip(limit(&entry)).filter(|_| kind_of(*other) == kind_of(pane));
            resets.is_some_and(|(ours, theirs)| {
                ours.zip(theirs).is_none_or(|(a, b)| a.abs_diff(b) <= TOGETHER_MS)
            })
        };
        match limit(&entry).and_then(|_| joined.iter_mut().find(is_same)) {
            Some((_, InboxEntry { need: Need::Paused { pane_ids, .. }, name, .. })) => {
                pane_ids.push(entry.pane_id);
                *name = format!("{name}, {}", entry.name);
            }
            _ => joined.push((pane, entry)),
        }
    }
    joined
}

fn concern_of(concern: &Concern) -> (Need, String, u64) {
    let (text, since) = match concern {
        Concern::Stalled { since_unix_ms, quiet_ms } => {
            let quiet = span(*quiet_ms);
            (
                format!(
                    "It is at work, but with no output, edit or busy command for over {quiet}."
                ),
                since_unix_ms,
            )
        }
        Concern::Runaway { process, pid, memory_bytes, since_unix_ms } => (
            format!(
                "{process} (process {pid}) is using up the memory: over {} MB.",
                memory_bytes >> 20
            ),
            since_unix_ms,
        ),
        Concern::MemoryShort { idle, since_unix_ms } => (
            format!(
                "Memory is short, so new tasks and checks wait. Idle agents that could sleep: {}.",
                idle.len()
            ),
            since_unix_ms,
        ),
    };
    (Need::Concern { concern: concern.clone() }, text, *since)
}

/// A workflow run waits only in `approve()`, which is listed as a decision.
fn is_waiting_run(facts: &PaneFacts) -> bool {
    let is_run = facts.agent.as_ref().is_some_and(|agent| agent.kind == WORKFLOW_AGENT);
    is_run && facts.status() == Status::Blocked
}

fn pause_of(facts: &PaneFacts, pane_id: &str) -> Option<(Need, String, u64)> {
    let agent = facts.agent.as_ref().filter(|it| it.status != Status::Blocked)?;
    let Pause { cause, text, resets_at_unix_ms, will_resume } = agent.pause.clone()?;
    Some((
        Need::Paused { cause, pane_ids: vec![pane_id.to_owned()], resets_at_unix_ms, will_resume },
        text,
        agent.since_unix_ms,
    ))
}

fn defeat_of(facts: &PaneFacts) -> Option<(Need, String, u64)> {
    let is_discarded =
        facts.work.as_ref().and_then(|it| it.review.as_ref()).is_some_and(|it| it.discarded);
    let attempt = facts.attempt.as_ref().filter(|_| !is_discarded && facts.landing.is_none())?;
    let by = attempt.beaten_by.clone()?;
    Some((
        Need::Beaten { by: by.clone() },
        format!("{by} has landed; discard this attempt?"),
        attempt.started_unix_ms,
    ))
}

/// A decision about the work stands for its review, until it is answered.
fn review_of(facts: &PaneFacts) -> Option<(Need, String, u64)> {
    let work = facts
        .work
        .as_ref()
        .filter(|_| facts.status() != Status::Working && facts.awaits_review())?;
    let review = work.review.as_ref()?;
    let is_asked = work.ruling.reason.is_some() && !facts.decisions.is_empty();
    let since = review.waiting_since_unix_ms.filter(|_| !is_asked)?;
    let conflicts = work.conflict_line().map(|it| format!("; {it}")).unwrap_or_default();
    Some((Need::Review, format!("{}, {}{conflicts}", work.ruling.label(), review.size), since))
}

/// What one pane's agent needs apart from decisions, with its text and since when.
fn need_of(facts: &PaneFacts) -> Option<(Need, String, u64)> {
    if is_waiting_run(facts) {
        return None;
    }
    let agent = facts.agent.as_ref();
    let question = agent.and_then(|agent| agent.question.clone());
    let attention = facts.attention.as_ref().map(|attention| {
        let need = Need::Agent { reason: attention.reason, question: question.clone() };
        (need, attention.text.clone(), attention.since_unix_ms)
    });
    if facts.attention.as_ref().is_some_and(|it| it.reason != AttentionReason::Finished) {
        return attention;
    }
    // A question about a landing is listed as the decision, or the verdict, that it is.
    let is_stuck =
        |it: &&Landing| it.needs_person() && !it.reason.is_some_and(LandingReason::awaits_answer);
    let is_at_rest = !matches!(facts.status(), Status::Working | Status::Blocked);
    if let Some(landing) = facts.landing.as_ref().filter(is_stuck).filter(|_| is_at_rest) {
        let Landing { reason, log, url, .. } = landing.clone();
        let need = Need::Landing { reason, log, url };
        return Some((need, landing.detail.clone(), landing.since_unix_ms));
    }
    let since = agent.map(|it| it.since_unix_ms);
    let since = since.or(facts
        .landing
        .as_ref()
        .filter(|it| it.needs_person())
        .map(|it| it.since_unix_ms))?;
    let Ruling { verdict, reason, detail } =
        facts.work.as_ref().map(|work| work.ruling.clone()).unwrap_or_default();
    match (facts.status(), reason) {
        (Status::Working, _) => None,
        (Status::Blocked, _) => {
            let text = question.as_ref().map(|question| question.text.clone()).unwrap_or_default();
            Some((Need::Agent { reason: AttentionReason::Permission, question }, text, since))
        }
        _ if verdict == Verdict::Failed => {
            let text =
                detail.unwrap_or_else(|| "The turn is over, but the checks fail.".to_owned());
            Some((Need::FailedChecks, text, since))
        }
        (_, Some(Reason::Decision | Reason::TestsChanged)) if !facts.decisions.is_empty() => {
            attention
        }
        (_, Some(reason)) => Some((Need::Verdict { reason }, detail.unwrap_or_default(), since)),
        // Landing a turn's work has dealt with that turn.
        _ => attention.filter(|(.., ended)| {
            let is_later =
                |it: &Landing| it.state == LandingState::Landed && it.since_unix_ms >= *ended;
            !facts.landing.as_ref().is_some_and(is_later)
        }),
    }
}
