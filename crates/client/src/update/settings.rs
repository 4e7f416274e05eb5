//! What the surroundings say: config.toml, the outer terminal's answers, the tab bar's commands.

use std::io;
use std::time::Duration;

use muster_config::{Appearance, TabBarItem};
use muster_protocol::wire::ToServer;
use muster_term::Scheme;

use super::{Effect, Program};
use crate::host::colors::Depth;
use crate::host::decode::Reply;
use crate::host::sequences;
use crate::state::{ServerId, State, StatusCommand};

const PROBLEMS_TITLE: &str = "Problem in the settings";

impl State {
    pub(super) fn reload_config(&mut self, file: io::Result<String>) {
        let loaded = self.config().reload(file);
        let old = std::mem::replace(&mut self.settings.config, loaded.config).ui;
        let ui = &self.settings.config.ui;
        if ui.sidebar_width != old.sidebar_width {
            self.sidebar.width = ui.sidebar_width;
        }
        if ui.sidebar_start_collapsed != old.sidebar_start_collapsed {
            self.sidebar.collapsed = ui.sidebar_start_collapsed;
        }
        if ui.tab_bar_right != old.tab_bar_right {
            let items = ui.tab_bar_right.iter().enumerate();
            let commands = items.filter(|(_, item)| matches!(item, TabBarItem::Command { .. }));
            let due_now = StatusCommand { text: String::new(), due: Some(self.now) };
            self.settings.statuses = commands.map(|(index, _)| (index, due_now.clone())).collect();
        }
        let problems =
            loaded.diagnostics.iter().map(|found| found.in_file(&self.settings.path)).collect();
        if self.settings.problems != problems {
            self.settings.problems = problems;
            self.show_problems();
        }
        self.touch();
    }

    pub(super) fn show_problems(&mut self) {
        self.notices.toasts.retain(|toast| toast.title != PROBLEMS_TITLE);
        let folder = self.settings.path.parent().map(|folder| format!("{}/", folder.display()));
        let lines = self.settings.problems.join("\n").replace(&folder.unwrap_or_default(), "");
        if !lines.is_empty() {
            self.complain(PROBLEMS_TITLE, lines);
        }
    }

    pub(super) fn dismiss_hint(&mut self) {
        if !std::mem::replace(&mut self.settings.hint_seen, true) {
            self.effects.push(Effect::RememberHint);
        }
    }

    fn tell_all(&mut self, message: &ToServer) {
        let all = (0..self.servers.len()).map(|id| Effect::Send(ServerId(id), message.clone()));
        self.effects.extend(all);
    }

    pub(super) fn window_focus(&mut self, focused: bool) {
        let was_unfocused = std::mem::replace(&mut self.host.unfocused, !focused);
        self.tell_all(&ToServer::WindowFocus(focused));
        self.touch();
        if focused && was_unfocused && self.config().ui.redraw_on_focus_gained {
            self.effects.push(Effect::Repaint);
        }
    }

    pub(super) fn host_reply(&mut self, reply: Reply) {
        let host = &mut self.host;
        match reply {
            Reply::Foreground(color) => host.palette.foreground = color,
            Reply::Background(color) => {
                (host.palette.background, host.palette.scheme) = (color, color.scheme());
                self.set_scheme(color.scheme());
            }
            Reply::Indexed(index, color) => {
                host.palette
                    .ansi
                    .get_mut(usize::from(index))
                    .into_iter()
                    .for_each(|slot| *slot = color);
            }
            Reply::CellPixels(width, height) => {
                (host.palette.cell_pixels, host.cell_pixels) =
                    ((width, height), Some((width, height)));
            }
            Reply::Scheme(scheme) => {
                if std::mem::replace(&mut host.palette.scheme, scheme) != scheme {
                    self.effects.push(Effect::Write(sequences::color_queries()));
                }
                self.set_scheme(scheme);
            }
            Reply::Version(name) => {
                host.name = name;
                self.raise_depth();
            }
            Reply::KittyKeyboard => self.raise_depth(),
            Reply::KittyGraphics => self.images.supported = Some(true),
            Reply::DeviceAttributes => {
                if host.appearance.is_some() {
                    self.tell_all(&ToServer::Palette(self.host.palette.clone()));
                }
                self.images.supported.get_or_insert(false);
                self.touch();
            }
        }
    }

    fn set_scheme(&mut self, scheme: Scheme) {
        self.host.appearance =
            Some(if scheme == Scheme::Light { Appearance::Light } else { Appearance::Dark });
        self.touch();
    }

    /// SSH doesn't pass `COLORTERM` on, but a terminal that gives these answers takes any colour.
    fn raise_depth(&mut self) {
        if self.host.depth == Depth::Indexed {
            self.host.depth = Depth::True;
            self.effects.push(Effect::Repaint);
        }
    }

    pub(super) fn run_due_statuses(&mut self) {
        let local = self.focus().filter(|key| self.server(key.server).name.is_none());
        let tab = local.and_then(|key| self.tab_id(key));
        let env = [
            ("ACTIVE_WORKSPACE_ID", tab.map(|tab| tab.workspace.to_string())),
            ("ACTIVE_TAB_ID", tab.map(|tab| tab.to_string())),
            ("ACTIVE_PANE_ID", local.and_then(|key| self.pane_id(key))),
            ("ACTIVE_PANE_CWD", local.and_then(|key| self.facts(key)?.cwd.clone())),
        ];
        for (&index, status) in &mut self.settings.statuses {
            if let Some(TabBarItem::Command { command, timeout_seconds, .. }) =
                self.settings.config.ui.tab_bar_right.get(index)
                && status.due.take_if(|due| *due <= self.now).is_some()
            {
                let env =
                    env.iter().filter_map(|(name, value)| Some((*name, value.clone()?))).collect();
                let (script, patience) = (command.clone(), Duration::from_secs(*timeout_seconds));
                self.effects.push(Effect::Program(Program::Status {
                    index,
                    script,
                    patience,
                    env,
                }));
            }
        }
    }

    pub(super) fn status_output(&mut self, index: usize, text: String) {
        if let Some(TabBarItem::Command { interval_seconds, .. }) =
            self.config().ui.tab_bar_right.get(index)
        {
            let due = Some(self.now + interval_seconds * 1000);
            self.settings.statuses.insert(index, StatusCommand { text, due });
            self.touch();
        }
    }
}
