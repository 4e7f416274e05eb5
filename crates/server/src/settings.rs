//! The server's copy of config.toml, kept current.

use muster_config::{Diagnostic, ReloadStatus};
use muster_os::file;

use crate::Server;

/// Rereads the file, keeping the last good value of whatever is wrong in it.
pub fn reload(server: &mut Server) -> (ReloadStatus, Vec<Diagnostic>) {
    let loaded = server.config.reload(file::read_text(&server.paths.config_file));
    server.config = loaded.config;
    (loaded.status, loaded.diagnostics)
}

pub fn follow(server: &Server) {
    server.follow_folders(|server, changes| {
        server.files.add_file(changes, &server.paths.config_file);
        reload(server);
    });
}
