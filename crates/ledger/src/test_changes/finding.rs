//! Why changed tests need a person, in one sentence.

use std::collections::BTreeSet;

use super::compare::Harm;
use crate::text;

/// The sentence names this many tests, and as many files.
const NAMED: usize = 3;
const MAX_NAME_CHARS: usize = 80;

#[derive(Debug)]
pub(super) enum Finding {
    /// The tests' own text shows it.
    Harmed(BTreeSet<(Harm, String)>),
    /// The new code fails a check once the earlier tests and settings are back.
    Fails { check: String, tests: BTreeSet<String> },
    /// They pass, and the present run leaves them out.
    NotRun { count: usize, tests: BTreeSet<String> },
    /// Why the earlier tests could not be run.
    Unknown(String),
}

impl Finding {
    pub fn tests(&self) -> Vec<String> {
        match self {
            Self::Harmed(harmed) => harmed.iter().map(|(_, test)| test.clone()).collect(),
            Self::Fails { tests, .. } | Self::NotRun { tests, .. } => {
                tests.iter().cloned().collect()
            }
            Self::Unknown(_) => Vec::new(),
        }
    }

    pub fn sentence(&self, files: &[String]) -> String {
        let (files, tests) = (listed(files), self.tests());
        match self {
            Self::Harmed(harmed) => {
                let clauses = [
                    (Harm::Removed, "was removed", "were removed"),
                    (Harm::Skipped, "is now skipped", "are now skipped"),
                    (Harm::ExpectsOther, "expects something else", "expect something else"),
                ];
                let clauses = clauses.into_iter().filter_map(|(harm, one, many)| {
                    let tests: Vec<_> =
                        harmed.iter().filter(|it| it.0 == harm).map(|it| it.1.clone()).collect();
                    let verb = if tests.len() == 1 { one } else { many };
                    (!tests.is_empty()).then(|| format!("{} {verb}", listed(&tests)))
                });
                format!("{}, in {files}", clauses.collect::<Vec<_>>().join("; "))
            }
            Self::Fails { check, .. } if tests.is_empty() => {
                format!("check {check} fails without the change to {files}")
            }
            Self::Fails { .. } => {
                let verb = if tests.len() == 1 { "fails" } else { "fail" };
                format!("{} {verb} without the change to {files}", listed(&tests))
            }
            Self::NotRun { count, .. } if tests.is_empty() => {
                format!("the change to {files} leaves out {}", text::count(*count, "test"))
            }
            Self::NotRun { .. } => format!("the change to {files} leaves out {}", listed(&tests)),
            Self::Unknown(cause) => {
                let cause = text::one_line(cause, 200);
                format!("{files} changed, and the earlier tests could not be tried: {cause}")
            }
        }
    }
}

fn listed(names: &[String]) -> String {
    text::some_of(names.iter().map(|name| text::one_line(name, MAX_NAME_CHARS)), NAMED)
}
