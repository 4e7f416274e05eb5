//! The keys of pickers, prompts, confirmations and menus.

use crate::state::{Command, Confirm, Dialog, Menu, Picker, Prompt, Source, State};
use crate::widget::{Field, Key, stepped};

impl State {
    pub(super) fn pick(&mut self, source: Source) {
        self.dialog = Some(Dialog::Picker(Picker::new(source, self)));
    }

    /// Each handler gives its dialog back if it is to stay open.
    pub(super) fn dialog_key(&mut self, key: Key) {
        self.touch();
        let kept = match self.dialog.take() {
            None => None,
            Some(Dialog::Picker(picker)) => self.picker_key(picker, key).map(Dialog::Picker),
            Some(Dialog::Prompt(prompt)) => self.prompt_key(prompt, key).map(Dialog::Prompt),
            Some(Dialog::Confirm(confirm)) => self.confirm_key(confirm, key).map(Dialog::Confirm),
            Some(Dialog::Menu(menu)) => self.menu_key(menu, key).map(Dialog::Menu),
            Some(Dialog::Inbox(inbox)) => self.inbox_key(inbox, key).map(Dialog::Inbox),
            Some(Dialog::Inspector(open)) => self.inspector_key(open, key).map(Dialog::Inspector),
        };
        self.dialog = self.dialog.take().or(kept);
        self.touch();
    }

    /// Selects a row that was clicked, and acts on it where one click is enough.
    pub(super) fn click_row(&mut self, row: usize) {
        match &mut self.dialog {
            Some(Dialog::Picker(Picker { selected, .. }) | Dialog::Menu(Menu { selected, .. })) => {
                *selected = row
            }
            Some(Dialog::Inbox(_)) => return self.select_need(row),
            Some(Dialog::Inspector(_)) => return self.select_entry(row),
            _ => return,
        }
        self.dialog_key(Key::ENTER);
    }

    /// The text field that has the keys.
    pub(super) fn open_field(&mut self) -> Option<&mut Field> {
        if self.dialog.is_none() {
            let hold = self.screen_mut(self.typing_target()?)?.hold.as_mut()?;
            return hold.copy_mode.as_mut()?.typing.as_mut().map(|(_, field)| field);
        }
        match self.dialog.as_mut()? {
            Dialog::Picker(picker) => Some(&mut picker.query),
            Dialog::Prompt(prompt) => Some(&mut prompt.field),
            Dialog::Inbox(inbox) => inbox.reply.as_mut(),
            _ => None,
        }
    }

    fn picker_key(&mut self, mut picker: Picker, key: Key) -> Option<Picker> {
        let choices = picker.choices(self);
        picker.selected = stepped(picker.selected, key.step().unwrap_or(0), choices.len());
        match (key, &mut picker.source) {
            _ if key.cancels() => return None,
            _ if key.step().is_some() => {}
            (Key::ENTER, source) => {
                let Some(command) = choices.get(picker.selected).and_then(|c| c.command.clone())
                else {
                    return Some(picker);
                };
                let stays = *source == Source::Settings && matches!(command, Command::Set(..));
                self.run(command);
                return stays.then_some(picker);
            }
            (Key::TAB | Key::BackTab, Source::Navigator(filter)) => {
                let filters = Source::FILTERS;
                let step = if key == Key::TAB { 1 } else { filters.len() - 1 };
                let position = filters.iter().position(|other| other == filter).unwrap_or(0);
                (*filter, picker.selected) = (filters[(position + step) % filters.len()], 0);
            }
            _ => {
                picker.query.key(key);
                picker.selected = 0;
            }
        }
        Some(picker)
    }

    fn prompt_key(&mut self, mut prompt: Prompt, key: Key) -> Option<Prompt> {
        if key != Key::ENTER {
            prompt.field.key(key);
            return (!key.cancels()).then_some(prompt);
        }
        let text = prompt.field.text().trim();
        if !text.is_empty() || prompt.placeholder.is_empty() {
            prompt.call.params[prompt.parameter] = text.into();
        }
        self.call(prompt.call);
        None
    }

    fn confirm_key(&mut self, confirm: Confirm, key: Key) -> Option<Confirm> {
        match key {
            Key::Char('y' | 'Y') | Key::ENTER => self.call(confirm.call),
            Key::Char('n' | 'N' | 'q') => {}
            _ => return (!key.cancels()).then_some(confirm),
        }
        None
    }

    fn menu_key(&mut self, mut menu: Menu, key: Key) -> Option<Menu> {
        menu.selected = stepped(menu.selected, key.vi_step().unwrap_or(0), menu.entries.len());
        if key == Key::ENTER {
            self.run(menu.entries.swap_remove(menu.selected).1);
            return None;
        }
        (!key.cancels() && key != Key::Char('q')).then_some(menu)
    }
}
