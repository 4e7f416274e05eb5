//! What a turn changed: that corrects its route, and calls for a verdict.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use muster_ledger::{Baseline, Ledger, Result, text};
use muster_os::now_unix_ms;
use muster_route::{Edits, Route};
use muster_session::{Status, TerminalId};
use muster_verdict::{Event, TurnEnd};

use super::{Member, Source, Worktree, plans};

/// A turn can be over before the screen has shown which prompt began it.
const PROMPT_LAG: Duration = Duration::from_millis(500);
/// An agent can edit for this long before muster sees it at work, with a crash in between.
const TURN_LAG_MS: u64 = 60_000;
const MAX_NOTED_EDITS: usize = 1000;

/// The present turn, or else the last.
#[derive(Default)]
pub struct Turn {
    prompted: bool,
    /// Another pane was asked to change this tree meanwhile, so a change may not be this turn's.
    shared: bool,
    /// What the agent's hooks said that it would edit.
    edits: BTreeSet<String>,
    ended: Option<(Instant, Baseline)>,
}

impl Turn {
    pub fn note_edit(&mut self, path: String) {
        if self.edits.len() < MAX_NOTED_EDITS {
            self.edits.insert(path);
        }
    }

    /// Where the last turn began, once it is over.
    pub fn base_of_last(&self) -> Option<Baseline> {
        self.ended.as_ref().map(|(_, base)| base.clone())
    }
}

impl Member {
    /// The files when something was entered a moment ago, if no turn has shown since.
    fn expected_base(&self) -> Option<&Baseline> {
        let (entered, files) = self.memory.entered_on.as_ref()?;
        (now_unix_ms().abs_diff(*entered) < TURN_LAG_MS).then_some(files)
    }

    fn is_changing_files(&self) -> bool {
        let changes = |it: muster_route::Decision| {
            it.route >= Route::Guarded || it.plan == muster_route::PlanAction::Reuse
        };
        self.memory.turn_base.is_some() && self.decision().is_some_and(changes)
    }
}

impl Worktree {
    /// A prompt may be on its way, so all edits up to now are somebody else's.
    pub fn expect_turn(&mut self, pane: TerminalId) {
        if self.referee.is_touched() {
            self.look();
        }
        // By the time that the turn shows, its edits may have replaced these contents.
        self.with_files(self.files.clone(), |ledger, tree| {
            ledger.project().keep(tree)?;
            ledger.turn_expected(tree)
        });
        if self.members.contains_key(&pane) {
            self.member(pane).memory.entered_on = self.files.clone().map(|it| (now_unix_ms(), it));
        }
    }

    pub fn begin_turn(&mut self, pane: TerminalId) {
        if self.files.is_none() {
            self.look();
        }
        let files = self.files.clone().or(self.files_before_trouble.clone());
        let is_first = !self.has_turn();
        let member = self.member(pane);
        if member.memory.turn_base.is_none() {
            member.memory.turn_base = member.expected_base().cloned().or(files);
            (member.turn, member.memory.entered_on) = Default::default();
            let base = member.memory.turn_base.clone();
            self.with_files(base.clone(), |ledger, tree| {
                ledger.project().keep(tree)?;
                if is_first { ledger.turn_began(tree) } else { Ok(()) }
            });
            base.into_iter().for_each(|base| self.review_turn_began(pane, base));
        }
    }

    pub(super) fn has_turn(&self) -> bool {
        self.members.values().any(|member| member.memory.turn_base.is_some())
    }

    /// Records something about these files in a project with checks. If that fails, the ledger
    /// takes the edits for an agent's, and the run that follows names the trouble.
    fn with_files(
        &self,
        files: Option<Baseline>,
        record: impl FnOnce(&Ledger, &str) -> Result<()>,
    ) {
        if let Some(files) = files.filter(|_| self.has_checks)
            && let Err(error) = self.ledger(None).and_then(|it| record(&it, &files.tree))
        {
            log::warn!("cannot record a turn in {}: {error}", self.project.root.display());
        }
    }

    pub fn turn_seen_to_begin(&mut self, pane: TerminalId) {
        self.begin_turn(pane);
        self.member(pane).is_working = true;
        self.tell_referee(Event::TurnBegan(pane));
    }

    /// For a pane that has just joined. After a crash, its turn may have begun or ended unseen.
    pub fn take_over_turn(&mut self, pane: TerminalId, status: Status) {
        let tree = self.tree().cloned();
        let member = self.member(pane);
        let has_begun =
            |base: &Baseline| status == Status::Working || Some(&base.tree) != tree.as_ref();
        if member.has_agent && member.expected_base().is_some_and(has_begun) {
            self.begin_turn(pane);
        }
        if !matches!(status, Status::Working | Status::Blocked) {
            self.end_turn(pane);
        } else if self.member(pane).memory.turn_base.is_some() {
            self.turn_seen_to_begin(pane);
        }
    }

    pub(super) fn begin_prompted_turn(&mut self, pane: TerminalId, source: Source) {
        let turn = &self.member(pane).turn;
        let just_ended = turn.ended.as_ref().is_some_and(|(at, _)| at.elapsed() < PROMPT_LAG);
        match source {
            Source::Screen if just_ended && !turn.prompted => {}
            Source::Screen => self.begin_turn(pane),
            // The agent waits for its hook, so all that is there now is from before the turn.
            Source::Hook => {
                self.look();
                self.member(pane).memory.entered_on = None;
                self.begin_turn(pane);
            }
        }
        self.member(pane).turn.prompted = true;
    }

    pub fn turn_seen_to_end(&mut self, pane: TerminalId) {
        self.member(pane).hooks.turn_ended();
        self.end_turn(pane);
    }

    pub fn end_turn(&mut self, pane: TerminalId) {
        let member = self.member(pane);
        if member.memory.turn_base.is_some() || member.is_working {
            self.look();
            self.correct_routes();
            if !self.turn_changed_files(pane) {
                let decision = &mut self.member(pane).memory.decision;
                *decision =
                    decision.as_ref().and_then(|it| it.after_no_change()).or(decision.take());
            }
            let end = match self.turn_changed_files(pane) {
                _ if !self.automation.verdicts.auto => TurnEnd::WantsNoRun,
                true => TurnEnd::ChangedFiles,
                false => TurnEnd::ChangedNothing,
            };
            self.tell_referee(Event::TurnEnded(pane, end));
            self.close_turn(pane);
        }
    }

    pub(super) fn close_turn(&mut self, pane: TerminalId) {
        let member = self.member(pane);
        member.is_working = false;
        if let Some(base) = member.memory.turn_base.take() {
            let before = base.tree.clone();
            (member.turn.ended, member.memory.entered_on) = (Some((Instant::now(), base)), None);
            self.review_turn_ended(pane, &before);
            if !self.has_turn() {
                self.with_files(self.files.clone(), Ledger::turn_ended);
            }
        }
    }

    /// Files that could not be read, then or now, count as changed.
    pub(super) fn turn_changed_files(&self, pane: TerminalId) -> bool {
        let base = self.members.get(&pane).and_then(|member| member.memory.turn_base.as_ref());
        self.trouble.is_some() || base.map(|base| &base.tree) != self.tree()
    }

    pub(super) fn correct_routes(&mut self) {
        let in_turn = self.members.iter().filter(|(_, it)| it.memory.turn_base.is_some());
        let in_turn: Vec<_> = in_turn.map(|(pane, it)| (*pane, it.is_changing_files())).collect();
        for &(pane, _) in &in_turn {
            self.member(pane).turn.shared |= in_turn.iter().any(|it| it.0 != pane && it.1);
            if let Err(error) = self.correct_route(pane) {
                log::warn!("cannot correct a route: {error}");
            }
        }
    }

    /// What the pane's present turn, or else its last, has changed.
    pub(super) fn paths_changed_by(&self, member: &Member) -> Result<Vec<String>> {
        let base = member.memory.turn_base.clone().or(member.turn.base_of_last());
        let Some((base, files)) = base.zip(self.files.as_ref()) else { return Ok(Vec::new()) };
        let mut paths = self.project.paths_between(&base, files)?;
        paths.retain(|path| !member.turn.shared || member.turn.edits.contains(path));
        Ok(paths)
    }

    /// Whether the turn's edits, with these to come, are too many for work with no plan.
    pub(super) fn edits_are_wide(&self, pane: TerminalId, coming: &[String]) -> Result<bool> {
        let Some(member) = self.members.get(&pane) else { return Ok(false) };
        let mut paths = BTreeSet::from_iter(self.paths_changed_by(member)?);
        paths.extend(member.turn.edits.iter().chain(coming).cloned());
        Ok(self.edits(&Vec::from_iter(paths)).are_wide())
    }

    fn edits(&self, paths: &[String]) -> Edits {
        let folders: HashSet<_> = paths.iter().map(|path| Path::new(path).parent()).collect();
        let protected = paths.iter().find(|path| self.protected.covers(path)).cloned();
        Edits { files: paths.len(), directories: folders.len(), protected }
    }

    pub(super) fn correct_route(&mut self, pane: TerminalId) -> Result<()> {
        let Some(member) = self.members.get(&pane) else { return Ok(()) };
        let decision = member.memory.decision.clone().unwrap_or_else(plans::unprompted);
        if member.memory.chosen_route.is_some() || decision.route == Route::Planned {
            return Ok(());
        }
        let paths = self.paths_changed_by(member)?;
        let Some(raised) = decision.corrected(&self.edits(&paths)) else { return Ok(()) };
        let is_planned = raised.route == Route::Planned;
        self.member(pane).memory.decision = Some(raised);
        if is_planned {
            self.ensure_goal(pane, &format!("Changes to {}", text::some_of(&paths, 3)))?;
        }
        Ok(())
    }
}
