//! Running terminals: a process on a PTY, and the screen that its output makes.

mod backlog;
mod directory;
mod input;
mod launch;
mod output;
mod read;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Instant;

use muster_keeper::{HeldPane, Journal, KeptPane};
use muster_protocol::wire::PaneFacts;
use muster_session::TerminalId;
use muster_term::{Size, Terminal};
use rustc_hash::FxHashMap;
use tokio::io::unix::AsyncFd;
use tokio::task::AbortHandle;

pub use self::input::key_inputs;
pub use self::launch::Launch;
pub use self::output::{QUIET_JOURNAL_BYTES, remark};
pub use self::read::DEFAULT_RECENT_ROWS;
use crate::handle::Watchers;
use crate::{Server, moments, readiness};

pub struct Pane {
    pub terminal: Terminal,
    /// Changed only through `Server::update_facts`.
    pub facts: PaneFacts,
    pub launch: Launch,
    pub pid: u32,
    pub pty: Rc<AsyncFd<OwnedFd>>,
    pub journal: Journal,
    /// Woken by output and by scrolling.
    pub watchers: Watchers,
    /// Counts changes of the title and the tokens.
    pub revision: u64,
    /// Its output is thrown away unparsed, because it keeps crashing the server.
    pub muted: bool,
    /// Held by a read that scrolls the program, so that two take turns.
    pub scrolling: Rc<tokio::sync::Mutex<()>>,
    /// Input that the program has not read yet.
    backlog: backlog::Backlog,
    reading: AbortHandle,
    writing: Option<AbortHandle>,
    /// The timer that ends an unfinished synchronized update.
    synchronizing: Option<AbortHandle>,
    checkpoint_planned: bool,
    directory_checks: u8,
    last_alert: Option<Instant>,
}

/// Ids are the server's own counters, so the maps on the path of a key use a quick hash.
pub type Panes = FxHashMap<TerminalId, Pane>;

impl Pane {
    pub fn resize(&mut self, size: Size) {
        if self.journal.is_full() {
            self.checkpoint();
        }
        self.journal.note_resize(size.cols, size.rows);
        self.terminal.resize(size);
        self.resize_pty();
    }

    /// Changes what the terminal knows of the outer one, whose pixels the program may need to hear of.
    pub fn describe_host(&mut self, describe: impl FnOnce(&mut Terminal)) {
        let before = self.terminal.image_cell_pixels();
        describe(&mut self.terminal);
        if self.terminal.image_cell_pixels() != before {
            self.resize_pty();
        }
    }

    fn resize_pty(&self) {
        let Size { cols, rows } = self.terminal.size();
        let cell = self.terminal.image_cell_pixels().unwrap_or_default();
        if let Err(error) = muster_os::pty::resize_with_pixels(self.pty.get_ref(), cols, rows, cell)
        {
            log::warn!("cannot resize the terminal of process {}: {error}", self.pid);
        }
    }

    pub fn checkpoint(&mut self) {
        checkpoint(&mut self.journal, &self.terminal, Journal::checkpoint);
    }
}

/// Saves a terminal with `save`. A journal that a `ulimit` has made too small keeps the screen alone.
pub fn checkpoint(
    journal: &mut Journal,
    terminal: &Terminal,
    save: fn(&mut Journal, &[u8]) -> bool,
) {
    let whole = terminal.checkpoint();
    if !save(journal, &whole)
        && let Ok(mut screen) = Terminal::restore(&whole)
    {
        screen.set_scrollback_lines(0);
        screen.set_scrollback_lines(terminal.scrollback_lines());
        save(journal, &screen.checkpoint());
    }
}

/// What a new keeper is given.
pub fn held(panes: &Panes) -> impl Iterator<Item = HeldPane<'_>> {
    panes.iter().map(|(id, pane)| (id.0, pane.pid, pane.pty.as_fd(), &pane.journal))
}

impl Drop for Pane {
    fn drop(&mut self) {
        self.writing.iter().chain([&self.reading]).for_each(AbortHandle::abort);
    }
}

impl Server {
    /// Starts serving a terminal that the keeper holds.
    pub fn adopt(
        &mut self,
        id: TerminalId,
        kept: KeptPane,
        terminal: Terminal,
        launch: Launch,
    ) -> io::Result<()> {
        let pty = Rc::new(readiness::for_reading(kept.pty)?);
        let source = Rc::clone(&pty);
        let mut pane = Pane {
            terminal,
            facts: PaneFacts {
                cwd: Some(launch.cwd.to_string_lossy().into_owned()),
                ..PaneFacts::default()
            },
            launch,
            pid: kept.pid,
            pty,
            journal: kept.journal,
            watchers: Watchers::default(),
            revision: 0,
            muted: false,
            scrolling: Rc::default(),
            backlog: backlog::Backlog::default(),
            reading: self.spawn(move |handle| output::pump(handle, id, source)),
            writing: None,
            synchronizing: None,
            checkpoint_planned: false,
            directory_checks: 0,
            last_alert: None,
        };
        pane.describe_host(|terminal| terminal.set_shows_images(self.clients.shows_images));
        self.panes.insert(id, pane);
        self.clients.pane_changed(id);
        moments::pane_opened(self, id);
        Ok(())
    }

    fn replace_process(
        &mut self,
        id: TerminalId,
        kept: KeptPane,
        launch: Launch,
    ) -> io::Result<()> {
        let pty = Rc::new(readiness::for_reading(kept.pty)?);
        let source = Rc::clone(&pty);
        let reading = self.spawn(move |handle| output::pump(handle, id, source));
        let pane = self.panes.get_mut(&id).ok_or(io::ErrorKind::NotFound)?;
        std::mem::replace(&mut pane.reading, reading).abort();
        pane.writing.take().inspect(AbortHandle::abort);
        pane.backlog = backlog::Backlog::default();
        (pane.launch, pane.pid, pane.pty, pane.journal) = (launch, kept.pid, pty, kept.journal);
        pane.terminal.reset_modes();
        pane.terminal.feed(b"\r\n");
        pane.checkpoint();
        moments::pane_state_changed(self, id);
        self.show_output(id);
        Ok(())
    }

    /// Ends a terminal's processes and forgets it. It must be out of the session already.
    pub fn discard(&mut self, id: TerminalId) {
        if self.panes.remove(&id).is_some() {
            self.keeper.hang_up(id.0);
            self.clients.pane_gone(id);
            self.events.watchers.wake();
            moments::pane_closed(self, id);
            self.memos.panes.remove(&id);
        }
    }
}
