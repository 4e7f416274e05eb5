//! The entries at the right of the tab bar, and the outer terminal's title.

use toml::de::DeValue;

use crate::schema::{Fields, Value, quoted, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TabBarItem {
    Zoom,
    Hostname,
    /// `format` is for strftime.
    Datetime {
        format: String,
    },
    Text {
        text: String,
    },
    /// Shows the last line that the command prints.
    Command {
        command: String,
        interval_seconds: u64,
        timeout_seconds: u64,
    },
}

choices! {
    TabBarItemType { Zoom, Hostname, Datetime, Text, Command }
}

impl Value for TabBarItem {
    fn read(value: &DeValue) -> Result<Self, String> {
        let known = ["type", "format", "text", "command", "interval_seconds", "timeout_seconds"];
        let fields = Fields::of(value, &known)?;
        let seconds = |key, default| match fields.optional::<u16>(key)?.unwrap_or(default) {
            0 => Err(format!("`{key}` must be at least 1")),
            seconds => Ok(u64::from(seconds)),
        };
        Ok(match fields.required("type")? {
            TabBarItemType::Zoom => TabBarItem::Zoom,
            TabBarItemType::Hostname => TabBarItem::Hostname,
            TabBarItemType::Datetime => TabBarItem::Datetime {
                format: fields.optional("format")?.unwrap_or_else(|| "%H:%M".to_owned()),
            },
            TabBarItemType::Text => TabBarItem::Text { text: fields.required("text")? },
            TabBarItemType::Command => TabBarItem::Command {
                command: fields.required("command")?,
                interval_seconds: seconds("interval_seconds", 5)?,
                timeout_seconds: seconds("timeout_seconds", 2)?,
            },
        })
    }
}

/// A template whose placeholders are known to be valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WindowTitle(String);

/// What a title's placeholders stand for.
#[derive(Clone, Copy, Debug, Default)]
pub struct TitleValues<'a> {
    pub hostname: &'a str,
    pub workspace: &'a str,
    pub tab: &'a str,
    pub pane: &'a str,
    pub terminal_title: &'a str,
}

impl WindowTitle {
    /// The title, free of control characters; `None` when the title is to be left alone.
    pub fn render(&self, values: &TitleValues) -> Option<String> {
        let title = expand(&self.0, values).ok().filter(|_| !self.0.is_empty())?;
        Some(muster_text::drop_controls(&title, ""))
    }
}

fn expand(template: &str, values: &TitleValues) -> Result<String, String> {
    let mut title = String::new();
    let mut rest = template;
    while let Some(brace) = rest.find(['{', '}']) {
        let (literal, tail) = rest.split_at(brace);
        title.push_str(literal);
        if tail.starts_with("{{") || tail.starts_with("}}") {
            title.push_str(&tail[..1]);
            rest = &tail[2..];
            continue;
        }
        let placeholder = tail.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, after) = placeholder.ok_or("a lone brace; double it to show it")?;
        title.push_str(match name {
            "hostname" => values.hostname,
            "workspace" => values.workspace,
            "tab" => values.tab,
            "pane" => values.pane,
            "terminal_title" => values.terminal_title,
            _ => return Err(format!("unknown placeholder {{{name}}}")),
        });
        rest = after;
    }
    Ok(title + rest)
}

impl Default for WindowTitle {
    fn default() -> Self {
        WindowTitle("{hostname}: {workspace}".to_owned())
    }
}

impl Value for WindowTitle {
    fn read(value: &DeValue) -> Result<Self, String> {
        let template = text(value)?;
        expand(template, &TitleValues::default()).map(|_| WindowTitle(template.to_owned()))
    }

    fn to_toml(&self) -> Option<String> {
        quoted(&self.0)
    }
}
