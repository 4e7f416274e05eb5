//! Why a host could not be used, in words that say what to do about it.

use std::fmt;

use muster_protocol::wire;

use super::far::{self, Versions};

/// What ssh exits with when the failure is its own.
pub const SSH_STATUS: i32 = 255;
/// What muster exits with when it does not know an option or a command.
const USAGE_STATUS: i32 = 2;
const SHOWN_LINES: usize = 3;

#[derive(Debug)]
pub enum Failure {
    NoSsh(std::io::Error),
    Unreachable(String),
    LoginRefused(String),
    HostKey(String),
    /// With its platform.
    Missing(String),
    Versions(Versions),
    /// Logging in worked, and muster there did not.
    Far(String),
}

impl Failure {
    /// Reads ssh's exit status and standard error.
    pub fn diagnose(status: i32, said: &[u8]) -> Self {
        let said = String::from_utf8_lossy(said);
        let lines: Vec<String> = (said.lines())
            .map(|line| muster_text::blank_controls(line).trim().to_owned())
            .filter(|line| !line.is_empty())
            .collect();
        let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("; ");
        let with = |words: &[&str]| {
            lines.iter().rfind(|line| words.iter().any(|word| line.contains(word))).cloned()
        };
        if status == USAGE_STATUS {
            let error = with(&["error"]).unwrap_or(last);
            Self::Far(format!("{error} (if it is an older version, update it there)"))
        } else if status != SSH_STATUS {
            let own = lines.iter().rev().find_map(|line| line.strip_prefix("muster: "));
            Self::Far(own.map_or_else(|| format!("{last} (exit status {status})"), str::to_owned))
        } else if let Some(line) = with(&["HAS CHANGED"]).or(with(&["Host key verification"])) {
            Self::HostKey(line.trim_matches(['@', ' ']).to_owned())
        } else if let Some(line) = with(&["Permission denied (", "authentication failures"]) {
            Self::LoginRefused(line)
        } else if is_silent_proxy(&lines) {
            // It may have refused the login, and a quick retry could get us banned.
            Self::LoginRefused("the jump host or proxy gave up, and did not say why".to_owned())
        } else {
            Self::Unreachable(with(&["ssh: "]).map_or(last, |line| line.replace("ssh: ", "")))
        }
    }

    /// Whether someone at a terminal might get in, by answering ssh's questions.
    pub fn needs_a_person(&self) -> bool {
        matches!(self, Self::LoginRefused(_) | Self::HostKey(_) | Self::Missing(_))
    }
}

/// A jump host's ssh reads the user's configuration by itself, so it may be told to keep quiet.
fn is_silent_proxy(lines: &[String]) -> bool {
    let is_own = |line: &String| line.starts_with("kex_exchange_identification");
    matches!(lines, [before @ .., last] if last.contains("by UNKNOWN port") && before.iter().all(is_own))
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSsh(error) => write!(f, "cannot run ssh; is OpenSSH installed? {error}"),
            Self::Unreachable(detail) => write!(f, "host unreachable: {detail}"),
            Self::LoginRefused(detail) => write!(f, "login refused: {detail}"),
            Self::HostKey(detail) => write!(f, "host key not trusted: {detail}"),
            Self::Missing(platform) => write!(
                f,
                "muster is not installed there ({platform}): not found on the PATH or in {}",
                far::FOLDERS.join(", ").replace("$HOME", "~")
            ),
            Self::Versions(far) if far.wire == wire::VERSION => f.write_str(
                "the server there runs another version than its binary: run `muster server upgrade` \
                 there, which keeps every pane",
            ),
            Self::Versions(far) => {
                let older = match far.wire < wire::VERSION {
                    true => "there, then run `muster server upgrade` there",
                    false => "on this machine",
                };
                let (theirs, ours) = (far.version.escape_debug(), env!("CARGO_PKG_VERSION"));
                write!(f, "versions can't talk ({theirs} there, {ours} here): update muster {older}")
            }
            Self::Far(detail) => write!(f, "muster failed there: {detail}"),
        }
    }
}

impl std::error::Error for Failure {}
