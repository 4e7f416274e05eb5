//! Panes are resized when someone means it, and at no other time.

use super::*;

/// Logs each SIGWINCH, and answers each line with its size.
const SIZER: &str =
    r#"trap 'echo >> winches' WINCH; while :; do read word && echo "$word: $(stty size)"; done"#;

#[test]
fn shrinking_to_nothing_and_back_loses_no_line() {
    let sandbox = server();
    let pane = open(&sandbox, "lines", &format!("seq -f 'line %g of the output' 1500; {SIZER}"));
    let screen = attach(&sandbox, "line 1500 of");
    screen.resize(1, 1);
    wait_until("the pane to shrink", || panes(&sandbox)[0]["scroll"]["viewport_rows"] == 1);
    screen.resize(0, 0);
    screen.resize(100, 30);
    wait_until("the pane to grow", || panes(&sandbox)[0]["scroll"]["viewport_rows"] == 29);
    screen.send("back\r");
    screen.wait_for("back: 29 74");
    let expected: String =
        (1..=1500).map(|number| format!("line {number} of the output\n")).collect();
    assert!(sandbox.pane_text(&pane).starts_with(&expected));
}

#[test]
fn tabs_states_dialogs_scrolling_and_detaching_resize_nothing() {
    let sandbox = sandbox();
    sandbox.write(".config/muster/config.toml", "[ui]\nprompt_new_tab_name = false\n");
    let mut screen = attach(&sandbox, "│$");
    sandbox.script("sizer", &format!("seq 100; {SIZER}"));
    screen.send("sizer\rfirst\r");
    screen.wait_for("first: 29 74");
    report(&sandbox, "w1:p1", "blocked");
    screen.wait_for("1 needs you");
    screen.send(format!("{}\x02c\x02p\x02i", mouse(64, (50, 10), 'M')));
    screen.wait_for("Inbox");
    screen.send("q\x02?\x03\x02q");
    screen.wait_for_exit();
    let screen = attach(&sandbox, "first: 29 74");
    screen.send("second\r");
    screen.wait_for("second: 29 74");
    assert_eq!(sandbox.read("winches"), "");
}

#[test]
fn a_small_client_resizes_a_pane_by_typing_and_not_by_watching() {
    let sandbox = server();
    let pane = open(&sandbox, "sizer", &format!("echo ready; {SIZER}"));
    open_tap(&sandbox, "other", "");
    let desk = Screen::attach(&sandbox, 130, 40);
    desk.send("desk\r");
    desk.wait_for("desk: 39 104");
    let phone = Screen::attach(&sandbox, 50, 20);
    phone.wait_for("desk: 39 104");
    sandbox.type_line(&pane, "watched");
    phone.wait_for("watched: 39 104");

    phone.send("\x02gother\r");
    phone.wait_for("other is ready");
    assert!(!desk.text().contains("other is ready"), "each client has its own focus");
    phone.send("\x02gsizer\rp");
    wait_until("the phone's size", || panes(&sandbox)[0]["scroll"]["viewport_rows"] == 18);
    phone.send("hone\r");
    desk.wait_for("phone: 18 50");
}

#[test]
fn a_pane_made_with_nobody_attached_starts_at_a_useful_size() {
    let sandbox = server();
    let pane = open(&sandbox, "alone", "stty size; exec cat");
    sandbox.wait_for_text(&pane, "39 94");
}
