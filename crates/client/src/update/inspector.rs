//! The inspector's keys, and keeping what it shows current.

use muster_protocol::api::{ApiError, Reply};
use serde_json::{Value, json};

use crate::state::{After, Call, Dialog, Entry, Inspector, Page, PageKind, PaneKey, State};
use crate::view;
use crate::widget::{Key, stepped};

/// What the key for the route goes through, before it gives the choice back to the policy.
const CHOSEN_ROUTES: [&str; 3] = ["direct", "guarded", "planned"];

impl State {
    fn inspector_of(&mut self, pane: PaneKey) -> Option<&mut Inspector> {
        match &mut self.dialog {
            Some(Dialog::Inspector(inspector)) if inspector.pane == pane => Some(inspector),
            _ => None,
        }
    }

    fn call_about(&mut self, pane: PaneKey, method: &'static str, mut params: Value, after: After) {
        params["pane_id"] = json!(self.pane_id(pane));
        self.call(Call::new(pane.server, method, params).then(after));
    }

    /// Asks again when the pane's work has changed, with one request under way at most.
    pub(super) fn follow_inspector(&mut self) {
        let Some(Dialog::Inspector(Inspector { pane, .. })) = self.dialog else { return };
        if self.tab_id(pane).is_none() {
            self.dialog = None;
            return self.touch();
        }
        let (server, room) = (self.server(pane.server), view::page_room(self));
        let may_ask =
            server.is_up() && !server.calls.values().any(|it| *it == After::Inspect(pane));
        let revision = Some(self.facts(pane).map_or(0, |facts| facts.work_revision));
        let Some(inspector) = self.inspector_of(pane) else { return };
        if let Some(page) = &mut inspector.page {
            if page.width != room.width {
                (page.rows, page.width) = (view::page_rows(&page.text, room.width), room.width);
            }
            page.top = page.top.min(page.rows.len().saturating_sub(room.height.into()));
        }
        if may_ask && (inspector.asked_at != revision || inspector.inspection.is_none()) {
            inspector.asked_at = revision;
            self.call_about(pane, "work.inspect", json!({}), After::Inspect(pane));
        }
    }

    pub(super) fn inspected(&mut self, pane: PaneKey, outcome: Result<Reply, ApiError>) {
        let Some(inspector) = self.inspector_of(pane) else { return };
        inspector.inspection = Some(match outcome {
            Ok(Reply::WorkInspection { inspection }) => Ok(Box::new(inspection)),
            Ok(_) => Err("The server sent something else.".to_owned()),
            Err(error) => Err(error.message),
        });
        if std::mem::take(&mut inspector.opens_trust) {
            inspector.page = inspector.trust_page();
        }
    }

    pub(super) fn open_page(&mut self, pane: PaneKey, page: Page) {
        if let Some(inspector) = self.inspector_of(pane) {
            inspector.page = Some(page);
        }
    }

    pub(super) fn select_entry(&mut self, position: usize) {
        let Some(Dialog::Inspector(inspector)) = &mut self.dialog else { return };
        inspector.selected = inspector.entries().get(position).copied();
        self.dialog_key(Key::ENTER);
    }

    pub(super) fn inspector_key(
        &mut self,
        mut inspector: Inspector,
        key: Key,
    ) -> Option<Inspector> {
        if let Some(page) = inspector.page.take() {
            inspector.page = self.page_key(inspector.pane, page, key);
        } else if key.cancels() || key == Key::Char('q') {
            return None;
        } else if let Some(step) = key.vi_step() {
            let entries = inspector.entries();
            let position = stepped(inspector.position(), step, entries.len());
            inspector.selected = entries.get(position).copied();
        } else if key == Key::Char('t') {
            inspector.page = inspector.trust_page();
        } else if let Some((method, params, after)) = request_for(&inspector, key) {
            self.call_about(inspector.pane, method, params, after);
        }
        Some(inspector)
    }

    fn page_key(&mut self, pane: PaneKey, mut page: Page, key: Key) -> Option<Page> {
        let screenful = view::page_room(self).height as isize;
        let step = match (key, &page.kind) {
            (Key::Char('y' | 't'), PageKind::Trust(digest)) => {
                let after = After::Announce("The checks are trusted".to_owned());
                self.call_about(pane, "work.trust", json!({ "digest": digest }), after);
                return None;
            }
            (Key::Char('n' | 'q'), _) => return None,
            _ if key.cancels() => return None,
            (Key::Char(' '), _) => screenful,
            _ => key.vi_step().unwrap_or(0),
        };
        page.top = stepped(page.top, step, page.rows.len());
        Some(page)
    }
}

fn request_for(inspector: &Inspector, key: Key) -> Option<(&'static str, Value, After)> {
    let shown = inspector.shown()?;
    let announce = |text: &str| After::Announce(text.to_owned());
    let page = |kind, title| After::ShowPage(inspector.pane, kind, title);
    Some(match (key, inspector.entry()?) {
        (Key::Char('c'), _) => ("work.check", json!({}), After::Nothing),
        (Key::Char('s'), _) => ("work.send_failure", json!({}), announce("Sent to the agent")),
        (Key::Char('x'), _) => ("work.close", json!({}), announce("The goal is closed")),
        (Key::Char(typed @ ('y' | 'n')), _) => {
            let id = &inspector.decision()?.decision_id;
            let answer = format!("{id} {}", if typed == 'y' { "approved" } else { "rejected" });
            (
                "work.decide",
                json!({ "decision_id": id, "approve": typed == 'y' }),
                announce(&answer),
            )
        }
        (Key::Char('r'), _) => {
            let chosen = CHOSEN_ROUTES.iter().position(|route| *route == shown.work.route);
            let next = chosen.filter(|_| shown.route_overridden).map_or(0, |at| at + 1);
            ("work.route", json!({ "route": CHOSEN_ROUTES.get(next) }), After::Nothing)
        }
        (Key::Char('d'), _) => {
            let since = shown
                .work
                .goal_id
                .as_ref()
                .map_or("the last commit".to_owned(), |goal| format!("{goal} began"));
            ("work.diff", json!({}), page(PageKind::Diff, format!("Changes since {since}")))
        }
        (Key::ENTER, Entry::Check(index)) => {
            let check = &shown.checks[index];
            let title = format!("{} · {}", check.name, check.command);
            ("work.log", json!({ "check": check.name }), page(PageKind::Log, title))
        }
        (Key::ENTER, Entry::Decision(index)) if shown.decisions[index].has_diff => {
            let id = &shown.decisions[index].decision_id;
            let title = format!("The changes that {id} asks about");
            ("work.log", json!({ "decision_id": id }), page(PageKind::Diff, title))
        }
        (Key::ENTER, Entry::Evidence(index)) => {
            let evidence = &shown.evidence[index];
            let title = format!("{} · {}", evidence.evidence_id, evidence.summary);
            ("work.log", json!({ "evidence_id": evidence.evidence_id }), page(PageKind::Log, title))
        }
        _ => return None,
    })
}
