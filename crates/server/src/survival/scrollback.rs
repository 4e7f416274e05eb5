//! Scrollback on disk, for those who set `session.persist_scrollback`. It may hold secrets.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use muster_os::file;
use muster_session::TerminalId;
use muster_term::unwrapped_ansi_text;

use crate::Server;
use crate::panes::remark;

/// The most output that a power cut loses. A stop loses none.
const SAVE_INTERVAL: Duration = Duration::from_secs(30);
const MAX_SAVED_ROWS: u64 = 10_000;
const MAX_SAVED_BYTES: u64 = 64 << 20;

/// The panes that have printed since they were last saved.
#[derive(Default)]
pub(super) struct Unsaved(BTreeSet<TerminalId>);

pub fn pane_output(server: &mut Server, id: TerminalId) {
    let unsaved = &mut server.survival.scrollback.0;
    if server.config.session.persist_scrollback && unsaved.insert(id) && unsaved.len() == 1 {
        server.spawn(|handle| async move {
            tokio::time::sleep(SAVE_INTERVAL).await;
            if let Err(error) = super::save_off_loop(handle.with(prepare_save)).await {
                handle.with(|server| {
                    server.notice(format!("scrollback is not saved: {}", error.message))
                });
            }
        });
    }
}

/// Takes the text now, and returns the blocking work of writing it and deleting closed panes'.
pub(super) fn prepare_save(server: &mut Server) -> impl FnOnce() -> io::Result<()> + Send + use<> {
    let unsaved = std::mem::take(&mut server.survival.scrollback.0);
    let lost_panes = server.survival.lost_panes.iter().map(|lost| lost.id);
    let wanted = server
        .session()
        .panes()
        .chain(lost_panes)
        .filter(|_| server.config.session.persist_scrollback);
    let wanted: BTreeSet<PathBuf> = wanted.map(|id| path(server, id)).collect();
    let texts = unsaved.into_iter().filter_map(|id| Some((path(server, id), text(server, id)?)));
    let texts: Vec<_> = texts.filter(|(path, _)| wanted.contains(path)).collect();
    let folder = folder(server);
    move || {
        let present = muster_os::folder::paths(&folder);
        present.filter(|path| !wanted.contains(path)).try_for_each(fs::remove_file)?;
        texts.into_iter().try_for_each(|(path, text)| file::write_atomically(path, text))
    }
}

/// Text with colours, which any version of the terminal can read at any width.
fn text(server: &Server, id: TerminalId) -> Option<String> {
    let terminal = &server.panes.get(&id)?.terminal;
    let rows = terminal.line_range();
    let mut lines = terminal.lines(rows.start.max(rows.end - MAX_SAVED_ROWS)..rows.end);
    while lines.pop_if(|line| line.text().is_empty()).is_some() {}
    Some(unwrapped_ansi_text(&lines))
}

/// What to show in a restored pane before its new shell.
pub(super) fn load(server: &Server, id: TerminalId) -> Vec<u8> {
    let Ok(text) = file::read_text_up_to(path(server, id), MAX_SAVED_BYTES) else {
        return Vec::new();
    };
    let rows = text.lines().flat_map(|line| line.bytes().chain(*b"\r\n"));
    rows.chain(remark("The text above is from before the restart.")).collect()
}

/// Turning the setting off also deletes what was saved.
pub(super) fn remove_unwanted(server: &Server) {
    if !server.config.session.persist_scrollback {
        let _ = fs::remove_dir_all(folder(server));
    }
}

fn folder(server: &Server) -> PathBuf {
    server.paths.session_dir.join("scrollback")
}

fn path(server: &Server, id: TerminalId) -> PathBuf {
    folder(server).join(format!("{id}.ansi"))
}
