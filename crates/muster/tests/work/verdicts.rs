//! Verdicts that come by themselves.

use muster_os::process::{self, Signal};
use muster_testkit::wait_until;
use serde_json::json;

use super::{CHECK, LARGE, QUESTION, SMALL, Session, routed, settings};

#[test]
fn a_false_claim_fails_a_fix_is_verified_and_an_edit_is_stale() {
    let session = Session::with("");
    let (agent, neighbour) = (session.agent(), session.agent());
    session.sandbox.write("hold", "");
    assert_eq!(agent.turn(SMALL, "echo broken > app.txt")["verdict"], "checking");
    session.release_checks();
    agent.wait_for("verdict", "failed");

    session.sandbox.write("turn", "echo works again > app.txt");
    session.muster(&["work", "send-failure", "--pane", &agent.pane]);
    session.muster(&["agent", "wait", &agent.pane, "--until", "verified"]);
    assert!(session.sandbox.read("prompts").contains("app says: broken"));
    neighbour.wait_for("verdict", "verified");

    session.write("build/out", "ignored");
    session.sandbox.git("app", &["commit", "-qam", "Fix"]);
    assert_eq!(agent.turn(QUESTION, "")["verdict"], "verified");
    session.write("new/deep/file", "");
    agent.wait_for("verdict", "stale");
    std::fs::remove_file(session.root.join("new/deep/file")).unwrap();
    agent.wait_for("verdict", "verified");
    session.write("new/deep/file", "");
    neighbour.wait_for("verdict", "stale");
    assert_eq!(session.runs(), 2);
}

#[test]
fn a_wait_never_takes_the_verdict_from_before_an_edit() {
    let session = Session::with("");
    let agent = session.agent();
    session.muster(&["verify"]);
    agent.wait_for("verdict", "verified");
    session.write("app.txt", "broken\n");
    let wait = json!({ "target": agent.pane, "until": ["verified", "stale"] });
    assert_eq!(session.sandbox.api("agent.wait", wait)["agent"]["work"]["verdict"], "stale");
}

#[test]
fn an_edit_drops_the_run_that_it_outdates() {
    let session = Session::with("");
    let agent = session.agent();
    session.sandbox.write("hold", "");
    agent.turn(SMALL, "echo works well > app.txt");
    wait_until("the run", || session.runs() == 1);
    session.write("app.txt", "broken\n");
    wait_until("the run that replaces it", || session.runs() == 2);
    session.release_checks();
    agent.wait_for("verdict", "failed");
    assert_eq!(
        session.sandbox.read("app/.git/muster/events.jsonl").matches("run.ended").count(),
        1
    );
}

#[test]
fn checks_run_at_low_priority() {
    let session = Session::plain();
    session.muster(&["init", "--check", "ps -o nice= -p $$ > ~/nice"]);
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    agent.wait_for("verdict", "verified");
    assert!(session.sandbox.read("nice").trim().parse::<i32>().unwrap() >= 10);
}

#[test]
fn checks_that_nobody_trusted_never_run() {
    let session = Session::plain();
    session.write("muster.toml", &settings(CHECK, ""));
    let agent = session.agent();
    assert_eq!(agent.turn(SMALL, "touch notes")["verdict"], "needs_human");
    assert_eq!(agent.call("work.check", json!({})).unwrap_err()["code"], "not_trusted");
    let digest = agent.inspect()["trust"]["digest"].take();
    let by_script = agent.call("work.trust", json!({ "digest": digest }));
    assert_eq!(by_script.unwrap_err()["code"], "human_required");
    assert_eq!(session.runs(), 0);

    session.muster(&["verify"]);
    agent.wait_for("verdict", "verified");
    let swap = "sed -i.log s/grep/true/ muster.toml";
    assert_eq!(agent.turn(SMALL, swap)["verdict"], "needs_human");
    assert_eq!(session.runs(), 1);
}

#[test]
fn a_project_can_turn_automatic_runs_off() {
    let session = Session::with("[verdicts]\nauto = false");
    let agent = session.agent();
    assert_eq!(agent.turn(SMALL, "touch notes")["verdict"], "unchecked");
    session.muster(&["work", "check", "--pane", &agent.pane]);
    agent.wait_for("verdict", "verified");
    assert!(session.muster(&["work", "log", "test", "--pane", &agent.pane]).contains("app says"));
}

#[test]
fn a_run_by_another_process_shows_as_checking() {
    let session = Session::with("");
    let agent = session.agent();
    session.sandbox.write("hold", "");
    std::thread::scope(|threads| {
        threads.spawn(|| session.muster(&["verify"]));
        agent.wait_for("verdict", "checking");
        session.release_checks();
    });
    agent.wait_for("verdict", "verified");
}

#[test]
fn the_route_the_goal_and_an_owed_verdict_outlast_the_server() {
    let session = Session::with("");
    let agent = session.agent();
    session.sandbox.write("hold", "");
    agent.turn(LARGE, "echo works well > app.txt");
    wait_until("the run", || session.runs() == 1);
    let server = session.sandbox.api("server.status", json!({}))["server"]["pid"].take();
    process::signal(server.as_u64().unwrap() as u32, Signal::KILL).unwrap();
    wait_until("the next server's run", || session.runs() == 2);
    session.release_checks();
    assert_eq!(routed(&agent.wait_for("verdict", "verified")), "planned/create/G-0001");
}

#[test]
fn a_folder_that_is_replaced_or_no_longer_ignored_is_watched() {
    let session = Session::with("");
    let agent = session.agent();
    let make = "mkdir -p src/deep build; echo 1 > src/deep/a; echo 1 > build/b";
    let replace = "mv src old; mkdir -p src/deep; echo 2 > src/deep/a";
    for (turn, edited) in [
        (make, "src/deep/a"),
        (replace, "old/deep/a"),
        ("touch 1", "src/deep/a"),
        (": > .gitignore", "build/b"),
    ] {
        agent.turn(SMALL, turn);
        agent.wait_for("verdict", "verified");
        session.write(edited, turn);
        agent.wait_for("verdict", "stale");
    }
}

#[test]
fn the_pane_follows_its_shell_into_another_worktree() {
    let session = Session::with("");
    session.sandbox.git("app", &["worktree", "add", "-q", "../side"]);
    session.muster(&["verify"]);
    let shell = super::Agent { sandbox: &session.sandbox, pane: session.sandbox.open_pane("app") };
    shell.wait_for("verdict", "verified");
    session.sandbox.type_line(&shell.pane, "cd ../side; echo broken > app.txt; muster verify");
    shell.wait_for("verdict", "failed");
    session.sandbox.type_line(&shell.pane, "cd");
    shell.wait_for("verdict", json!(null));
}
