//! `muster turn`: the checkpoints that an agent's turns have left.

use std::fmt::Write;
use std::process::ExitCode;

use muster_ledger::text::{count, some_of};
use muster_protocol::api::*;
use muster_review::visible;

use super::Subject;
use crate::context::Context;
use crate::output::Table;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the turns that changed files, oldest first, with their verdicts
    List(Subject),
    /// Print what one turn changed
    Diff {
        #[command(flatten)]
        subject: Subject,
        /// The turn's number
        #[arg(value_name = "N")]
        number: u32,
    },
    /// Put the files back to how a turn left them, after saving what is there
    Restore {
        #[command(flatten)]
        subject: Subject,
        /// The turn's number; 0 is how the files were before the first
        #[arg(value_name = "N", required_unless_present = "undo")]
        number: Option<u32>,
        /// Bring back the files that the last restore replaced
        #[arg(long, conflicts_with = "number")]
        undo: bool,
    },
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::List(subject) => subject.run(context, |api, target| {
            let reply = api.call(op::TurnList(ReviewTarget { target }))?;
            let text = table(&reply.turns);
            Ok((reply, text))
        }),
        Command::Diff { subject, number } => subject.run(context, |api, target| {
            let reply = api.call(op::TurnDiff(TurnDiff { target, number }))?;
            let text = super::spelt_out(&reply.text);
            Ok((reply, text))
        }),
        Command::Restore { subject, number, undo } => subject.run(context, |api, target| {
            let request = TurnRestore { target: target.clone(), number, undo };
            let reply = api.call(op::TurnRestore(request))?;
            let text = outcome(&reply.restored, &target, number);
            Ok((reply, text))
        }),
    }
}

fn table(turns: &[Turn]) -> String {
    if turns.is_empty() {
        return "No turn has changed files.".into();
    }
    let row = |it: &Turn| {
        let number = format!("{}{}", it.number, if it.current { " *" } else { "" });
        let failure = it.failures.first().map(|it| format!(" ({it})")).unwrap_or_default();
        [number, format!("{}{failure}", it.ruling.label()), it.size.to_string(), it.title.clone()]
    };
    let mut text =
        Table::new(["TURN", "VERDICT", "CHANGES", ""], turns.iter().map(row)).to_string();
    for turn in turns.iter().filter(|it| !it.too_large.is_empty()) {
        let names = some_of(turn.too_large.iter().map(visible), 5);
        let _ = writeln!(text, "too large for the checkpoint of turn {}: {names}", turn.number);
    }
    text
}

fn outcome(restored: &Restored, target: &str, number: Option<u32>) -> String {
    let files = count(restored.changed, "file");
    let mut text = match number {
        Some(number) => {
            format!(
                "restored {files} to turn {number}; `muster turn restore {target} --undo` returns\n"
            )
        }
        None => format!("brought back {files} from before the last restore\n"),
    };
    if let Some(turn) = restored.saved_as {
        let _ = writeln!(text, "the edits since that restore are kept as turn {turn}");
    }
    for LeftFile { path, reason } in &restored.left {
        let _ = writeln!(text, "left {} as it is: {reason}", visible(path));
    }
    text
}
