//! The parts of a screen that a rule can look at.

use std::borrow::Cow;

use crate::input_box::InputBox;
use crate::screen::{Screen, Snapshot, is_filled};

/// Characters of a title or progress payload that rules see.
const MAX_OSC_CHARS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    WholeRecent,
    BottomLines(usize),
    BottomNonEmptyLines(usize),
    BottomJoinedLines(usize),
    TopNonEmptyLines(usize),
    AfterLastPromptMarker,
    BeforeCurrentPromptMarker,
    WholeRecentWithoutCurrentPromptMarker,
    CurrentPromptBlockMarker,
    AfterCurrentPromptBlockMarker,
    PromptBoxBody,
    AbovePromptBox,
    LastNonEmptyAbovePromptBox,
    AfterLastHorizontalRule,
    OscTitle,
    OscProgress,
    InputBox,
    AboveInputBox(usize),
    BelowInputBox,
    WithoutInputBox(usize),
}

/// Everything that regions are cut from.
pub(crate) struct View<'a> {
    pub screen: &'a dyn Screen,
    pub snapshot: &'a Snapshot,
    pub input_box: Option<&'a InputBox>,
}

impl Region {
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.trim();
        if let Some((name, digits)) = name.strip_suffix(')').and_then(|call| call.split_once('(')) {
            let count = digits.parse().ok()?;
            return Some(match name {
                "bottom_lines" => Self::BottomLines(count),
                "bottom_non_empty_lines" => Self::BottomNonEmptyLines(count),
                "bottom_joined_lines" => Self::BottomJoinedLines(count),
                "top_non_empty_lines" if !digits.starts_with(['0', '+']) && count <= 65535 => {
                    Self::TopNonEmptyLines(count)
                }
                "above_input_box" => Self::AboveInputBox(count),
                "without_input_box" => Self::WithoutInputBox(count),
                _ => return None,
            });
        }
        Some(match name {
            "whole_recent" => Self::WholeRecent,
            "after_last_prompt_marker" => Self::AfterLastPromptMarker,
            "before_current_prompt_marker" => Self::BeforeCurrentPromptMarker,
            "whole_recent_without_current_prompt_marker" => {
                Self::WholeRecentWithoutCurrentPromptMarker
            }
            "current_prompt_block_marker" => Self::CurrentPromptBlockMarker,
            "after_current_prompt_block_marker" => Self::AfterCurrentPromptBlockMarker,
            "prompt_box_body" => Self::PromptBoxBody,
            "above_prompt_box" => Self::AbovePromptBox,
            "last_non_empty_above_prompt_box" => Self::LastNonEmptyAbovePromptBox,
            "after_last_horizontal_rule" => Self::AfterLastHorizontalRule,
            "osc_title" => Self::OscTitle,
            "osc_progress" => Self::OscProgress,
            "input_box" => Self::InputBox,
            "below_input_box" => Self::BelowInputBox,
            _ => return None,
        })
    }

    pub fn text<'a>(self, view: &View<'a>) -> Cow<'a, str> {
        let lines = view.snapshot;
        let (from, to) = self.rows(view);
        match self {
            Self::OscTitle => payload(view.screen.title()),
            Self::OscProgress => payload(view.screen.progress()),
            Self::BottomJoinedLines(_) => lines.span(from, to).replace('\n', "").into(),
            Self::CurrentPromptBlockMarker | Self::LastNonEmptyAbovePromptBox => {
                lines.span(from, to).trim_end_matches('\n').into()
            }
            _ => lines.span(from, to).into(),
        }
    }

    /// The first row and the one after the last.
    pub fn rows(self, view: &View) -> (usize, usize) {
        const NONE: (usize, usize) = (0, 0);
        let lines = view.snapshot;
        let end = lines.len();
        let last_prompt = || lines.rows_up(end, is_prompt).next();
        let current_prompt = || last_prompt().filter(|&row| !lines.lines().skip(row).any(is_block));
        let block = || lines.rows_up(current_prompt()?, is_block).next();
        let divider = |from_bottom| lines.rows_up(end, is_divider).nth(from_bottom);
        let filled_above =
            |end, count| (lines.rows_up(end, is_filled).take(count).last().unwrap_or(end), end);
        let only = |row: Option<usize>| row.map_or(NONE, |row| (row, row + 1));
        match self {
            Self::WholeRecent => (0, end),
            Self::BottomLines(count) => (end.saturating_sub(count), end),
            Self::BottomNonEmptyLines(count) | Self::BottomJoinedLines(count) => {
                filled_above(end, count)
            }
            Self::TopNonEmptyLines(count) => {
                let last = (0..end).filter(|&row| is_filled(lines.line(row))).take(count).last();
                (0, last.map_or(0, |row| row + 1))
            }
            Self::AfterLastPromptMarker => (last_prompt().map_or(0, |row| row + 1), end),
            Self::BeforeCurrentPromptMarker => (0, current_prompt().unwrap_or(end)),
            Self::WholeRecentWithoutCurrentPromptMarker => {
                current_prompt().map_or((0, end), |_| NONE)
            }
            Self::CurrentPromptBlockMarker => only(block()),
            Self::AfterCurrentPromptBlockMarker => (block().unwrap_or(end), end),
            Self::PromptBoxBody => {
                divider(1).zip(divider(0)).map_or(NONE, |(top, bottom)| (top + 1, bottom))
            }
            Self::AbovePromptBox => (0, divider(1).unwrap_or(end)),
            Self::LastNonEmptyAbovePromptBox => {
                only(lines.rows_up(divider(1).unwrap_or(end), is_filled).next())
            }
            Self::AfterLastHorizontalRule => (divider(0).map_or(0, |row| row + 1), end),
            Self::OscTitle | Self::OscProgress => NONE,
            Self::InputBox => view.input_box.map_or(NONE, |found| (found.top, found.end)),
            Self::AboveInputBox(count) => {
                view.input_box.map_or(NONE, |found| filled_above(found.top, count))
            }
            Self::BelowInputBox => view.input_box.map_or(NONE, |found| (found.end, end)),
            Self::WithoutInputBox(count) => {
                view.input_box.map_or_else(|| filled_above(end, count), |_| NONE)
            }
        }
    }
}

fn payload(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_OSC_CHARS && !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().filter(|c| !c.is_control()).take(MAX_OSC_CHARS).collect()
}

fn is_prompt(line: &str) -> bool {
    line == "›" || line.starts_with("› ")
}

fn is_block(line: &str) -> bool {
    line.starts_with(['•', '■', '✗', '✓'])
}

pub(crate) fn is_divider(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("───") || matches!(line, "─" | "──")
}
