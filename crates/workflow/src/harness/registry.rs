//! `.charlie/manifest.json`, the single registry, and its mirror in CLAUDE.md.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::blueprint::Blueprint;
use super::{Files, MANIFEST, POINTER, check_name, normalized, workflow_path};

const FORMAT: u32 = 1;
pub const BEGIN: &str = "<!-- muster:harnesses:begin -->";
const END: &str = "<!-- muster:harnesses:end -->";
/// CLAUDE.md is read on every turn, so it shows only the latest changes.
const SHOWN_CHANGES: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    format: u32,
    pub harnesses: BTreeMap<String, Harness>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Harness {
    pub blueprint: Blueprint,
    /// The SHA-256 of each file, by its path.
    pub files: BTreeMap<String, String>,
    pub history: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub mode: Mode,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    New,
    Extend,
    Maintain,
}

impl Default for Registry {
    fn default() -> Self {
        Self { format: FORMAT, harnesses: BTreeMap::new() }
    }
}

impl Registry {
    /// `None` if there is no manifest; an error says how it is damaged.
    pub fn read(files: &Files) -> Result<Option<Self>, String> {
        let Some(text) = files.get(MANIFEST) else { return Ok(None) };
        let registry: Self = serde_json::from_str(&normalized(text)).map_err(|e| e.to_string())?;
        if registry.format > FORMAT {
            return Err(format!("it has format {}, from a newer muster", registry.format));
        }
        for (domain, harness) in &registry.harnesses {
            check_name(domain).and_then(|()| harness.blueprint.check())?;
        }
        Ok(Some(registry))
    }

    pub(super) fn to_text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// CLAUDE.md with an up-to-date block, and all else as it was.
    pub(super) fn pointer(&self, files: &Files) -> String {
        let text = files.get(POINTER).map_or("", String::as_str);
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let block = self.block().replace('\n', newline);
        let old_block = text.rfind(END).and_then(|end| Some((text[..end].rfind(BEGIN)?, end)));
        match old_block {
            Some((begin, end)) => format!("{}{block}{}", &text[..begin], &text[end + END.len()..]),
            None if text.is_empty() => format!("{block}{newline}"),
            None if text.ends_with('\n') => format!("{text}{newline}{block}{newline}"),
            None => format!("{text}{newline}{newline}{block}{newline}"),
        }
    }

    fn block(&self) -> String {
        let one_line =
            |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").replace('<', "&lt;");
        let mut block = format!("{BEGIN}\n## Harnesses\n\n`{MANIFEST}` lists their files.\n");
        for (domain, harness) in &self.harnesses {
            block += &format!(
                "\n### {domain}\n\n{}\nUse the `{domain}-harness` skill, which runs `{}`.\n\n\
                 Change history:\n\n",
                one_line(&harness.blueprint.description),
                workflow_path(domain),
            );
            let hidden = harness.history.len().saturating_sub(SHOWN_CHANGES);
            for (index, change) in harness.history.iter().enumerate().skip(hidden) {
                let mode = match change.mode {
                    Mode::New => "Built",
                    Mode::Extend => "Extended",
                    Mode::Maintain => "Maintained",
                };
                block += &format!("{}. {mode}: {}\n", index + 1, one_line(&change.summary));
            }
        }
        block + END
    }
}
