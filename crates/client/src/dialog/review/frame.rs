//! The review's screen: a title, what needs saying, the list of files, the page, and the keys.

use muster_protocol::api::{ReviewedFile, Since};
use muster_session::{Status, Verdict};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::colors::Colors;
use super::document::Place;
use super::rows::{Painter, counts, cut_start, role_style};
use super::{Mode, Review, Scope};
use crate::dialog::viewer::page_rows;
use crate::state::{Command, State};
use crate::view::canvas::{
    Canvas, Hint, centered, cut_bottom, cut_left, cut_right, cut_top, first_row, padded,
};
use crate::view::text::{columns, wrap};
use crate::view::{Hit, Look, screen};
use crate::widget::Key;
use muster_text::visible;

/// From this width on, the list stands beside the page, and from the next, a log does too.
const LIST_BESIDE: u16 = 110;
const LOG_BESIDE: u16 = 170;
const MAX_BANNER_ROWS: usize = 2;

pub const SCOPES: [(Since, &str); 3] =
    [(Since::Base, "all"), (Since::Reviewed, "since reviewed"), (Since::Turn, "last turn")];

/// Parts that are not shown are empty.
#[derive(Default)]
pub struct Areas {
    title: Rect,
    banners: Rect,
    list: Rect,
    divider: Rect,
    pub page: Rect,
    log: Rect,
    agent: Rect,
    keys: Rect,
}

impl Areas {
    pub fn of(review: &Review, state: &State) -> Self {
        let (mut rest, mut areas) = (screen(state), Self::default());
        let Rect { width, height, .. } = rest;
        areas.title = cut_top(&mut rest, if width < LIST_BESIDE { 2 } else { 1 });
        areas.banners = cut_top(&mut rest, banners(review, state, width).len() as u16);
        areas.keys = cut_bottom(&mut rest, 1);
        let (shown, is_talking) = (&review.document.review, matches!(review.mode, Mode::Talking));
        let log_rows =
            shown.log_tail.as_ref().filter(|_| !review.hides_log).map(|it| it.lines().count());
        if is_talking || review.agent_is_busy(state) {
            let is_blocked =
                state.facts(review.pane).is_some_and(|it| it.status() == Status::Blocked);
            let is_wanted = is_talking || is_blocked || shown.size.file_count == 0;
            areas.agent =
                cut_bottom(&mut rest, if is_wanted { height * 3 / 5 } else { height / 3 });
        } else if log_rows.is_some() && width >= LOG_BESIDE {
            areas.log = cut_right(&mut rest, width / 3);
        } else if let Some(rows) = log_rows {
            areas.log = cut_bottom(&mut rest, (height / 4).min(rows.min(100) as u16 + 1));
        }
        let files = u16::try_from(shown.size.file_count).unwrap_or(u16::MAX);
        if files > 0 && width >= LIST_BESIDE {
            areas.list = cut_left(&mut rest, (width / 4).min(44));
            areas.divider = cut_left(&mut rest, 1);
        } else if files > 1 {
            let rows = files.min(rest.height / 5);
            areas.list = cut_top(&mut rest, rows);
        }
        Self { page: rest, ..areas }
    }
}

pub fn draw(review: &Review, canvas: &mut Canvas) {
    let (state, look, areas) = (canvas.state, canvas.look, Areas::of(review, canvas.state));
    canvas.fill(canvas.screen, look.panel);
    canvas.hit(canvas.screen, Hit::Inert);
    title(review, canvas, areas.title);
    for (line, row) in
        banners(review, state, areas.banners.width).into_iter().zip(areas.banners.rows())
    {
        canvas.text(padded(row), line);
    }
    list(review, canvas, areas.list);
    canvas.column(areas.divider, "│", look.line);
    page(review, canvas, areas.page);
    if !areas.log.is_empty() {
        log(review, canvas, areas.log);
    }
    if !areas.agent.is_empty() {
        agent(review, canvas, areas.agent);
    }
    match &review.mode {
        Mode::Searching(field) => {
            canvas.field(padded(areas.keys), "/", field, "text in the changes")
        }
        Mode::Editing(Some(editor)) => {
            let size =
                state.server(editor.server).popup.map(|it| it.size).unwrap_or(state.host.size);
            let place =
                centered(canvas.screen, size.cols.saturating_add(2), size.rows.saturating_add(2));
            let inside = canvas.dialog(place, "Editor", Vec::new());
            canvas.hit(canvas.screen, Hit::Inert);
            canvas.window(*editor, inside);
        }
        _ => {
            let mut row = areas.keys;
            canvas.fill(row, look.current);
            if matches!(review.mode, Mode::Reading) {
                let help = Hint::press('?', "keys");
                canvas.hints(cut_right(&mut row, help.columns()), vec![help]);
            }
            canvas.hints(row, review.hints(state));
        }
    }
}

fn title(review: &Review, canvas: &mut Canvas, mut area: Rect) {
    let (state, look, shown) = (canvas.state, canvas.look, &review.document.review);
    canvas.fill(area, look.current);
    let mut first = cut_top(&mut area, 1);
    let mut tabs = if area.is_empty() { cut_right(&mut first, 48) } else { area };
    let turn = if let Scope::Turn(number) = review.scope {
        Some((review.scope, format!("turn {number}")))
    } else {
        None
    };
    canvas.text_left(&mut tabs, Span::styled(" tab ", look.accent.bold()));
    for (scope, name) in
        SCOPES.map(|it| (Scope::Since(it.0), it.1.to_owned())).into_iter().chain(turn)
    {
        let style = if scope == review.scope { look.chip(look.accent) } else { look.soft };
        let tab = canvas.text_left(&mut tabs, Span::styled(format!(" {name} "), style));
        canvas.on_click(tab, move |review: &mut Review, _| {
            if !matches!(review.mode, Mode::Writing(_)) {
                review.change_scope(scope);
            }
        });
    }
    if shown.size.file_count > 0 {
        let row = if area.is_empty() { &mut first } else { &mut tabs };
        let viewed = format!(" {}/{} viewed ", shown.viewed, shown.size.file_count);
        canvas.text_right(row, Span::styled(viewed, look.faint));
    }
    let path = state.server(review.pane.server).path(review.pane.pane);
    let name = format!(" Review {} ", cut_start(&path, first.width / 3));
    canvas.text_left(&mut first, Span::styled(name, look.text.bold()));
    let work = state.work(review.pane);
    let ruling = work.map(|it| it.ruling.clone()).unwrap_or_default();
    let verdict =
        Span::styled(format!(" {} ", ruling.label()), look.chip(look.verdict(ruling.verdict)));
    canvas.text_left(&mut first, verdict);
    if review.loaded == Some(Ok(())) {
        let size = Span::styled(format!(" {}", shown.size), look.text);
        canvas.text(first, vec![size, Span::styled(format!(" {}", shown.scope), look.soft)]);
    }
}

/// What stands between this work and landing it.
fn banners(review: &Review, state: &State, width: u16) -> Vec<Line<'static>> {
    let (look, mut said) = (Look::of(state), Vec::<(String, Style)>::new());
    let work = state.work(review.pane);
    let approvals = &review.document.review.approvals;
    said.extend(approvals.iter().take(2).map(|it| (format!("? {}", it.text), look.urgent.bold())));
    if let Some((work, detail)) = work.and_then(|it| Some((it, it.ruling.detail.as_ref()?))) {
        match work.ruling.verdict {
            Verdict::Failed => said.push((format!("✗ {detail}"), look.bad.bold())),
            Verdict::NeedsHuman if approvals.is_empty() => {
                said.push((format!("? {detail}"), look.urgent))
            }
            _ => {}
        }
    }
    said.extend(
        work.and_then(|it| it.conflict_line()).map(|it| (format!("It {it}."), look.urgent)),
    );
    if let Some(landing) = state.landing(review.pane) {
        said.push((format!("{}: {}", landing.label(), landing.detail), look.landing(landing)));
    }
    if work.and_then(|it| it.review.as_ref()).is_some_and(|it| it.discarded) {
        said.push(("This branch is discarded: `muster clean` will remove it.".into(), look.urgent));
    }
    let rows = |(text, style): (String, Style)| {
        wrap(&text, width.saturating_sub(2), MAX_BANNER_ROWS)
            .into_iter()
            .map(move |it| Line::from(Span::styled(it, style)))
    };
    said.into_iter().flat_map(rows).collect()
}

fn list(review: &Review, canvas: &mut Canvas, area: Rect) {
    let (document, colors) = (&review.document, Colors::of(canvas.state));
    let (current, count) = (review.cursor.file(), document.review.size.file_count);
    let first = first_row(current.unwrap_or(0), count, area.height.into());
    for (index, row) in (first..count).zip(area.rows()) {
        if Some(index) == current {
            canvas.mark_current(row);
        }
        canvas.on_click(row, move |review: &mut Review, _| {
            if matches!(review.mode, Mode::Reading) {
                review.go_to_file(index);
            }
        });
        if let Some(file) = document.files.get(&index) {
            list_row(canvas, padded(row), file, document.notes_on(&file.path).count(), &colors);
        }
    }
}

fn list_row(
    canvas: &mut Canvas,
    mut row: Rect,
    file: &ReviewedFile,
    notes: usize,
    colors: &Colors,
) {
    let look = colors.look;
    let mark = match file.viewed {
        true => Span::styled("✓ ", look.good),
        false => Span::styled(format!("{} ", file.change.letter()), look.soft),
    };
    canvas.text_left(&mut row, mark);
    canvas.text_right(&mut row, counts(file, colors));
    if notes > 0 {
        canvas.text_right(&mut row, Span::styled(format!(" ●{notes}"), look.urgent));
    }
    if let Some(role) = file.role.label().filter(|it| row.width > columns(it) + 12) {
        canvas.text_right(&mut row, Span::styled(format!(" {role}"), role_style(file, colors)));
    }
    let path = cut_start(&visible(&file.path), row.width);
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    let style = if file.viewed { look.faint } else { look.text };
    canvas.text(
        row,
        vec![Span::styled(folder.to_owned(), look.faint), Span::styled(name.to_owned(), style)],
    );
}

fn page(review: &Review, canvas: &mut Canvas, mut area: Rect) {
    let (look, shown) = (canvas.look, &review.document.review);
    let painter = Painter::new(review, canvas.state, area.width);
    let places: &[Place] = if review.loaded == Some(Ok(())) { &review.visible } else { &[] };
    for (index, place) in places.iter().enumerate() {
        let mut lines = painter.paint(*place);
        let caret = painter.caret(*place);
        // What is being written shows, even under a row that fills the page.
        lines.drain(..caret.map_or(0, |_| lines.len().saturating_sub(area.height.into())));
        let mut taken = cut_top(&mut area, lines.len() as u16);
        for (line, row) in lines.into_iter().zip(taken.rows()) {
            canvas.text(row, line);
        }
        if let Some((column, below)) = caret {
            let y = taken.bottom().saturating_sub(below as u16 + 1);
            canvas.view.caret = Some(Position { x: taken.x + column, y });
        }
        canvas.hit(taken, Hit::Row(2 * index + 1));
        if review.document.lines_at(*place).is_some_and(|it| it.edition.shape.side_by_side) {
            let half = taken.width / 2;
            canvas.hit(cut_left(&mut taken, half), Hit::Row(2 * index));
        }
    }
    let words = match &review.loaded {
        None => "Looking…".to_owned(),
        Some(Err(why)) => why.clone(),
        Some(Ok(())) if shown.size.file_count == 0 => format!("No change {}.", shown.scope),
        Some(Ok(())) => return,
    };
    let rows = wrap(&words, area.width.saturating_sub(2), 6);
    let width = rows.iter().map(|it| columns(it)).max().unwrap_or(0);
    let mut place = centered(area, width, rows.len() as u16);
    rows.into_iter().for_each(|row| _ = canvas.row(&mut place, Span::styled(row, look.soft)));
}

fn log(review: &Review, canvas: &mut Canvas, mut area: Rect) {
    let (look, shown) = (canvas.look, &review.document.review);
    canvas.button(area, Command::Press(Key::Char('F')));
    if area.x > 0 {
        canvas.column(cut_left(&mut area, 1), "│", look.line);
    }
    let check = shown.failures.first().map(|it| it.check.as_str()).unwrap_or_default();
    let hints = vec![Hint::press('F', "all of it"), Hint::press('f', "hide")];
    panel_title(
        canvas,
        cut_top(&mut area, 1),
        Span::styled(format!(" log of {check} "), look.bad.bold()),
        hints,
    );
    let mut area = padded(area);
    let rows = page_rows(shown.log_tail.as_deref().unwrap_or_default(), area.width);
    for (_, row) in &rows[rows.len().saturating_sub(area.height.into())..] {
        canvas.row(&mut area, Span::styled(row.clone(), look.soft));
    }
}

fn agent(review: &Review, canvas: &mut Canvas, mut area: Rect) {
    let (state, look) = (canvas.state, canvas.look);
    let standing = state.server(review.pane.server).standing(review.pane.pane);
    let word = standing.word(state.facts(review.pane).map(|it| it.status()).unwrap_or_default());
    let name =
        Span::styled(format!(" {} {word}, live ", standing.shape()), look.standing(standing));
    let is_talking = matches!(review.mode, Mode::Talking);
    let hints = Vec::from_iter((!is_talking).then(|| Hint::press('a', "type here")));
    panel_title(canvas, cut_top(&mut area, 1), name, hints);
    canvas.window(review.pane, area);
    if matches!(review.mode, Mode::Reading) {
        canvas.button(area, Command::Press(Key::Char('a')));
    }
}

fn panel_title(canvas: &mut Canvas, row: Rect, name: Span<'static>, hints: Vec<Hint>) {
    canvas.rule(row);
    let mut row = padded(row);
    canvas.text_left(&mut row, name);
    canvas.hints(cut_right(&mut row, hints.iter().map(Hint::columns).sum()), hints);
}
