//! The emulated terminal's state, and what each control function does to it.

mod dispatch;
mod edit;
mod graphics;
mod modes;
mod osc;
mod print;
mod query;
mod resize;
mod sgr;

use std::collections::VecDeque;
use std::fmt;
use std::io::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::grid::{Links, Row, Style};
use crate::history::History;
use crate::image::Images;
use crate::limits::{MAX_EVENTS, MAX_REPLY_BYTES, MAX_STACK_DEPTH};
use crate::{
    ColorOverrides, Cursor, CursorShape, Event, KeyboardFlags, Line, Modes, Palette, Progress, Size,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Charset {
    #[default]
    Ascii,
    LineDrawing,
    British,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Position {
    col: usize,
    row: usize,
    /// The last column was written: the next character starts a new row.
    pending_wrap: bool,
}

impl Position {
    fn clamp(&mut self, size: Size) {
        let last_col = usize::from(size.cols) - 1;
        self.pending_wrap &= self.col == last_col;
        self.col = self.col.min(last_col);
        self.row = self.row.min(usize::from(size.rows) - 1);
    }
}

/// What DECSC saves.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Caret {
    at: Position,
    style: Style,
    origin_mode: bool,
    /// G0 and G1.
    charsets: [Charset; 2],
    shifted_out: bool,
}

/// What the main and the alternate screen each have their own of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct PerScreen {
    saved: Caret,
    keyboard_flags: KeyboardFlags,
    keyboard_stack: Vec<KeyboardFlags>,
}

/// All of a screen but its rows. A checkpoint stores it as it is, so a change here needs a new
/// checkpoint version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub size: Size,
    caret: Caret,
    /// The scroll region's rows.
    region: Range<usize>,
    tab_stops: Vec<bool>,
    /// `keyboard_flags` is kept in `screens`; see [`Screen::modes`].
    modes: Modes,
    autowrap: bool,
    insert_mode: bool,
    cursor_visible: bool,
    cursor_shape: CursorShape,
    scheme_reports: bool,
    size_reports: bool,
    pub synchronizing: bool,
    synchronized_updates: u64,
    /// Main, then alternate.
    screens: [PerScreen; 2],
    /// Where the cursor left the main screen.
    parked_at: Position,
    /// For REP.
    last_printed: Option<char>,
    pub title: String,
    title_stack: Vec<String>,
    pub cwd: Option<String>,
    pub progress: Progress,
    pub last_osc_9: String,
    /// The title and body of an OSC 99 notification that comes in parts.
    notification: (String, String),
    pub palette: Palette,
    pub colors: ColorOverrides,
    pub epoch: u64,
    /// Counts changes, and stamps the rows.
    pub clock: u64,
    pub replies: Vec<u8>,
    pub events: VecDeque<Event>,
}

impl State {
    fn new(size: Size) -> State {
        State {
            size,
            caret: Caret::default(),
            region: 0..size.rows.into(),
            tab_stops: (0..size.cols.into()).map(default_tab_stop).collect(),
            modes: Modes { alternate_scroll: true, ..Modes::default() },
            autowrap: true,
            insert_mode: false,
            cursor_visible: true,
            cursor_shape: CursorShape::Default,
            scheme_reports: false,
            size_reports: false,
            synchronizing: false,
            synchronized_updates: 0,
            screens: Default::default(),
            parked_at: Position::default(),
            last_printed: None,
            title: String::new(),
            title_stack: Vec::new(),
            cwd: None,
            progress: Progress::None,
            last_osc_9: String::new(),
            notification: Default::default(),
            palette: Palette::default(),
            colors: ColorOverrides::default(),
            epoch: 0,
            clock: 0,
            replies: Vec::new(),
            events: VecDeque::new(),
        }
    }

    /// Brings all that depends on the size within it.
    fn fit(&mut self) {
        let (known, cols) = (self.tab_stops.len(), usize::from(self.size.cols));
        self.tab_stops.extend((known..cols).map(default_tab_stop));
        self.tab_stops.truncate(cols);
        if self.region.is_empty() || self.region.end > self.size.rows.into() {
            self.region = 0..self.size.rows.into();
        }
        let saved = self.screens.iter_mut().map(|screen| &mut screen.saved.at);
        saved.chain([&mut self.caret.at, &mut self.parked_at]).for_each(|at| at.clamp(self.size));
    }
}

fn default_tab_stop(col: usize) -> bool {
    col.is_multiple_of(8)
}

fn push_bounded<T>(stack: &mut Vec<T>, item: T) {
    if stack.len() >= MAX_STACK_DEPTH {
        stack.remove(0);
    }
    stack.push(item);
}

/// The rows and the open link in the form that a checkpoint stores.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedRows {
    shown: Vec<Line>,
    parked: Vec<Line>,
    link: Option<String>,
}

pub(crate) struct Screen {
    pub state: State,
    /// A ring, so that scrolling moves no cells.
    pub rows: VecDeque<Row>,
    /// The main screen's rows, while the alternate one shows.
    parked: VecDeque<Row>,
    pub history: History,
    pub links: Links,
    /// Not in a checkpoint, which is written often.
    pub images: Images,
    /// Whether the outer terminal can.
    pub shows_images: bool,
}

impl Screen {
    pub fn new(size: Size, scrollback_lines: usize) -> Screen {
        let mut screen =
            Screen::without_rows(State::new(size), History::new(size.cols, scrollback_lines));
        screen.rows = screen.build_rows(&[]);
        screen
    }

    fn without_rows(state: State, history: History) -> Screen {
        Screen {
            state,
            rows: VecDeque::new(),
            parked: VecDeque::new(),
            history,
            links: Links::default(),
            images: Images::default(),
            shows_images: false,
        }
    }

    pub fn save_rows(&self) -> SavedRows {
        SavedRows {
            shown: self.rows.iter().map(|row| row.to_line(&self.links)).collect(),
            parked: self.parked.iter().map(|row| row.to_line(&self.links)).collect(),
            link: self.links.get(self.state.caret.style.link).map(str::to_owned),
        }
    }

    pub fn restore(mut state: State, mut history: History, saved: SavedRows) -> Screen {
        state.size = state.size.clamped();
        state.fit();
        history.recount(state.size.cols);
        let mut screen = Screen::without_rows(state, history);
        screen.rows = screen.build_rows(&saved.shown);
        if screen.state.modes.alt_screen {
            screen.parked = screen.build_rows(&saved.parked);
        }
        screen.set_link(saved.link.as_deref());
        screen
    }

    /// A screenful of rows that starts with these lines.
    fn build_rows(&mut self, lines: &[Line]) -> VecDeque<Row> {
        let (cols, blank) = (self.cols(), Line::default());
        let rows =
            lines.iter().chain(std::iter::repeat(&blank)).take(self.state.size.rows.into()).map(
                |line| {
                    let mut row = Row::from_line(line, cols, &mut self.links);
                    self.state.clock += 1;
                    row.stamp = self.state.clock;
                    row
                },
            );
        rows.collect()
    }

    /// RIS. Scrollback stays, and so does what the terminal knows about its surroundings.
    pub fn reset(&mut self) {
        self.set_title("");
        self.set_progress(Progress::None);
        let fresh = State::new(self.state.size);
        let State { cwd, palette, epoch, clock, replies, events, synchronized_updates, .. } =
            std::mem::replace(&mut self.state, fresh.clone());
        self.state = State {
            cwd,
            palette,
            epoch: epoch + 1,
            clock,
            replies,
            events,
            synchronized_updates,
            ..fresh
        };
        self.parked = VecDeque::new();
        self.links = Links::default();
        self.images = Images::default();
        self.rows = self.build_rows(&[]);
    }

    pub fn cursor(&self) -> Cursor {
        let Position { col, row, .. } = self.state.caret.at;
        Cursor {
            col: col as u16,
            row: row as u16,
            visible: self.state.cursor_visible,
            shape: self.state.cursor_shape,
        }
    }

    pub fn modes(&self) -> Modes {
        let keyboard_flags =
            self.state.screens[usize::from(self.state.modes.alt_screen)].keyboard_flags;
        Modes { keyboard_flags, ..self.state.modes }
    }

    /// How many synchronized updates have begun.
    #[inline]
    pub fn synchronized_updates(&self) -> u64 {
        self.state.synchronized_updates
    }

    #[inline]
    fn cols(&self) -> usize {
        self.state.size.cols.into()
    }

    fn this_screen(&mut self) -> &mut PerScreen {
        &mut self.state.screens[usize::from(self.state.modes.alt_screen)]
    }

    /// A row to change. Every change goes through here, so that readers notice it.
    #[inline]
    fn row_mut(&mut self, index: usize) -> &mut Row {
        self.state.clock += 1;
        let row = &mut self.rows[index];
        row.stamp = self.state.clock;
        row
    }

    fn set_link(&mut self, target: Option<&str>) {
        self.state.caret.style.link = 0;
        let Some(target) = target else { return };
        let id = self.links.intern(target).or_else(|| {
            self.links.retain(self.rows.iter_mut().chain(&mut self.parked).flat_map(Row::link_ids));
            self.links.intern(target)
        });
        self.state.caret.style.link = id.unwrap_or(0);
    }

    fn reply(&mut self, reply: fmt::Arguments) {
        let replies = &mut self.state.replies;
        let before = replies.len();
        if replies.write_fmt(reply).is_err() || replies.len() > MAX_REPLY_BYTES {
            replies.truncate(before);
        }
    }

    fn emit(&mut self, event: Event) {
        let events = &mut self.state.events;
        match event {
            Event::Bell | Event::TitleChanged | Event::CwdChanged if events.contains(&event) => {
                return;
            }
            Event::Clipboard(_) => events.retain(|earlier| !matches!(earlier, Event::Clipboard(_))),
            _ => {}
        }
        if events.len() >= MAX_EVENTS {
            events.pop_front();
        }
        events.push_back(event);
    }
}
