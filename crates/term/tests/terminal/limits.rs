//! No output grows a terminal past its limits. A checkpoint holds all state, so its size measures that.

use muster_term::limits::*;
use muster_term::{Size, Terminal};

use crate::{screen, terminal};

#[test]
fn an_endless_string_holds_no_memory_and_a_late_end_recovers() {
    let block = vec![b'x'; MAX_STRING_BYTES / 2 + 1];
    for (start, end) in [("\x1b]0;", "\x07"), ("\x1bP", "\x1b\\"), ("\x1b_", "\x18")] {
        let mut term = terminal(10, 1, start);
        (0..3).for_each(|_| term.feed(&block));
        assert!(term.checkpoint().len() < 1000, "{start:?}");
        term.feed(format!("{end}ok").as_bytes());
        assert_eq!((screen(&term).as_str(), term.title()), ("ok", ""));
    }
}

#[test]
fn repeated_requests_reach_a_ceiling() {
    let requests = [
        "\x1b[>1u",
        "\x1b[22t",
        "\u{301}",
        "\x1b[6n",
        "\x1b]9;hi\x07",
        "\x1b]99;d=0;title\x07",
        "\re\u{301}",
    ];
    for request in requests {
        let mut term = terminal(10, 1, "a");
        let burst = request.repeat(12_000);
        let sizes = [(); 2].map(|()| {
            term.feed(burst.as_bytes());
            term.checkpoint().len()
        });
        assert!(sizes[1] <= sizes[0] + 4, "{request:?}: {sizes:?}");
    }
}

#[test]
fn long_titles_are_cut_and_long_sequences_ignored() {
    let term = terminal(
        10,
        1,
        format!("\x1b]2;{}\x07\x1b[{}Cok", "é".repeat(MAX_TITLE_BYTES), "1".repeat(1000)),
    );
    assert_eq!((term.title().len(), screen(&term).as_str()), (MAX_TITLE_BYTES, "ok"));
}

#[test]
fn an_endless_line_is_bounded_by_bytes() {
    let mut term = Terminal::new(Size { cols: 200, rows: 2 }, 10);
    term.feed(&vec![b'x'; 2 << 20]);
    assert!(term.scrollback_bytes() < 300 << 10, "{}", term.scrollback_bytes());
}

#[test]
fn an_endless_synchronized_update_is_shown() {
    let mut term = terminal(200, 2, "\x1b[?2026h");
    term.feed(&vec![b'x'; MAX_SYNC_BYTES]);
    assert!(!term.synchronizing() && screen(&term).starts_with('x'));
}

#[test]
fn links_keep_working_after_more_than_the_table_holds() {
    let count = MAX_LINKS + 5;
    let term = terminal(
        10,
        9,
        (0..count)
            .map(|n| format!("\x1b]8;;file:///{n}\x07{n}\x1b]8;;\x07\r\n"))
            .collect::<String>(),
    );
    let lines = term.lines(term.line_range());
    for (n, line) in lines[..count].iter().enumerate() {
        assert_eq!(line.cells().next().unwrap().link, Some(format!("file:///{n}").as_str()));
    }
}

#[test]
fn random_bytes_leave_a_terminal_that_a_reset_recovers() {
    let mut seed = 1u64;
    let mut next = || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 56) as u8
    };
    let mut term = terminal(80, 24, (0..500_000).map(|_| next()).collect::<Vec<_>>());
    term.reset();
    term.feed(b"ok");
    assert_eq!((screen(&term).as_str(), term.modes()), ("ok", terminal(2, 1, "").modes()));
}
