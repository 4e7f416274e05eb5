//! `muster doctor`, on the server, the terminal, the manifests and the hooks.

use std::os::unix::fs::PermissionsExt;

use muster_os::process::Signal;
use muster_testkit::{Sandbox, Screen};

use super::*;

/// The lines of the report that are about `name`.
fn about(sandbox: &Sandbox, name: &str) -> String {
    let report = sandbox.run(&["doctor"]).stdout;
    report.lines().filter(|line| line.contains(&format!(" {name}: "))).collect()
}

#[track_caller]
fn assert_says(sandbox: &Sandbox, name: &str, words: &[&str]) {
    let said = about(sandbox, name);
    assert!(words.iter().all(|word| said.contains(word)), "{name}: {said}");
}

#[test]
fn it_tells_a_stopped_a_sound_and_a_troubled_server_apart() {
    let sandbox = Sandbox::new(MUSTER);
    assert_says(&sandbox, "server", &["not tried", "muster server start"]);
    sandbox.start_server();
    assert_says(&sandbox, "server", &["ready", "panes: 0"]);
    crash(&sandbox, Signal::ABORT);
    assert_says(&sandbox, "server", &["the server crashed"]);
    std::fs::set_permissions(sandbox.session_dir(), PermissionsExt::from_mode(0o755)).unwrap();
    assert_says(&sandbox, "session folder", &["problem", "chmod 700"]);
    std::fs::remove_file(sandbox.api_socket()).unwrap();
    assert_says(&sandbox, "server", &["problem", "muster server stop"]);
    sandbox.run(&["server", "stop"]).ok();
    assert_says(&sandbox, "server", &["not running"]);
}

#[test]
fn it_judges_the_terminal_only_when_run_in_one() {
    let sandbox = Sandbox::new(MUSTER);
    assert_says(&sandbox, "terminal", &["not tried"]);
    for (name, value, verdict) in [
        ("TERM", "xterm-kitty", "terminal: xterm-kitty, 200x50, true colour"),
        ("TERM", "dumb", "problem    terminal"),
        ("LANG", "C", "the locale is not UTF-8"),
    ] {
        let mut doctor = sandbox.command();
        doctor.arg("doctor").env(name, value);
        Screen::run(doctor, 200, 50).wait_for(verdict);
    }
}

#[test]
fn it_names_the_line_of_a_broken_manifest() {
    let sandbox = Sandbox::new(MUSTER);
    assert_says(&sandbox, "agent manifests", &["ready"]);
    sandbox.write(".config/muster/agent-detection/robot.toml", "id = 'robot'\nrules = ?\n");
    assert_says(&sandbox, "agent manifests", &["problem", "robot.toml:2"]);
}

#[test]
fn it_follows_the_hooks_of_the_agents_that_are_installed() {
    let sandbox = Sandbox::new(MUSTER);
    sandbox.script("claude", "");
    sandbox.write(".claude/settings.json", "{}");
    assert_says(&sandbox, "claude hooks", &["pending", "muster integration install claude"]);
    sandbox.run(&["integration", "install", "claude"]).ok();
    assert_says(&sandbox, "claude hooks", &["ready"]);
    sandbox.write(".claude/settings.json", "{ broken");
    assert_says(&sandbox, "claude hooks", &["problem", "settings.json"]);
}
