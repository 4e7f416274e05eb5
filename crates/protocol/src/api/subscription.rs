//! How a caller says which events it wants.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

operations! {
    /// Keep the connection, and send one line for each event.
    "events.subscribe" EventsSubscribe(EventsSubscribe) -> SubscriptionStartedReply, Waits,
        |_| Nothing;
    /// Wait for one event.
    "events.wait" EventsWait(EventsWait) -> WaitMatchedReply, Waits, |_| Nothing;
}

replies! {
    "subscription_started" SubscriptionStartedReply {
        /// The number of the newest event so far.
        seq: u64,
    }
    "wait_matched" WaitMatchedReply { event: EventEnvelope }
}

records! {
    #[derive(Default)]
    struct EventsSubscribe {
        subscriptions: Vec<Subscription>,
        /// First send the events after this number, or `events_gap` for those no longer kept.
        since_seq?: Option<u64>,
    }

    struct EventsWait { match_event: EventMatch, timeout_ms?: Option<u64> }

    /// An event by its underscored name, with the values that some of its fields must have.
    #[derive(Default)]
    struct EventMatch {
        event: String,
        workspace_id?: Option<String>,
        tab_id?: Option<String>,
        pane_id?: Option<String>,
        label?: Option<String>,
        agent?: Option<String>,
        agent_status?: Option<Status>,
    }

    #[derive(Default)]
    struct SubscriptionFields {
        /// An event's dotted name, a family such as `pane.*`, or `*`.
        #[serde(rename = "type")]
        name: String,
        pane_id?: Option<String>,
        agent_status?: Option<Status>,
        source?: Option<ReadSource>,
        #[serde(rename = "match")]
        pattern?: Option<Match>,
        lines?: Option<usize>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "SubscriptionFields", into = "SubscriptionFields")]
pub enum Subscription {
    /// Session events by name: exact, `pane.*` or `*`.
    Lifecycle(String),
    AgentStatusChanged {
        pane_id: String,
        agent_status: Option<Status>,
    },
    OutputMatched {
        pane_id: String,
        source: ReadSource,
        pattern: Match,
        lines: Option<usize>,
    },
    ScrollChanged {
        pane_id: String,
    },
}

impl Subscription {
    /// Whether this subscription asks for `event` as an [`EventEnvelope`](super::EventEnvelope).
    pub fn covers(&self, event: &Event) -> bool {
        matches!(self, Self::Lifecycle(pattern) if names(pattern, event.name()))
    }
}

fn names(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |family| name.starts_with(family))
}

impl TryFrom<SubscriptionFields> for Subscription {
    type Error = String;

    fn try_from(fields: SubscriptionFields) -> Result<Self, String> {
        let SubscriptionFields { name, pane_id, agent_status, source, pattern, lines } = fields;
        let needs = |field| format!("a subscription to {name} needs `{field}`");
        Ok(match name.as_str() {
            "pane.agent_status_changed" if pane_id.is_some() || agent_status.is_some() => {
                let pane_id = pane_id.ok_or_else(|| needs("pane_id"))?;
                Self::AgentStatusChanged { pane_id, agent_status }
            }
            "pane.output_matched" => Self::OutputMatched {
                pane_id: pane_id.ok_or_else(|| needs("pane_id"))?,
                source: source.ok_or_else(|| needs("source"))?,
                pattern: pattern.ok_or_else(|| needs("match"))?,
                lines,
            },
            "pane.scroll_changed" => {
                Self::ScrollChanged { pane_id: pane_id.ok_or_else(|| needs("pane_id"))? }
            }
            _ if Event::NAMES.iter().any(|known| names(&name, known)) => Self::Lifecycle(name),
            _ => return Err(format!("unknown event {name:?}; try {}", Event::NAMES.join(", "))),
        })
    }
}

impl From<Subscription> for SubscriptionFields {
    fn from(subscription: Subscription) -> Self {
        let on = |name: &str, pane_id| Self {
            name: name.to_owned(),
            pane_id: Some(pane_id),
            ..Self::default()
        };
        match subscription {
            Subscription::Lifecycle(name) => Self { name, ..Self::default() },
            Subscription::AgentStatusChanged { pane_id, agent_status } => {
                Self { agent_status, ..on("pane.agent_status_changed", pane_id) }
            }
            Subscription::OutputMatched { pane_id, source, pattern, lines } => Self {
                source: Some(source),
                pattern: Some(pattern),
                lines,
                ..on("pane.output_matched", pane_id)
            },
            Subscription::ScrollChanged { pane_id } => on("pane.scroll_changed", pane_id),
        }
    }
}
