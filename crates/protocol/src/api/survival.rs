//! Parameters and records about restarts, upgrades and undoing a close.

use super::*;

operations! {
    /// Describe the server's process and how it came to run.
    "server.status" ServerStatus(Empty) -> ServerStatusReply, Reads, |_| Nothing;
    /// Replace the server with another binary while the panes keep running.
    "server.live_handoff" ServerLiveHandoff(ServerLiveHandoff) -> OkReply, Changes, |_| Nothing;
    /// Bring back what was closed last.
    "session.undo_close" SessionUndoClose(Empty) -> PaneInfoReply, Changes, |_| Nothing;
}

replies! {
    "server_status" ServerStatusReply { server: ServerInfo }
}

records! {
    /// The server's process, and how it came to run.
    struct ServerInfo {
        version: String,
        protocol: u32,
        /// The version of the private protocol between the interface and the server.
        wire_version: u32,
        capabilities: Capabilities,
        pid: u32,
        keeper_pid: u32,
        panes: usize,
        binary: String,
        /// The file at `binary` is no longer the program that runs.
        binary_replaced?: bool,
        /// Why the upgrade that ended the last server fell back to the old binary.
        upgrade_error?: Option<String>,
        /// What went wrong at the start or in saving, such as a damaged file that was set aside.
        notices?: Vec<String>,
    }
}
