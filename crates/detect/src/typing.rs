//! Notices what a person submits in an agent's input box.
//!
//! The box is the better witness of edited text, and the keys of text that was pasted, or typed
//! faster than the agent draws. Keys are given only while the box is on screen, so answers to
//! dialogs and passwords are never kept.

use std::time::{Duration, Instant};

use muster_term::{Input, KeyCode, KeyKind, Modifiers};

use crate::input_box::Draft;

/// Bytes of one prompt that are kept.
const MAX_PROMPT_BYTES: usize = 64 << 10;
/// Keys that an input box has not shown after this long were shortcuts, as `?` is.
const ECHO_LIMIT: Duration = Duration::from_secs(5);
const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

/// What a key or a paste does to a line of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stroke {
    Text(String),
    Enter,
    Backspace,
    /// Ctrl+U.
    Erase,
    /// Ctrl+C or Ctrl+D.
    Interrupt,
    /// Ctrl+Z.
    Suspend,
    /// A key whose effect only the agent knows.
    Other,
}

impl Stroke {
    /// None for the mouse, a change of focus or a key's release.
    pub fn all_of(input: &Input) -> Vec<Self> {
        match input {
            Input::Key(key) if key.kind != KeyKind::Release => {
                let held = key.modifiers & (Modifiers::ALT | Modifiers::CTRL | Modifiers::SUPER);
                let shifted = key.modifiers.contains(Modifiers::SHIFT);
                vec![match key.code {
                    KeyCode::Enter if held.is_empty() && !shifted => Self::Enter,
                    KeyCode::Enter => Self::Text("\n".into()),
                    KeyCode::Backspace if held.is_empty() => Self::Backspace,
                    KeyCode::Char(c @ 'a'..='z') if held == Modifiers::CTRL => {
                        Self::of_control((c as u8 & 0x1f).into())
                    }
                    KeyCode::Char(c) if held.is_empty() => Self::Text(
                        key.text
                            .clone()
                            .unwrap_or_else(|| key.shifted.filter(|_| shifted).unwrap_or(c).into()),
                    ),
                    _ => Self::Other,
                }]
            }
            Input::Paste(text) => vec![Self::pasted(text)],
            Input::Bytes(bytes) => {
                Self::of_text(&String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_PROMPT_BYTES)]))
            }
            _ => Vec::new(),
        }
    }

    fn pasted(text: &str) -> Self {
        Self::Text(
            text[..text.floor_char_boundary(MAX_PROMPT_BYTES)]
                .replace("\r\n", "\n")
                .replace('\r', "\n"),
        )
    }

    fn of_control(c: char) -> Self {
        match c {
            '\r' => Self::Enter,
            '\n' => Self::Text("\n".into()),
            '\x7f' | '\x08' => Self::Backspace,
            '\x15' => Self::Erase,
            '\x03' | '\x04' => Self::Interrupt,
            '\x1a' => Self::Suspend,
            _ => Self::Other,
        }
    }

    fn of_text(mut rest: &str) -> Vec<Self> {
        let mut strokes = Vec::new();
        while let Some(first) = rest.chars().next() {
            let (stroke, after) = if let Some(paste) = rest.strip_prefix(PASTE_START) {
                let (text, after) = paste.split_once(PASTE_END).unwrap_or((paste, ""));
                (Self::pasted(text), after)
            } else if let Some(sequence) =
                rest.strip_prefix("\x1b[").or_else(|| rest.strip_prefix("\x1bO"))
            {
                (
                    Self::Other,
                    sequence
                        .split_once(|c| ('@'..='~').contains(&c))
                        .map_or("", |(_, after)| after),
                )
            } else if first.is_control() {
                (Self::of_control(first), &rest[first.len_utf8()..])
            } else {
                let (text, after) =
                    rest.split_at(rest.find(char::is_control).unwrap_or(rest.len()));
                (Self::Text(text.to_owned()), after)
            };
            strokes.push(stroke);
            rest = after;
        }
        strokes
    }
}

#[derive(Debug, Default)]
pub struct Typing {
    typed: String,
    /// The box may hold something other than `typed`.
    edited: bool,
    /// The box's last text.
    shown: String,
    entered: Option<Entered>,
    last_key: Option<Instant>,
}

/// Enter was pressed, and the agent has yet to take the text.
#[derive(Debug)]
struct Entered {
    /// The text, if the keys alone tell it.
    typed: Option<String>,
    /// For an agent without an input box: the text showed on screen, so it is no password.
    echoed: bool,
}

impl Typing {
    /// Whether the keys alone show that there is a draft.
    pub fn has_plain_text(&self) -> bool {
        !self.edited && !self.typed.trim().is_empty()
    }

    /// Whether something has been typed since the box was last empty.
    pub fn is_under_way(&self) -> bool {
        !self.typed.trim().is_empty()
    }

    /// Whether Enter was pressed on a command to the agent itself, such as `/exit`.
    pub fn entered_command(&self) -> bool {
        let text =
            self.entered.as_ref().map(|entered| entered.typed.as_ref().unwrap_or(&self.shown));
        text.is_some_and(|text| text.starts_with('/') || matches!(text.trim(), "exit" | "quit"))
    }

    /// When keys that the box has yet to show stop counting as a draft.
    pub fn deadline(&self) -> Option<Instant> {
        Some(self.last_key? + ECHO_LIMIT).filter(|_| self.is_under_way() && self.shown.is_empty())
    }

    pub fn press(&mut self, stroke: &Stroke, now: Instant) {
        self.last_key = Some(now);
        match stroke {
            Stroke::Text(text) if self.typed.len() < MAX_PROMPT_BYTES => self.typed.push_str(text),
            Stroke::Text(_) | Stroke::Suspend => {}
            Stroke::Backspace => {
                self.edited |= self.typed.pop().is_none() && !self.shown.is_empty()
            }
            Stroke::Enter => {
                let typed = self.has_plain_text().then(|| self.typed.clone());
                let again = self.entered.take().filter(|_| !self.shown.is_empty());
                // A second Enter repeats one that was lost, or follows one that made a new line.
                let typed = match again {
                    Some(first) if typed.is_none() && !self.edited => first.typed,
                    Some(_) => None,
                    None => typed,
                };
                self.entered = Some(Entered { typed, echoed: false });
                self.forget_keys();
            }
            Stroke::Erase | Stroke::Interrupt => {
                self.entered = None;
                self.forget_keys();
                self.edited = self.shown.contains('\n');
            }
            Stroke::Other => {
                self.edited |= !self.typed.is_empty() || !self.shown.is_empty();
                self.entered.take_if(|_| !self.shown.is_empty());
            }
        }
    }

    fn forget_keys(&mut self) {
        self.typed.clear();
        self.edited = false;
    }

    /// Takes in the box as it now is. Returns a prompt once the agent has taken it out of the box.
    pub fn sees(&mut self, draft: Option<Draft>, now: Instant) -> Option<String> {
        if self.deadline().is_some_and(|due| due <= now) {
            self.forget_keys();
        }
        match draft {
            Some(Draft::Suggestion(_)) if self.typed.is_empty() && self.shown.is_empty() => None,
            Some(Draft::Text(text) | Draft::Suggestion(text)) => {
                // Text that came with no keys, as when an interrupted prompt is put back.
                self.edited |=
                    self.shown.is_empty() && self.typed.is_empty() && self.entered.is_none();
                self.shown = text;
                None
            }
            // Keys that the box has never shown may just not have been drawn yet.
            Some(Draft::Empty) if self.shown.is_empty() => {
                self.entered.as_mut()?.echoed = true;
                None
            }
            None if self.entered.is_none() => {
                self.edited |= !self.typed.is_empty();
                None
            }
            Some(Draft::Empty) | None => {
                let shown = std::mem::take(&mut self.shown);
                let Some(entered) = self.entered.take() else {
                    self.forget_keys();
                    return None;
                };
                as_prompt(&entered.typed.unwrap_or(shown))
            }
        }
    }

    /// Takes in a screen with no known input box. `shows` says whether a text stands on it.
    pub fn sees_no_box(&mut self, shows: impl Fn(&str) -> bool) {
        if self.has_plain_text() && shows(&self.typed) {
            self.shown.clone_from(&self.typed);
        } else if let Some(Entered { typed: Some(typed), echoed }) = &mut self.entered {
            *echoed |= *typed == std::mem::take(&mut self.shown) || shows(typed);
        }
    }

    /// Takes in that a turn began. Returns the prompt that began it, if no box ever showed it.
    pub fn turn_began(&mut self) -> Option<String> {
        as_prompt(&self.entered.take_if(|entered| self.shown.is_empty() && entered.echoed)?.typed?)
    }
}

fn as_prompt(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
