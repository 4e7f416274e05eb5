//! The death of the server or of the keeper, and a stop.

use std::io::BufRead;

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, wait_until};
use serde_json::{Value, json};

use super::*;

fn snapshot(sandbox: &Sandbox) -> Value {
    let mut snapshot = sandbox.api("session.snapshot", json!({}))["snapshot"].take();
    snapshot["seq"].take();
    snapshot
}

#[test]
fn a_killed_server_returns_with_the_same_processes_names_screens_and_scrollback() {
    let sandbox = server();
    let first = shell(&sandbox, "api");
    let split = sandbox.api("pane.split", json!({"target_pane_id": first, "direction": "right"}));
    let second = text(&split["pane"]["pane_id"]);
    sandbox.api("pane.rename", json!({"pane_id": second, "label": "logs"}));
    sandbox.api("workspace.rename", json!({"workspace_id": "w1", "label": "backend"}));
    sandbox.type_line(&first, "seq 20000 29000; printf '\\033]0;busy\\007\\033[31mred\\n'; cat");
    sandbox.wait_for_text(&first, "29000\nred");
    sandbox.wait_for_text(&second, "$");
    let look = || {
        let read = json!({"pane_id": first, "source": "recent", "format": "ansi", "lines": 20_000});
        let text = sandbox.api("pane.read", read)["read"]["text"].take();
        (snapshot(&sandbox), text, pane_pid(&sandbox, &first), pane_pid(&sandbox, &second))
    };
    let before = look();

    crash(&sandbox, Signal::KILL);
    assert_eq!(look(), before);
    assert_eq!(notices(&sandbox), "null");
    assert_shell_answers(&sandbox, &second, "alive");
}

#[test]
fn a_crash_is_reported_and_status_names_the_new_server() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    crash(&sandbox, Signal::ABORT);
    let shown = sandbox.json(&["status", "server", "--json"]);
    assert_eq!(shown["pid"], status(&sandbox)["pid"]);
    assert!(text(&shown["notices"][0]).contains("the server crashed"), "{shown}");
    assert_shell_answers(&sandbox, &pane, "alive");
}

#[test]
fn modes_and_half_a_sequence_carry_over() {
    let sandbox = server();
    let pane = sandbox.run_in_pane(
        "echo main; stty -echo; printf '\\033[?1049hfull\\033[3'; read x; printf '1m-screen'; \
         read x; printf '\\033[?1049l'; cat",
    );
    sandbox.wait_for_text(&pane, "full");
    crash(&sandbox, Signal::KILL);
    sandbox.type_line(&pane, "");
    sandbox.wait_for_text(&pane, "full-screen");
    sandbox.type_line(&pane, "");
    assert_eq!(sandbox.wait_for_text(&pane, "main").trim(), "main");
}

#[test]
fn a_query_is_answered_once() {
    let sandbox = server();
    let pane = sandbox.run_in_pane("stty raw -echo; printf '\\033[5n'; cat -v");
    sandbox.wait_for_text(&pane, "^[[0n");
    crash(&sandbox, Signal::KILL);
    sandbox.api("pane.send_text", json!({"pane_id": pane, "text": "end"}));
    assert_eq!(sandbox.wait_for_text(&pane, "end").trim(), "^[[0nend");
}

#[test]
fn a_pane_that_ends_while_no_server_runs_is_closed_by_the_next() {
    let sandbox = server();
    let (ending, staying) = (sandbox.run_in_pane("exec cat"), shell(&sandbox, ""));
    let (process, server) = (pane_pid(&sandbox, &ending), pid(&status(&sandbox)["pid"]));
    process::signal(server, Signal::STOP).unwrap();
    process::signal(process, Signal::KILL).unwrap();
    wait_until("the pane's end", || !process::is_alive(process));
    process::signal(server, Signal::KILL).unwrap();
    status(&sandbox);
    wait_until("one pane", || panes(&sandbox).len() == 1);
    assert_eq!(panes(&sandbox)[0]["pane_id"], staying);
}

#[test]
fn a_subscriber_resumes_from_its_number_after_a_crash() {
    let sandbox = server();
    shell(&sandbox, "");
    crash(&sandbox, Signal::KILL);
    let seq = sandbox.api("session.snapshot", json!({}))["snapshot"]["seq"].take();
    assert!(seq.as_u64() > Some(0));
    sandbox.api("workspace.rename", json!({"workspace_id": "w1", "label": "later"}));
    let wishes = json!({"subscriptions": [{"type": "workspace.renamed"}], "since_seq": seq});
    let mut lines = sandbox.request("events.subscribe", wishes).unwrap().lines();
    assert!(lines.nth(1).unwrap().unwrap().contains("later"));
}

#[test]
fn a_killed_keeper_is_replaced_and_the_new_one_does_its_whole_job() {
    let sandbox = server();
    let (old, ending) = (shell(&sandbox, ""), shell(&sandbox, ""));
    let process = pane_pid(&sandbox, &old);
    kill_keeper(&sandbox);
    let new = shell(&sandbox, "");
    crash(&sandbox, Signal::KILL);
    kill_keeper(&sandbox);
    assert_eq!(pane_pid(&sandbox, &old), process);
    assert_shell_answers(&sandbox, &old, "old");
    assert_shell_answers(&sandbox, &new, "new");
    sandbox.type_line(&ending, "exit");
    wait_until("the pane to close", || panes(&sandbox).len() == 2);
    sandbox.run(&["server", "stop"]).ok();
    wait_until("every process to end", || sandbox.processes().is_empty());
}

#[test]
fn a_stop_ends_background_jobs_and_programs_that_ignore_signals() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    sandbox.type_line(&pane, "trap '' HUP TERM; sleep 900 & echo armed-$((1 + 1)); sleep 900");
    sandbox.wait_for_text(&pane, "armed-2");
    sandbox.run(&["server", "stop"]).ok();
    wait_until("every process to end", || sandbox.processes().is_empty());
    assert!(!sandbox.api_socket().exists());
    assert_eq!(sandbox.json(&["status", "server", "--json"])["running"], false);
}

#[test]
fn first_callers_at_once_start_one_server_over_stale_sockets() {
    let sandbox = server();
    sandbox.kill_all();
    assert!(sandbox.api_socket().exists());
    std::thread::scope(|threads| (0..4).for_each(|_| _ = threads.spawn(|| sandbox.start_server())));
    wait_until("one keeper and one server", || sandbox.processes().len() == 2);
    assert_eq!(sandbox.read(sandbox.session_dir().join("server.log")).matches("starts").count(), 2);
}

#[test]
fn a_wait_carries_on_through_a_crash() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| {
            sandbox.run(&["pane", "wait-output", &pane, "--match", "late-42", "--timeout", "30000"])
        });
        wait_until("the caller to start", || sandbox.processes().len() == 4);
        crash(&sandbox, Signal::KILL);
        crash(&sandbox, Signal::KILL);
        assert_shell_answers(&sandbox, &pane, "late");
        waiting.join().unwrap().ok();
    });
}
