//! Goals and verdicts, from one server to the next.

use muster_os::process::Signal;
use muster_testkit::{Sandbox, wait_until};

use super::*;

/// A pane in a project whose check waits for the file `go` in the home.
fn project() -> (Sandbox, String) {
    let sandbox = server();
    sandbox.repository("project", &[("a.txt", "a")]);
    let check = "echo run >> ~/runs; until [ -e ~/go ]; do sleep 0.05; done";
    sandbox.run_in("project", &["init", "--check", check]).ok();
    let pane = shell(&sandbox, "project");
    (sandbox, pane)
}

fn work(sandbox: &Sandbox, pane: &str) -> Value {
    sandbox.api("pane.get", json!({"pane_id": pane}))["pane"]["work"].take()
}

fn wait_for_verdict(sandbox: &Sandbox, pane: &str, verdict: &str) {
    wait_until(verdict, || work(sandbox, pane)["verdict"] == verdict);
}

#[test]
fn a_goal_and_its_verdict_return_and_an_edit_in_between_makes_it_stale() {
    let (sandbox, pane) = project();
    sandbox.write("go", "");
    sandbox.type_line(&pane, "muster goal start 'Change a' && echo b > a.txt && muster verify");
    wait_for_verdict(&sandbox, &pane, "verified");
    let before = work(&sandbox, &pane);
    assert_eq!(before["goal_id"], "G-0001");
    crash(&sandbox, Signal::KILL);
    assert_eq!(work(&sandbox, &pane), before);
    cut_power_once_saved(&sandbox, "verified");
    assert_eq!(work(&sandbox, &pane), before);

    sandbox.run(&["server", "stop"]).ok();
    sandbox.write("project/a.txt", "c");
    sandbox.start_server();
    wait_for_verdict(&sandbox, &pane, "stale");
    assert_eq!(sandbox.read("runs"), "run\n");
}

#[test]
fn a_check_that_a_crash_cut_short_runs_again_and_a_stop_ends_it() {
    let (sandbox, pane) = project();
    for state in ["working", "idle"] {
        let report = json!({"pane_id": pane, "source": "test", "agent": "robot", "state": state});
        sandbox.api("pane.report_agent", report);
        if state == "working" {
            sandbox.api("work.inspect", json!({"pane_id": pane}));
            sandbox.write("project/a.txt", "b");
        }
    }
    wait_until("the first run", || sandbox.read("runs") == "run\n");
    crash(&sandbox, Signal::KILL);
    wait_until("the second run", || sandbox.read("runs") == "run\nrun\n");
    wait_for_verdict(&sandbox, &pane, "checking");
    sandbox.run(&["server", "stop"]).ok();
    wait_until("every process to end", || sandbox.processes().is_empty());
}
