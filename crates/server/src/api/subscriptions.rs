//! `events.subscribe` and `events.wait`.

use std::io;
use std::rc::Rc;

use muster_protocol::api::*;
use muster_session::{Status, TerminalId};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::Outcome;
use super::text::OutputSearch;
use crate::handle::within;
use crate::readiness::Socket;
use crate::{Handle, Server};

const MAX_SUBSCRIBERS: usize = 512;
const MAX_SUBSCRIPTIONS: usize = 4096;

serve! {
    EventsSubscribe => refuse_stream,
    EventsWait => wait,
}

/// One connection's wishes, and its place in the event log.
#[derive(Default)]
struct Subscriber {
    seen: u64,
    lifecycle: Vec<Subscription>,
    statuses: Vec<(TerminalId, Option<Status>)>,
    searches: Vec<OutputSearch>,
    scrolls: Vec<(TerminalId, Scroll)>,
    lines: Vec<u8>,
}

/// The socket's connections are taken up by [`stream`]; an attached client's has no room for one.
fn refuse_stream(_: &Server, _: EventsSubscribe) -> Outcome<SubscriptionStartedReply> {
    Err(api_error!("not_implemented", "events.subscribe is not offered here"))
}

pub async fn stream(
    handle: &Handle,
    socket: &Socket,
    unread: &super::Unread,
    id: String,
    request: EventsSubscribe,
) -> io::Result<()> {
    let wake = Rc::new(Notify::new());
    let (seq, subscriber) =
        handle.with(|server| (server.events.seq, Subscriber::new(server, request, &wake)));
    let started =
        subscriber.as_ref().map(|_| SubscriptionStartedReply { seq }).map_err(ApiError::clone);
    socket.write_all(&Response::new(id, started).to_line()).await?;
    let Ok(mut subscriber) = subscriber else { return Ok(()) };
    loop {
        handle.with(|server| subscriber.catch_up(server));
        unread.send(socket, std::mem::take(&mut subscriber.lines)).await?;
        wake.notified().await;
    }
}

impl Subscriber {
    fn new(
        server: &mut Server,
        request: EventsSubscribe,
        wake: &Rc<Notify>,
    ) -> Result<Self, ApiError> {
        if request.subscriptions.len() > MAX_SUBSCRIPTIONS
            || server.events.watchers.count() >= MAX_SUBSCRIBERS
        {
            let limits = format!(
                "a server takes at most {MAX_SUBSCRIBERS} subscribers and waits, with {MAX_SUBSCRIPTIONS} subscriptions each"
            );
            return Err(ApiError::new("subscription_limit", limits));
        }
        let mut subscriber =
            Self { seen: request.since_seq.unwrap_or(server.events.seq), ..Self::default() };
        for subscription in request.subscriptions {
            match subscription {
                Subscription::Lifecycle(_) => subscriber.lifecycle.push(subscription),
                Subscription::AgentStatusChanged { pane_id, agent_status } => {
                    let pane = server.find_pane(&pane_id)?;
                    let info = server.pane_info(pane)?;
                    if agent_status == Some(info.agent_status) && request.since_seq.is_none() {
                        subscriber.push(
                            server.events.seq,
                            PaneEvent::AgentStatusChanged { change: info.into() },
                        );
                    }
                    subscriber.statuses.push((pane, agent_status));
                }
                Subscription::OutputMatched { pane_id, source, pattern, lines } => {
                    subscriber.searches.push(OutputSearch::new(
                        server.find_pane(&pane_id)?,
                        source,
                        &pattern,
                        lines,
                    )?);
                }
                Subscription::ScrollChanged { pane_id } => {
                    let pane = server.find_pane(&pane_id)?;
                    subscriber.scrolls.push((pane, server.scroll(pane)));
                }
            }
        }
        server.events.watchers.add(wake);
        for pane in subscriber
            .searches
            .iter()
            .map(|search| search.pane)
            .chain(subscriber.scrolls.iter().map(|(pane, _)| *pane))
        {
            server.panes.entry(pane).and_modify(|pane| pane.watchers.add(wake));
        }
        Ok(subscriber)
    }

    fn push(&mut self, seq: u64, event: PaneEvent) {
        self.lines.extend(
            PaneEventEnvelope { at_unix_ms: muster_os::now_unix_ms(), event, seq }.to_line(),
        );
    }

    fn catch_up(&mut self, server: &Server) {
        for envelope in server.events.since(std::mem::replace(&mut self.seen, server.events.seq)) {
            if matches!(envelope.data, Event::EventsGap { .. })
                || self.lifecycle.iter().any(|wish| wish.covers(&envelope.data))
            {
                self.lines.extend(envelope.to_line());
            }
            if let Event::PaneAgentStatusChanged { change } = envelope.data
                && let Some(pane) = server.session().find_pane(&change.pane_id)
                && self.statuses.iter().any(|(wanted, status)| {
                    *wanted == pane && status.is_none_or(|status| status == change.agent_status)
                })
            {
                self.push(envelope.seq, PaneEvent::AgentStatusChanged { change });
            }
        }
        let mut events = Vec::new();
        self.searches.retain_mut(|search| {
            let matched_before = search.found.is_some();
            let alive = search.look(server).is_ok();
            if let Some((matched_line, read)) = search.found.clone().filter(|_| !matched_before) {
                events.push(PaneEvent::OutputMatched {
                    pane_id: read.pane_id.clone(),
                    matched_line,
                    read,
                });
            }
            alive
        });
        for (id, last) in &mut self.scrolls {
            let scroll = server.scroll(*id);
            if std::mem::replace(last, scroll) != scroll
                && let Some(pane) = server.session().pane(*id)
            {
                events.push(PaneEvent::ScrollChanged {
                    pane_id: pane.id.to_string(),
                    workspace_id: pane.tab.workspace.to_string(),
                    scroll,
                });
            }
        }
        events.into_iter().for_each(|event| self.push(server.events.seq, event));
    }
}

/// Whether each field that is asked for has that value, in the event or in a record inside it.
fn is_match(wanted: &EventMatch, envelope: &EventEnvelope) -> bool {
    if envelope.event != wanted.event {
        return false;
    }
    let (Ok(Value::Object(fields)), Ok(data)) =
        (serde_json::to_value(wanted), serde_json::to_value(&envelope.data))
    else {
        return false;
    };
    // A pane that moves is awaited by the id that it had.
    let before = json!({ "pane_id": data["previous_pane_id"] });
    let places = [&data, &data["pane"], &data["tab"], &data["workspace"], &data["layout"], &before];
    fields
        .iter()
        .all(|(name, value)| name == "event" || places.iter().any(|place| place[name] == *value))
}

async fn wait(
    handle: &Handle,
    EventsWait { mut match_event, timeout_ms }: EventsWait,
) -> Outcome<WaitMatchedReply> {
    match_event.event = match_event.event.replace('.', "_");
    if !Event::NAMES.iter().any(|name| name.replace('.', "_") == match_event.event) {
        refuse!("unsupported_event_wait_match", "no event is called {:?}", match_event.event);
    }
    // What is yet to be created cannot be looked up.
    let must_exist = !match_event.event.ends_with("_created");
    let (mut seen, current) = handle.with(|server| {
        if let Some(id) = match_event.workspace_id.as_mut().filter(|_| must_exist) {
            *id = server.find_workspace(id)?.to_string();
        }
        if let Some(id) = match_event.tab_id.as_mut().filter(|_| must_exist) {
            *id = server.find_tab(id)?.to_string();
        }
        let pane_id = match_event.pane_id.as_ref().filter(|_| must_exist);
        let pane = pane_id.map(|id| server.pane_info(server.find_pane(id)?)).transpose()?;
        Ok::<_, ApiError>((server.events.seq, pane))
    })?;
    if let Some(pane) = current {
        match_event.pane_id = Some(pane.pane_id.clone());
        let event = EventEnvelope::new(
            seen,
            muster_os::now_unix_ms(),
            Event::PaneAgentStatusChanged { change: pane.into() },
        );
        if match_event.agent_status.is_some() && is_match(&match_event, &event) {
            return Ok(WaitMatchedReply { event });
        }
    }
    let matched = handle.until(|server| {
        let mut news = server.events.since(std::mem::replace(&mut seen, server.events.seq));
        let pane_id = match_event.pane_id.as_ref().filter(|_| must_exist);
        let gone = || pane_id.and_then(|id| server.find_pane(id).err()).map(Err);
        news.find(|envelope| is_match(&match_event, envelope)).map(Ok).or_else(gone)
    });
    Ok(WaitMatchedReply { event: within(timeout_ms, matched).await? })
}
