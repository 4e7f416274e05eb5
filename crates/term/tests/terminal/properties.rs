//! What holds for any output at all.

use muster_term::{FrameReader, Line, Mirror, Size, Terminal, unwrapped_text};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::{observe, seeded};

const TEXT: &[&str] = &[
    "a",
    "word ",
    "a longer stretch of text",
    "é à",
    "日本語",
    "e\u{301}",
    "\u{200d}",
    "⚠\u{fe0f}",
    "🇩🇪",
    "🇫",
    "👩\u{200d}💻",
    "👍🏽",
    "ｶﾞ",
    "\r\n",
    "\r\n",
    "\n",
    "\r",
    "\t",
    "\x08",
    "\x07",
    "\x0e",
    "\x0f",
    "\x18",
    "\0",
];
const SEQUENCES: &[&str] = &[
    "\x1b7",
    "\x1b8",
    "\x1bM",
    "\x1bD",
    "\x1bE",
    "\x1bH",
    "\x1bc",
    "\x1b#8",
    "\x1b(0",
    "\x1b(B",
    "\x1b)0",
    "\x1b[!p",
    "\x1b[m",
    "\x1b[1;31m",
    "\x1b[44m",
    "\x1b[4:3;58:2::1:2:3m",
    "\x1b[38;2;9;8;7m",
    "\x1b[4h",
    "\x1b[4l",
    "\x1b[>5u",
    "\x1b[<u",
    "\x1b[6n",
    "\x1b[?2026h",
    "\x1b[?2026l",
    "\x1b]0;títle\x07",
    "\x1b]8;;https://example.com/a\x1b\\",
    "\x1b]8;id=1;https://example.com/b\x07",
    "\x1b]8;;\x1b\\",
    "\x1b]11;#102030\x07",
    "\x1b]11;?\x1b\\",
    "\x1b]9;hi\x07",
    "\x1b]7501;state=idle\x1b\\",
    "\x1bP$qm\x1b\\",
    "\x1b_Gi=1\x1b\\",
    "\x1b",
    "\x1b[",
    "\x1b]",
];

pub fn output() -> impl Strategy<Value = Vec<u8>> {
    let csi = (0..9u8, 0..9u8, select(b"@ABCDEFGHIJKLMPSTXZbdgr".to_vec()))
        .prop_map(|(a, b, action)| format!("\x1b[{a};{b}{}", char::from(action)).into_bytes());
    let mode = (
        select(vec![1, 3, 5, 6, 7, 25, 47, 1000, 1006, 1048, 1049, 1049, 2004, 2048]),
        select(vec!['h', 'l']),
    )
        .prop_map(|(mode, action)| format!("\x1b[?{mode}{action}").into_bytes());
    let piece = prop_oneof![
        8 => select(TEXT).prop_map(Vec::from),
        3 => select(SEQUENCES).prop_map(Vec::from),
        3 => csi,
        1 => mode,
        1 => vec(any::<u8>(), 1..4),
    ];
    vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

fn size() -> impl Strategy<Value = Size> {
    (0..14u16, 0..7u16).prop_map(|(cols, rows)| Size { cols, rows })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn output_split_at_every_byte_gives_the_same_state(size in size(), output in output()) {
        let [mut whole, mut split] = [(); 2].map(|()| Terminal::new(size, 20));
        whole.feed(&output);
        for &byte in &output {
            split.feed(&[byte, 0]);
        }
        prop_assert_eq!(observe(&mut whole), observe(&mut split));
    }

    #[test]
    fn a_checkpoint_at_any_byte_carries_on_alike(size in size(), output in output(), cut: Index, later in size()) {
        let (before, after) = output.split_at(cut.index(output.len() + 1));
        let mut original = Terminal::new(size, 20);
        original.feed(before);
        let mut restored = Terminal::restore(&original.checkpoint()).unwrap();
        for terminal in [&mut original, &mut restored] {
            terminal.feed(after);
            terminal.resize(later);
            terminal.feed(&output);
        }
        prop_assert_eq!(observe(&mut original), observe(&mut restored));
    }

    #[test]
    fn a_damaged_checkpoint_never_panics(output in output(), damage in vec(any::<(Index, u8)>(), 1..4), later in size()) {
        let mut checkpoint = crate::terminal(8, 3, &output).checkpoint();
        for (index, byte) in damage {
            *index.get_mut(&mut checkpoint) = byte % 250;
        }
        if let Ok(mut terminal) = Terminal::restore(&checkpoint) {
            terminal.feed(&output);
            terminal.resize(later);
            prop_assert_eq!(terminal.screen_text().len(), usize::from(later.clamped().rows));
            observe(&mut terminal);
        }
    }

    #[test]
    fn the_mirror_equals_the_terminal(steps in vec((output(), proptest::option::weighted(0.3, size())), 1..6), read in 1..80usize) {
        let mut terminal = Terminal::new(Size { cols: 10, rows: 5 }, 20);
        let (mut reader, mut mirror) = (FrameReader::default(), Mirror::default());
        for (output, size) in steps {
            terminal.resize(size.unwrap_or(terminal.size()));
            for bytes in output.chunks(read) {
                terminal.feed(bytes);
                let before = mirror.rows().to_vec();
                mirror.clear_damage();
                if let Some(frame) = reader.next_frame(&terminal) {
                    mirror.apply(frame);
                }
                prop_assert_eq!(mirror.rows(), terminal.screen_lines());
                prop_assert_eq!(
                    (mirror.size(), mirror.cursor(), mirror.modes(), mirror.colors(), mirror.line_range(), mirror.epoch()),
                    (terminal.size(), terminal.cursor(), terminal.modes(), terminal.colors(), terminal.line_range(), terminal.epoch())
                );
                for (row, (line, damage)) in mirror.rows().iter().zip(mirror.damage()).enumerate() {
                    prop_assert!(line.width() <= usize::from(mirror.size().cols));
                    let damaged = damage.within(mirror.size().cols).unwrap_or_default();
                    let untouched = |line: &Line| {
                        let cells = line.cells().filter(|cell| !damaged.contains(&usize::from(cell.col)));
                        format!("{:?}", cells.collect::<Vec<_>>())
                    };
                    if damaged.len() < usize::from(mirror.size().cols) {
                        prop_assert_eq!(untouched(&before[row]), untouched(line));
                    }
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    /// Enough lines for several chunks of scrollback, so that most are wrapped only when read.
    #[test]
    fn resizing_keeps_every_line_and_numbers_every_row(
        lines in vec(vec(select(vec!["x", "some words ", "日本", "e\u{301}", "\x1b[32mgo\x1b[m", "\x1b[44m \x1b[m"]), 0..8), 5..20),
        sizes in vec(size(), 1..4),
    ) {
        let text: String = lines.iter().cycle().take(1200).map(|line| line.concat() + ".\r\n").collect();
        let mut terminal = crate::terminal(20, 5, text);
        let printed = unwrapped_text(&terminal.lines(terminal.line_range()));
        for size in sizes {
            terminal.resize(size);
            let (range, rows) = (terminal.line_range(), terminal.lines(terminal.line_range()));
            prop_assert_eq!(rows.len() as u64, range.end.0 - range.start.0);
            prop_assert!(rows.iter().all(|row| row.width() <= usize::from(terminal.size().cols)));
            prop_assert_eq!(terminal.line(range.start + 700), Some(rows[700].clone()));
            prop_assert!(unwrapped_text(&rows).trim_end() == printed.trim_end());
        }
    }
}
