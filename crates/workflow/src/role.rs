//! Agent definitions, as Claude Code keeps them in `.claude/agents/*.md`.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Role {
    pub instructions: String,
    pub model: Option<String>,
    /// The only tools that the role may use, separated by commas.
    pub tools: Option<String>,
}

impl Role {
    pub fn parse(markdown: &str) -> Self {
        let document = Document::parse(markdown);
        Self {
            instructions: document.body.trim().to_owned(),
            model: document.field("model").filter(|model| model != "inherit"),
            tools: document.field("tools").map(|tools| {
                let names = tools.split([',', '[', ']', '"', '\'']).map(str::trim);
                names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(",")
            }),
        }
    }

    /// The `name` in a definition's front matter, which may differ from its file's.
    pub fn declared_name(markdown: &str) -> Option<String> {
        Document::parse(markdown).field("name")
    }

    /// The types that Claude Code offers without a file.
    pub fn built_in(name: &str) -> Option<Self> {
        let instructions = match name {
            "general-purpose" => "",
            "Explore" => "Search and read the code to answer. Change no file.",
            "Plan" => "Study the code and answer with a plan for the work. Change no file.",
            _ => return None,
        };
        Some(Self { instructions: instructions.to_owned(), ..Self::default() })
    }
}

/// Markdown under front matter, of which only top-level scalars and lists are read.
pub(crate) struct Document<'a> {
    header: Vec<&'a str>,
    body: String,
}

impl<'a> Document<'a> {
    pub fn parse(markdown: &'a str) -> Self {
        let mut lines: Vec<&str> = markdown.trim_start_matches('\u{feff}').lines().collect();
        let is_fence = |line: &&str| line.trim_end() == "---";
        let closing = lines.iter().skip(1).position(is_fence);
        let header = match closing.filter(|_| lines.first().is_some_and(is_fence)) {
            Some(closing) => lines.drain(..closing + 2).collect(),
            None => Vec::new(),
        };
        Self { header, body: lines.join("\n") }
    }

    /// A scalar without its quotes, or a block list's items joined by commas.
    pub fn field(&self, key: &str) -> Option<String> {
        let mut lines = self.header.iter();
        let inline = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        let inline = inline.split(" #").next()?.trim().trim_matches(['"', '\'']);
        if !inline.is_empty() {
            return Some(inline.to_owned());
        }
        let filled = lines.map(|line| line.split(" #").next().unwrap_or(line).trim());
        let filled = filled.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let items: Vec<&str> = filled.map_while(|line| line.strip_prefix("- ")).collect();
        (!items.is_empty()).then(|| items.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_definition_saved_on_windows() {
        let text = "\u{feff}---\r\nname: x\r\nmodel: 'haiku'\r\ntools:\r\n  - Read\r\n  - Grep\r\n---\r\n\r\nLook.\r\nTell.\r\n";
        let role = Role::parse(text);
        assert_eq!(role.instructions, "Look.\nTell.");
        assert_eq!(role.model.as_deref(), Some("haiku"));
        assert_eq!(role.tools.as_deref(), Some("Read,Grep"));
    }

    #[test]
    fn a_file_without_front_matter_is_all_instructions() {
        assert_eq!(Role::parse("model: x\n---\nLook.").instructions, "model: x\n---\nLook.");
    }
}
