//! Telling the user: toasts, the outer terminal's and the system's notifications, and sound.

use muster_config::{Delivery, ToastPosition};
use muster_protocol::api::Corner;
use muster_protocol::wire::{Alert, AlertKind};

use super::{Effect, Program};
use crate::Scope;
use crate::host::sequences;
use crate::state::{PaneKey, ServerId, Standing, State, Toast, Tone};

const MAX_TOASTS: usize = 3;
const MAX_DELAYED: usize = 64;
/// Terminals that show a notification of their own when asked to.
const NOTIFYING_TERMINALS: [&str; 6] = ["kitty", "ghostty", "wezterm", "iterm", "foot", "warp"];

impl State {
    pub fn toast(
        &mut self,
        tone: Tone,
        title: impl Into<String>,
        body: impl Into<String>,
        pane: Option<PaneKey>,
    ) {
        let (title, body) = (title.into(), body.into());
        let lasts = match tone {
            Tone::Bad | Tone::Urgent => 8000,
            _ if pane.is_some() || !body.is_empty() => 5000,
            _ => 2000,
        };
        let toasts = &mut self.notices.toasts;
        toasts.retain(|old| old.pane != pane || pane.is_none() && old.title != title);
        toasts.push_front(Toast {
            tone,
            title,
            body,
            pane,
            position: None,
            until: self.now + lasts,
        });
        toasts.truncate(MAX_TOASTS);
        self.touch();
    }

    pub fn complain(&mut self, what: &str, why: impl Into<String>) {
        self.toast(Tone::Bad, what, why, None);
    }

    pub(super) fn alert(&mut self, server: ServerId, alert: Alert) {
        if self.is_watched(server, &alert) {
            return;
        }
        let delay = self.config().ui.toast.delay_seconds.saturating_mul(1000);
        match (alert.kind, alert.pane) {
            (AlertKind::Failure, None) => self.complain(&alert.title, alert.body),
            (AlertKind::Request | AlertKind::Done, Some(_)) if delay > 0 => {
                let delayed = &mut self.notices.delayed;
                delayed.retain(|(_, id, old)| (*id, old.pane) != (server, alert.pane));
                delayed.insert(0, (self.now.saturating_add(delay), server, alert));
                delayed.truncate(MAX_DELAYED);
            }
            _ => self.announce(server, alert),
        }
    }

    pub(super) fn alert_at(&mut self, server: ServerId, alert: Alert, corner: Corner) {
        let title = alert.title.clone();
        self.announce(server, alert);
        let newest = self.notices.toasts.front_mut();
        if let Some(toast) = newest.filter(|toast| toast.title.ends_with(&title)) {
            toast.position = Some(match corner {
                Corner::TopLeft => ToastPosition::TopLeft,
                Corner::TopRight => ToastPosition::TopRight,
                Corner::BottomLeft => ToastPosition::BottomLeft,
                Corner::BottomRight => ToastPosition::BottomRight,
            });
        }
    }

    /// Whether the user is looking at the pane that an alert is about.
    fn is_watched(&self, server: ServerId, alert: &Alert) -> bool {
        let in_view = alert.pane.is_some_and(|pane| self.view.window(server.key(pane)).is_some());
        in_view && !self.host.unfocused
    }

    pub(super) fn expire_notices(&mut self) {
        let now = self.now;
        self.notices.toasts.retain(|toast| toast.until > now);
        self.notices.copied.take_if(|(_, until)| *until <= now);
        let due: Vec<_> = self.notices.delayed.extract_if(.., |delayed| delayed.0 <= now).collect();
        for (_, server, alert) in due.into_iter().rev() {
            let standing = alert.pane.map(|pane| self.server(server).standing(pane));
            if standing != Some(Standing::Working) && !self.is_watched(server, &alert) {
                self.announce(server, alert);
            }
        }
    }

    fn announce(&mut self, server: ServerId, alert: Alert) {
        if self.scope != Scope::Session {
            return;
        }
        let pane = alert.pane.map(|pane| server.key(pane));
        self.notices.last_target = pane.or(self.notices.last_target);
        self.make_sound(alert.kind, pane);
        let title = match &self.server(server).name {
            Some(name) => format!("{name}: {}", alert.title),
            None => alert.title,
        };
        let delivery = self.config().ui.toast.delivery;
        let name = self.host.name.to_lowercase();
        let terminal_notifies =
            self.host.over_ssh || NOTIFYING_TERMINALS.iter().any(|known| name.contains(known));
        if matches!(delivery, Delivery::Auto | Delivery::Terminal) {
            self.effects.push(Effect::Write(sequences::notification(&name, &title, &alert.body)));
        }
        if delivery == Delivery::System || delivery == Delivery::Auto && !terminal_notifies {
            self.effects.push(Effect::Program(Program::Notify {
                title: title.clone(),
                body: alert.body.clone(),
            }));
        }
        if matches!(delivery, Delivery::Auto | Delivery::InApp) {
            let tone = match alert.kind {
                AlertKind::Request => Tone::Urgent,
                AlertKind::Done => Tone::Good,
                AlertKind::Failure => Tone::Bad,
                AlertKind::Bell | AlertKind::Notice => Tone::Plain,
            };
            self.toast(tone, title, alert.body, pane);
        }
    }

    /// The user's sound file, or else the terminal's bell, which also works over SSH.
    fn make_sound(&mut self, kind: AlertKind, pane: Option<PaneKey>) {
        let sound = &self.config().ui.sound;
        let agent = pane.and_then(|pane| self.facts(pane)?.agent.as_ref());
        if kind == AlertKind::Notice
            || self.host.is_silenced
            || !sound.enabled_for(agent.map_or("", |agent| &agent.kind))
        {
            return;
        }
        let own = if kind == AlertKind::Done { &sound.done_path } else { &sound.request_path };
        self.effects.push(
            match own.as_ref().or(sound.path.as_ref()).filter(|_| !self.host.over_ssh) {
                Some(file) => {
                    Effect::Program(Program::Play(self.settings.path.with_file_name(file)))
                }
                None => Effect::Write("\x07".to_owned()),
            },
        );
    }
}
