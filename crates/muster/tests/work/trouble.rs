//! When muster cannot tell whether the checks pass, the verdict says so, with the cause.

use muster_testkit::{Screen, wait_until};
use serde_json::{Value, json};

use super::{QUESTION, SMALL, Session};

#[track_caller]
pub fn assert_cannot_run(work: &Value, cause: &str) {
    assert_eq!((&work["verdict"], &work["reason"]), (&json!("needs_human"), &json!("cannot_run")));
    assert!(work["detail"].as_str().unwrap().contains(cause), "{work}");
}

/// Puts a git in front of the real one, which does `mischief` while `~/trouble` exists.
fn tamper_with_git(session: &Session, mischief: &str) {
    let real = session.sandbox.program("sh").args(["-c", "command -v git"]).output().unwrap();
    let real = String::from_utf8(real.stdout).unwrap();
    let script =
        format!("while [ -e ~/trouble ]; do {mischief}; done\nexec {} \"$@\"", real.trim());
    session.sandbox.script("git", &script);
}

fn end_trouble(session: &Session) {
    std::fs::remove_file(session.sandbox.home().join("trouble")).unwrap();
}

#[test]
fn a_git_that_hangs_ends_verified_and_lets_a_wait_return() {
    let session = Session::with("");
    tamper_with_git(&session, "sleep 0.05");
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    session.sandbox.write("trouble", "");
    session.write("app.txt", "broken\n");
    wait_until("verified to end", || agent.work()["verdict"] != "verified");
    assert_cannot_run(&agent.settle(), "git");
    end_trouble(&session);
    agent.wait_for("verdict", "stale");
}

#[test]
fn a_git_that_fails_is_named_and_the_next_turn_tries_again() {
    let session = Session::with("");
    tamper_with_git(&session, "echo 'fatal: index file corrupt' >&2; exit 128");
    let agent = session.agent();
    agent.turn(SMALL, "touch notes ~/trouble");
    assert_cannot_run(&agent.settle(), "index file corrupt");
    end_trouble(&session);
    agent.turn(QUESTION, "");
    assert_eq!(agent.settle()["verdict"], "verified");
}

#[test]
fn a_check_that_keeps_rewriting_a_source_file_is_named() {
    let session = Session::checked_by("echo $$ >> app.txt");
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_cannot_run(&agent.settle(), "changed during each of 3 runs");
}

#[test]
fn the_inbox_says_why_and_one_key_tries_again() {
    let session = Session::checked_by("suite-runner");
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_cannot_run(&agent.settle(), "suite-runner");
    let screen = Screen::attach(&session.sandbox, 130, 30);
    screen.wait_for("can't run");
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("c try again");
    session.sandbox.script("suite-runner", "true");
    screen.send("c");
    agent.wait_for("verdict", "verified");
}

#[test]
fn untrusted_checks_are_shown_and_trusted_from_the_inbox() {
    let session = Session::plain();
    session.write("muster.toml", &super::settings("echo never seen before", ""));
    let agent = session.agent();
    assert_eq!(agent.turn(SMALL, "touch notes")["reason"], "untrusted");
    let screen = Screen::attach(&session.sandbox, 130, 30);
    screen.wait_for("untrusted");
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("y review and trust");
    screen.send("y");
    screen.wait_for("echo never seen before");
    screen.send("y");
    agent.wait_for("verdict", "verified");
}

#[test]
fn a_workflow_that_failed_is_not_verified_though_the_checks_pass() {
    let session = Session::with("");
    let script =
        "export const meta = { name: 'w', description: 'Fails' };\nthrow new Error('boom');";
    let script = session.sandbox.write("w.js", script);
    let bystander = session.agent();
    session.muster(&["verify"]);
    let started = ["workflow", "run", script.to_str().unwrap(), "--detach", "--json"];
    let pane = session.sandbox.run_in(&session.root, &started).json()["pane_id"].take();
    let run = super::Agent { sandbox: &session.sandbox, pane: pane.as_str().unwrap().to_owned() };
    let screen = Screen::attach(&session.sandbox, 130, 30);
    run.call("pane.focus", json!({})).unwrap();
    screen.wait_for("boom");
    assert_eq!(
        run.wait_for("verdict", "failed")["detail"],
        "the checks pass, but the workflow failed"
    );
    bystander.wait_for("verdict", "verified");
}

#[test]
fn a_formatter_that_is_slow_to_write_a_file_back_is_not_cut_off() {
    let session = Session::plain();
    session.write("notes.md", "kept\n");
    session.muster(&["init", "--check", "t=$(cat notes.md); { sleep 1; echo $t; } > notes.md"]);
    let agent = session.agent();
    agent.turn(SMALL, "git add -A; touch more");
    assert_eq!(agent.settle()["verdict"], "verified");
    assert_eq!(session.sandbox.read(session.root.join("notes.md")), "kept\n");
}
