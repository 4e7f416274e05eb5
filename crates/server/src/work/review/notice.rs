//! Telling an agent, with its next prompt, that its files were restored.
//!
//! The notice goes by the first way that comes: added to a prompt that muster types, as a hook's
//! context, or, where a person typed the prompt and no hook reported it, as a prompt of its own.

use muster_ledger::text;
use muster_session::TerminalId;

use crate::memos::Lasts;
use crate::{Server, agents};

const MEMO: &str = "restored";
const OPENING: &str = "Note from muster: I restored the files";
const MAX_NAMED_PATHS: usize = 10;

/// `turn` is absent for an undo.
pub(super) fn wording(turn: Option<u32>, paths: &[String]) -> String {
    let state = match turn {
        Some(0) => "as they were before your first edit".to_owned(),
        Some(turn) => format!("as they were after your turn {turn}, which undid the later edits"),
        None => "as they were before my last restore".to_owned(),
    };
    let paths = text::some_of(paths.iter().map(muster_text::visible), MAX_NAMED_PATHS);
    format!("{OPENING} in this folder, {state}. Read these again before you rely on them: {paths}.")
}

pub fn leave(server: &mut Server, pane: TerminalId, notice: Option<String>) {
    server.remember(pane, MEMO, Lasts::Pane, &notice);
}

/// The notice that has to go with this prompt. A command of the agent's program takes none.
pub fn take(server: &mut Server, pane: TerminalId, prompt: &str) -> Option<String> {
    let notice = server.recall::<String>(pane, MEMO).filter(|_| !prompt.starts_with(['/', '!']))?;
    leave(server, pane, None);
    Some(notice)
}

/// A prompt as its author wrote it.
pub fn strip(prompt: &str) -> &str {
    prompt.split_once(OPENING).map_or(prompt, |(own, _)| own.trim_end())
}

pub fn turn_ended(server: &mut Server, pane: TerminalId) {
    if let Some(notice) = take(server, pane, "") {
        let late =
            format!("{notice} That was before my last prompt, so check your work against it.");
        if agents::queue_prompt(server, pane, &late).is_err() {
            leave(server, pane, Some(notice));
        }
    }
}
