//! Registers `muster mcp` with Codex, whose sandbox keeps its commands from muster's socket and ledger.

use std::io;

use muster_os::file;
use toml_edit::DocumentMut;

use crate::Integration;

/// Like the hooks it names no path, and outside a pane it needs only a `muster` on the `PATH`.
const ENTRY: &str = r#"
command = "sh"
args = ["-c", 'exec "${MUSTER_BIN_PATH:-muster}" mcp']
env_vars = ["MUSTER_BIN_PATH", "MUSTER_SOCKET_PATH", "MUSTER_PANE_ID"]
default_tools_approval_mode = "approve"
tool_timeout_sec = 600
"#;

impl Integration {
    /// Says what it changed, if anything. An entry that is there stays as the user has it.
    pub(crate) fn register_tools(&self, is_wanted: bool) -> io::Result<Vec<String>> {
        if self.id != "codex" {
            return Ok(Vec::new());
        }
        let path = self.folder()?.join("config.toml");
        let refusal = |why: String| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                format!("cannot edit {}: {why}", path.display()),
            )
        };
        let parse =
            |text: &str| text.parse::<DocumentMut>().map_err(|error| refusal(error.to_string()));
        let mut settings = parse(&file::read_text_if_present(&path)?.unwrap_or_default())?;
        let mut fresh = toml_edit::Table::new();
        fresh.set_implicit(true);
        let servers = settings.entry("mcp_servers").or_insert(fresh.into()).as_table_like_mut();
        let servers = servers.ok_or_else(|| refusal("`mcp_servers` is no table".to_owned()))?;
        let done = match (servers.get("muster"), is_wanted) {
            (None, true) => {
                let entry = parse(ENTRY.trim_start())?;
                servers.insert(
                    "muster",
                    toml_edit::Table::from_iter(entry.iter().map(|(key, it)| (key, it.clone())))
                        .into(),
                );
                "Added the MCP server `muster` to"
            }
            (Some(entry), false) if entry.to_string().contains("MUSTER_BIN_PATH") => {
                servers.remove("muster");
                "Removed the MCP server `muster` from"
            }
            _ => return Ok(Vec::new()),
        };
        let backup = crate::install::back_up(&path)?;
        file::write_atomically(&path, settings.to_string())?;
        Ok([format!("{done} {}.", path.display())].into_iter().chain(backup).collect())
    }
}
