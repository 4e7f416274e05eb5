//! Where a key or a paste goes: to a dialog, a mode, a binding or the pane.

use muster_config::{Action, Group, KeyMode, Target};
use muster_term::{Input, KeyCode, KeyEvent, KeyKind, KeyboardFlags, MouseTracking};

use super::{Effect, Program};
use crate::Scope;
use crate::host::sequences::Reporting;
use crate::state::{Command, Mode, PaneKey, State};
use crate::widget::{Field, Key};

/// More keys than a hand holds down. A release that never comes must not pile up.
const MAX_KEYS_DOWN: usize = 16;

impl State {
    /// What the outer terminal must report for the interface and for the programs in view.
    pub fn reporting(&self) -> Reporting {
        let modes = |key| self.screen(key).map(|screen| screen.mirror.modes()).unwrap_or_default();
        let typed_in = self.keyboard_owner().map(modes).unwrap_or_default();
        let mut keyboard = Reporting::INITIAL.keyboard | typed_in.keyboard_flags;
        // Without its text, a key that is reported as a code would lose what the layout made of it.
        keyboard.set(KeyboardFlags::TEXT, keyboard.contains(KeyboardFlags::ALL_KEYS));
        if !self.keyboard.down.is_empty() {
            keyboard |= KeyboardFlags::EVENT_TYPES;
        }
        let wanted = self.view.windows.iter().map(|window| modes(window.pane).mouse_tracking).max();
        let mouse = match self.dialogs.top() {
            _ if !self.config().ui.mouse_capture => typed_in.mouse_tracking,
            Some(dialog) if dialog.wants_hover() => MouseTracking::Motion,
            _ => wanted.unwrap_or_default().max(MouseTracking::Drag),
        };
        Reporting { mouse, keyboard }
    }

    pub(super) fn key(&mut self, event: KeyEvent) {
        if event.kind == KeyKind::Release {
            return self.release(event);
        }
        // A modifier on its own must not end the prefix or a selection.
        if matches!(event.code, KeyCode::Other(_)) {
            if let (Mode::Typing, None, Some(key)) =
                (self.mode, self.dialogs.top(), self.typing_target())
            {
                self.press(key, event);
            }
            return;
        }
        let is_prefix = self.config().keys.is_prefix(&event);
        if is_prefix {
            self.dialogs.close_unless_writing();
            self.dismiss_summary();
        }
        if let Some(dialog) = self.dialogs.top() {
            let is_passed = event.code != KeyCode::Escape || dialog.passes_escape();
            return match dialog.typed_pane().filter(|_| is_passed) {
                Some(key) => self.press(key, event),
                None => Key::all_of(&event).into_iter().for_each(|key| self.dialog_key(key)),
            };
        }
        let keys = &self.config().keys;
        match self.mode {
            Mode::Prefix if is_prefix && event.kind == KeyKind::Repeat => {}
            Mode::Prefix => {
                let target = keys.lookup(KeyMode::Prefix, &event);
                self.set_mode(Mode::Typing);
                if is_prefix {
                    self.pane_key(event);
                } else if let Some(target) = target {
                    self.bound(target);
                }
            }
            _ if is_prefix => self.set_mode(Mode::Prefix),
            Mode::Navigate(origin) => self.navigate_key(&event, origin),
            Mode::Resize => Key::all_of(&event).into_iter().for_each(|key| self.resize_key(key)),
            Mode::Typing => match keys.lookup(KeyMode::Direct, &event) {
                Some(Target::Action(Action::RemoteImagePaste)) | None => self.pane_key(event),
                Some(_) if self.typing_target() != self.focus() => self.pane_key(event),
                Some(target) => self.bound(target),
            },
        }
    }

    pub(super) fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
        self.touch();
    }

    fn bound(&mut self, target: Target) {
        use Action::{CopyMode, Detach, EditScrollback, PasteBuffer, SearchScrollback};
        let suits_one_pane = matches!(
            target,
            Target::Action(Detach | CopyMode | SearchScrollback | EditScrollback | PasteBuffer)
        );
        if self.scope == Scope::Session || suits_one_pane {
            self.run(Command::Bound(target));
        }
    }

    fn pane_key(&mut self, event: KeyEvent) {
        if event.code == KeyCode::Enter && self.server(self.current).needs_login() {
            return self.run(Command::LogIn(self.current));
        }
        let Some(key) = self.typing_target() else { return };
        if self.held_pane_key(key, &event) {
            return;
        }
        let image_paste = Some(Target::Action(Action::RemoteImagePaste));
        if self.server(key.server).name.is_some()
            && self.server(key.server).is_up()
            && self.config().keys.lookup(KeyMode::Direct, &event) == image_paste
        {
            return self.effects.push(Effect::Program(Program::PasteImage(key, event)));
        }
        self.press(key, event);
    }

    fn press(&mut self, key: PaneKey, event: KeyEvent) {
        let flags = self.screen(key).map(|screen| screen.mirror.modes().keyboard_flags);
        if flags.is_some_and(|flags| flags.contains(KeyboardFlags::EVENT_TYPES)) {
            let down = &mut self.keyboard.down;
            down.retain(|(code, _)| *code != event.code);
            down.insert(0, (event.code, key));
            down.truncate(MAX_KEYS_DOWN);
        }
        self.send_input(key, Input::Key(event));
    }

    /// A release goes to the pane that got the press, wherever the focus is now.
    fn release(&mut self, event: KeyEvent) {
        if let Some(index) = self.keyboard.down.iter().position(|(code, _)| *code == event.code) {
            let (_, key) = self.keyboard.down.remove(index);
            self.send_input(key, Input::Key(event));
        }
    }

    pub(super) fn paste(&mut self, text: String) {
        if self.mode == Mode::Prefix {
            self.set_mode(Mode::Typing);
        }
        if self.keyboard_owner().is_none() {
            self.with_top_dialog(|dialog, _| dialog.paste(&text));
        } else if let Some(field) = self.search_field() {
            field.insert(&text);
            self.touch();
        } else {
            self.type_into_focus(Input::Paste(text));
        }
    }

    /// Copy mode's search, while it is being typed.
    fn search_field(&mut self) -> Option<&mut Field> {
        let key = self.typing_target().filter(|_| self.dialogs.is_empty())?;
        let copy_mode = self.screen_mut(key)?.hold.as_mut()?.copy_mode.as_mut()?;
        copy_mode.typing.as_mut().map(|(_, field)| field)
    }

    pub(super) fn type_into_focus(&mut self, input: Input) {
        if let Some(key) = self.keyboard_owner() {
            self.follow_output(key);
            self.send_input(key, input);
        }
    }

    fn navigate_key(&mut self, event: &KeyEvent, origin: Option<PaneKey>) {
        let Some(&key) = Key::all_of(event).first() else { return };
        let target = match key {
            Key::ENTER => return self.set_mode(Mode::Typing),
            _ if key.cancels() => {
                origin.into_iter().for_each(|origin| self.go(origin));
                return self.set_mode(Mode::Typing);
            }
            Key::Char(digit @ '1'..='9') => {
                Some(Target::Indexed(Action::SwitchWorkspace, digit as usize - '1' as usize))
            }
            _ => self.config().keys.lookup(KeyMode::Navigate, event),
        };
        let Some(target) = target else { return };
        if target.action().is_none_or(|action| action.group() != Group::Navigate) {
            self.set_mode(Mode::Typing);
        }
        self.bound(target);
    }

    fn resize_key(&mut self, key: Key) {
        let action = match key {
            Key::Char('h') | Key::Code(KeyCode::Left) => Action::ResizePaneLeft,
            Key::Char('j') | Key::Code(KeyCode::Down) => Action::ResizePaneDown,
            Key::Char('k') | Key::Code(KeyCode::Up) => Action::ResizePaneUp,
            Key::Char('l') | Key::Code(KeyCode::Right) => Action::ResizePaneRight,
            Key::Char('=') => return self.even_out(),
            _ => return self.set_mode(Mode::Typing),
        };
        self.run(action.into());
    }
}
