//! How the board is drawn: its table, and the selected row in full above its live pane.

use muster_protocol::api::Column;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use strum::VariantArray;

use super::{Board, Row, STRIP_CELLS};
use crate::state::Standing;
use crate::view::Look;
use crate::view::canvas::{
    Canvas, Hint, cut_bottom, cut_left, cut_right, cut_top, first_row, padded,
};
use crate::view::text::{columns, wrap};
use crate::widget::Key;

/// The columns that stay when the others scroll.
pub const PINNED: usize = 2;
/// The strips and the live pane are left out of a smaller screen.
const ROOMY: (u16, u16) = (120, 20);

pub fn widths(rows: &[Row]) -> Vec<(Column, u16)> {
    let width = |&column: &Column| {
        let widest =
            rows.iter().map(|it| columns(&it.facts.cell(column, 0))).max().filter(|it| *it > 0)?;
        let most = match column {
            Column::Task => 30,
            Column::Name | Column::Doing => 22,
            _ => 18,
        };
        Some((column, widest.clamp(columns(&column.to_string()) + 1, most)))
    };
    let repeats_names = rows.iter().all(|it| it.facts.branch.as_ref() == Some(&it.facts.name));
    Column::VARIANTS
        .iter()
        .filter(|it| **it != Column::Branch || !repeats_names)
        .filter_map(width)
        .collect()
}

pub fn draw(board: &Board, canvas: &mut Canvas) {
    let look = canvas.look;
    let needing = board.rows.iter().filter(|it| it.facts.needs_you).count();
    let marked = if board.marked.is_empty() {
        String::new()
    } else {
        format!(" · {} marked", board.marked.len())
    };
    let title = format!(
        "Board · {} of {} · {needing} need you{marked}",
        board.shown.len(),
        board.rows.len()
    );
    let mut inside = canvas.dialog(canvas.screen, &title, hints(board));
    if board.is_filtering {
        canvas.field(padded(cut_top(&mut inside, 1)), "/ ", &board.filter, "any word");
    } else if !board.filter.text().is_empty() {
        canvas.text(
            padded(cut_top(&mut inside, 1)),
            Span::styled(format!("/ {}", board.filter.text()), look.accent),
        );
    }
    let Some(selected) = board.selected() else {
        let why =
            if board.rows.is_empty() { "No agents and no tasks." } else { "Nothing matches." };
        canvas.text(padded(inside), Span::styled(why, look.faint));
        return;
    };
    if !board.hides_pane && inside.height >= ROOMY.1 {
        let left_by_table = inside.height.saturating_sub(board.rows.len().min(1000) as u16 + 1);
        detail(
            canvas,
            cut_bottom(&mut inside, left_by_table.max(canvas.screen.height / 3)),
            selected,
        );
    }
    let has_strips = inside.width >= ROOMY.0;
    let split = |row: Rect| {
        let mut row = padded(row);
        let strip = cut_right(&mut row, if has_strips { STRIP_CELLS as u16 + 1 } else { 0 });
        (cut_left(&mut row, 3), row, strip)
    };
    let (pinned, others) = board.widths.split_at(PINNED.min(board.widths.len()));
    let in_view = || pinned.iter().chain(others.iter().skip(board.scrolled_columns));

    let (_, mut heading, strip) = split(cut_top(&mut inside, 1));
    canvas.text(strip, Span::styled(" LAST 4 HOURS", look.faint.bold()));
    for &(column, width) in in_view() {
        let arrow = if board.sort != Some(column) {
            ""
        } else if board.is_reversed {
            "↑"
        } else {
            "↓"
        };
        let cell = cut_left(&mut heading, width);
        canvas.text(cell, Span::styled(format!("{column}{arrow}"), look.faint.bold()));
        canvas.on_click(cell, move |board: &mut Board, _| board.sort_by(Some(column)));
        cut_left(&mut heading, 1);
    }
    let first = first_row(board.position, board.shown.len(), inside.height.into());
    for (position, at) in board.shown.iter().enumerate().skip(first).take(inside.height.into()) {
        let (row, place) = (&board.rows[*at], cut_top(&mut inside, 1));
        canvas.list_row(place, position, position == board.position);
        let (marks, mut cells, strip) = split(place);
        let standing =
            match (&row.id.1, canvas.state.server(row.id.0.server).standing(row.id.0.pane)) {
                (None, standing) if standing.needs_human() || !row.facts.needs_you => standing,
                _ if row.facts.needs_you => Standing::Question,
                _ => Standing::Unknown,
            };
        canvas.text(
            marks,
            vec![
                Span::styled(if board.marked.contains(&row.id) { "*" } else { " " }, look.accent),
                look.icon(standing),
            ],
        );
        for &(column, width) in in_view() {
            let cell = cut_left(&mut cells, width);
            if cell.is_empty() {
                break;
            }
            let text = if column == Column::Age {
                canvas.age(row.facts.since_unix_ms)
            } else {
                row.facts.cell(column, 0)
            };
            canvas.text(cell, Span::styled(text, style(&look, column, row, standing)));
            cut_left(&mut cells, 1);
        }
        let marks =
            row.facts.pane_id.clone().and_then(|it| board.strips.get(&(row.id.0.server, it)));
        canvas.text(
            strip,
            Vec::from_iter(
                " ".chars()
                    .chain(marks.into_iter().flat_map(|it| it.chars()))
                    .map(|it| strip_cell(&look, it)),
            ),
        );
    }
}

fn style(look: &Look, column: Column, row: &Row, standing: Standing) -> Style {
    match column {
        Column::Name => look.text.bold(),
        Column::State => look.standing(standing),
        Column::Verdict => look.verdict(row.facts.verdict),
        Column::Branch => look.branch,
        Column::Conflicts => look.urgent,
        Column::Task => look.text,
        _ => look.soft,
    }
}

fn strip_cell(look: &Look, mark: char) -> Span<'static> {
    match mark {
        'w' => Span::styled("▆", look.busy),
        'b' => Span::styled("▲", look.urgent),
        'f' => Span::styled("✗", look.bad),
        'v' => Span::styled("✓", look.good),
        '.' => Span::styled("▁", look.faint),
        _ => " ".into(),
    }
}

fn detail(canvas: &mut Canvas, mut area: Rect, row: &Row) {
    let look = canvas.look;
    let rule = cut_top(&mut area, 1);
    canvas.rule(rule);
    canvas.text(
        padded(rule),
        Span::styled(
            format!(
                " {} · {} ",
                row.facts.name,
                row.facts.task.as_deref().unwrap_or(&row.facts.agent)
            ),
            look.text.bold(),
        ),
    );
    let cells = Column::VARIANTS
        .iter()
        .skip_while(|it| **it != Column::Doing)
        .map(|it| (it, row.facts.cell(*it, 0)));
    let cells = Vec::from_iter(
        cells
            .filter(|it| !it.1.is_empty())
            .map(|(name, cell)| format!("{} {cell}", name.to_string().to_lowercase())),
    );
    for line in wrap(&cells.join(" · ").replace('\n', " "), area.width.saturating_sub(2), 2) {
        canvas.text(padded(cut_top(&mut area, 1)), Span::styled(line, look.soft));
    }
    if row.id.1.is_none() {
        canvas.window(row.id.0, area);
    }
}

fn hints(board: &Board) -> Vec<Hint> {
    if board.is_filtering {
        return vec![
            Hint::press(Key::ENTER, "keep the filter"),
            Hint::press(Key::ESCAPE, "clear it"),
        ];
    }
    let keys = [
        ('/', "filter"),
        ('s', "sort"),
        ('p', "prompt"),
        ('v', "review"),
        ('L', "land"),
        ('x', "close"),
        ('z', "sleep"),
    ];
    let mut hints = Vec::from_iter(keys.map(|(key, label)| Hint::press(key, label)));
    hints.splice(2..2, [Hint::new("space", "mark"), Hint::press(Key::ENTER, "go")]);
    hints.extend([
        Hint::press('?', "words"),
        Hint::new("←→", "columns"),
        Hint::press(Key::TAB, "pane"),
        Hint::press('a', "all"),
    ]);
    hints
}
