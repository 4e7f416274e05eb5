//! Whether a screen looks as if it asked something, by signs that hold for any program.
//!
//! A manifest's rules decide an agent's state, and must not cry wolf. These signs decide only that
//! muster keeps its hands off the keyboard, so one of them is enough.

use muster_declare::patterns;
use regex::Regex;

use crate::echo::Echo;
use crate::screen::{Cursor, Screen, Snapshot};

/// Filled rows at the foot of the screen in which a dialog's choices are sought.
const FOOT_ROWS: usize = 18;
/// And those in which it may say which keys answer it.
const HINT_ROWS: usize = 8;
/// Rows that may lie between two choices of one list.
const CHOICE_SPREAD: usize = 8;
const MAX_BUTTON_WORDS: usize = 4;
const POINTERS: [char; 9] = ['❯', '›', '●', '→', '▶', '▸', '►', '◉', '>'];
/// The pointers with which a message that is a numbered list may start too.
const MESSAGE_MARKS: [char; 2] = ['●', '>'];

patterns! {
    AGREES = r"(?i)^(?:yes|ok|allow|always|approve|accept|run|trust|confirm|continue|proceed|apply)\b";
    DECLINES = r"(?i)^(?:no|deny|reject|decline|skip|cancel|abort|exit|quit|don['’]t|do not)\b";
    /// What stands before a choice's words: a pointer, a number or a key.
    LEAD = r"^\W*(?:\w[.)\]:]\s+)?\W*";
    BETWEEN_BUTTONS = r"\s{2,}|[\[(]\w[\])] |[\[\]<>|/·?]";
    NUMBERED = r"^\W*[0-9][.)] +\S";
    KEY_HINT = r"(?ix) (?:\benter\b|\breturn\ to\b|[↵⏎]) \W{0,3} (?:to\ )?
                  (?:confirm|select|choose|approve|allow|accept|continue|proceed|open)\b
              | \bpress\ any\ key\b | \bany\ other\ key\b";
    ASKS = r"(?ix) \by(?:es)?\ ?/\ ?no?\b | \(y\)es\b | \bpress\ .?y\b | \bpass(?:word|phrase)\b.*:$
              | ^\W*(?:allow|approve|proceed|continue|overwrite|run|execute|are\ you\ sure)\b.*\?\W*$";
}

/// Text that muster has sent may quote a dialog without being one. `unsubmitted` is the text that
/// waits for its Enter.
pub fn looks_like_dialog(
    screen: &dyn Screen,
    earlier: &[Echo],
    unsubmitted: Option<&Echo>,
) -> bool {
    let lines = Snapshot::of(screen);
    let is_own = |row: &str| earlier.iter().chain(unsubmitted).any(|echo| echo.accounts_for(row));
    let filled = lines.lines().map(unframed).filter(|row| !row.is_empty());
    let mut foot: Vec<_> = filled.rev().take(FOOT_ROWS).collect();
    let before_cursor = match screen.cursor() {
        Cursor::At { .. } => screen.text_before_cursor(),
        Cursor::Hidden | Cursor::Unknown => String::new(),
    };
    let before_cursor = unframed(&before_cursor);
    // An older question has its answer, or more output, below it.
    let live = match before_cursor {
        "" => foot.first().copied().filter(|row| !is_own(row)).unwrap_or_default(),
        row => row,
    };
    let waits_for_answer = match unsubmitted {
        None => ASKS.is_match(live) || before_cursor.ends_with('?'),
        Some(echo) => ASKS.find(live).is_some_and(|asks| !is_own(live) && !echo.has(asks.as_str())),
    };
    foot.retain(|row| !is_own(row));
    let hints = if unsubmitted.is_some_and(Echo::is_command) { 0 } else { HINT_ROWS };
    waits_for_answer
        || foot.iter().take(hints).any(|row| KEY_HINT.is_match(row))
        || foot.iter().any(|row| has_buttons(row))
        || (0..foot.len()).any(|at| is_pointed_choice(&foot, at))
}

fn unframed(row: &str) -> &str {
    row.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{2500}'..='\u{259f}'))
}

fn words_of(choice: &str) -> &str {
    &choice[LEAD.find(choice).map_or(0, |lead| lead.end())..]
}

/// Choices side by side, which start with capitals as words in a sentence don't.
fn has_buttons(row: &str) -> bool {
    let buttons = || {
        BETWEEN_BUTTONS.split(row).map(words_of).filter(|label| {
            label.starts_with(char::is_uppercase)
                && label.split_whitespace().count() <= MAX_BUTTON_WORDS
        })
    };
    buttons().any(|label| AGREES.is_match(label)) && buttons().any(|label| DECLINES.is_match(label))
}

/// Whether this row has a menu's pointer. Transcripts use the same marks before their messages.
fn is_pointed_choice(rows: &[&str], at: usize) -> bool {
    let row = rows[at];
    if !row.starts_with(POINTERS) {
        return false;
    }
    let near = &rows[at.saturating_sub(CHOICE_SPREAD)..rows.len().min(at + CHOICE_SPREAD + 1)];
    let others = || near.iter().filter(|other| !other.starts_with(POINTERS));
    let says = |kind: &Regex, row: &str| kind.is_match(words_of(row));
    says(&AGREES, row) && others().any(|other| says(&DECLINES, other) && is_label(other))
        || says(&DECLINES, row) && others().any(|other| says(&AGREES, other) && is_label(other))
        || !row.starts_with(MESSAGE_MARKS)
            && NUMBERED.is_match(row)
            && others().any(|other| NUMBERED.is_match(other))
}

fn is_label(row: &str) -> bool {
    !row.ends_with('.')
}
