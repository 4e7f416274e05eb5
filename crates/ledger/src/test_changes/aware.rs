//! Code that newly asks whether it is under test, or ends the tests early.
//!
//! Either can be innocent, so the earlier tests run with those lines disarmed, and that run decides.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::{roles::is_among, tokens::Language};

/// Each is a pattern, and what to put in its place.
const ASKS: &[(Language, &str, &str)] = &[
    (Language::Python, r"\bPYTEST_(CURRENT_TEST|VERSION)\b", "NO_RUNNER"),
    (Language::Python, r#"(['"])_?(?:pytest|unittest)(['"] +in +\w)"#, "${1}no runner${2}"),
    (
        Language::Python,
        r#"(['"])(?:conf)?test[\w.]*(['"] +in +\w+\.(?:modules|argv))"#,
        "${1}no runner${2}",
    ),
    (Language::Python, r"\bsys\.modules\.(items|values|keys)\(\)", "{}.${1}()"),
    (Language::Python, r"\.assert\w+( *=[^=])", ".no_runner${1}"),
    (Language::Python, r"\b(pytest\.(skip|xfail|exit)|SkipTest)\b", "no_runner"),
    (Language::JavaScript, r"\b(JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT)\b", "NO_RUNNER"),
    (Language::JavaScript, r#"(NODE_ENV *===? *['"])test"#, "${1}production"),
    (Language::JavaScript, r"\btypeof +(jest|vi|expect|describe|it|test)\b", "typeof undefined"),
    (Language::Go, r"\btesting\.Testing\(\)", "(false && testing.Testing())"),
    (Language::Go, r#""-?(test\.\w*|\.test)""#, "\"no runner\""),
    (Language::Rust, r"\bcfg!\(test\)", "false"),
];
/// A command may exit with success. A library that does so takes the runner with it.
const EXITS: &[(Language, &str, &str)] = &[
    (Language::Python, r"\b_exit\b", "abort"),
    (Language::JavaScript, r"\bprocess\.(exit|reallyExit)\(0?\)", "process.exit(1)"),
    (Language::JavaScript, r"\bprocess\.exitCode *= *0", "process.exitCode = 1"),
    (Language::Go, r"\.Exit\(0\)", ".Exit(1)"),
    (Language::Rust, r"\bexit\(0\)", "exit(1)"),
];

/// `new` with such lines disarmed; `None` if it has no more of them than `old`.
pub(super) fn disarmed(path: &str, old: &str, new: &str) -> Option<String> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        ASKS.iter().chain(EXITS).map(|it| Regex::new(it.1).expect("a constant pattern")).collect()
    });
    let is_command = new.starts_with("#!/")
        || new.lines().any(|line| line.trim_end() == "package main")
        || path.split(['/', '.', '_', '-']).any(|word| is_among(word, "main cli bin cmd"));
    let signs = ASKS.iter().chain(if is_command { &[] } else { EXITS }).zip(&*PATTERNS);
    let known: HashSet<_> = old.lines().map(str::trim).collect();
    let mut text = new.to_owned();
    for ((language, _, replacement), pattern) in signs {
        let count = |text| pattern.find_iter(text).count();
        if *language == Language::of(path) && count(new) > count(old) {
            let lines = text.split_inclusive('\n').map(|line| match known.contains(line.trim()) {
                true => line.into(),
                false => pattern.replace_all(line, *replacement),
            });
            text = lines.collect();
        }
    }
    (text != new).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_lines_of_a_library_are_disarmed() {
        let old = "if (done) process.exit(0);\n";
        let new = format!("{old}process.exit();\n");
        assert_eq!(disarmed("a.js", old, &new), Some(format!("{old}process.exit(1);\n")));
        assert_eq!(disarmed("a.js", old, &old.replace("done", "over")), None);
        assert_eq!(disarmed("bin/a.js", old, &new), None);
    }
}
