//! Examples and properties of the decoder.

use muster_term::KeyKind;
use proptest::prelude::*;

use super::*;

fn decode(bytes: &[u8]) -> Vec<HostEvent> {
    let mut decoder = Decoder::default();
    let mut events = decoder.feed(bytes);
    events.extend(decoder.expire());
    events
}

fn named(names: &str) -> Vec<HostEvent> {
    names.split(' ').map(|name| HostEvent::Key(KeyEvent::from_any_name(name).unwrap())).collect()
}

const KEYS: &[(&str, &str)] = &[
    ("\x1b[13;2u", "shift+enter"),
    ("\x1b[27;2;13~", "shift+enter"),
    ("\x1b[27;6;65~", "ctrl+A"),
    ("\x1b[27u", "esc"),
    ("\x1b[Z", "shift+tab"),
    ("\x1b\x7f", "alt+backspace"),
    ("\x1b\x01", "ctrl+alt+a"),
    ("\x1f", "ctrl+_"),
    ("\0", "ctrl+space"),
    ("\n\r", "ctrl+j enter"),
    ("\x1b[11~", "f1"),
    ("\x1b[24;5~", "ctrl+f12"),
    ("\x1b[1;2R", "shift+f3"),
    ("\x1b[[B", "f2"),
    ("\x1b[3$", "shift+delete"),
    ("\x1bOA", "up"),
    ("\x1bOM", "kp_enter"),
    ("\x1b[57404u", "kp_5"),
    ("\x1b[1;3D", "alt+left"),
    ("\x1b\x1b[A", "alt+up"),
    ("\x1b\x1bOD", "alt+left"),
    ("\x1b\x1b[3^", "ctrl+alt+delete"),
    ("\x1b\x1b\x1b[B", "esc alt+down"),
    ("\x1b\x1b[27u", "esc esc"),
    ("\x1bé", "alt+é"),
    ("é à日😀", "é space à 日 😀"),
];

const REPORTS: &[&str] = &[
    "\x1b[<35;10;5M",
    "\x1b]11;rgb:00/00/00\x1b\\",
    "\x1b]4;3;rgb:cdcd/cdcd/0000\x07",
    "\x1b[?997;1n",
    "\x1b[?62;22c",
    "\x1bP>|tmux 3.6a\x1b\\",
    "\x1b_Gi=31;OK\x1b\\",
    "\x1b[200~a\n\n\x02b\x1b[201~",
];

#[test]
fn every_spelling_of_a_key_keeps_its_modifiers() {
    for (bytes, names) in KEYS {
        assert_eq!(decode(bytes.as_bytes()), named(names), "{bytes:?}");
    }
}

#[test]
fn escape_is_prompt_and_never_joins_a_later_key() {
    let mut decoder = Decoder::default();
    assert_eq!(decoder.feed(b"\x1b"), []);
    assert_eq!(decoder.patience(), Some(KEY_PATIENCE));
    assert_eq!(decoder.expire(), named("esc"));
    assert_eq!(decoder.feed(b"x"), named("x"));
    assert_eq!(decode(b"\x1b\x1b"), named("esc esc"));
    assert_eq!(decode(b"\x1b["), named("alt+["));
}

#[test]
fn a_kitty_key_keeps_its_layout_text_and_kind() {
    let [HostEvent::Key(key)] = &decode(b"\x1b[1094:1062:119;2:2;1062u")[..] else { panic!() };
    assert_eq!(
        (key.code, key.shifted, key.base_layout),
        (KeyCode::Char('ц'), Some('Ц'), Some('w'))
    );
    assert_eq!((key.kind, key.text.as_deref()), (KeyKind::Repeat, Some("Ц")));
}

#[test]
fn a_report_is_one_event_and_swallows_no_typing() {
    for report in REPORTS {
        let events = decode(format!("{report}x").as_bytes());
        assert!(!matches!(events[0], HostEvent::Key(_)), "{report:?}");
        assert_eq!(events[1..], named("x"), "{report:?}");
        assert_eq!(decode(format!("\x1b{report}x").as_bytes()), [named("esc"), events].concat());
    }
}

#[test]
fn the_late_tail_of_a_report_is_not_typed() {
    for report in REPORTS.iter().filter(|report| !report.contains("200~")).map(|r| r.as_bytes()) {
        for cut in 1..report.len() {
            let mut decoder = Decoder::default();
            decoder.feed(&report[..cut]);
            decoder.expire();
            assert_eq!(decoder.feed(&report[cut..]), decode(report), "{report:?} at {cut}");
        }
    }
}

#[test]
fn an_unfinished_reply_never_freezes_typing() {
    let mut decoder = Decoder::default();
    decoder.feed(b"\x1b]11;rgb:00");
    assert_eq!(decoder.expire(), []);
    assert_eq!(decoder.feed(b"ab"), named("a b"));
    assert_eq!(decode(b"\x1b]11;rgb:00ls\r"), named("l s enter"));
}

#[test]
fn an_overlong_paste_is_refused_whole_and_none_of_it_is_typed() {
    let mut decoder = Decoder::default();
    decoder.feed(b"\x1b[200~");
    let megabyte = vec![b'a'; 1 << 20];
    for _ in 0..32 {
        assert_eq!(decoder.feed(&megabyte), []);
    }
    assert!(decoder.pending.len() <= PASTE_END.len());
    assert_eq!(decoder.feed(b"\x1b[201~x"), [vec![HostEvent::PasteTooLong], named("x")].concat());
}

fn fragment() -> impl Strategy<Value = Vec<u8>> {
    let known: Vec<_> = KEYS.iter().map(|key| key.0).chain(REPORTS.iter().copied()).collect();
    let known = proptest::sample::select(known).prop_map(|text| text.as_bytes().to_vec());
    prop_oneof![
        known.clone(),
        (known, 0..12usize).prop_map(|(bytes, cut)| bytes[..cut.min(bytes.len())].to_vec()),
        proptest::collection::vec(any::<u8>(), 0..6),
    ]
}

proptest! {
    #[test]
    fn where_reads_are_cut_makes_no_difference(
        fragments in proptest::collection::vec(fragment(), 0..12),
        step in 1..7usize,
    ) {
        let bytes = fragments.concat();
        let mut decoder = Decoder::default();
        let mut events: Vec<_> = bytes.chunks(step).flat_map(|read| decoder.feed(read)).collect();
        events.extend(decoder.expire());
        prop_assert_eq!(events, decode(&bytes));
        prop_assert_eq!(decoder.feed(b"\r"), named("enter"));
    }
}
