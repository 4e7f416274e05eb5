//! Where everything goes: the state laid out as shapes to draw and areas to click.

mod bar;
pub mod canvas;
mod look;
mod panes;
mod regions;
mod sidebar;
pub mod text;
mod toasts;
mod tokens;
mod tree;

use muster_config::TitleValues;
use muster_session::{SplitArea, TabId, WorkspaceId};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Block;

use self::canvas::Canvas;
pub use self::look::Look;
use self::regions::Regions;
pub use self::regions::{is_phone, screen, viewport};
use crate::Scope;
use crate::state::{Command, Millis, PaneKey, Section, ServerId, State};

#[derive(Default)]
pub struct View {
    /// Back to front, like `hits`.
    pub shapes: Vec<Shape>,
    hits: Vec<(Rect, Hit)>,
    pub windows: Vec<Window>,
    pub look: Look,
    /// The cursor of the text field that has the keys.
    pub caret: Option<Position>,
    /// For the outer terminal.
    pub title: Option<String>,
    /// The sidebar's lists, and the first entry that each shows, by [`Section`].
    sections: [Rect; 2],
    pub sidebar_scroll: [usize; 2],
    /// When an age or a clock on screen next reads differently.
    pub changes_at: Option<Millis>,
}

#[derive(Debug)]
pub enum Shape {
    /// Covers what lies beneath.
    Fill(Rect, Style),
    /// One row, which keeps the background beneath it.
    Text(Rect, Line<'static>),
    Border(Rect, Box<Block<'static>>),
    /// A position in [`View::windows`].
    Window(usize),
    /// Fades all that was drawn before.
    Veil,
}

/// Where a pane's own cells show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub pane: PaneKey,
    pub area: Rect,
}

/// What lies under the pointer.
#[derive(Clone)]
pub enum Hit {
    Pane(PaneKey),
    Border(PaneKey),
    Scrollbar(PaneKey),
    Divider(TabId, SplitArea),
    Tab(TabId),
    Workspace(ServerId, WorkspaceId),
    Agent(PaneKey),
    SidebarEdge,
    Toast(usize),
    Run(Command),
    /// A row of the top dialog's list.
    Row(usize),
    /// Beside the top dialog.
    Outside,
    /// Something that covers what is beneath, and does nothing.
    Inert,
}

impl View {
    fn hits_at(&self, at: Position) -> impl Iterator<Item = &Hit> {
        self.hits.iter().rev().filter(move |(area, _)| area.contains(at)).map(|(_, hit)| hit)
    }

    pub fn hit(&self, at: Position) -> Option<&Hit> {
        self.hits_at(at).next()
    }

    /// The pane whose border this is, even where it is also a divider.
    pub fn border_at(&self, at: Position) -> Option<PaneKey> {
        self.hits_at(at).find_map(|hit| if let Hit::Border(key) = hit { Some(*key) } else { None })
    }

    pub fn section_at(&self, at: Position) -> Option<Section> {
        let sections = [Section::Workspaces, Section::Agents];
        sections.into_iter().find(|section| self.sections[*section as usize].contains(at))
    }

    pub fn window(&self, pane: PaneKey) -> Option<&Window> {
        self.windows.iter().find(|window| window.pane == pane)
    }
}

pub fn compute_view(state: &State) -> View {
    let regions = Regions::of(state);
    let mut canvas = Canvas::new(state);
    if !state.dialogs.cover_screen() {
        panes::draw(&mut canvas, regions.panes);
        sidebar::draw(&mut canvas, regions.sidebar);
        if state.scope == Scope::Session {
            panes::draw_popup(&mut canvas, regions.panes);
        }
        bar::draw(&mut canvas, &regions);
    }
    state.dialogs.draw(&mut canvas);
    toasts::draw(&mut canvas, regions.panes);
    View { title: title(state), look: canvas.look, ..canvas.view }
}

fn title(state: &State) -> Option<String> {
    let server = state.server(state.current);
    server.window_title.clone().or_else(|| {
        let pane = server.focus?;
        let workspace = server.workspace_of(pane)?;
        let own_title = server.panes.get(&pane).and_then(|facts| facts.terminal_title.as_deref());
        state.config().ui.window_title.render(&TitleValues {
            hostname: &server.hostname,
            workspace: &workspace.label,
            tab: &workspace.tab_label(server.session.tab_of(pane)?),
            pane: &server.pane_label(pane),
            terminal_title: own_title.unwrap_or_default(),
        })
    })
}
