//! The inbox and the board for scripts, by the rules that the interface follows.

use muster_ledger::Fleet;
use muster_protocol::api::{self, BoardRow, Empty, InboxEntry, InboxReply};
use muster_session::TerminalId;

use crate::Server;
use crate::api::Outcome;

serve! {
    InboxList => list,
}

impl Server {
    /// What people call the pane's agent.
    pub fn name_of(&self, pane: TerminalId) -> String {
        self.panes
            .get(&pane)
            .map_or("", |it| api::agent_name(self.session(), pane, &it.facts))
            .to_owned()
    }
}

pub fn entries(server: &Server) -> Vec<(TerminalId, InboxEntry)> {
    api::inbox(server.session(), |pane| server.facts(pane))
}

pub fn rows(server: &Server) -> Vec<BoardRow> {
    api::board(server.session(), |pane| server.facts(pane)).into_iter().map(|it| it.1).collect()
}

fn list(server: &Server, _: Empty) -> Outcome<InboxReply> {
    Ok(InboxReply { entries: entries(server).into_iter().map(|(_, entry)| entry).collect() })
}

/// The board as a dashboard shows it.
pub fn fleet(rows: &[BoardRow]) -> Fleet {
    let waiting = rows
        .iter()
        .filter(|it| it.needs_you)
        .map(|it| format!("{}, {}: {}", it.name, it.word, it.doing))
        .collect();
    let (heading, rows) = api::board_text(rows, muster_os::now_unix_ms());
    Fleet { heading, rows, waiting }
}
