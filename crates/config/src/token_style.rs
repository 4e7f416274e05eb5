//! How a sidebar token looks, and the rules that change that by what it says.

use toml::de::DeValue;

use crate::Color;
use crate::schema::{Fields, Value};

/// What is unset stays as the interface would draw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenStyle {
    pub fg: Option<Color>,
    pub bold: Option<bool>,
    pub dim: Option<bool>,
    pub hide: bool,
}

impl TokenStyle {
    pub(crate) fn read(fields: &Fields) -> Result<Self, String> {
        Ok(Self {
            fg: fields.optional("fg")?,
            bold: fields.optional("bold")?,
            dim: fields.optional("dim")?,
            hide: fields.optional("hide")?.unwrap_or(false),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Condition {
    Equals(String),
    Contains(String),
    StartsWith(String),
    Above(f64),
    Below(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StyleRule {
    condition: Condition,
    ignore_case: bool,
    style: TokenStyle,
}

impl StyleRule {
    /// `base` with this rule's changes, if the text matches.
    pub fn applied(&self, text: &str, base: TokenStyle) -> Option<TokenStyle> {
        let fold =
            |text: &str| if self.ignore_case { text.to_lowercase() } else { text.to_owned() };
        let number = || text.parse::<f64>().ok().filter(|number| number.is_finite());
        let matches = match &self.condition {
            Condition::Equals(wanted) => fold(text) == fold(wanted),
            Condition::Contains(wanted) => fold(text).contains(&fold(wanted)),
            Condition::StartsWith(wanted) => fold(text).starts_with(&fold(wanted)),
            Condition::Above(bound) => number()? > *bound,
            Condition::Below(bound) => number()? < *bound,
        };
        let TokenStyle { fg, bold, dim, hide } = self.style;
        matches.then(|| TokenStyle {
            fg: fg.or(base.fg),
            bold: bold.or(base.bold),
            dim: dim.or(base.dim),
            hide,
        })
    }
}

impl Value for StyleRule {
    fn read(value: &DeValue) -> Result<Self, String> {
        const CONDITIONS: [&str; 5] = ["equals", "contains", "starts_with", "gt", "lt"];
        let known = [CONDITIONS, ["ignore_case", "fg", "bold", "dim", "hide"]].concat();
        let fields = Fields::of(value, &known)?;
        let given = [
            fields.optional("equals")?.map(Condition::Equals),
            fields.optional("contains")?.map(Condition::Contains),
            fields.optional("starts_with")?.map(Condition::StartsWith),
            fields.optional("gt")?.map(Condition::Above),
            fields.optional("lt")?.map(Condition::Below),
        ];
        let mut given = given.into_iter().flatten();
        let (Some(condition), None) = (given.next(), given.next()) else {
            return Err(format!("a rule has one of {}", CONDITIONS.join(", ")));
        };
        let ignore_case = fields.optional("ignore_case")?.unwrap_or(false);
        Ok(Self { condition, ignore_case, style: TokenStyle::read(&fields)? })
    }
}
