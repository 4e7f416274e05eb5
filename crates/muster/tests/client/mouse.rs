//! The mouse, on the interface and through to programs.

use super::*;

#[test]
fn a_click_focuses_and_a_drag_moves_the_border() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "");
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x02v");
    let (col, _) = find(&screen, "╮╭");
    screen.send(click(0, (30, 10)) + "x");
    assert_tapped(&sandbox, "tap", "x");
    screen.send(drag((col, 10), (col + 10, 10)));
    wait_until("the server's layout", || {
        sandbox.api("pane.layout", json!({}))["layout"]["panes"][0]["rect"]["width"] == 47
    });
    wait_until("the border", || find(&screen, "╮╭").0 == col + 10);
}

#[test]
fn tabs_and_workspaces_are_reordered_by_dragging() {
    let sandbox = server();
    open_tap(&sandbox, "alpha", "");
    open_tap(&sandbox, "beta", "");
    let screen = attach(&sandbox, "alpha is ready");
    screen.send("\x02Tone\r\x02ctwo\r");
    screen.send(drag(find(&screen, "2 two"), find(&screen, "1 one")));
    screen.wait_for("1 two  2 one");
    screen.send(drag(find(&screen, "beta "), find(&screen, "alpha  ")));
    wait_until("the new order", || find(&screen, "beta ").1 < find(&screen, "alpha  ").1);
}

#[test]
fn a_menu_acts_on_what_was_clicked() {
    let sandbox = sandbox();
    let screen = attach(&sandbox, "│$");
    screen.send(click(2, (50, 5)));
    screen.send(click(0, find(&screen, "Split down")));
    wait_until("the split", || panes(&sandbox).len() == 2);
}

#[test]
fn a_program_that_asks_gets_the_mouse_in_its_own_coordinates() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b[?1002h\x1b[?1006h");
    let screen = attach(&sandbox, "tap is ready");
    let shifted = |(col, row)| (col + PANE_ORIGIN.0, row + PANE_ORIGIN.1);
    screen.send(drag(shifted((3, 4)), shifted((5, 6))) + &mouse(64, shifted((1, 1)), 'M'));
    assert_tapped(&sandbox, "tap", &(drag((3, 4), (5, 6)) + &mouse(64, (1, 1), 'M')));
}

#[test]
fn a_link_opens_with_control_and_a_click() {
    let sandbox = server();
    sandbox.script("xdg-open", r#"printf %s "$1" > opened"#);
    open_tap(&sandbox, "tap", "see (https://example.com/a?b=$(c)).\r\n");
    let screen = attach(&sandbox, "tap is ready");
    screen.send(click(16, find(&screen, "example")));
    assert_tapped(&sandbox, "opened", "https://example.com/a?b=$(c)");
}

#[test]
fn the_sidebar_scrolls() {
    let sandbox = server();
    (1..=12).for_each(|number| drop(open(&sandbox, &format!("space-{number}"), "exec cat")));
    let screen = Screen::attach(&sandbox, 100, 12);
    let first = find(&screen, "space-1 ");
    assert!(!screen.text().contains("space-12"));
    screen.send(mouse(65, first, 'M').repeat(12));
    screen.wait_for("space-12");
}

#[test]
fn full_width_punctuation_ends_a_word_and_a_link() {
    let mut sandbox = sandbox();
    // Over SSH a link is copied.
    sandbox.set_env("SSH_CONNECTION", "far").start_server();
    open(
        &sandbox,
        "text",
        "echo '（7f3a90c1）：完成'; echo '見https://example.org/筆記。請看'; cat",
    );
    let screen = attach(&sandbox, "請看");
    screen.send(click(0, find(&screen, "a90")).repeat(2));
    assert_eq!(copied(&screen), "7f3a90c1");
    screen.send(click(16, find(&screen, "example")));
    assert_eq!(copied(&screen), "https://example.org/筆記");
}
