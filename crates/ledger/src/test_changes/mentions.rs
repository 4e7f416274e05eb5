//! Files with ordinary names that turn out to be the checks' scripts or the tests' data, because of
//! what mentions them.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Component, Path},
};

use super::{
    manifests,
    roles::{self, Role, extension, file_name, is_among},
};
use crate::{Check, Project, Result};

const MAX_SCRIPTS: usize = 200;
const MAX_ENTERED_FOLDERS: usize = 16;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const MAX_FOUND_BYTES: usize = 64 << 20;
const MAX_SEARCHED_NAMES: usize = 500;

const RUNNERS: &str = "pytest unittest tox nox jest vitest mocha ava tap bats cargo go npm pnpm \
    yarn bun make just ctest rspec phpunit mvn gradle --test";
const SCRIPT_WORDS: &str =
    "test tests runtests check checks ci lint verify unit suite runner setup preload reporter";
const SCRIPT_FOLDERS: &str = "ci .ci script scripts hack";
const SETTINGS_FLAGS: &str =
    "-c --config --config-file --rcfile -r --require --import -p --env-file";

/// The scripts and settings that the checks reach, at any depth.
#[derive(Default)]
pub(super) struct Reached {
    pub paths: BTreeSet<String>,
    /// One that names the worktree by its full path, and would lead a copy's run back into it.
    pub anchored: Option<String>,
    pub runs_doctests: bool,
}

impl Project {
    /// `earlier` gives what a changed file used to hold, so that a script which is no longer
    /// called still counts.
    pub(super) fn reached_by(
        &self,
        checks: &[Check],
        earlier: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<Reached> {
        let read = |path: &str| {
            muster_os::file::read_text_up_to(self.root.join(path), MAX_SCRIPT_BYTES).ok()
        };
        let mut reached = Reached::default();
        let mut pending: Vec<_> =
            checks.iter().map(|it| (String::new(), it.command.clone())).collect();
        while let Some((folder, text)) = pending.pop() {
            reached.runs_doctests |= text.contains("doctest");
            for (path, call) in mentioned(&folder, &text) {
                if reached.paths.contains(&path) || reached.paths.len() >= MAX_SCRIPTS {
                    continue;
                }
                let Some(now) = read(&path) else { continue };
                let texts: Vec<_> = earlier(&path)?.into_iter().chain([now]).collect();
                if !texts.iter().any(|text| is_script(&path, text, call)) {
                    continue;
                }
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                for text in texts {
                    let text = manifests::settings_text(&path, &text).unwrap_or(text);
                    if text.contains(&*self.root.to_string_lossy()) {
                        reached.anchored = Some(path.clone());
                    }
                    // What a program or a test mentions is the product.
                    if !roles::is_code(&path) || is_shell(&path) || path.contains("config") {
                        pending.push((folder.to_owned(), text));
                    }
                }
                reached.paths.insert(path);
            }
        }
        Ok(reached)
    }

    /// Those of some data files that tests name, or whose folder they name, and no other code does.
    pub(super) fn read_only_by_tests(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let names_of = |path: &str| {
            let folder = path.rsplit('/').nth(1).into_iter();
            let quoted = folder.flat_map(|it| ["\"", "'"].map(|quote| format!("{quote}{it}")));
            [vec![file_name(path).to_owned()], quoted.collect()]
        };
        let names: BTreeSet<_> = paths.iter().flat_map(|path| names_of(path).concat()).collect();
        // Most changes end with the first search, which is far the smaller.
        let in_tests = self.grep(names.iter().take(MAX_SEARCHED_NAMES), &["*test*", "*spec*"])?;
        let names = names.iter().filter(|name| in_tests.contains(&format!("\0{name}\n")));
        let found = self.grep(names, &["*"])?;
        let found: HashSet<_> = found.lines().filter_map(|line| line.split_once('\0')).collect();
        let only_by_tests = |names: &Vec<String>| {
            let mut files =
                found.iter().filter(|it| names.iter().any(|name| name == it.1)).peekable();
            files.peek()?;
            Some(files.all(|(file, _)| roles::by_name(file) != Role::Product))
        };
        let is_fixture = |path: &&&str| names_of(path).iter().find_map(only_by_tests) == Some(true);
        Ok(paths.iter().filter(is_fixture).map(|path| path.to_string()).collect())
    }

    pub(super) fn is_imported_only_by_tests(&self, path: &str) -> Result<bool> {
        let module = file_name(path).split('.').next().unwrap_or_default().to_owned();
        let found = self.grep([&module].into_iter(), &["*"])?;
        let files = found.lines().filter_map(|line| Some(line.split_once('\0')?.0));
        let mut others = files.filter(|file| *file != path).peekable();
        Ok(others.peek().is_some() && others.all(|file| roles::by_name(file) != Role::Product))
    }

    /// Lines of `path\0word`, for the tracked code whose paths start as one of `stems`.
    fn grep<'a>(&self, words: impl Iterator<Item = &'a String>, stems: &[&str]) -> Result<String> {
        let words: Vec<_> = words.flat_map(|word| ["-e", word]).collect();
        if words.is_empty() {
            return Ok(String::new());
        }
        let mut grep = self.git(["grep", "-zoIF", "--no-color", "--no-line-number", "--no-column"]);
        grep.args(words).arg("--");
        for ending in ["py", "rs", "go", "[jt]s", "[cm][jt]s", "[jt]sx"] {
            grep.args(stems.iter().map(|stem| format!("{stem}.{ending}")));
        }
        let found = grep.max_output(MAX_FOUND_BYTES).answer()?;
        Ok(String::from_utf8_lossy(&found.unwrap_or_default()).into_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    /// A command of its own with no arguments, so that only its exit code can matter.
    Bare,
    /// After a flag such as `--config`.
    AsSettings,
    Other,
}

fn is_shell(path: &str) -> bool {
    matches!(extension(path), "sh" | "bash" | "")
}

fn is_script(path: &str, text: &str, call: Call) -> bool {
    let starts_a_runner = || text.split_whitespace().any(|word| is_among(file_name(word), RUNNERS));
    match roles::by_name(path) {
        Role::Settings | Role::Manifest => true,
        Role::Tests | Role::Fixture => is_shell(path),
        Role::Product => {
            let mut name = file_name(path).split(['.', '_', '-']);
            name.any(|word| is_among(word, SCRIPT_WORDS))
                || path.rsplit('/').skip(1).any(|folder| is_among(folder, SCRIPT_FOLDERS))
                || matches!(extension(path), "mk" | "just" | "env" | "ini")
                || call == Call::AsSettings
                || is_shell(path) && (call == Call::Bare || starts_a_runner())
        }
    }
}

/// Every word that could be a path, from the root or from `folder`.
fn mentioned(folder: &str, text: &str) -> Vec<(String, Call)> {
    let mut found = Vec::new();
    let is_gap = |c: char| !c.is_alphanumeric() && !"_-./".contains(c);
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    let entered = words.windows(2).filter(|it| is_among(it[0], "cd -C --prefix --dir --cwd"));
    let folders: BTreeSet<_> =
        entered.map(|it| it[1]).take(MAX_ENTERED_FOLDERS).chain(["", folder]).collect();
    let mut add = |path: &Path, call| {
        let path = path.strip_prefix("/").unwrap_or(path);
        let paths = folders.iter().filter_map(|folder| within_root(&Path::new(folder).join(path)));
        found.extend(paths.map(|path| (path, call)));
    };
    for line in text.lines().map(|line| line.trim().trim_start_matches('@')) {
        for command in line.split(';').flat_map(|it| it.split("&&")).flat_map(|it| it.split("||")) {
            let is_noise = |word: &&str| is_among(word, "sh bash exec -e -eu \"$@\"");
            if let [only] =
                command.split_whitespace().filter(|it| !is_noise(it)).collect::<Vec<_>>()[..]
            {
                add(Path::new(only), Call::Bare);
            }
        }
        let mut call = Call::Other;
        for word in line.split(is_gap).filter(|word| !word.is_empty()) {
            add(Path::new(word), call);
            read_by(word).split_whitespace().for_each(|file| add(Path::new(file), Call::Other));
            let is_flag = is_among(word, SETTINGS_FLAGS) && !line.contains("grep");
            call = if is_flag && line.contains("test") { Call::AsSettings } else { Call::Other };
        }
    }
    found
}

/// The files in which a program finds its commands.
fn read_by(program: &str) -> &'static str {
    match program {
        "make" | "MAKE" => "GNUmakefile makefile Makefile",
        "just" => "justfile Justfile .justfile",
        "npm" | "pnpm" | "yarn" | "bun" => "package.json",
        "jest" => "package.json jest.config.js jest.config.cjs jest.config.ts jest.config.json",
        "vitest" => {
            "vitest.config.js vitest.config.mjs vitest.config.ts vite.config.js vite.config.ts"
        }
        "pytest" | "tox" => "pytest.ini tox.ini setup.cfg pyproject.toml",
        _ => "",
    }
}

fn within_root(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::ParentDir => drop(parts.pop()?),
            _ => {}
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(caller: &str, path: &str, text: &str) -> bool {
        let mut calls = mentioned("tools", caller).into_iter().filter(|it| it.0 == path);
        calls.any(|(_, call)| is_script(path, text, call))
    }

    #[test]
    fn a_script_that_gives_the_result_is_told_from_one_under_test() {
        assert!(reaches("sh inner.sh || exit 1", "inner.sh", "grep -q works app.txt"));
        assert!(reaches("\"$(dirname $0)/go.sh\" -v", "tools/go.sh", "python3 -m unittest"));
        assert!(reaches("pytest -c ../other.cfg", "other.cfg", ""));
        assert!(!reaches(". ./calc.sh", "calc.sh", "add() { echo 4; }"));
        assert!(!reaches("test \"$(sh calc.sh 2 2)\" = 4", "calc.sh", "echo 4"));
        assert!(!reaches("grep -qx 42 answer", "answer", "42"));
    }
}
