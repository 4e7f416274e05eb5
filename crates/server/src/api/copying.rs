//! The methods that scroll, select, search and follow links in a pane's text.

use muster_protocol::api::*;
use muster_term::{Excerpt, Heading, Point, Rows, Terminal};
use regex::RegexBuilder;

use super::Outcome;
use crate::{Server, moments};

/// How many rows each way a motion or a link may reach.
const MAX_REACH_ROWS: u64 = 1000;
/// How many matches a search lists, around the one that it arrived at.
const MAX_LISTED_MATCHES: usize = 1000;

serve! {
    PaneScroll => scroll,
    PaneSelectionRead => read_selection,
    PaneCopyMotion => motion,
    PaneCopySearch => search,
    PaneLinkActivate => activate_link,
}

fn scroll(server: &mut Server, request: PaneScroll) -> Outcome<PaneInfoReply> {
    let pane = server.find_pane(&request.pane_id)?;
    let offset = request.offset_from_bottom.min(server.scroll(pane).max_offset_from_bottom);
    server.clients.scroll_to(pane, offset as u64);
    server.panes.entry(pane).and_modify(|pane| pane.watchers.wake());
    Ok(PaneInfoReply { pane: server.pane_info(pane)? })
}

/// The pane's present id and its terminal, unless that has changed since `revision`.
fn unchanged<'a>(
    server: &'a Server,
    pane_id: &str,
    revision: Option<u64>,
) -> Result<(String, &'a Terminal), ApiError> {
    let pane = server.find_pane(pane_id)?;
    let terminal = &server.running(pane)?.terminal;
    match revision.filter(|seen| *seen != terminal.revision()) {
        None => Ok((server.pane_id(pane), terminal)),
        Some(seen) => Err(api_error!(
            "stale_content",
            "the text is at revision {}, not {seen}",
            terminal.revision()
        )),
    }
}

fn cell(terminal: &Terminal, TextPoint { row, col }: TextPoint) -> Result<Point, ApiError> {
    let (rows, line) = (terminal.line_range(), terminal.first_line() + row as u64);
    if !rows.contains(&line) {
        refuse!(
            "invalid_params",
            "the pane has {} rows, and no row {row}",
            rows.end.0 - rows.start.0
        );
    }
    Ok(Point { line, col: col.min(usize::from(terminal.size().cols) - 1) as u16 })
}

fn text_point(terminal: &Terminal, Point { line, col }: Point) -> TextPoint {
    TextPoint { row: (line.0 - terminal.first_line().0) as usize, col: col.into() }
}

fn around(terminal: &Terminal, point: Point) -> Excerpt {
    Excerpt::of(terminal, point.line - MAX_REACH_ROWS..point.line + MAX_REACH_ROWS)
}

pub fn selected_text(server: &Server, request: &PaneSelectionRead) -> Result<String, ApiError> {
    let (_, terminal) = unchanged(server, &request.pane_id, request.content_revision)?;
    let (anchor, cursor) = (cell(terminal, request.anchor)?, cell(terminal, request.cursor)?);
    let (start, end) = (anchor.min(cursor), anchor.max(cursor));
    Ok(Excerpt::of(terminal, start.line..end.line + 1).text_between(start, end))
}

fn read_selection(server: &Server, request: PaneSelectionRead) -> Outcome<PaneSelectionReply> {
    let pane_id = server.pane_id(server.find_pane(&request.pane_id)?);
    Ok(PaneSelectionReply { pane_id, text: selected_text(server, &request)? })
}

fn motion(server: &Server, request: PaneCopyMotion) -> Outcome<PaneCopyMotionReply> {
    let (pane_id, terminal) = unchanged(server, &request.pane_id, request.content_revision)?;
    let from = cell(terminal, request.cursor)?;
    let rows = around(terminal, from);
    let in_row = |found: Option<(u16, char)>| Point { col: found.map_or(0, |it| it.0), ..from };
    let mut row = rows.characters(from.line).into_iter();
    let by_word = |motion| rows.word_motion(from, motion).unwrap_or(from);
    let arrived = match request.motion {
        Motion::LineEnd => in_row(row.next_back()),
        Motion::FirstNonBlank => in_row(row.find(|cell| cell.1 != ' ')),
        Motion::NextWordStart => by_word('w'),
        Motion::PreviousWordStart => by_word('b'),
        Motion::NextWordEnd => by_word('e'),
        Motion::NextBigWordStart => by_word('W'),
        Motion::PreviousBigWordStart => by_word('B'),
        Motion::NextBigWordEnd => by_word('E'),
        Motion::PreviousParagraph => rows.paragraph(from, Heading::Up),
        Motion::NextParagraph => rows.paragraph(from, Heading::Down),
    };
    let cursor = text_point(terminal, arrived);
    Ok(PaneCopyMotionReply { pane_id, cursor, content_revision: terminal.revision() })
}

/// Case counts only if the query has a capital. The search goes round at the ends.
fn search(server: &Server, request: PaneCopySearch) -> Outcome<PaneCopySearchReply> {
    let (pane_id, terminal) = unchanged(server, &request.pane_id, request.content_revision)?;
    let from = cell(terminal, request.previous.map_or(request.cursor, |found| found.start))?;
    let pattern = RegexBuilder::new(&regex::escape(&request.query))
        .case_insensitive(!request.query.contains(char::is_uppercase))
        .build()
        .map_err(|error| ApiError::new("invalid_params", error))?;
    let find = |text: &str| pattern.find_iter(text).map(|found| found.range()).collect();
    let all = Excerpt::of(terminal, terminal.line_range()).matches(terminal.line_range(), find);
    let current = all.len().checked_sub(1).map(|last| match request.direction {
        SearchDirection::Forward => all.iter().position(|found| found.0 > from).unwrap_or(0),
        SearchDirection::Backward => all.iter().rposition(|found| found.0 < from).unwrap_or(last),
    });
    let skipped = current.unwrap_or(0).saturating_sub(MAX_LISTED_MATCHES / 2);
    let listed = all.iter().skip(skipped).take(MAX_LISTED_MATCHES).map(|&(start, end)| TextRange {
        start: text_point(terminal, start),
        end: text_point(terminal, end),
    });
    Ok(PaneCopySearchReply {
        pane_id,
        matches: listed.collect(),
        total: all.len(),
        current: current.map(|index| index - skipped),
        current_global: current,
        content_revision: terminal.revision(),
    })
}

/// A link that no plugin handles is the caller's to open, since the browser is on its machine.
fn activate_link(
    server: &mut Server,
    request: PaneLinkActivate,
) -> Outcome<PaneLinkActivatedReply> {
    let (pane_id, terminal) = unchanged(server, &request.pane_id, request.content_revision)?;
    let scrolled = server.scroll(server.find_pane(&pane_id)?).offset_from_bottom;
    let top = terminal.screen_top() - request.offset_from_bottom.unwrap_or(scrolled) as u64;
    let col = request.col.try_into().unwrap_or(u16::MAX);
    let point = Point { line: top + request.viewport_row as u64, col };
    let url = request.url.or_else(|| around(terminal, point).link_at(point));
    let handled =
        url.as_ref().map_or(Ok(false), |url| moments::link_clicked(server, pane_id, url))?;
    Ok(PaneLinkActivatedReply { handled, url })
}
