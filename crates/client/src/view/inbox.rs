//! The inbox: its list, the selected entry's question and answers, and a live view of its pane.

use muster_protocol::wire::Decision;
use muster_session::Reason;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Hit;
use super::canvas::{Canvas, Hint, centered, cut_bottom, cut_left, cut_top, padded};
use super::dialogs::{first_row, large};
use super::inspector::{diff_style, page_rows};
use super::text::{columns, wrap};
use crate::state::{Command, Inbox, Need, NeedKind};
use crate::widget::Key;

const SIZE: (u16, u16) = (170, 44);
/// From this width on, the list stands beside the selected entry, not above it.
const SIDE_BY_SIDE: u16 = 120;
const LIST_WIDTH: u16 = 46;
const MAX_QUESTION_ROWS: usize = 4;
/// The options that have a key.
const MAX_OPTIONS: usize = 9;

pub fn draw(canvas: &mut Canvas, inbox: &Inbox) {
    let needs = canvas.state.needs();
    let position = inbox.position_in(&needs);
    // A reply stays with the question that it answers, even if that has gone.
    let replied_to = inbox.selected.as_ref().filter(|_| inbox.reply.is_some());
    let Some(selected) = replied_to.or(needs.get(position)) else { return draw_empty(canvas) };
    let hints = match inbox.reply {
        Some(_) => vec![Hint::press(Key::ENTER, "send"), Hint::press(Key::ESCAPE, "cancel")],
        None if inbox.typing => vec![Hint::press(Key::ESCAPE, "stop typing into the pane")],
        None => hints(selected),
    };
    let place = large(canvas, SIZE);
    let mut inside = canvas.dialog(place, &format!("Inbox · {}", needs.len()), hints);
    if inside.width >= SIDE_BY_SIDE {
        list(canvas, cut_left(&mut inside, LIST_WIDTH), &needs, position, 2);
        canvas.column(cut_left(&mut inside, 1), "│", canvas.look.line);
    } else {
        let rows = (needs.len() as u16).min((inside.height / 4).max(1));
        list(canvas, cut_top(&mut inside, rows), &needs, position, 1);
        canvas.rule(cut_top(&mut inside, 1));
    }
    if let Some(reply) = &inbox.reply {
        canvas.field(padded(cut_bottom(&mut inside, 1)), "reply › ", reply, "");
        canvas.rule(cut_bottom(&mut inside, 1));
    }
    detail(canvas, inside, selected);
}

fn draw_empty(canvas: &mut Canvas) {
    let inside = canvas.dialog(
        centered(canvas.screen, 40, 5),
        "Inbox",
        vec![Hint::press(Key::ESCAPE, "close")],
    );
    let words = "✓ Nothing needs you.";
    canvas.text(centered(inside, columns(words), 1), Span::styled(words, canvas.look.good));
}

fn hints(need: &Need) -> Vec<Hint> {
    let press = |typed, label| Hint::press(Key::Char(typed), label);
    let mut hints = match &need.kind {
        NeedKind::Decision(Decision { test_hunks: Some(_), .. }) => {
            vec![press('y', "accept"), press('n', "reject")]
        }
        NeedKind::Verdict(Reason::Untrusted) => vec![press('y', "review and trust")],
        NeedKind::Verdict(Reason::CannotRun) => {
            vec![press('c', "try again"), press('s', "send it to the agent")]
        }
        NeedKind::Decision(_) => vec![press('y', "approve"), press('n', "reject")],
        NeedKind::FailedChecks => vec![press('s', "send the failure"), press('c', "check again")],
        _ => {
            let offered = [('y', "yes"), ('n', "no")]
                .into_iter()
                .filter(|(key, _)| need.option_for(*key).is_some());
            offered.map(|(key, label)| press(key, label)).collect()
        }
    };
    hints.extend(need.takes_reply().then(|| press('r', "reply")));
    hints.extend([
        Hint::press(Key::ENTER, "go"),
        press('t', "type"),
        Hint::press(Key::ESCAPE, "close"),
    ]);
    hints.extend([press('d', "inspect"), Hint::new("↑↓", "move")]);
    hints
}

/// An entry's text follows its place in the same row, or has a second row.
fn list(canvas: &mut Canvas, mut area: Rect, needs: &[Need], selected: usize, rows_each: u16) {
    let (state, look) = (canvas.state, canvas.look);
    let word_width = needs.iter().map(|need| need.word().len()).max().unwrap_or(0);
    let shown = usize::from(area.height / rows_each);
    for (index, need) in
        needs.iter().enumerate().skip(first_row(selected, needs.len(), shown)).take(shown)
    {
        let place = cut_top(&mut area, rows_each);
        canvas.hit(place, Hit::Row(index));
        if index == selected {
            canvas.mark_current(place);
        }
        let mut rest = padded(place);
        let mut row = cut_top(&mut rest, 1);
        let word =
            Span::styled(format!(" {:word_width$} ", need.word()), look.standing(need.standing()));
        canvas.text_left(&mut row, vec![look.icon(need.standing()), word]);
        let age = canvas.age(need.since);
        canvas.text_right(&mut row, Span::styled(format!(" {age:>3}"), look.faint));
        let path = need.pane.map(|key| state.server(key.server).path(key.pane)).unwrap_or_default();
        canvas.text_left(&mut row, Span::styled(path, look.text.bold()));
        let text_row = if rest.is_empty() { row } else { rest };
        if text_row.width > 6 {
            canvas.text(text_row, Span::styled(format!("  {}", need.text), look.soft));
        }
    }
}

fn detail(canvas: &mut Canvas, area: Rect, need: &Need) {
    let look = canvas.look;
    let mut rest = padded(area);
    let text = need
        .question()
        .map(|question| &question.text)
        .filter(|text| !text.is_empty())
        .unwrap_or(&need.text);
    for row in wrap(text, rest.width, MAX_QUESTION_ROWS) {
        canvas.row(&mut rest, Span::styled(row, look.text.bold()));
    }
    let options = need.question().into_iter().flat_map(|question| &question.options);
    for (digit, option) in ('1'..).zip(options.take(MAX_OPTIONS)) {
        let key = Span::styled(format!(" {digit} "), look.accent.bold());
        let row = canvas.row(&mut rest, vec![key, Span::styled(option.clone(), look.text)]);
        canvas.button(row, Command::Press(Key::Char(digit)));
    }
    if let NeedKind::Decision(Decision { test_hunks: Some(hunks), .. }) = &need.kind {
        return draw_hunks(canvas, rest, hunks);
    }
    let Some(pane) = need.pane else { return };
    let mut rest = Rect { x: area.x, width: area.width, ..rest };
    let rule = cut_top(&mut rest, 1);
    canvas.rule(rule);
    let path = canvas.state.server(pane.server).path(pane.pane);
    canvas.text(padded(rule), Span::styled(format!(" {path}, live "), look.faint));
    canvas.window(pane, rest);
    canvas.button(rest, Command::Press(Key::ENTER));
}

fn draw_hunks(canvas: &mut Canvas, mut area: Rect, hunks: &str) {
    canvas.rule(cut_top(&mut area, 1));
    let rows = page_rows(&hunks.replace('\t', "    "), area.width);
    if rows.len() > area.height.into() {
        let more = Span::styled("… d, then enter, shows the rest", canvas.look.urgent);
        canvas.text(cut_bottom(&mut area, 1), more);
    }
    for (first, row) in rows.into_iter().take(area.height.into()) {
        canvas.row(&mut area, Span::styled(row, diff_style(&canvas.look, first)));
    }
}
