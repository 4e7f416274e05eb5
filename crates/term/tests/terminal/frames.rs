//! What frames cost on the wire. `properties` shows that they are right.

use muster_term::{Frame, FrameReader, Mirror};

use crate::terminal;

fn encoded(frame: &Frame) -> Vec<u8> {
    bincode::serde::encode_to_vec(frame, bincode::config::standard()).unwrap()
}

fn page(first: usize) -> String {
    (first..first + 50).map(|n| format!("\r\n{n} {}", "text ".repeat(20))).collect()
}

#[test]
fn a_scroll_costs_one_row_and_a_repaint_nothing() {
    let (mut term, mut reader) =
        (terminal(200, 50, format!("\x1b[?1049h{}", page(0))), FrameReader::default());
    assert!(encoded(&reader.next_frame(&term).unwrap()).len() > 5000);
    assert_eq!(reader.next_frame(&term), None);

    term.feed(format!("\x1b[2J{}", page(0)).as_bytes());
    assert_eq!(reader.next_frame(&term), None);

    for scroll in
        [format!("\x1b[2J{}", page(1)), "\r\nnew".to_owned(), "\x1b[5;20r\x1b[3T".to_owned()]
    {
        term.feed(scroll.as_bytes());
        let size = encoded(&reader.next_frame(&term).unwrap()).len();
        assert!(size < 160, "{size} bytes");
    }
}

#[test]
fn a_keystroke_damages_one_row() {
    let (mut term, mut reader, mut mirror) =
        (terminal(20, 5, "a\r\n$ "), FrameReader::default(), Mirror::default());
    mirror.apply(reader.next_frame(&term).unwrap());
    assert_eq!(mirror.damaged_rows().count(), 5);
    mirror.clear_damage();
    term.feed(b"x");
    mirror.apply(reader.next_frame(&term).unwrap());
    assert_eq!(mirror.damaged_rows().collect::<Vec<_>>(), [1]);
}

#[test]
fn a_new_reader_starts_a_used_mirror_afresh() {
    let mut mirror = Mirror::default();
    for term in [terminal(20, 3, "a\r\nb\x1b]11;#fff\x07"), terminal(20, 3, "c")] {
        mirror.apply(FrameReader::default().next_frame(&term).unwrap());
        assert_eq!((mirror.rows(), mirror.colors()), (&term.screen_lines()[..], term.colors()));
    }
}

#[test]
fn a_huge_screen_goes_in_several_frames() {
    let row = "\x1b[31ma\x1b[32mb".repeat(490);
    let term = terminal(1000, 60, (0..60).map(|n| format!("\r\n{n}{row}")).collect::<String>());
    let (mut reader, mut mirror, mut partial) =
        (FrameReader::default(), Mirror::default(), Vec::new());
    while let Some(frame) = reader.next_frame(&term) {
        assert!(encoded(&frame).len() < muster_term::limits::MAX_FRAME_BYTES);
        partial.push(frame.is_partial());
        mirror.apply(frame);
    }
    assert_eq!(partial, [true, false]);
    assert!(mirror.rows() == term.screen_lines());
}

#[test]
fn a_frame_from_a_hostile_server_cannot_carry_escapes() {
    let mut bytes =
        encoded(&FrameReader::default().next_frame(&terminal(20, 1, "Q]52;c;")).unwrap());
    *bytes.iter_mut().find(|byte| **byte == b'Q').unwrap() = 0x1b;
    let mut mirror = Mirror::default();
    mirror.apply(bincode::serde::decode_from_slice(&bytes, bincode::config::standard()).unwrap().0);
    assert_eq!(mirror.rows()[0].text(), "");
}
