//! `muster demo`: its story, and that it leaves nothing behind.

use std::fs;

use muster_os::process::{self, Signal};
use muster_testkit::{Sandbox, Screen, wait_until};

use super::*;

const SIDEBAR_COLUMNS: usize = 30;

fn start(sandbox: &Sandbox) -> Screen {
    let scratch = sandbox.home().join("t");
    fs::create_dir(&scratch).unwrap();
    let mut demo = sandbox.command();
    // As in a pane of the user's own session.
    demo.env("MUSTER_ENV", "1").env("MUSTER_SOCKET_PATH", sandbox.api_socket());
    demo.arg("demo").env("TMPDIR", scratch);
    Screen::run(demo, 120, 40)
}

/// The guide tells the story whatever happens, so the sidebar is what counts.
fn wait_for_sidebar(screen: &Screen, words: &[&str]) {
    screen.wait_until(&format!("{words:?} in the sidebar"), |shown| {
        let rows = shown.lines().flat_map(|row| row.chars().take(SIDEBAR_COLUMNS).chain(['\n']));
        let sidebar: String = rows.collect();
        words.iter().all(|word| sidebar.contains(word))
    });
}

fn assert_nothing_is_left(sandbox: &Sandbox, processes: usize) {
    wait_until("the demo's processes to end", || sandbox.processes().len() == processes);
    assert_eq!(fs::read_dir(sandbox.home().join("t")).unwrap().count(), 0);
}

#[test]
fn it_shows_a_block_a_false_done_a_verified_fix_and_a_landing_apart_from_the_users_session() {
    let sandbox = server();
    let mut screen = start(&sandbox);
    let hold_at = |text: &str| {
        screen.wait_until(text, |shown| shown.contains(text) && shown.contains("Next in"));
        screen.send(" ");
        screen.wait_for("Enter: go on");
    };
    hold_at("1/5");
    screen.wait_for("Stand-in agent");
    wait_for_sidebar(&screen, &["working", "permission", "Drop table", "failed", "verified"]);
    for next in ["2/5", "3/5", "cost 1350, not 1500"] {
        screen.send("\r");
        hold_at(next);
    }
    screen.send("\r");
    hold_at("4/5");
    screen.send("\r");
    let last = screen.wait_for("5/5");
    wait_for_sidebar(&screen, &["landed"]);
    assert!(last.contains("Fixed: small carts"), "{last}");
    screen.wait_until("no failure", |shown| {
        !shown
            .lines()
            .any(|row| row.chars().take(SIDEBAR_COLUMNS).collect::<String>().contains("failed"))
    });
    screen.press(&["ctrl+b", "q"]);
    assert_eq!(screen.wait_for_exit(), 0);
    assert_nothing_is_left(&sandbox, 2);
    assert!(panes(&sandbox).is_empty());
}

#[test]
fn it_cleans_up_after_a_hang_up() {
    let sandbox = Sandbox::new(MUSTER);
    let mut screen = start(&sandbox);
    screen.wait_for("Stand-in agent");
    process::signal(screen.pid(), Signal::HUP).unwrap();
    screen.wait_for_exit();
    assert_nothing_is_left(&sandbox, 0);
}

#[test]
fn a_stand_in_edits_nothing_outside_the_demo() {
    let refused = Sandbox::new(MUSTER).run(&["demo", "stand-in", "docs"]);
    assert!(refused.code == 1 && refused.stderr.contains("own use"), "{refused:?}");
}
