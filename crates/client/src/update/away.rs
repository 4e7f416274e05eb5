//! The summary that greets someone who comes back.

use muster_config::Action;
use muster_protocol::api::{AwayReply, TimelineAway, op};

use crate::Scope;
use crate::state::{Call, Millis, ServerId, State, Tone};
use crate::view::text::HOUR;

const TITLE: &str = "While you were away";
/// No key and no click for this long counts as having been away.
const AWAY_MS: Millis = HOUR / 4;
/// How long the summary stays once its reader has begun to do something else.
const LINGERS_MS: Millis = 6000;

impl State {
    /// Without `away_ms`, it covers the time since the last client detached.
    pub(super) fn ask_what_happened(&mut self, id: ServerId, away_ms: Option<Millis>) {
        if self.scope != Scope::Session {
            return;
        }
        let present_at = self.notices.present_at;
        self.call(Call::with(
            id,
            op::TimelineAway(TimelineAway { away_ms }),
            move |state, reply| {
                let Some(line) = reply
                    .ok()
                    .map(|AwayReply { summary }| summary.line())
                    .filter(|it| !it.is_empty())
                else {
                    return;
                };
                let machine = state
                    .server(id)
                    .name
                    .as_ref()
                    .map(|it| format!(", on {it}"))
                    .unwrap_or_default();
                let board = state
                    .key_label(Action::Board)
                    .map(|it| format!("\n{it} opens the board"))
                    .unwrap_or_default();
                state.toast(Tone::Plain, format!("{TITLE}{machine}"), line + &board, None);
                let has_begun = state.notices.present_at != present_at || !state.dialogs.is_empty();
                let stays = if has_begun { LINGERS_MS } else { 24 * HOUR };
                state.notices.toasts[0].until = state.now + stays;
            },
        ));
    }

    pub(super) fn note_presence(&mut self) {
        let now = self.now;
        for toast in self.notices.toasts.iter_mut().filter(|it| it.title.starts_with(TITLE)) {
            toast.until = toast.until.min(now + LINGERS_MS);
        }
        let away_ms = now.saturating_sub(std::mem::replace(&mut self.notices.present_at, now));
        if away_ms >= AWAY_MS {
            (0..self.servers.len())
                .for_each(|at| self.ask_what_happened(ServerId(at), Some(away_ms)));
        }
    }

    pub(super) fn dismiss_summary(&mut self) {
        self.notices.toasts.retain(|it| !it.title.starts_with(TITLE));
    }
}
