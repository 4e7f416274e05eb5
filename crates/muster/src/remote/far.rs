//! What the two ends say before the wire protocol: the script that the far shell runs, and the
//! greeting that ends whatever its start-up files print. Every release must keep to this.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use muster_protocol::wire;
use serde::{Deserialize, Serialize};

/// Added to the `PATH`, which is short in a shell that has no terminal: to find muster, and so that
/// the panes of a server that starts now find it and the agents.
pub const FOLDERS: [&str; 8] = [
    "$HOME/.local/bin",
    "$HOME/.cargo/bin",
    "$HOME/bin",
    "$HOME/.nix-profile/bin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/run/current-system/sw/bin",
];
pub const INSTALLED_AT: &str = "~/.local/bin/muster";
/// The script's exit status when it finds no muster.
pub const MISSING_STATUS: i32 = 127;
/// On standard error, where the start-up files' noise ends.
pub const END_OF_NOISE: u8 = 0;
const READY: &str = "muster-is-ready: ";
const MISSING: &str = "muster-is-missing-on: ";

#[derive(Debug, Serialize, Deserialize)]
pub struct Versions {
    pub version: String,
    /// That of the far binary, and of the server, which may still run an earlier one.
    pub wire: u32,
    pub server_wire: Option<u32>,
}

impl Versions {
    pub fn own(server_wire: Option<u32>) -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), wire: wire::VERSION, server_wire }
    }

    pub fn greeting(&self) -> String {
        format!("{READY}{}\n", serde_json::json!(self))
    }
}

pub enum Greeting {
    Ready(Versions),
    /// With what `uname -sm` prints there.
    Missing(String),
}

impl Greeting {
    /// Noise that lacks a newline shares the greeting's line.
    pub fn find(line: &str) -> Option<Self> {
        match line.split_once(MISSING) {
            Some((_, platform)) => Some(Self::Missing(platform.trim().to_owned())),
            None => serde_json::from_str(line.split_once(READY)?.1).ok().map(Self::Ready),
        }
    }
}

/// The words of a command line as one that no shell has a reason to touch.
pub fn pack(words: &[OsString]) -> String {
    let bytes = words.iter().flat_map(|word| word.as_bytes().iter().copied().chain([0]));
    URL_SAFE_NO_PAD.encode(bytes.collect::<Vec<_>>())
}

pub fn unpack(packed: &str) -> anyhow::Result<Vec<OsString>> {
    let bytes = URL_SAFE_NO_PAD.decode(packed)?;
    let words = bytes.split_inclusive(|&byte| byte == 0);
    Ok(words.map(|word| OsString::from_vec(word[..word.len() - 1].to_vec())).collect())
}

/// The login shell may be fish or csh, so all it gets is one quoted line with no quote, backslash
/// or exclamation mark in it.
fn for_any_shell(script: &str) -> String {
    format!("sh -c '{script}'")
}

/// Runs `muster bridge` with these options, which must be plain words.
pub fn bridge_script(options: &str) -> String {
    let places: String = FOLDERS.map(|folder| format!(r#" "{folder}""#)).concat();
    for_any_shell(&format!(
        r#"for d in{places}; do [ -d "$d" ] && PATH="$PATH:$d"; done; command -v muster > /dev/null && exec muster bridge {options}; [ -t 1 ] || echo "{MISSING}$(uname -sm)"; exit {MISSING_STATUS}"#
    ))
}

/// Stores standard input as the binary, if all of it arrives and it runs there.
pub fn install_script(bytes: u64) -> String {
    for_any_shell(&format!(
        r#"m={INSTALLED_AT}; mkdir -p "${{m%/*}}" && cat > "$m.new" && [ $(wc -c < "$m.new") -eq {bytes} ] && chmod 755 "$m.new" && "$m.new" --version && mv "$m.new" "$m" && exit; rm -f "$m.new"; exit 1"#
    ))
}
