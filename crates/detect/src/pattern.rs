//! A manifest's regular expression, compiled when it is first needed.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use toml::Spanned;

/// Bytes of compiled program that one pattern may take.
const MAX_COMPILED_BYTES: usize = 4 << 20;

#[derive(Debug, Deserialize)]
#[serde(from = "Spanned<String>")]
pub(crate) struct Pattern {
    source: Spanned<String>,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<Spanned<String>> for Pattern {
    fn from(source: Spanned<String>) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    pub fn source(&self) -> &Spanned<String> {
        &self.source
    }

    pub fn compiled(&self) -> Result<&Regex, &regex::Error> {
        let build =
            || RegexBuilder::new(self.source.get_ref()).size_limit(MAX_COMPILED_BYTES).build();
        self.compiled.get_or_init(build).as_ref()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.compiled().is_ok_and(|regex| regex.is_match(text))
    }

    /// What follows the first match.
    pub fn after<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(&text[self.compiled().ok()?.find(text)?.end()..])
    }

    /// The first group that took part in the first match, or else the whole match.
    pub fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        let groups = self.compiled().ok()?.captures(text)?;
        groups.iter().skip(1).flatten().next().or(groups.get(0)).map(|group| group.as_str())
    }

    pub fn replace<'a>(&self, text: &'a str, with: &str) -> std::borrow::Cow<'a, str> {
        self.compiled().map_or(text.into(), |regex| regex.replace_all(text, with))
    }
}

/// Whether a pattern that a manifest may leave out is there and matches.
pub(crate) fn matches(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}
