//! Whether an agent at work gets anywhere: stalls, retries and budgets.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use muster_declare::patterns;
use muster_os::now_unix_ms;
use muster_protocol::api::{Concern, amount, span};
use muster_protocol::wire::{Activity, AlertKind};
use muster_session::{Status, TerminalId};
use serde::{Deserialize, Serialize};

use super::Reading;
use crate::memos::Lasts;
use crate::{Server, agents, usage};

const BUDGET_MEMO: &str = "budget";
const PROGRESS_MEMO: &str = "progress";
/// A command is busy from this share of a core on.
const BUSY_PERCENT: u64 = 1;
/// A retry is announced this near the end of the screen.
const LAST_LINES: usize = 14;

patterns! {
    /// A line that moves by itself: a spinner's, with its changing verb and its counts, or a tip.
    SPINNER = r"(?i)…|[⠁-⣿]|\b(?:esc|escape|ctrl\+c)\b.{0,12}(?:interrupt|cancel|stop)|\btip:";
    TIMER = r"[0-9.]+ ?(?:[smh]|sec|min)s?\b|[0-9]+:[0-9]{2}";
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Of the screen less what moves by itself.
    signs: u64,
    quiet: Duration,
}

/// What the pane's task has spent since it began, or since a person let it go on.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Spent {
    task: Option<String>,
    working_ms: u64,
    tokens_before: u64,
}

pub(super) fn status_changed(server: &mut Server, pane: TerminalId, status: Status) {
    restart_clock(server, pane);
    if status != Status::Working {
        server.update_facts(pane, |facts| {
            facts.activity = None;
            facts.concern.take_if(|it| matches!(it, Concern::Stalled { .. }));
        });
    }
}

/// The pane has shown that it gets somewhere.
pub fn restart_clock(server: &mut Server, pane: TerminalId) {
    if server.vitals.progress.remove(&pane).is_some_and(|it| !it.quiet.is_zero()) {
        server.remember(pane, PROGRESS_MEMO, Lasts::Process, &Progress::default());
    }
}

pub fn note_edit(server: &mut Server, pane: TerminalId, path: &str) {
    let name = muster_session::clean_label(path.rsplit('/').next().unwrap_or(path));
    server.update_facts(pane, |facts| {
        facts.activity = name.filter(|_| facts.status() == Status::Working).map(Activity::Editing)
    });
}

pub(super) fn examine(
    server: &mut Server,
    pane: TerminalId,
    before: Option<&Reading>,
    now: &Reading,
) {
    let Some(state) = server.panes.get(&pane) else { return };
    let lines = state.terminal.screen_text();
    let mut hasher = DefaultHasher::new();
    for line in lines.iter().filter(|line| !SPINNER.is_match(line)) {
        TIMER
            .replace_all(line, "")
            .chars()
            .filter(|c| c.is_alphanumeric())
            .for_each(|c| c.hash(&mut hasher));
    }
    state.terminal.screen_top().0.hash(&mut hasher);
    let last = Vec::from_iter(
        lines.iter().rev().filter(|it| !it.trim().is_empty()).take(LAST_LINES).map(String::as_str),
    );
    let (signs, is_retrying) = (hasher.finish(), muster_detect::says_retrying(&last.join("\n")));
    let is_busy = before.is_some_and(|before| has_busy_command(server, pane, before, now));

    let round = before.map_or(Duration::ZERO, |it| now.at - it.at);
    let last =
        server.vitals.progress.get(&pane).copied().or_else(|| server.recall(pane, PROGRESS_MEMO));
    let quiet = last.filter(|it| it.signs == signs && !is_busy).map(|it| it.quiet + round);
    let progress = Progress { signs, quiet: quiet.unwrap_or_default() };
    match quiet {
        // A crash does not make a stall a new one.
        Some(_) => server.remember(pane, PROGRESS_MEMO, Lasts::Process, &progress),
        None => restart_clock(server, pane),
    }
    server.vitals.progress.insert(pane, progress);
    let (quiet, limit) = (progress.quiet, minutes(server.config.agents.stall_minutes));
    let is_stalled = !limit.is_zero() && quiet >= limit;
    let mut is_news = false;
    server.update_facts(pane, |facts| {
        facts.activity.take_if(|it| *it == Activity::Retrying);
        facts.activity = is_retrying.then_some(Activity::Retrying).or(facts.activity.take());
        facts.concern.take_if(|it| !is_stalled && matches!(it, Concern::Stalled { .. }));
        is_news = is_stalled && facts.concern.is_none();
        if is_news {
            let quiet_ms = quiet.as_millis() as u64;
            facts.concern =
                Some(Concern::Stalled { since_unix_ms: now_unix_ms() - quiet_ms, quiet_ms });
        }
    });
    if is_news {
        let (title, body) = (
            format!("{} has stalled", server.name_of(pane)),
            format!("No progress for {}", span(quiet.as_millis() as u64)),
        );
        server.alert(AlertKind::Request.about(Some(pane), title, body));
    }
    spend(server, pane, round);
}

fn minutes(count: f64) -> Duration {
    Duration::from_secs_f64(count * 60.0)
}

fn has_busy_command(server: &Server, pane: TerminalId, before: &Reading, now: &Reading) -> bool {
    let own = agents::own_processes(server, pane);
    let Some(root) = own.first().copied().or(server.panes.get(&pane).map(|it| it.pid)) else {
        return false;
    };
    let commands =
        now.table.tree(root, |_| false).into_iter().skip(1).filter(|it| !own.contains(&it.pid));
    let used: u64 = commands
        .map(|it| it.cpu_ms.saturating_sub(before.table.get(it.pid).map_or(0, |it| it.cpu_ms)))
        .sum();
    used > 0 && used * 100 >= BUSY_PERCENT * (now.at - before.at).as_millis() as u64
}

fn paid_tokens(server: &Server, pane: TerminalId) -> u64 {
    let usage = server.facts(pane).and_then(|it| it.usage.as_ref());
    usage.map_or(0, |it| it.tokens().saturating_sub(it.cached_tokens))
}

/// The task gets its whole budget again.
pub fn renew_budget(server: &mut Server, pane: TerminalId) {
    let task = server.facts(pane).and_then(|it| it.task.clone());
    server.remember(
        pane,
        BUDGET_MEMO,
        Lasts::Pane,
        &Spent { task, working_ms: 0, tokens_before: paid_tokens(server, pane) },
    );
}

fn spend(server: &mut Server, pane: TerminalId, time: Duration) {
    let (most_time, most_tokens) =
        (minutes(server.config.agents.budget_minutes), server.config.agents.budget_tokens);
    if most_time.is_zero() && most_tokens == 0 {
        return;
    }
    let task = server.facts(pane).and_then(|it| it.task.as_ref());
    let Some(mut spent) =
        server.recall::<Spent>(pane, BUDGET_MEMO).filter(|it| it.task.as_ref() == task)
    else {
        return renew_budget(server, pane);
    };
    spent.working_ms += time.as_millis() as u64;
    server.remember(pane, BUDGET_MEMO, Lasts::Pane, &spent);
    let tokens = paid_tokens(server, pane).saturating_sub(spent.tokens_before);
    let used = match () {
        _ if !most_time.is_zero() && spent.working_ms >= most_time.as_millis() as u64 => {
            span(spent.working_ms)
        }
        _ if most_tokens > 0 && tokens >= most_tokens => format!("{} tokens", amount(tokens)),
        _ if most_tokens > 0 => return usage::read_soon(server, pane),
        _ => return,
    };
    agents::pause::interrupt(
        server,
        pane,
        format!("interrupted after {used}, the budget for a task"),
    );
    renew_budget(server, pane);
}
