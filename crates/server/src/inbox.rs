//! `inbox.list`: the rules that the interface follows, for scripts.

use muster_protocol::api::{self, Empty, InboxEntry, InboxReply};
use muster_session::TerminalId;

use crate::Server;
use crate::api::Outcome;

serve! {
    InboxList => list,
}

pub fn entries(server: &Server) -> Vec<(TerminalId, InboxEntry)> {
    api::inbox(server.session(), |pane| server.panes.get(&pane).map(|it| &it.facts))
}

fn list(server: &Server, _: Empty) -> Outcome<InboxReply> {
    Ok(InboxReply { entries: entries(server).into_iter().map(|(_, entry)| entry).collect() })
}
