//! All that waits for a human, on every machine, and how each entry can be answered.

use muster_protocol::api::{InboxEntry, Need, Question, inbox};
use muster_session::AttentionReason;

use super::{PaneKey, Standing, State};

/// An entry of one server's inbox, with its time on this machine's clock.
#[derive(Clone)]
pub struct Waiting {
    pub pane: PaneKey,
    pub entry: InboxEntry,
}

impl Waiting {
    pub fn standing(&self) -> Standing {
        match self.entry.need {
            Need::Agent { reason: AttentionReason::Finished, .. }
            | Need::Review
            | Need::Beaten { .. } => Standing::Done,
            Need::Agent { reason: AttentionReason::Crashed, .. } => Standing::Crashed,
            Need::Agent { reason: AttentionReason::Error, .. } => Standing::Error,
            Need::Agent { reason: AttentionReason::Question, question: None } => Standing::Question,
            Need::Agent { .. } => Standing::Blocked,
            Need::FailedChecks | Need::Landing { .. } | Need::Task => Standing::Failed,
            _ => Standing::Question,
        }
    }

    /// Its pane, and the others that the same usage limit has stopped.
    pub fn panes(&self, state: &State) -> impl Iterator<Item = PaneKey> {
        let (id, session) = (self.pane.server, &state.server(self.pane.server).session);
        let others =
            if let Need::Paused { pane_ids, .. } = &self.entry.need { &pane_ids[..] } else { &[] };
        std::iter::once(self.pane)
            .chain(others.iter().filter_map(move |it| Some(id.key(session.find_pane(it)?))))
    }

    /// Its machine, repository and name.
    pub fn place(&self, state: &State) -> String {
        let server = state.server(self.pane.server);
        let workspace = server.workspace_of(self.pane.pane).map(|it| &it.label);
        let machine = server.name.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
        let around = self
            .entry
            .repository
            .as_ref()
            .or(workspace)
            .map(|it| format!("{it} › "))
            .unwrap_or_default();
        format!("{machine}{around}{}", self.entry.name)
    }

    pub fn question(&self) -> Option<&Question> {
        match &self.entry.need {
            Need::Agent { question, .. } => question.as_ref(),
            _ => None,
        }
    }

    /// The option, from 1, that a digit, `y` or `n` picks. Of several that agree, the first is
    /// the narrowest.
    pub fn option_for(&self, typed: char) -> Option<usize> {
        let options = &self.question()?.options;
        let words: &[&str] = match typed {
            'y' => &["yes", "allow", "approve"],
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
        match self.standing() {
            Standing::Crashed => false,
            // Enter after the text could approve a dialog that was not understood.
            Standing::Blocked => self.question().is_some(),
            _ => !matches!(
                self.entry.need,
                Need::Decision { .. } | Need::Task | Need::Concern { .. }
            ),
        }
    }

    /// An agent keeps its entry when it goes on to another question.
    pub fn is_same_entry(&self, other: &Self) -> bool {
        let needs = (&self.entry.need, &other.entry.need);
        self.pane == other.pane
            && self.entry.urgent == other.entry.urgent
            && (*needs.0 != Need::Task || self.entry.name == other.entry.name)
            && (matches!(needs, (Need::Agent { .. }, Need::Agent { .. })) || needs.0 == needs.1)
    }
}

impl State {
    /// How many entries hold something up.
    pub fn urgent_count(&self) -> usize {
        self.inbox().iter().filter(|waiting| waiting.entry.urgent).count()
    }

    pub fn inbox(&self) -> Vec<Waiting> {
        let mut all = Vec::new();
        for (id, server) in self.each_server() {
            for (pane, mut entry) in inbox(&server.session, |pane| server.panes.get(&pane)) {
                entry.since_unix_ms = server.local_time(entry.since_unix_ms);
                all.push(Waiting { pane: id.key(pane), entry });
            }
        }
        all.sort_by_key(|waiting| waiting.entry.rank());
        all
    }
}
