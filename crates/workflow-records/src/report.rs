//! A run's progress in words.

use muster_text::shorten;
use serde_json::Value;

use crate::Kind;
use crate::journal::{Level, Status};
use crate::progress::{CallProgress, CallState, Note, Progress, Usage};

const MAX_ERROR_CHARS: usize = 400;

pub fn call_line(call: &CallProgress) -> String {
    let (mark, word) = match (call.state, call.heading.kind) {
        (CallState::Running, Kind::Approve) => ('▲', "needs you"),
        (CallState::Running, _) => ('◐', "working"),
        (CallState::Done, _) => ('✓', "done"),
        (CallState::Reused, _) => ('↺', "reused"),
        (CallState::Failed, _) => ('✗', "failed"),
        (CallState::Unfinished, _) => ('○', "unfinished"),
    };
    let kind = match call.heading.kind {
        Kind::Check => "check: ",
        Kind::Approve => "approve: ",
        _ => "",
    };
    let mut line =
        format!("  {mark} {word:<7} #{} {kind}{}", call.heading.call, call.heading.label);
    let tokens = (call.tokens.output > 0).then(|| format!("{} tokens", call.tokens.output));
    let error = call.error.as_ref().map(|error| shorten(error, MAX_ERROR_CHARS));
    for detail in [call.heading.model.clone(), tokens, error].into_iter().flatten() {
        line += &format!(" · {detail}");
    }
    line
}

pub fn note(Note { level, text }: &Note) -> String {
    match level {
        Level::Log => text.clone(),
        Level::Warning => format!("warning: {text}"),
        Level::Dropped => format!("dropped: {text}"),
        Level::Capped => format!("capped: {text}"),
    }
}

/// Each phase with its finished and started calls, as in `Review 3/3 › Refute 1/6`.
pub fn phases(progress: &Progress) -> String {
    Vec::from_iter(progress.phases.iter().map(|title| phase(progress, title))).join(" › ")
}

pub fn phase(progress: &Progress, title: &str) -> String {
    let calls = progress.calls.values().filter(|call| call.heading.phase.as_deref() == Some(title));
    let is_over = |call: &&CallProgress| call.state != CallState::Running;
    match calls.clone().count() {
        0 => title.to_owned(),
        started => format!("{title} {}/{started}", calls.filter(is_over).count()),
    }
}

pub fn agents(progress: &Progress) -> String {
    agents_of(&progress.usage, progress.status)
}

pub fn agents_of(usage: &Usage, status: Status) -> String {
    let over = usage.agents_done + usage.agents_reused + usage.agents_error;
    let working =
        if status == Status::Running { usage.agent_count.saturating_sub(over) } else { 0 };
    let others =
        [(working, "working"), (usage.agents_reused, "reused"), (usage.agents_error, "failed")];
    let others = others.iter().filter(|(count, _)| *count > 0);
    others.fold(format!("{} done", usage.agents_done), |text, (count, word)| {
        format!("{text}, {count} {word}")
    })
}

pub fn tokens(progress: &Progress) -> String {
    let budget = progress.budget.map(|total| format!(" of {}", rounded(total))).unwrap_or_default();
    let usage = &progress.usage;
    format!("{} in, {}{budget} out", rounded(usage.input_tokens), rounded(usage.output_tokens))
}

fn rounded(count: u64) -> String {
    match count {
        0..10_000 => count.to_string(),
        10_000..10_000_000 => format!("{}k", count / 1000),
        _ => format!("{}M", count / 1_000_000),
    }
}

pub fn summary(progress: &Progress) -> String {
    format!("{} · agents: {} · tokens: {}", progress.status, agents(progress), tokens(progress))
}

pub fn conclusion(progress: &Progress) -> String {
    let mut text = summary(progress);
    if let Some(failure) = &progress.error {
        text += &format!("\n{failure}");
    }
    if progress.status.is_cut_short() {
        text += &format!("\nTo go on: muster workflow run --resume {}", progress.run_id);
    }
    text
}

/// All that is known of a run.
pub fn whole(progress: &Progress) -> String {
    let mut lines = vec![format!("{} · {}", progress.name, progress.run_id), phases(progress)];
    lines.extend(progress.calls.values().map(call_line));
    lines.extend(progress.logs.iter().map(note));
    lines.extend([conclusion(progress), value(&progress.value)]);
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

pub fn value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}
