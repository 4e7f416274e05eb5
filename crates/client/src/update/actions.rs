//! What each command and action does. All that changes a session is an API request.

use muster_config::{Action, Target};
use muster_protocol::api::{self, op};
use muster_session::{Direction, Layout, Side, Split, Status, TerminalId};
use muster_term::Input;

use super::{Effect, requests};
use crate::dialog::{Choice, Confirm, DialogId, Inbox, Inspector, Picker, Prompt, Source, Subject};
use crate::screen::Errand;
use crate::state::{Call, Command, Mode, PaneKey, ServerId, State, Tone};
use crate::widget::Key;
use crate::{Exit, view};

/// The item `step` places on from the current one, going round.
fn cycled<T: Copy + PartialEq>(items: &[T], current: Option<T>, step: isize) -> Option<T> {
    let position = items.iter().position(|item| Some(*item) == current);
    let from = position.map_or(if step > 0 { -1 } else { 0 }, |position| position as isize);
    items.get((from + step).checked_rem_euclid(items.len() as isize)? as usize).copied()
}

/// An empty name leaves the choice to the server.
fn given(name: String) -> Option<String> {
    Some(name).filter(|name| !name.is_empty())
}

/// A removal that would lose something is refused, and then offered again with `force`.
fn removal(server: ServerId, params: api::WorktreeRemove) -> Call {
    Call::with(server, op::WorktreeRemove(params.clone()), move |state, reply| match reply {
        Ok(api::WorktreeRemovedReply { trash, warnings, .. }) => {
            if let Some(trash) = trash {
                state.toast(Tone::Good, "Its unsaved files are in the trash", trash, None);
            }
            warnings.into_iter().for_each(|it| state.complain("The worktree is removed", it));
        }
        Err(error) if error.code.ends_with("requires_force") => {
            let (title, lines) = ("Remove it all the same?".to_owned(), vec![error.message]);
            let call = removal(server, api::WorktreeRemove { force: true, ..params.clone() });
            state.open(Confirm::new(title, lines, "remove", call));
        }
        Err(error) => state.show_error(error),
    })
}

fn worktree_choice(server: ServerId, tree: &api::WorktreeInfo) -> Choice {
    let path = Some(tree.path.clone());
    let params = api::WorktreeOpen { cwd: path.clone(), path, focus: true, ..Default::default() };
    let label = tree.branch.as_ref().unwrap_or(&tree.label);
    Choice::new(label, &tree.path, Call::new(server, op::WorktreeOpen(params)))
}

impl State {
    pub fn run(&mut self, command: Command) {
        match command {
            Command::Bound(Target::Action(action)) => self.act(action, self.focus()),
            Command::Bound(Target::Indexed(action, index)) => {
                self.go_to(self.places(action).get(index).copied());
            }
            Command::Bound(Target::Command(index)) => {
                let pane_id = self.focus().and_then(|key| self.pane_id(key));
                let params = api::CommandInvoke {
                    command_id: index.to_string(),
                    pane_id,
                    ..Default::default()
                };
                self.call(Call::focusing(self.current, op::CommandInvoke(params)));
            }
            Command::On(key, action) => self.act(action, Some(key)),
            Command::Go(key) => self.go(key),
            Command::Visit(server) => self.current = server,
            Command::LogIn(server) => self.effects.push(Effect::LogIn(server)),
            Command::Call(call) => self.call(call),
            Command::Pick(source) => self.pick(source),
            Command::Press(key) => self.dialog_key(key),
            Command::Callback(callback) => callback(self),
            Command::Set(key, value) => self.effects.push(Effect::SaveSetting(key, value)),
            Command::Copy(text) => self.copy(text),
            Command::OpenLink(url) => self.open_link(url),
            Command::DismissHint => self.dismiss_hint(),
            Command::ShowProblems => self.show_problems(),
        }
        self.touch();
    }

    pub fn pick(&mut self, source: Source) {
        self.open(Picker::new(source, self));
    }

    fn go_to(&mut self, key: Option<PaneKey>) {
        key.into_iter().for_each(|key| self.go(key));
    }

    /// Where each tab, workspace or agent that an indexed action counts would take this client.
    fn places(&self, action: Action) -> Vec<PaneKey> {
        match action {
            Action::SwitchTab => {
                let workspace = self.focused_workspace();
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
            Action::Inbox => _ = self.open(Inbox::default()),
            Action::Board => _ = self.open(crate::dialog::Board::default()),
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
                let reload = op::ServerReloadConfig(api::Empty {});
                self.call(Call::announced(self.current, reload, "Settings reloaded"));
            }
            Action::ToggleSidebar | Action::WorkspacePicker if view::is_phone(self) => {
                self.pick(Source::Navigator(None))
            }
            Action::ToggleSidebar => self.sidebar.collapsed ^= true,
            Action::UndoClose => {
                self.call(Call::focusing(self.current, op::SessionUndoClose(api::Empty {})))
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

        let (id, in_pane, in_workspace) =
            (key.server, Some(pane_id.clone()), Some(workspace_id.clone()));
        let split = |way| {
            let target_pane_id = in_pane.clone();
            let params = api::PaneSplit { target_pane_id, focus: true, ..api::PaneSplit::new(way) };
            Call::focusing(id, op::PaneSplit(params))
        };
        let swap = |way| {
            let (direction, pane_id) = (Some(way), in_pane.clone());
            Call::new(id, op::PaneSwap(api::PaneSwap { direction, pane_id, ..Default::default() }))
        };
        let resize = |direction| {
            let params = api::PaneResize { direction, pane_id: in_pane.clone(), amount: None };
            Call::new(id, op::PaneResize(params))
        };
        let move_tab = |insert_index| {
            Call::new(id, op::TabMove(api::TabMove { tab_id: tab_id.clone(), insert_index }))
        };
        let new_tab = api::TabCreate {
            workspace_id: in_workspace.clone(),
            focus: true,
            ..Default::default()
        };
        let list_worktrees =
            op::WorktreeList(api::WorktreeList { workspace_id: in_workspace.clone(), cwd: None });

        match action {
            Action::RenameWorkspace => {
                self.ask("Rename the workspace", "", workspace.label.clone(), move |label| {
                    Call::new(id, op::WorkspaceRename(api::WorkspaceRename { workspace_id, label }))
                });
            }
            Action::CloseWorkspace => {
                let (label, panes) = (workspace.label.clone(), workspace.panes().collect());
                let params = api::WorkspaceClose { workspace_id, close_group: false };
                let call = Call::focusing(id, op::WorkspaceClose(params));
                self.close(Subject::Workspace, &label, panes, call);
            }
            Action::NewWorktree => {
                let create = move |name| {
                    let (workspace_id, branch) = (in_workspace, given(name));
                    let params = api::WorktreeCreate {
                        workspace_id,
                        branch,
                        focus: true,
                        ..Default::default()
                    };
                    Call::new(id, op::WorktreeCreate(params))
                };
                let prompt = self.ask(
                    "Branch for the new worktree",
                    "a made-up name",
                    String::new(),
                    create,
                );
                let show_base = prompt.callback(
                    |prompt: &mut Prompt, api::WorktreeListReply { source, .. }, _| {
                        prompt.note =
                            source.main_line.map(|it| format!("A new branch starts from {it}"));
                    },
                );
                self.call(Call::then(id, list_worktrees, show_base));
            }
            Action::OpenWorktree => self.call(Call::then(
                id,
                list_worktrees,
                move |state, api::WorktreeListReply { worktrees, .. }| {
                    let trees = worktrees.iter().filter(|tree| !tree.is_bare);
                    let choices = trees.map(|tree| worktree_choice(id, tree)).collect();
                    state.pick(Source::Listed("Open a worktree", choices));
                },
            )),
            Action::RemoveWorktree => {
                self.open(Confirm {
                    title: format!("Remove the worktree {}?", workspace.label),
                    lines: vec![
                        "Its folder is deleted and its panes close. The branch stays.".to_owned(),
                        "Ignored files, such as an edited .env, go to a trash.".to_owned(),
                    ],
                    verb: "remove",
                    command: removal(
                        id,
                        api::WorktreeRemove { workspace_id: in_workspace, ..Default::default() },
                    )
                    .into(),
                });
            }
            Action::NewTab => {
                let create = move |name| {
                    Call::focusing(
                        id,
                        op::TabCreate(api::TabCreate { label: given(name), ..new_tab }),
                    )
                };
                self.go(key);
                match self.config().ui.prompt_new_tab_name {
                    true => _ = self.ask("New tab", "its number", String::new(), create),
                    false => self.call(create(String::new())),
                }
            }
            Action::RenameTab => {
                self.ask(
                    "Rename the tab",
                    "",
                    tab.label.clone().unwrap_or_default(),
                    move |label| Call::new(id, op::TabRename(api::TabRename { tab_id, label })),
                );
            }
            Action::CloseTab => {
                let (label, panes) = (workspace.tab_label(tab), tab.layout.panes());
                let call = Call::focusing(id, op::TabClose(api::TabTarget { tab_id }));
                self.close(Subject::Tab, &label, panes, call);
            }
            Action::MoveTabPrevious => self.call(move_tab(position.checked_sub(1)?)),
            Action::MoveTabNext => self.call(move_tab((position + 2).min(workspace.tabs.len()))),
            Action::SplitVertical => self.call_at(key, split(Split::Right)),
            Action::SplitHorizontal => self.call_at(key, split(Split::Down)),
            Action::ClosePane => {
                let call = Call::focusing(id, op::PaneClose(api::PaneTarget { pane_id }));
                self.close(Subject::Pane, &server.pane_label(key.pane), vec![key.pane], call);
            }
            Action::RenamePane => {
                let label = server.session.pane(key.pane)?.label.clone().unwrap_or_default();
                self.ask("Rename the pane", "", label, move |name| {
                    Call::new(id, op::PaneRename(api::PaneRename { pane_id, label: Some(name) }))
                });
            }
            Action::MovePane => self.pick(Source::MoveTo(key)),
            Action::BreakPane => {
                let destination = api::Destination::NewTab { workspace_id: None, label: None };
                let params = api::PaneMove { pane_id, destination, focus: true };
                self.call_at(key, Call::focusing(id, op::PaneMove(params)));
            }
            Action::EvenLayout => self.even_out(),
            Action::ResetPane => {
                self.call(Call::new(id, op::PaneReset(api::PaneTarget { pane_id })))
            }
            Action::Sleep => self.call(requests::sleep(id, pane_id)),
            Action::Workflows => self.call(crate::dialog::Workflow::list(id, pane_id)),
            Action::Land
            | Action::LandAll
            | Action::OpenPullRequest
            | Action::UndoLanding
            | Action::Clean => {
                return self.act_on_landing(key, action);
            }
            Action::NewTask => _ = self.open(crate::dialog::NewTaskForm::beside(key)),
            Action::Review => _ = self.open(crate::dialog::Review::of(key)),
            Action::Inspector => _ = self.open(Inspector::of(key)),
            Action::Zoom => {
                let params = api::PaneZoom { pane_id: in_pane, mode: api::ZoomMode::Toggle };
                self.call_at(key, Call::focusing(id, op::PaneZoom(params)));
            }
            Action::CopyMode | Action::SearchScrollback => {
                self.go(key);
                self.enter_copy_mode(key);
                if action == Action::SearchScrollback {
                    self.copy_mode_key(key, Key::Char('?'), Some(Action::CopySearchUp));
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
        let server = self.current;
        let create = move |name| {
            let params =
                api::WorkspaceCreate { label: given(name), focus: true, ..Default::default() };
            Call::focusing(server, op::WorkspaceCreate(params))
        };
        match self.config().ui.prompt_new_workspace_name {
            true => _ = self.ask("New workspace", "its folder's name", String::new(), create),
            false => self.call(create(String::new())),
        }
    }

    /// Asks for the one text that a request lacks.
    fn ask(
        &mut self,
        title: &'static str,
        placeholder: &'static str,
        text: String,
        request: impl FnOnce(String) -> Call + 'static,
    ) -> DialogId {
        self.open(Prompt::new(title, placeholder, &text, |state, text| state.call(request(text))))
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
        self.open(Confirm::new(title, lines, "close", call));
    }

    /// From the one that has waited longest, on to the next each time.
    fn go_to_longest_wait(&mut self) {
        let mut waiting = Vec::new();
        for pane in self.inbox().into_iter().map(|waiting| waiting.pane) {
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
        let path = path.iter().map(|side| *side == Side::Second).collect();
        let (tab_id, ratio) = (Some(tab.to_string()), ratio as f32);
        let params = api::LayoutSetSplitRatio { path, ratio, tab_id, pane_id: None };
        self.call(Call::new(self.current, op::LayoutSetSplitRatio(params)));
    }
}
