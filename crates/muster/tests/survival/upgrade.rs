//! Handing the panes to another binary, and keeping the old one when that fails.

use std::fs;
use std::path::{Path, PathBuf};

use muster_os::process::Signal;
use muster_testkit::{Ran, Sandbox};

use super::*;

/// Puts a new file at `name`, as an installer does.
fn install(sandbox: &Sandbox, name: &str) -> PathBuf {
    let path = sandbox.home().join(name);
    let _ = fs::remove_file(&path);
    // Copied by a child: were it open here while another test forks, running it would fail.
    Ran::of(sandbox.program("cp").arg(MUSTER).arg(&path), "").ok();
    path
}

fn run(sandbox: &Sandbox, binary: &Path, args: &[&str]) -> Ran {
    Ran::of(sandbox.program(binary).args(args), "")
}

fn upgrade_keeps(count: usize) {
    let sandbox = server();
    let start = |number| {
        let pane = sandbox.run_in_pane(&format!("echo before-{number}; exec cat"));
        sandbox.wait_for_text(&pane, "before");
        (pane_pid(&sandbox, &pane), pane)
    };
    let kept: Vec<_> = (0..count).map(start).collect();
    let old = status(&sandbox);
    let said = sandbox.run(&["server", "upgrade"]).ok();
    assert!(said.contains(&format!("panes kept: {count}")), "{said}");
    assert_ne!(status(&sandbox)["pid"], old["pid"]);
    crash(&sandbox, Signal::KILL);
    for (number, (process, pane)) in kept.iter().enumerate() {
        assert_eq!(pane_pid(&sandbox, pane), *process);
        sandbox.type_line(pane, "after");
        sandbox.wait_for_text(pane, &format!("before-{number}\nafter\nafter"));
    }
}

#[test]
fn a_hundred_panes_outlive_an_upgrade_and_a_kill() {
    upgrade_keeps(100);
}

#[test]
#[ignore = "slow, and more terminals than macOS has to spare"]
fn five_hundred_panes_outlive_an_upgrade_and_a_kill() {
    upgrade_keeps(500);
}

#[test]
fn nothing_relies_on_a_binary_that_was_deleted_or_replaced() {
    let sandbox = Sandbox::new(MUSTER);
    let binary = install(&sandbox, "installed");
    run(&sandbox, &binary, &["server", "start"]).ok();
    let pane = shell(&sandbox, "");
    fs::remove_file(&binary).unwrap();
    assert!(sandbox.run(&["status"]).ok().contains("muster server upgrade"));
    crash(&sandbox, Signal::KILL);
    kill_keeper(&sandbox);

    install(&sandbox, "installed");
    run(&sandbox, &binary, &["server", "upgrade"]).ok();
    let shown = run(&sandbox, &binary, &["status", "server", "--json"]).json();
    assert_eq!(shown["restart_needed"], false);
    assert_eq!(Path::new(&text(&status(&sandbox)["binary"])), binary);
    assert_shell_answers(&sandbox, &pane, "alive");
}

#[test]
fn a_binary_that_fails_to_start_gives_way_to_the_old_one() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let old = status(&sandbox);
    let broken = sandbox.script("broken", "[ \"$1\" = status ] && exec muster \"$@\"; exit 3");
    let refused = sandbox.run(&["server", "upgrade", "--binary", broken.to_str().unwrap()]);
    assert_eq!(refused.code, 1);
    assert!(refused.stderr.contains("did not start (exit status: 3)"), "{refused:?}");
    assert_eq!(status(&sandbox)["binary"], old["binary"]);
    assert_shell_answers(&sandbox, &pane, "alive");
    sandbox.run(&["server", "upgrade"]).ok();
}

#[test]
fn a_file_that_is_no_muster_is_refused_while_the_server_runs_on() {
    let sandbox = server();
    let old = status(&sandbox);
    for binary in ["/no/such/muster", "/bin/echo"] {
        let refused = sandbox.run(&["server", "upgrade", "--binary", binary]);
        assert_eq!(refused.code, 1);
        assert!(refused.stderr.contains(&format!("{binary} is no working muster")), "{refused:?}");
    }
    assert_eq!(status(&sandbox), old);
}

#[test]
fn a_server_that_never_starts_is_not_restarted_for_ever_and_its_panes_wait_for_a_fix() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let script = "[ -e ~/broken ] && { echo try >> ~/tries; exit 3; }; exec muster \"$@\"";
    let fragile = sandbox.script("fragile", script);
    sandbox.run(&["server", "upgrade", "--binary", fragile.to_str().unwrap()]).ok();
    let server = pid(&status(&sandbox)["pid"]);
    let broken = sandbox.write("broken", "");
    muster_os::process::signal(server, Signal::KILL).unwrap();
    wait_until("the keeper to give up", || sandbox.read("tries").lines().count() >= 8);
    assert_eq!(sandbox.run(&["pane", "list"]).code, 1);
    assert!(sandbox.read("tries").lines().count() < 12);
    fs::remove_file(broken).unwrap();
    status(&sandbox);
    assert_shell_answers(&sandbox, &pane, "alive");
}
