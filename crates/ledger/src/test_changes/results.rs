//! What a runner's output says about single tests.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::outline::DOCTEST;
use crate::text;

/// Each names the test in its only group that matches.
const FAILED: &str = r"(?mx)
      ^(?:FAILED|ERROR)\ (\S+\.\w+(?:::\S+?(?:\[.*?\])?)?)(?:\ -\ .*)?$  # pytest
    | ^(?:FAIL|ERROR):\ (\S+)                                     # unittest
    | ^File\ .*,\ in\ (\S+)\nFailed\ example:                     # doctest
    | ^test\ (.+)\ \.\.\.\ FAILED | ^----\ (.+)\ stdout\ ----     # cargo
    | ^\s*---\ FAIL:\ (\S+)                                       # go
    | ^\s*not\ ok\ \d+\ (?:-\ )?([^\#\n]+)$                       # TAP
    | ^\s*✖\ (.+)\ \([\d.]+ms\)$                                  # node
    | ^\s*●\ (.+)$                                                # jest
    | ^\s*FAIL\ .*?\ >\ (.+)$                                     # vitest
";
const PASSED: &str = r"(?mx)
      ^(\S+::\S+)\ PASSED
    | ^(\w+)\ \(.*\)\ \.\.\.\ ok$
    | ^test\ (\S+)(?:\ -\ should\ panic)?\ \.\.\.\ ok
    | ^\s*---\ PASS:\ (\S+)
    | ^\s*ok\ \d+\ (?:-\ )?([^\#\n]+)$
    | ^\s*[✔✓]\ ([^\#\n]+?)(?:\ \([\d.]+\ ?m?s\))?$
";

/// Each gives a number of passed tests.
const TOTALS: &str = r"(?mx)
      ^=*\ ?(?:\d+\ \w+,\ )*(\d+)\ passed\b.*\ in\ [\d.]+s
    | ^Ran\ (\d+)\ tests?\ in
    | ^test\ result:\ \w+\.\ (\d+)\ passed
    | ^[\#ℹ]\ pass\ +(\d+)
    | ^\s*Tests:?\ .*?(\d+)\ passed
    | ^\s*(\d+)\ passing
";
/// unittest counts these among the tests that it ran.
const NOT_PASSED: &str = r"(?m)^OK \(.*?skipped=(\d+)|expected failures=(\d+)";
const DESELECTED: &str = r"(?m)passed\b.* (\d+) deselected";
const BROKEN: &str =
    r"(error\[E\d+\]|\[(?:build|setup) failed\]|Traceback \(most|Error: |panicked at)";
const GO_PACKAGE: &str = r"(?m)^(ok) +\t\S+\t";

#[derive(Debug, Default)]
pub(super) struct Results {
    pub failed: BTreeSet<String>,
    /// Empty where the runner names only failures.
    pub passed: BTreeSet<String>,
    /// How many passed, where the runner says.
    pub total: Option<usize>,
    pub deselected: usize,
    /// Whether this is the output of a runner that would name a failing test.
    pub is_known: bool,
    /// Whether it shows code that did not compile, or crashed.
    pub is_broken: bool,
    pub has_doctests: bool,
}

impl Results {
    pub fn of(log: &str) -> Self {
        static PATTERNS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
            [FAILED, PASSED, TOTALS, NOT_PASSED, DESELECTED, GO_PACKAGE, BROKEN]
                .map(|source| Regex::new(source).expect("a constant pattern"))
        });
        let is_whole = !log.contains("bytes left out by muster]");
        let log = text::printable(log);
        let [mut failed, passed, totals, not_passed, deselected, packages, crashes] =
            PATTERNS.each_ref().map(|pattern| {
                let name = |it: regex::Captures| {
                    Some(it.iter().skip(1).flatten().next()?.as_str().trim().to_owned())
                };
                pattern.captures_iter(&log).filter_map(name).collect::<Vec<_>>()
            });
        failed.retain(|name| name != "Console");
        let sum = |numbers: &[String]| {
            numbers.iter().filter_map(|it| it.parse().ok()).fold(0, usize::saturating_add)
        };
        let total = sum(&totals).saturating_sub(sum(&not_passed));
        Self {
            failed: failed.into_iter().collect(),
            passed: passed.into_iter().filter(|_| is_whole).collect(),
            total: (is_whole && !totals.is_empty()).then_some(total),
            deselected: sum(&deselected),
            is_broken: !crashes.is_empty(),
            has_doctests: log.contains("Doc-tests"),
            is_known: !totals.is_empty() || !packages.is_empty(),
        }
    }
}

/// Whether a runner's name for a test, with its file, class and parameters, means this one.
pub(super) fn is_result_of(result: &str, test: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let test = test.trim_start_matches(DOCTEST);
    result.match_indices(test).any(|(at, _)| {
        !result[..at].ends_with(is_word) && !result[at + test.len()..].starts_with(is_word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_and_totals_are_read_from_each_runner() {
        let logs = [
            ("FAILED t.py::a - assert 0\n1 failed, 2 passed in 0.01s", "t.py::a", Some(2)),
            ("FAILED t.py::a[1 sec] - assert [0]", "t.py::a[1 sec]", None),
            ("FAIL: a (t.T.a)\nRan 3 tests in 0.0s\n\nOK (skipped=1)", "a", Some(2)),
            ("test m::a ... FAILED\ntest result: FAILED. 2 passed; 1 failed", "m::a", Some(2)),
            ("--- FAIL: TestA (0.00s)\nFAIL\tcalc\t0.1s", "TestA", None),
            ("not ok 1 - adds\nnot ok 2 - later # TODO\n# pass 2", "adds", Some(2)),
            ("✖ adds (1.2ms)\nℹ pass 2\n✖ failing tests:", "adds", Some(2)),
            ("  ● calc › adds\nTests:       1 failed, 2 passed, 3 total", "calc › adds", Some(2)),
            (
                " FAIL  a.test.js > adds\n \x1b[2m Tests \x1b[22m 1 failed | 2 passed (3)",
                "adds",
                Some(2),
            ),
        ];
        for (log, failed, total) in logs {
            let results = Results::of(log);
            assert_eq!(
                (Vec::from_iter(results.failed), results.total),
                (vec![failed.into()], total)
            );
        }
    }

    #[test]
    fn a_longer_name_is_another_test() {
        assert!(is_result_of("t.py::T::test_a[1]", "test_a"));
        assert!(!is_result_of("t.py::test_all", "test_a"));
    }
}
