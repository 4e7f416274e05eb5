//! What a program tells its terminal besides what to draw.

use serde::{Deserialize, Serialize};

/// Titles, notifications and reports hold no control characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Bell,
    /// OSC 9, 99 or 777. The title may be empty.
    Notification {
        title: String,
        body: String,
    },
    /// OSC 52. Never empty.
    Clipboard(String),
    TitleChanged,
    CwdChanged,
    Progress(Progress),
    /// What follows `OSC 7501 ;`, such as `state=working:app=codex`.
    AgentReport(String),
    /// OSC 133.
    PromptMark(PromptMark),
}

/// OSC 9;4. Numbers are percentages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    #[default]
    None,
    Value(u8),
    Error(u8),
    Indeterminate,
    Paused(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PromptMark {
    PromptStart,
    CommandStart,
    OutputStart,
    CommandEnd { exit_code: Option<i32> },
}
