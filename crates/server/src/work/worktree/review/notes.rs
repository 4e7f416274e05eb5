//! Writing and sending notes, and reading the files through which they follow their lines.

use std::collections::HashMap;
use std::path::Path;

use muster_ledger::{Delta, Error, Result, Side};
use muster_protocol::api::*;
use muster_review::{Anchor, Notes, Version};
use muster_session::TerminalId;

use super::Worktree;

/// What the notes themselves refuse is the caller's mistake, which no command mends.
type Refusable<T> = Result<std::result::Result<T, ApiError>>;

impl Worktree {
    /// The notes as they stand in another tree.
    pub(super) fn notes_at(&self, notes: &Notes, tree: &str) -> Result<Notes> {
        let (mut notes, mut differences) = (notes.clone(), HashMap::new());
        for anchor in notes.anchors().filter(|it| it.tree != tree) {
            if !differences.contains_key(&anchor.tree) {
                differences.insert(anchor.tree.clone(), self.project.deltas(&anchor.tree, tree)?);
            }
            let deltas = &differences[&anchor.tree];
            let was_it = |it: &&Delta| it.old.as_ref().is_some_and(|old| old.path() == anchor.path);
            let found =
                deltas.iter().find(was_it).or(deltas.iter().find(|it| it.path() == anchor.path));
            let Some(Delta { old, new }) = found else {
                anchor.stay(tree);
                continue;
            };
            let read = self.project.read_sides(&[old.as_ref(), new.as_ref()])?;
            let path = new.as_ref().map_or_else(|| anchor.path.clone(), Side::path);
            let contents = new.as_ref().map(|_| read[1].as_deref().unwrap_or_default());
            anchor.follow(read[0].as_deref(), Version { tree, path: &path, contents });
        }
        Ok(notes)
    }

    /// Placed in the tree that is `shown`, with what has become of them by `now`.
    pub(super) fn notes_to_show(&self, notes: &Notes, shown: &str, now: &str) -> Result<Vec<Note>> {
        let mut placed = self.notes_at(notes, shown)?.list();
        if shown != now {
            let latest = self.notes_at(notes, now)?.list();
            for note in &mut placed {
                note.state =
                    latest.iter().find(|it| it.id == note.id).map_or(note.state, |it| it.state);
            }
        }
        Ok(placed)
    }

    pub fn add_note(&mut self, pane: TerminalId, request: ReviewNote) -> Refusable<Note> {
        let ReviewNote { path, mut spot, last_line, text, trees, .. } = request;
        let mut record = self.load_review(pane)?;
        let trees = match trees {
            Some(trees) => trees,
            None => {
                let to = self.present_tree()?;
                Trees { from: self.review_base(pane, &record, &to)?.0, to }
            }
        };
        let in_project =
            Path::new(&path).strip_prefix(&self.project.root).ok().and_then(Path::to_str);
        let path = in_project.unwrap_or(&path).trim_start_matches("./");
        let comparison = self.comparison(pane, trees.clone())?;
        let [old, new] = match comparison.file(path) {
            Ok(file) => {
                spot.old |= file.delta.new.is_none();
                comparison.texts(file)?.unwrap_or_default()
            }
            Err(_) => {
                let missing =
                    || Error::new("file_not_found", format!("the project has no file {path:?}"));
                let unchanged = self.project.read_kept(&trees.to, path)?.ok_or_else(missing)?;
                [unchanged.clone(), unchanged]
            }
        };
        let version = Version { tree: &trees.to, path, contents: Some(&new) };
        let anchor = Anchor::new(&old, version, spot, last_line.unwrap_or(spot.line));
        let note = match anchor.and_then(|anchor| record.notes.add(anchor, &text)) {
            Ok(note) => note,
            refused => return Ok(refused),
        };
        self.project.keep(&trees.to)?;
        self.store_review(pane, record).map(|()| Ok(note))
    }

    pub fn edit_note(&mut self, pane: TerminalId, id: u32, text: Option<&str>) -> Refusable<()> {
        let mut record = self.load_review(pane)?;
        let edited = record.notes.edit(id, text);
        self.store_review(pane, record).map(|()| edited)
    }

    /// The prompt for the unsent notes, with their lines as they are now, and their ids.
    pub fn notes_to_send(&mut self, pane: TerminalId) -> Result<(String, Vec<u32>)> {
        let (tree, mut record) = (self.present_tree()?, self.load_review(pane)?);
        record.notes = self.notes_at(&record.notes, &tree)?;
        let none = || {
            Error::new("no_notes", "no note is waiting")
                .remedy("muster review note NAME PATH:LINE TEXT")
        };
        let prompt = record.notes.prompt().ok_or_else(none)?;
        self.store_review(pane, record).map(|()| prompt)
    }

    pub fn notes_sent(
        &mut self,
        pane: TerminalId,
        ids: &[u32],
        seen: Option<String>,
    ) -> Result<()> {
        let mut record = self.load_review(pane)?;
        record.notes.sent(ids);
        let marked = self.mark_reviewed(pane, &mut record, seen);
        self.store_review(pane, record).and(marked)
    }

    pub fn notes_missed(&mut self, pane: TerminalId, ids: &[u32]) {
        self.keep_review(pane, |_, record| {
            record.notes.missed(ids);
            record.waiting_since_unix_ms = Some(muster_os::now_unix_ms());
            Ok(())
        });
    }
}
