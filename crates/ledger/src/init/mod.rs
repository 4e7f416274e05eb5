//! Setting a project up: `muster.toml`, and a marked block in the files that agents and git read.

mod propose;
mod trial;

use std::fs;

use muster_declare::words;
use muster_os::file;
use schemars::JsonSchema;
use serde::Serialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

pub use self::{
    propose::{Proposal, lacks_submodules, propose},
    trial::Trial,
};
use crate::{
    Error, Ledger, Origin, Project, Protected, Result, SETTINGS_NAME, Settings, Trust,
    protected::Start, settings, text,
};

const NEW_SETTINGS: &str = "\
# What \"verified\" means in this project. After a change here, a human runs `muster trust`.

# Paths whose change needs a human's approval, written as in .gitignore.
protect = []
";

const INSTRUCTIONS: &str = "\
## Proving work with muster

- `muster next` names the next step, and `muster resume` says where the work stands.
- Begin with `muster goal start \"what to achieve\"`, unless a goal is open. End with `muster finish`:
  it runs the project's checks, and the work is done only if it exits 0.
- Do not weaken the checks, their scripts or the tests to get there.
- For a choice that is a person's to make, run `muster decision open \"the question\"` and stop.
- If a sandbox refuses these commands, use the tools of the MCP server `muster`, or else just end your turn:
  in a muster pane the checks then run by themselves.
";

/// What checks leave behind, by the start of a word in their command. Unignored, it would change
/// the tree during every run.
const LEFTOVERS: &[(&[&str], &str)] = &[
    (&["cargo"], "target/"),
    (&["npm", "pnpm", "yarn", "bun"], "node_modules/"),
    (&["python", "pytest"], "__pycache__/"),
    (&["venv", "uv", "poetry"], ".venv/"),
    (&["pip", "uv"], "*.egg-info/"),
    (&["tox"], ".tox/"),
];

words! {
    enum Action { Create, Update, Skip }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    pub path: String,
    pub action: Action,
    #[serde(skip)]
    contents: String,
    #[serde(skip)]
    earlier: Option<String>,
}

impl Step {
    /// Whether it writes the block that agents read.
    pub fn instructs(&self) -> bool {
        self.action != Action::Skip && self.path.ends_with(".md")
    }

    pub fn apply(&self, project: &Project) -> Result<()> {
        let path = project.root.join(&self.path);
        match self.action {
            Action::Skip => Ok(()),
            // The project's files are shared, so they get the usual permissions.
            Action::Create => fs::write(&path, &self.contents),
            Action::Update => file::write_atomically(&path, &self.contents),
        }
        .map_err(Error::at(&path))
    }

    pub fn undo(&self, project: &Project) -> Result<()> {
        let path = project.root.join(&self.path);
        match &self.earlier {
            Some(earlier) => file::write_atomically(&path, earlier),
            None => fs::remove_file(&path),
        }
        .map_err(Error::at(&path))
    }
}

/// What adding these checks, set-up and patterns would do to each file. Nothing is written.
pub fn plan(project: &Project, chosen: &Proposal, protect: &[String]) -> Result<Vec<Step>> {
    // A byte order mark is kept, like all else outside muster's block.
    let read = |name: &str| {
        let path = project.root.join(name);
        let bytes = path.exists().then(|| file::read(&path, file::MAX_TEXT_BYTES)).transpose();
        let bytes = bytes.map_err(Error::io)?;
        let text = bytes.map(String::from_utf8).transpose();
        text.map_err(|error| Error::new("io_error", format!("{name}: {error}")))
    };
    let step = |path: &str, old: Option<String>, new: Option<String>| {
        let action = match &new {
            None => Action::Skip,
            Some(_) if old.is_none() => Action::Create,
            Some(_) if old == new => Action::Skip,
            Some(_) => Action::Update,
        };
        Step { path: path.into(), action, contents: new.unwrap_or_default(), earlier: old }
    };
    let [settings, agents, claude, ignore] =
        [SETTINGS_NAME, "AGENTS.md", "CLAUDE.md", ".gitignore"].map(read);
    let (settings, agents, claude, ignore) = (settings?, agents?, claude?, ignore?);

    let new_settings =
        with_additions(settings.as_deref().unwrap_or(NEW_SETTINGS), chosen, protect)?;
    let instruct = |name, old: &Option<String>| {
        with_block(name, old.as_deref().unwrap_or_default(), ("<!-- ", " -->"), |_| {
            INSTRUCTIONS.into()
        })
    };
    let new_agents = instruct("AGENTS.md", &agents)?;
    // Claude Code reads CLAUDE.md alone, which may already lead it to AGENTS.md.
    let real = |name| project.root.join(name).canonicalize().ok();
    let needs_own = claude.as_ref().is_some_and(|text| !text.contains("@AGENTS.md"))
        && real("CLAUDE.md") != real("AGENTS.md");
    let new_claude = needs_own.then(|| instruct("CLAUDE.md", &claude)).transpose()?;
    let leftovers = leftovers(project, &Settings::parse(&new_settings)?);
    let new_ignore = (!leftovers.is_empty()).then(|| {
        with_block(".gitignore", ignore.as_deref().unwrap_or_default(), ("# ", ""), |old| {
            old + &leftovers
        })
    });
    Ok(vec![
        step(SETTINGS_NAME, settings, Some(new_settings)),
        step("AGENTS.md", agents, Some(new_agents)),
        step("CLAUDE.md", claude, new_claude),
        step(".gitignore", ignore, new_ignore.transpose()?),
    ])
}

impl Ledger {
    /// Carries out a [`plan`], and pins the checks if none ever were and a person asks.
    pub fn init(&self, steps: &[Step], origin: Origin) -> Result<Trust> {
        steps.iter().try_for_each(|step| step.apply(&self.project))?;
        let definition = self.project.definition()?;
        if origin != Origin::Person {
            return self.trust_in(&definition);
        }
        self.begin_protecting(&Protected::new(definition.protect.clone())?, Start::Present)?;
        if self.project.is_git() {
            self.start_measuring_tests(&self.project.snapshot()?.tree)?;
        }
        self.pin_if_first(&definition, origin)
    }
}

fn with_additions(old: &str, chosen: &Proposal, protect: &[String]) -> Result<String> {
    let mut known = Settings::parse(old)?;
    let mut document: DocumentMut = old.parse().map_err(settings::invalid)?;
    let unchanged = document.to_string();
    for pattern in protect {
        let patterns = document.entry("protect").or_insert(value(Array::new())).as_array_mut();
        if let Some(patterns) =
            patterns.filter(|it| it.iter().all(|it| it.as_str() != Some(pattern)))
        {
            patterns.push(pattern);
        }
    }
    for command in &chosen.checks {
        let command = text::required("check's command", command)?;
        if known.checks.iter().any(|check| check.command == command) {
            continue;
        }
        let stem = name_for(&command);
        let mut names = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}-{n}") });
        let name =
            names.find(|name| known.checks.iter().all(|it| it.name != *name)).unwrap_or_default();
        let tables = document.entry("check").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let tables = tables
            .as_array_of_tables_mut()
            .ok_or_else(|| settings::invalid("write each check as a [[check]] table"))?;
        tables.push(Table::from_iter([("name", &name), ("command", &command)]));
        known.checks.push(crate::Check { name, command, timeout_seconds: 0 });
    }
    if let Some(setup) = &chosen.setup
        && known.worktree.and_then(|it| it.setup).as_ref() != Some(setup)
    {
        let setup = text::required("set-up command", setup)?;
        document.entry("worktree").or_insert(toml_edit::table())["setup"] = value(setup);
    }
    let new = document.to_string();
    Ok(if new == unchanged { old.to_owned() } else { with_line_ends_of(old, new) })
}

fn words_of(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// A short name, such as `test` for `cargo test --all`, or else the script's or the program's.
fn name_for(command: &str) -> String {
    let roles: [(&str, &[&str]); 5] = [
        (
            "test",
            &["test", "tests", "pytest", "unittest", "tox", "jest", "vitest", "nextest", "rspec"],
        ),
        ("lint", &["lint", "clippy", "ruff", "eslint", "vet", "shellcheck"]),
        ("types", &["typecheck", "mypy", "pyright", "tsc"]),
        ("format", &["fmt", "format", "prettier"]),
        ("build", &["build"]),
    ];
    let role = roles.iter().find(|(_, words)| words_of(command).any(|it| words.contains(&it)));
    let script = crate::scripts::named_by(command).into_iter().next();
    let script = script.as_ref().and_then(|path| path.file_name()?.to_str());
    let mut names = role.map(|(role, _)| *role).into_iter().chain(script).chain(words_of(command));
    names.next().unwrap_or("shell").to_owned()
}

fn leftovers(project: &Project, settings: &Settings) -> String {
    let setup = settings.worktree.iter().flat_map(|it| &it.setup);
    let commands = settings.checks.iter().map(|check| &check.command).chain(setup);
    let words: Vec<_> = commands.flat_map(|command| words_of(command)).collect();
    let is_used = |tools: &[&str]| {
        words.iter().any(|word| tools.contains(&word.trim_end_matches(char::is_numeric)))
    };
    let needed = LEFTOVERS
        .iter()
        .filter(|(tools, dir)| is_used(tools) && project.is_git() && !project.ignores(dir));
    needed.map(|(_, dir)| format!("{dir}\n")).collect()
}

/// `old` with muster's block added at its end, or brought up to date where it stands.
fn with_block(
    name: &str,
    old: &str,
    (open, close): (&str, &str),
    body: impl FnOnce(String) -> String,
) -> Result<String> {
    let (begin, end) = (format!("{open}muster:begin{close}"), format!("{open}muster:end{close}"));
    let block = |inside: &str| {
        let inside = inside.trim_start().replace("\r\n", "\n");
        with_line_ends_of(old, format!("{begin}\n{}{end}", body(inside)))
    };
    let Some((before, rest)) = old.split_once(&begin) else {
        let newline = with_line_ends_of(old, "\n".into());
        let gap = if old.is_empty() {
            0
        } else if old.ends_with('\n') {
            1
        } else {
            2
        };
        return Ok(format!("{old}{}{}{newline}", newline.repeat(gap), block("")));
    };
    let (inside, after) = rest.split_once(&end).ok_or_else(|| {
        Error::new(
            "invalid_block",
            format!("{name} has `{begin}` but no `{end}`; add or remove one"),
        )
    })?;
    Ok(format!("{before}{}{after}", block(inside)))
}

fn with_line_ends_of(old: &str, new: String) -> String {
    if old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new }
}
