//! Attached clients, through all that can happen to the server and to each other.

use muster_os::process::{self, Signal};
use muster_testkit::{Screen, wait_until};

use super::*;

/// Keys that are pressed while the link is down may be lost, so this types until it shows.
fn assert_carries_on(screen: &Screen, word: &str) {
    wait_until("the client to carry on", || {
        screen.send(format!("\x15echo {word}-$((6 * 7))\r"));
        screen.text().contains(&format!("{word}-42"))
    });
}

#[test]
fn a_client_carries_on_through_a_crash_an_upgrade_and_a_new_keeper_and_leaves_at_a_stop() {
    let sandbox = Sandbox::new(MUSTER);
    let mut screen = Screen::attach(&sandbox, 100, 30);
    screen.wait_for("$");
    screen.send("kept=the-same-shell\r");
    assert_carries_on(&screen, "first");
    crash(&sandbox, Signal::KILL);
    assert_carries_on(&screen, "crashed");
    sandbox.run(&["server", "upgrade"]).ok();
    assert_carries_on(&screen, "upgraded");
    kill_keeper(&sandbox);
    screen.send("echo \"[$kept]\"\r");
    screen.wait_for("[the-same-shell]");
    sandbox.run(&["server", "stop"]).ok();
    assert_eq!(screen.wait_for_exit(), 0);
    wait_until("every process to end", || sandbox.processes().is_empty());
}

#[test]
fn a_client_leaves_at_a_stop_that_it_was_not_told_of() {
    let sandbox = Sandbox::new(MUSTER);
    let mut screen = Screen::attach(&sandbox, 100, 30);
    screen.wait_for("$");
    process::signal(screen.pid(), Signal::STOP).unwrap();
    crash(&sandbox, Signal::KILL);
    sandbox.run(&["server", "stop"]).ok();
    process::signal(screen.pid(), Signal::CONT).unwrap();
    assert_eq!(screen.wait_for_exit(), 0);
    screen.wait_for("[server stopped]");
}

#[test]
#[cfg(target_os = "linux")]
fn a_stopped_client_holds_up_nobody_and_skips_to_the_present() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let [stopped, live] = [(); 2].map(|()| Screen::attach(&sandbox, 100, 30));
    stopped.wait_for("$");
    live.wait_for("$");
    let server = pid(&status(&sandbox)["pid"]);
    let (memory, drawn) = (kilobytes(server, "RssAnon"), stopped.received().len());
    process::signal(stopped.pid(), Signal::STOP).unwrap();
    sandbox.type_line(&pane, "seq 1000000 1200000; echo flood-$((6 * 7))");
    live.wait_for("flood-42");
    assert!(kilobytes(server, "RssAnon") < memory + (8 << 10));
    process::signal(stopped.pid(), Signal::CONT).unwrap();
    stopped.wait_for("flood-42");
    assert!(stopped.received().len() - drawn < 32 << 10);
}
