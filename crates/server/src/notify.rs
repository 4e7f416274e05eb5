//! `[notify] command`: telling a person who is not at a client that something needs them.
//!
//! All that an agent wrote goes to the command's standard input, and none into its command line.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use muster_ledger::{Secrets, text};
use muster_os::child::{Bounded, End};
use muster_protocol::api::{InboxEntry, Need};
use muster_session::TerminalId;
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use crate::handle::off_loop;
use crate::{Server, inbox};

const MEMO: &str = "notified";
/// What comes within this time goes out as one message.
const GATHERING: Duration = Duration::from_secs(3);
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_LISTED: usize = 20;
const MAX_QUESTION_CHARS: usize = 500;

#[derive(Default)]
pub struct Notifier {
    planned: Option<(Instant, AbortHandle)>,
}

/// Something may have come to need a person, or the person may have left.
pub fn look_soon(server: &mut Server) {
    look_in(server, GATHERING);
}

fn look_in(server: &mut Server, delay: Duration) {
    let due = Instant::now() + delay;
    if !server.config.notify.command.is_empty()
        && server.notifier.planned.as_ref().is_none_or(|it| it.0 > due)
    {
        server
            .notifier
            .planned
            .replace((due, server.after(delay, look)))
            .inspect(|it| it.1.abort());
    }
}

/// A verdict is its worktree's, however many agents show it.
fn key(server: &Server, pane: TerminalId, entry: &InboxEntry) -> String {
    let is_verdict = matches!(entry.need, Need::FailedChecks | Need::Verdict { .. });
    match crate::work::project_of(server, pane).filter(|_| is_verdict) {
        Some(project) => format!("{} {}", project.root.display(), entry.word),
        None => format!("{} {} {} {}", entry.pane_id, entry.name, entry.word, entry.since_unix_ms),
    }
}

fn look(server: &mut Server) {
    server.notifier.planned = None;
    let urgent = inbox::entries(server).into_iter().filter(|it| it.1.urgent);
    let entries = Vec::from_iter(urgent.map(|(pane, it)| (key(server, pane, &it), it)));
    let mut told: BTreeSet<String> = server.recall_shared(MEMO).unwrap_or_default();
    if told.extract_if(.., |old| entries.iter().all(|it| it.0 != *old)).count() > 0 {
        server.remember_shared(MEMO, &told);
    }
    let news =
        Vec::from_iter(entries.iter().filter(|it| told.insert(it.0.clone())).map(|it| &it.1));
    if news.is_empty() {
        return;
    }
    let patience = Duration::from_secs_f64(server.config.notify.after_idle_minutes * 60.0);
    if let Some(left) = server.clients.idle_for().and_then(|idle| patience.checked_sub(idle)) {
        return look_in(server, left.max(Duration::from_secs(1)));
    }
    server.remember_shared(MEMO, &told);
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &server.config.notify.command])
        .env_clear()
        .envs(server.fresh_environment().iter());
    let message = format!("{}\n", message(server, &news));
    server.spawn(|_| async move {
        let ran = off_loop(move || {
            Ok(Bounded::new(shell, TIME_LIMIT).input(message).own_session().run())
        });
        match ran.await {
            Ok(Ok(finished)) if finished.end == End::Exited(0) => {}
            Ok(Ok(finished)) => log::warn!(
                "notify.command: {:?}: {}",
                finished.end,
                text::tail(&finished.stderr, 2)
            ),
            Ok(Err(error)) => log::warn!("notify.command: {error}"),
            Err(error) => log::warn!("notify.command: {error}"),
        }
    });
}

/// The first entry's fields, a `text` for people about all of them, and the rest under `entries`.
fn message(server: &Server, news: &[&InboxEntry]) -> Value {
    let (mut entries, mut lines) = (Vec::new(), Vec::new());
    for entry @ InboxEntry { name, word, repository, task, pane_id, .. } in
        news.iter().take(MAX_LISTED)
    {
        let environment = server
            .find_pane(pane_id)
            .map(|it| crate::work::environment_of(server, it))
            .unwrap_or_default();
        let secrets = Secrets::of_this_process().and(environment.iter());
        let (question, task) = (
            text::one_line(&secrets.redact(&entry.text), MAX_QUESTION_CHARS),
            task.as_ref().map(|it| secrets.redact(it)),
        );
        let place = [repository, &task].into_iter().flatten().map(|it| text::one_line(it, 60));
        let place = Some(Vec::from_iter(place).join(": "))
            .filter(|it| !it.is_empty())
            .map(|it| format!(" ({it})"));
        lines.push(format!("{name}{}, {word}: {question}", place.unwrap_or_default()));
        entries.push(json!({ "agent": name, "repository": repository, "task": task, "reason": word, "question": question, "pane_id": pane_id }));
    }
    lines
        .extend((news.len() > MAX_LISTED).then(|| format!("and {} more", news.len() - MAX_LISTED)));
    let mut message = entries[0].clone();
    (message["text"], message["count"]) = (lines.join("\n").into(), news.len().into());
    (message["machine"], message["entries"]) = (muster_os::env::host_name().into(), entries.into());
    message
}
