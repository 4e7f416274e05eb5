//! A file's bytes as text that is safe to show, and hides nothing.

use muster_text::visible;

/// Of a longer line, only this much is shown.
pub(crate) const MAX_SHOWN_BYTES: usize = 1000;

pub(crate) fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// A line for people. If it is too long, the part around the byte at `focus`.
pub(crate) fn excerpt(line: &[u8], focus: usize) -> String {
    let line = without_ending(line);
    if line.len() <= MAX_SHOWN_BYTES {
        return visible(line);
    }
    let is_inside_character = |at: &usize| line.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let boundary = |at: usize| (at..at + 4).find(|at| !is_inside_character(at)).unwrap_or(at);
    let start = focus.saturating_sub(MAX_SHOWN_BYTES / 4).min(line.len() - MAX_SHOWN_BYTES);
    let (start, end) = (boundary(start), boundary(start + MAX_SHOWN_BYTES));
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), visible(&line[start..end]), dots(end < line.len()))
}
