//! Joins the chrome and the panes' cells into the outer terminal's rows, and places the cursor.
//!
//! While the view stands, only the cells that a pane has damaged are composed again.

mod images;

use std::ops::Range;

use muster_config::HostCursor;
use muster_term::{Attributes, Color, Cursor, CursorShape, Damage, LineNumber, PLACEHOLDER, Pen};
use ratatui::layout::Position;
use ratatui::style::{self, Modifier, Style};

use self::images::Gallery;
use crate::host::painter::{Glyph, Painter, Strings};
use crate::render::{Opening, render};
use crate::screen::{Hold, Screen};
use crate::state::{Staleness, State};
use crate::view::{Look, Window};

#[derive(Default)]
pub struct Composer {
    painter: Painter,
    gallery: Gallery,
    /// The terminal's contents are unknown.
    needs_clearing: bool,
    chrome: Vec<Glyph>,
    openings: Vec<Option<Opening>>,
    /// How many rows of its pane's screen lay above each window when it was last painted.
    hidden_rows: Vec<u64>,
    drawn_cursor: Option<Position>,
    damage: Vec<Damage>,
    row: Vec<Glyph>,
    pane_row: Vec<Glyph>,
}

impl Composer {
    pub fn start_over(&mut self) {
        self.needs_clearing = true;
    }

    /// Appends what brings the terminal up to date with a settled state.
    pub fn paint(&mut self, state: &mut State, out: &mut String) {
        if std::mem::take(&mut self.needs_clearing) || self.painter.needs_reset() {
            self.painter.reset(state.host.size, state.host.depth);
            self.gallery.start_over(out);
            state.staleness = Staleness::Paint;
        }
        let is_new = std::mem::replace(&mut state.staleness, Staleness::None) != Staleness::None;
        if is_new {
            self.take_chrome(state);
        }
        self.damage.clear();
        self.damage
            .resize(state.host.size.rows.into(), if is_new { Damage::ALL } else { Damage::NONE });
        self.mark_damage(state);

        let mut cursor = cursor(state);
        let is_drawn = state.config().ui.host_cursor == HostCursor::Drawn
            && std::mem::take(&mut cursor.visible);
        let drawn = is_drawn.then_some(Position { x: cursor.col, y: cursor.row });
        for moved in [std::mem::replace(&mut self.drawn_cursor, drawn), drawn].into_iter().flatten()
        {
            self.damage
                .get_mut(usize::from(moved.y))
                .into_iter()
                .for_each(|row| *row = Damage::ALL);
        }
        for y in 0..state.host.size.rows {
            if let Some(cols) = self.damage[usize::from(y)].within(state.host.size.cols) {
                self.paint_cells(state, y, self.painter.whole_glyphs(y, cols));
            }
        }
        self.painter.finish(cursor, out);
        self.gallery.paint(state, &self.openings, out);
        for index in 0..state.view.windows.len() {
            state
                .screen_mut(state.view.windows[index].pane)
                .into_iter()
                .for_each(|s| s.mirror.clear_damage());
        }
    }

    fn take_chrome(&mut self, state: &State) {
        let chrome = render(state);
        self.openings = chrome.openings;
        self.hidden_rows = vec![0; state.view.windows.len()];
        self.chrome.clear();
        for (cell, opening) in chrome.buffer.content.iter().zip(&self.openings) {
            let glyph = match (self.chrome.last(), cell.symbol()) {
                _ if opening.is_some() => Glyph::BLANK,
                (Some(wide @ Glyph { width: 2, .. }), " ") => wide.second_half(),
                (_, " ") => Glyph::blank(restyled(Pen::default(), cell.style())),
                (_, symbol) => Glyph {
                    text: self.painter.strings.grapheme(symbol),
                    width: muster_text::grapheme_width(symbol).max(1) as u8,
                    pen: restyled(Pen::default(), cell.style()),
                    link: 0,
                },
            };
            self.chrome.push(glyph);
        }
    }

    fn mark_damage(&mut self, state: &State) {
        for (Window { pane, area }, was_hidden) in
            state.view.windows.iter().zip(&mut self.hidden_rows)
        {
            // A held pane changes only with the view.
            let Some(screen) = state.screen(*pane).filter(|screen| screen.hold.is_none()) else {
                continue;
            };
            let Some(rows) = self.damage.get_mut(area.y.into()..area.bottom().into()) else {
                continue;
            };
            let hidden = screen.hidden_rows(area.height);
            if std::mem::replace(was_hidden, hidden) != hidden {
                rows.fill(Damage::ALL);
            }
            let left = usize::from(area.x);
            for (row, own) in
                rows.iter_mut().zip(screen.mirror.damage().iter().skip(hidden as usize))
            {
                own.within(area.width).inspect(|cols| row.add(left + cols.start..left + cols.end));
            }
        }
    }

    fn paint_cells(&mut self, state: &State, y: u16, cols: Range<usize>) {
        let row_start = usize::from(y) * usize::from(state.host.size.cols);
        self.row.clear();
        self.row.extend_from_slice(&self.chrome[row_start..][cols.clone()]);
        for (index, Window { pane, area }) in (0..).zip(&state.view.windows) {
            let left = usize::from(area.x);
            let shared = cols.start.max(left)..cols.end.min(area.right().into());
            let is_crossed = !shared.is_empty() && (area.y..area.bottom()).contains(&y);
            let Some(screen) = state.screen(*pane).filter(|_| is_crossed) else { continue };
            let top = screen.hold.as_ref().map_or(
                screen.mirror.screen_top() + self.hidden_rows[usize::from(index)],
                |hold| hold.top,
            );
            let (number, own) =
                (top + u64::from(y - area.y), shared.start - left..shared.end - left);
            fill_with_line(
                &mut self.pane_row,
                own.clone(),
                screen,
                number,
                &mut self.painter.strings,
            );
            if let Some(hold) = &screen.hold {
                highlight(&mut self.pane_row, own.start as u16, hold, number, &state.view.look);
            }
            let places = self.row[shared.start - cols.start..].iter_mut();
            let openings = &self.openings[row_start..][shared];
            for ((place, opening), glyph) in places.zip(openings).zip(&self.pane_row) {
                if let Some(opening) = opening.filter(|opening| opening.window == index) {
                    *place = if opening.faded { faded(*glyph, &state.view.look) } else { *glyph };
                }
            }
        }
        // The row of a drawn cursor is always painted whole.
        if let Some(at) = self.drawn_cursor.filter(|at| at.y == y) {
            let width = self.row.get(usize::from(at.x)).map_or(0, |glyph| glyph.width);
            let under = self.row.iter_mut().skip(at.x.into()).take(width.into());
            under.for_each(|glyph| glyph.pen.attributes.toggle(Attributes::REVERSE));
        }
        self.painter.paint(y, cols.start, &mut self.row);
    }
}

/// Makes `row` hold these columns of a pane's line.
fn fill_with_line(
    row: &mut Vec<Glyph>,
    cols: Range<usize>,
    screen: &Screen,
    number: LineNumber,
    strings: &mut Strings,
) {
    let mirror = &screen.mirror;
    let shown = |pen| {
        let mut pen = mirror.colors().apply(pen);
        if mirror.modes().reverse_video {
            pen.attributes.toggle(Attributes::REVERSE);
        }
        pen
    };
    row.clear();
    let spans = screen.line(number).into_iter().flat_map(|line| line.spans_from(cols.start));
    for (first, span) in spans.take_while(|(first, _)| *first < cols.end) {
        let (pen, width) = (shown(span.pen), span.cell_width());
        let link = span.link.map_or(0, |target| strings.intern(target));
        for (col, text) in (first..cols.end).step_by(width).zip(span.graphemes()) {
            let text = strings.grapheme(if text.starts_with(PLACEHOLDER) { " " } else { text });
            let glyph = Glyph { text, width: width as u8, pen, link };
            if col >= cols.start {
                row.push(glyph);
            }
            if width == 2 {
                row.push(glyph.second_half());
            }
        }
    }
    row.resize(cols.len(), Glyph::blank(shown(Pen::default())));
}

/// `row` begins at column `first`.
fn highlight(row: &mut [Glyph], first: u16, hold: &Hold, number: LineNumber, look: &Look) {
    let mut mark = |cols: Range<u16>, style: Style| {
        let mut is_marked = false;
        for (col, glyph) in (first..).zip(row.iter_mut()) {
            // Both halves of a wide glyph go together.
            if glyph.width > 0 {
                is_marked = col < cols.end && col + u16::from(glyph.width) > cols.start;
            }
            if is_marked {
                glyph.pen = restyled(Pen { attributes: Attributes::empty(), ..glyph.pen }, style);
            }
        }
    };
    if let Some((mode, search)) =
        hold.copy_mode.as_ref().and_then(|mode| Some((mode, mode.search.as_ref()?)))
    {
        for (first, last) in search.matches(hold, number..number + 1) {
            if (first.line..=last.line).contains(&number) {
                let start = if first.line == number { first.col } else { 0 };
                let end = if last.line == number { last.col + 1 } else { u16::MAX };
                mark(
                    start..end,
                    look.chip(if first == mode.cursor { look.urgent } else { look.busy }),
                );
            }
        }
    }
    if let Some(cols) = hold.selection.and_then(|selection| selection.columns(number)) {
        mark(cols, look.selection);
    }
}

/// Many terminals can't dim a true colour, so the glyph loses its own.
fn faded(glyph: Glyph, look: &Look) -> Glyph {
    if glyph.text == Glyph::BLANK.text || glyph.pen.attributes.contains(Attributes::HIDDEN) {
        return Glyph::BLANK;
    }
    Glyph { pen: restyled(Pen::default(), look.faint), link: 0, ..glyph }
}

fn restyled(mut pen: Pen, style: Style) -> Pen {
    const ATTRIBUTES: [(Modifier, Attributes); 4] = [
        (Modifier::BOLD, Attributes::BOLD),
        (Modifier::DIM, Attributes::DIM),
        (Modifier::ITALIC, Attributes::ITALIC),
        (Modifier::REVERSED, Attributes::REVERSE),
    ];
    let color = |color| match color {
        style::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
        style::Color::Indexed(index) => Color::Indexed(index),
        _ => Color::Default,
    };
    (pen.fg, pen.bg) = (style.fg.map_or(pen.fg, color), style.bg.map_or(pen.bg, color));
    pen.attributes.extend(
        ATTRIBUTES.iter().filter(|pair| style.add_modifier.contains(pair.0)).map(|pair| pair.1),
    );
    pen
}

fn cursor(state: &State) -> Cursor {
    match state.view.caret {
        Some(at) => Cursor { col: at.x, row: at.y, visible: true, shape: CursorShape::Default },
        None => pane_cursor(state).unwrap_or_default(),
    }
}

/// One that the program has hidden still has its place, which input methods look at.
fn pane_cursor(state: &State) -> Option<Cursor> {
    let key = state.keyboard_owner()?;
    let area = state.view.windows.iter().rfind(|window| window.pane == key)?.area;
    let screen = state.screen(key)?;
    let own = screen.mirror.cursor();
    let (line, cursor) = match screen.hold.as_ref().and_then(|hold| hold.copy_mode.as_ref()) {
        Some(mode) => (
            mode.cursor.line,
            Cursor { col: mode.cursor.col, row: 0, visible: true, shape: CursorShape::Block },
        ),
        None => (screen.mirror.screen_top() + own.row.into(), own),
    };
    let row =
        line.0.checked_sub(screen.top(area.height).0).filter(|row| *row < area.height.into())?;
    let col = cursor.col.min(area.width.checked_sub(1)?);
    Some(Cursor { col: area.x + col, row: area.y + row as u16, ..cursor })
}
