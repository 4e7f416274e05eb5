//! `muster review`: an agent's changes, and the notes on them.

pub mod turn;

use std::fmt::Write;
use std::process::ExitCode;

use muster_ledger::text::count;
use muster_protocol::api::*;
use muster_review::visible;
use serde::Serialize;

use crate::call::Api;
use crate::context::Context;
use crate::output::{Output, Table};

const FILES_PER_CALL: usize = 5000;

#[derive(clap::Args)]
pub struct Subject {
    /// An agent's name or a pane's id
    #[arg(value_name = "NAME")]
    target: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the changed files, the notes and the diff
    Show {
        #[command(flatten)]
        subject: Subject,
        /// base: all that would land; reviewed: since your last review; turn: the last turn
        #[arg(long, default_value = "base", value_parser = ["base", "reviewed", "turn"])]
        since: String,
        /// Leave out the diff
        #[arg(long)]
        stat: bool,
    },
    /// Write a note on a line, or on a range of lines
    Note {
        #[command(flatten)]
        subject: Subject,
        /// Such as src/app.py:12 or src/app.py:12-20, from the top of the worktree
        #[arg(value_name = "PATH:LINE", value_parser = parse_lines)]
        lines: Lines,
        /// What the agent is to do about it
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Count the lines in the file as it was before the changes
        #[arg(long)]
        old: bool,
    },
    /// Delete a note
    Drop {
        #[command(flatten)]
        subject: Subject,
        /// The note's number, as `review show` prints it
        note: u32,
    },
    /// Send the notes to the agent as one prompt, once it is free
    Send(Subject),
    /// End the review, which takes it out of the inbox
    Done(Subject),
    /// End the review, and mark its branch as unwanted; this deletes nothing
    Discard {
        #[command(flatten)]
        subject: Subject,
        /// Take the mark away
        #[arg(long)]
        undo: bool,
    },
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

impl Subject {
    /// Prints what `act` gives: its result for programs, or its text for people.
    fn run<R: Serialize>(
        self,
        context: &Context,
        act: impl FnOnce(&Api, String) -> Result<(R, String), ApiError>,
    ) -> anyhow::Result<ExitCode> {
        match Api::new(context).and_then(|api| act(&api, self.target)) {
            Ok((result, text)) => self.output.result(&result, || text),
            Err(error) => Ok(self.output.refuse(&error)),
        }
    }
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::Show { subject, since, stat } => {
            let with_diff = !stat && !subject.output.json;
            let since = serde_json::from_value(since.into())?;
            subject.run(context, |api, target| show(api, target, since, with_diff))
        }
        Command::Note { subject, lines, text, old } => subject.run(context, |api, target| {
            let (spot, last_line) = (Spot { line: lines.first, old }, Some(lines.last));
            let hint = format!("`muster review send {target}` sends it");
            let request =
                ReviewNote { target, path: lines.path, spot, last_line, text, trees: None };
            let reply = api.call(op::ReviewNote(request))?;
            let text = format!("note {} is on {}; {hint}", reply.note.id, place_of(&reply.note));
            Ok((reply, text))
        }),
        Command::Drop { subject, note } => subject.run(context, |api, target| {
            let reply =
                api.call(op::ReviewEditNote(ReviewEditNote { target, note, text: None }))?;
            Ok((reply, format!("note {note} is deleted")))
        }),
        Command::Send(subject) => subject.run(context, |api, target| {
            let reply =
                api.call(op::ReviewSend(ReviewEnd { target: target.clone(), seen: None }))?;
            let text = format!("{target} gets {} once it is free", count(reply.notes, "note"));
            Ok((reply, text))
        }),
        Command::Done(subject) => subject.run(context, |api, target| {
            let text = format!("the work of {target} is reviewed");
            Ok((api.call(op::ReviewDone(ReviewEnd { target, seen: None }))?, text))
        }),
        Command::Discard { subject, undo } => subject.run(context, |api, target| {
            let text =
                format!("the work of {target} is {}discarded", if undo { "not " } else { "" });
            Ok((api.call(op::ReviewDiscard(ReviewDiscard { target, undo }))?, text))
        }),
    }
}

fn show(
    api: &Api,
    target: String,
    since: Since,
    with_diff: bool,
) -> Result<(ReviewReply, String), ApiError> {
    let request = ReviewShow { target: target.clone(), since, ..ReviewShow::default() };
    let mut reply = api.call(op::ReviewShow(request))?;
    let review = &mut reply.review;
    for offset in (review.files.len()..review.size.file_count).step_by(FILES_PER_CALL) {
        let (target, trees) = (target.clone(), review.trees.clone());
        let request = ReviewFiles { target, trees, offset, near: None, limit: FILES_PER_CALL };
        review.files.extend(api.call(op::ReviewFiles(request))?.page.files);
    }
    let mut text = summary(review);
    if with_diff && review.size.file_count > 0 {
        let patch =
            api.call(op::ReviewPatch(ReviewPatch { target, trees: review.trees.clone() }))?;
        text += &format!("\n{}", spelt_out(&patch.text));
    }
    Ok((reply, text))
}

/// As in the review view, nothing in a patch can hide or move other text.
fn spelt_out(patch: &str) -> String {
    let line = |line: &str| Vec::from_iter(line.split('\t').map(muster_review::visible)).join("\t");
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
    if !review.files.is_empty() {
        let _ =
            write!(text, "\n{}", Table::new(["FILE", "", "", ""], review.files.iter().map(file)));
    }
    let note =
        |it: &Note| [it.id.to_string(), place_of(it), it.state.word().into(), it.text.clone()];
    if !review.notes.is_empty() {
        let _ = write!(
            text,
            "\n{}",
            Table::new(["NOTE", "ON", "STATE", ""], review.notes.iter().map(note))
        );
    }
    text
}

fn place_of(note: &Note) -> String {
    format!("{}:{}", visible(&note.path), note.lines())
}
