//! Parameters and records for reading, searching and selecting a pane's text.

/// A longer read says `truncated`, and its `first_row` leads to the page before.
pub const MAX_READ_ROWS: usize = 100_000;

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

    #[derive(Default)]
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
