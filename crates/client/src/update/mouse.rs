//! The mouse: clicks, drags and the wheel, for the chrome or for the program in a pane.

use muster_protocol::api::{PaneLinkActivate, TabMove, WorkspaceMove, op};
use muster_session::{Ratio, RightClick, Split, SplitArea, TabId, WorkspaceId};
use muster_term::{Input, Modifiers, MouseButton, MouseEvent, MouseKind, Rows};
use ratatui::layout::{Position, Rect};

use crate::Scope;
use crate::dialog::{Menu, Subject};
use crate::screen::Errand;
use crate::screen::selection::{Selection, Unit};
use crate::state::{Call, Command, Drag, Mode, PaneKey, ServerId, State};
use crate::view::Hit;

const MULTIPLE_CLICK_MS: u64 = 400;
/// How often a pane scrolls while a selection is dragged beyond its edge.
const EDGE_SCROLL_MS: u64 = 40;

fn position(event: MouseEvent) -> Position {
    Position { x: event.col, y: event.row }
}

/// The column and row within an area that are nearest to a position.
fn within(area: Rect, at: Position) -> (u16, u16) {
    let offset =
        |at: u16, start: u16, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    (offset(at.x, area.x, area.width), offset(at.y, area.y, area.height))
}

impl State {
    pub(super) fn mouse(&mut self, event: MouseEvent) {
        self.refresh_view();
        let hit = self.view.hit(position(event)).cloned();
        match (event.kind, self.pointer.drag.clone(), hit) {
            (MouseKind::Drag(_), Some(drag), hit) => self.drag(drag, event, hit),
            (MouseKind::Release(_), Some(drag), _) => self.drop(drag, event),
            (MouseKind::Press(button), _, Some(hit)) => {
                self.pointer.drag = None;
                self.click(button, event, hit);
            }
            (MouseKind::ScrollUp, _, Some(hit)) => self.wheel(-1, event, hit),
            (MouseKind::ScrollDown, _, Some(hit)) => self.wheel(1, event, hit),
            (MouseKind::Drag(_), None, Some(Hit::Row(row))) => {
                self.with_top_dialog(|dialog, _| dialog.drag_over(row))
            }
            (MouseKind::Move, None, Some(Hit::Row(row))) => {
                self.with_top_dialog(|dialog, _| dialog.hover(row))
            }
            (
                MouseKind::Move | MouseKind::ScrollLeft | MouseKind::ScrollRight,
                _,
                Some(Hit::Pane(key)),
            ) if self.program_has_mouse(key, event) => {
                self.forward(key, event);
            }
            _ => {}
        }
    }

    /// Shift keeps the mouse for muster, in terminals that pass it on.
    fn program_has_mouse(&self, key: PaneKey, event: MouseEvent) -> bool {
        !event.modifiers.contains(Modifiers::SHIFT)
            && self
                .screen(key)
                .is_some_and(|screen| screen.hold.is_none() && screen.mirror.modes().wants_mouse())
    }

    fn forward(&mut self, key: PaneKey, event: MouseEvent) {
        let (Some(window), Some(screen)) = (self.view.window(key), self.screen(key)) else {
            return;
        };
        let hidden = screen.hidden_rows(window.area.height);
        let (col, row) = within(window.area, position(event));
        self.send_input(key, Input::Mouse(MouseEvent { col, row: row + hidden as u16, ..event }));
    }

    fn wheel(&mut self, way: i64, event: MouseEvent, hit: Hit) {
        let lines = i64::from(self.config().ui.mouse_scroll_lines);
        if let Some(section) =
            self.view.section_at(position(event)).filter(|_| self.dialogs.is_empty())
        {
            let first = &mut self.sidebar.scroll[section as usize];
            *first = first.saturating_add_signed(way as isize);
            self.sidebar.scrolled_by_hand[section as usize] = true;
            return self.touch();
        }
        match hit {
            _ if !self.dialogs.is_empty() => {
                self.with_top_dialog(|dialog, cx| dialog.wheel((way * lines.max(1)) as isize, cx))
            }
            Hit::Pane(key) | Hit::Scrollbar(key) => {
                let wanted = self
                    .screen(key)
                    .is_some_and(|s| s.hold.is_none() && s.mirror.modes().wants_wheel());
                if wanted && !event.modifiers.contains(Modifiers::SHIFT) {
                    self.forward(key, event);
                } else {
                    self.scroll(key, way * lines);
                    self.extend_selection();
                }
            }
            Hit::Tab(_) if way < 0 => self.run(muster_config::Action::PreviousTab.into()),
            Hit::Tab(_) => self.run(muster_config::Action::NextTab.into()),
            _ => {}
        }
    }

    fn click(&mut self, button: MouseButton, event: MouseEvent, hit: Hit) {
        let at = position(event);
        let count = match self.pointer.last_press {
            Some((last, time, count)) if last == at && self.now < time + MULTIPLE_CLICK_MS => {
                count % 3 + 1
            }
            _ => 1,
        };
        self.pointer.last_press = Some((at, self.now, count));
        self.set_mode(Mode::Typing);
        let subject = match hit {
            Hit::Pane(key) => return self.click_pane(key, button, event, count),
            Hit::Agent(key) | Hit::Border(key) | Hit::Scrollbar(key) => Some((Subject::Pane, key)),
            Hit::Divider(..) => self.view.border_at(at).map(|key| (Subject::Pane, key)),
            Hit::Tab(tab) => self.entry_of_tab(self.current, tab).map(|key| (Subject::Tab, key)),
            Hit::Workspace(server, id) => {
                self.entry_of_workspace(server, id).map(|key| (Subject::Workspace, key))
            }
            _ => None,
        };
        match (button, subject) {
            (MouseButton::Right, Some((subject, key))) => {
                self.open(Menu::new(self, subject, key, at));
                return;
            }
            (MouseButton::Left, Some((_, key))) if !matches!(hit, Hit::Divider(..)) => self.go(key),
            (MouseButton::Left, _) => {}
            _ if matches!(hit, Hit::Outside) => {}
            _ => return,
        }
        match hit {
            Hit::Run(command) => self.run(command),
            Hit::Row(row) => self.with_top_dialog(|dialog, cx| dialog.click_row(row, cx)),
            Hit::Outside => self.with_top_dialog(|dialog, cx| dialog.click_beside(cx)),
            Hit::Toast(index) => {
                if let Some(key) = self.notices.toasts.remove(index).and_then(|toast| toast.pane) {
                    self.go(key);
                }
            }
            Hit::Tab(tab) => self.pointer.drag = Some(Drag::Tab { tab, onto: tab }),
            Hit::Workspace(server, workspace) => {
                self.pointer.drag = Some(Drag::Workspace { server, workspace, onto: workspace });
            }
            Hit::Divider(tab, split) => {
                self.pointer.drag = Some(Drag::Divider { tab, split, from: at })
            }
            Hit::SidebarEdge => self.pointer.drag = Some(Drag::SidebarEdge),
            Hit::Scrollbar(key) => self.pointer.drag = Some(Drag::Scrollbar(key)),
            _ => {}
        }
    }

    fn click_pane(&mut self, key: PaneKey, button: MouseButton, event: MouseEvent, count: u8) {
        self.go(key);
        let Some(area) = self.view.window(key).map(|window| window.area) else { return };
        let (col, row) = within(area, position(event));
        let program_has_mouse = self.program_has_mouse(key, event);
        let Some(hold) = self.hold(key) else { return };
        let (point, offset) = (hold.point(col, row), hold.offset());
        let (link, selected) =
            (hold.link_at(point), hold.selection.map(|selection| selection.text(hold)));

        let pane = self.server(key.server).session.pane(key.pane);
        let passthrough = self.config().ui.right_click_passthrough_modifier;
        let has_menu = self.scope == Scope::Session
            && pane.is_some_and(|pane| pane.right_click == RightClick::Menu)
            && !passthrough.matches(event.modifiers);
        match (button, link) {
            (MouseButton::Left, Some(url)) if event.modifiers.contains(Modifiers::CTRL) => {
                let params = PaneLinkActivate {
                    pane_id: self.pane_id(key).unwrap_or_default(),
                    viewport_row: row.into(),
                    col: col.into(),
                    offset_from_bottom: Some(offset as _),
                    url: None,
                    content_revision: None,
                };
                self.call(Call::with(
                    key.server,
                    op::PaneLinkActivate(params),
                    move |state, reply| {
                        // A plugin may have opened it.
                        if !reply.is_ok_and(|it| it.handled) {
                            state.open_link(url.clone());
                        }
                    },
                ));
            }
            (MouseButton::Right, link) if has_menu => {
                let mut menu = Menu::new(self, Subject::Pane, key, position(event));
                let links = link.into_iter().flat_map(|url| {
                    [
                        ("Open link", Command::OpenLink(url.clone())),
                        ("Copy link", Command::Copy(url)),
                    ]
                });
                menu.entries.splice(
                    ..0,
                    selected.map(|text| ("Copy", Command::Copy(text))).into_iter().chain(links),
                );
                self.open(menu);
            }
            _ if program_has_mouse => {
                self.follow_output(key);
                let held =
                    if button == MouseButton::Right { passthrough.0 } else { Modifiers::empty() };
                self.forward(key, MouseEvent { modifiers: event.modifiers - held, ..event });
                self.pointer.drag = Some(Drag::Program(key));
            }
            (MouseButton::Middle, _) if !self.yanked.is_empty() => {
                self.type_into_focus(Input::Paste(self.yanked.clone()))
            }
            (MouseButton::Left, _) => {
                let unit = match count {
                    1 if event.modifiers.contains(Modifiers::ALT) => Unit::Block,
                    1 => Unit::Cell,
                    2 => Unit::Word,
                    _ => Unit::Line,
                };
                if let Some(hold) = self.hold(key) {
                    hold.selection = (count > 1).then(|| Selection::new(hold, unit, point, point));
                    hold.copy_mode.iter_mut().for_each(|mode| mode.cursor = point);
                }
                let at = position(event);
                self.pointer.drag =
                    Some(Drag::Select { pane: key, unit, anchor: point, at, scroll_at: None });
            }
            _ => {}
        }
        self.release_if_finished(key);
    }

    fn drag(&mut self, drag: Drag, event: MouseEvent, hit: Option<Hit>) {
        let to = position(event);
        match (drag, hit) {
            (Drag::Program(key), _) => return self.forward(key, event),
            (Drag::Select { pane, unit, anchor, scroll_at, .. }, _) => {
                let scroll_at = scroll_at.or(Some(self.now));
                self.pointer.drag = Some(Drag::Select { pane, unit, anchor, at: to, scroll_at });
                self.extend_selection();
                self.scroll_while_selecting();
            }
            (Drag::Scrollbar(key), _) => self.drag_scrollbar(key, to),
            (Drag::Divider { tab, split, from }, _) => {
                // Only this client's copy moves, so that the panes are resized once, on release.
                let layout =
                    self.server_mut(self.current).session.tab_mut(tab).map(|tab| &mut tab.layout);
                if let Some(ratio) = layout.and_then(|layout| layout.ratio_mut(&split.path)) {
                    *ratio = dragged_ratio(&split, from, to);
                }
            }
            (Drag::SidebarEdge, _) => {
                let ui = &self.config().ui;
                self.sidebar.width =
                    to.x.saturating_add(1).min(ui.sidebar_max_width).max(ui.sidebar_min_width);
            }
            (Drag::Tab { tab, .. }, Some(Hit::Tab(onto))) => {
                self.pointer.drag = Some(Drag::Tab { tab, onto })
            }
            (Drag::Workspace { server, workspace, .. }, Some(Hit::Workspace(other, onto)))
                if other == server =>
            {
                self.pointer.drag = Some(Drag::Workspace { server, workspace, onto });
            }
            _ => {}
        }
        self.touch();
    }

    fn drag_scrollbar(&mut self, key: PaneKey, to: Position) {
        let Some(area) = self.view.window(key).map(|window| window.area) else { return };
        let Some(hold) = self.hold(key) else { return };
        let above = hold.top.0.saturating_sub(hold.first.0);
        let share = f64::from(within(area, to).1) / f64::from(area.height.max(2) - 1);
        let rows = (share * (above + hold.offset()) as f64).round() - above as f64;
        self.scroll(key, rows as i64);
    }

    fn extend_selection(&mut self) {
        let Some(Drag::Select { pane, unit, anchor, at, .. }) = self.pointer.drag else { return };
        let Some((col, row)) = self.view.window(pane).map(|window| within(window.area, at)) else {
            return;
        };
        if let Some(hold) = self.hold(pane) {
            let head = hold.point(col, row);
            if head != anchor || hold.is_selecting() {
                hold.selection = Some(Selection::new(hold, unit, anchor, head));
            }
        }
    }

    pub(super) fn scroll_while_selecting(&mut self) {
        let Some(Drag::Select { pane, at, scroll_at, .. }) = &mut self.pointer.drag else { return };
        if scroll_at.take_if(|due| *due <= self.now).is_none() {
            return;
        }
        let (pane, Some(area)) = (*pane, self.view.window(*pane).map(|window| window.area)) else {
            return;
        };
        let beyond = i64::from(at.y) - i64::from(area.y + within(area, *at).1);
        if beyond != 0 {
            *scroll_at = Some(self.now + EDGE_SCROLL_MS);
            self.hold(pane).into_iter().for_each(|hold| hold.scroll(beyond));
            self.extend_selection();
        }
    }

    fn drop(&mut self, drag: Drag, event: MouseEvent) {
        self.pointer.drag = None;
        let at = position(event);
        match drag {
            Drag::Program(key) => return self.forward(key, event),
            Drag::Select { pane, .. } => {
                if self.config().ui.copy_on_select
                    && self.hold(pane).is_some_and(|hold| hold.is_selecting())
                {
                    self.start_errand(pane, Errand::Copy);
                }
                self.release_if_finished(pane);
            }
            Drag::Scrollbar(key) => self.drag_scrollbar(key, at),
            Drag::Divider { from, .. } if from == at => {
                self.view.border_at(at).into_iter().for_each(|key| self.go(key))
            }
            Drag::Divider { tab, split, from } => {
                self.set_ratio(tab, &split.path, dragged_ratio(&split, from, at).get())
            }
            Drag::SidebarEdge => {}
            Drag::Tab { tab, onto } => self.reorder_tab(tab, onto),
            Drag::Workspace { server, workspace, onto } => {
                self.reorder_workspace(server, workspace, onto)
            }
        }
        self.touch();
    }

    fn reorder_tab(&mut self, tab: TabId, onto: TabId) {
        let tabs = self
            .server(self.current)
            .session
            .workspace(tab.workspace)
            .into_iter()
            .flat_map(|w| &w.tabs);
        if let Some(gap) = gap_for(&tabs.map(|tab| tab.id).collect::<Vec<_>>(), tab, onto) {
            let params = TabMove { tab_id: tab.to_string(), insert_index: gap };
            self.call(Call::new(self.current, op::TabMove(params)));
        }
    }

    fn reorder_workspace(&mut self, server: ServerId, workspace: WorkspaceId, onto: WorkspaceId) {
        let all: Vec<_> =
            self.server(server).session.workspaces().iter().map(|other| other.id).collect();
        if let Some(gap) = gap_for(&all, workspace, onto) {
            let params = WorkspaceMove { workspace_id: workspace.to_string(), insert_index: gap };
            self.call(Call::new(server, op::WorkspaceMove(params)));
        }
    }
}

/// The gap in a list that puts `moved` in the place of `onto`.
fn gap_for<T: PartialEq>(items: &[T], moved: T, onto: T) -> Option<usize> {
    let [from, to] = [moved, onto].map(|wanted| items.iter().position(|item| *item == wanted));
    (from != to).then_some(to? + usize::from(to > from))
}

fn dragged_ratio(split: &SplitArea, from: Position, to: Position) -> Ratio {
    let (from, to, length) = match split.direction {
        Split::Right => (from.x, to.x, split.rect.width),
        Split::Down => (from.y, to.y, split.rect.height),
    };
    Ratio::from(split.ratio.get() + (f64::from(to) - f64::from(from)) / f64::from(length))
}
