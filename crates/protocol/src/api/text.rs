//! Parameters and records for reading, searching and selecting a pane's text.

use super::*;

/// A longer read says `truncated`, and its `first_row` leads to the page before.
pub const MAX_READ_ROWS: usize = 100_000;

operations! {
    /// Read a pane's screen or scrollback.
    "pane.read" PaneRead(PaneRead) -> PaneReadReply, Reads, |_| Nothing;
    /// Wait until a pane's text matches.
    "pane.wait_for_output" PaneWaitForOutput(PaneWaitForOutput) -> OutputMatchedReply, Waits,
        |_| Nothing;
    /// Scroll a pane.
    "pane.scroll" PaneScroll(PaneScroll) -> PaneInfoReply, Changes, |_| Nothing;
    /// Open a pane's scrollback in the editor.
    "pane.edit_scrollback" PaneEditScrollback(PaneTarget) -> OkReply, Changes, |_| Nothing;
    /// Read the text between two points.
    "pane.selection.read" PaneSelectionRead(PaneSelectionRead) -> PaneSelectionReply, Reads,
        |_| Nothing;
    /// Find where a motion of copy mode leads.
    "pane.copy_motion" PaneCopyMotion(PaneCopyMotion) -> PaneCopyMotionReply, Reads, |_| Nothing;
    /// Search a pane's text from a point.
    "pane.copy_search" PaneCopySearch(PaneCopySearch) -> PaneCopySearchReply, Reads, |_| Nothing;
    /// Hand the link at a point to a plugin that handles it.
    "pane.link.activate" PaneLinkActivate(PaneLinkActivate) -> PaneLinkActivatedReply, Changes,
        |_| Nothing;
}

replies! {
    "pane_read" PaneReadReply { read: Read }
    "output_matched" OutputMatchedReply { pane_id: String, revision: u64, matched_line: String, read: Read }
    "pane_selection" PaneSelectionReply { pane_id: String, text: String }
    "pane_copy_motion" PaneCopyMotionReply { pane_id: String, cursor: TextPoint, content_revision: u64 }
    "pane_copy_search" PaneCopySearchReply {
        pane_id: String,
        matches: Vec<TextRange>,
        total: usize,
        /// The index, in `matches`, of the match that the search arrived at.
        current?: Option<usize>,
        /// Its index among all `total` matches.
        current_global?: Option<usize>,
        content_revision: u64,
    }
    "pane_link_activated" PaneLinkActivatedReply { handled: bool, url?: Option<String> }
}

records! {
    struct Read {
        pane_id: String,
        workspace_id: String,
        tab_id: String,
        source: ReadSource,
        format: ReadFormat,
        text: String,
        revision: u64,
        /// Earlier rows exist.
        truncated: bool,
        /// The number of the first row read. Pass it as `before_row` to get the page before.
        first_row?: Option<u64>,
    }

    #[derive(Default)]
    struct PaneRead {
        pane_id: String,
        source: ReadSource,
        /// How many rows to read. Default: 80 for the recent sources, else the screen.
        lines?: Option<usize>,
        format?: ReadFormat,
        /// Read the recent rows above this one, instead of the newest.
        before_row?: Option<u64>,
    }

    struct PaneWaitForOutput {
        pane_id: String,
        source: ReadSource,
        #[serde(rename = "match")]
        pattern: Match,
        lines?: Option<usize>,
        timeout_ms?: Option<u64>,
    }

    struct PaneScroll { pane_id: String, offset_from_bottom: usize }

    /// A cell. Row 0 is the oldest row of scrollback.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    struct TextPoint { row: usize, col: usize }

    /// The cells from `start` to `end`, both included.
    #[derive(Copy)]
    struct TextRange { start: TextPoint, end: TextPoint }

    struct PaneSelectionRead {
        pane_id: String,
        anchor: TextPoint,
        cursor: TextPoint,
        /// Refuse if the pane's text has changed since this revision.
        content_revision?: Option<u64>,
    }

    struct PaneCopyMotion {
        pane_id: String,
        cursor: TextPoint,
        motion: Motion,
        content_revision?: Option<u64>,
    }

    struct PaneCopySearch {
        pane_id: String,
        query: String,
        direction: SearchDirection,
        cursor: TextPoint,
        /// The match to move on from, instead of the cursor.
        previous?: Option<TextRange>,
        content_revision?: Option<u64>,
    }

    struct PaneLinkActivate {
        pane_id: String,
        #[serde(default)]
        viewport_row: usize,
        #[serde(default)]
        col: usize,
        /// The link, from a caller that has it already, in place of a position.
        url?: Option<String>,
        offset_from_bottom?: Option<usize>,
        content_revision?: Option<u64>,
    }
}

variants! {
    /// Case-sensitive, and tried line by line.
    #[serde(tag = "type")]
    enum Match { Substring { value: String }, Regex { value: String } }
}

words! {
    #[derive(Default)]
    enum ReadSource {
        Visible,
        #[default] Recent,
        #[serde(alias = "recent-unwrapped")] RecentUnwrapped,
        Detection,
    }

    #[derive(Default, clap::ValueEnum)]
    enum ReadFormat { #[default] Text, Ansi }

    enum Motion {
        LineEnd,
        FirstNonBlank,
        NextWordStart,
        PreviousWordStart,
        NextWordEnd,
        NextBigWordStart,
        PreviousBigWordStart,
        NextBigWordEnd,
        PreviousParagraph,
        NextParagraph,
    }

    enum SearchDirection { Forward, Backward }
}
