//! Identifiers and their public spellings.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The digits of bijective base 32, worth 1 to 32.
const DIGITS: &[u8; 32] = b"123456789ABCDEFGHJKMNPQRSTVWXYZ0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkspaceId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TabId {
    pub workspace: WorkspaceId,
    pub number: u32,
}

/// A pane's public name, which changes when it moves to another workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PaneId {
    pub workspace: WorkspaceId,
    pub number: u32,
}

/// What identifies a pane for its whole life.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
pub struct TerminalId(pub u64);

struct Base32(u32);

impl Base32 {
    fn parse(text: &str) -> Option<u32> {
        let value = text.bytes().try_fold(0u32, |value, byte| {
            let digit = DIGITS.iter().position(|&digit| digit == byte)? as u32 + 1;
            value.checked_mul(32)?.checked_add(digit)
        })?;
        (value > 0).then_some(value)
    }
}

impl fmt::Display for Base32 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.checked_sub(1) {
            None => Ok(()),
            Some(rest) => write!(f, "{}{}", Base32(rest / 32), DIGITS[rest as usize % 32] as char),
        }
    }
}

fn parse_child(text: &str, separator: &str) -> Option<(WorkspaceId, u32)> {
    let (workspace, number) = text.split_once(separator)?;
    Some((WorkspaceId::parse(workspace)?, Base32::parse(number)?))
}

impl WorkspaceId {
    pub fn parse(text: &str) -> Option<Self> {
        Base32::parse(text.strip_prefix('w')?).map(Self)
    }
}

impl TabId {
    pub fn parse(text: &str) -> Option<Self> {
        parse_child(text, ":t").map(|(workspace, number)| Self { workspace, number })
    }
}

impl PaneId {
    pub fn parse(text: &str) -> Option<Self> {
        parse_child(text, ":p").map(|(workspace, number)| Self { workspace, number })
    }
}

impl TerminalId {
    pub fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text.strip_prefix("term_")?, 16).ok().map(Self)
    }
}

impl fmt::Display for WorkspaceId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "w{}", Base32(self.0))
    }
}

impl fmt::Display for TabId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:t{}", self.workspace, Base32(self.number))
    }
}

impl fmt::Display for PaneId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:p{}", self.workspace, Base32(self.number))
    }
}

impl fmt::Display for TerminalId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "term_{:x}", self.0)
    }
}
