//! Telling a program or dependency that is not installed from code that is broken.
//!
//! A failed log may name something that was not found. That is the machine's lack if the project
//! declares it, or already used it when its code last counted as sound. Otherwise an edit broke it.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::{Ledger, Project, Run, git, text};

/// How many runs back a passing one is looked for.
const REMEMBERED_RUNS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Program,
    PythonModule,
    NodeModule,
    Header,
    /// A tool says itself that it is not ready.
    Statement,
}

const SIGNS: &[(Kind, &str)] = &[
    (
        Kind::Program,
        r"^\S*(?:sh|env)(?:: line \d+|: \d+)?: (?:exec: )?['‘]?([^ :'’]+)['’]?: (?:command not found|not found|No such file or directory)",
    ),
    (Kind::Program, r"^\S+: (?:line )?\d+: (?:exec: )?([^ :]+): (?:command )?not found"),
    (
        Kind::Program,
        r"^g?make(?:\[\d+\])?: ([^ :*]+): (?:No such file or directory|Command not found)",
    ),
    (Kind::Program, r"^(?:\S+ )?[Cc]ommand not found: (\S+)"),
    (Kind::Program, r"^error: (?:Failed to spawn:|no such command:|linker) `([^`]+)`"),
    (Kind::Program, r#"ERR_PNPM\S+.* Command "([^"]+)" not found"#),
    (Kind::Program, r#"exec: "([^"]+)": executable file not found in \$PATH"#),
    (
        Kind::PythonModule,
        r"^(?:E +)?(?:ModuleNotFound|Import)Error: (?:.*: )?No module named '([\w.]+)'",
    ),
    (Kind::PythonModule, r"^\S*python[\d.]*: No module named '?([\w.]+)"),
    (
        Kind::NodeModule,
        r#"(?:Error|error|^ +|^).{0,40}Cannot find (?:module|package|type definition file for) ['"]([^'"]+)['"]"#,
    ),
    (Kind::NodeModule, r#"Error: Failed to (?:resolve import|load url) "?([^" ]+)"#),
    (Kind::Header, r"fatal error: '?([^ :']+)(?:: No such file or directory|' file not found)"),
    (
        Kind::Statement,
        r"^(?:error|ERROR): (failed to download.*|.*toolchain .* is not installed.*|rustup could not choose.*|'cargo-\w+' is not installed.*|rustc [\d.]+ is not supported.*|.*requires rustc .*|No interpreter found.*|Failed to (?:fetch|download).*)",
    ),
    (
        Kind::Statement,
        r"^ *(download of \S+ failed|× Failed to download .*|failed to update registry .*)",
    ),
    (Kind::Statement, r#"^(cgo: C compiler "[^"]+" not found)"#),
    (Kind::Statement, r#"error occurred.*: ([Ff]ailed to find tool\b.*)"#),
    (Kind::Statement, r"^(go: .*(?:toolchain not available|requires go >=.*))"),
    (
        Kind::Statement,
        r"(\S+@v\S+: (?:Get \S+ .*|module lookup disabled.*|reading https?:.*: (?:403|5\d\d).*))",
    ),
    (
        Kind::Statement,
        r"Usage Error: (Couldn't find the node_modules state file|The project in .* doesn't seem to have been installed)",
    ),
    (
        Kind::Statement,
        r"^\S+: (?:error: )(unrecognized arguments: (?:--cov|-n|--numprocesses|--timeout|--benchmark)\S*)",
    ),
    (Kind::Statement, r"^ERROR: (Missing required plugins: .*)"),
    // An installed plugin does not fit this pytest. One of the project's own is named by its path.
    (Kind::Statement, r"pluggy\S*\.(PluginValidationError: Plugin '[\w-]+'.*)"),
    (
        Kind::Statement,
        r"^((?:pyenv|rbenv|nodenv): .*(?:is not installed.*|command not found)|No version is set for command .*)",
    ),
];

const PYTHON_MANIFESTS: &[&str] =
    &["*pyproject.toml", "*setup.py", "*setup.cfg", "*requirements*.txt", "*tox.ini", "*Pipfile"];

/// One sentence on what a failed check lacked, unless the code is to blame. `script` is the
/// check's command with the scripts that it names.
pub(super) fn lacking(
    ledger: &Ledger,
    folder: &Path,
    script: &str,
    exit_code: i32,
    log: &str,
) -> Option<String> {
    static PATTERNS: LazyLock<Vec<(Kind, Regex)>> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(&format!("(?m){pattern}")).expect("a constant pattern");
        SIGNS.iter().map(|(kind, pattern)| (*kind, compile(pattern))).collect()
    });
    let mut found: Vec<(Kind, &str)> = Vec::new();
    for (kind, pattern) in PATTERNS.iter() {
        found.extend(pattern.captures_iter(log).map(|it| (*kind, it.extract::<1>().1[0])).take(20));
    }
    // A shell that carried on after a missing program failed for another reason.
    let tail = text::tail(log.as_bytes(), 12);
    found.retain(|&(kind, name)| kind != Kind::Program || exit_code == 127 || ends_on(&tail, name));
    found.dedup();
    if found.is_empty() {
        return None;
    }
    let judge = Judge { project: &ledger.project, folder, script, sound: ledger.sound_revision() };
    found.into_iter().find_map(|(kind, name)| {
        let (is_lacking, what) = match kind {
            Kind::Statement => return Some(text::one_line(name, 200)),
            Kind::Program => (judge.lacks_program(name), "program"),
            Kind::PythonModule => (judge.lacks_python_module(name), "Python module"),
            Kind::NodeModule => (judge.lacks_node_module(name), "package"),
            Kind::Header => (judge.lacks_header(name), "header"),
        };
        is_lacking.then(|| format!("the {what} {} is not installed", text::one_line(name, 120)))
    })
}

/// Whether all that follows the mention of a missing program is its callers giving up.
fn ends_on(tail: &str, name: &str) -> bool {
    let is_mention = |line: &&str| {
        line.contains(name)
            && ["not found", "No such", "no such", "spawn"].iter().any(|it| line.contains(it))
    };
    let is_giving_up = |line: &str| {
        let words = [
            "127",
            "ELIFECYCLE",
            "ERR_PNPM",
            "WARN",
            "npm ",
            "error",
            "help:",
            "note:",
            "Failed",
            "Caused by",
            "ENOENT",
            "Did you mean",
            "FAIL\t",
        ];
        line.trim().is_empty() || line.starts_with('/') || words.iter().any(|it| line.contains(it))
    };
    tail.lines().any(|line| is_mention(&line))
        && tail.lines().rev().take_while(|line| !is_mention(line)).all(is_giving_up)
}

impl Ledger {
    /// The files on which the checks last passed here, or else those that they were trusted with.
    fn sound_revision(&self) -> String {
        let runs = self.store.newest_tagged::<Run>(&self.project.worktree, REMEMBERED_RUNS);
        let passed = |run: &Run| self.load_packet(run.packet).is_ok_and(|it| it.checks_passed());
        let passed = runs.unwrap_or_default().into_iter().find(passed).map(|run| run.tree);
        // A linked worktree's log of HEAD starts with the commit that it was made from.
        let created = || {
            let log = self
                .project
                .git_dir
                .as_ref()
                .filter(|_| self.project.is_linked())?
                .join("logs/HEAD");
            Some(muster_os::file::read_text(log).ok()?.split(' ').nth(1)?.to_owned())
        };
        let trusted = || self.pins().ok()?.pop()?.commit;
        let exists = |revision: &String| self.project.tree_of(revision).is_ok();
        let known = passed.filter(exists).or_else(|| created().filter(exists));
        known.or_else(|| trusted().filter(exists)).unwrap_or("HEAD".into())
    }
}

struct Judge<'a> {
    project: &'a Project,
    folder: &'a Path,
    script: &'a str,
    sound: String,
}

impl Judge<'_> {
    fn lacks_program(&self, name: &str) -> bool {
        let path = Path::new(name);
        let path = path.strip_prefix(self.folder).or(path.strip_prefix(".")).unwrap_or(path);
        let is_installed_there = path.is_absolute()
            || path.iter().any(|part| {
                part == super::node::MODULES
                    || super::python::VENV_NAMES.iter().any(|it| part == *it)
            });
        // A file of the project, or one that its build should have made.
        if name.contains('/') && !is_installed_there {
            return false;
        }
        let word = format!("(^|[^[:alnum:]_-]){}([^[:alnum:]_-]|$)", escaped(name));
        let is_toolchain = ["cc", "gcc", "c++", "g++", "clang", "node", "git"].contains(&name);
        is_toolchain || self.script.contains(name) || self.matches(Some(&self.sound), &word, &[])
    }

    fn lacks_python_module(&self, name: &str) -> bool {
        let path = name.replace('.', "/");
        if self.lost_a_file(|file| {
            file.ends_with(&format!("/{path}.py"))
                || file.ends_with(".py") && file.contains(&format!("/{path}/"))
        }) {
            return false;
        }
        let requirement =
            format!(r#"(^|["' ]){}(["' ]*([][<>=~!;,@]|$))"#, name.replace('_', "[-_.]"));
        let last = name.rsplit('.').next().unwrap_or(name);
        let import = if last == name {
            format!(r"(import|from) +([[:alnum:]_.]+, *)*{name}([^[:alnum:]_]|$)")
        } else {
            format!(r"(import|from) +({}|\.+{last})([^[:alnum:]_]|$)", escaped(name))
        };
        self.script.contains(&format!("-m {name}"))
            || self.is_needed(
                (last == name).then_some((&requirement, PYTHON_MANIFESTS)),
                &import,
                &["*.py"],
            )
    }

    fn lacks_node_module(&self, name: &str) -> bool {
        if name.starts_with(['.', '/', '#']) {
            return name.contains("node_modules/")
                && self.script.contains(name.rsplit("node_modules/").next().unwrap_or(name));
        }
        let package: Vec<_> =
            name.split('/').take(if name.starts_with('@') { 2 } else { 1 }).collect();
        let package = package.join("/");
        // An alias such as `@/lib/a` or `src/a` stands for a file of the project.
        let own = name.trim_start_matches(['@', '~', '/']);
        if name.contains('/')
            && self.lost_a_file(|file| {
                file.contains(&format!("/{own}.")) || file.contains(&format!("/{own}/"))
            })
        {
            return false;
        }
        let is_installed = self.folder.join(super::node::MODULES).join(&package).exists();
        let dependency = format!(r#""(@types/)?{}" *:"#, escaped(&package));
        let manifest = (!is_installed).then_some((&dependency, &["*package.json"][..]));
        self.is_needed(
            manifest,
            &format!(r#"(from|import|require)[ (]*["']{}["']"#, escaped(name)),
            &[],
        )
    }

    fn lacks_header(&self, name: &str) -> bool {
        let file_name = format!("/{}", name.rsplit('/').next().unwrap_or(name));
        !self.lost_a_file(|file| file.ends_with(&file_name))
            && self.matches(Some(&self.sound), &format!("include *<{}>", escaped(name)), &[])
    }

    /// Whether it is declared now, or was in use and no declaration of it has been dropped.
    fn is_needed(
        &self,
        declaration: Option<(&String, &[&str])>,
        usage: &str,
        sources: &[&str],
    ) -> bool {
        let declares = |revision| {
            declaration.is_some_and(|(pattern, files)| self.matches(revision, pattern, files))
        };
        declares(None)
            || !declares(Some(&self.sound)) && self.matches(Some(&self.sound), usage, sources)
    }

    /// Searches a revision, or else the working files.
    fn matches(&self, revision: Option<&str>, pattern: &str, files: &[&str]) -> bool {
        let search = ["grep", "-qIiE", "-e", pattern, revision.unwrap_or("--untracked"), "--"];
        self.project.git_bytes(&[&search, files].concat()).is_ok()
    }

    /// Whether a file that the sound code had is gone. `is_meant` gets its path after a `/`.
    fn lost_a_file(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        let listed = self
            .project
            .git_bytes(&["ls-tree", "-rz", "--name-only", &self.sound])
            .unwrap_or_default();
        let mut files = git::items(&listed).map(String::from_utf8_lossy);
        files.any(|file| is_meant(&format!("/{file}")) && !self.folder.join(&*file).exists())
    }
}

/// For an extended regular expression, in which only these are special.
fn escaped(text: &str) -> String {
    let escape = |c: char| if r".[\()*+?{|^$".contains(c) { format!(r"\{c}") } else { c.into() };
    text.chars().map(escape).collect()
}
