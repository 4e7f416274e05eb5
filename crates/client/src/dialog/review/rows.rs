//! One row of the page as lines of the screen. Long lines are broken and never cut, so that a
//! change can't hide beyond the edge.

use muster_protocol::api::{DiffLine, DiffRow, FileRole, Note, ReviewedFile};
use muster_text::visible;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::colors::{Colors, Tint};
use super::document::Place;
use super::{Draft, Mode, Review};
use crate::state::State;
use crate::view::text::{columns, cut, end, head, line_columns, wrap};

/// The cursor's mark, a line's number and its sign.
const GUTTER: u16 = 8;
const MAX_NOTE_ROWS: usize = 8;

pub struct Painter<'a> {
    review: &'a Review,
    colors: Colors,
    width: u16,
}

/// Cut at its start, since a path's end says most.
pub fn cut_start(text: &str, room: u16) -> String {
    match columns(text) <= room {
        true => text.to_owned(),
        false => format!("…{}", end(text, room.saturating_sub(1))),
    }
}

pub fn counts(file: &ReviewedFile, colors: &Colors) -> Vec<Span<'static>> {
    let sides = [('+', file.added, colors.look.good), ('−', file.removed, colors.look.bad)];
    let sides = sides.into_iter().filter(|it| it.1 > 0);
    sides.map(|(sign, count, style)| Span::styled(format!(" {sign}{count}"), style)).collect()
}

pub fn role_style(file: &ReviewedFile, colors: &Colors) -> Style {
    match file.role {
        FileRole::Unapproved => colors.look.urgent.bold(),
        FileRole::Protected | FileRole::Test => colors.look.busy,
        FileRole::Ordinary | FileRole::Generated => colors.look.faint,
    }
}

impl<'a> Painter<'a> {
    pub fn new(review: &'a Review, state: &State, width: u16) -> Self {
        Self { review, colors: Colors::of(state), width }
    }

    /// The row, with the notes under it.
    pub fn paint(&self, place: Place) -> Vec<Line<'static>> {
        let (document, look) = (&self.review.document, &self.colors.look);
        let mut lines = match (document.file_at(place), document.row_at(place)) {
            _ if place == Place::default() => vec![self.notes_heading()],
            _ if place.part == 0 => {
                Vec::from_iter(document.notes_at(place).into_iter().map(|it| self.listed(it)))
            }
            (Some(file), _) if place.row == 0 => self.heading(file),
            (_, Some(row)) => return self.with_notes(place, self.diff_row(place, row)),
            _ => vec![Line::from(vec![Span::raw(" "), Span::styled("    ⋯", look.line)])],
        };
        for line in &mut lines {
            line.spans[0] = self.mark(place);
        }
        self.with_notes(place, lines)
    }

    fn with_notes(&self, place: Place, mut lines: Vec<Line<'static>>) -> Vec<Line<'static>> {
        let notes = self.review.document.notes_at(place).into_iter().filter(|_| place.part > 0);
        lines.extend(notes.flat_map(|note| self.note(note)));
        if let Some(draft) = self.draft_at(place) {
            let (bar, text) = (self.colors.look.accent.bold(), self.colors.look.text);
            let rows = self.draft_rows(draft.field.text()).into_iter();
            lines.extend(rows.map(|row| indented(bar, vec![Span::styled(row, text)])));
        }
        lines
    }

    fn draft_at(&self, place: Place) -> Option<&Draft> {
        let Mode::Writing(draft) = &self.review.mode else { return None };
        (place == self.review.cursor).then_some(draft)
    }

    /// There is always room for the caret after the last character.
    fn draft_rows(&self, mut text: &str) -> Vec<String> {
        let (room, mut rows) = (self.width.saturating_sub(GUTTER + 1).max(2), Vec::new());
        loop {
            let row = head(text, room);
            rows.push(row.to_owned());
            text = &text[row.len()..];
            if text.is_empty() || row.is_empty() {
                return rows;
            }
        }
    }

    /// The caret's column, and how many of the row's lines lie below it.
    pub fn caret(&self, place: Place) -> Option<(u16, usize)> {
        let field = &self.draft_at(place)?.field;
        let before = self.draft_rows(field.halves().0);
        Some((GUTTER + columns(before.last()?), self.draft_rows(field.text()).len() - before.len()))
    }

    fn mark(&self, place: Place) -> Span<'static> {
        match place == self.review.cursor {
            true => Span::styled("▌", self.colors.look.accent),
            false if self.review.is_selected(place) => Span::styled("┃", self.colors.look.accent),
            false => Span::raw(" "),
        }
    }

    /// `left`, a rule, and `right`. The first span is left for the cursor's mark.
    fn ruled(&self, mut left: Vec<Span<'static>>, right: Vec<Span<'static>>) -> Line<'static> {
        left.insert(0, Span::raw(" "));
        let used = left
            .iter()
            .chain(&right)
            .fold(2, |sum: u16, it| sum.saturating_add(columns(&it.content)));
        let rule = "━".repeat(self.width.saturating_sub(used).into());
        left.push(Span::styled(format!(" {rule}"), self.colors.look.line));
        Line::from([left, right].concat())
    }

    fn notes_heading(&self) -> Line<'static> {
        self.ruled(vec![Span::styled("Your notes", self.colors.look.text.bold())], Vec::new())
    }

    fn listed(&self, note: &Note) -> Line<'static> {
        let ((shape, style), look) = (self.colors.note(note.state), &self.colors.look);
        let place = cut_start(&format!("{}:{}", visible(&note.path), note.lines()), self.width / 3);
        Line::from(vec![
            Span::raw(" "),
            Span::styled(format!("{shape} {:14} ", note.state.label()), style),
            Span::styled(place, look.soft),
            Span::styled(format!("  {}", cut(&note.text, self.width)), look.text),
        ])
    }

    fn heading(&self, file: &ReviewedFile) -> Vec<Line<'static>> {
        let (document, look) = (&self.review.document, &self.colors.look);
        let mut right = counts(file, &self.colors);
        right.extend(
            file.role
                .label()
                .map(|it| Span::styled(format!(" {it}"), role_style(file, &self.colors))),
        );
        right.extend(file.viewed.then(|| Span::styled(" ✓ viewed", look.good)));
        right.push(Span::raw(" "));
        let room = self.width.saturating_sub(line_columns(&Line::from(right.clone())) + 9);
        let fold = if document.is_folded(file) { '▸' } else { '▾' };
        let left = vec![
            Span::styled(format!("{fold} {} ", file.change.letter()), look.soft),
            Span::styled(cut_start(&visible(&file.path), room), look.text.bold()),
        ];
        let renamed = file.old_path.as_ref().map(|old| format!("renamed from {}", visible(old)));
        let refusal = self.review.requests.refused.get(&file.path);
        let remarks = renamed.iter().chain(&file.remark).chain(refusal);
        let remarks = remarks.flat_map(|it| wrap(it, self.width.saturating_sub(GUTTER), 3));
        let remark =
            |text| Line::from(vec![Span::raw(" "), Span::styled(format!("    {text}"), look.busy)]);
        [self.ruled(left, right)].into_iter().chain(remarks.map(remark)).collect()
    }

    fn note(&self, note: &Note) -> Vec<Line<'static>> {
        let ((shape, style), look) = (self.colors.note(note.state), &self.colors.look);
        let range = if note.last_line > note.line {
            format!(", lines {}", note.lines())
        } else {
            String::new()
        };
        let label = format!("{shape} {}{range}  ", note.state.label());
        let room = self.width.saturating_sub(GUTTER + columns(&label) + 1);
        let rows = wrap(&note.text, room, MAX_NOTE_ROWS).into_iter().enumerate();
        let line = |(index, row)| {
            let label = if index == 0 { label.clone() } else { " ".repeat(columns(&label).into()) };
            indented(style, vec![Span::styled(label, style), Span::styled(row, look.text.bold())])
        };
        rows.map(line).collect()
    }

    fn diff_row(&self, place: Place, row: &DiffRow) -> Vec<Line<'static>> {
        let Colors { same, added, removed, look, .. } = &self.colors;
        let (old, new) = match row {
            DiffRow::Gap { count, heading, .. } => {
                let gap = Span::styled(format!("    ⋯  {count} unchanged lines  "), look.faint);
                return vec![Line::from(vec![
                    self.mark(place),
                    gap,
                    Span::styled(heading.clone(), look.soft),
                ])];
            }
            DiffRow::Same { old_number, new } => {
                (Some((*old_number, new, same)), Some((new.number, new, same)))
            }
            DiffRow::Change { old, new } => (
                old.as_ref().map(|it| (it.number, it, removed)),
                new.as_ref().map(|it| (it.number, it, added)),
            ),
        };
        let shape = self.review.document.lines_at(place).map(|it| &it.edition.shape);
        if !shape.is_some_and(|it| it.side_by_side) {
            let side = new.or(old).map(|side| self.side(side, self.width, Some(place)));
            return side.into_iter().flatten().map(Line::from).collect();
        }
        let is_on_old = self.review.spot_at(place).is_some_and(|it| it.old);
        let widths = [self.width / 2, self.width - self.width / 2];
        let [old, new] = [(old, widths[0], is_on_old), (new, widths[1], !is_on_old)].map(
            |(side, width, is_on)| {
                side.map(|side| self.side(side, width, is_on.then_some(place))).unwrap_or_default()
            },
        );
        let half = |side: &[Vec<Span<'static>>], at: usize, width: u16| {
            side.get(at).cloned().unwrap_or_else(|| vec![Span::raw(" ".repeat(width.into()))])
        };
        let line = |at| Line::from([half(&old, at, widths[0]), half(&new, at, widths[1])].concat());
        (0..old.len().max(new.len())).map(line).collect()
    }

    /// One line of a file, broken into rows of exactly `width`. With `place`, it can have the cursor.
    fn side(
        &self,
        (number, line, tint): (u32, &DiffLine, &Tint),
        width: u16,
        place: Option<Place>,
    ) -> Vec<Vec<Span<'static>>> {
        let (review, look) = (self.review, &self.colors.look);
        let is_current = place.is_some_and(|it| it == review.cursor || review.is_selected(it));
        let number = format!("{number:>4} ");
        let room = width.saturating_sub(columns(&number) + 3).max(2);
        let mut rows = broken(self.styled(line, tint), room);
        for (index, (spans, used)) in rows.iter_mut().enumerate() {
            let number = if index == 0 { number.clone() } else { " ".repeat(number.len()) };
            let gutter = [
                place.map_or(Span::raw(" "), |it| self.mark(it)),
                Span::styled(number, if is_current { look.chip(look.accent) } else { look.faint }),
                Span::styled(
                    format!("{} ", if index == 0 { tint.symbol } else { "↪" }),
                    if index == 0 { tint.sign } else { tint.line.patch(look.faint) },
                ),
            ];
            spans.splice(..0, gutter);
            spans.push(Span::styled(" ".repeat(room.saturating_sub(*used).into()), tint.line));
        }
        rows.into_iter().map(|it| it.0).collect()
    }

    /// Each grapheme with its style.
    fn styled<'l>(&self, line: &'l DiffLine, tint: &Tint) -> Vec<(&'l str, Style)> {
        let (query, look) = (&self.review.query, &self.colors.look);
        let text = match query.contains(char::is_uppercase) {
            true => line.text.clone(),
            false => line.text.to_ascii_lowercase(),
        };
        let found = Vec::from_iter(
            text.match_indices(query).map(|(at, it)| at..at + it.len()).filter(|it| !it.is_empty()),
        );
        let style = |at: usize| {
            let has = |start: u32, end: u32| (start as usize..end as usize).contains(&at);
            let is_changed = line.changed.iter().any(|it| has(it.0, it.1));
            let ink = line.inks.iter().find(|it| tint.takes_ink && !is_changed && has(it.0, it.1));
            match found.iter().any(|it| it.contains(&at)) {
                true => look.chip(look.busy).underlined(),
                false if is_changed => tint.word,
                false => tint.line.patch(ink.map(|it| self.colors.ink(it.2)).unwrap_or_default()),
            }
        };
        let mut styled =
            Vec::from_iter(line.text.grapheme_indices(true).map(|(at, it)| (it, style(at))));
        if let Some(remark) = &line.remark {
            let parts = ["  ‹", remark, "›"].into_iter().flat_map(|it| it.graphemes(true));
            styled.extend(parts.map(|it| (it, tint.line.patch(look.busy).italic())));
        }
        styled
    }
}

fn indented(bar: Style, mut spans: Vec<Span<'static>>) -> Line<'static> {
    spans.insert(0, Span::styled(format!("{:>1$} ", "┃", usize::from(GUTTER) - 1), bar));
    Line::from(spans)
}

/// Rows of at most `room` columns, each with its width. There is at least one.
fn broken(graphemes: Vec<(&str, Style)>, room: u16) -> Vec<(Vec<Span<'static>>, u16)> {
    let (mut rows, mut spans, mut used) = (Vec::new(), Vec::<Span>::new(), 0);
    for (grapheme, style) in graphemes {
        let width = columns(grapheme);
        if used + width > room {
            rows.push((std::mem::take(&mut spans), std::mem::take(&mut used)));
        }
        used += width;
        match spans.last_mut().filter(|it| it.style == style) {
            Some(last) => last.content.to_mut().push_str(grapheme),
            None => spans.push(Span::styled(grapheme.to_owned(), style)),
        }
    }
    rows.push((spans, used));
    rows
}
