//! A review as one long page, of which only the parts that were looked at are here.
//!
//! ```text
//! part 0   a heading, then a row for each note      (no rows without notes)
//! part 1   the first file's heading, then its rows
//! part 2   …
//! ```

use std::collections::{BTreeMap, HashMap};

use muster_protocol::api::{
    DiffRow, DiffShape, FileChange, FileRole, LinePage, Note, Review, ReviewedFile, Spot, Trees,
};

/// Rows far from the screen are forgotten beyond these numbers.
const MAX_KEPT_FILES: usize = 100;
const MAX_KEPT_ROWS: usize = 1000;
const MAX_OPENED_RANGES: usize = 200;

/// Row 0 of a part is its heading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub part: usize,
    pub row: usize,
}

impl Place {
    pub fn heading_of(file: usize) -> Self {
        Self { part: file + 1, row: 0 }
    }

    /// Its file's position in the list.
    pub fn file(self) -> Option<usize> {
        self.part.checked_sub(1)
    }
}

/// All that decides which rows a file has.
#[derive(Clone, PartialEq)]
pub struct Edition {
    pub trees: Trees,
    pub shape: DiffShape,
}

/// Some rows of one file. Those of an earlier edition stay on screen until the next have come.
pub struct Lines {
    pub edition: Edition,
    total: usize,
    /// By [`Place::row`], each with whether it has its syntax colours.
    rows: BTreeMap<usize, (DiffRow, bool)>,
}

#[derive(Default)]
pub struct Document {
    /// Less its files, which are in `files` by their positions.
    pub review: Review,
    pub files: BTreeMap<usize, ReviewedFile>,
    pub lines: HashMap<String, Lines>,
    /// The files that were folded or unfolded by hand.
    pub folded: HashMap<String, bool>,
    opened: HashMap<String, Vec<(u32, u32)>>,
    pub side_by_side: bool,
    pub context: Option<u32>,
    /// For each note, the row of its file under which it stands.
    note_rows: Vec<Option<usize>>,
}

impl Document {
    pub fn take_review(&mut self, mut review: Review) {
        if review.trees != self.review.trees {
            self.opened.clear();
        }
        self.files = (review.offset..).zip(std::mem::take(&mut review.files)).collect();
        self.review = review;
        self.place_notes();
    }

    pub fn take_page(&mut self, path: &str, edition: Edition, page: LinePage, is_colored: bool) {
        if self.lines.get(path).is_none_or(|it| it.edition != edition) {
            self.lines.insert(path.to_owned(), Lines { edition, total: 0, rows: BTreeMap::new() });
        }
        if let Some(lines) = self.lines.get_mut(path) {
            lines.total = page.total;
            lines.rows.retain(|row, _| row.abs_diff(page.offset) < MAX_KEPT_ROWS);
            let rows = page.rows.into_iter().map(|row| (row, is_colored));
            lines.rows.extend((page.offset.saturating_add(1)..).zip(rows));
        }
        self.place_notes();
    }

    pub fn forget_far_from(&mut self, place: Place) {
        if self.lines.len() > 2 * MAX_KEPT_FILES {
            let first = place.part.saturating_sub(MAX_KEPT_FILES / 2);
            let near =
                Vec::from_iter(self.files.range(first..).take(MAX_KEPT_FILES).map(|it| it.1));
            self.lines.retain(|path, _| near.iter().any(|it| it.path == *path));
        }
    }

    pub fn file_at(&self, place: Place) -> Option<&ReviewedFile> {
        self.files.get(&place.file()?)
    }

    pub fn position_of(&self, path: &str) -> Option<usize> {
        self.files.iter().find(|it| it.1.path == path).map(|it| *it.0)
    }

    pub fn lines_at(&self, place: Place) -> Option<&Lines> {
        self.lines.get(&self.file_at(place)?.path)
    }

    pub fn row_at(&self, place: Place) -> Option<&DiffRow> {
        self.lines_at(place)?.rows.get(&place.row).map(|it| &it.0)
    }

    pub fn is_colored(&self, place: Place) -> bool {
        self.lines_at(place).and_then(|it| it.rows.get(&place.row)).is_some_and(|it| it.1)
    }

    pub fn row_holding(&self, path: &str, spot: Spot) -> Option<usize> {
        self.lines.get(path)?.rows.iter().find(|it| it.1.0.holds(spot)).map(|it| *it.0)
    }

    pub fn is_folded(&self, file: &ReviewedFile) -> bool {
        let by_hand = self.folded.get(&file.path).copied();
        by_hand.unwrap_or(file.viewed || file.role == FileRole::Generated)
    }

    /// Shows these unchanged lines too.
    pub fn open(&mut self, path: &str, first: u32, last: u32) {
        let opened = self.opened.entry(path.to_owned()).or_default();
        opened.insert(0, (first, last));
        opened.truncate(MAX_OPENED_RANGES);
    }

    /// The edition that the screen should show. A line with a note is never hidden.
    pub fn edition_of(&self, file: &ReviewedFile) -> Edition {
        let noted =
            self.notes_on(&file.path).map(|it| (it.last_line.saturating_sub(2), it.last_line));
        let opened = self.opened.get(&file.path).into_iter().flatten().copied();
        let has_two_sides = matches!(file.change, FileChange::Modified | FileChange::Renamed);
        let shape = DiffShape {
            side_by_side: self.side_by_side && has_two_sides,
            context: self.context,
            opened: opened.chain(noted).collect(),
        };
        Edition { trees: self.review.trees.clone(), shape }
    }

    pub fn notes_on<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Note> {
        self.review.notes.iter().filter(move |it| it.path == path)
    }

    /// The note that a row of part 0 lists, or those that stand under a row of a file.
    pub fn notes_at(&self, place: Place) -> Vec<&Note> {
        let Some(file) = self.file_at(place) else {
            let listed = place.row.checked_sub(1).filter(|_| place.part == 0);
            return Vec::from_iter(listed.and_then(|at| self.review.notes.get(at)));
        };
        let placed = self.review.notes.iter().zip(&self.note_rows);
        placed
            .filter(|it| it.0.path == file.path && *it.1 == Some(place.row))
            .map(|it| it.0)
            .collect()
    }

    fn place_notes(&mut self) {
        let row_of = |note: &Note| row_of_note(note, self.lines.get(&note.path)?);
        self.note_rows = self.review.notes.iter().map(row_of).collect();
    }

    pub fn parts(&self) -> usize {
        self.review.size.file_count.saturating_add(1)
    }

    /// Of a file whose rows have not come yet, it is a guess.
    pub fn length(&self, part: usize) -> usize {
        match self.file_at(Place { part, row: 0 }) {
            None if part == 0 => {
                self.review.notes.len() + usize::from(!self.review.notes.is_empty())
            }
            Some(file) if !self.is_folded(file) => {
                let guess = file.added.saturating_add(file.removed) as usize;
                self.lines.get(&file.path).map_or(guess, |it| it.total).saturating_add(1)
            }
            _ => usize::from(part < self.parts()),
        }
    }

    pub fn after(&self, Place { part, row }: Place) -> Option<Place> {
        match row + 1 < self.length(part) {
            true => Some(Place { part, row: row + 1 }),
            false => (part + 1 < self.parts()).then_some(Place { part: part + 1, row: 0 }),
        }
    }

    pub fn before(&self, Place { part, row }: Place) -> Option<Place> {
        if let Some(row) = row.checked_sub(1) {
            return Some(Place { part, row });
        }
        let part = part.checked_sub(1)?;
        Some(Place { part, row: self.length(part).checked_sub(1)? })
    }

    /// `place` and all that follow it, or with `backward`, precede it.
    pub fn walk(&self, place: Place, backward: bool) -> impl Iterator<Item = Place> {
        let step = move |it: &Place| if backward { self.before(*it) } else { self.after(*it) };
        std::iter::successors(Some(place).filter(|it| it.row < self.length(it.part)), step)
    }

    pub fn stepped(&self, place: Place, step: isize) -> Place {
        match step {
            isize::MIN => self.nearest(Place::default()),
            isize::MAX => self.nearest(Place { part: usize::MAX, row: usize::MAX }),
            _ => self.walk(place, step < 0).take(step.unsigned_abs() + 1).last().unwrap_or(place),
        }
    }

    /// The nearest place that there is.
    pub fn nearest(&self, place: Place) -> Place {
        let part = place.part.min(self.parts() - 1);
        match self.length(part).checked_sub(1) {
            Some(last) => Place { part, row: place.row.min(last) },
            None => Place { part: usize::from(self.parts() > 1), row: 0 },
        }
    }
}

fn row_of_note(note: &Note, lines: &Lines) -> Option<usize> {
    let rows = || lines.rows.iter().map(|(at, row)| (*at, &row.0));
    let at_line = rows().find(|it| it.1.holds(Spot { line: note.last_line, old: false }));
    // Lines that were taken from the end of a file leave no line behind them.
    let is_beyond = |row: &DiffRow| row.spot().is_some_and(|it| it.old || it.line < note.last_line);
    let last = lines.rows.get(&lines.total).is_none_or(|it| is_beyond(&it.0));
    let is_at_end = last && (lines.total == 0 || lines.rows.contains_key(&lines.total));
    let near = at_line.map(|it| it.0).or(is_at_end.then_some(lines.total))?;
    let is_quoted = |row: &DiffRow| matches!(row, DiffRow::Change { old: Some(old), .. } if Some(&old.text) == note.quote.last());
    let removed = rows().filter(|it| note.on_removed && is_quoted(it.1)).map(|it| it.0);
    removed.min_by_key(|at| at.abs_diff(near)).or(Some(near))
}
