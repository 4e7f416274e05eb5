//! Finds the agent's last reply in the text above its input box.

use muster_text::width;
use serde::Deserialize;

use crate::dialog::{FRAME_SIDES, one_line};
use crate::pattern::{Pattern, matches};
use crate::screen::is_filled;
use crate::tracker::{Attention, Reason};

/// Characters from the end of a prompt that must be found to say where its echo ends.
const ECHO_CHARS: usize = 60;

/// A manifest's `[transcript]` table. Each pattern is tried on one line.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TranscriptShape {
    /// Starts a message of the user's.
    prompt: Option<Pattern>,
    /// Starts a message of the agent's.
    reply: Option<Pattern>,
    /// Starts an error that ended the turn; its group is the error's text.
    error: Option<Pattern>,
    /// For an error that no one line gives away. It is tried on all the lines at once.
    error_ending: Option<Pattern>,
    /// Starts a notice, which lasts to the next blank line or message.
    notice: Option<Pattern>,
    /// Is removed from every line, as a scrollbar is.
    strip: Option<Pattern>,
    /// What stands to the right of the input box's lower edge is no part of the conversation.
    #[serde(default)]
    has_sidebar: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub text: String,
    /// Its start is no longer in the terminal.
    pub truncated: bool,
    /// The error that ended the turn.
    pub error: Option<String>,
}

impl Reply {
    /// The last paragraph, on one line.
    pub fn last_words(&self) -> String {
        let last_word = self.text.rfind(char::is_alphanumeric).unwrap_or(0);
        let end = self.text[last_word..].find('\n').map_or(self.text.len(), |at| last_word + at);
        let paragraph = self.text[..end].rsplit("\n\n").next().unwrap_or_default();
        // Of a list or a block of code, the last line says enough.
        let start = paragraph.rmatch_indices('\n').map(|(at, _)| at + 1).find(|&at| {
            !paragraph[at..]
                .strip_prefix(' ')
                .unwrap_or(&paragraph[at..])
                .starts_with(char::is_alphabetic)
                || paragraph[..at - 1].ends_with(['.', ':', '!', '?'])
        });
        one_line(paragraph[start.unwrap_or(0)..].trim_start_matches([' ', '⎿', '└']))
    }

    /// How a turn that ends in this reply, and not in an error, is shown.
    pub fn ending(&self) -> Attention {
        Attention::new(
            if self.is_question() { Reason::Question } else { Reason::Finished },
            &self.last_words(),
        )
    }

    fn is_question(&self) -> bool {
        self.text.trim_end_matches(['*', '_', ')', '"']).ends_with(['?', '？'])
    }
}

impl TranscriptShape {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.prompt, &self.reply, &self.error, &self.error_ending, &self.notice, &self.strip]
            .into_iter()
            .flatten()
    }

    /// `prompt` is what the user last submitted, and `edge` the input box's last line, if known.
    pub fn last_reply(&self, text: &str, prompt: Option<&str>, edge: Option<&str>) -> Reply {
        let width = edge.filter(|_| self.has_sidebar).map(|edge| {
            let beside = edge.trim_start().split_once(' ').map_or("", |(_, beside)| beside);
            width(edge).saturating_sub(width(beside))
        });
        let stripped: Vec<_> = text
            .lines()
            .map(|line| width.map_or(line, |width| clipped(line, width)))
            .map(|line| self.strip.as_ref().map_or(line.into(), |strip| strip.replace(line, "")))
            .collect();
        let lines: Vec<&str> = stripped.iter().map(|line| line.trim_end()).collect();
        let starts_message = |line: &str| {
            [&self.reply, &self.error, &self.notice].iter().any(|start| matches(start, line))
        };
        let message_end = |start: usize| {
            (start + 1..lines.len())
                .find(|&row| !is_filled(lines[row]) || starts_message(lines[row]))
                .unwrap_or(lines.len())
        };

        let marked = lines.iter().rposition(|line| matches(&self.prompt, line)).map(message_end);
        let after_prompt = marked.or_else(|| after_echo(&lines, prompt?));
        let mut reply = Reply { truncated: after_prompt.is_none(), ..Reply::default() };
        let mut kept: Vec<String> = Vec::new();
        let mut row = after_prompt.unwrap_or(0);
        while let Some(&line) = lines.get(row) {
            if matches(&self.notice, line) {
                row = message_end(row);
                continue;
            }
            if let Some(error) = self.error.as_ref().and_then(|error| error.capture(line)) {
                let end = message_end(row);
                reply.error = Some(one_line(&format!("{error} {}", lines[row + 1..end].join(" "))));
                row = end;
                continue;
            }
            if let Some(text) = self.reply.as_ref().and_then(|reply| reply.after(line)) {
                kept.clear();
                kept.push(" ".repeat(line[..line.len() - text.len()].chars().count()) + text);
                reply.truncated = false;
            } else {
                kept.push(line.to_owned());
            }
            if is_filled(line) {
                reply.error = None;
            }
            row += 1;
        }
        if let Some(ending) = &self.error_ending {
            let error = ending
                .capture(&lines.join("\n"))
                .map(|text| one_line(&text.replace(FRAME_SIDES, "")));
            reply.error = error.or(reply.error);
        }
        let indent = kept
            .iter()
            .filter(|line| is_filled(line))
            .map(|line| line.len() - line.trim_start_matches(' ').len())
            .min();
        let unindented: Vec<_> =
            kept.iter().map(|line| line.get(indent.unwrap_or(0)..).unwrap_or_default()).collect();
        reply.text = unindented.join("\n").trim_matches('\n').to_owned();
        reply
    }
}

fn clipped(line: &str, width: usize) -> &str {
    let mut used = 0;
    let is_outside = |c: char| {
        used += muster_text::width(c.encode_utf8(&mut [0; 4]));
        used > width
    };
    line.find(is_outside).map_or(line, |end| &line[..end])
}

/// The row after the last place where the prompt stands on lines of its own, however it wrapped.
fn after_echo(lines: &[&str], prompt: &str) -> Option<usize> {
    let backwards =
        |text: &str| text.chars().rev().filter(|c| !c.is_whitespace()).collect::<Vec<_>>();
    let mut sought = backwards(prompt);
    sought.truncate(ECHO_CHARS);
    let ends_at = |end: &usize| {
        lines[..*end]
            .iter()
            .rev()
            .flat_map(|line| backwards(line))
            .take(sought.len())
            .eq(sought.iter().copied())
    };
    (1..=lines.len())
        .rev()
        .filter(|&end| !sought.is_empty() && is_filled(lines[end - 1]))
        .find(ends_at)
}
