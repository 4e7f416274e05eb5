//! What lands in which cell, where the oracle cannot say.

use muster_term::{Color, CursorShape, Size, Underline, ansi_text};
use muster_text::width as text_width;

use crate::{cursor, screen, terminal};

fn cells(cols: u16, output: &str) -> Vec<(u16, String, u16)> {
    let lines = terminal(cols, 2, output).screen_lines();
    lines[0].cells().map(|cell| (cell.col, cell.text.to_owned(), cell.width)).collect()
}

#[test]
fn character_split_across_reads_keeps_the_next_byte() {
    let mut term = terminal(10, 1, b"\xc3");
    term.feed(b"\xa9 \xc3\xa0");
    assert_eq!(screen(&term), "é à");
}

#[test]
fn invalid_utf8_becomes_replacement_characters() {
    let bytes = b"a\xffb\xe6\x97c\xc0\x80d\xed\xa0\x80e";
    assert_eq!(screen(&terminal(20, 1, bytes)), String::from_utf8_lossy(bytes));
}

#[test]
fn a_grapheme_takes_one_cell() {
    for (grapheme, width) in [
        ("⚠\u{fe0f}", 2),
        ("🇩🇪", 2),
        ("👩\u{200d}👩\u{200d}👧", 2),
        ("👍🏽", 2),
        ("e\u{301}", 1),
        ("ｶﾞ", 2),
        ("1\u{fe0f}\u{20e3}", 2),
    ] {
        assert_eq!(
            cells(10, &format!("{grapheme}|")),
            [(0, grapheme.into(), width), (width, "|".into(), 1)]
        );
        assert_eq!(text_width(grapheme), usize::from(width));
    }
    assert_eq!(cells(10, "🇩🇪🇫🇷"), [(0, "🇩🇪".into(), 2), (2, "🇫🇷".into(), 2)]);
}

#[test]
fn a_wide_character_wraps_whole_and_adds_no_blank() {
    let term = terminal(4, 3, "abc日本語");
    assert_eq!(screen(&term), "abc|日本|語");
    assert_eq!(muster_term::unwrapped_text(&term.screen_lines()), "abc日本語\n");
    assert_eq!(screen(&terminal(4, 2, "abc⚠\u{fe0f}x")), "abc|⚠\u{fe0f}x");
}

#[test]
fn touching_half_a_wide_character_blanks_the_other_half() {
    for (edit, left) in [
        ("2Gx", " x本"),
        ("3Gx", "日x"),
        ("2G語", " 語"),
        ("2G\x1b[P", " 本"),
        ("2G\x1b[@", ""),
        ("4G\x1b[K", "日"),
    ] {
        assert_eq!(screen(&terminal(4, 1, format!("日本\x1b[{edit}"))), left, "{edit:?}");
    }
}

#[test]
fn the_last_column_waits_to_wrap() {
    for (output, expected, at) in [
        ("abcd", "abcd", (3, 0)),
        ("abcd\r\nx", "abcd|x", (1, 1)),
        ("abcd\x1b[Kx", "abcd|x", (1, 1)),
        ("abcd\x08x", "abxd", (3, 0)),
        ("abcd\x1b[mx", "abcd|x", (1, 1)),
        ("abcd\x1b7\r\x1b8x", "abcd|x", (1, 1)),
        ("ab\x1b[2G\x1b[9P", "a", (1, 0)),
    ] {
        let term = terminal(4, 2, output);
        assert_eq!((screen(&term).as_str(), cursor(&term)), (expected, at), "{output:?}");
    }
}

#[test]
fn the_cursor_stops_at_the_scroll_region() {
    assert_eq!(cursor(&terminal(4, 6, "\x1b[2;4r\x1b[3H\x1b[9A")), (0, 1));
    assert_eq!(cursor(&terminal(4, 6, "\x1b[2;4r\x1b[3H\x1b[9B")), (0, 3));
    let mut term = terminal(4, 6, "\x1b[2;4r\x1b[?6h\x1b[9;2H\x1b[6n");
    assert_eq!((cursor(&term), term.take_replies()), ((1, 3), b"\x1b[3;2R".to_vec()));
}

#[test]
fn the_alternate_screen_gives_the_main_one_back_after_a_resize() {
    let mut term = terminal(6, 3, "$ vim a\x1b[?1049h\x1b[Hfile\n\n\n\n");
    assert_eq!((term.modes().alt_screen, term.screen_top().0), (true, 0));
    term.resize(Size { cols: 10, rows: 4 });
    term.feed(b"\x1b[?1049l!");
    assert_eq!(screen(&term), "$ vim a!");
}

#[test]
fn styles_and_links_survive_being_written_as_ansi() {
    let output = "\x1b[1;4:3;58:2::1:2:3;38:5:99;104ma\x1b]8;id=7;https://example.com/a;b\x07b\x1b[mc\x1b]8;;\x07d\x1b[5 q";
    let term = terminal(10, 1, output);
    let lines = term.screen_lines();
    let cells: Vec<_> = lines[0].cells().collect();
    assert_eq!(
        (cells[0].pen.underline, cells[0].pen.underline_color),
        (Underline::Curly, Color::Rgb(1, 2, 3))
    );
    let link = Some("https://example.com/a;b");
    assert_eq!(cells.iter().map(|cell| cell.link).collect::<Vec<_>>(), [None, link, link, None]);
    assert_eq!(term.cursor().shape, CursorShape::BlinkingBar);
    assert_eq!(terminal(10, 1, ansi_text(&lines).trim_end()).screen_lines(), lines);
}

#[test]
fn only_whole_synchronized_frames_show() {
    let mut term = terminal(10, 1, "old\x1b[?2026h\x1b[2K\rne");
    assert_eq!((screen(&term).as_str(), term.synchronizing()), ("old", true));
    term.feed(b"w\x1b[?20");
    term.feed(b"26l\x1b[?2026h\x1b[2K\rnever ends");
    assert_eq!(screen(&term), "new");
    assert!(term.synchronizing());
    term.end_synchronized_update();
    assert_eq!((screen(&term).as_str(), term.synchronizing()), ("never ends", false));
}

#[test]
fn a_query_inside_a_synchronized_update_is_answered() {
    assert_eq!(terminal(10, 1, "\x1b[?2026hab\x1b[6n").take_replies(), b"\x1b[1;3R");
}

#[test]
fn resetting_modes_recovers_from_a_dead_program() {
    let mut term =
        terminal(10, 2, "$ tui\x1b[?1049h\x1b[?1003h\x1b[>7u\x1b[?25l\x1b(0\x1b]0;unfinished");
    term.reset_modes();
    term.feed(b"\r\nok");
    assert_eq!(
        (screen(&term).as_str(), term.modes(), term.cursor().visible),
        ("$ tui|ok", terminal(2, 1, "").modes(), true)
    );
}

#[test]
fn the_revision_moves_only_with_what_shows() {
    let mut term = terminal(10, 2, "a");
    for (output, shows) in [
        ("\x1b[6n\x1b[31m\0", false),
        ("b", true),
        ("\r", true),
        ("\x1b[?25l", true),
        ("\x1b]2;t\x07", true),
    ] {
        let before = term.revision();
        term.feed(output.as_bytes());
        assert_eq!(term.revision() > before, shows, "{output:?}");
    }
}
