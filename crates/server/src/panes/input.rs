//! Bytes on their way to a program. One that doesn't read holds up nobody.

use std::io::ErrorKind;
use std::rc::Rc;

use muster_keeper::CutInput;
use muster_os::pty;
use muster_protocol::api::ApiError;
use muster_session::TerminalId;
use muster_term::{Input, KeyEvent};

use super::Pane;
use super::backlog::{Backlog, PASTE_END};
use crate::{Server, moments, readiness};

/// Input beyond this, unread by the program, is refused.
const MAX_BACKLOG_BYTES: usize = 32 << 20;
/// Answers to a program's queries are dropped while it leaves this much unread.
const MAX_BACKLOG_FOR_REPLIES: usize = 64 << 10;

/// Key presses by name. One unknown name fails them all.
pub fn key_inputs(names: &[String]) -> Result<Vec<Input>, ApiError> {
    let key = |name: &String| {
        KeyEvent::from_any_name(name)
            .map(Input::Key)
            .map_err(|error| ApiError::new("invalid_key", error))
    };
    names.iter().map(key).collect()
}

impl Pane {
    /// Writes what the program takes now, and says whether that was all.
    fn flush(&mut self) -> bool {
        while !self.backlog.is_empty() {
            if self.backlog.has_paste() {
                // A crash in the middle of the write may leave the paste open.
                self.journal.note_input(Some(CutInput { paste_end_owed: PASTE_END.len() }));
            }
            match pty::write(self.pty.get_ref(), self.backlog.front()) {
                Ok(written) => self.backlog.take(written),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // The program is gone, and the keeper is about to say so.
                Err(_) => self.backlog.take(self.backlog.len()),
            }
        }
        self.journal.note_input(self.backlog.cut());
        self.backlog.is_empty()
    }

    pub fn has_unread_input(&self) -> bool {
        !self.backlog.is_empty()
    }
}

impl Server {
    /// Types on behalf of a person or a script, in one write.
    pub fn send_input(&mut self, id: TerminalId, inputs: &[Input]) -> Result<(), ApiError> {
        self.clients.scrolled_unseen.remove(&id);
        if moments::holds_input(self, id, inputs)? {
            Ok(())
        } else {
            self.send_input_now(id, inputs)
        }
    }

    /// Like `send_input`, for input that a feature has held back.
    pub fn send_input_now(&mut self, id: TerminalId, inputs: &[Input]) -> Result<(), ApiError> {
        inputs.iter().for_each(|input| moments::pane_input(self, id, input));
        self.write_input(id, inputs)
    }

    /// Like `send_input`, for features whose own typing the others need not hear of.
    pub fn write_input(&mut self, id: TerminalId, inputs: &[Input]) -> Result<(), ApiError> {
        let pane = self.running(id)?;
        let bytes = match inputs {
            [only] => pane.terminal.encode(only),
            _ => inputs.iter().flat_map(|input| pane.terminal.encode(input)).collect(),
        };
        if pane.backlog.len() + bytes.len() > MAX_BACKLOG_BYTES {
            let limit = MAX_BACKLOG_BYTES >> 20;
            refuse!(
                "pane_send_failed",
                "nothing was sent: a pane holds at most {limit} MiB of unread input"
            );
        }
        self.write(id, &bytes);
        Ok(())
    }

    /// Ends a paste that the last server left open, so that later keys do not count as pasted.
    /// Tells whether that server left any input unsent.
    pub fn close_cut_input(&mut self, id: TerminalId) -> bool {
        let Some(pane) = self.panes.get_mut(&id) else { return false };
        let Some(cut) = pane.journal.cut_input() else { return false };
        pane.backlog = Backlog::closing(cut);
        self.write(id, &[]);
        true
    }

    /// Sends the terminal's answers to the program's queries.
    pub fn write_replies(&mut self, id: TerminalId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let replies = pane.terminal.take_replies();
        if !replies.is_empty() && pane.backlog.len() < MAX_BACKLOG_FOR_REPLIES {
            self.write(id, &replies);
        }
    }

    fn write(&mut self, id: TerminalId, bytes: &[u8]) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.backlog.push(bytes);
        if pane.flush() || pane.writing.as_ref().is_some_and(|task| !task.is_finished()) {
            return;
        }
        let pty = Rc::clone(&pane.pty);
        let writing = self.spawn(move |handle| async move {
            while readiness::writable(pty.get_ref()).await.is_ok() {
                if handle.with(|server| server.panes.get_mut(&id).is_none_or(Pane::flush)) {
                    break;
                }
            }
        });
        self.panes.entry(id).and_modify(|pane| pane.writing = Some(writing));
    }
}
