//! The numbered log of events. Each subscriber keeps its own place in it.

use std::collections::VecDeque;

use muster_os::now_unix_ms;
use muster_protocol::api::{Event, EventEnvelope};
use muster_session::Session;

use crate::handle::Watchers;
use crate::{Server, moments};

/// A subscriber further behind than this is told of the gap.
const MAX_KEPT_EVENTS: usize = 2048;

#[derive(Default)]
pub struct EventLog {
    kept: VecDeque<EventEnvelope>,
    /// The number of the newest event.
    pub seq: u64,
    pub watchers: Watchers,
}

impl EventLog {
    /// The events after number `seen`, led by a gap if some of them are no longer kept.
    pub fn since(&self, seen: u64) -> impl Iterator<Item = EventEnvelope> {
        let forgotten = self.seq - self.kept.len() as u64;
        // A number from the future was given by a server that has since been restarted.
        let first_missed =
            if seen > self.seq { Some(0) } else { (seen < forgotten).then(|| seen + 1) };
        let gap = first_missed.map(|from_seq| {
            EventEnvelope::new(
                forgotten,
                now_unix_ms(),
                Event::EventsGap { from_seq, to_seq: forgotten },
            )
        });
        let skipped = if gap.is_some() { 0 } else { (seen - forgotten) as usize };
        gap.into_iter().chain(self.kept.range(skipped..).cloned())
    }
}

impl Server {
    pub fn emit(&mut self, event: Event) {
        let log = &mut self.events;
        if log.kept.len() == MAX_KEPT_EVENTS {
            log.kept.pop_front();
        }
        log.seq += 1;
        log.kept.push_back(EventEnvelope::new(log.seq, now_unix_ms(), event.clone()));
        log.watchers.wake();
        moments::event(self, &event);
    }

    /// Emits the focus and layout events that lead from `before` to the present session.
    pub fn announce_changes(&mut self, before: &Session) {
        let session = self.session();
        let rearranged = session.tabs().filter(|tab| {
            before
                .tab(tab.id)
                .is_none_or(|old| old.layout != tab.layout || old.zoomed != tab.zoomed)
        });
        let mut events: Vec<_> = rearranged
            .filter_map(|tab| self.geometry(tab.id).ok())
            .map(|layout| Event::LayoutUpdated { layout })
            .collect();
        if let Some(focus) = session.focus() {
            let old = before.focus();
            let workspace_id = focus.tab.workspace.to_string();
            if old.map(|old| old.tab.workspace) != Some(focus.tab.workspace) {
                events.push(Event::WorkspaceFocused { workspace_id: workspace_id.clone() });
            }
            if old.map(|old| old.tab) != Some(focus.tab) {
                events.push(Event::TabFocused {
                    tab_id: focus.tab.to_string(),
                    workspace_id: workspace_id.clone(),
                });
            }
            if old.map(|old| old.pane) != Some(focus.pane) {
                events.push(Event::PaneFocused { pane_id: self.pane_id(focus.pane), workspace_id });
            }
        }
        events.into_iter().for_each(|event| self.emit(event));
        self.events.watchers.wake();
    }
}
