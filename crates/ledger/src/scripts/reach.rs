//! The part of a `package.json`, Makefile or justfile that some commands reach.
//!
//! Nothing is evaluated. An entry counts as reached once anything reached mentions its name, which
//! errs towards asking a person.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// The scripts that installing runs.
const LIFECYCLE: &[&str] = &["install", "prepublish", "prepare", "dependencies"];
/// make reads these variables itself, or hands them to its built-in rules.
const IMPLICIT_VARIABLES: &[&str] = &["CC", "CXX", "CPP", "AR", "AS", "FC", "LD", "RM", "SHELL"];
const IMPLICIT_ENDINGS: &[&str] = &["FLAGS", "LIBS", "PATH", "OPTS", "OPTIONS", "FILES", "ARCH"];
const CONDITIONALS: &[&str] = &["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"];

/// The names that a text mentions. A computed one, such as `test:*`, is known by its start.
#[derive(Default)]
struct Mentions {
    names: BTreeSet<String>,
    prefixes: BTreeSet<String>,
}

impl Mentions {
    fn has(&self, name: &str) -> bool {
        self.names.contains(name) || self.prefixes.iter().any(|it| name.starts_with(it.as_str()))
    }

    fn add_from_package(&mut self, text: &str) {
        let words: Vec<_> =
            text.split(|c: char| c.is_whitespace() || ";&|()\"'`=,".contains(c)).collect();
        for (at, word) in words.iter().enumerate() {
            // `concurrently` writes npm:name, and turbo package#name.
            let word = word.rsplit('#').next().unwrap_or(word);
            let managers = ["npm:", "pnpm:", "yarn:", "bun:"];
            let word = managers.iter().find_map(|it| word.strip_prefix(it)).unwrap_or(word);
            let follows_run = words[..at].iter().rfind(|it| !it.is_empty() && !it.starts_with('-'));
            let follows_run =
                follows_run.is_some_and(|it| it.starts_with("run") || it.ends_with("run-all"));
            match word.find(['*', '$', '{']) {
                // pnpm takes a regular expression between slashes.
                _ if follows_run && word.starts_with('/') => self.prefixes.insert(String::new()),
                Some(0) if !follows_run => false,
                Some(end) => self.prefixes.insert(word[..end].to_owned()),
                None if ["t", "tst", "it", "cit"].contains(&word) => {
                    self.names.insert("test".into())
                }
                None => self.names.insert(word.to_owned()),
            };
            if ["ci", "i", "install"].contains(&word) || text.trim() == "yarn" {
                self.names.extend(LIFECYCLE.iter().map(|name| name.to_string()));
            }
        }
    }

    fn add_from_rules(&mut self, text: &str) {
        for word in text.split(|c| !is_name_char(c)).filter(|word| !word.is_empty()) {
            // As in `test-$(KIND)`, `test-%` and `$(addprefix test-,a b)`.
            if word.ends_with(['-', '_']) && word.starts_with(char::is_alphabetic) {
                self.prefixes.insert(word.to_owned());
            }
            self.names.insert(word.to_owned());
        }
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '-' || c == '_'
}

pub(super) fn of_package(scripts: &Map<String, Value>, commands: &[&str]) -> Map<String, Value> {
    let mut mentions = Mentions::default();
    commands.iter().for_each(|command| mentions.add_from_package(command));
    let mut reached = BTreeSet::new();
    loop {
        let is_new = |(name, _): &(&String, &Value)| {
            let hooked = name.strip_prefix("pre").or(name.strip_prefix("post"));
            !reached.contains(name)
                && (mentions.has(name) || hooked.is_some_and(|it| mentions.has(it)))
        };
        let new: Vec<_> = scripts.iter().filter(is_new).collect();
        if new.is_empty() {
            let kept = scripts.iter().filter(|(name, _)| reached.contains(name));
            return kept.map(|(name, body)| (name.clone(), body.clone())).collect();
        }
        for (name, body) in new {
            reached.insert(name);
            mentions.add_from_package(body.as_str().unwrap_or_default());
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Make,
    Just,
}

/// A line at the margin, with the indented lines under it.
struct Block {
    text: String,
    kind: Kind,
}

enum Kind {
    Rule(Vec<String>),
    Variable(String),
    Phony,
    /// It may bear on any rule.
    Other,
}

pub(super) fn of_rules(text: &str, dialect: Dialect, commands: &[&str]) -> String {
    let blocks = blocks(text, dialect);
    let first_words = || blocks.iter().map(|block| first_word(&block.text));
    let variables_escape = first_words().any(|word| word.ends_with("include") || word == "import")
        || ["export\n", ".EXPORT_ALL_VARIABLES", "set export"]
            .iter()
            .any(|start| blocks.iter().any(|block| block.text.starts_with(start)));
    let rules = || {
        blocks
            .iter()
            .filter_map(|it| if let Kind::Rule(names) = &it.kind { Some(names) } else { None })
    };
    let targets: BTreeSet<_> = rules().flatten().map(String::as_str).collect();
    let mut mentions = Mentions::default();
    let note = |mentions: &mut Mentions, text: &str| {
        mentions.add_from_rules(text);
        // A call that names no target runs the first.
        let is_bare_call = |call: &str| {
            let mut words = call.split(|c| !is_name_char(c));
            words.any(|it| ["make", "gmake", "MAKE", "just"].contains(&it))
                && !words.any(|it| targets.contains(it))
        };
        if text.split([';', '&', '|', '\n']).any(is_bare_call) {
            mentions.names.extend(rules().next().into_iter().flatten().cloned());
        }
    };
    commands.iter().for_each(|command| note(&mut mentions, command));

    let mut kept = vec![false; blocks.len()];
    loop {
        let is_reached = |&at: &usize| match &blocks[at].kind {
            // The recipe lines under a conditional belong to the rule before it.
            Kind::Rule(names) => {
                names.iter().any(|name| mentions.has(name))
                    || blocks.get(at + 1).is_some_and(|next| {
                        CONDITIONALS.contains(&first_word(&next.text)) && next.text.contains("\n\t")
                    })
            }
            Kind::Variable(name) => variables_escape || mentions.has(name),
            Kind::Phony => false,
            Kind::Other => true,
        };
        let new: Vec<_> = (0..blocks.len()).filter(|&at| !kept[at]).filter(is_reached).collect();
        if new.is_empty() {
            break;
        }
        for at in new {
            kept[at] = true;
            note(&mut mentions, &blocks[at].text);
        }
    }

    let declared = blocks.iter().filter(|block| matches!(block.kind, Kind::Phony));
    let phony = declared.flat_map(|block| block.text.split([' ', '\t', '\n', ':']));
    let phony: BTreeSet<_> =
        phony.filter(|name| mentions.has(name) || name.contains('$')).collect();
    let phony = phony.into_iter().map(|name| format!(".PHONY: {name}\n"));
    let reached = blocks.iter().zip(kept).filter(|(_, kept)| *kept);
    reached.map(|(block, _)| block.text.clone()).chain(phony).collect()
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || c == '(')
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}

fn blocks(text: &str, dialect: Dialect) -> Vec<Block> {
    let mut texts: Vec<String> = Vec::new();
    let (mut continues, mut in_definition) = (false, false);
    for line in text.lines() {
        let indented = line.starts_with('\t') || dialect == Dialect::Just && line.starts_with(' ');
        let joins = continues || in_definition || indented;
        let is_blank = line.trim().is_empty() || line.trim_start().starts_with('#');
        if is_blank
            && !line.ends_with('\\')
            && !(continues || in_definition || indented && line.contains('#'))
        {
            continue;
        }
        match texts.last_mut().filter(|_| joins) {
            Some(text) => text.extend([line, "\n"]),
            None => texts.push(format!("{line}\n")),
        }
        // An attribute of just's belongs to the recipe under it.
        continues = line.ends_with('\\') || dialect == Dialect::Just && line.starts_with('[');
        in_definition =
            first_word(line) == "define" || in_definition && first_word(line) != "endef";
    }
    texts.into_iter().map(|text| Block { kind: kind_of(&text, dialect), text }).collect()
}

fn kind_of(block: &str, dialect: Dialect) -> Kind {
    let header = block.lines().find(|line| !line.starts_with('[')).unwrap_or_default();
    let is_plain = |name: &str| !name.is_empty() && name.chars().all(is_name_char);
    let runs_when_read =
        |text: &str| ["shell", "eval", "file ", "!=", "`"].iter().any(|it| text.contains(it));
    if let Some((name, _)) = header.split_once('=')
        && let name = name.trim_end_matches([':', '?', '+']).trim()
        && is_plain(name)
    {
        let is_implicit = IMPLICIT_VARIABLES.contains(&name)
            || IMPLICIT_ENDINGS.iter().any(|it| name.ends_with(it));
        return if is_implicit || runs_when_read(block) {
            Kind::Other
        } else {
            Kind::Variable(name.into())
        };
    }
    let Some((before, after)) = header.split_once(':') else { return Kind::Other };
    let mut names: Vec<_> = before.split_whitespace().collect();
    if dialect == Dialect::Just {
        // The other words are parameters.
        names = names.iter().take(1).map(|name| name.trim_start_matches('@')).collect();
    }
    match names[..] {
        _ if after.trim_start_matches(':').starts_with('=') || block.starts_with("[default") => {
            Kind::Other
        }
        _ if after.contains('$') && runs_when_read(after) => Kind::Other,
        [".PHONY"] => Kind::Phony,
        [first, ..]
            if names.iter().all(|name| is_plain(name) && !super::MAKEFILES.contains(name))
                && !["export", "define"].contains(&first) =>
        {
            Kind::Rule(names.into_iter().map(str::to_owned).collect())
        }
        _ => Kind::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scripts(command: &str, scripts: Value) -> String {
        let reached = of_package(scripts.as_object().unwrap(), &[command]);
        reached.keys().cloned().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_package_script_is_reached_by_name_hook_or_pattern() {
        let all = serde_json::json!({
            "pretest": "npm run build", "build": "tsc", "test": "run-s 'unit:*'", "unit:a": "a",
            "dev": "npm run serve", "serve": "vite", "postinstall": "x",
        });
        assert_eq!(scripts("npm t", all.clone()), "pretest build test unit:a");
        assert_eq!(scripts("npm ci", all.clone()), "postinstall");
        assert_eq!(scripts("npm run $WHAT", all).split(' ').count(), 7);
    }

    const MAKEFILE: &str = "RUN = pytest\n.PHONY: test\ntest: build\n\t$(RUN)\nbuild:\n\tcc a.c\n";

    #[test]
    fn only_what_a_target_reaches_counts() {
        let reach = |text: &str| of_rules(text, Dialect::Make, &["make test"]);
        for unrelated in [
            format!(
                "{MAKEFILE}\n# The manual.\n.PHONY: docs\nOUT = site\ndocs: build\n\tmkdocs $(OUT)\n"
            ),
            format!("help:\n\techo hello\n{MAKEFILE}"),
            MAKEFILE.replace(": test", ": test docs"),
            MAKEFILE.replace('\n', "\r\n"),
        ] {
            assert_eq!(reach(&unrelated), reach(MAKEFILE), "{unrelated}");
        }
        for related in [
            MAKEFILE.replace("pytest", "true"),
            MAKEFILE.replace("cc a.c", "true"),
            MAKEFILE.replace(".PHONY: test\n", ""),
            MAKEFILE.replace("\t$(RUN)", "other:\n\t$(RUN)"),
            format!("{MAKEFILE}test:\n\ttrue\n"),
            format!("{MAKEFILE}SHELL := true\n"),
            format!("{MAKEFILE}export SKIP := 1\n"),
            format!("{MAKEFILE}.IGNORE:\n"),
            format!("{MAKEFILE}-include other.mk\n"),
            format!("{MAKEFILE}UNUSED := $(shell rm a.c)\n"),
        ] {
            assert_ne!(reach(&related), reach(MAKEFILE), "{related}");
        }
    }

    #[test]
    fn a_call_without_a_target_reaches_the_first() {
        let reach = |text: &str| of_rules(text, Dialect::Make, &["make -j2"]);
        assert_ne!(reach(&format!("help:\n\ttrue\n{MAKEFILE}")), reach(MAKEFILE));
    }

    #[test]
    fn a_recipe_keeps_its_attributes_and_dependencies() {
        let text = "[private]\nbuild:\n    cc a.c\ndocs out='a':\n    mkdocs\ntest *args: build\n    ./a\n";
        assert_eq!(
            of_rules(text, Dialect::Just, &["just test"]),
            "[private]\nbuild:\n    cc a.c\ntest *args: build\n    ./a\n"
        );
    }
}
