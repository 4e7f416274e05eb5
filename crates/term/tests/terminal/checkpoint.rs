//! The stored form of a checkpoint, which an upgraded server must still read.

use muster_term::{RestoreError, Terminal};

use crate::{observe, terminal};

/// The output that `fixtures/checkpoint-1.bin` was made from, at 12x3.
const OUTPUT: &str = "plain\r\n\x1b[1;38;2;1;2;3m日本e\u{301}\x1b]8;;https://example.com\x07link\x1b[m and a wrapped line\r\n$ \
    \x1b]0;title\x07\x1b]7;file:///tmp\x07\x1b[?1049h\x1b[>5u\x1b[?1002;1006;2004h\x1b[6nalt\x1b[3";

#[test]
fn a_version_1_checkpoint_opens() {
    let mut restored = Terminal::restore(include_bytes!("../fixtures/checkpoint-1.bin")).unwrap();
    let mut expected = terminal(12, 3, OUTPUT);
    for rest in ["1mred", "\x1b[?1049lback"] {
        restored.feed(rest.as_bytes());
        expected.feed(rest.as_bytes());
        assert_eq!(observe(&mut restored), observe(&mut expected));
    }
}

#[test]
fn other_data_is_refused_with_its_cause() {
    let checkpoint = terminal(12, 3, OUTPUT).checkpoint();
    assert!(matches!(Terminal::restore(b"hello"), Err(RestoreError::NotACheckpoint)));
    assert!(matches!(Terminal::restore(b"MTRM\x63"), Err(RestoreError::Version(99))));
    assert!(matches!(
        Terminal::restore(&checkpoint[..checkpoint.len() / 2]),
        Err(RestoreError::Damaged(_))
    ));
}
