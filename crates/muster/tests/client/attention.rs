//! Who needs a human: the sidebar, the inbox, notifications, and asking before a close.

use muster_term::Event;

use super::*;

#[test]
fn five_states_differ_without_colour_and_one_key_reaches_the_longest_wait() {
    let mut sandbox = server();
    let states = ["idle", "working", "blocked", "blocked", "working", "unknown"];
    let panes = [0, 1, 2, 3, 4, 5].map(|number| open_tap(&sandbox, &format!("tap{number}"), ""));
    for number in [0, 1, 3, 4, 5, 2] {
        report(&sandbox, &panes[number], states[number]);
    }
    report(&sandbox, &panes[4], "idle");
    let screen = attach(sandbox.set_env("NO_COLOR", "1"), "tap0 is ready");
    for shown in [
        "○ robot",
        "◐ robot",
        "▲ robot",
        "● robot",
        "◌ robot",
        "idle",
        "working",
        "permission",
        "done",
        "unknown",
    ] {
        screen.wait_for(shown);
    }
    screen.send("\x02a");
    screen.wait_for("tap3 is ready");
    screen.send("\x02a");
    screen.wait_for("tap2 is ready");
}

#[test]
fn a_hidden_agent_is_announced_and_a_click_on_the_toast_goes_there() {
    let sandbox = sandbox();
    sandbox.configure("[ui.toast]\ndelay_seconds = 0\n");
    sandbox.script("notify-send", r#"echo "$@" >> notified"#);
    sandbox.start_server();
    let (seen, hidden) = (open_tap(&sandbox, "seen", ""), open_tap(&sandbox, "hidden", ""));
    let screen = attach(&sandbox, "seen is ready");
    for pane in [&seen, &hidden] {
        report(&sandbox, pane, "working");
        report(&sandbox, pane, "blocked");
    }
    let corner = find(&screen, "╭");
    let events = screen.with_terminal(|terminal| terminal.take_events());
    assert_eq!(
        events.iter().filter(|event| matches!(event, Event::Notification { .. })).count(),
        1
    );
    assert!(events.contains(&Event::Bell));
    wait_until("the system's notification", || sandbox.read("notified").contains("robot"));
    screen.send(click(0, corner));
    screen.wait_for("hidden is ready");
}

#[test]
fn closing_a_working_agent_asks_first() {
    let sandbox = server();
    let pane = open_tap(&sandbox, "busy", "");
    open_tap(&sandbox, "other", "");
    report(&sandbox, &pane, "working");
    let screen = attach(&sandbox, "working");
    screen.send("\x02x");
    screen.wait_for("is working.");
    screen.send("nk");
    assert_tapped(&sandbox, "busy", "k");
    screen.send("\x02xy");
    screen.wait_for("other is ready");
    assert_eq!(panes(&sandbox).len(), 1);
}
