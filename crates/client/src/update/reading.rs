//! Reading a pane: scrolling, copy mode, the clipboard and links.

use muster_config::{Action, KeyMode, Target};
use muster_term::{KeyCode, KeyEvent, unwrapped_text};

use super::{Effect, Program};
use crate::host::sequences;
use crate::screen::copy_mode::Outcome;
use crate::screen::{Errand, Hold};
use crate::state::{PaneKey, SERVER_PATIENCE_MS, State, Tone};
use crate::widget::Key;

const COPIED_MS: u64 = 1500;

impl State {
    fn window_height(&mut self, key: PaneKey) -> Option<u16> {
        self.refresh_view();
        self.view.window(key).map(|window| window.area.height)
    }

    /// Holds a pane that is in view.
    pub(super) fn hold(&mut self, key: PaneKey) -> Option<&mut Hold> {
        let height = self.window_height(key)?;
        self.touch();
        self.screen_mut(key)
            .filter(|screen| !screen.mirror.rows().is_empty())
            .map(|screen| screen.hold(height))
    }

    pub(super) fn scroll(&mut self, key: PaneKey, rows: i64) {
        if let Some(height) = self.window_height(key)
            && let Some(screen) = self.screen_mut(key)
        {
            screen.scroll(rows, height);
            self.touch();
        }
    }

    pub(super) fn follow_output(&mut self, key: PaneKey) {
        if self.screen_mut(key).and_then(|screen| screen.hold.take()).is_some() {
            self.touch();
        }
    }

    /// A selection that has been copied stays in view, but not at the price of hiding new output.
    pub(super) fn release_if_finished(&mut self, key: PaneKey) {
        let keeps_selection = !self.config().ui.copy_on_select;
        let is_finished = |hold: &Hold| {
            (hold.offset(), &hold.errand) == (0, &None)
                && hold.copy_mode.is_none()
                && (!hold.is_selecting() || hold.outdated && !keeps_selection)
        };
        if self.pointer.drag.is_none()
            && self.screen(key).and_then(|s| s.hold.as_ref()).is_some_and(is_finished)
        {
            self.follow_output(key);
        }
    }

    pub(super) fn enter_copy_mode(&mut self, key: PaneKey) {
        let Some(mirror) = self.screen(key).map(|screen| &screen.mirror) else { return };
        let cursor = mirror.cursor();
        let at =
            crate::screen::Point { line: mirror.screen_top() + cursor.row.into(), col: cursor.col };
        if let Some(hold) = self.hold(key) {
            hold.enter_copy_mode(at);
        }
    }

    /// Whether a held pane used the key up. Typing otherwise returns to the live screen.
    pub(super) fn held_pane_key(&mut self, key: PaneKey, event: &KeyEvent) -> bool {
        let Some(hold) = self.screen(key).and_then(|screen| screen.hold.as_ref()) else {
            return false;
        };
        let pressed = Key::all_of(event);
        if hold.copy_mode.is_some() {
            let action = self.config().keys.lookup(KeyMode::Copy, event).and_then(Target::action);
            pressed.into_iter().for_each(|pressed| self.copy_mode_key(key, pressed, action));
            return true;
        }
        let (page, is_scrolled) = (i64::from(hold.height), hold.offset() > 0);
        let awaits_copy = hold.is_selecting() && !self.config().ui.copy_on_select;
        match pressed[..] {
            [Key::Code(KeyCode::PageUp)] if is_scrolled => self.scroll(key, -page),
            [Key::Code(KeyCode::PageDown)] if is_scrolled => self.scroll(key, page),
            [Key::Ctrl('c')] if awaits_copy => {
                self.start_errand(key, Errand::Copy);
                self.hold(key)
                    .into_iter()
                    .filter(|hold| hold.errand.is_none())
                    .for_each(|hold| hold.selection = None);
                self.release_if_finished(key);
            }
            _ => {
                self.follow_output(key);
                return false;
            }
        }
        true
    }

    pub(super) fn copy_mode_key(&mut self, key: PaneKey, pressed: Key, action: Option<Action>) {
        match self.hold(key).map(|hold| hold.copy_key(pressed, action)) {
            Some(Outcome::Stay) => self.run_errand(key),
            _ => self.follow_output(key),
        }
    }

    pub(super) fn start_errand(&mut self, key: PaneKey, errand: Errand) {
        self.hold(key).into_iter().for_each(|hold| hold.errand = Some(errand));
        self.run_errand(key);
    }

    pub(super) fn run_errand(&mut self, key: PaneKey) {
        let Some(hold) = self.screen_mut(key).and_then(|screen| screen.hold.as_mut()) else {
            return;
        };
        match hold.take_errand() {
            // The next keys go on from where the errand ends.
            None if hold.errand.is_some() => {
                return self.keyboard.waiting_until = Some(self.now + SERVER_PATIENCE_MS);
            }
            None => return,
            Some(Errand::Search(heading)) => hold.find(heading),
            Some(Errand::Copy) => {
                let text = hold.selection.map(|selection| selection.text(hold));
                if hold.copy_mode.is_some() {
                    self.follow_output(key);
                }
                self.copy(text.unwrap_or_default());
            }
            Some(Errand::Edit) => {
                let text = format!("{}\n", unwrapped_text(hold.lines()).trim_end());
                self.effects.push(Effect::Edit(text));
            }
        }
        self.release_if_finished(key);
    }

    /// Empty text leaves the clipboard alone.
    pub(super) fn set_clipboard(&mut self, text: String) {
        if !text.is_empty() {
            self.effects.push(Effect::Write(sequences::clipboard(&text)));
            if !self.host.over_ssh {
                self.effects.push(Effect::Program(Program::Copy(text.clone())));
            }
            self.yanked = text;
        }
    }

    pub(super) fn copy(&mut self, text: String) {
        let (count, unit) = match text.lines().count() {
            0 => return,
            1 => (text.chars().count(), "character"),
            lines => (lines, "line"),
        };
        if self.config().ui.toast.clipboard.enabled {
            let plural = if count == 1 { "" } else { "s" };
            self.notices.copied =
                Some((format!("copied {count} {unit}{plural}"), self.now + COPIED_MS));
        }
        self.set_clipboard(text);
        self.touch();
    }

    /// A pane chooses its links, so only kinds that a browser or a mail program opens are opened.
    pub(super) fn open_link(&mut self, url: String) {
        let is_safe =
            ["https://", "http://", "mailto:"].iter().any(|scheme| url.starts_with(scheme));
        if is_safe && !self.host.over_ssh {
            self.toast(Tone::Plain, "Opening", url.as_str(), None);
            self.effects.push(Effect::Program(Program::Open(url)));
        } else {
            self.toast(Tone::Plain, "Link copied", url.as_str(), None);
            self.set_clipboard(url);
        }
    }
}
