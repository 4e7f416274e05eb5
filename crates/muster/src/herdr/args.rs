//! Arguments that several commands share, and the parsers of their values.
//!
//! The structs have plain comments, since clap would show a doc comment as a command's help.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use muster_protocol::api::*;
use serde::de::DeserializeOwned;
use strum::VariantNames;

use crate::Context;

#[derive(clap::Args)]
pub struct Focus {
    /// Move the focus there
    #[arg(long, overrides_with = "no_focus")]
    pub focus: bool,
    /// Leave the focus where it is
    #[arg(long)]
    pub no_focus: bool,
}

// How a new pane's process starts.
#[derive(clap::Args)]
pub struct Launch {
    /// The directory to start in
    #[arg(long, value_name = "DIR", value_parser = path, value_hint = clap::ValueHint::DirPath)]
    pub cwd: Option<String>,
    /// Set a variable; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    pub view: Focus,
}

impl Launch {
    pub fn env(&self) -> TextMap {
        self.env.iter().cloned().collect()
    }
}

// Which pane a command is about. With none given, the server takes the focused one.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Selector {
    /// The pane [default: the focused one]
    #[arg(value_name = "PANE_ID")]
    id: Option<String>,
    /// The same, as an option
    #[arg(long, value_name = "PANE_ID")]
    pane: Option<String>,
    /// The pane that this command runs in; outside of one, the focused pane
    #[arg(long)]
    current: bool,
}

impl Selector {
    pub fn resolve(self, context: &Context) -> Option<String> {
        self.id.or(self.pane).or_else(|| self.current.then(|| context.pane()).flatten())
    }
}

#[derive(clap::Args)]
pub struct Reading {
    /// Which rows: the screen, the end of the scrollback, or what detection sees
    #[arg(long, default_value = "recent", value_parser = source())]
    source: ReadSource,
    /// How many rows [default: 80 for the recent sources]
    #[arg(long, value_name = "N")]
    lines: Option<usize>,
    /// All of the scrollback
    #[arg(long, conflicts_with = "lines")]
    all: bool,
    /// Read the rows above this one: the `first_row` of an earlier `--json` read
    #[arg(long, value_name = "ROW")]
    before_row: Option<u64>,
    /// Plain text, or text with its colours as escape sequences
    #[arg(long, value_enum, default_value_t)]
    format: ReadFormat,
    /// The same as `--format ansi`
    #[arg(long, alias = "raw")]
    ansi: bool,
}

impl Reading {
    pub fn of(self, pane_id: String) -> PaneRead {
        let Self { source, before_row, .. } = self;
        let lines = if self.all { Some(u32::MAX as usize) } else { self.lines };
        let format = if self.ansi { ReadFormat::Ansi } else { self.format };
        PaneRead { pane_id, source, lines, format, before_row }
    }
}

#[derive(clap::Args)]
pub struct Tokens {
    /// Set a token, which a sidebar row shows as $NAME; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    token: Vec<(String, String)>,
    /// Remove a token; may be repeated
    #[arg(long, value_name = "NAME")]
    clear_token: Vec<String>,
}

impl Tokens {
    pub fn patch(self) -> TokenPatch {
        let set = self.token.into_iter().map(|(name, value)| (name, Some(value)));
        set.chain(self.clear_token.into_iter().map(|name| (name, None))).collect()
    }
}

/// One of `words`, as the API's type of that spelling.
pub fn word<T>(words: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}

pub fn direction() -> impl TypedValueParser<Value = Direction> {
    word(Direction::VARIANTS)
}

pub fn split() -> impl TypedValueParser<Value = Split> {
    word(Split::VARIANTS)
}

pub fn source() -> impl TypedValueParser<Value = ReadSource> {
    word(&["visible", "recent", "recent-unwrapped", "recent_unwrapped", "detection"])
}

pub fn right_click() -> impl TypedValueParser<Value = RightClick> {
    word(&["muster", "herdr", "pane"])
}

/// The server has a directory of its own, so a relative path is resolved here.
pub fn path(text: &str) -> anyhow::Result<String> {
    let path = match text.strip_prefix('~') {
        Some("") => muster_os::env::home()?,
        Some(rest) if rest.starts_with('/') => muster_os::env::home()?.join(&rest[1..]),
        _ => std::path::absolute(text)?,
    };
    let path = path.canonicalize().unwrap_or(path).into_os_string();
    path.into_string().map_err(|path| anyhow::anyhow!("{} is not UTF-8", path.display()))
}

/// clap takes an option that follows free words for one more word.
pub fn name(words: &[String]) -> String {
    words.strip_suffix(&["--json".to_owned()]).unwrap_or(words).join(" ")
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// JSON has no way to write the other floats.
pub fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}
