//! What each command and action does. All that changes a session is an API request.

use muster_config::{Action, Target};
use muster_session::{Direction, Layout, Side, Split, Status, TerminalId};
use muster_term::Input;
use serde_json::{Value, json};

use super::Effect;
use crate::screen::Errand;
use crate::state::{
    After, Call, Command, Confirm, Dialog, Inbox, Inspector, Mode, PaneKey, Prompt, Source, State,
    Subject, Tone,
};
use crate::widget::{Field, Key};
use crate::{Exit, view};

/// The item `step` places on from the current one, going round.
fn cycled<T: Copy + PartialEq>(items: &[T], current: Option<T>, step: isize) -> Option<T> {
    let position = items.iter().position(|item| Some(*item) == current);
    let from = position.map_or(if step > 0 { -1 } else { 0 }, |position| position as isize);
    items.get((from + step).checked_rem_euclid(items.len() as isize)? as usize).copied()
}

impl State {
    pub(super) fn run(&mut self, command: Command) {
        match command {
            Command::Bound(Target::Action(action)) => self.act(action, self.focus()),
            Command::Bound(Target::Indexed(action, index)) => {
                self.go_to(self.places(action).get(index).copied());
            }
            Command::Bound(Target::Command(index)) => {
                let pane_id = self.focus().and_then(|key| self.pane_id(key));
                let params = json!({"command_id": index.to_string(), "pane_id": pane_id});
                self.call(Call::new(self.current, "command.invoke", params).then(After::Refocus));
            }
            Command::On(key, action) => self.act(action, Some(key)),
            Command::Go(key) => self.go(key),
            Command::Visit(server) => self.current = server,
            Command::LogIn(server) => self.effects.push(Effect::LogIn(server)),
            Command::Call(call) => self.call(*call),
            Command::Pick(source) => self.pick(source),
            Command::Press(key) => self.dialog_key(key),
            Command::Set(key, value) => self.effects.push(Effect::SaveSetting(key, value)),
            Command::Copy(text) => self.copy(text),
            Command::OpenLink(url) => self.open_link(url),
            Command::DismissHint => self.dismiss_hint(),
            Command::ShowProblems => self.show_problems(),
        }
        self.touch();
    }

    fn go_to(&mut self, key: Option<PaneKey>) {
        key.into_iter().for_each(|key| self.go(key));
    }

    /// Where each tab, workspace or agent that an indexed action counts would take this client.
    fn places(&self, action: Action) -> Vec<PaneKey> {
        match action {
            Action::SwitchTab => {
                let workspace =
                    self.focus().and_then(|key| self.server(key.server).workspace_of(key.pane));
                let tabs = workspace.into_iter().flat_map(|workspace| &workspace.tabs);
                tabs.filter_map(|tab| self.entry_of_tab(self.current, tab.id)).collect()
            }
            Action::SwitchWorkspace => {
                let workspaces = self.workspaces().into_iter();
                workspaces
                    .filter_map(|(id, workspace)| self.entry_of_workspace(id, workspace.id))
                    .collect()
            }
            _ => self.agents(),
        }
    }

    fn cycle(&mut self, indexed: Action, step: isize) {
        self.go_to(cycled(&self.places(indexed), self.focus(), step));
    }

    fn act(&mut self, action: Action, subject: Option<PaneKey>) {
        match action {
            Action::Inbox => self.dialog = Some(Dialog::Inbox(Inbox::default())),
            Action::NextAttention => self.go_to_longest_wait(),
            Action::OpenNotificationTarget => self.go_to(self.notices.last_target),
            Action::PreviousAgent => self.cycle(Action::FocusAgent, -1),
            Action::NextAgent => self.cycle(Action::FocusAgent, 1),
            Action::Help => {
                self.dismiss_hint();
                self.pick(Source::Help);
            }
            Action::CommandPalette => self.pick(Source::Palette),
            Action::Navigator => self.pick(Source::Navigator(None)),
            Action::Settings => self.pick(Source::Settings),
            Action::ReloadConfig => {
                self.effects.push(Effect::ReadConfig);
                let announce = After::Announce("Settings reloaded".to_owned());
                self.call(
                    Call::new(self.current, "server.reload_config", json!({})).then(announce),
                );
            }
            Action::ToggleSidebar | Action::WorkspacePicker if view::is_phone(self) => {
                self.pick(Source::Navigator(None))
            }
            Action::ToggleSidebar => self.sidebar.collapsed ^= true,
            Action::UndoClose => {
                self.call(
                    Call::new(self.current, "session.undo_close", json!({})).then(After::Refocus),
                );
            }
            Action::Detach => self.effects.push(Effect::Exit(Exit::Detached)),
            Action::WorkspacePicker => self.mode = Mode::Navigate(self.focus()),
            Action::NewWorkspace => self.new_workspace(subject),
            Action::PreviousWorkspace | Action::NavigateWorkspaceUp => {
                self.cycle(Action::SwitchWorkspace, -1)
            }
            Action::NextWorkspace | Action::NavigateWorkspaceDown => {
                self.cycle(Action::SwitchWorkspace, 1)
            }
            Action::PreviousTab => self.cycle(Action::SwitchTab, -1),
            Action::NextTab => self.cycle(Action::SwitchTab, 1),
            Action::LastPane => self.go_to(self.visited.iter().rev().nth(1).copied()),
            Action::ResizeMode => self.mode = Mode::Resize,
            _ => _ = subject.and_then(|key| self.act_on(key, action)),
        }
    }

    /// The actions that need a pane. `None` means that it, or what the action needs, is missing.
    fn act_on(&mut self, key: PaneKey, action: Action) -> Option<()> {
        use Direction::{Down, Left, Right, Up};
        let server = self.server(key.server);
        let (workspace, tab) = (server.workspace_of(key.pane)?, server.session.tab_of(key.pane)?);
        let (workspace_id, tab_id, pane_id) =
            (workspace.id.to_string(), tab.id.to_string(), self.pane_id(key)?);
        let position = workspace.tabs.iter().position(|other| other.id == tab.id)?;
        let neighbor = |way| tab.layout.arrange(view::viewport(self).area).neighbor(key.pane, way);
        let beside = |step| cycled(&tab.layout.panes(), Some(key.pane), step);

        let request = |method, params| Call::new(key.server, method, params);
        let focusing = |method, params| request(method, params).then(After::Refocus);
        let split = |way: Split| {
            focusing(
                "pane.split",
                json!({"target_pane_id": pane_id, "direction": way, "focus": true}),
            )
        };
        let swap =
            |way: Direction| request("pane.swap", json!({"pane_id": pane_id, "direction": way}));
        let resize =
            |way: Direction| request("pane.resize", json!({"pane_id": pane_id, "direction": way}));
        let move_tab =
            |gap: usize| request("tab.move", json!({"tab_id": tab_id, "insert_index": gap}));
        let on_workspace = json!({"workspace_id": workspace_id});

        match action {
            Action::RenameWorkspace => {
                let label = workspace.label.clone();
                self.ask(
                    "Rename the workspace",
                    "",
                    &label,
                    request("workspace.rename", on_workspace),
                    "label",
                );
            }
            Action::CloseWorkspace => {
                let (label, panes) = (workspace.label.clone(), workspace.panes().collect());
                self.close(
                    Subject::Workspace,
                    &label,
                    panes,
                    focusing("workspace.close", on_workspace),
                );
            }
            Action::NewWorktree => {
                let call = request(
                    "worktree.create",
                    json!({"workspace_id": workspace_id, "focus": true}),
                );
                self.ask("Branch for the new worktree", "a made-up name", "", call, "branch");
                self.call(request("worktree.list", on_workspace).then(After::ShowBase));
            }
            Action::OpenWorktree => {
                self.call(
                    request("worktree.list", on_workspace).then(After::PickWorktree(key.server)),
                );
            }
            Action::RemoveWorktree => {
                let forced = request(
                    "worktree.remove",
                    json!({"workspace_id": workspace_id, "force": true}),
                );
                self.dialog = Some(Dialog::Confirm(Confirm {
                    title: format!("Remove the worktree {}?", workspace.label),
                    lines: vec![
                        "Its folder is deleted and its panes close. The branch stays.".to_owned(),
                        "Ignored files, such as an edited .env, go to a trash.".to_owned(),
                    ],
                    verb: "remove",
                    call: request("worktree.remove", on_workspace)
                        .then(After::OfferForce(Box::new(forced))),
                }));
            }
            Action::NewTab => {
                let call =
                    focusing("tab.create", json!({"workspace_id": workspace_id, "focus": true}));
                self.go(key);
                match self.config().ui.prompt_new_tab_name {
                    true => self.ask("New tab", "its number", "", call, "label"),
                    false => self.call(call),
                }
            }
            Action::RenameTab => {
                let label = tab.label.clone().unwrap_or_default();
                self.ask(
                    "Rename the tab",
                    "",
                    &label,
                    request("tab.rename", json!({"tab_id": tab_id})),
                    "label",
                );
            }
            Action::CloseTab => {
                let (label, panes) = (workspace.tab_label(tab), tab.layout.panes());
                self.close(
                    Subject::Tab,
                    &label,
                    panes,
                    focusing("tab.close", json!({"tab_id": tab_id})),
                );
            }
            Action::MoveTabPrevious => self.call(move_tab(position.checked_sub(1)?)),
            Action::MoveTabNext => self.call(move_tab((position + 2).min(workspace.tabs.len()))),
            Action::SplitVertical => self.call_at(key, split(Split::Right)),
            Action::SplitHorizontal => self.call_at(key, split(Split::Down)),
            Action::ClosePane => {
                let call = focusing("pane.close", json!({"pane_id": pane_id}));
                self.close(Subject::Pane, &server.pane_label(key.pane), vec![key.pane], call);
            }
            Action::RenamePane => {
                let label = server.session.pane(key.pane)?.label.clone().unwrap_or_default();
                self.ask(
                    "Rename the pane",
                    "",
                    &label,
                    request("pane.rename", json!({"pane_id": pane_id})),
                    "label",
                );
            }
            Action::MovePane => self.pick(Source::MoveTo(key)),
            Action::BreakPane => {
                let params =
                    json!({"pane_id": pane_id, "destination": {"type": "new_tab"}, "focus": true});
                self.call_at(key, focusing("pane.move", params));
            }
            Action::EvenLayout => self.even_out(),
            Action::ResetPane => self.call(request("pane.reset", json!({"pane_id": pane_id}))),
            Action::Workflows => {
                let command = ["sh", "-c", r#"exec "$MUSTER_BIN_PATH" workflow pick"#];
                let params = json!({"workspace_id": workspace_id, "label": "workflows", "command": command, "focus": true});
                self.call(focusing("tab.create", params));
            }
            Action::Inspector => self.dialog = Some(Dialog::Inspector(Inspector::of(key))),
            Action::Zoom => self.call_at(key, focusing("pane.zoom", json!({"pane_id": pane_id}))),
            Action::CopyMode | Action::SearchScrollback => {
                self.go(key);
                self.enter_copy_mode(key);
                if action == Action::SearchScrollback {
                    self.copy_mode_key(key, Key::Char('?'));
                }
            }
            Action::PasteBuffer if !self.yanked.is_empty() => {
                self.go(key);
                self.type_into_focus(Input::Paste(self.yanked.clone()));
            }
            Action::EditScrollback => self.start_errand(key, Errand::Edit),
            Action::FocusPaneLeft | Action::NavigatePaneLeft => {
                self.go(key.server.key(neighbor(Left)?))
            }
            Action::FocusPaneDown | Action::NavigatePaneDown => {
                self.go(key.server.key(neighbor(Down)?))
            }
            Action::FocusPaneUp | Action::NavigatePaneUp => self.go(key.server.key(neighbor(Up)?)),
            Action::FocusPaneRight | Action::NavigatePaneRight => {
                self.go(key.server.key(neighbor(Right)?))
            }
            Action::CyclePaneNext => self.go(key.server.key(beside(1)?)),
            Action::CyclePanePrevious => self.go(key.server.key(beside(-1)?)),
            Action::SwapPaneLeft => self.call(swap(Left)),
            Action::SwapPaneDown => self.call(swap(Down)),
            Action::SwapPaneUp => self.call(swap(Up)),
            Action::SwapPaneRight => self.call(swap(Right)),
            Action::ResizePaneLeft => self.call(resize(Left)),
            Action::ResizePaneDown => self.call(resize(Down)),
            Action::ResizePaneUp => self.call(resize(Up)),
            Action::ResizePaneRight => self.call(resize(Right)),
            _ => {}
        }
        Some(())
    }

    fn call_at(&mut self, key: PaneKey, call: Call) {
        self.go(key);
        self.call(call);
    }

    fn new_workspace(&mut self, subject: Option<PaneKey>) {
        self.go_to(subject);
        let call = Call::new(self.current, "workspace.create", json!({"focus": true}))
            .then(After::Refocus);
        match self.config().ui.prompt_new_workspace_name {
            true => self.ask("New workspace", "its folder's name", "", call, "label"),
            false => self.call(call),
        }
    }

    pub(super) fn ask(
        &mut self,
        title: &'static str,
        placeholder: &'static str,
        text: &str,
        call: Call,
        parameter: &'static str,
    ) {
        self.dialog = Some(Dialog::Prompt(Prompt {
            title,
            placeholder,
            field: Field::new(text),
            note: None,
            call,
            parameter,
        }));
    }

    /// Asks first if a whole workspace, or an agent in the middle of a turn, would go.
    fn close(&mut self, subject: Subject, label: &str, panes: Vec<TerminalId>, call: Call) {
        let server = self.server(call.server);
        let busy = panes.iter().filter_map(|pane| {
            let status = server.panes.get(pane)?.status();
            let is_busy = matches!(status, Status::Working | Status::Blocked);
            is_busy.then(|| format!("{} is {}.", server.path(*pane), status.word()))
        });
        let mut lines: Vec<_> = busy.collect();
        if !self.config().ui.confirm_close || lines.is_empty() && subject != Subject::Workspace {
            return self.call(call);
        }
        if subject == Subject::Workspace {
            let ending = if panes.len() == 1 { " closes" } else { "s close" };
            lines.push(format!("{} pane{ending} with it.", panes.len()));
        }
        let title = format!("Close the {} {label}?", format!("{subject:?}").to_lowercase());
        self.dialog = Some(Dialog::Confirm(Confirm { title, lines, verb: "close", call }));
    }

    /// From the one that has waited longest, on to the next each time.
    fn go_to_longest_wait(&mut self) {
        let mut waiting = Vec::new();
        for pane in self.needs().into_iter().filter_map(|need| need.pane) {
            if !waiting.contains(&pane) {
                waiting.push(pane);
            }
        }
        let longest = waiting.first().copied();
        let is_touring = self.notices.toured.is_some() && self.notices.toured == self.focus();
        let next = if is_touring || longest == self.focus() {
            cycled(&waiting, self.focus(), 1)
        } else {
            longest
        };
        match next {
            Some(key) => self.go(key),
            None => self.toast(Tone::Good, "Nothing needs you", "", None),
        }
        self.notices.toured = next;
    }

    /// Gives the panes of each row and column of the focused tab equal room.
    pub(super) fn even_out(&mut self) {
        fn across(layout: &Layout, way: Split) -> f64 {
            match layout {
                Layout::Split { direction, first, second, .. } if *direction == way => {
                    across(first, way) + across(second, way)
                }
                _ => 1.0,
            }
        }
        fn ratios(layout: &Layout, path: &[Side], into: &mut Vec<(Vec<Side>, f64)>) {
            if let Layout::Split { direction, first, second, .. } = layout {
                into.push((path.to_vec(), across(first, *direction) / across(layout, *direction)));
                ratios(first, &[path, &[Side::First]].concat(), into);
                ratios(second, &[path, &[Side::Second]].concat(), into);
            }
        }
        let Some(tab) =
            self.focus().and_then(|key| self.server(key.server).session.tab_of(key.pane))
        else {
            return;
        };
        let (id, mut all) = (tab.id, Vec::new());
        ratios(&tab.layout, &[], &mut all);
        all.into_iter().for_each(|(path, ratio)| self.set_ratio(id, &path, ratio));
    }

    pub(super) fn set_ratio(&mut self, tab: muster_session::TabId, path: &[Side], ratio: f64) {
        let path: Value = path.iter().map(|side| *side == Side::Second).collect();
        let params = json!({"tab_id": tab.to_string(), "path": path, "ratio": ratio});
        self.call(Call::new(self.current, "layout.set_split_ratio", params));
    }
}
