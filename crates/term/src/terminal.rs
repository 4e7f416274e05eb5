//! [`Terminal`]: what the owner of a pane feeds, resizes and reads.

use std::ops::Range;

use memchr::memmem;

use crate::frame::Header;
use crate::limits::MAX_SYNC_BYTES;
use crate::scan::{Scanner, Unfinished};
use crate::screen::Screen;
use crate::{
    ColorOverrides, Cursor, Event, ImageKey, Input, Line, LineNumber, Modes, Palette, Placement,
    Progress, Size,
};

const END_SYNC: &[u8] = b"\x1b[?2026l";
/// A program that sends one of these inside an update waits for the answer before it ends it.
const BLOCKING_QUERIES: [&[u8]; 2] = [b"\x1b[6n", b"\x1b[c"];

pub struct Terminal {
    pub(crate) screen: Screen,
    pub(crate) scanner: Scanner,
    /// The bytes of an unfinished synchronized update. Nobody sees half a frame, as none is applied.
    pub(crate) held: Vec<u8>,
}

impl Terminal {
    /// The size is brought within [`Size::MIN`] and [`Size::MAX`].
    pub fn new(size: Size, scrollback_lines: usize) -> Terminal {
        Terminal {
            screen: Screen::new(size.clamped(), scrollback_lines),
            scanner: Scanner::default(),
            held: Vec::new(),
        }
    }

    /// Takes a program's output, cut anywhere.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        let before = (self.cursor(), self.modes());
        while !bytes.is_empty() {
            let taken = if self.synchronizing() {
                self.hold(bytes)
            } else {
                self.scanner.advance(&mut self.screen, bytes)
            };
            bytes = &bytes[taken..];
        }
        self.screen.state.clock += u64::from(before != (self.cursor(), self.modes()));
    }

    /// Takes bytes of a synchronized update, and applies it if they end it.
    fn hold(&mut self, bytes: &[u8]) -> usize {
        let end = memmem::find(bytes, END_SYNC).map(|start| start + END_SYNC.len());
        if self.held.is_empty()
            && let Some(end) = end
        {
            self.apply(&bytes[..end]);
            return end;
        }
        let searched = self.held.len().saturating_sub(END_SYNC.len());
        let taken = end.unwrap_or(bytes.len()).min(MAX_SYNC_BYTES);
        self.held.extend(bytes[..taken].iter().filter(|&&byte| byte != 0));
        let find = |needle| {
            memmem::find(&self.held[searched..], needle)
                .map(|start| searched + start + needle.len())
        };
        if let Some(end) = find(END_SYNC) {
            // The marker may have been cut by a read, and the next update may follow it.
            let held = std::mem::take(&mut self.held);
            self.apply(&held[..end]);
            self.feed(&held[end..]);
        } else if self.held.len() >= MAX_SYNC_BYTES
            || BLOCKING_QUERIES.into_iter().any(|query| find(query).is_some())
        {
            self.end_synchronized_update();
        }
        taken
    }

    fn apply(&mut self, mut update: &[u8]) {
        while !update.is_empty() {
            update = &update[self.scanner.advance(&mut self.screen, update)..];
        }
        self.screen.state.synchronizing = false;
    }

    /// Whether output is being held back until a synchronized update (mode 2026) ends.
    pub fn synchronizing(&self) -> bool {
        self.screen.state.synchronizing
    }

    /// Shows an update that is still open after [`SYNC_TIMEOUT`](crate::limits::SYNC_TIMEOUT).
    pub fn end_synchronized_update(&mut self) {
        let held = std::mem::take(&mut self.held);
        self.screen.state.clock += u64::from(!held.is_empty());
        self.apply(&held);
    }

    pub fn resize(&mut self, size: Size) {
        if size.clamped() != self.size() {
            // What was drawn for the old size belongs on the old screen.
            self.end_synchronized_update();
            self.screen.resize(size.clamped());
        }
    }

    /// Clears the screen and every mode, and drops any unfinished sequence. Scrollback stays.
    pub fn reset(&mut self) {
        self.drop_unfinished();
        self.screen.reset();
    }

    /// Undoes what a program that died left set (alternate screen, mouse, keyboard flags, an
    /// unfinished sequence), and keeps the main screen's text.
    pub fn reset_modes(&mut self) {
        self.drop_unfinished();
        self.screen.reset_modes();
    }

    fn drop_unfinished(&mut self) {
        self.end_synchronized_update();
        self.scanner.unfinished = Unfinished::default();
    }

    pub fn scrollback_lines(&self) -> usize {
        self.screen.history.limit()
    }

    pub fn set_scrollback_lines(&mut self, lines: usize) {
        self.screen.history.set_limit(lines);
        self.screen.state.clock += 1;
    }

    /// The memory that scrollback takes.
    pub fn scrollback_bytes(&self) -> usize {
        self.screen.history.heap_bytes()
    }

    /// Says what the terminal that shows this one looks like. A program that asked hears of a
    /// change, so take the replies afterwards.
    pub fn set_palette(&mut self, palette: Palette) {
        self.screen.set_palette(palette);
    }

    /// A cell's width and height, where the terminal that shows this one can show images.
    pub fn image_cell_pixels(&self) -> Option<(u16, u16)> {
        self.screen.shows_images.then_some(self.screen.state.palette.cell_pixels)
    }

    /// Says whether the terminal that shows this one can show images, which programs ask about.
    pub fn set_shows_images(&mut self, shows: bool) {
        self.screen.shows_images = shows;
    }

    /// The images of the screen and its scrollback.
    pub fn placements(&self) -> Vec<Placement> {
        self.screen.placements()
    }

    pub fn image_data(&self, key: ImageKey) -> Option<&[u8]> {
        self.screen.images.data(key)
    }

    /// The bytes that the program expects for this input, in its current modes. May be empty.
    pub fn encode(&self, input: &Input) -> Vec<u8> {
        input.encode(&self.modes())
    }

    /// Answers to queries, to be written to the program.
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.screen.state.replies)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.screen.state.events).into()
    }

    pub fn size(&self) -> Size {
        self.screen.state.size
    }

    pub fn modes(&self) -> Modes {
        self.screen.modes()
    }

    pub fn cursor(&self) -> Cursor {
        self.screen.cursor()
    }

    pub fn colors(&self) -> &ColorOverrides {
        &self.screen.state.colors
    }

    /// Empty until a program sets one.
    pub fn title(&self) -> &str {
        &self.screen.state.title
    }

    /// The directory that the program last reported with OSC 7.
    pub fn cwd(&self) -> Option<&str> {
        self.screen.state.cwd.as_deref()
    }

    pub fn progress(&self) -> Progress {
        self.screen.state.progress
    }

    /// What followed `OSC 9 ;` last, such as `4;3`: detection rules match on it as it came.
    pub fn last_osc_9(&self) -> &str {
        &self.screen.state.last_osc_9
    }

    /// Grows whenever anything visible changes, the title and progress included.
    pub fn revision(&self) -> u64 {
        self.screen.state.clock
    }

    /// Changes when line numbers from before no longer name the same text.
    pub fn epoch(&self) -> u64 {
        self.screen.state.epoch
    }

    /// The oldest row in scrollback.
    pub fn first_line(&self) -> LineNumber {
        LineNumber(self.screen.history.first())
    }

    pub fn screen_top(&self) -> LineNumber {
        LineNumber(self.screen.history.end())
    }

    /// The numbers of all rows, scrollback and screen.
    pub fn line_range(&self) -> Range<LineNumber> {
        self.first_line()..self.screen_top() + self.size().rows.into()
    }

    /// For more than a few rows, [`Terminal::lines`] is much quicker.
    pub fn line(&self, number: LineNumber) -> Option<Line> {
        self.lines(number..number + 1).pop()
    }

    /// Those of these rows that exist.
    pub fn lines(&self, range: Range<LineNumber>) -> Vec<Line> {
        let mut lines = self.screen.history.read(range.start.0..range.end.0);
        let numbered = (self.screen_top().0..).map(LineNumber).zip(&self.screen.rows);
        lines.extend(
            numbered
                .filter(|(number, _)| range.contains(number))
                .map(|(_, row)| row.to_line(&self.screen.links)),
        );
        lines
    }

    pub fn screen_lines(&self) -> Vec<Line> {
        self.screen.rows.iter().map(|row| row.to_line(&self.screen.links)).collect()
    }

    /// Each row of the screen, less trailing blanks.
    pub fn screen_text(&self) -> Vec<String> {
        let mut text = String::new();
        self.write_screen_text(&mut text);
        text.lines().map(str::to_owned).collect()
    }

    /// Appends each row of the screen, less trailing blanks, and a newline. Reuses `out`'s memory.
    pub fn write_screen_text(&self, out: &mut String) {
        let mut bytes = std::mem::take(out).into_bytes();
        for row in &self.screen.rows {
            row.write_trimmed_text(&mut bytes);
            bytes.push(b'\n');
        }
        *out = String::from_utf8(bytes).unwrap_or_default();
    }

    pub(crate) fn header(&self) -> Header {
        Header {
            size: self.size(),
            cursor: self.cursor(),
            modes: self.modes(),
            first_line: self.first_line(),
            screen_top: self.screen_top(),
            epoch: self.epoch(),
        }
    }
}

impl std::fmt::Debug for Terminal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Terminal")
            .field("header", &self.header())
            .field("screen", &self.screen_text())
            .finish()
    }
}
