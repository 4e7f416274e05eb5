//! Asking the server for what is on screen and a little beyond, and for nothing else.

use std::collections::{HashMap, HashSet};

use muster_protocol::api::{
    self, ApiError, FilePage, LinePage, ReviewFiles, ReviewLines, ReviewReply, ReviewShow, Since,
    Spot, op,
};
use muster_session::Ruling;

use super::document::{Edition, Place};
use super::{Goal, Mode, Review, Scope};
use crate::dialog::Context;
use crate::state::{Call, State};

const FILES_PER_PAGE: usize = 100;
/// Rows beyond each edge of the screen that are asked for ahead of the cursor.
const READ_AHEAD: usize = 10;
const MAX_FILES_ASKED_AT_ONCE: usize = 6;

/// The facts that a review follows. Edits in the middle of a turn are not among them, so that the
/// text holds still under the reader.
#[derive(PartialEq)]
struct Occasion {
    revision: Option<u64>,
    ruling: Option<Ruling>,
    decisions: Vec<String>,
    is_busy: bool,
}

#[derive(Default)]
pub struct Requests {
    /// Grows with each change of scope. Replies from before that are dropped.
    round: u64,
    shown_for: Option<Occasion>,
    is_asking_review: bool,
    is_asking_files: bool,
    asking_lines: HashSet<String>,
    /// Why a file's lines did not come; under the empty path, the list's. They are not asked for again.
    pub refused: HashMap<String, String>,
    /// The file endings whose grammar the server has ready. Other files come without colours first.
    known_endings: HashSet<String>,
}

impl Requests {
    pub fn anew(&mut self) -> Self {
        let known_endings = std::mem::take(&mut self.known_endings);
        Self { round: self.round + 1, known_endings, ..Self::default() }
    }

    pub fn reload(&mut self) {
        self.shown_for = None;
        self.refused.clear();
    }
}

fn ending(path: &str) -> &str {
    path.rsplit(['.', '/']).next().unwrap_or(path)
}

impl Review {
    /// Makes a request whose reply counts only while the scope is the same.
    fn ask<O: api::Operation>(
        &self,
        cx: &mut Context,
        operation: O,
        receive: impl Fn(&mut Self, Result<O::Reply, ApiError>) + 'static,
    ) {
        let round = self.requests.round;
        let callback = cx.id.callback(move |review: &mut Self, reply, _| {
            if review.requests.round == round {
                receive(review, reply);
            }
        });
        cx.run(Call::with(self.pane.server, operation, callback));
    }

    pub(super) fn fetch(&mut self, cx: &mut Context) {
        if !cx.state.server(self.pane.server).is_up() {
            return self.requests.reload();
        }
        self.fetch_review(cx);
        if self.loaded == Some(Ok(())) {
            self.fetch_files(cx);
            self.fetch_lines(cx);
        }
    }

    fn occasion(&self, state: &State) -> Occasion {
        let facts = state.facts(self.pane);
        let work = facts.and_then(|it| it.work.as_ref());
        Occasion {
            revision: work.and_then(|it| Some(it.review.as_ref()?.revision)),
            ruling: work.map(|it| it.ruling.clone()),
            decisions: facts.iter().flat_map(|it| &it.decisions).map(|it| it.id.clone()).collect(),
            is_busy: self.agent_is_busy(state),
        }
    }

    fn fetch_review(&mut self, cx: &mut Context) {
        let occasion = Some(self.occasion(cx.state));
        let is_held = matches!(self.mode, Mode::Writing(_)) || self.anchor.is_some();
        if self.requests.is_asking_review || self.requests.shown_for == occasion || is_held {
            return;
        }
        (self.requests.shown_for, self.requests.is_asking_review) = (occasion, true);
        let (since, turn) = match self.scope {
            Scope::Since(since) => (since, None),
            Scope::Turn(number) => (Since::Base, Some(number)),
        };
        let near = self.document.file_at(self.cursor).map(|it| it.path.clone());
        let (target, limit) = (self.target(cx.state), Some(FILES_PER_PAGE));
        self.ask(
            cx,
            op::ReviewShow(ReviewShow { target, since, turn, limit, near }),
            Self::take_review,
        );
    }

    /// The cursor stays in its file, wherever the list has that now.
    fn take_review(&mut self, reply: Result<ReviewReply, ApiError>) {
        self.requests.is_asking_review = false;
        let review = match reply {
            Ok(reply) => reply.review,
            Err(error) => return self.loaded = Some(Err(error.message)),
        };
        if review.trees != self.document.review.trees {
            self.requests.refused.clear();
        }
        let paths =
            [self.cursor, self.top].map(|it| self.document.file_at(it).map(|it| it.path.clone()));
        self.document.take_review(review);
        for (place, path) in [&mut self.cursor, &mut self.top].into_iter().zip(paths) {
            match path.map(|path| self.document.position_of(&path)) {
                Some(Some(file)) => place.part = file + 1,
                Some(None) => place.row = 0,
                None => {}
            }
        }
        self.anchor.take_if(|anchor| anchor.part != self.cursor.part);
        self.loaded = Some(Ok(()));
    }

    fn fetch_files(&mut self, cx: &mut Context) {
        let (document, rows) = (&self.document, usize::from(cx.state.host.size.rows));
        let unlisted_goal =
            self.goal.as_ref().filter(|it| document.position_of(&it.path).is_none());
        let near = unlisted_goal.map(|it| it.path.clone());
        let end = self.cursor.part.saturating_add(rows).min(document.review.size.file_count);
        let lacking = (self.cursor.part.saturating_sub(rows)..end)
            .find(|it| !document.files.contains_key(it));
        let is_stopped = self.requests.is_asking_files || self.requests.refused.contains_key("");
        if is_stopped || near.is_none() && lacking.is_none() {
            return;
        }
        self.requests.is_asking_files = true;
        let (trees, sought) = (document.review.trees.clone(), near.clone());
        let offset = lacking.unwrap_or(0) / FILES_PER_PAGE * FILES_PER_PAGE;
        let target = self.target(cx.state);
        let request =
            ReviewFiles { target, trees: trees.clone(), offset, near, limit: FILES_PER_PAGE };
        self.ask(cx, op::ReviewFiles(request), move |review, reply| {
            review.requests.is_asking_files = false;
            match reply.map(|it| it.page) {
                _ if review.document.review.trees != trees => {}
                Ok(FilePage { offset, files }) if !files.is_empty() => {
                    let is_absent = |path: &String| files.iter().all(|it| it.path != *path);
                    review
                        .goal
                        .take_if(|it| Some(&it.path) == sought.as_ref() && is_absent(&it.path));
                    review.document.files.extend((offset..).zip(files));
                }
                reply => {
                    let why = reply.err().map(|it| it.message).unwrap_or_default();
                    review.requests.refused.insert(String::new(), why);
                }
            }
        });
    }

    /// Goes as near to the goal as what has come allows.
    pub(super) fn approach_goal(&mut self) {
        let Some(Goal { path, spot }) = &self.goal else { return };
        let Some(file) = self.document.position_of(path) else { return };
        self.document.folded.insert(path.clone(), false);
        let heading = Place::heading_of(file);
        match self.document.row_holding(path, *spot).filter(|_| self.is_current(heading)) {
            Some(row) => {
                self.on_old_side = spot.old;
                self.jump_to(Place { row, ..heading });
            }
            None if self.cursor.part != heading.part => self.cursor = heading,
            None => {}
        }
    }

    /// Moves the cursor, and if it leaves the screen, shows what surrounds it.
    pub(super) fn jump_to(&mut self, place: Place) {
        if !self.visible.contains(&place) {
            self.top = self.document.stepped(place, -(self.visible.len() as isize / 3));
        }
        self.move_to(place);
    }

    fn is_current(&self, place: Place) -> bool {
        let known = self.document.file_at(place).zip(self.document.lines_at(place));
        known.is_some_and(|(file, lines)| lines.edition == self.document.edition_of(file))
    }

    fn fetch_lines(&mut self, cx: &mut Context) {
        self.document.forget_far_from(self.cursor);
        let beyond = |edge: Option<&Place>, backward| {
            let rows = edge.into_iter().flat_map(|it| self.document.walk(*it, backward));
            Vec::from_iter(rows.skip(1).take(READ_AHEAD))
        };
        let (above, below) =
            (beyond(self.visible.first(), true), beyond(self.visible.last(), false));
        let mut wanted = [&above[..], &self.visible, &below].concat();
        wanted.sort();
        for places in wanted.chunk_by(|a, b| a.part == b.part) {
            if self.requests.asking_lines.len() < MAX_FILES_ASKED_AT_ONCE {
                self.fetch_rows(places, cx);
            }
        }
    }

    /// `places` are rows of one file, in order.
    fn fetch_rows(&mut self, places: &[Place], cx: &mut Context) -> Option<()> {
        let (document, first) = (&self.document, *places.first()?);
        let file = document.file_at(first).filter(|it| !document.is_folded(it))?;
        let (path, requests) = (file.path.clone(), &self.requests);
        if requests.asking_lines.contains(&path) || requests.refused.contains_key(&path) {
            return None;
        }
        let wants_colors = !cx.state.host.monochrome;
        let mut colors = wants_colors && requests.known_endings.contains(ending(&path));
        let rows = || places.iter().copied().filter(|it| it.row > 0);
        let goal = self.goal.as_ref().filter(|it| it.path == path).map(|it| it.spot);
        let screenful = usize::from(cx.state.host.size.rows) + 2 * READ_AHEAD;
        let (mut from, mut limit, mut near) = (first.row, screenful, goal);
        if !self.is_current(first) {
            near = goal.or(self.spot_at(self.cursor).filter(|_| self.cursor.part == first.part));
        } else if let Some(lacking) = rows().find(|it| document.row_at(*it).is_none()) {
            // Going up, the rows to come are those before.
            let is_upward = rows().any(|it| it > lacking && document.row_at(it).is_some());
            let last = rows().rfind(|it| document.row_at(*it).is_none())?;
            from = if is_upward { (last.row + 1).saturating_sub(screenful) } else { lacking.row };
        } else if goal.is_none() {
            from = rows().find(|it| wants_colors && !document.is_colored(*it))?.row;
            (limit, colors) = (places.last()?.row + 1 - from, true);
        }
        let edition = document.edition_of(file);
        let Edition { trees, shape } = edition.clone();
        let (target, offset) = (self.target(cx.state), from.saturating_sub(1));
        let request =
            ReviewLines { target, trees, path: path.clone(), shape, offset, near, limit, colors };
        self.requests.asking_lines.insert(path.clone());
        self.ask(cx, op::ReviewLines(request), move |review, reply| {
            review.requests.asking_lines.remove(&path);
            match reply {
                Ok(reply) => review.take_page(&path, edition.clone(), reply.page, colors, near),
                Err(error) => {
                    review.requests.shown_for.take_if(|_| error.code == "review_outdated");
                    review.requests.refused.insert(path.clone(), error.message);
                }
            }
        });
        Some(())
    }

    /// The cursor stays on its line, and that where it is on the screen.
    fn take_page(
        &mut self,
        path: &str,
        edition: Edition,
        page: LinePage,
        colors: bool,
        near: Option<Spot>,
    ) {
        self.requests.known_endings.extend(colors.then(|| ending(path).to_owned()));
        let is_here = self.document.file_at(self.cursor).is_some_and(|it| it.path == path);
        let was_guessed = !self.document.lines.contains_key(path);
        let is_new = self.document.lines.get(path).is_none_or(|it| it.edition != edition);
        let was_at_end =
            self.cursor.row > 0 && self.cursor.row + 1 == self.document.length(self.cursor.part);
        let spot = self.spot_at(self.cursor);
        let rows_above = self.visible.iter().position(|it| *it == self.cursor).unwrap_or(0);
        self.document.take_page(path, edition, page, colors);
        let is_absent = |it: &Goal| self.document.row_holding(path, it.spot).is_none();
        self.goal.take_if(|it| it.path == path && Some(it.spot) == near && is_absent(it));
        if !is_here || !is_new {
            return;
        }
        let row = spot.and_then(|spot| self.document.row_holding(path, spot));
        if let Some(row) = row.or((was_guessed && was_at_end).then_some(usize::MAX)) {
            self.cursor = self.document.nearest(Place { row, ..self.cursor });
            self.top = self.document.stepped(self.cursor, -(rows_above as isize));
            self.anchor = None;
        }
    }
}
