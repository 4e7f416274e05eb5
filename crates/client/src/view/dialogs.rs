//! Pickers, prompts, confirmations and menus.

use muster_session::Status;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Canvas, Hint, centered, cut_top, padded};
use super::text::{columns, cut, wrap};
use super::{Hit, inbox, is_phone};
use crate::state::{Choice, Command, Confirm, Dialog, Menu, Picker, Prompt, Source};
use crate::widget::Key;

const PICKER_SIZE: (u16, u16) = (76, 30);
const MIN_PICKER_ROWS: usize = 10;
const QUESTION_WIDTH: u16 = 60;
const MAX_CONFIRM_ROWS: usize = 12;

pub fn draw(canvas: &mut Canvas, dialog: &Dialog) {
    canvas.view.caret = None;
    match dialog {
        Dialog::Picker(picker) => draw_picker(canvas, picker),
        Dialog::Prompt(prompt) => draw_prompt(canvas, prompt),
        Dialog::Confirm(confirm) => draw_confirm(canvas, confirm),
        Dialog::Menu(menu) => draw_menu(canvas, menu),
        Dialog::Inbox(open) => inbox::draw(canvas, open),
        Dialog::Inspector(open) => super::inspector::draw(canvas, open),
    }
}

/// The place of a large dialog: within a margin, or all of a phone's screen.
pub fn large(canvas: &Canvas, (width, height): (u16, u16)) -> Rect {
    let screen = canvas.screen;
    match is_phone(canvas.state) {
        true => screen,
        false => centered(
            screen,
            width.min(screen.width.saturating_sub(4)),
            height.min(screen.height.saturating_sub(2)),
        ),
    }
}

/// The first of `length` rows to show in `room`, so that the selected one is near the middle.
pub fn first_row(selected: usize, length: usize, room: usize) -> usize {
    selected.saturating_sub(room / 2).min(length.saturating_sub(room))
}

enum Row<'a> {
    Blank,
    Heading(&'static str),
    Choice(usize, &'a Choice),
}

fn rows<'a>(picker: &Picker, choices: &'a [Choice]) -> Vec<Row<'a>> {
    let (mut rows, mut group) = (Vec::new(), "");
    for (index, choice) in choices.iter().enumerate() {
        if picker.query.text().is_empty()
            && std::mem::replace(&mut group, choice.group) != choice.group
        {
            rows.extend((index > 0).then_some(Row::Blank));
            rows.push(Row::Heading(group));
        }
        rows.push(Row::Choice(index, choice));
    }
    rows
}

fn draw_picker(canvas: &mut Canvas, picker: &Picker) {
    let look = canvas.look;
    let choices = picker.choices(canvas.state);
    let selected = picker.selected.min(choices.len().saturating_sub(1));
    let verb = match picker.source {
        Source::Help | Source::Palette => "run",
        Source::Settings => "change",
        Source::Navigator(_) => "go",
        _ => "choose",
    };
    let mut hints = vec![
        Hint::press(Key::ENTER, verb),
        Hint::press(Key::ESCAPE, "close"),
        Hint::new("↑↓", "move"),
    ];
    if matches!(picker.source, Source::Navigator(_)) {
        hints.insert(2, Hint::press(Key::TAB, "filter"));
    }
    // As high as all its choices need, so that it keeps still while one types.
    let all = picker.source.choices(canvas.state).len().max(MIN_PICKER_ROWS);
    let place = large(canvas, (PICKER_SIZE.0, (all + 5).min(PICKER_SIZE.1.into()) as u16));
    let mut inside = canvas.dialog(place, picker.source.title(), hints);
    let mut query = padded(cut_top(&mut inside, 1));
    let position = format!(" {}/{}", (selected + 1).min(choices.len()), choices.len());
    canvas.text_right(&mut query, Span::styled(position, look.faint));
    canvas.field(query, "› ", &picker.query, "type to search");
    if let Source::Navigator(filter) = picker.source {
        filters(canvas, padded(cut_top(&mut inside, 1)), filter);
    }
    canvas.rule(cut_top(&mut inside, 1));
    if choices.is_empty() {
        canvas.text(padded(inside), Span::styled("Nothing matches.", look.faint));
    }
    let rows = rows(picker, &choices);
    let at = rows.iter().position(|row| matches!(row, Row::Choice(index, _) if *index == selected));
    let first = first_row(at.unwrap_or(0), rows.len(), inside.height.into());
    for (row, place) in rows[first..].iter().zip(inside.rows()) {
        match *row {
            Row::Blank => {}
            Row::Heading(title) => {
                _ = canvas.text(padded(place), Span::styled(title, look.branch.bold()))
            }
            Row::Choice(index, choice) => {
                canvas.hit(place, Hit::Row(index));
                if index == selected {
                    canvas.mark_current(place);
                }
                draw_choice(canvas, padded(place), choice);
            }
        }
    }
}

fn filters(canvas: &mut Canvas, mut row: Rect, current: Option<Status>) {
    for filter in Source::FILTERS {
        let style = if filter == current {
            canvas.look.chip(canvas.look.accent)
        } else {
            canvas.look.faint
        };
        let label = format!(" {} ", filter.map_or("all", Status::word));
        let place = canvas.text_left(&mut row, Span::styled(label, style));
        canvas.button(place, Command::Pick(Source::Navigator(filter)));
    }
}

fn draw_choice(canvas: &mut Canvas, mut row: Rect, choice: &Choice) {
    let look = canvas.look;
    if let Some(standing) = choice.standing {
        canvas.text_left(&mut row, vec![look.icon(standing), " ".into()]);
    }
    let room = row.width.saturating_sub(columns(&choice.label) + 1).max(row.width / 2);
    let style = choice.standing.map_or(look.accent, |standing| look.standing(standing));
    canvas.text_right(&mut row, Span::styled(format!(" {}", cut(&choice.detail, room)), style));
    canvas.text(row, Span::styled(choice.label.clone(), look.text));
}

fn draw_prompt(canvas: &mut Canvas, prompt: &Prompt) {
    let hints = vec![Hint::press(Key::ENTER, "ok"), Hint::press(Key::ESCAPE, "cancel")];
    let inside = canvas.dialog(centered(canvas.screen, QUESTION_WIDTH, 5), prompt.title, hints);
    canvas.field(
        padded(centered(inside, inside.width, 1)),
        "› ",
        &prompt.field,
        prompt.placeholder,
    );
    if let Some(note) = &prompt.note {
        let mut below = padded(inside);
        cut_top(&mut below, 2);
        canvas.row(&mut below, Span::styled(note.clone(), canvas.look.soft));
    }
}

fn draw_confirm(canvas: &mut Canvas, confirm: &Confirm) {
    let width = QUESTION_WIDTH.min(canvas.screen.width);
    let rows = wrap(&confirm.lines.join("\n"), width.saturating_sub(4), MAX_CONFIRM_ROWS);
    let hints =
        vec![Hint::press(Key::Char('y'), confirm.verb), Hint::press(Key::Char('n'), "keep")];
    let place = centered(canvas.screen, width, rows.len() as u16 + 4);
    let mut inside = padded(canvas.dialog(place, &confirm.title, hints));
    cut_top(&mut inside, 1);
    for row in rows {
        canvas.row(&mut inside, Span::styled(row, canvas.look.text));
    }
}

fn draw_menu(canvas: &mut Canvas, menu: &Menu) {
    let width = menu.entries.iter().map(|entry| columns(entry.0)).max().unwrap_or(0) + 5;
    let place =
        Rect::new(menu.at.x, menu.at.y, width, menu.entries.len() as u16 + 2).clamp(canvas.screen);
    canvas.hit(canvas.screen, Hit::Outside);
    let inside = canvas.panel(place, "", canvas.look.accent);
    let first = first_row(menu.selected, menu.entries.len(), inside.height.into());
    for ((index, (label, _)), row) in menu.entries.iter().enumerate().skip(first).zip(inside.rows())
    {
        if index == menu.selected {
            canvas.mark_current(row);
        }
        canvas.text(padded(row), Span::styled(*label, canvas.look.text));
        canvas.hit(row, Hit::Row(index));
    }
}
