//! What differs between two trees, and which of it is protected or risky.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{BufRead, BufReader, Read},
    path::Path,
    process::Stdio,
};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Baseline, Error, Fingerprints, Project, Protected, Result, blobs::sha256_of_file, git,
    records::words, text,
};

/// A diff is for reading; beyond this, git itself is the better tool.
const MAX_DIFF_BYTES: u64 = 512 << 10;

/// How much of a diff is searched for weakened tests.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;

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
    /// The working files as they are now, to measure later changes from.
    pub fn baseline(&self, protected: &Protected) -> Result<Baseline> {
        Ok(Baseline {
            tree: self.snapshot()?.tree,
            committed_tree: self.committed_tree()?,
            ignored_protected: self.ignored_protected(protected)?,
        })
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let raw = self.git_bytes(&["diff-tree", "-r", "-z", "--no-renames", from, to])?;
        let items: Vec<_> = git::items(&raw).map(String::from_utf8_lossy).collect();
        let changes = items.chunks_exact(2).map(|pair| {
            // `:<mode> <mode> <oid> <oid> <status>`, then the path.
            let mut fields = pair[0].rsplit(' ');
            let (change, object) = match (fields.next(), fields.next().unwrap_or_default()) {
                (Some("A"), object) => (ChangeKind::Added, object),
                (Some("D"), _) => (ChangeKind::Deleted, DELETED),
                (_, object) => (ChangeKind::Modified, object),
            };
            Change { path: pair[1].to_string(), change, object: object.to_owned() }
        });
        Ok(changes.collect())
    }

    /// A unified diff of bounded size.
    pub fn diff(&self, from: &str, to: &str) -> Result<String> {
        let mut diff = Vec::new();
        let left_out = self.read_diff("-U3", from, to, |patch| {
            patch.take(MAX_DIFF_BYTES).read_to_end(&mut diff).map(drop)
        })?;
        let cut =
            if diff.len() as u64 == MAX_DIFF_BYTES { "\n[the rest is left out]\n" } else { "" };
        let notes: String = left_out
            .iter()
            .map(|path| format!("[not shown, since its contents were not kept: {path}]\n"))
            .collect();
        Ok(text::printable(&(notes + &String::from_utf8_lossy(&diff))) + cut)
    }

    /// The changed paths of which one side was too large to be copied.
    fn uncopied(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let mut sides = [self.changes(from, to)?, self.changes(to, from)?].concat();
        sides.retain(|side| side.object != DELETED);
        let objects: String = sides.iter().map(|side| format!("{}\n", side.object)).collect();
        let answers = git::output(self.git(["cat-file", "--batch-check"]), objects.as_bytes())?;
        let answers = sides.into_iter().zip(answers.split(|&byte| byte == b'\n'));
        let missing = answers.filter(|(_, answer)| answer.ends_with(b" missing"));
        Ok(missing.map(|(side, _)| side.path).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Returns the paths that the diff leaves out.
    fn read_diff(
        &self,
        context: &str,
        from: &str,
        to: &str,
        read: impl FnOnce(&mut dyn BufRead) -> std::io::Result<()>,
    ) -> Result<Vec<String>> {
        let uncopied = self.uncopied(from, to)?;
        let mut git = self.git(["-c", "core.quotePath=false", "diff-tree", "-r", "-p"]);
        git.args(["-M", context, from, to, "--"]);
        git.args(uncopied.iter().map(|path| format!(":(exclude,literal){path}")));
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().map_err(git::failed)?;
        let done = child.stdout.take().map_or(Ok(()), |patch| read(&mut BufReader::new(patch)));
        // A reader that has had enough ends git with SIGPIPE, which leaves no exit code.
        if child.wait().map_err(git::failed)?.code().is_some_and(|code| code != 0) {
            return Err(Error::new("git_failed", format!("git diff-tree {from} {to} failed")));
        }
        done.map(|()| uncopied).map_err(git::failed)
    }

    /// Tests that were deleted or newly skipped, as far as their text shows it.
    pub(crate) fn weakened_tests(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let mut risks = Vec::new();
        if from != to {
            self.read_diff("-U0", from, to, |patch| {
                let lines = patch.take(MAX_SEARCHED_BYTES).split(b'\n').map_while(|line| line.ok());
                risks = weakened_tests(lines.map(|line| String::from_utf8_lossy(&line).into()));
                Ok(())
            })?;
        }
        Ok(risks)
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
            let changes = self.changes(&self.committed_tree()?, tree)?;
            return Ok(covered(protected, changes));
        };
        let mut changes = self.changes(&base.committed_tree, tree)?;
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

    /// Secrets such as `.env` are both protected and ignored, so no tree shows their changes.
    fn ignored_protected(&self, protected: &Protected) -> Result<Fingerprints> {
        let mut found = Fingerprints::new();
        if protected.is_empty() {
            return Ok(found);
        }
        let ignored = self.git_bytes(&["ls-files", "-zoi", "--exclude-standard", "--directory"])?;
        let mut pending: Vec<_> = git::items(&ignored)
            .map(|path| String::from_utf8_lossy(path).into_owned())
            .filter(|path| !path.ends_with('/') || protected.reaches_into(path))
            .collect();
        while let Some(path) = pending.pop() {
            let full = self.root.join(&path);
            if path.ends_with('/') {
                for entry in fs::read_dir(&full).into_iter().flatten().flatten() {
                    let slash =
                        if entry.file_type().is_ok_and(|it| it.is_dir()) { "/" } else { "" };
                    pending.push(format!("{path}{}{slash}", entry.file_name().display()));
                }
            } else if protected.covers(&path) && full.is_file() {
                found.insert(path, sha256_of_file(&full).map_err(Error::at(&full))?);
            }
        }
        Ok(found)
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
