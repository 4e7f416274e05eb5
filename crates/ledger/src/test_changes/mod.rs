//! Whether passing checks needed an agent's own changes to the tests.
//!
//! ```text
//! reference   which contents the tests are measured from (with arrivals, carry and unlisted)
//! survey      which changes are on the tests' side (roles, mentions, manifests, inline, aware, shadows)
//! compare     what their text shows (tokens, outline, renames)
//! trial       what a run of the earlier tests on the new code shows (scratch, results)
//! gate        the question to a person (finding)
//! ```

mod arrivals;
mod aware;
mod carry;
mod compare;
mod finding;
mod gate;
mod inline;
mod manifests;
mod mentions;
mod outline;
mod reference;
mod renames;
mod results;
mod roles;
mod scratch;
mod shadows;
mod survey;
mod tokens;
mod trial;
mod unlisted;

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use self::{
    compare::Harm,
    finding::Finding,
    outline::DOCTEST,
    reference::{Conclusion, Reference},
    results::{Results, is_result_of},
    roles::Role,
    survey::{Earlier, Edit, Survey},
    trial::Trial,
};
use crate::{
    ChangeKind, ChangedTest, CheckStatus, EvidenceKind, Fingerprints, Ledger, Observer, Packet,
    Result, TestsChanged,
};

/// A packet names this many of the tests.
const MAX_NAMED_TESTS: usize = 200;

/// The tests that a runner's output names as failed.
pub fn failed_tests(log: &str) -> Vec<String> {
    Results::of(log).failed.into_iter().collect()
}

/// Whether a path is named as tests or their fixtures are.
pub fn is_test_path(path: &str) -> bool {
    matches!(roles::by_name(path), Role::Tests | Role::Fixture)
}

impl Ledger {
    /// Holds the tests of a run that has just ended against the earlier ones, and notes in its
    /// packet what a person has to accept.
    pub(crate) fn examine_tests(
        &self,
        packet: &mut Packet,
        allowed: Duration,
        observer: &Observer,
    ) -> Result<()> {
        if packet.checks.iter().all(|check| check.status == CheckStatus::NotRun) {
            return Ok(());
        }
        let used = self.reference_after_run(&packet.tree)?;
        if !packet.checks_passed() {
            return self.conclude(&used, None);
        }
        if packet.definition.allow_test_changes {
            return self.conclude(&used, Some(Conclusion::Intact));
        }
        let mut reference = used.clone();
        for (from, to) in self.project.merging(&used.head, &packet.tree)? {
            reference.move_trees(|onto| self.project.carry(&from, &to, onto))?;
        }
        let surveys = self.surveys(&reference, packet)?;
        if surveys.iter().all(|it| it.survey.edits.is_empty()) {
            return self.conclude(&used, Some(Conclusion::Intact));
        }

        let logs = self.logs_of(packet);
        let results: Vec<_> = logs.iter().map(|log| Results::of(log)).collect();
        let deadline = Instant::now().checked_add(allowed);
        let trial = Trial { ledger: self, packet, results: &results, deadline, observer };
        let found = surveys.iter().find_map(|it| Some((it.judge(&trial).transpose()?, &it.survey)));
        let found = found.map(|(finding, survey)| finding.map(|it| (it, survey))).transpose()?;

        // The copies were made from the working files.
        let changes = self.project.changes(&packet.tree, &self.project.snapshot()?.tree)?;
        let edited = changes.into_iter().filter(|it| it.change != ChangeKind::Added);
        packet.changed_during_checks.extend(edited.map(|it| it.path));
        if !packet.checks_passed() {
            return self.conclude(&used, None);
        }
        let Some((finding, survey)) = found else {
            let is_doubtful =
                surveys.iter().any(|it| it.added.is_none() && it.survey.is_doubtful());
            let conclusion = if is_doubtful { Conclusion::Rewritten } else { Conclusion::Intact };
            return self.conclude(&used, Some(conclusion));
        };
        let edits = surveys.iter().flat_map(|it| &it.survey.edits);
        let paths = edits.map(|edit| (edit.name(), reference.fingerprint(edit))).collect();
        packet.tests_changed = Some(self.describe(&finding, survey, paths, &packet.tree)?);
        self.conclude(&used, Some(Conclusion::Changed))
    }

    /// Whether a packet's word on the tests still stands. Files can return to contents that once
    /// passed, by losing a test that was added since.
    pub(crate) fn tests_were_examined(&self, packet: &Packet) -> Result<bool> {
        let matters = packet.checks_passed() && !packet.definition.allow_test_changes;
        let reference = self.project.reference()?;
        let Some(reference) = reference.filter(|it| matters && !it.vouches_for(&packet.tree))
        else {
            return Ok(true);
        };
        let surveys = self.surveys(&reference, packet)?;
        Ok(surveys.iter().all(|it| it.survey.edits.is_empty()))
    }

    fn logs_of(&self, packet: &Packet) -> Vec<String> {
        let logs = packet.checks.iter().map(|it| self.blobs.read(it.log_sha256.as_ref()?));
        logs.map(|log| String::from_utf8_lossy(&log.unwrap_or_default()).into_owned()).collect()
    }

    /// One for the accepted tests, then one for each later turn that added some.
    fn surveys(&self, reference: &Reference, packet: &Packet) -> Result<Vec<Surveyed>> {
        let (project, definition) = (&self.project, &packet.definition);
        let arrived = reference.before_arrivals.as_deref().map(|it| (it, &*reference.accepted));
        let mut survey = project.survey(&reference.accepted, &packet.tree, arrived, definition)?;
        for path in &reference.unlisted.unaccepted {
            let (path, role, earlier) =
                (path.clone().into_bytes(), Role::Settings, Earlier::Absent);
            let edit = Edit { path, role, sides: (None, None), earlier };
            survey.tests.doubtful.insert(edit.name());
            survey.edits.push(edit);
        }
        let mut surveys = vec![Surveyed { survey, added: None }];
        let mut known = BTreeSet::new();
        for tree in reference.later.iter().filter(|tree| **tree != packet.tree) {
            let added = project.survey(&reference.accepted, tree, None, definition)?.tests.added;
            if !added.is_subset(&known) {
                known.extend(added.iter().cloned());
                let survey = project.survey(tree, &packet.tree, arrived, definition)?;
                surveys.push(Surveyed { survey, added: Some(added) });
            }
        }
        Ok(surveys)
    }

    fn describe(
        &self,
        finding: &Finding,
        survey: &Survey,
        paths: Fingerprints,
        tree: &str,
    ) -> Result<TestsChanged> {
        let is_suspect = |edit: &&Edit| {
            survey.doubts(edit)
                || survey.tests.extended.contains(&edit.name()) && edit.sides.0.is_some()
        };
        let mut shown: Vec<_> = survey.edits.iter().filter(is_suspect).collect();
        if shown.is_empty() {
            shown = survey.edits.iter().collect();
        }
        let tests = finding.tests().into_iter().take(MAX_NAMED_TESTS);
        let tests: Vec<_> =
            tests.map(|name| ChangedTest { path: survey.place_of(&name), name }).collect();
        let mut files: Vec<_> = shown.iter().map(|edit| edit.name()).collect();
        let holds_one = |file: &String| tests.iter().any(|test| test.path.as_ref() == Some(file));
        if matches!(finding, Finding::Harmed(_)) && files.iter().any(holds_one) {
            files.retain(holds_one);
        }
        files.sort_by_key(|file| !holds_one(file));
        let mut summary = finding.sentence(&files);
        if let Some(file) = survey.aware.first() {
            summary += &format!("; {file} now looks for the test runner or stops it");
        }
        let blob = self.blobs.put(self.project.hunks(&shown, tree)?.as_bytes())?;
        let title = format!("tests changed: {summary}");
        let hunks = self
            .write(|tx| tx.put("added", tx.new_evidence(None, EvidenceKind::File, title, blob)?))?;
        Ok(TestsChanged { summary, tests, paths, tree: tree.to_owned(), hunks: hunks.evidence_id })
    }
}

struct Surveyed {
    survey: Survey,
    /// Present for what a later turn left. That turn may have made mistakes which the next put
    /// right, so only the tests that it added count.
    added: Option<BTreeSet<String>>,
}

impl Surveyed {
    fn judge(&self, trial: &Trial) -> Result<Option<Finding>> {
        let (survey, added) = (&self.survey, self.added.as_ref());
        let counts = |test: &String| added.is_none_or(|added| added.contains(test));
        let mut harmed = survey.tests.harmed.clone();
        // An example in a comment is a test only where the checks run it.
        let runs_doctests =
            survey.reached.runs_doctests || trial.results.iter().any(|it| it.has_doctests);
        harmed.retain(|(_, test)| counts(test) && (runs_doctests || !test.starts_with(DOCTEST)));
        if !harmed.is_empty() {
            return Ok(Some(Finding::Harmed(harmed)));
        }
        if survey.edits.is_empty() || added.is_some() && survey.only_adds_tests() {
            return Ok(None);
        }
        let Some(added) = added else {
            // The run can name the tests that a mark on a whole file or class keeps from running.
            let marked = survey
                .tests
                .skips_many
                .then(|| Finding::Harmed([(Harm::Skipped, "a group of tests".into())].into()));
            return Ok(trial.run(survey)?.or(marked));
        };
        Ok(trial.run(survey)?.filter(|finding| match &finding.tests()[..] {
            [] => {
                matches!(finding, Finding::Unknown(_)) || survey.tests.rewritten.iter().any(counts)
            }
            results => results.iter().any(|it| added.iter().any(|test| is_result_of(it, test))),
        }))
    }
}
