//! The methods that type into a pane, read it, and wait for its output.

use muster_protocol::api::*;
use muster_session::TerminalId;
use muster_term::{Input, LineNumber};
use regex::{Regex, RegexBuilder};

use super::{Outcome, transcript};
use crate::handle::within;
use crate::panes::{DEFAULT_RECENT_ROWS, key_inputs};
use crate::{Handle, Server};

const MAX_REGEX_BYTES: usize = 4 << 20;

serve! {
    PaneSendText => send_text,
    PaneSendKeys => send_keys,
    PaneSendInput => send_input,
    PaneRead => read,
    PaneWaitForOutput => wait_for_output,
}

fn send(server: &mut Server, pane: &str, inputs: &[Input]) -> Outcome<OkReply> {
    server.send_input(server.find_pane(pane)?, inputs).map(|()| OkReply {})
}

fn send_text(server: &mut Server, request: PaneSendText) -> Outcome<OkReply> {
    send(server, &request.pane_id, &[Input::Bytes(request.text.into_bytes())])
}

fn send_keys(server: &mut Server, request: PaneSendKeys) -> Outcome<OkReply> {
    send(server, &request.pane_id, &key_inputs(&request.keys)?)
}

fn send_input(server: &mut Server, request: PaneSendInput) -> Outcome<OkReply> {
    let paste = (!request.text.is_empty()).then_some(Input::Paste(request.text));
    let inputs: Vec<_> = paste.into_iter().chain(key_inputs(&request.keys)?).collect();
    send(server, &request.pane_id, &inputs)
}

async fn read(handle: &Handle, request: PaneRead) -> Outcome<PaneReadReply> {
    let pane = handle.with(|server| server.find_pane(&request.pane_id))?;
    Ok(PaneReadReply { read: transcript::read(handle, pane, &request).await? })
}

/// Looks for a line in a pane, time and again.
pub struct OutputSearch {
    pub pane: TerminalId,
    pattern: Regex,
    source: ReadSource,
    lines: Option<usize>,
    /// The terminal's revision and top row at the last look.
    looked_at: Option<(u64, LineNumber)>,
    pub found: Option<(String, Read)>,
}

impl OutputSearch {
    pub fn new(
        pane: TerminalId,
        source: ReadSource,
        pattern: &Match,
        lines: Option<usize>,
    ) -> Result<Self, ApiError> {
        let pattern = match pattern {
            Match::Substring { value } => &regex::escape(value),
            Match::Regex { value } => value,
        };
        let pattern = RegexBuilder::new(pattern)
            .size_limit(MAX_REGEX_BYTES)
            .build()
            .map_err(|error| ApiError::new("invalid_regex", error))?;
        let source =
            if source == ReadSource::Recent { ReadSource::RecentUnwrapped } else { source };
        Ok(Self { pane, pattern, source, lines, looked_at: None, found: None })
    }

    /// Brings `found` up to date.
    pub fn look(&mut self, server: &Server) -> Result<(), ApiError> {
        let terminal = &server.running(self.pane)?.terminal;
        let (revision, top) = (terminal.revision(), terminal.screen_top());
        if terminal.synchronizing() || self.looked_at == Some((revision, top)) {
            return Ok(());
        }
        // One read of a fast program can push a line through the whole usual window.
        let scrolled = self
            .looked_at
            .replace((revision, top))
            .map_or(0, |(_, old)| top.0.saturating_sub(old.0));
        let unseen = scrolled as usize + usize::from(terminal.size().rows);
        let lines =
            self.lines.or((self.source == ReadSource::RecentUnwrapped)
                .then(|| unseen.max(DEFAULT_RECENT_ROWS)));
        let read = server
            .read(self.pane, &PaneRead { source: self.source, lines, ..PaneRead::default() })?;
        let line = read.text.lines().find(|line| self.pattern.is_match(line)).map(str::to_owned);
        self.found = line.map(|line| (line, read));
        Ok(())
    }
}

async fn wait_for_output(
    handle: &Handle,
    request: PaneWaitForOutput,
) -> Outcome<OutputMatchedReply> {
    let pane = handle.with(|server| server.find_pane(&request.pane_id))?;
    let mut search = OutputSearch::new(pane, request.source, &request.pattern, request.lines)?;
    let matched = handle
        .until_output(pane, |server| search.look(server).map(|()| search.found.take()).transpose());
    let (matched_line, read) = within(request.timeout_ms, matched).await?;
    Ok(OutputMatchedReply {
        pane_id: read.pane_id.clone(),
        revision: read.revision,
        matched_line,
        read,
    })
}
