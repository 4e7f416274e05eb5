//! Which files a shell command would run as scripts.
//!
//! A file that is merely an argument, as in `pytest tests/test_a.py`, is the work being checked,
//! and pinning it would ask a human about every edit.

mod reach;

use std::path::{Component, Path, PathBuf};

use self::reach::Dialect;

/// Words that run the command after them.
const WRAPPERS: &[&str] = &[
    "!", "{", "bundle", "command", "do", "elif", "else", "env", "exec", "if", "nice", "nohup",
    "npx", "pipenv", "poetry", "run", "then", "time", "timeout", "until", "uv", "while",
    "xvfb-run",
];
const SHELLS: &[&str] = &[".", "source", "sh", "bash", "dash", "zsh", "fish", "ksh"];
const INTERPRETERS: &[&str] =
    &["python", "node", "deno", "tsx", "ruby", "perl", "php", "lua", "pwsh"];
pub(crate) const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
pub(crate) const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];

/// Only its `scripts` are pinned, so that adding a dependency needs nobody's trust.
pub(crate) const PACKAGE_JSON: &str = "package.json";

/// What is pinned of a script that these commands name: all of it, or the entries that they reach.
pub(crate) fn reached(path: &Path, bytes: Vec<u8>, commands: &[&str]) -> Vec<u8> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Ok(text) = muster_os::file::into_text(bytes.clone()) else { return bytes };
    if name == PACKAGE_JSON {
        let Ok(package) = serde_json::from_str::<serde_json::Value>(&text) else { return bytes };
        let all = package["scripts"].as_object().cloned().unwrap_or_default();
        return serde_json::to_vec_pretty(&reach::of_package(&all, commands)).unwrap_or(bytes);
    }
    let dialect = match &*name {
        name if MAKEFILES.contains(&name) || name.ends_with(".mk") => Dialect::Make,
        name if JUSTFILES.contains(&name) || name.ends_with(".just") => Dialect::Just,
        _ => return bytes,
    };
    reach::of_rules(&text, dialect, commands).into_bytes()
}

/// Paths relative to the project's root, or absolute. They need not exist.
pub(crate) fn named_by(command: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    collect(command, PathBuf::new(), &mut found);
    found.iter().map(|path| normalised(path)).collect()
}

fn collect(command: &str, mut dir: PathBuf, found: &mut Vec<PathBuf>) {
    for words in simple_commands(command).iter().filter_map(|text| shlex::split(text)) {
        let is_prefix = |word: &&String| {
            WRAPPERS.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let words: Vec<_> = words.iter().skip_while(is_prefix).map(String::as_str).collect();
        let Some((&program, args)) = words.split_first() else { continue };
        let value_of = |flags: &[&str]| {
            args.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1])
        };
        let is_operand = |arg: &&str| !arg.starts_with(['-', '<']) && *arg != "run";
        let (options, operands) =
            args.split_at(args.iter().position(is_operand).unwrap_or(args.len()));
        let name = program.rsplit('/').next().unwrap_or(program);
        let unversioned = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
        if program.contains('/') || program.contains('.') && !SHELLS.contains(&name) {
            found.push(dir.join(program));
        }
        match name {
            "cd" => dir.extend(operands.first()),
            "make" | "gmake" | "just" => {
                let dir = dir.join(value_of(&["-C", "--directory"]).unwrap_or_default());
                let usual = if name == "just" { JUSTFILES } else { MAKEFILES };
                match value_of(&["-f", "--file", "--justfile"]) {
                    Some(file) => found.push(dir.join(file)),
                    None => found.extend(usual.iter().map(|file| dir.join(file))),
                }
            }
            "npm" | "pnpm" | "yarn" | "bun" => {
                let package = value_of(&["--prefix", "-C", "--dir", "--cwd"]).unwrap_or_default();
                found.push(dir.join(package).join(PACKAGE_JSON));
            }
            _ if SHELLS.contains(&name) => {
                let has =
                    |flag| options.iter().any(|it| !it.starts_with("--") && it.contains(flag));
                let mut operands = operands.iter().skip(usize::from(has('o')));
                match operands.next() {
                    Some(inline) if has('c') => collect(inline, dir.clone(), found),
                    Some(script) if !has('n') => found.push(dir.join(script)),
                    _ => {}
                }
            }
            _ if INTERPRETERS.contains(&unversioned) => {
                let runs_no_file = ["-m", "-c", "-e", "-l", "--check", "--test"];
                if !options.iter().any(|option| runs_no_file.contains(option)) {
                    found.extend(operands.first().map(|script| dir.join(script)));
                }
            }
            _ => {}
        }
    }
}

/// Splits at the operators that stand outside quotes.
fn simple_commands(command: &str) -> Vec<&str> {
    let (mut quote, mut escaped) = (None, false);
    let is_operator = move |c: char| {
        match (c, quote) {
            _ if escaped => escaped = false,
            ('\\', None | Some('"')) => escaped = true,
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (';' | '&' | '|' | '(' | ')' | '`' | '\n', None) => return true,
            _ => {}
        }
        false
    };
    command.split(is_operator).collect()
}

fn normalised(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => drop(clean.pop()),
            part => clean.push(part),
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    fn scripts(command: &str) -> String {
        let paths = super::named_by(command);
        paths.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn scripts_are_found_wherever_they_run() {
        assert_eq!(scripts("./check.sh --all"), "check.sh");
        assert_eq!(
            scripts("CI=1 timeout 5 bash -eo pipefail ci/a.sh;sh 'b c.sh'"),
            "ci/a.sh b c.sh"
        );
        assert_eq!(scripts("cd web&&npm test && ../lint"), "web/package.json lint");
        assert_eq!(scripts("sh -c 'uv run python3 -u t.py | tee log'"), "t.py");
        assert_eq!(scripts("make -C lib -f ci.mk test"), "lib/ci.mk");
        assert_eq!(scripts(". ./env.sh"), "env.sh");
    }

    #[test]
    fn files_under_test_are_not_scripts() {
        for command in
            ["pytest t/a.py", "python -m py_compile a.py", "grep -q 'a;./b' c", "sh -n a"]
        {
            assert_eq!(scripts(command), "", "{command}");
        }
    }
}
