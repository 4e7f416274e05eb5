//! Scrollback, line numbers and reflow.

use muster_term::{LineNumber, Size, Terminal, unwrapped_text};

use crate::{cursor, screen, scrollback, terminal};

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines.map(|number| format!("line {number} of the log\r\n")).collect()
}

#[test]
fn rows_leaving_a_region_at_the_top_enter_scrollback() {
    let term = terminal(9, 4, "\x1b[4Hinput\x1b[1;2ra\r\nb\r\nc\r\nd");
    assert_eq!((scrollback(&term).as_str(), screen(&term).as_str()), ("a|b", "c|d||input"));
    assert_eq!(scrollback(&terminal(9, 4, "\x1b[2;3r\x1b[2Ha\r\nb\r\nc\x1b[r\x1b[M")), "");
}

#[test]
fn scrollback_keeps_exactly_its_limit_and_lines_keep_their_numbers() {
    let mut term = Terminal::new(Size { cols: 40, rows: 5 }, 1000);
    term.feed(numbered(0..3000).as_bytes());
    assert_eq!(
        (term.first_line(), term.screen_top(), term.epoch()),
        (LineNumber(1996), LineNumber(2996), 0)
    );
    for number in [1996, 2500, 2999] {
        assert_eq!(
            term.line(LineNumber(number)).unwrap().text(),
            format!("line {number} of the log")
        );
    }
    assert_eq!(
        (term.line(LineNumber(1995)), term.line(LineNumber(3001)), term.line(LineNumber(u64::MAX))),
        (None, None, None)
    );
    term.set_scrollback_lines(2);
    assert_eq!(scrollback(&term), "line 2994 of the log|line 2995 of the log");
}

#[test]
fn no_scrollback_still_numbers_lines() {
    let mut term = Terminal::new(Size { cols: 40, rows: 2 }, 0);
    term.feed(numbered(0..5).as_bytes());
    assert_eq!(term.line_range(), LineNumber(4)..LineNumber(6));
}

#[test]
fn scrollback_takes_about_the_size_of_its_text() {
    let text = numbered(0..10_000)
        .replace("line", "\x1b[1;31mline\x1b[m with some more words in it, to make it longer:");
    assert!(terminal(200, 5, &text).scrollback_bytes() < text.len() * 11 / 10);
}

#[test]
fn shrinking_to_nothing_and_back_loses_no_line() {
    let mut term = terminal(40, 10, numbered(0..1500));
    let before = term.lines(term.line_range());
    for size in [Size { cols: 1, rows: 1 }, Size { cols: 0, rows: 0 }, Size { cols: 40, rows: 10 }]
    {
        term.resize(size);
    }
    assert_eq!(term.lines(term.line_range()), before);
    term.feed(b"next");
    assert_eq!(term.screen_text()[8..], ["line 1499 of the log", "next"]);
}

#[test]
fn reflow_keeps_the_cursor_on_its_character() {
    let mut term = terminal(10, 4, "$ abcdefgh\x1b[4G");
    term.resize(Size { cols: 3, rows: 4 });
    assert_eq!((screen(&term).as_str(), cursor(&term)), ("$ a|bcd|efg|h", (0, 1)));
    term.resize(Size { cols: 20, rows: 4 });
    assert_eq!((screen(&term).as_str(), cursor(&term), term.epoch()), ("$ abcdefgh", (3, 0), 2));
}

#[test]
fn a_line_across_the_top_of_the_screen_joins_again() {
    let mut term = terminal(4, 2, "0123456789ab");
    term.resize(Size { cols: 13, rows: 2 });
    term.feed(b"c");
    assert_eq!((scrollback(&term).as_str(), screen(&term).as_str()), ("", "0123456789abc"));
}

#[test]
fn a_taller_screen_fills_from_scrollback_unless_it_was_cleared() {
    let mut term = terminal(9, 2, "a\r\nb\r\nc\r\n$");
    term.resize(Size { cols: 9, rows: 3 });
    assert_eq!(
        (screen(&term).as_str(), term.screen_top(), term.epoch()),
        ("b|c|$", LineNumber(1), 0)
    );
    term.feed(b"\x1b[H\x1b[2J$");
    term.resize(Size { cols: 9, rows: 5 });
    assert_eq!((scrollback(&term).as_str(), screen(&term).as_str()), ("a|b|c|$", "$"));
}

#[test]
fn a_coloured_background_adds_no_rows_on_narrowing() {
    let mut term = terminal(20, 4, "\x1b[44mab\x1b[K\x1b[m\r\ncd");
    term.resize(Size { cols: 5, rows: 4 });
    assert_eq!((screen(&term).as_str(), term.screen_lines()[0].width()), ("ab|cd", 5));
}

#[test]
fn clearing_scrollback_changes_the_epoch() {
    let mut term = terminal(40, 3, numbered(0..9));
    term.feed(b"\x1b[?1049h\x1b[2J\x1b[3J\x1b[?1049l");
    assert_eq!((term.first_line(), term.epoch()), (LineNumber(0), 0));
    term.feed(b"\x1b[H\x1b[2J\x1b[3Jagain");
    assert_eq!((term.first_line(), term.epoch()), (term.screen_top(), 1));
    assert_eq!(unwrapped_text(&term.lines(term.line_range())).trim_end(), "again");
}
