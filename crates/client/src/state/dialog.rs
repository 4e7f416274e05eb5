//! The dialogs, of which one at most is open. It takes all keys.

use super::{Call, Inbox, Inspector, Menu, Picker};
use crate::widget::Field;

#[derive(Debug)]
pub enum Dialog {
    Picker(Picker),
    Prompt(Prompt),
    Confirm(Confirm),
    Menu(Menu),
    Inbox(Inbox),
    Inspector(Inspector),
}

impl Dialog {
    /// Whether closing it would lose something that was written.
    pub fn holds_writing(&self) -> bool {
        match self {
            Self::Prompt(Prompt { field, .. }) | Self::Inbox(Inbox { reply: Some(field), .. }) => {
                !field.text().is_empty()
            }
            _ => false,
        }
    }
}

/// Asks for one parameter of a request.
#[derive(Debug)]
pub struct Prompt {
    pub title: &'static str,
    /// What an empty answer means.
    pub placeholder: &'static str,
    pub field: Field,
    /// A line under the field.
    pub note: Option<String>,
    pub call: Call,
    pub parameter: &'static str,
}

#[derive(Debug)]
pub struct Confirm {
    pub title: String,
    pub lines: Vec<String>,
    pub verb: &'static str,
    pub call: Call,
}
