//! What a pane draws reaches the outer terminal as it is, and stays inside the pane.

use muster_term::Underline;

use super::*;

#[test]
fn a_border_stays_put_beside_glyphs_of_disputed_width() {
    let glyphs = ["⚠\u{fe0f}", "🇯🇵", "👨\u{200d}👩\u{200d}👧", "e\u{301}", "ｶﾞ"];
    let sandbox = server();
    open_tap(&sandbox, "tap", &glyphs.map(|glyph| format!("{glyph}x\r\n")).concat());
    let screen = attach(&sandbox, "tap is ready");
    screen.send("\x02v");
    let (corner, _) = find(&screen, "╮");
    screen.wait_for("│tap is ready");
    let lines = screen.with_terminal(|terminal| terminal.screen_lines());
    for (glyph, line) in glyphs.iter().zip(&lines[2..]) {
        assert!(line.text().contains(&format!("│{glyph}x")), "{}", line.text());
        assert_eq!(line.text_between(corner..corner + 1), "│");
    }
    // A terminal that measures differently is told where to go on.
    let received = String::from_utf8_lossy(&screen.received()).into_owned();
    for glyph in glyphs {
        assert!(received.contains(glyph) && !received.contains(&format!("{glyph}x")), "{glyph}");
    }
}

#[test]
fn a_wide_glyph_wraps_whole_and_is_copied_without_blanks() {
    let sandbox = server();
    let pane = open(
        &sandbox,
        "wide",
        r"echo ready; read go; printf '\033[74G日本語\n字字\rx\n'; exec cat",
    );
    let screen = attach(&sandbox, "ready");
    sandbox.type_line(&pane, "");
    screen.wait_for("│x 字");
    let start = find(&screen, "日本語");
    assert_eq!(start.0, PANE_ORIGIN.0);
    screen.send(drag(start, (start.0 + 5, start.1)));
    assert_eq!(copied(&screen), "日本語");
}

#[test]
fn a_hidden_cursor_is_still_parked_where_the_program_left_it() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b[?25l\x1b[5;3H");
    let screen = attach(&sandbox, "tap is ready");
    let expected = (PANE_ORIGIN.0 + 2 + "tap is ready".len() as u16, PANE_ORIGIN.1 + 4, false);
    wait_until("the cursor", || {
        let cursor = screen.with_terminal(|terminal| terminal.cursor());
        (cursor.col, cursor.row, cursor.visible) == expected
    });
}

#[test]
fn links_and_curly_underlines_reach_the_outer_terminal() {
    let sandbox = server();
    open_tap(
        &sandbox,
        "tap",
        "\x1b]8;;https://example.com/a\x1b\\L\x1b]8;;\x1b\\\x1b[4:3mC\x1b[m\r\n",
    );
    let screen = attach(&sandbox, "tap is ready");
    let line =
        screen.with_terminal(|terminal| terminal.screen_lines()).swap_remove(PANE_ORIGIN.1.into());
    let cells: Vec<_> = line
        .cells()
        .skip(PANE_ORIGIN.0.into())
        .map(|cell| (cell.text, cell.link, cell.pen.underline))
        .collect();
    assert_eq!(
        cells[..2],
        [("L", Some("https://example.com/a"), Underline::None), ("C", None, Underline::Curly)]
    );
}

#[test]
fn the_echo_of_a_key_is_written_as_that_one_character() {
    let sandbox = server();
    open(&sandbox, "echo", "printf 'ready '; exec cat");
    let screen = attach(&sandbox, "ready");
    screen.send("a");
    screen.wait_for("ready a");
    let before = screen.received().len();
    screen.send("b");
    screen.wait_for("ready ab");
    assert_eq!(screen.received()[before..], *b"b");
}
