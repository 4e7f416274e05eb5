//! The user's own commands, from `[[keys.command]]`.

use toml::de::DeValue;

use crate::schema::{Fields, Value, integer, mismatch, quoted};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomCommand {
    pub command: String,
    pub kind: CommandKind,
    pub description: Option<String>,
    pub width: Option<PopupSize>,
    pub height: Option<PopupSize>,
}

choices! {
    CommandKind {
        /// Detached, through `/bin/sh -lc`.
        Shell,
        /// In a temporary zoomed pane.
        Pane,
        /// In a floating terminal.
        Popup,
        /// `command` is the id of a plugin's action.
        PluginAction,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PopupSize {
    /// The border included.
    Cells(u16),
    Percent(u8),
}

impl CustomCommand {
    /// What help and the palette call it.
    pub fn title(&self) -> &str {
        self.description.as_deref().unwrap_or(&self.command)
    }

    pub(super) fn read(fields: &Fields) -> Result<CustomCommand, String> {
        let command: String = fields.required("command")?;
        if command.trim().is_empty() {
            return Err("`command` is empty".to_owned());
        }
        Ok(CustomCommand {
            command,
            kind: fields.optional("type")?.unwrap_or(CommandKind::Shell),
            description: fields.optional("description")?,
            width: fields.optional("width")?,
            height: fields.optional("height")?,
        })
    }
}

impl Value for PopupSize {
    fn read(value: &DeValue) -> Result<Self, String> {
        let Some(text) = value.as_str() else {
            return integer(value, 1..=u16::MAX.into()).map(|cells| PopupSize::Cells(cells as u16));
        };
        let share = text.strip_suffix('%').and_then(|digits| digits.parse().ok());
        (share.filter(|share| (1..=100).contains(share)).map(PopupSize::Percent))
            .ok_or_else(|| mismatch("a number of cells, or \"1%\" to \"100%\"", value))
    }

    fn to_toml(&self) -> Option<String> {
        match self {
            PopupSize::Cells(cells) => Some(cells.to_string()),
            PopupSize::Percent(share) => quoted(&format!("{share}%")),
        }
    }
}
