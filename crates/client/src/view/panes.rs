//! The focused tab's panes with their borders, dividers and scrollbars, and the popup over them.

use muster_config::{Action, PaneBorders, Token};
use muster_protocol::api::{Empty, op};
use muster_session::{Direction, Split, SplitArea, Tab, Viewport};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::symbols::merge::MergeStrategy;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders};

use super::canvas::{Canvas, centered, cut_right, cut_top, padded};
use super::text::{columns, cut, line_columns};
use super::tokens::Topic;
use super::{Hit, Shape, viewport};
use crate::state::{Call, Mode, PaneKey};

/// The room that a border keeps for a pane's name, before its work is shown as well.
const NAME_COLUMNS: u16 = 20;

fn rect(muster_session::Rect { x, y, width, height }: muster_session::Rect) -> Rect {
    Rect { x, y, width, height }
}

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let state = canvas.state;
    let server = state.server(state.current);
    let Some((focus, tab)) =
        server.focus.and_then(|pane| Some((pane, server.session.tab_of(pane)?)))
    else {
        return draw_nothing(canvas, area);
    };
    let viewport = viewport(state);
    let mut shown = tab.shown(&viewport, focus);
    // Where borders are shared, the focused pane's is on top.
    shown.sort_by_key(|(pane, _)| *pane == focus);
    let shown: Vec<_> = shown
        .into_iter()
        .map(|(pane, tile)| (state.current.key(pane), rect(viewport.content(tile))))
        .collect();
    let has_borders = (shown.len() > 1 || viewport.lone != Default::default())
        && state.config().ui.pane_borders != PaneBorders::Off;
    for &(key, content) in shown.iter().filter(|_| has_borders) {
        border(canvas, key, content, area);
    }
    for &(key, content) in &shown {
        canvas.window(key, content);
        canvas.hit(content, Hit::Pane(key));
        if has_borders && content.y > area.y {
            title(canvas, key, Rect { y: content.y - 1, height: 1, ..content });
        }
    }
    if shown.len() > 1 {
        dividers(canvas, tab, &viewport);
    }
    for &(key, content) in &shown {
        scrollbar(canvas, key, content, has_borders && content.right() < area.right());
    }
    if let Some(trouble) = server.advice() {
        let name = server.name.as_deref().unwrap_or("the server");
        let mark = if server.name.is_some() { " (stale)" } else { "" };
        let notice = format!(" {name}{mark}: {trouble} ");
        let place = centered(Rect { height: 1, ..area }, columns(&notice), 1);
        canvas.text(place, Span::styled(notice, canvas.look.chip(canvas.look.urgent)));
    }
}

fn draw_nothing(canvas: &mut Canvas, area: Rect) {
    let state = canvas.state;
    let notice = state.server(state.current).advice().unwrap_or_else(|| {
        let key =
            state.key_label(Action::NewWorkspace).unwrap_or_else(|| "A click here".to_owned());
        format!("No workspace is open. {key} opens one.")
    });
    let place =
        canvas.text(centered(area, columns(&notice), 1), Span::styled(notice, canvas.look.faint));
    canvas.button(place, Action::NewWorkspace);
}

fn edge_style(canvas: &Canvas, key: PaneKey) -> Style {
    let (state, look) = (canvas.state, canvas.look);
    let standing = state.server(key.server).standing(key.pane);
    match state.focus() == Some(key) {
        true if state.mode == Mode::Resize => look.branch,
        true => look.accent,
        false if standing.needs_human() => look.standing(standing).not_bold(),
        false => look.line,
    }
}

fn border(canvas: &mut Canvas, key: PaneKey, content: Rect, area: Rect) {
    let (x, y) = (content.x.saturating_sub(1), content.y.saturating_sub(1));
    let around =
        Rect::new(x, y, content.right() + 1 - x, content.bottom() + 1 - y).intersection(area);
    let mut sides = Borders::NONE;
    sides.set(Borders::LEFT, around.x < content.x);
    sides.set(Borders::TOP, around.y < content.y);
    sides.set(Borders::RIGHT, around.right() > content.right());
    sides.set(Borders::BOTTOM, around.bottom() > content.bottom());
    let kind = match canvas.state.config().ui.pane_gaps {
        _ if canvas.look.monochrome && canvas.state.focus() == Some(key) => BorderType::Double,
        true => BorderType::Rounded,
        false => BorderType::Plain,
    };
    let block = Block::new().borders(sides).border_type(kind).merge_borders(MergeStrategy::Fuzzy);
    canvas.border(around, block.border_style(Style::reset().patch(edge_style(canvas, key))));
    canvas.hit(around, Hit::Border(key));
}

fn spaced(mut line: Line<'static>) -> Line<'static> {
    if !line.spans.is_empty() {
        line.spans.insert(0, " ".into());
        line.push_span(" ");
    }
    line
}

/// An agent's route, task progress and verdict, dropping the route where room is short.
pub fn work(canvas: &mut Canvas, key: PaneKey, room: u16) -> Line<'static> {
    let tokens = [Token::Route, Token::Progress, Token::Verdict];
    let is_ungated = canvas.state.work(key).is_some_and(|work| work.ungated);
    let lines = (0..tokens.len()).map(|skipped| {
        let words = canvas.words(&tokens[skipped..], Topic::Agent(key));
        let mut line = spaced(canvas.fitted(words, u16::MAX));
        line.extend(
            (is_ungated && skipped == 0)
                .then(|| Span::styled(" ungated ", canvas.look.faint.italic())),
        );
        line
    });
    lines.into_iter().find(|line| line_columns(line) <= room).unwrap_or_default()
}

/// A pane's name, after its agent's icon and before its state.
pub fn name(canvas: &mut Canvas, key: PaneKey, room: u16) -> Line<'static> {
    let (state, look) = (canvas.state, canvas.look);
    let server = state.server(key.server);
    let style = if state.focus() == Some(key) { look.accent.bold() } else { look.faint };
    if !server.is_agent(key.pane) {
        return spaced(
            Span::styled(cut(&server.pane_label(key.pane), room.saturating_sub(2)), style).into(),
        );
    }
    let tokens: &[Token] = match state.config().ui.show_agent_labels_on_pane_borders {
        true => &[Token::StateIcon, Token::Pane, Token::Agent, Token::StateText],
        false => &[Token::Pane],
    };
    let mut words = canvas.words(tokens, Topic::Agent(key));
    words.iter_mut().filter(|word| word.is_name()).for_each(|word| word.restyle(style));
    spaced(canvas.fitted(words, room.saturating_sub(2)))
}

fn title(canvas: &mut Canvas, key: PaneKey, mut row: Rect) {
    let work = work(canvas, key, row.width.saturating_sub(NAME_COLUMNS));
    canvas.text_right(&mut row, work);
    let name = name(canvas, key, row.width);
    canvas.text(row, name);
}

fn dividers(canvas: &mut Canvas, tab: &Tab, viewport: &Viewport) {
    for split in tab.layout.arrange(viewport.area).splits {
        let SplitArea { direction, ratio, rect: whole, .. } = split;
        let (first, inner) = (whole.divide(direction, ratio).0, viewport.inner);
        let between = match direction {
            Split::Right => {
                let x = first.edge(Direction::Right).saturating_sub(inner.right);
                Rect { x, width: inner.right + inner.left, ..rect(whole) }
            }
            Split::Down => {
                let y = first.edge(Direction::Down).saturating_sub(inner.bottom);
                Rect { y, height: inner.bottom + inner.top, ..rect(whole) }
            }
        };
        canvas.hit(between, Hit::Divider(tab.id, split));
    }
}

/// It lies on the border, or while a pane without one is scrolled, over its last column. Either
/// way it takes no room from the pane.
fn scrollbar(canvas: &mut Canvas, key: PaneKey, content: Rect, on_border: bool) {
    let (state, look) = (canvas.state, canvas.look);
    let Some(screen) = state.screen(key) else { return };
    let below = screen.hold.as_ref().map_or(0, |hold| hold.offset());
    let mut rest = Rect { width: content.width + u16::from(on_border), ..content };
    let track = cut_right(&mut rest, 1);
    if below > 0 {
        let mut top = cut_top(&mut rest, 1);
        canvas.text_right(&mut top, Span::styled(format!(" ↑{below} "), look.chip(look.busy)));
    }
    let thumb = screen.thumb(content.height).filter(|_| state.config().ui.pane_scrollbars);
    let Some((start, height)) = thumb.filter(|_| on_border || below > 0) else { return };
    let thumb = Rect { y: track.y + start, height, ..track };
    let is_divider = matches!(canvas.view.hit(track.as_position()), Some(Hit::Divider(..)));
    canvas.column(thumb, "┃", if below > 0 { look.busy } else { edge_style(canvas, key) });
    // A divider is dragged far more often than the thumb of a pane that isn't scrolled.
    if !is_divider || below > 0 {
        canvas.hit(if is_divider { thumb } else { track }, Hit::Scrollbar(key));
    }
}

pub fn draw_popup(canvas: &mut Canvas, area: Rect) {
    let state = canvas.state;
    let Some(popup) = state.server(state.current).popup else { return };
    let key = state.current.key(popup.terminal);
    let place =
        centered(area, popup.size.cols.saturating_add(2), popup.size.rows.saturating_add(2));
    canvas.view.shapes.push(Shape::Veil);
    canvas.hit(canvas.screen, Hit::Inert);
    let inside = canvas.panel(place, "", canvas.look.accent);
    canvas.window(key, inside);
    canvas.hit(inside, Hit::Pane(key));
    let close = canvas.text_right(&mut padded(place), Span::styled(" × ", canvas.look.soft));
    canvas.button(close, Call::new(key.server, op::PopupClose(Empty {})));
}
