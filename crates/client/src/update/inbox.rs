//! Answering from the inbox. An answer names the question that was shown, so a server refuses it
//! if another has taken its place.

use muster_config::Action;
use serde_json::json;

use crate::state::{Call, Command, Dialog, Inbox, Need, NeedKind, State};
use crate::widget::{Field, Key, stepped};

impl State {
    pub(super) fn select_need(&mut self, position: usize) {
        let needs = self.needs();
        let Some(Dialog::Inbox(inbox)) = &mut self.dialog else { return };
        if inbox.position_in(&needs) == position && inbox.reply.is_none() {
            return self.dialog_key(Key::ENTER);
        }
        *inbox = Inbox { selected: needs.get(position).cloned(), position, reply: None };
    }

    pub(super) fn inbox_key(&mut self, mut inbox: Inbox, key: Key) -> Option<Inbox> {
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
            (Key::Char('r'), Some(need)) if need.takes_reply() => {
                inbox.reply = Some(Field::default())
            }
            (Key::Char(typed), Some(need)) => self.answer(need, typed),
            _ => {}
        }
        Some(inbox)
    }

    fn answer(&mut self, need: &Need, typed: char) {
        let pane_id = need.pane.and_then(|pane| self.pane_id(pane));
        let (method, params) = match (&need.kind, typed) {
            (NeedKind::Agent(_, Some(question)), _) => {
                let Some(option) = need.option_for(typed) else { return };
                (
                    "agent.answer",
                    json!({"target": pane_id, "option": option, "question": question.id}),
                )
            }
            (NeedKind::Decision(id), 'y' | 'n') => (
                "work.decide",
                json!({"pane_id": pane_id, "decision_id": id, "approve": typed == 'y'}),
            ),
            (NeedKind::FailedChecks, 's') => ("work.send_failure", json!({"pane_id": pane_id})),
            (NeedKind::FailedChecks, 'c') => ("work.check", json!({"pane_id": pane_id})),
            _ => return,
        };
        self.call(Call::new(need.server, method, params));
    }

    fn send_reply(&mut self, need: &Need, text: &str) {
        let target = need.pane.and_then(|pane| self.pane_id(pane));
        self.call(match need.question() {
            Some(question) => Call::new(
                need.server,
                "agent.answer",
                json!({"target": target, "text": text, "question": question.id}),
            ),
            None => Call::new(need.server, "agent.prompt", json!({"target": target, "text": text})),
        });
    }
}
