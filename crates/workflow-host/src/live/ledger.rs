//! `check()` and `approve()`: the two calls that leave a record in the project's ledger.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use muster_ledger::request::{DecisionOpen, EvidenceRun};
use muster_ledger::{
    Caller, Check, CheckStatus, DATABASE_NAME, DecisionId, DecisionStatus, EvidenceId, Ledger,
    Observer, Origin, Progress, Settings, Trust,
};
use muster_os::file::{self, write_atomically};
use muster_os::{env, poll};
use muster_workflow::journal::Level;
use muster_workflow::{CheckCall, Outcome, Task};
use serde_json::json;

use super::Shared;
use super::transcript::Transcript;
use super::worktrees::AgentWorktree;
use crate::changes::Changes;

/// Scripts put a check's output into prompts, so they get its end; the evidence has the rest.
const MAX_OUTPUT_BYTES: usize = 16 << 10;
/// What `timeout` exits with.
const TIMED_OUT: i32 = 124;

/// The project's ledger, for commands that run in `cwd`.
fn open(shared: &Shared, cwd: &Path) -> anyhow::Result<Ledger> {
    let library = &shared.request.library;
    let session = library.paths.session.as_deref();
    let pane = env::var("PANE_ID").map(|id| Caller::pane_name(session, &id));
    Ok(Ledger::of(library.project.clone(), Caller { cwd: cwd.to_owned(), pane })?)
}

pub fn check(shared: &Shared, task: &Task, call: &CheckCall) -> anyhow::Result<Outcome> {
    let library = &shared.request.library;
    let worktree = call.worktree.as_ref().map(|name| shared.worktrees.open(name, shared, task));
    let worktree = worktree.transpose()?;
    let (root, cwd) = match &worktree {
        Some(worktree) => (&worktree.path, &worktree.cwd),
        None => (&library.project.root, &library.cwd),
    };
    let transcript = Transcript::open(&shared.request.run, &task.key)?;
    let on_progress = |progress: Progress<'_>| match progress {
        Progress::Started(check) => transcript.add(&format!("── {}", check.command)),
        Progress::Output(bytes) => transcript.add_bytes(bytes),
        _ => {}
    };
    let cancel = Arc::clone(&shared.is_over);
    let environment = worktree.as_ref().map(AgentWorktree::environment);
    let observer =
        Observer { progress: Some(&on_progress), cancel, environment, ..Observer::default() };
    // Always the project's own definition: an agent can edit the one in its worktree.
    let mut checks = Settings::load(&library.project.root)?.checks;
    checks.retain(|check| call.command.as_ref().is_none_or(|name| *name == check.name));
    let is_the_projects = !checks.is_empty();
    let Checked { exit_code, output, evidence } = if is_the_projects {
        run_the_projects(shared, root, &checks, observer)?
    } else {
        let command = call.command.clone();
        let command = command.context("the project has no checks; `muster init` adds them")?;
        transcript.add(&format!("── {command}"));
        run_the_scripts(shared, cwd, &task.label, command, &observer)?
    };
    let start = output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES));
    if start > 0 {
        let text =
            format!("{}: the script gets the last {MAX_OUTPUT_BYTES} bytes of output", task.label);
        shared.note(Level::Capped, text);
    }
    let ok = exit_code == 0;
    let mut value =
        json!({"ok": ok, "exit_code": exit_code, "output": output[start..], "evidence": evidence});
    if let Some(worktree) = &worktree {
        let (path, changed) = (worktree.path.to_string_lossy(), worktree.has_changed());
        value["worktree"] = json!({"path": path, "branch": worktree.branch, "changed": changed});
    }
    // A command that succeeded may have had an effect, such as a deployment, not to be had twice.
    Ok(Outcome::Value { value, volatile: is_the_projects || !ok })
}

#[derive(Default)]
struct Checked {
    exit_code: i32,
    output: String,
    evidence: Vec<EvidenceId>,
}

/// Runs a command that the script holds, to which its user has consented.
fn run_the_scripts(
    shared: &Shared,
    cwd: &Path,
    label: &str,
    command: String,
    observer: &Observer,
) -> anyhow::Result<Checked> {
    let seconds = shared.call_timeout().as_secs().try_into()?;
    let run = EvidenceRun {
        command: vec![command],
        summary: Some(format!("{label} ({})", shared.request.run.id)),
        timeout_seconds: Some(seconds),
        goal_id: None,
    };
    let ran = open(shared, cwd)?.run_evidence(&run, observer)?;
    let exit_code = ran.exit_code.unwrap_or_else(|| timed_out(shared, label, seconds));
    Ok(Checked { exit_code, output: ran.output, evidence: vec![ran.evidence.evidence_id] })
}

/// Runs the project's checks on what agents wrote in `root`, as the server would after a turn:
/// confined, after the set-up, and on that checkout's code.
fn run_the_projects(
    shared: &Shared,
    root: &Path,
    checks: &[Check],
    observer: Observer,
) -> anyhow::Result<Checked> {
    let ledger = open(shared, root)?;
    let mut checked = Checked::default();
    if let Some(script) = altered_script(&ledger, root)? {
        let output =
            format!("{script} is part of the checks and differs from the project's; restore it");
        return Ok(Checked { exit_code: 1, output, ..checked });
    }
    let (definition, goal) = (ledger.project().definition()?, ledger.goal_or_project(None)?);
    let caller = Caller { cwd: root.to_owned(), pane: None };
    let there = Ledger::open(caller, &shared.request.library.paths.state_dir)?;
    let observer = Observer { origin: Origin::Automatic, ..observer };
    for check in checks {
        let run =
            there.run_check(&definition, check, &there.project().root, Duration::MAX, &observer)?;
        checked.output += run.log.as_deref().unwrap_or_default();
        checked.exit_code = match run.status {
            CheckStatus::Passed => 0,
            CheckStatus::TimedOut => timed_out(shared, &check.name, check.timeout_seconds),
            _ => run.exit_code.filter(|code| *code != 0).unwrap_or(1),
        };
        if let Some(obstacle) = &run.obstacle {
            shared.note(Level::Warning, format!("{} can't run: {obstacle}", check.name));
        }
        checked.evidence.extend(ledger.record_check(goal.as_ref(), check, run)?.evidence_id);
        if checked.exit_code != 0 {
            break;
        }
    }
    Ok(checked)
}

fn timed_out(shared: &Shared, name: &str, seconds: u32) -> i32 {
    shared.note(Level::Capped, format!("{name} was ended: it took over {seconds} s"));
    TIMED_OUT
}

const MAX_SCRIPT_BYTES: u64 = 64 << 20;

/// A script that the checks name, if its copy under `root` is not the trusted one.
fn altered_script(ledger: &Ledger, root: &Path) -> anyhow::Result<Option<String>> {
    let definition = ledger.project().definition()?;
    if ledger.trust_in(&definition)? == Trust::Changed {
        bail!("the project's checks have changed; a human must run `muster trust`");
    }
    let read = |base: &Path, script: &String| file::read(base.join(script), MAX_SCRIPT_BYTES).ok();
    let is_altered = |script: &String| match read(root, script) {
        None => [root, &ledger.project().root].iter().any(|base| base.join(script).exists()),
        ours => ours != read(&ledger.project().root, script),
    };
    Ok(definition.scripts.into_keys().find(is_altered))
}

pub fn approve(shared: &Shared, task: &Task, question: &str) -> anyhow::Result<Outcome> {
    let request = &shared.request;
    let ledger = open(shared, &request.library.cwd)?;
    // A run that was killed left its question open, and it may have been answered since.
    let memo = request.run.call_file(&task.key, "decision");
    let asked =
        file::read_text(&memo).ok().and_then(|id| serde_json::from_str::<DecisionId>(&id).ok());
    let text = format!("{question} (asked by {}, {})", request.script.meta.name, request.run.id);
    let standing = asked.and_then(|id| ledger.decision(id).ok());
    let decision =
        match standing.filter(|d| d.status != DecisionStatus::Withdrawn && d.text == text) {
            Some(decision) => decision,
            None => ledger.open_decision(&DecisionOpen { text, goal_id: None, project: false })?,
        };
    let id = decision.decision_id;
    write_atomically(&memo, serde_json::to_vec(&id)?)?;
    let how = format!("`muster decision approve {id}` or `reject {id}`");
    shared.note(Level::Log, format!("{id} waits for a human ({how}): {question}"));
    let changes = Changes::of(&[&ledger.project().ledger_dir.join(DATABASE_NAME)]);
    let ended = shared.ended.try_clone()?;
    changes.also_after(move || drop(poll::readable(&ended, None)))?;
    loop {
        let status = ledger.decision(id)?.status;
        if status != DecisionStatus::Open {
            let value = json!(status == DecisionStatus::Approved);
            return Ok(Outcome::Value { value, volatile: false });
        }
        if poll::readable(&shared.ended, Some(Duration::ZERO))? {
            // An open decision would hold up the project's goals.
            ledger.withdraw_decision(id)?;
            bail!("the run ended");
        }
        changes.wait(None);
    }
}
