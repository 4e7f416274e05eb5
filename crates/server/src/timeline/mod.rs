//! What happened to each agent, and when. It holds no words from an agent's screen.

mod journal;
mod summary;

use muster_os::now_unix_ms;
use muster_protocol::api::*;
use muster_protocol::wire::PaneFacts;
use muster_session::TerminalId;

pub use self::journal::Timeline;
use crate::api::Outcome;
use crate::{Server, inbox};

const MAX_STRIP_CELLS: usize = 200;

serve! {
    TimelineList => list,
    TimelineAway => away,
    TimelineStrips => strips,
}

pub fn started(server: &mut Server) {
    server.timeline = Timeline::open(&server.paths.session_dir);
}

fn note(server: &mut Server, pane: TerminalId, kind: Happening, detail: impl ToString) {
    let Some(facts) = server.facts(pane).filter(|_| server.session().pane(pane).is_some()) else {
        return;
    };
    let entry = TimelineEntry {
        at_unix_ms: now_unix_ms(),
        kind,
        name: server.name_of(pane),
        pane_id: Some(server.pane_id(pane)),
        repository: facts.checkout.as_ref().map(|it| it.repository.clone()),
        // When a turn begins, this may still be the task before.
        task: facts.task.clone().filter(|_| kind != Happening::Began),
        detail: detail.to_string(),
    };
    server.timeline.add(entry);
}

/// For what may have no pane: a landing, or a task that did not start.
pub fn note_about(
    server: &mut Server,
    name: &str,
    pane: Option<TerminalId>,
    kind: Happening,
    detail: &str,
) {
    match pane {
        Some(pane) => note(server, pane, kind, detail),
        None => {
            let (name, detail) = (name.to_owned(), detail.to_owned());
            server.timeline.add(TimelineEntry {
                at_unix_ms: now_unix_ms(),
                kind,
                name,
                pane_id: None,
                repository: None,
                task: None,
                detail,
            });
        }
    }
}

pub fn turn_began(server: &mut Server, pane: TerminalId) {
    note(server, pane, Happening::Began, "");
}

pub fn turn_ended(server: &mut Server, pane: TerminalId) {
    let Some(facts) = server.facts(pane) else { return };
    let pause = facts.agent.as_ref().and_then(|it| it.pause.clone());
    match (pause, facts.attention.as_ref().map(|it| it.reason)) {
        (Some(pause), _) => note(server, pane, Happening::Paused, pause.text),
        (_, Some(AttentionReason::Error)) => note(server, pane, Happening::Failed, "error"),
        (_, Some(AttentionReason::Question)) => note(server, pane, Happening::Blocked, "question"),
        _ => note(server, pane, Happening::Finished, ""),
    }
}

pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    let Some(now) = server.facts(pane).filter(|it| it.agent.is_some()) else {
        return;
    };
    let reason = |facts: &PaneFacts| facts.attention.as_ref().map(|it| it.reason);
    let ruling = |facts: &PaneFacts| {
        let ruling = facts.work.as_ref().map(|it| &it.ruling);
        ruling
            .filter(|it| {
                matches!(it.verdict, Verdict::Verified | Verdict::Failed | Verdict::NeedsHuman)
            })
            .map(|it| it.label())
    };
    type Holds<'a> = &'a dyn Fn(&PaneFacts) -> bool;
    let conditions: [(Happening, Holds); 4] = [
        (Happening::Blocked, &|it| it.status() == Status::Blocked),
        (Happening::Failed, &|it| reason(it) == Some(AttentionReason::Crashed)),
        (Happening::Stalled, &|it| matches!(it.concern, Some(Concern::Stalled { .. }))),
        (Happening::Slept, &PaneFacts::is_asleep),
    ];
    let mut news = Vec::new();
    for (kind, holds) in conditions {
        match (holds(before), holds(now), kind) {
            (false, true, Happening::Blocked | Happening::Failed) => {
                news.push((kind, reason(now).map_or("", AttentionReason::word)))
            }
            (false, true, _) => news.push((kind, "")),
            (true, false, Happening::Blocked) => news.push((Happening::Answered, "")),
            (true, false, Happening::Slept) => news.push((Happening::Woke, "")),
            _ => {}
        }
    }
    news.extend(
        ruling(now).filter(|it| Some(*it) != ruling(before)).map(|it| (Happening::Verdict, it)),
    );
    news.into_iter().for_each(|(kind, detail)| note(server, pane, kind, detail));
}

fn list(server: &Server, request: TimelineList) -> Outcome<TimelineReply> {
    let is_meant = |it: &&TimelineEntry| {
        request
            .name
            .as_ref()
            .is_none_or(|name| it.name == *name || it.pane_id.as_ref() == Some(name))
    };
    let entries = Vec::from_iter(
        server.timeline.since(request.since_unix_ms.unwrap_or(0)).filter(is_meant).cloned(),
    );
    if let Some(name) = request.name.as_ref().filter(|name| {
        server.find_target(name).is_err() && server.timeline.since(0).find(is_meant).is_none()
    }) {
        refuse!("agent_not_found", "the timeline has no agent or pane called {name:?}");
    }
    let mut waiting = Vec::from_iter(inbox::entries(server).into_iter().map(|it| it.1));
    waiting.retain(|it| {
        request.name.as_ref().is_none_or(|name| it.name == *name || it.pane_id == *name)
    });
    Ok(TimelineReply { summary: summary::of(entries.iter(), &waiting, now_unix_ms()), entries })
}

fn away(server: &Server, request: TimelineAway) -> Outcome<AwayReply> {
    let since = request
        .away_ms
        .map_or(server.timeline.absence_began(), |it| now_unix_ms().saturating_sub(it));
    let waiting = Vec::from_iter(inbox::entries(server).into_iter().map(|it| it.1));
    let news = Some(since).filter(|since| server.timeline.since(*since).next().is_some());
    Ok(AwayReply {
        summary: news
            .map(|since| summary::of(server.timeline.since(since), &waiting, now_unix_ms()))
            .unwrap_or_default(),
    })
}

fn strips(server: &Server, request: TimelineStrips) -> Outcome<StripsReply> {
    let cells = request.cells.clamp(1, MAX_STRIP_CELLS);
    let mut strips =
        summary::strips(server.timeline.since(0), now_unix_ms(), request.span_ms, cells);
    strips.retain(|pane_id, _| server.find_pane(pane_id).is_ok());
    Ok(StripsReply { strips })
}
