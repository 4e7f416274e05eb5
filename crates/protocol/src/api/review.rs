//! Reviewing an agent's work, and its turns. Each `target` is an agent's name or a pane's id.
//!
//! A diff is read in parts. `review.show` names two trees, and the other methods page through the
//! difference between those, so that pages fit together while the agent goes on working.

use muster_session::{DiffSize, Ruling};

use super::*;

operations! {
    /// List the files that an agent's work has changed, with the notes on them.
    "review.show" ReviewShow(ReviewShow) -> ReviewReply, Reads, |_| Nothing;
    /// Read a page of a review's list of files.
    "review.files" ReviewFiles(ReviewFiles) -> ReviewFilesReply, Reads, |_| Nothing;
    /// Read a page of one file's diff.
    "review.lines" ReviewLines(ReviewLines) -> ReviewLinesReply, Reads, |_| Nothing;
    /// Read a review's whole diff, as git writes it.
    "review.patch" ReviewPatch(ReviewPatch) -> WorkTextReply, Reads, |_| Nothing;
    /// Search a review's diff.
    "review.find" ReviewFind(ReviewFind) -> ReviewFoundReply, Reads, |_| Nothing;
    /// Write a note on a line or a range of lines.
    "review.note" ReviewNote(ReviewNote) -> ReviewNoteReply, Changes, |_| Nothing;
    /// Reword or delete a note.
    "review.edit_note" ReviewEditNote(ReviewEditNote) -> OkReply, Changes, |_| Nothing;
    /// Mark a file as viewed, or as not viewed.
    "review.mark" ReviewMark(ReviewMark) -> OkReply, Changes, |_| Nothing;
    /// Send the unsent notes to the agent as one prompt, once it is free.
    "review.send" ReviewSend(ReviewEnd) -> ReviewSentReply, Changes, |it| Pane(&it.target);
    /// End a review, which takes it out of the inbox.
    "review.done" ReviewDone(ReviewEnd) -> OkReply, Changes, |it| Pane(&it.target);
    /// End a review, and mark its branch as unwanted. It deletes nothing.
    "review.discard" ReviewDiscard(ReviewDiscard) -> OkReply, Changes, |it| Pane(&it.target);
    /// Open a line of a reviewed file in the user's editor.
    "review.open" ReviewOpen(ReviewOpen) -> OkReply, Changes, |_| Popup;
    /// List the turns that changed files, with their verdicts.
    "turn.list" TurnList(AgentTarget) -> TurnListReply, Reads, |_| Nothing;
    /// Read what one turn changed.
    "turn.diff" TurnDiff(TurnDiff) -> WorkTextReply, Reads, |_| Nothing;
    /// Put the files back to how a turn left them, or undo that.
    "turn.restore" TurnRestore(TurnRestore) -> TurnRestoredReply, Changes, |it| Pane(&it.target);
}

replies! {
    "review" ReviewReply { #[serde(flatten)] review: Review }
    "review_files" ReviewFilesReply { #[serde(flatten)] page: FilePage }
    "review_lines" ReviewLinesReply { #[serde(flatten)] page: LinePage }
    "review_found" ReviewFoundReply { found: Option<Found> }
    "review_note" ReviewNoteReply { note: Note }
    "review_sent" ReviewSentReply { notes: usize, text: String }
    "turn_list" TurnListReply { turns: Vec<Turn> }
    "turn_restored" TurnRestoredReply { #[serde(flatten)] restored: Restored }
}

records! {
    #[derive(Default)]
    struct ReviewShow {
        target: String,
        since?: Since,
        /// Shows this one turn instead.
        turn?: Option<u32>,
        /// Without it, as many files are listed as fit a reply.
        limit?: Option<usize>,
        /// Lists the files around this path, and not the first ones.
        near?: Option<String>,
    }

    /// The git tree hashes of the two sides.
    #[derive(Default)]
    struct Trees { from: String, to: String }

    /// With `near`, the page is the one that holds that path, if any does.
    struct ReviewFiles {
        target: String,
        trees: Trees,
        offset?: usize,
        near?: Option<String>,
        limit: usize,
    }

    /// With `near`, the page has that line in its middle.
    #[derive(Default)]
    struct ReviewLines {
        target: String,
        trees: Trees,
        path: String,
        #[serde(flatten)]
        shape: DiffShape,
        offset?: usize,
        near?: Option<Spot>,
        limit: usize,
        /// Syntax colours take a moment for the first file of each language.
        colors?: bool,
    }

    /// Which rows a file's diff has.
    #[derive(Default)]
    struct DiffShape {
        /// A removed and an added line share a row.
        side_by_side?: bool,
        /// How many unchanged lines surround a change. The default is 3.
        context?: Option<u32>,
        /// More unchanged lines to show, as first and last numbers on the new side.
        opened?: Vec<(u32, u32)>,
    }

    /// A line of the new side, or with `old`, of the old.
    #[derive(Copy, Default, Eq)]
    struct Spot { line: u32, old?: bool }

    /// Finds the next line of the diff that holds `text`, in any case unless that has a capital.
    struct ReviewFind {
        target: String,
        trees: Trees,
        text: String,
        path: String,
        /// Without it, the search begins at the edge of the file.
        after?: Option<Spot>,
        backward?: bool,
    }

    /// Adds a note to the working files, or to those of `trees`.
    #[derive(Default)]
    struct ReviewNote {
        target: String,
        path: String,
        #[serde(flatten)]
        spot: Spot,
        last_line?: Option<u32>,
        text: String,
        trees?: Option<Trees>,
    }

    /// Rewords a note, which is then sent again. Without `text`, it deletes the note.
    struct ReviewEditNote { target: String, note: u32, text?: Option<String> }

    /// A mark lasts until the file changes.
    struct ReviewMark { target: String, trees: Trees, path: String, viewed: bool }

    /// `seen` is the tree that was reviewed. The default is the working files.
    struct ReviewEnd { target: String, seen?: Option<String> }

    #[derive(clap::Args)]
    struct ReviewDiscard {
        /// The agent's name, or the id of its pane
        target: String,
        /// Take the mark away
        #[arg(long)]
        undo?: bool,
    }

    struct ReviewPatch { target: String, trees: Trees }

    /// Opens the user's editor in a popup, on the server's machine.
    struct ReviewOpen { target: String, path: String, line: u32 }

    struct TurnDiff { target: String, number: u32 }

    #[derive(clap::Args)]
    struct TurnRestore {
        /// The agent's name, or the id of its pane
        target: String,
        /// The turn's number; 0 is how the files were before the first
        #[arg(required_unless_present = "undo")]
        number?: Option<u32>,
        /// Instead, bring back the files that the last restore replaced
        #[arg(long, conflicts_with = "number")]
        undo?: bool,
    }

    #[derive(Default)]
    struct Review {
        trees: Trees,
        /// What the files are compared with, such as `against main`.
        scope: String,
        #[serde(flatten)]
        size: DiffSize,
        /// How many of the files are marked as viewed.
        viewed: usize,
        /// How many files come before `files`.
        offset?: usize,
        /// In the order in which to read them.
        files: Vec<ReviewedFile>,
        notes: Vec<Note>,
        /// The open decisions about changed tests and protected paths.
        approvals: Vec<Approval>,
        /// The checks that fail on the working files.
        failures: Vec<CheckFailure>,
        /// The end of the log of the first of those.
        log_tail?: Option<String>,
        /// The work is in a linked worktree, so it can be landed or discarded.
        is_branch?: bool,
    }

    #[derive(Default)]
    struct ReviewedFile {
        path: String,
        /// What it was called, if it was renamed.
        old_path?: Option<String>,
        change: FileChange,
        added: u64,
        removed: u64,
        role?: FileRole,
        /// What its lines don't show, such as `binary, 12 KiB` or `now executable`.
        remark?: Option<String>,
        viewed?: bool,
    }

    struct FilePage { offset: usize, files: Vec<ReviewedFile> }

    /// `work.decide` answers it.
    struct Approval { decision_id: String, text: String, paths: Vec<String> }

    /// `tests` are those that its log names as failing.
    struct CheckFailure { check: String, tests?: Vec<String> }

    /// `total` counts the rows of the whole file.
    #[derive(Default)]
    struct LinePage { offset: usize, total: usize, rows: Vec<DiffRow> }

    /// `text` has no control characters. Ranges are offsets in its UTF-8 bytes.
    #[derive(Default)]
    struct DiffLine {
        number: u32,
        text: String,
        inks?: Vec<(u32, u32, Ink)>,
        changed?: Vec<(u32, u32)>,
        /// What the text doesn't show, such as `no newline at the end`.
        remark?: Option<String>,
    }

    struct Found { path: String, spot: Spot }

    struct Note {
        id: u32,
        path: String,
        /// Where its lines are now, or else where they were taken out.
        line: u32,
        last_line: u32,
        text: String,
        /// The lines as they were when the note was written.
        quote: Vec<String>,
        /// It is about lines that the reviewed change had removed.
        on_removed?: bool,
        state: NoteState,
    }

    struct Turn {
        number: u32,
        /// The last verdict on the files that it left; `unchecked` if the next turn came first.
        #[serde(flatten)]
        ruling: Ruling,
        failures?: Vec<CheckFailure>,
        /// Its prompt while the server remembers that, and else the files that it changed.
        title: String,
        #[serde(flatten)]
        size: DiffSize,
        ended_unix_ms: u64,
        /// The files that were too large for its checkpoint.
        too_large?: Vec<String>,
        /// The files were last left by this turn, or restored to it.
        current?: bool,
    }

    struct Restored {
        /// How many files were written or deleted.
        changed: usize,
        left: Vec<LeftFile>,
        /// An undo keeps the files that it replaced as a turn of their own, unless one holds them.
        saved_as?: Option<u32>,
    }

    /// A file that a restore did not touch, and why.
    struct LeftFile { path: String, reason: String }
}

variants! {
    #[serde(tag = "kind")]
    enum DiffRow {
        /// Unchanged lines that are left out, from `line` of the new side.
        Gap { line: u32, count: u32, heading?: String },
        Same { old_number: u32, new: DiffLine },
        Change { old?: Option<DiffLine>, new?: Option<DiffLine> },
    }
}

words! {
    #[derive(Default)]
    enum Since {
        /// All that the branch would land; in the main checkout, all since the agent began.
        #[default]
        Base,
        Reviewed,
        /// The start of the last turn that changed files.
        Turn,
    }

    #[derive(Default)]
    enum FileChange { Added, #[default] Modified, Deleted, Renamed }

    /// In the order of a review's list.
    #[derive(Default)]
    enum FileRole {
        /// It waits for a person's approval.
        Unapproved,
        Protected,
        /// A test that was there before.
        Test,
        #[default]
        Ordinary,
        /// A lock file, or another that a program wrote.
        Generated,
    }

    /// What a piece of code is. Clients choose the colours.
    enum Ink { Comment, String, Constant, Keyword, Type, Function }

    enum NoteState {
        Unsent,
        /// The agent has yet to answer.
        Sent,
        Changed,
        ChangedNearby,
        Unchanged,
        /// Its lines, or its file, are gone.
        Removed,
    }
}

impl FileChange {
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Deleted => 'D',
            Self::Renamed => 'R',
        }
    }
}

impl FileRole {
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Unapproved => Some("to accept"),
            Self::Protected => Some("protected"),
            Self::Test => Some("test"),
            Self::Ordinary => None,
            Self::Generated => Some("generated"),
        }
    }
}

impl NoteState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Unsent => "unsent",
            Self::Sent => "sent",
            Self::Changed => "changed",
            Self::ChangedNearby => "changed nearby",
            Self::Unchanged => "not changed",
            Self::Removed => "removed",
        }
    }
}

impl DiffRow {
    /// The line that stands for the row: the new one, if it has both.
    pub fn spot(&self) -> Option<Spot> {
        match self {
            Self::Same { new, .. } | Self::Change { new: Some(new), .. } => {
                Some(Spot { line: new.number, old: false })
            }
            Self::Change { old: Some(old), .. } => Some(Spot { line: old.number, old: true }),
            Self::Gap { line, .. } => Some(Spot { line: *line, old: false }),
            Self::Change { .. } => None,
        }
    }

    pub fn holds(&self, Spot { line, old }: Spot) -> bool {
        match self {
            Self::Gap { line: first, count, .. } => {
                !old && line.checked_sub(*first).is_some_and(|step| step < *count)
            }
            Self::Same { old_number, new } => line == if old { *old_number } else { new.number },
            Self::Change { old: before, new } => {
                if old { before } else { new }.as_ref().is_some_and(|it| it.number == line)
            }
        }
    }
}

impl ReviewedFile {
    /// What is to be said of it beside its lines.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        self.role.label().into_iter().chain(self.remark.as_deref())
    }
}

impl Note {
    /// Such as `12` or `12-20`.
    pub fn lines(&self) -> String {
        match self.last_line > self.line {
            true => format!("{}-{}", self.line, self.last_line),
            false => self.line.to_string(),
        }
    }
}

impl std::fmt::Display for CheckFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.tests[..] {
            [] => write!(f, "check {}", self.check),
            [test] => write!(f, "check {}: {test}", self.check),
            [test, more @ ..] => write!(f, "check {}: {test} and {} more", self.check, more.len()),
        }
    }
}
