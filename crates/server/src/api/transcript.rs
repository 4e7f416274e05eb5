//! Reading more than a screen of a full-screen agent, which keeps its scrollback to itself.
//!
//! The agent is scrolled up with the wheel, its screens are joined, and it is scrolled back.

use std::time::Duration;

use muster_protocol::api::{ApiError, PaneRead, Read, ReadFormat, ReadSource};
use muster_session::{Status, TerminalId};
use muster_term::{Input, Modifiers, MouseEvent, MouseKind};
use tokio::time::{Instant, timeout};

use crate::{Handle, Server};

/// How long an agent is scrolled for one read, which then says `truncated`.
const MAX_GATHERING: Duration = Duration::from_secs(20);
/// An agent that has not redrawn after this long is at its top.
const FIRST_REDRAW: Duration = Duration::from_millis(500);
const NEXT_REDRAW: Duration = Duration::from_millis(40);
/// An animated screen is taken as it is after so many redraws.
const MAX_REDRAWS: usize = 16;
/// What agents draw their scrollbars with.
const SCROLLBAR: [char; 8] = [' ', '█', '▀', '▄', '▐', '│', '┃', '░'];

/// Whether the read asks for rows that only scrolling the pane's agent can bring.
fn needs_scrolling(server: &Server, pane: TerminalId, request: &PaneRead) -> bool {
    server.panes.get(&pane).is_some_and(|pane| {
        let modes = pane.terminal.modes();
        pane.facts.agent.is_some()
            && modes.alt_screen
            && modes.wants_mouse()
            && matches!(request.source, ReadSource::Recent | ReadSource::RecentUnwrapped)
            && request.format == ReadFormat::Text
            && request.before_row.is_none()
            && request.lines.is_some_and(|lines| lines > usize::from(pane.terminal.size().rows))
    })
}

fn is_idle(server: &Server, pane: TerminalId) -> bool {
    server.running(pane).is_ok_and(|it| matches!(it.facts.status(), Status::Idle | Status::Done))
}

pub fn require_readable(
    server: &Server,
    pane: TerminalId,
    request: &PaneRead,
) -> Result<(), ApiError> {
    if needs_scrolling(server, pane, request) && !is_idle(server, pane) {
        let message = "only an idle full-screen agent can be read beyond its screen; \
                       wait for it, or read the source `visible`";
        return Err(ApiError::new("agent_not_idle", message));
    }
    Ok(())
}

/// Any read: by scrolling where that is needed and safe, and else from the pane's own rows.
pub async fn read(handle: &Handle, pane: TerminalId, request: &PaneRead) -> Result<Read, ApiError> {
    if handle.with(|server| needs_scrolling(server, pane, request) && is_idle(server, pane)) {
        return gather(handle, pane, request).await;
    }
    handle.with(|server| server.read(pane, request))
}

async fn gather(handle: &Handle, pane: TerminalId, request: &PaneRead) -> Result<Read, ApiError> {
    let turn = handle.with(|server| server.running(pane).map(|pane| pane.scrolling.clone()))?;
    let _turn = turn.lock().await;
    let (wanted, deadline) = (request.lines.unwrap_or(0), Instant::now() + MAX_GATHERING);
    let mut screen = handle.with(|server| rows(server, pane))?;
    let mut all = screen.clone();
    let (mut notches, mut turned, mut is_whole) = (1, 0, false);
    while all.len() < wanted && Instant::now() < deadline && handle.with(|it| is_idle(it, pane)) {
        let higher = scroll(handle, pane, MouseKind::ScrollUp, notches).await?;
        turned += notches;
        is_whole = higher == screen;
        let Some((anchor, shift)) = overlap(&screen, &higher) else { break };
        all.splice(..anchor, higher[..anchor + shift].iter().cloned());
        // A third of a screen at a time leaves room for agents that speed up.
        notches = (notches * screen.len() / 3 / shift).clamp(1, 2 * notches);
        screen = higher;
    }
    if turned > 1 || !is_whole {
        scroll(handle, pane, MouseKind::ScrollDown, 2 * turned).await?;
    }
    while all.pop_if(|row| row.is_empty()).is_some() {}
    let surplus = all.len().saturating_sub(wanted);
    let text = all[surplus..].iter().flat_map(|row| [row, "\n"]).collect();
    let plain =
        handle.with(|server| server.read(pane, &PaneRead { lines: Some(0), ..request.clone() }))?;
    Ok(Read { text, truncated: surplus > 0 || !is_whole, first_row: None, ..plain })
}

fn rows(server: &Server, pane: TerminalId) -> Result<Vec<String>, ApiError> {
    Ok(server.running(pane)?.terminal.screen_text())
}

/// Turns the wheel, and gives the screen once it has come to rest.
async fn scroll(
    handle: &Handle,
    pane: TerminalId,
    kind: MouseKind,
    notches: usize,
) -> Result<Vec<String>, ApiError> {
    let mut screen = handle.with(|server| {
        let size = server.running(pane)?.terminal.size();
        let (col, row, modifiers) = (size.cols / 2, size.rows / 3, Modifiers::empty());
        let notch = Input::Mouse(MouseEvent { kind, col, row, modifiers });
        server.write_input(pane, &vec![notch; notches])?;
        rows(server, pane)
    })?;
    for patience in [FIRST_REDRAW].into_iter().chain([NEXT_REDRAW; MAX_REDRAWS]) {
        let changed = |now: &Result<_, _>| now.as_ref() != Ok(&screen);
        let redraw = handle.until_output(pane, |server| Some(rows(server, pane)).filter(changed));
        let Ok(redrawn) = timeout(patience, redraw).await else { break };
        screen = redrawn?;
    }
    Ok(screen)
}

/// The first row of `lower` that has moved down in `higher`, and by how many rows.
fn overlap(lower: &[String], higher: &[String]) -> Option<(usize, usize)> {
    let [lower, higher] = [lower, higher]
        .map(|rows| rows.iter().map(|row| row.trim_end_matches(SCROLLBAR)).collect::<Vec<_>>());
    let height = lower.len().min(higher.len());
    let moved_by = |shift: usize| {
        let has_moved = |&row: &usize| {
            !lower[row].is_empty()
                && lower[row] == higher[row + shift]
                && lower[row] != lower[row + shift]
        };
        let mut moved = (0..height - shift).filter(has_moved);
        Some((moved.next()?, shift, moved.count()))
    };
    let best = (1..height).rev().filter_map(moved_by).max_by_key(|(.., more)| *more);
    best.map(|(anchor, shift, _)| (anchor, shift))
}
