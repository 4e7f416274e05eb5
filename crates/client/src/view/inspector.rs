//! The inspector: a panel beside the pane, and the page on which it shows a log or a diff.

use muster_config::WORKFLOW_AGENT;
use muster_protocol::api::{InspectedCheck, Inspection};
use muster_protocol::wire::PaneFacts;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Hint, cut_bottom, cut_left, cut_right, cut_top, padded};
use super::text::{head, wrap};
use super::{Hit, Look, regions};
use crate::state::{Entry, Inspector, Page, PageKind, State};
use crate::widget::Key;

const WIDTH: u16 = 72;
const LABEL_WIDTH: u16 = 14;
const NARROW_LABEL_WIDTH: u16 = 7;
/// Rows for one line of the summary, for one of its parts, and for a question.
const MAX_LINE_ROWS: usize = 3;
const MAX_PART_LINES: usize = 6;
const MAX_QUESTION_ROWS: usize = 12;
/// How much of a failed check's log shows without opening it.
const TAIL_ROWS: usize = 5;

/// What a workflow's run reports about itself, and under which label.
const RUN_TOKENS: [(&str, &str); 6] = [
    ("run", "Run"),
    ("phases", "Phases"),
    ("agents", "Agents"),
    ("tokens", "Tokens"),
    ("failures", "Failed"),
    ("last_error", "Error"),
];

/// One row of the panel.
#[derive(Default)]
struct Row {
    /// The position of the entry that it is part of.
    entry: Option<usize>,
    label: &'static str,
    text: Vec<Span<'static>>,
    note: Option<Span<'static>>,
}

impl Row {
    fn of(text: Vec<Span<'static>>) -> Self {
        Self { text, ..Self::default() }
    }
}

pub fn draw(canvas: &mut Canvas, inspector: &Inspector) {
    if let Some(page) = &inspector.page {
        return draw_page(canvas, page);
    }
    let (state, look, mut screen) = (canvas.state, canvas.look, canvas.screen);
    let title =
        format!("Inspect {}", state.server(inspector.pane.server).path(inspector.pane.pane));
    let close = vec![Hint::press(Key::ESCAPE, "close"), Hint::new("↑↓", "move")];
    let mut inside = canvas.dialog(cut_right(&mut screen, WIDTH), &title, close);
    let Some(shown) = inspector.shown() else {
        let trouble = inspector.inspection.as_ref().and_then(|it| it.as_ref().err());
        let mut area = padded(inside);
        for row in wrap(trouble.map_or("Looking…", |text| text), area.width, MAX_QUESTION_ROWS) {
            canvas.row(&mut area, Span::styled(row, look.soft));
        }
        return;
    };
    let mut top = padded(cut_top(&mut inside, 1));
    let ruling = &shown.work.ruling;
    let chip =
        Span::styled(format!(" {} ", ruling.label()), look.chip(look.verdict(ruling.verdict)));
    canvas.text_left(&mut top, vec![chip, Span::raw(" ")]);
    let cause = wrap(ruling.detail.as_deref().unwrap_or_default(), top.width, MAX_LINE_ROWS);
    for (index, row) in cause.into_iter().enumerate() {
        let y = if index == 0 { top.y } else { cut_top(&mut inside, 1).y };
        canvas.text(Rect { y, ..top }, Span::styled(row, look.soft));
    }
    canvas.rule(cut_top(&mut inside, 1));
    for hints in hint_rows(hints(inspector, shown), inside.width).into_iter().rev() {
        canvas.hints(cut_bottom(&mut inside, 1), hints);
    }
    canvas.rule(cut_bottom(&mut inside, 1));
    draw_rows(canvas, inside, inspector, shown);
}

fn hints(inspector: &Inspector, shown: &Inspection) -> Vec<Hint> {
    let has_log = matches!(inspector.entry(), Some(Entry::Check(_) | Entry::Evidence(_)));
    let offers = [
        (Key::Char('y'), "approve", inspector.decision().is_some()),
        (Key::Char('n'), "reject", inspector.decision().is_some()),
        (Key::Char('t'), "review and trust the checks", shown.trust.is_some()),
        (Key::Char('s'), "send the failure", inspector.has_failure()),
        (Key::Char('c'), "check", !shown.checks.is_empty() && shown.trust.is_none()),
        (Key::ENTER, "log", has_log),
        (Key::ENTER, "the changes", inspector.decision().is_some_and(|it| it.has_diff)),
        (Key::Char('d'), "diff", true),
        (Key::Char('r'), "route", true),
        (Key::Char('x'), "close goal", shown.work.goal_id.is_some()),
    ];
    offers
        .into_iter()
        .filter(|offer| offer.2)
        .map(|(key, label, _)| Hint::press(key, label))
        .collect()
}

fn hint_rows(hints: Vec<Hint>, width: u16) -> Vec<Vec<Hint>> {
    let mut rows: Vec<Vec<Hint>> = Vec::new();
    for hint in hints {
        let has_room = |row: &&mut Vec<Hint>| {
            row.iter().chain([&hint]).map(Hint::columns).sum::<u16>() <= width
        };
        match rows.last_mut().filter(has_room) {
            Some(row) => row.push(hint),
            None => rows.push(vec![hint]),
        }
    }
    rows
}

fn draw_rows(canvas: &mut Canvas, mut area: Rect, inspector: &Inspector, shown: &Inspection) {
    let (look, selected) = (canvas.look, Some(inspector.position()));
    let label_width = if area.width + 2 < WIDTH { NARROW_LABEL_WIDTH } else { LABEL_WIDTH };
    let width = area.width.saturating_sub(label_width + 2);
    let mut rows = run_rows(canvas, inspector, width);
    for (position, entry) in inspector.entries().into_iter().enumerate() {
        if matches!(entry, Entry::Check(0) | Entry::Task(0) | Entry::Evidence(0)) {
            rows.push(Row::default());
        }
        let mut own = rows_of(entry, shown, &look, width);
        own.iter_mut().take(1).for_each(|first| first.label = label(entry, label_width));
        rows.extend(own.into_iter().map(|row| Row { entry: Some(position), ..row }));
    }
    let height = usize::from(area.height);
    let start = rows.iter().position(|row| row.entry == selected).unwrap_or(0);
    let end = rows.iter().rposition(|row| row.entry == selected).unwrap_or(0);
    // One row more than the selection shows that the list goes on.
    let first = (end + 2).min(rows.len()).saturating_sub(height).min(start);
    for row in rows.into_iter().skip(first).take(height) {
        let place = cut_top(&mut area, 1);
        if row.entry == selected {
            canvas.mark_current(place);
        }
        row.entry.into_iter().for_each(|position| canvas.hit(place, Hit::Row(position)));
        let mut rest = padded(place);
        canvas.text(cut_left(&mut rest, label_width), Span::styled(row.label, look.soft.bold()));
        row.note.into_iter().for_each(|note| _ = canvas.text_right(&mut rest, note));
        canvas.text(rest, row.text);
    }
}

/// How a workflow's run stands, if that is what the pane holds.
fn run_rows(canvas: &Canvas, inspector: &Inspector, width: u16) -> Vec<Row> {
    let is_run =
        |facts: &&PaneFacts| facts.agent.as_ref().is_some_and(|it| it.kind == WORKFLOW_AGENT);
    let facts = canvas.state.facts(inspector.pane).filter(is_run);
    let mut rows = Vec::new();
    for (token, label) in RUN_TOKENS {
        let Some(text) = facts.and_then(|facts| facts.tokens.get(token)) else { continue };
        for (index, row) in wrap(text, width, MAX_LINE_ROWS).into_iter().enumerate() {
            let text = vec![Span::styled(row, canvas.look.text)];
            rows.push(Row { label: if index == 0 { label } else { "" }, ..Row::of(text) });
        }
    }
    rows.extend(facts.map(|_| Row::default()));
    rows
}

fn label(entry: Entry, width: u16) -> &'static str {
    match entry {
        Entry::Route => "Route",
        Entry::Now => "Now",
        Entry::Done => "Done",
        Entry::Next => "Next",
        Entry::Human if width < LABEL_WIDTH => "Human",
        Entry::Human => "Human needed",
        Entry::Risks => "Risks",
        Entry::Check(0) => "Checks",
        Entry::Task(0) => "Tasks",
        Entry::Evidence(0) if width < LABEL_WIDTH => "Proof",
        Entry::Evidence(0) => "Evidence",
        _ => "",
    }
}

fn rows_of(entry: Entry, shown: &Inspection, look: &Look, width: u16) -> Vec<Row> {
    let wrapped = |text: &str, style: Style, most| -> Vec<Row> {
        let rows = wrap(text, width, most).into_iter();
        rows.map(|row| Row::of(vec![Span::styled(row, style)])).collect()
    };
    let part = |lines: &[String], style: Style, when_empty: &str| {
        let listed = lines.iter().take(MAX_PART_LINES);
        let mut rows: Vec<_> =
            listed.flat_map(|line| wrapped(line, style, MAX_LINE_ROWS)).collect();
        rows.extend(match lines.len() {
            0 => wrapped(when_empty, look.faint, 1),
            count if count > MAX_PART_LINES => {
                wrapped(&format!("and {} more", count - MAX_PART_LINES), look.faint, 1)
            }
            _ => Vec::new(),
        });
        rows
    };
    let item = |mark: &'static str, style, id: &str, text: &str, note: &str| {
        let id = Span::styled(format!(" {id} "), look.faint);
        let text = vec![Span::styled(mark, style), id, Span::styled(text.to_owned(), look.text)];
        vec![Row { note: Some(Span::styled(format!(" {note}"), look.faint)), ..Row::of(text) }]
    };
    match entry {
        Entry::Route => {
            let chosen = if shown.route_overridden { ", by your choice" } else { "" };
            let mut rows = wrapped(&format!("{}{chosen}", shown.work.route), look.text, 1);
            rows.extend(wrapped(&shown.route_reasons.join("; "), look.faint, 2));
            rows
        }
        Entry::Now => part(&shown.now, look.text.bold(), ""),
        Entry::Done => part(&shown.done, look.good, "nothing is proven yet"),
        Entry::Next => {
            let (reason, command) = shown.next.split_at(shown.next.len().min(1));
            let mut rows = part(reason, look.text, "");
            rows.extend(part(command, look.faint, ""));
            rows
        }
        Entry::Human => {
            // The decisions follow in full.
            let is_decision =
                |line: &String| shown.decisions.iter().any(|it| line.starts_with(&it.decision_id));
            let mut lines: Vec<_> =
                shown.human.iter().filter(|it| !is_decision(it)).cloned().collect();
            match shown.decisions.len() {
                0 => {}
                1 => lines.push("a decision waits for you".to_owned()),
                count => lines.push(format!("{count} decisions wait for you")),
            }
            part(&lines, look.urgent, "nothing waits for you")
        }
        Entry::Decision(index) => {
            let decision = &shown.decisions[index];
            let text = format!("? {} {}", decision.decision_id, decision.text);
            wrapped(&text, look.urgent.bold(), MAX_QUESTION_ROWS)
        }
        Entry::Risks => part(&shown.risks, look.bad, "none known"),
        Entry::Check(index) => check_rows(&shown.checks[index], look),
        Entry::Task(index) => {
            let task = &shown.tasks[index];
            let (mark, style) = match task.status.as_str() {
                "done" => ("✓", look.good),
                "claimed" => ("●", look.fresh),
                "in_progress" => ("◐", look.busy),
                "blocked" => ("▲", look.urgent),
                "skipped" => ("–", look.faint),
                _ => ("○", look.faint),
            };
            item(mark, style, &task.task_id, &task.title, &task.status.replace('_', " "))
        }
        Entry::Evidence(index) => {
            let evidence = &shown.evidence[index];
            let (mark, style) = match evidence.exit_code {
                Some(0) => ("✓", look.good),
                Some(_) => ("✗", look.bad),
                None => ("·", look.faint),
            };
            item(mark, style, &evidence.evidence_id, &evidence.summary, &evidence.kind)
        }
    }
}

fn check_rows(check: &InspectedCheck, look: &Look) -> Vec<Row> {
    let (mark, style) = match check.status.as_str() {
        "passed" => ("✓", look.good),
        "running" => ("◐", look.busy),
        "not_run" => ("○", look.faint),
        "cannot_run" => ("?", look.urgent),
        _ => ("✗", look.bad),
    };
    let style = if check.stale { look.faint } else { style };
    let mut note = format!(" {}", check.status.replace('_', " "));
    if check.stale {
        note += ", stale";
    } else if check.duration_ms > 0 {
        note += &format!(" {:.1}s", check.duration_ms as f64 / 1000.0);
    }
    let name = Span::styled(format!(" {} ", check.name), look.text.bold());
    let text =
        vec![Span::styled(mark, style), name, Span::styled(check.command.clone(), look.faint)];
    let mut rows = vec![Row { note: Some(Span::styled(note, style)), ..Row::of(text) }];
    let tail: Vec<_> =
        check.tail.iter().filter(|_| !check.stale).flat_map(|it| it.lines()).collect();
    rows.extend(tail[tail.len().saturating_sub(TAIL_ROWS)..].iter().map(|line| {
        Row::of(vec![Span::styled("│ ", look.line), Span::styled((*line).to_owned(), look.soft)])
    }));
    rows
}

/// Where a page's text goes.
pub fn page_room(state: &State) -> Rect {
    padded(regions::screen(state).inner(Margin::new(1, 1)))
}

/// Long lines are broken and never cut, so that a change can't hide beyond the edge.
pub fn page_rows(text: &str, width: u16) -> Vec<(char, String)> {
    let mut rows = Vec::new();
    for mut rest in text.lines() {
        let is_heading = ["diff --git", "--- ", "+++ "].iter().any(|it| rest.starts_with(it));
        let first = if is_heading { '=' } else { rest.chars().next().unwrap_or(' ') };
        loop {
            let fits = Some(head(rest, width.max(2))).filter(|it| !it.is_empty()).unwrap_or(rest);
            rows.push((first, fits.to_owned()));
            rest = &rest[fits.len()..];
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

/// The style of a diff's row, by what [`page_rows`] gave with it.
pub fn diff_style(look: &Look, first: char) -> Style {
    match first {
        '+' => look.good,
        '-' => look.bad,
        '@' => look.accent,
        '=' => look.text.bold(),
        _ => look.soft,
    }
}

fn draw_page(canvas: &mut Canvas, page: &Page) {
    let (look, mut room) = (canvas.look, page_room(canvas.state));
    let mut hints = vec![Hint::press(Key::ESCAPE, "back"), Hint::new("↑↓", "scroll")];
    if matches!(page.kind, PageKind::Trust(_)) {
        hints.insert(0, Hint::press(Key::Char('y'), "trust"));
    }
    canvas.dialog(canvas.screen, &page.title, hints);
    let shown = page.rows.iter().skip(page.top).take(room.height.into());
    let mut edge = padded(Rect { y: room.bottom(), height: 1, ..canvas.screen });
    if shown.len() < page.rows.len() {
        let place = format!(" {}–{} of {} ", page.top + 1, page.top + shown.len(), page.rows.len());
        canvas.text_right(&mut edge, Span::styled(place, look.soft));
    }
    for (first, row) in shown {
        let style = if page.kind == PageKind::Log { look.text } else { diff_style(&look, *first) };
        canvas.row(&mut room, Span::styled(row.clone(), style));
    }
    if page.rows.is_empty() {
        let nothing = if page.kind == PageKind::Log { "It printed nothing." } else { "No change." };
        canvas.row(&mut room, Span::styled(nothing, look.faint));
    }
}
