//! What each key of the review does, and which of them are offered.

use muster_protocol::api::*;
use muster_session::ReviewStatus;

use super::document::Place;
use super::frame::SCOPES;
use super::turns::{Turns, restore};
use super::{Draft, Goal, Mode, Noted, Review, Scope};
use crate::dialog::inspector::decide;
use crate::dialog::viewer::{Content, Viewer};
use crate::dialog::{Confirm, Context};
use crate::state::{Call, State, Tone};
use crate::view::canvas::Hint;
use crate::widget::{Field, Key};

/// The unchanged lines around a change, as `+` and `-` step through them.
const CONTEXTS: [Option<u32>; 4] = [None, Some(10), Some(30), Some(u32::MAX)];
/// So many lines of a gap open at each of its ends.
const GAP_STEP: u32 = 15;
/// How far the next change is looked for.
const MAX_ROWS_PASSED: usize = 2000;

const HELP: &str = "\
Move       j k ↑ ↓  a line        space b  a page       g G  the ends
           ] [  a file            } {  a change         ← →  old or new side
           /  search              n N  next and previous match
Look       tab  all, since reviewed, last turn          t  all turns
           enter  open a gap, fold a file, go to a note
           + -  more or less context                    |  side by side
           m  mark as viewed      e  open in $EDITOR    r  reload
Notes      c  write one, or reword it                   x  delete it
           v  begin a range (or drag)
Checks     y n  accept or reject changed tests and protected paths
           f F  hide the log, read all of it            C  run them again
           B  go back to the last verified turn
The agent  a  type into its pane, until esc
End        s  send the notes, or else the failure       L  land
           d  done: take it out of the inbox            D  discard the branch
           q  close, and leave it to review";

impl Review {
    pub(super) fn press(&mut self, key: Key, cx: &mut Context) {
        match &mut self.mode {
            // An editor that ends at once may never show.
            Mode::Reading | Mode::Editing(_) => {
                self.mode = Mode::Reading;
                if !self.move_by(key) {
                    self.act(key, cx);
                }
            }
            _ if key.cancels() => self.mode = Mode::Reading,
            Mode::Writing(_) if key == Key::ENTER => self.save_note(cx),
            Mode::Searching(field) if key == Key::ENTER => {
                (self.query, self.mode) = (field.text().to_owned(), Mode::Reading);
                self.find(false, cx);
            }
            Mode::Writing(Draft { field, is_saving: false, .. }) | Mode::Searching(field) => {
                field.key(key)
            }
            _ => {}
        }
    }

    /// Says whether the key is one that moves.
    fn move_by(&mut self, key: Key) -> bool {
        use muster_term::KeyCode::{Left, PageDown, PageUp, Right};
        let page = (self.visible.len() as isize - 2).max(1);
        match key {
            Key::Char(' ') | Key::Ctrl('f') | Key::Code(PageDown) => self.turn_page(page),
            Key::Char('b') | Key::Code(PageUp) => self.turn_page(-page),
            Key::Ctrl('d') => self.turn_page(page / 2),
            Key::Ctrl('u') => self.turn_page(-page / 2),
            Key::Char(']' | 'J') => self.go_to_file(self.cursor.part),
            Key::Char('[' | 'K') => self
                .go_to_file(self.cursor.part.saturating_sub(1 + usize::from(self.cursor.row == 0))),
            Key::Char(brace @ ('}' | '{')) => self.go_to_change(brace == '{'),
            Key::Char('h') | Key::Code(Left) => self.on_old_side = true,
            Key::Char('l') | Key::Code(Right) => self.on_old_side = false,
            _ => match key.vi_step() {
                Some(step) => {
                    self.move_to(self.document.stepped(self.cursor, step));
                    self.keeps_to_end = step == isize::MAX;
                }
                None => return false,
            },
        }
        true
    }

    pub(super) fn turn_page(&mut self, rows: isize) {
        let shows_end = self.visible.last().is_none_or(|it| self.document.after(*it).is_none());
        if rows < 0 || !shows_end {
            self.top = self.document.stepped(self.top, rows);
        }
        self.move_to(self.document.stepped(self.cursor, rows));
    }

    pub(super) fn go_to_file(&mut self, index: usize) {
        if index < self.document.review.size.file_count {
            self.top = Place::heading_of(index);
            self.move_to(self.top);
        }
    }

    /// A row that has not come yet may be a change, so it stops there too.
    fn go_to_change(&mut self, backward: bool) {
        let document = &self.document;
        let is_change = |it: Place| matches!(document.row_at(it), Some(DiffRow::Change { .. }));
        let begins = |it: &Place| match document.row_at(*it) {
            None => it.part > 0 && it.row > 0,
            Some(_) => is_change(*it) && !document.before(*it).is_some_and(is_change),
        };
        let found = document.walk(self.cursor, backward).skip(1).take(MAX_ROWS_PASSED).find(begins);
        found.into_iter().for_each(|place| self.jump_to(place));
    }

    fn act(&mut self, key: Key, cx: &mut Context) {
        let (server, target) = (self.pane.server, self.target(cx.state));
        match key {
            _ if key.cancels() && (self.anchor.is_some() || !self.query.is_empty()) => {
                (self.anchor, self.query) = (None, String::new());
            }
            _ if key.cancels() || key == Key::Char('q') => cx.close(),
            Key::Char('?') => {
                cx.open(Viewer::new(Content::Text, "The review's keys".into(), HELP.into()))
            }
            Key::TAB | Key::BackTab => {
                let at = SCOPES.iter().position(|it| Scope::Since(it.0) == self.scope);
                let step = if key == Key::TAB { 1 } else { SCOPES.len() - 1 };
                self.change_scope(Scope::Since(
                    SCOPES[at.map_or(0, |at| (at + step) % SCOPES.len())].0,
                ));
            }
            Key::Char('t') => {
                let show =
                    cx.id.callback(|it: &mut Self, number, _| it.change_scope(Scope::Turn(number)));
                cx.open(Turns::of(self.pane, show));
            }
            Key::Char('r') => self.requests.reload(),
            Key::Char('a') => self.mode = Mode::Talking,
            // All that follows is about what is shown.
            _ if self.loaded != Some(Ok(())) => {}
            Key::ENTER => self.enter(),
            Key::Char('c') => _ = self.begin_note(),
            Key::Char('v') => {
                self.anchor = self.anchor.xor(Some(self.cursor)).filter(|it| it.part > 0);
            }
            Key::Char('x') => {
                if let Some(note) = self.document.notes_at(self.cursor).last() {
                    let request = ReviewEditNote { target, note: note.id, text: None };
                    // The words can be pasted back.
                    let text = note.text.clone();
                    cx.change(|state| state.yanked = text);
                    self.change(op::ReviewEditNote(request), cx);
                }
            }
            Key::Char('m') => _ = self.mark_viewed(cx),
            Key::Char('/') => self.mode = Mode::Searching(Field::default()),
            Key::Char(typed @ ('n' | 'N')) if !self.query.is_empty() => self.find(typed == 'N', cx),
            Key::Char(typed @ ('y' | 'n')) => _ = self.answer(typed, cx),
            Key::Char(sign @ ('+' | '=' | '-')) => {
                let at = CONTEXTS.iter().position(|it| *it == self.document.context).unwrap_or(0);
                let step = if sign == '-' { -1 } else { 1 };
                self.document.context = CONTEXTS[crate::widget::stepped(at, step, CONTEXTS.len())];
            }
            Key::Char('|') => self.side_by_side = Some(!self.document.side_by_side),
            Key::Char('e') => _ = self.edit(cx),
            Key::Char('f') => self.hides_log = !self.hides_log,
            Key::Char('F') => _ = self.read_log(cx),
            Key::Char('C') => {
                cx.run(Call::new(server, op::WorkCheck(WorkTarget { pane_id: target })))
            }
            Key::Char('B') => {
                let turn = self.status(cx.state).and_then(|it| it.last_verified);
                turn.into_iter().for_each(|turn| cx.open(restore(server, target.clone(), turn)));
            }
            Key::Char('s') => self.send(cx),
            Key::Char('d') => {
                let request = op::ReviewDone(ReviewEnd { target, seen: self.seen() });
                cx.run(self.ending(request, "Reviewed", cx));
            }
            Key::Char('L') => cx.run(crate::update::requests::land(server, vec![target])),
            Key::Char('D') => self.discard(cx),
            _ => {}
        }
    }

    fn status<'a>(&self, state: &'a State) -> Option<&'a ReviewStatus> {
        state.work(self.pane)?.review.as_ref()
    }

    fn seen(&self) -> Option<String> {
        Some(self.document.review.trees.to.clone())
    }

    fn unsent_notes(&self) -> usize {
        self.document.review.notes.iter().filter(|it| it.state == NoteState::Unsent).count()
    }

    /// Makes a change, and then reads the review again.
    fn change(&self, operation: impl Operation, cx: &mut Context) {
        let reload = cx.id.callback(|it: &mut Self, _, _| it.requests.reload());
        cx.run(Call::then(self.pane.server, operation, reload));
    }

    /// A request whose success closes the review.
    fn ending(&self, operation: impl Operation, done: &'static str, cx: &Context) -> Call {
        let close = cx.id.callback(move |_: &mut Self, _, cx| {
            cx.close();
            cx.change(move |state| state.toast(Tone::Good, done, "", None));
        });
        Call::then(self.pane.server, operation, close)
    }

    fn enter(&mut self) {
        let document = &mut self.document;
        let Some(file) = document.file_at(self.cursor) else {
            let note = document.notes_at(self.cursor).pop();
            let spot = |it: &Note| Spot { line: it.last_line, old: false };
            return self.goal = note.map(|it| Goal { path: it.path.clone(), spot: spot(it) });
        };
        let (path, is_folded) = (file.path.clone(), document.is_folded(file));
        match document.row_at(self.cursor) {
            None if self.cursor.row == 0 => _ = document.folded.insert(path, !is_folded),
            Some(&DiffRow::Gap { line, count, .. }) => {
                let (last, step) =
                    (line.saturating_add(count.saturating_sub(1)), count.clamp(1, GAP_STEP) - 1);
                document.open(&path, line, line.saturating_add(step));
                document.open(&path, last.saturating_sub(step), last);
            }
            _ => _ = self.begin_note(),
        }
    }

    fn begin_note(&mut self) -> Option<()> {
        let notes = self.document.notes_at(self.cursor);
        let is_reworded = |it: &&Note| it.state == NoteState::Unsent || self.cursor.part == 0;
        let (text, on) =
            match notes.into_iter().rfind(is_reworded).filter(|_| self.anchor.is_none()) {
                Some(note) => (note.text.as_str(), Noted::Note(note.id)),
                None => ("", self.selection()?),
            };
        self.mode = Mode::Writing(Draft { field: Field::new(text), on, is_saving: false });
        Some(())
    }

    /// The selected lines. A range that has both old and new ones is about the new.
    fn selection(&self) -> Option<Noted> {
        let (anchor, path) =
            (self.anchor.unwrap_or(self.cursor), self.document.file_at(self.cursor)?.path.clone());
        let places = self.document.walk(anchor.min(self.cursor), false);
        let places = places.take_while(|it| *it <= anchor.max(self.cursor));
        let mut spots = Vec::from_iter(places.filter_map(|it| self.spot_at(it)));
        if spots.iter().any(|it| !it.old) {
            spots.retain(|it| !it.old);
        }
        // A note on a heading is about the file.
        let first = spots.first().copied().unwrap_or(Spot { line: 1, old: false });
        let shown = self.document.lines_at(self.cursor).map(|it| &it.edition.trees);
        let trees = shown.unwrap_or(&self.document.review.trees).clone();
        Some(Noted::Lines { trees, path, first, last: spots.last().map_or(1, |it| it.line) })
    }

    fn save_note(&mut self, cx: &mut Context) {
        let (server, target) = (self.pane.server, self.target(cx.state));
        let Mode::Writing(draft @ Draft { is_saving: false, .. }) = &mut self.mode else { return };
        let text = draft.field.text().trim().to_owned();
        if text.is_empty() {
            return self.mode = Mode::Reading;
        }
        draft.is_saving = true;
        let saved = cx.id.callback(|it: &mut Self, outcome: Result<(), ApiError>, cx| {
            it.requests.reload();
            match (&mut it.mode, outcome) {
                (Mode::Writing(Draft { is_saving: true, .. }), Ok(())) => {
                    (it.mode, it.anchor) = (Mode::Reading, None)
                }
                (Mode::Writing(draft), Err(error)) => {
                    draft.is_saving = false;
                    cx.change(|state| state.show_error(error));
                }
                _ => {}
            }
        });
        cx.run(match &draft.on {
            Noted::Note(note) => {
                let request = ReviewEditNote { target, note: *note, text: Some(text) };
                Call::with(server, op::ReviewEditNote(request), move |state, it| {
                    saved(state, it.map(drop))
                })
            }
            Noted::Lines { trees, path, first, last } => {
                let (path, trees) = (path.clone(), Some(trees.clone()));
                let request =
                    ReviewNote { target, path, spot: *first, last_line: Some(*last), text, trees };
                Call::with(server, op::ReviewNote(request), move |state, it| {
                    saved(state, it.map(drop))
                })
            }
        });
    }

    /// A viewed file folds, and the cursor goes on to the next that is not.
    fn mark_viewed(&mut self, cx: &mut Context) -> Option<()> {
        let (index, trees) = (self.cursor.file()?, self.document.review.trees.clone());
        let file = self.document.files.get_mut(&index)?;
        file.viewed = !file.viewed;
        let (path, viewed) = (file.path.clone(), file.viewed);
        self.document.folded.remove(&path);
        let next = (index..).find(|it| self.document.files.get(it).is_none_or(|it| !it.viewed));
        self.go_to_file(
            next.filter(|it| *it < self.document.review.size.file_count).unwrap_or(index),
        );
        self.change(
            op::ReviewMark(ReviewMark { target: self.target(cx.state), trees, path, viewed }),
            cx,
        );
        Some(())
    }

    fn find(&mut self, backward: bool, cx: &mut Context) {
        if self.query.is_empty() {
            return;
        }
        let request = ReviewFind {
            target: self.target(cx.state),
            trees: self.document.review.trees.clone(),
            text: self.query.clone(),
            path: self.document.file_at(self.cursor).map(|it| it.path.clone()).unwrap_or_default(),
            after: self.spot_at(self.cursor),
            backward,
        };
        let found =
            cx.id.callback(|it: &mut Self, reply: ReviewFoundReply, cx| match reply.found {
                Some(Found { path, spot }) if matches!(it.mode, Mode::Reading) => {
                    it.goal = Some(Goal { path, spot })
                }
                Some(_) => {}
                None => {
                    let query = it.query.clone();
                    cx.change(move |state| {
                        state.toast(Tone::Plain, "Not in the changes", &query, None)
                    });
                }
            });
        cx.run(Call::then(self.pane.server, op::ReviewFind(request), found));
    }

    /// The question about the file under the cursor.
    fn approval_here(&self) -> Option<&Approval> {
        let file = self.document.file_at(self.cursor)?;
        let is_named = |path: &String| *path == file.path || Some(path) == file.old_path.as_ref();
        self.document.review.approvals.iter().find(|it| it.paths.iter().any(is_named))
    }

    /// Only a yes that is given in one of the question's own files needs no second look.
    fn answer(&self, typed: char, cx: &mut Context) -> Option<()> {
        let approval = self.approval_here().or(self.document.review.approvals.first())?;
        let call = decide(self.pane.server, self.target(cx.state), &approval.decision_id, typed);
        let (title, verb) =
            if typed == 'y' { ("Accept this?", "accept") } else { ("Reject this?", "reject") };
        match self.approval_here().filter(|_| typed == 'y') {
            Some(_) => cx.run(call),
            None => cx.open(Confirm::new(title, vec![approval.text.clone()], verb, call)),
        }
        Some(())
    }

    fn edit(&mut self, cx: &mut Context) -> Option<()> {
        let note = self.document.notes_at(self.cursor).pop();
        let path = self
            .document
            .file_at(self.cursor)
            .map(|it| &it.path)
            .or(note.map(|it| &it.path))?
            .clone();
        let below =
            self.document.walk(self.cursor, false).take_while(|it| it.part == self.cursor.part);
        let mut lines =
            below.take(MAX_ROWS_PASSED).filter_map(|it| self.document.row_at(it)?.spot());
        let line =
            lines.find(|it| !it.old).map(|it| it.line).or(note.map(|it| it.line)).unwrap_or(1);
        let request = ReviewOpen { target: self.target(cx.state), path, line };
        cx.run(Call::new(self.pane.server, op::ReviewOpen(request)));
        self.mode = Mode::Editing(None);
        Some(())
    }

    fn read_log(&self, cx: &mut Context) -> Option<()> {
        let check = self.document.review.failures.first()?.check.clone();
        let (pane_id, title) = (self.target(cx.state), format!("The log of {check}"));
        let request = WorkLog { pane_id, check: Some(check), evidence_id: None, decision_id: None };
        let view = cx.id.callback(move |_: &mut Self, reply: WorkTextReply, cx| {
            if cx.is_on_top {
                cx.open(Viewer::new(Content::Log, title.clone(), reply.text));
            }
        });
        cx.run(Call::then(self.pane.server, op::WorkLog(request), view));
        Some(())
    }

    /// From then on the review shows only the answer. The server knows of a note that was only just saved.
    fn send(&self, cx: &mut Context) {
        let (server, target) = (self.pane.server, self.target(cx.state));
        if self.unsent_notes() == 0 && !self.document.review.failures.is_empty() {
            let request = op::WorkSendFailure(WorkTarget { pane_id: target });
            return cx.run(Call::announced(server, request, "Failure sent"));
        }
        let sent = cx.id.callback(|it: &mut Self, _, cx| {
            if matches!(it.mode, Mode::Reading) {
                it.change_scope(Scope::Since(Since::Reviewed));
            }
            cx.change(|state| state.toast(Tone::Good, "Notes sent", "", None));
        });
        cx.run(Call::then(server, op::ReviewSend(ReviewEnd { target, seen: self.seen() }), sent));
    }

    fn discard(&self, cx: &mut Context) {
        let undo = self.status(cx.state).is_some_and(|it| it.discarded);
        let request = op::ReviewDiscard(ReviewDiscard { target: self.target(cx.state), undo });
        match undo {
            true => self.change(request, cx),
            false => cx.run(self.ending(request, "Discarded, until `muster clean` removes it", cx)),
        }
    }

    /// The keys that matter most where the cursor is, in that order.
    pub(super) fn hints(&self, state: &State) -> Vec<Hint> {
        match self.mode {
            Mode::Reading | Mode::Editing(_) => {}
            Mode::Writing(_) => {
                return vec![
                    Hint::press(Key::ENTER, "save the note"),
                    Hint::press(Key::ESCAPE, "cancel"),
                ];
            }
            _ => return vec![Hint::press(Key::ESCAPE, "back to the review")],
        }
        let (document, status) = (&self.document, self.status(state));
        let (shown, row) = (&document.review, document.row_at(self.cursor));
        let file = document.file_at(self.cursor);
        let has_note = !document.notes_at(self.cursor).is_empty();
        let is_discarded = status.is_some_and(|it| it.discarded);
        let landing = state.landing(self.pane);
        let has_landed =
            landing.is_some_and(|it| it.state == muster_protocol::api::LandingState::Landed);
        let press = Key::Char;
        let offers = [
            (press('y'), "accept", !shown.approvals.is_empty()),
            (press('n'), "reject", !shown.approvals.is_empty() && self.query.is_empty()),
            (press('n'), "next match", !self.query.is_empty()),
            (
                press('c'),
                if self.anchor.is_some() { "note on these" } else { "note" },
                file.is_some(),
            ),
            (press('s'), "send notes", self.unsent_notes() > 0),
            (press('s'), "send failure", self.unsent_notes() == 0 && !shown.failures.is_empty()),
            (press('B'), "back to verified", status.is_some_and(|it| it.last_verified.is_some())),
            (Key::ENTER, "more", matches!(row, Some(DiffRow::Gap { .. }))),
            (Key::ENTER, "unfold", file.is_some_and(|it| document.is_folded(it))),
            (Key::ENTER, "go to it", has_note && file.is_none()),
            (press('x'), "delete note", has_note),
            (press('m'), "viewed", file.is_some()),
            (press('L'), "land", shown.is_branch && shown.size.file_count > 0 && !has_landed),
            (press('d'), "done", true),
            (
                press('D'),
                if is_discarded { "keep" } else { "discard" },
                shown.is_branch && !has_landed,
            ),
            (press('t'), "turns", true),
            (press('q'), "close", true),
            (press(']'), "next file", shown.size.file_count > 1),
            (press('v'), "range", row.is_some()),
            (press('/'), "search", true),
            (press('e'), "edit", file.is_some()),
            (press('+'), "context", file.is_some()),
            (press('a'), "agent", true),
        ];
        Hint::offered(offers)
    }
}
