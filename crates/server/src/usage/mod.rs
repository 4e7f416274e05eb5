//! What each agent's work costs: tokens from its own records, and time from its states.

mod book;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use muster_os::{now_unix_ms, process};
use muster_protocol::api::{AttentionReason, SessionKind, Status, UsageList, UsageReply};
use muster_protocol::wire::PaneFacts;
use muster_session::TerminalId;
use muster_usage::{Clues, Conversation, Cursor, News, Shape};
use serde::{Deserialize, Serialize};

use self::book::{Account, Book, Spending};
use crate::api::Outcome;
use crate::handle::off_loop;
use crate::memos::Lasts;
use crate::store::{Name, Store};
use crate::{Handle, Server, agents, work};

const STORE: Name = Name { file: "usage.json", version: 1, what: "The record of usage" };
const MEMO: &str = "conversation";
/// An agent writes its records a moment after its screen shows that the turn is over.
const READS_AFTER_TURN_MS: [u64; 2] = [250, 2000];
/// It may write its prompt this long before its screen shows that it is at work.
const TURN_LAG_MS: u64 = 5000;
const MAX_CURSORS: usize = 1000;
/// The file is written this long after a change, so that many changes are one write.
const SAVE_DELAY: Duration = Duration::from_secs(5);

serve! {
    UsageList => list,
}

#[derive(Default)]
pub struct Meters {
    /// Read from the disk when it is first needed.
    kept: Option<Kept>,
    store: Store,
    is_save_planned: bool,
    panes: HashMap<TerminalId, Meter>,
    /// One transcript is read at a time, so that none is counted twice.
    reading: Rc<tokio::sync::Mutex<()>>,
}

/// The two are saved together, so after a crash the book gets exactly what the cursors read again.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Kept {
    book: Book,
    /// The one that was read last is at the end.
    cursors: Vec<(Conversation, Cursor)>,
}

#[derive(Default)]
struct Meter {
    turn_began_unix_ms: Option<u64>,
    window: Option<u64>,
    is_read_planned: bool,
    spell: Option<Spell>,
}

/// A time of working or of waiting for a person that has not ended, and so is not booked yet.
struct Spell {
    account: Account,
    since_unix_ms: u64,
    is_working: bool,
}

/// Books a spell whose agent is gone. A turn that was cut off leaves its tokens unknown.
fn cut_spell(server: &mut Server, pane: TerminalId) {
    let Some(spell) = server.usage.panes.get_mut(&pane).and_then(|it| it.spell.take()) else {
        return;
    };
    let lasted = now_unix_ms().saturating_sub(spell.since_unix_ms);
    let spending = match spell.is_working {
        true => Spending { working_ms: lasted, has_unknown_turns: true, ..Spending::default() },
        false => Spending { waiting_ms: lasted, ..Spending::default() },
    };
    kept(server).book.add(spell.account, spending);
    plan_save(server);
}

fn kept(server: &mut Server) -> &mut Kept {
    let kept = server.usage.kept.take().unwrap_or_else(|| STORE.load(server));
    server.usage.kept.insert(kept)
}

fn plan_save(server: &mut Server) {
    if !std::mem::replace(&mut server.usage.is_save_planned, true) {
        server.after(SAVE_DELAY, save);
    }
}

fn save(server: &mut Server) {
    if std::mem::take(&mut server.usage.is_save_planned)
        && let Some(kept) = STORE.encode(&server.usage.kept)
    {
        server.usage.store.save_to_disk(server, &STORE, &kept);
    }
}

pub fn flush(server: &mut Server) {
    for pane in Vec::from_iter(server.usage.panes.keys().copied()) {
        cut_spell(server, pane);
    }
    save(server);
    server.usage.store.flush(server, &STORE);
}

fn book(server: &mut Server, pane: TerminalId, at_unix_ms: u64, spending: Spending) {
    if let Some(account) = book::account(server, pane, at_unix_ms) {
        kept(server).book.add(account, spending);
        plan_save(server);
    }
}

pub fn note_window(server: &mut Server, pane: TerminalId, window: Option<u64>) {
    let meter = server.usage.panes.entry(pane).or_default();
    meter.window = window.or(meter.window);
}

pub fn turn_began(server: &mut Server, pane: TerminalId) {
    server.usage.panes.entry(pane).or_default().turn_began_unix_ms = Some(now_unix_ms());
}

pub fn turn_ended(server: &mut Server, pane: TerminalId) {
    let has_records = agents::manifest(server, pane).is_some_and(|it| it.usage().is_some());
    server.spawn(move |handle| async move {
        for pause in READS_AFTER_TURN_MS.into_iter().filter(|_| has_records) {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            read(&handle, pane).await;
        }
        handle.with(|server| {
            if server.facts(pane).is_some_and(|it| it.usage.is_none()) {
                book(
                    server,
                    pane,
                    now_unix_ms(),
                    Spending { has_unknown_turns: true, ..Spending::default() },
                );
            }
        });
    });
}

pub fn read_soon(server: &mut Server, pane: TerminalId) {
    if !std::mem::replace(&mut server.usage.panes.entry(pane).or_default().is_read_planned, true) {
        server.spawn(move |handle| async move {
            read(&handle, pane).await;
            handle.with(|server| {
                server.usage.panes.get_mut(&pane).map(|it| it.is_read_planned = false)
            });
        });
    }
}

pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    cut_spell(server, pane);
    server.usage.panes.remove(&pane);
}

/// The time that an agent has spent working or waiting for a person, in the state that it is in.
fn time_spent(facts: &PaneFacts) -> Option<(u64, Spending)> {
    let (agent, since) = (facts.agent.as_ref()?, |at: u64| now_unix_ms().saturating_sub(at));
    let asking = facts
        .attention
        .as_ref()
        .filter(|it| it.reason != AttentionReason::Finished && agent.pause.is_none());
    match (agent.status, asking) {
        (Status::Working, _) => Some((
            agent.since_unix_ms,
            Spending { working_ms: since(agent.since_unix_ms), ..Spending::default() },
        )),
        (_, Some(it)) => Some((
            it.since_unix_ms,
            Spending { waiting_ms: since(it.since_unix_ms), ..Spending::default() },
        )),
        _ => None,
    }
}

pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    let Some(now) = server.facts(pane) else { return };
    let has_left = now.agent.is_none() && now.usage.is_some();
    let (since, is_working) = (time_spent(now).map(|it| it.0), now.status() == Status::Working);
    let ended = time_spent(before).filter(|it| since != Some(it.0));
    if book::account(server, pane, 0).is_none() {
        cut_spell(server, pane);
    } else {
        ended.into_iter().for_each(|(since, spending)| book(server, pane, since, spending));
        let spell = since.and_then(|since_unix_ms| {
            let account = book::account(server, pane, since_unix_ms)?;
            Some(Spell { account, since_unix_ms, is_working })
        });
        server.usage.panes.entry(pane).or_default().spell = spell;
    }
    if has_left {
        server.remember(pane, MEMO, Lasts::Pane, &None::<Conversation>);
        server.update_facts(pane, |facts| facts.usage = None);
    }
}

fn clues(server: &Server, pane: TerminalId) -> Option<(Shape, Clues)> {
    let manifest = agents::manifest(server, pane)?;
    let shape = manifest.usage()?.clone().try_into();
    let shape =
        shape.inspect_err(|error| log::warn!("[usage] of {}: {error}", manifest.id())).ok()?;
    let (pids, told) = (
        agents::own_processes(server, pane),
        agents::conversation(server, pane).filter(|_| agents::is_told_by_hook(server, pane)),
    );
    let began = server.usage.panes.get(&pane).and_then(|it| it.turn_began_unix_ms);
    let others = server.panes.iter().filter(|(id, it)| **id != pane && it.facts.agent.is_some());
    let clues = Clues {
        environment: work::environment_of(server, pane),
        directory: process::cwd(*pids.first()?)?,
        pids,
        transcript: agents::transcript(server, pane).cloned(),
        id: told.filter(|it| it.kind == SessionKind::Id).map(|it| it.value.clone()),
        prompt: began.and(agents::last_prompt(server, pane)).map(String::from),
        since_unix_ms: began.unwrap_or(0).saturating_sub(TURN_LAG_MS),
        known: server.recall(pane, MEMO),
        taken: others.filter_map(|(id, _)| server.recall(*id, MEMO)).collect(),
    };
    Some((shape, clues))
}

/// Takes in what the pane's agent has added to its records.
pub async fn read(handle: &Handle, pane: TerminalId) -> Option<()> {
    let turns = handle.with(|server| Rc::clone(&server.usage.reading));
    let _turn = turns.lock().await;
    let (shape, clues) = handle.with(|server| clues(server, pane))?;
    let (shape, conversation) =
        off_loop(move || Ok(shape.locate(&clues).map(|found| (shape, found)))).await.ok()??;
    let known =
        handle.with(|server| kept(server).cursors.iter().find(|it| it.0 == conversation).cloned());
    let (conversation, mut cursor) = known.unwrap_or((conversation, Cursor::default()));
    let read = off_loop(move || Ok((cursor.read(&shape, &conversation), conversation, cursor)))
        .await
        .ok()?;
    handle.with(|server| match read {
        (Ok(news), conversation, cursor) => take_in(server, pane, conversation, cursor, news),
        (Err(error), ..) => {
            log::warn!("cannot read the usage of {}: {error}", server.pane_id(pane));
            server.update_facts(pane, |facts| facts.usage = None);
        }
    });
    Some(())
}

fn take_in(
    server: &mut Server,
    pane: TerminalId,
    conversation: Conversation,
    mut cursor: Cursor,
    news: News,
) {
    cursor.window = cursor.window.or(server.usage.panes.get(&pane).and_then(|it| it.window));
    for (time, tokens) in news.tokens {
        book(
            server,
            pane,
            time.map_or(now_unix_ms(), |it| it as u64),
            Spending { tokens: Some(tokens), ..Spending::default() },
        );
    }
    let (usage, cursors) = (cursor.usage(), &mut kept(server).cursors);
    cursors.retain(|it| it.0 != conversation);
    cursors.push((conversation.clone(), cursor));
    cursors.drain(..cursors.len().saturating_sub(MAX_CURSORS));
    server.remember(pane, MEMO, Lasts::Pane, &conversation);
    let path = conversation
        .path
        .extension()
        .is_some_and(|it| it == "jsonl")
        .then(|| conversation.path.display().to_string());
    agents::infer_conversation(server, pane, conversation.id, path);
    server.update_facts(pane, |facts| facts.usage = usage.filter(|_| facts.agent.is_some()));
    news.limit
        .into_iter()
        .for_each(|resets_at| agents::pause::limit_recorded(server, pane, resets_at));
}

async fn list(handle: &Handle, request: UsageList) -> Outcome<UsageReply> {
    for pane in handle.with(|server| Vec::from_iter(server.session().panes())) {
        read(handle, pane).await;
    }
    Ok(handle.with(|server| {
        let (mut book, mut present) = (kept(server).book.clone(), BTreeMap::new());
        for (pane, facts) in
            server.session().panes().filter_map(|it| Some((it, &server.panes.get(&it)?.facts)))
        {
            let Some(account) =
                facts.agent.as_ref().and(book::account(server, pane, now_unix_ms()))
            else {
                continue;
            };
            present.extend(facts.usage.clone().map(|it| (account.agent.clone(), it)));
            book.add(account, time_spent(facts).map(|it| it.1).unwrap_or_default());
        }
        UsageReply { rows: book.rows(&request, &present) }
    }))
}
