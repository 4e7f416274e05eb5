//! Bringing back what a person closed.

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, Screen, wait_until};
use serde_json::{Value, json};

use super::*;

fn attach(sandbox: &Sandbox) -> Screen {
    let screen = Screen::attach(sandbox, 100, 30);
    screen.wait_for("$");
    screen
}

fn processes(sandbox: &Sandbox) -> Vec<(Value, u32)> {
    let describe =
        |pane: &Value| (pane["pane_id"].clone(), pane_pid(sandbox, &text(&pane["pane_id"])));
    panes(sandbox).iter().map(describe).collect()
}

#[test]
fn a_pane_a_tab_and_a_workspace_return_with_their_processes_even_across_a_crash() {
    let sandbox = server_with("[ui]\nconfirm_close = false\n");
    let first = shell(&sandbox, "a");
    sandbox.api("pane.split", json!({"direction": "right"}));
    sandbox.api("tab.create", json!({}));
    shell(&sandbox, "b");
    assert_shell_answers(&sandbox, &first, "kept");
    let screen = attach(&sandbox);
    let before = processes(&sandbox);
    for (key, left) in [("x", 3), ("shift+x", 2), ("shift+d", 1)] {
        screen.wait_for("kept-42");
        screen.press(&["ctrl+b", key]);
        wait_until("the close", || panes(&sandbox).len() == left);
        if left == 1 {
            crash(&sandbox, Signal::KILL);
            sandbox.api("session.undo_close", json!({}));
        } else {
            screen.wait_until("the pane to go", |shown| !shown.contains("kept-42"));
            screen.press(&["ctrl+b", "u"]);
        }
        wait_until("the return", || panes(&sandbox).len() == 4);
        assert_eq!(processes(&sandbox), before);
    }
}

#[test]
fn the_process_ends_when_the_time_is_up() {
    let sandbox = server_with("[session]\nundo_seconds = 1\n");
    let (closed, _) =
        (shell(&sandbox, "a"), sandbox.api("pane.split", json!({"direction": "down"})));
    let process = pane_pid(&sandbox, &closed);
    let screen = attach(&sandbox);
    screen.press(&["ctrl+b", "x"]);
    wait_until("the process to end", || !process::is_alive(process));
    assert_eq!(
        sandbox.try_api("session.undo_close", json!({})).unwrap_err()["code"],
        "nothing_to_undo"
    );
}

#[test]
fn a_scripts_close_ends_the_process_and_cannot_be_undone() {
    let sandbox = server_with("[session]\nundo_seconds = 900\n");
    let pane = shell(&sandbox, "");
    let process = pane_pid(&sandbox, &pane);
    sandbox.run(&["pane", "close", &pane]).ok();
    wait_until("the process to end", || !process::is_alive(process));
    assert_eq!(
        sandbox.try_api("session.undo_close", json!({})).unwrap_err()["code"],
        "nothing_to_undo"
    );
}

#[test]
fn closing_a_repositorys_workspace_or_its_last_pane_leaves_its_worktrees_open() {
    for (method, target) in [
        ("workspace.close", json!({"workspace_id": "w1"})),
        ("pane.close", json!({"pane_id": "w1:p1"})),
    ] {
        let sandbox = server();
        sandbox.repository("project", &[("a.txt", "a")]);
        shell(&sandbox, "project");
        let made = sandbox.api("worktree.create", json!({"workspace_id": "w1", "branch": "fix"}));
        let working = text(&made["root_pane"]["pane_id"]);
        sandbox.api(method, target);
        assert_eq!(panes(&sandbox).len(), 1);
        assert_shell_answers(&sandbox, &working, "alive");
    }
}
