//! How many columns text takes. The server and the client both ask here.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The columns that one grapheme takes: 0, 1 or 2.
pub fn width(grapheme: &str) -> usize {
    grapheme.width().min(2)
}

/// The columns that a line of text takes.
pub fn text_width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(width).sum() }
}
