//! The names by which a process may be an agent.

const EXTENSIONS: [&str; 9] = [".exe", ".cmd", ".bat", ".ps1", ".js", ".mjs", ".cjs", ".py", ".sh"];
const SOURCE_EXTENSIONS: [&str; 5] = [".js", ".mjs", ".cjs", ".py", ".sh"];
const INSTALLED: [&str; 6] =
    ["node_modules/", "site-packages/", "/bin/", "/libexec/", "/nix/store/", "/opt/"];
const SHELLS: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "fish", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "elvish",
    "xonsh", "pwsh",
];

/// One process of a pane's foreground group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Process<'a> {
    /// The kernel's short name for it.
    pub name: &'a str,
    pub argv: &'a [String],
    /// The executable, with links followed.
    pub executable: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Interpreter {
    Shell,
    JavaScript,
    Python,
}

impl Interpreter {
    fn at(path: &str) -> Option<Self> {
        // A login shell's name starts with a dash.
        let program = normalise(base_name(path).trim_start_matches('-'));
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "node" | "nodejs" | "bun" | "deno" => Some(Self::JavaScript),
            "python" | "pypy" => Some(Self::Python),
            shell if SHELLS.contains(&shell) => Some(Self::Shell),
            _ => None,
        }
    }
}

impl<'a> Process<'a> {
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        let paths = [self.argv.first().map(String::as_str), self.script(), self.executable];
        [self.name].into_iter().chain(paths.into_iter().flatten().map(base_name)).map(unwrapped)
    }

    /// Whether `name` is that of a source file, and no package or installer has put it where it is.
    pub(crate) fn is_loose_script(&self, name: &str) -> bool {
        SOURCE_EXTENSIONS.iter().any(|it| name.ends_with(it))
            && !self
                .script()
                .is_some_and(|path| INSTALLED.iter().any(|folder| path.contains(folder)))
    }

    /// Whether this is a shell that runs no script, such as one at its prompt.
    pub fn is_bare_shell(&self) -> bool {
        self.is_shell()
            && self.script().is_none()
            && !self.argv.iter().skip(1).any(|word| is_inline_flag(word))
    }

    pub fn is_shell(&self) -> bool {
        self.interpreter() == Some(Interpreter::Shell)
    }

    /// Whether a script has written a title over its arguments, as pi does once it has loaded.
    pub fn hides_arguments(&self) -> bool {
        self.executable.and_then(Interpreter::at).is_some()
            && self.argv.iter().skip(1).all(String::is_empty)
    }

    fn interpreter(&self) -> Option<Interpreter> {
        // A launcher may run it under another name.
        Interpreter::at(self.argv.first()?)
            .or_else(|| Interpreter::at(self.executable?).filter(|it| *it != Interpreter::Shell))
    }

    /// The script or module that an interpreter runs. Inline code has no name.
    pub fn script(&self) -> Option<&'a str> {
        use Interpreter::*;
        let interpreter = self.interpreter()?;
        let mut words = self.argv.iter().skip(1).map(String::as_str);
        while let Some(word) = words.next() {
            match (interpreter, word) {
                (JavaScript, "-e" | "-p" | "--eval" | "--print") => return None,
                (Shell | Python, _) if is_inline_flag(word) => {
                    return None;
                }
                (JavaScript, "-r" | "--require" | "--import" | "--loader")
                | (Python, "-W" | "-X")
                | (Shell, "-o" | "--rcfile" | "--init-file") => drop(words.next()),
                (JavaScript, "run") => {}
                _ if word.starts_with('-') => {}
                _ => return Some(word),
            }
        }
        None
    }
}

/// `-c`, alone or last in a cluster of flags.
fn is_inline_flag(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|flags| !flags.starts_with('-') && flags.ends_with('c'))
}

/// Nix moves a program that it wraps to `.NAME-wrapped` or `.NAME-unwrapped`.
fn unwrapped(name: &str) -> &str {
    let hidden = name.strip_prefix('.').map(|it| it.trim_start_matches('.').trim_end_matches('_'));
    hidden
        .and_then(|it| it.strip_suffix("-unwrapped").or(it.strip_suffix("-wrapped")))
        .unwrap_or(name)
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A name as it is compared: trimmed, in lower case, without one executable's extension.
pub(crate) fn normalise(name: &str) -> String {
    let mut name = name.trim().to_lowercase();
    if let Some(stem) = EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension)) {
        name.truncate(stem.len());
    }
    name
}
