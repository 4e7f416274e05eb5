//! Answering from the inbox. An answer names the question that was shown, so a server refuses it
//! if another has taken its place.

use muster_config::Action;
use muster_protocol::wire::Decision;
use muster_session::Reason;
use serde_json::json;

use crate::state::{
    After, Call, Command, Dialog, Inbox, Inspector, Millis, Need, NeedKind, State, Tone,
};
use crate::widget::{Field, Key, stepped};

/// A key this soon after the selected entry changed by itself was meant for the one before.
const REACTION_MS: Millis = 250;

impl State {
    /// Keeps the selection on what the next view will show.
    pub(super) fn follow_needs(&mut self) {
        if !matches!(self.dialog, Some(Dialog::Inbox(Inbox { reply: None, .. }))) {
            return;
        }
        let needs = self.needs();
        let Some(Dialog::Inbox(inbox)) = &mut self.dialog else { return };
        inbox.position = inbox.position_in(&needs);
        let old = std::mem::replace(&mut inbox.selected, needs.get(inbox.position).cloned());
        let new = inbox.selected.as_ref();
        inbox.typing &= old.as_ref().map(|need| need.pane) == new.map(|need| need.pane);
        if old.is_some_and(|old| {
            new.is_some_and(|new| (old.pane, &old.kind) != (new.pane, &new.kind))
        }) {
            inbox.unread_until = self.now + REACTION_MS;
        }
    }

    pub(super) fn select_need(&mut self, position: usize) {
        let needs = self.needs();
        let Some(Dialog::Inbox(inbox)) = &mut self.dialog else { return };
        if inbox.position == position && inbox.reply.is_none() && !inbox.typing {
            return self.dialog_key(Key::ENTER);
        }
        *inbox = Inbox { selected: needs.get(position).cloned(), position, ..Inbox::default() };
    }

    pub(super) fn inbox_key(&mut self, mut inbox: Inbox, key: Key) -> Option<Inbox> {
        if inbox.typing {
            return Some(Inbox { typing: key != Key::ESCAPE, ..inbox });
        }
        if let Some(field) = &mut inbox.reply {
            match (key, &inbox.selected) {
                (Key::ENTER, Some(need)) if !field.text().trim().is_empty() => {
                    self.send_reply(need, field.text())
                }
                _ if key.cancels() => {}
                _ => {
                    field.key(key);
                    return Some(inbox);
                }
            }
            return Some(Inbox { reply: None, ..inbox });
        }
        let needs = self.needs();
        inbox.position =
            stepped(inbox.position_in(&needs), key.vi_step().unwrap_or(0), needs.len());
        inbox.selected = needs.get(inbox.position).cloned();
        match (key, &inbox.selected) {
            _ if key.cancels() || key == Key::Char('q') => return None,
            (Key::ENTER, need) => {
                need.iter().flat_map(|need| need.pane).for_each(|pane| self.go(pane));
                return None;
            }
            (Key::Char('d'), Some(Need { pane: Some(pane), .. })) => {
                self.run(Command::On(*pane, Action::Inspector))
            }
            // Nobody trusts what they have not been shown, so this opens the change first.
            (
                Key::Char('y'),
                Some(Need { kind: NeedKind::Verdict(Reason::Untrusted), pane: Some(pane), .. }),
            ) => {
                let inspector = Inspector { opens_trust: true, ..Inspector::of(*pane) };
                self.dialog = Some(Dialog::Inspector(inspector));
            }
            (Key::Char('r'), Some(need)) if need.takes_reply() => {
                inbox.reply = Some(Field::default())
            }
            (Key::Char('t'), Some(Need { pane: Some(_), .. })) => inbox.typing = true,
            (Key::Char(typed), Some(need)) => match self.answer(need, typed) {
                Some(_) if self.now < inbox.unread_until => {
                    self.toast(
                        Tone::Urgent,
                        "Not answered",
                        "That entry has only just appeared.",
                        None,
                    );
                }
                call => call.into_iter().for_each(|call| self.call(call)),
            },
            _ => {}
        }
        Some(inbox)
    }

    /// The request that a key stands for, if the entry offers it.
    fn answer(&self, need: &Need, typed: char) -> Option<Call> {
        let pane_id = self.pane_id(need.pane?);
        let (method, params, done) = match (&need.kind, typed) {
            (NeedKind::Agent(_, Some(question)), _) => {
                let option = need.option_for(typed)?;
                let params = json!({"target": pane_id, "option": option, "question": question.id});
                ("agent.answer", params, format!("Answered: {}", question.options[option - 1]))
            }
            (NeedKind::Decision(Decision { id, .. }), 'y' | 'n') => {
                let params =
                    json!({"pane_id": pane_id, "decision_id": id, "approve": typed == 'y'});
                (
                    "work.decide",
                    params,
                    format!("{id} {}", if typed == 'y' { "approved" } else { "rejected" }),
                )
            }
            (NeedKind::FailedChecks | NeedKind::Verdict(Reason::CannotRun), 's') => {
                ("work.send_failure", json!({"pane_id": pane_id}), "Failure sent".to_owned())
            }
            (NeedKind::FailedChecks | NeedKind::Verdict(Reason::CannotRun), 'c') => {
                return Some(Call::new(need.server, "work.check", json!({"pane_id": pane_id})));
            }
            _ => return None,
        };
        Some(Call::new(need.server, method, params).then(After::Announce(done)))
    }

    fn send_reply(&mut self, need: &Need, text: &str) {
        let target = need.pane.and_then(|pane| self.pane_id(pane));
        let (method, params) = match need.question() {
            Some(question) => {
                ("agent.answer", json!({"target": target, "text": text, "question": question.id}))
            }
            None => ("agent.prompt", json!({"target": target, "text": text})),
        };
        self.call(Call::new(need.server, method, params).then(After::Replied(text.to_owned())));
    }

    /// The words are kept, to be pasted.
    pub(super) fn reply_refused(&mut self, text: String, reason: &str) {
        self.yanked = text;
        let key = self
            .key_label(Action::PasteBuffer)
            .map(|key| format!("\n{key} pastes what you wrote."));
        self.complain("The reply was not sent", format!("{reason}{}", key.unwrap_or_default()));
    }
}
