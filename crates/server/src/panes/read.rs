//! A pane's text, as scripts read it.

use muster_protocol::api::{ApiError, MAX_READ_ROWS, PaneRead, Read, ReadFormat, ReadSource};
use muster_session::TerminalId;
use muster_term::{
    LineNumber, Terminal, ansi_text, plain_text, unwrapped_ansi_text, unwrapped_text,
};

use crate::Server;

pub const DEFAULT_RECENT_ROWS: usize = 80;

/// Where the cursor's row or the last row with text ends, whichever is lower.
fn end_of_output(terminal: &Terminal) -> LineNumber {
    let last_text = terminal.screen_text().iter().rposition(|row| !row.trim_end().is_empty());
    terminal.screen_top() + (last_text.unwrap_or(0) as u64).max(terminal.cursor().row.into()) + 1
}

impl Server {
    /// The request's `pane_id` is not looked at.
    pub fn read(&self, id: TerminalId, request: &PaneRead) -> Result<Read, ApiError> {
        let (pane, terminal) = (self.placed(id)?, &self.running(id)?.terminal);
        let height = u64::from(terminal.size().rows);
        let bottom = terminal.screen_top() + height;
        let written = end_of_output(terminal);
        let recent = matches!(request.source, ReadSource::Recent | ReadSource::RecentUnwrapped);
        let (end, count) = match request.source {
            _ if recent => {
                let end = request.before_row.map_or(written, |row| LineNumber(row).min(written));
                (end, request.lines.unwrap_or(DEFAULT_RECENT_ROWS).min(MAX_READ_ROWS) as u64)
            }
            ReadSource::Visible => (bottom - self.scroll(id).offset_from_bottom as u64, height),
            _ => (bottom, height),
        };
        let mut start = (end - count).max(terminal.first_line());
        let mut lines = terminal.lines(start..end.max(start));
        // Blank rows inside a page of history are content; those below the output are not.
        while (end == written || !recent) && lines.pop_if(|line| line.text().is_empty()).is_some() {
        }
        let mut truncated = recent && start > terminal.first_line();
        if let Some(surplus @ 1..) =
            request.lines.filter(|_| !recent).map(|kept| lines.len().saturating_sub(kept))
        {
            lines.drain(..surplus);
            start = start + surplus as u64;
            truncated = true;
        }
        let text = match (request.source, request.format) {
            (ReadSource::RecentUnwrapped, ReadFormat::Text) => unwrapped_text(&lines),
            (ReadSource::RecentUnwrapped, ReadFormat::Ansi) => unwrapped_ansi_text(&lines),
            (ReadSource::Detection, _) | (_, ReadFormat::Text) => plain_text(&lines),
            (_, ReadFormat::Ansi) => ansi_text(&lines),
        };
        Ok(Read {
            pane_id: pane.id.to_string(),
            workspace_id: pane.tab.workspace.to_string(),
            tab_id: pane.tab.to_string(),
            source: request.source,
            format: request.format,
            text,
            revision: 0,
            truncated,
            first_row: Some(start.0),
        })
    }
}
