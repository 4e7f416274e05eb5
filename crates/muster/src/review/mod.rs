//! `muster review`: an agent's changes, and the notes on them.

pub mod turn;

use std::fmt::Write;

use muster_protocol::api::*;
use muster_text::count;
use muster_text::visible;
use strum::VariantNames;

use crate::output::table;
use crate::{Context, Outcome};

const FILES_PER_CALL: usize = 5000;

commands! {
    enum Command(cx) {
        /// Print the changed files, the notes and the diff
        Show {
            #[command(flatten)] it: AgentTarget,
            /// base: all that would land; reviewed: since your last review; turn: the last turn
            #[arg(long, default_value = "base", value_parser = Since::VARIANTS.to_vec())]
            since: String,
            /// Leave out the diff
            #[arg(long)]
            stat: bool,
        } => show(it.target, since.parse()?, stat, cx),
        /// Write a note on a line, or on a range of lines
        Note {
            #[command(flatten)] it: AgentTarget,
            /// Such as src/app.py:12 or src/app.py:12-20, from the top of the worktree
            #[arg(value_name = "PATH:LINE", value_parser = parse_lines)]
            lines: Lines,
            /// What the agent is to do about it
            #[arg(allow_hyphen_values = true)]
            text: String,
            /// Count the lines in the file as it was before the changes
            #[arg(long)]
            old: bool,
        } => {
            let (spot, last_line) = (Spot { line: lines.first, old }, Some(lines.last));
            let hint = format!("`muster review send {}` sends it", it.target);
            let it = ReviewNote { target: it.target, path: lines.path, spot, last_line, text, trees: None };
            cx.call(op::ReviewNote(it), |it| format!("note {} is on {}; {hint}", it.note.id, place_of(&it.note)))
        },
        /// Delete a note
        Drop {
            #[command(flatten)] it: AgentTarget,
            /// The note's number, as `review show` prints it
            note: u32,
        } => {
            let it = ReviewEditNote { target: it.target, note, text: None };
            cx.call(op::ReviewEditNote(it), |_| format!("note {note} is deleted"))
        },
        /// Send the notes to the agent as one prompt, once it is free
        Send(it: AgentTarget) => cx.call(op::ReviewSend(end(&it)), |sent| {
            format!("{} gets {} once it is free", it.target, count(sent.notes, "note"))
        }),
        /// End the review, which takes it out of the inbox
        Done(it: AgentTarget) => {
            cx.call(op::ReviewDone(end(&it)), |_| format!("the work of {} is reviewed", it.target))
        },
        /// End the review, and mark its branch as unwanted; this deletes nothing
        Discard(it: ReviewDiscard) => cx.call(op::ReviewDiscard(it.clone()), |_| {
            format!("the work of {} is {}discarded", it.target, if it.undo { "not " } else { "" })
        }),
    }
}

fn end(agent: &AgentTarget) -> ReviewEnd {
    ReviewEnd { target: agent.target.clone(), seen: None }
}

#[derive(Clone)]
pub struct Lines {
    path: String,
    first: u32,
    last: u32,
}

fn parse_lines(text: &str) -> Result<Lines, &'static str> {
    let parse = || {
        let (path, range) = text.rsplit_once(':')?;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(Lines { path: path.to_owned(), first: first.parse().ok()?, last: last.parse().ok()? })
    };
    parse().ok_or("write it as src/app.py:12 or src/app.py:12-20")
}

fn show(target: String, since: Since, stat: bool, context: &Context) -> Outcome {
    let api = context.api()?;
    let request = ReviewShow { target: target.clone(), since, ..ReviewShow::default() };
    let mut reply = api.call(op::ReviewShow(request))?;
    let review = &mut reply.review;
    for offset in (review.files.len()..review.size.file_count).step_by(FILES_PER_CALL) {
        let (target, trees) = (target.clone(), review.trees.clone());
        let request = ReviewFiles { target, trees, offset, near: None, limit: FILES_PER_CALL };
        review.files.extend(api.call(op::ReviewFiles(request))?.page.files);
    }
    let mut text = summary(review);
    if !stat && !context.json && review.size.file_count > 0 {
        let patch =
            api.call(op::ReviewPatch(ReviewPatch { target, trees: review.trees.clone() }))?;
        text += &format!("\n{}", spelt_out(&patch.text));
    }
    context.result(&reply, || text)
}

/// As in the review view, nothing in a patch can hide or move other text.
fn spelt_out(patch: &str) -> String {
    let line = |line: &str| Vec::from_iter(line.split('\t').map(muster_text::visible)).join("\t");
    patch.lines().map(|it| line(it) + "\n").collect()
}

fn summary(review: &Review) -> String {
    let mut text = match review.size.file_count {
        0 => format!("No change {}\n", review.scope),
        _ => format!("{} {}\n", review.size, review.scope),
    };
    for failure in &review.failures {
        let _ = writeln!(text, "failed: {failure}");
    }
    for approval in &review.approvals {
        let _ = writeln!(text, "{} asks: {}", approval.decision_id, approval.text);
    }
    let file = |it: &ReviewedFile| {
        let names = Vec::from_iter(it.old_path.iter().chain([&it.path]).map(visible));
        let remarks = Vec::from_iter(it.remarks().chain(it.viewed.then_some("viewed")));
        let (added, removed) = (format!("+{}", it.added), format!("−{}", it.removed));
        [
            format!("{} {}", it.change.letter(), names.join(" → ")),
            added,
            removed,
            remarks.join(", "),
        ]
    };
    let note =
        |it: &Note| [it.id.to_string(), place_of(it), it.state.label().into(), it.text.clone()];
    let tables = [
        table("", ["FILE", "", "", ""], review.files.iter().map(file)),
        table("", ["NOTE", "ON", "STATE", ""], review.notes.iter().map(note)),
    ];
    tables.iter().filter(|it| !it.is_empty()).fold(text, |text, table| text + "\n" + table)
}

fn place_of(note: &Note) -> String {
    format!("{}:{}", visible(&note.path), note.lines())
}
