//! The session's files: their format, their damage, their modes and their size.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use muster_os::process::Signal;
use muster_testkit::{Ran, Sandbox};

use super::*;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let found = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    found.flat_map(|path| [entries(&path), vec![path]].concat()).collect()
}

fn set_aside(sandbox: &Sandbox) -> Vec<String> {
    let mut all = entries(&sandbox.session_dir());
    all.retain(|path| path.to_string_lossy().contains(".damaged-"));
    all.iter().map(|path| sandbox.read(path)).collect()
}

#[test]
fn a_session_saved_in_format_1_opens() {
    let sandbox = Sandbox::new(MUSTER);
    sandbox.script("claude", "echo \"resumed with $*\"; cat");
    sandbox
        .write(sandbox.session_dir().join("session.json"), include_str!("fixtures/session-1.json"));
    sandbox.start_server();
    assert_eq!(notices(&sandbox), "null");
    let shown = |pane: &Value| json!([pane["pane_id"], pane["tab_id"], pane["label"], pane["cwd"]]);
    let expected = json!([
        ["w1:p1", "w1:t1", null, "/usr"],
        ["w1:p2", "w1:t1", "logs", "/usr/bin"],
        ["w1:p3", "w1:t2", null, "/usr"],
        ["w2:p1", "w2:t1", null, "/"],
    ]);
    assert_eq!(panes(&sandbox).iter().map(shown).collect::<Value>(), expected);
    assert_eq!(sandbox.api("workspace.list", json!({}))["workspaces"][0]["label"], "backend");
    assert_eq!(sandbox.api("tab.get", json!({"tab_id": "w1:t2"}))["tab"]["label"], "tests");
    sandbox.wait_for_text("w1:p2", "run again: tail -f /dev/null");
    sandbox.wait_for_text("w1:p1", "resumed with --resume conversation-1");
    wait_until("the agent's name", || {
        sandbox.try_api("agent.get", json!({"target": "auth"})).is_ok()
    });
    sandbox.type_line("w2:p1", "echo \"[$STAGE]\"");
    sandbox.wait_for_text("w2:p1", "[test]");
}

#[test]
fn a_file_cut_in_half_is_set_aside_and_a_good_copy_is_used() {
    let sandbox = server();
    shell(&sandbox, "a");
    shell(&sandbox, "b");
    sandbox.run(&["server", "stop"]).ok();
    let whole = saved(&sandbox);
    let half = &whole[..whole.len() / 2];
    sandbox.write(sandbox.session_dir().join("session.json"), half);
    sandbox.start_server();
    assert_eq!(panes(&sandbox).len(), 2);
    assert!(sandbox.run(&["status"]).ok().contains("session.json is damaged"));
    stop_and_start(&sandbox);
    assert_eq!((panes(&sandbox).len(), set_aside(&sandbox)), (2, vec![half.to_owned()]));
}

#[test]
fn files_that_cannot_be_used_are_kept_and_the_session_starts_empty() {
    let later =
        include_str!("fixtures/session-1.json").replacen("\"format\": 1", "\"format\": 9", 1);
    for (contents, reason) in
        [(later.as_str(), "later version"), ("\0\0\0", "damaged"), ("", "damaged")]
    {
        let sandbox = Sandbox::new(MUSTER);
        sandbox.write(sandbox.session_dir().join("session.json"), contents);
        sandbox.start_server();
        assert!(notices(&sandbox).contains(reason), "{}", notices(&sandbox));
        assert_eq!(shell(&sandbox, ""), "w1:p1");
        sandbox.run(&["server", "stop"]).ok();
        assert_eq!(set_aside(&sandbox), [contents]);
    }
}

#[test]
fn all_state_is_private_whatever_the_umask() {
    let sandbox = Sandbox::new(MUSTER);
    sandbox.configure("[session]\npersist_scrollback = true\n");
    let start =
        || Ran::of(sandbox.program("sh").args(["-c", "umask 0; muster server start"]), "").ok();
    start();
    shell(&sandbox, "");
    sandbox.run(&["server", "stop"]).ok();
    start();
    let all = entries(&sandbox.home().join(".local/state"));
    for name in ["muster.sock", "session.json", "server.log", "scrollback"] {
        assert!(all.iter().any(|path| path.ends_with(name)), "no {name} in {all:?}");
    }
    let own = all.iter().filter(|path| !path.is_symlink());
    for (path, found) in own.filter_map(|path| Some((path, path.metadata().ok()?))) {
        assert_eq!(found.permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn a_full_log_is_rotated() {
    let sandbox = server();
    let log = sandbox.session_dir().join("server.log");
    for _ in 0..4 {
        fs::File::options().write(true).open(&log).unwrap().set_len(2 << 20).unwrap();
        crash(&sandbox, Signal::KILL);
    }
    let mut logs = entries(&sandbox.session_dir());
    logs.retain(|path| path.to_string_lossy().contains("server.log"));
    assert_eq!(logs.len(), 3, "{logs:?}");
    assert!(sandbox.read(&log).len() < 4096 && sandbox.read(&log).contains("the server died"));
}

#[test]
fn a_home_too_long_for_a_socket_works() {
    let mut sandbox = Sandbox::new(MUSTER);
    let state = sandbox.home().join("long".repeat(40));
    sandbox.set_env("XDG_STATE_HOME", &state).start_server();
    sandbox.json(&["workspace", "create", "--label", "far"]);
    stop_and_start(&sandbox);
    assert_eq!(sandbox.json(&["workspace", "list"])["workspaces"][0]["label"], "far");
    sandbox.run(&["server", "stop"]).ok();
    sandbox.run(&["session", "delete", "default"]).ok();
}
