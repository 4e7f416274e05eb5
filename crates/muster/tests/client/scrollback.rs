//! Scrolling, searching and copying.

use super::*;

#[test]
fn rows_that_leave_a_scroll_region_can_be_scrolled_back_to() {
    let sandbox = server();
    open(&sandbox, "inline", r"printf '\033[1;10r\033[10;1H'; seq -f 'row %g.' 40; exec cat");
    let screen = attach(&sandbox, "row 40.");
    assert!(!screen.text().contains("row 1."));
    screen.send(mouse(64, (50, 5), 'M').repeat(20));
    screen.wait_for("row 1.");
    screen.send("x");
    screen.wait_for("row 40.");
}

#[test]
fn only_the_whole_of_a_synchronized_frame_is_shown_and_a_missing_end_times_out() {
    let sandbox = server();
    let script = r"stty -echo; echo ready; read go; printf '\033[?2026hHALF\033[2J\033[HWHOLE\033[?2026l'; read go; printf '\033[?2026h UNENDED'; exec cat";
    open(&sandbox, "sync", script);
    let screen = attach(&sandbox, "ready");
    screen.send("\r");
    screen.wait_for("WHOLE");
    assert!(!String::from_utf8_lossy(&screen.received()).contains("HALF"));
    screen.send("\r");
    screen.wait_for("WHOLE UNENDED");
}

#[test]
fn a_clear_and_reprint_moves_neither_the_view_nor_a_selection() {
    let sandbox = server();
    let pane = open(
        &sandbox,
        "agent",
        r"seq -f 'old %g.' 200; read go; printf '\033[2J\033[3J\033[H'; seq -f 'new %g.' 300; exec cat",
    );
    let screen = attach(&sandbox, "old 200.");
    screen.send(mouse(64, (50, 5), 'M').repeat(10));
    screen.wait_for("↑30");
    let start = find(&screen, "old 150.");
    screen.send(mouse(0, start, 'M') + &mouse(32, (start.0 + 3, start.1), 'M'));
    sandbox.type_line(&pane, "");
    sandbox.wait_for_text(&pane, "new 300.");
    let end = (start.0 + 7, start.1 + 1);
    screen.send(mouse(32, end, 'M') + &mouse(0, end, 'm'));
    assert_eq!(copied(&screen), "old 150.\nold 151.");
    assert_eq!(find(&screen, "old 150."), start);
}

#[test]
fn a_wrapped_line_is_copied_as_one_line_without_borders() {
    let url = format!("https://example.com/{}", "abcdefghij".repeat(9));
    let sandbox = server();
    open_tap(&sandbox, "tap", &format!("curl {url}\r\n"));
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x02v");
    screen.wait_for("│curl https");
    wait_until("the reflow", || {
        screen.text().lines().nth(6).is_some_and(|row| row.contains("tap is ready"))
    });
    let (col, row) = find(&screen, "example");
    screen.send(click(0, (col, row)).repeat(2));
    assert_eq!(copied(&screen), url);
    screen.send(drag((col - 13, row), (col + 20, row + 3)));
    assert_eq!(copied(&screen), format!("curl {url}"));
}

#[test]
fn an_empty_clipboard_write_is_not_passed_on() {
    let sandbox = server();
    open(
        &sandbox,
        "copier",
        r"echo ready; read go; printf '\033]52;c;\a\033]52;c;aGk=\a'; exec cat",
    );
    let screen = attach(&sandbox, "ready");
    screen.send("\r");
    assert_eq!(copied(&screen), "hi");
    assert_eq!(String::from_utf8_lossy(&screen.received()).matches("\x1b]52;").count(), 1);
}

#[test]
fn copy_mode_searches_all_history_while_a_script_still_reads_the_live_tail() {
    let sandbox = server();
    let pane = open(&sandbox, "log", "seq -f 'entry %g end' 5000; exec cat");
    let screen = attach(&sandbox, "entry 5000 end");
    screen.send("\x02/entry 17 \r");
    screen.wait_for("entry 17 end");
    let text = sandbox.pane_text(&pane);
    assert_eq!((text.lines().count(), text.lines().last()), (5000, Some("entry 5000 end")));
    screen.send("wvjey");
    assert_eq!(copied(&screen), "17 end\nentry 18");
    screen.wait_for("entry 5000 end");
}

#[test]
fn keys_typed_while_a_search_waits_for_history_apply_at_its_match() {
    let sandbox = server();
    open(&sandbox, "log", "seq -f 'entry %g end' 5000; exec cat");
    let screen = attach(&sandbox, "entry 5000 end");
    screen.send("\x02[?entry 17 \rVy");
    assert_eq!(copied(&screen), "entry 17 end");
}

#[test]
fn scrollback_opens_in_the_editor_and_the_interface_comes_back() {
    let mut sandbox = server();
    sandbox.set_env("EDITOR", "keep --all").script("keep", r#"cp "$2" part && mv part kept"#);
    open(&sandbox, "log", "seq 3000; exec cat");
    let screen = attach(&sandbox, "3000");
    screen.send("\x02e");
    wait_until("the editor", || !sandbox.read("kept").is_empty());
    assert_eq!(sandbox.read("kept").lines().count(), 3000);
    screen.wait_for("workspaces");
    screen.send("typed");
    screen.wait_for("typed");
}

#[test]
fn copy_modes_keys_can_be_rebound() {
    let sandbox = sandbox();
    sandbox.configure(
        "[keys]\ncopy_up = 'ctrl+p'\ncopy_select = 'ctrl+space'\ncopy_yank = 'alt+w'\n\
         copy_row_end = 'ctrl+e'\n",
    );
    sandbox.start_server();
    open(&sandbox, "log", "echo one two three; echo last; exec cat");
    let screen = attach(&sandbox, "last");
    screen.send("\x02[");
    screen.wait_for("alt+w copy");
    screen.send("k2\x10ft\0\x05y\x1bw");
    assert_eq!(copied(&screen), "two three");
}
