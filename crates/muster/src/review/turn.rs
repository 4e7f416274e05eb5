//! `muster turn`: the checkpoints that an agent's turns have left.

use std::fmt::Write;

use muster_protocol::api::*;
use muster_text::visible;
use muster_text::{count, some_of};

use crate::output::table;

commands! {
    enum Command(cx) {
        /// List the turns that changed files, oldest first, with their verdicts
        List(it: AgentTarget) => cx.call(op::TurnList(it), |it| listing(&it.turns)),
        /// Print what one turn changed
        Diff {
            #[command(flatten)] it: AgentTarget,
            /// The turn's number
            number: u32,
        } => cx.call(op::TurnDiff(TurnDiff { target: it.target, number }), |it| super::spelt_out(&it.text)),
        /// Put the files back to how a turn left them, after saving what is there
        Restore(it: TurnRestore) => {
            cx.call(op::TurnRestore(it.clone()), |reply| outcome(&reply.restored, &it.target, it.number))
        },
    }
}

fn listing(turns: &[Turn]) -> String {
    let row = |it: &Turn| {
        let number = format!("{}{}", it.number, if it.current { " *" } else { "" });
        let failure = it.failures.first().map(|it| format!(" ({it})")).unwrap_or_default();
        [number, format!("{}{failure}", it.ruling.label()), it.size.to_string(), it.title.clone()]
    };
    let mut text = table(
        "No turn has changed files.",
        ["TURN", "VERDICT", "CHANGES", ""],
        turns.iter().map(row),
    );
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
