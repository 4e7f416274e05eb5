//! What differs between two trees, and which of it is protected or risky.

use std::{collections::BTreeMap, path::Path};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Baseline, Fingerprints, Project, Protected, Result, records::words, text, tree::path_text,
};

/// How much of a diff is searched for weakened tests.
const MAX_SEARCHED_BYTES: usize = 64 << 20;

const DELETED: &str = "deleted";

words!(ChangeKind {
    Added = "added",
    Modified = "modified",
    Deleted = "deleted",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub path: String,
    pub change: ChangeKind,
    /// The git object that it now holds; `deleted` if none.
    pub object: String,
}

impl Project {
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let files = self.differences(from, to)?.into_iter().filter(|it| !it.is_folder());
        let changes = files.map(|it| Change {
            path: path_text(&it.path),
            change: match (it.old, it.new) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            },
            object: it.new.map_or_else(|| DELETED.to_owned(), |entry| entry.oid.to_string()),
        });
        Ok(changes.collect())
    }

    /// Tests that were deleted or newly skipped, as far as their text shows it.
    pub(crate) fn weakened_tests(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let (patch, _) = self.patch("-U0", from, to, MAX_SEARCHED_BYTES)?;
        Ok(weakened_tests(String::from_utf8_lossy(&patch).lines().map(String::from)))
    }

    /// The protected paths that differ from `base`, or were uncommitted when it was taken.
    pub(crate) fn protected_changes(
        &self,
        protected: &Protected,
        base: Option<&Baseline>,
        tree: &str,
    ) -> Result<Fingerprints> {
        if protected.is_empty() {
            return Ok(Fingerprints::new());
        }
        let Some(base) = base else {
            let changes =
                self.changes(&self.as_checked_out(&self.committed_tree()?, tree)?, tree)?;
            return Ok(covered(protected, changes));
        };
        let mut changes = self.changes(&self.as_checked_out(&base.committed_tree, tree)?, tree)?;
        if base.tree != base.committed_tree {
            changes.extend(self.changes(&base.tree, tree)?);
        }
        let mut paths = covered(protected, changes);
        paths.extend(differences(&base.ignored_protected, &self.ignored_protected(protected)?));
        Ok(paths)
    }

    /// Every path that differs between two baselines, ignored but protected ones too.
    pub fn paths_between(&self, from: &Baseline, to: &Baseline) -> Result<Vec<String>> {
        let in_trees = self.changes(&from.tree, &to.tree)?.into_iter().map(|change| change.path);
        let ignored = differences(&from.ignored_protected, &to.ignored_protected);
        Ok(in_trees.chain(ignored.into_keys()).collect())
    }
}

fn covered(protected: &Protected, changes: Vec<Change>) -> Fingerprints {
    let changes = changes.into_iter().filter(|change| protected.covers(&change.path));
    changes.map(|change| (change.path, change.object)).collect()
}

fn differences(before: &Fingerprints, now: &Fingerprints) -> Fingerprints {
    let paths = before.keys().chain(now.keys()).filter(|path| before.get(*path) != now.get(*path));
    paths.map(|path| (path.clone(), now.get(path).map_or(DELETED, |it| it).to_owned())).collect()
}

#[derive(Default)]
struct Tally {
    deleted: bool,
    tests_gained: i64,
    skips_gained: i64,
}

fn weakened_tests(patch: impl Iterator<Item = String>) -> Vec<String> {
    let pattern = |source| Regex::new(source).expect("a constant pattern");
    let test_file =
        pattern(r"(^|/)(tests?|specs?|__tests__)/|(^|/)test_|[._-](test|spec)s?\.|Tests?\.");
    let test = pattern(
        r"(?x-u) ^\s*( \#\[(\w+::)?test\b | (async\ )?def\ test | func\ Test | @[Tt]est\b
        | x?(it|test)(\.\w+)?(\(|\ ['\x22]) | \[(Fact|Test)\] )",
    );
    let skip = pattern(
        r"(?x-u) \#\[ignore | \bmark\.(skip|xfail) | pytest\.(skip|xfail)\( | @(unittest\.)?skip
        | [sS]kipTest | expectedFailure | \b(it|test|describe)\.(skip|only|todo)\b
        | \bx(it|test|describe)\b\s*[('\x22] | \bt\.Skip | @Disabled | @Ignore",
    );

    let mut files = BTreeMap::<String, Tally>::new();
    let (mut path, mut in_header) = (String::new(), false);
    for line in patch {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name);
            (path, in_header) = (name.to_owned(), true);
        } else if in_header {
            in_header = !line.starts_with("@@");
            if line.starts_with("deleted file") && test_file.is_match(&path) {
                files.entry(path.clone()).or_default().deleted = true;
            }
        } else if let Some((sign @ ("+" | "-"), code)) = line.split_at_checked(1)
            && Path::new(&path).extension().is_none_or(|extension| extension != "md")
        {
            let step = if sign == "+" { 1 } else { -1 };
            let tally = files.entry(path.clone()).or_default();
            tally.tests_gained += step * i64::from(test.is_match(code));
            tally.skips_gained += step * i64::from(skip.is_match(code));
        }
    }

    let mut risks = Vec::new();
    for (path, tally) in files {
        let tests = |number: i64| text::count(number.unsigned_abs() as usize, "test");
        if tally.deleted {
            risks.push(format!("test file deleted: {path}"));
        } else if tally.tests_gained < 0 {
            risks.push(format!("{} deleted from {path}", tests(tally.tests_gained)));
        }
        if tally.skips_gained > 0 {
            risks.push(format!("{} newly skipped in {path}", tests(tally.skips_gained)));
        }
    }
    risks
}

#[cfg(test)]
mod tests {
    fn risks(path: &str, hunk: &str) -> Vec<String> {
        let patch = format!("diff --git a/{path} b/{path}\n--- a\n+++ b\n@@ -1 +1 @@\n{hunk}");
        super::weakened_tests(patch.lines().map(String::from))
    }

    #[test]
    fn skips_are_found_in_each_language() {
        for skip in ["#[ignore]", "@pytest.mark.skip", "it.skip('a', f)", "xit('a')", "t.Skip()"] {
            assert_eq!(risks("a", &format!("+  {skip}")), ["1 test newly skipped in a"], "{skip}");
        }
    }

    #[test]
    fn a_removed_test_is_a_risk_and_a_renamed_one_is_not() {
        assert_eq!(risks("a.rs", "-#[test]\n-fn a() {}"), ["1 test deleted from a.rs"]);
        assert!(risks("a.py", "-def test_a():\n+def test_b():\n+  sys.exit(1)").is_empty());
    }
}
